"""Keeping a bounded, weighted part of a stream of rows, whatever its batches."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from rareodds._core.draws import by_key
from rareodds._core.rows import Rows
from rareodds._core.sampling import hardness, priority_level
from rareodds._core.types import Floats, Ints

Portion = TypeVar("Portion")

#: Up to this many negatives, none is left out. They take some 50 MB.
MOST_NEGATIVES = 1_000_000


class Thinner(Generic[Portion]):
    """Keeps `most` rows with chances in proportion to their size, and all of infinite size."""

    def __init__(self, most: int, take: Callable[[Portion, Ints], Portion]) -> None:
        self._most, self._take, self._level = most, take, np.inf
        self._parts: list[tuple[Portion, Floats, Floats]] = []
        self._new_rows = 0

    def add(self, portion: Portion, positions: Ints, size: Floats) -> None:
        """Take in the rows at these positions of the stream."""
        with np.errstate(divide="ignore", invalid="ignore"):
            priority = by_key(positions, "thinning", 0) / size
        self._parts.append(self._admitted(portion, priority, size))
        self._new_rows += len(self._parts[-1][1])
        if self._new_rows > self._most:
            self._shed()

    def kept(self) -> tuple[list[Portion], Floats]:
        """What is left of each portion, and each row's chance of being there."""
        self._shed()
        size = np.concatenate([[], *(size for _, _, size in self._parts)])
        return [portion for portion, _, _ in self._parts], np.minimum(1, self._level * size)

    def _shed(self) -> None:
        drawn = np.concatenate([[], *(own[size < np.inf] for _, own, size in self._parts)])
        self._level, self._new_rows = min(self._level, priority_level(drawn, self._most)), 0
        self._parts = [self._admitted(*part) for part in self._parts]

    def _admitted(
        self, portion: Portion, priority: Floats, size: Floats
    ) -> tuple[Portion, Floats, Floats]:
        kept = np.flatnonzero(priority < self._level)
        return self._take(portion, kept), priority[kept], size[kept]


@dataclass(frozen=True)
class ScoredRows:
    """Labelled rows, and for each a few numbers, of which the first is its probability."""

    rows: Rows
    values: tuple[Floats, ...]

    def take(self, index: Ints) -> "ScoredRows":
        """Select rows."""
        return ScoredRows(self.rows.take(index), tuple(each[index] for each in self.values))


class ScoreThinner:
    """Keeps every event, and of very many negatives the hard ones above all."""

    def __init__(self, base_rate: float) -> None:
        self._base_rate = base_rate
        self._thinner = Thinner(MOST_NEGATIVES, ScoredRows.take)

    def add(self, scored: ScoredRows, positions: Ints) -> None:
        """Take in the rows at these positions of the stream."""
        hard = np.where(scored.rows.y, np.inf, hardness(scored.values[0], self._base_rate))
        weight = scored.rows.population_weight()
        self._thinner.add(scored, positions, np.where(weight > 0, hard, 0) * weight)

    def kept(self) -> ScoredRows | None:
        """The rows, with the keep rates at which they stand for the same. None if none came."""
        parts, chance = self._thinner.kept()
        if not len(chance):
            return None
        rows = Rows.joined([part.rows for part in parts])
        rows = rows.thinned(chance) if chance.min() < 1 else rows
        if rows.groups is not None:
            rows = replace(rows, groups=np.unique(rows.groups, return_inverse=True)[1])
        columns = zip(*(part.values for part in parts), strict=True)
        return ScoredRows(rows, tuple(np.concatenate(each) for each in columns))
