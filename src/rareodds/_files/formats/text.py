"""The reader for CSV and its relatives, ARFF and KEEL among them."""

import codecs
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from rareodds._files.cells.dictionaries import pays_as_dictionary
from rareodds._files.formats.delimited.dialect import CsvDialect
from rareodds._files.formats.delimited.dialect_detection import find_dialect
from rareodds._files.formats.delimited.encoding import detect_encoding
from rareodds._files.formats.delimited.text_lines import TextLines
from rareodds._files.formats.layout import refuse_odd_rows, without_blank_rows
from rareodds._files.formats.reader import Batches, FormatReader, Report, reading
from rareodds._files.limits import MAX_LINE_BYTES
from rareodds._files.options import ReadOptions
from rareodds._support.threads import prefetched

# A block holds so few rows that each column's fixed costs would count, above all in a wide table.
# Several are joined, since one large block is slower to parse. More would take too much memory.
_COLUMNS_PER_BLOCK = 50
_LEAST_BLOCKS = 3
_MOST_BLOCKS = 6
# So many of the first cells show which columns have few values. A wide table has so few rows.
_CELLS_FOR_ENCODING = 200_000
_LEAST_ROWS_FOR_ENCODING = 100


class Delimited(FormatReader):
    """A text table, which Arrow parses with every cell as a string."""

    untyped = True
    parses_text = True

    def __init__(
        self,
        path: Path,
        compression: str | None,
        options: ReadOptions,
        display_name: str,
        new_path: Callable[[], Path],
        report: Report,
    ) -> None:
        self.display_name = display_name
        with reading(display_name):
            if (encoding := options.encoding) is None:
                with pa.input_stream(str(path), compression=compression) as stream:
                    encoding = detect_encoding(stream, display_name, report)
            lines = TextLines(path, compression, codecs.lookup(encoding).name, display_name)
            head = lines.head()
            dialect = find_dialect(head, options, display_name)
            self._lines = replace(lines, dialect=dialect).for_arrow(new_path)
        self.header, self.delimiter = list(dialect.header), dialect.delimiter
        self.types, self.declared_categories = (
            [pa.string()] * len(self.header),
            dialect.nominal or (),
        )
        self.encoded = _columns_of_few_values(head, dialect)

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        start = 0
        with reading(self.display_name):
            # One thread parses the next batch while this one makes the dictionaries.
            batches = chain(prefetched(self._batches()), [None])
            for (batch, share_done), following in pairwise(batches):  # type: ignore[misc]
                arrays = without_blank_rows(batch).columns
                refuse_odd_rows(self, arrays, start, is_last=following is None)
                chosen = [
                    arrays[index].dictionary_encode() if index in self.encoded else arrays[index]
                    for index in columns
                ]
                yield start, chosen, share_done
                start += len(arrays[0])
        self.rows = start

    def line(self, row: int) -> str:
        return f"line {self._lines.line_of(row)}"

    def _batches(self) -> Iterator[tuple[pa.RecordBatch, float]]:
        size = self._unpacked_size()
        blocks_per_batch = min(
            max(len(self.header) // _COLUMNS_PER_BLOCK, _LEAST_BLOCKS), _MOST_BLOCKS
        )
        with self._lines.stream() as stream:
            try:
                blocks, count = iter(pa.csv.open_csv(stream, *self._options())), 0
                while group := list(islice(blocks, blocks_per_batch)):
                    count += len(group)
                    # The file's position tells no progress, since Arrow reads far ahead.
                    share_done = min(1.0, count * MAX_LINE_BYTES / size)
                    yield pa.concat_batches(group) if group[1:] else group[0], share_done
            except pa.ArrowInvalid as error:
                if not re.search("Empty CSV|Could not skip", str(error)):
                    self._lines.refuse_faults()
                    raise self._lines.too_long() if "straddl" in str(error) else error from None

    def _options(self) -> tuple[object, ...]:
        dialect, names = self._lines.dialect, [str(index) for index in range(len(self.header))]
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
                newlines_in_values=self._lines.has_line_breaks,
                invalid_row_handler=lambda row: "skip" if dialect.is_no_row(row.text) else "error",
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=["?", " ?", "<null>", " <null>"],
                strings_can_be_null=dialect.nominal is not None,
                # `TextLines` has decoded all of it.
                check_utf8=False,
            ),
        )

    def _unpacked_size(self) -> float:
        """Estimate the file's unpacked size from how well its start is compressed."""
        with pa.OSFile(str(self._lines.path)) as file:
            stream = pa.input_stream(file, compression=self._lines.compression)
            return float(file.size() * len(stream.read(MAX_LINE_BYTES)) / file.tell())


def _columns_of_few_values(head: str, dialect: CsvDialect) -> frozenset[int]:
    """Return the columns whose first rows repeat their values."""
    width = len(dialect.header)
    row_count = max(_CELLS_FOR_ENCODING // width, _LEAST_ROWS_FOR_ENCODING)
    lines = islice(io.StringIO(head, newline=""), dialect.skip_lines, None)
    rows = [row for row in islice(dialect.reader(lines), row_count) if len(row) == width]
    return frozenset(
        index
        for index, cells in enumerate(zip(*rows, strict=True))
        if pays_as_dictionary(len(set(cells)), len(cells))
    )
