"""Sums over the rows of a period, from which its figures are worked out."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from rareodds._core.random_numbers import random_by_key
from rareodds._core.rows import Rows
from rareodds._support.types import Bools, Floats, Ints
from rareodds._workflows.evaluation.segments import ByColumns
from rareodds._workflows.monitoring.faults.values import ValueSums
from rareodds._workflows.monitoring.labels import EVENT, NEGATIVE, PENDING

#: The label states of all rows.
ALL_STATES = (NEGATIVE, EVENT, PENDING)
#: The label states of the rows whose labels have arrived.
LABELLED = (NEGATIVE, EVENT)
# A row is flagged or it is not.
_FLAG_STATES = 2
# With so many counters, a sketch gives a sum of squares to within about 6%.
_SKETCH_COUNTERS = 512


@dataclass(frozen=True)
class MonitoredBatch:
    """A batch of rows that the model has scored."""

    #: The rows' positions among all the rows of the run.
    positions: Ints
    #: Their weights, groups and times. Only `states` says whether a row's label counts.
    rows: Rows
    #: Each row's label state: `NEGATIVE`, `EVENT` or `PENDING`.
    states: Ints
    #: Each row's prediction: its probability, or its rate.
    p: Floats
    #: A count model flags no row.
    flagged: Bools
    #: The columns whose subgroups are wanted.
    by: ByColumns = field(default_factory=lambda: ByColumns({}))

    def take(self, index: Ints) -> "MonitoredBatch":
        """Return the rows at these places in the batch."""
        return MonitoredBatch(
            self.positions[index],
            self.rows.take(index),
            self.states[index],
            self.p[index],
            self.flagged[index],
            self.by.at(index),
        )


class Sum(IntEnum):
    """What is summed over rows.

    Below, w is a row's population weight. p is its probability, or its expected count.
    """

    #: 1
    ROWS = 0
    #: w
    WEIGHT = 1
    #: w·p
    EXPECTED = 2
    #: w²
    SQUARED_WEIGHT = 3
    #: w²·p
    WEIGHT_TIMES_EXPECTED = 4
    #: w²·p²
    SQUARED_EXPECTED = 5
    #: The variance of the events less the expected events, from chance and from the sampling.
    VARIANCE = 6
    #: w times the exposure, which is 1 unless the outcome is a count.
    EXPOSURE = 7
    #: w times the number of events. It is defined only for the rows in the state `EVENT`.
    EVENTS = 8


@dataclass(frozen=True, kw_only=True)
class PeriodTotals:
    """The sums over some rows. Adding two gives the totals of both sets of rows together."""

    #: Indexed by label state, then by whether the rows were flagged, then by `Sum`.
    sums: Floats
    #: For each column, the weight in each of its bins.
    bin_weights: list[Floats]
    #: For each column, its commonest values and the size of its numbers.
    value_sums: list[ValueSums]
    #: For each column, its earliest and its latest date in seconds. NaN if it holds no dates.
    earliest: Floats
    latest: Floats
    #: The weight at each of `SCORE_KNOTS`, which describes how the scores are distributed.
    score_weights: Floats
    #: See `group_sketches`. Both are empty if the rows have no groups.
    weight_sketch: Floats
    residual_sketch: Floats

    def __add__(self, other: "PeriodTotals") -> "PeriodTotals":
        both_bins = zip(self.bin_weights, other.bin_weights, strict=True)
        both_values = zip(self.value_sums, other.value_sums, strict=True)
        return PeriodTotals(
            sums=self.sums + other.sums,
            bin_weights=[first + second for first, second in both_bins],
            value_sums=[first + second for first, second in both_values],
            earliest=np.fmin(self.earliest, other.earliest),
            latest=np.fmax(self.latest, other.latest),
            score_weights=self.score_weights + other.score_weights,
            weight_sketch=self.weight_sketch + other.weight_sketch,
            residual_sketch=self.residual_sketch + other.residual_sketch,
        )

    def by_flag(self, quantity: Sum, states: tuple[int, ...] = ALL_STATES) -> Floats:
        """Give two sums over the rows in these label states: the unflagged, then the flagged."""
        return np.asarray(self.sums[list(states), :, quantity].sum(axis=0))

    def total(self, quantity: Sum, states: tuple[int, ...] = ALL_STATES) -> float:
        """Give the sum over all the rows in these label states."""
        return float(self.by_flag(quantity, states).sum())

    @property
    def mean_prediction(self) -> float:
        """The mean probability, or the expected count for one unit of exposure."""
        return self.total(Sum.EXPECTED) / self.total(Sum.EXPOSURE)

    @property
    def has_groups(self) -> bool:
        """Whether the rows came with groups."""
        return len(self.weight_sketch) > 0

    @property
    def effective_rows(self) -> float:
        """How many independent rows of equal weight these rows are worth.

        With groups it takes the worst case, in which the rows of a group are all alike.
        """
        squares_by_row = self.total(Sum.SQUARED_WEIGHT)
        squares_by_group = float(np.square(self.weight_sketch).sum())
        return self.total(Sum.WEIGHT) ** 2 / max(squares_by_row, squares_by_group)

    @property
    def group_effect(self) -> float:
        """The factor by which the groups raise the variance of the number of events."""
        # A row's residual is w·(y − p), whose square is w²·y − 2·w²·p·y + w²·p².
        squares_by_row = (
            self.total(Sum.SQUARED_WEIGHT, (EVENT,))
            - 2 * self.total(Sum.WEIGHT_TIMES_EXPECTED, (EVENT,))
            + self.total(Sum.SQUARED_EXPECTED, LABELLED)
        )
        if not squares_by_row > 0:
            return 1.0
        squares_by_group = float(np.square(self.residual_sketch).sum())
        return max(1.0, squares_by_group / squares_by_row)


def sums_by_period(
    batch: MonitoredBatch, weight: Floats, period: Ints, period_count: int
) -> Floats:
    """Give `PeriodTotals.sums` for each period. `period` holds each row's, counted from 0."""
    p = batch.rows.times_exposure(batch.p)
    count, exposure = batch.rows.count, batch.rows.exposure
    shape = (period_count, len(ALL_STATES), _FLAG_STATES)
    cell = (period * len(ALL_STATES) + batch.states) * _FLAG_STATES + batch.flagged

    def sum_by_cell(values: Floats | None) -> Floats:
        """Sum these values, or with None count the rows."""
        return np.bincount(cell, values, np.prod(shape)).astype(float).reshape(shape)

    rows = sum_by_cell(None)
    if batch.rows.weight is None and not batch.rows.sampled:
        # Every weight is 1, so three passes over the rows give all the sums.
        sum_of_p = sum_by_cell(p)
        sum_of_squares = sum_by_cell(p * p)
        sums = {
            Sum.ROWS: rows,
            Sum.WEIGHT: rows,
            Sum.EXPECTED: sum_of_p,
            Sum.SQUARED_WEIGHT: rows,
            Sum.WEIGHT_TIMES_EXPECTED: sum_of_p,
            Sum.SQUARED_EXPECTED: sum_of_squares,
            Sum.VARIANCE: sum_of_p - sum_of_squares if count is None else sum_of_p,
        }
    else:
        sample_weight = 1.0 if batch.rows.weight is None else batch.rows.weight
        expected = weight * p
        from_chance = sample_weight * (1 - p) if count is None else sample_weight
        from_sampling = (weight - sample_weight) * p
        sums = {
            Sum.ROWS: rows,
            Sum.WEIGHT: sum_by_cell(weight),
            Sum.EXPECTED: sum_by_cell(expected),
            Sum.SQUARED_WEIGHT: sum_by_cell(weight**2),
            Sum.WEIGHT_TIMES_EXPECTED: sum_by_cell(weight * expected),
            Sum.SQUARED_EXPECTED: sum_by_cell(expected**2),
            Sum.VARIANCE: sum_by_cell(expected * (from_chance + from_sampling)),
        }
    for quantity, values in ((Sum.EXPOSURE, exposure), (Sum.EVENTS, count)):
        sums[quantity] = sums[Sum.WEIGHT] if values is None else sum_by_cell(weight * values)
    return np.stack([sums[quantity] for quantity in Sum], axis=-1)


