"""``rareodds evaluate``."""

from pathlib import Path

from rareodds.cli import _flags as f
from rareodds.cli._console import progress
from rareodds.cli._flag_groups import ReadingFlags, RoleFlags
from rareodds.cli._rule_flags import RuleFlags


def evaluate(
    data: f.Data,
    roles: RoleFlags,
    score: f.Scores,
    deciding: RuleFlags,
    reading: ReadingFlags,
    trained_keep_rate: f.TrainedRates = None,
    scale: f.Scale = "probability",
    by: f.By = None,
    out: f.Folder = Path("rareodds-evaluate"),
    json: f.Json = False,
) -> None:
    """Judge any model's scores as they would do in the population, or compare several."""
    from rareodds._report.folder import report_files
    from rareodds._workflows.on_files.scores import ScoreFile, evaluate_file
    from rareodds.cli._reports import deliver

    with progress() as observer:
        file = ScoreFile(reading.file(data, observer), roles, score, trained_keep_rate or (), scale)
        reported = evaluate_file(file, deciding.one(None), by, report_files(out))
    deliver(reported, out, json)
