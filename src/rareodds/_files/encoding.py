"""A text file's encoding, where the user names none."""

import io
import re
from typing import Any

from rareodds._core.errors import InputError

# With every encoding to choose from, the detector mistakes a third of Windows-1252 files.
_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932"]
# Enough rows to show several words, and quickly cut into cells.
_BLOCK = 1 << 20
# In Shift_JIS a bar may be a character's second byte.
_CELL_END = re.compile(rb"[,;\t\r\n]|(?<![\x80-\xff])\|")
NAME_ENCODING = "name its encoding with --encoding, such as cp1250, cp1252, cp932 or gbk."


def detect_encoding(stream: Any, label: str) -> tuple[str, list[str]]:
    """The detector's answer, and a note that shows one cell unless that is UTF-8."""
    import chardet

    block = _first_telling_block(io.BufferedReader(stream))
    # Among numbers, or if they repeat, the detector overlooks a few Japanese words. So it gets each
    # such cell once. UTF-16, whose ASCII holds zero bytes, can't be cut into cells that way.
    telling = dict.fromkeys(cell for cell in _CELL_END.split(block) if not cell.isascii())
    sample = block if b"\0" in block else b" ".join(telling)
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        fix = f"Give a table in one of the formats that --help lists, or {NAME_ENCODING}"
        raise InputError(f"{label} is not text, nor a format that can be read.", fix)
    if encoding.lower().startswith("utf-8"):
        return encoding, []
    cells = re.split(r'[,;|"\t\r\n\ufeff]+', block.decode(encoding, "replace"))
    cell = max(cells, key=lambda each: sum(not c.isascii() for c in each[:60]) + bool(each))
    return encoding, [
        f"{label} is not UTF-8, and is taken to be {encoding}. One cell then reads "
        f"{cell[:60]!r}. If that is wrong, {NAME_ENCODING}"
    ]


def _first_telling_block(stream: io.BufferedReader) -> bytes:
    """The detector reads only the start of what it is given, and a file's may be all ASCII."""
    blocks = iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b"")
    return next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
