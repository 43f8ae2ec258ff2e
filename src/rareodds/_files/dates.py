"""Dates and times in the usual spellings."""

import datetime as dt
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.types import Floats
from rareodds._files.options import ORDERS

#: A time of day. Oracle and DB2 part it by dots.
TIME = r"[0-9]:[0-9]{2}|.{6}[ T_-][0-9]{1,2}\.[0-9]{2}"
# SAS and web servers put a colon before the time, and C puts the year after it.
_PATTERN = (
    r"^(?P<date>.{6,30}?)(?:(?:[T:_-]|,? +)(?P<hour>[0-9]{1,2})[:.](?P<minute>[0-9]{2})"
    r"(?:[:.](?P<second>[0-9]{2}(?:[.,][0-9]+)?))? ?(?P<half>[AaPp][Mm])?"
    r" ?(?P<zone>Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)?(?P<year> [0-9]{4})?)?$"
)
_COMPILED = re.compile(_PATTERN)
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:n]: at for at, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, 9)}
_EPOCH = dt.date(1970, 1, 1)
_THREE_PARTS = re.compile(r"([0-9]{1,4})([-/.])([0-9]{1,2})\2([0-9]{1,4})")


@lru_cache(maxsize=1 << 16)
def _day(text: str, order: str) -> int | None:
    """Days since 1970. `order` only matters where the spelling leaves it open."""
    if match := re.fullmatch(r"([0-9]{4})年([0-9]{1,2})月([0-9]{1,2})日", text):
        year, month, day = match.groups()
    elif match := _THREE_PARTS.fullmatch(text):
        parts = match.group(1, 3, 4)
        order = "ymd" if len(parts[0]) == 4 else order
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        if match[2] == "." and len(year) < 4 and (len(day), len(month)) != (2, 2):
            return None
    else:
        words = re.findall(r"[a-z]+|[0-9]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower()))
        named = [str(_MONTH[word]) for word in words if word in _MONTH]
        digits = sorted((word for word in words if word.isdigit()), key=lambda w: len(w) == 4)
        others = [w for w in words if w.isalpha() and w not in _MONTH]
        weekdays = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
        if len(named) != 1 or len(digits) != 2 or not all(w[:3] in weekdays for w in others):
            return None
        month, (day, year) = named[0], digits
    if len(year) not in (2, 4):
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        return (dt.date(int(year) + century, int(month), int(day)) - _EPOCH).days
    except (ValueError, OverflowError):
        return None


def orders_that_fit(texts: Iterable[str]) -> list[str]:
    """The orders under which all cells are dates, but for those that add no other reading.

    Dotted dates keep all of theirs, since the first that fits is not the one to assume.
    """
    days: dict[str, None] = {}
    for text in texts:
        if not (match := _COMPILED.match(text)):
            return []
        days[match["date"] + (match["year"] or "")] = None
    readings: dict[object, str] = {}
    for order in ORDERS:
        if None not in (reading := tuple(_day(day, order) for day in days)):
            readings.setdefault(order if are_dotted(days) else reading, order)
    fits = list(readings.values())
    # A two-digit year comes first only where nothing else makes sense.
    return [order for order in fits if order != "ymd"] or fits


def are_dotted(texts: Iterable[str]) -> bool:
    """Whether these are dates like 31.01.2025, which put the day first unless the user says not."""
    return all(re.match(r"[0-9]{1,2}\.[0-9]{1,2}\.", text) for text in texts)


def tell_order(texts: Iterable[str]) -> bool:
    """Whether some date has its year last, no dots, and a day above 12."""
    return any(re.match(r"(1[3-9]|[23]\d)[-/]\d|\d\d?[-/](1[3-9]|[23]\d)[-/]", t) for t in texts)


def has_time(text: str) -> bool:
    """Whether a date comes with a time of day."""
    return re.search(TIME, text) is not None


def parse(cells: pa.Array, order: str) -> tuple[pa.Array, pa.Array]:
    """Parse tidy cells to UTC. Returns the times, and a mask of the cells that are no dates."""
    if (plain := _parse_iso(cells)) is not None:
        return plain, pa.repeat(False, len(cells))
    parts = pc.extract_regex(cells, _PATTERN)

    def each(names: str, convert: Callable[[str], float | None]) -> Floats:
        texts = [pc.struct_field(parts, name) for name in names.split()]
        coded = pc.dictionary_encode(pc.fill_null(pc.binary_join_element_wise(*texts, ""), ""))
        table = np.array([convert(text) for text in coded.dictionary.to_pylist()], float)
        return np.asarray(table[coded.indices.to_numpy()])

    hour, minute, second = (each(name, _number) for name in ("hour", "minute", "second"))
    afternoon = each("half", lambda text: {"am": 0, "pm": 12}.get(text.lower()))
    hour = np.where(np.isnan(afternoon), hour, hour % 12 + afternoon)
    days = each("date year", lambda text: _day(text, order))
    unread = np.isnan(days) | (hour > 24) | (minute > 59) | (second >= 61)
    clock = 3600 * hour + 60 * minute + second - each("zone", _zone)
    micros = np.where(unread, 0, days).astype(np.int64) * 86_400_000_000
    micros += np.round(clock * 1e6).astype(np.int64)
    times = pa.array(micros, pa.timestamp("us"), mask=unread)
    return times, pc.and_(pa.array(unread), pc.is_valid(cells))


def _parse_iso(cells: pa.Array) -> pa.Array | None:
    """The quick way, for ISO dates with no zone. None if any cell is otherwise."""
    # Arrow alone would take an hour with no minutes, and the year 0.
    odd = pc.or_(
        pc.equal(pc.binary_length(cells), len("2025-01-31 09")), pc.starts_with(cells, "0000")
    )
    try:
        # A cast that fails is slow, so a few cells go first.
        pc.cast(cells[:100], pa.timestamp("us"))
        return None if pc.any(odd).as_py() else pc.cast(cells, pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None


def _number(text: str) -> float:
    return float(text.replace(",", ".") or 0)


def _zone(text: str) -> float:
    digits = text.replace(":", "")
    if digits[:1] not in ("+", "-"):
        return 0.0
    return (3600 * int(digits[1:3]) + 60 * int(digits[3:] or 0)) * (-1 if text[0] == "-" else 1)
