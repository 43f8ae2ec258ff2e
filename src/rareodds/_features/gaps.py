"""Missing values in a column that had none in training, which count as its typical value."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from rareodds._core.errors import listed
from rareodds._core.types import Bools, Floats
from rareodds._features.feature import NewLevelsWarning
from rareodds._features.matrices import Encoded

# Enough for a median.
_ROWS = 2000


class NewGapsWarning(UserWarning):
    """Rows to predict lack a value that every training row had."""

    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__(columns)
        self.columns = columns

    def __str__(self) -> str:
        return (
            f"Values are missing in {listed(self.columns, 3)}, where the rows that trained the "
            "model had none missing. They count as the column's median."
        )


@contextmanager
def quietly() -> Iterator[None]:
    """Score rows without warning of their new gaps and levels."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NewGapsWarning)
        warnings.simplefilter("ignore", NewLevelsWarning)
        yield


def has_gaps(rows: Encoded) -> Bools:
    """Which columns of dense rows hold a NaN. It is the least of any numbers that it is among."""
    if isinstance(rows, list):
        return np.array([own.dtype.kind == "f" and np.isnan(own.min(initial=0)) for own in rows])
    if rows.flags.c_contiguous and (whole := len(rows) // 64 * 64):
        # NumPy is many times quicker on long rows, so 64 are taken as one.
        least = rows[:whole].reshape(whole // 64, -1).min(axis=0)
        rows = np.vstack([least.reshape(64, -1), rows[whole:]])
    return np.asarray(np.isnan(rows.min(axis=0, initial=0)))


def medians(matrix: Any, weight: Floats | None) -> Floats:
    """A value from the middle of each column; NaN for a column with gaps."""
    some = slice(None, None, len(matrix) // _ROWS + 1)
    weights = None if weight is None else weight[some]
    finite = np.nan_to_num(matrix[some])
    middle = np.quantile(finite, 0.5, axis=0, weights=weights, method="inverted_cdf")
    return np.where(has_gaps(matrix), np.nan, middle.astype(float))


def filled(rows: Encoded, typical: Floats, names: Sequence[str] | None) -> Encoded:
    """Put typical values into gaps, in a copy. With `names` for the columns, warn of it."""
    new = np.flatnonzero(has_gaps(rows) & ~np.isnan(typical)).tolist()
    if not new:
        return rows
    if names is not None:
        warnings.warn(NewGapsWarning(list(dict.fromkeys(names[at] for at in new))), stacklevel=2)
    result = rows.copy()
    for at in new:
        column: Any = at if isinstance(rows, list) else (slice(None), at)
        result[column] = np.where(np.isnan(rows[column]), typical[at], rows[column])
    return result
