"""`rareodds info`: what a model file says of itself."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from rareodds._core.thresholds.reading import rule_to_dict
from rareodds._export.model_file.reading import read_model
from rareodds._export.outputs import gives_rates
from rareodds._features.history.definition import HistoryDefinition
from rareodds._learners.protocol import Portable
from rareodds._learners.trees.ensemble import PortableTrees
from rareodds._models.estimators.calibrator import recipe_of
from rareodds._models.fitted import FittedModel
from rareodds._models.held_values import columns_held
from rareodds._support.errors import InputError
from rareodds._workflows.explanation.odds_ratios import ratios_of
from rareodds._workflows.explanation.rate_ratios import rate_ratios_of

# These entries of the model file's manifest are shown as they are.
_COPIED_KEYS = ("kind", "format_version", "versions", "source", "parameters")


def describe_file(path: Path) -> tuple[FittedModel, dict[str, Any]]:
    """Return the model, and the facts about it under the keys that --json prints."""
    model, manifest = read_model(path)
    facts = {key: manifest[key] for key in _COPIED_KEYS}
    facts["roles"] = model.roles.to_dict()
    facts |= _describe_rates(model) if gives_rates(model) else _describe_decisions(model)

    # A bare learner was fitted with no sample and no curve.
    is_bare_learner = model.kind == "bare learner"
    if not is_bare_learner:
        facts["curve"] = manifest["curve"]
        facts["findings"] = model.findings
        facts["recalibrations"] = model.training.recalibrations

    learner = model.scoring.portable()
    # Of the models that a file can hold, only a calibrator has no learner.
    if learner is None:
        facts["calibrator"] = recipe_of(model)
        return model, facts

    # A bare learner's kind and parameters are those of the file as a whole.
    learner_entry = manifest["learner"]
    learner_parameters = learner_entry.get("parameters", manifest["parameters"])
    facts["learner"] = learner_entry.get("kind", manifest["kind"])
    facts["trees"] = learner.count if isinstance(learner, PortableTrees) else 0
    facts["features"] = _describe_features(learner, columns_held(model))
    facts["history"] = [
        {"call": definition.as_call(), "flags": definition.as_flags(model.roles.target)}
        for definition in HistoryDefinition.of_names(learner.schema.names)
    ]
    if not is_bare_learner:
        facts["keep_rate"] = model.training.keep_rate
        facts["train_rows"] = len(model.training.sample_indices)
    facts["monotonic_cst"] = learner_parameters.get("monotonic_cst")
    return model, facts


def _describe_decisions(model: FittedModel) -> dict[str, Any]:
    """Return the facts that only a model of labels has."""
    labels = model.scoring.labels
    facts = {
        "classes": labels.classes.tolist(),
        "pos_label": labels.positive,
        "threshold": model.policy.threshold,
    }
    if model.kind != "bare learner":
        facts["rule"] = rule_to_dict(model.rule)
        facts["decision"] = model.decision
    # Only a logistic model with a straight curve has odds ratios. Any other is refused.
    with suppress(InputError):
        facts["odds_ratios"] = ratios_of(model)
    return facts


def _describe_rates(model: FittedModel) -> dict[str, Any]:
    """Return the facts that only a count model has."""
    facts: dict[str, Any] = {}
    held_out = model.training.held_out
    if held_out is not None:
        facts["held_out_rate"] = held_out.rows.base_rate()
    # Only a linear model has rate ratios. Any other is refused.
    with suppress(InputError):
        facts["rate_ratios"] = rate_ratios_of(model)
    return facts


def _describe_features(learner: Portable, held: dict[str, str]) -> list[dict[str, Any]]:
    return [
        {
            "name": feature.name,
            "kind": feature.kind,
            "importance": importance,
            "values": len(feature.values),
            "target_encoded": feature.rates is not None,
            "holds": held.get(feature.name),
        }
        for feature, importance in zip(learner.schema.features, learner.importances(), strict=True)
    ]
