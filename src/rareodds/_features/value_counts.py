"""Counting how often each category of a column occurs in each encoding fold, in bounded memory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rareodds._core.encoding_folds import EncodingFolds
from rareodds._core.random_numbers import random_by_key
from rareodds._core.rows import Rows
from rareodds._features.columns import MISSING_CODE, Column
from rareodds._support.types import Floats, Ints

#: The most categories that are counted in one column. Each takes about 300 bytes during the fit.
MOST_VALUES = 200_000
# Dropping categories copies the table, so it waits for this multiple of `MOST_VALUES`.
_SLACK_FACTOR = 1.5

# A counter's table has a column for each encoding fold's weight, and then these two.
_ROWS_COLUMN = -2
_PRIORITY_COLUMN = -1
# In place of a line of that table: a missing value, or a category that is not counted.
_NO_LINE = -1


@dataclass(frozen=True)
class ValueCounts:
    """How often each category of one column occurs."""

    #: The categories, in the order of their text.
    values: list[str]
    #: The number of rows that hold each category.
    rows: Ints
    #: The population weight of those rows, by category and encoding fold.
    weight: Floats
    #: The population weight of each encoding fold, whatever its rows hold.
    totals: Floats
    #: Whether every category is here. If there are over `MOST_VALUES`, some are left out.
    complete: bool

    @classmethod
    def of(
        cls, column: Column, rows: Ints, weight: Floats, totals: Floats, complete: bool
    ) -> "ValueCounts":
        """Build the counts from a column of values, with the rows and the weights of each.

        Values that are the same category, such as "a" and "a ", are added up.
        """
        codes, names = column.categories()
        present = codes != MISSING_CODE
        texts = np.array(names, object)[codes[present]]
        categories, positions = np.unique(texts, return_inverse=True)
        summed_weight = np.zeros((len(categories), len(totals)))
        np.add.at(summed_weight, positions, weight[present])
        summed_rows = np.bincount(positions, rows[present], minlength=len(categories))
        return cls(
            categories.tolist(), summed_rows.astype(np.intp), summed_weight, totals, complete
        )


@dataclass(frozen=True)
class SampleCounts:
    """The counts of all of a source's rows, and the encoding folds of its sample's rows."""

    #: The counts of each column, by its name.
    columns: dict[str, ValueCounts]
    #: The encoding fold of each row of the sample.
    encoding_fold: Ints
    folds: EncodingFolds


@dataclass(frozen=True)
class RowsToCount:
    """A batch of rows, with their cells in the columns that are counted."""

    columns: Sequence[Column]
    encoding_fold: Ints
    #: Each row's population weight, times its exposure.
    weight: Floats
    #: A random number for each row, which must not depend on its label.
    numbers: Floats

    @classmethod
    def of(cls, columns: Sequence[Column], rows: Rows, keys: Ints, seed: int) -> "RowsToCount":
        """Prepare rows that hold their encoding folds. Their random numbers follow from `keys`."""
        assert rows.encoding_fold is not None
        return cls(
            columns,
            rows.encoding_fold,
            rows.times_exposure(rows.population_weight()),
            random_by_key(keys, "value", seed),
        )

    @cached_property
    def weight_by_fold(self) -> Floats:
        """The rows' weight in each encoding fold, up to the last one that has a row."""
        return np.asarray(np.bincount(self.encoding_fold, self.weight), float)

    @cached_property
    def has_unit_weights(self) -> bool:
        """Whether every row has the weight 1."""
        return bool((self.weight == 1).all())


def count_values(
    read_batches: Callable[[], Iterable[RowsToCount]], names: Sequence[str], fold_count: int
) -> dict[str, ValueCounts]:
    """Count the categories of the named columns. `read_batches` is called once or twice."""
    counting = Counting(names, fold_count)
    for batch in read_batches():
        counting.add(batch)
    return counting.finished(read_batches)


class Counting:
    """Counts the categories of some columns while their rows pass by."""

    def __init__(self, names: Sequence[str], fold_count: int) -> None:
        self.names = list(names)
        self._counters = {name: _ColumnCounter(fold_count) for name in names}

    def add(self, batch: RowsToCount) -> None:
        """Count a further batch of rows."""
        _add_to_counters(self._counters, batch)

    def finished(self, read_batches: Callable[[], Iterable[RowsToCount]]) -> dict[str, ValueCounts]:
        """Return each column's counts.

        If a column has too many categories, `read_batches` is called for the same rows again.
        """
        to_recount = {}
        for name, counter in self._counters.items():
            counter.drop_surplus()
            if not counter.complete:
                # A category that was dropped and came back has lost its earlier rows.
                counter.start_recount()
                to_recount[name] = counter
        if to_recount:
            for batch in read_batches():
                _add_to_counters(to_recount, batch)
        return {name: counter.result() for name, counter in self._counters.items()}


def _add_to_counters(counters: dict[str, "_ColumnCounter"], batch: RowsToCount) -> None:
    for column in batch.columns:
        if column.name in counters:
            counters[column.name].add(column, batch)


