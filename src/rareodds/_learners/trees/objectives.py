"""The losses that boosted trees are grown on: one for each kind of outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.optimize import brentq

from rareodds._core.families.kept_counts import KeptCounts
from rareodds._core.metrics.estimates import entropy
from rareodds._learners.offsets import starting_intercept
from rareodds._support.types import Bools, Floats

#: A loss as LightGBM's ``feval`` takes it.
Metric = Callable[[Floats, Any], tuple[str, float, bool]]


class Objective(Protocol):
    """The loss of the rows that train. A row's score is its offset plus the trees' sum."""

    @property
    def offset(self) -> Floats:
        """What is known of each row's score before any tree."""

    def best_intercept(self) -> float:
        """Return the constant that, added to the offsets, gives the lowest loss."""

    def loss_without_trees(self) -> float:
        """Return the rough size of the mean loss at the start, by which a gain is judged."""

    def lightgbm_params(self, rows: Bools) -> dict[str, Any]:
        """Return the parameters under which LightGBM learns from these rows."""

    def metric(self, rows: Bools) -> Metric | None:
        """Return the loss of these held-out rows, unless LightGBM works it out itself."""


@dataclass(frozen=True)
class LogLoss:
    """The log loss, in which keep rates that differ by row are offsets."""

    y: Bools
    weight: Floats | None
    offset: Floats

    def best_intercept(self) -> float:
        return starting_intercept(self.y, self.offset, self.weight)

    def loss_without_trees(self) -> float:
        return float(entropy(np.average(self.y, weights=self.weight)))

    def lightgbm_params(self, rows: Bools) -> dict[str, Any]:
        return {"objective": "binary", "metric": "binary_logloss"}

    def metric(self, rows: Bools) -> None:
        return None


@dataclass(frozen=True)
class KeptCountsLoss:
    """The loss of the kept counts. The offset is the logarithm of the exposure."""

    kept: KeptCounts
    weight: Floats
    offset: Floats

    def best_intercept(self) -> float:
        def gradient(intercept: float) -> float:
            return float(np.sum(self.weight * self.kept.derivatives(self.offset + intercept)[0]))

        # At the first of these the rows expect fewer events than they have, however few zeros were
        # kept. At the second, each of them expects more.
        count, exposure = self.kept.count, np.exp(self.offset)
        most_if_kept = (count + 1) * exposure / self.kept.keep_rate
        too_low = np.log(np.sum(self.weight * count) / np.sum(self.weight * most_if_kept)) - 1
        too_high = np.log(np.max(count / exposure)) + 1
        return float(brentq(gradient, too_low, too_high))

    def loss_without_trees(self) -> float:
        losses = self.kept.losses(self.offset + self.best_intercept())
        return float(np.average(losses, weights=self.weight))

    def lightgbm_params(self, rows: Bools) -> dict[str, Any]:
        kept, weight = self.kept.take(rows), self.weight[rows]

        def derivatives(score: Floats, dataset: Any) -> tuple[Floats, Floats]:
            gradient, hessian = kept.derivatives(score)
            return gradient * weight, hessian * weight

        return {"objective": derivatives, "metric": "none"}

    def metric(self, rows: Bools) -> Metric:
        kept, share = self.kept.take(rows), self.weight[rows] / self.weight[rows].sum()

        def mean_loss(score: Floats, dataset: Any) -> tuple[str, float, bool]:
            loss = float(np.sum(share * kept.losses_without_constants(score)))
            is_higher_better = False
            return "loss", loss, is_higher_better

        return mean_loss
