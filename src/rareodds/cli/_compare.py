"""``rareodds compare``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from rareodds.cli import _flags as flags
from rareodds.cli._console import showing_progress
from rareodds.cli._flag_groups import ReadingFlags, SavedModelRoleFlags

_ModelFiles = Annotated[
    list[Path],
    Argument(
        metavar="MODEL",
        help="The champion, which is the model in use, and then one or more challengers.",
    ),
]


def compare(
    model: _ModelFiles,
    data: flags.Data,
    roles: SavedModelRoleFlags,
    reading_flags: ReadingFlags,
    out: flags.OutFolder = Path("rareodds-compare"),
    as_json: flags.Json = False,
) -> None:
    """Tell whether a new model is better than the one in use, on rows that neither has seen."""
    from rareodds._commands.compare import compare_files
    from rareodds._report.folder import report_files
    from rareodds.cli._reports import write_and_print_report

    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        reported = compare_files(model, data_file, roles, report_files(out))
        observer.step("writing the report")

    write_and_print_report(reported, out, as_json)
