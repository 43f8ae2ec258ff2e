"""Writing a table batch by batch, in the format that its name asks for."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rareodds._files.cells.conversion import as_json
from rareodds._files.writing.atomic import file_aside
from rareodds._files.writing.delimited import DelimitedStyle
from rareodds._support.errors import InputError

_FORMATS = {".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
# By this mark Excel knows that a CSV is UTF-8.
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# Batches are gathered into Parquet row groups of this size, which other programs read quickly.
_ROW_GROUP_BYTES = 32 << 20
# Each waiting batch takes memory besides its cells, so tiny ones are written sooner.
_MOST_WAITING_BATCHES = 1000
# A whole table is turned into text this many rows at a time, to bound the memory.
_ROWS_PER_WRITE = 1 << 16


@dataclass(frozen=True)
class Output:
    """Where a table goes, and how its text is written."""

    name: str
    #: Write a byte order mark and escape every formula, for opening in a spreadsheet.
    excel: bool = False
    #: Escape every formula, but write no byte order mark.
    escapes_formulas: bool = False
    #: With a decimal comma, cells are separated by semicolons.
    decimal: str = "."

    def __post_init__(self) -> None:
        if not self.keeps_text and self.excel:
            raise InputError(
                f"--excel writes a CSV, but {self.name} names another format.", "End --out in .csv."
            )

    @property
    def compression(self) -> str | None:
        """The compression that the name asks for."""
        return _COMPRESSIONS.get(Path(self.name).suffix.lower())

    @property
    def format(self) -> str:
        """The format that the name asks for. Standard output and devices get CSV."""
        path = Path(self.name.lower())
        if path.suffix in (".parquet", ".pq"):
            return "parquet"
        suffix = path.with_suffix("").suffix if self.compression else path.suffix
        if suffix and suffix not in _FORMATS:
            raise InputError(
                f"{self.name} names no format that can be written.",
                "End it in .csv, .tsv or .jsonl (with .gz or .zst, if you like), or in .parquet. "
                "For a spreadsheet, write a .csv with --excel.",
            )
        return _FORMATS.get(suffix, "csv")

    @property
    def is_stream(self) -> bool:
        """Whether it is standard output, a pipe or a device."""
        path = Path(self.name)
        return self.name == "-" or (path.exists() and not path.is_file())

    @property
    def keeps_text(self) -> bool:
        """Whether cells can be copied as the input spelled them."""
        return self.format in ("csv", "tsv")

    @property
    def delimiter(self) -> str:
        """What separates the cells of a text file."""
        if self.format == "tsv":
            return "\t"
        return ";" if self.decimal == "," else ","


Write = Callable[[pa.Table], None]


@contextmanager
def table_writer(
    output: Output, schema: pa.Schema, header: Sequence[str] | None = None
) -> Iterator[Write]:
    """Yield a function that appends rows. The file appears only if the block succeeds."""
    with ExitStack() as stack:
        if output.name == "-":
            sink: Any = sys.stdout.buffer
        else:
            temporary = stack.enter_context(file_aside(Path(output.name)))
            sink = stack.enter_context(temporary.open("wb"))
        if output.format == "parquet":
            yield stack.enter_context(_parquet_writer(sink, schema))
            return
        if output.compression:
            sink = stack.enter_context(pa.CompressedOutputStream(sink, output.compression))
        if output.format == "jsonl":
            yield lambda table: sink.write(_json_lines(table))
        else:
            with _delimited_writer(sink, output, schema, header) as write:
                yield write
        sink.flush()


def write_table(table: pa.Table, path: Path) -> None:
    """Write a whole table, with every cell escaped that a spreadsheet would run as a formula."""
    with table_writer(Output(str(path), escapes_formulas=True), table.schema) as write:
        for batch in table.to_batches(_ROWS_PER_WRITE):
            write(pa.table(batch))


@contextmanager
def _delimited_writer(
    sink: Any, output: Output, schema: pa.Schema, header: Sequence[str] | None
) -> Iterator[Write]:
    """Yield a function that appends rows as CSV or TSV.

    The header waits for the first rows, so that a command which fails on those prints nothing.
    """
    style = DelimitedStyle(
        output.delimiter, output.decimal, output.excel or output.escapes_formulas
    )
    header_row = pa.table([[cell] for cell in header or schema.names], schema.names)
    waiting = style.lines(header_row).to_pybytes()
    if output.excel:
        waiting = _BYTE_ORDER_MARK + waiting

    def write(table: pa.Table) -> None:
        nonlocal waiting
        sink.write(waiting)
        waiting = b""
        sink.write(style.lines(table))

    yield write
    # A table without rows still has its header.
    sink.write(waiting)


@contextmanager
def _parquet_writer(sink: Any, schema: pa.Schema) -> Iterator[Write]:
    """Yield a function that appends rows, and gather them into large row groups."""
    waiting: list[pa.Table] = []
    waiting_bytes = 0
    # Floats seldom repeat, so a dictionary would only slow them down.
    with_dictionary = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(sink, schema, use_dictionary=with_dictionary) as writer:

        def flush() -> None:
            nonlocal waiting_bytes
            if waiting:
                writer.write_table(pa.concat_tables(waiting))
            waiting.clear()
            waiting_bytes = 0

        def write(table: pa.Table) -> None:
            nonlocal waiting_bytes
            waiting.append(table)
            waiting_bytes += table.get_total_buffer_size()
            if len(waiting) > _MOST_WAITING_BATCHES or waiting_bytes > _ROW_GROUP_BYTES:
                flush()

        yield write
        flush()


def _json_lines(table: pa.Table) -> bytes:
    columns = []
    for column in table.columns:
        if pa.types.is_floating(column.type):
            # JSON has no NaN and no infinity.
            column = pc.if_else(pc.is_finite(column), column, None)
        columns.append(column)
    rows = pa.table(columns, table.column_names).to_pylist()
    return "".join(as_json(row) + "\n" for row in rows).encode()
