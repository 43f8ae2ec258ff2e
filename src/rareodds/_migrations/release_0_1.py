"""The estimators that release 0.1 pickled, which held a model's parts singly."""

from typing import Any

from rareodds._core.labels import Labels
from rareodds._core.thresholds.rules import rule_or_none
from rareodds._features.frames import InputColumns
from rareodds._learners.adapters.fitted_estimators import FittedDecisionFunction, FittedEstimator
from rareodds._learners.adapters.lightgbm import LightGBMLearner
from rareodds._learners.adapters.xgboost import FittedXGBoost, XGBoostLearner
from rareodds._learners.builtin.tree_learner import TreeLearner
from rareodds._learners.protocol import FittedLearner
from rareodds._learners.registry import adapt
from rareodds._models.decision_policy import DecisionPolicy
from rareodds._models.fitted import FittedModel
from rareodds._models.given_scores import GivenScores
from rareodds._models.record import TrainingRecord
from rareodds._models.roles import ModelRoles
from rareodds._models.scoring import Scoring
from rareodds._sampling.pilot import Pilot


def gather_model(state: dict[str, Any]) -> FittedModel:
    """Take the private parts out of an estimator's state, and build one model of them."""
    labels, rule = state.pop("_labels"), state.pop("_rule")
    scoring = _classifier(state, labels) if "_predictor" in state else _calibrator(state, labels)
    origin = state.pop("_source", {})
    roles = ModelRoles(target=origin.get("target"))
    training = TrainingRecord(rule=rule_or_none(rule), origin=origin, roles=roles)
    return FittedModel(scoring, DecisionPolicy.of(state["threshold_"], rule), training)


def _calibrator(state: dict[str, Any], labels: Labels) -> Scoring:
    scores = GivenScores(
        state["scale"], labels, state.pop("_trained_keep_rate"), has_whole_segment=True
    )
    return Scoring(learner=scores, labels=labels, curve=state.pop("_curve"))


def _classifier(state: dict[str, Any], labels: Labels) -> Scoring:
    predictor, names = state.pop("_predictor"), state.get("feature_names_in_")
    state["estimators_"], state["recalibration_"] = [predictor.scorer.estimator], None
    return Scoring(
        learner=_fitted_learner(predictor.scorer, labels),
        labels=labels,
        schema=state.pop("_schema"),
        input_columns=InputColumns(
            state.get("n_features_in_"), None if names is None else list(names)
        ),
        curve=predictor.curve,
        log_keep_rate=predictor.log_rate,
        pilot=None if predictor.pilot is None else _pilot(predictor.pilot),
    )


def _pilot(old: Any) -> Pilot:
    # That release averaged the pilots' log keep rates, and fitted its curves to that.
    return Pilot(old.encoder, old.members, old.mean_negative, old.level, old.cap, geometric=True)


def _fitted_learner(scorer: Any, labels: Labels) -> FittedLearner:
    """Score as that release did, which told fewer kinds of estimator apart."""
    estimator, learner = scorer.estimator, adapt(scorer.estimator)
    if not hasattr(estimator, "predict_proba"):
        return FittedDecisionFunction(estimator, labels, scorer.shift, scorer.unit)
    if isinstance(learner, TreeLearner | LightGBMLearner):
        return learner.as_fitted(labels, scorer.intercept, None)
    if (
        isinstance(learner, XGBoostLearner)
        and estimator.objective == "binary:logistic"
        and "XGBRF" not in learner.name
    ):
        return FittedXGBoost(estimator, labels, scorer.intercept)
    return FittedEstimator(estimator, labels)
