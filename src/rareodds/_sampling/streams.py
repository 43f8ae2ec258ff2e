"""What sources share whose rows pass by in chunks: a file's, and a cluster's."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from rareodds._core.draws import by_key
from rareodds._core.rows import Rows
from rareodds._core.types import Floats, Ints
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._sampling.census import Census
from rareodds._sampling.pilot import Halves, Pilot, PilotRows, early_block_end
from rareodds._sampling.settings import Settings
from rareodds._sampling.sieve import Sample


@dataclass(frozen=True)
class Chunk:
    """Some rows. A group's code need not be small, but is the same in every chunk."""

    #: Whole numbers that identify the rows, from which their random numbers follow.
    keys: Ints
    rows: Rows
    X: pa.Table

    def take(self, index: Ints) -> "Chunk":
        """Select rows."""
        return Chunk(self.keys[index], self.rows.take(index), frames.take(self.X, index))

    def with_weight(self) -> "Chunk":
        """Leave out the rows that count for nothing."""
        return self if self.rows.weight is None else self.take(np.flatnonzero(self.rows.weight))

    @staticmethod
    def joined(parts: list["Chunk"]) -> "Chunk":
        """Put chunks together."""
        keys, rows = np.concatenate([c.keys for c in parts]), Rows.joined([c.rows for c in parts])
        return Chunk(keys, rows, pa.concat_tables([c.X for c in parts]))

    def halves(self, census: Census, settings: Settings) -> Halves:
        """Which pilot may learn from each row, and which scores it."""
        rows = self.rows
        if rows.time is not None and census.event_times is not None:
            cut = early_block_end(census.event_times)
            return Halves.in_time(rows.time, cut, settings.gap_for(rows))
        keys = self.keys if rows.groups is None else rows.groups
        return Halves.at_random(by_key(keys, "half", settings.seed) < 0.5)

    def for_pilot(self, census: Census, settings: Settings) -> PilotRows:
        """These rows as the pilots' own."""
        return PilotRows(self.X, self.rows, self.halves(census, settings))

    def hardness(self, pilot: Pilot | None, census: Census, settings: Settings) -> Floats:
        """Score the rows, each with the pilot that never saw it."""
        if pilot is None or not len(self.keys):
            return np.ones(len(self.keys))
        matrix = pilot.schema.transform(self.X)
        scored_by = self.halves(census, settings).scored_by
        return pilot.crossed_hardness(matrix, np.arange(len(matrix)), scored_by, settings.threads)


def completed(sample: Sample, settings: Settings) -> Sample:
    """Number the groups of a sample of chunks from 0, and add what the rule reads."""
    rows = sample.rows
    if rows.groups is not None:
        rows = replace(rows, groups=np.unique(rows.groups, return_inverse=True)[1])
    return replace(sample, rows=with_rule_columns(rows, settings.rule, sample.X))
