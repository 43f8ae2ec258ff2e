"""A file's labelled rows, with their counts, exposures, weights, keep rates, groups and times."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.families.counts import with_counts
from rareodds._core.labels import Labels, empty_labels
from rareodds._core.odds import keep_rate_from_prevalence
from rareodds._core.pending import Maturity, PendingCounts, explaining_too_few
from rareodds._core.rows import Rows
from rareodds._core.time.moments import UTC, as_moments, read_moment
from rareodds._files.options import UNIT_EXPOSURE, Roles
from rareodds._files.roles.count_column import counts_in, empty_counts, read_count_column
from rareodds._files.roles.label_column import UNLABELLED, LabelColumn, read_label_column
from rareodds._files.roles.role_columns import RoleColumns
from rareodds._files.table import Batch, Table
from rareodds._models.roles import ModelRoles
from rareodds._support.errors import InputError, quoted_list
from rareodds._support.findings.counts import NO_EXPOSURE, WEIGHT_WITHOUT_EXPOSURE
from rareodds._support.findings.files import (
    COUNTS_READ_AS_LABELS,
    KEEP_RATE_FROM_PREVALENCE,
    LATE_ROWS_LEFT_OUT,
    OTHER_LABELS_ARE_NEGATIVES,
    UNLABELLED_ROWS_LEFT_OUT,
)
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Array, Bools, Ints


@dataclass(frozen=True)
class LabelledBatch:
    """The rows of one batch that have a label and are not too recent."""

    #: The rows' positions in the file.
    positions: Ints
    #: Each row's index among the classes.
    class_indices: Ints
    rows: Rows
    #: The columns that were asked for.
    columns: Batch

    def take(self, indices: Ints) -> "LabelledBatch":
        """Select rows."""
        return LabelledBatch(
            self.positions[indices],
            self.class_indices[indices],
            self.rows.take(indices),
            self.columns.take(indices),
        )


@dataclass
class _Tally:
    """What one pass has used and left out so far."""

    used_events: int = 0
    used_negatives: int = 0
    pending: PendingCounts = field(default_factory=PendingCounts)
    past_until: int = 0
    #: The rows that have neither exposure nor events.
    unexposed: int = 0
    #: The mature rows that have no label, and the position of the first. A gap must be given.
    unlabelled: int = 0
    first_unlabelled: int = 0


class LabelledTable(RoleColumns):
    """A table in which every row that counts has a label, or else a count and an exposure.

    Call `count_labels` before `batches`.
    """

    def __init__(
        self,
        table: Table,
        roles: Roles,
        also_named: Sequence[str] = (),
        remembered: ModelRoles | None = None,
        recalled: Collection[str] = (),
    ) -> None:
        # Here the target is not optional, so an empty name is refused too.
        table.find(roles.target)
        super().__init__(table, roles, also_named, remembered, recalled)
        self._rate_from_prevalence: float | None = None
        #: Which rows are mature. It is None without a gap, and until the labels are counted.
        self.maturity: Maturity | None = None
        #: The rows that the gap set aside. It is None until `batches` has gone through all rows.
        self.pending: PendingCounts | None = None
        self._unexposed_rows = 0

    def count_labels(self, training_labels: LabelColumn | None = None) -> LabelColumn:
        """Read the labels once, to find the event. A test file is given the training file's.

        The counts include the pending rows, and those of no exposure.
        """
        table = self.table
        table.observer.step(f"counting the events of {table.display_name}")
        event_flag = "--positive" if training_labels is None else "--test-positive"
        counted = self._read_target(event_flag)
        self.label_column = counted
        if training_labels is not None:
            self.label_column = counted.numbered_like(training_labels)

        if len(counted.counts) > 2:
            other_labels = np.delete(counted.labels.classes, counted.labels.index)
            table.report(OTHER_LABELS_ARE_NEGATIVES.finding(labels=quoted_list(other_labels, 10)))
        if counted.holds_counts_of_rare_events:
            table.report(COUNTS_READ_AS_LABELS.finding(column=self.target))
        if self.maturity is None:
            self._report_unlabelled(counted.unlabelled)
        if self.roles.prevalence is not None:
            self._derive_keep_rate(self.roles.prevalence, counted)
        return self.label_column

    @property
    def counts_need_more_than_labels(self) -> bool:
        """Whether other columns must be read to count the rows and their population."""
        has_rate_column = self.keep_rate is not None and self.keep_rate.spec.column
        has_exposure_column = self.exposure is not None and self.exposure.name
        return bool(self.weight or self.time or has_rate_column or has_exposure_column)

    @property
    def single_keep_rate(self) -> float:
        """The keep rate if it is one number for all rows, and else 1."""
        if self._rate_from_prevalence:
            return self._rate_from_prevalence
        if self.keep_rate is not None and self.keep_rate.spec.number:
            return self.keep_rate.spec.number
        return 1.0

    def model_roles(self, id_column: str | None = None) -> ModelRoles:
        """The roles of a model that is trained on the table. Ask once its rows have been read."""
        keep_rate = self.roles.keep_rate
        if self._rate_from_prevalence:
            keep_rate = f"{self._rate_from_prevalence:.6g}"
        elif self.keep_rate is not None and self.keep_rate.typed:
            keep_rate = self.keep_rate.spec.column

        time_zone = None
        if self.time and self.scale.dated:
            time_zone = self.roles.time_zone or self.scale.time_zone or UTC
        return ModelRoles(
            target=self.target,
            id=id_column,
            group=self.group,
            time=self.time,
            time_zone=time_zone,
            gap=self.roles.gap,
            weight=self.weight,
            keep_rate=keep_rate,
            exposure=None if self.exposure is None else self.exposure.name,
        )

    def batches(
        self,
        typed: Sequence[str] = (),
        raw: Sequence[str] = (),
        every: int = 1,
        deferred: Sequence[str] = (),
    ) -> Iterator[LabelledBatch]:
        """Stream the rows that count, with these columns."""
        tally = _Tally()
        for batch in self.table.batches([*typed, *self.typed], [*raw, *self.raw], every, deferred):
            positions = batch.positions
            class_indices = self.label_column.class_indices_in(batch)
            usable = self._usable(batch, class_indices, tally)
            if not usable.any():
                continue
            if not usable.all():
                batch = batch.take(np.flatnonzero(usable))
                positions = positions[usable]
                class_indices = class_indices[usable]
            y = class_indices == self.label_column.labels.index
            with checks.rows_at(positions):
                rows = self.rows_of(batch, y, self._rate_from_prevalence)
                rows = self.with_counts_of(batch, rows)
            if self.maturity is not None:
                rows = replace(rows, cut_at=self.maturity.last_mature)
            used = _with_exposure(LabelledBatch(positions, class_indices, rows, batch))
            tally.unexposed += len(rows) - len(used.rows)
            tally.used_events += used.rows.positives
            tally.used_negatives += len(used.rows) - used.rows.positives
            if len(used.rows):
                yield used
        # A pass that skips rows has not seen all that are left out.
        if every == 1:
            self._account_for(tally)

    def with_counts_of(self, batch: Batch, rows: Rows) -> Rows:
        """Give a batch's rows their checked counts and exposures, if the target is a count."""
        if self.exposure is None:
            return rows
        return with_counts(rows, counts_in(batch, self.target), self.exposure.exposures_of(batch))

    def explaining_too_few(self) -> AbstractContextManager[None]:
        """Name the gap and --as-of in a complaint about too few rows. Go through the rows first."""
        return explaining_too_few(self.maturity, self.pending)

    def pending_findings(self) -> tuple[Finding, ...]:
        """Return the finding about the rows that the gap set aside. Go through the rows first."""
        if self.maturity is None or self.pending is None:
            return ()
        return self.maturity.findings(self.pending)

    def exposure_findings(self) -> tuple[Finding, ...]:
        """Return the findings about the exposure. Go through the rows first."""
        # An exposure that the user gave is text, even if it is the same number.
        if self.weight and self.roles.exposure == UNIT_EXPOSURE and "weight" not in self._recalled:
            return (WEIGHT_WITHOUT_EXPOSURE.finding(column=self.weight),)
        return (NO_EXPOSURE.finding(rows=self._unexposed_rows),) if self._unexposed_rows else ()

    def no_rows_error(self) -> InputError:
        """Return the error for a table of which no row counts."""
        return InputError(
            f"No row of {self.table.display_name} is left to use.", "Check --until and the weights."
        )

    def _read_target(self, event_flag: str) -> LabelColumn:
        batches = self._batches_of_labels()
        if self.roles.has_counts:
            return read_count_column(self.table, batches, self.target, self.roles)
        return read_label_column(self.table, batches, self.target, self.roles, event_flag)

    def _batches_of_labels(self) -> Iterator[Batch]:
        """Stream the labels. With a gap, find the latest time on the way, which saves a pass."""
        if self.roles.gap is None or self.time is None:
            yield from self.table.batches(self.typed_target, self.raw_target)
            return
        latest = -np.inf
        for batch in self.table.batches([self.time, *self.typed_target], self.raw_target):
            latest = self.latest_time(batch, latest)
            yield batch
        self.maturity = self.maturity_at(latest)

    def _usable(self, batch: Batch, class_indices: Ints, tally: _Tally) -> Bools:
        """Mark a batch's rows that count, and add the others to the tally."""
        is_unlabelled: Bools = class_indices == UNLABELLED
        usable = ~is_unlabelled
        if self.maturity is None and self.roles.until is None:
            return usable
        time = self.times_of(batch)
        if self.maturity is not None:
            is_event = class_indices == self.label_column.labels.index
            tally.pending += self.maturity.count(time, is_event, is_unlabelled)
            is_mature = ~self.maturity.is_pending(time)
            usable &= is_mature
            lacking_label = batch.positions[is_unlabelled & is_mature]
            if len(lacking_label) and not tally.unlabelled:
                tally.first_unlabelled = int(lacking_label[0])
            tally.unlabelled += len(lacking_label)
        if self.roles.until is not None:
            is_late = usable & (time >= read_moment(self.roles.until, self.scale, "--until"))
            tally.past_until += int(np.count_nonzero(is_late))
            usable &= ~is_late
        return usable

    def _account_for(self, tally: _Tally) -> None:
        """After a whole pass, report the rows that were left out, or refuse."""
        if tally.past_until:
            finding = LATE_ROWS_LEFT_OUT.finding(
                count=tally.past_until, file=self.table.file_name, until=self.roles.until
            )
            self.table.report(finding)
        self._unexposed_rows = tally.unexposed
        for finding in self.exposure_findings():
            self.table.report(finding)
        if self.maturity is None:
            return
        if tally.unlabelled and not self.roles.skip_unlabelled:
            empty_cells = empty_counts if self.roles.has_counts else empty_labels
            raise empty_cells(f"Column {self.target!r}", tally.unlabelled, tally.first_unlabelled)
        self._report_unlabelled(tally.unlabelled)
        self.pending = tally.pending
        if self.label_column.labels.needs_negatives or not tally.used_events:
            self.maturity.require_both_classes(
                tally.used_events, tally.used_negatives, tally.pending.rows
            )
        for finding in self.pending_findings():
            self.table.report(finding)

    def _report_unlabelled(self, count: int) -> None:
        if count:
            finding = UNLABELLED_ROWS_LEFT_OUT.finding(count=count, file=self.table.file_name)
            self.table.report(finding)

    def _derive_keep_rate(self, base_rate: float, counted: LabelColumn) -> None:
        """Work out the keep rate that turns the population's base rate into this file's."""
        event_share = 0.0
        if self.counts_need_more_than_labels:
            event_share = self._weighted_event_share()
        if not event_share:
            event_share = counted.positives / (counted.positives + counted.negatives)
        keep_rate = keep_rate_from_prevalence(population=base_rate, sample=event_share)
        self._rate_from_prevalence = keep_rate
        self.table.report(
            KEEP_RATE_FROM_PREVALENCE.finding(file=self.table.file_name, keep_rate=keep_rate)
        )

    def _weighted_event_share(self) -> float:
        event_weight = 0.0
        negative_weight = 0.0
        for batch in self.batches():
            rows = batch.rows
            weight = np.ones(len(rows)) if rows.weight is None else rows.weight
            event_weight += weight[rows.y].sum()
            negative_weight += weight[~rows.y].sum()
        total_weight = negative_weight + event_weight
        return event_weight / total_weight if total_weight else 0.0


def _with_exposure(batch: LabelledBatch) -> LabelledBatch:
    """Leave out the rows whose exposure is 0. They were checked to have no events."""
    exposure = batch.rows.exposure
    return batch if exposure is None or exposure.all() else batch.take(np.flatnonzero(exposure))


def target_values(rows: Rows, labels: Labels, class_indices: Ints) -> Array:
    """Return the rows' labels, or their counts, as the Python functions take them in `y`."""
    return labels.classes[class_indices] if rows.count is None else rows.count


def as_keyword_arguments(rows: Rows) -> dict[str, Any]:
    """Return the rows' weights, keep rates, groups and times as the Python functions take them.

    Rows with counts also give their exposure.
    """
    time: Any = rows.time
    if time is not None and rows.dated:
        time = as_moments(time, rows.time_zone)
    exposure = {} if rows.exposure is None else {"exposure": rows.exposure}
    return exposure | {
        "sample_weight": rows.weight,
        "keep_rate": rows.keep_rate if rows.sampled else None,
        "groups": rows.groups,
        "time": time,
    }
