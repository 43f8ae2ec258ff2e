"""Telling a file's format from its first bytes."""

import glob
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa

from rareodds._core.errors import InputError
from rareodds._files import formats, text
from rareodds._files.options import ReadOptions
from rareodds._files.sources import Source, reading

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


@contextmanager
def open_source(name: str, options: ReadOptions) -> Iterator[tuple[Source, list[Path]]]:
    """Open a file, a folder, a glob, or standard input for "-". Also gives the paths read."""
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
