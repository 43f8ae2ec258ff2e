"""The table behind every command: a file of any format, as a stream of typed batches."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from rareodds._files.cells.conversion import single_array
from rareodds._files.cells.marked_values import without_marked_values
from rareodds._files.cells.reading import ColumnReading
from rareodds._files.column_types import ColumnTypes
from rareodds._files.formats.opening import open_reader
from rareodds._files.formats.reader import FormatReader, Report, folded_name, without_folder
from rareodds._files.limits import refuse_too_many_columns
from rareodds._files.options import ReadOptions
from rareodds._files.raw_columns import RawColumns
from rareodds._files.spool import Spool
from rareodds._support.errors import InputError, quoted_list, unknown_column
from rareodds._support.findings.finding import Finding
from rareodds._support.progress import Observer
from rareodds._support.threads import in_parallel, prefetched, threads_for_cells
from rareodds._support.types import Ints

# The header cell of a column with no name: empty, or what pandas writes for its index.
_NO_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__")


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. `raw` has columns as the file has them, and `typed` has converted ones."""

    #: The first row's position in the file.
    start: int
    typed: pa.Table
    raw: pa.Table
    rows: int
    #: Columns as the reader gave them, which for text may be a dictionary. They cost no work
    #: until they are written, or until `Table.converter` types some of their rows.
    deferred: pa.Table = field(default_factory=lambda: pa.table({}))

    @property
    def positions(self) -> Ints:
        """The rows' positions in the file."""
        return np.arange(self.start, self.start + self.rows)

    def take(self, indices: Ints) -> "Batch":
        """Select rows. They are no longer consecutive, so the caller must keep their positions."""
        typed, raw, deferred = (
            columns.take(indices) if columns.num_columns else columns
            for columns in (self.typed, self.raw, self.deferred)
        )
        return Batch(self.start, typed, raw, len(indices), deferred)


def named_series(columns: pa.Table, name: str) -> Any:
    """Return one column as a series that knows its name, so that a message can give it."""
    return nw.from_native(columns.select([name]), eager_only=True)[name]


