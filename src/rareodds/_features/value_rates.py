"""The table by which a model reads a target-encoded feature."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rareodds._support.pickling import Picklable
from rareodds._support.types import Array


@dataclass(frozen=True, eq=False)
class ValueRates(Picklable):
    """Each category's lift and its share of the population, as 32-bit floats."""

    values: tuple[str, ...]
    lift: Array
    share: Array

    #: The lift and the share of a category that is not in the table.
    UNSEEN: ClassVar[tuple[float, float]] = (1.0, 0.0)

    def lookup_tables(self, positions: Array) -> tuple[Array, Array]:
        """Return the lifts and the shares at these positions, of which NaN is a new category.

        Both arrays end with a further NaN, which the code of a missing value picks.
        """
        is_new = np.isnan(positions)
        index = np.where(is_new, 0, positions).astype(np.intp)
        unseen_lift, unseen_share = self.UNSEEN
        lift = np.append(np.where(is_new, unseen_lift, self.lift[index]), np.nan)
        share = np.append(np.where(is_new, unseen_share, self.share[index]), np.nan)
        return lift.astype(np.float32), share.astype(np.float32)

    def lift_and_share(self, position: int | None) -> tuple[float, float]:
        """Return the lift and the share of one category. A new one has the position None."""
        if position is None:
            return self.UNSEEN
        return self.lift.item(position), self.share.item(position)
