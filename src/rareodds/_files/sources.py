"""Each file format as a stream of Arrow batches, with the cells as the file has them."""

import glob
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from rareodds._core.errors import InputError
from rareodds._files.options import ReadOptions

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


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
def open_source(name: str, options: ReadOptions) -> Iterator[tuple[Source, list[Path]]]:
    """Open a file, a folder, a glob, or standard input for "-". Also gives the paths read."""
    from rareodds._files import formats, text

    with ExitStack() as stack:
        path, label = Path(name).expanduser(), "standard input" if name == "-" else name
        if name == "-" or (path.exists() and not path.is_file() and not path.is_dir()):
            # Several passes are needed, and a pipe can only be read once.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "input"
            with copy.open("wb") as file:
                pipe = sys.stdin.buffer if name == "-" else stack.enter_context(path.open("rb"))
                shutil.copyfileobj(pipe, file, 1 << 20)
            path = copy
        if not path.is_file():
            files = _parquet_files(name, path)
            yield formats.Parquet(files, path if path.is_dir() else None), [path, *files]
            return
        with path.open("rb") as file:
            magic = file.read(4)
        compression = next((c for m, c in _COMPRESSIONS.items() if magic.startswith(m)), None)
        source: Source
        if magic == b"PAR1" or (path.suffix == ".parquet" and not compression):
            source = formats.Parquet([path], None)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            source = formats.Workbook(path, options, label)
        else:
            with reading(label), pa.input_stream(str(path), compression=compression) as stream:
                start = stream.read(64).lstrip(b"\xef\xbb\xbf \t\r\n")
            if re.match(rb'\{\s*"', start):
                source = formats.JsonLines(path, compression, label)
            else:
                source = text.Delimited(path, compression, options, label)
        yield source, [path]


def _parquet_files(name: str, path: Path) -> list[Path]:
    if path.is_dir():
        hidden = ("_", ".")
        found = [
            file
            for file in path.rglob("*")
            if not any(part.startswith(hidden) for part in file.relative_to(path).parts)
        ]
    else:
        found = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    files = [file for file in found if file.is_file()]
    if not files:
        cause = f"The folder {name} is empty." if path.is_dir() else f"There is no file {name}."
        raise InputError(cause, "Check the path, and the folder that you are in.")
    # part-2 comes before part-10.
    return sorted(files, key=lambda f: re.sub(r"\d+", lambda m: m[0].zfill(20), str(f)))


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
