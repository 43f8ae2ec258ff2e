"""Columns of many values as two numbers: each value's lift, and its share of the rows.

The lift is ``(events + 1) / (expected + 1)``, where `expected` is what the value's rows would hold
at the base rate. That is its event rate over the base rate, shrunk by one event's worth of rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.errors import listed
from rareodds._core.parts import Parts
from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.types import Array, Bools, Floats, Ints
from rareodds._features import frames
from rareodds._features.columns import Column
from rareodds._features.feature import MAX_LEVELS
from rareodds._features.schema import Schema
from rareodds._features.value_counts import RowsToCount, SampleCounts, ValueCounts, count_values
from rareodds._features.value_rates import ValueRates

#: A column with more values than this is encoded. With fewer, trees do as well on the values.
MANY_VALUES = 50
# With fewer events, or with events in fewer parts, some fold would have none to learn from.
_LEAST_EVENTS, _LEAST_PARTS = 40, 6
# Unless this share of the rows repeats a value, other rows have next to nothing to tell.
_LEAST_REPEATED = 0.01
# Negatives are this much heavier than events of the same features only if weights are counts.
_HEAVIER = 1.5
# The rows that are counted at once. Each may bring a new value, and memory must stay flat.
_BLOCK = 1 << 18


def count_in_memory(X: Any, rows: Rows, schema: Schema, parts: Parts) -> SampleCounts:
    """Count the columns of many values, for rows that hold their part. The schema is of all X."""
    assert rows.part is not None
    names = [f.name for f in schema.categories if len(f.levels) > MANY_VALUES or not f.complete]

    def read() -> Iterator[RowsToCount]:
        for start in range(0, len(rows) if names else 0, _BLOCK):
            index = np.arange(start, min(start + _BLOCK, len(rows)))
            columns = schema.columns(frames.take(X, index))
            yield RowsToCount.of(columns, rows.take(index), index, parts.seed)

    return SampleCounts(count_values(read, names, parts.count), rows.part, parts)


def worth_encoding(
    counts: SampleCounts, X: Any, rows: Rows, schema: Schema
) -> tuple[SampleCounts | None, list[Finding]]:
    """Keep the columns that have many values and repeat them, or say why none can be encoded."""
    columns = {
        name: own
        for name, own in counts.columns.items()
        if len(own.values) > MANY_VALUES
        and own.rows[own.rows > 1].sum() > _LEAST_REPEATED * own.rows.sum()
    }
    if not columns:
        return None, []
    if rows.positives < _LEAST_EVENTS:
        cause, remedy = f"there are fewer than {_LEAST_EVENTS} events", "Add data."
    elif len(np.unique(counts.part[rows.y])) < _LEAST_PARTS:
        cause = "the events lie in too few groups or moments to be encoded from each other"
        remedy = "Give finer groups or a finer time."
    elif _aggregated(X, rows, schema):
        cause = "the rows look aggregated, with counts as weights, which would give labels away"
        remedy = "Fit on the single rows, or put rows of the same features into one group."
    else:
        return replace(counts, columns=columns), []
    message = (
        f"The values of {listed(list(columns), 3)} are not read by their event rates, because "
        f"{cause}. At most {MAX_LEVELS} values of a column are told apart."
    )
    return None, [Finding("not_target_encoded", "info", message, remedy)]


def _aggregated(X: Any, rows: Rows, schema: Schema) -> bool:
    """Whether a light event has the features of a heavy negative, and nothing keeps them together.

    Leaving a row out of its value's count then takes away a weight that tells its label.
    """
    weight, y = rows.weight, rows.y
    if weight is None or rows.groups is not None or rows.time is not None:
        return False
    if np.ptp(weight[~y]) == 0 or weight[~y].mean() <= weight[y].mean():
        return False
    cells = np.column_stack([column.levels()[0] for column in schema.columns(X)])
    kind = np.unique(cells, axis=0, return_inverse=True)[1]
    twins = np.isin(kind, kind[y]) & ~y
    return bool(twins.any() and weight[twins].mean() > _HEAVIER * weight[y].mean())


@dataclass(frozen=True)
class _Tally:
    """One column's events and expected events, by value and part, in units of the mean event."""

    counts: ValueCounts
    #: The value of each of the sample's rows: its position, -1 if missing, -2 if not counted.
    code: Ints
    events: Floats
    base_rate: Floats

    def encode(self, values: Ints, visible: Bools) -> tuple[Array, Array]:
        """The lift and the share of these values, from the parts that are visible to each."""
        weight = self.counts.weight[values] * visible
        lift = ((self.events[values] * visible).sum(axis=1) + 1) / (weight @ self.base_rate + 1)
        with np.errstate(invalid="ignore"):
            share = weight.sum(axis=1) / (visible @ self.counts.totals)
        return lift.astype(np.float32), share.astype(np.float32)


class TargetEncoder:
    """Encodes a sample's rows. It holds every event, so only the rows' counts come from outside."""

    def __init__(
        self, counts: SampleCounts, columns: Sequence[Column], y: Bools, weight: Floats | None
    ) -> None:
        self._counts = counts
        event_weight = np.ones(int(y.sum())) if weight is None else weight[y] / weight[y].mean()
        self._tallies = {}
        for column in columns:
            if (own := counts.columns.get(column.name)) is None:
                continue
            position = {value: at for at, value in enumerate(own.values)}
            codes, names = column.levels()
            code = np.array([*(position.get(name, -2) for name in names), -1])[codes]
            part, known = counts.part[y], code[y] >= 0
            events = np.zeros(own.weight.shape)
            np.add.at(events, (code[y][known], part[known]), event_weight[known])
            in_part = np.bincount(part, event_weight, len(own.totals))
            base_rate = in_part / np.where(own.totals > 0, own.totals, 1)
            self._tallies[column.name] = _Tally(own, code, events, base_rate)

    def schema(self, schema: Schema) -> Schema:
        """The schema for new rows, which may know every label."""
        features = []
        for feature in schema.features:
            if (tally := self._tallies.get(feature.name)) is not None:
                values = tally.counts.values
                everything = np.ones(len(tally.base_rate), bool)
                rates = ValueRates(tuple(values), *tally.encode(np.arange(len(values)), everything))
                feature = replace(feature, levels=(), complete=False, rates=rates)
            features.append(feature)
        return replace(schema, features=tuple(features))

    def cross_fitted(self, matrix: Any, schema: Schema, index: Ints, held: Bools) -> Any:
        """Some rows of the sample's matrix, as a member that holds out these rows may see them."""
        parts, part = self._counts.parts, self._counts.part
        visible = parts.visible(np.isin(np.arange(parts.count), part[held]))[part[index]]
        result = matrix[index]
        for at, (feature, slot) in enumerate(schema.slots):
            if slot == 0 and (tally := self._tallies.get(feature.name)) is not None:
                code = tally.code[index]
                pair = np.column_stack(tally.encode(code, visible))
                pair[code == -1], pair[code == -2] = np.nan, ValueRates.UNSEEN
                result[:, at : at + 2] = pair
        return result
