"""A text file's encoding, where the user names none."""

import codecs
import io
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from rareodds._core.errors import InputError
from rareodds._files.options import MAX_LINE_BYTES

# The detector takes short text of an even length for UTF-16, which in a table has zero bytes.
_NARROW = ["utf_8", "utf_16", "cp1252", "cp932"]
_WIDE = [*_NARROW, "utf_16_le", "utf_16_be"]
# Enough to show several words, and quickly judged. Another sample would move some files' result.
_LINES, _WIDE_BYTES = 500, 1 << 16
# Beside prose, for which its default is set, a table looks like noise to the detector.
_MOST_NOISE = 0.9
NAME_ENCODING = "name its encoding with --encoding, such as cp1250, cp1252, cp932 or gbk."


def detect_encoding(stream: Any, label: str) -> tuple[str, list[str]]:
    """The encoding, and a note that shows one cell unless that is UTF-8."""
    block = _first_telling_block(io.BufferedReader(stream))
    encoding = _encoding_of(block)
    if encoding is None:
        fix = f"Give a table in one of the formats that --help lists, or {NAME_ENCODING}"
        raise InputError(f"{label} is not text, nor a format that can be read.", fix)
    if encoding == "utf-8":
        return encoding, []
    cells = re.split(r'[,;|"\t\r\n\ufeff]+', block.decode(encoding, "replace"))
    cell = max(cells, key=lambda each: sum(not c.isascii() for c in each[:60]) + bool(each))
    return encoding, [
        f"{label} is not UTF-8, and is taken to be {encoding}. One cell then reads "
        f"{cell[:60]!r}. If that is wrong, {NAME_ENCODING}"
    ]


def _first_telling_block(stream: io.BufferedReader) -> bytes:
    """A file's start may be all ASCII, which tells nothing."""
    blocks = iter(lambda: stream.read(MAX_LINE_BYTES) + stream.readline(MAX_LINE_BYTES), b"")
    return next((block for block in blocks if not block.isascii() or b"\0" in block), b"")


def _encoding_of(block: bytes) -> str | None:
    if b"\0" in block:
        sample, choices = block[:_WIDE_BYTES], _WIDE
    else:
        telling = (line for line in block.splitlines(keepends=True) if not line.isascii())
        sample, choices = b"".join(islice(telling, _LINES)), _NARROW
        # The detector garbles UTF-8 with a few signs, such as £5.
        with suppress(UnicodeDecodeError):
            codecs.getincrementaldecoder("utf-8")().decode(sample)
            return "utf-8"
    import charset_normalizer

    best = charset_normalizer.from_bytes(sample, cp_isolation=choices, threshold=_MOST_NOISE).best()
    # Text may have a stray zero, but only a binary format has runs of them.
    return None if best is None or "\0\0" in str(best) else codecs.lookup(best.encoding).name
