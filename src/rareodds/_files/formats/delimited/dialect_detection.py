"""Detecting how a text table is written, from its first lines."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from rareodds._core.label_counts import unquoted
from rareodds._files.cells.conversion import infer
from rareodds._files.formats.delimited.dialect import WORD_APOSTROPHE, CsvDialect
from rareodds._files.formats.layout import (
    HEAD_ROWS,
    find_layout,
    first_row_with_split_number,
    line_of_name_above_numbers,
    wrong_width,
)
from rareodds._files.options import ReadOptions
from rareodds._support.errors import InputError

# The detector tries each dialect on all that it is given, so it is given only this much.
_SAMPLE_CHARACTERS = 30_000
# At least this share of a table's first rows have its width, even with titles above it.
_LEAST_REGULAR_SHARE = 0.6
# Of the lines below the first rows, so many are looked at that hold a telling mark.
_LATE_LINES = 20
_ATTRIBUTE = re.compile(r"""(?im)^\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\{?)""")


def find_dialect(head: str, options: ReadOptions, display_name: str) -> CsvDialect:
    """Return the dialect and the header that the start of the text shows."""
    if _ATTRIBUTE.search(head) and re.search(r"(?im)^\s*@relation\b", head):
        return _arff_dialect(head, display_name)
    lines = io.StringIO(head, newline="").readlines()
    dialect = _marks_between_cells(lines, options.delimiter)
    reader = dialect.reader(lines[dialect.skip_lines :])
    rows, last_lines = [], [dialect.skip_lines]
    for row in islice(reader, HEAD_ROWS):
        rows.append(row)
        last_lines.append(dialect.skip_lines + reader.line_num)
    may_split_numbers = dialect.delimiter == "," and options.header is not False
    if may_split_numbers and (split := first_row_with_split_number(rows)):
        index, width = split
        raise wrong_width(display_name, last_lines[index] + 1, rows[index], width, ",")
    layout = find_layout(rows, options, display_name)
    skip_lines = last_lines[layout.above + layout.has_header]
    return replace(dialect, header=tuple(layout.header), skip_lines=skip_lines)


def _marks_between_cells(all_lines: list[str], users_delimiter: str | None) -> CsvDialect:
    """Return the delimiter, the quoting, and whether the columns are aligned.

    Its `skip_lines` counts the titles that these marks have already shown to be none of the table.
    """
    with_commas = _sample(all_lines, ",")
    if users_delimiter is None and any("," in line for line in with_commas):
        name_line = line_of_name_above_numbers(with_commas)
        if name_line is not None:
            # Any delimiter will do that no number holds.
            return CsvDialect(";", skip_lines=name_line)
    lines = _sample(all_lines, '\\"', "\\'")
    delimiter = users_delimiter or _detect_delimiter("".join(lines))
    detected = _detect_quoting(lines, delimiter)
    lines = lines[detected.skip_lines :]

    # CleverCSV knows nothing of aligned columns, and would split any prose at its spaces.
    candidates = [detected]
    if any(f"{delimiter} {detected.quote}" in line for line in lines):
        aligned = replace(detected, aligned=True)
        candidates = [aligned, detected] if detected.quote == "'" else [detected, aligned]
    doubtful = users_delimiter is None and _regularity(detected, lines) < _LEAST_REGULAR_SHARE
    if users_delimiter == " " or (
        doubtful and infer([line.strip() for line in lines[1:]]).kind == "text"
    ):
        spaced = replace(detected, delimiter=" ")
        candidates += [spaced, replace(spaced, aligned=True)]
    best = max(candidates, key=lambda dialect: _regularity(dialect, lines))

    # The cells of a single column may hold any mark, but then its name doesn't. A title doesn't
    # either, but has regular rows below it.
    is_single_column = (
        doubtful
        and best == detected
        and delimiter not in "".join(lines[:1])
        and _regularity(detected, lines[-4:]) < _LEAST_REGULAR_SHARE
    )
    return replace(best, delimiter=",") if is_single_column else best


def _sample(lines: list[str], *marks: str) -> list[str]:
    """Return the first lines, and a few later ones that hold one of these marks."""
    late = (line for line in lines[HEAD_ROWS:] if any(map(line.__contains__, marks)))
    return [*lines[:HEAD_ROWS], *islice(late, _LATE_LINES)]


def _detect_delimiter(sample: str) -> str:
    import clevercsv

    # It would take some apostrophes and backslashes for quoting, and then miss the delimiter.
    sample = re.sub(r"['\\\0]", "", sample[:_SAMPLE_CHARACTERS])
    detected = clevercsv.Detector().detect(sample, ",;\t|")
    return getattr(detected, "delimiter", "") or ","


def _detect_quoting(lines: list[str], delimiter: str) -> CsvDialect:
    """Return the quote and the escape with which CleverCSV finds the rows most consistent.

    Its detector would also choose marks that no writer uses, so it only scores our candidates.
    """
    header_line = _line_of_single_quoted_names(lines, delimiter)
    titles = header_line or 0
    lines = lines[titles:]
    sample, ends = "".join(lines), rf"\r\n{re.escape(delimiter)}"
    if header_line is not None:
        quotes = ["'"]
    elif re.search(rf"(?<![^{ends}])'[^{ends}]*(?<!')[{ends}]", sample):
        # Single quotes may enclose a delimiter. If they never do, as in '-1', they are text.
        quotes = ['"', "'"]
    else:
        quotes = ['"']
    candidates = [
        CsvDialect(delimiter, quote, escape, skip_lines=titles)
        for quote in quotes
        for escape in (None, "\\")
        if escape is None or escape + quote in sample
    ]
    if len(candidates) == 1:
        return candidates[0]
    usual_rows = sum(1 for _ in candidates[0].reader(lines))
    # Among equals the first wins, which is the more usual.
    return max(candidates, key=lambda dialect: _consistency(dialect, lines, usual_rows))


def _consistency(dialect: CsvDialect, lines: list[str], usual_rows: int) -> float:
    """Return CleverCSV's score of how alike the rows are, or 0 if a quote is stray."""
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    # CleverCSV forgives a stray quote, for which the file would then be refused.
    reader, row_ends = dialect.reader(lines, strict=True), [0]
    try:
        for _ in reader:
            row_ends.append(reader.line_num)
    except csv.Error:
        # The sample of a longer file may end inside a quoted cell.
        is_cut = reader.line_num == len(lines) >= HEAD_ROWS - dialect.skip_lines
        if not is_cut:
            return 0.0
    # It would take an apostrophe inside a word for a quote.
    sample = WORD_APOSTROPHE.sub("", "".join(lines[: row_ends[-1]]).replace("\0", ""))
    marks = SimpleDialect(dialect.delimiter, dialect.quote, dialect.escape or "")
    # The score sums over rows, which would reward breaking up a cell of several lines.
    # It is rounded so that equal scores stay equal.
    return round(pattern_score(sample, marks) / max(len(row_ends) - 1, usual_rows), 9)


