"""The reader for JSON Lines, and for a JSON array of objects."""

import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rareodds._files.formats.duckdb_connection import connect, quoted
from rareodds._files.formats.json_text import JsonText
from rareodds._files.formats.reader import Batches, FormatReader, batch_rows, reading
from rareodds._files.limits import MAX_JSON_DEPTH, MAX_LINE_BYTES, refuse_too_many_columns
from rareodds._support.errors import InputError

_WHOLE_NUMBERS = {"BIGINT", "UBIGINT", "HUGEINT"}
# A whole number that may not fit in 64 bits.
_LONG_NUMBER = r":\s*-?[0-9]{19,}\s*[,}]"
# JSON that is nested no deeper than the limit. Brackets within strings don't count.
_STRING_OR_NO_BRACKET = r'''[^\[\]{}"]|"(?:[^"\\]|\\.)*"'''
_WITHIN_DEPTH = (
    rf"^(?:{_STRING_OR_NO_BRACKET}"
    + rf"|[\[{{](?:{_STRING_OR_NO_BRACKET}" * MAX_JSON_DEPTH
    + r")*[\]}]" * MAX_JSON_DEPTH
    + ")*$"
)
# The keys are learnt from so many rows at a time, and from about so many bytes at most. That is
# few enough to notice early, and in little memory, that each row has keys of its own.
_ROWS_PER_LOOK = 1 << 15
_BYTES_PER_LOOK = 16 << 20


class JsonRows(FormatReader):
    """A file of JSON objects. All are read once first, to learn the keys and their types."""

    untyped = True
    parses_text = True

    def __init__(self, text: JsonText) -> None:
        self.display_name = text.display_name
        self._text = text
        # DuckDB would take these characters in a file's name for a pattern.
        name = "".join(
            f"[{character}]" if character in "*?[" else character
            for character in str(text.path.absolute())
        )
        self._objects = (
            f"read_json_objects({quoted(name)}, format='auto', "
            f"compression={text.compression or 'uncompressed'!r}, hive_partitioning=false, "
            f"maximum_object_size={MAX_LINE_BYTES}) "
            # An empty object is skipped, as a blank line is.
            r"WHERE NOT regexp_full_match(json, '\{\s*\}')"
        )
        kinds_by_key, has_long_number = self._learn_keys()
        self._keys = self._spellings(list(kinds_by_key))
        self.header = [keys[0] for keys in self._keys]
        kinds = [
            set().union(*map(kinds_by_key.__getitem__, keys)) - {"NULL"} for keys in self._keys
        ]
        self.declared_text = {
            name for name, kind in zip(self.header, kinds, strict=True) if kind == {"VARCHAR"}
        }
        self.types = [_arrow_type(kind, has_long_number) for kind in kinds]

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        keys = [key for index in columns for key in self._keys[index]]
        cells, start = f"json_extract_string(json, [{', '.join(map(_pointer, keys))}])", 0
        for batch in self._batches(cells, batch_rows(len(keys))):
            by_key = {key: pc.list_element(batch[0], index) for index, key in enumerate(keys)}
            texts = [pc.coalesce(*(by_key[key] for key in self._keys[index])) for index in columns]
            arrays = [
                text.cast(self.types[index]) for text, index in zip(texts, columns, strict=True)
            ]
            yield start, arrays, start / (self.rows or 1)
            start += batch.num_rows

    def _learn_keys(self) -> tuple[dict[str, set[str]], bool]:
        """Count the rows. Return DuckDB's types for each key, and whether any number is long."""
        kinds_by_key: dict[str, set[str]] = {}
        has_long_number, self.rows = False, 0
        with connect() as connection, closing(self._batches("json", _ROWS_PER_LOOK)) as batches:
            for objects in _in_slices(batches):
                self._refuse_past_limits(objects[0])
                connection.register("objects", pa.table(objects))
                structure, is_long = connection.sql(
                    "SELECT json_group_structure(json::JSON), "
                    f"bool_or(regexp_matches(json, {quoted(_LONG_NUMBER)})) FROM objects"
                ).fetchall()[0]
                if not isinstance(kind_by_key := json.loads(structure), dict):
                    raise InputError(
                        f"{self.display_name} holds other values than objects.",
                        "Give one object a row.",
                    )
                for key, kind in kind_by_key.items():
                    is_nested = not isinstance(kind, str)
                    kinds_by_key.setdefault(key, set()).add("JSON" if is_nested else kind)
                refuse_too_many_columns(len(kinds_by_key), self.display_name)
                has_long_number |= is_long
                self.rows += objects.num_rows
        return kinds_by_key, has_long_number

    def _refuse_past_limits(self, objects: pa.Array) -> None:
        if pc.max(pc.binary_length(objects)).as_py() > MAX_LINE_BYTES:
            raise self._too_long()
        too_deep = pc.index(pc.match_substring_regex(objects, _WITHIN_DEPTH), False).as_py()
        if too_deep >= 0:
            raise InputError(
                f"In {self.display_name}, {self.place((self.rows or 0) + too_deep)} is nested "
                f"more than {MAX_JSON_DEPTH} levels deep, which is the limit.",
                "Flatten that row, or leave it out.",
            )

    def _too_long(self) -> InputError:
        return InputError(
            f"{self.display_name} has an object of more than {MAX_LINE_BYTES >> 20} MB, which is "
            "the limit for a row.",
            "Give one object a row, on lines of their own or in one array.",
        )

    def _spellings(self, keys: list[str]) -> list[list[str]]:
        """Return the keys of each column.

        Keys that differ only in case are one column, unless some row holds several of them.
        """
        keys_by_folded: dict[str, list[str]] = {}
        for key in keys:
            keys_by_folded.setdefault(key.casefold(), []).append(key)
        columns = []
        for spellings in keys_by_folded.values():
            count_in_row = " + ".join(
                f"json_exists(json, {_pointer(key)})::INTEGER" for key in spellings
            )
            share_a_row = spellings[1:] and self._aggregate(f"max({count_in_row})")[0] > 1
            columns += [[key] for key in spellings] if share_a_row else [spellings]
        return columns

    def _aggregate(self, *aggregates: str) -> list[Any]:
        (batch,) = self._batches(", ".join(aggregates), 1)
        return [column[0].as_py() for column in batch.columns]

    def _batches(self, select: str, rows: int) -> Generator[pa.RecordBatch, None, None]:
        import duckdb

        query = f"SELECT {select} FROM {self._objects}"
        with reading(self.display_name, duckdb.Error), connect() as connection:
            try:
                yield from connection.sql(query).to_arrow_reader(rows)
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                if "maximum_object_size" in str(error):
                    raise self._too_long() from None
                self._text.refuse_malformed_line()
                raise


def _in_slices(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        rows = batch.num_rows * _BYTES_PER_LOOK // max(batch.nbytes, 1) + 1
        for start in range(0, batch.num_rows, rows):
            yield batch.slice(start, rows)


def _arrow_type(kinds: set[str], has_long_number: bool) -> pa.DataType:
    """Return a column's type. All but booleans and numbers is text, as the cells of a CSV are."""
    if kinds == {"BOOLEAN"}:
        return pa.bool_()
    if has_long_number or not kinds or not kinds <= {"DOUBLE", *_WHOLE_NUMBERS}:
        return pa.string()
    return pa.float64() if "DOUBLE" in kinds else pa.int64()


def _pointer(key: str) -> str:
    """Return the JSON Pointer to a key, as an SQL constant."""
    return quoted("/" + key.replace("~", "~0").replace("/", "~1"))
