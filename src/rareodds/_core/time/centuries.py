"""Choosing the century of a column's two-digit years, from its other dates and today's."""

import datetime as dt
import re
import statistics
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

from rareodds._core.time.date_spellings import WrittenDay, full_year, written_day
from rareodds._core.time.date_styles import POSIX_LATEST_YEAR

# Cards and passports expire within so many years, and few people are a century less that old.
_NEAR_FUTURE = 10
# Mortgages end within so many years. Up to here a date may as well be the birth of a pensioner.
_FAR_FUTURE = 35
# A model may meet people who are born after its training, for so many years.
_YEARS_OF_NEW_BIRTHS = 3
# Four-digit years tell the century of the others if they lie within so many years of them.
_NEIGHBOURING_YEARS = 25
_WORDS_OF_THE_PAST = re.compile(r"birth|geburt|naissance|nacimiento|生年|(dob|\bborn|\bb ?day)\b")
_WORDS_OF_THE_FUTURE = re.compile(r"expir|matur|\b(due|ends?|until)\b")
# Months follow each other at most a quarter apart. Days that are taken for years lie further apart.
_MOST_MONTHS_APART = 3
#: The days of February.
SHORTEST_MONTH = 28


@dataclass(frozen=True)
class CenturyDoubt:
    """Two readings of a column's years, between which nothing decides."""

    #: A date whose century is in doubt.
    example: str
    #: The latest year under which it lies in the past, and the one under which it is yet to come.
    latest_if_past: int
    latest_if_future: int
    #: Whether the two digits may be no year at all, but the day of the month.
    may_be_day: bool = False

    @property
    def question(self) -> str:
        """What can't be told, as a message words it."""
        if self.may_be_day:
            return "whether the two digits are a year or a day"
        year = self.latest_if_future
        return f"the century: its two-digit years may end in {year - 100} or in {year}"


def this_year() -> int:
    """Return the year of today's date."""
    return dt.date.today().year


def choose_latest_year(
    day_texts: Iterable[str], order: str, name: str = ""
) -> int | CenturyDoubt | None:
    """Return the last of the hundred years in which a column's two-digit years lie.

    Those hundred years leave room on both sides for the dates of later files. The result is None
    if no year has two digits.
    """
    days = {
        text: day
        for text in day_texts
        if (day := written_day(text)) and day.date(order, POSIX_LATEST_YEAR)
    }
    years = {text: day.year(order) for text, day in days.items()}
    example_by_year = {int(year): text for text, year in years.items() if len(year) == 2}
    if not example_by_year:
        return None
    now = this_year()
    if may_be_days_without_year(days.values()):
        return CenturyDoubt(min(days), now, now + _NEAR_FUTURE, may_be_day=True)

    first, last = _span_in_the_past(example_by_year, now)
    written_out = [int(year) for year in years.values() if len(year) == 4]
    words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+|生年", name)).lower()
    is_to_come = _WORDS_OF_THE_FUTURE.search(words) is not None
    is_birth = _WORDS_OF_THE_PAST.search(words) is not None and not is_to_come
    # Long bonds and leases end far ahead, but the first of them end soon.
    starts_soon = is_to_come and first + 100 - now <= _NEAR_FUTURE
    years_ahead = last + 100 - now
    # With no empty years between the newest and the oldest, the column may span over a century.
    fills_century = last - first == 99

    shift = _shift_towards(written_out, first, last)
    if shift is None:
        if is_birth or (years_ahead > _FAR_FUTURE and not fills_century and not starts_soon):
            shift = 0
        elif years_ahead <= _NEAR_FUTURE or (is_to_come and not fills_century):
            shift = 100
        elif fills_century:
            return CenturyDoubt(example_by_year[first % 100], now, first + 100)
        else:
            return CenturyDoubt(example_by_year[last % 100], min(now, first + 99), last + 100)
    first, last = first + shift, last + shift
    # The empty years are shared between both ends, but a date far ahead is more likely an old one.
    halfway = last + (100 - (last - first)) // 2
    return min(halfway, max(last, now) + (_YEARS_OF_NEW_BIRTHS if is_birth else _NEAR_FUTURE))


def _span_in_the_past(two_digit_years: Iterable[int], now: int) -> tuple[int, int]:
    """Return the first and the last year of a column, supposing that none is yet to come.

    Two-digit years lie on a circle, and the column begins after a stretch of empty years.
    """
    years = sorted(full_year(year, now) for year in two_digit_years)
    gap_at_today = years[0] + 100 - years[-1]
    before, after = max(pairwise(years), key=lambda pair: pair[1] - pair[0], default=(0, 0))
    # Few rows leave gaps by chance, so another gap counts only if it is clearly the wider.
    if after - before > 2 * gap_at_today:
        return after - 100, before
    return years[0], years[-1]


def _shift_towards(written_out: list[int], first: int, last: int) -> int | None:
    """Return the years to add to a span to bring it beside the four-digit years, if any do."""
    if not written_out:
        return None
    middle = statistics.median(written_out)
    distance, shift = min(
        (max(first + shift - middle, middle - last - shift), shift) for shift in (-100, 0, 100)
    )
    return shift if distance <= _NEIGHBOURING_YEARS else None


def may_be_days_without_year(days: Collection[WrittenDay]) -> bool:
    """Whether texts such as Jun-12 are spread as days of the month are, and not as years."""
    if not days or not all(day.is_month and len(day.parts[0]) == 2 for day in days):
        return False
    pairs = {(int(day.parts[0]), int(day.parts[1])) for day in days}
    numbers = [number for number, _ in pairs]
    if min(numbers) == 0 or max(numbers) > 31:
        return False
    months = sorted(12 * number + month for number, month in pairs)
    steps = [later - earlier for earlier, later in pairwise(months)]
    return run_through_month(numbers) or statistics.median_low(steps or [1]) > _MOST_MONTHS_APART


def run_through_month(numbers: Collection[int]) -> bool:
    """Whether numbers reach from a month's first days to its last ones."""
    return min(numbers) <= 3 and max(numbers) >= SHORTEST_MONTH
