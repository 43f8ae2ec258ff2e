"""What a column's dates leave open: the order of day and month, and the century."""

import datetime as dt
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass

from rareodds._core.spelling import DATE_ORDERS
from rareodds._core.time import date_spellings

#: POSIX reads 69 as 1969 and 68 as 2068, and so do the models of releases 0.1 and 0.2.
POSIX_LATEST_YEAR = 2068
#: The latest years that leave room for a whole century of four-digit years.
LATEST_YEARS = range(1099, 10_000)

_EPOCH = dt.date(1970, 1, 1)


@dataclass(frozen=True)
class DateStyle:
    """How one column's dates are read. A text that needs what isn't known here is not read."""

    #: One of `DATE_ORDERS`, or None if no date has shown it.
    order: str | None = None
    #: A year of two digits is one of the hundred that end with this. None if none has been chosen.
    latest_year: int | None = None

    def __post_init__(self) -> None:
        is_year = self.latest_year is None or self.latest_year in LATEST_YEARS
        if not is_year or self.order not in (None, *DATE_ORDERS):
            raise ValueError("a style of dates has an unknown order, or an impossible year")

    def days_of(self, day_text: str) -> int | None:
        """Return the days since 1970 of a date that has no time of day, or None if it is none."""
        day = date_spellings.written_day(day_text)
        if day is None or (day.has_open_order and self.order is None):
            return None
        order = self.order or "ymd"
        if self.latest_year is None and len(day.year(order)) == 2:
            return None
        date = day.date(order, self.latest_year or POSIX_LATEST_YEAR)
        return None if date is None else (date - _EPOCH).days

    def seconds_of(self, text: str) -> float:
        """Return a date's whole seconds since 1970, in UTC if it has no zone. NaN if it is none."""
        groups = date_spellings.split_cell(text.strip())
        days = self.days_of(groups["date"] + groups["year"]) if groups else None
        if groups is None or days is None:
            return math.nan
        hour, minute, second = (
            date_spellings.clock_number(groups[name][:2]) for name in ("hour", "minute", "second")
        )
        if (half := date_spellings.hours_before_half(groups["half"])) is not None:
            hour = hour % 12 + half
        seconds_of_day = 3600 * hour + 60 * minute + second
        return 86_400 * days + seconds_of_day - date_spellings.zone_offset(groups["zone"])


def styles_as_origin(styles: Mapping[str, DateStyle]) -> dict[str, str]:
    """Return what a model's origin keeps of these columns' styles."""
    known = {name: vars(style) for name, style in styles.items() if style != DateStyle()}
    return {"date_styles": json.dumps(known, ensure_ascii=False, sort_keys=True)} if known else {}


def styles_in_origin(origin: Mapping[str, str]) -> dict[str, DateStyle]:
    """Return each column's style in training. An entry that is not valid is ignored."""
    try:
        stored = json.loads(origin.get("date_styles", "{}"))
        return {name: DateStyle(**fields) for name, fields in stored.items()}
    except (ValueError, TypeError, AttributeError):
        return {}


def latest_year_in_origin(origin: Mapping[str, str]) -> int | None:
    """Return the latest year of all columns, which only a model of release 0.1 or 0.2 has."""
    return POSIX_LATEST_YEAR if origin.get("centuries") == "POSIX" else None


def style_in_training(origin: Mapping[str, str], column: str) -> DateStyle:
    """Return how a model reads a column's dates, given its origin."""
    own = styles_in_origin(origin).get(column, DateStyle())
    order_of_file = origin["date_order"] if origin.get("date_order") in DATE_ORDERS else None
    return DateStyle(own.order or order_of_file, own.latest_year or latest_year_in_origin(origin))
