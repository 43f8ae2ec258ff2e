"""The row source for a table or a matrix that is in memory."""

from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._core.encoding_folds import EncodingFolds
from rareodds._core.labels import Labels
from rareodds._core.random_numbers import generator
from rareodds._core.rate_spec import KEEP_RATE
from rareodds._core.rows import Rows
from rareodds._core.sampling import random_rows_of_each_class
from rareodds._core.splits import Split
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._features.target_encoding import count_in_memory
from rareodds._features.value_counts import SampleCounts
from rareodds._learners.protocol import Learner
from rareodds._sampling.class_counts import ClassCounts
from rareodds._sampling.pilot import Pilot, PilotAssignment, PilotRows
from rareodds._sampling.plan import Candidates, Sample, SamplingPlan
from rareodds._sampling.row_source import RowSource
from rareodds._sampling.settings import FitSettings
from rareodds._sampling.user_splits import follows_row_order, user_splits
from rareodds._support.errors import InputError
from rareodds._support.threads import in_parallel
from rareodds._support.types import Bools, Floats, Ints

# The random numbers of so many rows stay in the processor's cache.
_BLOCK_ROWS = 1 << 16


class MemoryRows(RowSource):
    """An X of any type, with its labelled rows. Those must already hold what the rule reads."""

    def __init__(self, X: Any, rows: Rows, labels: Labels, settings: FitSettings) -> None:
        self.labels = labels
        # A schema is learnt from every row, even from those of no weight.
        self._whole_X = X
        self._whole_y = rows.y
        # By the learner's id. The learner is held too, so that its id can't pass to another.
        self._schemas: dict[int, tuple[Learner, Schema | None]] = {}

        self._user_splits = user_splits(settings.cv, X, rows, settings.gap_for(rows))
        self._time_is_row_order = rows.time is None and follows_row_order(self._user_splits or [])
        if self._time_is_row_order:
            # The splitter takes row order for time, so the pilot must not look ahead either.
            rows = replace(rows, time=np.arange(len(rows), dtype=float))

        # Rows of no weight are left out. `_positions` says where in the whole X the others are.
        self._positions = np.arange(len(rows))
        if rows.weight is not None and not rows.weight.all():
            self._positions = np.flatnonzero(rows.weight)
            X = frames.take(X, self._positions)
            rows = rows.take(self._positions)
        self._X = X
        self._rows = rows

        self.class_counts = ClassCounts(
            positives=rows.positives,
            negatives=len(rows) - rows.positives,
            keep_rate=rows.overall_keep_rate(),
            event_times=None if rows.time is None else rows.time[rows.y],
        )
        if rows.count is not None:
            # Counts have totals too.
            self.class_counts = replace(
                ClassCounts.of([rows]), keep_rate=self.class_counts.keep_rate
            )

    def refuse_impossible(self, learner: Learner, settings: FitSettings) -> None:
        if self.schema(learner) is None and settings.sampling == "informed":
            raise InputError(
                "Informed sampling needs a table or a matrix, and the pilot can't read this X.",
                'Turn it into features first, or use sampling="auto" or "uniform".',
            )

    def schema(self, learner: Learner, drawn: PilotRows | Sample | None = None) -> Schema | None:
        if id(learner) not in self._schemas:
            schema = self._schema_from(learner, self._whole_X, self._whole_y)
            self._schemas[id(learner)] = learner, schema
        _, schema = self._schemas[id(learner)]
        return schema

    def pilot_rows(self, settings: FitSettings) -> PilotRows:
        assignment, rng = self._assign_pilots(settings)
        chosen = random_rows_of_each_class(self._rows.y, self.class_counts.pilot_sizes(), rng)
        X = frames.take(self._X, chosen)
        return PilotRows(X, self._rows.take(chosen), assignment.take(chosen))

    def draw_sample(self, plan: SamplingPlan, settings: FitSettings) -> Sample:
        admitted, random_numbers = self._admit(plan, settings)
        hardness = self._hardness(admitted, plan.pilot, settings)
        rows = self._rows_with_encoding_fold(admitted, settings)
        candidates = Candidates(self._positions[admitted], rows, random_numbers, hardness)
        sample = plan.sample(candidates, lambda chosen: frames.take(self._X, admitted[chosen]))
        if self._user_splits is None:
            return sample
        splits = [split.take(sample.index) for split in self._user_splits]
        return replace(sample, splits=splits, time_is_row_order=self._time_is_row_order)

    def count_values(
        self, schema: Schema, names: list[str], sample: Sample, settings: FitSettings
    ) -> SampleCounts:
        rows = self._rows_with_encoding_fold(np.arange(len(self._rows)), settings)
        counts = count_in_memory(self._X, rows, schema, self._encoding_folds(settings))
        assert sample.rows.encoding_fold is not None
        return replace(counts, encoding_fold=sample.rows.encoding_fold)

    def _admit(self, plan: SamplingPlan, settings: FitSettings) -> tuple[Ints, Floats]:
        """Return the positions of the rows that may be kept, and their two random numbers."""
        y = self._rows.y

        def admit_block(start: int) -> tuple[Ints, Floats]:
            block = y[start : start + _BLOCK_ROWS]
            numbers = np.empty((2, len(block)))
            # One stream holds every row's first number, and then every row's second.
            for position, out in zip((start, len(y) + start), numbers, strict=True):
                generator(settings.seed, "sample", skipped=position).random(out=out)
            admitted = np.flatnonzero(plan.admits(block, numbers))
            return start + admitted, numbers.take(admitted, axis=1)

        blocks = in_parallel(admit_block, range(0, len(y), _BLOCK_ROWS), settings.threads)
        positions, numbers = zip(*blocks, strict=True)
        return np.concatenate(positions), np.concatenate(numbers, axis=1)

    def _assign_pilots(self, settings: FitSettings) -> tuple[PilotAssignment, np.random.Generator]:
        """Return the rows' pilots, the same at each call, and the generator that drew them."""
        rng = generator(settings.seed, "pilot")
        return PilotAssignment.of(self._rows, settings.gap_for(self._rows), rng), rng

    def _hardness(self, index: Ints, pilot: Pilot | None, settings: FitSettings) -> Floats:
        """Return the hardness of some rows, each from the pilot that never saw it."""
        if pilot is None:
            return np.ones(len(index))
        scored_by = self._assign_pilots(settings)[0].scored_by[index]
        encoded = pilot.schema.encode(self._X, threads=settings.threads)
        exposure = None if self._rows.exposure is None else self._rows.exposure[index]
        return pilot.crossed_hardness(encoded, index, scored_by, exposure, settings.threads)

    def _encoding_folds(self, settings: FitSettings) -> EncodingFolds:
        """Plan the encoding folds, so that the user's folds can share them out evenly."""
        event_times = self.class_counts.event_times
        folds = EncodingFolds.plan(settings.seed, event_times, settings.gap_for(self._rows))
        if self._user_splits is None or folds.starts is not None:
            return folds
        user_folds = _count_folds(self._user_splits)
        per_user_fold = max(1, folds.count // user_folds)
        return replace(folds, count=user_folds * per_user_fold)

    def _rows_with_encoding_fold(self, index: Ints, settings: FitSettings) -> Rows:
        """Return some rows with their encoding folds, each of which lies in one user's fold."""
        folds = self._encoding_folds(settings)
        rows = self._rows.take(index)
        positions = self._positions[index]
        encoding_fold = folds.of(rows, positions)
        if self._user_splits is not None and folds.starts is None:
            # The remainder of an encoding fold's number becomes the number of the user's fold.
            user_folds = _count_folds(self._user_splits)
            rounded_down = encoding_fold // user_folds * user_folds
            encoding_fold = rounded_down + _fold_of_rows(self._user_splits, positions)
        return replace(rows, encoding_fold=encoding_fold)


def _count_folds(splits: list[Split]) -> int:
    """Count the folds into which the splits divide the rows. A lone split has its two sides."""
    return max(len(splits), 2)


def _fold_of_rows(splits: list[Split], positions: Ints) -> Ints:
    """Return the split that holds out each of these rows. With a lone split, 1 means held out."""
    held_out = [split.held[positions] for split in splits]
    if len(splits) == 1:
        return held_out[0].astype(np.intp)
    return np.asarray(np.argmax(held_out, axis=0))


def without_keep_rate(learner: Learner, X: Any, y: Bools, keep_rate: Any) -> Learner:
    """Return a learner that reads no column of keep rates from X, or else refuse X.

    In many extracts such a column is the label in disguise, since only the events have a 1 there.
    """
    keep_rate_names = {KEEP_RATE, getattr(keep_rate, "name", None)}
    keep_rate_columns = [name for name in frames.column_names(X) or () if name in keep_rate_names]
    if not keep_rate_columns:
        return learner
    if keep_rate is not None:
        ignoring_learner = learner.ignoring(keep_rate_columns, X)
        if ignoring_learner is not None:
            return ignoring_learner
    schema = learner.schema(X, y)
    for name in keep_rate_columns:
        # A learner without a schema may read any column.
        if schema is None or name in schema.names:
            raise InputError(
                f"X has the column {name!r}, and a keep rate must not be a feature, since it can "
                "give the label away.",
                f"Take it out of X, and pass it as keep_rate: keep_rate=X.pop({name!r}).",
            )
    return learner
