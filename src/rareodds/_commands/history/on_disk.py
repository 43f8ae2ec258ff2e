"""Working out the history of a table that does not fit in memory.

For each entity, DuckDB sorts the inputs on disk. They are cut into pieces that hold whole entities,
and each piece goes through the same compiled pass as a small table does, so the results have the
same bits. The results are filed by blocks of consecutive rows, in which order they are read back.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rareodds._commands.history.plan import Plan
from rareodds._commands.history.reading import LABEL, POSITION, TICKS, amount_field, id_field
from rareodds._features.history.computing import compute_history
from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.inputs import HistoryInputs
from rareodds._files.formats.duckdb_connection import connect, quoted
from rareodds._support.errors import InputError
from rareodds._support.progress import Observer
from rareodds._support.types import Array, Bools, Floats, Ints

# An entity with more rows than a piece gets its columns in slices, each of which goes through all
# of its earlier rows again. With a bound on their number, the time still grows with the rows.
_MOST_SLICES = 12
# The sorted rows are read in batches of at most this size.
_ROWS_PER_READ = 1 << 16
# In a piece, this column marks the first row of each entity.
_IS_FIRST = "is_first"

_Piece = dict[str, Array]


class ColumnsOnDisk:
    """A history's columns, in files of a private folder."""

    def __init__(self, plan: Plan, folder: Path, rows: int) -> None:
        self._plan = plan
        self._folder = folder
        self._rows = rows
        self._block_in_memory: tuple[int, dict[str, Floats]] | None = None

    def compute(self, inputs: Path, marks: Array | None, observer: Observer) -> None:
        """Work out all columns from a Parquet file of the inputs."""
        definition = self._plan.definition
        for entity in definition.entities:
            ids = [id_field(definition, name) for name in entity]
            observer.step(f"sorting by {' and '.join(entity)}")
            path = self._sorted(inputs, ids)
            observer.step(f"working out the history of {' and '.join(entity)}")
            rows_done = 0
            with pq.ParquetFile(path, pre_buffer=False) as file:
                for piece in _pieces(file, ids, self._plan.rows_per_piece):
                    rows_done += len(piece[TICKS])
                    self._compute_piece(entity, piece, marks)
                    # Its memory is needed for the next piece.
                    piece.clear()
                    observer.rows(rows_done, rows_done / file.metadata.num_rows)
            path.unlink()

    def of_rows(self, start: int, rows: int) -> dict[str, Floats]:
        """Return the columns of some consecutive rows."""
        size = self._plan.rows_per_block
        columns = {column.name: np.empty(rows) for column in self._plan.columns}
        for block in range(start // size, math.ceil((start + rows) / size)):
            first, end = max(start, block * size), min(start + rows, (block + 1) * size)
            for name, values in self._block(block).items():
                in_block = values[first - block * size : end - block * size]
                columns[name][first - start : end - start] = in_block
        return columns

    def _sorted(self, inputs: Path, ids: list[str]) -> Path:
        """Write the rows that have these ids, by entity and then by time. Ties keep their order."""
        import duckdb

        definition = self._plan.definition
        amounts = [amount_field(definition, name) for name in definition.amounts]
        order = ", ".join([*ids, TICKS, POSITION])
        has_entity = " AND ".join(f"{name} IS NOT NULL" for name in ids)
        rows = (
            f"SELECT {', '.join([order, LABEL, *amounts])} "
            f"FROM read_parquet({quoted(str(inputs))}, hive_partitioning = false) "
            f"WHERE {has_entity} ORDER BY {order}"
        )
        settings = {
            "memory_limit": f"'{self._plan.bytes_for_sorting}B'",
            "threads": self._plan.threads_for_sorting,
            "temp_directory": quoted(str(self._folder / "sorting")),
        }
        path = self._folder / "sorted.parquet"
        try:
            with connect() as connection:
                for name, value in settings.items():
                    connection.execute(f"SET {name} = {value}")
                connection.execute(f"COPY ({rows}) TO {quoted(str(path))} (FORMAT parquet)")
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise InputError(
                f"The rows could not be sorted in the temporary folder {self._folder.parent} "
                f"({str(error).splitlines()[0]}).",
                "Free some space there, name another folder in TMPDIR, or give more --memory.",
            ) from None
        except RuntimeError as error:
            # This is what DuckDB makes of Ctrl-C.
            if "interrupted" in str(error):
                raise KeyboardInterrupt from None
            raise
        return path

    def _compute_piece(self, entity: tuple[str, ...], piece: _Piece, marks: Array | None) -> None:
        """Work out and file the columns of some whole entities."""
        definition = replace(self._plan.definition, entities=(entity,))
        rows = len(piece[TICKS])
        # A piece ends with a whole entity, so it is usually a little longer than was planned.
        slices = min(_MOST_SLICES, max(1, round(rows / self._plan.rows_per_piece)))
        size = math.ceil(rows / slices)
        for start in range(0, rows, size):
            end = min(start + size, rows)
            positions = piece[POSITION][start:end]
            if (positions >= 0).any():
                inputs = _inputs_of_slice(definition, piece, start, end, marks)
                self._file(entity, positions, compute_history(definition, inputs, threads=1))

    def _file(self, entity: tuple[str, ...], positions: Ints, columns: dict[str, Floats]) -> None:
        """Append each row's columns to the file of its block. The past's rows are dropped."""
        size = self._plan.rows_per_block
        order = np.argsort(positions)
        order = order[positions[order] >= 0]
        positions = positions[order]
        for name, values in columns.items():
            columns[name] = values.take(order)
        blocks, starts = np.unique(positions // size, return_index=True)
        for block, start, end in zip(blocks, starts, [*starts[1:], len(order)], strict=True):
            with self._path(entity, block).open("ab") as file:
                file.write(np.int64(end - start).tobytes())
                file.write((positions[start:end] % size).data)
                file.writelines(values[start:end].data for values in columns.values())

    def _block(self, block: int) -> dict[str, Floats]:
        """Return a block's columns. A row that lacks an entity is in no file, and gets NaN."""
        if self._block_in_memory is None or self._block_in_memory[0] != block:
            self._block_in_memory = None
            size = min(self._plan.rows_per_block, self._rows)
            columns = {column.name: np.full(size, np.nan) for column in self._plan.columns}
            for entity in self._plan.definition.entities:
                names = [column.name for column in self._plan.columns if column.entity == entity]
                for places, matrix in _filed_rows(self._path(entity, block), len(names)):
                    for name, values in zip(names, matrix, strict=True):
                        columns[name][places] = values
            self._block_in_memory = block, columns
        return self._block_in_memory[1]

    def _path(self, entity: tuple[str, ...], block: int) -> Path:
        return self._folder / f"entity{self._plan.definition.entities.index(entity)}-block{block}"


def _inputs_of_slice(
    definition: HistoryDefinition, piece: _Piece, start: int, end: int, marks: Array | None
) -> HistoryInputs:
    """Return some of a piece's rows. If they start within an entity, its earlier rows are past."""
    first = np.flatnonzero(piece[_IS_FIRST][: start + 1])[-1]
    rows = {name: values[first:end] for name, values in piece.items()}
    past_rows = int(start - first)
    # The past's codes stay 0, and zeros take no memory until they are written to.
    codes = np.zeros(end - first, np.intp)
    codes[past_rows + 1 :] = np.cumsum(rows[_IS_FIRST][past_rows + 1 :])
    return HistoryInputs(
        past_rows=past_rows,
        ticks=rows[TICKS],
        codes=dict.fromkeys(definition.entity_columns, codes),
        amounts={name: rows[amount_field(definition, name)] for name in definition.amounts},
        labels=None if marks is None else marks[rows[LABEL]],
    )


def _filed_rows(path: Path, columns: int) -> Iterator[tuple[Ints, Floats]]:
    """Yield what each piece appended: the rows' places in their block, and their columns."""
    if not path.exists():
        return
    with path.open("rb") as file:
        while len(header := np.fromfile(file, np.int64, 1)):
            rows = int(header[0])
            places = np.fromfile(file, np.int64, rows)
            yield places, np.fromfile(file, float, columns * rows).reshape(columns, rows)


def _pieces(file: pq.ParquetFile, ids: list[str], rows_per_piece: int) -> Iterator[_Piece]:
    """Cut sorted rows into pieces of at least so many rows, each of which ends with an entity."""
    waiting: list[_Piece] = []
    waiting_rows = 0
    last_ids = None
    for batch in file.iter_batches(min(_ROWS_PER_READ, rows_per_piece)):
        rows = {
            name: batch[name].to_numpy(zero_copy_only=False)
            for name in batch.schema.names
            if name not in ids
        }
        rows[_IS_FIRST] = _starts_entity(batch.select(ids), last_ids)
        last_ids = batch.select(ids).slice(batch.num_rows - 1)
        cuts = np.flatnonzero(rows[_IS_FIRST])
        cuts = cuts[waiting_rows + cuts >= rows_per_piece]
        if len(cuts):
            waiting.append({name: values[: cuts[0]] for name, values in rows.items()})
            rows = {name: values[cuts[0] :] for name, values in rows.items()}
            waiting_rows = 0
            yield _joined(waiting)
        waiting.append(rows)
        waiting_rows += len(rows[TICKS])
    if waiting:
        yield _joined(waiting)


def _starts_entity(ids: pa.RecordBatch, ids_before: pa.RecordBatch | None) -> Bools:
    """Mark the rows whose ids differ from those of the row before."""
    starts = np.zeros(ids.num_rows, bool)
    starts[0] = ids_before is None or not ids.slice(0, 1).equals(ids_before)
    for column in ids.columns:
        starts[1:] |= np.asarray(pc.not_equal(column[1:], column[:-1]))
    return starts


def _joined(parts: list[_Piece]) -> _Piece:
    """Join the parts, and empty their list so that their memory is given back."""
    piece = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    parts.clear()
    pa.default_memory_pool().release_unused()
    return piece
