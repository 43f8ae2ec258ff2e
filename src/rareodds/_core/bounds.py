"""Confidence bounds for a share of two weighted counts, which hold down to counts of zero."""

from typing import Any

import numpy as np
from scipy.special import betaincinv

from rareodds._core.ranking import Ranking
from rareodds._core.types import Floats

#: A weighted count: its sum, its variance, and the weight that one more row would have.
Count = tuple[Any, Any, Any]


def share_quantile(
    part: Count, rest: Count, level: float, extra: tuple[float, float] = (0.5, 0.5)
) -> Floats:
    """A quantile of ``part / (part + rest)``, with each count taken as a scaled Poisson one.

    `extra` rows are added to each count: halves give Jeffreys' interval, and (0, 1) gives
    Clopper and Pearson's lower bound. With equal weights both are exactly those.
    """
    shapes, scales = [], []
    for (total, variance, unit), rows in zip((part, rest), extra, strict=True):
        mean, spread = total + rows * unit, variance + rows * unit**2
        shapes.append(mean**2 / spread)
        scales.append(spread / mean)
    q = betaincinv(shapes[0], shapes[1], level)
    return np.asarray(q * scales[0] / (q * scales[0] + (1 - q) * scales[1]))


def share_interval(part: Count, rest: Count) -> tuple[float, float]:
    """A 95% interval for ``part / (part + rest)`` that holds the observed share."""
    low, high = (float(share_quantile(part, rest, level)) for level in (0.025, 0.975))
    if part[0] + rest[0] == 0:
        return 0.0, 1.0
    seen = float(part[0] / (part[0] + rest[0]))
    return min(low, seen), max(high, seen)


def precision_floor(ranking: Ranking, cuts: Floats, confidence: float) -> Floats:
    """A lower confidence bound of the precision at cuts that flag some positive."""
    tp, fp = (
        (side.at_or_above(cuts), side.squares_at_or_above(cuts), side.weight_near(cuts))
        for side in (ranking.pos, ranking.neg)
    )
    return share_quantile(tp, fp, 1 - confidence, extra=(0, 1))
