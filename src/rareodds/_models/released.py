"""The state of estimators that release 0.1 pickled, which held a model's parts singly."""

from dataclasses import replace
from typing import Any

from rareodds._features.frames import Header
from rareodds._learners.protocol import Margin
from rareodds._learners.registry import adapt
from rareodds._models.fitted import FittedModel
from rareodds._models.given_scores import GivenScores
from rareodds._sampling.pilot import Pilot


def upgraded(pickled: dict[str, Any]) -> dict[str, Any]:
    """Gather the parts into a `FittedModel`. Any other state is returned as it is."""
    if "_labels" not in pickled:
        return pickled
    state = dict(pickled)
    labels = state.pop("_labels")
    parts = _classifier(state, labels) if "_predictor" in state else _calibrator(state, labels)
    # The threshold and the other public attributes stay where they are, and `model_of` reads them.
    state["_fitted_model"] = FittedModel(
        labels=labels,
        rule=state.pop("_rule"),
        source=state.pop("_source", {}),
        **parts,
    )
    return state


def _calibrator(state: dict[str, Any], labels: Any) -> dict[str, Any]:
    margin = GivenScores(state["scale"], labels, state.pop("_trained_keep_rate"))
    return {"margin": margin, "curve": state.pop("_curve")}


def _classifier(state: dict[str, Any], labels: Any) -> dict[str, Any]:
    predictor, names = state.pop("_predictor"), state.get("feature_names_in_")
    pilot = predictor.pilot
    if pilot is not None:
        pilot = Pilot(pilot.encoder, pilot.members, pilot.mean_negative, pilot.level, pilot.cap)
    return {
        "margin": _margin(predictor.scorer, labels),
        "schema": state.pop("_schema"),
        "header": Header(state.get("n_features_in_"), None if names is None else list(names)),
        "curve": predictor.curve,
        "log_rate": predictor.log_rate,
        "pilot": pilot,
    }


def _margin(scorer: Any, labels: Any) -> Margin:
    learner = adapt(scorer.estimator)
    margin: Any = learner.margin(labels, scorer.intercept)
    if not learner.gives_probabilities:
        margin = replace(margin, shift=scorer.shift, unit=scorer.unit)
    return margin  # type: ignore[no-any-return]
