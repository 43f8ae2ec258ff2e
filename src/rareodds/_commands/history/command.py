"""Writing a file with its history, or the query that adds the same columns in SQL."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._commands.history.plan import Plan
from rareodds._commands.history.reading import InputFile, LabelNumbers
from rareodds._commands.history.routes import ColumnsOfRows, GatheredInputs
from rareodds._export.sql.dialects import dialect_named
from rareodds._export.sql.history.query import history_query
from rareodds._features.history.coverage import findings_about_past
from rareodds._features.history.definition import COMBINATION_SIGN, HistoryDefinition
from rareodds._features.history.tables import as_arrow, refuse_existing_columns
from rareodds._files.data_file import DataFile
from rareodds._files.formats.reader import batch_rows
from rareodds._files.table import Table
from rareodds._files.writing.copying import Copier, under_own_names
from rareodds._files.writing.output import Output
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result, hidden_field
from rareodds._support.temporary import blaming_temporary_folder, private_folder


@dataclass(frozen=True)
class HistoryOptions:
    """What the flags say of a history."""

    by: Sequence[str]
    time: str
    windows: str
    amounts: Sequence[str] = ()
    target: str | None = None
    gap: str | None = None
    positive: str | None = None
    #: The memory to plan for, such as 4GB.
    memory: str | None = None

    def __post_init__(self) -> None:
        if self.target is None and (self.gap is not None or self.positive is not None):
            raise InputError(
                "--gap and --positive describe the labels, but no flag names them.",
                "Add --target COL.",
            )

    @property
    def named_columns(self) -> list[str]:
        """What the flags may name as inputs: each value as a whole, and its parts."""
        values = [*self.by, *self.amounts]
        separator = f",|{re.escape(COMBINATION_SIGN)}"
        return [
            self.time,
            *values,
            *(part for text in values for part in re.split(separator, text)),
        ]

    def definition(self, table: Table | None = None) -> HistoryDefinition:
        """Check the flags. With a table, the columns are spelled as it spells them."""

        def find(name: str) -> str:
            return name if table is None else table.find(name)

        def split(text: str, sign: str) -> list[str]:
            is_one_column = table is not None and table.look_up(text) is not None
            return [text] if is_one_column else text.split(sign)

        by = [entity for text in self.by for entity in split(text, ",")]
        entities = [[find(name) for name in split(entity, COMBINATION_SIGN)] for entity in by]
        amounts = [find(name) for text in self.amounts for name in split(text, ",")]
        return HistoryDefinition.read(entities, find(self.time), self.gap, amounts, self.windows)


@dataclass(frozen=True, kw_only=True)
class HistorySummary(Result):
    """How many rows got a history, and its columns."""

    rows: int
    past_rows: int
    columns: list[str]
    #: For each column of ids, the rows in which it is empty.
    missing_ids: dict[str, int]
    #: The event's label, and the events in both files. None for a history without labels.
    pos_label: Any
    events: int | None
    #: Whether the table was too large for the memory, and was sorted on disk.
    on_disk: bool
    findings: list[Finding]
    definition: HistoryDefinition = hidden_field()


def history_file(
    data: DataFile, options: HistoryOptions, output: Output, past: str | None = None
) -> HistorySummary:
    """Write each row with its history. The rows of the file `past` are counted, but not written."""
    outputs = [Path(output.name)]
    with ExitStack() as stack:
        # New rows that have a past may lack the labels.
        labelled = [*options.named_columns, options.target]
        table = stack.enter_context(
            data.opened(outputs, options.named_columns if past else labelled)
        )
        past_table = None
        if past:
            past_table = stack.enter_context(data.companion(past).opened(outputs, labelled))
        definition = options.definition(table)
        plan = Plan.within(options.memory, definition, with_labels=options.target is not None)
        refuse_existing_columns(plan.columns, table.names, table.display_name)
        files = _input_files(table, past_table, definition, options.target)
        folder = stack.enter_context(private_folder())

        data.observer.step("reading")
        inputs, labels = _gather(files, plan, folder)
        if inputs.past.rows and inputs.new.rows:
            _require_one_kind_of_time(files)
        about_past = findings_about_past(definition, inputs.past, inputs.new, plan.with_labels)
        for finding in [*about_past, *inputs.findings_about_ids()]:
            table.report(finding)
        event = labels.event(options.positive) if plan.with_labels else None
        marks = None if event is None else event.marks
        with blaming_temporary_folder(only_if_full=True):
            columns_of = inputs.history(marks, data.observer)

        data.observer.step("writing the rows")
        names = [column.name for column in plan.columns]
        added_types = dict.fromkeys(names, pa.float64())
        copier = Copier(table, output, added_types, under_own_names([*table.names, *names]))
        _write_rows(copier, columns_of, inputs.new.rows)
    return HistorySummary(
        rows=inputs.new.rows,
        past_rows=inputs.past.rows,
        columns=names,
        missing_ids={name: inputs.missing_ids[name] for name in definition.entity_columns},
        pos_label=None if event is None else event.label,
        events=None if event is None else event.rows,
        on_disk=inputs.is_on_disk,
        findings=list(data.findings),
        definition=definition,
    )


def query_for(options: HistoryOptions, dialect: str, table: str) -> str:
    """Return the query that adds the same columns to a table in a warehouse."""
    sql = dialect_named(dialect)
    return history_query(sql, table, options.definition(), options.target, options.positive)


def _input_files(
    table: Table, past: Table | None, definition: HistoryDefinition, target: str | None
) -> list[InputFile]:
    """Find the labels, which new rows may lack if they have a past. The past comes first."""
    if past is None:
        if target and table.look_up(target) is None:
            raise InputError(
                f"There is no column {target!r} in {table.display_name}.",
                "Check its name in --target. For new rows that have no labels yet, give the "
                "earlier rows in --past.",
            )
        files = [InputFile(table, definition, table.find_if_named(target))]
    else:
        _refuse_same_rows(table, past)
        own_target = table.look_up(target) if target else None
        files = [
            InputFile(past, definition, past.find_if_named(target), is_past=True),
            InputFile(table, definition, own_target),
        ]
    definition.refuse_target_as_input(files[-1].target)
    return files


def _refuse_same_rows(table: Table, past: Table) -> None:
    shared = {path.resolve() for path in table.paths} & {path.resolve() for path in past.paths}
    if shared:
        raise InputError(
            f"{min(shared).name} is both DATA and --past, so its rows would be counted twice.",
            "Give only the earlier rows in --past.",
        )


def _require_one_kind_of_time(files: list[InputFile]) -> None:
    if len({file.has_time_zone for file in files}) > 1:
        with_zone = next(file for file in files if file.has_time_zone)
        raise InputError(
            f"Only the times of {with_zone.table.display_name} have a time zone, so the order of "
            "the two files' rows can't be told.",
            "Write the times of both files with a zone, or both without.",
        )


def _gather(
    files: list[InputFile], plan: Plan, folder: Path
) -> tuple[GatheredInputs, LabelNumbers]:
    """Read all files' inputs."""
    # Where one file has lost the ids' leading zeros, the other's must go too.
    without_zeros = {
        name
        for name in plan.definition.entity_columns
        if len({file.stores_as_numbers(name) for file in files}) > 1
    }
    labels = LabelNumbers()

    def batches() -> Iterator[pa.Table]:
        for file in files:
            if file is not files[0]:
                # One day's rows seldom show whether the day or the month comes first.
                file.table.types.conventions = files[0].table.types.detected_conventions
            yield from file.inputs(labels, without_zeros)

    inputs = GatheredInputs(plan, folder)
    with blaming_temporary_folder(only_if_full=True):
        inputs.gather(batches())
    return inputs, labels


def _write_rows(copier: Copier, columns_of: ColumnsOfRows, expected_rows: int) -> None:
    rows = 0
    most_rows = batch_rows(len(copier.columns))
    # This comes before the output is opened, so that a faulty file prints not even a header.
    batches = copier.batches([], copier.table.names[:1])
    with copier.writing() as write:
        for batch in batches:
            rows += batch.rows
            if rows > expected_rows:
                break
            # A narrow file comes in long batches, which would take much memory with all columns.
            for offset in range(0, batch.rows, most_rows):
                part = batch.take(np.arange(offset, min(offset + most_rows, batch.rows)))
                columns = columns_of(batch.start + offset, part.rows)
                write(part, {name: as_arrow(values) for name, values in columns.items()})
        if rows != expected_rows:
            raise InputError(
                f"{copier.table.display_name} changed while it was being read.",
                "Run the command again once the file is complete.",
            )
