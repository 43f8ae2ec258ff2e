"""Encoded rows: a matrix, or its columns where stacking them would be a needless copy."""

from typing import Any, TypeAlias

import numpy as np

from rareodds._support.types import Array, Ints

#: A dense or sparse matrix of floats, or a list of its columns.
Encoded: TypeAlias = Any

# Columns are stacked in blocks, because a whole column would touch every cache line of the matrix.
_BLOCK_ROWS = 4096
# A float of 32 bits holds every whole number up to this.
_LARGEST_EXACT = 2**24


def has_nan(values: Array) -> bool:
    """Tell whether an array holds a NaN. Its minimum is then NaN, which needs no mask to find."""
    return values.dtype.kind == "f" and bool(np.isnan(values.min(initial=0)))


def count_encoded(rows: Encoded) -> int:
    """Return the number of encoded rows."""
    if isinstance(rows, list):
        return len(rows[0])
    return int(rows.shape[0])


def rows_at(rows: Encoded, index: Ints) -> Encoded:
    """Return the rows at these positions, in the same form."""
    if isinstance(rows, list):
        return [column[index] for column in rows]
    return rows[index]


def stacked(rows: Encoded, part: slice | None = None) -> Any:
    """Return all the rows, or a part of them, as a matrix."""
    if not isinstance(rows, list):
        return rows if part is None else rows[part]
    columns = rows if part is None else [column[part] for column in rows]
    dtype = np.float32 if _fit_float32(columns) else np.float64
    matrix = np.empty((len(columns[0]), len(columns)), dtype)
    for start in range(0, len(matrix), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        matrix[block] = np.array([column[block] for column in columns], dtype).T
    return matrix


def _fit_float32(columns: list[Array]) -> bool:
    """Whether half the memory holds every value exactly, as it does small whole numbers."""
    wider = [column for column in columns if not np.can_cast(column.dtype, np.float32)]
    return all(column.dtype.kind in "iu" for column in wider) and all(
        column.min(initial=0) >= -_LARGEST_EXACT and column.max(initial=0) <= _LARGEST_EXACT
        for column in wider
    )
