"""A user's input, opened only if the work on it can be done safely."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from rareodds._core.errors import InputError
from rareodds._core.progress import Observer
from rareodds._files.atomic import refuse_overwriting
from rareodds._files.options import ReadOptions
from rareodds._files.table import Table, open_table


@dataclass(frozen=True)
class DataFile:
    """A table on disk, how to read it, and whom to tell."""

    name: str
    options: ReadOptions = field(default_factory=ReadOptions)
    observer: Observer = field(default_factory=Observer)

    @contextmanager
    def opened(self, outputs: Sequence[Path] = ()) -> Iterator[Table]:
        """Open it, and refuse at once outputs that would overwrite it or can't be written."""
        options = _checked(self.options)
        for output in outputs:
            _refuse_unwritable(output)
        with open_table(self.name, options) as table:
            refuse_overwriting(outputs, table.paths)
            table.observer = self.observer
            for line in table.source.notes:
                self.observer.note(f"note: {line}")
            yield table
            for line in table.types.notes.values():
                self.observer.note(f"warning: {line}")
            self.observer.note(f"read {table.source.rows or 0:,} rows of {table.label}")


def _checked(options: ReadOptions) -> ReadOptions:
    delimiter = "\t" if options.delimiter in ("tab", "\\t") else options.delimiter
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise InputError(
            f"The delimiter can't be {delimiter!r}.", "Give one ASCII character, or tab."
        )
    try:
        "a".encode(options.encoding or "utf-8")
    except LookupError:
        raise InputError(
            f"There is no encoding {options.encoding!r}.", "Try utf-8, utf-16, cp1252 or cp932."
        ) from None
    if options.batch_rows is not None and options.batch_rows < 1:
        raise InputError(f"--batch-rows can't be {options.batch_rows}.", "Give 1 or more.")
    return replace(options, delimiter=delimiter)


def _refuse_unwritable(output: Path) -> None:
    nearest = next(path for path in output.absolute().parents if path.exists())
    if output.is_dir():
        cause = "is a folder"
    elif nearest.is_dir() and (output.exists() or os.access(nearest, os.W_OK)):
        return
    else:
        cause = f"can't be made in {nearest}"
    raise InputError(f"The output {output} {cause}.", "Give it another name.")
