"""The one reader behind every command: any file as a stream of typed batches."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, repeat
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from rareodds._core.errors import InputError, listed, unknown_column
from rareodds._core.progress import Observer
from rareodds._core.threads import ahead
from rareodds._core.types import Ints
from rareodds._files import cells
from rareodds._files.column_types import ColumnTypes
from rareodds._files.opening import open_source
from rareodds._files.options import MAX_COLUMNS, ReadOptions
from rareodds._files.sources import Source, folded

Out = TypeVar("Out")


@dataclass(frozen=True)
class Batch:
    """Consecutive rows: the typed columns, and the columns whose cells are as the file has them."""

    start: int
    typed: pa.Table
    raw: pa.Table
    rows: int

    @property
    def positions(self) -> Ints:
        """The rows' positions in the file."""
        return np.arange(self.start, self.start + self.rows)

    def take(self, index: Ints) -> "Batch":
        """Select rows. Their positions are then for the caller to keep."""
        typed, raw = (t.take(index) if t.num_columns else t for t in (self.typed, self.raw))
        return Batch(self.start, typed, raw, len(index))


class _Retyped(Exception):
    """A later row changed a column's type, so whatever was built from earlier rows is void."""


class Table:
    """A file's rows. Types are guessed from the first of them and checked on all the others."""

    def __init__(self, source: Source, paths: list[Path], options: ReadOptions) -> None:
        self.source, self.paths, self.options = source, paths, options
        self.label = label = source.label
        self.observer = Observer()
        if len(source.header) > MAX_COLUMNS:
            raise InputError(
                f"{label} has {len(source.header):,} columns, and the limit is {MAX_COLUMNS:,}.",
                "Check the delimiter, or pass a sparse matrix in Python.",
            )
        header = [cell.strip().removeprefix("\ufeff") for cell in source.header]
        self.names = [cell or f"column{at}" for at, cell in enumerate(header)]
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"{label} has several columns called {listed(twice)}.", "Rename them.")
        #: Row numbers that a program wrote along with the data, and empty margins.
        self.unnamed = [
            name
            for name, cell in zip(self.names, header, strict=True)
            if any(header) and re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", cell)
        ]
        self._at = {name: at for at, name in enumerate(self.names)}
        self._by_folded_name: dict[str, list[str]] = {}
        for name in self.names:
            self._by_folded_name.setdefault(folded(name), []).append(name)
        self._texts = [name for name in self.names if cells.is_text(self.raw_type(name))]
        self.types = ColumnTypes(self._texts, lambda name: self._head[name], source, options)
        self.types.untype(name for name in self._texts if self.raw_type(name) == pa.uuid())

    def find(self, name: str) -> str:
        """The column that the user means, whatever its spaces and letter case."""
        if (found := self.look_up(name)) is None:
            error = unknown_column(name, self.names, self.label)
            if not any(self.source.header):
                fix = f"It seems to have no header, so they are column0 to {self.names[-1]}."
                raise InputError(
                    f"There is no column {name!r} in {self.label}.",
                    f"{fix} If it has one, add --header.",
                )
            raise error
        return found

    def find_all(self, names: Sequence[str] | None) -> list[str]:
        """The columns that a repeated flag names, each time one or several with commas."""
        each = ([name] if self.look_up(name) else name.split(",") for name in names or ())
        return [self.find(piece) for pieces in each for piece in pieces]

    def look_up(self, name: str) -> str | None:
        """Like `find`, but None if there is no such column."""
        if name in self._at:
            return name
        matches = self._by_folded_name.get(folded(name), [])
        return matches[0] if len(matches) == 1 else None

    def raw_type(self, name: str) -> pa.DataType:
        """A column's type as the file has it."""
        return self.source.types[self._at[name]]

    def schema(self, names: Sequence[str]) -> pa.Schema:
        """The types of these columns in typed batches."""
        kinds = {name: self.types.kind(name) for name in names}
        return pa.schema(
            {n: cells.ARROW_TYPES[k] if k else self.raw_type(n) for n, k in kinds.items()}
        )

    def retrying(self, work: Callable[[], Out]) -> Out:
        """Do work that reads batches, and start it again if a column's type changes on the way."""
        while True:
            try:
                return work()
            except _Retyped:
                continue

    def batches(
        self, typed: Sequence[str], raw: Sequence[str] = (), every: int = 1
    ) -> Iterator[Batch]:
        """Stream the rows, within `retrying`. A source that skips gives one part in `every`."""
        typed, raw = list(dict.fromkeys(typed)), list(dict.fromkeys(raw))
        styles = self._styles(typed)
        names = list(dict.fromkeys([*typed, *raw]))
        changed, rows = False, 0
        for start, columns, done in self._read(names, every):
            values = {name: columns[name] for name in typed}
            for name in styles:
                values[name], widened = self.types.convert(name, columns[name], styles[name], start)
                changed |= widened
                if widened:
                    styles |= self.types.styles([name])
            count = len(columns[names[0]])
            rows += count
            # After a change the rest is still read, so that one more pass is enough.
            if not changed:
                yield Batch(start, pa.table(values), pa.table({n: columns[n] for n in raw}), count)
            self.observer.rows(start + count, done)
        if self.types.review(rows) or changed:
            raise _Retyped

    def typed(self, raw: pa.Table) -> pa.Table:
        """Type a few rows that were picked from raw batches, within `retrying`."""
        columns = dict(zip(raw.column_names, raw.columns, strict=True))
        for name, style in self._styles(raw.column_names).items():
            columns[name], bad = self.types.attempt(name, raw[name].combine_chunks(), style)
            if bad is not None:
                # Only a pass over all rows can tell whether that changes the type, or is refused.
                deque(self.batches(raw.column_names), 0)
        return pa.table(columns)

    def _styles(self, names: Sequence[str]) -> dict[str, str]:
        if doubtful := self.types.doubtful(names):
            self.types.settle(doubtful, (columns for _, columns, _ in self._read(doubtful, 1)))
        return self.types.styles(names)

    @cached_property
    def _head(self) -> dict[str, pa.Array]:
        """The first batch of each column of strings."""
        batches = self.source.read([self._at[name] for name in self._texts], repeat(True))
        first = next((arrays for _, arrays, _ in batches if len(arrays[0])), None)
        return dict(zip(self._texts, first or repeat(pa.array([], pa.string())), strict=False))

    def _read(
        self, names: list[str], every: int
    ) -> Iterator[tuple[int, dict[str, pa.Array], float]]:
        columns, wanted = [self._at[name] for name in names], cycle([True] + [False] * (every - 1))
        for start, arrays, done in ahead(self.source.read(columns, wanted)):
            size = self.options.batch_rows or 1 << 18
            for offset in range(0, len(arrays[0]), size):
                sliced = (
                    arrays if len(arrays[0]) <= size else (a.slice(offset, size) for a in arrays)
                )
                yield start + offset, dict(zip(names, sliced, strict=True)), done


@contextmanager
def open_table(name: str, options: ReadOptions | None = None) -> Iterator[Table]:
    """Open a file, a folder, a glob, or standard input for "-"."""
    options = options or ReadOptions()
    with open_source(name, options) as (source, paths):
        yield Table(source, paths, options)
