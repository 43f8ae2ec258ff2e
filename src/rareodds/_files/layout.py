"""Where a table starts among the rows of a file, and the rows that are no data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.errors import InputError, listed
from rareodds._files.cells import convert, infer, spelled
from rareodds._files.odd_cells import is_number
from rareodds._files.options import ReadOptions
from rareodds._files.sources import Source

#: The rows by which a layout is judged.
HEAD_ROWS = 200
#: The first columns, by which a repeated header or a row of totals is told.
TELLING_COLUMNS = 20
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal|合計|总计|合计):?")


@dataclass(frozen=True)
class Layout:
    """Where a table starts, and its header cells; empty ones if it has no header."""

    header: list[str]
    has_header: bool
    #: The rows above the header, or above the data if there is none.
    above: int


def find_layout(rows: Sequence[Sequence[str]], options: ReadOptions, label: str) -> Layout:
    """Pass over a title and blank rows, and tell a header from data."""
    widths = Counter(len(row) for row in rows if _filled(row))
    width = max(widths, key=lambda each: (widths[each], each), default=0)
    if not width:
        raise InputError(f"{label} is empty.", "Give a table with a header and some rows.")
    start = next(at for at, row in enumerate(rows) if _filled(row))
    body = [row for row in rows[start + 1 :] if len(row) == width and _filled(row)]
    usual = sorted(map(_filled, body))[len(body) // 2] if body else 0
    for at in range(start, len(rows)):
        row, later = rows[at], [r for r in rows[at + 1 :] if len(r) == width and _filled(r)]
        names = all(infer([cell]).kind in ("text", "empty") for cell in row[:50])
        # R leaves out the header cell of its row names, and some programs end each row with a
        # delimiter.
        if len(row) == width - 1 > 1 and names and _filled(row) == len(row) and later:
            trailing = not any(r[-1].strip() for r in later)
            labelled = trailing or len({r[0] for r in later}) == len(later)
            if (
                labelled
                and options.header is not False
                and not _is_header(later[0], later[1:], False)
            ):
                return Layout([*row, ""] if trailing else ["", *row], True, at)
        full = len(row) == width and _filled(row) >= min(2, width, usual or 1)
        is_header = full and _is_header(row, later, True)
        # A title has few cells, unless it is padded; and then a header follows it.
        titled = 2 * _filled(row) <= width and any(
            _is_header(r, later[3:], False) for r in later[:3]
        )
        if (full and not titled) or (len(row) == width and _filled(row) and at == len(rows) - 1):
            has_header = (is_header or not later) if options.header is None else options.header
            if has_header:
                _refuse_second_header([each[:50] for each in later[:50]], label)
            return Layout(list(row) if has_header else [""] * width, has_header, at)
        if _filled(row) > max(2, width // 2) and not names:
            break
    raise InputError(
        f"In {label}, line {start + 1} has {len(rows[start])} cell(s) where most have {width}, "
        "and no header fits the rows.",
        "Mend the first lines, or name the delimiter with --delimiter.",
    )


def _is_header(row: Sequence[str], later: Sequence[Sequence[str]], in_doubt: bool) -> bool:
    """Whether text stands above numbers or dates. If no column tells, the answer is `in_doubt`."""
    typed = odd = 0
    for at, cell in enumerate(row[:200]):
        below = [other[at] for other in later[:50]]
        reading = infer(below)
        if reading.kind not in ("text", "empty"):
            if reading.widened([cell]).kind == "text":
                return True
            typed += 1
        elif len(below) >= 30 and len(set(below)) <= 5 and cell not in below:
            odd += 1
    # pandas numbers the columns that have no names.
    numbered = len(row) > 3 and list(row[:3]) == ["0", "1", "2"] and len(set(row)) == len(row)
    return in_doubt and (not typed or (numbered and odd > 0))


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _refuse_second_header(rows: Sequence[Sequence[str]], label: str) -> None:
    """The first row has words, and no value, above several columns of numbers or dates."""
    kinds = (
        [infer(cells).kind for cells in zip(*part, strict=True)] for part in (rows[:1], rows[1:])
    )
    above = [first for first, rest in zip(*kinds, strict=False) if rest not in ("text", "empty")]
    if len(above) > 1 and "text" in above and set(above) <= {"text", "empty"}:
        raise InputError(
            f"In {label}, the row below the header is a second header, or a row of units: "
            f"{listed(rows[0])}.",
            "Remove it, or the header above it.",
        )


def refuse_odd_rows(source: Source, columns: Sequence[pa.Array], start: int, is_last: bool) -> None:
    """Name a repeated header among the rows from `start` on, or totals at the file's end."""
    pairs = zip(source.header, columns[:TELLING_COLUMNS], strict=False)
    texts = [(name.strip(), cells) for name, cells in pairs if cells.type == pa.string()]
    if len(columns) < 2 or not texts or not len(columns[0]):
        return
    named = [(name, cells) for name, cells in texts if name]
    if len(named) > 1 and (row := _repeated_header(named)) is not None:
        raise InputError(
            f"In {source.label}, {source.place(start + row)} repeats the header.",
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
                f"In {source.label}, {source.place(start + len(cells) - 1)} is a row of totals "
                f"({cells[-1].as_py()!r}).",
                "Remove it.",
            )


def _repeated_header(named: Sequence[tuple[str, pa.Array]]) -> int | None:
    """The first row that holds the columns' names, unless each is an ordinary value too."""
    first_name, first_cells = named[0]
    # A file that was appended may bring its byte order mark along.
    if not pc.any(pc.ends_with(first_cells, first_name)).as_py():
        return None
    holds = np.array(
        [
            pc.fill_null(pc.equal(pc.utf8_trim(cells, " \ufeff"), name), False)
            for name, cells in named
        ]
    )
    whole = holds.all(axis=0)
    ordinary = holds[:, ~whole].any(axis=1).all()
    return int(whole.argmax()) if whole.any() and not ordinary else None


def _ends_as_total(column: pa.Array) -> bool:
    """Whether the last cell is blank, or no less than the sum of those above it."""
    values = np.array(convert(spelled(column), "float", ".")[0])
    blank = not (spelled(column[-1:])[0].as_py() or "").strip()
    return blank or bool(values[-1] >= 0.99 * np.nansum(values[:-1]) > 0)


def are_rows(text: str, delimiter: str, width: int) -> bool:
    """Whether the lines of what quotes make one row each look like a row, numbers and all."""
    rows = [line.split(delimiter) for line in text.splitlines()]
    if any(len(row) != width for row in rows):
        return False
    numbers = sum(all(map(is_number, column)) for column in zip(*rows, strict=True))
    # Prose may have as many delimiters on each of its lines, but not so many numbers too.
    return numbers * len(rows) > 3


def without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Drop the rows that have nothing in any cell."""
    blank = None
    for column in map(batch.column, range(batch.num_columns)):
        empty = pc.is_null(column)
        if pa.types.is_string(column.type):
            empty = pc.fill_null(pc.equal(pc.utf8_trim_whitespace(column), ""), True)
        blank = empty if blank is None else pc.and_(blank, empty)
        if not pc.any(blank).as_py():
            return batch
    return batch.filter(pc.invert(blank))
