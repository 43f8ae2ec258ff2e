"""Reading a history's inputs from files: each row's position, time, ids, amounts and label."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core import checks
from rareodds._core.label_counts import MAX_CLASSES, LabelCounts, label_key
from rareodds._core.labels import too_many_classes
from rareodds._core.rate_spec import KEEP_RATE
from rareodds._core.spelling import SPACES
from rareodds._core.time.moments import ends_with_zone
from rareodds._features.columns import MISSING_CODE, Column
from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.inputs import HistoryInputs, Part, sampled_rows_error
from rareodds._features.history.known_labels import UNKNOWN, event_key
from rareodds._files.cells.conversion import DATE_KINDS, is_text
from rareodds._files.cells.dictionaries import decoded
from rareodds._files.cells.numbers import with_nulls
from rareodds._files.roles.time_column import times_in
from rareodds._files.table import Batch, Table, named_series
from rareodds._support.errors import InputError
from rareodds._support.types import Array, Ints

# The columns of the inputs. They have names of their own, since a file's may be anything.
#: The row's position in DATA. The past's rows have negative ones, in their own order.
POSITION = "position"
TICKS = "ticks"
#: The label's number in `LabelNumbers`.
LABEL = "label"

# The past's rows are numbered before their count is known, so they start far below 0.
_FIRST_POSITION_OF_PAST = -(2**62)
# This is how a spreadsheet writes a long number, of which it keeps the first digits.
_ROUNDED_BY_SPREADSHEET = r"^\s*\d[.,]\d+E\+\d\d\s*$"


def id_field(definition: HistoryDefinition, column: str) -> str:
    """Name the column of the inputs that holds these ids, as text."""
    return f"id{definition.entity_columns.index(column)}"


def amount_field(definition: HistoryDefinition, column: str) -> str:
    """Name the column of the inputs that holds these amounts."""
    return f"amount{definition.amounts.index(column)}"


@dataclass(frozen=True)
class Event:
    """The event's label, and how many rows have it."""

    label: Any
    rows: int
    #: With a label's number as its index, this gives 1, 0 or `UNKNOWN`.
    marks: Array


class LabelNumbers:
    """Numbers the labels as they come, since the event is known only once all are counted."""

    def __init__(self) -> None:
        self.counts = LabelCounts()
        self._number_by_key: dict[Any, int] = {None: UNKNOWN}

    def numbers_of(self, cells: pa.Array, column: str) -> Ints:
        """Count some rows' labels, and return their numbers."""
        encoded = pc.dictionary_encode(decoded(cells), null_encoding="encode")
        indices = encoded.indices.to_numpy()
        numbers = []
        spellings = encoded.dictionary.to_pylist()
        for spelling, rows in zip(spellings, np.bincount(indices), strict=True):
            self.counts.add(spelling, int(rows))
            if len(self.counts.spellings) > MAX_CLASSES:
                raise too_many_classes(f"Column {column!r}")
            next_number = len(self._number_by_key) - 1
            numbers.append(self._number_by_key.setdefault(label_key(spelling), next_number))
        return np.asarray(np.array(numbers, np.int16)[indices])

    def event(self, positive: str | None) -> Event:
        """Find the event, once all labels are counted."""
        key = event_key(self.counts, positive)
        known_keys = [other for other in self._number_by_key if other is not None]
        marks = np.array([*(other == key for other in known_keys), UNKNOWN], np.int8)
        if key not in known_keys:
            return Event(key, 0, marks)
        # A file's labels have no type of their own, so a number is reported as one.
        label = self.counts.usual_spelling(key) if isinstance(key, str) else key
        return Event(label, self.counts.rows_with(key), marks)


