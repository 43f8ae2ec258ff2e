"""Rules that choose a threshold from the exact confusion counts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.metrics.ranking import Ranking
from rareodds._core.metrics.share_intervals import precision_floor
from rareodds._core.periods import UNITS, PeriodSpan, read_periods
from rareodds._core.rows import Rows
from rareodds._core.thresholds import fresh_rows
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.threshold import RULE_NOT_MET
from rareodds._support.pickling import Picklable
from rareodds._support.types import Floats

# Merits that differ by less are equal but for the order in which weights were summed.
_ROUNDING = 1e-12
# If a floor is out of reach, this share of the best precision will do. The rest costs most recall.
_NEARLY_BEST = 0.98


@dataclass(frozen=True)
class CutoffChoice:
    """The lowest score to flag. If the rule can't be met, `unmet` is the finding that says so."""

    cutoff: float
    unmet: Finding | None = None


@dataclass(frozen=True)
class Rule(Picklable):
    """A way to choose the threshold.

    Rules are public and their methods are not, so other modules use the functions below.
    """

    def _choose(self, ranking: Ranking, periods: PeriodSpan | None) -> CutoffChoice:
        """Find the lowest score to flag."""
        raise NotImplementedError

    def _columns(self) -> list[str]:
        """The columns of X that the rule may read."""
        return []

    def _attach(self, rows: Rows, columns: Mapping[str, Any]) -> Rows:
        """Add what the rule reads to the rows, so that it follows them through any split."""
        return rows


def _best_cutoff(ranking: Ranking, merit: Floats, *, lowest: bool = False) -> float:
    """The ranking's step with the highest merit. Of tied steps, the highest or the `lowest`."""
    best = merit.max()
    ties = np.flatnonzero(merit >= best - _ROUNDING * abs(best))
    step = ties[0] if lowest else ties[-1]
    return float(ranking.steps[step])


@dataclass(frozen=True)
class MaxF(Rule):
    """Choose the threshold with the best F-score.

    Parameters
    ----------
    beta : float, default=1.0
        How many times as much recall counts as precision.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.4, 0.1]
    >>> decision = ro.choose_threshold(y, p, ro.MaxF(beta=2))
    >>> decision.threshold, decision.recall
    (0.5, 1.0)
    """

    beta: float = 1.0

    def __post_init__(self) -> None:
        checks.positive(self.beta, "The F-score's beta")

    def __str__(self) -> str:
        return f"best F{self.beta:g}"

    def _choose(self, ranking: Ranking, periods: PeriodSpan | None) -> CutoffChoice:
        _, tp, fp = ranking.step_counts
        # This is the F-score but for its constant factor, 1 + beta².
        merit = tp / (tp + fp + self.beta**2 * ranking.pos.total)
        return CutoffChoice(_best_cutoff(ranking, merit))


@dataclass(frozen=True)
class MinPrecision(Rule):
    """Choose the threshold with the most recall among those that are precise enough.

    Parameters
    ----------
    precision : float
        The lowest precision to accept, in (0, 1]. It holds on these rows, and on average on fresh
        ones.
    confidence : float, optional
        With a value such as 0.9, the floor must also hold for a lower confidence bound of the
        precision, so that it is seldom missed.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.4, 0.1]
    >>> decision = ro.choose_threshold(y, p, ro.MinPrecision(0.9))
    >>> decision.precision, decision.recall
    (1.0, 0.5)
    """

    precision: float
    confidence: float | None = None

    def __post_init__(self) -> None:
        checks.share(self.precision, "The precision floor", closed=True)
        if self.confidence is not None:
            checks.share(self.confidence, "confidence")

    def __str__(self) -> str:
        text = f"precision of at least {self.precision:g}"
        if self.confidence is not None:
            text += f" with {self.confidence:.0%} confidence"
        return text

    def _choose(self, ranking: Ranking, periods: PeriodSpan | None) -> CutoffChoice:
        precision = fresh_rows.expected_precision(ranking)
        if self.confidence is not None:
            bound = precision_floor(ranking, ranking.steps, self.confidence)
            precision = np.minimum(precision, bound)
        meets_floor = precision >= self.precision - _ROUNDING
        if meets_floor.any():
            # The steps ascend, so the first that meets the floor has the most recall.
            return CutoffChoice(float(ranking.steps[meets_floor.argmax()]))
        step = int(np.argmax(precision >= _NEARLY_BEST * precision.max()))
        cutoff = float(ranking.steps[step])
        recall = float(ranking.pos.at_or_above(cutoff)) / ranking.pos.total
        unmet = RULE_NOT_MET.finding(rule=self, precision=precision[step], recall=recall)
        return CutoffChoice(cutoff, unmet)


