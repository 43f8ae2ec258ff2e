"""What a column's bins can't show: its commonest single values, and the size of its numbers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from rareodds._support.types import Array, Floats, Ints

#: A category's text, a number, or a date in seconds.
Value: TypeAlias = str | float

# In each period of a batch, about so many rows are searched for values that repeat.
_SEARCHED_ROWS = 500
# A value is then counted in all rows if it has this share of them, and at least so many.
_LEAST_SHARE = 0.01
_LEAST_REPEATS = 3
# Only so many values are counted and kept, so that memory stays flat.
_MOST_VALUES = 32
#: The powers of the logarithms that are summed. It takes four to tell two units from many.
LOG_POWERS = range(5)


@dataclass(frozen=True)
class ValueSums:
    """Sums over one column in some rows. Adding two gives those of both sets of rows together."""

    #: The weight of each common value. It leaves out the batches in which the value was rare.
    weights: dict[Value, float] = field(default_factory=dict)
    #: The number of rows behind each of those weights.
    rows: dict[Value, int] = field(default_factory=dict)
    #: Over the numbers that are not 0, the sums of w·log|x|ᵏ for each of the `LOG_POWERS`.
    log_sums: Floats = field(default_factory=lambda: np.zeros(len(LOG_POWERS)))
    #: The sum of w² over the same numbers, which tells how precise those sums are.
    squared_weight: float = 0.0

    def __add__(self, other: "ValueSums") -> "ValueSums":
        weights = dict(self.weights)
        for value, weight in other.weights.items():
            weights[value] = weights.get(value, 0.0) + weight
        kept = sorted(weights, key=lambda value: -weights[value])[:_MOST_VALUES]
        return ValueSums(
            weights={value: weights[value] for value in kept},
            rows={value: self.rows.get(value, 0) + other.rows.get(value, 0) for value in kept},
            log_sums=self.log_sums + other.log_sums,
            squared_weight=self.squared_weight + other.squared_weight,
        )


def sum_values(
    values: Array,
    weight: Floats | None,
    period: Ints,
    period_count: int,
    value_of: Callable[[Any], Value | None] = float,
) -> list[ValueSums]:
    """Sum up a batch's numbers for each period.

    They may be the codes of categories. `value_of` then gives a code's text, or None if it is that
    of a missing value.
    """
    searched = _rows_to_search(period, period_count)
    common = _common_values(values[searched], period[searched], period_count)
    weights, rows = _count(common, values, weight, period, period_count)
    log_sums, squared_weights = _log_sums(values, weight, period, period_count, searched)

    names = [value_of(number) for number in common.tolist()]
    sums = []
    for index in range(period_count):
        period_sums = ValueSums(log_sums=log_sums[index], squared_weight=squared_weights[index])
        for position in np.flatnonzero(weights[index]).tolist():
            name = names[position]
            if name is not None:
                # Two codes may stand for one category.
                earlier_weight = period_sums.weights.get(name, 0.0)
                period_sums.weights[name] = earlier_weight + float(weights[index, position])
                period_sums.rows[name] = period_sums.rows.get(name, 0) + int(rows[index, position])
        sums.append(period_sums)
    return sums


def _rows_to_search(period: Ints, period_count: int) -> Ints:
    """Draw rows at random, since an even stride would fall in step with a table's own cycles."""
    count = _SEARCHED_ROWS * period_count
    if len(period) <= count:
        return np.arange(len(period))
    return np.random.default_rng(0).choice(len(period), count, replace=False)


def _common_values(values: Array, period: Ints, period_count: int) -> Array:
    """Give the values that are common in any one period, in ascending order."""
    rows_in_period = np.bincount(period, minlength=period_count)
    is_present = ~np.isnan(values)
    distinct, codes = np.unique(values[is_present], return_inverse=True)
    cells, repeats = np.unique(codes * period_count + period[is_present], return_counts=True)
    share = repeats / rows_in_period[cells % period_count]
    is_common = (share >= _LEAST_SHARE) & (repeats >= _LEAST_REPEATS)

    largest_share = np.zeros(len(distinct))
    np.maximum.at(largest_share, cells[is_common] // period_count, share[is_common])
    # Each period may have a commonest value of its own, as it has in a column of days.
    commonest = np.argsort(-largest_share, kind="stable")[: _MOST_VALUES + period_count]
    return np.asarray(distinct[np.sort(commonest[largest_share[commonest] > 0])])


def _count(
    common: Array, values: Array, weight: Floats | None, period: Ints, period_count: int
) -> tuple[Array, Array]:
    """Give the weight and the number of rows of each common value, with a row for each period."""
    shape = period_count, len(common)
    if len(common) == 0:
        return np.zeros(shape), np.zeros(shape)
    position = np.searchsorted(common[:-1], values)
    is_common = common[position] == values
    cell = (period * len(common) + position)[is_common]
    rows = np.bincount(cell, minlength=np.prod(shape)).reshape(shape)
    if weight is None:
        return rows, rows
    return np.bincount(cell, weight[is_common], np.prod(shape)).reshape(shape), rows


def _log_sums(
    values: Array, weight: Floats | None, period: Ints, period_count: int, searched: Ints
) -> tuple[Floats, Array]:
    """Estimate `log_sums` and `squared_weight` for each period, from the searched rows."""
    rows_per_searched_row = len(values) / max(len(searched), 1)
    usable = searched[np.isfinite(values[searched]) & (values[searched] != 0)]
    logs = np.log(np.abs(values[usable].astype(float)))
    scaled_weight = rows_per_searched_row * (
        np.ones(len(logs)) if weight is None else weight[usable]
    )
    terms = scaled_weight * np.vander(logs, len(LOG_POWERS), increasing=True).T
    sums = [np.bincount(period[usable], term, period_count) for term in terms]
    squared_weights = np.bincount(period[usable], scaled_weight**2, period_count)
    return np.column_stack(sums).astype(float), squared_weights
