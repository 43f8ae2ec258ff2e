"""Confidence bounds for a share of two weighted counts, which hold down to counts of zero."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from rareodds._core.metrics.ranking import Ranking, SortedScores
from rareodds._support.types import Floats


class WeightedCount(NamedTuple):
    """A sum of rows' weights. Each field is one number, or an array for many such sums."""

    total: Any
    variance: Any
    #: The weight that one more row would have.
    row_weight: Any

    def at(self, index: Any) -> "WeightedCount":
        """One of many counts."""
        return WeightedCount(self.total[index], self.variance[index], self.row_weight[index])


def share_quantile(
    part: WeightedCount,
    rest: WeightedCount,
    quantile: float,
    extra_rows: tuple[float, float] = (0.5, 0.5),
) -> Floats:
    """A quantile of ``part / (part + rest)``, with each count taken as a scaled Poisson one.

    `extra_rows` are added to the two counts: halves give Jeffreys' interval, and (0, 1) gives
    Clopper and Pearson's lower bound. With equal weights both are exactly those.
    """
    part_shape, part_scale = _gamma_shape_and_scale(part, extra_rows[0])
    rest_shape, rest_scale = _gamma_shape_and_scale(rest, extra_rows[1])
    unscaled = betaincinv(part_shape, rest_shape, quantile)
    scaled_part = unscaled * part_scale
    return np.asarray(scaled_part / (scaled_part + (1 - unscaled) * rest_scale))


def _gamma_shape_and_scale(count: WeightedCount, extra_rows: float) -> tuple[Any, Any]:
    """The gamma distribution that has the count's mean and variance, with some rows added."""
    mean = count.total + extra_rows * count.row_weight
    variance = count.variance + extra_rows * count.row_weight**2
    return mean**2 / variance, variance / mean


def share_interval(part: WeightedCount, rest: WeightedCount) -> tuple[float, float]:
    """A 95% interval for ``part / (part + rest)`` that holds the observed share."""
    total = part.total + rest.total
    if total == 0:
        return 0.0, 1.0
    low = float(share_quantile(part, rest, 0.025))
    high = float(share_quantile(part, rest, 0.975))
    observed = float(part.total / total)
    return min(low, observed), max(high, observed)


def precision_floor(ranking: Ranking, cutoffs: Floats, confidence: float) -> Floats:
    """A lower confidence bound of the precision, at cutoffs that flag some event."""
    tp = _flagged_count(ranking.pos, cutoffs)
    fp = _flagged_count(ranking.neg, cutoffs)
    return share_quantile(tp, fp, 1 - confidence, extra_rows=(0, 1))


def _flagged_count(class_scores: SortedScores, cutoffs: Floats) -> WeightedCount:
    return WeightedCount(
        total=class_scores.at_or_above(cutoffs),
        variance=class_scores.squares_at_or_above(cutoffs),
        row_weight=class_scores.weight_near(cutoffs),
    )
