"""The marks with which a text table is written, and Python's parser for them."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, tee
from typing import Any

from rareodds._files.limits import MAX_LINE_BYTES

# These may follow a closing quote. The last one is how DOS ends a file.
_BLANKS = " \t\x1a"
#: An apostrophe inside a word, as in O'Brien.
WORD_APOSTROPHE = re.compile(r"(?<=\w)'(?=\w)")


@dataclass(frozen=True)
class CsvDialect:
    """How to parse a text table."""

    delimiter: str = ","
    quote: str = '"'
    escape: str | None = None
    header: tuple[str, ...] = ()
    #: The lines before the first row of data.
    skip_lines: int = 0
    #: Whether spaces before a cell are passed over, as in aligned columns.
    aligned: bool = False
    #: In ARFF and KEEL, the columns that are categories. None for any other file.
    nominal: tuple[str, ...] | None = None

    @property
    def one_line_cells(self) -> str:
        """A pattern for lines in which every quoted cell is closed, and ends there."""
        q, ends = self.quote, self._cell_ends
        quoted = rf"{q}(?:[^{q}\r\n]|{q}{q})*{q}{self._padding}*"
        unquoted = rf"[^{q}{ends}][^{ends}]*"
        cell = f"(?:{quoted}|{unquoted})?"
        return rf"\A{cell}(?:[{ends}]{cell})*\z"

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        """Return Python's parser, which is slower than Arrow's but knows each row's line.

        If `strict`, a stray quote raises `csv.Error`.
        """
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
        if self.nominal is not None:
            lines = ("\n" if line.lstrip().startswith("%") else line for line in lines)
        if strict:
            # Blanks after a closing quote are no fault, and move no cell.
            padded = self._padded_quote
            lines = (padded.sub(self.quote, line) if self.quote in line else line for line in lines)
        if self.quote == "'":
            lines = self._with_apostrophes_doubled(lines)
        lines = self._with_quotations_quoted(lines)
        if self.aligned:
            lines = (line.strip() + "\n" for line in lines)
        if self.escape:
            lines = self._with_plain_backslashes_escaped(lines)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.aligned,
            strict=strict,
        )

    def rows(self, lines: Iterable[str], strict: bool) -> Iterator[tuple[list[str], int]]:
        """Yield each row's cells, and the number of lines that it takes."""
        lines, same_lines = tee(lines)
        reader, lines_read, padded = self.reader(lines, strict), 0, self._padded_quote
        for cells in reader:
            row_lines = list(islice(same_lines, reader.line_num - lines_read))
            lines_read = reader.line_num
            # The strict parser drops blanks after a quote even inside a cell, where they are text.
            lost_blanks = strict and padded.search("".join(row_lines))
            yield next(self.reader(row_lines)) if lost_blanks else cells, len(row_lines)

    def is_no_row(self, line: str) -> bool:
        """Whether a line of the wrong width can be skipped, because it is blank or a code fence."""
        return not line.strip(f' \t\r\n"`\x1a{self.delimiter}')

    def _with_quotations_quoted(self, lines: Iterable[str]) -> Iterator[str]:
        """Quote the cells that merely start with a quotation, so that they keep its marks."""
        q, ends = self.quote, self._cell_ends
        # As in: "Hi" she said
        then_text = rf"{q}[^{q}\\{ends}]+{q}(?!{q})[^{ends}]*[^{_BLANKS}{q}{ends}]"
        # As in: "Hi" and "Bye". The blanks tell it from "a "b" c", whose inner quotes are stray.
        quotation = rf"{q}(?! )[^{q}\\{ends}]+(?<! ){q}"
        several = rf"{quotation}(?:[^{q}{ends}]+(?<= ){quotation})+"
        cell = re.compile(rf"(?<![^{ends}])(?:{then_text}|{several}){self._padding}*(?![^{ends}])")

        def quoted(match: re.Match[str]) -> str:
            return q + match[0].replace(q, q + q) + q

        return (cell.sub(quoted, line) if q in line else line for line in lines)

    def _with_apostrophes_doubled(self, lines: Iterable[str]) -> Iterator[str]:
        """Double the apostrophe of a cell such as 'O'Brien', as its writer should have done."""
        ends = self._cell_ends
        cell = re.compile(rf"(?<![^{ends}])'(?:[^']|{WORD_APOSTROPHE.pattern})*'(?![^{ends}])")

        def doubled(match: re.Match[str]) -> str:
            return WORD_APOSTROPHE.sub("''", match[0])

        return (cell.sub(doubled, line) for line in lines)

    def _with_plain_backslashes_escaped(self, lines: Iterable[str]) -> Iterator[str]:
        r"""Keep the backslashes of C:\new and \N, which escape no quote, delimiter or backslash."""
        backslash = re.compile(rf"(\\[\\'\"{re.escape(self.delimiter)}])|\\")
        return (backslash.sub(lambda match: match[1] or "\\\\", line) for line in lines)

    @property
    def _padded_quote(self) -> re.Pattern[str]:
        return re.compile(rf"{self.quote}{self._padding}+(?![^{self._cell_ends}])")

    @property
    def _cell_ends(self) -> str:
        return rf"\x{ord(self.delimiter):02x}\r\n"

    @property
    def _padding(self) -> str:
        return f"[{_BLANKS.replace(self.delimiter, '')}]"
