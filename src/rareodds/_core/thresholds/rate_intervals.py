"""95% intervals for precision, recall and the other rates at a threshold."""

from collections.abc import Iterator

import numpy as np

from rareodds._core.metrics.intervals import TINY_DIVISOR, Interval, VarianceEstimator
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.share_intervals import WeightedCount, share_interval
from rareodds._core.thresholds.decision import Decision, flagged_rows
from rareodds._support.types import Floats, Ints

#: Each rate is ``part / (part + rest)``. These are the factors of (tp, fp, fn, tn) in the two.
_RATES = {
    "accuracy": ((1, 0, 0, 1), (0, 1, 1, 0)),
    "precision": ((1, 0, 0, 0), (0, 1, 0, 0)),
    "recall": ((1, 0, 0, 0), (0, 0, 1, 0)),
    "specificity": ((0, 0, 0, 1), (0, 1, 0, 0)),
    "f1": ((2, 0, 0, 0), (0, 1, 1, 0)),
    "alert_rate": ((1, 1, 0, 0), (0, 0, 1, 1)),
}


def _confusion_cells(ranked: RankedRows, decision: Decision) -> Ints:
    """Each row's position in (tp, fp, fn, tn)."""
    not_flagged = ~flagged_rows(ranked, decision.threshold)
    # The last two cells are the unflagged rows', and the second of each pair is the negatives'.
    cells = np.where(not_flagged, 2, 0)
    cells += ~ranked.rows.y
    return cells


def rate_derivatives(ranked: RankedRows, decision: Decision) -> Iterator[tuple[str, Floats]]:
    """Each rate's derivative by each row's weight, at a threshold that stays fixed."""
    cells = _confusion_cells(ranked, decision)
    counts = np.array([decision.tp, decision.fp, decision.fn, decision.tn])
    for name, factors in _RATES.items():
        part_factors, rest_factors = np.array(factors)
        part = part_factors @ counts
        rest = rest_factors @ counts
        divisor = max((part + rest) ** 2, TINY_DIVISOR)
        derivative_by_cell = (part_factors * rest - rest_factors * part) / divisor
        yield name, derivative_by_cell[cells]


def rate_intervals(
    ranked: RankedRows, decision: Decision, estimator: VarianceEstimator
) -> dict[str, Interval]:
    """Intervals for the rates at a threshold, which hold when few sampled rows are flagged."""
    cells = _confusion_cells(ranked, decision)
    counts = np.bincount(cells, estimator.weight, minlength=4)
    squares = np.bincount(cells, estimator.squares, minlength=4)
    threshold = -np.inf if decision.threshold is None else decision.threshold
    event_weight = float(ranked.ranking.pos.weight_near(threshold))
    negative_weight = float(ranked.ranking.neg.weight_near(threshold))
    row_weights = np.array([event_weight, negative_weight, event_weight, negative_weight])

    design_effects = dict.fromkeys(_RATES, 1.0)
    if estimator.groups is not None:
        for name, derivative in rate_derivatives(ranked, decision):
            design_effects[name] = estimator.design_effect(derivative)

    def count(cell_factors: tuple[int, ...], design_effect: float) -> WeightedCount:
        factors = np.array(cell_factors)
        return WeightedCount(
            total=factors @ counts,
            variance=factors**2 @ squares * design_effect,
            row_weight=(factors * row_weights).max(),
        )

    intervals = {}
    for name, (part, rest) in _RATES.items():
        effect = design_effects[name]
        intervals[name] = share_interval(count(part, effect), count(rest, effect))
    return intervals
