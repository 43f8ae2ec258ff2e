"""The one place that asks what kind an estimator is."""

from typing import Any

from sklearn.pipeline import Pipeline

from rareodds._learners.adapters.catboost import CatBoostLearner
from rareodds._learners.adapters.composite import PipelineLearner, WrapperLearner
from rareodds._learners.adapters.forests_and_neighbours import ForestOrNeighboursLearner
from rareodds._learners.adapters.lightgbm import LightGBMLearner
from rareodds._learners.adapters.regressors import (
    CatBoostRegressorLearner,
    LightGBMRegressorLearner,
    RegressorLearner,
    RegressorPipelineLearner,
    RegressorWrapperLearner,
    XGBoostRegressorLearner,
)
from rareodds._learners.adapters.scikit import ScikitLearner
from rareodds._learners.adapters.xgboost import XGBoostLearner
from rareodds._learners.builtin.blend.estimator import BlendLearner
from rareodds._learners.builtin.boosted import BoostedTrees, BoostedTreesLearner
from rareodds._learners.builtin.forest import ForestLearner
from rareodds._learners.builtin.logistic import LogisticLearner
from rareodds._learners.builtin.poisson import PoissonLearner
from rareodds._learners.protocol import Learner

# The learners that each suit one kind of estimator.
_ADAPTERS = (
    BoostedTreesLearner,
    BlendLearner,
    ForestLearner,
    LogisticLearner,
    PoissonLearner,
    LightGBMLearner,
    XGBoostLearner,
    CatBoostLearner,
    ForestOrNeighboursLearner,
    LightGBMRegressorLearner,
    XGBoostRegressorLearner,
    CatBoostRegressorLearner,
)


def as_learner(estimator: Any) -> Learner:
    """Return the learner for an ``estimator`` argument, which may be a learner already."""
    if isinstance(estimator, Learner):
        return estimator
    return adapt(BoostedTrees() if estimator is None else estimator)


def adapt(estimator: Any) -> ScikitLearner:
    """Return the learner that knows best how to fit this scikit-learn estimator."""
    for adapter in _ADAPTERS:
        if adapter.accepts(estimator):
            return adapter(estimator)
    is_regressor = RegressorLearner.accepts(estimator)
    if isinstance(estimator, Pipeline):
        of_pipeline = RegressorPipelineLearner if is_regressor else PipelineLearner
        return of_pipeline(estimator, adapt(estimator[-1]))
    if wrapped := _wrapped_estimators(estimator):
        of_wrapper = RegressorWrapperLearner if is_regressor else WrapperLearner
        return of_wrapper(estimator, tuple(adapt(inner) for inner in wrapped))
    return RegressorLearner(estimator) if is_regressor else ScikitLearner(estimator)


def _wrapped_estimators(estimator: Any) -> list[Any]:
    """Return the estimators to which a wrapper hands X. There are none if it is no wrapper."""
    named = getattr(estimator, "estimators", None)
    if isinstance(named, list) and all(isinstance(pair, tuple) for pair in named):
        # A vote or a stack, in which the text "drop" may stand for an estimator.
        return [inner for _, inner in named if hasattr(inner, "fit")]
    inner = getattr(estimator, "estimator", None)
    return [inner] if hasattr(inner, "fit") else []
