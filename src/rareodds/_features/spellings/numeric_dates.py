"""Dates that are stored as numbers: 20200929, 20200929093000, or a spreadsheet's serial days.

Every route does this same arithmetic, as it does that of `rareodds._core.time.date_steps`.
"""

import re
from typing import Any

import numpy as np

from rareodds._core.time.compact_dates import (
    DAY_DIGITS,
    PLAUSIBLE_DIGITS,
    TIME_DIGITS,
    margins_within,
    seconds_of_digits,
)
from rareodds._core.time.date_steps import SECONDS_PER_DAY, Floor
from rareodds._support.types import Array, Floats

SERIAL_DAYS = "serial_days"
#: The ways to store a date as a number, as `Feature.stored_as` names them.
NUMERIC_DATES = (DAY_DIGITS, TIME_DIGITS, SERIAL_DAYS)

#: A column is taken for serial days only if they lie in the years 1950 to 2079.
PLAUSIBLE_SERIAL_DAYS = (18_264, 65_746)
_PLAUSIBLE = {**PLAUSIBLE_DIGITS, SERIAL_DAYS: PLAUSIBLE_SERIAL_DAYS}
# What systems write for "no date" or for "never". A few such rows may or may not be in a sample,
# so they must not decide what the column is.
_FILLERS = {
    DAY_DIGITS: (0, -1, 9999_12_31, 9999_99_99),
    TIME_DIGITS: (0, -1, 9999_12_31_000000, 9999_12_31_235959, 9999_99_99_999999),
    SERIAL_DAYS: (0, -1, 2_958_465, 9999_99_99),
}
# So many first rows rule out nearly every other column, at no cost.
_FIRST_ROWS = 100

_SERIAL_DAY_OF_1970 = 25_569.0
# Spreadsheets disagree on the days before March 1900, and end with the year 9999.
_FIRST_SERIAL_DAY = 61.0
_LAST_SERIAL_DAY = 2_958_465.0

_DATE_WORD = re.compile(r"datetime|timestamp|dt|dob|birthday|datum|fecha|[a-z]*date")
_WORD_ENDING_IN_DATE = re.compile(r"[a-z]*(candidate|validate|mandate|odate)")
# "created_at", and the Japanese and Chinese words for a date.
_DATE_NAME = re.compile(r"[\W_](?i:at)$|[a-z]At$|日付|日期|日時|日$")
# With such a word, a name such as "days_since_date" or "sales_to_date" is that of a measurement.
_MEASURE_WORDS = re.compile(
    r"\b(to date|days|hours|minutes|seconds|secs?|ms|since|diff|delta|duration|elapsed|amount|amt"
    r"|balance|price|cost|value|income|salary|revenue|total|sum|count|mileage)\b"
)


def has_date_name(name: str) -> bool:
    """Tell whether a column's name says that it holds dates, and not amounts or durations."""
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    if _MEASURE_WORDS.search(" ".join(words)):
        return False
    return bool(_DATE_NAME.search(name)) or any(
        _DATE_WORD.fullmatch(word) and not _WORD_ENDING_IN_DATE.fullmatch(word) for word in words
    )


def storage_of_dates(name: str, numbers: Array) -> str | None:
    """Return the one of `NUMERIC_DATES` by which these numbers are all dates, if there is one."""
    # A 32-bit float can't hold eight digits.
    candidates = [] if numbers.dtype == np.float32 else [DAY_DIGITS, TIME_DIGITS]
    if has_date_name(name):
        candidates.append(SERIAL_DAYS)
    for storage in candidates:
        if _plausible_dates(numbers[:_FIRST_ROWS], storage) is None:
            continue
        if np.fmax.reduce(numbers, initial=0) < np.float64(_PLAUSIBLE[storage][0]):
            # This quickly rules out a column whose first rows are all 0 or missing.
            continue
        dates = _plausible_dates(numbers, storage)
        if dates is not None and len(dates) > 0:
            is_valid = ~np.isnan(seconds_of_numbers(np.unique(dates), storage))
            return storage if is_valid.all() else None
    return None


def _plausible_dates(numbers: Array, storage: str) -> Array | None:
    """Return the numbers in the range of dates, or None if any other is present and no filler."""
    first, last = _PLAUSIBLE[storage]
    numbers = np.asarray(numbers, float)
    is_inside = (numbers >= first) & (numbers <= last)
    others = numbers[~is_inside & ~np.isnan(numbers)]
    return numbers[is_inside] if np.isin(others, _FILLERS[storage]).all() else None


def seconds_of_numbers(numbers: Array, storage: str) -> Floats:
    """Return each number's seconds since 1970, or NaN for a number that is no date."""
    with np.errstate(invalid="ignore", over="ignore"):
        seconds, margins = seconds_and_margins(np.asarray(numbers, float), storage, np.floor)
    return np.where(np.all([margin >= 0 for margin in margins], axis=0), seconds, np.nan)


def seconds_of_number(number: float, storage: str) -> float:
    """Do the same for one number, without NumPy."""
    seconds, margins = seconds_and_margins(number, storage, lambda value: value // 1.0)
    return float(seconds) if all(margin >= 0 for margin in margins) else np.nan


def seconds_and_margins(number: Any, storage: str, floor: Floor) -> tuple[Any, list[Any]]:
    """Return a number's whole seconds since 1970, and margins that are all 0 or more for a date."""
    if storage == SERIAL_DAYS:
        # A time of day is a fraction, which may fall just short of its second.
        seconds = floor((number - _SERIAL_DAY_OF_1970) * SECONDS_PER_DAY + 0.5)
        return seconds, margins_within(floor(number), _FIRST_SERIAL_DAY, _LAST_SERIAL_DAY)
    return seconds_of_digits(number, storage, floor)
