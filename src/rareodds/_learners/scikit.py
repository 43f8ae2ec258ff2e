"""Any scikit-learn classifier as a learner."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.types import Array, Bools, Floats, Ints
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._learners.offsets import base_margin
from rareodds._learners.protocol import Learner, LearnerFit, Margin, Member, TrainingSet

# The parameters that weight the classes, and the values at which they don't.
_CLASS_WEIGHTS: dict[str, tuple[Any, ...]] = {
    "class_weight": (None,),
    "scale_pos_weight": (None, 1),
    "is_unbalance": (None, False),
    "neg_bagging_fraction": (None, 1),
    "pos_bagging_fraction": (None, 1),
}
# scikit-learn's name for monotone constraints, the boosters', and LightGBM's aliases.
_CONSTRAINTS = ("monotonic_cst", "monotone_constraints", "monotone_constraint", "mc")
# Enough rows to find the scale of a decision function.
_SCALE_ROWS = 5000


def last_step(estimator: Any) -> Any:
    """The classifier at the end of any Pipelines."""
    return last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


@dataclass(frozen=True)
class EstimatorMargin(Margin):
    """The logit of a fitted classifier's ``predict_proba``."""

    estimator: Any
    labels: Labels

    def logits(self, X: Any) -> Floats:
        return np.asarray(logit(self.predict_proba(X)[:, self.labels.index]))

    def shown(self) -> Any:
        return self.estimator

    @property
    def bounded(self) -> bool:
        return True

    def own_probabilities(self, X: Any) -> Floats | None:
        return self.predict_proba(X)

    def on_one_thread(self) -> Self:
        estimator = deepcopy(self.estimator)
        if hasattr(final := last_step(estimator), "n_jobs"):
            final.n_jobs = 1
        return replace(self, estimator=estimator)

    def predict_proba(self, X: Any) -> Floats:
        """The estimator's probabilities, without the rounding that takes some beyond 0 or 1."""
        return np.asarray(np.clip(np.asarray(self.estimator.predict_proba(X), float), 0, 1))

    def standardised(self, X: Any) -> Self:
        """Bring a score that has no scale of its own near that of a logit, on these rows."""
        return self


