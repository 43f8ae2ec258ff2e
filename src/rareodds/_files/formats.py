"""Parquet, JSON Lines and Excel workbooks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from rareodds._core.errors import InputError, listed
from rareodds._files import cells
from rareodds._files.dialect import find_layout, refuse_width
from rareodds._files.options import MAX_LINE_BYTES, ReadOptions
from rareodds._files.sources import damaged, reading
from rareodds._files.text import without_blank_rows

Batches = Iterator[tuple[int, list[pa.Array], float]]


def _batch_rows(width: int) -> int:
    return max(1024, min(1 << 17, 3_000_000 // max(width, 1)))


class Parquet:
    """One or more Parquet files. In a folder, names such as ``day=3`` become columns."""

    untyped = False
    rows: int | None

    def __init__(self, files: list[Path], root: Path | None) -> None:
        self.files, self.rows = files, 0
        schemas = []
        for file in files:
            with file.open("rb") as opened:
                if opened.read(4) != b"PAR1":
                    raise InputError(
                        f"{file} is not a Parquet file.",
                        "A folder or a glob must hold Parquet files alone; give other files "
                        "singly.",
                    )
            with reading(file), pq.ParquetFile(file) as part:
                schemas.append(part.schema_arrow)
                self.rows += part.metadata.num_rows
            if odd := set(schemas[0].names) ^ set(schemas[-1].names):
                raise InputError(
                    f"{files[0]} and {file} don't have the same columns: {listed(odd)}.",
                    "Give files of one table.",
                )
        try:
            schema = (
                pa.unify_schemas(schemas, promote_options="permissive") if files[1:] else schemas[0]
            )
        except pa.ArrowException as error:
            raise InputError(f"The files' types differ ({error}).", "Export them alike.") from None
        refuse_width(len(schema), str(files[0]))
        self.stored = list(schema.names)
        self.keys = _partitions(files, root, self.stored)
        self.header = [*self.stored, *self.keys]
        self.types = [*schema.types, *(values.type for values in self.keys.values())]

    def read(self, columns: Sequence[int], every: int) -> Batches:
        """Yield batches, one row group after another."""
        names = [self.header[at] for at in columns]
        stored = [name for name in names if name not in self.keys]
        start = group = 0
        for number, file in enumerate(self.files):
            with reading(file), pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False) as part:
                for at in range(part.num_row_groups):
                    group += 1
                    if (group - 1) % every:
                        start += part.metadata.row_group(at).num_rows
                        continue
                    for batch in part.iter_batches(_batch_rows(len(names)), [at], stored):
                        arrays = [
                            pa.repeat(self.keys[name][number], batch.num_rows)
                            if name in self.keys
                            else batch.column(name).cast(self.types[column])
                            for name, column in zip(names, columns, strict=True)
                        ]
                        yield start, arrays, (start + batch.num_rows) / (self.rows or 1)
                        start += batch.num_rows


def _partitions(files: list[Path], root: Path | None, stored: list[str]) -> dict[str, pa.Array]:
    """For each key in the folders' names, its value for each file."""
    if root is None:
        return {}
    pairs = [
        dict(
            unquote(part).split("=", 1)
            for part in file.parent.relative_to(root).parts
            if "=" in part
        )
        for file in files
    ]
    keys = {}
    for key in dict.fromkeys(key for each in pairs for key in each if key not in stored):
        texts = [each.get(key, "").replace("__HIVE_DEFAULT_PARTITION__", "") for each in pairs]
        found = cells.infer(texts)
        keys[key] = cells.convert(pa.array(texts), found.kind, (*found.styles, "")[0])[0]
    return keys


class JsonLines:
    """One JSON object a line. Every line is read once first, to learn the keys and their types."""

    untyped = True
    rows: int | None = None

    def __init__(self, path: Path, compression: str | None, label: str) -> None:
        self.path, self.label = path, label
        self.options = {"compression": compression or "uncompressed", "size": MAX_LINE_BYTES}
        first = self._query(
            "DESCRIBE SELECT * FROM {} sample_size=-1, map_inference_threshold=-1)", {}
        )
        found = [row for batch in first for row in batch.to_pylist()]
        refuse_width(len(found), label)
        # Dates and columns of mixed types come as text, and are read like the cells of a CSV.
        kept = ("BIGINT", "DOUBLE", "BOOLEAN")
        self.columns = {
            row["column_name"]: row["column_type"] if row["column_type"] in kept else "VARCHAR"
            for row in found
        }
        self.header = list(self.columns)
        arrow = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "BOOLEAN": pa.bool_()}
        self.types = [arrow.get(kind, pa.string()) for kind in self.columns.values()]

    def read(self, columns: Sequence[int], every: int) -> Batches:
        """Yield batches of rows."""
        start = 0
        for batch in self._query("SELECT * FROM {} columns=$columns)", {"columns": self.columns}):
            yield start, [batch.column(at) for at in columns], start / (self.rows or float("inf"))
            start += batch.num_rows
        self.rows = start

    def _query(self, sql: str, values: dict[str, Any]) -> Iterator[pa.RecordBatch]:
        import duckdb

        source = (
            "read_json($path, format='newline_delimited', compression=$compression, "
            "maximum_object_size=$size, hive_partitioning=false,"
        )
        # DuckDB would take these characters in a file's name for a pattern.
        path = "".join(f"[{c}]" if c in "*?[" else c for c in str(self.path.resolve()))
        try:
            with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
                connection.execute("SET enable_progress_bar = false")
                given = self.options | values | {"path": path}
                result: Any = connection.sql(sql.format(source), params=given)
                yield from result.to_arrow_reader(1 << 15)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise damaged(self.label, "", error) from None


class Workbook:
    """One sheet of an Excel workbook, which is small enough to hold in memory."""

    untyped = True
    rows: int | None

    def __init__(self, path: Path, options: ReadOptions, label: str) -> None:
        import fastexcel

        try:
            book = fastexcel.read_excel(path.read_bytes())
            sheet = options.sheet or self._only_sheet(book, label)
            if sheet not in book.sheet_names:
                raise InputError(
                    f"{label} has no sheet {sheet!r}.", f"It has {listed(book.sheet_names, 10)}."
                )
            head = book.load_sheet(
                sheet, n_rows=200, dtypes="string", header_row=None, skip_rows=0
            ).to_arrow()
            rows = [[cell or "" for cell in row.values()] for row in head.to_pylist()]
            layout = find_layout(rows, options, f"The sheet {sheet!r} of {label}")
            skip = layout.above + layout.has_header
            body = book.load_sheet(sheet, header_row=None, skip_rows=skip, schema_sample_rows=None)
            batch = without_blank_rows(body.to_arrow())
        except fastexcel.FastExcelError as error:
            raise InputError(
                f"{label} is not an Excel workbook that can be read "
                f"({str(error).splitlines()[0]}).",
                "Unpack it if it is a zip archive, or save it again as xlsx or CSV.",
            ) from None
        used = [
            at
            for at, column in enumerate(batch.columns)
            if layout.header[at].strip() or column.null_count < len(column)
        ]
        self.header = [layout.header[at] for at in used]
        self.arrays = [_whole_if_possible(batch.column(at)) for at in used]
        self.types, self.rows = [array.type for array in self.arrays], batch.num_rows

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

    def read(self, columns: Sequence[int], every: int) -> Batches:
        """Yield the sheet in slices."""
        size, total = _batch_rows(len(columns)), self.rows or 0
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
