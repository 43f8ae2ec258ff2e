"""The loss of counts, in a sample that has dropped most of the zeros.

Let μ be a row's expected count, and k the chance that it is kept if its count is 0. The loss has
two parts:

- ``1 - k`` times a logistic regression with the odds ``μ / k``, in which each event is a positive,
  each kept zero is a negative, and each row with events is k of a negative too. That is the
  logistic likelihood of a point process (Baddeley, Coeurjolly, Rubak and Waagepetersen 2014).
- k times the Poisson loss, with each zero weighted by ``1 / k``. The logistic part learns no more
  from a row that expects a hundred events than from one that expects a few, and this part does.

It is lowest where μ is the mean count, whatever the distribution of the counts. The exact
likelihood of thinned Poisson counts is not: it takes a cluster of events for a sign of a high rate.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import xlogy

from rareodds._support.types import Bools, Floats, Ints


@dataclass(frozen=True)
class KeptCounts:
    """Rows of a sample of counts. Each method takes the logarithm of their expected counts."""

    count: Floats
    #: The chance that each row would have been kept, had its count been 0.
    keep_rate: Floats

    def take(self, selection: Bools | Ints) -> Self:
        """Return the rows that this mask or these positions select."""
        return type(self)(self.count[selection], self.keep_rate[selection])

    def losses(self, log_expected: Floats) -> Floats:
        """Return each row's loss."""
        # With these, the Poisson part is half a deviance, so that no loss is below 0.
        constants = self.keep_rate * (xlogy(self.count, self.count) - self.count)
        return np.asarray(self.losses_without_constants(log_expected) + constants)

    def losses_without_constants(self, log_expected: Floats) -> Floats:
        """Return the part of each loss that depends on the model, which is quicker."""
        expected, keep_rate = np.exp(log_expected), self.keep_rate
        log_p = log_expected - np.log(expected + keep_rate)
        logistic = self._negatives * np.log1p(expected / keep_rate) - self.count * log_p
        poisson = self._negatives * expected - keep_rate * self.count * log_expected
        return np.asarray((1 - keep_rate) * logistic + poisson)

    def derivatives(self, log_expected: Floats) -> tuple[Floats, Floats]:
        """Return each loss's first and second derivative."""
        expected, keep_rate = np.exp(log_expected), self.keep_rate
        p = expected / (expected + keep_rate)
        trials, poisson_mean = self._negatives + self.count, self._negatives * expected
        return (
            (1 - keep_rate) * (trials * p - self.count) + poisson_mean - keep_rate * self.count,
            (1 - keep_rate) * trials * p * (1 - p) + poisson_mean,
        )

    @cached_property
    def _negatives(self) -> Floats:
        """Each row's weight in the population, times k."""
        return np.where(self.count > 0, self.keep_rate, 1.0)
