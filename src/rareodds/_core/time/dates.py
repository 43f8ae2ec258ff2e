"""Telling whether a column of text holds dates, and parsing all its cells at once."""

import re
from collections.abc import Callable, Collection, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.spelling import DATE_ORDERS
from rareodds._core.time import date_spellings
from rareodds._core.time.centuries import (
    SHORTEST_MONTH,
    may_be_days_without_year,
    run_through_month,
)
from rareodds._core.time.date_spellings import WrittenDay, day_in, written_day
from rareodds._core.time.date_styles import POSIX_LATEST_YEAR, DateStyle
from rareodds._support.types import Floats

#: Finds a time of day in a date.
TIME = date_spellings.TIME
# Fewer different numbers than a week has don't show whether they are days or years.
_LEAST_DAYS = 7
# No date lies so far ahead, except in 9999, which stands for "never".
_UNLIKELY_YEARS = range(2200, 9999)


def orders_that_fit(texts: Iterable[str]) -> list[str]:
    """Return the date orders under which all cells are dates, and not things that look like them.

    Of orders that give the same dates, only the first is returned. Dates with dots keep all their
    orders, so that the user's choice can be looked up among them.
    """
    days: dict[str, WrittenDay] = {}
    for text in texts:
        day = written_day(day_text := day_in(text))
        # Jan-31 09:30 is a day with no year.
        if day is None or (day.is_month and day_text != text):
            return []
        days[day_text] = day
    if _are_seasons(days) or _are_versions(days) or may_be_days_without_year(days.values()):
        return []
    return orders_of_days(days)


def orders_of_days(day_texts: Collection[str]) -> list[str]:
    """The same for texts that are known to be meant as dates, and have no time of day."""
    order_by_dates: dict[object, str] = {}
    for order in DATE_ORDERS if have_open_order(day_texts) else DATE_ORDERS[:1]:
        parsed_dates = tuple(map(DateStyle(order, POSIX_LATEST_YEAR).days_of, day_texts))
        if None not in parsed_dates:
            order_by_dates.setdefault(order if are_dotted(day_texts) else parsed_dates, order)
    fits = list(order_by_dates.values())
    if "ymd" in fits and _last_numbers_look_like_days(day_texts):
        return fits
    # Otherwise a two-digit year comes first only where nothing else makes sense.
    return [order for order in fits if order != "ymd"] or fits


def _last_numbers_look_like_days(day_texts: Iterable[str]) -> bool:
    """Whether dates such as 24-03-15 are spread as if the year came first and the day last."""
    parts = [day.parts for day in map(written_day, day_texts) if day and day.has_open_order]
    firsts, months, lasts = ({int(part[place]) for part in parts} for place in range(3))
    if len(lasts) < _LEAST_DAYS or run_through_month(firsts):
        return False
    # Yearly dates look like the days of one month too, but most are a month's first or last day.
    is_one_month = len(firsts) == len(months) == 1 and 1 < min(firsts) < SHORTEST_MONTH
    return is_one_month or run_through_month(lasts)


def _are_seasons(texts: Collection[str]) -> bool:
    """Whether each is a year and the next, as 2010-11 and 2011-12 are."""
    matches = (re.fullmatch(r"[0-9]{2}([0-9]{2})[-/]([0-9]{2})", text) for text in texts)
    return bool(texts) and all(match and int(match[2]) == int(match[1]) + 1 for match in matches)


def _are_versions(texts: Collection[str]) -> bool:
    """Whether each has dots and ends in a number that is no likely year, as 6.1.7601 does."""
    matches = (re.fullmatch(r"[0-9]\.[0-9]{1,2}\.([0-9]{4})", text) for text in texts)
    return bool(texts) and all(match and int(match[1]) in _UNLIKELY_YEARS for match in matches)


def are_dotted_months(texts: Collection[str]) -> bool:
    """Whether all are months such as 03.2025, and a zero in front shows them to be no decimals."""
    is_month = re.compile(r"(0[1-9]|1[0-2])\.(19|20)[0-9]{2}").fullmatch
    return all(map(is_month, texts)) and any(text.startswith("0") for text in texts)


def is_impossible_month(text: str) -> bool:
    """Whether a text is spelled like a month and is none, as the case number 2025-17 is."""
    day = written_day(text)
    return day is not None and day.is_month and not is_day(text)


def are_dotted(texts: Iterable[str]) -> bool:
    """Whether these are dates like 31.01.2025, which put the day first unless the user says not."""
    return all(re.match(r"[0-9]{1,2}\.[0-9]{1,2}\.", text) for text in texts)


def order_in_doubt(orders: Collection[str], texts: Iterable[str]) -> str | None:
    """Word what is in doubt about dates that fit these orders, or return None if nothing is."""
    if len(orders) <= 1:
        return None
    if "ymd" in orders:
        return "whether the year comes first or last"
    return None if are_dotted(texts) else "whether the day or the month comes first"


