"""What a cutoff will deliver on fresh rows, once a rule has picked it for its counts on these.

A rule goes down the scores as far as the counts allow. So it stops where they were lucky, most
often just above a negative, and the counts there promise more than fresh rows give. The fewer rows
are flagged, and the more each of them weighs, the larger that bias is.
"""

import numpy as np

from rareodds._core.metrics.ranking import Ranking
from rareodds._core.metrics.top_curve import ROWS_PER_CLASS, TopCurve, effective_rows
from rareodds._support.types import Floats

#: A negative is heavy if it stands for at least so many times the weight of an event.
HEAVY_NEGATIVE_FACTOR = 3
# A table of up to so many rows can be checked by hand, and holds too little to improve on that.
_MOST_ROWS_BY_HAND = 200
# A curve through few rows sees a bend near the top, and one through more is less often lucky. The
# lower of the two counts.
_ROWS_OF_CURVES = (ROWS_PER_CLASS, 10 * ROWS_PER_CLASS)
# With more effective negatives among the alerts, a budget is overrun by under half a percent.
_ENOUGH_NEGATIVES_FOR_BUDGET = 100


def expected_precision(ranking: Ranking) -> Floats:
    """The precision that each of the ranking's steps can be relied on for, on average.

    Counting one more false positive makes up for picking the last step that passes, as it does in
    the knockoff filter (Barber and Candès 2015). But among few false positives that one would rule
    out every high floor. There curves through the highest scores stand in for the counts.
    """
    _, tp, fp = ranking.step_counts
    counted = tp / (tp + fp)
    # Where every event outscores every negative, there is no lucky step to pick.
    is_separated = fp[0] == 0 and not _has_heavy_negatives(ranking)
    if is_separated or _is_counted_by_hand(ranking):
        return counted
    steps = ranking.steps
    expected = tp / (tp + fp + ranking.neg.weight_near(steps))
    has_few_negatives = effective_rows(ranking.neg, steps) < ROWS_PER_CLASS
    if has_few_negatives.any():
        thin_steps = steps[has_few_negatives]
        curves = [TopCurve.fit(ranking, thin_steps[0], rows) for rows in _ROWS_OF_CURVES]
        smooth = np.min([curve.precision(thin_steps) for curve in curves], axis=0)
        expected[has_few_negatives] = np.maximum(expected[has_few_negatives], smooth)
    # A floor must also hold on the rows at hand, whatever the curves say.
    return np.minimum(expected, counted)


def expected_recall(ranking: Ranking) -> Floats:
    """The recall that each of the ranking's steps gives on average.

    A fresh event is as likely to fall into any of the n + 1 gaps that n events leave, so flagging
    k of them gives k / (n + 1). The lowest step counts as 1, since no other would do better.
    """
    _, tp, _ = ranking.step_counts
    if _is_counted_by_hand(ranking):
        return tp / ranking.pos.total
    recall = tp / (ranking.pos.total + ranking.pos.weight_near(ranking.steps))
    recall[0] = 1.0
    return recall


def cutoff_for_budget(ranking: Ranking, alerts: float) -> float:
    """The lowest cutoff that flags no more than so many alerts, here and on average afterwards.

    The row that would overrun the budget is most often a heavy negative. Fresh rows have some of
    its kind above the cutoff too, so room is left for those.
    """
    cutoff = float(ranking.cut_within(alerts))
    if cutoff == np.inf or cutoff <= ranking.neg.scores[0]:
        return cutoff
    event_weight = float(ranking.pos.weight_near(cutoff))
    negative_weight = float(ranking.neg.weight_near(cutoff))
    negatives = effective_rows(ranking.neg, np.array(cutoff))
    is_light = negative_weight < HEAVY_NEGATIVE_FACTOR * event_weight
    if is_light or negatives >= _ENOUGH_NEGATIVES_FOR_BUDGET:
        return cutoff

    # The budget ends within a row, which is drawn in proportion to its weight, and half of that
    # row is beyond it on average. A threshold midway between two rows takes back half a mean row.
    event_rate = TopCurve.fit(ranking, down_to=cutoff).event_rate(cutoff)
    last_row = event_rate * event_weight + (1 - event_rate) * negative_weight
    mean_row = 1 / (event_rate / event_weight + (1 - event_rate) / negative_weight)
    overrun = min((last_row - mean_row) / 2, (1 - event_rate) * alerts / 2)
    with_room = float(ranking.cut_within(alerts - overrun))
    return cutoff if with_room == np.inf else with_room


def _is_counted_by_hand(ranking: Ranking) -> bool:
    """Whether the table is small, and its negatives stand for few others."""
    rows = ranking.pos.rows_at_or_above(-np.inf) + ranking.neg.rows_at_or_above(-np.inf)
    return bool(rows <= _MOST_ROWS_BY_HAND) and not _has_heavy_negatives(ranking)


def _has_heavy_negatives(ranking: Ranking) -> bool:
    """Whether the average negative is heavy."""
    event_weight = ranking.pos.weight_near(-np.inf)
    return bool(ranking.neg.weight_near(-np.inf) >= HEAVY_NEGATIVE_FACTOR * event_weight)