@dataclass(frozen=True)
class MinRecall(Rule):
    """Choose the most precise threshold among those that flag enough of the events.

    Parameters
    ----------
    recall : float
        The lowest recall to accept, in (0, 1]. It holds on these rows, and on average on fresh
        ones.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.4, 0.1]
    >>> decision = ro.choose_threshold(y, p, ro.MinRecall(0.9))
    >>> decision.recall, round(decision.precision, 2)
    (1.0, 0.67)
    """

    recall: float

    def __post_init__(self) -> None:
        checks.share(self.recall, "The recall floor", closed=True)

    def __str__(self) -> str:
        return f"recall of at least {self.recall:g}"

    def _choose(self, ranking: Ranking, periods: PeriodSpan | None) -> CutoffChoice:
        _, tp, fp = ranking.step_counts
        meets_floor = fresh_rows.expected_recall(ranking) >= self.recall - _ROUNDING
        merit = np.where(meets_floor, tp / (tp + fp), 0)
        return CutoffChoice(_best_cutoff(ranking, merit, lowest=True))


@dataclass(frozen=True)
class MaxAlertRate(Rule):
    """Flag as many rows as fit within a share of the population. Ties are never split.

    Parameters
    ----------
    rate : float
        The largest share of the population to flag, in (0, 1].

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.4, 0.1]
    >>> decision = ro.choose_threshold(y, p, ro.MaxAlertRate(0.5))
    >>> decision.alert_rate
    0.4
    """

    rate: float

    def __post_init__(self) -> None:
        checks.share(self.rate, "The alert rate", closed=True)

    def __str__(self) -> str:
        return f"alerts on at most {100 * self.rate:g}% of rows"

    def _choose(self, ranking: Ranking, periods: PeriodSpan | None) -> CutoffChoice:
        return CutoffChoice(fresh_rows.cutoff_for_budget(ranking, self.rate * ranking.total))


@dataclass(frozen=True)
class MaxAlerts(Rule):
    """Flag as many rows as fit within a number of alerts in the average period.

    Parameters
    ----------
    count : float
        The most alerts in the average period.
    per : str, optional
        "hour", "day", "week" or "month" of the rows' time, or else a column of X that names each
        row's period. Without it, `count` is for all the rows together.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [1, 0, 1, 0], [0.9, 0.8, 0.6, 0.4]
    >>> days = ["2025-01-01", "2025-01-01", "2025-01-02", "2025-01-02"]
    >>> ro.choose_threshold(y, p, ro.MaxAlerts(1, per="day"), time=days).alerts_per_period
    {'mean': 1.0, 'median': 1.0, 'worst': 2.0}
    """

    count: float
    per: str | None = None

    def __post_init__(self) -> None:
        checks.positive(self.count, "The number of alerts")

    def __str__(self) -> str:
        text = f"at most {self.count:,g} alerts"
        if self.per:
            text += f" per {self.per}"
        return text

    def _columns(self) -> list[str]:
        return [self.per] if self.per else []

    def _attach(self, rows: Rows, columns: Mapping[str, Any]) -> Rows:
        if self.per is None:
            return replace(rows, period=np.zeros(len(rows), np.intp))
        if self.per not in columns and not (self.per in UNITS and rows.dated):
            raise InputError(
                f"Alerts are counted per {self.per!r}, but no column has that name, and it is not "
                f"a unit ({', '.join(UNITS)}) of a time column with dates.",
                "Name a column of X, or pass time=.",
                cli="Name a column in --per, or add --time COL.",
            )
        unit = self.per if self.per in UNITS and rows.dated else None
        return replace(rows, period=read_periods(rows, self.per, columns), period_unit=unit)

    def _choose(self, ranking: Ranking, periods: PeriodSpan | None) -> CutoffChoice:
        assert periods is not None
        alerts_on_these_rows = self.count * periods.count * periods.coverage
        return CutoffChoice(fresh_rows.cutoff_for_budget(ranking, alerts_on_these_rows))


