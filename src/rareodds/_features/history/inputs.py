"""Reading what a history needs from the new rows and from the past ones."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.rate_spec import KEEP_RATE
from rareodds._core.time.moments import read_time, time_zone_of
from rareodds._features import frames
from rareodds._features.columns import MISSING_CODE, Column
from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.id_variants import IDS_TO_COMPARE, findings_about_ids
from rareodds._features.history.known_labels import read_known_labels
from rareodds._features.history.lengths import LARGEST_TIME, TICKS_PER_UNIT
from rareodds._support.errors import InputError, unknown_column
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Array, Floats, Ints

#: An amount of this size or more counts as missing, as infinity does. Its square would overflow.
#: One below its inverse counts as 0, since its square would underflow.
LARGEST_AMOUNT = 1e100


@dataclass(frozen=True)
class Part:
    """Some of the rows: the past ones, or the new ones."""

    #: What messages call the table.
    name: str
    X: Any
    y: Any
    #: Whether these are a batch of a file, which has already settled if its times are dates.
    is_batch: bool = False

    def column(self, name: str) -> Column:
        """Return one of the table's columns, or refuse."""
        columns = frames.named_columns(self.X, [name])
        if name not in columns:
            raise unknown_column(name, frames.column_names(self.X) or [], self.name)
        return Column(name, columns[name])


@dataclass(frozen=True)
class HistoryInputs:
    """Arrays that hold the past rows first, and then the new ones."""

    past_rows: int
    ticks: Ints
    #: For each column of ids, a number from 0 up for each different id, or `MISSING_CODE`.
    codes: dict[str, Ints]
    amounts: dict[str, Floats]
    #: 1 for an event, 0 for a negative and -1 where it is unknown. None if no labels were given.
    labels: Array | None
    #: What was noticed in reading the ids.
    findings: list[Finding] = field(default_factory=list)

    @classmethod
    def read(
        cls, definition: HistoryDefinition, parts: Sequence[Part], pos_label: Any
    ) -> "HistoryInputs":
        """Check the tables, of which the last holds the new rows."""
        for part in parts:
            _check_table(part)
            definition.refuse_target_as_input(frames.source_column(part.y, part.X))
        row_counts = [frames.count_rows(part.X) for part in parts]
        ticks = _read_ticks(definition, parts)
        codes, findings = {}, []
        for name in definition.entity_columns:
            codes[name], about_ids = _read_ids(name, parts)
            findings += about_ids
        return cls(
            past_rows=sum(row_counts[:-1]),
            ticks=ticks,
            codes=codes,
            findings=findings,
            amounts={name: _read_amounts(name, parts) for name in definition.amounts},
            labels=read_known_labels([part.y for part in parts], row_counts, pos_label),
        )

    @property
    def new_rows(self) -> int:
        """The number of rows that get the columns."""
        return len(self.ticks) - self.past_rows

    def entity_codes(self, entity: tuple[str, ...]) -> Ints:
        """Number the entities. A combination is missing where any of its columns is."""
        codes = self.codes[entity[0]]
        for name in entity[1:]:
            further = self.codes[name]
            _, pairs = np.unique(codes * (further.max() + 1) + further, return_inverse=True)
            is_missing = (codes == MISSING_CODE) | (further == MISSING_CODE)
            codes = np.where(is_missing, MISSING_CODE, pairs)
        return codes


def sampled_rows_error(table: str, column: str) -> InputError:
    """Describe a table from which negatives were dropped."""
    return InputError(
        f"The column {column!r} shows that {table} is a sample. Counts taken after negatives were "
        "dropped are too low, event rates are too high, and both give the label away.",
        "Add the history to the whole table, and sample afterwards.",
    )


def _check_table(part: Part) -> None:
    if frames.as_frame(part.X) is None:
        raise InputError(
            f"{part.name} is a {type(part.X).__name__}, which has no named columns.",
            "Pass a pandas, Polars or Arrow table. For a Spark DataFrame, use to_sql.",
        )
    if part.y is not None:
        frames.check_lengths(part.X, frames.count_rows(part.y))
    for name in frames.column_names(part.X) or []:
        if name.casefold() == KEEP_RATE and (part.column(name).numbers() < 1).any():
            raise sampled_rows_error(part.name, name)


def _read_ticks(definition: HistoryDefinition, parts: Sequence[Part]) -> Ints:
    assert definition.time is not None
    ticks = [np.empty(0, np.int64)]
    kinds = set()
    for part in parts:
        values = part.column(definition.time).values
        if len(values) == 0:
            continue
        with _naming(part):
            time, dated = read_time(values, len(values), numbers_stay=part.is_batch)
            checks.require(
                np.abs(time) < LARGEST_TIME,
                time,
                f"Column {definition.time!r} must hold numbers below {LARGEST_TIME:g}",
                "If they count microseconds or nanoseconds, convert them to dates.",
            )
            definition.require_suitable_time(dated)
        kinds.add((dated, time_zone_of(values) is None))
        # A double can't hold a large time's ticks exactly, so the whole units are counted apart.
        whole = np.floor(time)
        fraction = np.floor((time - whole) * TICKS_PER_UNIT + 0.5)
        ticks.append(whole.astype(np.int64) * TICKS_PER_UNIT + fraction.astype(np.int64))
    if len(kinds) > 1:
        raise InputError(
            f"Column {definition.time!r} is not of one kind in the past and in the new rows, as "
            "when only one of them has a time zone. So their order can't be told.",
            "Give both the same type, with a zone or without.",
        )
    return np.concatenate(ticks)


def _read_ids(name: str, parts: Sequence[Part]) -> tuple[Ints, list[Finding]]:
    """Number the ids of all parts together. They match as categories do, so that 7 is "7"."""
    columns = [part.column(name) for part in parts]
    # A table that holds ids as numbers has lost their leading zeros.
    zeros_are_lost = any(column.values.dtype.is_numeric() for column in columns)
    code_by_id: dict[str, int] = {}
    codes, first_ids = [], []
    for column in columns:
        own_codes, ids = column.categories()
        if zeros_are_lost and len(columns) > 1:
            ids = [text.lstrip("0") or "0" if text.isdigit() else text for text in ids]
        first_ids += ids[:IDS_TO_COMPARE]
        shared_codes = [code_by_id.setdefault(text, len(code_by_id)) for text in ids]
        codes.append(np.array([*shared_codes, MISSING_CODE], np.intp)[own_codes])
    return np.concatenate(codes), findings_about_ids(name, first_ids)


def _read_amounts(name: str, parts: Sequence[Part]) -> Floats:
    amounts = []
    for part in parts:
        column = part.column(name)
        with _naming(part):
            if column.kind() == "datetime":
                raise InputError(f"Column {name!r} holds dates.", "An amount must be a number.")
            amounts.append(column.numbers())
    joined = np.concatenate(amounts, dtype=float)
    size = np.abs(joined)
    joined[size >= LARGEST_AMOUNT] = np.nan
    joined[size < 1 / LARGEST_AMOUNT] = 0
    return joined


@contextmanager
def _naming(part: Part) -> Iterator[None]:
    """Say in an error which table it is about, since both have the same columns."""
    try:
        yield
    except InputError as error:
        fix = str(error).removeprefix(error.cause).strip()
        flags = error.for_command_line.removeprefix(error.cause).strip()
        raise InputError(f"In {part.name}: {error.cause}", fix, cli=flags) from None
