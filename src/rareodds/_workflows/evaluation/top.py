"""Judging scores under a hard cap: the top K of each period, by rows or by entity."""

import datetime as dt
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.metrics.intervals import Interval
from rareodds._core.metrics.top_k import Candidates, TopAlerts, read_top_count
from rareodds._core.periods import UNITS, period_name
from rareodds._core.rows import Rows
from rareodds._core.thresholds.rules import MaxAlerts
from rareodds._features import frames
from rareodds._features.columns import MISSING_CODE, Column
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._support import disclosure
from rareodds._support.errors import InputError, display_name
from rareodds._support.findings.evaluation import (
    PARTIAL_PERIOD,
    SHORT_PERIODS,
    TOP_FROM_THIN_SAMPLE,
)
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result, text_table
from rareodds._support.types import Floats, Ints
from rareodds._workflows.evaluation.segments import holds_dates

# The name of the one period that there is without `per`.
_ALL_ROWS = "all rows"
# What entities are called whose column has no name.
_UNNAMED_ENTITY = "entity"
# With fewer sampled negatives than this to fill K places, the place of the cut is a guess.
_LEAST_NEGATIVES_TO_FILL_TOP = 10
# Negatives that stand for no more rows than this are hardly sampled, however small K is.
_HARMLESS_WEIGHT = 1.5
# A first or last period below this share of every other one's size is taken to be cut off.
_PARTIAL_PERIOD_SHARE = 0.8
# The terminal lists up to a month of days. The page and the JSON have all periods.
_MOST_PERIODS_IN_TEXT = 31


@dataclass(frozen=True)
class TopPeriod(Result):
    """What the top K of one period hold. The counts are of the population's rows, or of entities.

    Attributes
    ----------
    name : str
        The period's name. One with too few rows to be named has its number, such as "#3".
    candidates, events : float
        The rows or the entities in the period, and the events among them.
    alerts, caught : float
        How many are flagged, which is K unless there are fewer, and the events among those. Ties
        at the cut share the last places, so `caught` need not be a whole number.
    precision, recall : float
        The caught events' share of the alerts, and of the events. Without events, recall is NaN.
    intervals : dict
        The 95% intervals of "precision" and "recall".
    """

    name: str
    candidates: float
    events: float
    alerts: float
    caught: float
    precision: float
    recall: float
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class TopK(Result):
    """What flagging the K highest scores of each period does.

    Attributes
    ----------
    k : int
        The most alerts in a period.
    per : str or None
        The unit or the column of the periods. None if all the rows are one period.
    by : str or None
        The name of the entities' column, or "entity" if it has none. None if rows are counted.
    precision : float
        The mean of the periods' precisions.
    recall : float
        The share of all the periods' events that is caught.
    intervals : dict
        The 95% intervals of "precision" and "recall".
    short_periods : int
        The number of periods with fewer than K rows or entities, all of which are flagged.
    periods : tuple of TopPeriod
        Each period's figures, in order.
    """

    k: int
    per: str | None
    by: str | None
    precision: float
    recall: float
    intervals: dict[str, Interval]
    short_periods: int
    periods: tuple[TopPeriod, ...]


