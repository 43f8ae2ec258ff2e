"""JSON Lines, and a JSON array of objects."""

import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.errors import InputError
from rareodds._files.engine import connect, quoted
from rareodds._files.options import MAX_LINE_BYTES
from rareodds._files.sources import Batches, Source, batch_rows, reading

_NUMBERS = {"DOUBLE": pa.float64()} | dict.fromkeys(("BIGINT", "UBIGINT", "HUGEINT"), pa.int64())
# A whole number that may not fit in 64 bits.
_LONG = r":\s*-?[0-9]{19,}\s*[,}]"


class JsonRows(Source):
    """Every object is read once first, to learn the keys and their types."""

    untyped = True

    def __init__(self, path: Path, compression: str | None, label: str) -> None:
        self.label = label
        # DuckDB would take these characters in a file's name for a pattern.
        name = "".join(f"[{c}]" if c in "*?[" else c for c in str(path.resolve()))
        self._objects = (
            f"read_json_objects({quoted(name)}, format='auto', "
            f"compression={compression or 'uncompressed'!r}, hive_partitioning=false, "
            f"maximum_object_size={MAX_LINE_BYTES})"
        )
        long = f"bool_or(regexp_matches(json, {quoted(_LONG)}))"
        try:
            structure, self.rows, has_long = self._row(
                "json_group_structure(json)", "count(*)", long
            )
        except InputError:
            _refuse_malformed_line(path, compression, label)
            raise
        if not isinstance(found := json.loads(structure or "null"), dict):
            raise InputError(f"{label} holds other values than objects.", "Give one object a row.")
        self._keys = self._spellings(list(found))
        self.header = [keys[0] for keys in self._keys]
        kinds = [" ".join({str(found[key]) for key in keys} - {"NULL"}) for keys in self._keys]
        self.quoted = {n for n, kind in zip(self.header, kinds, strict=True) if kind == "VARCHAR"}
        # All else comes as text, and is read like the cells of a CSV.
        native = {"BOOLEAN": pa.bool_()} | ({} if has_long else _NUMBERS)
        self.types = [native.get(kind, pa.string()) for kind in kinds]

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        keys = [key for at in columns for key in self._keys[at]]
        cells, start = f"json_extract_string(json, [{', '.join(map(_pointer, keys))}])", 0
        for batch in self._batches(cells, batch_rows(len(keys))):
            by_key = {key: pc.list_element(batch[0], at) for at, key in enumerate(keys)}
            texts = [pc.coalesce(*(by_key[key] for key in self._keys[at])) for at in columns]
            arrays = [text.cast(self.types[at]) for text, at in zip(texts, columns, strict=True)]
            yield start, arrays, start / (self.rows or 1)
            start += batch.num_rows

    def _spellings(self, keys: list[str]) -> list[list[str]]:
        """Keys that differ only in case are one column, unless some row holds several of them."""
        alike: dict[str, list[str]] = {}
        for key in keys:
            alike.setdefault(key.casefold(), []).append(key)
        columns = []
        for own in alike.values():
            held = " + ".join(f"json_exists(json, {_pointer(key)})::INTEGER" for key in own)
            together = own[1:] and self._row(f"max({held})")[0] > 1
            columns += [[key] for key in own] if together else [own]
        return columns

    def _row(self, *aggregates: str) -> list[Any]:
        (batch,) = self._batches(", ".join(aggregates), 1)
        return [column[0].as_py() for column in batch.columns]

    def _batches(self, select: str, rows: int) -> Iterator[pa.RecordBatch]:
        import duckdb

        with reading(self.label, duckdb.Error), connect() as connection:
            yield from connection.sql(f"SELECT {select} FROM {self._objects}").to_arrow_reader(rows)


def _refuse_malformed_line(path: Path, compression: str | None, label: str) -> None:
    """DuckDB's line numbers are off. Where the first line is no row, nor are the others."""
    with reading(label), io.BufferedReader(pa.input_stream(str(path), compression)) as lines:
        for number, line in enumerate(lines, 1):
            try:
                json.loads(line.strip() or "{}")
            except (ValueError, RecursionError) as error:
                if number == 1:
                    return
                raise InputError(
                    f"{label} is truncated or damaged: line {number} is no JSON "
                    f"({getattr(error, 'msg', error)}).",
                    "Mend that line, or export the file again.",
                ) from None


def _pointer(key: str) -> str:
    return quoted("/" + key.replace("~", "~0").replace("/", "~1"))
