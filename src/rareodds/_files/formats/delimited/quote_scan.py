"""A quick check of a text table's quotes, on its bytes, before Arrow parses it.

Arrow lets a stray quote run on in silence, and Python's parser is too slow for every file.
"""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rareodds._files.formats.delimited.dialect import CsvDialect
from rareodds._files.formats.layout import are_rows
from rareodds._files.limits import MAX_LINE_BYTES

#: Arrow parses the first two as they are. Doubtful text needs Python's parser.
Verdict = Literal["one line a row", "line breaks in cells", "doubtful"]
#: One bit for each byte of a block, so that one operation deals with 64 bytes.
Bits = NDArray[np.uint64]


@dataclass(frozen=True)
class _Marks:
    """Where the bytes that give a block its structure are."""

    quotes: Bits
    delimiters: Bits
    line_feeds: Bits
    #: Line feeds and carriage returns.
    breaks: Bits
    #: All from an opening quote up to the byte before the closing one.
    quoted: Bits

    @classmethod
    def of(cls, block: bytes, dialect: CsvDialect) -> "_Marks":
        codes = np.frombuffer(block, np.uint8)
        quotes, delimiters, line_feeds, returns = (
            _bits(codes == ord(mark)) for mark in (dialect.quote, dialect.delimiter, "\n", "\r")
        )
        quoted = _after_an_odd_number(quotes)
        return cls(quotes, delimiters, line_feeds, line_feeds | returns, quoted)


def scan(chunks: Iterable[bytes], dialect: CsvDialect) -> Verdict:
    """Judge the rows of a table, which come as UTF-8 in chunks that may end anywhere."""
    verdict: Verdict = "one line a row"
    open_row = b""
    for lines in _in_whole_lines(chunks):
        block, open_row = open_row + lines, b""
        has_comment = dialect.nominal is not None and b"%" in block
        if has_comment or len(block) > 2 * MAX_LINE_BYTES or not _is_utf8(block):
            return "doubtful"
        if dialect.quote.encode() not in block:
            continue
        marks = _Marks.of(block, dialect)
        if not _quotes_are_standard(marks):
            # Arrow also copes with `5" wide`, and with blanks after a closing quote.
            if not pc.match_substring_regex(pa.scalar(block), dialect.one_line_cells).as_py():
                return "doubtful"
        elif (marks.breaks & marks.quoted).any():
            verdict = "line breaks in cells"
            row_bounds = np.append(0, _positions(marks.breaks & ~marks.quoted) + 1)
            # A row whose quote is still open is judged with the next block.
            open_row = block[row_bounds[-1] :]
            if _quotes_join_rows(block, marks, row_bounds, dialect):
                return "doubtful"
    return "doubtful" if open_row else verdict


def _in_whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the same bytes in blocks that end with a line break, unless a line is far too long."""
    rest = b""
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r") + 1
        if end or len(rest) > 2 * MAX_LINE_BYTES:
            yield rest + memoryview(chunk)[:end]
            rest = b""
        rest += chunk[end:]
    yield rest + b"\n"


def _is_utf8(block: bytes) -> bool:
    try:
        return block.isascii() or bool(block.decode())
    except UnicodeDecodeError:
        return False


def _quotes_are_standard(marks: _Marks) -> bool:
    """Whether quotes open only at a cell's start, and close only at its end.

    A doubled quote closes and opens again at once. So no quote may touch unquoted text.
    """
    unquoted_text = ~(marks.quoted | marks.quotes | marks.breaks | marks.delimiters)
    opens_after_text = _moved_on(unquoted_text) & marks.quotes
    closes_before_text = _moved_on(marks.quotes) & unquoted_text
    return not (opens_after_text | closes_before_text).any()


def _quotes_join_rows(
    block: bytes, marks: _Marks, row_bounds: NDArray[np.intp], dialect: CsvDialect
) -> bool:
    """Whether a row is really several, which a pair of stray quotes has joined."""
    delimiter, width = dialect.delimiter, len(dialect.header)
    # Only a row with a whole row's delimiters for each of its lines is worth parsing.
    line_counts = np.diff(_count_before(marks.line_feeds & marks.quoted, row_bounds)) + 1
    delimiter_counts = np.diff(_count_before(marks.delimiters, row_bounds))
    suspects = np.flatnonzero((line_counts > 1) & (delimiter_counts == line_counts * (width - 1)))
    text = b"".join(block[row_bounds[row] : row_bounds[row + 1]] for row in suspects).decode()
    rows = dialect.reader(io.StringIO(text, newline=""))
    return any(are_rows(delimiter.join(cells), delimiter, width) for cells in rows)


def _bits(flags: NDArray[np.bool_]) -> Bits:
    """Pack the flags into words of 64 bits, with room for the position after the last flag."""
    packed = np.packbits(flags, bitorder="little")
    return np.concatenate([packed, np.zeros(8 - len(packed) % 8, np.uint8)]).view("<u8")


def _positions(bits: Bits) -> NDArray[np.intp]:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool))


def _count_before(bits: Bits, positions: NDArray[np.intp]) -> NDArray[np.int64]:
    """Return the number of marked bytes before each position."""
    words, offsets = np.divmod(positions, 64)
    up_to_words_end = np.cumsum(np.bitwise_count(bits), dtype=np.int64)[words]
    from_position_on = np.bitwise_count(bits[words] >> offsets.astype(np.uint64))
    return np.asarray(up_to_words_end - from_position_on)


def _moved_on(bits: Bits) -> Bits:
    """Mark the byte that follows each marked byte."""
    moved = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> np.uint64(63)
    return moved


def _after_an_odd_number(bits: Bits) -> Bits:
    """Mark each byte up to which, itself included, an odd number of bytes are marked."""
    odd = bits.copy()
    # A running XOR within each word of 64 bits, by doubling the distance.
    for distance in (1, 2, 4, 8, 16, 32):
        odd ^= odd << np.uint64(distance)
    # A word is inverted if the words before it hold an odd number of marks.
    odd_before = np.bitwise_xor.accumulate(odd >> np.uint64(63))[:-1]
    odd[1:] ^= odd_before * ~np.uint64(0)
    return odd