@dataclass(frozen=True)
class TopRequest:
    """A cap of K alerts in each period of some rows, under which any scores can be judged."""

    k: int
    per: str | None
    by: str | None
    candidates: Candidates
    period_names: list[str]

    @classmethod
    def read(
        cls, top: Any, per: str | None, top_by: Any, rows: Rows, X: Any = None
    ) -> "TopRequest | None":
        """Check the arguments of `evaluate`. Return None if they ask for no top."""
        if top is None:
            for name, value in (("per", per), ("top_by", top_by)):
                if value is not None:
                    raise InputError(
                        f"{name} means nothing without top.", f"Add top=K, or drop {name}."
                    )
            return None
        k = read_top_count(top)
        period, names = _read_named_periods(rows, per, X)
        if top_by is None:
            return cls(k, per, None, Candidates.of_rows(rows, period), names)

        _refuse_entities_of_a_sample(rows)
        values = frames.column_or_values(X, top_by)
        column = getattr(values, "name", None)
        by = column if column and isinstance(column, str) else _UNNAMED_ENTITY
        entity = _read_entities(values, len(rows))
        return cls(k, per, by, Candidates.of_entities(rows, period, entity), names)

    def flag(self, p: Floats) -> TopAlerts:
        """Flag the top K of each period by these scores, of which each row has one."""
        return TopAlerts.of(self.candidates, p, self.k)

    def measure(self, p: Floats, with_intervals: bool = True) -> TopK:
        """Judge these scores, in each period that has any weight and in all together."""
        alerts = self.flag(p)
        filled = np.flatnonzero(self.candidates.population > 0).tolist()
        periods = tuple(
            TopPeriod(
                name=self.period_names[period],
                candidates=float(self.candidates.population[period]),
                events=float(self.candidates.events[period]),
                alerts=float(alerts.alerts[period]),
                caught=float(alerts.caught[period]),
                precision=float(alerts.precisions[period]),
                recall=float(alerts.recalls[period]),
                intervals=alerts.period_intervals(period) if with_intervals else {},
            )
            for period in filled
        )
        return TopK(
            k=self.k,
            per=self.per,
            by=self.by,
            precision=alerts.precision,
            recall=alerts.recall,
            intervals=alerts.intervals() if with_intervals else {},
            short_periods=int(alerts.is_short[filled].sum()),
            periods=periods,
        )

    def findings(self, top: TopK, p: Floats, rows: Rows) -> list[Finding]:
        """Return what the user should know about the figures that `measure` gave for `p`."""
        findings = []
        if top.short_periods:
            findings.append(
                SHORT_PERIODS.finding(
                    short=top.short_periods,
                    periods=len(top.periods),
                    k=self.k,
                    candidates="rows" if self.by is None else "entities",
                )
            )
        if self.per in UNITS and rows.dated:
            findings += _partial_periods(top)
        if rows.sampled:
            # An informed sample keeps most of the negatives that score high, and only they matter.
            flagged = self.flag(p).flagged * ~rows.y
            counted = flagged if flagged.any() else ~rows.y
            stands_for = np.average(np.broadcast_to(1 / rows.keep_rate, len(rows)), weights=counted)
            if stands_for > max(self.k / _LEAST_NEGATIVES_TO_FILL_TOP, _HARMLESS_WEIGHT):
                findings.append(TOP_FROM_THIN_SAMPLE.finding(k=self.k, weight=stands_for))
        return findings


def _partial_periods(top: TopK) -> list[Finding]:
    """Report a first or last period that the extract, or the gap, seems to have cut off."""
    sizes = [period.candidates for period in top.periods]
    inner_sizes = sizes[1:-1]
    if not inner_sizes:
        return []
    return [
        PARTIAL_PERIOD.finding(
            end=end, unit=top.per, percent=100 * size / np.median(inner_sizes), k=top.k
        )
        for end, size in (("first", sizes[0]), ("last", sizes[-1]))
        if size < _PARTIAL_PERIOD_SHARE * min(inner_sizes)
    ]


def _read_named_periods(rows: Rows, per: str | None, X: Any) -> tuple[Ints, list[str]]:
    """Number the rows' periods from 0, as an alert budget divides them, and name the periods."""
    if not isinstance(per, str | None):
        raise InputError(
            f"per must be a word, but it is a {type(per).__name__}.",
            f"Give one of {', '.join(UNITS)} with time=, or the name of a column of X.",
        )
    row_numbers = with_rule_columns(rows, MaxAlerts(1, per), X).period
    assert row_numbers is not None
    numbers, first_rows, period, row_counts = np.unique(
        row_numbers, return_index=True, return_inverse=True, return_counts=True
    )
    if per is None:
        return period, [_ALL_ROWS]

    follows_time = per in UNITS and rows.dated
    values = None if follows_time else checks.as_array(frames.column_or_values(X, per))[first_rows]
    if values is None or holds_dates(values):
        names = [period_name(number, per if per in UNITS else "day") for number in numbers.tolist()]
    elif values.dtype.kind in "iuf":
        return period, disclosure.period_names(values.tolist(), row_counts.tolist())
    elif disclosure.holds_ids(per, len(values)) and not _spell_dates(values):
        return period, [f"#{place}" for place in range(1, len(values) + 1)]
    else:
        names = [str(value) for value in values]
    return period, [
        name if count >= disclosure.LEAST_ROWS else f"#{place}"
        for place, (name, count) in enumerate(zip(names, row_counts, strict=True), start=1)
    ]


