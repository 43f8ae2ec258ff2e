"""Missing values in a column that had none in training, which count as its typical value."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from rareodds._features.feature import NewCategoriesWarning
from rareodds._features.matrices import Encoded, has_nan
from rareodds._support.errors import quoted_list
from rareodds._support.findings.columns import NEW_MISSING_VALUES
from rareodds._support.findings.finding import FindingWarning
from rareodds._support.types import Array, Bools, Floats

# A typical value need not be exact, so about this many evenly spaced rows are enough.
_ROWS_FOR_MEDIAN = 2000
# NumPy finds the columns' minima many times quicker on long rows, so short ones are joined.
_ROWS_TAKEN_AS_ONE = 64


class NewMissingValuesWarning(FindingWarning):
    """Rows to predict lack a value that every training row had."""

    @classmethod
    def of(cls, columns: Sequence[str]) -> "NewMissingValuesWarning":
        """Build the warning, which names the first few of these columns."""
        return cls(NEW_MISSING_VALUES.finding(columns=quoted_list(columns, 3)))


@contextmanager
def without_new_value_warnings() -> Iterator[None]:
    """Silence the warnings about new missing values and new categories."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NewMissingValuesWarning)
        warnings.simplefilter("ignore", NewCategoriesWarning)
        yield


def has_missing_values(rows: Encoded) -> Bools:
    """Mark the columns of dense rows that hold a NaN, and so have NaN for their minimum."""
    if isinstance(rows, list):
        return np.array([has_nan(column) for column in rows])
    long_rows = len(rows) // _ROWS_TAKEN_AS_ONE
    if rows.flags.c_contiguous and long_rows > 0:
        end = long_rows * _ROWS_TAKEN_AS_ONE
        minima = rows[:end].reshape(long_rows, -1).min(axis=0)
        rows = np.vstack([minima.reshape(_ROWS_TAKEN_AS_ONE, -1), rows[end:]])
    return np.asarray(np.isnan(rows.min(axis=0, initial=0)))


def medians(matrix: Any, weight: Floats | None) -> Floats:
    """Estimate each column's weighted median. It is NaN for a column with missing values."""
    step = len(matrix) // _ROWS_FOR_MEDIAN + 1
    weights = None if weight is None else weight[::step]
    finite = np.nan_to_num(matrix[::step])
    median = np.quantile(finite, 0.5, axis=0, weights=weights, method="inverted_cdf")
    return np.where(has_missing_values(matrix), np.nan, median.astype(float))


def markers(matrix: Any, marker: float) -> Floats:
    """Return the marker for each column, or NaN for one that holds it or a missing value."""
    had_missing_values = has_missing_values(matrix) | (matrix == marker).any(axis=0)
    return np.where(had_missing_values, np.nan, marker)


def filled(rows: Encoded, typical: Floats, names: Sequence[str] | None) -> Encoded:
    """Return the rows with each column's typical value in place of its missing values.

    A column whose typical value is NaN is left as it is, and `rows` is never changed. If the
    columns' `names` are given, a warning names those that were filled.
    """
    columns_to_fill = np.flatnonzero(has_missing_values(rows) & ~np.isnan(typical)).tolist()
    if not columns_to_fill:
        return rows
    if names is not None:
        # The matrix columns of one date all have its name.
        distinct_names = list(dict.fromkeys(names[column] for column in columns_to_fill))
        warnings.warn(NewMissingValuesWarning.of(distinct_names), stacklevel=2)
    filled_rows = rows.copy()
    for column in columns_to_fill:
        if isinstance(rows, list):
            filled_rows[column] = _nan_replaced(rows[column], typical[column])
        else:
            filled_rows[:, column] = _nan_replaced(rows[:, column], typical[column])
    return filled_rows


def _nan_replaced(values: Array, replacement: float) -> Array:
    return np.where(np.isnan(values), replacement, values)
