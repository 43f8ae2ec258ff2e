"""``rareodds study``."""

from pathlib import Path

from rareodds.cli import _flags as f
from rareodds.cli._console import note, progress, say
from rareodds.cli._flag_groups import LearningFlags, ReadingFlags, RoleFlags, TestingFlags
from rareodds.cli._rule_flags import RuleFlags


def study(
    data: f.Data,
    roles: RoleFlags,
    learning: LearningFlags,
    testing: TestingFlags,
    deciding: RuleFlags,
    reading: ReadingFlags,
    keep: f.Keep = None,
    ratio: f.Ratio = None,
    calibration: f.Calibration = "auto",
    by: f.By = None,
    save: f.Save = None,
    out: f.Folder = Path("rareodds-study"),
    json: f.Json = False,
) -> None:
    """Train on all rows and on samples, and report what sampling saves and costs."""
    from rareodds._workflows.on_files.studies import study_file
    from rareodds.cli._reports import deliver, experiment_of

    rule, thresholds = deciding.rule() or "f1", deciding.threshold or ()
    with progress() as observer:
        experiment = experiment_of(reading.file(data, observer), roles, learning, testing, out)
        reported = study_file(
            experiment,
            rule,
            thresholds,
            keep=keep,
            ratio=ratio,
            calibration=calibration,
            by=by,
            save=save,
        )
        observer.step("writing the report")
    deliver(reported, out, json)
    if save is not None:
        (note if json else say)(f"Model: {save}")
