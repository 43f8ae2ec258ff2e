"""Which columns of X a learner reads. Any other that the pilot read would reach the score."""

import warnings
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from rareodds._core.errors import InputError
from rareodds._core.rates import KEEP_RATE
from rareodds._core.sampling import spread_of_each
from rareodds._core.types import Bools
from rareodds._models import tables
from rareodds._models.boosted import BoostedTrees
from rareodds._models.encoding import Encoder
from rareodds._models.learner import TreeLearner

_ROWS_PER_CLASS = 150


def fit_encoder(learner: Any, X: Any, y: Bools) -> Encoder | None:
    """The schema of what the learner reads. None if only the learner can, as with raw text."""
    if isinstance(learner, TreeLearner):
        return learner._schema(X)
    try:
        encoder = Encoder.fit(X)
        return encoder.only(_consumed(learner, X, y, encoder.names))
    except (ValueError, TypeError, AttributeError):
        return None


def _consumed(learner: Any, X: Any, y: Bools, names: list[str]) -> list[str]:
    """Shuffle one column at a time, and see whether the Pipeline's transformers pass it on."""
    if isinstance(learner, TreeLearner):
        return learner._schema(X).names
    if not isinstance(learner, Pipeline):
        inner = getattr(learner, "estimator", None)
        return names if inner is None else _consumed(inner, X, y, names)
    if len(learner) == 1:
        return _consumed(learner[-1], X, y, names)
    if sparse.issparse(X):
        return names
    chosen = spread_of_each(y, _ROWS_PER_CLASS)
    few, order = tables.take(X, chosen), np.random.default_rng(0).permutation(len(chosen))
    with warnings.catch_warnings():
        # These few rows may well lack a category or a value that the real fit will have.
        warnings.simplefilter("ignore")
        head = clone(learner[:-1]).fit(few, y[chosen].astype(int))
        before = head.transform(few)
        return [
            n
            for at, n in enumerate(names)
            if _differ(before, head.transform(_shuffled(few, at, order)))
        ]


def _shuffled(X: Any, at: int, order: Any) -> Any:
    if hasattr(X, "iloc"):
        copy = X.copy()
        copy.isetitem(at, X.iloc[order, at].array)
        return copy
    if (frame := tables.as_frame(X)) is not None:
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


def without_keep_rate(estimator: Any, X: Any, y: Bools, keep_rate: Any) -> Any:
    """Keep a column of keep rates from being a feature: in many extracts it is the label."""
    suspects = {KEEP_RATE, getattr(keep_rate, "name", None)}
    found = [name for name in tables.column_names(X) or () if name in suspects]
    if not found:
        return estimator
    learner = BoostedTrees() if estimator is None else estimator
    if isinstance(learner, TreeLearner) and keep_rate is not None:
        ignored = dict.fromkeys([*(learner.ignored_features or ()), *found])
        return clone(learner).set_params(ignored_features=list(ignored))
    encoder = fit_encoder(learner, X, y)
    if read := [name for name in found if encoder is None or name in encoder.names]:
        raise InputError(
            f"X has the column {read[0]!r}, and a keep rate must not be a feature.",
            f"Take it out of X, and pass it as keep_rate: keep_rate=X.pop({read[0]!r}).",
        )
    return estimator
