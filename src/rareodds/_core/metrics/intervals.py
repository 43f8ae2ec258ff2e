"""95% intervals from influence functions, which take one pass and no resampling.

A row's influence is its weight times the metric's derivative by that weight. The sum of squared
influences is the metric's variance. With groups, influences are summed by group first. For a
difference between two models, they are subtracted row by row, which pairs them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit, stdtrit

from rareodds._core.metrics import estimates
from rareodds._core.metrics.estimates import CalibrationLine
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.ranking import Ranking
from rareodds._core.metrics.share_intervals import WeightedCount, share_interval
from rareodds._core.rows import Rows
from rareodds._support.threads import dot
from rareodds._support.types import Bools, Floats, Ints

Interval = tuple[float, float]

# The intervals of these metrics are symmetric in the logarithm, so that they stay above 0.
_LOG_SCALE = ("log_loss", "normalized_entropy", "brier", "predicted_over_observed")
# Those of these shares are symmetric in the logit, so that they stay between 0 and 1.
_LOGIT_SCALE = ("roc_auc", "average_precision", "prevalence")
# A limit on an interval's reach on the log scale, which keeps its end finite.
_MAX_LOG_WIDTH = 50
#: A normal 95% interval reaches so many standard errors to each side.
NORMAL_QUANTILE = 1.96
#: A floor for a divisor that may be 0. The square of the quotient still doesn't overflow.
TINY_DIVISOR = 1e-150
# So much of a sampled negative gave the average precision 95% coverage in simulated populations.
_UNSEEN_NEGATIVES = 0.4


class VarianceEstimator:
    """Turns influences into the half-width of an interval, respecting groups."""

    def __init__(self, rows: Rows) -> None:
        self.groups = rows.groups
        self.weight = rows.population_weight()
        self.squares = self.weight**2 if rows.squares is None else rows.squares
        # Each group is one independent observation, and without groups each row is.
        self.observations, _ = rows.counted()
        if rows.groups is not None:
            self.observations = int(np.count_nonzero(np.bincount(rows.groups)))

    def variance(self, derivative: Floats) -> float:
        """The variance of a metric that has these derivatives by the rows' weights."""
        if self.groups is None:
            total = dot(derivative**2, self.squares)
        else:
            total = np.square(np.bincount(self.groups, derivative * self.weight)).sum()
        return float(total) * self.observations / max(self.observations - 1, 1)

    def quantile(self) -> float:
        """How many standard errors a 95% interval reaches to each side."""
        if self.observations < 2:
            return np.nan
        return float(stdtrit(self.observations - 1, 0.975))

    def half_width(self, derivative: Floats) -> float:
        """Half the width of the 95% interval."""
        return float(self.quantile() * np.sqrt(self.variance(derivative)))

    def design_effect(self, derivative: Floats) -> float:
        """How many times the groups multiply the variance. Never taken to be below 1."""
        if self.groups is None:
            return 1.0
        without_groups = float(dot(derivative**2, self.squares))
        if without_groups == 0:
            return 1.0
        with_groups = (self.half_width(derivative) / NORMAL_QUANTILE) ** 2
        return max(1.0, with_groups / without_groups)


@dataclass(frozen=True)
class Estimate:
    """A metric's value, with its derivative by each row's weight."""

    value: float
    derivative: Floats

    def interval(
        self, variance: VarianceEstimator, lowest: float = -np.inf, highest: float = np.inf
    ) -> Interval:
        """The 95% interval, cut off at the ends of the metric's range."""
        half_width = variance.half_width(self.derivative)
        low, high = np.clip([self.value - half_width, self.value + half_width], lowest, highest)
        return float(low), float(high)


def log_scale_interval(estimate: Estimate, variance: VarianceEstimator) -> Interval:
    """A 95% interval that is symmetric in the logarithm, so that it stays above 0."""
    if estimate.value <= 0:
        return estimate.interval(variance)
    reach = np.minimum(variance.half_width(estimate.derivative) / estimate.value, _MAX_LOG_WIDTH)
    return float(estimate.value * np.exp(-reach)), float(estimate.value * np.exp(reach))


