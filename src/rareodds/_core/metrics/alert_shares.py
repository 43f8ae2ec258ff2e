"""The shares of a confusion matrix in any part of the rows, which can be pooled and compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rareodds._core.metrics.intervals import TINY_DIVISOR, Interval, VarianceEstimator
from rareodds._core.metrics.share_intervals import WeightedCount, share_interval, share_quantile
from rareodds._core.rows import Rows
from rareodds._support.types import Bools, Floats

_TP, _FP, _FN, _TN = range(4)
# Each share is ``part / (part + rest)``. These are the cells of the two.
_CELLS = {
    "recall": ([_TP], [_FN]),
    "precision": ([_TP], [_FP]),
    "false_positive_rate": ([_FP], [_TN]),
    "alert_rate": ([_TP, _FP], [_FN, _TN]),
    "event_rate": ([_TP, _FN], [_FP, _TN]),
}


@dataclass(frozen=True)
class Share:
    """One weighted count's share of itself and another."""

    part: WeightedCount
    rest: WeightedCount

    @classmethod
    def pooled(cls, shares: "Sequence[Share]") -> "Share":
        """Add up the counts of one or more sets of rows."""
        return cls(_sum([share.part for share in shares]), _sum([share.rest for share in shares]))

    @property
    def value(self) -> float:
        """The share, which is NaN if both counts are 0."""
        total = self.part.total + self.rest.total
        return float(self.part.total / total) if total else np.nan

    def interval(self) -> Interval:
        """Return the 95% interval."""
        return (np.nan, np.nan) if np.isnan(self.value) else share_interval(self.part, self.rest)

    def bounds(self, error_rate: float) -> Interval:
        """Return Clopper and Pearson's bounds, each of which misses at most at this rate."""
        low, high = 0.0, 1.0
        if self.part.total:
            low = float(share_quantile(self.part, self.rest, error_rate, extra_rows=(0, 1)))
        if self.rest.total:
            high = float(share_quantile(self.part, self.rest, 1 - error_rate, extra_rows=(1, 0)))
        return low, high

    def exceeds(self, other: "Share", odds_ratio: float, error_rate: float) -> bool:
        """Tell whether its odds are so many times those of other rows, and not by chance."""
        if not self.part.total * other.rest.total > odds_ratio * other.part.total * self.rest.total:
            return False
        (low, _), (_, high) = self.bounds(error_rate), other.bounds(error_rate)
        # Newcombe's bound for a difference, from the bounds of its two sides.
        return bool(self.value - other.value > np.hypot(self.value - low, high - other.value))


def _sum(counts: Sequence[WeightedCount]) -> WeightedCount:
    totals, variances, row_weights = zip(*counts, strict=True)
    return WeightedCount(sum(totals), sum(variances), float(np.mean(row_weights)))


@dataclass(frozen=True)
class _Tally:
    """A share as if its rows were independent, and what they show of their dependence."""

    share: Share
    #: How many times the groups multiply the variance, by these rows alone.
    design_effect: float
    #: The most that they could add to that factor, which is a typical group's rows less 1.
    most_added: float = 0.0
    #: The variance that the groups add, and what they would add if each one's rows all agreed.
    added_variance: float = 0.0
    most_added_variance: float = 0.0


def alert_shares(rows: Rows, flagged: Bools) -> dict[str, Share]:
    """Count each share in rows that all have some weight. They may lack a class."""
    return alert_shares_by_part([(rows, flagged)])[0]


def alert_shares_by_part(parts: Sequence[tuple[Rows, Bools]]) -> list[dict[str, Share]]:
    """Count each share in each part, which is some rows and their alerts.

    A part whose few groups all went one way shows nothing of how alike a group's rows are. So that
    correlation is also measured within all the parts together, and the larger design effect holds.
    """
    tallies = [_tallies(rows, flagged) for rows, flagged in parts]
    shares: list[dict[str, Share]] = [{} for _ in parts]
    for name in _CELLS:
        of_share = [of_part[name] for of_part in tallies]
        added = sum(tally.added_variance for tally in of_share)
        most_added = sum(tally.most_added_variance for tally in of_share)
        # Where no rows can show the correlation, a group counts as one observation.
        correlation = min(added / most_added, 1.0) if most_added > 0 else 1.0
        for of_part, tally in zip(shares, of_share, strict=True):
            effect = max(tally.design_effect, 1 + correlation * tally.most_added)
            part, rest = tally.share.part, tally.share.rest
            of_part[name] = Share(_in_groups(part, effect), _in_groups(rest, effect))
    return shares


def _in_groups(count: WeightedCount, design_effect: float) -> WeightedCount:
    """Take a count for fewer and heavier observations, as Korn and Graubard's interval does."""
    total, variance, row_weight = count
    return WeightedCount(total, variance * design_effect, row_weight * design_effect)


def _tallies(rows: Rows, flagged: Bools) -> dict[str, _Tally]:
    estimator = VarianceEstimator(rows)
    cells = np.where(flagged, _TP, _FN) + ~rows.y
    totals = np.bincount(cells, estimator.weight, minlength=4)
    squares = np.bincount(cells, estimator.squares, minlength=4)

    # A row in an empty cell would weigh as much as any other of its class.
    event_weight = (
        1.0 if rows.weight is None else float(np.average(rows.weight, weights=rows.weight))
    )
    negative_weight = event_weight / rows.overall_keep_rate()
    row_weights = np.array([event_weight, negative_weight] * 2)
    # Heavy rows make most of a total, so the mean weight is itself weighted.
    np.divide(squares, totals, out=row_weights, where=totals > 0)

    def count(of_cells: list[int]) -> WeightedCount:
        return WeightedCount(
            totals[of_cells].sum(), squares[of_cells].sum(), row_weights[of_cells].max()
        )

    tallies = {}
    for name, (part, rest) in _CELLS.items():
        share = Share(count(part), count(rest))
        residual_by_cell = np.zeros(4)
        residual_by_cell[part], residual_by_cell[rest] = 1 - share.value, -share.value
        tallies[name] = _tally(
            share, estimator, residual_by_cell[cells], np.isin(cells, part + rest)
        )
    return tallies


def _tally(share: Share, estimator: VarianceEstimator, residual: Floats, counted: Bools) -> _Tally:
    """Measure the dependence of the `counted` rows, which are those of the share's two counts."""
    if estimator.groups is None or not counted.any():
        return _Tally(share, design_effect=1.0)
    groups, weight = estimator.groups[counted], estimator.weight[counted]
    squares = estimator.squares[counted]
    group_squares = float(np.square(np.bincount(groups, weight)).sum())
    most_added = max(group_squares / float(squares.sum()) - 1, 0.0)
    design_effect = estimator.design_effect(residual)
    if groups.min() == groups.max():
        return _Tally(share, design_effect, most_added)

    without_groups = float(residual[counted] ** 2 @ squares)
    with_groups = float(np.square(np.bincount(groups, residual[counted] * weight)).sum())
    # The residuals are from these groups' own share, which takes up one group's worth of variance.
    with_groups /= max(1 - group_squares / float(weight.sum()) ** 2, TINY_DIVISOR)
    added = with_groups - without_groups
    return _Tally(share, design_effect, most_added, added, without_groups * most_added)
