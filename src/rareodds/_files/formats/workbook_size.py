"""Refusing a workbook that would not fit in memory, before any sheet is loaded."""

import re
import zipfile
from pathlib import Path
from typing import IO

from rareodds._files.formats.archives import ARCHIVE_ERRORS, BLOCK_BYTES, ZIP_START, first_bytes
from rareodds._files.formats.reader import reading
from rareodds._files.limits import MAX_SHEET_CELLS, WORKBOOK_EXPANSION
from rareodds._support.errors import InputError

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
# The column and the row of the corner that a sheet states, and of each cell that has content.
_STATED_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,10})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,10})"[^<>/]*><[vif]')
# Blocks overlap by more than a cell's tag, so that none is missed.
_OVERLAP_BYTES = 256


def refuse_oversized_workbook(path: Path, display_name: str) -> None:
    """Refuse a workbook that unpacks too far, or that has a sheet of too many cells."""
    if not first_bytes(path).startswith(ZIP_START):
        return
    with reading(display_name, *ARCHIVE_ERRORS), zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        WORKBOOK_EXPANSION.check(path.stat().st_size, unpacked, display_name)
        for name in filter(_SHEET.fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                rows, columns = _extent(sheet)
            if rows * columns > MAX_SHEET_CELLS:
                raise InputError(
                    f"A sheet of {display_name} spans {rows:,} rows and {columns:,} columns, and "
                    f"the limit is {MAX_SHEET_CELLS:,} cells.",
                    "Delete any stray cell far from the table, or save the sheet as CSV.",
                )


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    """Return numbers of rows and of columns that hold all of a sheet's filled cells."""
    block = sheet.read(BLOCK_BYTES)
    # The stated corner counts cells that are only formatted, so it can't convict a sheet.
    if corner := _STATED_CORNER.search(block):
        rows, columns = int(corner[2]), _column_number(corner[1])
        if rows * columns <= MAX_SHEET_CELLS:
            return rows, columns
    rows = columns = 0
    while block:
        if cells := _FILLED_CELL.findall(block):
            letters, numbers = map(set, zip(*cells, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *map(_column_number, letters))
        following = sheet.read(BLOCK_BYTES)
        block = following and block[-_OVERLAP_BYTES:] + following
    return rows, columns


def _column_number(letters: bytes) -> int:
    """Return 1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
