"""The reader for Excel workbooks."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from rareodds._files.formats.layout import (
    HEAD_ROWS,
    find_layout,
    refuse_odd_rows,
    without_blank_rows,
)
from rareodds._files.formats.reader import (
    Batches,
    FormatReader,
    Report,
    batch_rows,
    folded_name,
    without_folder,
)
from rareodds._files.formats.workbook_size import refuse_oversized_workbook
from rareodds._files.options import ReadOptions
from rareodds._support.errors import InputError, quoted_list
from rareodds._support.findings.files import SHEET_CHOSEN

_Rows = list[list[str]]


class Workbook(FormatReader):
    """One sheet of an Excel workbook, which is small enough to hold in memory."""

    untyped = True

    def __init__(
        self,
        path: Path,
        options: ReadOptions,
        display_name: str,
        needed: Collection[str],
        report: Report,
    ) -> None:
        import fastexcel

        self.display_name = display_name
        refuse_oversized_workbook(path, display_name)
        try:
            book = fastexcel.read_excel(path.read_bytes())
            if options.sheet and options.sheet not in book.sheet_names:
                raise InputError(
                    f"{display_name} has no sheet {options.sheet!r}.",
                    f"It has {quoted_list(book.sheet_names, 10)}.",
                )
            names = [options.sheet] if options.sheet else book.sheet_names
            heads = {name: _first_rows(book, name) for name in names}
            sheet = self._choose_sheet(heads, options, needed, report)
            rows = heads[sheet]
            layout = find_layout(rows, options, f"{display_name}, sheet {sheet!r}")
            skip = layout.above + layout.has_header
            body = book.load_sheet(sheet, header_row=None, skip_rows=skip, schema_sample_rows=None)
            batch = without_blank_rows(body.to_arrow())
        except fastexcel.FastExcelError as error:
            raise InputError(
                f"{display_name} is not an Excel workbook that can be read "
                f"({str(error).splitlines()[0]}).",
                "Save it again as xlsx or CSV.",
            ) from None
        used = [
            index
            for index, column in enumerate(batch.columns)
            if layout.header[index].strip() or column.null_count < len(column)
        ]
        self.header = [layout.header[index] for index in used]
        self.arrays = [_whole_if_possible(batch.column(index)) for index in used]
        self.types, self.rows = [array.type for array in self.arrays], batch.num_rows
        refuse_odd_rows(self, self.arrays, 0, is_last=True)

    def _choose_sheet(
        self, heads: dict[str, _Rows], options: ReadOptions, needed: Collection[str], report: Report
    ) -> str:
        """Return the sheet with the most needed columns, or else the one that holds a table."""
        filled = [name for name, rows in heads.items() if sum(map(any, rows)) > 1]
        if len(filled) <= 1:
            return (filled or list(heads))[0]
        keys = set(map(folded_name, needed))
        # A single column is taken for notes, unless it is needed.
        tables = [name for name in filled if len(heads[name][0]) > 1]
        fit = {
            name: (len(keys & _column_keys(heads[name], options)), name in tables)
            for name in filled
        }
        best = [name for name in filled if fit[name] == max(fit.values())]
        if len(best) > 1:
            raise InputError(
                f"{self.display_name} has the sheets {quoted_list(best, 10)}.",
                "Name one: --sheet NAME.",
            )
        if best != tables:
            report(SHEET_CHOSEN.finding(file=without_folder(self.display_name), sheet=best[0]))
        return best[0]

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        size, total = batch_rows(len(columns)), self.rows or 0
        for start in range(0, total, size):
            yield start, [self.arrays[index].slice(start, size) for index in columns], start / total


def _first_rows(book: Any, sheet: str) -> _Rows:
    head = book.load_sheet(sheet, n_rows=HEAD_ROWS, dtypes="string", header_row=None, skip_rows=0)
    return [[cell or "" for cell in row.values()] for row in head.to_arrow().to_pylist()]


def _column_keys(rows: _Rows, options: ReadOptions) -> set[str]:
    """Return the folded names of a sheet's columns. A sheet of notes may have none."""
    try:
        return set(map(folded_name, find_layout(rows, options, "").header)) - {""}
    except InputError:
        return set()


def _whole_if_possible(column: pa.Array) -> pa.Array:
    """Return whole numbers as integers, since a sheet stores every number as a float."""
    if pa.types.is_null(column.type) or pa.types.is_large_string(column.type):
        return column.cast(pa.string())
    try:
        return column.cast(pa.int64()) if pa.types.is_floating(column.type) else column
    except pa.ArrowInvalid:
        return column
