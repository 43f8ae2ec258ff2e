"""Estimators that hold another: Pipelines, and wrappers such as searches."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import sklearn
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from rareodds._core.sampling import evenly_spaced_rows_of_each_class
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._learners.adapters.scikit import FitArguments, ScikitLearner, copy_of, routes_weights
from rareodds._learners.protocol import KeepRateHandling
from rareodds._support.types import Array, Bools, Floats

# Enough rows for a shuffle to change any column that varies. They must be few, since the
# transformers run once for each column.
_TRIAL_ROWS_PER_CLASS = 150


@dataclass(frozen=True)
class WrapperLearner(ScikitLearner):
    """Fits an estimator that hands X to others: a search, a stack, a vote or a bag."""

    #: The learners of the estimators inside it.
    inner: tuple[ScikitLearner, ...]

    @property
    def keep_rate_handling(self) -> KeepRateHandling:
        # Our weights must reach every learner inside, and any scorer that chooses among them.
        if not all(_is_served_by_weights(learner) for learner in self.inner):
            return KeepRateHandling.UNIFORM
        # Like a forest, a bag takes weights as the chances of its bootstrap.
        is_bag = isinstance(self.estimator, sklearn.ensemble.BaggingClassifier)
        if is_bag or not self.takes_weights:
            return KeepRateHandling.UNIFORM
        return KeepRateHandling.WEIGHTS

    @property
    def takes_weights(self) -> bool:
        estimator, ensemble = self.estimator, sklearn.ensemble
        is_search = hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")
        votes = ensemble.VotingClassifier | ensemble.VotingRegressor
        if isinstance(estimator, votes | ensemble.StackingClassifier):
            hands_them_on = all(
                has_fit_parameter(learner.estimator, "sample_weight") for learner in self.inner
            )
        elif is_search:
            hands_them_on = self.inner[0].takes_weights
        else:
            # Other wrappers take any keyword, but only to route it.
            hands_them_on = bool(has_fit_parameter(estimator, "sample_weight"))
        return hands_them_on or routes_weights(estimator)

    @property
    def gives_probabilities(self) -> bool:
        # A stack shows no predict_proba until it has made its default final estimator.
        is_stack = isinstance(self.estimator, sklearn.ensemble.StackingClassifier)
        if is_stack and self.estimator.final_estimator is None:
            return True
        if hasattr(self.estimator, "predict_proba") or len(self.inner) > 1:
            return super().gives_probabilities
        return self.inner[0].gives_probabilities

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        # With `passthrough`, a stack's final estimator gets all of X.
        if getattr(self.estimator, "passthrough", False):
            return names
        read = {name for learner in self.inner for name in learner.columns_read(X, y, names)}
        return [name for name in names if name in read]

    def weight_arguments(self, weight: Floats) -> dict[str, Any]:
        # A search hands its keywords on as they are.
        if len(self.inner) == 1 and self.takes_any_keyword:
            return self.inner[0].weight_arguments(weight)
        return super().weight_arguments(weight)


def _is_served_by_weights(learner: ScikitLearner) -> bool:
    """Whether a plain ``sample_weight`` reaches a learner, and undoes an informed sample for it."""
    if learner.keep_rate_handling not in (KeepRateHandling.OFFSETS, KeepRateHandling.WEIGHTS):
        return False
    return not isinstance(learner.estimator, Pipeline)


@dataclass(frozen=True)
class PipelineLearner(ScikitLearner):
    """Fits a Pipeline, and its last step in the way that this step's own learner does."""

    #: The learner of the last step.
    last: ScikitLearner

    @property
    def keep_rate_handling(self) -> KeepRateHandling:
        if self._resamples:
            return KeepRateHandling.UNIFORM
        # Transformers may hide from a booster what the pilot knows, so it gets no offsets.
        if self.last.keep_rate_handling is KeepRateHandling.OFFSETS:
            return KeepRateHandling.WEIGHTS
        return self.last.keep_rate_handling

    @property
    def takes_weights(self) -> bool:
        return self.last.takes_weights and not self._resamples

    @property
    def gives_probabilities(self) -> bool:
        return self.last.gives_probabilities

    def with_estimator(self, estimator: Any) -> Self:
        return replace(self, estimator=estimator, last=self.last.with_estimator(estimator[-1]))

    def configure(self, seed: int, n_jobs: int | None) -> None:
        self.last.configure(seed, n_jobs)

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        """Fit the transformers on a few rows, and return the columns that they pass on."""
        if sparse.issparse(X):
            return names
        trial_rows = evenly_spaced_rows_of_each_class(y, _TRIAL_ROWS_PER_CLASS)
        trial_X = frames.take(X, trial_rows)
        trial = self.with_estimator(copy_of(self.estimator))
        with warnings.catch_warnings():
            # These few rows may well lack a category or a value that the real fit will have.
            warnings.simplefilter("ignore")
            trial.fit_transformers(trial_X, y[trial_rows].astype(int))
            return _columns_that_matter(trial.classifier_input, trial_X, names)

    def confirms(self, fitted: Any, X: Any, y: Bools, names: Sequence[str]) -> bool:
        """Whether the fitted Pipeline passes these columns on.

        A step that selects columns may have chosen others than it did on a few rows.
        """
        if sparse.issparse(X):
            return False
        trial_X = frames.take(X, evenly_spaced_rows_of_each_class(y, _TRIAL_ROWS_PER_CLASS))
        all_names = Schema.fit(trial_X).names
        # A column that is constant in these rows can't be seen to pass.
        varying = _columns_that_matter(lambda rows: rows, trial_X, all_names)
        transform = self.with_estimator(fitted).classifier_input
        passed_on = _columns_that_matter(transform, trial_X, all_names)
        return set(names).intersection(varying).issubset(passed_on)

    def fit_transformers(self, X: Any, y: Array) -> None:
        for step in self._transformers:
            X = step.fit_transform(X, y)
        self.last.fit_transformers(X, y)

    def classifier_input(self, X: Any) -> Any:
        for step in self._transformers:
            X = step.transform(X)
        return self.last.classifier_input(X)

    @property
    def stops_early(self) -> bool:
        return self.last.stops_early

    def best_rounds(self) -> int:
        return self.last.best_rounds()

    def weight_arguments(self, weight: Floats) -> dict[str, Any]:
        arguments = self.last.weight_arguments(weight)
        return {f"{self._last_step_name}__{name}": value for name, value in arguments.items()}

    def fit_estimator(self, train: FitArguments, held_out: FitArguments | None) -> None:
        pipeline = self.estimator
        if held_out is None and train.weight is None:
            pipeline.fit(train.X, train.y)
            return
        # Pipeline.fit would not pass the held-out rows through the transformers.
        if len(pipeline) > 1:
            transformers = pipeline[:-1]
            arguments = {}
            if train.weight is not None and routes_weights(transformers):
                arguments["sample_weight"] = train.weight
            train = replace(train, X=transformers.fit_transform(train.X, train.y, **arguments))
            if held_out is not None:
                held_out = replace(held_out, X=transformers.transform(held_out.X))
            # A Pipeline that caches its steps has fitted copies of them.
            pipeline.steps[:-1] = transformers.steps
        self.last.fit_estimator(train, held_out)

    def for_refit(self, member_estimators: Sequence[Any], min_rounds: int = 0) -> Any:
        pipeline = copy_of(self.estimator)
        last_step = self.last.for_refit([member[-1] for member in member_estimators], min_rounds)
        return pipeline.set_params(**{self._last_step_name: last_step})

    @property
    def _last_step_name(self) -> str:
        name, _ = self.estimator.steps[-1]
        return str(name)

    @property
    def _transformers(self) -> list[Any]:
        return [step for _, step in self.estimator.steps[:-1] if hasattr(step, "transform")]

    @property
    def _resamples(self) -> bool:
        """Whether a step draws rows, as imbalanced-learn's samplers do. Weights can't follow."""
        return any(hasattr(step, "fit_resample") for _, step in self.estimator.steps)