class _ColumnCounter:
    """Counts one column's categories, and keeps the `MOST_VALUES` of the lowest priorities.

    A category's priority is the lowest random number of any of its rows. That favours the common
    categories, and depends on neither the labels nor the batches.
    """

    # This is no `PriorityReservoir`, which holds batches of rows whose priorities are fixed. Here
    # each later row updates its category's entry in place, and may lower its priority.

    def __init__(self, fold_count: int) -> None:
        #: Whether no category has been dropped.
        self.complete = True
        self._takes_new_categories = True
        self._fold_totals = np.zeros(fold_count)
        self._line_by_category: dict[str, int] = {}
        # One line for each category: its weight in each fold, its rows, and its priority.
        self._table = np.zeros((0, fold_count + 2))

    def add(self, column: Column, batch: RowsToCount) -> None:
        """Count the batch's rows, of which `column` holds the categories."""
        fold_count = len(self._fold_totals)
        self._fold_totals[: len(batch.weight_by_fold)] += batch.weight_by_fold
        codes, names = column.categories()
        # The code of a missing value picks the last entry.
        line_by_code = np.array([*map(self._line_of, names), _NO_LINE])
        self._grow_table()
        if batch.has_unit_weights and len(line_by_code) * fold_count <= len(codes):
            self._add_by_code(codes, line_by_code, batch)
        else:
            self._add_by_row(line_by_code[codes], batch)
        if len(self._line_by_category) > _SLACK_FACTOR * MOST_VALUES:
            self.drop_surplus()

    def drop_surplus(self) -> None:
        """Keep at most `MOST_VALUES` categories, and none that no row has held."""
        categories = np.array(list(self._line_by_category), object)
        occurring = int(np.count_nonzero(self._table[:, _ROWS_COLUMN]))
        if occurring > MOST_VALUES:
            self.complete = False
        # A line without rows still has an infinite priority, so it comes last.
        kept = np.argsort(self._table[:, _PRIORITY_COLUMN])[: min(occurring, MOST_VALUES)]
        self._line_by_category = {category: line for line, category in enumerate(categories[kept])}
        self._table = self._table[kept]

    def start_recount(self) -> None:
        """Set the counts back to 0, and count only the present categories from here on."""
        self._takes_new_categories = False
        self._fold_totals[:] = 0
        self._table[:, :_PRIORITY_COLUMN] = 0

    def result(self) -> ValueCounts:
        """Return the counts, in the order of the categories' text."""
        categories = sorted(self._line_by_category)
        table = self._table[[self._line_by_category[category] for category in categories]]
        return ValueCounts(
            values=categories,
            rows=table[:, _ROWS_COLUMN].astype(np.intp),
            weight=table[:, :_ROWS_COLUMN],
            totals=self._fold_totals,
            complete=self.complete,
        )

    def _line_of(self, category: str) -> int:
        """Return the category's line in the table. A new one gets the next line, if it may."""
        if category and self._takes_new_categories:
            return self._line_by_category.setdefault(category, len(self._line_by_category))
        return self._line_by_category.get(category, _NO_LINE)

    def _grow_table(self) -> None:
        """Give the table a line for every category that has been assigned one."""
        line_count, width = self._table.shape
        lacking = len(self._line_by_category) - line_count
        if lacking > 0:
            # Growing by a quarter at a time keeps the copying in proportion to the size.
            new_lines = np.zeros((max(lacking, line_count // 4), width))
            new_lines[:, _PRIORITY_COLUMN] = np.inf
            self._table = np.vstack([self._table, new_lines])

    def _add_by_code(self, codes: Ints, line_by_code: Ints, batch: RowsToCount) -> None:
        """Count the rows of each code first, which is far quicker where the codes are few.

        Sums of other weights than 1 would then depend, by their rounding, on the batches' size.
        """
        fold_count = len(self._fold_totals)
        # Adding 1 collects the missing values in a first entry, which is then left out.
        cells = codes * fold_count + (batch.encoding_fold + fold_count)
        rows = np.bincount(cells, minlength=len(line_by_code) * fold_count).reshape(-1, fold_count)
        rows, lines = rows[1:], line_by_code[:-1]
        occurs = (lines != _NO_LINE) & rows.any(axis=1)
        rows, lines = rows[occurs], lines[occurs]
        np.add.at(self._table[:, :_ROWS_COLUMN], lines, rows)
        np.add.at(self._table[:, _ROWS_COLUMN], lines, rows.sum(axis=1))

        # Few rows have a number that is below any priority so far.
        priorities = self._table[:, _PRIORITY_COLUMN]
        priority_by_code = np.zeros(len(line_by_code))
        priority_by_code[np.flatnonzero(occurs)] = priorities[lines]
        lower = np.flatnonzero(batch.numbers < priority_by_code.take(codes))
        np.minimum.at(priorities, line_by_code[codes[lower]], batch.numbers[lower])

    def _add_by_row(self, lines: Ints, batch: RowsToCount) -> None:
        """Add each row of the batch to its line of the table."""
        # Where every row is counted, a slice saves the copies that a mask would make.
        counted = slice(None) if lines.min(initial=0) != _NO_LINE else lines != _NO_LINE
        # NumPy is ten times as quick with one flat index, and with values of the table's own type.
        cells = self._table.reshape(-1)
        width = self._table.shape[1]
        line_starts = lines[counted] * width
        np.add.at(cells, line_starts + batch.encoding_fold[counted], batch.weight[counted])
        np.add.at(cells, line_starts + (width + _ROWS_COLUMN), 1.0)
        np.minimum.at(cells, line_starts + (width + _PRIORITY_COLUMN), batch.numbers[counted])
