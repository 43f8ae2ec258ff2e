"""Gathering a history's inputs, and working out its columns in memory or on disk."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rareodds._commands.history.on_disk import ColumnsOnDisk
from rareodds._commands.history.plan import Plan
from rareodds._commands.history.reading import LABEL, POSITION, TICKS, amount_field, id_field
from rareodds._features.columns import MISSING_CODE
from rareodds._features.history.computing import compute_history
from rareodds._features.history.coverage import Extent
from rareodds._features.history.id_variants import IDS_TO_COMPARE, findings_about_ids
from rareodds._features.history.inputs import HistoryInputs
from rareodds._support.findings.finding import Finding
from rareodds._support.progress import Observer
from rareodds._support.threads import count_threads
from rareodds._support.types import Array, Floats, Ints

#: A function from a first row and a number of rows to the history's columns for those rows.
ColumnsOfRows = Callable[[int, int], dict[str, Floats]]


@dataclass
class GatheredInputs:
    """The inputs of all rows. They stay in memory as long as their history would fit there too."""

    plan: Plan
    #: A private folder, for whatever does not fit.
    folder: Path
    past: Extent = field(default_factory=Extent)
    new: Extent = field(default_factory=Extent)
    #: For each column of ids, the new rows in which it is empty.
    missing_ids: Counter[str] = field(default_factory=Counter)
    is_on_disk: bool = False
    _batches: list[pa.Table] = field(default_factory=list)
    #: For each column of ids, those of each file's first rows.
    _first_ids: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def gather(self, batches: Iterable[pa.Table]) -> None:
        """Take in all rows, with the past's first."""
        counted = map(self._counted, batches)
        for batch in counted:
            self._batches.append(batch)
            if not self.plan.fits_in_memory(self.past.rows, self.new.rows):
                self._write(chain(self._batches, counted), batch.schema)
                break

    def findings_about_ids(self) -> list[Finding]:
        """Say if some ids may be one entity in two spellings."""
        return [
            finding
            for name, ids in self._first_ids.items()
            for finding in findings_about_ids(name, ids)
        ]

    def history(self, marks: Array | None, observer: Observer) -> ColumnsOfRows:
        """Work out the columns. `marks` turns the labels' numbers into 1, 0 or unknown."""
        if self.is_on_disk and self.new.rows:
            on_disk = ColumnsOnDisk(self.plan, self.folder, self.new.rows)
            on_disk.compute(self._path, marks, observer)
            return on_disk.of_rows
        observer.step("working out the history")
        columns = self._in_memory(marks) if self.new.rows else {}
        return lambda start, rows: {name: columns[name][start : start + rows] for name in columns}

    @property
    def _path(self) -> Path:
        return self.folder / "inputs.parquet"

    def _counted(self, batch: pa.Table) -> pa.Table:
        is_past = batch[POSITION][0].as_py() < 0
        rows_before = self.past.rows if is_past else self.new.rows
        first_rows = batch.slice(0, max(0, IDS_TO_COMPARE - rows_before))
        for name in self.plan.definition.entity_columns:
            ids = first_rows[id_field(self.plan.definition, name)]
            self._first_ids[name] += ids.drop_null().unique().to_pylist()
        if is_past:
            self.past = self.past.including(batch[TICKS].to_numpy())
            return batch
        self.new = self.new.including(batch[TICKS].to_numpy())
        for name in self.plan.definition.entity_columns:
            self.missing_ids[name] += batch[id_field(self.plan.definition, name)].null_count
        return batch

    def _write(self, batches: Iterable[pa.Table], schema: pa.Schema) -> None:
        with pq.ParquetWriter(self._path, schema, use_dictionary=False) as writer:
            for batch in batches:
                writer.write_table(batch)
        self._batches.clear()
        self.is_on_disk = True

    def _in_memory(self, marks: Array | None) -> dict[str, Floats]:
        definition = self.plan.definition
        rows = pa.concat_tables(self._batches)
        self._batches.clear()
        inputs = HistoryInputs(
            past_rows=self.past.rows,
            ticks=np.array(rows[TICKS]),
            codes={
                name: _codes(rows[id_field(definition, name)]) for name in definition.entity_columns
            },
            amounts={
                name: np.array(rows[amount_field(definition, name)]) for name in definition.amounts
            },
            labels=None if marks is None else marks[rows[LABEL].to_numpy()],
        )
        del rows
        pa.default_memory_pool().release_unused()
        return compute_history(definition, inputs, count_threads(None))


def _codes(ids: pa.ChunkedArray) -> Ints:
    """Number the different ids from 0 up."""
    # The chunks of the result share one dictionary.
    indices = [chunk.indices.fill_null(MISSING_CODE) for chunk in pc.dictionary_encode(ids).chunks]
    return np.concatenate(indices, dtype=np.intp)
