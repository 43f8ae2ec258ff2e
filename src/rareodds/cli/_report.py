"""``rareodds report``."""

from pathlib import Path
from typing import Annotated

from rareodds.cli import _flags as flags
from rareodds.cli._console import showing_progress
from rareodds.cli._flag_groups import ReadingFlags, SavedModelRoleFlags
from rareodds.cli._flags import flag
from rareodds.cli._titles_flag import TitlesFile

_Purpose = Annotated[
    str | None,
    flag("--purpose TEXT", "Say what the model is for. The report opens with this text."),
]
_PurposeFile = Annotated[
    Path | None,
    flag("--purpose-file FILE", "Take the purpose from a file of plain text, of any length."),
]


def report(
    model: flags.ModelFile,
    roles: SavedModelRoleFlags,
    reading_flags: ReadingFlags,
    data: flags.OptionalData = None,
    by: flags.SeveralBy = None,
    purpose: _Purpose = None,
    purpose_file: _PurposeFile = None,
    titles: TitlesFile = None,
    out: flags.OutFolder = Path("rareodds-report"),
    as_json: flags.Json = False,
) -> None:
    """Write the page on which a model can be approved. With DATA, judge it on those rows."""
    from rareodds._commands.report import report_file
    from rareodds._report.folder import report_files
    from rareodds.cli._reports import write_and_print_report

    with showing_progress() as observer:
        data_file = None if data is None else reading_flags.data_file(data, observer)
        reported = report_file(
            model, data_file, roles, by, purpose, report_files(out), purpose_file, titles
        )
        observer.step("writing the report")

    write_and_print_report(reported, out, as_json)
