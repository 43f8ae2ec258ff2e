"""Sums over the rows of a period, which are all that is kept of a stream."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from rareodds._core.draws import by_key
from rareodds._core.rows import Rows
from rareodds._core.types import Bools, Floats, Ints
from rareodds._workflows.monitoring.labels import EVENT, NEGATIVE, PENDING

#: The rows that a sum is taken over.
ALL, LABELLED = (NEGATIVE, EVENT, PENDING), (NEGATIVE, EVENT)
# With so many counters, a sum of squares by group is told to within about 6%.
_COUNTERS = 512


class Sum(IntEnum):
    """With w a row's weight in the population, and p its probability."""

    ROWS = 0
    W = 1
    WP = 2
    WW = 3
    WWP = 4
    WWPP = 5
    #: The variance of events less their expectation, from chance and from the sampling.
    VARIANCE = 6


@dataclass(frozen=True)
class Tally:
    """The tallies of two periods add up to that of both."""

    #: By what is known of the label, by flag, and by `Sum`.
    cells: Floats
    #: For each column, the weight in each bin.
    bins: list[Floats]
    #: The weight at each of the score's knots.
    score: Floats
    #: For each date column, its lowest value and the negative of its highest.
    spans: Floats
    #: With groups, sketches of the weights and of the residuals. Else empty.
    sketches: Floats

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.cells + other.cells,
            [own + more for own, more in zip(self.bins, other.bins, strict=True)],
            self.score + other.score,
            np.fmin(self.spans, other.spans),
            self.sketches + other.sketches,
        )

    def by_flag(self, what: Sum, states: tuple[int, ...] = ALL) -> Floats:
        """The sum over the rows that passed, and over those that were flagged."""
        return np.asarray(self.cells[list(states), :, what].sum(axis=0))

    def total(self, what: Sum, states: tuple[int, ...] = ALL) -> float:
        """The sum over both."""
        return float(self.by_flag(what, states).sum())

    @property
    def size(self) -> float:
        """The independent rows that these are worth, at worst: if a group's rows are all alike."""
        by_group = np.square(self.sketches[:1]).sum()
        return self.total(Sum.W) ** 2 / max(self.total(Sum.WW), float(by_group))

    @property
    def group_effect(self) -> float:
        """How many times the groups multiply the variance of the events."""
        events = self.total(Sum.WW, (EVENT,)) - 2 * self.total(Sum.WWP, (EVENT,))
        alone = events + self.total(Sum.WWPP, LABELLED)
        return max(1.0, float(np.square(self.sketches[1:]).sum()) / alone) if alone > 0 else 1.0


@dataclass(frozen=True)
class WatchedRows:
    """A batch. In `rows`, one whose label is pending is no event."""

    positions: Ints
    rows: Rows
    states: Ints
    p: Floats
    flagged: Bools


def cell_sums(batch: WatchedRows, weight: Floats, period: Ints, periods: int) -> Floats:
    """`Tally.cells`, for each period."""
    cell, p = (period * len(ALL) + batch.states) * 2 + batch.flagged, batch.p

    def summed(values: Floats | None) -> Floats:
        return np.bincount(cell, values, periods * len(ALL) * 2).astype(float)

    if batch.rows.weight is None and not batch.rows.sampled:
        rows, wp, wwpp = summed(None), summed(p), summed(p * p)
        sums = [rows, rows, wp, rows, wp, wwpp, wp - wwpp]
    else:
        own, expected = 1.0 if batch.rows.weight is None else batch.rows.weight, weight * p
        variance = expected * (own * (1 - p) + (weight - own) * p)
        terms = [None, weight, expected, weight**2, weight * expected, expected**2, variance]
        sums = [summed(each) for each in terms]
    return np.stack(sums, axis=-1).reshape(periods, len(ALL), 2, len(Sum))


def sketches(batch: WatchedRows, weight: Floats, period: Ints, periods: int) -> Floats:
    """For each period, counters whose squares add up to about those of the groups' sums.

    Each group adds to one counter, with a sign of its own (Alon, Matias and Szegedy 1999).
    """
    if batch.rows.groups is None:
        return np.zeros((periods, 0, _COUNTERS))
    place = (by_key(batch.rows.groups, "sketch", 0) * 2 * _COUNTERS).astype(np.intp)
    counter, signed = period * _COUNTERS + place // 2, weight * (place % 2 * 2 - 1)
    residual = (batch.rows.y - batch.p) * (batch.states != PENDING)
    each = [np.bincount(counter, own, periods * _COUNTERS) for own in (signed, signed * residual)]
    return np.stack([own.reshape(periods, _COUNTERS) for own in each], axis=1).astype(float)
