"""Working out a history's columns in memory, from the sums that the kernels give."""

from collections.abc import Iterator

import numpy as np

from rareodds._features.history import kernels, names
from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.inputs import HistoryInputs
from rareodds._features.history.lengths import TICKS_PER_UNIT, Length
from rareodds._features.history.names import LARGEST_TOTAL, HistoryColumn
from rareodds._support.threads import in_parallel
from rareodds._support.types import Floats, Ints

# A row sees the rows that are at least one tick older, and so none at its own instant.
_STRICTLY_EARLIER = 1

_NamedValues = Iterator[tuple[HistoryColumn, Floats]]


def compute_history(
    definition: HistoryDefinition, inputs: HistoryInputs, threads: int
) -> dict[str, Floats]:
    """Return each column by its name, for the new rows alone. What is undefined is NaN."""
    wanted = definition.columns(with_labels=inputs.labels is not None)
    if inputs.new_rows == 0:
        return {column.name: np.empty(0) for column in wanted}
    # A stable sort adds up tied rows in one order, so that later rows change no earlier bit.
    in_time_order = np.argsort(inputs.ticks, kind="stable")

    def columns_of(entity: tuple[str, ...]) -> dict[HistoryColumn, Floats]:
        with np.errstate(divide="ignore", invalid="ignore"):
            return dict(_EntityPass(definition, inputs, entity, in_time_order).columns())

    values: dict[HistoryColumn, Floats] = {}
    for columns in in_parallel(columns_of, definition.entities, threads):
        values |= columns
    return {column.name: values[column] for column in wanted}


class _EntityPass:
    """The rows sorted by one entity and by time, and the columns that follow from them."""

    def __init__(
        self,
        definition: HistoryDefinition,
        inputs: HistoryInputs,
        entity: tuple[str, ...],
        in_time_order: Ints,
    ) -> None:
        self._definition = definition
        self._inputs = inputs
        self._entity = entity
        codes = inputs.entity_codes(entity)
        self._bounds = np.concatenate([[0], np.bincount(codes[codes >= 0]).cumsum()])
        self._order = np.empty(self._bounds[-1], np.intp)
        kernels.sort_by_entity(codes, in_time_order, self._bounds.copy(), self._order)
        self._ticks = inputs.ticks[self._order]
        self._places = self._order - inputs.past_rows

    def columns(self) -> _NamedValues:
        """Yield every column of this entity."""
        yield from self._counts_of_rows()
        for amount in self._definition.amounts:
            yield from self._statistics_of_amount(amount)
        if self._inputs.labels is not None:
            yield from self._statistics_of_labels(self._inputs.labels[self._order])

    def _counts_of_rows(self) -> _NamedValues:
        ones = np.ones((len(self._order), 1))
        for window, (rows,) in self._sums(ones, _STRICTLY_EARLIER, self._definition.windows):
            yield HistoryColumn(self._entity, names.ROWS, window), _count(rows, window)

        since = np.full(self._inputs.new_rows, np.nan)
        kernels.time_since_previous(self._bounds, self._ticks, self._places, since)
        column = HistoryColumn(self._entity, names.SINCE_ROW, column=self._definition.time)
        yield column, since / TICKS_PER_UNIT

    def _statistics_of_amount(self, name: str) -> _NamedValues:
        def column(statistic: names.Statistic, window: Length | None) -> HistoryColumn:
            return HistoryColumn(self._entity, statistic, window, column=name)

        own_amount = self._inputs.amounts[name][self._inputs.past_rows :]
        terms = _terms_of_amounts(self._inputs.amounts[name][self._order])

        sums_by_window = self._sums(terms, _STRICTLY_EARLIER, self._definition.windows)
        for window, (count, total, total_size, squares) in sums_by_window:
            mean_size = total_size / count
            divisor = np.where(mean_size > 0, mean_size, np.nan)
            yield column(names.MEAN, window), total / count
            yield column(names.OVER_MEAN, window), own_amount / divisor
            if window is None:
                usual_size = divisor
            else:
                yield column(names.TREND, window), mean_size / usual_size
                yield column(names.SPREAD, window), np.sqrt(squares / count) / divisor

    def _statistics_of_labels(self, labels: Ints) -> _NamedValues:
        entity, gap, time = self._entity, self._definition.gap, self._definition.time
        assert gap is not None
        delay = max(gap.ticks, _STRICTLY_EARLIER)

        terms = np.column_stack([labels >= 0, labels == 1]).astype(float)
        for window, (known, events) in self._sums(terms, delay, self._definition.label_windows):
            yield HistoryColumn(entity, names.EVENTS, window, gap), _count(events, window)
            yield HistoryColumn(entity, names.EVENT_RATE, window, gap), events / known

        latest = np.full((self._inputs.new_rows, 4), np.nan)
        kernels.latest_labels(self._bounds, self._ticks, delay, labels, self._places, latest)
        streak, *ages = latest.T
        yield HistoryColumn(entity, names.STREAK, gap=gap), streak.copy()
        statistics = (names.SINCE_EVENT, names.SINCE_NEGATIVE, names.SINCE_STREAK)
        for statistic, age in zip(statistics, ages, strict=True):
            yield HistoryColumn(entity, statistic, gap=gap, column=time), age / TICKS_PER_UNIT

    def _sums(
        self, terms: Floats, delay: int, windows: tuple[Length, ...]
    ) -> Iterator[tuple[Length | None, Floats]]:
        """Yield each term's sums over all of the past, and then over each window.

        The sums are NaN for a row without an entity. The next window's overwrite them.
        """
        sums = np.full((self._inputs.new_rows, terms.shape[1]), np.nan)
        for window in (None, *windows):
            length = 0 if window is None else window.ticks
            kernels.window_sums(self._bounds, self._ticks, delay, length, terms, self._places, sums)
            yield window, sums.T


def _terms_of_amounts(amounts: Floats) -> Floats:
    """Return for each row whether it has an amount, and that amount, its size and its square."""
    terms = np.empty((len(amounts), 4))
    is_missing = np.isnan(amounts)
    terms[:, 0] = ~is_missing
    terms[:, 1] = amounts
    terms[is_missing, 1] = 0
    np.abs(terms[:, 1], out=terms[:, 2])
    np.square(terms[:, 1], out=terms[:, 3])
    return terms


def _count(sums: Floats, window: Length | None) -> Floats:
    return np.minimum(sums, LARGEST_TOTAL) if window is None else sums.copy()
