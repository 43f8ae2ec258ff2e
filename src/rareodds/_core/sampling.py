"""How many negatives to keep, and which."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from rareodds._core import checks
from rareodds._support.errors import InputError
from rareodds._support.types import Bools, Floats, Ints

#: The part of the budget that is spread evenly. It bounds every kept row's weight.
UNIFORM_SHARE = 0.1

# The default budget keeps at least so many negatives, since they cost little to train on.
_MIN_NEGATIVES = 10_000
# More than a few hard negatives for each event add little.
_NEGATIVES_PER_EVENT = 4
# Past this many negatives, the lower ratio below is enough.
_MANY_NEGATIVES = 20_000
_NEGATIVES_PER_EVENT_IF_MANY = 2
# A sample that would hold more than this share of the rows saves too little, so all are kept.
_MAX_SAMPLE_SHARE = 0.6


@dataclass(frozen=True)
class SampleBudget:
    """The negatives to keep: a share of them, a number per event, or left to the data."""

    keep: float | None = None
    ratio: float | None = None
    #: Where the size is left to the data, the factor on the usual negatives for each event.
    multiple: float = 1.0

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
        """Whether the size of the sample is left to the data."""
        return self.keep is None and self.ratio is None

    def negatives(self, positives: int, available: int) -> int:
        """How many of the available negatives to keep."""
        if self.keep is not None:
            wanted = self.keep * available
        elif self.ratio is not None:
            wanted = self.ratio * positives
        else:
            wanted = _default_negatives(positives, available, self.multiple)
        return int(min(available, max(1, round(wanted))))


def _default_negatives(events: int, available: int, multiple: float) -> int:
    """How many negatives to keep if the user gave no budget."""
    ceiling = max(_MANY_NEGATIVES, _NEGATIVES_PER_EVENT_IF_MANY * events)
    wanted = max(_MIN_NEGATIVES, round(multiple * min(_NEGATIVES_PER_EVENT * events, ceiling)))
    if events + wanted > _MAX_SAMPLE_SHARE * (events + available):
        return available
    return wanted


def hardness(pilot_p: Any, mean_negative: float) -> Any:
    """What a row's keep rate is proportional to. It averages 1 over the negatives.

    `pilot_p` is the pilot's score of the row, and `mean_negative` its mean score of a negative.
    """
    return (1 - UNIFORM_SHARE) * pilot_p / mean_negative + UNIFORM_SHARE


def priority_cutoff(priority: Floats, count: int) -> float:
    """The cutoff below which exactly `count` priorities lie; infinite if that is all of them.

    A row's priority is its random number over its hardness. Given the other rows, it falls below
    the cutoff with the chance ``min(1, cutoff · hardness)``, so the size is exact and the keep
    rates need no solving (priority sampling: Duffield, Lund and Thorup 2007).
    """
    if count >= len(priority):
        return np.inf
    return float(np.partition(priority, count)[count])


def sampling_scale_for(row_hardness: Floats, share: float, cap: float) -> float:
    """The sampling scale that keeps this share of negatives like these, on average."""
    scale_that_caps_all = cap / float(row_hardness.min())
    if share >= cap:
        return scale_that_caps_all

    def excess_share(scale: float) -> float:
        return float(np.minimum(cap, scale * row_hardness).mean() - share)

    return float(scipy.optimize.brentq(excess_share, 0, scale_that_caps_all))


def random_rows_of_each_class(
    marked: Bools, most: tuple[int, int], rng: np.random.Generator
) -> Ints:
    """The ascending positions of at most so many marked and unmarked rows, drawn at random."""
    chosen = []
    for in_class, limit in zip((marked, ~marked), most, strict=True):
        positions = np.flatnonzero(in_class)
        chosen.append(rng.choice(positions, min(len(positions), limit), replace=False))
    return np.sort(np.concatenate(chosen))


def evenly_spaced_rows_of_each_class(y: Bools, most: int) -> Ints:
    """The ascending positions of at most so many rows of each class, evenly spaced."""
    chosen = []
    for in_class in (y, ~y):
        positions = np.flatnonzero(in_class)
        stride = len(positions) // most + 1
        chosen.append(positions[::stride])
    return np.sort(np.concatenate(chosen))


def draw_in_proportion(size: Floats, count: int) -> tuple[Ints, Floats]:
    """Draw about `count` rows in proportion to their size. Return their positions and chances.

    The draw is random, since an even stride would fall in step with a table's hours or weekdays.
    """
    if len(size) <= count:
        return np.arange(len(size)), np.ones(len(size))
    chance = np.minimum(1, size * (count / size.sum()))
    rng = np.random.default_rng(seed=len(size))
    index = np.flatnonzero(rng.random(len(size)) < chance)
    return index, chance[index]
