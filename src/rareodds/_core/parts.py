"""Dividing rows into parts, so that a statistic of other rows' labels can serve as a feature."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.draws import by_key
from rareodds._core.rows import Rows
from rareodds._core.types import Bools, Floats, Ints

# Four folds, five folds and held-out tenths can all be made of whole twentieths.
_PARTS = 20
# The nearer cross-fitting comes to leaving one row out, the better a tree can read a row's label
# from the dip that its absence leaves.
_INNER_FOLDS = 4


@dataclass(frozen=True)
class Parts:
    """Blocks of time if the rows have one, and else random parts that keep each group whole."""

    seed: int
    count: int = _PARTS
    #: Where each block of time but the first starts.
    starts: Floats | None = None
    gap: float = 0.0

    @classmethod
    def plan(cls, seed: int, event_times: Floats | None, gap: float) -> "Parts":
        """Each block of time holds as many events."""
        if event_times is None:
            return cls(seed)
        later = np.arange(1, _PARTS) / _PARTS
        starts = np.unique(np.quantile(event_times, 1 - later, method="higher"))
        return cls(seed, len(starts) + 1, starts, gap)

    def of(self, rows: Rows, keys: Ints) -> Ints:
        """The part of each of these rows, which `keys` identify."""
        if self.starts is not None:
            assert rows.time is not None
            return np.searchsorted(self.starts, rows.time, side="right")
        units = keys if rows.groups is None else rows.groups
        return (by_key(units, "part", self.seed) * self.count).astype(np.intp)

    def visible(self, held: Bools) -> Bools:
        """Whether a row of one part, the first index, may know the labels of another.

        No row knows its own part, and no row that trains knows a part that is `held` out. Held-out
        rows know as much as they can, so that they are scored as new rows will be.
        """
        if self.starts is not None:
            begins, ends = np.r_[-np.inf, self.starts], np.r_[self.starts, np.inf]
            return np.asarray((ends + self.gap <= begins[:, None]) & ~held)
        inner = np.cumsum(~held) % _INNER_FOLDS
        in_training = (inner[:, None] != inner) & ~held
        return np.where(held[:, None], ~np.eye(self.count, dtype=bool), in_training)
