"""Each column's part in a score, carried through the functions that the score goes through."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from rareodds._support.types import Floats

#: A probability of 0 or 1 has no logit, so it is explained as one of about 1e-13 from there.
CERTAIN = 30.0
# Nearer to the base than this, a secant is lost in rounding, and the tangent stands in for it.
_MIN_DISTANCE = 1e-9


@dataclass(frozen=True)
class Contributions:
    """A row's score is `base` plus its `values`, one for each column."""

    base: float
    values: Floats

    @property
    def total(self) -> Floats:
        """Each row's score."""
        return np.asarray(self.base + self.values.sum(axis=1))

    def __add__(self, other: "Contributions") -> "Contributions":
        return Contributions(self.base + other.base, self.values + other.values)

    def scaled(self, factor: float, shift: float = 0.0) -> "Contributions":
        """The contributions to a linear function of the score."""
        return Contributions(factor * self.base + shift, factor * self.values)

    def through(self, function: Callable[[Floats], Any]) -> "Contributions":
        """The contributions to a monotone function of the score.

        A row's values are all multiplied by the slope of the secant from the base to its score,
        so they keep their proportions and add up again.
        """
        base = float(function(np.array([self.base]))[0])
        distance = self.values.sum(axis=1)
        distance = np.where(np.abs(distance) < _MIN_DISTANCE, _MIN_DISTANCE, distance)
        slope = (function(self.base + distance) - base) / distance
        rescaled = Contributions(base, self.values * slope[:, None])
        return rescaled.adding_up_to(function(self.total))

    def adding_up_to(self, score: Floats) -> "Contributions":
        """Share out what rounding has left between total and score, by each value's size."""
        size = np.abs(self.values)
        # The tiny floor spares a row whose values are all 0 a division by 0.
        remainder_per_size = (score - self.total) / size.sum(axis=1).clip(1e-200)
        return Contributions(self.base, self.values + size * remainder_per_size[:, None])

    def among(self, current_names: Sequence[str], wanted_names: Sequence[str]) -> "Contributions":
        """Lay the values out for other columns. A column that has no values here gets zeros."""
        position = {name: index for index, name in enumerate(current_names)}
        with_zeros_last = np.pad(self.values, ((0, 0), (0, 1)))
        wanted = [position.get(name, -1) for name in wanted_names]
        return Contributions(self.base, with_zeros_last[:, wanted])


def mean_of(scores: Sequence[Contributions]) -> Contributions:
    """The contributions to the mean of some scores."""
    return sum(scores[1:], scores[0]).scaled(1 / len(scores))


def finite_logit(p: Floats) -> Floats:
    """The logit, limited to twice `CERTAIN` so that 0 and 1 give finite values."""
    return np.asarray(logit(np.clip(p, 0, 1)).clip(-2 * CERTAIN, 2 * CERTAIN))
