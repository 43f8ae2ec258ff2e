"""The table by which a model reads a column of many values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from rareodds._core.types import Array
from rareodds._features.columns import Column


@dataclass(frozen=True, eq=False)
class ValueRates:
    """Each value's lift and its share of the population, as 32-bit floats."""

    values: tuple[str, ...]
    lift: Array
    share: Array

    #: What a value gets that is not in the table.
    UNSEEN: ClassVar[tuple[float, float]] = (1.0, 0.0)

    def encode(self, column: Column) -> list[Array]:
        """Each row's lift and share. Both are NaN where the value is missing."""
        codes, names = column.levels()
        at = np.array([self._position.get(name, -1) for name in names], np.intp)
        return [
            np.append(np.where(at < 0, unseen, known[at]), np.nan).astype(np.float32)[codes]
            for known, unseen in zip((self.lift, self.share), self.UNSEEN, strict=True)
        ]

    def of_value(self, name: str) -> tuple[float, float]:
        """The same for one value that is not missing."""
        at = self._position.get(name)
        return self.UNSEEN if at is None else (self.lift.item(at), self.share.item(at))

    @cached_property
    def _position(self) -> dict[str, int]:
        return {value: at for at, value in enumerate(self.values)}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.values, self.lift, self.share)
