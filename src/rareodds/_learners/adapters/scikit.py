"""Any scikit-learn classifier as a learner, and the fit that regressors share with it."""

import inspect
import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from rareodds._core.labels import Labels
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._learners.adapters.fitted_estimators import (
    FittedEstimator,
    fitted_estimator_for,
    last_step,
)
from rareodds._learners.adapters.label_settings import targets_for
from rareodds._learners.average import average_of
from rareodds._learners.offsets import starting_intercept
from rareodds._learners.protocol import (
    FittedLearner,
    KeepRateHandling,
    Learner,
    LearnerFit,
    Member,
    TrainingSet,
)
from rareodds._support.errors import InputError
from rareodds._support.types import Array, Bools, Floats, Ints

# Enough rows to see what kind of scores an estimator gives, and on what scale.
_TRIAL_ROWS = 500


def copy_of(estimator: Any) -> Any:
    """Return a fresh copy of an unfitted estimator."""
    try:
        return clone(estimator)
    except RuntimeError:
        # `clone` refuses an estimator that copies its parameters, as CatBoost does.
        return deepcopy(estimator)


@dataclass(frozen=True)
class FitArguments:
    """Rows as an estimator's ``fit`` gets them."""

    X: Any
    y: Array
    weight: Floats | None
    offset: Floats | None

    def take(self, index: Ints) -> "FitArguments":
        """Return the rows at these positions."""
        return FitArguments(
            X=frames.take(self.X, index),
            y=self.y[index],
            weight=None if self.weight is None else self.weight[index],
            offset=None if self.offset is None else self.offset[index],
        )


