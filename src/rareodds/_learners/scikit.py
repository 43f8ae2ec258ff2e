"""Any scikit-learn classifier as a learner."""

import inspect
import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.types import Array, Bools, Floats, Ints
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._learners.average import average_of
from rareodds._learners.offsets import base_margin
from rareodds._learners.protocol import Learner, LearnerFit, Margin, Member, Route, TrainingSet
from rareodds._learners.scikit_margins import EstimatorMargin, last_step, margin_of

# Enough rows to see what kind of scores an estimator gives, and on what scale.
_TRIAL_ROWS = 500


def copy_of(estimator: Any) -> Any:
    """A fresh copy of an unfitted estimator."""
    try:
        return clone(estimator)
    except RuntimeError:
        # `clone` refuses an estimator that copies its parameters, as CatBoost does.
        return deepcopy(estimator)


@dataclass(frozen=True)
class Examples:
    """Rows as an estimator's ``fit`` gets them."""

    X: Any
    y: Array
    weight: Floats | None
    offset: Floats | None

    def take(self, index: Ints) -> "Examples":
        """Select rows."""
        weight, offset = (None if v is None else v[index] for v in (self.weight, self.offset))
        return Examples(frames.take(self.X, index), self.y[index], weight, offset)


@dataclass(frozen=True)
class ScikitLearner(Learner):
    """Fits a copy for each split, and then one on the whole sample.

    The methods after `fit` are the steps in which one library differs from another.
    """

    estimator: Any

    @property
    def name(self) -> str:
        return type(last_step(self.estimator)).__name__

    @property
    def takes_weights(self) -> bool:
        return bool(has_fit_parameter(self.estimator, "sample_weight")) or self.takes_any_keyword

    @property
    def route(self) -> Route:
        """An estimator that takes any keyword may well ignore weights, so it gets none of ours."""
        named = has_fit_parameter(self.estimator, "sample_weight")
        return Route.WEIGHTS if named else Route.UNIFORM

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def prepared(self, seed: int, n_jobs: int | None) -> Self:
        self._refuse_unusable()
        estimator = copy_of(self.estimator)
        unset = [name for name, value in estimator.get_params().items() if value is None]
        seeds = [name for name in unset if name.split("__")[-1] == "random_state"]
        learner = self.around(estimator.set_params(**dict.fromkeys(seeds, seed)))
        learner.configure(seed, n_jobs)
        return learner

    def schema(self, X: Any, y: Bools) -> Schema | None:
        try:
            schema = Schema.fit(X)
            return schema.only(self.columns_read(X, y, schema.names))
        except (ValueError, TypeError, AttributeError):
            return None

    def fit(self, training: TrainingSet) -> LearnerFit:
        used = np.flatnonzero(training.trains)
        offset, intercept = training.second_class_offset, None
        if offset is not None:
            weight = None if training.weight is None else training.weight[used]
            intercept = base_margin(training.second_class[used], offset[used], weight)
            offset = offset + intercept
        examples = Examples(training.X, self.targets(training), training.weight, offset)

        some = frames.take(training.X, used[:: len(used) // _TRIAL_ROWS + 1])

        seconds: list[float] = []

        def fitted(estimator: Any, train: Ints, held: Ints | None = None) -> EstimatorMargin:
            start, learner = time.perf_counter(), self.around(estimator)
            stopping = None if held is None else examples.take(held)
            learner.fit_estimator(examples.take(train), stopping)
            seconds.append(time.perf_counter() - start)
            return learner.margin(training.labels, intercept, some)

        margins = []
        for split in training.splits:
            held = training.usable(split.held) if self.stops_early else None
            margins.append(fitted(copy_of(self.estimator), training.usable(split.train), held))
        # A curve fitted on the latest rows only suits the model that never saw them.
        refit = None
        if len(margins) > 1 or not (training.in_time or self.stops_early):
            refit = fitted(self.for_refit([margin.estimator for margin in margins]), used)

        def member(margin: Margin) -> Member:
            return lambda index: margin.logits(frames.take(training.X, index))

        members = [member(margin) for margin in margins]
        return LearnerFit(members, average_of(margins), refit, seconds_of_one=seconds[-1])

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        """Whether this is the learner for such an estimator."""
        return True

    def around(self, estimator: Any) -> Self:
        """The same kind of learner for a copy of the estimator."""
        return replace(self, estimator=estimator)

    def configure(self, seed: int, n_jobs: int | None) -> None:
        """Set our defaults on a fresh copy of the estimator."""

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        """Those of X's columns that can reach its score."""
        return names

    def fit_transformers(self, X: Any, y: Array) -> None:
        """Fit in place whatever comes before the classifier."""

    def inputs(self, X: Any) -> Any:
        """What the classifier gets to see of X, once any transformers are fitted."""
        return X

    def targets(self, training: TrainingSet) -> Array:
        """The labels to fit on: the user's own, which ``class_weight`` may name."""
        return np.asarray(training.labels.of(training.y))

    @property
    def stops_early(self) -> bool:
        """Whether its ``fit`` wants held-out rows."""
        return False

    def weight_arguments(self, weight: Floats) -> dict[str, Any]:
        """The arguments by which the estimator's ``fit`` gets weights."""
        return {"sample_weight": weight}

    def fit_estimator(self, train: Examples, held: Examples | None) -> None:
        """Fit the estimator in place. `held` is given if it `stops_early`."""
        if train.weight is None:
            self.estimator.fit(train.X, train.y)
            return
        # The weights may be of our making, so the user can't be expected to have routed them.
        routed = routes_weights(self.estimator)
        with sklearn.config_context(enable_metadata_routing=routed):
            named = (
                {"sample_weight": train.weight} if routed else self.weight_arguments(train.weight)
            )
            self.estimator.fit(train.X, train.y, **named)

    def for_refit(self, fitted: Sequence[Any]) -> Any:
        """A copy of the estimator that needs no held-out rows, given those fitted on the splits."""
        return copy_of(self.estimator)

    def margin(self, labels: Labels, intercept: float | None, X: Any) -> EstimatorMargin:
        """The fitted estimator's margin. `intercept` stands in for any offsets of its training."""
        return margin_of(self.estimator, labels, X)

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
                "Pass an instance, such as BoostedTrees() or LogisticRegression().",
            )
        if _is_trained(last_step(estimator)):
            raise InputError(
                "The estimator is frozen or already fitted, so sampling would train nothing.",
                "To correct a trained model's scores use rareodds.Calibrator. To train it anew, "
                "pass sklearn.base.clone of the plain estimator.",
            )
        if not is_classifier(estimator):
            raise InputError(f"{self.name} is not a classifier.", "Pass a classifier.")
        if not self.gives_probabilities and not hasattr(estimator, "decision_function"):
            raise InputError(
                f"{self.name} gives no scores.",
                "Pass a classifier with predict_proba or decision_function.",
            )


def routes_weights(estimator: Any) -> bool:
    """Whether the user has turned scikit-learn's metadata routing on, and routed weights by it."""
    if not sklearn.get_config()["enable_metadata_routing"]:
        return False
    return bool(get_routing_for_object(estimator).consumes("fit", ["sample_weight"]))


def _is_trained(estimator: Any) -> bool:
    if isinstance(estimator, FrozenEstimator):
        return True
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        return False
    return hasattr(estimator, "classes_")
