"""``rareodds monitor``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer

from rareodds._files.options import Roles
from rareodds.cli import _flags as flags
from rareodds.cli._console import showing_progress
from rareodds.cli._flag_groups import ReadingFlags
from rareodds.cli._flags import COLUMNS, flag
from rareodds.cli._titles_flag import TitlesFile

# No mistake exits with this code, so a scheduler can tell a warning from a failed run.
_EXIT_CODE_OF_WARNINGS = 3

_Per = Annotated[
    Literal["hour", "day", "week", "month"] | None,
    flag("--per", "The periods into which --time is divided. The default is week.", COLUMNS),
]
_FailOnWarning = Annotated[
    bool, flag("--fail-on-warning", f"Exit with {_EXIT_CODE_OF_WARNINGS} if there is a warning.")
]


@dataclass(frozen=True)
class _MonitoringRoleFlags:
    """The flags for the roles of columns. New rows may have no labels, so none is required."""

    target: Annotated[
        str | None,
        flag(
            "--target COL",
            "The column of labels or counts, which is empty for pending rows. The default is the "
            "model's, and none reads no labels.",
            COLUMNS,
        ),
    ] = None
    positive: Annotated[
        str | None,
        flag(
            "--positive VALUE", "The event's label, if it differs from that in training.", COLUMNS
        ),
    ] = None
    exposure: flags.RememberedExposure = None
    keep_rate: flags.KeepRate = None
    weight: flags.Weight = None
    group: flags.Group = None
    time: Annotated[
        str | None,
        flag("--time COL", "The column of dates, or of numbers that name the periods.", COLUMNS),
    ] = None
    until: Annotated[
        str | None, flag("--until WHEN", "Take the rows from this time on as pending.", COLUMNS)
    ] = None
    gap: flags.RememberedGap = None
    as_of: flags.AsOf = None
    time_zone: flags.TimeZone = None
    drop: Annotated[
        list[str] | None,
        flag(
            "--drop COL",
            "Ignore this column, such as keep_rate. The model's features are always read.",
            COLUMNS,
        ),
    ] = None

    def roles(self) -> Roles:
        """Return these roles. Those that are empty are left to the model."""
        return Roles(
            target=self.target or "",
            positive=self.positive,
            exposure=self.exposure,
            keep_rate=self.keep_rate,
            weight=self.weight,
            group=self.group,
            time=self.time,
            until=self.until,
            drop=self.drop,
            gap=self.gap,
            as_of=self.as_of,
            time_zone=self.time_zone,
        )


def monitor(
    model: flags.ModelFile,
    data: flags.Data,
    role_flags: _MonitoringRoleFlags,
    reading_flags: ReadingFlags,
    per: _Per = None,
    by: flags.SeveralBy = None,
    titles: TitlesFile = None,
    out: flags.OutFolder = Path("rareodds-monitor"),
    fail_on_warning: _FailOnWarning = False,
    as_json: flags.Json = False,
) -> None:
    """Say what to expect of new rows and what has drifted. With labels, check the model too."""
    from rareodds._commands.monitor import monitor_file
    from rareodds._report.folder import report_files
    from rareodds.cli._reports import write_and_print_report

    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        reported = monitor_file(
            model, data_file, role_flags.roles(), per, report_files(out), by, titles
        )
        observer.step("writing the report")

    write_and_print_report(reported, out, as_json)
    # A finding on how the file was read says nothing about the model, so it fails no run.
    has_warning = any(finding.severity == "warning" for finding in reported.workflow_findings)
    if fail_on_warning and has_warning:
        raise typer.Exit(_EXIT_CODE_OF_WARNINGS)
