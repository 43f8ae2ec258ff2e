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

from rareodds._core.sampling import spread_of_each
from rareodds._core.types import Array, Bools, Floats
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._learners.protocol import Route, TrainingSet
from rareodds._learners.scikit import Examples, ScikitLearner, copy_of, routes_weights

# Enough for a shuffle to change any column that varies, and the transformers run once a column.
_ROWS_PER_CLASS = 150


@dataclass(frozen=True)
class WrapperLearner(ScikitLearner):
    """An estimator that hands X to others: a search, a stack, a vote or a bag."""

    inner: tuple[ScikitLearner, ...]

    @property
    def route(self) -> Route:
        """Our weights must reach every learner inside, and any scorer that chooses among them."""
        plain = all(
            each.route in (Route.OFFSETS, Route.WEIGHTS)
            and not isinstance(each.estimator, Pipeline)
            for each in self.inner
        )
        bagged = isinstance(self.estimator, sklearn.ensemble.BaggingClassifier)
        return Route.WEIGHTS if plain and self.takes_weights and not bagged else Route.UNIFORM

    @property
    def takes_weights(self) -> bool:
        estimator, ensemble = self.estimator, sklearn.ensemble
        if isinstance(estimator, ensemble.VotingClassifier | ensemble.StackingClassifier):
            handed_on = all(has_fit_parameter(e.estimator, "sample_weight") for e in self.inner)
        elif any(hasattr(estimator, name) for name in ("param_grid", "param_distributions")):
            handed_on = self.inner[0].takes_weights
        else:
            # Other wrappers take any keyword, but only to route it.
            handed_on = has_fit_parameter(estimator, "sample_weight")
        return bool(handed_on) or routes_weights(estimator)

    def targets(self, training: TrainingSet) -> Array:
        """The user's labels, unless a learner inside takes only 0 and 1."""
        own = super().targets(training)
        wanted = (each.targets(training) for each in self.inner)
        return next((y for y in wanted if y.tolist() != own.tolist()), own)

    @property
    def gives_probabilities(self) -> bool:
        # A stack shows no predict_proba until it has made its default final estimator.
        if (
            isinstance(self.estimator, sklearn.ensemble.StackingClassifier)
            and self.estimator.final_estimator is None
        ):
            return True
        if hasattr(self.estimator, "predict_proba") or len(self.inner) > 1:
            return super().gives_probabilities
        return self.inner[0].gives_probabilities

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        if getattr(self.estimator, "passthrough", False):
            return names
        read = {name for each in self.inner for name in each.columns_read(X, y, names)}
        return [name for name in names if name in read]

    def weight_arguments(self, weight: Floats) -> dict[str, Any]:
        """A search hands its keywords on as they are."""
        if len(self.inner) == 1 and self.takes_any_keyword:
            return self.inner[0].weight_arguments(weight)
        return super().weight_arguments(weight)


