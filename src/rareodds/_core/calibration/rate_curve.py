"""Fitting the curve of a count model: a straight line from margins to the log of the rate.

It is a Poisson regression in which each negative is weighted by one over its keep rate. That is
right whatever the counts' variance, which the likelihood of the kept rows is not.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from rareodds._core.calibration.averaging import MAX_SLOPE, AveragingAdjustment
from rareodds._core.calibration.curve import Curve, RateCurve
from rareodds._core.calibration.curve_fitting import MIN_SLOPE, SHARED_SLOPE_SD, CalibrationSet
from rareodds._core.rows import Rows
from rareodds._support.threads import dot
from rareodds._support.types import Floats

#: The method of a `RateCurve` whose intercept or slope was fitted.
LINE = "line"

# Margins that are more timid than this come from a learner that has hardly begun.
_STEEPEST_SLOPE = 20.0
# A slope that is known this well is known far better than any rows can tell it.
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class RateRegression:
    """A Poisson regression of counts on one score. Each slope has its best intercept."""

    score: Floats
    #: Each row's events and its exposure, both weighted to the population.
    events: Floats
    exposure: Floats

    @classmethod
    def of(cls, rows: Rows, score: Floats) -> "RateRegression":
        """Weight the rows to the population."""
        weight = rows.population_weight()
        return cls(score, weight * rows.outcome, rows.times_exposure(weight))

    def intercept(self, slope: float) -> float:
        """The intercept at which the expected counts add up to the events."""
        return float(np.log(self.events.sum())) - self.log_expected(slope * self.score)

    def log_expected(self, log_rate: Floats) -> float:
        """The logarithm of the sum of the expected counts, at these rates."""
        highest = float(log_rate.max())
        return highest + float(np.log(dot(self.exposure, np.exp(log_rate - highest))))

    def residual(self, slope: float) -> float:
        """The mean score of the events, less that of the events which this slope expects.

        It falls as the slope rises, and is 0 at the most likely slope.
        """
        log_rate = slope * self.score
        expected = self.exposure * np.exp(log_rate - log_rate.max())
        difference = self.events / self.events.sum() - expected / expected.sum()
        return float(dot(difference, self.score))


def fit_rate_curve(held_out: CalibrationSet) -> Curve:
    """Fit the line by maximum likelihood, with its slope penalised toward 1."""
    rows = held_out.population
    regression = RateRegression.of(rows, held_out.margin)
    # The prior weighs against the rows with events, since neither a row's weight nor a large
    # count of its own makes it more than one observation.
    pull_of_prior = 1 / (SHARED_SLOPE_SD**2 * rows.positives)

    def residual(slope: float) -> float:
        return regression.residual(slope) - pull_of_prior * (slope - 1)

    slope = root_of_falling(residual, MIN_SLOPE, _STEEPEST_SLOPE)
    return RateCurve(method=LINE, a=slope, b=slope, c=regression.intercept(slope))


class RateAveragingAdjustment(AveragingAdjustment):
    """The adjustment for the average of members that give log rates.

    A member's error of variance `v` multiplies the mean of ``exp(slope · z)`` by
    ``exp(slope² · v / 2)``. Dividing that out gives the corrected score of Nakamura (1990).
    """

    @classmethod
    def of(
        cls, curve: Curve, held_out: CalibrationSet, noise: float, bias: float
    ) -> "RateAveragingAdjustment":
        z = curve.logits(held_out.margin, 0.0)
        regression = RateRegression.of(held_out.population, z)
        centre = float(np.average(z, weights=regression.events))
        # The curve's prior left a residual. Aiming at that, and not at 0, keeps the prior's pull.
        wanted_residual = regression.residual(1.0)

        def residual(slope: float) -> float:
            return regression.residual(slope) + slope * noise - wanted_residual

        slope = root_of_falling(residual, 1.0, MAX_SLOPE)
        steeper = centre + slope * (z - centre)
        log_expected_of_average = regression.log_expected(steeper) - slope**2 * noise / 2
        return cls(centre, regression.log_expected(z) - log_expected_of_average, slope, bias)

    def shift_that_keeps_events(
        self, z: Floats, widened: Floats, weight: Floats, held_out: CalibrationSet
    ) -> float:
        regression = RateRegression.of(held_out.population, z)
        return regression.log_expected(z) - regression.log_expected(widened)


def root_of_falling(function: Callable[[float], float], lowest: float, highest: float) -> float:
    """Return where a falling function is 0, or else the limit that comes nearest."""
    if function(lowest) <= 0:
        return lowest
    if function(highest) >= 0:
        return highest
    return float(scipy.optimize.brentq(function, lowest, highest, xtol=_TOLERANCE))
