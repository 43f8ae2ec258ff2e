"""``rareodds sweep``."""

from pathlib import Path

from rareodds.cli import _flags as f
from rareodds.cli._console import progress
from rareodds.cli._flag_groups import LearningFlags, ReadingFlags, RoleFlags, TestingFlags


def sweep(
    data: f.Data,
    roles: RoleFlags,
    learning: LearningFlags,
    testing: TestingFlags,
    reading: ReadingFlags,
    keep: f.Keeps = None,
    tolerance: f.Tolerance = 0.02,
    repeats: f.Repeats = 3,
    out: f.Folder = Path("rareodds-sweep"),
    json: f.Json = False,
) -> None:
    """Find out how many of the negatives can be dropped."""
    from rareodds._workflows.on_files.studies import sweep_file
    from rareodds.cli._reports import deliver, experiment_of

    with progress() as observer:
        experiment = experiment_of(reading.file(data, observer), roles, learning, testing, out)
        reported = sweep_file(experiment, keep or (), tolerance, repeats)
    deliver(reported, out, json)
