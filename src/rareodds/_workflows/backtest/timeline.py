"""A table whose rows can be had by their time, and the kind of it that is in memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from rareodds._core.labels import Labels
from rareodds._core.pending import MatureRows
from rareodds._core.random_numbers import random_by_key
from rareodds._core.rows import Rows
from rareodds._core.thresholds.rules import Rule, rule_columns
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._sampling.memory_rows import MemoryRows
from rareodds._sampling.row_source import RowSource
from rareodds._sampling.settings import FitSettings
from rareodds._support.types import Bools, Floats, Ints
from rareodds._workflows.backtest.schedule import Stretch
from rareodds._workflows.evaluation.segments import ByColumns


@dataclass(frozen=True)
class Selection:
    """The rows of a stretch of time whose labels are not pending, or a random half of them."""

    stretch: Stretch
    #: 0 or 1 for one of the two halves. A group lies in one half.
    half: int | None = None

    @property
    def cut_at(self) -> float | None:
        """Where the rows are cut off, which may be in the middle of an alert budget's period."""
        return self.stretch.end if math.isfinite(self.stretch.end) else None

    def holds(self, rows: Rows, positions: Ints) -> Bools:
        """Mark the rows that are selected. `positions` say where they are in the table."""
        assert rows.time is not None
        is_selected = self.stretch.holds(rows.time)
        if self.half is not None:
            keys = positions if rows.groups is None else rows.groups
            is_selected &= (random_by_key(keys, "backtest half", 0) < 0.5) == self.half
        return is_selected


@dataclass(frozen=True)
class TimelineBatch:
    """Some rows of a timeline."""

    #: Where they are in the user's table.
    positions: Ints
    X: Any
    #: None if their labels are pending. They hold what the rule reads, and may have no weight.
    rows: Rows | None = None
    #: A number for each row's entity, if a cap counts entities.
    entities: Ints | None = None
    #: What the user calls the rows, if a file has a column of ids.
    ids: Any = None
    #: Their times as they are to be written, if they come from a file.
    times: Any = None
    #: Their exposures, likewise. Those of pending rows are unchecked, and may be missing.
    exposures: Any = None


class Timeline(Protocol):
    """The rows of a backtest. Nothing that it gives of some rows may depend on any other row."""

    labels: Labels

    def batches(self, selection: Selection) -> Iterator[TimelineBatch]:
        """Go through the selected rows."""

    def pending_batches(self, stretch: Stretch) -> Iterator[TimelineBatch]:
        """Go through the rows of a stretch whose labels are pending."""

    def row_source(self, selection: Selection, settings: FitSettings) -> RowSource:
        """Return the selected rows as a fit needs them."""

    def by_columns(self, positions: Ints) -> ByColumns:
        """Return any columns of subgroups, for the labelled rows at these positions."""


class MemoryTimeline(Timeline):
    """An X of any type. `time` has a value for each of its rows, even for a pending one."""

    def __init__(
        self,
        X: Any,
        time: Floats,
        mature: MatureRows,
        rule: Rule | float | None,
        entities: Ints | None,
        by: ByColumns,
    ) -> None:
        by.check_lengths(mature.given_rows)
        self._by = by
        self.labels = mature.labels.as_pair()
        self._X = X
        self._positions = mature.positions
        self._rows = mature.rows
        with mature.in_messages():
            rule_table = frames.take(X, mature.positions) if _reads_columns_of(rule, X) else None
            self._rows_for_rule = with_rule_columns(mature.rows, rule, rule_table)
        self._entities = entities
        self._pending_positions = pending_positions(time, mature)
        self._pending_time = time[self._pending_positions]

    def batches(self, selection: Selection) -> Iterator[TimelineBatch]:
        index = np.flatnonzero(selection.holds(self._rows, self._positions))
        if len(index):
            positions = self._positions[index]
            yield TimelineBatch(
                positions,
                frames.take(self._X, positions),
                on_their_own(self._rows_for_rule.take(index)),
                None if self._entities is None else self._entities[index],
            )

    def pending_batches(self, stretch: Stretch) -> Iterator[TimelineBatch]:
        positions = self._pending_positions[stretch.holds(self._pending_time)]
        if len(positions):
            yield TimelineBatch(positions, frames.take(self._X, positions))

    def row_source(self, selection: Selection, settings: FitSettings) -> RowSource:
        index = np.flatnonzero(selection.holds(self._rows, self._positions))
        X = frames.take(self._X, self._positions[index])
        rows = with_groups_from_zero(on_their_own(self._rows.take(index)))
        rows = replace(rows, cut_at=selection.cut_at)
        return MemoryRows(X, with_rule_columns(rows, settings.rule, X), self.labels, settings)

    def by_columns(self, positions: Ints) -> ByColumns:
        return self._by.at(positions)


def pending_positions(time: Floats, mature: MatureRows) -> Ints:
    """Return where the pending rows are. One that was set aside for having no exposure is none."""
    if mature.maturity is None:
        return np.empty(0, np.intp)
    return np.flatnonzero(mature.maturity.is_pending(time))


def _reads_columns_of(rule: Rule | float | None, X: Any) -> bool:
    return bool(frames.named_columns(X, rule_columns(rule)))


def on_their_own(rows: Rows) -> Rows:
    """Give rows one keep rate if they share it, however the rest of their table was sampled."""
    return rows if rows.y.all() else Rows.joined([rows])


def with_groups_from_zero(rows: Rows) -> Rows:
    """Number the rows' groups from 0, without holes and in the same order."""
    if rows.groups is None:
        return rows
    return replace(rows, groups=np.unique(rows.groups, return_inverse=True)[1])
