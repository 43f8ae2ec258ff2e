"""What a column of text holds, and its conversion."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from rareodds._files import dates, numbers

Kind = Literal["empty", "boolean", "integer", "float", "date", "datetime", "text"]

DATES = ("date", "datetime")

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

    @property
    def measures(self) -> bool:
        """Whether these are many different decimals, but for a stray word or two."""
        words = [text for text in self.evidence if not numbers.decimals_that_fit([text])]
        decimals = sum("." in text or "," in text for text in self.evidence)
        return len(words) <= 2 and decimals >= max(20, len(self.evidence) / 2)

    def widened(self, cells: Iterable[str]) -> "CellType":
        """The reading once these cells are taken into account too."""
        return infer([*self.evidence, *cells])


def infer(cells: Iterable[str | None]) -> CellType:
    """The narrowest kind that holds every cell. Codes such as 007 are text."""
    texts = tuple(sorted(set(numbers.tidy(pa.array(set(cells), pa.string())).to_pylist()) - {None}))
    if not texts:
        return CellType("empty")
    if all(text.lower() in ("true", "false") for text in texts):
        return CellType("boolean", (), texts)
    if all(re.fullmatch(r"[-+]?(0|[1-9][0-9]*)", text) for text in texts):
        # A whole number too long for 64 bits is an identifier, and a float would lose its digits.
        fits = all(len(text) < 21 and abs(int(text)) < 2**63 for text in texts)
        return CellType("integer" if fits else "text", (), texts)
    if marks := numbers.decimals_that_fit(texts):
        marked = any("." in text or "," in text for text in texts)
        return CellType("float", tuple(sorted(marks, reverse=True)) if marked else (), texts)
    if orders := dates.orders_that_fit(texts):
        return CellType(
            "datetime" if any(":" in t for t in texts) else "date", tuple(orders), texts
        )
    return CellType("text", (), texts)


def convert(cells: pa.Array, kind: Kind, style: str) -> tuple[pa.Array, pa.Array | None]:
    """Convert text. Returns the values, and a mask of the cells that don't fit, if any."""
    if kind == "text":
        trimmed = pc.utf8_trim_whitespace(cells)
        return pc.if_else(pc.equal(trimmed, ""), None, trimmed), None
    target = ARROW_TYPES[kind]
    if kind == "integer" or (kind == "float" and style != ","):
        if (quick := numbers.parse_plain(cells, target)) is not None:
            return quick, None
        gaps = pc.if_else(pc.is_in(cells, pa.array(["", "NA", "?"])), None, cells)
        if (quick := numbers.parse_plain(gaps, target)) is not None:
            return quick, None
    cells = numbers.tidy(cells)
    if kind == "datetime":
        values, bad = dates.parse(cells, style)
    elif kind == "date":
        values, bad = dates.parse(cells, style)
        values = pc.cast(values, target, safe=False)
        bad = pc.or_(bad, pc.fill_null(pc.match_substring(cells, ":"), False))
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
            plain = pc.match_substring_regex(cells, r"^[-+]?[0-9]+$")
            bad = pc.or_(bad, pc.invert(pc.fill_null(plain, True)))
    return values, bad if pc.any(bad).as_py() else None
