"""Encoded rows: a matrix, or its columns where stacking them would be a needless copy."""

from typing import Any, TypeAlias

import numpy as np

#: A dense or sparse matrix of floats, or a list of its columns.
Encoded: TypeAlias = Any


def count_encoded(rows: Encoded) -> int:
    """The number of rows."""
    return len(rows[0]) if isinstance(rows, list) else int(rows.shape[0])


def stacked(rows: Encoded, part: slice | None = None) -> Any:
    """All the rows, or a part of them, as a matrix."""
    if not isinstance(rows, list):
        return rows if part is None else rows[part]
    columns = rows if part is None else [column[part] for column in rows]
    narrow = all(np.can_cast(column.dtype, np.float32) for column in columns)
    matrix = np.empty((len(columns[0]), len(columns)), np.float32 if narrow else np.float64)
    # In blocks, because a whole column would touch every cache line of the matrix.
    for start in range(0, len(matrix), 4096):
        block = slice(start, start + 4096)
        matrix[block] = np.array([column[block] for column in columns], matrix.dtype).T
    return matrix
