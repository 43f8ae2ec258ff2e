"""How many negatives to keep, and which."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from rareodds._core import checks
from rareodds._core.errors import InputError
from rareodds._core.types import Bools, Floats, Ints

#: The part of the budget that is spread evenly. It bounds every kept row's weight.
UNIFORM_SHARE = 0.1


@dataclass(frozen=True)
class Budget:
    """The negatives to keep: a share of them, a number per positive, or left to the data."""

    keep: float | None = None
    ratio: float | None = None

    def __post_init__(self) -> None:
        if self.keep is not None and self.ratio is not None:
            raise InputError(
                "Both keep and ratio are given, and each sets the size of the sample.",
                "Pass keep (a share of the negatives) or ratio (negatives per positive).",
                cli="Use --keep (a share of the negatives) or --ratio (negatives per positive).",
            )
        if self.keep is not None:
            checks.share(self.keep, "keep", closed=True)
        if self.ratio is not None:
            checks.positive(self.ratio, "ratio")

    @property
    def automatic(self) -> bool:
        """Whether the data decide."""
        return self.keep is None and self.ratio is None

    def negatives(self, positives: int, available: int) -> int:
        """How many of the available negatives to keep."""
        if self.keep is not None:
            wanted = self.keep * available
        elif self.ratio is not None:
            wanted = self.ratio * positives
        else:
            # More than a few hard negatives per positive add little, and 10,000 rows cost little.
            wanted = max(10_000, min(4 * positives, max(20_000, 2 * positives)))
            if positives + wanted > 0.6 * (positives + available):
                wanted = available
        return int(min(available, max(1, round(wanted))))


def hardness(pilot_p: Any, mean_negative: float) -> Any:
    """What a row's keep rate is proportional to. It averages 1 over the negatives."""
    return (1 - UNIFORM_SHARE) * pilot_p / mean_negative + UNIFORM_SHARE


def priority_level(priority: Floats, count: int) -> float:
    """The level below which exactly `count` priorities lie; infinite if that is all of them.

    A row's priority is its random number over its hardness. Given the other rows, it falls below
    the level with the chance ``min(1, level · hardness)``, so the size is exact and the keep
    rates need no solving (priority sampling: Duffield, Lund and Thorup 2007).
    """
    return float(np.partition(priority, count)[count]) if count < len(priority) else np.inf


def level_for(hard: Floats, share: float, cap: float) -> float:
    """The level that keeps this share of negatives like these, on average."""
    most = cap / float(hard.min())
    if share >= cap:
        return most
    return float(
        scipy.optimize.brentq(lambda level: np.minimum(cap, level * hard).mean() - share, 0, most)
    )


def random_of_each(marked: Bools, most: tuple[int, int], rng: np.random.Generator) -> Ints:
    """The ascending positions of at most so many marked and unmarked rows, drawn at random."""
    sides = np.flatnonzero(marked), np.flatnonzero(~marked)
    chosen = [rng.choice(s, min(len(s), n), False) for s, n in zip(sides, most, strict=True)]
    return np.sort(np.concatenate(chosen))


def spread_of_each(y: Bools, most: int) -> Ints:
    """The ascending positions of at most so many rows of each class, evenly spaced."""
    sides = np.flatnonzero(y), np.flatnonzero(~y)
    return np.sort(np.concatenate([s[:: len(s) // most + 1] for s in sides]))


def in_proportion(size: Floats, count: int) -> tuple[Ints, Floats]:
    """About so many rows, with chances in proportion to their size, and those chances.

    The draw is random, since an even stride would fall in step with a table's hours or weekdays.
    """
    if len(size) <= count:
        return np.arange(len(size)), np.ones(len(size))
    chance = np.minimum(1, size * (count / size.sum()))
    index = np.flatnonzero(np.random.default_rng(len(size)).random(len(size)) < chance)
    return index, chance[index]
