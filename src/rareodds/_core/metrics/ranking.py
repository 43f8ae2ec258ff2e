"""One sort of the scores, from which the exact confusion counts at any threshold follow."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rareodds._core.rows import Rows
from rareodds._support.threads import dot
from rareodds._support.types import Bools, Floats, Rate

# The weight of one more row is judged from the flagged rows and so many just below the cutoff.
_NEIGHBOURS = 20
# An alert budget is raised by this share, so that rounding can't exclude a row that just fits.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class SortedScores:
    """One class's scores in ascending order, with one weight for all or one each."""

    scores: Floats
    weight: Rate
    #: Where each entry is the sum of several rows: how many, and their squared weights.
    merged: Floats | None = None
    squares: Floats | None = None

    @classmethod
    def sort(
        cls,
        scores: Floats,
        weight: Rate,
        merged: Floats | None = None,
        squares: Floats | None = None,
    ) -> "SortedScores":
        """Sort a class, which may happen in place. Rows of no weight are left out."""
        if not isinstance(weight, np.ndarray):
            scores.sort()
            return cls(scores, weight)
        order = np.argsort(scores)
        if not weight.all():
            order = order[weight[order] > 0]
        return cls(scores[order], weight[order], _take(merged, order), _take(squares, order))

    @cached_property
    def total(self) -> float:
        """The weight of the class."""
        return float(self.at_or_above(-np.inf))

    def at_or_above(self, cutoff: Any) -> Floats:
        """The weight of the rows that each cutoff flags."""
        return self._sum_from(np.searchsorted(self.scores, cutoff), self._weight_tails)

    def above(self, cutoff: Any) -> Floats:
        """The weight of the rows that score more than each cutoff."""
        return self._sum_from(np.searchsorted(self.scores, cutoff, "right"), self._weight_tails)

    def squares_at_or_above(self, cutoff: Any) -> Floats:
        """The sum of squared weights, which is the variance of `at_or_above`."""
        return self._sum_from(np.searchsorted(self.scores, cutoff), self._square_tails)

    def rows_at_or_above(self, cutoff: Any) -> Floats:
        """How many actual rows each cutoff flags."""
        return self._sum_from(np.searchsorted(self.scores, cutoff), self._row_tails)

    def weight_near(self, cutoff: Any) -> Floats:
        """The weight that one more flagged row would probably have."""
        start = np.maximum(np.searchsorted(self.scores, cutoff) - _NEIGHBOURS, 0)
        return self._sum_from(start, self._weight_tails) / self._sum_from(start, self._row_tails)

    def sum_scores(self, edges: Floats) -> Floats:
        """The weighted sum of the scores between each edge and the next."""
        bounds = np.searchsorted(self.scores, edges)
        ranges = [slice(start, end) for start, end in itertools.pairwise(bounds)]
        if isinstance(self.weight, np.ndarray):
            return np.array([dot(self.scores[rows], self.weight[rows]) for rows in ranges])
        return np.asarray(np.array([self.scores[rows].sum() for rows in ranges]) * self.weight)

    def _sum_from(self, start: Any, tails: Rate) -> Floats:
        """The sum of some value over the rows from each position on. See `_tail_sums`."""
        if isinstance(tails, np.ndarray):
            return np.asarray(tails[start])
        return np.asarray((len(self.scores) - start) * float(tails))

    @cached_property
    def _weight_tails(self) -> Rate:
        return _tail_sums(self.weight)

    @cached_property
    def _square_tails(self) -> Rate:
        return _tail_sums(self.weight**2 if self.squares is None else self.squares)

    @cached_property
    def _row_tails(self) -> Rate:
        return _tail_sums(1.0 if self.merged is None else self.merged)


def _take(values: Floats | None, index: Any) -> Floats | None:
    return None if values is None else values[index]


def _tail_sums(values: Rate) -> Rate:
    """The sum from each position on, and a final 0. A value that all rows share stays as it is."""
    if not isinstance(values, np.ndarray):
        return values
    # Summed from the top, so that the few flagged rows don't drown in the rounding of the rest.
    tail = np.zeros(len(values) + 1)
    np.cumsum(values[::-1], out=tail[-2::-1])
    return tail


