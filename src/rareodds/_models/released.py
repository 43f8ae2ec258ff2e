"""The state of estimators that release 0.1 pickled, which held a model's parts singly."""

from typing import Any

from rareodds._features.frames import Header
from rareodds._learners.lightgbm import LightGBMLearner
from rareodds._learners.protocol import Margin
from rareodds._learners.registry import adapt
from rareodds._learners.scikit_margins import DecisionMargin, EstimatorMargin
from rareodds._learners.tree_learner import TreeLearner
from rareodds._learners.xgboost import XGBoostLearner, XGBoostMargin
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
    state["estimators_"] = [predictor.scorer.estimator]
    pilot = predictor.pilot
    if pilot is not None:
        kept = (pilot.members, pilot.mean_negative, pilot.level, pilot.cap)
        pilot = Pilot(pilot.encoder, *kept, geometric=True)
    return {
        "margin": _margin(predictor.scorer, labels),
        "schema": state.pop("_schema"),
        "header": Header(state.get("n_features_in_"), None if names is None else list(names)),
        "curve": predictor.curve,
        "log_rate": predictor.log_rate,
        "pilot": pilot,
    }


def _margin(scorer: Any, labels: Any) -> Margin:
    estimator, learner = scorer.estimator, adapt(scorer.estimator)
    if not hasattr(estimator, "predict_proba"):
        return DecisionMargin(estimator, labels, scorer.shift, scorer.unit)
    if isinstance(learner, TreeLearner | LightGBMLearner):
        return learner.margin(labels, scorer.intercept, None)
    if (
        isinstance(learner, XGBoostLearner)
        and estimator.objective == "binary:logistic"
        and "XGBRF" not in learner.name
    ):
        return XGBoostMargin(estimator, labels, scorer.intercept)
    return EstimatorMargin(estimator, labels)
