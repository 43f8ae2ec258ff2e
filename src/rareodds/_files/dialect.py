"""Finding a text table's encoding, delimiter and header from its first lines."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import charset_normalizer

from rareodds._core.errors import InputError
from rareodds._files.cells import infer
from rareodds._files.options import MAX_COLUMNS, MAX_LINE_BYTES, ReadOptions

# Where two fit equally, the earlier wins: in 1,5;2,5 the commas are decimal marks.
_DELIMITERS = ("\t", ";", "|", ",")
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp932"]
_ROWS = 200


@dataclass(frozen=True)
class Layout:
    """Where a table starts, and its header cells; empty ones if it has no header."""

    header: list[str]
    has_header: bool
    #: The rows above the header, or above the data if there is none.
    above: int


@dataclass(frozen=True)
class CsvDialect:
    """How to parse a text table."""

    encoding: str
    delimiter: str
    layout: Layout
    #: The physical lines before the first row of data.
    skip_lines: int


def find_encoding(blocks: Iterable[bytes], options: ReadOptions, label: str) -> str:
    """Judge by the first block that is not plain ASCII, wherever in the file that is."""
    if options.encoding is not None:
        try:
            return codecs.lookup(options.encoding).name
        except LookupError:
            raise InputError(
                f"There is no encoding {options.encoding!r}.", "Try utf-8, utf-16, cp1252 or cp932."
            ) from None
    telling = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    if b"\0" in telling:
        telling = telling[: 1 << 16]
    else:
        lines = telling.splitlines(keepends=True)
        telling = b"".join(islice((line for line in lines if not line.isascii()), 500))
        try:
            # Valid UTF-8 is next to never anything else, however few its bytes.
            codecs.getincrementaldecoder("utf-8")().decode(telling)
            return "utf-8"
        except UnicodeDecodeError:
            pass
    match = charset_normalizer.from_bytes(telling, cp_isolation=_ENCODINGS, threshold=0.9).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{label} is not text in UTF-8, UTF-16, Windows-1252 or Shift_JIS, nor a format that "
            "can be read.",
            "Give a CSV, Parquet, JSON Lines or xlsx file, or name its encoding with --encoding.",
        )
    return codecs.lookup(match.encoding).name


def sniff(head: bytes, whole: bool, encoding: str, options: ReadOptions, label: str) -> CsvDialect:
    """Choose the delimiter that gives the most regular table."""
    text = codecs.getincrementaldecoder(encoding)("replace").decode(head).removeprefix("\ufeff")
    lines = io.StringIO(text, newline="").readlines()
    if not whole and len(lines) < 2:
        raise too_long(label)
    lines = lines if whole else lines[:-1]
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
    hint = lines[0].strip() if lines else ""
    named = hint[4] if len(hint) == 5 and hint.startswith("sep=") else None
    given = options.delimiter or named
    candidates = [given] if given else _DELIMITERS
    parsed = {mark: list(islice(_records(lines, mark), _ROWS)) for mark in candidates}
    delimiter = max(candidates, key=lambda mark: _regularity([row for row, _ in parsed[mark]]))
    delimiter = given or (delimiter if _regularity([r for r, _ in parsed[delimiter]]) else ",")
    records = parsed.get(delimiter) or []
    layout = find_layout([row for row, _ in records], options, label)
    last = layout.above + layout.has_header
    return CsvDialect(encoding, delimiter, layout, records[last - 1][1] if last else 0)


def too_long(label: str) -> InputError:
    """Describe a line beyond the limit."""
    return InputError(
        f"{label} has a line of more than {MAX_LINE_BYTES >> 20} MB, or a quote that never closes.",
        "Check that it is a table, with one row a line.",
    )


def _records(lines: list[str], delimiter: str) -> Iterator[tuple[list[str], int]]:
    reader = csv.reader(lines, delimiter=delimiter)
    return ((row, reader.line_num) for row in reader)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, float]:
    widths = Counter(len(row) for row in rows if _filled(row))
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))
    return width, count / max(widths.total(), 1)


def _regularity(rows: Sequence[Sequence[str]]) -> float:
    width, share = _usual_width(rows)
    return share if width > 1 else 0.0


def find_layout(rows: Sequence[Sequence[str]], options: ReadOptions, label: str) -> Layout:
    """Pass over a title and blank rows, and tell a header from data."""
    width, _ = _usual_width(rows)
    if not width:
        raise InputError(f"{label} is empty.", "Give a table with a header and some rows.")
    refuse_width(width, label)
    start = next(at for at, row in enumerate(rows) if _filled(row))
    body = [row for row in rows[start + 1 :] if len(row) == width and _filled(row)]
    usual = sorted(map(_filled, body))[len(body) // 2] if body else 0
    for at in range(start, min(len(rows), start + 20)):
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


def refuse_width(width: int, label: str) -> None:
    """Refuse more columns than the limit."""
    if width > MAX_COLUMNS:
        raise InputError(
            f"{label} has {width:,} columns, and the limit is {MAX_COLUMNS:,}.",
            "Check the delimiter, or pass a sparse matrix in Python.",
        )
