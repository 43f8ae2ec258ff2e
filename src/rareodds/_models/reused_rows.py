"""Recognising the rows that trained a model, whatever their file, their order and their company.

A model keeps the margins that it gives some of its training events. A margin hides the row's
values, and comes back whenever that row is scored again.
"""

from typing import Any

import numpy as np

from rareodds._features import frames
from rareodds._features.missing_values import without_new_value_warnings
from rareodds._models.fitted import FittedModel
from rareodds._models.record import TrainingRecord
from rareodds._models.scoring import Scoring
from rareodds._support.pickling import Deferred
from rareodds._support.types import Array, Bools, Floats

# So many events are enough to recognise a small part of a large table, and take 40 kB.
_MOST_EVENTS = 10_000
# Rows are recognised if they match this many times the margins that chance explains, plus a few.
_TIMES_CHANCE = 2
_LEAST_MATCHES = 5
# If training saw less than this share of the rows' events, it hardly flatters the scores.
_LEAST_SHARE_SEEN = 0.05
# With fewer margins of their own than this share, the events are too alike to be told apart.
_LEAST_SHARE_DISTINCT = 0.5


def event_margins(scoring: Scoring, X: Any, is_event: Bools) -> Deferred[Array]:
    """Return the margins of evenly spread events among the rows that trained, ascending.

    They are worked out on first use, so that the fit takes no longer.
    """
    events = np.flatnonzero(is_event)
    step = -(-len(events) // _MOST_EVENTS)
    X_of_events = frames.take(X, events[::step])

    def score() -> Array:
        with without_new_value_warnings():
            margin = scoring.learner.logits(scoring.prepared(X_of_events))
        return np.sort(_rounded(margin))

    return Deferred(score)


def margins_of_events(model: FittedModel, X: Any, is_event: Bools) -> Floats:
    """Return the margins by which a model recognises the events that trained it."""
    if not is_event.any():
        return np.empty(0)
    scoring = model.scoring
    with without_new_value_warnings():
        return scoring.learner.logits(scoring.prepared(frames.take(X, np.flatnonzero(is_event))))


def has_training_rows(training: TrainingRecord, margin: Floats, row_count: int) -> bool:
    """Tell whether some rows include training's. `margin` is that of their events."""
    facts = training.facts
    if facts is None:
        return False
    kept = training.event_margins.get()
    distinct, repeats = np.unique(kept, return_counts=True)
    singles = distinct[repeats == 1]
    # Then only the counts are left to go by. The model of an earlier release has no margins.
    margins_tell_little = len(singles) <= _LEAST_SHARE_DISTINCT * len(kept)
    if margins_tell_little and (facts.rows, facts.positives) == (row_count, len(margin)):
        return True
    if len(singles) == 0:
        return False

    matches = np.count_nonzero(np.isin(singles, _rounded(margin)))
    # A fresh event has a margin that came once in training about as often as a training event has
    # one that came twice (Good 1953).
    pairs = np.count_nonzero(repeats == 2) + 1
    by_chance = len(margin) * 2 * pairs / len(kept)
    events_seen = (matches - by_chance) * facts.positives / len(singles)
    is_beyond_chance = matches >= _TIMES_CHANCE * by_chance + _LEAST_MATCHES
    return bool(is_beyond_chance and events_seen >= _LEAST_SHARE_SEEN * len(margin))


def _rounded(margin: Floats) -> Array:
    """Drop the last digits, which may change with the machine or with the file's format."""
    with np.errstate(over="ignore"):
        return margin.astype(np.float32)
