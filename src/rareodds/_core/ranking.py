"""One sort of the scores, from which the exact confusion counts at any threshold follow."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.threads import dot
from rareodds._core.types import Floats, Rate


@dataclass(frozen=True)
class Side:
    """One class's scores in ascending order, with one weight for all or one each."""

    scores: Floats
    weight: Rate
    #: Where each entry is the sum of several rows: how many, and their squared weights.
    merged: Floats | None = None
    squares: Floats | None = None

    @classmethod
    def sort(cls, scores: Floats, weight: Rate, *sums: Floats) -> "Side":
        """Sort a class, which may happen in place. Rows of no weight are left out."""
        if not isinstance(weight, np.ndarray):
            scores.sort()
            return cls(scores, weight)
        order = np.argsort(scores)
        order = order if weight.all() else order[weight[order] > 0]
        return cls(scores[order], weight[order], *(each[order] for each in sums))

    @cached_property
    def total(self) -> float:
        """The weight of the class."""
        return float(self.at_or_above(-np.inf))

    def at_or_above(self, cut: Any) -> Floats:
        """The weight of the rows that each cut flags."""
        return self._from(np.searchsorted(self.scores, cut), self._weights)

    def above(self, cut: Any) -> Floats:
        """The weight of the rows that score more than each cut."""
        return self._from(np.searchsorted(self.scores, cut, "right"), self._weights)

    def squares_at_or_above(self, cut: Any) -> Floats:
        """The sum of squared weights, which is the variance of `at_or_above`."""
        return self._from(np.searchsorted(self.scores, cut), self._squares)

    def rows_at_or_above(self, cut: Any) -> Floats:
        """How many actual rows each cut flags."""
        return self._from(np.searchsorted(self.scores, cut), self._rows)

    def weight_near(self, cut: Any) -> Floats:
        """The weight that one more flagged row would probably have."""
        start = np.maximum(np.searchsorted(self.scores, cut) - 20, 0)
        return self._from(start, self._weights) / self._from(start, self._rows)

    def sum_scores(self, edges: Floats) -> Floats:
        """The weighted sum of the scores between each edge and the next."""
        parts = [slice(a, b) for a, b in itertools.pairwise(np.searchsorted(self.scores, edges))]
        if isinstance(self.weight, np.ndarray):
            return np.array([dot(self.scores[part], self.weight[part]) for part in parts])
        return np.asarray(np.array([self.scores[part].sum() for part in parts]) * self.weight)

    def _from(self, start: Any, tail: Rate) -> Floats:
        """The sum from each position on, given those sums or else the value of every row."""
        if isinstance(tail, np.ndarray):
            return np.asarray(tail[start])
        return np.asarray((len(self.scores) - start) * float(tail))

    @cached_property
    def _weights(self) -> Rate:
        return _tail_sums(self.weight)

    @cached_property
    def _squares(self) -> Rate:
        return _tail_sums(self.weight**2 if self.squares is None else self.squares)

    @cached_property
    def _rows(self) -> Rate:
        return _tail_sums(1.0 if self.merged is None else self.merged)


def _tail_sums(values: Rate) -> Rate:
    if not isinstance(values, np.ndarray):
        return values
    # Summed from the top, so that the few flagged rows don't drown in the rounding of the rest.
    tail = np.zeros(len(values) + 1)
    np.cumsum(values[::-1], out=tail[-2::-1])
    return tail


@dataclass(frozen=True)
class Ranking:
    """Both classes, sorted and weighted to the population. A row is flagged at ``p >= cut``."""

    pos: Side
    neg: Side

    @classmethod
    def of(cls, rows: Rows, p: Floats) -> "Ranking":
        """Sort the rows' scores."""
        y, others = rows.y, ~rows.y
        rate = rows.keep_rate[others] if isinstance(rows.keep_rate, np.ndarray) else rows.keep_rate
        up: Rate = 1.0 if rows.weight is None else rows.weight[y]
        down: Rate = 1 / rate if rows.weight is None else rows.weight[others] / rate
        sums = [each for each in (rows.merged, rows.squares) if each is not None]
        sides = ((y, up), (others, down))
        return cls(*(Side.sort(p[own], w, *(each[own] for each in sums)) for own, w in sides))

    @property
    def total(self) -> float:
        """The weight of all rows."""
        return self.pos.total + self.neg.total

    @property
    def prevalence(self) -> float:
        """The event's share of the population."""
        return self.pos.total / self.total

    def counts(self, cut: Any) -> tuple[Floats, Floats]:
        """True and false positives at each cut."""
        return self.pos.at_or_above(cut), self.neg.at_or_above(cut)

    @cached_property
    def steps(self) -> Floats:
        """The positives' distinct scores, ascending: the only cuts at which recall changes."""
        return np.unique(self.pos.scores)

    @cached_property
    def step_counts(self) -> tuple[Floats, Floats, Floats]:
        """At each step: the positives' weight on it, and the true and false positives."""
        tp, fp = self.counts(self.steps)
        return tp - np.append(tp[1:], 0), tp, fp

    def cut_within(self, alerts: Any) -> Floats:
        """The lowest score that flags no more than each weight; infinite where none does."""
        alerts = np.asarray(alerts, float) * (1 + 1e-12)
        best = np.full(alerts.shape, np.inf)
        for side in (self.pos, self.neg):
            last = len(side.scores) - 1
            low, high = np.zeros(alerts.shape, int), np.full(alerts.shape, last + 1)
            while (low < high).any():
                middle = (low + high) // 2
                fits = sum(self.counts(side.scores[np.minimum(middle, last)])) <= alerts
                low = np.where(fits, low, np.minimum(middle + 1, high))
                high = np.where(fits, middle, high)
            if last >= 0:
                found = np.where(low <= last, side.scores[np.minimum(low, last)], np.inf)
                best = np.minimum(best, found)
        return best

    def threshold_for(self, cut: float) -> float:
        """A threshold that flags the rows that `cut` does, midway to the next lower score.

        No rounding of a score or of the threshold can then flip a row.
        """
        lower = 0.0
        for side in (self.pos, self.neg):
            if at := int(np.searchsorted(side.scores, cut)):
                lower = max(lower, float(side.scores[at - 1]))
        middle = (lower + min(cut, 1.0)) / 2
        if middle > lower:
            return middle
        return float(np.nextafter(lower, 2) if cut > lower else cut)