def group_sketches(
    batch: MonitoredBatch, weight: Floats, period: Ints, period_count: int
) -> tuple[Floats, Floats]:
    """Give each period's sketch of the weights, and its sketch of the residuals.

    Allowing for groups takes the sum of the squares of the groups' totals, but there may be too
    many groups to keep a total for each. A sketch is a fixed number of counters instead. Each group
    adds its total to one random counter with a random sign, and the counters' squares then add up
    to about the groups' (Alon, Matias and Szegedy 1999).
    """
    if batch.rows.groups is None:
        return np.zeros((period_count, 0)), np.zeros((period_count, 0))
    # One random number for each group gives both its counter and its sign.
    draw = (random_by_key(batch.rows.groups, "sketch", 0) * 2 * _SKETCH_COUNTERS).astype(np.intp)
    cell = period * _SKETCH_COUNTERS + draw // 2
    signed_weight = np.where(draw % 2 == 1, weight, -weight)
    residual = batch.rows.outcome - batch.rows.times_exposure(batch.p)
    residual[batch.states == PENDING] = 0.0

    def sketch(values: Floats) -> Floats:
        counters = np.bincount(cell, values, period_count * _SKETCH_COUNTERS)
        return counters.reshape(period_count, _SKETCH_COUNTERS).astype(float)

    return sketch(signed_weight), sketch(signed_weight * residual)
