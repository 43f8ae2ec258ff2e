"""Boosting on top of offsets."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from rareodds._core.types import Bools, Floats


def base_margin(y: Bools, offset: Floats, weight: Floats | None) -> float:
    """The constant that, added to the offsets, predicts as many events as there are."""
    rate = float(np.average(y, weights=weight))
    if not offset.any():
        return float(logit(rate))

    def excess(constant: float) -> float:
        return float(np.average(expit(offset + constant), weights=weight)) - rate

    return float(brentq(excess, logit(rate) - offset.max() - 1, logit(rate) - offset.min() + 1))
