"""A table's columns by name, with their cells as the file has them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, repeat

import numpy as np
import pyarrow as pa

from rareodds._files.cells import conversion
from rareodds._files.formats.reader import Batches, FormatReader
from rareodds._files.kept_cells import KeptCells
from rareodds._files.spool import Spool
from rareodds._support.progress import Observer
from rareodds._support.threads import prefetched

# A reader's larger batches are sliced to this size, which bounds the memory of the work on one.
_DEFAULT_BATCH_ROWS = 1 << 18
# So many cells of a column's first batch are enough for a glimpse of how it is spelled.
_FIRST_CELLS = 200

#: Each batch's first position, and its columns by name.
RawBatches = Iterator[tuple[int, dict[str, pa.Array]]]


class RawColumns:
    """Streams any of a file's columns, any number of times. Text may come as a dictionary."""

    def __init__(
        self, reader: FormatReader, names: list[str], spool: Spool | None, batch_rows: int | None
    ) -> None:
        self.reader = reader
        self.observer = Observer()
        self._index_of = {name: index for index, name in enumerate(names)}
        self._kept = KeptCells(reader, spool) if spool and reader.parses_text else None
        self._batch_rows = batch_rows or _DEFAULT_BATCH_ROWS
        #: The columns that hold text, as a set that keeps their order.
        self.text_columns = {
            name: None for name in names if conversion.holds_text(self.type_of(name))
        }

    def type_of(self, name: str) -> pa.DataType:
        """Return a column's type as the file has it."""
        return self.reader.types[self._index_of[name]]

    def is_dictionary(self, name: str) -> bool:
        """Whether a column's cells come as a dictionary."""
        is_encoded = self._index_of[name] in self.reader.encoded
        return is_encoded or pa.types.is_dictionary(self.type_of(name))

    def batches(self, names: Sequence[str], every: int = 1, in_slices: bool = True) -> RawBatches:
        """Go through these columns, from one row group in `every` if the reader can skip.

        Another thread reads the next batch meanwhile. Unless `in_slices`, a batch has as many rows
        as the reader gave it.
        """
        indices = [self._index_of[name] for name in names]
        wanted = (row_group % every == 0 for row_group in count())
        for start, arrays, share_done in prefetched(self._read(indices, wanted)):
            rows = len(arrays[0])
            most_rows = self._batch_rows if in_slices else max(rows, 1)
            for offset in range(0, rows, most_rows):
                sliced = arrays
                if rows > most_rows:
                    sliced = [array.slice(offset, most_rows) for array in arrays]
                yield start + offset, dict(zip(names, sliced, strict=True))
            self.observer.rows(start + rows, share_done)

    def first_cells(self, name: str) -> list[str]:
        """Return some cells that aren't empty, from the first batch of a column of text."""
        return self._first_cells.get(name, [])

    def parse(self) -> None:
        """Have a text file parsed now, unless it has been."""
        if self._kept is not None:
            self._kept.parse(self.observer)

    def _read(self, indices: Sequence[int], wanted: Iterator[bool]) -> Batches:
        self.parse()
        if self._kept is not None and self._kept.is_complete:
            return self._kept.read(indices)
        return self.reader.read(indices, wanted)

    @cached_property
    def _first_cells(self) -> dict[str, list[str]]:
        if not self.text_columns:
            return {}
        indices = [self._index_of[name] for name in self.text_columns]
        for _, arrays, _ in self._read(indices, repeat(True)):
            if len(arrays[0]):
                return dict(zip(self.text_columns, map(_spread_sample, arrays), strict=True))
        return {}


def _spread_sample(cells: pa.Array) -> list[str]:
    """Take cells from all over a batch, since a sorted file's first rows are all alike."""
    filled = conversion.trimmed(cells).drop_null()
    step = len(filled) // _FIRST_CELLS + 1
    return list(filled.take(np.arange(0, len(filled), step)).to_pylist())
