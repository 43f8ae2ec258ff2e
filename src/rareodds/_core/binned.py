"""Scores that were summed over narrow ranges elsewhere, as weighted rows."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.types import Bools, Floats, Ints

BINS_PER_LOGIT = 1024


@dataclass(frozen=True)
class ScoreBins:
    """One entry for each class in each range. Keys rise with the scores."""

    key: Ints
    y: Bools
    count: Ints
    weight: Floats
    squares: Floats
    weighted_scores: Floats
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
        _, code = np.unique(-self.key, return_inverse=True)
        pos, neg = (np.bincount(code, self.weight * side) for side in (self.y, ~self.y))
        low, high = np.ones(len(pos)), np.zeros(len(pos))
        np.minimum.at(low, code, self.lowest)
        np.maximum.at(high, code, self.highest)
        unsure = pos * (low < high)
        tp, fp = np.cumsum(pos), np.cumsum(neg)
        best = tp / np.maximum(tp + fp - neg, 1e-300)
        worst = (tp - pos) / np.maximum(tp - pos + fp, 1e-300) + (tp - pos + fp == 0)
        return {
            "roc_auc": float(unsure @ neg / (tp[-1] * fp[-1])),
            "average_precision": float(unsure @ (best - worst) / tp[-1]),
        }
