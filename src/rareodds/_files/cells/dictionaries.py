"""Columns that hold each different text once, and an index for each cell.

Work on such a column's text is done once for each different value, and not for each cell.
"""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

#: The type of such a column.
DICTIONARY = pa.dictionary(pa.int32(), pa.string())
# A dictionary saves time if each value occurs at least this often.
_LEAST_CELLS_PER_VALUE = 4


def pays_as_dictionary(different_values: int, cells: int) -> bool:
    """Whether so many cells repeat their values often enough."""
    return different_values * _LEAST_CELLS_PER_VALUE <= cells


def values_of(cells: pa.Array) -> pa.Array:
    """Return a dictionary's different values, or the cells of any other column."""
    return cells.dictionary if pa.types.is_dictionary(cells.type) else cells


def for_each_cell(results: pa.Array, cells: pa.Array) -> pa.Array:
    """Spread the results for `values_of(cells)` over the cells."""
    return results.take(cells.indices) if pa.types.is_dictionary(cells.type) else results


def decoded(cells: pa.Array) -> pa.Array:
    """Return a column with a value in each cell, whether or not it is a dictionary."""
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def rewritten(cells: pa.DictionaryArray, rewrite: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Rewrite a dictionary's texts. Those that become equal are joined, and nulls are missing."""
    texts = rewrite(cells.dictionary)
    if cells.type == DICTIONARY and texts.equals(cells.dictionary) and not texts.null_count:
        return cells
    return pc.dictionary_encode(texts).take(cells.indices)
