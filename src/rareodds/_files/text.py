"""CSV and its relatives, ARFF and KEEL among them."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from rareodds._core.errors import InputError
from rareodds._files.dialect import find_dialect
from rareodds._files.layout import are_rows, refuse_odd_rows, without_blank_rows
from rareodds._files.options import MAX_LINE_BYTES, ReadOptions
from rareodds._files.sources import Batches, Source, reading

# With every encoding to choose from, the detector mistakes a third of Windows-1252 files.
_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932"]
_OTHER_ENCODING = "name its encoding with --encoding, such as cp1250, cp1252, cp932 or gbk."
# A lone surrogate, which no text holds, stands for bytes that can't be decoded.
_UNDECODED = "\udfff"
codecs.register_error("rareodds", lambda error: (_UNDECODED, error.end))


class Delimited(Source):
    """Arrow parses it, with every cell as a string. Python's parser finds the line of a fault."""

    untyped = True

    def __init__(
        self,
        path: Path,
        compression: str | None,
        options: ReadOptions,
        label: str,
        new_path: Callable[[], Path],
    ) -> None:
        self.path, self.compression, self.label = path, compression, label
        #: Whether the file is known to have no malformed line.
        self._sound = False
        with reading(label):
            self.encoding = codecs.lookup(options.encoding or self._detected_encoding()).name
            with self._text() as text:
                head = text.read(MAX_LINE_BYTES).removeprefix("\ufeff")
                if text.read(1) and not (head := head[: max(map(head.rfind, "\r\n")) + 1]):
                    raise self._too_long()
            if _UNDECODED in head:
                raise self._undecoded(len(head[: head.index(_UNDECODED) + 1].splitlines()))
            self.dialect = find_dialect(head, options, label)
            self.header, self.delimiter = list(self.dialect.header), self.dialect.delimiter
            self.types, self.nominal = [pa.string()] * len(self.header), self.dialect.nominal or ()
            if self.dialect.aligned or self.dialect.escape:
                self._standardise(new_path())
        #: After a whole pass: whether no row was blank, so that columns can be left unread.
        self._dense = False

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        start, dense = 0, True
        suspect = not self._sound and self._ends_in_quote()
        with reading(self.label):
            batches = self._batches(columns if self._dense else ())
            for (parsed, done), following in pairwise(chain(batches, [None])):  # type: ignore[misc]
                batch = parsed if self._dense else without_blank_rows(parsed)
                dense &= batch.num_rows == parsed.num_rows
                if not self._sound and (suspect or self._holds_quotes(batch)):
                    self._refuse_faults()
                if self.rows is None:
                    refuse_odd_rows(self, batch.columns, start, is_last=following is None)
                yield start, [batch[str(at)] for at in columns], done
                start += batch.num_rows
        self.rows, self._dense, self._sound = start, dense, True

    def line(self, row: int) -> str:
        rows = (line for line, cells in self._records(False) if any(map(str.strip, cells)))
        return f"line {next(islice(rows, row, None), row + 1)}"

    def _detected_encoding(self) -> str:
        """The detector gets the first words that are not ASCII, each once. UTF-16 has no others."""
        import chardet

        with io.BufferedReader(self._bytes()) as stream:
            blocks = iter(lambda: stream.read(1 << 20) + stream.readline(1 << 20), b"")
            block = next((each for each in blocks if not each.isascii() or b"\0" in each), b"")
        words = dict.fromkeys(w for w in re.findall(rb"[@-\xff]+", block) if not w.isascii())
        sample = block if b"\0" in block else b" ".join(words)
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            fix = f"Give a table in one of the formats that --help lists, or {_OTHER_ENCODING}"
            raise InputError(f"{self.label} is not text, nor a format that can be read.", fix)
        if not encoding.lower().startswith("utf-8"):
            cells = re.split(r'[,;|"\t\r\n\ufeff]+', block.decode(encoding, "replace"))
            cell = max(cells, key=lambda each: sum(not c.isascii() for c in each[:60]) + bool(each))
            self.notes = [
                f"{self.label} is not UTF-8, and is taken to be {encoding}. One cell then reads "
                f"{cell[:60]!r}. If that is wrong, {_OTHER_ENCODING}"
            ]
        return encoding

    def _bytes(self) -> Any:
        return pa.input_stream(str(self.path), compression=self.compression)

    def _text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self._bytes(), self.encoding, "rareodds", newline="")

    def _standardise(self, copy: Path) -> None:
        """Arrow skips no spaces, and would drop every backslash, so it gets a plain copy."""
        self._refuse_faults()
        skipped = self.dialect.skip_lines
        with self._text() as text, copy.open("w", encoding="utf-8", newline="") as file:
            file.write("\n" * skipped)
            csv.writer(file).writerows(self.dialect.reader(islice(text, skipped, None)))
        self.path, self.compression, self.encoding = copy, None, "utf-8"
        self.dialect = replace(self.dialect, delimiter=",", quote='"', escape=None, aligned=False)

    def _batches(self, columns: Sequence[int]) -> Iterator[tuple[pa.RecordBatch, float]]:
        dialect, names = self.dialect, [str(at) for at in range(len(self.header))]
        # A wide table needs larger blocks, or each would hold only a few rows.
        block = min(max(MAX_LINE_BYTES, len(names) << 12), 4 * MAX_LINE_BYTES)
        arff = dialect.nominal is not None
        options = (
            pa.csv.ReadOptions(
                use_threads=False,
                block_size=block,
                skip_rows=dialect.skip_lines,
                column_names=names,
                encoding=self.encoding,
            ),
            pa.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quote,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "skip" if dialect.is_no_row(row.text) else "error",
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[at] for at in columns],
                null_values=["?", " ?", "<null>", " <null>"],
                strings_can_be_null=arff,
            ),
        )
        size = self._unpacked_size()
        with self._bytes() as stream:
            try:
                # The file's position tells no progress, since Arrow reads far ahead of the rows.
                for count, batch in enumerate(pa.csv.open_csv(stream, *options), 1):
                    yield batch, min(1.0, count * block / size)
            except (pa.ArrowInvalid, UnicodeError) as error:
                if not re.search("Empty CSV|Could not skip", str(error)):
                    self._refuse_faults()
                    raise self._too_long() if "straddl" in str(error) else error from None

    def _unpacked_size(self) -> float:
        """Judged by how well its start is compressed."""
        with pa.OSFile(str(self.path)) as file:
            stream = pa.input_stream(file, compression=self.compression)
            return float(self.path.stat().st_size * len(stream.read(MAX_LINE_BYTES)) / file.tell())

    def _holds_quotes(self, batch: pa.RecordBatch) -> bool:
        """Arrow lets a stray quote run on to the next. Cells then hold quotes or line breaks."""
        text = bytes(pa.concat_arrays(batch.columns).buffers()[2] or b"")
        return any(mark.encode() in text for mark in f"\r\n{self.dialect.quote}")

    def _ends_in_quote(self) -> bool:
        """Whether the file may have been cut off inside its last cell."""
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - MAX_LINE_BYTES))
            last_line = file.read().rpartition(b"\n")[2]
        return not self.compression and last_line.count(self.dialect.quote.encode()) % 2 == 1

    def _records(self, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row with the number of its first line."""
        skipped = self.dialect.skip_lines
        with self._text() as text:
            reader = self.dialect.reader(islice(text, skipped, None), strict)
            line, row = skipped + 1, 1
            try:
                for cells in reader:
                    if len(cells) == len(self.header) or not self.dialect.is_no_row("".join(cells)):
                        yield line, cells
                        row += any(map(str.strip, cells))
                    line = skipped + reader.line_num + 1
            except csv.Error:
                raise InputError(
                    f"In {self.label}, at line {line}, a quote in row {row:,} never closes, or "
                    "closes in the middle of a cell.",
                    'Remove a stray quote, write one inside a quoted cell as "", or export the '
                    "file again if it was cut off.",
                ) from None

    def _refuse_faults(self) -> None:
        """Go through the whole file, and name its first malformed line."""
        for line, cells in self._records(True):
            if len(cells) != len(self.header):
                raise InputError(
                    f"In {self.label}, line {line} has {len(cells)} cell(s) where the others have "
                    f"{len(self.header)}: {self.dialect.delimiter.join(cells)[:80]!r}.",
                    "Mend that line. A cell that holds the delimiter needs quotes, and a short "
                    "last line means that the file was cut off.",
                )
            text = self.dialect.delimiter.join(cells)
            if "\n" in text and are_rows(text, self.dialect.delimiter, len(cells)):
                raise InputError(
                    f"In {self.label}, a quote in line {line} takes the next "
                    f"{len(text.splitlines()) - 1:,} row(s) into one cell.",
                    'Remove it, or write a cell that is just a quote as """".',
                )
            if _UNDECODED in text:
                raise self._undecoded(line)
        self._sound = True

    def _undecoded(self, line: int) -> InputError:
        return InputError(
            f"In {self.label}, line {line} has bytes that don't belong to its encoding, "
            f"{self.encoding}.",
            f"Mend that line, or {_OTHER_ENCODING}",
        )

    def _too_long(self) -> InputError:
        return InputError(
            f"{self.label} has a line of more than {MAX_LINE_BYTES >> 20} MB.",
            "Check that it is a table, with one row a line.",
        )
