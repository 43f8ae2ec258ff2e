"""The periods that an alert budget is counted in."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.rows import Rows, read_codes
from rareodds._core.time.moments import SECONDS, format_moment, read_time, time_zone_of
from rareodds._core.time.zones import on_clock
from rareodds._support.types import Array, Bools, Floats, Ints

UNITS = ("hour", "day", "week", "month")

_SECONDS_IN = {"hour": SECONDS["h"], "day": SECONDS["d"], "week": SECONDS["w"]}
# 1970 began on a Thursday, so its first week began this many seconds earlier.
_SECONDS_SINCE_MONDAY = 3 * SECONDS["d"]

# The cycles in which a business may close, each as (periods in a step, steps in the cycle). They
# are the hour of the day, and the day of the week for periods that are days and that are hours.
_CYCLES = ((1, 24), (1, 7), (24, 7))


def read_periods(rows: Rows, per: str, columns: Mapping[str, Any]) -> Ints:
    """Number each row's period, from the rows' time or from a column that names it."""
    if per in UNITS and rows.dated:
        return calendar(rows.time, per, rows.time_zone)
    column = columns[per]
    values = checks.as_array(column)
    holds_dates = values.dtype.kind == "M" or (len(values) > 0 and isinstance(values[0], dt.date))
    if holds_dates:
        seconds, _ = read_time(column, len(rows))
        return calendar(seconds, per if per in UNITS else "day", time_zone_of(column))
    codes, _ = read_codes(column, len(rows), f"Column {per!r}")
    return codes


def calendar(seconds: Any, unit: str, time_zone: str | None = None) -> Ints:
    """Count whole units since 1970 on this zone's clocks, or in UTC. Weeks start on Monday."""
    seconds = on_clock(seconds, time_zone)
    if unit == "month":
        return np.asarray(seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.intp))
    if unit == "week":
        seconds = seconds + _SECONDS_SINCE_MONDAY
    return np.asarray((seconds // _SECONDS_IN[unit]).astype(np.intp))


def period_name(number: int, unit: str) -> str:
    """Name a period that `calendar` has numbered."""
    if unit == "month":
        return str(np.datetime64(number, "M"))
    if unit == "week":
        monday = number * _SECONDS_IN["week"] - _SECONDS_SINCE_MONDAY
        return f"week of {format_moment(monday, dated=True)}"
    if unit == "day":
        return str(np.datetime64(number, "D"))
    return str(np.datetime64(number, "h")).replace("T", " ") + ":00"


@dataclass(frozen=True)
class PeriodSpan:
    """How much time some rows span, and how much of that time's population they are."""

    #: The number of periods. One that the rows cover in part counts as a fraction.
    count: float
    #: The rows' share of the population in those periods.
    coverage: float

    @classmethod
    def of(cls, rows: Rows, part: Bools | None = None) -> "PeriodSpan | None":
        """Describe the rows, or a part that was split from them. None if they have no periods."""
        if rows.period is None:
            return None
        periods, period_index = np.unique(rows.period, return_inverse=True)
        weight = rows.population_weight()
        population = np.bincount(period_index, weight)
        if part is None:
            in_part = population
        else:
            in_part = np.bincount(period_index[part], weight[part], len(periods))
        has_rows = in_part > 0
        count = float(_period_lengths(rows, periods, population)[has_rows].sum())
        if rows.sampled:
            emptied = _count_emptied_periods(periods, np.bincount(period_index))
            count *= 1 + emptied / len(periods)
        coverage = rows.coverage * float(in_part.sum() / population[has_rows].sum())
        return cls(count, coverage)


def _period_lengths(rows: Rows, periods: Ints, population: Array) -> Floats:
    """How much of each period the rows cover, judged by its population.

    An extract seldom starts and ends at midnight. So a first or last period that is smaller than
    every other counts as a fraction, and all the others count as 1. A last period that the gap has
    cut is known to be a fraction.
    """
    is_cut = _last_period_is_cut(rows, int(periods[-1]))
    if is_cut and len(population) <= 2:
        return _lengths_by_the_clock(rows, periods)
    lengths = np.ones(len(population))
    if len(population) > 2:
        inner = population[1:-1]
        for end in (0, -1):
            if population[end] < inner.min():
                lengths[end] = population[end] / inner.mean()
        if is_cut:
            lengths[-1] = min(1.0, population[-1] / inner.mean())
    return lengths


def _last_period_is_cut(rows: Rows, last_period: int) -> bool:
    """Whether the gap has cut the rows off before their last period of the calendar was over."""
    if rows.cut_at is None or rows.period_unit is None:
        return False
    cut_period = calendar(np.array([rows.cut_at]), rows.period_unit, rows.time_zone)[0]
    return bool(cut_period == last_period)


def _lengths_by_the_clock(rows: Rows, periods: Ints) -> Floats:
    """How much of each period lies between the first row and the cut.

    This serves where there is no whole period to compare populations with.
    """
    assert rows.time is not None and rows.cut_at is not None and rows.period_unit is not None
    times = np.unique(rows.time)
    if len(times) == 1:
        return np.ones(len(periods))
    # Rows that are dated by the day or by the month stand for all the time until the next date.
    end = max(rows.cut_at, times[-1] + np.median(np.diff(times)))
    first, last = on_clock(np.array([times[0], end]), rows.time_zone)
    starts = _clock_at_start(periods, rows.period_unit)
    ends = _clock_at_start(periods + 1, rows.period_unit)
    return np.asarray((np.minimum(ends, last) - np.maximum(starts, first)) / (ends - starts))


def _clock_at_start(periods: Ints, unit: str) -> Floats:
    """Return what the clocks show when these periods start, as seconds since they showed 1970."""
    if unit == "month":
        return periods.astype("datetime64[M]").astype("datetime64[s]").astype(float)
    since_monday = _SECONDS_SINCE_MONDAY if unit == "week" else 0
    return np.asarray(periods * _SECONDS_IN[unit] - since_monday, float)


def _count_emptied_periods(periods: Ints, row_counts: Ints) -> float:
    """Estimate how many periods between these had rows, and lost them all to sampling."""
    absent = np.setdiff1d(np.arange(periods[0], periods[-1]), periods)
    # An hour of the day or a day of the week in which no row ever falls is a time of rest.
    for step, cycle in _CYCLES:
        open_times = periods // step % cycle
        absent = absent[np.isin(absent // step % cycle, open_times)]
    # Where few periods kept just one row, few can have kept none, so the absent ones were empty.
    # Even traffic empties f1² / (2·f2) periods, where f1 kept one row and f2 two (Chao 1984).
    # Uneven traffic empties several times that.
    with_one_row = np.sum(row_counts == 1)
    with_two_rows = np.sum(row_counts == 2)
    return float(min(len(absent), 2 * with_one_row**2 / (with_two_rows + 1)))
