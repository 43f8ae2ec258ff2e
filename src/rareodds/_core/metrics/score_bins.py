"""Scores that were summed over narrow ranges elsewhere, as weighted rows."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.rows import Rows
from rareodds._support.types import Bools, Floats, Ints

#: The ranges are so narrow that the odds within one differ by a thousandth at most.
BINS_PER_LOGIT = 1024


@dataclass(frozen=True)
class ScoreBins:
    """One entry for each class in each range. Keys rise with the scores."""

    #: The number of the entry's range.
    key: Ints
    y: Bools
    #: The number of rows, and the sums of their weights, squared weights and weighted scores.
    count: Ints
    weight: Floats
    squares: Floats
    weighted_scores: Floats
    #: The lowest and the highest score among the entry's rows.
    lowest: Floats
    highest: Floats

    def rows(self) -> Rows:
        """Each entry as one row that stands for many."""
        return Rows(self.y, self.weight, merged=self.count.astype(float), squares=self.squares)

    def scores(self) -> Floats:
        """Each entry's mean score. Where all its scores are equal, it is exactly that score."""
        return np.clip(self.weighted_scores / self.weight, self.lowest, self.highest)

    def error_bounds(self) -> dict[str, float]:
        """How far the ranking metrics can move under any order within the ranges."""
        # The ranges are numbered from the highest scores down.
        _, range_index = np.unique(-self.key, return_inverse=True)
        events = np.bincount(range_index, self.weight * self.y)
        negatives = np.bincount(range_index, self.weight * ~self.y)
        lowest = np.ones(len(events))
        highest = np.zeros(len(events))
        np.minimum.at(lowest, range_index, self.lowest)
        np.maximum.at(highest, range_index, self.highest)
        # A range of one score is a true tie, and has no order that could be lost.
        unordered_events = np.where(lowest < highest, events, 0)

        tp = np.cumsum(events)
        fp = np.cumsum(negatives)
        # At best a range's events all come before its negatives, and at worst all after them.
        best_precision = tp / np.maximum(tp + fp - negatives, 1e-300)
        earlier_tp = tp - events
        alerts = earlier_tp + fp
        worst_precision = np.where(alerts == 0, 1.0, earlier_tp / np.maximum(alerts, 1e-300))
        precision_range = best_precision - worst_precision
        return {
            "roc_auc": float(unordered_events @ negatives / (tp[-1] * fp[-1])),
            "average_precision": float(unordered_events @ precision_range / tp[-1]),
        }
