"""Weighting some models' margins, so that their sum has the lowest loss on held-out rows."""

import numpy as np
from scipy.optimize import minimize

from rareodds._learners.trees.objectives import Objective
from rareodds._support.threads import dot
from rareodds._support.types import Floats

# The precision of a normal prior on each weight, whose mean is an equal share. It keeps the weights
# finite where the events are separable, and steady where they are few. At 20 it cost 0.1%.
_PRIOR_PRECISION = 5.0
# No useful model needs more, and a trial step beyond it could overflow an expected count.
_LARGEST_WEIGHT = 3.0
_LARGEST_INTERCEPT = 20.0


def fit_weights(margins: Floats, objective: Objective, start: float) -> tuple[Floats, float]:
    """Return a weight of 0 or more for each row of `margins`, and the intercept of their sum.

    `start` is the intercept that the models were grown from. The weights need not add up to 1,
    since early stopping leaves boosted trees too timid where the events stand well apart.
    """
    count = len(margins)
    row_weight = np.ones(margins.shape[1]) if objective.weight is None else objective.weight
    # These add up to the effective number of rows, so that heavy rows can't drown the prior.
    row_weight = row_weight * row_weight.sum() / np.sum(row_weight**2)
    # With centred margins the intercept hardly depends on the weights, so the search is short.
    means = margins.mean(axis=1)
    centred = margins - means[:, None]
    equal_shares = np.full(count, 1 / count)
    base = objective.offset + start + means.mean()

    def loss_and_gradient(values: Floats) -> tuple[float, Floats]:
        shift, weights = values[0], values[1:]
        score = base + shift + dot(weights, centred)
        slopes = row_weight * objective.slopes(score)
        departure = weights - equal_shares
        loss = np.sum(row_weight * objective.losses(score))
        penalty = _PRIOR_PRECISION * np.sum(departure**2) / 2
        gradient = np.r_[slopes.sum(), dot(centred, slopes) + _PRIOR_PRECISION * departure]
        return float(loss + penalty), gradient

    bounds = [(-_LARGEST_INTERCEPT, _LARGEST_INTERCEPT)] + [(0.0, _LARGEST_WEIGHT)] * count
    best = minimize(
        loss_and_gradient, np.r_[0.0, equal_shares], jac=True, method="L-BFGS-B", bounds=bounds
    )
    shift, weights = best.x[0], best.x[1:]
    return weights, float(start + means.mean() + shift - weights @ means)
