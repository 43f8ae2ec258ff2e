"""Detecting a text file's encoding, where the user names none."""

import codecs
import re
from typing import BinaryIO

from rareodds._files.formats.reader import Report, without_folder
from rareodds._files.options import QUOTED_CHARACTERS
from rareodds._support.errors import InputError
from rareodds._support.findings.files import ENCODING_GUESSED

# With more to choose from, a table with a single sign such as ° is often misread.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932"]
# As much as chardet looks at.
_BLOCK_BYTES = 200_000
_ASCII = bytes(range(128))
NAME_ENCODING = "name its encoding with --encoding, such as cp1250, cp1252, cp932 or gbk."


def detect_encoding(stream: BinaryIO, display_name: str, report: Report) -> str:
    """Return the stream's encoding. Unless it is UTF-8, report the guess with one cell."""
    import chardet

    block = _first_block_beyond_ascii(stream)
    name = chardet.detect(block, include_encodings=_ENCODINGS, no_match_encoding="cp932")[
        "encoding"
    ]
    if name is None:
        fix = f"Give a table in one of the formats that --help lists, or {NAME_ENCODING}"
        raise InputError(f"{display_name} is not text, nor a format that can be read.", fix)
    encoding = codecs.lookup(name).name
    if encoding in ("ascii", "utf-8", "utf-8-sig"):
        return "utf-8"
    cell = _most_telling_cell(block.decode(encoding, "replace"))
    report(
        ENCODING_GUESSED.finding(file=without_folder(display_name), encoding=encoding, cell=cell)
    )
    return encoding


def _first_block_beyond_ascii(stream: BinaryIO) -> bytes:
    """Return the first block that is not plain ASCII, or no bytes if there is none.

    ASCII fits most encodings, and only blurs the evidence. So the block starts and ends with a
    line that holds more. Zero bytes mark UTF-16 or a binary format, whose block stays whole.
    """
    while block := stream.read(_BLOCK_BYTES):
        if b"\0" in block:
            return block
        if not block.isascii():
            first = len(block) - len(block.lstrip(_ASCII))
            start = block.rfind(b"\n", 0, first) + 1
            block = block[start:] + stream.read(start)
            last = len(block.rstrip(_ASCII))
            return block[: block.find(b"\n", last) + 1 or None]
    return b""


def _most_telling_cell(text: str) -> str:
    """Return the cell with the most characters beyond ASCII, on which a wrong guess shows best."""
    cells = [cell[:QUOTED_CHARACTERS] for cell in re.findall(r'[^,;|"\t\r\n\ufeff]+', text)]
    return max(cells, key=lambda cell: sum(not c.isascii() for c in cell), default="")
