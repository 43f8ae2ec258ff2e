"""A file's labelled rows, with their weights, keep rates, groups and times."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.errors import InputError, listed
from rareodds._core.odds import keep_rate_from_prevalence
from rareodds._core.rows import Rows, read_moment, read_time
from rareodds._core.types import Ints
from rareodds._files.labels import UNLABELLED, LabelColumn, same_classes, survey
from rareodds._files.options import Roles
from rareodds._files.rate_column import series
from rareodds._files.role_columns import RoleColumns
from rareodds._files.table import Batch, Table


@dataclass(frozen=True)
class Part:
    """The usable rows of one batch."""

    positions: Ints
    codes: Ints
    rows: Rows
    batch: Batch


class LabelledTable(RoleColumns):
    """A table of which every row that counts has a label."""

    def __init__(self, table: Table, roles: Roles, also_named: Sequence[str] = ()) -> None:
        table.find(roles.target)
        super().__init__(table, roles, also_named)
        self._overall: float | None = None
        self.late = 0

    def count(self, like: LabelColumn | None = None) -> LabelColumn:
        """Read the labels once, to find the event. `like` gives the classes of a first file."""
        self.table.observer.step(f"counting the labels of {self.table.label}")
        roles = self.roles
        sampled = roles.keep_rate is not None or roles.prevalence is not None
        flag = "--positive" if like is None else "--test-positive"
        column = survey(self.table, self.target, roles, sampled, flag)
        self.column = column if like is None else same_classes(like, column)
        if len(column.counts) > 2:
            others = np.delete(column.labels.classes, column.labels.index)
            self.table.observer.note(
                f"note: every other label counts as a negative: {listed(others, 10)}"
            )
        if column.unlabelled:
            self.table.observer.note(
                f"note: left out {column.unlabelled:,} row(s) of {self.table.label} with no label"
            )
        if roles.prevalence is not None:
            share = self.table.retrying(self._share) if self.has_details else None
            share = share or column.positives / (column.positives + column.negatives)
            self._overall = keep_rate_from_prevalence(population=roles.prevalence, sample=share)
            self.table.observer.note(
                f"note: that prevalence means a keep rate of {self._overall:.4g}"
            )
        return self.column

    @property
    def has_details(self) -> bool:
        """Whether more than the labels must be read to count the rows and their population."""
        return bool(self.weight or self.time or (self.rate and self.rate.spec.column))

    @property
    def single_rate(self) -> float:
        """The keep rate, if it is one number."""
        return self._overall or (self.rate and self.rate.spec.number) or 1.0

    def parts(
        self, typed: Sequence[str] = (), raw: Sequence[str] = (), every: int = 1
    ) -> Iterator[Part]:
        """Stream the rows that count, checked. Call it within the table's `retrying`."""
        own, as_is = self.needed
        self.late = 0
        for batch in self.table.batches([*typed, *own], [*raw, *as_is], every):
            positions, codes = batch.positions, self.column.codes(batch.raw[self.target].chunk(0))
            usable = codes != UNLABELLED
            if self.time and self.roles.until is not None and usable.any():
                with checks.rows_at(positions[usable]):
                    stamps = series(batch.typed.select([self.time]).filter(usable), self.time)
                    time, dated = read_time(stamps, len(stamps))
                early = time < read_moment(self.roles.until, dated, "--until")
                usable[usable] = early
                self.late += int((~early).sum())
            if not usable.any():
                continue
            if not usable.all():
                batch = batch.take(np.flatnonzero(usable))
                positions, codes = positions[usable], codes[usable]
            with checks.rows_at(positions):
                rows = self.rows_of(batch, codes == self.column.labels.index, self._overall)
            yield Part(positions, codes, rows, batch)

    def note_late(self) -> None:
        """Say how many rows the last pass left out for being too recent."""
        if self.late:
            self.table.observer.note(
                f"note: left out {self.late:,} row(s) from {self.roles.until} on"
            )

    def _share(self) -> float:
        totals: Counter[bool] = Counter()
        for part in self.parts():
            weight = np.ones(len(part.rows)) if part.rows.weight is None else part.rows.weight
            totals.update({label: weight[part.rows.y == label].sum() for label in (False, True)})
        return totals[True] / (totals.total() or 1)


def as_arguments(rows: Rows) -> dict[str, Any]:
    """Rows as the keyword arguments of the Python functions."""
    time: Any = rows.time
    if time is not None and rows.dated:
        time = np.round(time * 1e6).astype(np.int64).astype("datetime64[us]")
    rate = rows.keep_rate if rows.sampled else None
    return {"sample_weight": rows.weight, "keep_rate": rate, "groups": rows.groups, "time": time}


def no_rows(label: str) -> InputError:
    """Describe a table of which nothing is left."""
    return InputError(f"No row of {label} is left to use.", "Check --until and the weights.")
