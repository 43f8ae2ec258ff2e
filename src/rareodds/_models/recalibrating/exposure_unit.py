"""Telling whether later rows give their exposure in another unit than the fit's rows did.

Rows may also simply cover another length of time. Then their counts follow the exposure, which
after a change of unit they don't.
"""

import numpy as np

from rareodds._models.fitted import FittedModel

# Mean exposures within this factor of each other say nothing. It is a little below 2, which is the
# least factor between two units.
_LEAST_FACTOR = 1.8
# Without counts to ask, it takes this factor. Months and years differ by more.
_FACTOR_WITHOUT_COUNTS = 8.0
# A difference of so many standard errors is no luck.
_STANDARD_ERRORS = 3


def held_out_exposure(model: FittedModel) -> float | None:
    """Return the mean exposure of a row where the model was calibrated, if it keeps those rows."""
    held_out = model.training.held_out
    if held_out is None or held_out.rows.exposure is None:
        return None
    return float(np.average(held_out.rows.exposure, weights=held_out.rows.population_weight()))


def is_factor_of_unit(factor: float) -> bool:
    """Whether a mean exposure has changed so much that this alone puts its unit in doubt."""
    return not 1 / _FACTOR_WITHOUT_COUNTS < factor < _FACTOR_WITHOUT_COUNTS


def counts_show_new_unit(factor: float, actual: float, expected: float) -> bool | None:
    """Say if the counts stayed behind an exposure that is `factor` times that of training.

    Both counts are divided by their dispersion, so that they vary as Poisson counts do. The answer
    is None if they are too few to tell.
    """
    if 1 / _LEAST_FACTOR < factor < _LEAST_FACTOR:
        return False
    in_old_unit = expected / factor
    if _differ(actual, expected):
        # Halfway between the two on the scale of logarithms.
        middle = np.sqrt(expected * in_old_unit)
        return bool(actual < middle if factor > 1 else actual > middle)
    return False if _differ(actual, in_old_unit) else None


def anscombe(count: float) -> float:
    """Put a Poisson count on Anscombe's scale, on which its standard error is 1."""
    return float(2 * np.sqrt(count + 3 / 8))


def factor_text(factor: float) -> str:
    """Write a factor with two digits, and a small one as a fraction, such as "1/370"."""
    if factor < 1:
        return f"1/{factor_text(1 / factor)}"
    return f"{float(f'{factor:.2g}'):,.12g}"


def _differ(actual: float, due: float) -> bool:
    return abs(anscombe(actual) - anscombe(due)) > _STANDARD_ERRORS
