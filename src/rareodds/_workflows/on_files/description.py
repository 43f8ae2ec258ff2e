"""What a model file says of itself."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from rareodds._core.errors import InputError
from rareodds._core.rules import rule_to_dict
from rareodds._export.model_reading import read_model
from rareodds._learners.ensemble import PortableTrees
from rareodds._learners.protocol import Portable
from rareodds._models.calibrator import recipe_of
from rareodds._models.fitted import FittedModel
from rareodds._workflows.odds_ratios import ratios_of


def describe_file(path: Path) -> tuple[FittedModel, dict[str, Any]]:
    """The model, and the facts about it in plain values."""
    model, manifest = read_model(path)
    model = model.settled()
    stored = ("kind", "format_version", "versions", "source", "parameters")
    facts = {key: manifest[key] for key in stored}
    facts |= {"classes": model.labels.classes.tolist(), "pos_label": model.labels.positive}
    facts["threshold"] = model.threshold
    if model.decision is not None:
        facts |= {"rule": rule_to_dict(model.rule), "curve": manifest["curve"]}
        facts |= {"decision": model.current_decision, "findings": model.findings}
        facts["recalibrations"] = model.recalibrations
    if (learnt := model.portable()) is None:
        return model, facts | {"calibrator": recipe_of(model)}
    facts |= {"learner": manifest["learner"].get("kind", manifest["kind"]), **_learnt(learnt)}
    if model.decision is not None:
        facts |= {"keep_rate": model.keep_rate, "train_rows": len(model.sample_indices)}
    own = manifest["learner"].get("parameters", manifest["parameters"])
    facts["monotonic_cst"] = own.get("monotonic_cst")
    with suppress(InputError):
        facts["odds_ratios"] = ratios_of(model)
    return model, facts


def _learnt(learnt: Portable) -> dict[str, Any]:
    pairs = zip(learnt.schema.features, learnt.importances(), strict=True)
    return {
        "trees": learnt.count if isinstance(learnt, PortableTrees) else 0,
        "features": [
            {
                "name": f.name,
                "kind": f.kind,
                "importance": share,
                "values": len(f.values),
                "target_encoded": f.rates is not None,
            }
            for f, share in pairs
        ],
    }
