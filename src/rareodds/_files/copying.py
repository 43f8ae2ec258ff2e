"""Copying a table's rows to another, with columns of our own beside them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from rareodds._core.errors import InputError, unknown_column
from rareodds._files.table import Batch, Table
from rareodds._files.writing import Output, defused, table_writer

#: A column to write: its name there, and its name here.
Pick = tuple[str, str]


def pick_columns(table: Table, added: Sequence[str], asked: Sequence[str] | None) -> list[Pick]:
    """Read --columns. Without it, all of the table's columns are followed by ours."""
    picks = [] if asked else [(name, name) for name in (*table.names, *added)]
    for text in asked or ():
        for item in [text] if table.look_up(text) else text.split(","):
            new, _, old = ("", "", item) if table.look_up(item) else item.rpartition("=")
            if old.strip() == "*":
                picks += [(name, name) for name in table.names if name not in added]
                continue
            source = old.strip() if old.strip() in added else table.look_up(old)
            if source is None:
                raise unknown_column(old, [*table.names, *added], f"{table.label} or the output")
            picks.append((new.strip() or source, source))
    for name, count in Counter(new.casefold() for new, _ in picks).items():
        if count > 1 and (asked or name in added):
            raise InputError(
                f"The output would have two columns called {name!r}.",
                f"Pick and rename with --columns, such as --columns ID,new_{added[0]}={added[0]}.",
            )
    return picks


@dataclass(frozen=True)
class Copier:
    """Writes picked columns. Text that goes to text is copied cell for cell."""

    table: Table
    output: Output
    added: Mapping[str, pa.DataType]
    picks: Sequence[Pick]

    @cached_property
    def _copied(self) -> tuple[list[str], list[str]]:
        """The columns that are written typed, and those that are written as the file has them."""
        source, names = self.table.source, dict.fromkeys(old for _, old in self.picks)
        names = {name: None for name in names if name not in self.added}
        if self.output.keeps_text or not source.untyped:
            return [], list(names)
        as_is = source.quoted if self.output.format == "jsonl" else ()
        return [n for n in names if n not in as_is], [n for n in names if n in as_is]

    def batches(self, typed: Sequence[str], raw: Sequence[str] = ()) -> Iterator[Batch]:
        """The batches, with the copied columns and these."""
        self.table.types.copied = set(self._copied[0]) - set(typed)
        typed, raw = [*typed, *self._copied[0]], [*raw, *self._copied[1]]
        if self.output.name == "-" and self.table.source.untyped:
            # What was printed can't be taken back, so the file is checked to its end first.
            self.table.retrying(lambda: sum(b.rows for b in self.table.batches(typed, raw[:1])))
        return self.table.batches(typed, raw)

    @contextmanager
    def writing(self) -> Iterator[Callable[[Batch, Mapping[str, Any]], None]]:
        """A function that writes a batch with its added columns."""
        table, (typed, raw) = self.table, self._copied
        types = dict(zip(typed, table.schema(typed).types, strict=True))
        types |= {name: table.raw_type(name) for name in raw} | dict(self.added)
        schema = pa.schema([(new, types[old]) for new, old in self.picks])
        # Our numbers follow the cells beside them.
        comma = table.source.untyped and table.types.decimal == ","
        comma = comma and any(table.types.kind(name) == "float" for name in (*typed, *raw))
        output = replace(self.output, decimal="," if comma else ".")
        cells = table.source.header if any(table.source.header) else table.names
        given = dict(zip(table.names, cells, strict=True))
        header = [given.get(old, old) if new == old else defused(new) for new, old in self.picks]
        with table_writer(output, schema, header) as append:

            def write(batch: Batch, added: Mapping[str, Any]) -> None:
                columns = dict(zip(batch.raw.column_names, batch.raw.columns, strict=True))
                columns |= {name: batch.typed[name] for name in typed} | dict(added)
                append(pa.table([columns[old] for _, old in self.picks], schema=schema))

            yield write
