"""95% intervals from influence functions, which take one pass and no resampling.

A row's influence is its weight times the metric's derivative by that weight. The sum of squared
influences is the metric's variance. With groups, influences are summed by group first. For a
difference between two models, they are subtracted row by row, which pairs them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, stdtrit

from rareodds._core import metrics
from rareodds._core.bounds import Count, share_interval
from rareodds._core.decision import Decision, Scored
from rareodds._core.metrics import Line
from rareodds._core.ranking import Ranking
from rareodds._core.rows import Rows
from rareodds._core.threads import dot
from rareodds._core.types import Bools, Floats, Ints

Interval = tuple[float, float]

#: Each rate is ``part / (part + rest)``. These are the factors of (tp, fp, fn, tn) in the two.
_RATES = {
    "accuracy": ((1, 0, 0, 1), (0, 1, 1, 0)),
    "precision": ((1, 0, 0, 0), (0, 1, 0, 0)),
    "recall": ((1, 0, 0, 0), (0, 0, 1, 0)),
    "specificity": ((0, 0, 0, 1), (0, 1, 0, 0)),
    "f1": ((2, 0, 0, 0), (0, 1, 1, 0)),
    "alert_rate": ((1, 1, 0, 0), (0, 0, 1, 1)),
}
_LOG_SCALE = ("log_loss", "normalized_entropy", "brier", "predicted_over_observed")
_LOGIT_SCALE = ("roc_auc", "average_precision", "prevalence")


class Spread:
    """Turns influences into the half-width of an interval, respecting groups."""

    def __init__(self, rows: Rows) -> None:
        self.groups = rows.groups
        self.weight = rows.population_weight()
        self.squares = self.weight**2 if rows.squares is None else rows.squares
        self.units = rows.counted()[0]
        if rows.groups is not None:
            self.units = int(np.count_nonzero(np.bincount(rows.groups)))

    def variance(self, derivative: Floats) -> float:
        """The variance of a metric that has these derivatives by the rows' weights."""
        if self.groups is None:
            total = dot(derivative**2, self.squares)
        else:
            total = np.square(np.bincount(self.groups, derivative * self.weight)).sum()
        return float(total) * self.units / max(self.units - 1, 1)

    def half_width(self, derivative: Floats) -> float:
        """Half the width of the 95% interval."""
        if self.units < 2:
            return np.nan
        return float(stdtrit(self.units - 1, 0.975) * np.sqrt(self.variance(derivative)))

    def design_effect(self, derivative: Floats) -> float:
        """How many times the groups multiply the variance. Never taken to be below 1."""
        if self.groups is None:
            return 1.0
        alone = float(dot(derivative**2, self.squares))
        return max(1.0, (self.half_width(derivative) / 1.96) ** 2 / alone) if alone else 1.0


def derivatives(
    scored: Scored, values: Mapping[str, float], line: Line | None
) -> Iterator[tuple[str, Floats]]:
    """Each metric's derivative by each row's weight, one array at a time."""
    y, p, ranking = scored.rows.y, scored.p, scored.ranking
    total, rate = ranking.total, ranking.prevalence
    loss = (-np.log(metrics.clipped(np.where(y, p, 1 - p))) - values["log_loss"]) / total
    yield "log_loss", loss
    base = metrics.entropy(rate)
    base_change = (np.where(y, -np.log(rate), -np.log1p(-rate)) - base) / total
    yield "normalized_entropy", (loss - values["normalized_entropy"] * base_change) / base
    del loss, base_change
    yield "brier", ((p - y) ** 2 - values["brier"]) / total
    yield "predicted_over_observed", (p - values["predicted_over_observed"] * y) / ranking.pos.total
    yield "prevalence", (y - rate) / total
    yield from _rank_derivatives(scored, values)
    if line is not None:
        yield from line_derivatives(scored, line)


def _rank_derivatives(scored: Scored, values: Mapping[str, float]) -> Iterator[tuple[str, Floats]]:
    y, p, ranking = scored.rows.y, scored.p, scored.ranking
    mass, tp, fp = ranking.step_counts
    events, others = ranking.pos.total, ranking.neg.total
    reached = np.searchsorted(ranking.steps, p, "right")
    tied = np.append(np.nan, ranking.steps)[reached] == p

    auc = values["roc_auc"]
    above = np.append(tp, 0)[reached] + tied * np.append(0, mass)[reached] / 2
    change = (above / events - auc) / others
    beaten_by = (ranking.neg.at_or_above(p[y]) + ranking.neg.above(p[y])) / 2
    change[y] = (1 - beaten_by / others - auc) / events
    yield "roc_auc", change

    def running(terms: Floats) -> Floats:
        return np.asarray(np.append(0, np.cumsum(mass * terms / (tp + fp) ** 2)) / events)

    change = -running(tp)[reached]
    precision = np.append(0, tp / (tp + fp))[reached[y]]
    change[y] = (precision - values["average_precision"]) / events + running(fp)[reached[y]]
    yield "average_precision", change


