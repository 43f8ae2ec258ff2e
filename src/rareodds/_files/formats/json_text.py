"""A JSON file as text: whether it is one, its encoding, and which line holds a fault."""

import codecs
import io
import json
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from rareodds._files.formats.reader import reading
from rareodds._files.limits import MAX_LINE_BYTES
from rareodds._support.errors import InputError

# Without its blanks, JSON starts with a key, an empty row or an empty array. A CSV file's first
# cell may be {} too, but then a delimiter follows.
_START = re.compile(
    r"""\s*(?P<preamble>((```|//|\#).*\n)*)\s*
    ( (\[\s*)?\{\s*" | \[\s*\{\s*\}\s*[,\]] | \{\s*\}\s*(\{|\Z) | \[\s*\]\s*\Z )""",
    re.VERBOSE,
)
# So many characters that are no white space show the start, even after some lines of comments.
_START_CHARACTERS = 1024
# Characters that are read at a time in search of those.
_BLOCK_CHARACTERS = 1 << 14
# UTF-32's mark comes first, since it starts with that of UTF-16.
_ENCODING_BY_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


@dataclass(frozen=True)
class JsonText:
    """A file that holds JSON."""

    path: Path
    compression: str | None
    encoding: str
    display_name: str

    @classmethod
    def detect(
        cls, path: Path, compression: str | None, encoding: str | None, display_name: str
    ) -> "JsonText | None":
        """Return the file if it starts as JSON does. A byte order mark overrules `encoding`."""
        with reading(display_name):
            with pa.input_stream(str(path), compression) as stream:
                mark = stream.read(len(codecs.BOM_UTF32))
            marked = (name for start, name in _ENCODING_BY_MARK.items() if mark.startswith(start))
            encoding = codecs.lookup(next(marked, encoding or "utf-8")).name
            text = cls(path, compression, encoding, display_name)
            try:
                start = _START.match(text._start())
            except UnicodeError:
                # The user has named UTF-16 for a file with no byte order mark.
                return None
        if start and start["preamble"]:
            cause = f"{display_name} is JSON, but starts with a comment or a code fence."
            raise InputError(cause, "Remove that line, and any like it.")
        return text if start else None

    def as_utf8(self, new_path: Callable[[], Path]) -> "JsonText":
        """Return this file or a copy, in UTF-8 with no byte order mark, as DuckDB needs it."""
        if self.encoding == "utf-8":
            return self
        path = new_path()
        with (
            reading(self.display_name),
            self._opened("strict") as text,
            path.open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(text, copy)
        return JsonText(path, None, "utf-8", self.display_name)

    def refuse_malformed_line(self) -> None:
        """Name the first line that is no JSON, because DuckDB's own line numbers are wrong.

        If that is line 1, the file doesn't have one row a line, and nothing is said.
        """
        with reading(self.display_name), self._opened("surrogateescape") as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES), ""), 1):
                try:
                    json.loads(line.encode(errors="surrogateescape").strip().decode() or "{}")
                except (ValueError, RecursionError) as error:
                    if number == 1:
                        return
                    raise InputError(
                        f"{self.display_name} is truncated or damaged: line {number} is no JSON "
                        f"({getattr(error, 'msg', error)}).",
                        "Mend that line, or export the file again.",
                    ) from None

    def _start(self) -> str:
        """Return the first characters, with each run of white space as one line break or none."""
        start = ""
        with self._opened("replace") as text:
            for _ in range(MAX_LINE_BYTES // _BLOCK_CHARACTERS):
                block = text.read(_BLOCK_CHARACTERS)
                start = re.sub(r"\s+", lambda run: "\n" if "\n" in run[0] else "", start + block)
                if not block or len(start) >= _START_CHARACTERS:
                    break
        return start

    def _opened(self, errors: str) -> io.TextIOWrapper:
        stream = pa.input_stream(str(self.path), self.compression)
        return io.TextIOWrapper(stream, self.encoding, errors, newline="")
