"""Telling what a column of text holds, and converting its cells to that type."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.time import dates
from rareodds._core.time.date_spellings import day_in
from rareodds._core.time.date_styles import POSIX_LATEST_YEAR, DateStyle
from rareodds._files.cells import numbers

Kind = Literal["empty", "boolean", "integer", "float", "date", "datetime", "text"]

DATE_KINDS = ("date", "datetime")

# Made once, since making them for each column of each batch slows a wide table down.
_EMPTY = pa.scalar("")

ARROW_TYPES = {
    "empty": pa.float64(),
    "boolean": pa.bool_(),
    "integer": pa.int64(),
    "float": pa.float64(),
    "date": pa.date32(),
    "datetime": pa.timestamp("us"),
    "text": pa.string(),
}


@dataclass(frozen=True)
class CellType:
    """A column's kind, and the decimal marks or date orders that its cells allow.

    More than one style means that the cells seen so far read differently under each.
    """

    kind: Kind
    styles: tuple[str, ...] = ()
    #: The distinct cells from which the type was inferred.
    evidence: tuple[str, ...] = ()

    @property
    def first_style(self) -> str:
        """The likeliest decimal mark or date order, or "" if the kind has none."""
        return self.styles[0] if self.styles else ""

    @cached_property
    def days(self) -> list[str]:
        """The distinct days among the cells, as they are spelled."""
        return list(filter(dates.is_day, dict.fromkeys(map(day_in, self.evidence))))

    def widened(self, cells: Iterable[str]) -> "CellType":
        """Return the type that holds these cells as well as the earlier ones."""
        return infer([*self.evidence, *cells])


def infer(cells: Iterable[str | None]) -> CellType:
    """Return the narrowest type that holds every cell.

    007 is a code, and therefore text. 007.50 is a number, and so is 20250131.
    """
    texts = tuple(sorted(set(numbers.tidy(pa.array(set(cells), pa.string())).to_pylist()) - {None}))
    if not texts:
        return CellType("empty")
    if all(text.lower() in ("true", "false") for text in texts):
        return CellType("boolean", (), texts)
    if all(re.fullmatch(r"[-+]?[0-9]+", text) for text in texts):
        return CellType("text" if any(map(numbers.is_code, texts)) else "integer", (), texts)
    if not dates.are_dotted_months(texts) and (marks := numbers.decimals_that_fit(texts)):
        has_mark = any("." in text or "," in text for text in texts)
        return CellType("float", tuple(sorted(marks, reverse=True)) if has_mark else (), texts)
    if orders := dates.orders_that_fit(texts):
        return CellType(
            "datetime" if any(map(dates.has_time, texts)) else "date", tuple(orders), texts
        )
    return CellType("text", (), texts)


def trimmed(cells: pa.Array) -> pa.Array:
    """Return text without the spaces around it, and with nulls where nothing is left."""
    texts = pc.utf8_trim_whitespace(as_strings(cells))
    return numbers.with_nulls(texts, pc.equal(texts, _EMPTY))


def convert(
    cells: pa.Array, kind: Kind, style: str, latest_year: int | None = None
) -> tuple[pa.Array, pa.Array | None]:
    """Return the cells as values of this kind, and a mask of any cells that don't fit."""
    if kind == "text":
        return trimmed(cells), None
    arrow_type = ARROW_TYPES[kind]
    is_number = kind in ("integer", "float")
    if is_number and (values := numbers.parse_plain(cells, arrow_type, style)) is not None:
        return values, None
    cells = numbers.tidy(cells)
    if kind in DATE_KINDS:
        date_style = DateStyle(style or None, latest_year or POSIX_LATEST_YEAR)
        values, misfits = dates.parse(cells, date_style)
        if kind == "date":
            values = pc.cast(values, arrow_type, safe=False)
            has_time = pc.fill_null(pc.match_substring_regex(cells, dates.TIME), False)
            misfits = pc.or_(misfits, has_time)
    elif kind == "boolean":
        lower = pc.utf8_lower(cells)
        values = pc.equal(lower, "true")
        misfits = pc.fill_null(pc.and_(pc.invert(values), pc.not_equal(lower, "false")), False)
    elif kind == "empty":
        values, misfits = pa.nulls(len(cells), arrow_type), pc.is_valid(cells)
    else:
        values, misfits = numbers.parse(cells, arrow_type, style or ".")
        if kind == "integer":
            # Whether 1,000 is a whole number depends on the decimal mark, which floats settle.
            plain = pc.match_substring_regex(cells, r"^[-+]?(0|[1-9][0-9]*)$")
            misfits = pc.or_(misfits, pc.invert(pc.fill_null(plain, True)))
    return values, misfits if pc.any(misfits).as_py() else None


def is_text(arrow_type: pa.DataType) -> bool:
    """Whether a column holds strings, or UUIDs, which read as their usual text."""
    return bool(arrow_type in (pa.string(), pa.large_string(), pa.uuid()))


def holds_text(arrow_type: pa.DataType) -> bool:
    """Whether a column holds text, either in its cells or in a dictionary."""
    return is_text(arrow_type.value_type if pa.types.is_dictionary(arrow_type) else arrow_type)


def single_array(column: pa.ChunkedArray) -> pa.Array:
    """Return a table's column as one array. Arrow alone would copy it even if it is one."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def as_strings(values: pa.Array) -> pa.Array:
    """Return a column of any type as strings. Nested values become JSON."""
    if (arrow_type := values.type) == pa.string():
        return values
    if pa.types.is_timestamp(arrow_type):
        return pc.replace_substring_regex(values.cast(pa.string()), r"\.0+(Z|[-+]\d+)?$", r"\1")
    if isinstance(arrow_type, pa.BaseExtensionType) and arrow_type != pa.uuid():
        return as_strings(values.storage)
    binary = arrow_type in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(
        arrow_type
    )
    if binary or pa.types.is_nested(arrow_type) or arrow_type == pa.uuid():
        spell = str if arrow_type == pa.uuid() else as_json
        return pa.array([None if v is None else spell(v) for v in values.to_pylist()], pa.string())
    return values.cast(pa.string())


def as_json(value: Any) -> str:
    """Return a value as JSON. Whatever JSON has no type for is written as text."""
    return json.dumps(value, ensure_ascii=False, default=str)
