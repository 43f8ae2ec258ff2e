"""The negatives that trained nothing, on which the finished model can be tried as on new rows."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.random_numbers import random_by_key
from rareodds._core.rows import Rows
from rareodds._models.fitting.training_run import TINY, TrainingRun
from rareodds._support.types import Floats, Ints

# Every member scores these rows. So many tell the ratio of two models' sums to about a percent.
_MOST_ROWS = 2000
# With fewer rows from groups that never trained, those of the other groups have to serve too.
_LEAST_ROWS_OF_NEW_GROUPS = 500
# The part of the draw that ignores the score, since other members may score a row far higher.
_EVEN_SHARE = 0.3
# A negative that nearly always trains is seldom unseen. It is taken to be dropped with at least
# this chance, so that a few such rows don't carry all the weight.
_LEAST_DROP_RATE = 0.5


@dataclass(frozen=True)
class UnseenRows:
    """Held-out negatives that trained no member and no refit."""

    #: Their positions in the sample.
    index: Ints
    #: The rows, with the keep rates at which they stand for all of the population's negatives.
    rows: Rows
    #: Of the weight that each row stands for, the share that the sample's training rows carry.
    trained_share: Floats


def all_unseen_rows(run: TrainingRun) -> UnseenRows:
    """Return the unseen rows. There are none if every negative trained."""
    sample = run.sample
    is_unseen = run.is_held_out & sample.calibrates & ~sample.trains
    groups = sample.rows.groups
    if groups is not None:
        of_new_group = is_unseen & ~np.isin(groups, groups[sample.trains])
        if of_new_group.sum() >= _LEAST_ROWS_OF_NEW_GROUPS:
            is_unseen = of_new_group

    index = np.flatnonzero(is_unseen)
    training_rate, calibration_rate = sample.rate[index], sample.calibration_rate[index]
    drop_rate = 1 - training_rate
    # This is the chance that a negative is at hand, given that it was dropped.
    chance_if_dropped = (calibration_rate - training_rate) / (drop_rate + TINY)
    keep_rate = np.clip(chance_if_dropped * np.maximum(drop_rate, _LEAST_DROP_RATE), TINY, 1)
    rows = sample.rows.take(index).thinned(keep_rate)
    return UnseenRows(index, rows, trained_share=training_rate / calibration_rate)


def draw_unseen_rows(run: TrainingRun) -> UnseenRows:
    """Return about `_MOST_ROWS` unseen rows at most, above all those that hold many events."""
    unseen = all_unseen_rows(run)
    if len(unseen.index) <= _MOST_ROWS:
        return unseen

    scores = run.scores_at(unseen.index)
    prediction = run.family.formula(scores.margin, scores.log_trained_keep_rate)
    expected = unseen.rows.times_exposure(prediction) + TINY
    weight = unseen.rows.population_weight()
    share_of_events = weight * expected / (weight * expected).sum()
    share = (1 - _EVEN_SHARE) * share_of_events + _EVEN_SHARE * weight / weight.sum()
    chance = np.minimum(1, _MOST_ROWS * share)
    is_drawn = random_by_key(run.sample.index[unseen.index], "check", 0) < chance
    rows = unseen.rows.take(is_drawn).thinned(chance[is_drawn])
    return UnseenRows(unseen.index[is_drawn], rows, unseen.trained_share[is_drawn])
