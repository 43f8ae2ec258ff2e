"""Estimators that hold another: Pipelines, and wrappers such as searches."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from rareodds._core.sampling import spread_of_each
from rareodds._core.types import Array, Bools
from rareodds._features import frames
from rareodds._learners.protocol import TrainingSet
from rareodds._learners.scikit import Examples, ScikitLearner

# Enough for a shuffle to change any column that varies, and the transformers run once a column.
_ROWS_PER_CLASS = 150


@dataclass(frozen=True)
class WrapperLearner(ScikitLearner):
    """An estimator that hands X to its ``estimator``."""

    inner: ScikitLearner

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        return self.inner.columns_read(X, y, names)


@dataclass(frozen=True)
class PipelineLearner(ScikitLearner):
    """A Pipeline, whose last step is fitted in the way that it asks for."""

    last: ScikitLearner

    def around(self, estimator: Any) -> Self:
        return replace(self, estimator=estimator, last=self.last.around(estimator[-1]))

    def configure(self, n_jobs: int | None) -> None:
        self.last.configure(n_jobs)

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        """Shuffle one column at a time, and see whether the transformers pass it on."""
        if len(self.estimator) == 1:
            return self.last.columns_read(X, y, names)
        if sparse.issparse(X):
            return names
        chosen = spread_of_each(y, _ROWS_PER_CLASS)
        few = frames.take(X, chosen)
        order = np.random.default_rng(0).permutation(len(chosen))
        with warnings.catch_warnings():
            # These few rows may well lack a category or a value that the real fit will have.
            warnings.simplefilter("ignore")
            head = clone(self.estimator[:-1]).fit(few, y[chosen].astype(int))
            before = head.transform(few)
            return [
                name
                for at, name in enumerate(names)
                if _differ(before, head.transform(_shuffled(few, at, order)))
            ]

    def targets(self, training: TrainingSet) -> Array:
        return self.last.targets(training)

    @property
    def stops_early(self) -> bool:
        return self.last.stops_early

    def fit_estimator(self, train: Examples, held: Examples | None) -> Any:
        pipeline = self.estimator
        if held is None and train.weight is None:
            return pipeline.fit(train.X, train.y)
        if held is None and not isinstance(pipeline[-1], Pipeline):
            weights = {f"{pipeline.steps[-1][0]}__sample_weight": train.weight}
            # The weights may be of our making, so the user can't be expected to have routed them.
            with sklearn.config_context(enable_metadata_routing=False):
                return pipeline.fit(train.X, train.y, **weights)
        # Validation rows must pass through the transformers, which Pipeline.fit would not do.
        if len(pipeline) > 1:
            head = pipeline[:-1]
            train = replace(train, X=head.fit_transform(train.X, train.y))
            held = None if held is None else replace(held, X=head.transform(held.X))
            pipeline.steps[:-1] = head.steps
        self.last.fit_estimator(train, held)
        return pipeline

    def for_refit(self, fitted: Sequence[Any]) -> Any:
        pipeline = clone(self.estimator)
        last = self.last.for_refit([each[-1] for each in fitted])
        return pipeline.set_params(**{pipeline.steps[-1][0]: last})


def _shuffled(X: Any, at: int, order: Any) -> Any:
    if hasattr(X, "iloc"):
        copy = X.copy()
        copy.isetitem(at, X.iloc[order, at].array)
        return copy
    if (frame := frames.as_frame(X)) is not None:
        return nw.to_native(frame.with_columns(frame[frame.columns[at]][order]))
    copy = np.array(X, object) if isinstance(X, list | tuple) else X.copy()
    copy[:, at] = copy[order, at]
    return copy


def _differ(first: Any, second: Any) -> bool:
    if sparse.issparse(first):
        return bool((first != second).nnz)
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype.kind == "O":
        return bool((first.astype(str) != second.astype(str)).any())
    return not np.array_equal(first, second, equal_nan=first.dtype.kind in "fM")
