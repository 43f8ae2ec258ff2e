"""How one column of text is read, once its type is settled."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from rareodds._files.cells import conversion, dictionaries
from rareodds._files.cells.conversion import Kind


@dataclass(frozen=True)
class ColumnReading:
    """Turns a column's cells into values."""

    kind: Kind
    #: The decimal mark or the date order, or "" if the kind has neither.
    style: str = ""
    #: The further cells that stand for a missing number or date, in lower case.
    missing_marks: tuple[str, ...] = ()
    #: Whether text stays the dictionary as which it comes.
    keeps_dictionary: bool = False
    #: The last year that two digits can mean, if the column has dates with such years.
    latest_year: int | None = None

    @property
    def arrow_type(self) -> pa.DataType:
        """The values' type."""
        if self.kind == "text" and self.keeps_dictionary:
            return dictionaries.DICTIONARY
        return conversion.ARROW_TYPES[self.kind]

    def convert(self, cells: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        """Return the values, and a mask of any cells that don't fit."""
        if self.kind == "text" and self.keeps_dictionary:
            return dictionaries.rewritten(cells, conversion.trimmed), None
        texts = conversion.as_strings(dictionaries.values_of(cells))
        if self.kind != "text" and self.missing_marks:
            folded_texts = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
            texts = pc.if_else(pc.is_in(folded_texts, pa.array(self.missing_marks)), None, texts)
        values, misfits = conversion.convert(texts, self.kind, self.style, self.latest_year)
        values = dictionaries.for_each_cell(values, cells)
        if misfits is None:
            return values, None
        # A dictionary may hold a text that no cell has.
        misfits = pc.fill_null(dictionaries.for_each_cell(misfits, cells), False)
        return values, misfits if misfits.true_count else None
