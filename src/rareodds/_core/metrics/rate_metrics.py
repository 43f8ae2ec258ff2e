"""How near counts are to what their rates expect: deviance, dispersion, actual over expected."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, xlogy

from rareodds._core.metrics.intervals import (
    NORMAL_QUANTILE,
    TINY_DIVISOR,
    Estimate,
    Interval,
    VarianceEstimator,
)
from rareodds._core.rows import Rows
from rareodds._support.threads import dot
from rareodds._support.types import Floats

# A part with few events has seen few of their clusters. So its variance is drawn toward that of
# all the rows, which counts as much as so many of its own rows with events.
_LENT_ROWS = 10
# Actual over expected within this factor of 1 is too small a fault to warn of.
_TOLERATED_FACTOR = 1.1


def quotient(numerator: float, denominator: float) -> float:
    """Divide, or return NaN for a division by 0."""
    return numerator / denominator if denominator else np.nan


def row_deviances(count: Floats, expected: Floats) -> Floats:
    """Return each row's Poisson deviance."""
    return np.asarray(2 * (xlogy(count, count) - xlogy(count, expected) - count + expected))


def mean_deviance(rows: Rows, rate: Floats) -> Estimate:
    """Return the mean Poisson deviance of the population's rows."""
    deviances = row_deviances(rows.outcome, rows.times_exposure(rate))
    return _ratio_of_sums(rows, deviances, np.ones(len(rows)))


def deviance_explained(rows: Rows, deviance: Estimate) -> Estimate:
    """Return the share by which a deviance is below that of one rate for all rows."""
    # That rate is the best one, so its own error does not move its deviance, to the first order.
    flat = mean_deviance(rows, np.full(len(rows), rows.base_rate()))
    if flat.value <= np.finfo(float).eps * rows.outcome.max():
        return Estimate(np.nan, np.full(len(rows), np.nan))
    share_left = deviance.value / flat.value
    derivative = (share_left * flat.derivative - deviance.derivative) / flat.value
    return Estimate(1 - share_left, derivative)


def dispersion(rows: Rows, rate: Floats) -> Estimate:
    """Return the sum of the squared errors over the sum that Poisson counts would have."""
    expected = rows.times_exposure(rate)
    # Pearson's mean of ratios would be ruled by a few events in rows of tiny exposure.
    return _ratio_of_sums(rows, (rows.outcome - expected) ** 2, expected)


def _ratio_of_sums(rows: Rows, numerators: Floats, denominators: Floats) -> Estimate:
    weight = rows.population_weight()
    denominator = max(float(dot(weight, denominators)), TINY_DIVISOR)
    ratio = float(dot(weight, numerators)) / denominator
    return Estimate(ratio, (numerators - ratio * denominators) / denominator)


@dataclass(frozen=True)
class ActualEvents:
    """The population's events in some rows, taken as a multiple of a Poisson count.

    Its interval therefore holds down to a count of 0, where a normal one would have no width.
    """

    total: float
    #: The variance of the total over its mean. It is 1 for Poisson counts without weights.
    variance_factor: float

    @classmethod
    def of(
        cls, rows: Rows, expected: Floats, whole: "ActualEvents | None" = None
    ) -> "ActualEvents":
        """Measure how the counts vary around a multiple of `expected`.

        If the rows are a band or a segment, `whole` describes all the rows.
        """
        variance = VarianceEstimator(rows)
        total = float(dot(variance.weight, rows.outcome))
        if total == 0 and whole is not None:
            return cls(0.0, whole.variance_factor)
        if total == 0 or variance.observations < 2:
            return cls(total, whole.variance_factor if whole else _mean_weight(rows))

        expected_total = max(float(dot(variance.weight, expected)), TINY_DIVISOR)
        residual = rows.outcome - expected * (total / expected_total)
        # A few groups may agree by chance, so they never make the variance smaller.
        without_groups = float(dot(residual**2, variance.squares))
        factor = max(without_groups, (variance.half_width(residual) / NORMAL_QUANTILE) ** 2) / total
        lent_share = _LENT_ROWS / (rows.positives + _LENT_ROWS)
        if whole is None:
            # A handful of counts may all be near their means by chance, which proves little.
            return cls(total, max(factor, lent_share * _mean_weight(rows)))
        return cls(total, (1 - lent_share) * factor + lent_share * whole.variance_factor)

    def interval(self, error_rate: float = 0.05) -> Interval:
        """Return Jeffreys' interval for the mean of the total, which misses at this rate."""
        if self.variance_factor == 0:
            return self.total, self.total
        shape = self.total / self.variance_factor + 0.5
        low, high = self.variance_factor * gammaincinv(shape, [error_rate / 2, 1 - error_rate / 2])
        return min(float(low), self.total), float(high)

    def is_far_from(self, expected: float, error_rate: float) -> bool:
        """Tell whether the total is far from what was expected, and chance can't explain it."""
        low, high = self.interval(error_rate)
        is_near = expected / _TOLERATED_FACTOR <= self.total <= expected * _TOLERATED_FACTOR
        return not (is_near or low <= expected <= high)


def _mean_weight(rows: Rows) -> float:
    """The weight that an event would have."""
    return 1.0 if rows.weight is None else float(rows.weight.mean())
