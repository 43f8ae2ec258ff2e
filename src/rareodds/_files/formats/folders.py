"""A folder or a glob of files as one table, with Hive's partitions as columns."""

import glob
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from rareodds._files.cells import conversion
from rareodds._files.formats.json_rows import JsonRows
from rareodds._files.formats.reader import Batches, FormatReader, folded_name, reading
from rareodds._support.errors import InputError, quoted_list

# Markers, checksums and documents that lie beside a table's parts.
_NO_PART = re.compile(r"(?i)[_.]|(readme|licen[cs]e)(\.(txt|md|rst|pdf))?$")
# Such a table's log says which of its files still count.
_TRANSACTION_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}


def holds_rows(path: Path) -> bool:
    """Whether a file within a folder or an archive is a part of its table."""
    return not any(map(_NO_PART.match, path.parts))


def find_parts(name: str, path: Path) -> tuple[Path, list[Path]]:
    """Return the folder that a folder or a glob starts from, and its files that hold rows."""
    # This import takes a while, which a single file is spared.
    import pyarrow.dataset as ds

    if path.is_dir():
        # With a schema, Arrow lists the files and opens none, so the format doesn't matter.
        root, found = path, ds.dataset(path, pa.schema([]), format="ipc").files
    else:
        root = Path(*takewhile(lambda part: not re.search(r"[*?[]", part), path.parts))
        # Arrow has no globs, and DuckDB's ** passes over linked files without a word.
        found = glob.glob(str(path), recursive=True)  # noqa: PTH207
    files = [
        file
        for file in map(Path, found)
        if file.is_file() and file.stat().st_size and holds_rows(file.relative_to(root))
    ]
    # A link such as latest -> day=3 would have some rows read twice.
    places = {root.resolve() / file.relative_to(root): file for file in files}
    files = [file for file in files if places.get(file.resolve(), file) == file]
    for folder in {parent for file in files for parent in file.resolve().parents}:
        if kind := next(
            (kind for log, kind in _TRANSACTION_LOGS.items() if (folder / log).is_dir()), None
        ):
            raise InputError(
                f"{name} is a {kind} table, whose files also hold rows that were deleted.",
                f'Export its live rows to Parquet, such as with spark.read.format("{kind.lower()}")'
                ".load(TABLE).write.parquet(FOLDER), and give that folder.",
            )
    if not files:
        cause = f"{name} holds no table." if path.is_dir() else f"There is no file {name}."
        raise InputError(cause, "Check the path, and the folder that you are in.")
    # part-2 comes before part-10.
    return root, sorted(
        files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))
    )


