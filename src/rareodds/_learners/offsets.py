"""Boosting on top of offsets."""

import numpy as np
import scipy
from scipy.special import expit, logit

from rareodds._support.types import Bools, Floats


def starting_intercept(y: Bools, offset: Floats, weight: Floats | None) -> float:
    """Return the constant that, added to the offsets, predicts as many events as there are."""
    event_rate = float(np.average(y, weights=weight))
    if not offset.any():
        return float(logit(event_rate))

    def excess_rate(intercept: float) -> float:
        return float(np.average(expit(offset + intercept), weights=weight)) - event_rate

    # At these, every row's probability is on one side of the event rate.
    too_low = logit(event_rate) - offset.max() - 1
    too_high = logit(event_rate) - offset.min() + 1
    return float(scipy.optimize.brentq(excess_rate, too_low, too_high))
