"""Adjusting probabilities after the base rate has moved."""

from typing import Any

import numpy as np
import scipy
from scipy.special import expit

from rareodds._core import checks
from rareodds._core.errors import InputError
from rareodds._core.odds import event_column, odds, scale_columns, scale_odds
from rareodds._core.types import Floats


def shift_prevalence(p: Any, *, old: float, new: float) -> Floats:
    """Move probabilities from a population with the base rate `old` to one with `new`.

    The odds are multiplied by the ratio of the two base rates' odds. That is right if each
    class still looks as it did and only their mix has changed.

    Examples
    --------
    >>> shift_prevalence([0.2], old=0.01, new=0.02).round(4).tolist()
    [0.3356]
    """
    factor = odds(checks.share(new, "new")) / odds(checks.share(old, "old"))
    return scale_columns(checks.probabilities(p, "p"), factor)


def estimate_prevalence(p: Any, *, old: float, sample_weight: Any = None) -> float:
    """Estimate the base rate of unlabelled rows from probabilities calibrated at `old`.

    The result is the fixed point of the EM algorithm of Saerens, Latinne and Decaestecker
    (2002): the rate at which the shifted probabilities average to that same rate. It is found
    by bisection, because EM's own steps are tiny for rare events. The estimate is only as good
    as the calibration, and is 0 or 1 where the likelihood is highest at that end.
    """
    before = odds(checks.share(old, "old"))
    scores = event_column(np.atleast_1d(checks.probabilities(p, "p")), 1)
    weight = None
    if sample_weight is not None:
        weight = checks.amounts(sample_weight, len(scores), "sample_weight")
    if not len(scores) or (weight is not None and not weight.any()):
        raise InputError("p has no rows that carry weight.", "Pass the new rows' probabilities.")
    if np.allclose(scores, old, rtol=1e-9, atol=0):
        return float(old)

    def pull(log_odds: float) -> float:
        shifted = scale_odds(scores, np.exp(log_odds) / before)
        return float(np.average(shifted, weights=weight) - expit(log_odds))

    low, high = -25.0, 15.0
    if pull(low) <= 0:
        return 0.0
    return (
        1.0 if pull(high) >= 0 else float(expit(scipy.optimize.brentq(pull, low, high, xtol=1e-12)))
    )
