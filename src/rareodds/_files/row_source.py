"""A file as a source of rows, read in a few passes and never held whole."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rareodds._core.draws import by_key
from rareodds._core.memory import memory_limit
from rareodds._core.parts import Parts
from rareodds._core.rows import Rows
from rareodds._core.rules import Rule
from rareodds._features import frames
from rareodds._features.columns import Column
from rareodds._features.schema import Schema
from rareodds._features.value_counts import Counting, RowsToCount, SampleCounts, count_values
from rareodds._files.labelled import LabelledTable
from rareodds._files.rule_columns import check_rule_columns
from rareodds._files.table import Table
from rareodds._learners.protocol import Learner
from rareodds._sampling.capacity import refuse_oversize
from rareodds._sampling.census import Census
from rareodds._sampling.pilot import PilotRows
from rareodds._sampling.reservoir import Reservoir
from rareodds._sampling.settings import Settings
from rareodds._sampling.sieve import Candidates, Sample, Sieve
from rareodds._sampling.source import RowSource
from rareodds._sampling.streams import Chunk, completed

# The pilot's rows come from at least one in this many of a file's parts, which may differ.
_SPARSEST = 50


class FileRows(RowSource):
    """These columns of a table. A row's random numbers follow from its position.

    A column's type may change late in a file, so use it within the table's `retrying`.
    """

    def __init__(self, labelled: LabelledTable, columns: list[str], memory: str | None) -> None:
        self._labelled, self._columns, self._memory = labelled, columns, memory
        self._counting: Counting | None = None
        column = labelled.count()
        self.labels = column.labels.as_pair()
        self.census = Census(column.positives, column.negatives, labelled.single_rate)
        if labelled.has_details:
            self.census = labelled.table.retrying(
                lambda: Census.of(part.rows for part in labelled.parts())
            )

    def refuse_impossible(self, learner: Learner, settings: Settings) -> None:
        size = row_bytes(self._labelled.table, self._columns)
        refuse_oversize(self.census, settings, size, memory_limit(self._memory))

    def pilot_rows(self, settings: Settings) -> PilotRows:
        """From a few parts of the file if they hold enough, and else from all of it."""
        census = self.census
        rates = census.pilot_rates()
        wanted = census.positives * rates[0], census.negatives * rates[1]
        sparsest = _SPARSEST if self._labelled.table.source.skips else 1
        for every in dict.fromkeys([min(int(1 / max(rates)), sparsest), 1]):
            chosen = Chunk.joined(list(self._drawn(rates, every, settings.seed)))
            found = chosen.rows.positives, len(chosen.rows) - chosen.rows.positives
            if all(0.5 < have / want < 2 for have, want in zip(found, wanted, strict=True)):
                break
        return chosen.for_pilot(census, settings)

    def sift(self, sieve: Sieve, settings: Settings) -> Sample:
        reservoir = Reservoir(sieve)
        # The fit will ask for the counts of the pilot's categories. This saves it a pass.
        categories = [f.name for f in sieve.pilot.schema.categories] if sieve.pilot else []
        parts = Parts.plan(settings.seed, self.census.event_times, gap=0.0)
        self._counting = Counting(categories, parts.count)
        for chunk in self._chunks(settings.rule):
            if categories:
                self._counting.add(self._to_count(chunk, categories, settings))
            first = by_key(chunk.keys, "fit", settings.seed)
            second = by_key(chunk.keys, "spare", settings.seed) if sieve.spare else first
            # Until the pilot has scored a row, only the cap can rule it out.
            level = reservoir.level if sieve.pilot is None else np.inf
            near = np.flatnonzero(sieve.admits(chunk.rows.y, (first, second), 1.0, level))
            chunk = chunk.take(near)
            numbers = np.array([first[near], second[near]])
            hardness = chunk.hardness(sieve.pilot, self.census, settings)
            rows = self._with_parts(chunk, settings)
            reservoir.add(Candidates(chunk.keys, rows, numbers, hardness), chunk.X)
        return completed(reservoir.sample(), settings)

    def count_values(
        self, schema: Schema, names: list[str], sample: Sample, settings: Settings
    ) -> SampleCounts:
        def read() -> Iterator[RowsToCount]:
            for part in self._labelled.parts(names):
                chunk = Chunk(part.positions, part.rows, part.batch.typed).with_weight()
                yield self._to_count(chunk, names, settings)

        parts = self._parts(sample.rows, settings)
        assert sample.rows.part is not None
        counted, self._counting = self._counting, None
        if counted is not None and counted.names == names:
            return SampleCounts(counted.finished(read), sample.rows.part, parts)
        return SampleCounts(count_values(read, names, parts.count), sample.rows.part, parts)

    def _to_count(self, chunk: Chunk, names: list[str], settings: Settings) -> RowsToCount:
        columns = [Column(*each) for each in frames.named_columns(chunk.X, names).items()]
        return RowsToCount.of(columns, self._with_parts(chunk, settings), chunk.keys, settings.seed)

    def _parts(self, rows: Rows, settings: Settings) -> Parts:
        return Parts.plan(settings.seed, self.census.event_times, settings.gap_for(rows))

    def _with_parts(self, chunk: Chunk, settings: Settings) -> Rows:
        return replace(
            chunk.rows, part=self._parts(chunk.rows, settings).of(chunk.rows, chunk.keys)
        )

    def _drawn(self, rates: tuple[float, float], every: int, seed: int) -> Iterator[Chunk]:
        """The pilot's rows. They are few, so the cells of the others stay text."""
        for part in self._labelled.parts(raw=self._columns, every=every):
            drawn = by_key(part.positions, "pilot", seed) < every * np.where(part.rows.y, *rates)
            chunk = Chunk(part.positions, part.rows, part.batch.raw.select(self._columns))
            chunk = chunk.take(np.flatnonzero(drawn)).with_weight()
            yield replace(chunk, X=self._labelled.table.typed(chunk.X))

    def _chunks(self, rule: Rule | float) -> Iterator[Chunk]:
        for part in self._labelled.parts(self._columns):
            check_rule_columns(rule, part)
            X = part.batch.typed.select(self._columns)
            yield Chunk(part.positions, part.rows, X).with_weight()


def row_bytes(table: Table, columns: list[str]) -> float:
    """Roughly what a row of these columns takes in memory."""
    types = table.schema(columns).types
    return float(sum(max(t.bit_width // 8, 4) if pa.types.is_primitive(t) else 24 for t in types))
