"""A file as a backtest's timeline. Its typed rows are spooled once, in a block for each period."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._commands.backtest.blocks import Blocks, in_batches_of
from rareodds._commands.backtest.spooled_fit import row_source_of
from rareodds._commands.predicting.hard_cap import entity_texts
from rareodds._core import checks
from rareodds._core.periods import UNITS
from rareodds._core.random_numbers import HASH_RANGE
from rareodds._core.rows import Rows
from rareodds._core.thresholds.rules import Rule, budget_period
from rareodds._core.time.moments import as_moments, read_moment
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._files.cells.conversion import is_text
from rareodds._files.cells.dictionaries import decoded
from rareodds._files.formats.reader import batch_rows
from rareodds._files.roles.ids import hash_texts
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.rule_columns import check_rule_columns
from rareodds._files.table import Batch
from rareodds._sampling.row_source import RowSource
from rareodds._sampling.settings import FitSettings
from rareodds._support.types import Array, Floats, Ints
from rareodds._workflows.backtest.outcomes import outcome_of
from rareodds._workflows.backtest.schedule import Schedule, Stretch, TimeFacts
from rareodds._workflows.backtest.timeline import Selection, Timeline, TimelineBatch, on_their_own
from rareodds._workflows.evaluation.segments import ByColumns, marked_if_ids

# The spool's own columns. No column of a table has such a name, since its spaces are trimmed.
_POSITION, _TIME, _ID, _ENTITY = " position", " time", " id", " entity"
_EVENT, _WEIGHT, _KEEP_RATE, _GROUP = " event", " weight", " keep rate", " group"
_COUNT, _EXPOSURE = " count", " exposure"
_BY_PREFIX = " by "
# The rows before the start are in the block -1. The pending ones have this block.
_PENDING_BLOCK = -2


@dataclass(frozen=True)
class FileColumns:
    """What a backtest reads of a file, besides the columns that have a role."""

    #: The features, and any columns that only the rule reads.
    of_X: list[str]
    id: str | None
    #: The column of the entities that a cap counts.
    entity: str | None
    #: The columns of subgroups, which may be features too.
    by: list[str]


class FileTimeline(Timeline):
    """Call `read_facts` and then `read_rows`."""

    def __init__(
        self, labelled: LabelledTable, columns: FileColumns, blocks: Blocks, memory: str | None
    ) -> None:
        self.labels = labelled.label_column.labels.as_pair()
        self._labelled = labelled
        self._columns = columns
        self._blocks = blocks
        self._memory = memory
        self._batch_rows = batch_rows(len(columns.of_X))
        self._budget_periods: dict[Any, int] = {}

    def read_facts(self) -> TimeFacts:
        """Find the times that the periods are laid out by. Spool the pending rows on the way."""
        labelled = self._labelled
        latest_pending = self._spool_pending_rows()
        batches = (batch.rows for batch in labelled.batches())
        facts = TimeFacts.of(outcome_of(self.labels), batches, latest_pending, labelled.maturity)
        if facts is None:
            raise labelled.no_rows_error()
        return facts

    def read_rows(self, schedule: Schedule, rule: Rule | float | None) -> None:
        """Spool the rows that have known labels."""
        self._schedule, self._rule = schedule, rule
        columns = self._columns
        raw = [name for name in (columns.id, columns.entity) if name]
        for batch in self._labelled.batches(list(dict.fromkeys(columns.of_X + columns.by)), raw):
            check_rule_columns(rule, batch)
            rows = batch.rows
            assert rows.time is not None
            of_rows: dict[str, Array | None] = {
                _EVENT: rows.y,
                _WEIGHT: rows.weight,
                _KEEP_RATE: np.where(rows.y, 1.0, rows.keep_rate),
                _GROUP: rows.groups,
                _COUNT: rows.count,
            }
            if columns.entity:
                of_rows[_ENTITY] = _entity_numbers(batch.columns, columns.entity, batch.positions)
            table = self._to_spool(batch.columns, batch.positions, rows.time)
            for name, values in of_rows.items():
                if values is not None:
                    table = table.append_column(name, pa.array(values))
            for name in columns.by:
                table = table.append_column(_BY_PREFIX + name, decoded(batch.columns.typed[name]))
            self._blocks.add(table, schedule.period_of(rows.time))
        self._blocks.flush()

    def batches(self, selection: Selection) -> Iterator[TimelineBatch]:
        for table in self._selected(selection):
            batch = self._without_labels(table)
            rows = self._with_rule_columns(self._rows_of(table), batch.X)
            yield replace(batch, rows=rows, entities=_array_if_there(table, _ENTITY))

    def pending_batches(self, stretch: Stretch) -> Iterator[TimelineBatch]:
        maturity = self._labelled.maturity
        if maturity is None or stretch.end <= maturity.last_mature:
            return
        pieces = self._blocks.read([_PENDING_BLOCK])
        in_stretch = (piece.filter(stretch.holds(piece[_TIME].to_numpy())) for piece in pieces)
        yield from map(self._without_labels, in_batches_of(self._batch_rows, in_stretch))

    def row_source(self, selection: Selection, settings: FitSettings) -> RowSource:
        def read() -> Iterator[tuple[Rows, pa.Table]]:
            for table in self._selected(selection):
                yield self._rows_of(table), table.select(self._columns.of_X)

        return row_source_of(read, selection.cut_at, self._labelled, self._memory)

    def by_columns(self, positions: Ints) -> ByColumns:
        names = self._columns.by
        if not names:
            return ByColumns({})
        spooled = [_BY_PREFIX + name for name in names]
        ascending = np.sort(positions)
        pieces = []
        for piece in self._blocks.read(range(len(self._schedule))):
            of_piece = piece[_POSITION].to_numpy()
            is_wanted = ascending.take(ascending.searchsorted(of_piece), mode="clip") == of_piece
            pieces.append(piece.select([_POSITION, *spooled]).filter(is_wanted))
        table = pa.concat_tables(pieces).sort_by(_POSITION).take(ascending.searchsorted(positions))
        by = table.select(spooled).rename_columns(names)
        return marked_if_ids(by, *self._labelled.model_roles().id_columns)

    def _spool_pending_rows(self) -> float:
        """Spool the rows that `LabelledTable.batches` sets aside, and return their latest time."""
        labelled, columns = self._labelled, self._columns
        latest = -np.inf
        if labelled.maturity is None or labelled.time is None:
            return latest
        raw = [columns.id] if columns.id else []
        typed = [*columns.of_X, labelled.time]
        if labelled.exposure is not None:
            typed += labelled.exposure.typed
        for batch in labelled.table.batches(typed, raw):
            time = labelled.times_of(batch)
            is_wanted = labelled.maturity.is_pending(time)
            if labelled.roles.until is not None:
                is_wanted &= time < read_moment(labelled.roles.until, labelled.scale, "--until")
            index = np.flatnonzero(is_wanted)
            if len(index):
                latest = max(latest, float(time[index].max()))
                table = self._to_spool(batch.take(index), batch.positions[index], time[index])
                self._blocks.add(table, np.full(len(index), _PENDING_BLOCK))
        self._blocks.flush()
        return latest

    def _to_spool(self, batch: Batch, positions: Ints, time: Floats) -> pa.Table:
        table = batch.typed.select(self._columns.of_X)
        table = table.append_column(_POSITION, pa.array(positions))
        table = table.append_column(_TIME, pa.array(time))
        if self._labelled.exposure is not None:
            exposures = checks.numbers(self._labelled.exposure.exposures_of(batch), "--exposure")
            of_rows = np.broadcast_to(exposures, len(positions))
            table = table.append_column(_EXPOSURE, pa.array(of_rows, from_pandas=True))
        if self._columns.id:
            # Ids are raw, so that they are written back as the file spells them.
            table = table.append_column(_ID, batch.raw[self._columns.id])
        return table.cast(pa.schema(map(_without_dictionary_of_text, table.schema)))

    def _selected(self, selection: Selection) -> Iterator[pa.Table]:
        # Arrow keeps what the last pass freed, and NumPy and the learners can't reuse that.
        pa.default_memory_pool().release_unused()
        stretch = selection.stretch
        ends = np.array([stretch.begin, np.nextafter(stretch.end, -np.inf)])
        first_block, last_block = self._schedule.period_of(ends).tolist()

        def selected_of(piece: pa.Table) -> pa.Table:
            is_selected = selection.holds(self._rows_of(piece), piece[_POSITION].to_numpy())
            return piece if is_selected.all() else piece.filter(is_selected)

        pieces = self._blocks.read(range(first_block, last_block + 1))
        return in_batches_of(self._batch_rows, map(selected_of, pieces))

    def _without_labels(self, table: pa.Table) -> TimelineBatch:
        ids = table[_ID] if self._columns.id else None
        scale, time = self._labelled.scale, table[_TIME].to_numpy()
        times = as_moments(time, scale.time_zone) if scale.dated else time
        X = table.select(self._columns.of_X)
        exposures = None if self._labelled.exposure is None else table[_EXPOSURE]
        positions = table[_POSITION].to_numpy()
        return TimelineBatch(positions, X, ids=ids, times=times, exposures=exposures)

    def _rows_of(self, table: pa.Table) -> Rows:
        rows = Rows(
            y=table[_EVENT].to_numpy(),
            weight=_array_if_there(table, _WEIGHT),
            keep_rate=table[_KEEP_RATE].to_numpy(),
            groups=_array_if_there(table, _GROUP),
            count=_array_if_there(table, _COUNT),
            exposure=_array_if_there(table, _EXPOSURE),
        )
        if self._labelled.maturity is not None:
            rows = replace(rows, cut_at=self._labelled.maturity.last_mature)
        return on_their_own(rows.at_times(table[_TIME].to_numpy(), self._labelled.scale))

    def _with_rule_columns(self, rows: Rows, X: pa.Table) -> Rows:
        """Add what the rule reads. A column's periods get numbers that hold in every batch."""
        rows = with_rule_columns(rows, self._rule, X)
        per = budget_period(self._rule)
        if per is None or (per in UNITS and rows.dated) or pa.types.is_temporal(X[per].type):
            return rows
        assert rows.period is not None
        _, first_rows = np.unique(rows.period, return_index=True)
        known = self._budget_periods
        values = X[per].take(first_rows).to_pylist()
        numbers = np.array([known.setdefault(value, len(known)) for value in values])
        return replace(rows, period=numbers[rows.period])


def _without_dictionary_of_text(field: pa.Field) -> pa.Field:
    """Every piece of the spool would hold the whole dictionary. Plain text is categories too."""
    is_encoded_text = pa.types.is_dictionary(field.type) and is_text(field.type.value_type)
    return field.with_type(field.type.value_type) if is_encoded_text else field


def _array_if_there(table: pa.Table, name: str) -> Any:
    return table[name].to_numpy() if name in table.column_names else None


def _entity_numbers(batch: Batch, column: str, positions: Ints) -> Ints:
    """Number the entities by a hash, so that all batches agree. A row with none is its own."""
    texts = entity_texts(batch, column)
    encoded = pc.dictionary_encode(pc.fill_null(texts, ""))
    numbers: Ints = hash_texts(encoded.dictionary)[encoded.indices.to_numpy()]
    return np.where(np.asarray(pc.is_null(texts)), HASH_RANGE + positions, numbers)
