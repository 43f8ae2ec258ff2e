"""Adjusting probabilities after the base rate has moved."""

from typing import Any

import numpy as np
import scipy
from scipy.special import expit

from rareodds._core import checks
from rareodds._core.odds import event_column, odds, scale_columns, scale_odds
from rareodds._support.errors import InputError
from rareodds._support.types import Floats

# The base rate is sought between these log odds, which are about 1e-11 and 1 - 3e-7.
_LOWEST_LOG_ODDS = -25.0
_HIGHEST_LOG_ODDS = 15.0


def shift_prevalence(p: Any, *, old: float, new: float) -> Floats:
    """Move probabilities from a population with the base rate `old` to one with `new`.

    The odds are multiplied by the ratio of the two base rates' odds. That is right if each
    class still looks as it did and only their mix has changed.

    Parameters
    ----------
    p : float or array-like
        Probabilities of the event, or both columns of ``predict_proba`` with the event second.
    old : float
        The base rate at which `p` is calibrated, in (0, 1).
    new : float
        The base rate to move to, in (0, 1).

    Returns
    -------
    ndarray
        The probabilities at the new base rate, in the shape of `p`.

    Examples
    --------
    >>> import rareodds as ro
    >>> ro.shift_prevalence([0.2], old=0.01, new=0.02).round(4).tolist()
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

    Parameters
    ----------
    p : array-like
        The new rows' probabilities of the event, or both columns of ``predict_proba`` with the
        event second.
    old : float
        The base rate at which `p` is calibrated, in (0, 1).
    sample_weight : array-like, optional
        How many times each row counts.

    Returns
    -------
    float
        The estimated base rate of the new rows.

    Examples
    --------
    A model calibrated at 10% gives a tenth of its rows 0.82, and the others 0.02. Among new rows,
    a fifth have the high score.

    >>> import rareodds as ro
    >>> round(ro.estimate_prevalence([0.82] * 20 + [0.02] * 80, old=0.1), 3)
    0.225
    """
    old_odds = odds(checks.share(old, "old"))
    scores = event_column(np.atleast_1d(checks.probabilities(p, "p")), 1)
    weight = None
    if sample_weight is not None:
        weight = checks.amounts(sample_weight, len(scores), "sample_weight")
    if not len(scores) or (weight is not None and not weight.any()):
        raise InputError("p has no rows that carry weight.", "Pass the new rows' probabilities.")
    if np.allclose(scores, old, rtol=1e-9, atol=0):
        return float(old)

    def mean_minus_rate(log_odds: float) -> float:
        """By how much the probabilities exceed a base rate, once they are shifted to it."""
        shifted = scale_odds(scores, np.exp(log_odds) / old_odds)
        return float(np.average(shifted, weights=weight) - expit(log_odds))

    if mean_minus_rate(_LOWEST_LOG_ODDS) <= 0:
        return 0.0
    if mean_minus_rate(_HIGHEST_LOG_ODDS) >= 0:
        return 1.0
    root = scipy.optimize.brentq(mean_minus_rate, _LOWEST_LOG_ODDS, _HIGHEST_LOG_ODDS, xtol=1e-12)
    return float(expit(root))
