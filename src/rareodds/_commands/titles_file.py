"""Reading the table that `--titles` names."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rareodds._files.cells.conversion import as_strings
from rareodds._files.formats.reader import folded_name
from rareodds._files.options import ReadOptions
from rareodds._files.table import Table, open_table
from rareodds._files.writing.atomic import refuse_overwriting
from rareodds._models.fitted import FittedModel
from rareodds._support.errors import InputError, quoted_list, unknown_column
from rareodds._workflows.explanation.titles import Titles, checked_titles, columns_to_title

_HEADER = ("column", "title")


def read_titles(path: Path | None, model: FittedModel, outputs: Sequence[Path] = ()) -> Titles:
    """Return the titles in a file, if one is named. None of the `outputs` may overwrite it."""
    if path is None:
        return None
    columns = columns_to_title(model)
    titles: dict[str, str] = {}
    # The command's reading flags describe its data, so this file's format is always detected.
    with open_table(str(path), ReadOptions(header=True)) as table:
        refuse_overwriting(outputs, table.paths)
        for name, title in _filled_rows(table):
            column = _find_column(name, columns, table.display_name)
            if title and titles.setdefault(column, title) != title:
                raise InputError(
                    f"{table.display_name} gives the column {column!r} two titles, "
                    f"{titles[column]!r} and {title!r}.",
                    "Keep one of those rows.",
                )
    if not titles:
        raise InputError(
            f"{table.display_name} holds no titles.",
            f"Give it a row for each column that is to have one, such as: {columns[0]},My title",
        )
    return checked_titles(titles, model)


def _filled_rows(table: Table) -> Iterator[tuple[str, str]]:
    """Yield the name and the title of each row that has a name. The title may be empty."""
    header = [column for name in _HEADER if (column := table.look_up(name))]
    if len(header) < len(_HEADER):
        raise InputError(
            f"The titles in {table.display_name} need a header with the names 'column' and "
            f"'title', and its first row has {quoted_list(table.names)}.",
            "Start it with the line: column,title",
        )
    # The cells are read raw, so that a code such as 007 or NA stays as it was written.
    for batch in table.batches([], header):
        cells = (as_strings(batch.raw[column].combine_chunks()).to_pylist() for column in header)
        for name, title in zip(*cells, strict=True):
            name, title = (name or "").strip(), " ".join((title or "").split())
            if name:
                yield name, title
            elif title:
                raise InputError(
                    f"The title {title!r} in {table.display_name} has no column.",
                    "Name its column in the same row, or delete the row.",
                )


def _find_column(name: str, columns: list[str], file_name: str) -> str:
    """Return the model's column that a cell means, whatever its spaces and letter case."""
    if name in columns:
        return name
    matches = [column for column in columns if folded_name(column) == folded_name(name)]
    if len(matches) != 1:
        raise unknown_column(name, columns, f"the model, though {file_name} lists it")
    return matches[0]
