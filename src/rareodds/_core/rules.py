"""Rules that choose a threshold from the exact confusion counts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.bounds import precision_floor
from rareodds._core.errors import InputError
from rareodds._core.periods import UNITS, Periods, read_periods
from rareodds._core.ranking import Ranking
from rareodds._core.results import to_plain
from rareodds._core.rows import Rows
from rareodds._core.types import Floats

# Merits that differ by less are equal but for the order in which weights were summed.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Choice:
    """The lowest score to flag. If the rule can't be met, `unmet` says what can."""

    cut: float
    unmet: str | None = None


@dataclass(frozen=True)
class Rule:
    """A way to choose the threshold.

    Rules are public and their methods are not, so other modules use the functions below.
    """

    def _choose(self, ranking: Ranking, periods: Periods | None) -> Choice:
        raise NotImplementedError

    def _columns(self) -> list[str]:
        """The columns of X that the rule may read."""
        return []

    def _attach(self, rows: Rows, columns: Mapping[str, Any]) -> Rows:
        """Add what the rule reads to the rows, so that it follows them through any split."""
        return rows


def _best(ranking: Ranking, merit: Floats, *, lowest: bool = False) -> float:
    ties = np.flatnonzero(merit >= merit.max() - _ROUNDING * abs(merit.max()))
    return float(ranking.steps[ties[0 if lowest else -1]])


@dataclass(frozen=True)
class MaxF(Rule):
    """The best F-beta, where recall counts `beta` times as much as precision."""

    beta: float = 1.0

    def __post_init__(self) -> None:
        checks.positive(self.beta, "The F-score's beta")

    def __str__(self) -> str:
        return f"best F{self.beta:g}"

    def _choose(self, ranking: Ranking, periods: Periods | None) -> Choice:
        _, tp, fp = ranking.step_counts
        return Choice(_best(ranking, tp / (tp + fp + self.beta**2 * ranking.pos.total)))


@dataclass(frozen=True)
class MinPrecision(Rule):
    """The most recall at a precision of at least `precision`.

    With `confidence`, such as 0.9, the floor must hold for a lower confidence bound of the
    precision. Use it on sampled rows, where a handful of false positives stand for hundreds.
    """

    precision: float
    confidence: float | None = None

    def __post_init__(self) -> None:
        checks.share(self.precision, "The precision floor", closed=True)
        if self.confidence is not None:
            checks.share(self.confidence, "confidence")

    def __str__(self) -> str:
        sure = "" if self.confidence is None else f" with {self.confidence:.0%} confidence"
        return f"precision of at least {self.precision:g}{sure}"

    def _choose(self, ranking: Ranking, periods: Periods | None) -> Choice:
        _, tp, fp = ranking.step_counts
        precision = tp / (tp + fp)
        if self.confidence is not None:
            precision = precision_floor(ranking, ranking.steps, self.confidence)
        meets = precision >= self.precision - _ROUNDING
        if meets.any():
            return Choice(float(ranking.steps[meets.argmax()]))
        cut = _best(ranking, precision, lowest=True)
        recall = float(ranking.pos.at_or_above(cut)) / ranking.pos.total
        best = f"The best is {precision.max():.3g}, at a recall of {recall:.3g}."
        return Choice(cut, f"No threshold gives a {self}. {best}")


@dataclass(frozen=True)
class MinRecall(Rule):
    """The best precision at a recall of at least `recall`."""

    recall: float

    def __post_init__(self) -> None:
        checks.share(self.recall, "The recall floor", closed=True)

    def __str__(self) -> str:
        return f"recall of at least {self.recall:g}"

    def _choose(self, ranking: Ranking, periods: Periods | None) -> Choice:
        _, tp, fp = ranking.step_counts
        meets = tp / ranking.pos.total >= self.recall - _ROUNDING
        return Choice(_best(ranking, np.where(meets, tp / (tp + fp), 0), lowest=True))


@dataclass(frozen=True)
class MaxAlertRate(Rule):
    """As many alerts as fit within a share `rate` of the population. Ties are never split."""

    rate: float

    def __post_init__(self) -> None:
        checks.share(self.rate, "The alert rate", closed=True)

    def __str__(self) -> str:
        return f"alerts on at most {100 * self.rate:g}% of rows"

    def _choose(self, ranking: Ranking, periods: Periods | None) -> Choice:
        return Choice(float(ranking.cut_within(self.rate * ranking.total)))


@dataclass(frozen=True)
class MaxAlerts(Rule):
    """As many alerts as fit within `count` in the average period.

    `per` is "hour", "day", "week" or "month" of the rows' time, or else a column of X that names
    each row's period. Without it, `count` is for all the rows together.
    """

    count: float
    per: str | None = None

    def __post_init__(self) -> None:
        checks.positive(self.count, "The number of alerts")

    def __str__(self) -> str:
        return f"at most {self.count:,g} alerts" + (f" per {self.per}" if self.per else "")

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
        return replace(rows, period=read_periods(rows, self.per, columns))

    def _choose(self, ranking: Ranking, periods: Periods | None) -> Choice:
        assert periods is not None
        return Choice(float(ranking.cut_within(self.count * periods.count * periods.coverage)))


