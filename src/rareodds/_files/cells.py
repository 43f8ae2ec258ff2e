"""What a column of text holds, and its conversion."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from rareodds._files import dates, numbers

Kind = Literal["empty", "boolean", "integer", "float", "date", "datetime", "text"]

DATES = ("date", "datetime")

# Made once, since making them for each column of each batch slows a wide table down.
_EMPTY = pa.scalar("")
_USUAL_GAPS = pa.array(["", "NA", "?"])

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
    #: The cells that this rests on.
    evidence: tuple[str, ...] = ()

    def widened(self, cells: Iterable[str]) -> "CellType":
        """The reading once these cells are taken into account too."""
        return infer([*self.evidence, *cells])


def infer(cells: Iterable[str | None]) -> CellType:
    """The narrowest kind that holds every cell. 007 is a code, and so text; 007.50 is not."""
    texts = tuple(sorted(set(numbers.tidy(pa.array(set(cells), pa.string())).to_pylist()) - {None}))
    if not texts:
        return CellType("empty")
    if all(text.lower() in ("true", "false") for text in texts):
        return CellType("boolean", (), texts)
    if all(re.fullmatch(r"[-+]?[0-9]+", text) for text in texts):
        return CellType("text" if any(map(numbers.is_code, texts)) else "integer", (), texts)
    if marks := numbers.decimals_that_fit(texts):
        marked = any("." in text or "," in text for text in texts)
        return CellType("float", tuple(sorted(marks, reverse=True)) if marked else (), texts)
    if orders := dates.orders_that_fit(texts):
        return CellType(
            "datetime" if any(map(dates.has_time, texts)) else "date", tuple(orders), texts
        )
    return CellType("text", (), texts)


def convert(cells: pa.Array, kind: Kind, style: str) -> tuple[pa.Array, pa.Array | None]:
    """Convert text. Returns the values, and a mask of the cells that don't fit, if any."""
    if kind == "text":
        trimmed = pc.utf8_trim_whitespace(cells)
        return numbers.nulled(trimmed, pc.equal(trimmed, _EMPTY)), None
    target = ARROW_TYPES[kind]
    if kind == "integer" or (kind == "float" and style != ","):
        if (quick := numbers.parse_plain(cells, target)) is not None:
            return quick, None
        gaps = numbers.nulled(cells, pc.is_in(cells, _USUAL_GAPS))
        if (quick := numbers.parse_plain(gaps, target)) is not None:
            return quick, None
    cells = numbers.tidy(cells)
    if kind == "datetime":
        values, bad = dates.parse(cells, style)
    elif kind == "date":
        values, bad = dates.parse(cells, style)
        values = pc.cast(values, target, safe=False)
        bad = pc.or_(bad, pc.fill_null(pc.match_substring_regex(cells, dates.TIME), False))
    elif kind == "boolean":
        lower = pc.utf8_lower(cells)
        values = pc.equal(lower, "true")
        bad = pc.fill_null(pc.and_(pc.invert(values), pc.not_equal(lower, "false")), False)
    elif kind == "empty":
        values, bad = pa.nulls(len(cells), target), pc.is_valid(cells)
    else:
        values, bad = numbers.parse(cells, target, style or ".")
        if kind == "integer":
            # Whether 1,000 is a whole number depends on the decimal mark, which floats settle.
            plain = pc.match_substring_regex(cells, r"^[-+]?(0|[1-9][0-9]*)$")
            bad = pc.or_(bad, pc.invert(pc.fill_null(plain, True)))
    return values, bad if pc.any(bad).as_py() else None


def is_text(kind: pa.DataType) -> bool:
    """Whether a column holds strings, or UUIDs, which read as their usual text."""
    return bool(kind in (pa.string(), pa.large_string(), pa.uuid()))


def spelled(values: pa.Array) -> pa.Array:
    """A column of any type as strings. Nested values become JSON."""
    if (kind := values.type) == pa.string():
        return values
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(values.cast(pa.string()), r"\.0+(Z|[-+]\d+)?$", r"\1")
    if isinstance(kind, pa.BaseExtensionType) and kind != pa.uuid():
        return spelled(values.storage)
    binary = kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind)
    if binary or pa.types.is_nested(kind) or kind == pa.uuid():
        spell = str if kind == pa.uuid() else as_json
        return pa.array([None if v is None else spell(v) for v in values.to_pylist()], pa.string())
    return values.cast(pa.string())


def as_json(value: Any) -> str:
    """JSON, with text for what it has no type for."""
    return json.dumps(value, ensure_ascii=False, default=str)