@dataclass(frozen=True)
class Costs(Rule):
    """Choose the threshold with the lowest total cost of mistakes.

    With two numbers the threshold is the cheapest on the rows given. With a column, each row has
    its own threshold, ``false_positive / (false_positive + false_negative)``, which needs
    calibrated probabilities.

    Parameters
    ----------
    false_positive : float or str
        The cost of a false alert, or the name of the column of X that holds it.
    false_negative : float or str
        The cost of a missed event, or the name of the column of X that holds it.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.4, 0.1]
    >>> decision = ro.choose_threshold(y, p, ro.Costs(false_positive=5, false_negative=100))
    >>> decision.threshold, decision.cost
    (0.5, 5.0)
    """

    false_positive: float | str
    false_negative: float | str

    def __post_init__(self) -> None:
        for kind, cost in (("positive", self.false_positive), ("negative", self.false_negative)):
            if not isinstance(cost, str):
                checks.positive(cost, f"The cost of a false {kind}")

    def __str__(self) -> str:
        false_alert = _cost_text(self.false_positive)
        missed_event = _cost_text(self.false_negative)
        return f"lowest cost ({false_alert} per false alert, {missed_event} per missed event)"

    def _columns(self) -> list[str]:
        return [
            cost for cost in (self.false_positive, self.false_negative) if isinstance(cost, str)
        ]

    def _attach(self, rows: Rows, columns: Mapping[str, Any]) -> Rows:
        false_alert, missed_event = costs_per_row(self, len(rows), columns)
        return replace(rows, false_positive_cost=false_alert, false_negative_cost=missed_event)

    def _choose(self, ranking: Ranking, periods: PeriodSpan | None) -> CutoffChoice:
        _, tp, fp = ranking.step_counts
        # The saving is against flagging nothing, which an infinite cutoff does.
        saving = float(self.false_negative) * tp - float(self.false_positive) * fp
        if saving.max() > 0:
            return CutoffChoice(_best_cutoff(ranking, saving))
        return CutoffChoice(np.inf)


def _cost_text(cost: float | str) -> str:
    return cost if isinstance(cost, str) else f"{cost:g}"


def choose_cutoff(rule: Rule, ranking: Ranking, periods: PeriodSpan | None) -> CutoffChoice:
    """Apply the rule to sorted scores."""
    return rule._choose(ranking, periods)  # noqa: SLF001


def costs_per_row(rule: Costs, count: int, columns: Mapping[str, Any]) -> tuple[Floats, Floats]:
    """Each row's cost of a false alert, and of a miss."""

    def read(cost: float | str) -> Floats:
        if not isinstance(cost, str):
            return np.broadcast_to(float(cost), count)
        if cost not in columns:
            raise InputError(
                f"The costs are read from a column {cost!r}, and X has none.",
                "Pass a table with that column as X.",
            )
        return checks.amounts(columns[cost], count, f"Column {cost!r}")

    return read(rule.false_positive), read(rule.false_negative)


def rule_or_none(threshold: Rule | float | None) -> Rule | None:
    """The rule, or None for a threshold that is simply a number."""
    return threshold if isinstance(threshold, Rule) else None


def budget_period(rule: Rule | float | None) -> str | None:
    """What an alert budget is counted in, such as "day"."""
    return rule.per if isinstance(rule, MaxAlerts) else None


def has_threshold_per_row(rule: Rule | float) -> bool:
    """Whether costs from a column give each row a threshold of its own."""
    return isinstance(rule, Costs) and bool(rule_columns(rule))


def worth_flagging(p: Any, false_positive: Any, false_negative: Any) -> Any:
    """Whether missing a row is expected to cost at least as much as a false alert on it."""
    return (p * false_negative >= (1 - p) * false_positive) & (false_negative > 0)


def attach_rule_columns(rule: Rule | float | None, rows: Rows, columns: Mapping[str, Any]) -> Rows:
    """Add the periods or costs that the rule reads to the rows."""
    return rule._attach(rows, columns) if isinstance(rule, Rule) else rows  # noqa: SLF001


def rule_columns(rule: Rule | float | None) -> list[str]:
    """The names of the columns that the rule may read."""
    return rule._columns() if isinstance(rule, Rule) else []  # noqa: SLF001


def with_columns(
    rule: Rule | float, cost: Callable[[str], str], period: Callable[[str], str]
) -> Rule | float:
    """The same rule with its columns renamed: by `cost` for costs, and by `period` for periods."""

    def renamed(value: float | str) -> float | str:
        return cost(value) if isinstance(value, str) else value

    if isinstance(rule, Costs):
        return Costs(renamed(rule.false_positive), renamed(rule.false_negative))
    if isinstance(rule, MaxAlerts) and rule.per:
        return replace(rule, per=period(rule.per))
    return rule