@dataclass(frozen=True)
class Costs(Rule):
    """The lowest total cost of mistakes.

    Each cost is a number, or the name of a column of X. With two numbers the threshold is the
    cheapest on the rows given. With a column, each row has its own cut: it is flagged when
    ``p >= false_positive / (false_positive + false_negative)``, which needs calibrated
    probabilities.
    """

    false_positive: float | str
    false_negative: float | str

    def __post_init__(self) -> None:
        for kind, cost in (("positive", self.false_positive), ("negative", self.false_negative)):
            if not isinstance(cost, str):
                checks.positive(cost, f"The cost of a false {kind}")

    def __str__(self) -> str:
        alert, miss = (c if isinstance(c, str) else f"{c:g}" for c in vars(self).values())
        return f"lowest cost ({alert} per false alert, {miss} per missed event)"

    def _columns(self) -> list[str]:
        return [c for c in (self.false_positive, self.false_negative) if isinstance(c, str)]

    def _attach(self, rows: Rows, columns: Mapping[str, Any]) -> Rows:
        alert, miss = costs_per_row(self, len(rows), columns)
        return replace(rows, false_positive_cost=alert, false_negative_cost=miss)

    def _choose(self, ranking: Ranking, periods: Periods | None) -> Choice:
        _, tp, fp = ranking.step_counts
        saving = float(self.false_negative) * tp - float(self.false_positive) * fp
        return Choice(_best(ranking, saving) if saving.max() > 0 else np.inf)


def choose_cut(rule: Rule, ranking: Ranking, periods: Periods | None) -> Choice:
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


def budget_period(rule: Rule | float | None) -> str | None:
    """What an alert budget is counted in, such as "day"."""
    return rule.per if isinstance(rule, MaxAlerts) else None


def cuts_by_row(rule: Rule | float) -> bool:
    """Whether each row has a cut of its own, so that there is no one threshold."""
    return isinstance(rule, Costs) and bool(rule_columns(rule))


def worth_flagging(p: Any, false_positive: Any, false_negative: Any) -> Any:
    """Whether missing a row is expected to cost at least as much as a false alert on it."""
    return (p * false_negative >= (1 - p) * false_positive) & (false_negative > 0)


def read_rule(threshold: Any) -> Rule | float:
    """Check a `threshold` argument: "f1", a probability or a rule."""
    if isinstance(threshold, Rule):
        return threshold
    if isinstance(threshold, str) and threshold == "f1":
        return MaxF()
    return read_threshold(threshold)


def read_threshold(threshold: Any) -> float:
    """Check a threshold that is no rule."""
    # A threshold that flags nothing may lie one rounding step above 1.
    if checks.is_number(threshold) and 0 <= threshold <= np.nextafter(1, 2):
        return float(threshold)
    raise InputError(
        f"The threshold can't be {threshold!r}.",
        'Give a probability in [0, 1], "f1", or a rule such as MinPrecision(0.9).',
        cli="Give a probability in [0, 1].",
    )


def attach(rule: Rule | float, rows: Rows, columns: Mapping[str, Any]) -> Rows:
    """Add the periods or costs that the rule reads to the rows."""
    return rule._attach(rows, columns) if isinstance(rule, Rule) else rows  # noqa: SLF001


def rule_columns(rule: Rule | float) -> list[str]:
    """The names of the columns that the rule may read."""
    return rule._columns() if isinstance(rule, Rule) else []  # noqa: SLF001


def with_columns(
    rule: Rule | float, cost: Callable[[str], str], period: Callable[[str], str]
) -> Rule | float:
    """The same rule, with other names for the columns of its costs and of its period."""
    if isinstance(rule, Costs):
        alert, miss = (cost(c) if isinstance(c, str) else c for c in vars(rule).values())
        return Costs(alert, miss)
    if isinstance(rule, MaxAlerts) and rule.per:
        return replace(rule, per=period(rule.per))
    return rule


_RULES = {
    rule.__name__: rule for rule in (MaxF, MinPrecision, MinRecall, MaxAlertRate, MaxAlerts, Costs)
}


def rule_to_dict(rule: Rule | float) -> dict[str, Any]:
    """Write a rule as plain values."""
    if not isinstance(rule, Rule):
        return {"name": "fixed", "threshold": rule}
    values = {field.name: to_plain(getattr(rule, field.name)) for field in fields(rule)}
    return {"name": type(rule).__name__, **values}


def rule_from_dict(stored: Mapping[str, Any]) -> Rule | float:
    """Undo `rule_to_dict`."""
    if stored["name"] == "fixed":
        return read_rule(stored["threshold"])
    rule = _RULES[stored["name"]]
    return read_rule(rule(**{field.name: stored[field.name] for field in fields(rule)}))
