"""What a file format gives: a stream of Arrow batches, with the cells as the file has them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import pyarrow as pa

from rareodds._core.errors import InputError


class Source(Protocol):
    """A table that can be read any number of times."""

    #: The header's cells, and the columns' types. Text formats give strings throughout.
    header: list[str]
    types: list[pa.DataType]
    #: Whether strings are cells that may hold numbers or dates, and not typed text.
    untyped: bool
    #: The number of rows, if it is known without reading them.
    rows: int | None

    def read(
        self, columns: Sequence[int], every: int
    ) -> Iterator[tuple[int, list[pa.Array], float]]:
        """Yield each batch's first row, its columns, and the share of the file that is done.

        A format that can skip may read only one in `every` of its parts.
        """


@contextmanager
def reading(label: Any, where: str = "") -> Iterator[None]:
    """Turn a library's complaint about a file into a message that names the file."""
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, PermissionError | MemoryError):
            raise
        raise damaged(label, where, error) from None


def damaged(label: Any, where: str, error: Exception) -> InputError:
    """Describe a file that stops making sense."""
    detail = (
        str(error).strip().splitlines()[0][:300] if str(error).strip() else type(error).__name__
    )
    if isinstance(error, UnicodeError) or "UTF8" in detail:
        return InputError(
            f"{label} has bytes{where} that don't belong to its encoding.",
            "Name the encoding with --encoding, such as cp1252 or cp932.",
        )
    return InputError(
        f"{label} is truncated or damaged{where} ({detail}).", "Copy or export it again."
    )
