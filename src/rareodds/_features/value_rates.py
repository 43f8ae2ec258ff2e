"""The table by which a model reads a column of many values."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rareodds._core.types import Array


@dataclass(frozen=True, eq=False)
class ValueRates:
    """Each value's lift and its share of the population, as 32-bit floats."""

    values: tuple[str, ...]
    lift: Array
    share: Array

    #: What a value gets that is not in the table.
    UNSEEN: ClassVar[tuple[float, float]] = (1.0, 0.0)

    def at(self, positions: Array) -> list[Array]:
        """The lifts and the shares at these positions, of which NaN is a new value.

        Each ends with a NaN, for the rows whose value is missing.
        """
        new = np.isnan(positions)
        index = np.where(new, 0, positions).astype(np.intp)
        return [
            np.append(np.where(new, unseen, known[index]), np.nan).astype(np.float32)
            for known, unseen in zip((self.lift, self.share), self.UNSEEN, strict=True)
        ]

    def of_value(self, at: int | None) -> tuple[float, float]:
        """The same for one value that is not missing."""
        return self.UNSEEN if at is None else (self.lift.item(at), self.share.item(at))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.values, self.lift, self.share)