@dataclass(frozen=True)
class PipelineLearner(ScikitLearner):
    """A Pipeline, whose last step is fitted in the way that it asks for."""

    last: ScikitLearner

    @property
    def route(self) -> Route:
        """Transformers may hide from a booster what the pilot knows, so it gets no offsets."""
        if self._resamples:
            return Route.UNIFORM
        return Route.WEIGHTS if self.last.route is Route.OFFSETS else self.last.route

    @property
    def takes_weights(self) -> bool:
        return self.last.takes_weights and not self._resamples

    @property
    def gives_probabilities(self) -> bool:
        return self.last.gives_probabilities

    def around(self, estimator: Any) -> Self:
        return replace(self, estimator=estimator, last=self.last.around(estimator[-1]))

    def configure(self, seed: int, n_jobs: int | None) -> None:
        self.last.configure(seed, n_jobs)

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        """Fit the transformers on a few rows, and see which columns they pass on."""
        if sparse.issparse(X):
            return names
        chosen = spread_of_each(y, _ROWS_PER_CLASS)
        few, trial = frames.take(X, chosen), self.around(copy_of(self.estimator))
        with warnings.catch_warnings():
            # These few rows may well lack a category or a value that the real fit will have.
            warnings.simplefilter("ignore")
            trial.fit_transformers(few, y[chosen].astype(int))
            return _changed_by_shuffling(trial.inputs, few, names)

    def confirms(self, fitted: Any, X: Any, y: Bools, names: Sequence[str]) -> bool:
        """A step that selects columns may have chosen others than it did on a few rows."""
        if sparse.issparse(X):
            return False
        few = frames.take(X, spread_of_each(y, _ROWS_PER_CLASS))
        # A column that is constant in these rows can't be seen to pass.
        everything = Schema.fit(few).names
        varied = _changed_by_shuffling(lambda rows: rows, few, everything)
        passed = _changed_by_shuffling(self.around(fitted).inputs, few, everything)
        return set(names) & set(varied) <= set(passed)

    def fit_transformers(self, X: Any, y: Array) -> None:
        for step in self._transformers:
            X = step.fit_transform(X, y)
        self.last.fit_transformers(X, y)

    def inputs(self, X: Any) -> Any:
        for step in self._transformers:
            X = step.transform(X)
        return self.last.inputs(X)

    def targets(self, training: TrainingSet) -> Array:
        return self.last.targets(training)

    @property
    def stops_early(self) -> bool:
        return self.last.stops_early

    def weight_arguments(self, weight: Floats) -> dict[str, Any]:
        step = self.estimator.steps[-1][0]
        return {f"{step}__{name}": w for name, w in self.last.weight_arguments(weight).items()}

    def fit_estimator(self, train: Examples, held: Examples | None) -> None:
        pipeline = self.estimator
        if held is None and train.weight is None:
            pipeline.fit(train.X, train.y)
            return
        # Pipeline.fit would not pass validation rows through the transformers.
        if len(pipeline) > 1:
            head = pipeline[:-1]
            routed = train.weight is not None and routes_weights(head)
            weights = {"sample_weight": train.weight} if routed else {}
            train = replace(train, X=head.fit_transform(train.X, train.y, **weights))
            held = None if held is None else replace(held, X=head.transform(held.X))
            pipeline.steps[:-1] = head.steps
        self.last.fit_estimator(train, held)

    def for_refit(self, fitted: Sequence[Any]) -> Any:
        pipeline = copy_of(self.estimator)
        last = self.last.for_refit([each[-1] for each in fitted])
        return pipeline.set_params(**{pipeline.steps[-1][0]: last})

    @property
    def _transformers(self) -> list[Any]:
        return [step for _, step in self.estimator.steps[:-1] if hasattr(step, "transform")]

    @property
    def _resamples(self) -> bool:
        """Whether a step draws rows, as imbalanced-learn's samplers do. Weights can't follow."""
        return any(hasattr(step, "fit_resample") for _, step in self.estimator.steps)


def _changed_by_shuffling(work: Callable[[Any], Any], X: Any, names: list[str]) -> list[str]:
    """Those of X's columns whose shuffling changes what `work` makes of X."""
    order = np.random.default_rng(0).permutation(frames.count_rows(X))
    before = work(X)
    return [name for at, name in enumerate(names) if _differ(before, work(_shuffled(X, at, order)))]


def _shuffled(X: Any, at: int, order: Any) -> Any:
    if hasattr(X, "iloc"):
        values = X.iloc[order, at].array
    elif (frame := frames.as_frame(X)) is not None:
        values = frame[frame.columns[at]][order]
    else:
        values = np.asarray(X, object if isinstance(X, list | tuple) else None)[order, at]
    return frames.with_column(X, at, values)


def _differ(first: Any, second: Any) -> bool:
    if sparse.issparse(first):
        return bool((first != second).nnz)
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype.kind == "O":
        return bool((first.astype(str) != second.astype(str)).any())
    return not np.array_equal(first, second, equal_nan=first.dtype.kind in "fM")