def derivatives(
    ranked: RankedRows, values: Mapping[str, float], line: CalibrationLine | None
) -> Iterator[tuple[str, Floats]]:
    """Each metric's derivative by each row's weight. `values` holds the metrics themselves.

    The arrays are as long as the rows, so they are made one at a time.
    """
    y, p, ranking = ranked.rows.y, ranked.p, ranked.ranking
    yield from _log_loss_derivatives(ranked, values)
    yield "brier", ((p - y) ** 2 - values["brier"]) / ranking.total
    yield "predicted_over_observed", (p - values["predicted_over_observed"] * y) / ranking.pos.total
    yield "prevalence", (y - ranking.prevalence) / ranking.total
    # For each row, the number of the ranking's steps that lie at or below its score.
    steps_reached = np.searchsorted(ranking.steps, p, "right")
    yield "roc_auc", _roc_auc_derivative(ranked, values["roc_auc"], steps_reached)
    yield (
        "average_precision",
        average_precision_derivative(ranked, values["average_precision"], steps_reached),
    )
    del steps_reached
    if line is not None:
        yield from line_derivatives(ranked, line)


def _log_loss_derivatives(
    ranked: RankedRows, values: Mapping[str, float]
) -> Iterator[tuple[str, Floats]]:
    """The derivatives of the log loss, and of its ratio to the base rate's entropy."""
    y, p = ranked.rows.y, ranked.p
    total, base_rate = ranked.ranking.total, ranked.ranking.prevalence
    of_loss = (-np.log(estimates.clipped(np.where(y, p, 1 - p))) - values["log_loss"]) / total
    yield "log_loss", of_loss
    entropy = estimates.entropy(base_rate)
    of_entropy = (np.where(y, -np.log(base_rate), -np.log1p(-base_rate)) - entropy) / total
    yield "normalized_entropy", (of_loss - values["normalized_entropy"] * of_entropy) / entropy


def roc_auc_estimate(ranked: RankedRows) -> Estimate:
    """The ROC AUC by itself."""
    auc = estimates.roc_auc(ranked.ranking)
    steps_reached = np.searchsorted(ranked.ranking.steps, ranked.p, "right")
    return Estimate(auc, _roc_auc_derivative(ranked, auc, steps_reached))


def _roc_auc_derivative(ranked: RankedRows, auc: float, steps_reached: Ints) -> Floats:
    """A row moves the AUC toward the share of the other class that it is rightly ordered with."""
    y, p, ranking = ranked.rows.y, ranked.p, ranked.ranking
    step_events, tp, _ = ranking.step_counts
    events, negatives = ranking.pos.total, ranking.neg.total

    # Every row is first taken for a negative, and the few events are then overwritten.
    is_on_a_step = np.append(np.nan, ranking.steps)[steps_reached] == p
    events_ahead = np.append(tp, 0)[steps_reached]
    events_ahead[is_on_a_step] += step_events[steps_reached[is_on_a_step] - 1] / 2
    derivative: Floats = (events_ahead / events - auc) / negatives

    negatives_ahead = (ranking.neg.at_or_above(p[y]) + ranking.neg.above(p[y])) / 2
    derivative[y] = (1 - negatives_ahead / negatives - auc) / events
    return derivative


def average_precision_derivative(
    ranked: RankedRows, average_precision: float, steps_reached: Ints
) -> Floats:
    """A row changes the precision at each step that flags it. An event also adds its own."""
    y, ranking = ranked.rows.y, ranked.ranking
    step_events, tp, fp = ranking.step_counts
    events = ranking.pos.total

    def summed_over_steps(count: Floats) -> Floats:
        return np.asarray(np.append(0, np.cumsum(step_events * count / (tp + fp) ** 2)) / events)

    # The precision's derivative is -tp / (tp + fp)² by fp, and fp / (tp + fp)² by tp.
    derivative = -summed_over_steps(tp)[steps_reached]
    event_steps = steps_reached[y]
    precision = np.append(0, tp / (tp + fp))[event_steps]
    derivative[y] = (precision - average_precision) / events + summed_over_steps(fp)[event_steps]
    return derivative


def line_derivatives(ranked: RankedRows, line: CalibrationLine) -> Iterator[tuple[str, Floats]]:
    """The derivatives of the calibration intercept and, where it is defined, the slope."""
    y = ranked.rows.y
    weight = ranked.rows.population_weight()
    z = estimates.logits(ranked.p)
    fitted = expit(line.intercept + z)
    information = float(dot(weight, fitted * (1 - fitted)))
    yield "calibration_intercept", (y - fitted) / max(information, TINY_DIVISOR)
    if np.isfinite(line.slope):
        fitted = expit(line.joint_intercept + line.slope * z)
        row_information = weight * fitted * (1 - fitted)
        # Centring the logits makes the slope independent of the intercept.
        z -= dot(row_information, z) / row_information.sum()
        information = float(dot(row_information, z**2))
        yield "calibration_slope", (y - fitted) * z / max(information, TINY_DIVISOR)


