"""How a text table is written, from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from rareodds._core.errors import InputError
from rareodds._core.labels import unquoted
from rareodds._files.cells import infer
from rareodds._files.layout import HEAD_ROWS, find_layout
from rareodds._files.options import MAX_LINE_BYTES, ReadOptions

# The detector tries each dialect on all that it is given.
_SAMPLE = 30_000
# The share of a table's first rows that have its width, whatever titles stand above it.
_MOSTLY = 0.6
# What may follow a closing quote. DOS ends a file with the last.
_BLANKS = " \t\x1a"
_ATTRIBUTE = re.compile(r"""(?im)^\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\{?)""")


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
        cell = rf"(?:{q}(?:[^{q}\r\n]|{q}{q})*{q}{self._padding}*|[^{q}{ends}][^{ends}]*)?"
        return rf"\A{cell}(?:[{ends}]{cell})*\z"

    @property
    def quotation(self) -> re.Pattern[str]:
        """Finds a cell such as `"Hi" she said`, whose quotes are part of its text."""
        q, ends = self.quote, self._cell_ends
        words, rest = rf"{q}[^{q}\\{ends}]+{q}", rf"(?!{q})[^{ends}]*[^{_BLANKS}{q}{ends}]"
        return re.compile(rf"(?<![^{ends}]){words}{rest}{self._padding}*(?![^{ends}])")

    @property
    def _cell_ends(self) -> str:
        return rf"\x{ord(self.delimiter):02x}\r\n"

    @property
    def _padding(self) -> str:
        return f"[{_BLANKS.replace(self.delimiter, '')}]"

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        """Python's parser, which is slower than Arrow's but knows each row's line."""
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
        q = self.quote
        requote = partial(self.quotation.sub, lambda cell: q + cell[0].replace(q, q + q) + q)
        if self.nominal is not None:
            lines = ("\n" if line.lstrip().startswith("%") else line for line in lines)
        if strict:
            # Blanks after a closing quote are no fault, and move no cell.
            unpad = partial(re.compile(rf"{q}{self._padding}+(?![^{self._cell_ends}])").sub, q)
            lines = (unpad(line) if q in line else line for line in lines)
        lines = (requote(line) if q in line else line for line in lines)
        lines = (line.strip() + "\n" for line in lines) if self.aligned else lines
        if self.escape:
            # Only a quote, the delimiter and itself are escaped. C:\new and \N stay as they are.
            literal = re.compile(rf"(\\[\\'\"{re.escape(self.delimiter)}])|\\")
            lines = (literal.sub(lambda m: m[1] or "\\\\", line) for line in lines)
        marks: Any = {"delimiter": self.delimiter, "quotechar": q, "escapechar": self.escape}
        return csv.reader(lines, skipinitialspace=self.aligned, strict=strict, **marks)

    def is_no_row(self, line: str) -> bool:
        """Whether a line of the wrong width is blank, or a code fence."""
        return not line.strip(f' \t\r\n"`\x1a{self.delimiter}')


def find_dialect(head: str, options: ReadOptions, label: str) -> CsvDialect:
    """Judge by the start of the text."""
    if _ATTRIBUTE.search(head) and re.search(r"(?im)^\s*@relation\b", head):
        return _arff(head, label)
    lines = io.StringIO(head, newline="").readlines()
    escaped = (line for line in lines[HEAD_ROWS:] if '\\"' in line)
    dialect = _marks([*lines[:HEAD_ROWS], *islice(escaped, 20)], options.delimiter)
    reader = dialect.reader(lines)
    records = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
    layout = find_layout([row for row, _ in records], options, label)
    above = records[: layout.above + layout.has_header]
    return replace(dialect, header=tuple(layout.header), skip_lines=above[-1][1] if above else 0)


def _marks(lines: list[str], delimiter: str | None) -> CsvDialect:
    """The detector names the delimiter. Quoting is the standard's, unless another fits better."""
    sample, given = "".join(lines), delimiter
    if delimiter is None:
        import clevercsv

        # It would take some apostrophes and backslashes for quoting, and then miss the delimiter.
        found = clevercsv.Detector().detect(re.sub(r"['\\\0]", "", sample[:_SAMPLE]), ",;\t|")
        delimiter = getattr(found, "delimiter", "") or ","
    usual = CsvDialect(delimiter)
    candidates = [usual]
    if '\\"' in sample:
        candidates.append(replace(usual, escape="\\"))
    if f"{delimiter}'" in sample or "\n'" in sample:
        candidates.append(replace(usual, quote="'"))
    if f'{delimiter} "' in sample:
        candidates.append(replace(usual, aligned=True))
    doubtful = given is None and _regularity(usual, lines) < _MOSTLY
    if given == " " or (doubtful and infer([line.strip() for line in lines[1:]]).kind == "text"):
        candidates += [CsvDialect(" "), CsvDialect(" ", aligned=True)]
    best = max(candidates, key=lambda dialect: _regularity(dialect, lines))
    # The cells of a single column may hold any mark, but then its name doesn't. A title doesn't
    # either, but has regular rows below it.
    single = doubtful and best == usual and delimiter not in "".join(lines[:1])
    return CsvDialect() if single and _regularity(usual, lines[-4:]) < _MOSTLY else best


def _regularity(dialect: CsvDialect, lines: list[str]) -> float:
    """The share of the rows that have the usual width. Any after a stray quote count as odd."""
    widths: Counter[int] = Counter()
    reader, odd = dialect.reader(lines, strict=True), 0
    try:
        widths.update(len(row) for row in reader if any(row))
    except csv.Error:
        odd = len(lines) - reader.line_num + 1
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    share = count / (widths.total() + odd or 1)
    # One column of words, or of times, has some rows of two parts too.
    doubtful = dialect.delimiter == " " and share < (1 if width == 2 else _MOSTLY)
    return 0.0 if width < 2 or doubtful else share


def _arff(head: str, label: str) -> CsvDialect:
    data = re.search(r"(?im)^[ \t]*@data\b.*\n?(\s*%.*\n)*", head)
    if data is None or head[data.end() :].lstrip().startswith("{"):
        raise InputError(
            f"{label} is ARFF that is sparse, or that has no @data.",
            "Export it as dense ARFF or CSV.",
        )
    attributes = [(unquoted(n).strip('"'), b) for n, b in _ATTRIBUTE.findall(head[: data.start()])]
    return CsvDialect(
        quote="'" if re.search(r"(?m)(^|, ?)'", head[data.end() :]) else '"',
        escape="\\" if "\\" in head[data.end() :] else None,
        aligned=bool(re.search(r""", ['"]""", head[data.end() :])),
        header=tuple(name for name, _ in attributes),
        skip_lines=head[: data.end()].count("\n"),
        nominal=tuple(name for name, brace in attributes if brace),
    )
