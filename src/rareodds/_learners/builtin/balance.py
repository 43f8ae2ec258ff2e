"""Making a sampled linear model of counts expect as many events as its table holds.

A Poisson regression on all rows does so by itself. On a sample it balances only the kept zeros'
estimate of the table. The spare rows, which are far more, give a better estimate.
"""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from rareodds._learners.protocol import TrainingSet
from rareodds._support.types import Floats

# A zero that is expected to hold this share of all events would have bent a fit on all rows.
_WILD_SHARE = 0.01


def balancing_shift(training: TrainingSet, log_rate: Floats) -> float:
    """Return what must be added to these log rates, for the population to balance."""
    return float(-logsumexp(_log_share_of_events(training, log_rate)))


def with_wild_zeros(training: TrainingSet, log_rate: Floats) -> TrainingSet | None:
    """Let the zeros train at which these log rates are far too high. None if they all do.

    Such a zero has an extreme value in some column. It calls for a flatter slope, and a lower
    intercept in its place would spoil the rate of every other row.
    """
    is_wild = ~training.y & (_log_share_of_events(training, log_rate) > np.log(_WILD_SHARE))
    if training.trains[is_wild].all():
        return None
    assert training.inclusion_weight is not None and training.population_weight is not None
    # Every such zero that is at hand now trains, so each stands for fewer of them.
    weight = np.where(is_wild, training.inclusion_weight, training.population_weight)
    return replace(training, trains=training.trains | is_wild, population_weight=weight)


def _log_share_of_events(training: TrainingSet, log_rate: Floats) -> Floats:
    """Return the log of the expected count that each row stands for, over all the events."""
    rows = replace(training.population, weight=training.inclusion_weight)
    weight = rows.population_weight()
    events = (weight * rows.outcome).sum()
    return np.asarray(log_rate + np.log(rows.times_exposure(weight) / events))
