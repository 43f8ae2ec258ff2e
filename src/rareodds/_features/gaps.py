"""Missing values in a column that had none in training, which count as its typical value."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from rareodds._core.errors import listed
from rareodds._core.types import Bools, Floats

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


def has_gaps(matrix: Any) -> Bools:
    """Which columns of a dense matrix hold a NaN."""
    return np.asarray(np.isnan(matrix.min(axis=0, initial=np.inf)))


def medians(matrix: Any, weight: Floats | None) -> Floats:
    """A value from the middle of each column; NaN for a column with gaps."""
    some = slice(None, None, len(matrix) // _ROWS + 1)
    weights = None if weight is None else weight[some]
    finite = np.nan_to_num(matrix[some])
    middle = np.quantile(finite, 0.5, axis=0, weights=weights, method="inverted_cdf")
    return np.where(has_gaps(matrix), np.nan, middle.astype(float))


def filled(matrix: Any, typical: Floats, names: Sequence[str] | None) -> Any:
    """Put typical values into gaps, in a copy. With `names` for the columns, warn of it."""
    new = np.flatnonzero(has_gaps(matrix) & ~np.isnan(typical)).tolist()
    if not new:
        return matrix
    if names is not None:
        warnings.warn(NewGapsWarning(list(dict.fromkeys(names[at] for at in new))), stacklevel=2)
    result = matrix.copy()
    result[:, new] = np.where(np.isnan(matrix[:, new]), typical[new], matrix[:, new])
    return result
