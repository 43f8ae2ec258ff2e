"""Reading a column of many categories as two numbers: each one's lift and its share of the rows.

The lift is ``(events + 1) / (expected + 1)``, where `expected` is the number of events that the
category's rows would hold at the base rate. That is its event rate over the base rate, shrunk
towards 1 by one event's worth of rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.encoding_folds import EncodingFolds
from rareodds._core.rows import Rows
from rareodds._features import frames
from rareodds._features.columns import MISSING_CODE, Column
from rareodds._features.feature import MAX_CATEGORIES
from rareodds._features.schema import Schema
from rareodds._features.spellings.variants import MANY_VALUES
from rareodds._features.value_counts import RowsToCount, SampleCounts, ValueCounts, count_values
from rareodds._features.value_rates import ValueRates
from rareodds._support.errors import quoted_list
from rareodds._support.findings.columns import (
    AGGREGATED_ROWS_NOT_ENCODED,
    TOO_FEW_EVENTS_TO_ENCODE,
    TOO_FEW_FOLDS_TO_ENCODE,
)
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Array, Bools, Floats, Ints

# With fewer events, the lifts would be mostly noise.
_LEAST_EVENTS = 40
# With events in fewer encoding folds, some rows would see no event to learn from.
_LEAST_FOLDS_WITH_EVENTS = 6
# Unless this share of the rows repeats a category, other rows have next to nothing to tell.
_LEAST_REPEATED_SHARE = 0.01
# Negatives are this much heavier than events of the same features only if weights are counts.
_WEIGHT_RATIO_OF_COUNTS = 1.5
# The rows that are counted at once. Each may bring a new category, and memory must stay flat.
_BLOCK_ROWS = 1 << 18
# The code of a category that was not counted, because its column has too many.
_UNCOUNTED_CODE = -2


def count_in_memory(X: Any, rows: Rows, schema: Schema, folds: EncodingFolds) -> SampleCounts:
    """Count the categories of the columns that have many.

    The rows must hold their encoding folds, and the schema must have been fitted on all of X.
    """
    assert rows.encoding_fold is not None
    names = [
        feature.name
        for feature in schema.categorical_features
        if len(feature.categories) > MANY_VALUES or not feature.complete
    ]

    def read_blocks() -> Iterator[RowsToCount]:
        if not names:
            return
        for start in range(0, len(rows), _BLOCK_ROWS):
            index = np.arange(start, min(start + _BLOCK_ROWS, len(rows)))
            columns = schema.columns(frames.take(X, index))
            yield RowsToCount.of(columns, rows.take(index), index, folds.seed)

    return SampleCounts(count_values(read_blocks, names, folds.count), rows.encoding_fold, folds)


def worth_encoding(
    counts: SampleCounts, X: Any, rows: Rows, schema: Schema
) -> tuple[SampleCounts | None, list[Finding]]:
    """Return the counts of the columns that should be encoded, or None if none should.

    If some columns deserve it but the rows don't allow it, a finding says why.
    """
    # The counts are by spelling, and a few categories may have many variants.
    of_few_values = {feature.name for feature in schema.features if feature.joins_variants}
    columns = {
        name: column_counts
        for name, column_counts in counts.columns.items()
        if name not in of_few_values and _repeats_many_categories(column_counts)
    }
    if not columns:
        return None, []
    if rows.positives < _LEAST_EVENTS:
        obstacle = TOO_FEW_EVENTS_TO_ENCODE
    elif len(np.unique(counts.encoding_fold[rows.y])) < _LEAST_FOLDS_WITH_EVENTS:
        obstacle = TOO_FEW_FOLDS_TO_ENCODE
    elif _weights_are_counts(X, rows, schema):
        obstacle = AGGREGATED_ROWS_NOT_ENCODED
    else:
        return replace(counts, columns=columns), []
    finding = obstacle.finding(
        columns=quoted_list(list(columns), 3),
        least_events=_LEAST_EVENTS,
        max_categories=MAX_CATEGORIES,
    )
    return None, [finding]


def _repeats_many_categories(counts: ValueCounts) -> bool:
    """Tell whether a column has many categories, and enough rows that share theirs with another."""
    if len(counts.values) <= MANY_VALUES:
        return False
    rows_that_repeat = counts.rows[counts.rows > 1].sum()
    return bool(rows_that_repeat > _LEAST_REPEATED_SHARE * counts.rows.sum())


def _weights_are_counts(X: Any, rows: Rows, schema: Schema) -> bool:
    """Tell whether the rows look aggregated, with weights that count the rows which were alike.

    A light event then has the features of a heavy negative. Unless groups or a time keep the two in
    one fold, leaving a row out of its category's count takes away a weight that tells its label.
    """
    weight, y = rows.weight, rows.y
    if weight is None or rows.groups is not None or rows.time is not None:
        return False
    mean_event_weight = weight[y].mean()
    if np.ptp(weight[~y]) == 0 or weight[~y].mean() <= mean_event_weight:
        return False
    codes = np.column_stack([column.categories()[0] for column in schema.columns(X)])
    combination = np.unique(codes, axis=0, return_inverse=True)[1]
    negatives_like_events = np.isin(combination, combination[y]) & ~y
    if not negatives_like_events.any():
        return False
    return bool(weight[negatives_like_events].mean() > _WEIGHT_RATIO_OF_COUNTS * mean_event_weight)


@dataclass(frozen=True)
class _ColumnEvents:
    """One column's rows and events, by category and encoding fold. The mean event weighs 1."""

    counts: ValueCounts
    #: For each row of the sample, its category's position in `counts.values`, or else
    #: `MISSING_CODE` or `_UNCOUNTED_CODE`.
    row_codes: Ints
    #: The events' weight, by category and encoding fold.
    events: Floats
    #: The events' weight over the population's, in each encoding fold.
    base_rate: Floats

    @classmethod
    def of(
        cls, column: Column, counts: ValueCounts, y: Bools, event_fold: Ints, event_weight: Floats
    ) -> "_ColumnEvents":
        """Add up the events of a sample's column, given each event's fold and weight."""
        position_of = {category: position for position, category in enumerate(counts.values)}
        codes, names = column.categories()
        positions = [position_of.get(name, _UNCOUNTED_CODE) for name in names]
        row_codes = np.array([*positions, MISSING_CODE])[codes]

        event_codes = row_codes[y]
        counted = event_codes >= 0
        events = np.zeros(counts.weight.shape)
        np.add.at(events, (event_codes[counted], event_fold[counted]), event_weight[counted])

        events_per_fold = np.bincount(event_fold, event_weight, minlength=len(counts.totals))
        base_rate = events_per_fold / np.where(counts.totals > 0, counts.totals, 1)
        return cls(counts, row_codes, events, base_rate)

    def lift_and_share(self, codes: Ints, visible: Bools) -> tuple[Array, Array]:
        """Return the lift and the share of these categories, from the `visible` folds alone.

        `visible` marks the folds either once for all the codes, or in a row for each.
        """
        visible_weight = self.counts.weight[codes] * visible
        observed_events = (self.events[codes] * visible).sum(axis=1)
        expected_events = visible_weight @ self.base_rate
        lift = (observed_events + 1) / (expected_events + 1)
        # The earliest rows in time see no fold at all, so that their share is NaN.
        with np.errstate(invalid="ignore"):
            share = visible_weight.sum(axis=1) / (visible @ self.counts.totals)
        return lift.astype(np.float32), share.astype(np.float32)

    def lift_and_share_of_negatives(self, codes: Ints) -> tuple[Array, Array]:
        """Return the lift and the share for counted negatives, each from all rows but itself."""
        rows = self.counts.rows[codes]
        weight = self.counts.weight[codes] * ((rows - 1) / rows)[:, None]
        lift = (self.events[codes].sum(axis=1) + 1) / (weight @ self.base_rate + 1)
        share = weight.sum(axis=1) / self.counts.totals.sum()
        return lift.astype(np.float32), share.astype(np.float32)

    def rates_from_all_folds(self) -> ValueRates:
        """Return the table for new rows, which may know every label."""
        categories = self.counts.values
        all_folds = np.ones(len(self.base_rate), bool)
        lift, share = self.lift_and_share(np.arange(len(categories)), all_folds)
        return ValueRates(tuple(categories), lift, share)


