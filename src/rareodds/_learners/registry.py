"""The one place that asks what kind an estimator is."""

from typing import Any

from sklearn.pipeline import Pipeline

from rareodds._learners.boosted import BoostedTrees, BoostingLearner
from rareodds._learners.catboost import CatBoostLearner
from rareodds._learners.composite import PipelineLearner, WrapperLearner
from rareodds._learners.forest import ForestLearner
from rareodds._learners.lightgbm import LightGBMLearner
from rareodds._learners.local import LocalLearner
from rareodds._learners.logistic import LogisticLearner
from rareodds._learners.protocol import Learner
from rareodds._learners.scikit import ScikitLearner
from rareodds._learners.xgboost import XGBoostLearner

_ADAPTERS = (
    BoostingLearner,
    ForestLearner,
    LogisticLearner,
    LightGBMLearner,
    XGBoostLearner,
    CatBoostLearner,
    LocalLearner,
)


def as_learner(estimator: Any) -> Learner:
    """The learner for an ``estimator`` argument, which may be one already."""
    if isinstance(estimator, Learner):
        return estimator
    return adapt(BoostedTrees() if estimator is None else estimator)


def adapt(estimator: Any) -> ScikitLearner:
    """The learner for a scikit-learn estimator."""
    for adapter in _ADAPTERS:
        if adapter.accepts(estimator):
            return adapter(estimator)
    if isinstance(estimator, Pipeline):
        return PipelineLearner(estimator, adapt(estimator[-1]))
    if inner := _held_by(estimator):
        return WrapperLearner(estimator, tuple(map(adapt, inner)))
    return ScikitLearner(estimator)


def _held_by(estimator: Any) -> list[Any]:
    """The estimators to which a wrapper hands X."""
    named = getattr(estimator, "estimators", None)
    if isinstance(named, list) and all(isinstance(pair, tuple) for pair in named):
        return [each for _, each in named if hasattr(each, "fit")]
    inner = getattr(estimator, "estimator", None)
    return [inner] if hasattr(inner, "fit") else []
