"""What every reader gives: a stream of Arrow batches, with the cells as the file has them."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.temporary import OUT_OF_SPACE_ERRORS, TemporaryFolderError

#: Each batch's first row, its columns, and the share of the file that is done.
Batches = Iterator[tuple[int, list[pa.Array], float]]
#: A function that is given each finding as it arises.
Report = Callable[[Finding], None]


class FormatReader:
    """A table that can be read any number of times."""

    #: What messages call the table.
    display_name: str
    #: The header's cells, and the columns' types as the file has them.
    header: list[str]
    types: list[pa.DataType]
    #: The number of rows, once it is known.
    rows: int | None = None
    #: Whether strings are cells that may hold numbers or dates, and not typed text.
    untyped = False
    #: Where the delimiter is no comma, a point or a comma may be either mark.
    delimiter = ","
    #: Whether reading means parsing, which takes so long that the cells are kept for later passes.
    parses_text = False
    #: The columns of text with few different values, which `read` gives as dictionaries.
    encoded: Collection[int] = frozenset()
    #: Whether it can pass over whole row groups without reading them.
    can_skip = False
    #: The columns that the file declares to be categories, and to be text.
    declared_categories: Collection[str] = ()
    declared_text: Collection[str] = ()

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        """Yield these columns. If it `can_skip`, `wanted` says which row groups to read."""
        raise NotImplementedError

    def line(self, row: int) -> str | None:
        """Return a row's line, such as "line 12", or None if the file has no lines."""
        return None

    def place(self, row: int) -> str:
        """Return the words by which a message points to the row at this position."""
        line = self.line(row)
        return f"row {row + 1:,}" if line is None else f"at {line}, row {row + 1:,}"


def batch_rows(width: int) -> int:
    """Return how many rows of this width make a batch.

    About 3 million cells make a call's fixed cost small, and take little memory.
    """
    return max(1024, min(1 << 17, 3_000_000 // max(width, 1)))


def without_folder(display_name: str) -> str:
    """Return a file's name for pages, JSON and model files, where its folder stays private."""
    return Path(display_name).name


def folded_name(name: str) -> str:
    """Return a column's name in a form that ignores its spaces and letter case."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


@contextmanager
def reading(display_name: Any, *error_types: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file into a message that names the file."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, *error_types) as error:
        disk_is_full = getattr(error, "errno", None) in OUT_OF_SPACE_ERRORS
        is_explained = isinstance(error, InputError | TemporaryFolderError)
        if disk_is_full or is_explained or isinstance(error, PermissionError | MemoryError):
            raise
        detail = (str(error).strip() or type(error).__name__).splitlines()[0][:300]
        raise InputError(
            f"{display_name} is truncated or damaged ({detail}).", "Copy or export it again."
        ) from None
