"""Telling a file's format from its first bytes, and unpacking it."""

import bz2
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from rareodds._core.errors import InputError, listed
from rareodds._files.columnar import Feather, Parquet
from rareodds._files.folders import Folder, find_parts, holds_rows
from rareodds._files.json_rows import JsonRows
from rareodds._files.options import ReadOptions
from rareodds._files.sources import Source, reading
from rareodds._files.text import Delimited
from rareodds._files.workbook import Workbook

_STREAMED = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
# These are too slow to unpack at every pass.
_UNPACKED: dict[bytes, Any] = {rb"BZh[1-9]1AY&SY": bz2.open, b"\xfd7zXZ": lzma.open}
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(?P<preamble>((```|//|#).*\n)*)\s*(\[\s*)?\{\s*"')
# Besides its own errors, zipfile raises Python's for a password, or a name that is no text.
_COMPLAINTS = zipfile.BadZipFile, RuntimeError, ValueError, EOFError, zlib.error, lzma.LZMAError


@contextmanager
def open_source(name: str, options: ReadOptions) -> Iterator[tuple[Source, list[Path]]]:
    """Open a file, a folder, a glob, or standard input for "-". Also gives the paths read."""
    with ExitStack() as cleanup:
        opener, path = _Opener(options, cleanup), Path(name).expanduser()
        if name == "-":
            # Several passes are needed, and a pipe can only be read once.
            yield opener.file(opener.copy(sys.stdin.buffer), "standard input"), []
        elif path.is_file():
            yield opener.file(path, name), [path]
        elif path.exists() and not path.is_dir():
            with path.open("rb") as pipe:
                yield opener.file(opener.copy(pipe), name), []
        else:
            root, files = find_parts(name, path)
            parts = [opener.file(file, str(file)) for file in files]
            yield Folder(parts, [f.parent.relative_to(root) for f in files], name), [path, *files]


@dataclass
class _Opener:
    options: ReadOptions
    cleanup: ExitStack

    def file(self, path: Path, label: str, packed: bool = False) -> Source:
        """`packed` says that it came out of an archive, and so may not be one itself."""
        with path.open("rb") as file:
            magic = file.read(16)
        compression = next((c for m, c in _STREAMED.items() if magic.startswith(m)), None)
        unpack = next((opener for m, opener in _UNPACKED.items() if re.match(m, magic)), None)
        if unpack and not packed:
            with reading(label, *_COMPLAINTS), unpack(path) as stream:
                copy = self.copy(stream)
            return self.file(copy, label, packed=True)
        if magic.startswith(b"PK\x03\x04") and not packed and (table := self._unzip(path, label)):
            return self.file(table, label, packed=True)
        if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return Workbook(path, self.options, label)
        if magic.startswith(b"PAR1") or (path.suffix == ".parquet" and not compression):
            return Parquet(path, label)
        if magic.startswith(b"ARROW1"):
            return Feather(path, label)
        with reading(label), pa.input_stream(str(path), compression=compression) as stream:
            start = stream.read(1024)
        if found := _JSON.match(start):
            if found["preamble"]:
                cause = f"{label} is JSON, but starts with a comment or a code fence."
                raise InputError(cause, "Remove that line, and any like it.")
            return JsonRows(path, compression, label)
        return Delimited(path, compression, self.options, label, self._new_path)

    def copy(self, stream: IO[bytes]) -> Path:
        """A temporary file with the stream's bytes."""
        with (path := self._new_path()).open("wb") as file:
            shutil.copyfileobj(stream, file, 1 << 20)
        return path

    def _new_path(self) -> Path:
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory())) / "copy"

    def _unzip(self, path: Path, label: str) -> Path | None:
        """The one table in a zip archive. None if the archive is a workbook."""
        with reading(label, *_COMPLAINTS), zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/")]
            if {"[Content_Types].xml", "xl/workbook.xml", "content.xml"} & set(names):
                return None
            if len(tables := [name for name in names if holds_rows(Path(name))]) == 1:
                with archive.open(tables[0]) as stream:
                    return self.copy(stream)
        raise InputError(
            f"The archive {label} holds {len(tables)} tables: {listed(tables) or 'none'}.",
            "Unpack it, and give the file or the folder that you mean.",
        )