def _line_of_single_quoted_names(lines: list[str], delimiter: str) -> int | None:
    """Return the header's position among the lines, if single quotes enclose all its names."""
    d = re.escape(delimiter)
    name = rf"'(?:[^']|''|{WORD_APOSTROPHE.pattern})*'"
    names = re.compile(rf"{d}?{name}(?:{d} ?{name})*{d}?")
    widest_title = 0
    for index, line in enumerate(lines):
        width = sum(bool(cell.strip()) for cell in line.split(delimiter))
        # One quoted cell above wider rows is a title.
        is_title = width == 1 and all(delimiter in last for last in lines[-2:])
        if width > widest_title and not is_title and names.fullmatch(line.strip()):
            return index
        widest_title = max(widest_title, width)
    return None


def _regularity(dialect: CsvDialect, lines: list[str]) -> float:
    """Return the share of the rows that have the usual width. None after a stray quote does."""
    widths: Counter[int] = Counter()
    reader, unparsed_lines = dialect.reader(lines, strict=True), 0
    try:
        widths.update(len(row) for row in reader if any(row))
    except csv.Error:
        unparsed_lines = len(lines) - reader.line_num + 1
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    share = count / (widths.total() + unparsed_lines or 1)
    # One column of words, or of times, has some rows of two parts too.
    doubtful = dialect.delimiter == " " and share < (1 if width == 2 else _LEAST_REGULAR_SHARE)
    return 0.0 if width < 2 or doubtful else share


def _arff_dialect(head: str, display_name: str) -> CsvDialect:
    """Return the dialect and the columns that the header of an ARFF or KEEL file declares."""
    data = re.search(r"(?im)^[ \t]*@data\b.*\n?(\s*%.*\n)*", head)
    if data is None or head[data.end() :].lstrip().startswith("{"):
        raise InputError(
            f"{display_name} is ARFF that is sparse, or that has no @data.",
            "Export it as dense ARFF or CSV.",
        )
    attributes = [
        (unquoted(name).strip('"'), brace)
        for name, brace in _ATTRIBUTE.findall(head[: data.start()])
    ]
    if not attributes:
        raise InputError(
            f"{display_name} is ARFF, but it declares no column.",
            "Give each column a line such as '@attribute amount numeric', above @data.",
        )
    return CsvDialect(
        quote="'" if re.search(r"(?m)(^|, ?)'", head[data.end() :]) else '"',
        escape="\\" if "\\" in head[data.end() :] else None,
        aligned=bool(re.search(r""", ['"]""", head[data.end() :])),
        header=tuple(name for name, _ in attributes),
        skip_lines=head[: data.end()].count("\n"),
        nominal=tuple(name for name, brace in attributes if brace),
    )
