"""Compressed files and archives, which are unpacked only as far as the limit on expansion."""

import bz2
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from rareodds._files.formats.folders import holds_rows
from rareodds._files.formats.reader import reading
from rareodds._files.limits import ARCHIVE_EXPANSION
from rareodds._support.errors import InputError, quoted_list

#: The first bytes of a zip archive, which a workbook is too.
ZIP_START = b"PK\x03\x04"
#: Besides its own errors, zipfile raises Python's for a password, or a name that is no text.
ARCHIVE_ERRORS = zipfile.BadZipFile, RuntimeError, ValueError, EOFError, zlib.error, lzma.LZMAError
#: Bytes that are copied at a time: enough to make a call's fixed cost small.
BLOCK_BYTES = 1 << 20
# The compressions that are unpacked while reading, by a file's first bytes.
_STREAMED = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
# Their formats can't make more than so many bytes of one.
_HIGHEST_RATIO = {"gzip": 1_032, "zstd": 32_768}
# Arrow has read up to so many packed bytes that it has yet to unpack.
_BYTES_READ_AHEAD = 1 << 16
# These are too slow to unpack at every pass, so they are unpacked once to a temporary file.
_UNPACKED: dict[bytes, Any] = {rb"BZh[1-9]1AY&SY": bz2.open, b"\xfd7zXZ": lzma.open}


def first_bytes(path: Path) -> bytes:
    """Return enough of a file to tell a binary format."""
    with path.open("rb") as file:
        return file.read(16)


def streamed_compression(path: Path) -> str | None:
    """Return Arrow's name for the file's compression, if it is one that is read as a stream."""
    magic = first_bytes(path)
    return next((name for start, name in _STREAMED.items() if magic.startswith(start)), None)


def check_expansion(path: Path, compression: str, given_size: int, display_name: str) -> None:
    """Unpack a stream until it is past the limit, or until its rest can't take it there.

    `given_size` is that of the user's file, which may be an archive around this one.
    """
    with reading(display_name), pa.OSFile(str(path)) as file:
        stream, unpacked = pa.input_stream(file, compression=compression), 0
        while block := stream.read_buffer(BLOCK_BYTES):
            unpacked += len(block)
            ARCHIVE_EXPANSION.check(min(file.tell(), given_size), unpacked, display_name)
            rest = file.size() - file.tell() + _BYTES_READ_AHEAD
            if ARCHIVE_EXPANSION.allows(given_size, unpacked + rest * _HIGHEST_RATIO[compression]):
                return


def unpacked(path: Path, display_name: str, new_path: Callable[[], Path]) -> Path:
    """Return a temporary copy of the table in a zip, bz2 or xz file, or else the file itself."""
    magic = first_bytes(path)
    with reading(display_name, *ARCHIVE_ERRORS):
        if magic.startswith(ZIP_START):
            return _unzipped(path, display_name, new_path)
        unpack = next((how for start, how in _UNPACKED.items() if re.match(start, magic)), None)
        if unpack is None:
            return path
        copy_path = new_path()
        with path.open("rb") as file, unpack(file) as stream, copy_path.open("wb") as copy:
            while block := stream.read(BLOCK_BYTES):
                ARCHIVE_EXPANSION.check(file.tell(), copy.tell() + len(block), display_name)
                copy.write(block)
        return copy_path


def _unzipped(path: Path, display_name: str, new_path: Callable[[], Path]) -> Path:
    """Unpack the one table in a zip archive. A workbook is returned as it is."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        if {"[Content_Types].xml", "xl/workbook.xml", "content.xml"} & set(names):
            return path
        tables = [name for name in names if holds_rows(Path(name))]
        if len(tables) != 1:
            raise InputError(
                f"The archive {display_name} holds {len(tables)} tables: "
                f"{quoted_list(tables) or 'none'}.",
                "Unpack it, and give the file or the folder that you mean.",
            )
        # No more than this stated size is ever read.
        size = archive.getinfo(tables[0]).file_size
        ARCHIVE_EXPANSION.check(path.stat().st_size, size, display_name)
        copy_path = new_path()
        with archive.open(tables[0]) as stream, copy_path.open("wb") as copy:
            shutil.copyfileobj(stream, copy, BLOCK_BYTES)
        return copy_path
