"""Finding by what factor a column's numbers have changed, and in what share of the rows.

A new unit adds one constant to the logarithms of the numbers that it affects. So a logarithm now
is one of training's plus a shift, which is either 0 or that constant. The cumulants of a sum are
the sums of the cumulants, which gives the shift's moments. The first two tell the constant and its
share. The next two tell whether the shift really has no other value.
"""

from dataclasses import dataclass

import numpy as np

from rareodds._support.types import Floats

# A figure may be off by so many standard errors.
_STANDARD_ERRORS = 3.0
# Training's profile is rounded and has no tails, and spreads drift a little. So the variance of the
# logarithms may be off by this share of itself, and by this much for numbers that hardly vary.
_VARIANCE_TOLERANCE = 0.1
_LEAST_VARIANCE_TOLERANCE = 0.05**2
# A factor that may be off by more than this is not worth naming.
_MOST_ERROR_FACTOR = 2.0
# Beyond this logarithm, a factor is no unit's, and may not fit in a double.
_MOST_LOG_FACTOR = 100.0


@dataclass(frozen=True)
class Logarithms:
    """How the logarithms of a column's absolute numbers are distributed. Zeros are left out."""

    mean: float
    variance: float
    third_cumulant: float
    fourth_cumulant: float
    #: The number of independent rows that would give these as precisely.
    size: float

    @classmethod
    def from_sums(cls, sums: Floats, size: float) -> "Logarithms":
        """Work the cumulants out from the weighted sums of the powers 0 to 4."""
        mean, squares, cubes, fourths = (sums[1:] / sums[0]).tolist()
        variance = max(squares - mean**2, 0.0)
        third = cubes - 3 * mean * squares + 2 * mean**3
        fourth = fourths - 4 * mean * cubes + 6 * mean**2 * squares - 3 * mean**4
        return cls(mean, variance, third, fourth - 3 * variance**2, size)


@dataclass(frozen=True)
class Rescaling:
    """One factor that has multiplied some or all of a column's numbers."""

    #: It has only the digits that are known.
    factor: float
    #: The share of the numbers that it has multiplied.
    share: float


def find_rescaling(training: Logarithms, now: Logarithms) -> Rescaling | None:
    """Give the factor that explains a change of the mean, or None if no single one is known to."""
    mean = now.mean - training.mean
    variance = now.variance - training.variance
    # The standard errors below are those of normal logarithms.
    chance = _STANDARD_ERRORS * np.sqrt(1 / now.size + 1 / training.size)
    tolerance = _VARIANCE_TOLERANCE * training.variance + _LEAST_VARIANCE_TOLERANCE

    if variance <= chance * np.sqrt(2) * training.variance + tolerance:
        # The spread has not grown, but for what a few rows in the old unit might hide in it.
        log_factor = mean
        error = chance * np.sqrt(training.variance) + abs(variance / mean)
    else:
        log_factor = mean + variance / mean
        ratio = training.variance / log_factor**2
        error = chance * np.sqrt(training.variance * (1 + 2 * ratio)) * log_factor / mean
        by_chance = chance * training.variance * np.sqrt(2 + 24 * ratio + 24 * ratio**2)
        if abs(_misfit(training, now, log_factor)) > by_chance + tolerance:
            return None
    if error > np.log(_MOST_ERROR_FACTOR) or abs(log_factor) > _MOST_LOG_FACTOR:
        return None
    size = _roundest(float(np.exp(abs(log_factor))), error)
    return Rescaling(size if log_factor > 0 else 1 / size, mean / log_factor)


def _misfit(training: Logarithms, now: Logarithms, log_factor: float) -> float:
    """Give about the mean squared distance of a shift from the nearer of 0 and `log_factor`.

    It is the mean of (shift · (shift - log_factor) / log_factor)².
    """
    mean = now.mean - training.mean
    variance = now.variance - training.variance
    third = now.third_cumulant - training.third_cumulant
    fourth = now.fourth_cumulant - training.fourth_cumulant
    squares = variance + mean**2
    cubes = third + 3 * variance * mean + mean**3
    fourths = fourth + 4 * third * mean + 3 * variance**2 + 6 * variance * mean**2 + mean**4
    return squares - 2 * cubes / log_factor + fourths / log_factor**2


def _roundest(factor: float, log_error: float) -> float:
    """Round a factor above 1 to a power of ten or to one digit if its error allows, else to two."""
    for candidate in (10.0 ** round(np.log10(factor)), float(f"{factor:.1g}")):
        if candidate > 1 and abs(np.log(candidate / factor)) <= log_error:
            return candidate
    return float(f"{factor:.2g}")