class Folder(FormatReader):
    """Files of one format and the same columns. `paths` leads to each from the root."""

    def __init__(
        self, parts: Sequence[FormatReader], paths: Sequence[Path], display_name: str
    ) -> None:
        self._parts = parts
        self.display_name = display_name
        first = parts[0]
        self.untyped = first.untyped
        self.delimiter = first.delimiter
        self.can_skip = first.can_skip
        self.parses_text = first.parses_text
        self.declared_categories = first.declared_categories
        self.declared_text = first.declared_text
        self._positions = [_positions(part.header) for part in parts]
        names: dict[str, str] = {}
        for part, index_by_key in zip(parts, self._positions, strict=True):
            unshared = index_by_key.keys() ^ self._positions[0].keys()
            # JSON leaves out a key that no row of a file has a value for.
            if type(part) is not type(first) or (unshared and not isinstance(part, JsonRows)):
                difference = (
                    f"the same columns: {quoted_list(sorted(unshared))}"
                    if unshared
                    else "the same format"
                )
                raise InputError(
                    f"{first.display_name} and {part.display_name} don't have {difference}.",
                    "Give the files of one table, such as with a quoted glob.",
                )
            names |= {
                key: part.header[index] for key, index in index_by_key.items() if key not in names
            }
        self._stored = list(names)
        self._partition_values = _partitions(paths, list(names.values()))
        self.header = [*names.values(), *self._partition_values]
        self.types = [
            *map(self._type_of, names),
            *(values.type for values in self._partition_values.values()),
        ]
        self.encoded = {
            index
            for index, key in enumerate(names)
            if all(
                index_by_key.get(key, -1) in part.encoded
                for part, index_by_key in zip(parts, self._positions, strict=True)
            )
        }

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        rows_before = 0
        for number, (part, index_by_key) in enumerate(
            zip(self._parts, self._positions, strict=True)
        ):
            stored = {
                index: index_by_key[key]
                for index, key in enumerate(self._stored)
                if key in index_by_key
            }
            chosen = [index for index in columns if index in stored] or [min(stored)]
            for start, arrays, share_done in part.read([stored[index] for index in chosen], wanted):
                found, count = dict(zip(chosen, arrays, strict=True)), len(arrays[0])
                whole = [
                    found[index] if index in found else self._constant(index, number, count)
                    for index in columns
                ]
                try:
                    typed = [
                        array if index in self.encoded else array.cast(self.types[index])
                        for array, index in zip(whole, columns, strict=True)
                    ]
                except pa.ArrowException as error:
                    raise _types_differ(error) from None
                yield rows_before + start, typed, (number + share_done) / len(self._parts)
            rows_before += part.rows or 0
        self.rows = rows_before

    def line(self, row: int) -> str:
        for part in self._parts:
            if part.rows is None or row < part.rows:
                break
            row -= part.rows
        return f"{part.line(row) or part.place(row)} of {part.display_name}"

    def _constant(self, column: int, part: int, rows: int) -> pa.Array:
        """Return a column that a file doesn't store: its partition's value, or else nulls."""
        values = self._partition_values.get(self.header[column])
        return pa.nulls(rows) if values is None else pa.repeat(values[part], rows)

    def _type_of(self, key: str) -> pa.DataType:
        pairs = zip(self._parts, self._positions, strict=True)
        types = [
            part.types[index_by_key[key]] for part, index_by_key in pairs if key in index_by_key
        ]
        if len(set(types)) > 1:
            # One part may store as a dictionary what another stores plainly.
            types = [each.value_type if pa.types.is_dictionary(each) else each for each in types]
        schemas = [pa.schema({key: each}) for each in types]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive").types[0]
        except pa.ArrowException as error:
            if self.untyped:
                return pa.string()
            raise _types_differ(error) from None


def _types_differ(error: Exception) -> InputError:
    return InputError(f"The files' types differ ({error}).", "Export them alike.")


def _positions(header: list[str]) -> dict[str, int]:
    """Return each column's index by its name, to which the index is added if names repeat."""
    keys = list(map(folded_name, header))
    distinct = len(set(keys)) == len(keys)
    return {key if distinct else f"{key} ({index})": index for index, key in enumerate(keys)}


def _partitions(paths: Sequence[Path], stored: list[str]) -> dict[str, pa.Array]:
    """Return each file's value for every key in folder names such as day=3."""
    import pyarrow.dataset as ds

    names = [path.as_posix() for path in paths]
    # Arrow would open a file to find the keys, so it is told them.
    folders = [folder for path in paths for folder in path.parent.parts if "=" in folder]
    all_keys = dict.fromkeys(unquote(folder.partition("=")[0]) for folder in folders)
    found = [key for key in all_keys if key not in stored]
    with reading("A folder's name"):
        # The values are taken as text, so that 007 keeps its zeros.
        hive = ds.HivePartitioning(pa.schema(dict.fromkeys(found, pa.string())))
        partitions = [ds.get_partition_keys(hive.parse(name)) for name in names]
    keys = {}
    for key in found:
        texts = [partition.get(key) or "" for partition in partitions]
        cell_type = conversion.infer(texts)
        keys[key] = conversion.convert(pa.array(texts), cell_type.kind, cell_type.first_style)[0]
    return keys