def _spell_dates(texts: Any) -> bool:
    """Tell whether all these texts are days such as 2025-01-31, of which a year has many."""
    try:
        for text in texts:
            dt.datetime.strptime(str(text), "%Y-%m-%d")
    except ValueError:
        return False
    return True


def _refuse_entities_of_a_sample(rows: Rows) -> None:
    """Refuse rows whose entities can't be put on the population's scale."""
    if rows.sampled:
        raise InputError(
            "The top entities can't be found in a sample. An entity's highest score may be in a "
            "row that was dropped, and no keep rate tells how many entities are missing.",
            "Give all the rows, or drop top_by to count rows.",
            cli="Give all the rows, or drop --top-by to count rows.",
        )
    if rows.weight is not None and (rows.weight != 1).any():
        raise InputError(
            "The top entities can't be found among weighted rows. A weight says how many times a "
            "row counts, and not how many entities it stands for.",
            "Drop sample_weight, or drop top_by to count rows.",
            cli="Drop --weight, or drop --top-by to count rows.",
        )


def _read_entities(values: Any, row_count: int) -> Ints:
    """Number the rows' entities from 0. A row that has none is an entity of its own."""
    if not hasattr(values, "to_native"):
        name = display_name(values, "top_by")
        values = checks.as_array(values)
        checks.one_per_row(values, row_count, name)
    codes, texts = Column("top_by", values).categories()
    checks.one_per_row(codes, row_count, "top_by")
    # Values that differ only in the spaces around them have two codes, and one text.
    _, entity_of_code = np.unique(np.array(texts, str), return_inverse=True)
    is_known = codes != MISSING_CODE
    entity = len(texts) + np.arange(row_count)
    entity[is_known] = entity_of_code[codes[is_known]]
    return entity


def describe_top(top: TopK) -> str:
    """Name a cap, as in "top 100 per day, by card"."""
    text = f"top {top.k:,}"
    if top.per:
        text += f" per {top.per}"
    return f"{text}, by {top.by}" if top.by else text


def top_summary(top: TopK) -> str:
    """Write the figures of all the periods together in one line."""

    def figure(name: str) -> str:
        text = f"{getattr(top, name):.4g}"
        return f"{text} ({_range_text(top.intervals[name])})" if top.intervals else text

    title = "mean precision" if len(top.periods) > 1 else "precision"
    return f"In the {describe_top(top)}: {title} {figure('precision')}, recall {figure('recall')}."


def top_text(top: TopK) -> str:
    """Write the summary, and each period's figures if the periods are few enough to read."""
    if len(top.periods) == 1:
        return top_summary(top)
    if len(top.periods) > _MOST_PERIODS_IN_TEXT:
        precisions = [period.precision for period in top.periods]
        return (
            f"{top_summary(top)}\nThe precision of the {len(top.periods):,} periods runs from "
            f"{min(precisions):.3g} to {max(precisions):.3g}. The page and the JSON list them."
        )
    lines = [
        [
            period.name,
            *(f"{round(count, 1):,g}" for count in (period.events, period.alerts, period.caught)),
            f"{period.precision:.3f}",
            _range_text(period.intervals["precision"]) if period.intervals else "",
            f"{period.recall:.3f}" if period.events else "",
        ]
        for period in top.periods
    ]
    header = [str(top.per), "events", "alerts", "caught", "precision", "95% interval", "recall"]
    return f"{top_summary(top)}\n{text_table(header, lines)}"


def _range_text(interval: Interval) -> str:
    low, high = interval
    return f"{low:.3f} to {high:.3f}"
