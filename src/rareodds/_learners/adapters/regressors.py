"""Users' regressors with a Poisson loss, as learners of counts.

A regressor learns each row's count over its exposure, with the weight exposure over keep rate. For
a Poisson loss that gives the same gradients and Hessians as an offset of the log exposure does.
Unlike an offset, it suits every library, passes through Pipelines and searches, and lets a booster
find its own starting score.

The keep rate could be no offset in any case, since dropping zeros does not multiply a rate. Its
weights add up to the population, so a penalty means what it would in a fit on all rows.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import sklearn
from sklearn.base import is_regressor
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from rareodds._core.labels import FamilyName, Labels
from rareodds._learners.adapters.catboost import CatBoostLearner, FittedCatBoost
from rareodds._learners.adapters.composite import PipelineLearner, WrapperLearner
from rareodds._learners.adapters.fitted_estimators import FittedEstimator, last_step
from rareodds._learners.adapters.label_settings import estimators_in, is_instance_by_name
from rareodds._learners.adapters.lightgbm import FittedLightGBM, LightGBMLearner
from rareodds._learners.adapters.poisson_loss import is_search, refusal_of_loss
from rareodds._learners.adapters.scikit import FitArguments, ScikitLearner
from rareodds._learners.adapters.xgboost import FittedXGBoost, XGBoostLearner
from rareodds._learners.protocol import KeepRateHandling, TrainingSet
from rareodds._support.errors import InputError
from rareodds._support.types import Floats

# A prediction of 0 has no logarithm. It is raised to this many events for a row of usual exposure.
_LEAST_PREDICTION = 1e-9
# CatBoost starts from a prediction of 1 whatever the rows say, and older XGBoost from 0.5.
_CLASSES_WITH_FIXED_START = ("CatBoostRegressor", "XGBRegressor")


@dataclass(frozen=True)
class FittedRegressor(FittedEstimator):
    """A fitted regressor, whose margin is the logarithm of its ``predict``."""

    #: What turns that into the log rate for one unit of the user's exposure.
    intercept: float = 0.0

    from_probabilities = False

    def logits(self, X: Any) -> Floats:
        prediction = np.asarray(self.estimator.predict(X), float).ravel()
        return np.asarray(np.log(np.maximum(prediction, _LEAST_PREDICTION)) + self.intercept)

    def native_probabilities(self, X: Any) -> None:
        return None


class RegressorLearner(ScikitLearner):
    """Fits any scikit-learn regressor that has a Poisson loss and takes weights."""

    advice_if_trained = "Pass sklearn.base.clone of the plain estimator."

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        is_instance = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
        return is_instance and bool(is_regressor(estimator))

    @property
    def families(self) -> tuple[FamilyName, ...]:
        return () if self.refusal("poisson") else ("poisson",)

    def refusal(self, family: FamilyName) -> InputError | None:
        if family != "poisson":
            return None
        if refusal := refusal_of_loss(self.estimator):
            return refusal
        if not self.takes_weights:
            return InputError(
                f"No weights reach this {self.name}, so it can't be given the exposure and the "
                "keep rates.",
                "Use a regressor whose fit takes sample_weight, with no step that draws rows.",
            )
        return None

    @property
    def keep_rate_handling(self) -> KeepRateHandling:
        # A bootstrap takes weights as its chances, which would undo an informed sample.
        parts = estimators_in(self.estimator)
        if any(part.get_params(deep=False).get("bootstrap") for part in parts):
            return KeepRateHandling.UNIFORM
        return KeepRateHandling.WEIGHTS

    @property
    def gives_probabilities(self) -> bool:
        return True

    def refuse_wrong_kind(self) -> None:
        """Which `families` it has says that, and a classifier's user gets another message."""

    def fit_arguments(self, training: TrainingSet, unfitted: Any) -> tuple[FitArguments, float]:
        """Measure the exposure in a unit of our own, so that the user's unit changes nothing.

        That is the mean exposure, under which a linear model's penalty is set against the loss of
        one row. For a booster with a fixed start, it is the exposure that expects one event.
        """
        rows = training.population
        assert rows.exposure is not None
        trained = rows.take(training.trains)
        unit = float(np.average(rows.exposure[training.trains], weights=trained.weight))
        if any(
            is_instance_by_name(part, class_name)
            for part in estimators_in(unfitted)
            for class_name in _CLASSES_WITH_FIXED_START
        ):
            unit = 1 / trained.base_rate()
        exposure = rows.exposure / unit
        weight = rows.population_weight() * exposure
        return FitArguments(training.X, rows.outcome / exposure, weight, None), -float(np.log(unit))

    def as_fitted(self, labels: Labels, intercept: float | None, X: Any) -> FittedEstimator:
        return FittedRegressor(self.estimator, labels, intercept or 0.0)


