"""The code shared by the row sources whose rows pass by in chunks: files and Spark."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from rareodds._core.random_numbers import random_by_key
from rareodds._core.rows import Rows
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._sampling.class_counts import ClassCounts
from rareodds._sampling.pilot import Pilot, PilotAssignment, PilotRows
from rareodds._sampling.plan import Sample
from rareodds._sampling.settings import FitSettings
from rareodds._support.types import Floats, Ints


@dataclass(frozen=True)
class Chunk:
    """The labelled rows of one batch of a file, or of a Spark job, with their features.

    A group's code need not be small, but it is the same in every chunk.
    """

    #: Whole numbers that identify the rows, from which their random numbers follow.
    keys: Ints
    rows: Rows
    X: pa.Table

    def take(self, index: Ints) -> "Chunk":
        """Return the rows at these ascending positions."""
        return Chunk(self.keys[index], self.rows.take(index), frames.take(self.X, index))

    def without_weightless_rows(self) -> "Chunk":
        """Return the chunk without its rows of no weight."""
        if self.rows.weight is None:
            return self
        return self.take(np.flatnonzero(self.rows.weight))

    @staticmethod
    def joined(chunks: list["Chunk"]) -> "Chunk":
        """Put several chunks together."""
        return Chunk(
            keys=np.concatenate([chunk.keys for chunk in chunks]),
            rows=Rows.joined([chunk.rows for chunk in chunks]),
            X=pa.concat_tables([chunk.X for chunk in chunks]),
        )

    def for_pilot(self, class_counts: ClassCounts, settings: FitSettings) -> PilotRows:
        """Return these rows as the ones that the pilots learn from and are judged on."""
        return PilotRows(self.X, self.rows, self._assign_pilots(class_counts, settings))

    def hardness(
        self, pilot: Pilot | None, class_counts: ClassCounts, settings: FitSettings
    ) -> Floats:
        """Return each row's hardness, from the pilot that never saw it. It is 1 without a pilot."""
        if pilot is None or len(self.keys) == 0:
            return np.ones(len(self.keys))
        encoded = pilot.schema.encode(self.X)
        scored_by = self._assign_pilots(class_counts, settings).scored_by
        index, exposure = np.arange(len(self.keys)), self.rows.exposure
        return pilot.crossed_hardness(encoded, index, scored_by, exposure, settings.threads)

    def _assign_pilots(self, class_counts: ClassCounts, settings: FitSettings) -> PilotAssignment:
        """Decide which pilot may learn from each row and which scores it, alike in every pass."""
        rows = self.rows
        if rows.time is not None and class_counts.event_times is not None:
            return PilotAssignment.in_time(
                rows.time, class_counts.event_times, settings.gap_for(rows)
            )
        keys = self.keys if rows.groups is None else rows.groups
        return PilotAssignment.at_random(random_by_key(keys, "half", settings.seed) < 0.5)


def completed(sample: Sample, settings: FitSettings) -> Sample:
    """Finish a sample of chunks: number its groups from 0, and add the rule's columns."""
    rows = sample.rows
    if rows.groups is not None:
        rows = replace(rows, groups=np.unique(rows.groups, return_inverse=True)[1])
    return replace(sample, rows=with_rule_columns(rows, settings.rule, sample.X))
