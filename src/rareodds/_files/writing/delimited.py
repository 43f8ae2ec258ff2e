"""Turning rows into the text of a CSV or TSV file.

Arrow's own writer quotes either every string or none, and cells should stay as they were.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._files.cells.conversion import as_strings, single_array
from rareodds._files.cells.dictionaries import decoded, pays_as_dictionary
from rareodds._files.writing.formulas import escape_formulas
from rareodds._support.types import Array

# Neighbouring dictionaries are joined into one of at most so many texts, which fit the cache.
_MOST_COMBINATIONS = 2048


@dataclass(frozen=True)
class _Texts:
    """The finished text of one or more neighbouring columns."""

    texts: pa.Array
    #: Each row's index among the texts. None if there is a text for each row.
    indices: Array | None = None

    def of_each_row(self) -> pa.Array:
        return self.texts if self.indices is None else self.texts.take(self.indices)

    def joined_with(self, right: "_Texts", delimiter: str) -> "_Texts | None":
        """Join two dictionaries once for each pair of their texts, if that is less work."""
        if self.indices is None or right.indices is None:
            return None
        pairs = len(self.texts) * len(right.texts)
        if pairs > _MOST_COMBINATIONS or not pays_as_dictionary(pairs, len(self.indices)):
            return None
        of_left, of_right = np.divmod(np.arange(pairs), len(right.texts))
        texts = pc.binary_join_element_wise(
            self.texts.take(of_left), right.texts.take(of_right), delimiter
        )
        return _Texts(texts, self.indices * len(right.texts) + right.indices)


@dataclass(frozen=True)
class DelimitedStyle:
    """How the cells of a text file are written."""

    delimiter: str
    decimal: str
    #: Whether to escape the cells that a spreadsheet would run as formulas.
    escapes_formulas: bool

    def lines(self, table: pa.Table) -> pa.Buffer:
        """Return the bytes of the rows, with quotes only where a cell needs them."""
        if not table.num_rows:
            return pa.py_buffer(b"")
        parts: list[_Texts] = []
        for column in table.columns:
            texts = self._texts_of(single_array(column), is_only_column=table.num_columns == 1)
            if parts and (both := parts[-1].joined_with(texts, self.delimiter)):
                parts[-1] = both
            else:
                parts.append(texts)
        *cells, last_cells = (part.of_each_row() for part in parts)
        ends = pc.binary_join_element_wise(last_cells, "", "\n")
        lines = pc.binary_join_element_wise(*cells, ends, self.delimiter)
        # An array's third buffer holds its strings, and in a new array they lie one after another.
        return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]

    def _texts_of(self, values: pa.Array, is_only_column: bool) -> _Texts:
        is_dictionary = pa.types.is_dictionary(values.type)
        if not (is_dictionary and pays_as_dictionary(len(values.dictionary), len(values))):
            return _Texts(self._quoted(self._cells(decoded(values)), is_only_column))
        texts, indices = self._cells(values.dictionary), values.indices.cast(pa.int32())
        if indices.null_count:
            indices = indices.fill_null(len(texts))
            texts = pa.concat_arrays([texts, pa.array([""])])
        return _Texts(self._quoted(texts, is_only_column), indices.to_numpy())

    def _cells(self, values: pa.Array) -> pa.Array:
        """Return the text of the cells, which are not yet quoted."""
        cells = as_strings(values)
        if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
            if self.decimal == ",":
                cells = pc.replace_substring(cells, ".", ",")
        elif self.escapes_formulas and not pa.types.is_primitive(values.type):
            cells = escape_formulas(cells)
        return pc.fill_null(cells, "") if cells.null_count else cells

    def _quoted(self, cells: pa.Array, is_only_column: bool) -> pa.Array:
        """Put quotes around the cells that need them."""
        special_characters = f'"\r\n{self.delimiter}'
        needs_quotes = f"[{special_characters}]"
        if is_only_column:
            # A line with one empty cell would read as no row at all.
            needs_quotes += "|^$"
        else:
            # Few cells need quotes, and a column's bytes are far quicker to search than its cells.
            all_text = bytes(cells.buffers()[2] or b"")
            if not any(character.encode() in all_text for character in special_characters):
                return cells
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
        return pc.if_else(pc.match_substring_regex(cells, needs_quotes), quoted, cells)
