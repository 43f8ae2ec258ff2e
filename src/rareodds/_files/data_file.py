"""A user's input file, which is opened only if the work on it can be done safely."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from rareodds._files.options import ReadOptions
from rareodds._files.table import Table, open_table
from rareodds._files.writing.atomic import refuse_overwriting
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.progress import Observer


@dataclass(frozen=True)
class DataFile:
    """A table on disk, the way to read it, and the observer of one command's work on it."""

    name: str
    options: ReadOptions = field(default_factory=ReadOptions)
    observer: Observer = field(default_factory=Observer)
    #: What was found in reading the file. The list is complete once `opened` has ended.
    findings: list[Finding] = field(default_factory=list)

    def report(self, finding: Finding) -> None:
        """Record a finding and tell the observer, unless an earlier batch or pass has done so.

        The observer is told at once, so that the user sees the finding even if the command fails.
        """
        if finding not in self.findings:
            self.findings.append(finding)
            self.observer.note(str(finding))

    def companion(self, name: str) -> "DataFile":
        """Return a second file that is read in the same way, and whose findings join this one's."""
        return replace(self, name=name)

    @contextmanager
    def opened(
        self, outputs: Sequence[Path] = (), needed: Iterable[str | None] = ()
    ) -> Iterator[Table]:
        """Open the table. Outputs that would overwrite it, or can't be written, are refused.

        `needed` names the columns that the command can't do without. They choose among the sheets
        of a workbook.
        """
        options = _checked_options(self.options)
        for output in outputs:
            _refuse_unwritable(output)
        with open_table(self.name, options, self.report, list(filter(None, needed))) as table:
            refuse_overwriting(outputs, table.paths)
            table.observer = self.observer
            yield table
            self.observer.note(f"read {table.reader.rows or 0:,} rows of {table.display_name}")


def _checked_options(options: ReadOptions) -> ReadOptions:
    """Refuse options that can't be used, and turn the word "tab" into the character."""
    delimiter = "\t" if options.delimiter in ("tab", "\\t") else options.delimiter
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise InputError(
            f"The delimiter can't be {delimiter!r}.",
            "Give one ASCII character that is no quote and no line break, or the word tab.",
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
    """Refuse a bad output before the work begins, and not when its result is to be written."""
    if output.is_dir():
        raise InputError(f"The output {output} is a folder.", "Give it another name.")
    nearest_parent = next(path for path in output.absolute().parents if path.exists())
    writable = output.exists() or os.access(nearest_parent, os.W_OK)
    if not (nearest_parent.is_dir() and writable):
        raise InputError(
            f"The output {output} can't be made in {nearest_parent}.", "Give it another name."
        )
