"""The folds by which target encoding keeps a row's own label out of its features."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.random_numbers import random_by_key
from rareodds._core.rows import Rows
from rareodds._support.types import Bools, Floats, Ints

# Four folds, five folds and held-out tenths can all be made of whole twentieths.
_ENCODING_FOLDS = 20
# The nearer cross-fitting comes to leaving one row out, the better a tree can read a row's label
# from the dip that its absence leaves.
_INNER_FOLDS = 4


@dataclass(frozen=True)
class EncodingFolds:
    """Blocks of time if the rows have one, and else random subsets that keep each group whole."""

    seed: int
    count: int = _ENCODING_FOLDS
    #: Where each block of time but the first starts.
    starts: Floats | None = None
    #: The time that labels take to arrive.
    gap: float = 0.0

    @classmethod
    def plan(cls, seed: int, event_times: Floats | None, gap: float) -> "EncodingFolds":
        """Plan random folds, or blocks of time that hold equal numbers of events."""
        if event_times is None:
            return cls(seed)
        share_after_start = np.arange(1, _ENCODING_FOLDS) / _ENCODING_FOLDS
        starts = np.unique(np.quantile(event_times, 1 - share_after_start, method="higher"))
        return cls(seed, len(starts) + 1, starts, gap)

    def of(self, rows: Rows, keys: Ints) -> Ints:
        """The encoding fold of each of these rows, which `keys` identify."""
        if self.starts is not None:
            assert rows.time is not None
            return np.searchsorted(self.starts, rows.time, side="right")
        units = keys if rows.groups is None else rows.groups
        return (random_by_key(units, "part", self.seed) * self.count).astype(np.intp)

    def visible(self, held_out: Bools) -> Bools:
        """A matrix of whether the rows of fold i may be encoded with the labels of fold j.

        No row sees its own fold, and no row that trains sees a fold that is held out. Held-out
        rows see as much as they can, so that they are scored as new rows will be.
        """
        trains = ~held_out
        if self.starts is not None:
            begins = np.r_[-np.inf, self.starts]
            ends = np.r_[self.starts, np.inf]
            labels_have_arrived = ends + self.gap <= begins[:, None]
            return np.asarray(labels_have_arrived & trains)
        inner_fold = np.cumsum(trains) % _INNER_FOLDS
        seen_in_training = (inner_fold[:, None] != inner_fold) & trains
        every_other_fold = ~np.eye(self.count, dtype=bool)
        return np.where(held_out[:, None], every_other_fold, seen_in_training)
