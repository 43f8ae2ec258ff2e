"""``rareodds monitor``."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from rareodds._files.options import Roles
from rareodds.cli import _flags as f
from rareodds.cli._console import progress
from rareodds.cli._flag_groups import ReadingFlags
from rareodds.cli._flags import option

#: The exit code under --fail-on-warning, which no mistake has.
WARNED = 3


@dataclass(frozen=True)
class WatchedFlags:
    """What is known of the rows, which may be nothing."""

    target: Annotated[
        str | None,
        option("--target", "COL", "Columns", "The label, empty where it has not arrived."),
    ] = None
    positive: Annotated[
        str | None,
        option("--positive", "VALUE", "Columns", "The event's label, if not as in training."),
    ] = None
    keep_rate: f.KeepRate = None
    weight: f.Weight = None
    group: f.Group = None
    time: Annotated[
        str | None, option("--time", "COL", "Columns", "Dates, or numbers that name the periods.")
    ] = None
    until: Annotated[
        str | None,
        option("--until", "WHEN", "Columns", "Take labels from this time on as not in yet."),
    ] = None
    drop: Annotated[
        list[str] | None,
        option("--drop", "COL", "Columns", "Ignore a keep_rate column. Features are always read."),
    ] = None


def monitor(
    model: f.ModelFile,
    data: f.Data,
    known: WatchedFlags,
    reading: ReadingFlags,
    per: Annotated[
        Literal["hour", "day", "week", "month"] | None,
        option("--per", None, "Columns", "The periods of --time. Default week."),
    ] = None,
    out: f.Folder = Path("rareodds-monitor"),
    fail_on_warning: Annotated[
        bool, option("--fail-on-warning", None, None, f"Exit with {WARNED} if there is a warning.")
    ] = False,
    json: f.Json = False,
) -> None:
    """Say what to expect of new rows, what has drifted, and with labels what has changed."""
    from rareodds._report.folder import report_files
    from rareodds._workflows.on_files.monitor import monitor_file
    from rareodds.cli._reports import deliver

    roles = Roles(**vars(replace(known, target=known.target or "")))
    with progress() as observer:
        reported = monitor_file(model, reading.file(data, observer), roles, per, report_files(out))
        observer.step("writing the report")
    deliver(reported, out, json)
    if fail_on_warning and any(each.severity == "warning" for each in reported.result.findings):
        raise typer.Exit(WARNED)
