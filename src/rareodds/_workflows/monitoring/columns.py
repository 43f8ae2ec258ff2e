"""Counting a column's values in its bins, and telling whether it has drifted."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from rareodds._core.drift import Shares, is_unstable, jumps, psi
from rareodds._core.types import Array, Floats, Ints
from rareodds._features.bins import HOURS, MISSING, NEW, OTHER, ColumnBins, hours_of
from rareodds._features.columns import Column
from rareodds._features.feature import Feature

# New values are counted singly up to here, so that memory stays flat on a column of ids.
_MOST_NEW = 10_000
# With no profile, a column needs this many rows, all empty, or this share of new values to drift.
_LEAST_ROWS, _LEAST_NEW = 100, 0.05
# Dates that lie within fewer seconds than half a day has say nothing of the hours.
_LEAST_SPAN = 12 * 3600


@dataclass(frozen=True)
class Verdict:
    """A column's shares now and in training, their PSI if there are both, and what they show."""

    now: Floats
    before: Floats | None
    psi: float | None
    drifted: bool


@dataclass(frozen=True)
class WatchedColumn:
    """A feature, its bins, and the new values that it has held so far."""

    feature: Feature
    bins: ColumnBins
    #: The rows from which its levels were learnt, if that is known.
    train_rows: int
    new_values: Counter[str] = field(default_factory=Counter)

    def count(
        self, column: Column, weight: Floats | None, period: Ints, periods: int
    ) -> tuple[Floats, Floats]:
        """For each period, the weight in each bin, and the span of a date as `Tally` holds it."""
        span, width = np.full((periods, 2), np.nan), self.bins.count(self.feature)
        if self.feature.kind == "datetime":
            codes = hours_of(seconds := column.seconds())
            np.fmin.at(span[:, 0], period, seconds)
            np.fmin.at(span[:, 1], period, -seconds)
        elif self.feature.kind == "category":
            codes = self._of_category(column)
        else:
            codes = self.bins.of_numbers(column.numbers())
        cell = codes if periods == 1 else period * width + codes
        return np.bincount(cell, weight, periods * width).reshape(-1, width).astype(float), span

    def _of_category(self, column: Column) -> Array:
        codes, names = column.levels(self.feature.known.verbatim)
        own = self.bins.of_levels(self.feature, names)
        if len(new := np.flatnonzero(own == self.bins.count(self.feature) + NEW)):
            counts = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
            for at in new[counts[new] > 0].tolist():
                if len(self.new_values) < _MOST_NEW or names[at] in self.new_values:
                    self.new_values[names[at]] += int(counts[at])
        return own[codes]

    def verdict(self, weights: Floats, span: Floats, size: float, alpha: float) -> Verdict:
        """Compare these weights, of rows that are worth `size`, with the population's."""
        now = Shares(weights / weights.sum(), size)
        if not self.bins.shares:
            return Verdict(now.of_bins, None, None, self._plainly_broken(now))
        tail_size = self.bins.tail_size if self.bins.edges else None
        before = Shares(self._comparable(now.of_bins, span), self.bins.size, tail_size)
        drifted = is_unstable(before, now, alpha) or bool(jumps(before, now, alpha).any())
        return Verdict(now.of_bins, before.of_bins, psi(before, now), drifted)

    def _comparable(self, now: Floats, span: Floats) -> Floats:
        shares = np.array(self.bins.shares)
        if self.feature.kind == "category":
            # The share of new values is an upper bound, and fewer are no drift.
            spare = max(shares[NEW] - now[NEW], 0)
            shares[[OTHER, NEW]] += spare, -spare
        if self.feature.kind == "datetime" and np.isfinite(span).all():
            # A morning's rows hold no evening, so each hour counts as much as their span has of it.
            met = shares[:HOURS] * (_hours_before(1 - span[1]) - _hours_before(span[0]))
            met = now[:HOURS] if -span.sum() < _LEAST_SPAN else met
            if met.any():
                shares[:HOURS] = met * (shares[:HOURS].sum() / met.sum())
        return shares

    def _plainly_broken(self, now: Shares) -> bool:
        """What can be told with no profile."""
        feature = self.feature
        if now.size < _LEAST_ROWS:
            return False
        # No more of the training rows can have held a value of their own than it has values.
        by_luck = len(feature.values) / max(self.train_rows, _LEAST_ROWS)
        listed = feature.kind == "category" and feature.complete
        return bool(
            now.of_bins[MISSING] == 1 or (listed and now.of_bins[NEW] > _LEAST_NEW + by_luck)
        )


def _hours_before(moment: float) -> Floats:
    """How much of each hour of the day lies between 1970 and this moment."""
    days, hour = divmod(moment / 3600, HOURS)
    return np.asarray(days + np.clip(hour - np.arange(HOURS), 0, 1))
