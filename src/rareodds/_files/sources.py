"""What a file format gives: a stream of Arrow batches, with the cells as the file has them."""

import errno
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from rareodds._core.errors import InputError

#: Each batch's first row, its columns, and the share of the file that is done.
Batches = Iterator[tuple[int, list[pa.Array], float]]


class Source:
    """A table that can be read any number of times."""

    #: What messages call it, the header's cells, and the columns' types.
    label: str
    header: list[str]
    types: list[pa.DataType]
    #: The number of rows, once it is known.
    rows: int | None = None
    #: Whether strings are cells that may hold numbers or dates, and not typed text.
    untyped = False
    #: Where the delimiter is no comma, a point or a comma may be either mark.
    delimiter = ","
    #: Whether it can pass over some of its rows unread.
    skips = False
    #: The columns that the file declares to be categories, and to be text.
    nominal: Collection[str] = ()
    quoted: Collection[str] = ()
    #: What was assumed in opening it.
    notes: Sequence[str] = ()

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        """Yield these columns. If it `skips`, `wanted` says for each part whether to read it."""
        raise NotImplementedError

    def line(self, row: int) -> str | None:
        """The line of the row at this position, in words, if the file has lines."""
        return None

    def place(self, row: int) -> str:
        """The row as the subject of a message."""
        line = self.line(row)
        return f"row {row + 1:,}" if line is None else f"at {line}, row {row + 1:,}"


def batch_rows(width: int) -> int:
    """About 3 million cells, which make a call's fixed cost small and take little memory."""
    return max(1024, min(1 << 17, 3_000_000 // max(width, 1)))


def folded(name: str) -> str:
    """A column's name, whatever its spaces and letter case."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


@contextmanager
def reading(label: Any, *complaints: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file into a message that names the file."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, *complaints) as error:
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if full or isinstance(error, PermissionError | MemoryError):
            raise
        detail = (str(error).strip() or type(error).__name__).splitlines()[0][:300]
        raise InputError(
            f"{label} is truncated or damaged ({detail}).", "Copy or export it again."
        ) from None
