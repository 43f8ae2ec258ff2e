"""Finding whole numbers that are really codes, so that their order says little of the outcome.

Each value's event rate is learnt in two ways, and tried on rows of another fold. As a category, a
value has a rate of its own. As a number, it has the rate of its neighbours, or that of a curve that
turns at most once, whichever does better. Counts, ages and amounts lose next to nothing by that.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtri

from rareodds._core.random_numbers import random_by_key
from rareodds._core.rows import Rows
from rareodds._core.sampling import evenly_spaced_rows_of_each_class
from rareodds._features import frames
from rareodds._features.history.names import HistoryColumn
from rareodds._features.schema import Schema
from rareodds._support.findings.columns import NUMBERS_LIKE_CODES
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Array, Floats, Ints

# Enough to see any gain that is worth a new fit, and few enough to cost little beside this one.
_ROWS_PER_CLASS = 4000
# A wide table gets fewer rows, so that each class has at most so many cells.
_CELLS_PER_CLASS = 500_000
# With fewer events, no gain could be told from noise.
_LEAST_EVENTS = 50
# Trees can set fewer values apart one by one, whatever their order.
_LEAST_VALUES = 13
_FOLDS = 5
# The chance that noise gives a finding about any of a table's columns.
_FALSE_ALARM_CHANCE = 0.05
# Categories must lower the loss by this share of what it is with no feature, to be worth a new fit.
_LEAST_GAIN = 0.01
# The number must miss this share of what the categories tell. Less may be a ripple on a trend.
_LEAST_MISSED_SHARE = 0.2
# The numbers of neighbours on each side whose rate is tried.
_NEIGHBOURS = (1, 4, 16)
# The curve may turn at so many places, which share the rows evenly.
_TURNING_POINTS = 8
# A measure may be jagged too, as amounts are at round sums. But it is no code.
_MEASURE_NAME = re.compile(
    r"(?i)(^|[\W_])(n|count|quantity|amount|amt|price|income|age|time|distance|length|depth|weight"
    r"|(second|minute|hour|day|week|month|year|cent)s?)($|[\W_])"
)


def findings_about_codes(
    X: Any, rows: Rows, schema: Schema, candidates: Collection[str]
) -> list[Finding]:
    """Return a finding for each of the candidates that clearly tells more as categories.

    The rows' keep rates must be those at which they stand for the population.
    """
    names = [
        name for name in candidates if not (_MEASURE_NAME.search(name) or HistoryColumn.parse(name))
    ]
    if not names or rows.positives < _LEAST_EVENTS:
        return []
    most_rows = min(_ROWS_PER_CLASS, _CELLS_PER_CLASS // len(names) + 1)
    chosen = evenly_spaced_rows_of_each_class(rows.y, most_rows)
    contest = _Contest.of(rows, chosen, len(names))
    return [
        NUMBERS_LIKE_CODES.finding(column=column.name)
        for column in schema.only(names).columns(frames.take(X, chosen))
        if column.name in names and contest.is_won_by_categories(column.numbers())
    ]


@dataclass(frozen=True)
class _Contest:
    """The task of telling the events from the population, where both weigh the same.

    Its log loss has no large terms from the few negatives that stand for very many.
    """

    #: Each row's weight among the events, and in the population, as two rows.
    weights: Floats
    fold: Ints
    #: Rows of one group are not independent. Without groups, each row has one of its own.
    group: Ints
    #: By how many standard errors the categories must win.
    least_lead: float

    @classmethod
    def of(cls, rows: Rows, chosen: Ints, column_count: int) -> "_Contest":
        some = rows.take(chosen)
        chosen_share = np.where(some.y, some.y.sum() / rows.y.sum(), 1.0)
        chosen_share[~some.y] = (~some.y).sum() / max((~rows.y).sum(), 1)
        weight = some.population_weight() / chosen_share
        weights = np.array([weight * some.outcome, some.times_exposure(weight)])
        # One unit of weight is then the evidence of one event.
        effective_events = weights[0].sum() ** 2 / (weights[0] ** 2).sum()
        weights *= effective_events / weights.sum(axis=1, keepdims=True)

        group = chosen if some.groups is None else some.groups
        if some.time is None:
            fold = (random_by_key(group, "codes", 0) * _FOLDS).astype(np.intp)
        else:
            starts = np.quantile(some.time[some.y], np.arange(1, _FOLDS) / _FOLDS)
            fold = np.searchsorted(starts, some.time)
        least_lead = -ndtri(_FALSE_ALARM_CHANCE / column_count)
        return cls(weights, fold, np.unique(group, return_inverse=True)[1], least_lead)

    def is_won_by_categories(self, values: Array) -> bool:
        """Tell whether these are whole numbers that score clearly better as categories."""
        is_present = np.isfinite(values)
        present = values[is_present]
        if (present != np.floor(present)).any():
            return False
        distinct, codes = np.unique(present, return_inverse=True)
        if len(distinct) < _LEAST_VALUES:
            return False
        weights = self.weights[:, is_present]
        cell = self.fold[is_present] * len(distinct) + codes
        # These arrays have the axes class, fold and value.
        held_out = np.array([np.bincount(cell, side, _FOLDS * len(distinct)) for side in weights])
        held_out = held_out.reshape(2, _FOLDS, -1)
        training = held_out.sum(axis=1, keepdims=True) - held_out

        as_categories = _log_shares(training)
        as_constant = _log_shares(training.sum(axis=2, keepdims=True))
        gain = (held_out * (as_categories - as_constant)).sum()
        least_gain = max(_LEAST_GAIN * np.log(2) * self.weights.sum(), _LEAST_MISSED_SHARE * gain)
        if gain < least_gain:
            return False
        for pooled in _pooled_by_order(training):
            lead = as_categories - _log_shares(pooled)
            lead_by_value = (held_out * lead).sum(axis=(0, 1))
            # A number may have one special value, such as a default, so the best one is left out.
            best_value = lead_by_value.argmax()
            total_lead = lead_by_value.sum() - lead_by_value[best_value]
            if total_lead < least_gain:
                return False
            lead[:, :, best_value] = 0
            lead_by_row = (weights * lead.reshape(2, -1)[:, cell]).sum(axis=0)
            standard_error = np.linalg.norm(np.bincount(self.group[is_present], lead_by_row))
            if total_lead < self.least_lead * standard_error:
                return False
        return True


def _log_shares(weights: Floats) -> Floats:
    """Return the log of each class's share, after one event's weight is added to both."""
    return np.asarray(np.log((weights + 1) / (weights.sum(axis=0) + 2)))


def _pooled_by_order(training: Floats) -> Iterator[Floats]:
    """Yield the weights that give each value its rate as a number, in each way, quickest first."""
    positions = np.arange(training.shape[2])
    before = np.concatenate([np.zeros((2, _FOLDS, 1)), training.cumsum(axis=2)], axis=2)
    for neighbours in _NEIGHBOURS:
        first = np.maximum(positions - neighbours, 0)
        end = np.minimum(positions + neighbours + 1, len(positions))
        yield before[:, :, end] - before[:, :, first] - training

    weight_before = before.sum(axis=(0, 1))
    shares = np.arange(_TURNING_POINTS) / _TURNING_POINTS
    for turn in np.unique(np.searchsorted(weight_before, shares * weight_before[-1])):
        for rises_first in (True, False):
            folds = [_pooled_around(training[:, fold], turn, rises_first) for fold in range(_FOLDS)]
            yield np.stack(folds, axis=1)


def _pooled_around(weights: Floats, turn: int, rises_first: bool) -> Floats:
    """Pool neighbouring values until their rate goes one way before `turn`, and then the other."""
    pooled = []
    for part, rises in ((weights[:, :turn], rises_first), (weights[:, turn:], not rises_first)):
        if part.size > 0:
            # A value that only held-out rows have must still get a weight.
            total = part.sum(axis=0) + np.finfo(float).eps
            blocks = isotonic_regression(part[0] / total, weights=total, increasing=rises).blocks
            pooled.append(np.add.reduceat(part, blocks[:-1], axis=1).repeat(np.diff(blocks), 1))
    return np.concatenate(pooled, axis=1)