def reveal_order(texts: Iterable[str]) -> bool:
    """Whether some date has its year last, no dots, and a day above 12."""
    return any(
        re.match(r"(1[3-9]|[23]\d)[-/]\d|\d\d?[-/](1[3-9]|[23]\d)[-/]", text) for text in texts
    )


def have_open_order(day_texts: Iterable[str]) -> bool:
    """Whether some are like 31/01/2025. Other dates say nothing of the order of day and month."""
    return any(day and day.has_open_order for day in map(written_day, day_texts))


def fit_order(day_texts: Iterable[str], order: str) -> bool:
    """Whether all of these are days in this order."""
    return None not in map(DateStyle(order, POSIX_LATEST_YEAR).days_of, day_texts)


def has_time(text: str) -> bool:
    """Whether a date comes with a time of day."""
    return re.search(TIME, text) is not None


def days_in(cells: pa.Array) -> pa.Array:
    """Return the part of each tidy cell that would spell the day, or else an empty text."""
    return _joined(_split(cells), "date year")


def is_day(text: str) -> bool:
    """Whether such a part is a day, in any order."""
    day = written_day(text)
    return day is not None and any(day.date(order, POSIX_LATEST_YEAR) for order in DATE_ORDERS)


def are_iso(cells: pa.Array, may_have_time: bool) -> bool:
    """Whether all cells are ISO dates with no zone, which fit every order."""
    longest = pc.max(pc.binary_length(cells)).as_py() or 0
    return (may_have_time or longest == len("2025-01-31")) and _parse_iso(cells) is not None


def parse(cells: pa.Array, style: DateStyle) -> tuple[pa.Array, pa.Array]:
    """Parse tidy cells to UTC. Return the times, and a mask of the cells that are no dates."""
    if (plain := _parse_iso(cells)) is not None:
        return plain, pa.repeat(False, len(cells))
    return _assemble(cells, _split(cells), style)


def parse_in_own_style(
    cells: pa.Array, choose: Callable[[list[str]], DateStyle]
) -> tuple[pa.Array, DateStyle]:
    """Parse tidy cells in the style that is chosen for their distinct days, and return that too.

    A cell that is no date becomes null.
    """
    if (plain := _parse_iso(cells)) is not None:
        return plain, DateStyle()
    parts = _split(cells)
    style = choose(list(filter(is_day, pc.unique(_joined(parts, "date year")).to_pylist())))
    return _assemble(cells, parts, style)[0], style


def _split(cells: pa.Array) -> pa.Array:
    """Return the groups of `DAY_AND_TIME` in each cell."""
    if pc.any(pc.match_substring_regex(cells, date_spellings.COMPACT_TIME)).as_py():
        for pattern, replacement in date_spellings.COMPACT_TIMES:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    return pc.extract_regex(cells, date_spellings.DAY_AND_TIME)


def _joined(parts: pa.Array, names: str) -> pa.Array:
    """Join these groups of the pattern."""
    texts = [pc.struct_field(parts, name) for name in names.split()]
    return pc.fill_null(pc.binary_join_element_wise(*texts, ""), "")


def _assemble(cells: pa.Array, parts: pa.Array, style: DateStyle) -> tuple[pa.Array, pa.Array]:
    """Make times of the pattern's groups. Also return a mask of the cells that are no dates."""

    def read_part(names: str, convert: Callable[[str], float | None]) -> Floats:
        """Join these groups of the pattern, and convert each distinct text once."""
        encoded = pc.dictionary_encode(_joined(parts, names))
        distinct_values = np.array(
            [convert(text) for text in encoded.dictionary.to_pylist()], float
        )
        return np.asarray(distinct_values[encoded.indices.to_numpy()])

    hour, minute, second = (
        read_part(name, date_spellings.clock_number) for name in ("hour", "minute", "second")
    )
    afternoon = read_part("half", date_spellings.hours_before_half)
    hour = np.where(np.isnan(afternoon), hour, hour % 12 + afternoon)
    days = read_part("date year", style.days_of)
    is_no_date = np.isnan(days)
    microseconds = np.where(is_no_date, 0, days).astype(np.int64) * 86_400_000_000
    whole_seconds = 3600 * hour + 60 * minute - read_part("zone", date_spellings.zone_offset)
    microseconds += whole_seconds.astype(np.int64) * 1_000_000
    # Digits beyond the microsecond are cut off, so that they never carry into the next second.
    microseconds += np.round(second * 1e9).astype(np.int64) // 1000
    times = pa.array(microseconds, pa.timestamp("us"), mask=is_no_date)
    return times, pc.and_(pa.array(is_no_date), pc.is_valid(cells))


def _parse_iso(cells: pa.Array) -> pa.Array | None:
    """Quickly parse ISO dates with no zone, or return None if any cell is something else."""
    try:
        # A cast that fails is slow, so a few cells go first.
        pc.cast(cells[:100], pa.timestamp("us"))
        # Arrow alone would take the year 0.
        has_year_zero = pc.any(pc.starts_with(cells, "0000")).as_py()
        return None if has_year_zero else pc.cast(cells, pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None
