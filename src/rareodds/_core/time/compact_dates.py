"""Whole numbers such as 20250131 or 20250131093000, and the calendar that makes dates of them.

Every route does this same arithmetic, as it does that of `rareodds._core.time.date_steps`. It has
no conditions. In their place it gives margins, which are all 0 or more for a date.
"""

from typing import Any

import numpy as np

from rareodds._core.time.date_steps import SECONDS_PER_DAY, Floor
from rareodds._support.types import Array

#: The two layouts of the digits.
DAY_DIGITS = "yyyymmdd"
TIME_DIGITS = "yyyymmddhhmmss"
#: A column is taken for dates only if its numbers lie in the years 1900 to 2099.
PLAUSIBLE_DIGITS = {
    DAY_DIGITS: (1900_01_01, 2099_12_31),
    TIME_DIGITS: (1900_01_01_000000, 2099_12_31_235959),
}

# What the formula in `first_of_month` would otherwise give for January 1970.
_DAYS_BEFORE_1970 = 719_468.0


def layout_between(least: float, most: float) -> str | None:
    """Return the layout, if any, in which a column with these extremes may hold dates."""
    for layout, (first, last) in PLAUSIBLE_DIGITS.items():
        if first <= least and most <= last:
            return layout
    return None


def compact_dates(numbers: Array) -> Array | None:
    """Return the numbers as NumPy's dates, or None if any is no date. NaN becomes NaT."""
    # A float of 32 bits can't hold eight digits, and the first number rules out most columns.
    if numbers.dtype == np.float32 or (numbers[:1] < PLAUSIBLE_DIGITS[DAY_DIGITS][0]).any():
        return None
    is_filled = ~np.isnan(numbers)
    filled = numbers[is_filled].astype(float)
    layout = layout_between(filled.min(initial=np.inf), filled.max(initial=-np.inf))
    if layout is None:
        return None
    seconds, margins = seconds_of_digits(filled, layout, np.floor)
    if any((margin < 0).any() for margin in margins):
        return None
    dates = np.full(len(numbers), np.datetime64("NaT", "s"))
    dates[is_filled] = seconds.astype(np.int64).astype("datetime64[s]")
    return dates


def seconds_of_digits(number: Any, layout: str, floor: Floor) -> tuple[Any, list[Any]]:
    """Return a number's seconds since 1970, and its margins."""
    wholeness = floor(number) - number
    day_digits = number if layout == DAY_DIGITS else floor(number / 1e6)
    year, month, day = year_month_and_day(day_digits, floor)
    days, margins = days_of(year, month, day, floor)
    margins = [*margins_within(year, 1000.0, 9999.0), *margins, wholeness]
    if layout == DAY_DIGITS:
        return days * SECONDS_PER_DAY, margins
    seconds, margins_of_clock = with_clock_digits(days, number, floor)
    return seconds, [*margins, *margins_of_clock]


def year_month_and_day(number: Any, floor: Floor) -> tuple[Any, Any, Any]:
    """Take a number such as 20200929 apart."""
    return floor(number / 1e4), _two_digits(number, 1e2, floor), _two_digits(number, 1.0, floor)


def with_clock_digits(days: Any, number: Any, floor: Floor) -> tuple[Any, list[Any]]:
    """Return the seconds since 1970 at the time in a number's last six digits, and its margins."""
    hour, minute, second = (_two_digits(number, unit, floor) for unit in (1e4, 1e2, 1.0))
    seconds = days * SECONDS_PER_DAY + hour * 3600.0 + minute * 60.0 + second
    return seconds, [-hour + 23.0, -minute + 59.0, -second + 59.0]


def days_of(year: Any, month: Any, day: Any, floor: Floor) -> tuple[Any, list[Any]]:
    """Return a date's days since 1970, and the margins of its month and its day."""
    first = first_of_month(year, month, floor)
    length = first_of_month(year, month + 1.0, floor) - first
    margins = [*margins_within(month, 1.0, 12.0), *margins_within(day, 1.0, length)]
    return first + day - 1.0, margins


def first_of_month(year: Any, month: Any, floor: Floor) -> Any:
    """Return the days since 1970 of a month's first day. Month 13 is the next January."""
    # In years that start with March, the leap day comes last, and any five months have 153 days.
    is_before_march = floor((-month + 14.0) / 12.0)
    years = year - is_before_march
    months = month + is_before_march * 12.0 - 3.0
    leap_days = floor(years / 4.0) - floor(years / 100.0) + floor(years / 400.0)
    return years * 365.0 + leap_days + floor((months * 153.0 + 2.0) / 5.0) - _DAYS_BEFORE_1970


def margins_within(value: Any, least: float, most: Any) -> list[Any]:
    """Return the margins of a value that must lie between two ends."""
    return [value - least, -value + most]


def _two_digits(number: Any, unit: float, floor: Floor) -> Any:
    """Return the two digits of which the second counts this unit."""
    return floor(number / unit) - floor(number / (unit * 100.0)) * 100.0
