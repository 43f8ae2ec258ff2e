"""Copying a table's rows to another, with columns of our own beside them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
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

    @property
    def _copied(self) -> list[str]:
        return list(dict.fromkeys(old for _, old in self.picks if old not in self.added))

    def batches(self, typed: Sequence[str], raw: Sequence[str] = ()) -> Iterator[Batch]:
        """The batches, with the copied columns and these."""
        as_text = self.output.keeps_text
        typed, raw = (typed, [*raw, *self._copied]) if as_text else ([*typed, *self._copied], raw)
        if self.output.name == "-" and typed and self.table.source.untyped:
            # What was printed can't be taken back, so the types are settled first.
            self.table.retrying(lambda: sum(b.rows for b in self.table.batches(typed)))
        return self.table.batches(typed, raw)

    @contextmanager
    def writing(self) -> Iterator[Callable[[Batch, Mapping[str, Any]], None]]:
        """A function that writes a batch with its added columns."""
        table, as_text = self.table, self.output.keeps_text
        types = {name: table.raw_type(name) for name in self._copied}
        if not as_text:
            types = dict(zip(self._copied, table.schema(self._copied).types, strict=True))
        schema = pa.schema([(new, {**types, **self.added}[old]) for new, old in self.picks])
        # Our numbers follow the cells beside them.
        numbers = any(table.types.kind(name) == "float" for name in self._copied)
        output = replace(self.output, decimal=(numbers and table.types.decimal) or ".")
        given = (
            dict(zip(table.names, table.source.header, strict=True))
            if any(table.source.header)
            else {}
        )
        header = [given.get(old, old) if new == old else defused(new) for new, old in self.picks]
        with table_writer(output, schema, header) as append:

            def write(batch: Batch, added: Mapping[str, Any]) -> None:
                source = batch.raw if as_text else batch.typed
                columns = [added[old] if old in added else source[old] for _, old in self.picks]
                append(pa.table(columns, schema=schema))

            yield write
