"""Keeping a bounded, weighted part of a stream of rows, whatever its batches."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from rareodds._core.random_numbers import random_by_key
from rareodds._core.rows import Rows
from rareodds._core.sampling import hardness
from rareodds._sampling.priority_reservoir import PriorityReservoir
from rareodds._support.types import Bools, Floats, Ints

#: Whatever a `Thinner`'s user holds about the rows of one batch.
Contents = TypeVar("Contents")

#: Up to this many negatives, none is left out. They take some 50 MB.
MOST_NEGATIVES = 1_000_000


@dataclass(frozen=True)
class _SizedBatch(Generic[Contents]):
    """Some rows of a stream, whose priority is their random number over their size."""

    contents: Contents
    take_contents: Callable[[Contents, Ints], Contents]
    random_numbers: Floats
    size: Floats

    def priority(self) -> Floats:
        # A size of 0 gives an infinite priority, so that such a row is never kept.
        with np.errstate(divide="ignore", invalid="ignore"):
            priority = self.random_numbers / self.size
        priority[self.always_kept()] = np.inf
        return priority

    def always_kept(self) -> Bools:
        return np.asarray(self.size == np.inf)

    def take(self, index: Ints) -> "_SizedBatch[Contents]":
        return _SizedBatch(
            self.take_contents(self.contents, index),
            self.take_contents,
            self.random_numbers[index],
            self.size[index],
        )


class Thinner(Generic[Contents]):
    """Keeps `capacity` rows, with chances in proportion to their size.

    Rows of infinite size are all kept besides. `take` selects rows from a batch's contents.
    """

    def __init__(self, capacity: int, take: Callable[[Contents, Ints], Contents]) -> None:
        self._take_contents = take
        self._reservoir: PriorityReservoir[_SizedBatch[Contents]] = PriorityReservoir(
            capacity, slack=capacity
        )

    def add(self, contents: Contents, positions: Ints, size: Floats) -> None:
        """Take in the rows at these positions of the stream."""
        random_numbers = random_by_key(positions, "thinning", 0)
        self._reservoir.add(_SizedBatch(contents, self._take_contents, random_numbers, size))

    def kept(self) -> tuple[list[Contents], Floats]:
        """Return what is left of each batch, and the chance that each of those rows was kept."""
        batches = self._reservoir.kept()
        size = np.concatenate([np.empty(0), *(batch.size for batch in batches)])
        chance = np.minimum(1, self._reservoir.cutoff * size)
        return [batch.contents for batch in batches], chance


@dataclass(frozen=True)
class ScoredRows:
    """Labelled rows, and for each a few numbers, of which the first is its probability."""

    rows: Rows
    values: tuple[Floats, ...]

    def take(self, index: Ints) -> "ScoredRows":
        """Return the rows at these positions."""
        return ScoredRows(self.rows.take(index), tuple(column[index] for column in self.values))


class ScoreThinner:
    """Keeps every event and up to `MOST_NEGATIVES` negatives, preferring hard and heavy ones."""

    def __init__(self, base_rate: float) -> None:
        self._base_rate = base_rate
        self._thinner = Thinner(MOST_NEGATIVES, ScoredRows.take)

    def add(self, batch: ScoredRows, positions: Ints) -> None:
        """Take in the rows at these positions of the stream."""
        p = batch.values[0]
        weight = batch.rows.population_weight()
        size = np.where(batch.rows.y, np.inf, hardness(p, self._base_rate))
        # An event of no weight counts for nothing, and infinity times 0 would be NaN.
        size[weight <= 0] = 0
        self._thinner.add(batch, positions, size * weight)

    def kept(self) -> ScoredRows | None:
        """Return the kept rows, or None if there are none.

        Their keep rates are lowered, so that they stand for all the rows that came.
        """
        batches, chance = self._thinner.kept()
        if len(chance) == 0:
            return None
        rows = Rows.joined([batch.rows for batch in batches])
        if chance.min() < 1:
            rows = rows.thinned(chance)
        if rows.groups is not None:
            rows = replace(rows, groups=np.unique(rows.groups, return_inverse=True)[1])
        pieces_by_column = zip(*(batch.values for batch in batches), strict=True)
        return ScoredRows(rows, tuple(np.concatenate(pieces) for pieces in pieces_by_column))
