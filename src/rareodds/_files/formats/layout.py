"""Where a table starts among the rows of a file, and the rows that are no data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._files.cells.conversion import as_strings, convert, infer, trimmed
from rareodds._files.cells.majority import is_number
from rareodds._files.formats.reader import FormatReader
from rareodds._files.options import ReadOptions
from rareodds._support.errors import InputError, quoted_list

#: A table's layout is judged by this many rows.
HEAD_ROWS = 200
# A repeated header or a row of totals is recognised by this many leading columns.
_CHECKED_COLUMNS = 20
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal|合計|总计|合计):?")
_DIGIT = re.compile(r"\d")
# Two cells that are one number if the comma between them separates thousands, or decimals.
_SPLIT_AT_THOUSANDS = re.compile(r"[-+(]?[$€£¥]?\d{1,3},\d{3}(\.\d+)?\)?")
_SPLIT_AT_DECIMALS = re.compile(r"[-+]?\d[\d.]*,\d+ ?[%€]?")


@dataclass(frozen=True)
class Layout:
    """Where a table starts, and its header's cells, which are empty if it has no header."""

    header: list[str]
    has_header: bool
    #: The rows above the header, or above the data if there is none.
    above: int


def find_layout(rows: Sequence[Sequence[str]], options: ReadOptions, display_name: str) -> Layout:
    """Pass over a title and blank rows, and tell a header from data."""
    widths = Counter(len(row) for row in rows if _count_filled(row))
    width = max(widths, key=lambda cells: (widths[cells], cells), default=0)
    if not width:
        raise InputError(f"{display_name} is empty.", "Give a table with a header and some rows.")
    start = next(index for index, row in enumerate(rows) if _count_filled(row))
    body = [row for row in rows[start + 1 :] if len(row) == width and _count_filled(row)]
    usual_filled = sorted(map(_count_filled, body))[len(body) // 2] if body else 0
    for index in range(start, len(rows)):
        row = rows[index]
        later = [
            cells for cells in rows[index + 1 :] if len(cells) == width and _count_filled(cells)
        ]
        holds_names = all(infer([cell]).kind in ("text", "empty") for cell in row[:50])
        # R leaves out the header cell of its row names, and some programs end each row with a
        # delimiter.
        if len(row) == width - 1 > 1 and holds_names and _count_filled(row) == len(row) and later:
            ends_in_delimiter = not any(later_row[-1].strip() for later_row in later)
            has_row_names = len({later_row[0] for later_row in later}) == len(later)
            if (
                (ends_in_delimiter or has_row_names)
                and options.header is not False
                and not _is_header(later[0], later[1:], False)
            ):
                return Layout([*row, ""] if ends_in_delimiter else ["", *row], True, index)
        is_full = len(row) == width and _count_filled(row) >= min(2, width, usual_filled or 1)
        is_header = is_full and _is_header(row, later, True)
        # A title has few cells, unless it is padded; and then a header follows it.
        is_title = 2 * _count_filled(row) <= width and any(
            _is_header(later_row, later[3:], False) for later_row in later[:3]
        )
        if (is_full and not is_title) or (
            len(row) == width and _count_filled(row) and index == len(rows) - 1
        ):
            has_header = (is_header or not later) if options.header is None else options.header
            if has_header:
                _refuse_second_header([cells[:50] for cells in later[:50]], display_name)
            return Layout(list(row) if has_header else [""] * width, has_header, index)
        if _count_filled(row) > max(2, width // 2) and not holds_names:
            break
    raise InputError(
        f"In {display_name}, line {start + 1} has {len(rows[start])} cell(s) where most have "
        f"{width}, and no header fits the rows.",
        "Mend the first lines, or name the delimiter with --delimiter.",
    )


def _is_header(row: Sequence[str], later: Sequence[Sequence[str]], in_doubt: bool) -> bool:
    """Whether text stands above numbers or dates. If no column tells, the answer is `in_doubt`."""
    typed_columns = 0
    # Columns of a few categories, of which this row's cell is none.
    unlike_columns = 0
    for index, cell in enumerate(row[:200]):
        below = [other[index] for other in later[:50]]
        cell_type = infer(below)
        if cell_type.kind not in ("text", "empty"):
            if cell_type.widened([cell]).kind == "text":
                return True
            typed_columns += 1
        elif len(below) >= 30 and len(set(below)) <= 5 and cell not in below:
            unlike_columns += 1
    # pandas numbers the columns that have no names.
    numbered = len(row) > 3 and list(row[:3]) == ["0", "1", "2"] and len(set(row)) == len(row)
    return in_doubt and (not typed_columns or (numbered and unlike_columns > 0))


def _count_filled(row: Sequence[str]) -> int:
    """Count the cells that are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def _refuse_second_header(rows: Sequence[Sequence[str]], display_name: str) -> None:
    """Refuse a first row that has words, and no value, above several columns of values."""
    kinds = (
        [infer(cells).kind for cells in zip(*part, strict=True)] for part in (rows[:1], rows[1:])
    )
    above = [first for first, rest in zip(*kinds, strict=False) if rest not in ("text", "empty")]
    if len(above) > 1 and "text" in above and set(above) <= {"text", "empty"}:
        raise InputError(
            f"In {display_name}, the row below the header is a second header, or a row of units: "
            f"{quoted_list(rows[0])}.",
            "Remove it, or the header above it.",
        )


def wrong_width(
    display_name: str, line: int, cells: Sequence[str], width: int, delimiter: str
) -> InputError:
    """Return the error for a row that has too few or too many cells."""
    problem = (
        f"In {display_name}, line {line} has {len(cells)} cell(s) where the table has {width} "
        f"column(s): {delimiter.join(cells)[:80]!r}."
    )
    numbers = _split_numbers(cells) if delimiter == "," and len(cells) > width else []
    if numbers:
        return InputError(
            f"{problem} If {numbers[0]!r} is one number, the cause is its comma, which has no "
            "quotes around it.",
            "Export the file with such numbers in quotes, with no thousands separators, or with "
            "another delimiter. Otherwise mend that line.",
        )
    return InputError(
        problem,
        "Mend that line. A cell that holds the delimiter needs quotes, and a short last line "
        "means that the file was cut off.",
    )


def _split_numbers(cells: Sequence[str]) -> list[str]:
    """Return the pairs of cells that may be one number with a comma, the likeliest first."""
    pairs = [f"{left.strip()},{right.rstrip()}" for left, right in pairwise(cells)]
    numbers = [
        p for p in pairs if _SPLIT_AT_THOUSANDS.fullmatch(p) or _SPLIT_AT_DECIMALS.fullmatch(p)
    ]
    return sorted(numbers, key=lambda p: (not _SPLIT_AT_THOUSANDS.fullmatch(p), "." not in p))


def first_row_with_split_number(rows: Sequence[Sequence[str]]) -> tuple[int, int] | None:
    """Return the first row that commas in numbers make wider than the header, and that width.

    If most rows are too wide, their header would pass for a title, or for one that R wrote.
    """
    start = next((index for index, row in enumerate(rows) if any(map(is_number, row[:50]))), 0)
    header = rows[start - 1] if start else []
    if len(header) < 2 or _count_filled(header) < len(header):
        return None
    body = [row for row in rows[start:] if _count_filled(row)]
    wide = [row for row in body if len(row) > len(header)]
    # Some programs end each row with a delimiter.
    if not any(row[-1].strip() for row in wide):
        return None
    numbers = [_split_numbers(row) for row in wide]
    if any(len(found) < len(row) - len(header) for row, found in zip(wide, numbers, strict=True)):
        return None
    # R starts each row with a name of its own, and writes no number as the 033 of 1,033.
    has_row_names = (
        all(len(row) == len(header) + 1 for row in body)
        and len({row[0] for row in body}) == len(body)
        and not (
            all(_SPLIT_AT_THOUSANDS.fullmatch(found[0]) for found in numbers)
            and any(",0" in found[0] for found in numbers)
        )
    )
    return None if has_row_names else (rows.index(wide[0]), len(header))


def line_of_name_above_numbers(lines: Sequence[str]) -> int | None:
    """Return the name's position if the lines are one name above numbers, perhaps with commas."""
    cells = [line.strip() for line in lines]
    first_number = next((index for index, cell in enumerate(cells) if is_number(cell)), 0)
    # Only a blank line tells a title from the name below it.
    starts = [i for i in range(first_number) if cells[i] and (i == 0 or not cells[i - 1])]
    starts = [i for i in starts if infer([cells[i]]).kind == "text"]
    if not starts or any(re.search(r"[,;|\t]", cells[i]) for i in starts):
        return None
    below = cells[starts[-1] + 1 :]
    are_numbers = all(is_number(cell) or infer([cell]).kind == "empty" for cell in below)
    return starts[-1] if are_numbers else None


def refuse_odd_rows(
    reader: FormatReader, columns: Sequence[pa.Array], start: int, is_last: bool
) -> None:
    """Refuse a repeated header among the rows from `start` on, or totals at the file's end."""
    pairs = zip(reader.header, columns[:_CHECKED_COLUMNS], strict=False)
    texts = [(name.strip(), cells) for name, cells in pairs if cells.type == pa.string()]
    if len(columns) < 2 or not texts or not len(columns[0]):
        return
    named = [(name, cells) for name, cells in texts if name]
    if len(named) > 1 and (row := _repeated_header(named)) is not None:
        raise InputError(
            f"In {reader.display_name}, {reader.place(start + row)} repeats the header.",
            "Remove it, or give the files that were joined as a folder or a glob.",
        )
    for _, cells in texts[:3] if is_last else ():
        total = _TOTAL.fullmatch((cells[-1].as_py() or "").strip().lower())
        if (
            total
            and 0 < pc.index(cells, cells[-1]).as_py() == len(cells) - 1
            and any(map(_ends_as_total, columns))
        ):
            raise InputError(
                f"In {reader.display_name}, {reader.place(start + len(cells) - 1)} is a row of "
                f"totals ({cells[-1].as_py()!r}).",
                "Remove it.",
            )


def _repeated_header(named: Sequence[tuple[str, pa.Array]]) -> int | None:
    """Return the first row that holds the columns' names, unless each is an ordinary value too."""
    first_name, first_cells = named[0]
    # A file that was appended may bring its byte order mark along.
    if not pc.any(pc.ends_with(first_cells, first_name)).as_py():
        return None
    holds_name = np.array(
        [
            pc.fill_null(pc.equal(pc.utf8_trim(cells, " \ufeff"), name), False)
            for name, cells in named
        ]
    )
    holds_all_names = holds_name.all(axis=0)
    ordinary = holds_name[:, ~holds_all_names].any(axis=1).all()
    return int(holds_all_names.argmax()) if holds_all_names.any() and not ordinary else None


def _ends_as_total(column: pa.Array) -> bool:
    """Whether the last cell is blank, or no less than the sum of those above it."""
    values = np.array(convert(as_strings(column), "float", ".")[0])
    blank = not (as_strings(column[-1:])[0].as_py() or "").strip()
    return blank or bool(values[-1] >= 0.99 * np.nansum(values[:-1]) > 0)


def are_rows(text: str, delimiter: str, width: int) -> bool:
    """Whether the lines that quotes have joined into one row each look like a row of their own."""
    rows = [line.split(delimiter) for line in text.splitlines()]
    if any(len(row) != width for row in rows):
        return False
    # Looking for a digit is far quicker, and rules out most prose.
    columns = [column for column in zip(*rows, strict=True) if all(map(_DIGIT.search, column))]
    numbers = sum(all(map(is_number, column)) for column in columns)
    # Prose may have as many delimiters on each of its lines, but not so many numbers too.
    return numbers * len(rows) > 3


def without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Drop the rows that have nothing in any cell."""
    blank = None
    for column in map(batch.column, range(batch.num_columns)):
        empty = pc.is_null(column)
        if pa.types.is_string(column.type):
            empty = pc.is_null(trimmed(column))
        blank = empty if blank is None else pc.and_(blank, empty)
        if not pc.any(blank).as_py():
            return batch
    return batch.filter(pc.invert(blank))