def slope_of(ranked: RankedRows) -> tuple[float, float]:
    """The calibration slope and its standard error, or two NaNs."""
    line = estimates.calibration_line(ranked.ranking)
    derivative = dict(line_derivatives(ranked, line)).get("calibration_slope")
    if derivative is None:
        return np.nan, np.nan
    return line.slope, VarianceEstimator(ranked.rows).half_width(derivative) / NORMAL_QUANTILE


def metric_intervals(
    ranked: RankedRows,
    values: Mapping[str, float],
    line: CalibrationLine | None,
    estimator: VarianceEstimator,
) -> dict[str, Interval]:
    """Intervals for the metrics that need no threshold."""
    intervals: dict[str, Interval] = {"calibration_slope": (np.nan, np.nan)}
    if _differ_only_in_label_and_score(ranked):
        ranked = _in_ranking_order(ranked)
        estimator = VarianceEstimator(ranked.rows)
    for name, derivative in derivatives(ranked, values, line):
        half_width = estimator.half_width(derivative)
        intervals[name] = interval_around(name, values[name], half_width, ranked.ranking)
    return intervals


def interval_around(name: str, value: float, half_width: float, ranking: Ranking) -> Interval:
    """A metric's interval, laid out on the scale that keeps it within the metric's range."""
    offsets = np.array([-half_width, half_width])
    if name in _LOG_SCALE and value > 0:
        low, high = value * np.exp(np.minimum(offsets / value, _MAX_LOG_WIDTH))
    elif name in _LOGIT_SCALE and 0 < value < 1:
        lower_centre = value
        if name == "average_precision":
            lower_centre = _cautious_average_precision(ranking)
        low, high = expit(logit([lower_centre, value]) + offsets / (value * (1 - value)))
    else:
        low, high = value + offsets
    return float(low), float(high)


def _differ_only_in_label_and_score(ranked: RankedRows) -> bool:
    """Whether the ranking holds all that the intervals need to know of the rows."""
    rows, ranking = ranked.rows, ranked.ranking
    return (
        rows.weight is None
        and rows.groups is None
        and rows.squares is None
        and np.ndim(rows.keep_rate) == 0
        and len(ranking.pos.scores) + len(ranking.neg.scores) == len(rows)
    )


def _in_ranking_order(ranked: RankedRows) -> RankedRows:
    """The events and then the negatives, each sorted, since sorted scores are looked up faster."""
    event_scores, negative_scores = ranked.ranking.pos.scores, ranked.ranking.neg.scores
    rows = replace(ranked.rows, y=np.arange(len(ranked.rows)) < len(event_scores))
    return replace(ranked, rows=rows, p=np.concatenate([event_scores, negative_scores]))


def _cautious_average_precision(ranking: Ranking) -> float:
    """The average precision with a fraction of one more sampled negative on top.

    A small sample usually has no negative among the highest scores, which flatters the precision
    there and hides the doubt.
    """
    step_events, tp, fp = ranking.step_counts
    extra_weight = ranking.neg.weight_near(np.inf) - ranking.pos.weight_near(np.inf)
    unseen_fp = _UNSEEN_NEGATIVES * max(float(extra_weight), 0)
    return float(step_events @ (tp / (tp + fp + unseen_fp))) / ranking.pos.total


def event_rate_interval(rows: Rows) -> Interval:
    """An interval for the events' share of some rows' population."""
    estimator = VarianceEstimator(rows)
    weight = estimator.weight
    design_effect = estimator.design_effect(rows.y - np.average(rows.y, weights=weight))

    def count(in_class: Bools, row_weight_if_empty: float) -> WeightedCount:
        class_weight = weight[in_class & (weight > 0)]
        return WeightedCount(
            total=class_weight.sum(),
            variance=(class_weight @ class_weight) * design_effect,
            row_weight=class_weight.mean() if len(class_weight) else row_weight_if_empty,
        )

    mean_weight = 1.0 if rows.weight is None else float(rows.weight.mean())
    events = count(rows.y, mean_weight)
    negatives = count(~rows.y, mean_weight / np.min(rows.keep_rate))
    return share_interval(events, negatives)