class _BoosterRegressorLearner(RegressorLearner):
    """A booster's regressor. It is fitted as that library's classifier is, but with no offsets."""

    class_name: ClassVar[str]

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return is_instance_by_name(estimator, cls.class_name)


class LightGBMRegressorLearner(_BoosterRegressorLearner, LightGBMLearner):
    """Fits a `lightgbm.LGBMRegressor`."""

    class_name = "LGBMRegressor"

    def as_fitted(self, labels: Labels, intercept: float | None, X: Any) -> FittedEstimator:
        if self.is_forest:
            return super().as_fitted(labels, intercept, X)
        return FittedLightGBM(self.estimator, labels, intercept)


class XGBoostRegressorLearner(_BoosterRegressorLearner, XGBoostLearner):
    """Fits an `xgboost.XGBRegressor`."""

    class_name = "XGBRegressor"

    def configure(self, seed: int, n_jobs: int | None) -> None:
        # In the unit of its exposure this is the base rate, so its trees are its whole margin.
        self.estimator.set_params(base_score=1.0)

    def as_fitted(self, labels: Labels, intercept: float | None, X: Any) -> FittedEstimator:
        return FittedXGBoost(self.estimator, labels, intercept)


class CatBoostRegressorLearner(_BoosterRegressorLearner, CatBoostLearner):
    """Fits a `catboost.CatBoostRegressor`."""

    class_name = "CatBoostRegressor"

    def as_fitted(self, labels: Labels, intercept: float | None, X: Any) -> FittedEstimator:
        return FittedCatBoost(self.estimator, labels, intercept)


class RegressorPipelineLearner(RegressorLearner, PipelineLearner):
    """Fits a Pipeline that ends in a regressor."""


class RegressorWrapperLearner(RegressorLearner, WrapperLearner):
    """Fits a search, a vote or a bag of regressors."""

    def refusal(self, family: FamilyName) -> InputError | None:
        refusal = super().refusal(family)
        searches_pipeline = is_search(self.estimator) and isinstance(self._searched, Pipeline)
        if refusal is None and family == "poisson" and searches_pipeline and not self._can_route:
            return InputError(
                f"{self.inner[0].name} takes no routed weights, so a search around its Pipeline "
                "would judge it without the exposure and the keep rates.",
                "Put the search inside the Pipeline, as its last step.",
            )
        return refusal

    @property
    def _searched(self) -> Any:
        return self.estimator.estimator

    @property
    def _can_route(self) -> bool:
        """Whether a search's regressor can ask for weights. CatBoost can't."""
        return hasattr(last_step(self._searched), "set_fit_request")

    def fit_estimator(self, train: FitArguments, held_out: FitArguments | None) -> None:
        search = self.estimator
        if not is_search(search):
            super().fit_estimator(train, held_out)
            return
        if not self._can_route:
            # Its own score is R² too, but takes no weights.
            search.scoring = search.scoring or "r2"
            super().fit_estimator(train, held_out)
            return
        # Only routing takes weights both into a Pipeline and to the scorer. Without them, a scorer
        # would judge the population's rates by the sample, and prefer those that are too high.
        with sklearn.config_context(enable_metadata_routing=True):
            _request_weights(search)
            search.fit(train.X, train.y, sample_weight=train.weight)


def _request_weights(search: Any) -> None:
    """Have a search's regressors and its scorers ask for weights, and its transformers not."""
    for part in estimators_in(search.get_params(deep=False)):
        if hasattr(part, "set_fit_request") and has_fit_parameter(part, "sample_weight"):
            part.set_fit_request(sample_weight=RegressorLearner.accepts(part))
        if hasattr(part, "set_score_request") and RegressorLearner.accepts(part):
            part.set_score_request(sample_weight=True)
    search.scoring = _weighted_scoring(search.scoring)


def _weighted_scoring(scoring: Any) -> Any:
    """Return a search's ``scoring``, in any of its forms, with scorers that ask for weights."""
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted_scoring(scorer) for name, scorer in scoring.items()}
    scorer = get_scorer(scoring)
    if scorer is None:
        return None
    if not hasattr(scorer, "set_score_request"):
        raise InputError(
            "The search's scoring is a plain function, which can't be given the exposure and the "
            "keep rates as weights.",
            'Use scoring="neg_mean_poisson_deviance", or sklearn.metrics.make_scorer of a metric '
            "that takes sample_weight.",
        )
    return scorer.set_score_request(sample_weight=True)
