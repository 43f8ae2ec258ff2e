"""Copying a table's rows to another file, with added columns beside them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from rareodds._files.table import Batch, Table
from rareodds._files.writing.formulas import escape_formula
from rareodds._files.writing.output import Output, table_writer
from rareodds._support.errors import InputError, unknown_column
from rareodds._support.threads import in_background


class OutputColumn(NamedTuple):
    """A column to write."""

    #: Its name in the output.
    name: str
    #: The table's column, or the added column, that it holds.
    taken_from: str


def under_own_names(names: Sequence[str]) -> list[OutputColumn]:
    """Return these columns for writing, without renaming any."""
    return [OutputColumn(name, name) for name in names]


def choose_columns(
    table: Table, added: Sequence[str], flag_values: Sequence[str] | None
) -> list[OutputColumn]:
    """Read --columns. Without it, all of the table's columns are followed by the added ones."""
    if flag_values:
        items = [item for value in flag_values for item in table.split_list(value)]
        columns = [column for item in items for column in _read_item(item, table, added)]
    else:
        columns = under_own_names([*table.names, *added])
    for name, times in Counter(column.name.casefold() for column in columns).items():
        # Two of the table's own names may differ in letter case alone, and are copied so.
        if times > 1 and (flag_values or name in added):
            example = name if name in added else added[0]
            raise InputError(
                f"The output would have two columns called {name!r}.",
                f"Pick and rename with --columns, such as --columns ID,new_{example}={example}.",
            )
    return columns


def _read_item(item: str, table: Table, added: Sequence[str]) -> list[OutputColumn]:
    """Read one item of --columns: NAME, NEW=OLD, or * for all of the table's columns."""
    if table.look_up(item):
        new_name, old_name = "", item
    else:
        new_name, _, old_name = item.rpartition("=")
    if old_name.strip() == "*":
        return under_own_names([name for name in table.names if name not in added])
    taken_from = old_name.strip() if old_name.strip() in added else table.look_up(old_name)
    if taken_from is None:
        where = f"{table.display_name} or the output"
        raise unknown_column(old_name, [*table.names, *added], where)
    return [OutputColumn(new_name.strip() or taken_from, taken_from)]


@dataclass(frozen=True)
class Copier:
    """Writes the chosen columns. Text that goes into a text file is copied cell for cell."""

    table: Table
    output: Output
    added_types: Mapping[str, pa.DataType]
    columns: Sequence[OutputColumn]

    def batches(self, typed: Sequence[str], raw: Sequence[str] = ()) -> Iterator[Batch]:
        """Stream the table, with the columns that are copied and with these."""
        table = self.table
        table.types.copied = set(self._copied_typed) - set(typed)
        return table.batches([*typed, *self._copied_typed], raw, deferred=self._copied_raw)

    @contextmanager
    def writing(self) -> Iterator[Callable[[Batch, Mapping[str, Any]], None]]:
        """Open the output, and yield a function that writes a batch with its added columns."""
        schema = self._output_schema()
        output = replace(self.output, decimal=self._decimal_mark())
        # Another thread writes one batch while the next is worked out. But a pipe that nobody reads
        # would block that thread, which no signal can interrupt.
        write_later: Any = nullcontext if output.is_stream else in_background
        with (
            table_writer(output, schema, self._header()) as append_now,
            write_later(append_now) as append,
        ):

            def write(batch: Batch, added: Mapping[str, Any]) -> None:
                values = {name: batch.deferred[name] for name in self._copied_raw}
                values.update({name: batch.typed[name] for name in self._copied_typed})
                values.update(added)
                chosen = [values[column.taken_from] for column in self.columns]
                append(pa.table(chosen, schema=self._schema_of_batch(schema, chosen)))

            yield write

    @cached_property
    def _copied(self) -> list[str]:
        """The table's columns that are written."""
        names = dict.fromkeys(column.taken_from for column in self.columns)
        return [name for name in names if name not in self.added_types]

    @cached_property
    def _copied_typed(self) -> list[str]:
        """The copied columns that are converted, because text goes into a format with types."""
        reader = self.table.reader
        if self.output.keeps_text or not reader.untyped:
            return []
        if self.output.format == "jsonl":
            return [name for name in self._copied if name not in reader.declared_text]
        return self._copied

    @cached_property
    def _copied_raw(self) -> list[str]:
        """The copied columns that are written as the file has them."""
        typed = set(self._copied_typed)
        return [name for name in self._copied if name not in typed]

    def _output_schema(self) -> pa.Schema:
        typed_schema = self.table.schema(self._copied_typed)
        types = dict(zip(self._copied_typed, typed_schema.types, strict=True))
        types.update({name: self.table.raw_type(name) for name in self._copied_raw})
        types.update(self.added_types)
        return pa.schema([(column.name, types[column.taken_from]) for column in self.columns])

    def _schema_of_batch(self, schema: pa.Schema, columns: Sequence[Any]) -> pa.Schema:
        """Let dictionaries stay for a text file, whose writer then has less to do."""
        if not self.output.keeps_text:
            return schema
        return pa.schema(
            field.with_type(column.type) if isinstance(column, pa.ChunkedArray) else field
            for field, column in zip(schema, columns, strict=True)
        )

    def _decimal_mark(self) -> str:
        """Return the mark for the added numbers, which is that of the numbers beside them."""
        types = self.table.types
        if not self.table.reader.untyped or types.decimal != ",":
            return "."
        copies_floats = any(types.kind(name) == "float" for name in self._copied)
        return "," if copies_floats else "."

    def _header(self) -> list[str]:
        """Return the header's cells. A column that keeps its name keeps its very cell."""
        table = self.table
        input_cells = table.reader.header if any(table.reader.header) else table.names
        cell_by_name = dict(zip(table.names, input_cells, strict=True))
        header = []
        for column in self.columns:
            if column.name == column.taken_from:
                header.append(cell_by_name.get(column.name, column.name))
            else:
                header.append(escape_formula(column.name))
        return header
