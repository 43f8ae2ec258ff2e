"""The one reader behind every command: any file as a stream of typed batches."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.errors import InputError, listed, unknown_column
from rareodds._core.types import Ints
from rareodds._files import cells, numbers
from rareodds._files.cells import Kind, Reading
from rareodds._files.options import ReadOptions
from rareodds._files.sources import Source, open_source

Out = TypeVar("Out")

#: Told the rows read so far and the share of the file that they are.
Watcher = Callable[[int, float], None]

_HEAD_ROWS = 500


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


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


class Table:
    """A file's rows. Types are guessed from the first of them and checked on all the others."""

    def __init__(self, source: Source, paths: list[Path], label: str, options: ReadOptions) -> None:
        self.source, self.paths, self.label, self.options = source, paths, label, options
        self.watcher: Watcher = lambda rows, done: None
        self.notes: list[str] = []
        #: The order to assume for dates that the file leaves in doubt.
        self.usual_date_order: str | None = None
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
        self._readings: dict[str, Reading] = {}
        self._forced: dict[str, Kind] = {}
        texts = [n for n in self.names if source.untyped and pa.types.is_string(self.raw_type(n))]
        first = next(source.read([self._at[name] for name in texts], 1), None) if texts else None
        for at, name in enumerate(texts):
            self._readings[name] = cells.infer(
                first[1][at][:_HEAD_ROWS].to_pylist() if first else []
            )
        self._scanned: set[str] = set()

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

    def look_up(self, name: str) -> str | None:
        """Like `find`, but None if there is no such column."""
        if name in self._at:
            return name
        matches = [own for own in self.names if _folded(own) == _folded(name)]
        return matches[0] if len(matches) == 1 else None

    def raw_type(self, name: str) -> pa.DataType:
        """A column's type as the file has it."""
        return self.source.types[self._at[name]]

    def force(self, kinds: Mapping[str, Kind]) -> None:
        """Read these columns of text as these kinds, and refuse any cell that doesn't fit."""
        for name, kind in kinds.items():
            # A model reads true and false as the numbers 1 and 0.
            if name in self._readings and (kind, self._readings[name].kind) != ("float", "boolean"):
                self._forced[name] = kind

    def kind(self, name: str) -> Kind | None:
        """What a column of text holds, as far as it has been read. None if the file types it."""
        return self._forced.get(name) or (
            self._readings[name].kind if name in self._readings else None
        )

    def schema(self, names: Sequence[str]) -> pa.Schema:
        """The types of these columns in typed batches."""
        kinds = {name: self.kind(name) for name in names}
        return pa.schema(
            {n: cells.ARROW_TYPES[k] if k else self.raw_type(n) for n, k in kinds.items()}
        )

    @property
    def decimal(self) -> str | None:
        """The file's decimal mark, if the user or its unambiguous columns tell."""
        marks = {
            r.styles[0] for r in self._readings.values() if r.kind == "float" and len(r.styles) == 1
        }
        return self.options.decimal or (marks.pop() if len(marks) == 1 else None)

    @property
    def date_order(self) -> str | None:
        """Whether the file puts the day or the month first, if the user or its columns tell."""
        orders = {r.styles[0] for r in self._readings.values() if _tells_order(r)}
        return self.options.date_order or (orders.pop() if len(orders) == 1 else None)

    def measures(self, name: str) -> bool:
        """Whether a column of text starts with measurements, which make no sense as categories."""
        return name in self._readings and self._readings[name].measures

    def retrying(self, work: Callable[[], Out]) -> Out:
        """Do work that reads batches, and start it again if a column's type changes on the way."""
        while True:
            try:
                return work()
            except _Retyped:
                continue

    def load(self, names: Sequence[str]) -> pa.Table:
        """These columns, typed, in memory."""
        parts = self.retrying(lambda: [batch.typed for batch in self.batches(names)])
        return pa.concat_tables(parts) if parts else self.schema(names).empty_table()

    def batches(
        self, typed: Sequence[str], raw: Sequence[str] = (), every: int = 1
    ) -> Iterator[Batch]:
        """Stream the rows. Call it within `retrying`."""
        typed, raw = list(dict.fromkeys(typed)), list(dict.fromkeys(raw))
        styles = self._styles(typed)
        names = list(dict.fromkeys([*typed, *raw]))
        changed, done_rows = False, 0
        for start, columns, done in self._read(names, every):
            values = {name: columns[name] for name in typed}
            for name in styles:
                values[name], widened = self._convert(name, columns[name], styles[name], start)
                changed |= widened
                if widened:
                    styles[name] = (*self._readings[name].styles, "")[0]
            count = len(columns[names[0]])
            done_rows = start + count
            # After a change the rest is still read, so that one more pass is enough.
            if not changed:
                yield Batch(start, pa.table(values), pa.table({n: columns[n] for n in raw}), count)
            self.watcher(done_rows, done)
        if changed:
            raise _Retyped

    def _read(
        self, names: list[str], every: int
    ) -> Iterator[tuple[int, dict[str, pa.Array], float]]:
        for start, arrays, done in self.source.read([self._at[name] for name in names], every):
            size = self.options.batch_rows or len(arrays[0]) or 1
            for offset in range(0, len(arrays[0]), size):
                sliced = (array.slice(offset, size) for array in arrays)
                yield start + offset, dict(zip(names, sliced, strict=True)), done

    def _convert(self, name: str, raw: pa.Array, style: str, start: int) -> tuple[pa.Array, bool]:
        kind, before = self.kind(name), self._readings[name]
        assert kind is not None
        values, bad = cells.convert(raw, kind, style)
        if bad is None:
            return values, False
        at = pc.index(bad, True).as_py()
        cell = f"row {start + at + 1:,} has {raw[at].as_py()[:60]!r}"
        after = before.widened(pc.unique(raw.filter(bad))[:_HEAD_ROWS].to_pylist())
        same = (after.kind, after.styles) == (before.kind, before.styles)
        if name in self._forced and (same or not _alike(after.kind, kind)):
            wanted = "dates" if kind == "datetime" else "numbers"
            raise InputError(
                f"Column {name!r} of {self.label} must hold {wanted}, but {cell}.",
                "Mend or empty that cell, or check that this is the right column. If it is a "
                "feature that holds codes, name it in --categorical when you fit.",
            )
        after = replace(after, kind="text") if same else after
        if after.kind == "text" and before.kind != "empty":
            self.notes.append(f"Column {name!r} is read as text, because {cell}.")
        self._readings[name] = after
        return values, True

    def _styles(self, names: Sequence[str]) -> dict[str, str]:
        """The decimal mark or date order of each column of text. Doubts are settled or refused."""
        texts = [name for name in names if name in self._readings]
        if doubtful := [n for n in texts if self._style(n) is None and n not in self._scanned]:
            self._scan(doubtful)
        styles = {}
        for name in texts:
            if (style := self._style(name)) is None:
                raise self._ambiguous(name)
            styles[name] = style
        return styles

    def _style(self, name: str) -> str | None:
        reading, kind = self._readings[name], self.kind(name)
        styles = reading.styles if _alike(reading.kind, kind) else ()
        if kind == "float" and reading.kind == "text":
            numeric = [cell for cell in reading.evidence if numbers.decimals_that_fit([cell])]
            styles = cells.infer(numeric).styles
        if kind in cells.DATES:
            chosen = self.date_order
            if len(styles) == 1 and not self.options.date_order:
                return styles[0]
            return chosen or self.usual_date_order or (None if styles else "dmy")
        if kind != "float" or self.options.decimal or len(styles) < 2:
            return self.options.decimal or (styles[0] if styles else self.decimal or ".")
        # Only where semicolons or the like part the cells may a point or a comma be either mark.
        commas = getattr(getattr(self.source, "dialect", None), "delimiter", ",") == ","
        return self.decimal or ("." if commas else None)

    def _scan(self, names: list[str]) -> None:
        """Read on until some cell, such as a day above 12, settles each of these columns."""
        self._scanned |= set(names)
        for _, columns, _ in self._read(names, 1):
            for name in names:
                if len(self._readings[name].styles) > 1:
                    known = self._readings[name]
                    found = known.widened(pc.unique(columns[name]).to_pylist())
                    self._readings[name] = known if found.styles == known.styles else found
            if all(self._style(name) is not None for name in names):
                return

    def _ambiguous(self, name: str) -> InputError:
        reading = self._readings[name]
        example = next(cell for cell in reading.evidence if len(cells.infer([cell]).styles) > 1)
        if reading.kind in cells.DATES:
            doubt, fix = "the day or the month comes first", "--date-order dmy or --date-order mdy"
        else:
            doubt, fix = (
                "that mark is a decimal one or groups thousands",
                "--decimal . or --decimal ,",
            )
        return InputError(
            f"Column {name!r} of {self.label} has values such as {example!r}, and nothing in the "
            f"file tells whether {doubt}.",
            f"Add {fix}.",
        )


def _alike(first: Kind, second: Kind | None) -> bool:
    return first == second or (first in cells.DATES and second in cells.DATES)


def _tells_order(reading: Reading) -> bool:
    """Whether a column's dates put the year last and still leave no doubt."""
    settled = reading.kind in cells.DATES and len(reading.styles) == 1
    return settled and any(
        re.match(r"(1[3-9]|[23]\d)[-/]\d|\d\d?[-/](1[3-9]|[23]\d)[-/]", c) for c in reading.evidence
    )


@contextmanager
def open_table(name: str, options: ReadOptions | None = None) -> Iterator[Table]:
    """Open a file, a folder of Parquet files, a glob of them, or standard input for "-"."""
    options = options or ReadOptions()
    with open_source(name, options) as (source, paths):
        yield Table(source, paths, "standard input" if name == "-" else name, options)
