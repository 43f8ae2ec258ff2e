"""A text table's lines: whether they are sound, and which one holds a row or a fault."""

import codecs
import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from rareodds._files.formats.delimited.dialect import CsvDialect
from rareodds._files.formats.delimited.encoding import NAME_ENCODING
from rareodds._files.formats.delimited.quote_scan import scan
from rareodds._files.formats.layout import are_rows, wrong_width
from rareodds._files.limits import MAX_LINE_BYTES
from rareodds._support.errors import InputError

# So much is scanned at a time: little enough to stay in the processor's cache.
_CHUNK_SIZE = 1 << 18
# A lone surrogate, which no text holds, stands for bytes that can't be decoded.
_UNDECODED = "\udfff"
codecs.register_error("rareodds", lambda error: (_UNDECODED, error.end))


@dataclass(frozen=True)
class TextLines:
    """A text table as Python's parser sees it.

    Arrow counts no lines and lets a stray quote run on, so it can't say where a fault is.
    """

    path: Path
    compression: str | None
    encoding: str
    display_name: str
    dialect: CsvDialect = CsvDialect()
    #: Whether a cell may hold a line break. Arrow is quicker if it knows that none does.
    has_line_breaks: bool = True

    def stream(self) -> Any:
        """Open the file's unpacked bytes."""
        return pa.input_stream(str(self.path), compression=self.compression)

    def head(self) -> str:
        """Return the first few MB, in whole lines."""
        with self._text(0) as text:
            head = text.read(MAX_LINE_BYTES).removeprefix("\ufeff")
            if text.read(1) and not (head := head[: max(map(head.rfind, "\r\n")) + 1]):
                raise self.too_long()
        if _UNDECODED in head:
            raise self._undecoded(len(head[: head.index(_UNDECODED) + 1].splitlines()))
        return head

    def for_arrow(self, new_path: Callable[[], Path]) -> "TextLines":
        """Return these rows in a form that Arrow parses rightly, or refuse a faulty line.

        Most files need only a quick scan. The others are copied, since Arrow skips no spaces and
        no comments, and drops backslashes and a quotation's marks.
        """
        if not (self.dialect.aligned or self.dialect.escape):
            verdict = scan(self._utf8_chunks(), self.dialect)
            if verdict != "doubtful":
                return replace(self, has_line_breaks=verdict == "line breaks in cells")
        return self._copied(new_path())

    def line_of(self, row: int) -> int:
        """Return the line on which the row at this position starts."""
        lines = (line for line, cells in self._records(strict=False) if any(map(str.strip, cells)))
        return next(islice(lines, row, None), row + 1)

    def refuse_faults(self) -> None:
        """Go through the whole file, and name its first malformed line."""
        for line, cells in self._records(strict=True):
            self._refuse_faulty_row(line, cells)

    def too_long(self) -> InputError:
        """Return the error for a line that is too long."""
        return InputError(
            f"{self.display_name} has a line of more than {MAX_LINE_BYTES >> 20} MB, which is "
            "the limit.",
            "Check that it is a table, with one row a line.",
        )

    def _copied(self, path: Path) -> "TextLines":
        """Check each row, and write it on the same line of a copy in standard CSV and UTF-8."""
        with path.open("w", encoding="utf-8", newline="") as file:
            file.write("\n" * self.dialect.skip_lines)
            writer = csv.writer(file)
            for line, cells in self._records(strict=True):
                self._refuse_faulty_row(line, cells)
                writer.writerow(cells)
        dialect = replace(self.dialect, delimiter=",", quote='"', escape=None, aligned=False)
        return TextLines(path, None, "utf-8", self.display_name, dialect)

    def _refuse_faulty_row(self, line: int, cells: list[str]) -> None:
        delimiter, width = self.dialect.delimiter, len(self.dialect.header)
        text = delimiter.join(cells)
        if _UNDECODED in text:
            raise self._undecoded(line)
        if cells and len(cells) != width:
            raise wrong_width(self.display_name, line, cells, width, delimiter)
        if "\n" in text and are_rows(text, delimiter, width):
            raise InputError(
                f"In {self.display_name}, a quote in line {line} takes the next "
                f"{len(text.splitlines()) - 1:,} row(s) into one cell.",
                'Remove it, or write a cell that is just a quote as """".',
            )

    @contextmanager
    def _text(self, skip_lines: int) -> Iterator[io.TextIOWrapper]:
        # Arrow passes over a byte order mark too.
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with io.TextIOWrapper(self.stream(), encoding, "rareodds", newline="") as text:
            for _ in range(skip_lines):
                text.readline()
            yield text

    def _utf8_chunks(self) -> Iterator[bytes]:
        """Yield all that follows the header, as UTF-8. What can't be decoded is invalid there."""
        with self._text(0) as text:
            above = "".join(islice(text, self.dialect.skip_lines))
            if self.encoding != "utf-8":
                while characters := text.read(_CHUNK_SIZE):
                    yield characters.encode("utf-8", "surrogatepass")
                return
        bytes_above = len(above.encode())
        with self.stream() as stream:
            start = stream.read(len(codecs.BOM_UTF8) + bytes_above)
            yield start.removeprefix(codecs.BOM_UTF8)[bytes_above:]
            while chunk := stream.read(_CHUNK_SIZE):
                yield chunk

    def _lines(self, text: io.TextIOWrapper) -> Iterator[str]:
        """Yield the lines, but never take in more of one than the limit."""
        while line := text.readline(MAX_LINE_BYTES + 1):
            if len(line) > MAX_LINE_BYTES:
                raise self.too_long()
            yield line

    def _records(self, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the number of its first line. A line that is no row has no cells."""
        dialect = self.dialect
        with self._text(dialect.skip_lines) as text:
            line, row = dialect.skip_lines + 1, 1
            try:
                for cells, line_count in dialect.rows(self._lines(text), strict):
                    joined = "".join(cells)
                    is_row = len(cells) == len(dialect.header) or not dialect.is_no_row(joined)
                    yield line, cells if is_row else []
                    if is_row and joined.strip():
                        row += 1
                    line += line_count
            except csv.Error as error:
                if "field limit" in str(error):
                    raise InputError(
                        f"In {self.display_name}, at line {line}, a quote in row {row:,} never "
                        f"closes, or its cell is past the limit of {MAX_LINE_BYTES >> 20} MB.",
                        "Remove a stray quote, or shorten that cell.",
                    ) from None
                raise InputError(
                    f"In {self.display_name}, at line {line}, a quote in row {row:,} never "
                    "closes, or closes in the middle of a cell.",
                    'Remove a stray quote, write one inside a quoted cell as "", or export the '
                    "file again if it was cut off.",
                ) from None

    def _undecoded(self, line: int) -> InputError:
        return InputError(
            f"In {self.display_name}, line {line} has bytes that don't belong to its encoding, "
            f"{self.encoding}.",
            f"Mend that line, or {NAME_ENCODING}",
        )