@dataclass(frozen=True)
class DecisionMargin(EstimatorMargin):
    """A decision function. Each fit has a scale of its own, which `shift` and `unit` take out."""

    shift: float = 0.0
    unit: float = 1.0

    bounded = False

    def logits(self, X: Any) -> Floats:
        margin = self.labels.sign * np.asarray(self.estimator.decision_function(X), float).ravel()
        return np.asarray(self.unit * (margin + self.shift))

    def own_probabilities(self, X: Any) -> None:
        return None

    def standardised(self, X: Any) -> Self:
        margin = self.logits(X)
        centre, spread = float(margin.mean()), float(margin.std())
        return replace(self, shift=-centre, unit=2 / spread if spread > 1e-9 * abs(centre) else 1.0)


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
    """Fits a clone for each split, and then one on the whole sample.

    The methods after `fit` are the steps in which one library differs from another.
    """

    estimator: Any

    @property
    def name(self) -> str:
        return type(last_step(self.estimator)).__name__

    @property
    def takes_weights(self) -> bool:
        final = last_step(self.estimator)
        kinds = [parameter.kind for parameter in inspect.signature(final.fit).parameters.values()]
        return has_fit_parameter(final, "sample_weight") or inspect.Parameter.VAR_KEYWORD in kinds

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    @property
    def constrained(self) -> bool:
        given = [value for name, value in self._parameters() if name in _CONSTRAINTS]
        # They come as lists, as mappings or as text, and 0 leaves a column free.
        signs = [list(value.values()) if isinstance(value, dict) else value for value in given]
        return any("1" in str(np.ravel(each).tolist()) for each in signs)

    def prepared(self, seed: int, n_jobs: int | None) -> Self:
        self._refuse_unusable()
        estimator = clone(self.estimator)
        unset = [name for name, value in estimator.get_params().items() if value is None]
        seeds = [name for name in unset if name.split("__")[-1] == "random_state"]
        learner = self.around(estimator.set_params(**dict.fromkeys(seeds, seed)))
        learner.configure(n_jobs)
        return learner

    def schema(self, X: Any, y: Bools) -> Schema | None:
        try:
            schema = Schema.fit(X)
            return schema.only(self.columns_read(X, y, schema.names))
        except (ValueError, TypeError, AttributeError):
            return None

    def class_weights(self) -> list[str]:
        return [
            f"{name}={value!r}"
            for name, value in self._parameters()
            if name in _CLASS_WEIGHTS and value not in _CLASS_WEIGHTS[name]
        ]

    def fit(self, training: TrainingSet) -> LearnerFit:
        used = np.flatnonzero(training.trains)
        offset, intercept = training.second_class_offset, None
        if offset is not None:
            weight = None if training.weight is None else training.weight[used]
            intercept = base_margin(training.second_class[used], offset[used], weight)
            offset = offset + intercept
        examples = Examples(training.X, self.targets(training), training.weight, offset)

        fitted = []
        for split in training.splits:
            train = examples.take(training.usable(split.train))
            held = examples.take(training.usable(split.held)) if self.stops_early else None
            fitted.append(self.around(clone(self.estimator)).fit_estimator(train, held))
        # A curve fitted on the latest rows only suits the model that never saw them.
        if len(fitted) == 1 and (training.in_time or self.stops_early):
            final = fitted[0]
        else:
            final = self.around(self.for_refit(fitted)).fit_estimator(examples.take(used), None)

        some = frames.take(training.X, used[:: len(used) // _SCALE_ROWS + 1])

        def margin_of(estimator: Any) -> Margin:
            return self.around(estimator).margin(training.labels, intercept).standardised(some)

        def member(margin: Margin) -> Member:
            return lambda index: margin.logits(frames.take(training.X, index))

        members = [member(margin_of(each)) for each in fitted]
        return LearnerFit(margin_of(final), members, averaged=False)

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        """Whether this is the learner for such an estimator."""
        return True

    def around(self, estimator: Any) -> Self:
        """The same kind of learner for a copy of the estimator."""
        return replace(self, estimator=estimator)

    def configure(self, n_jobs: int | None) -> None:
        """Set our defaults on a fresh copy of the estimator."""

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        """Those of X's columns that can reach its score."""
        return names

    def targets(self, training: TrainingSet) -> Array:
        """The labels to fit on: the user's own, which ``class_weight`` may name."""
        return np.asarray(training.labels.of(training.y))

    @property
    def stops_early(self) -> bool:
        """Whether its ``fit`` wants held-out rows."""
        return False

    def fit_estimator(self, train: Examples, held: Examples | None) -> Any:
        """Fit the estimator in place, and return it. `held` is given if it `stops_early`."""
        weights = {} if train.weight is None else {"sample_weight": train.weight}
        return self.estimator.fit(train.X, train.y, **weights)

    def for_refit(self, fitted: Sequence[Any]) -> Any:
        """A copy of the estimator that needs no held-out rows, given those fitted on the splits."""
        return clone(self.estimator)

    def margin(self, labels: Labels, intercept: float | None) -> EstimatorMargin:
        """The fitted estimator's margin. `intercept` stands in for any offsets of its training."""
        kind = EstimatorMargin if self.gives_probabilities else DecisionMargin
        return kind(self.estimator, labels)

    def _parameters(self) -> list[tuple[str, Any]]:
        """Its parameters and those of the estimators inside it, without their prefixes."""
        return [(key.split("__")[-1], value) for key, value in self.estimator.get_params().items()]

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


def _is_trained(estimator: Any) -> bool:
    if isinstance(estimator, FrozenEstimator):
        return True
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        return False
    return hasattr(estimator, "classes_")