@dataclass(frozen=True)
class ScikitLearner(Learner):
    """Fits a copy of an estimator for each split, and then one on the whole sample.

    The methods after `fit` are the steps in which one library differs from another.
    """

    estimator: Any

    advice_if_trained: ClassVar[str] = (
        "To correct a trained model's scores use rareodds.Calibrator. To train it anew, pass "
        "sklearn.base.clone of the plain estimator."
    )

    @property
    def name(self) -> str:
        return type(last_step(self.estimator)).__name__

    @property
    def takes_weights(self) -> bool:
        return bool(has_fit_parameter(self.estimator, "sample_weight")) or self.takes_any_keyword

    @property
    def keep_rate_handling(self) -> KeepRateHandling:
        # An estimator that merely takes any keyword may ignore weights, so it gets none of ours.
        if has_fit_parameter(self.estimator, "sample_weight"):
            return KeepRateHandling.WEIGHTS
        return KeepRateHandling.UNIFORM

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def prepared(self, seed: int, n_jobs: int | None) -> Self:
        self._refuse_unusable()
        estimator = copy_of(self.estimator)
        missing_seeds = {
            name: seed
            for name, value in estimator.get_params().items()
            if value is None and name.split("__")[-1] == "random_state"
        }
        learner = self.with_estimator(estimator.set_params(**missing_seeds))
        learner.configure(seed, n_jobs)
        return learner

    def schema(self, X: Any, y: Bools) -> Schema | None:
        try:
            schema = Schema.fit(X)
            return schema.only(self.columns_read(X, y, schema.names))
        except (ValueError, TypeError, AttributeError):
            return None

    def fit(self, training: TrainingSet) -> LearnerFit:
        unfitted = copy_of(self.estimator)
        all_rows, intercept = self.fit_arguments(training, unfitted)
        training_rows = np.flatnonzero(training.trains)
        stride = len(training_rows) // _TRIAL_ROWS + 1
        trial_X = frames.take(training.X, training_rows[::stride])
        fit_seconds: list[float] = []

        def fit_on(estimator: Any, train: Ints, held_out: Ints | None = None) -> FittedEstimator:
            start = time.perf_counter()
            learner = self.with_estimator(estimator)
            stopping_rows = None if held_out is None else all_rows.take(held_out)
            learner.fit_estimator(all_rows.take(train), stopping_rows)
            fit_seconds.append(time.perf_counter() - start)
            return learner.as_fitted(training.labels, intercept, trial_X)

        held_out_count = training.count_held_out()
        members = []
        for split in training.splits:
            held_out = training.trainable_rows(split.held) if self.stops_early else None
            member = fit_on(copy_of(unfitted), training.trainable_rows(split.train), held_out)
            # It will see its own held-out rows, but not those that the other members score.
            member.expect_rows(held_out_count - split.held.sum())
            members.append(member)

        # A single member gets no refit if its held-out rows have stopped it early, or if they are
        # later in time: a curve fitted on those only suits a model that never saw them.
        ships_as_it_is = len(members) == 1 and (training.in_time or self.stops_early)
        refit = None
        if not ships_as_it_is:
            fitted_copies = [member.estimator for member in members]
            refit = fit_on(self.with_estimator(unfitted).for_refit(fitted_copies), training_rows)
        return LearnerFit(
            members=[_as_member(member, training.X) for member in members],
            fitted=average_of(members),
            refit=refit,
            seconds_of_one=fit_seconds[-1],
        )

    def stopped_at(self, fit: LearnerFit) -> int | None:
        if not self.stops_early:
            return None
        (estimator,) = fit.fitted.estimators()
        return self.with_estimator(estimator).best_rounds()

    def with_trees(self, count: int, fit: LearnerFit) -> Self:
        return self.with_estimator(self.for_refit(fit.fitted.estimators(), min_rounds=count))

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        """Whether this is the learner for such an estimator."""
        return True

    def with_estimator(self, estimator: Any) -> Self:
        """Return the same kind of learner for a copy of the estimator."""
        return replace(self, estimator=estimator)

    def configure(self, seed: int, n_jobs: int | None) -> None:
        """Set our defaults on a fresh copy of the estimator."""

    def fit_arguments(
        self, training: TrainingSet, unfitted: Any
    ) -> tuple[FitArguments, float | None]:
        """Return all the rows as ``fit`` gets them, and what its margins will then lack.

        That is the intercept which any offsets include. Settings of `unfitted` that name the
        user's labels are restated in place.
        """
        targets = targets_for(unfitted, training.labels.classes, training.second_class.astype(int))
        offset = training.second_class_offset
        if offset is None:
            return FitArguments(training.X, targets, training.weight, None), None
        trains = training.trains
        weight = None if training.weight is None else training.weight[trains]
        intercept = starting_intercept(training.second_class[trains], offset[trains], weight)
        return FitArguments(training.X, targets, training.weight, offset + intercept), intercept

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        """Return those of X's columns that can reach its score."""
        return names

    def fit_transformers(self, X: Any, y: Array) -> None:
        """Fit in place whatever comes before the classifier."""

    def classifier_input(self, X: Any) -> Any:
        """Return what the classifier gets to see of X, once any transformers are fitted."""
        return X

    @property
    def stops_early(self) -> bool:
        """Whether its ``fit`` wants held-out rows."""
        return False

    def best_rounds(self) -> int:
        """Return the round at which the fitted estimator stopped, if it `stops_early`."""
        raise NotImplementedError

    def weight_arguments(self, weight: Floats) -> dict[str, Any]:
        """Return the arguments by which the estimator's ``fit`` gets weights."""
        return {"sample_weight": weight}

    def fit_estimator(self, train: FitArguments, held_out: FitArguments | None) -> None:
        """Fit the estimator in place. `held_out` is given if it `stops_early`."""
        if train.weight is None:
            self.estimator.fit(train.X, train.y)
            return
        # The weights may be of our making, so the user can't be expected to have routed them.
        is_routed = routes_weights(self.estimator)
        with sklearn.config_context(enable_metadata_routing=is_routed):
            if is_routed:
                self.estimator.fit(train.X, train.y, sample_weight=train.weight)
            else:
                self.estimator.fit(train.X, train.y, **self.weight_arguments(train.weight))

    def for_refit(self, member_estimators: Sequence[Any], min_rounds: int = 0) -> Any:
        """Return a copy of the estimator that needs no held-out rows, given the fitted members.

        If they stopped early, it grows at least `min_rounds`, unless its own limit is lower.
        """
        return copy_of(self.estimator)

    def as_fitted(self, labels: Labels, intercept: float | None, X: Any) -> FittedEstimator:
        """Return the estimator, once it is fitted, as the event's logit.

        `intercept` stands in for any offsets of its training, and X holds some rows to try it on.
        """
        return fitted_estimator_for(self.estimator, labels, X)

    @property
    def takes_any_keyword(self) -> bool:
        """Whether the estimator's ``fit`` has ``**keywords``."""
        parameters = inspect.signature(self.estimator.fit).parameters.values()
        return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)

    def _refuse_unusable(self) -> None:
        estimator = self.estimator
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise InputError(
                f"The estimator is {estimator!r}, which is no scikit-learn estimator.",
                "Pass an instance, such as BoostedTrees().",
            )
        if _is_trained(last_step(estimator)):
            raise InputError(
                "The estimator is frozen or already fitted, so sampling would train nothing.",
                self.advice_if_trained,
            )
        self.refuse_wrong_kind()

    def refuse_wrong_kind(self) -> None:
        """Refuse an unfitted estimator that gives nothing which could be calibrated."""
        estimator = self.estimator
        if not is_classifier(estimator):
            raise InputError(
                f"{self.name} is not a classifier, nor a regressor.",
                "Pass a classifier, or for counts a regressor with a Poisson loss.",
            )
        if not self.gives_probabilities and not hasattr(estimator, "decision_function"):
            raise InputError(
                f"{self.name} gives no scores, so its rows can't be ranked or calibrated.",
                "Pass a classifier with predict_proba or decision_function.",
            )


def routes_weights(estimator: Any) -> bool:
    """Whether the user has turned scikit-learn's metadata routing on, and routed weights by it."""
    if not sklearn.get_config()["enable_metadata_routing"]:
        return False
    return bool(get_routing_for_object(estimator).consumes("fit", ["sample_weight"]))


def _as_member(fitted: FittedLearner, X: Any) -> Member:
    return lambda index: fitted.logits(frames.take(X, index))


def _is_trained(estimator: Any) -> bool:
    if isinstance(estimator, FrozenEstimator):
        return True
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        return False
    return hasattr(estimator, "classes_") or hasattr(estimator, "n_features_in_")
