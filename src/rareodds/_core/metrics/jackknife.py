"""The interval of a difference in average precision, where rows come in groups.

A few groups then hold most of the highest scores, however many groups there are. Leaving one out
moves the precision by more than its derivative says, and the variance rests on those few. So the
variance is the jackknife's, and the quantile is Student's with Satterthwaite's degrees of freedom.
"""

import numpy as np
from scipy.special import stdtrit

from rareodds._core.metrics import estimates
from rareodds._core.metrics.intervals import TINY_DIVISOR, average_precision_derivative
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._support.types import Floats, Ints

# So many of the most influential groups are really left out, which bounds the time. Each of the
# others has under a thirtieth of the squared influences, and its derivative serves.
_GROUPS_LEFT_OUT = 30


def paired_half_width(first: RankedRows, second: RankedRows, groups: Ints) -> float:
    """Half the width of the 95% interval of two models' difference in average precision."""
    changes = changes_by_group(second, groups) - changes_by_group(first, groups)
    squares = changes[np.bincount(groups) > 0] ** 2
    count, variance = len(squares), float(squares.sum())
    if count < 2:
        return np.nan
    if variance == 0:
        return 0.0
    variance_of_variance = count * float(squares.var(ddof=1))
    freedom = min(2 * variance**2 / max(variance_of_variance, TINY_DIVISOR), count - 1)
    return float(stdtrit(freedom, 0.975) * np.sqrt(variance))


def changes_by_group(ranked: RankedRows, groups: Ints) -> Floats:
    """For each group, the average precision of all the rows minus that of the other groups."""
    y, weight, ranking = ranked.rows.y, ranked.rows.population_weight(), ranked.ranking
    value = estimates.average_precision(ranking)
    steps_reached = np.searchsorted(ranking.steps, ranked.p, "right")
    derivative = average_precision_derivative(ranked, value, steps_reached)
    changes = np.asarray(np.bincount(groups, weight * derivative), float)

    def weight_by_step(index: Ints) -> Floats:
        """The weight of these rows, by the highest step that flags them."""
        sums = np.bincount(steps_reached[index], weight[index], len(ranking.steps) + 1)
        return np.asarray(sums[1:], float)

    all_events, all_rows = weight_by_step(np.flatnonzero(y)), weight_by_step(np.arange(len(y)))
    most_influential = np.argsort(-np.abs(changes))[:_GROUPS_LEFT_OUT]
    their_rows = np.flatnonzero(np.isin(groups, most_influential))
    for group in most_influential:
        members = their_rows[groups[their_rows] == group]
        events = all_events - weight_by_step(members[y[members]])
        # Without any event the average precision is undefined, so the derivative has to serve.
        if events.any():
            tp = np.cumsum(events[::-1])[::-1]
            flagged = np.cumsum((all_rows - weight_by_step(members))[::-1])[::-1]
            changes[group] = value - events @ (tp / np.maximum(flagged, TINY_DIVISOR)) / tp[0]
    return changes
