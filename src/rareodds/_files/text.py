"""CSV and its relatives, ARFF and KEEL among them."""

import codecs
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from rareodds._files.dialect import find_dialect
from rareodds._files.encoding import detect_encoding
from rareodds._files.layout import TELLING_COLUMNS, refuse_odd_rows, without_blank_rows
from rareodds._files.options import MAX_LINE_BYTES, ReadOptions
from rareodds._files.sources import Batches, Source, reading
from rareodds._files.text_lines import TextLines

# A block of a wide table holds so few rows that each column's fixed costs would outweigh its cells.
# Several are joined, since one large block is slower to parse. More would take too much memory.
_COLUMNS_A_BLOCK, _MOST_BLOCKS = 100, 3


class Delimited(Source):
    """Arrow parses it, with every cell as a string."""

    untyped = True

    def __init__(
        self,
        path: Path,
        compression: str | None,
        options: ReadOptions,
        label: str,
        new_path: Callable[[], Path],
    ) -> None:
        self.label = label
        with reading(label):
            if (encoding := options.encoding) is None:
                with pa.input_stream(str(path), compression=compression) as stream:
                    encoding, self.notes = detect_encoding(stream, label)
            lines = TextLines(path, compression, codecs.lookup(encoding).name, label)
            dialect = find_dialect(lines.head(), options, label)
            lines = replace(lines, dialect=dialect)
            if not lines.plain:
                lines.refuse_faults()
            self._lines = lines.copied(new_path()) if lines.needs_copy else lines
        self.header, self.delimiter = list(dialect.header), dialect.delimiter
        self.types, self.nominal = [pa.string()] * len(self.header), dialect.nominal or ()
        #: Whether the file is known to have no blank row, so that any column can be left unread.
        self._dense = False

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        start, unchecked = 0, self.rows is None
        first = range(min(len(self.header), TELLING_COLUMNS))
        with reading(self.label):
            if unchecked or not self._dense:
                batches = self._filled(sorted({*first, *columns}))
            else:
                batches = self._batches(columns)
            for (batch, done), following in pairwise(chain(batches, [None])):  # type: ignore[misc]
                if unchecked:
                    refuse_odd_rows(self, batch.columns, start, is_last=following is None)
                yield start, [batch[str(at)] for at in columns], done
                start += batch.num_rows
        self.rows = start

    def line(self, row: int) -> str:
        return f"line {self._lines.line_of(row)}"

    def _filled(self, columns: Collection[int]) -> Iterator[tuple[pa.RecordBatch, float]]:
        """The rows that are not blank. All columns are parsed only once these can't tell."""
        for count, (batch, done) in enumerate(self._batches(columns)):
            if without_blank_rows(batch).num_rows < batch.num_rows:
                rest = islice(self._batches(range(len(self.header))), count, None)
                yield from ((without_blank_rows(whole), share) for whole, share in rest)
                return
            yield batch, done
        self._dense = True

    def _batches(self, columns: Collection[int]) -> Iterator[tuple[pa.RecordBatch, float]]:
        size = self._unpacked_size()
        joined = min(len(self.header) // _COLUMNS_A_BLOCK + 1, _MOST_BLOCKS)
        with self._lines.stream() as stream:
            try:
                blocks, count = iter(pa.csv.open_csv(stream, *self._options(columns))), 0
                while some := list(islice(blocks, joined)):
                    count += len(some)
                    # The file's position tells no progress, since Arrow reads far ahead.
                    done = min(1.0, count * MAX_LINE_BYTES / size)
                    yield pa.concat_batches(some) if some[1:] else some[0], done
            except pa.ArrowInvalid as error:
                if not re.search("Empty CSV|Could not skip", str(error)):
                    self._lines.refuse_faults()
                    raise self._lines.too_long() if "straddl" in str(error) else error from None

    def _options(self, columns: Collection[int]) -> tuple[object, ...]:
        dialect, names = self._lines.dialect, [str(at) for at in range(len(self.header))]
        return (
            pa.csv.ReadOptions(
                use_threads=False,
                block_size=MAX_LINE_BYTES,
                skip_rows=dialect.skip_lines,
                column_names=names,
                encoding=self._lines.encoding,
            ),
            pa.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quote,
                newlines_in_values=not self._lines.plain,
                invalid_row_handler=lambda row: "skip" if dialect.is_no_row(row.text) else "error",
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[at] for at in columns],
                null_values=["?", " ?", "<null>", " <null>"],
                strings_can_be_null=dialect.nominal is not None,
                # `TextLines` has decoded all of it.
                check_utf8=False,
            ),
        )

    def _unpacked_size(self) -> float:
        """Judged by how well its start is compressed."""
        with pa.OSFile(str(self._lines.path)) as file:
            stream = pa.input_stream(file, compression=self._lines.compression)
            return float(file.size() * len(stream.read(MAX_LINE_BYTES)) / file.tell())
