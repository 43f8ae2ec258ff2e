"""A file as a row source, which is read in a few passes and never held whole."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rareodds._core.encoding_folds import EncodingFolds
from rareodds._core.random_numbers import random_by_key
from rareodds._core.rows import Rows
from rareodds._features import frames
from rareodds._features.columns import Column
from rareodds._features.schema import Schema
from rareodds._features.value_counts import Counting, RowsToCount, SampleCounts, count_values
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.rule_columns import check_rule_columns, columns_read_by
from rareodds._files.table import Table
from rareodds._learners.protocol import Learner
from rareodds._sampling.capacity import refuse_oversize
from rareodds._sampling.class_counts import ClassCounts
from rareodds._sampling.pilot import PilotRows
from rareodds._sampling.plan import Candidates, Sample, SamplingPlan
from rareodds._sampling.reservoir import Reservoir
from rareodds._sampling.row_source import RowSource
from rareodds._sampling.settings import FitSettings
from rareodds._sampling.streams import Chunk, completed
from rareodds._support.memory import memory_limit
from rareodds._support.types import Floats

# A file's row groups may differ, so the pilot's rows come from at least one in this many.
_LONGEST_SKIP = 50
# If the row groups that were read give the pilot this many times too many or too few rows of a
# class, they are not typical of the file.
_TOLERATED_FACTOR = 2
# A learner holds a number in at least this many bytes, however narrow it is in the file.
_LEAST_BYTES_PER_NUMBER = 4
# A rough size for a cell of text.
_BYTES_PER_TEXT = 24


class FileRows(RowSource):
    """Some columns of a labelled table. A row's random numbers follow from its position."""

    def __init__(self, labelled: LabelledTable, columns: list[str], memory: str | None) -> None:
        self._labelled = labelled
        self._columns = columns
        self._memory = memory
        # The categories that were counted while the sample was drawn.
        self._counted_in_passing: Counting | None = None
        label_column = labelled.count_labels()
        self.labels = label_column.labels.as_pair()
        if labelled.counts_need_more_than_labels or labelled.roles.has_counts:
            self.class_counts = ClassCounts.of(batch.rows for batch in labelled.batches())
        else:
            self.class_counts = ClassCounts(
                label_column.positives, label_column.negatives, labelled.single_keep_rate
            )

    def refuse_impossible(self, learner: Learner, settings: FitSettings) -> None:
        size = row_bytes(self._labelled.table, self._columns)
        refuse_oversize(self.class_counts, settings, size, memory_limit(self._memory))

    def pilot_rows(self, settings: FitSettings) -> PilotRows:
        """Draw from a few of the file's row groups if they are typical, and else from all."""
        rates = self.class_counts.pilot_rates()
        every = 1
        if self._labelled.table.reader.can_skip:
            every = min(int(1 / max(rates)), _LONGEST_SKIP)
        drawn = self._draw_for_pilot(rates, every, settings.seed)
        if every > 1 and not self._is_typical(drawn.rows, rates):
            drawn = self._draw_for_pilot(rates, 1, settings.seed)
        return drawn.for_pilot(self.class_counts, settings)

    def draw_sample(self, plan: SamplingPlan, settings: FitSettings) -> Sample:
        reservoir = Reservoir(plan)
        # The fit will ask for the counts of the pilot's categories. Counting here saves a pass.
        categorical: list[str] = []
        if plan.pilot is not None:
            categorical = [feature.name for feature in plan.pilot.schema.categorical_features]
        # Only the number of the folds is read here, and the gap doesn't change it.
        folds = EncodingFolds.plan(settings.seed, self.class_counts.event_times, gap=0.0)
        self._counted_in_passing = Counting(categorical, folds.count)

        # Most rows are dropped by their random number alone, so only the others are converted.
        typed = list(dict.fromkeys([*categorical, *columns_read_by(settings.rule, self._labelled)]))
        deferred = [name for name in self._columns if name not in typed]
        convert = self._labelled.table.converter(deferred)

        for batch in self._labelled.batches(typed, deferred=deferred):
            check_rule_columns(settings.rule, batch)
            X = _side_by_side(batch.columns.typed.select(typed), batch.columns.deferred)
            chunk = Chunk(batch.positions, batch.rows, X).without_weightless_rows()
            if categorical:
                self._counted_in_passing.add(self._rows_to_count(chunk, categorical, settings))
            chunk, numbers = _admitted(chunk, plan, reservoir.priority_cutoff, settings.seed)
            X = _side_by_side(chunk.X.select(typed), convert(chunk.X)).select(self._columns)
            chunk = replace(chunk, X=X)
            hardness = chunk.hardness(plan.pilot, self.class_counts, settings)
            rows = self._with_encoding_folds(chunk, settings)
            reservoir.add(Candidates(chunk.keys, rows, numbers, hardness), chunk.X)
        return completed(reservoir.sample(), settings)

    def count_values(
        self, schema: Schema, names: list[str], sample: Sample, settings: FitSettings
    ) -> SampleCounts:
        def read() -> Iterator[RowsToCount]:
            for batch in self._labelled.batches(names):
                chunk = Chunk(
                    batch.positions, batch.rows, batch.columns.typed
                ).without_weightless_rows()
                yield self._rows_to_count(chunk, names, settings)

        folds = self._encoding_folds(sample.rows, settings)
        assert sample.rows.encoding_fold is not None
        counted_in_passing = self._counted_in_passing
        self._counted_in_passing = None
        if counted_in_passing is not None and counted_in_passing.names == names:
            counts = counted_in_passing.finished(read)
        else:
            counts = count_values(read, names, folds.count)
        return SampleCounts(counts, sample.rows.encoding_fold, folds)

    def _rows_to_count(self, chunk: Chunk, names: list[str], settings: FitSettings) -> RowsToCount:
        named_columns = frames.named_columns(chunk.X, names)
        columns = [Column(name, values) for name, values in named_columns.items()]
        rows = self._with_encoding_folds(chunk, settings)
        return RowsToCount.of(columns, rows, chunk.keys, settings.seed)

    def _encoding_folds(self, rows: Rows, settings: FitSettings) -> EncodingFolds:
        gap = settings.gap_for(rows)
        return EncodingFolds.plan(settings.seed, self.class_counts.event_times, gap)

    def _with_encoding_folds(self, chunk: Chunk, settings: FitSettings) -> Rows:
        folds = self._encoding_folds(chunk.rows, settings)
        return replace(chunk.rows, encoding_fold=folds.of(chunk.rows, chunk.keys))

    def _draw_for_pilot(self, rates: tuple[float, float], every: int, seed: int) -> Chunk:
        """Draw the events and the negatives at these rates, from one row group in `every`."""
        event_rate, negative_rate = rates
        chunks = []
        # Few rows are drawn, so only those are converted.
        for batch in self._labelled.batches(deferred=self._columns, every=every):
            chance = every * np.where(batch.rows.y, event_rate, negative_rate)
            is_drawn = random_by_key(batch.positions, "pilot", seed) < chance
            chunk = Chunk(batch.positions, batch.rows, batch.columns.deferred)
            chunks.append(chunk.take(np.flatnonzero(is_drawn)).without_weightless_rows())
        drawn = Chunk.joined(chunks)
        return replace(drawn, X=self._labelled.table.converter(self._columns)(drawn.X))

    def _is_typical(self, drawn: Rows, rates: tuple[float, float]) -> bool:
        """Whether about as many rows of each class were drawn as these rates promise."""
        event_rate, negative_rate = rates
        drawn_over_expected = (
            drawn.positives / (self.class_counts.positives * event_rate),
            (len(drawn) - drawn.positives) / (self.class_counts.negatives * negative_rate),
        )
        return all(1 / _TOLERATED_FACTOR < r < _TOLERATED_FACTOR for r in drawn_over_expected)


