"""The model file's container: a zip of plain members under one checksum."""

import hashlib
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rareodds._core.errors import InputError
from rareodds._files.atomic import file_aside

FORMAT = "rareodds-model"
#: Every earlier version is read too.
FORMAT_VERSION = 2

MAX_UNPACKED_BYTES = 2 << 30
_MAX_MANIFEST_BYTES = 256 << 20
_MANIFEST, _CHECKSUM = "model.json", "sha256.txt"

INDICES = "sample_indices.bin"

#: A part of the manifest.
Document = dict[str, Any]
#: The archive's members besides the manifest, by name.
Members = dict[str, bytes]


def _checksum(members: Mapping[str, bytes]) -> bytes:
    """The lines that ``sha256sum`` prints for the members, by name."""
    lines = (f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members))
    return "".join(lines).encode()


def write_archive(path: Path, manifest: dict[str, Any], members: Mapping[str, bytes]) -> None:
    """Write the file. The same model gives the same bytes."""
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, **manifest}
    text = json.dumps(document, indent=1, allow_nan=False)
    contents = {_MANIFEST: text.encode(), **members}
    _refuse_oversize({name: len(data) for name, data in contents.items()}, path)
    with file_aside(path) as aside, zipfile.ZipFile(aside, "w") as archive:
        for name, data in {**contents, _CHECKSUM: _checksum(contents)}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The manifest and the other members, once their version and checksum are found good."""
    if not path.is_file():
        raise InputError(f"There is no model file {path}.", "Check the path.")
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise InputError(
                f"{path} is not a rareodds model file, or its start is damaged.",
                "Give a file that rareodds.save, `rareodds fit` or `rareodds calibrate` wrote.",
            )
        where, members = "its table of contents, so it may be truncated", {}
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
            where = f"the member {_MANIFEST!r}"
            manifest = json.loads(members[_MANIFEST], parse_float=_finite, parse_constant=_finite)
            version = manifest["format_version"] if manifest["format"] == FORMAT else None
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise damaged(path, where) from error
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise damaged(path, where) from error
    if type(version) is int and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this rareodds reads up to {FORMAT_VERSION}.",
            "Upgrade rareodds to open it.",
        )
    stored, actual = members.pop(_CHECKSUM, b""), _checksum(members)
    if stored != actual or version not in range(1, FORMAT_VERSION + 1):
        odd = set(stored.splitlines()) ^ set(actual.splitlines())
        name = min(odd)[66:].decode(errors="replace") if odd else _MANIFEST
        raise damaged(path, f"the checksum of {name!r}")
    return manifest, members


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is no finite number")
    return number


def damaged(path: Path, where: str) -> InputError:
    """Describe a model file that can't be trusted."""
    return InputError(
        f"The model file {path} is damaged at {where}.", "Copy it again, or fit again."
    )


def _refuse_oversize(sizes: Mapping[str, int], path: Path) -> None:
    if sum(sizes.values()) > MAX_UNPACKED_BYTES or sizes.get(_MANIFEST, 0) > _MAX_MANIFEST_BYTES:
        raise InputError(
            f"The model {path} unpacks to {sum(sizes.values()) >> 20:,} MB. The limit is "
            f"{MAX_UNPACKED_BYTES >> 20:,} MB, and {_MAX_MANIFEST_BYTES >> 20} MB for its "
            "manifest.",
            "Use fewer or smaller trees.",
        )
