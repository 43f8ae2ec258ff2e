"""A text table's lines: whether they are sound, and which one holds a row or a fault."""

import codecs
import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.errors import InputError
from rareodds._files.dialect import CsvDialect
from rareodds._files.encoding import NAME_ENCODING
from rareodds._files.layout import are_rows
from rareodds._files.options import MAX_LINE_BYTES

# Characters that are checked at a time: few enough to stay in the processor's cache.
_BLOCK = 1 << 18
# A lone surrogate, which no text holds, stands for bytes that can't be decoded.
_UNDECODED = "\udfff"
codecs.register_error("rareodds", lambda error: (_UNDECODED, error.end))


@dataclass(frozen=True)
class TextLines:
    """Arrow counts no lines, and lets a stray quote run on. Python's parser does neither."""

    path: Path
    compression: str | None
    encoding: str
    label: str
    dialect: CsvDialect = CsvDialect()

    def stream(self) -> Any:
        """The unpacked bytes."""
        return pa.input_stream(str(self.path), compression=self.compression)

    def head(self) -> str:
        """The first few MB, in whole lines."""
        with self._text(0) as text:
            head = text.read(MAX_LINE_BYTES).removeprefix("\ufeff")
            if text.read(1) and not (head := head[: max(map(head.rfind, "\r\n")) + 1]):
                raise self.too_long()
        if _UNDECODED in head:
            raise self._undecoded(len(head[: head.index(_UNDECODED) + 1].splitlines()))
        return head

    @cached_property
    def plain(self) -> bool:
        """Whether all of it is text, and each quoted cell closes on its line, as Arrow expects."""
        dialect, arff = self.dialect, self.dialect.nominal is not None
        quote, pattern = dialect.quote, dialect.one_line_cells
        return not (dialect.aligned or dialect.escape) and all(
            _UNDECODED not in block
            and not (arff and "%" in block)
            and (quote not in block or pc.match_substring_regex(block, pattern).as_py())
            for block in self._blocks()
        )

    @property
    def needs_copy(self) -> bool:
        """Arrow skips no spaces and no comments, and drops backslashes and a quotation's marks."""
        dialect = self.dialect
        special = dialect.aligned or bool(dialect.escape) or dialect.nominal is not None
        return not self.plain and (special or any(map(dialect.quotation.search, self._blocks())))

    def copied(self, path: Path) -> "TextLines":
        """The same rows on the same lines, as standard CSV in UTF-8."""
        skipped = self.dialect.skip_lines
        with self._text(skipped) as text, path.open("w", encoding="utf-8", newline="") as file:
            file.write("\n" * skipped)
            csv.writer(file).writerows(self.dialect.reader(text))
        dialect = replace(self.dialect, delimiter=",", quote='"', escape=None, aligned=False)
        return TextLines(path, None, "utf-8", self.label, dialect)

    def line_of(self, row: int) -> int:
        """The line on which the row at this position starts."""
        lines = (line for line, cells in self._records(strict=False) if any(map(str.strip, cells)))
        return next(islice(lines, row, None), row + 1)

    def refuse_faults(self) -> None:
        """Go through the whole file, and name its first malformed line."""
        delimiter, width = self.dialect.delimiter, len(self.dialect.header)
        for line, cells in self._records(strict=True):
            text = delimiter.join(cells)
            if _UNDECODED in text:
                raise self._undecoded(line)
            if len(cells) != width:
                raise InputError(
                    f"In {self.label}, line {line} has {len(cells)} cell(s) where the others have "
                    f"{width}: {text[:80]!r}.",
                    "Mend that line. A cell that holds the delimiter needs quotes, and a short "
                    "last line means that the file was cut off.",
                )
            if "\n" in text and are_rows(text, delimiter, width):
                raise InputError(
                    f"In {self.label}, a quote in line {line} takes the next "
                    f"{len(text.splitlines()) - 1:,} row(s) into one cell.",
                    'Remove it, or write a cell that is just a quote as """".',
                )

    def too_long(self) -> InputError:
        """Describe a line beyond the limit."""
        return InputError(
            f"{self.label} has a line of more than {MAX_LINE_BYTES >> 20} MB.",
            "Check that it is a table, with one row a line.",
        )

    @contextmanager
    def _text(self, skip_lines: int) -> Iterator[io.TextIOWrapper]:
        # Arrow passes over a byte order mark too.
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with io.TextIOWrapper(self.stream(), encoding, "rareodds", newline="") as text:
            for _ in range(skip_lines):
                text.readline()
            yield text

    def _blocks(self) -> Iterator[str]:
        with self._text(self.dialect.skip_lines) as text:
            yield from iter(lambda: text.read(_BLOCK) + text.readline(MAX_LINE_BYTES), "")

    def _records(self, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row with the number of its first line."""
        dialect = self.dialect
        with self._text(dialect.skip_lines) as text:
            reader = dialect.reader(text, strict)
            line, row = dialect.skip_lines + 1, 1
            try:
                for cells in reader:
                    if len(cells) == len(dialect.header) or not dialect.is_no_row("".join(cells)):
                        yield line, cells
                        row += any(map(str.strip, cells))
                    line = dialect.skip_lines + reader.line_num + 1
            except csv.Error:
                raise InputError(
                    f"In {self.label}, at line {line}, a quote in row {row:,} never closes, or "
                    "closes in the middle of a cell.",
                    'Remove a stray quote, write one inside a quoted cell as "", or export the '
                    "file again if it was cut off.",
                ) from None

    def _undecoded(self, line: int) -> InputError:
        return InputError(
            f"In {self.label}, line {line} has bytes that don't belong to its encoding, "
            f"{self.encoding}.",
            f"Mend that line, or {NAME_ENCODING}",
        )
