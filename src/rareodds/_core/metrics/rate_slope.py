"""The calibration slope of rates: that of a Poisson regression on their logarithm."""

import numpy as np

from rareodds._core.calibration.rate_curve import RateRegression, root_of_falling
from rareodds._core.metrics.intervals import VarianceEstimator
from rareodds._core.metrics.rate_order import log_of
from rareodds._core.rows import Rows
from rareodds._support.threads import dot
from rareodds._support.types import Floats

# A slope runs to this limit only where all the events have the highest rate, or the lowest.
_LARGEST_SLOPE = 50.0
# Log rates that differ by less than this are constant, but for rounding.
_LEAST_SPREAD = 1e-9


def rate_slope_of(rows: Rows, rate: Floats) -> tuple[float, float]:
    """The calibration slope and its standard error, or two NaNs.

    The error is the sandwich estimator's, which allows for sampling, groups and overdispersion.
    """
    z = log_of(rate)
    if not rows.y.any() or np.ptp(z) < _LEAST_SPREAD:
        return np.nan, np.nan
    regression = RateRegression.of(rows, z)
    slope = root_of_falling(regression.residual, -_LARGEST_SLOPE, _LARGEST_SLOPE)
    if abs(slope) == _LARGEST_SLOPE:
        return np.nan, np.nan

    expected = rows.times_exposure(np.exp(regression.intercept(slope) + slope * z))
    row_information = rows.population_weight() * expected
    # Centring the scores makes the slope independent of the intercept.
    z = z - dot(row_information, z) / row_information.sum()
    derivative = (rows.outcome - expected) * z / dot(row_information, z**2)
    return slope, float(np.sqrt(VarianceEstimator(rows).variance(derivative)))
