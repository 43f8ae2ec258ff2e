"""Parquet and Feather."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rareodds._files.sources import Batches, Source, batch_rows, reading

# Arrow can't select rows of its view types.
_PLAIN = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


class Parquet(Source):
    """One Parquet file, read one row group after another."""

    skips = True

    def __init__(self, path: Path, label: str) -> None:
        self.path, self.label = path, label
        with reading(label), self._opened() as file:
            self.header, self.types = _columns(file.schema_arrow)
            self.rows = file.metadata.num_rows

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        names, start = [self.header[at] for at in columns], 0
        with reading(self.label), self._opened() as file:
            for group in range(file.num_row_groups):
                if not next(wanted):
                    start += file.metadata.row_group(group).num_rows
                    continue
                for batch in file.iter_batches(batch_rows(len(names)), [group], names):
                    # Arrow checks no string's encoding as it reads.
                    for column in batch.columns:
                        column.validate(full=not pa.types.is_primitive(column.type))
                    arrays = [batch[self.header[at]].cast(self.types[at]) for at in columns]
                    yield start, arrays, (start + batch.num_rows) / (self.rows or 1)
                    start += batch.num_rows
            if start != self.rows:
                raise OSError(f"it lists {self.rows:,} rows, and {start:,} could be read")

    def _opened(self) -> pq.ParquetFile:
        # As nanoseconds, Spark's timestamps would wrap around beyond the year 2262.
        return pq.ParquetFile(
            self.path, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )


class Feather(Source):
    """One Feather file, which is Arrow's own format."""

    def __init__(self, path: Path, label: str) -> None:
        self.path, self.label = path, label
        with reading(label), pa.OSFile(str(path)) as file:
            self.header, self.types = _columns(pa.ipc.open_file(file).schema)

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        start = 0
        with reading(self.label), pa.OSFile(str(self.path)) as file:
            batches = pa.ipc.open_file(file)
            for number in range(count := batches.num_record_batches):
                batch = batches.get_batch(number)
                # Unlike Parquet's reader, this one trusts the offsets that the file gives.
                batch.validate(full=True)
                yield start, [batch[at].cast(self.types[at]) for at in columns], number / count
                start += batch.num_rows
        self.rows = start


def _columns(schema: pa.Schema) -> tuple[list[str], list[pa.DataType]]:
    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_dictionary(kind):
            return pa.dictionary(kind.index_type, plain(kind.value_type), kind.ordered)
        return next((own for view, own in _PLAIN.items() if kind == view), kind)

    return list(schema.names), list(map(plain, schema.types))
