"""``rareodds report``."""

from pathlib import Path

from rareodds.cli import _flags as f
from rareodds.cli._console import progress
from rareodds.cli._flag_groups import JudgedFlags, ReadingFlags


def report(
    model: f.ModelFile,
    roles: JudgedFlags,
    reading: ReadingFlags,
    data: f.MaybeData = None,
    by: f.By = None,
    purpose: f.Purpose = None,
    out: f.Folder = Path("rareodds-report"),
    json: f.Json = False,
) -> None:
    """Write the page by which a model is approved. With DATA it is judged on those rows."""
    from rareodds._report.folder import report_files
    from rareodds._workflows.on_files.report import report_file
    from rareodds.cli._reports import deliver

    with progress() as observer:
        file = None if data is None else reading.file(data, observer)
        reported = report_file(model, file, roles, by, purpose, report_files(out))
        observer.step("writing the report")
    deliver(reported, out, json)