@dataclass(frozen=True)
class Ranking:
    """The events (`pos`) and the negatives (`neg`), sorted and weighted to the population.

    A cutoff flags the rows with ``p >= cutoff``.
    """

    pos: SortedScores
    neg: SortedScores

    @classmethod
    def of(cls, rows: Rows, p: Floats) -> "Ranking":
        """Sort the rows' scores."""
        negatives = ~rows.y
        keep_rate = rows.keep_rate
        if isinstance(keep_rate, np.ndarray):
            keep_rate = keep_rate[negatives]

        def sort_class(in_class: Bools, rate: Rate | None) -> SortedScores:
            weight: Rate = 1.0 if rows.weight is None else rows.weight[in_class]
            if rate is not None:
                weight = weight / rate
            merged, squares = _take(rows.merged, in_class), _take(rows.squares, in_class)
            return SortedScores.sort(p[in_class], weight, merged, squares)

        return cls(pos=sort_class(rows.y, None), neg=sort_class(negatives, keep_rate))

    @property
    def total(self) -> float:
        """The weight of all rows."""
        return self.pos.total + self.neg.total

    @property
    def prevalence(self) -> float:
        """The event's share of the population."""
        return self.pos.total / self.total

    def counts(self, cutoff: Any) -> tuple[Floats, Floats]:
        """True and false positives at each cutoff."""
        return self.pos.at_or_above(cutoff), self.neg.at_or_above(cutoff)

    @cached_property
    def steps(self) -> Floats:
        """The events' distinct scores, ascending: the only cutoffs at which recall changes."""
        return np.unique(self.pos.scores)

    @cached_property
    def step_counts(self) -> tuple[Floats, Floats, Floats]:
        """At each of `steps`: the weight of the events that score just that, then tp and fp."""
        tp, fp = self.counts(self.steps)
        return tp - np.append(tp[1:], 0), tp, fp

    def cut_within(self, alerts: Any) -> Floats:
        """The lowest cutoff that flags no more than so many alerts. Infinite where none does."""
        alerts = np.asarray(alerts, float) * (1 + _ROUNDING)
        among_events = self._lowest_score_within(self.pos.scores, alerts)
        among_negatives = self._lowest_score_within(self.neg.scores, alerts)
        return np.minimum(among_events, among_negatives)

    def _lowest_score_within(self, scores: Floats, alerts: Floats) -> Floats:
        """Search one class's scores by bisection, for all the numbers of alerts at once."""
        if len(scores) == 0:
            return np.full(alerts.shape, np.inf)
        last = len(scores) - 1
        low = np.zeros(alerts.shape, int)
        high = np.full(alerts.shape, last + 1)
        while (low < high).any():
            middle = (low + high) // 2
            # A search that has ended may stand past the last score, and must stay where it is.
            fits = sum(self.counts(scores[np.minimum(middle, last)])) <= alerts
            low = np.where(fits, low, np.minimum(middle + 1, high))
            high = np.where(fits, middle, high)
        return np.where(low <= last, scores[np.minimum(low, last)], np.inf)

    def score_below(self, cutoff: float) -> float:
        """The highest score that the cutoff doesn't flag, or 0 if it flags all."""
        highest = 0.0
        for scores in (self.pos.scores, self.neg.scores):
            rows_below = int(np.searchsorted(scores, cutoff))
            if rows_below > 0:
                highest = max(highest, float(scores[rows_below - 1]))
        return highest

    def threshold_for(self, cutoff: float) -> float:
        """A threshold that flags the rows that `cutoff` does, midway to the next lower score.

        No rounding of a score or of the threshold can then flip a row.
        """
        next_lower = self.score_below(cutoff)
        middle = (next_lower + min(cutoff, 1.0)) / 2
        if middle > next_lower:
            return middle
        if cutoff > next_lower:
            # No double lies between the two, or a score of 1 is to stay unflagged.
            return float(np.nextafter(next_lower, np.inf))
        return float(cutoff)
