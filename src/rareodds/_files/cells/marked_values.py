"""The numbers and dates that --missing names, in a column that has its type already."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._features.spellings.file_spelling import FileSpelling


def without_marked_values(values: pa.Array, marks: Sequence[str]) -> pa.Array:
    """Return the values with nulls for those that equal a mark, as -999.0 does -999."""
    spelling = FileSpelling(tuple(mark.strip().lower() for mark in marks))
    kind = values.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        numbers = values.to_numpy(zero_copy_only=False).astype(float, copy=False)
        is_marked = np.isin(numbers, spelling.missing_numbers)
    elif pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        seconds = values.to_numpy(zero_copy_only=False).astype("datetime64[s]").astype(np.int64)
        is_marked = np.isin(seconds, spelling.missing_seconds)
    else:
        return values
    return pc.if_else(is_marked, None, values) if is_marked.any() else values
