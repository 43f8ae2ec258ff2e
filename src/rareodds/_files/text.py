"""CSV and its relatives."""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from rareodds._core.errors import InputError
from rareodds._files.dialect import find_encoding, sniff, too_long
from rareodds._files.options import MAX_LINE_BYTES, ReadOptions
from rareodds._files.sources import reading


class Delimited:
    """A text table, read by Arrow's parser with every cell as a string."""

    untyped = True
    rows: int | None = None

    def __init__(
        self, path: Path, compression: str | None, options: ReadOptions, label: str
    ) -> None:
        self.path, self.compression, self.label = path, compression, label
        with reading(label), pa.input_stream(str(path), compression=compression) as stream:
            head = stream.read(MAX_LINE_BYTES)
            whole = len(head) < MAX_LINE_BYTES
            if not whole and not re.search(rb"[\r\n]", head):
                raise too_long(label)
            rest = iter(lambda: stream.read(MAX_LINE_BYTES), b"")
            encoding = find_encoding(chain([head], rest), options, label)
            # The parser can't hand over a ragged row whose bytes are no text.
            codecs.getincrementaldecoder(encoding)().decode(head, final=whole)
        self.dialect = sniff(head, whole, encoding, options, label)
        self.header = self.dialect.layout.header
        self.types = [pa.string()] * len(self.header)

    def read(
        self, columns: Sequence[int], every: int
    ) -> Iterator[tuple[int, list[pa.Array], float]]:
        """Yield batches of rows. Rows whose every cell is blank are no rows."""
        size, start, last = max(self.path.stat().st_size, 1), 0, ""
        ragged: list[Any] = []
        with pa.OSFile(str(self.path)) as file:
            batches = self._batches(file, ragged)
            while True:
                with reading(self.label, f" after row {start:,}"):
                    try:
                        batch = next(batches, None)
                    except pa.ArrowInvalid as error:
                        if ragged:
                            raise self._ragged(ragged[0]) from None
                        if "straddl" in str(error):
                            raise too_long(f"After row {start:,}, {self.label}") from None
                        if re.search("Empty CSV|Could not skip", str(error)):
                            break
                        raise
                if batch is None:
                    break
                batch = without_blank_rows(batch)
                if batch.num_rows:
                    last = batch.columns[-1][-1].as_py()
                    yield start, [batch.column(at) for at in columns], file.tell() / size
                    start += batch.num_rows
        self._refuse_open_quote(last, start)

    def _batches(self, file: Any, ragged: list[Any]) -> Iterator[pa.RecordBatch]:
        def invalid(row: Any) -> str:
            if not row.text.strip(f' \t\r\n"\x1a{self.dialect.delimiter}'):
                return "skip"
            ragged.append(row)
            return "error"

        dialect, names = self.dialect, [str(at) for at in range(len(self.header))]
        yield from csv.open_csv(
            pa.CompressedInputStream(file, self.compression) if self.compression else file,
            csv.ReadOptions(
                column_names=names,
                skip_rows=dialect.skip_lines,
                block_size=MAX_LINE_BYTES,
                encoding=dialect.encoding,
                # Only then does the parser know a row's number.
                use_threads=False,
            ),
            csv.ParseOptions(
                delimiter=dialect.delimiter, newlines_in_values=True, invalid_row_handler=invalid
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    def _ragged(self, row: Any) -> InputError:
        return InputError(
            f"In {self.label}, line {row.number} has {row.actual_columns} cell(s) where the "
            f"others have {row.expected_columns}: {row.text[:80]!r}.",
            "Mend that line. A cell that holds the delimiter needs quotes, and a short last line "
            "means that the file was cut off.",
        )

    def _refuse_open_quote(self, cell: str, row: int) -> None:
        """The parser takes all that follows an unclosed quote for one last cell."""
        unclosed = cell.endswith("\n") and self.dialect.delimiter in cell
        if cell and not self.compression and codecs.lookup(self.dialect.encoding).name != "utf-16":
            ending = f'{self.dialect.delimiter}"{cell}'.encode(self.dialect.encoding)
            with self.path.open("rb") as file:
                file.seek(max(0, self.path.stat().st_size - len(ending)))
                unclosed = file.read() == ending
        if unclosed:
            raise InputError(
                f"In {self.label}, a quote in row {row:,} never closes.",
                "Close it, or export the file again if it was cut off.",
            )


def without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Drop the rows that have nothing in any cell."""
    blank = None
    for column in batch.columns:
        empty = pc.is_null(column)
        if pa.types.is_string(column.type):
            empty = pc.fill_null(pc.equal(pc.utf8_trim_whitespace(column), ""), True)
        blank = empty if blank is None else pc.and_(blank, empty)
        if not pc.any(blank).as_py():
            return batch
    return batch.filter(pc.invert(blank))
