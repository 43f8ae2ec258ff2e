"""Excel workbooks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from rareodds._core.errors import InputError, listed
from rareodds._files.layout import HEAD_ROWS, find_layout, refuse_odd_rows, without_blank_rows
from rareodds._files.options import ReadOptions
from rareodds._files.sources import Batches, Source, batch_rows


class Workbook(Source):
    """One sheet of an Excel workbook, which is small enough to hold in memory."""

    untyped = True

    def __init__(self, path: Path, options: ReadOptions, label: str) -> None:
        import fastexcel

        self.label = label
        try:
            book = fastexcel.read_excel(path.read_bytes())
            sheet = options.sheet or self._only_sheet(book, label)
            if sheet not in book.sheet_names:
                raise InputError(
                    f"{label} has no sheet {sheet!r}.", f"It has {listed(book.sheet_names, 10)}."
                )
            head = book.load_sheet(
                sheet, n_rows=HEAD_ROWS, dtypes="string", header_row=None, skip_rows=0
            ).to_arrow()
            rows = [[cell or "" for cell in row.values()] for row in head.to_pylist()]
            layout = find_layout(rows, options, f"{label}, sheet {sheet!r}")
            skip = layout.above + layout.has_header
            body = book.load_sheet(sheet, header_row=None, skip_rows=skip, schema_sample_rows=None)
            batch = without_blank_rows(body.to_arrow())
        except fastexcel.FastExcelError as error:
            raise InputError(
                f"{label} is not an Excel workbook that can be read "
                f"({str(error).splitlines()[0]}).",
                "Save it again as xlsx or CSV.",
            ) from None
        used = [
            at
            for at, column in enumerate(batch.columns)
            if layout.header[at].strip() or column.null_count < len(column)
        ]
        self.header = [layout.header[at] for at in used]
        self.arrays = [_whole_if_possible(batch.column(at)) for at in used]
        self.types, self.rows = [array.type for array in self.arrays], batch.num_rows
        refuse_odd_rows(self, self.arrays, 0, is_last=True)

    @staticmethod
    def _only_sheet(book: Any, label: str) -> str:
        sheets = {
            name: book.load_sheet(name, header_row=None, n_rows=3) for name in book.sheet_names
        }
        tables = [name for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1]
        if len(tables) > 1:
            raise InputError(
                f"{label} has the sheets {listed(tables, 10)}.", "Name one: --sheet NAME."
            )
        return str((tables or book.sheet_names)[0])

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        size, total = batch_rows(len(columns)), self.rows or 0
        for start in range(0, total, size):
            yield start, [self.arrays[at].slice(start, size) for at in columns], start / total


def _whole_if_possible(column: pa.Array) -> pa.Array:
    """A sheet stores every number as a float."""
    if pa.types.is_null(column.type) or pa.types.is_large_string(column.type):
        return column.cast(pa.string())
    try:
        return column.cast(pa.int64()) if pa.types.is_floating(column.type) else column
    except pa.ArrowInvalid:
        return column