def _columns_that_matter(transform: Callable[[Any], Any], X: Any, names: list[str]) -> list[str]:
    """Return those of X's columns whose shuffling changes what `transform` makes of X."""
    order = np.random.default_rng(0).permutation(frames.count_rows(X))
    unshuffled = transform(X)
    return [
        name
        for position, name in enumerate(names)
        if _differ(unshuffled, transform(_with_column_shuffled(X, position, order)))
    ]


def _with_column_shuffled(X: Any, position: int, order: Any) -> Any:
    if hasattr(X, "iloc"):
        values = X.iloc[order, position].array
    elif (frame := frames.as_frame(X)) is not None:
        values = frame[frame.columns[position]][order]
    else:
        # A list of rows may mix numbers and text, which must each keep their type.
        dtype = object if isinstance(X, list | tuple) else None
        values = np.asarray(X, dtype)[order, position]
    return frames.with_column(X, position, values)


def _differ(first: Any, second: Any) -> bool:
    """Whether two matrices or tables differ. Missing values count as equal."""
    if sparse.issparse(first):
        return bool((first != second).nnz)
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype.kind == "O":
        return bool((first.astype(str) != second.astype(str)).any())
    # Only floats and dates can be missing, and NumPy refuses `equal_nan` for text.
    return not np.array_equal(first, second, equal_nan=first.dtype.kind in "fM")
