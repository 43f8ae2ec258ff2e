"""Writing a table batch by batch, in the format that its name asks for."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rareodds._core.errors import InputError
from rareodds._files.atomic import file_aside
from rareodds._files.cells import as_json, spelled

_FORMATS = {".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
_ROW_GROUP_BYTES = 32 << 20

_FORMULA = r"^[\s]*[=+\-@\t\r＝＋－＠]"
_NUMBER = r"^\s*[-+]?([0-9][0-9.,]*|[.,][0-9]+)?([eE][-+]?[0-9]+)?%?\s*$"


@dataclass(frozen=True)
class Output:
    """Where a table goes, and how its text is written."""

    name: str
    #: Write a BOM and defuse every formula, for opening in a spreadsheet.
    excel: bool = False
    #: Defuse every formula, and write no BOM.
    defuse: bool = False
    #: With a decimal comma, cells are parted by semicolons.
    decimal: str = "."

    def __post_init__(self) -> None:
        if not self.keeps_text and self.excel:
            raise InputError("--excel writes a CSV.", "End --out in .csv.")

    @property
    def compression(self) -> str | None:
        """The compression that the name asks for."""
        return _COMPRESSIONS.get(Path(self.name).suffix.lower())

    @property
    def format(self) -> str:
        """The format that the name asks for; CSV for standard output and devices."""
        path = Path(self.name.lower())
        suffix = (path.with_suffix("") if self.compression else path).suffix
        if path.suffix in (".parquet", ".pq"):
            return "parquet"
        if suffix and suffix not in _FORMATS:
            raise InputError(
                f"{self.name} names no format that can be written.",
                "End it in .csv, .tsv or .jsonl (with .gz or .zst, if you like), or in .parquet. "
                "For a spreadsheet, write a .csv with --excel.",
            )
        return _FORMATS.get(suffix, "csv")

    @property
    def keeps_text(self) -> bool:
        """Whether cells can be copied as the input spelled them."""
        return self.format in ("csv", "tsv")


Write = Callable[[pa.Table], None]


@contextmanager
def table_writer(
    output: Output, schema: pa.Schema, header: Sequence[str] | None = None
) -> Iterator[Write]:
    """A function that appends rows. The file appears only if the block ends well."""
    with ExitStack() as stack:
        if output.name == "-":
            sink: Any = sys.stdout.buffer
        else:
            sink = stack.enter_context(
                stack.enter_context(file_aside(Path(output.name))).open("wb")
            )
        if output.format == "parquet":
            yield stack.enter_context(_parquet(sink, schema))
            return
        if output.compression:
            sink = stack.enter_context(pa.CompressedOutputStream(sink, output.compression))
        if output.format == "jsonl":
            yield lambda table: sink.write(_json_lines(table))
        else:
            names = pa.table([[name] for name in header or schema.names], schema.names)
            sink.write(b"\xef\xbb\xbf" * output.excel + _lines(names, output).to_pybytes())
            yield lambda table: sink.write(_lines(table, output))
        sink.flush()


def write_table(table: pa.Table, path: Path) -> None:
    """Write a whole table of our own making, which no spreadsheet will run."""
    with table_writer(Output(str(path), defuse=True), table.schema) as write:
        for batch in table.to_batches(1 << 16):
            write(pa.table(batch))


def defused(text: str) -> str:
    """Text of our own making that no spreadsheet will run."""
    return str(defused_cells(pa.array([text]))[0].as_py())


@contextmanager
def _parquet(sink: Any, schema: pa.Schema) -> Iterator[Write]:
    waiting: list[pa.Table] = []
    size = 0
    # Dictionaries only slow measurements down.
    coded = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(sink, schema, use_dictionary=coded) as writer:

        def flush() -> None:
            if waiting:
                writer.write_table(pa.concat_tables(waiting))
            waiting.clear()

        def write(table: pa.Table) -> None:
            nonlocal size
            waiting.append(table)
            size += table.get_total_buffer_size()
            if len(waiting) > 1000 or size > _ROW_GROUP_BYTES:
                flush()
                size = 0

        yield write
        flush()


def defused_cells(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    risky = pc.and_not(*(pc.match_substring_regex(cells, each) for each in (_FORMULA, _NUMBER)))
    return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)


def _lines(table: pa.Table, output: Output) -> pa.Buffer:
    """Arrow's own writer quotes either every string or none, and cells should stay as they were."""
    if not table.num_rows:
        return pa.py_buffer(b"")
    delimiter = "\t" if output.format == "tsv" else ";" if output.decimal == "," else ","
    columns = [_cells(column, output) for column in table.columns]
    if len(columns) > 1:
        # Few cells need quotes, and the whole text shows sooner than each column that none does.
        text = _joined(columns, delimiter)
        marks = np.frombuffer(text, np.uint8)
        counts = [np.count_nonzero(marks == ord(mark)) for mark in f'"\r\n{delimiter}']
        if counts == [0, 0, table.num_rows, table.num_rows * (len(columns) - 1)]:
            return text
    return _joined(
        [_quote(cells, delimiter, alone=len(columns) == 1) for cells in columns], delimiter
    )


def _cells(column: pa.ChunkedArray, output: Output) -> pa.Array:
    values = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    kind, cells = values.type, spelled(values)
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        cells = pc.replace_substring(cells, ".", ",") if output.decimal == "," else cells
    elif (output.excel or output.defuse) and not pa.types.is_primitive(kind):
        cells = defused_cells(cells)
    return pc.fill_null(cells, "") if cells.null_count else cells


def _joined(columns: list[pa.Array], delimiter: str) -> pa.Buffer:
    ends = pc.binary_join_element_wise(columns[-1], "", "\n")
    lines = pc.binary_join_element_wise(*columns[:-1], ends, delimiter)
    # The strings of a new array lie one after another.
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _quote(cells: pa.Array, delimiter: str, alone: bool) -> pa.Array:
    """A line with one empty cell would read as no line at all, so a column `alone` quotes that."""
    text = bytes(cells.buffers()[2] or b"")
    if not alone and not any(mark.encode() in text for mark in f'"\r\n{delimiter}'):
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    needs = pc.match_substring_regex(cells, f'["\r\n{delimiter}]' + "|^$" * alone)
    return pc.if_else(needs, quoted, cells)


def _json_lines(table: pa.Table) -> bytes:
    # JSON has no NaN and no infinity.
    finite = [
        pc.if_else(pc.is_finite(c), c, None) if pa.types.is_floating(c.type) else c
        for c in table.columns
    ]
    rows = pa.table(finite, table.column_names).to_pylist()
    return "".join(as_json(row) + "\n" for row in rows).encode()
