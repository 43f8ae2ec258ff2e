"""Telling a file's format from its first bytes, and choosing its reader."""

import shutil
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from rareodds._files.formats import archives
from rareodds._files.formats.columnar import Feather, Parquet
from rareodds._files.formats.folders import Folder, find_parts
from rareodds._files.formats.json_rows import JsonRows
from rareodds._files.formats.json_text import JsonText
from rareodds._files.formats.reader import FormatReader, Report
from rareodds._files.formats.text import Delimited
from rareodds._files.formats.workbook import Workbook
from rareodds._files.options import ReadOptions
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.temporary import TemporaryPaths, blaming_temporary_folder

# The first bytes of a workbook in Excel's old format.
_XLS_START = b"\xd0\xcf\x11\xe0"


@contextmanager
def open_reader(
    name: str, options: ReadOptions, report: Report, needed: Collection[str] = ()
) -> Iterator[tuple[FormatReader, list[Path]]]:
    """Yield a reader for a file, a folder, a glob or "-", and the paths that it reads.

    `needed` names columns that the caller will ask for. They choose among a workbook's sheets.
    """
    with TemporaryPaths() as copies:
        # Opening writes nothing but temporary copies.
        with blaming_temporary_folder(only_if_full=True):
            reader, paths = _Opener(options, needed, copies.new, report).table(name)
        if not reader.header:
            raise InputError(f"{reader.display_name} is empty.", "Give a table with some rows.")
        yield reader, paths


@dataclass
class _Opener:
    """Opens the files of one table."""

    options: ReadOptions
    needed: Collection[str]
    #: Gives the path for a temporary copy.
    new_path: Callable[[], Path]
    report: Report
    reported_codes: set[str] = field(default_factory=set)

    def table(self, name: str) -> tuple[FormatReader, list[Path]]:
        """Return the reader for whatever the name stands for, and the paths that it reads."""
        path = Path(name).expanduser()
        if name == "-":
            return self._pipe(sys.stdin.buffer, "standard input"), []
        if path.is_file():
            return self._file(path, name), [path]
        if path.exists() and not path.is_dir():
            with path.open("rb") as pipe:
                return self._pipe(pipe, name), []
        root, files = find_parts(name, path)
        parts = {file.relative_to(root): self._file(file, str(file)) for file in files}
        # An empty JSON array has neither rows nor columns.
        parts = {file: part for file, part in parts.items() if part.header} or parts
        return Folder(list(parts.values()), list(parts), name), [path, *files]

    def _pipe(self, pipe: IO[bytes], display_name: str) -> FormatReader:
        """Open a copy, since a pipe can only be read once."""
        path = self.new_path()
        with path.open("wb") as file:
            shutil.copyfileobj(pipe, file, archives.BLOCK_BYTES)
        return self._file(path, display_name)

    def _file(self, given: Path, display_name: str) -> FormatReader:
        path = archives.unpacked(given, display_name, self.new_path)
        magic, compression = archives.first_bytes(path), archives.streamed_compression(path)
        if magic.startswith((archives.ZIP_START, _XLS_START)):
            return Workbook(path, self.options, display_name, self.needed, self._report_first)
        if magic.startswith(b"PAR1") or (path.suffix == ".parquet" and not compression):
            return Parquet(path, display_name)
        if magic.startswith(b"ARROW1"):
            return Feather(path, display_name)
        if compression:
            archives.check_expansion(path, compression, given.stat().st_size, display_name)
        if text := JsonText.detect(path, compression, self.options.encoding, display_name):
            return JsonRows(text.as_utf8(self.new_path))
        return Delimited(
            path, compression, self.options, display_name, self.new_path, self._report_first
        )

    def _report_first(self, finding: Finding) -> None:
        """Report a guess for the first of a folder's files, and not for each."""
        if finding.code not in self.reported_codes:
            self.reported_codes.add(finding.code)
            self.report(finding)
