"""The periods that an alert budget is counted in."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.rows import SECONDS, Rows, format_moment, read_codes, read_time
from rareodds._core.types import Bools, Ints

UNITS = ("hour", "day", "week", "month")


def read_periods(rows: Rows, per: str, columns: Mapping[str, Any]) -> Ints:
    """Number each row's period, from the rows' time or from a column that names it."""
    if per in UNITS and rows.dated:
        return calendar(rows.time, per)
    column = columns[per]
    values = checks.as_array(column)
    if values.dtype.kind == "M" or (len(values) and isinstance(values[0], dt.date)):
        return calendar(read_time(column, len(rows))[0], per if per in UNITS else "day")
    return read_codes(column, len(rows), f"Column {per!r}")[0]


def calendar(seconds: Any, unit: str) -> Ints:
    """Count whole units since 1970, in UTC. Weeks start on Monday."""
    if unit == "month":
        return np.asarray(seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.intp))
    monday = 3 * SECONDS["d"] if unit == "week" else 0
    return np.asarray(((seconds + monday) // SECONDS[unit[0]]).astype(np.intp))


def period_name(number: int, unit: str) -> str:
    """Name a period that `calendar` has numbered."""
    if unit == "month":
        return str(np.datetime64(number, "M"))
    if unit == "week":
        return f"week of {format_moment((7 * number - 3) * SECONDS['d'], True)}"
    if unit == "day":
        return str(np.datetime64(number, "D"))
    return str(np.datetime64(number, "h")).replace("T", " ") + ":00"


@dataclass(frozen=True)
class Periods:
    """How much time some rows span, and how much of that time's population they are."""

    count: float
    coverage: float

    @classmethod
    def of(cls, rows: Rows, part: Bools | None = None) -> "Periods | None":
        """Describe the rows, or a part that was split from them."""
        if rows.period is None:
            return None
        distinct, code = np.unique(rows.period, return_inverse=True)
        weight = rows.population_weight()
        whole = np.bincount(code, weight)
        inside = whole if part is None else np.bincount(code[part], weight[part], len(distinct))
        share = np.ones(len(whole))
        if len(whole) > 2:
            # An extract seldom starts and ends at midnight. A first or last period that is smaller
            # than every other counts as the fraction that it is.
            for edge in (0, -1):
                if whole[edge] < whole[1:-1].min():
                    share[edge] = whole[edge] / whole[1:-1].mean()
        touched = inside > 0
        count = float(share[touched].sum())
        if rows.sampled:
            empty = _emptied(distinct, np.bincount(code))
            count *= 1 + empty / len(distinct)
        return cls(count, rows.coverage * float(inside.sum() / whole[touched].sum()))


def _emptied(periods: Ints, sizes: Ints) -> float:
    """How many periods between these had rows, and lost them all to sampling."""
    absent = np.setdiff1d(np.arange(periods[0], periods[-1]), periods)
    # An hour of the day or a day of the week in which no row ever falls is a time of rest.
    for length, cycle in ((1, 24), (1, 7), (24, 7)):
        absent = absent[np.isin(absent // length % cycle, periods // length % cycle)]
    # Where few periods kept just one row, few can have kept none: gaps there are real ones.
    # Even traffic empties f1² / (2·f2) periods (Chao 1984), and uneven traffic several times that.
    single, double = np.sum(sizes == 1), np.sum(sizes == 2)
    return float(min(len(absent), 2 * single**2 / (double + 1)))
