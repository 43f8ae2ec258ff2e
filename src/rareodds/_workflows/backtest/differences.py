"""Paired differences over many periods, whose rows may share the shocks of their time.

An interval is the wider of two. One takes the rows, or their groups, to be independent. The other
takes blocks of time for its observations. It estimates their variance from the differences between
neighbours (von Neumann's estimate), since a plain variance would take a steady trend for noise, and
that trend is just what a backtest looks for.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import stdtrit

from rareodds._core.metrics.intervals import Estimate, VarianceEstimator
from rareodds._core.rows import Rows
from rareodds._support.types import Floats, Ints
from rareodds._workflows.backtest.outcomes import Outcome
from rareodds._workflows.backtest.result import LEAST_EVENTS, POLICIES, REFIT, AnyAgeing
from rareodds._workflows.backtest.scores import Scores
from rareodds._workflows.evaluation.comparison import Difference

# Fewer blocks than this say too little of their own variance, so their periods are cut into parts.
_LEAST_BLOCKS = 6
_HIGHER_IS_BETTER = ("average_precision", "gini")


class PairedIntervals:
    """Turns a difference's derivatives into the half-width of its 95% interval."""

    def __init__(self, periods: Sequence[Scores], rows: Rows) -> None:
        """`rows` are those of the periods, joined."""
        self._by_rows = VarianceEstimator(rows)
        self._block = _blocks_of_time(periods)

    def half_width(self, derivative: Floats) -> float:
        """Return half the width of the interval."""
        by_rows = self._by_rows.half_width(derivative)
        sums = np.bincount(self._block, derivative * self._by_rows.weight)
        blocks = len(sums)
        if blocks < 2:
            return by_rows
        variance = blocks * np.square(np.diff(sums)).mean() / 2
        return max(by_rows, float(stdtrit(blocks - 1, 0.975) * np.sqrt(variance)))


def _blocks_of_time(periods: Sequence[Scores]) -> Ints:
    """Number each row's block, which is its period or a part of it, in the order of time."""
    parts = math.ceil(_LEAST_BLOCKS / len(periods))
    blocks = []
    for place, period in enumerate(periods):
        time = period.rows.time
        assert time is not None
        cuts = np.linspace(time.min(), time.max(), parts + 1)[1:-1]
        blocks.append(place * parts + np.searchsorted(cuts, time))
    return np.unique(np.concatenate(blocks), return_inverse=True)[1]


def policy_differences(
    periods: Sequence[Scores], pooled: Scores, metrics: dict[str, dict[str, Estimate]]
) -> tuple[Difference, ...]:
    """Compare each policy with each simpler one. `metrics` has each policy's, by their names."""
    paired = PairedIntervals(periods, pooled.rows)
    found = []
    for first, second in combinations(reversed(POLICIES), 2):
        for metric, of_first in metrics[first].items():
            of_second = metrics[second][metric]
            difference = of_second.value - of_first.value
            half_width = paired.half_width(of_second.derivative - of_first.derivative)
            winner = None
            if abs(difference) > half_width:
                second_is_better = (difference > 0) == (metric in _HIGHER_IS_BETTER)
                winner = second if second_is_better else first
            interval = (difference - half_width, difference + half_width)
            found.append(Difference(first, second, metric, difference, interval, winner))
    return tuple(found)


def ageing(periods: Sequence[Scores], outcome: Outcome) -> tuple[AnyAgeing, ...]:
    """Measure how much more loss a model of each age had than the period's own model."""
    found = []
    for age in sorted({age for period in periods for age in period.p_by_age}):
        compared = [period for period in periods if age in period.p_by_age]
        scores = Scores.joined(compared).renumbered()
        rows = scores.rows
        if rows.positives < LEAST_EVENTS:
            continue
        weight = rows.population_weight()
        fresh_loss = outcome.family.losses(rows, scores.p[REFIT])
        old_loss = outcome.family.losses(rows, scores.p_by_age[age])
        total = float((weight * fresh_loss).sum())
        if total <= 0:
            # Counts that never vary have a deviance of 0, of which there is no share.
            continue
        ratio = float((weight * old_loss).sum()) / total
        derivative = (old_loss - ratio * fresh_loss) / total
        half_width = PairedIntervals(compared, rows).half_width(derivative)
        extra = ratio - 1
        interval = (extra - half_width, extra + half_width)
        found.append(outcome.ageing(age, len(compared), extra, interval))
    return tuple(found)
