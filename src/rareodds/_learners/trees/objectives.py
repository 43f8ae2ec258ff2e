"""The losses that boosted trees are grown on: one for each kind of outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import scipy
from scipy.special import expit

from rareodds._core.families.kept_counts import KeptCounts
from rareodds._core.metrics.estimates import entropy
from rareodds._learners.offsets import starting_intercept
from rareodds._support.types import Bools, Floats, Ints

#: A loss as LightGBM's ``feval`` takes it.
Metric = Callable[[Floats, Any], tuple[str, float, bool]]


class Objective(Protocol):
    """The loss of the rows that train. A row's score is its offset plus the trees' sum."""

    @property
    def offset(self) -> Floats:
        """What is known of each row's score before any tree."""

    @property
    def weight(self) -> Floats | None:
        """How many times each row counts."""

    def losses(self, score: Floats) -> Floats:
        """Return each row's loss at these scores, before its weight."""

    def slopes(self, score: Floats) -> Floats:
        """Return the derivatives of those losses."""

    def take(self, rows: Ints) -> "Objective":
        """Return the loss of the rows at these positions, which may repeat."""

    def best_intercept(self) -> float:
        """Return the constant that, added to the offsets, gives the lowest loss."""

    def loss_without_trees(self) -> float:
        """Return the rough size of the mean loss at the start, by which a gain is judged."""

    def lightgbm_params(self, rows: Bools) -> dict[str, Any]:
        """Return the parameters under which LightGBM learns from these rows."""

    def metric(self, rows: Bools) -> Metric | None:
        """Return the loss of these rows, unless LightGBM works it out itself."""


@dataclass(frozen=True)
class LogLoss:
    """The log loss, in which keep rates that differ by row are offsets."""

    y: Bools
    weight: Floats | None
    offset: Floats

    def losses(self, score: Floats) -> Floats:
        return np.asarray(np.logaddexp(0, score) - self.y * score)

    def slopes(self, score: Floats) -> Floats:
        return np.asarray(expit(score) - self.y)

    def take(self, rows: Ints) -> "LogLoss":
        weight = None if self.weight is None else self.weight[rows]
        return LogLoss(self.y[rows], weight, self.offset[rows])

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

    def losses(self, score: Floats) -> Floats:
        return self.kept.losses(score)

    def slopes(self, score: Floats) -> Floats:
        return self.kept.derivatives(score)[0]

    def take(self, rows: Ints) -> "KeptCountsLoss":
        return KeptCountsLoss(self.kept.take(rows), self.weight[rows], self.offset[rows])

    def best_intercept(self) -> float:
        def gradient(intercept: float) -> float:
            return float(np.sum(self.weight * self.slopes(self.offset + intercept)))

        # At the first of these the rows expect fewer events than they have, however few zeros were
        # kept. At the second, each of them expects more.
        count, exposure = self.kept.count, np.exp(self.offset)
        most_if_kept = (count + 1) * exposure / self.kept.keep_rate
        too_low = np.log(np.sum(self.weight * count) / np.sum(self.weight * most_if_kept)) - 1
        too_high = np.log(np.max(count / exposure)) + 1
        return float(scipy.optimize.brentq(gradient, too_low, too_high))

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