def _admitted(
    chunk: Chunk, plan: SamplingPlan, priority_cutoff: float, seed: int
) -> tuple[Chunk, Floats]:
    """Return the rows that still have a chance to be kept, with their two random numbers."""
    sample_numbers = random_by_key(chunk.keys, "fit", seed)
    # If no spare rows are drawn, any numbers will do, so none are made.
    spare_numbers = random_by_key(chunk.keys, "spare", seed) if plan.spare else sample_numbers
    # Until the pilot has scored a row, only the cap can rule it out.
    cutoff = priority_cutoff if plan.pilot is None else np.inf
    is_admitted = plan.admits(chunk.rows.y, (sample_numbers, spare_numbers), cutoff=cutoff)
    indices = np.flatnonzero(is_admitted)
    return chunk.take(indices), np.array([sample_numbers[indices], spare_numbers[indices]])


def _side_by_side(left: pa.Table, right: pa.Table) -> pa.Table:
    return pa.table([*left.columns, *right.columns], [*left.column_names, *right.column_names])


def row_bytes(table: Table, columns: list[str]) -> float:
    """Estimate the memory that one row of these columns takes."""
    total = 0.0
    for column_type in table.schema(columns).types:
        if pa.types.is_primitive(column_type):
            total += max(column_type.bit_width // 8, _LEAST_BYTES_PER_NUMBER)
        else:
            total += _BYTES_PER_TEXT
    return total