class Table:
    """A file's rows. A text file is parsed once, and the spool keeps its cells."""

    def __init__(
        self,
        reader: FormatReader,
        paths: list[Path],
        options: ReadOptions,
        report: Report,
        spool: Spool | None,
    ) -> None:
        self.reader = reader
        #: The files and folders that are read, which no output may overwrite.
        self.paths = paths
        self.options = options
        #: Takes each finding about this table.
        self.report = report
        #: What messages on the terminal call the table.
        self.display_name = reader.display_name
        #: What pages, JSON and model files call it.
        self.file_name = without_folder(reader.display_name)

        header = [cell.strip().removeprefix("\ufeff") for cell in reader.header]
        self.names = _column_names(header, self.display_name)
        #: The columns that a header leaves without a name, such as row numbers or empty margins.
        self.unnamed: list[str] = []
        if any(header):
            named_cells = zip(self.names, header, strict=True)
            self.unnamed = [name for name, cell in named_cells if _NO_NAME.fullmatch(cell)]
        self._by_folded_name: dict[str, list[str]] = {}
        for name in self.names:
            self._by_folded_name.setdefault(folded_name(name), []).append(name)

        self._columns = RawColumns(reader, self.names, spool, options.batch_rows)
        self.types = ColumnTypes(self._columns, options, report, self.find)
        self.types.read_as_cells(name for name in self.names if self.raw_type(name) == pa.uuid())

    @property
    def observer(self) -> Observer:
        """Who is told how far each pass has come."""
        return self._columns.observer

    @observer.setter
    def observer(self, observer: Observer) -> None:
        self._columns.observer = observer

    def find(self, name: str) -> str:
        """Return the column that the user means, whatever its spaces and letter case."""
        column = self.look_up(name)
        if column is not None:
            return column
        if any(self.reader.header):
            raise unknown_column(name, self.names, self.display_name)
        raise InputError(
            f"There is no column {name!r} in {self.display_name}.",
            f"It seems to have no header, so its columns are called column0 to {self.names[-1]}. "
            "If it has one, add --header.",
        )

    def find_if_named(self, name: str | None) -> str | None:
        """Return the column that an optional flag names, or None if the flag is not given."""
        return self.find(name) if name else None

    def find_all(self, flag_values: Sequence[str] | None) -> list[str]:
        """Return the columns that a repeated flag names."""
        return [self.find(name) for value in flag_values or () for name in self.split_list(value)]

    def split_list(self, text: str) -> list[str]:
        """Split a flag's value at its commas, unless all of it is the name of one column."""
        return [text] if self.look_up(text) else text.split(",")

    def look_up(self, name: str) -> str | None:
        """Return the column that the user means, or None if there is not exactly one."""
        matches = self._by_folded_name.get(folded_name(name), [])
        if name in matches:
            return name
        return matches[0] if len(matches) == 1 else None

    def raw_type(self, name: str) -> pa.DataType:
        """Return a column's type as the file has it."""
        return self._columns.type_of(name)

    def first_text(self, name: str) -> str:
        """Return the first cell of a column of text that isn't empty, or else an empty text."""
        return next(iter(self._columns.first_cells(name)), "")

    def schema(self, names: Sequence[str]) -> pa.Schema:
        """Return the types that these columns have in typed batches."""
        types = {name: reading.arrow_type for name, reading in self.types.readings(names).items()}
        return pa.schema({name: types.get(name) or self.raw_type(name) for name in names})

    def batches(
        self,
        typed: Sequence[str],
        raw: Sequence[str] = (),
        every: int = 1,
        deferred: Sequence[str] = (),
    ) -> Iterator[Batch]:
        """Stream the rows, with these columns. A fault in the file is refused before any is given.

        A reader that can skip, such as Parquet's, reads only one in `every` of its row groups.
        """
        self._columns.parse()
        readings = self.types.readings(typed)
        names = list(dict.fromkeys([*typed, *raw, *deferred]))

        def batch_of(start: int, columns: Mapping[str, pa.Array]) -> Batch:
            return Batch(
                start,
                typed=self._typed({name: columns[name] for name in typed}, readings, start),
                raw=pa.table({name: self._as_in_file(name, columns[name]) for name in raw}),
                rows=len(columns[names[0]]),
                deferred=pa.table({name: columns[name] for name in deferred}),
            )

        # Another thread converts the next batch while this one is used.
        return prefetched(starmap(batch_of, self._columns.batches(names, every)))

    def converter(self, names: Sequence[str]) -> Callable[[pa.Table], pa.Table]:
        """Return a function that types rows which were picked from these `deferred` columns."""
        readings = self.types.readings(names)

        def convert(rows: pa.Table) -> pa.Table:
            columns = {name: single_array(rows[name]) for name in names}
            return self._typed(columns, readings, start=0)

        return convert

    def _typed(
        self, columns: Mapping[str, pa.Array], readings: Mapping[str, ColumnReading], start: int
    ) -> pa.Table:
        def typed(name: str) -> pa.Array:
            if name in readings:
                values = self.types.convert(name, readings[name], columns[name], start)
            else:
                values = self._as_in_file(name, columns[name])
            if self.options.missing and name in self.types.measured:
                return without_marked_values(values, self.options.missing)
            return values

        # Only parsing the cells of plain text takes long enough to be worth sharing.
        cells_to_parse = sum(
            len(cells)
            for name, cells in columns.items()
            if name in readings and not self._columns.is_dictionary(name)
        )
        threads = threads_for_cells(cells_to_parse)
        return pa.table(dict(zip(columns, in_parallel(typed, columns, threads), strict=True)))

    def _as_in_file(self, name: str, cells: pa.Array) -> pa.Array:
        """Undo the dictionary that a reader has made of a column."""
        raw_type = self.raw_type(name)
        return cells if cells.type == raw_type else cells.cast(raw_type)


def _column_names(header: list[str], display_name: str) -> list[str]:
    """Give each column a name of its own, or refuse the header."""
    refuse_too_many_columns(len(header), display_name)
    names = [cell or f"column{index}" for index, cell in enumerate(header)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            f"{display_name} has several columns called {quoted_list(repeated)}.", "Rename them."
        )
    return names


def _ignore(finding: Finding) -> None:
    """Report a finding to nobody."""


@contextmanager
def open_table(
    name: str,
    options: ReadOptions | None = None,
    report: Report = _ignore,
    needed: Sequence[str] = (),
) -> Iterator[Table]:
    """Open a file, a folder, a glob, or standard input for "-"."""
    options = options or ReadOptions()
    with open_reader(name, options, report, needed) as (reader, paths), closing(Spool()) as spool:
        yield Table(reader, paths, options, report, spool)
