"""The readers for Parquet and Feather."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rareodds._files.cells.dictionaries import DICTIONARY, pays_as_dictionary
from rareodds._files.formats.reader import Batches, FormatReader, batch_rows, reading

# Arrow can't select rows of its view types, so they are read as these.
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
# So many of the first rows show which columns have few values.
_ROWS_FOR_ENCODING = 4000


class Parquet(FormatReader):
    """One Parquet file, read one row group after another."""

    can_skip = True

    def __init__(self, path: Path, display_name: str) -> None:
        self.path, self.display_name = path, display_name
        with reading(display_name), self._opened() as file:
            self.header, self.types = _columns(file.schema_arrow)
            self.rows = file.metadata.num_rows
            self.encoded = self._columns_of_few_values(file)

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        names, start = [self.header[index] for index in columns], 0
        with reading(self.display_name), self._opened() as file:
            for group in range(file.num_row_groups):
                if not next(wanted):
                    start += file.metadata.row_group(group).num_rows
                    continue
                for batch in file.iter_batches(batch_rows(len(names)), [group], names):
                    # Arrow checks no string's encoding as it reads.
                    for column in batch.columns:
                        column.validate(full=not pa.types.is_primitive(column.type))
                    arrays = [
                        batch[name].cast(DICTIONARY if index in self.encoded else self.types[index])
                        for name, index in zip(names, columns, strict=True)
                    ]
                    yield start, arrays, (start + batch.num_rows) / (self.rows or 1)
                    start += batch.num_rows
            if start != self.rows:
                raise OSError(f"it lists {self.rows:,} rows, and {start:,} could be read")

    def _opened(self) -> pq.ParquetFile:
        return pq.ParquetFile(
            self.path,
            buffer_size=1 << 20,
            pre_buffer=False,
            read_dictionary=[self.header[index] for index in self.encoded],
            # As nanoseconds, Spark's timestamps would wrap around beyond the year 2262.
            coerce_int96_timestamp_unit="us",
        )

    def _columns_of_few_values(self, file: pq.ParquetFile) -> set[int]:
        """Return the columns of plain strings whose first rows repeat their values."""
        index_by_name = {
            name: index
            for index, name in enumerate(self.header)
            if self.types[index] in (pa.string(), pa.large_string())
        }
        if not index_by_name or not file.num_row_groups:
            return set()
        first_rows = next(file.iter_batches(_ROWS_FOR_ENCODING, [0], list(index_by_name)), None)
        if first_rows is None:
            return set()
        return {
            index_by_name[name]
            for name, cells in zip(first_rows.column_names, first_rows.columns, strict=True)
            if pays_as_dictionary(len(cells.unique()), len(cells))
        }


class Feather(FormatReader):
    """One Feather file, which is Arrow's own format."""

    def __init__(self, path: Path, display_name: str) -> None:
        self.path, self.display_name = path, display_name
        with reading(display_name), pa.OSFile(str(path)) as file:
            self.header, self.types = _columns(pa.ipc.open_file(file).schema)

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        start = 0
        with reading(self.display_name), pa.OSFile(str(self.path)) as file:
            batches = pa.ipc.open_file(file)
            for number in range(count := batches.num_record_batches):
                batch = batches.get_batch(number)
                # Unlike Parquet's reader, this one trusts the offsets that the file gives.
                batch.validate(full=True)
                yield (
                    start,
                    [batch[index].cast(self.types[index]) for index in columns],
                    number / count,
                )
                start += batch.num_rows
        self.rows = start


def _columns(schema: pa.Schema) -> tuple[list[str], list[pa.DataType]]:
    """Return the columns' names, and their types with the view types replaced."""

    def without_views(arrow_type: pa.DataType) -> pa.DataType:
        if pa.types.is_dictionary(arrow_type):
            return pa.dictionary(
                arrow_type.index_type, without_views(arrow_type.value_type), arrow_type.ordered
            )
        return next(
            (replacement for view, replacement in _WITHOUT_VIEWS.items() if arrow_type == view),
            arrow_type,
        )

    return list(schema.names), list(map(without_views, schema.types))