class TargetEncoder:
    """Target-encodes the rows of a sample.

    A sample holds every event, so the events are counted here. The rows of each category must have
    been counted in the whole source, and come as `counts`.
    """

    def __init__(
        self,
        counts: SampleCounts,
        columns: Sequence[Column],
        y: Bools,
        weight: Floats | None,
        events_per_row: Floats | None = None,
    ) -> None:
        self._counts = counts
        event_fold = counts.encoding_fold[y]
        event_weight = np.ones(int(y.sum())) if weight is None else weight[y] / weight[y].mean()
        if events_per_row is not None:
            event_weight = event_weight * events_per_row[y]
        self._events_by_name = {}
        for column in columns:
            if column.name in counts.columns:
                self._events_by_name[column.name] = _ColumnEvents.of(
                    column, counts.columns[column.name], y, event_fold, event_weight
                )

    def schema(self, schema: Schema) -> Schema:
        """Return the schema for new rows, whose encoding draws on every training label."""
        features = []
        for feature in schema.features:
            if feature.name in self._events_by_name:
                rates = self._events_by_name[feature.name].rates_from_all_folds()
                feature = replace(feature, categories=(), complete=False, rates=rates)
            features.append(feature)
        return replace(schema, features=tuple(features))

    def cross_fitted(self, matrix: Any, schema: Schema, index: Ints, held_out: Bools) -> Any:
        """Return the sample's matrix rows at `index`, as one member may see them.

        No row's encoding draws on its own fold, and no training row's draws on a fold with rows
        that are `held_out` from that member.
        """
        folds = self._counts.folds
        fold_of_row = self._counts.encoding_fold
        is_fold_held_out = np.isin(np.arange(folds.count), fold_of_row[held_out])
        visible = folds.visible(is_fold_held_out)[fold_of_row[index]]
        return self._encoded(
            matrix, schema, index, lambda events, codes: events.lift_and_share(codes, visible)
        )

    def as_new_rows(self, matrix: Any, schema: Schema, index: Ints) -> Any:
        """Return the matrix rows of some negatives, as if each alone had not been counted.

        That is how a new row is encoded. Leaving a whole fold out would move every count, and so
        carry many rows across the trees' thresholds.
        """
        return self._encoded(matrix, schema, index, _ColumnEvents.lift_and_share_of_negatives)

    def _encoded(
        self,
        matrix: Any,
        schema: Schema,
        index: Ints,
        encode: Callable[[_ColumnEvents, Ints], tuple[Array, Array]],
    ) -> Any:
        """Return some matrix rows, with the lifts and shares that `encode` gives their codes."""
        rows = matrix[index]
        for position, (feature, part) in enumerate(schema.matrix_columns):
            if part == 0 and feature.name in self._events_by_name:
                column_events = self._events_by_name[feature.name]
                codes = column_events.row_codes[index]
                lift_and_share = np.column_stack(encode(column_events, codes))
                # The two negative codes have picked some other category's numbers.
                lift_and_share[codes == MISSING_CODE] = np.nan
                lift_and_share[codes == _UNCOUNTED_CODE] = ValueRates.UNSEEN
                rows[:, position : position + 2] = lift_and_share
        return rows
