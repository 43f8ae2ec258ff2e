"""The model file's container: a zip archive of plain members, with a checksum for each.

In this folder a *member* is one file in that archive, as zip calls it.
"""

import hashlib
import json
import math
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from rareodds._files.writing.atomic import file_aside
from rareodds._support.errors import InputError

#: What the manifest's key ``format`` says.
FORMAT = "rareodds-model"
#: `_migrations/` brings the manifest of any earlier version up to this one.
FORMAT_VERSION = 3

#: A small archive can unpack to more than memory holds, so a file beyond 2 GB is refused.
MAX_UNPACKED_BYTES = 2 << 30
# The manifest may take 256 MB of that, since parsed JSON is many times the size of its text.
_MAX_MANIFEST_BYTES = 256 << 20
_MEGABYTE = 1 << 20

_MANIFEST_MEMBER = "model.json"
_CHECKSUM_MEMBER = "sha256.txt"
# A line of the checksum member has 64 hexadecimal digits and two spaces before the name.
_CHECKSUM_PREFIX_LENGTH = 66
# The first bytes of every zip archive.
_ZIP_SIGNATURE = b"PK"
# The quickest compression, so that a large forest is soon saved.
_COMPRESSION_LEVEL = 1
# What zipfile, zlib and json raise for damaged bytes, and a lookup for a missing member or key.
_DAMAGE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    KeyError,
    TypeError,
    OverflowError,
)

#: The manifest, or a part of it, in plain JSON values.
Document = dict[str, Any]
#: The contents of the archive's members, by name.
Members = dict[str, bytes]


def add_numbered_members(
    members: Members, folder: str, extension: str, contents: Sequence[bytes]
) -> list[str]:
    """Add members under the next free numbers in a folder, and return their names."""
    first_number = sum(name.startswith(f"{folder}/") for name in members)
    names = []
    for number, data in enumerate(contents, start=first_number):
        name = f"{folder}/{number}.{extension}"
        members[name] = data
        names.append(name)
    return names


def write_archive(path: Path, manifest: Document, members: Mapping[str, bytes]) -> None:
    """Write the manifest and the other members to a file. The same model gives the same bytes."""
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, **manifest}
    text = json.dumps(document, indent=1, allow_nan=False)
    contents = {_MANIFEST_MEMBER: text.encode(), **members}
    _refuse_oversize({name: len(data) for name, data in contents.items()}, path)
    contents[_CHECKSUM_MEMBER] = _checksums(contents)
    with file_aside(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, data in contents.items():
            # A ZipInfo of our own has a fixed date, where a bare name would get today's.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, _COMPRESSION_LEVEL)


def read_archive(path: Path) -> tuple[Document, Members]:
    """Return the parsed manifest and the members, once the version and the checksums are good."""
    if not path.is_file():
        raise InputError(f"There is no model file {path}.", "Check the path.")
    with path.open("rb") as file:
        if file.read(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE:
            raise InputError(
                f"{path} is not a rareodds model file, or its start is damaged.",
                "Give a file that rareodds.save, `rareodds fit` or `rareodds calibrate` wrote.",
            )
        members = _unpack(file, path)
    manifest, version = _parse_manifest(members, path)

    # The version is looked at first, since a later format may have other checksums.
    if type(version) is int and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this rareodds reads up to {FORMAT_VERSION}.",
            "Upgrade rareodds to open it.",
        )
    stored_checksums = members.pop(_CHECKSUM_MEMBER, b"")
    checksums = _checksums(members)
    if stored_checksums != checksums or version not in range(1, FORMAT_VERSION + 1):
        raise damaged(path, f"the checksum of {_first_mismatch(stored_checksums, checksums)!r}")
    return manifest, members


def damaged(path: Path, where: str) -> InputError:
    """Return the error for a model file that can't be trusted."""
    return InputError(
        f"The model file {path} is damaged at {where}.", "Copy it again, or fit again."
    )


def _unpack(file: BinaryIO, path: Path) -> Members:
    members = {}
    where = "its table of contents, so it may be truncated"
    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            _refuse_oversize({entry.filename: entry.file_size for entry in entries}, path)
            for entry in entries:
                where = f"the member {entry.filename!r}"
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise damaged(path, where)
                with archive.open(entry) as member:
                    # No more is unpacked than was declared.
                    members[entry.filename] = member.read(entry.file_size + 1)
    except InputError:
        # This is a ValueError too, and has its own message.
        raise
    except _DAMAGE_ERRORS as error:
        raise damaged(path, where) from error
    return members


def _parse_manifest(members: Members, path: Path) -> tuple[Document, Any]:
    """Return the manifest, and its unchecked version. That is None if the format is another."""
    try:
        manifest = json.loads(
            members[_MANIFEST_MEMBER], parse_float=_finite_float, parse_constant=_finite_float
        )
        version = manifest["format_version"] if manifest["format"] == FORMAT else None
    except _DAMAGE_ERRORS as error:
        raise damaged(path, f"the member {_MANIFEST_MEMBER!r}") from error
    return manifest, version


def _finite_float(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text} is not a finite number")
    return number


def _checksums(members: Mapping[str, bytes]) -> bytes:
    """Return the lines that ``sha256sum`` prints for the members, in the order of their names."""
    lines = [f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members)]
    return "".join(lines).encode()


def _first_mismatch(stored_checksums: bytes, checksums: bytes) -> str:
    """Name a member whose checksum differs, or the manifest if none does."""
    differing_lines = set(stored_checksums.splitlines()) ^ set(checksums.splitlines())
    if not differing_lines:
        return _MANIFEST_MEMBER
    return min(differing_lines)[_CHECKSUM_PREFIX_LENGTH:].decode(errors="replace")


def _refuse_oversize(sizes: Mapping[str, int], path: Path) -> None:
    total = sum(sizes.values())
    if total > MAX_UNPACKED_BYTES or sizes.get(_MANIFEST_MEMBER, 0) > _MAX_MANIFEST_BYTES:
        raise InputError(
            f"The model {path} unpacks to {total // _MEGABYTE:,} MB. The limit is "
            f"{MAX_UNPACKED_BYTES // _MEGABYTE:,} MB, and {_MAX_MANIFEST_BYTES // _MEGABYTE} MB "
            "for its manifest.",
            "Use fewer or smaller trees.",
        )