@dataclass(frozen=True)
class InputFile:
    """DATA, or the file of earlier rows."""

    table: Table
    definition: HistoryDefinition
    #: The column of labels, if this file has one.
    target: str | None
    is_past: bool = False

    @property
    def has_time_zone(self) -> bool:
        """Whether the times name their zone. Text that does so is read as UTC, without a zone."""
        has_own_zone = getattr(self.table.raw_type(self._time), "tz", None) is not None
        return has_own_zone or ends_with_zone(self.table.first_text(self._time))

    def stores_as_numbers(self, column: str) -> bool:
        """Whether the file's own type for some ids has no room for leading zeros."""
        kind = self.table.raw_type(self.table.find(column))
        return bool(
            pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        )

    def inputs(self, labels: LabelNumbers, without_zeros: set[str]) -> Iterator[pa.Table]:
        """Stream the inputs. The columns of ids in `without_zeros` lose their leading zeros."""
        table, definition = self.table, self.definition
        ids = [table.find(name) for name in definition.entity_columns]
        amounts = [table.find(name) for name in definition.amounts]
        keep_rates = [name for name in [table.look_up(KEEP_RATE)] if name]
        self._settle_types(ids, [*amounts, *keep_rates])
        typed = [self._time, *ids, *amounts, *keep_rates]
        for batch in table.batches(typed, [*ids, *filter(None, [self.target])]):
            if batch.rows == 0:
                continue
            for name in keep_rates:
                if (Column(name, named_series(batch.typed, name)).numbers() < 1).any():
                    raise sampled_rows_error(table.display_name, name)
            offset = _FIRST_POSITION_OF_PAST if self.is_past else 0
            columns = {POSITION: batch.positions + offset, **self._times_and_amounts(batch)}
            for name, own_name in zip(definition.entity_columns, ids, strict=True):
                texts = self._id_texts(batch, own_name)
                if name in without_zeros:
                    texts = pc.replace_substring_regex(texts, "^0+([0-9]+)$", r"\1")
                columns[id_field(definition, name)] = texts
            if self.target is None:
                columns[LABEL] = np.full(batch.rows, UNKNOWN, np.int16)
            else:
                cells = batch.raw[self.target].combine_chunks()
                columns[LABEL] = labels.numbers_of(cells, self.target)
            yield pa.table(columns)

    @property
    def _time(self) -> str:
        assert self.definition.time is not None
        return self.table.find(self.definition.time)

    def _settle_types(self, ids: list[str], numbers: list[str]) -> None:
        """Have a cell refused, with its line, if it is no time or no number."""
        types = self.table.types
        types.read_as_cells([self._time, *numbers])
        # Ids stay text where a float would lose their last digits.
        types.copied = set(ids)
        if types.kind(self._time) == "text":
            types.force({self._time: "float" if self.definition.dated is False else "datetime"})
        types.force(
            {name: "float" for name in numbers if types.kind(name) in ("text", *DATE_KINDS)}
        )

    def _times_and_amounts(self, batch: Batch) -> dict[str, Array]:
        """Read them as `History.add` does, under the names that the definition has."""
        definition = self.definition
        assert definition.time is not None
        amount_cells = {name: batch.typed[self.table.find(name)] for name in definition.amounts}
        times = times_in(self.table, batch, self._time)[0]
        columns = pa.table({**amount_cells, definition.time: times})
        part = Part(self.table.display_name, columns, None, is_batch=True)
        with checks.rows_at(batch.positions):
            read = HistoryInputs.read(replace(definition, entities=()), [part], None)
        amounts = {amount_field(definition, name): read.amounts[name] for name in read.amounts}
        return {TICKS: read.ticks, **amounts}

    def _id_texts(self, batch: Batch, name: str) -> pa.Array:
        """Spell ids as categories are spelled, so that 7, 7.0 and " 7" are one. Null is no id."""
        ids = decoded(batch.typed[name].combine_chunks())
        if pa.types.is_integer(ids.type):
            return ids.cast(pa.string())
        if ids.type in (pa.string(), pa.large_string()):
            texts = pc.utf8_trim(ids.cast(pa.string()), SPACES)
            return with_nulls(texts, pc.equal(texts, ""))
        if pa.types.is_floating(ids.type) and is_text(self.table.raw_type(name)):
            self._refuse_rounded_ids(batch, name)
        # The other types are rare as ids, and each different value goes through Python.
        codes, categories = Column(name, named_series(pa.table({name: ids}), name)).categories()
        return pa.array(categories, pa.string()).take(pa.array(codes, mask=codes == MISSING_CODE))

    def _refuse_rounded_ids(self, batch: Batch, name: str) -> None:
        cells = batch.raw[name]
        index = pc.index(pc.match_substring_regex(cells, _ROUNDED_BY_SPREADSHEET), True).as_py()
        if index >= 0:
            place = self.table.reader.place(batch.start + index)
            raise InputError(
                f"Column {name!r} of {self.table.display_name} holds ids that a spreadsheet has "
                f"rounded, so different ones look alike: {place} has {cells[index].as_py()!r}.",
                "Export the table again, with that column as text.",
            )
