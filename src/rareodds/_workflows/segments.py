"""Calibration in each segment or period."""

import datetime as dt
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.decision import Decision, Scored
from rareodds._core.errors import called
from rareodds._core.intervals import Interval, event_rate_interval
from rareodds._core.periods import calendar, period_name
from rareodds._core.results import Result
from rareodds._core.rows import read_time
from rareodds._core.types import Ints
from rareodds._features.columns import Column

_MOST = 40


@dataclass(frozen=True)
class Segment(Result):
    """One segment's predicted and observed event rates, with a 95% interval for the latter."""

    name: str
    rows: int
    positives: int
    population: float
    predicted: float
    observed: float
    interval: Interval
    predicted_over_observed: float
    alert_rate: float


@dataclass(frozen=True)
class Segments:
    """Each row's segment."""

    codes: Ints
    names: list[str]
    #: The column that they come from, if it has a name.
    column: str | None = None

    def measure(self, scored: Scored, decision: Decision) -> tuple[Segment, ...]:
        """Compare the probabilities with the outcomes in each segment."""
        result, flagged = [], scored.flags(decision.threshold)
        for code, name in enumerate(self.names):
            inside = self.codes == code
            rows = scored.rows.take(inside)
            weight = rows.population_weight()
            if not weight.any():
                continue
            predicted, observed, alerts = (
                float(np.average(values, weights=weight))
                for values in (scored.p[inside], rows.y, flagged[inside])
            )
            ratio = predicted / observed if observed else np.nan
            size = (len(rows), rows.positives, float(weight.sum()))
            interval = event_rate_interval(rows)
            result.append(Segment(name, *size, predicted, observed, interval, ratio, alerts))
        return tuple(result)


def read_segments(
    by: Any, rows: int, index: Ints | None = None, most: int = _MOST
) -> Segments | None:
    """Group dates by day, week, month or year and many numbers by tenths; pool the rarest text."""
    if by is None:
        return None
    values = checks.as_array(by)
    checks.one_per_row(values, rows, called(by, "by"))
    values = values if index is None else values[index]
    missing = checks.is_missing(values)
    present = values[~missing]
    names: list[str]
    if not len(present):
        codes, names = np.empty(0, np.intp), []
    elif values.dtype.kind == "M" or isinstance(present[0], dt.date):
        codes, names = _periods(read_time(present, len(present))[0], most)
    elif values.dtype.kind in "iuf" and len(np.unique(present)) > most:
        edges = np.unique(np.quantile(present, np.linspace(0, 1, 11), method="nearest"))
        codes = np.searchsorted(edges[1:-1], present, "right")
        names = [" to ".join(pair) for pair in itertools.pairwise(edge_texts(edges))]
    else:
        codes, names = _levels(present, most)
    every = np.full(len(values), len(names))
    every[~missing] = codes
    column = getattr(by, "name", None)
    return Segments(every, [*names, "(missing)"], column if isinstance(column, str) else None)


def edge_texts(edges: Any) -> list[str]:
    """With as few digits as tell the edges apart, but three at least and all the whole ones."""
    for digits in range(3, 18):
        texts = [f"{e:.0f}" if 10**digits <= abs(e) < 1e15 else f"{e:.{digits}g}" for e in edges]
        if len(set(texts)) == len(texts):
            break
    return texts


def _periods(seconds: Any, most: int) -> tuple[Ints, list[str]]:
    for unit in ("day", "week", "month"):
        distinct, codes = np.unique(calendar(seconds, unit), return_inverse=True)
        if len(distinct) <= most:
            break
    else:
        years, codes = np.unique(calendar(seconds, "month") // 12, return_inverse=True)
        return codes, [str(1970 + year) for year in years]
    return codes, [period_name(number, unit) for number in distinct.tolist()]


def _levels(values: Any, most: int) -> tuple[Ints, list[str]]:
    codes, names = Column("by", values).levels()
    kept = np.argsort(-np.bincount(codes), kind="stable")[:most].tolist()
    numeric = values.dtype.kind in "iuf"
    kept.sort(key=lambda code: float(names[code]) if numeric else names[code])
    position = np.full(len(names), len(kept))
    position[kept] = range(len(kept))
    return position[codes], [*(names[code] for code in kept), "(all others)"]
