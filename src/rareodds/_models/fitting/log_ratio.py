"""The ratio of two sums over the same rows, such as predicted over observed, with its error."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.metrics.intervals import VarianceEstimator
from rareodds._core.rows import Rows
from rareodds._models.fitting.training_run import TINY
from rareodds._support.threads import dot
from rareodds._support.types import Floats

# With fewer rows, a standard error is itself a guess.
_MIN_ROWS = 50
# A ratio within this factor of 1 is too small a fault to warn of.
_TOLERATED_RATIO = 1.15
# Chance takes a log ratio beyond so many standard errors about once in a hundred times.
_STANDARD_ERRORS = 2.6


@dataclass(frozen=True)
class LogRatio:
    """The log of a ratio of two sums, and the variance of that log. The default is a ratio of 1."""

    log_ratio: float = 0.0
    variance: float = 0.0

    @classmethod
    def of(cls, numerators: Floats, denominators: Floats, rows: Rows) -> "LogRatio":
        """Compare the population's sums of two values. Too few rows give a ratio of 1."""
        if len(rows) < _MIN_ROWS:
            return cls()
        weight = rows.population_weight()
        numerator = float(dot(weight, numerators)) + TINY
        denominator = float(dot(weight, denominators)) + TINY
        # By the delta method, the log ratio varies as the sum of these terms does.
        influence = numerators / numerator - denominators / denominator
        variance = VarianceEstimator(rows).variance(influence)
        return cls(float(np.log(numerator / denominator)), variance)

    def __add__(self, other: "LogRatio") -> "LogRatio":
        """Multiply two independent ratios."""
        return LogRatio(self.log_ratio + other.log_ratio, self.variance + other.variance)

    def diluted(self, share: float) -> "LogRatio":
        """Return the ratio of a whole sum, if this one holds for `share` of it and 1 elsewhere."""
        whole_ratio = 1 + share * (self.ratio - 1) + TINY
        variance = self.variance * (share * self.ratio / whole_ratio) ** 2
        return LogRatio(float(np.log(whole_ratio)), variance)

    @property
    def ratio(self) -> float:
        """The ratio itself."""
        return float(np.exp(self.log_ratio))

    @property
    def standard_error(self) -> float:
        """The standard error of the log, which is the relative error of the ratio."""
        return float(np.sqrt(self.variance))

    @property
    def size_with_error(self) -> float:
        """How far the log ratio is from 0, plus one standard error."""
        return abs(self.log_ratio) + self.standard_error

    @property
    def is_clearly_off(self) -> bool:
        """Whether the ratio is far enough from 1 to matter, and further than chance explains."""
        limit = max(np.log(_TOLERATED_RATIO), _STANDARD_ERRORS * self.standard_error)
        return bool(abs(self.log_ratio) > limit)
