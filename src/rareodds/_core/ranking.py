"""One sort of the scores, from which the exact confusion counts at any threshold follow."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.types import Floats, Rate


@dataclass(frozen=True)
class Side:
    """One class's scores in ascending order, with one weight for all or one each."""

    scores: Floats
    weight: Rate

    @classmethod
    def sort(cls, scores: Floats, weight: Rate) -> "Side":
        """Sort a class, which may happen in place. Rows of no weight are left out."""
        if not isinstance(weight, np.ndarray):
            scores.sort()
            return cls(scores, weight)
        scores, weight = scores[weight > 0], weight[weight > 0]
        order = np.argsort(scores)
        return cls(scores[order], weight[order])

    @cached_property
    def total(self) -> float:
        """The weight of the class."""
        return float(self.at_or_above(-np.inf))

    def at_or_above(self, cut: Any) -> Floats:
        """The weight of the rows that each cut flags."""
        return self._from(np.searchsorted(self.scores, cut), self.weight, "_tail")

    def above(self, cut: Any) -> Floats:
        """The weight of the rows that score more than each cut."""
        return self._from(np.searchsorted(self.scores, cut, "right"), self.weight, "_tail")

    def squares_at_or_above(self, cut: Any) -> Floats:
        """The sum of squared weights, which is the variance of `at_or_above`."""
        weight = self.weight if isinstance(self.weight, np.ndarray) else self.weight**2
        return self._from(np.searchsorted(self.scores, cut), weight, "_squared_tail")

    def rows_at_or_above(self, cut: Any) -> Floats:
        """How many actual rows each cut flags."""
        return self._from(np.searchsorted(self.scores, cut), 1.0, "")

    def weight_near(self, cut: Any) -> Floats:
        """The weight that one more flagged row would probably have."""
        if not isinstance(self.weight, np.ndarray):
            return np.full(np.shape(cut), self.weight)
        start = np.maximum(np.searchsorted(self.scores, cut) - 20, 0)
        return np.asarray(self._tail[start] / (len(self.scores) - start))

    def sum_scores(self, edges: Floats) -> Floats:
        """The weighted sum of the scores between each edge and the next."""
        at = np.searchsorted(self.scores, edges)
        if isinstance(self.weight, np.ndarray):
            sums = [self.scores[a:b] @ self.weight[a:b] for a, b in itertools.pairwise(at)]
            return np.array(sums)
        sums = [self.scores[a:b].sum() for a, b in itertools.pairwise(at)]
        return np.array(sums) * self.weight

    def _from(self, start: Any, weight: Rate, table: str) -> Floats:
        if isinstance(weight, np.ndarray):
            return np.asarray(getattr(self, table)[start])
        return np.asarray((len(self.scores) - start) * float(weight))

    @cached_property
    def _tail(self) -> Floats:
        return _tail_sums(np.asarray(self.weight))

    @cached_property
    def _squared_tail(self) -> Floats:
        return _tail_sums(np.square(self.weight))


def _tail_sums(values: Floats) -> Floats:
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
        return cls(Side.sort(p[y], up), Side.sort(p[others], down))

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
                low, high = (
                    np.where(fits, low, np.minimum(middle + 1, high)),
                    np.where(fits, middle, high),
                )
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
