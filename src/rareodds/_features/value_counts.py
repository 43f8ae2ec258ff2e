"""How often each value of a column occurs in each part of the rows, in bounded memory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rareodds._core.draws import by_key
from rareodds._core.parts import Parts
from rareodds._core.rows import Rows
from rareodds._core.types import Floats, Ints
from rareodds._features.columns import Column

#: The most values that are counted in one column. Each takes about 300 bytes during the fit.
MOST_VALUES = 200_000


@dataclass(frozen=True)
class ValueCounts:
    """One entry for each value, in the order of their text."""

    values: list[str]
    #: The rows that hold it.
    rows: Ints
    #: The population that those rows stand for, by value and part.
    weight: Floats
    #: The population of each part, whatever its rows hold.
    totals: Floats
    #: Whether no value was left out for `MOST_VALUES`.
    complete: bool

    @classmethod
    def of(
        cls, column: Column, rows: Ints, weight: Floats, totals: Floats, complete: bool
    ) -> "ValueCounts":
        """From one entry for each cell of the column. Cells of the same text are added up."""
        codes, names = column.levels()
        present = codes >= 0
        values, code = np.unique(np.array(names, object)[codes[present]], return_inverse=True)
        summed = np.zeros((len(values), len(totals)))
        np.add.at(summed, code, weight[present])
        counted = np.bincount(code, rows[present], len(values)).astype(np.intp)
        return cls(values.tolist(), counted, summed, totals, complete)


@dataclass(frozen=True)
class RowsToCount:
    """Some rows' cells in the columns that are counted."""

    columns: Sequence[Column]
    part: Ints
    weight: Floats
    #: A random number for each row, which must not depend on its label.
    numbers: Floats

    @classmethod
    def of(cls, columns: Sequence[Column], rows: Rows, keys: Ints, seed: int) -> "RowsToCount":
        """For rows that hold their part, and that `keys` identify."""
        assert rows.part is not None
        return cls(columns, rows.part, rows.population_weight(), by_key(keys, "value", seed))


def count_values(
    read: Callable[[], Iterable[RowsToCount]], names: Sequence[str], parts: int
) -> dict[str, ValueCounts]:
    """Count these columns in the rows that `read` gives."""
    counting = Counting(names, parts)
    for batch in read():
        counting.add(batch)
    return counting.finished(read)


class Counting:
    """The counts of some columns, while their rows pass by."""

    def __init__(self, names: Sequence[str], parts: int) -> None:
        self.names = list(names)
        self._counters = {name: _Counter(parts) for name in names}

    def add(self, batch: RowsToCount) -> None:
        """Count further rows."""
        _add(self._counters, batch)

    def finished(self, read: Callable[[], Iterable[RowsToCount]]) -> dict[str, ValueCounts]:
        """The counts. If a column has too many values, `read` must give the same rows again.

        The values that are then kept are those with the lowest random number in any of their rows.
        That favours the common ones, and depends on neither the labels nor the batches.
        """
        for counter in self._counters.values():
            counter.shed()
        # A value that was shed and came back has lost its earlier rows.
        if again := {n: c.restarted() for n, c in self._counters.items() if not c.complete}:
            for batch in read():
                _add(again, batch)
        return {name: counter.result() for name, counter in self._counters.items()}


def _add(counters: dict[str, "_Counter"], batch: RowsToCount) -> None:
    for column in batch.columns:
        if column.name in counters:
            counters[column.name].add(column, batch)


class _Counter:
    def __init__(self, parts: int) -> None:
        self.complete = True
        self._position: dict[str, int] = {}
        self._closed = False
        self._totals = np.zeros(parts)
        # One line for each value: its weight in each part, its rows, and its lowest number.
        self._table = np.zeros((0, parts + 2))

    def add(self, column: Column, batch: RowsToCount) -> None:
        self._totals += np.bincount(batch.part, batch.weight, len(self._totals))
        codes, names = column.levels()
        line = np.array([*map(self._line, names), -1])[codes]
        if (lacking := len(self._position) - len(self._table)) > 0:
            # Growing by a quarter at a time keeps the copying in proportion to the size.
            more = np.zeros((max(lacking, len(self._table) // 4), self._table.shape[1]))
            more[:, -1] = np.inf
            self._table = np.vstack([self._table, more])
        known = slice(None) if line.min(initial=0) >= 0 else line >= 0
        # NumPy is ten times as quick with one flat index, and with values of the table's own type.
        cells, width = self._table.reshape(-1), self._table.shape[1]
        first = line[known] * width
        np.add.at(cells, first + batch.part[known], batch.weight[known])
        np.add.at(cells, first + (width - 2), 1.0)
        np.minimum.at(cells, first + (width - 1), batch.numbers[known])
        if len(self._position) > 1.5 * MOST_VALUES:
            self.shed()

    def shed(self) -> None:
        """Keep the values of the lowest numbers. One that no row holds has no number."""
        names = np.array(list(self._position), object)
        occurring = int(np.count_nonzero(self._table[:, -2]))
        kept = np.argsort(self._table[:, -1])[: min(occurring, MOST_VALUES)]
        self.complete &= occurring <= MOST_VALUES
        self._position = {name: at for at, name in enumerate(names[kept])}
        self._table = self._table[kept]

    def restarted(self) -> "_Counter":
        """Forget the counts, and take no new value."""
        self._closed = True
        self._totals[:] = 0
        self._table[:, :-1] = 0
        return self

    def result(self) -> ValueCounts:
        values = sorted(self._position)
        table = self._table[[self._position[value] for value in values]]
        rows = table[:, -2].astype(np.intp)
        return ValueCounts(values, rows, table[:, :-2], self._totals, self.complete)

    def _line(self, name: str) -> int:
        if self._closed or not name:
            return self._position.get(name, -1)
        return self._position.setdefault(name, len(self._position))


@dataclass(frozen=True)
class SampleCounts:
    """The counts of all rows, and where among them a sample's rows lie."""

    columns: dict[str, ValueCounts]
    part: Ints
    parts: Parts
