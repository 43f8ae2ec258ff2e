"""A file's column of counts, and the exposures in which they were counted.

Counts are read as numbers and not as labels, so that the file's decimal mark decides what 1,000 is.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core import checks
from rareodds._core.families.counts import read_counts, read_exposure
from rareodds._core.labels import COUNT_LABELS
from rareodds._core.spelling import number_in
from rareodds._files.options import Roles
from rareodds._files.roles.label_column import UNLABELLED, LabelColumn
from rareodds._files.table import Batch, Table, named_series
from rareodds._support.errors import InputError, TooFewRows
from rareodds._support.types import Floats, Ints


class ExposureColumn:
    """The exposures that --exposure gives a table's rows: a column, or one number for all."""

    def __init__(self, flag_value: str | float, table: Table) -> None:
        #: Exactly one of these two is None.
        self.name: str | None = None
        self.number = _number_for_all_rows(flag_value, table)
        #: The typed columns that a batch must have for `exposures_of`.
        self.typed: list[str] = []
        if self.number is None:
            self.name = table.find(str(flag_value))
            self.typed = [self.name]
            read_as_numbers(table, self.name)

    def exposures_of(self, batch: Batch) -> Any:
        """Return the number, or the batch's column as a series. `read_exposure` checks either."""
        return self.number if self.name is None else named_series(batch.typed, self.name)

    def exposures_or_nan(self, batch: Batch) -> Floats:
        """Check a batch's exposures, and return them with NaN for an empty cell."""
        if self.name is None:
            return read_exposure(self.number, batch.rows)
        is_filled = ~np.isnan(_numbers_in(batch, self.name))
        cells = named_series(batch.typed.select([self.name]).filter(is_filled), self.name)
        exposures = np.full(batch.rows, np.nan)
        with checks.rows_at(batch.positions[is_filled]):
            exposures[is_filled] = read_exposure(cells, len(cells))
        return exposures


def read_as_numbers(table: Table, name: str) -> None:
    """Have a column of counts or of exposures read as numbers."""
    # A typed file's durations would pass for numbers, in whichever unit the file stores them.
    if pa.types.is_temporal(table.raw_type(name)):
        raise InputError(
            f"Column {name!r} of {table.display_name} must hold numbers, but it holds dates or "
            "durations.",
            "Give an exposure as a number of one unit, such as years.",
        )
    table.types.force({name: "float"})


def _number_for_all_rows(flag_value: str | float, table: Table) -> float | None:
    """Return the number that the flag gives, or None if it names a column."""
    if not isinstance(flag_value, str):
        return checks.positive(flag_value, "--exposure")
    number = number_in(flag_value.strip())
    if number is None:
        return None
    if table.look_up(flag_value) is not None:
        raise InputError(
            f"--exposure {flag_value} is a number, and also a column of {table.display_name}.",
            "Rename that column, or spell the number otherwise, such as 1.0 for 1.",
        )
    return checks.positive(number, "--exposure")


@dataclass(frozen=True)
class CountColumn(LabelColumn):
    """A column of counts. Its two classes are the zeros, and the rows with events."""

    def class_indices_in(self, batch: Batch) -> Ints:
        return _class_indices(_numbers_in(batch, self.name))

    def numbered_like(self, training: LabelColumn) -> LabelColumn:
        return self


def counts_in(batch: Batch, name: str) -> Floats:
    """Check a batch's counts, and return them with NaN for an empty cell."""
    values = _numbers_in(batch, name)
    is_empty = np.isnan(values)
    counts = read_counts(np.where(is_empty, 0.0, values), f"Column {name!r}")
    return np.where(is_empty, np.nan, counts)


def read_count_column(
    table: Table, batches: Iterable[Batch], name: str, roles: Roles
) -> CountColumn:
    """Count the zeros, the rows with events and the empty cells in these batches."""
    # With a gap, a pending row may hold anything. Which rows are pending is not known yet.
    may_be_pending = roles.gap is not None
    rows_by_class = np.zeros(2, np.intp)
    empty_cells = 0
    first_empty = 0
    for batch in batches:
        with checks.rows_at(batch.positions):
            values = _numbers_in(batch, name) if may_be_pending else counts_in(batch, name)
        class_indices = _class_indices(values)
        is_empty = class_indices == UNLABELLED
        if is_empty.any() and not empty_cells:
            first_empty = batch.start + int(is_empty.argmax())
        empty_cells += int(np.count_nonzero(is_empty))
        rows_by_class += np.bincount(class_indices[~is_empty], minlength=2)

    if empty_cells and not roles.skip_unlabelled and not may_be_pending:
        raise empty_counts(f"Column {name!r}", empty_cells, first_empty)
    column = CountColumn(name, COUNT_LABELS, {}, rows_by_class, empty_cells)
    if not column.positives:
        contents = "no count above 0" if column.negatives or empty_cells else "no rows"
        raise TooFewRows(
            f"Column {name!r} of {table.display_name} has {contents}.",
            "Use rows among which events were counted.",
        )
    return column


def refuse_flags_of_labels(roles: Roles) -> None:
    """Refuse the flags that describe labels, if the target is a count."""
    if roles.has_counts and roles.positive is not None:
        raise InputError(
            "--positive names the event's label, but the target is a count, which has none.",
            "Drop --positive. Every count above 0 holds events.",
        )
    if roles.has_counts and roles.prevalence is not None:
        raise InputError(
            "--prevalence is a share of events among labels, but the target is a count.",
            "Give the share of the zeros that were kept in --keep-rate.",
        )


def empty_counts(name: str, rows: int, first: int) -> InputError:
    """Describe rows that have no count. `first` is the position of the first one."""
    return InputError(
        f"{name} has no count in {rows:,} row(s), the first of which is row {first + 1}.",
        "Write 0 where nothing happened. Leave out the rows whose count is unknown with "
        "--skip-unlabelled.",
    )


def _numbers_in(batch: Batch, name: str) -> Floats:
    return checks.numbers(named_series(batch.typed, name), f"Column {name!r}")


def _class_indices(values: Floats) -> Ints:
    # A count is rounded when it is read, so a trace above 0 is a zero.
    return np.where(np.isnan(values), UNLABELLED, np.rint(values) > 0)