def line_derivatives(scored: Scored, line: Line) -> Iterator[tuple[str, Floats]]:
    """The derivatives of the calibration intercept and, where it is defined, the slope."""
    y, weight, z = scored.rows.y, scored.rows.population_weight(), metrics.logits(scored.p)
    q = expit(line.intercept + z)
    yield "calibration_intercept", (y - q) / max(float(dot(weight, q * (1 - q))), 1e-150)
    if np.isfinite(line.slope):
        q = expit(line.own_intercept + line.slope * z)
        bend = weight * q * (1 - q)
        z -= dot(bend, z) / bend.sum()
        yield "calibration_slope", (y - q) * z / max(float(dot(bend, z**2)), 1e-150)


def slope_of(scored: Scored) -> tuple[float, float]:
    """The calibration slope and its standard error, or two NaNs."""
    line = metrics.calibration_line(scored.ranking)
    derivative = dict(line_derivatives(scored, line)).get("calibration_slope")
    if derivative is None:
        return np.nan, np.nan
    return line.slope, Spread(scored.rows).half_width(derivative) / 1.96


def metric_intervals(
    scored: Scored, values: Mapping[str, float], line: Line | None, spread: Spread
) -> dict[str, Interval]:
    """Intervals for the metrics that need no threshold."""
    intervals: dict[str, Interval] = {"calibration_slope": (np.nan, np.nan)}
    scored, spread = _in_order(scored, spread)
    for name, derivative in derivatives(scored, values, line):
        value, half = values[name], spread.half_width(derivative)
        sides = np.array([-half, half])
        if name in _LOG_SCALE and value > 0:
            low, high = value * np.exp(np.minimum(sides / value, 50))
        elif name in _LOGIT_SCALE and 0 < value < 1:
            start = _cautious_precision(scored.ranking) if name == "average_precision" else value
            low, high = expit(logit([start, value]) + sides / (value * (1 - value)))
        else:
            low, high = value + sides
        intervals[name] = float(low), float(high)
    return intervals


def _in_order(scored: Scored, spread: Spread) -> tuple[Scored, Spread]:
    """Rows that differ only in label and score, sorted, so that ranks are found fast."""
    rows, pos, neg = scored.rows, scored.ranking.pos.scores, scored.ranking.neg.scores
    alike = all(each is None for each in (rows.weight, rows.groups, rows.squares))
    if not alike or np.ndim(rows.keep_rate) or len(pos) + len(neg) != len(rows):
        return scored, spread
    rows = replace(rows, y=np.arange(len(rows)) < len(pos))
    return replace(scored, rows=rows, p=np.concatenate([pos, neg])), Spread(rows)


def _cautious_precision(ranking: Ranking) -> float:
    """The average precision with a fraction of one more sampled negative on top.

    A thin sample usually has no negative among the highest scores, which flatters the precision
    there and hides the doubt. The fraction gave 95% coverage across simulated populations.
    """
    mass, tp, fp = ranking.step_counts
    heavier = ranking.neg.weight_near(np.inf) - ranking.pos.weight_near(np.inf)
    return float(mass @ (tp / (tp + fp + 0.4 * max(float(heavier), 0)))) / ranking.pos.total


def _cells(scored: Scored, decision: Decision) -> Ints:
    flagged = scored.flags(decision.threshold)
    return np.asarray(2 * ~flagged + ~scored.rows.y)


def rate_derivatives(scored: Scored, decision: Decision) -> Iterator[tuple[str, Floats]]:
    """Each rate's derivative by each row's weight, at a threshold that stays fixed."""
    cell = _cells(scored, decision)
    counts = np.array([decision.tp, decision.fp, decision.fn, decision.tn])
    for name, factors in _RATES.items():
        part, rest = np.array(factors)
        a, b = part @ counts, rest @ counts
        yield name, ((part * b - rest * a) / max((a + b) ** 2, 1e-150))[cell]


def rate_intervals(scored: Scored, decision: Decision, spread: Spread) -> dict[str, Interval]:
    """Intervals for the rates at a threshold, which hold when few sampled rows are flagged."""
    cell, ranking = _cells(scored, decision), scored.ranking
    counts = np.bincount(cell, spread.weight, 4)
    squares = np.bincount(cell, spread.squares, 4)
    cut = -np.inf if decision.threshold is None else decision.threshold
    units = np.array([float(side.weight_near(cut)) for side in (ranking.pos, ranking.neg)] * 2)
    effects = dict.fromkeys(_RATES, 1.0)
    if spread.groups is not None:
        effects = {k: spread.design_effect(d) for k, d in rate_derivatives(scored, decision)}

    def count(factors: tuple[int, ...], effect: float) -> Count:
        f = np.array(factors)
        return f @ counts, f**2 @ squares * effect, (f * units).max()

    return {
        name: share_interval(count(part, effects[name]), count(rest, effects[name]))
        for name, (part, rest) in _RATES.items()
    }


def event_rate_interval(rows: Rows) -> Interval:
    """An interval for the event's share of some rows' population."""
    spread = Spread(rows)
    weight = spread.weight
    effect = spread.design_effect(rows.y - np.average(rows.y, weights=weight))

    def count(side: Bools, unit: float) -> Count:
        own = weight[side & (weight > 0)]
        return own.sum(), (own @ own) * effect, own.mean() if len(own) else unit

    plain = 1.0 if rows.weight is None else float(rows.weight.mean())
    return share_interval(count(rows.y, plain), count(~rows.y, plain / np.min(rows.keep_rate)))
