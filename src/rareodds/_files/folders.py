"""A folder or a glob of files as one table, with Hive's partitions as columns."""

import glob
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from rareodds._core.errors import InputError, listed
from rareodds._files import cells
from rareodds._files.json_rows import JsonRows
from rareodds._files.sources import Batches, Source, folded

# Markers, checksums and documents that lie beside a table's parts.
_NO_PART = re.compile(r"(?i)[_.]|(readme|licen[cs]e)(\.(txt|md|rst|pdf))?$")
# Such a table's log says which of its files still count.
_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}


def holds_rows(path: Path) -> bool:
    """Whether a file within a folder or an archive is a part of its table."""
    return not any(map(_NO_PART.match, path.parts))


def find_parts(name: str, path: Path) -> tuple[Path, list[Path]]:
    """The folder that a folder or a glob starts from, and its files that hold rows."""
    if path.is_dir():
        root, found = path, list(path.rglob("*"))
    else:
        root = Path(*takewhile(lambda part: not re.search(r"[*?[]", part), path.parts))
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    files = [
        f for f in found if f.is_file() and f.stat().st_size and holds_rows(f.relative_to(root))
    ]
    for folder in {parent for file in files for parent in file.resolve().parents}:
        if kind := next((kind for log, kind in _LOGS.items() if (folder / log).is_dir()), None):
            raise InputError(
                f"{name} is a {kind} table, whose files also hold rows that were deleted.",
                f'Export its live rows to Parquet, such as with spark.read.format("{kind.lower()}")'
                ".load(TABLE).write.parquet(FOLDER), and give that folder.",
            )
    if not files:
        cause = f"{name} holds no table." if path.is_dir() else f"There is no file {name}."
        raise InputError(cause, "Check the path, and the folder that you are in.")
    # part-2 comes before part-10.
    return root, sorted(files, key=lambda f: re.sub(r"\d+", lambda m: m[0].zfill(20), str(f)))


class Folder(Source):
    """Files of one format and the same columns. `folders` holds the path to each."""

    def __init__(self, parts: Sequence[Source], folders: Sequence[Path], label: str) -> None:
        self._parts, self.label, first = parts, label, parts[0]
        self.untyped, self.delimiter, self.skips = first.untyped, first.delimiter, first.skips
        self.nominal, self.quoted = first.nominal, first.quoted
        self.notes = [note for part in parts for note in part.notes][:1]
        self._positions = [_positions(part.header) for part in parts]
        names: dict[str, str] = {}
        for part, own in zip(parts, self._positions, strict=True):
            odd = own.keys() ^ self._positions[0].keys()
            # JSON leaves out a key that no row of a file has a value for.
            if type(part) is not type(first) or (odd and not isinstance(part, JsonRows)):
                what = f"the same columns: {listed(sorted(odd))}" if odd else "the same format"
                raise InputError(
                    f"{first.label} and {part.label} don't have {what}.",
                    "Give the files of one table, such as with a quoted glob.",
                )
            names |= {key: part.header[at] for key, at in own.items() if key not in names}
        self._stored, self._keys = list(names), _partitions(folders, list(names.values()))
        self.header = [*names.values(), *self._keys]
        self.types = [*map(self._type_of, names), *(each.type for each in self._keys.values())]

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        before = 0
        for number, (part, own) in enumerate(zip(self._parts, self._positions, strict=True)):
            stored = {at: own[key] for at, key in enumerate(self._stored) if key in own}
            chosen = [at for at in columns if at in stored] or [min(stored)]
            for start, arrays, done in part.read([stored[at] for at in chosen], wanted):
                found, count = dict(zip(chosen, arrays, strict=True)), len(arrays[0])
                whole = [
                    found[at] if at in found else self._constant(at, number, count)
                    for at in columns
                ]
                try:
                    typed = [a.cast(self.types[at]) for a, at in zip(whole, columns, strict=True)]
                except pa.ArrowException as error:
                    raise _types_differ(error) from None
                yield before + start, typed, (number + done) / len(self._parts)
            before += part.rows or 0
        self.rows = before

    def line(self, row: int) -> str:
        for part in self._parts:
            if part.rows is None or row < part.rows:
                break
            row -= part.rows
        return f"{part.line(row) or part.place(row)} of {part.label}"

    def _constant(self, column: int, part: int, rows: int) -> pa.Array:
        """A partition's key, or a column that a part lacks."""
        values = self._keys.get(self.header[column])
        return pa.nulls(rows) if values is None else pa.repeat(values[part], rows)

    def _type_of(self, key: str) -> pa.DataType:
        pairs = zip(self._parts, self._positions, strict=True)
        each = [pa.schema({key: part.types[own[key]]}) for part, own in pairs if key in own]
        try:
            return pa.unify_schemas(each, promote_options="permissive").types[0]
        except pa.ArrowException as error:
            if self.untyped:
                return pa.string()
            raise _types_differ(error) from None


def _types_differ(error: Exception) -> InputError:
    return InputError(f"The files' types differ ({error}).", "Export them alike.")


def _positions(header: list[str]) -> dict[str, int]:
    """Columns are matched by name, or by position where that doesn't tell them apart."""
    keys = list(map(folded, header))
    distinct = len(set(keys)) == len(keys)
    return {key if distinct else f"{key} ({at})": at for at, key in enumerate(keys)}


def _partitions(folders: Sequence[Path], stored: list[str]) -> dict[str, pa.Array]:
    """For each key in the folders' names, its value for each file."""
    pairs = [dict(unquote(n).split("=", 1) for n in folder.parts if "=" in n) for folder in folders]
    keys = {}
    for key in dict.fromkeys(key for each in pairs for key in each if key not in stored):
        texts = [each.get(key, "").replace("__HIVE_DEFAULT_PARTITION__", "") for each in pairs]
        found = cells.infer(texts)
        keys[key] = cells.convert(pa.array(texts), found.kind, (*found.styles, "")[0])[0]
    return keys
