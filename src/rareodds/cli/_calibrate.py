"""``rareodds calibrate``."""

from rareodds.cli import _flags as f
from rareodds.cli._console import note_findings, progress, say, say_json
from rareodds.cli._flag_groups import ReadingFlags, RoleFlags
from rareodds.cli._rule_flags import RuleFlags


def calibrate(
    data: f.Data,
    roles: RoleFlags,
    score: f.Score,
    out: f.OutModel,
    deciding: RuleFlags,
    reading: ReadingFlags,
    trained_keep_rate: f.MaybeTrainedRate = None,
    scale: f.Scale = "probability",
    calibration: f.Calibration = "auto",
    json: f.Json = False,
) -> None:
    """Fit a curve and a threshold to any model's scores, for predict to apply."""
    from rareodds._core.decision import decision_text
    from rareodds._models.calibrator import recipe_of
    from rareodds._workflows.on_files.scores import ScoreFile, calibrate_file

    rates = [trained_keep_rate] if trained_keep_rate else []
    with progress() as observer:
        file = ScoreFile(reading.file(data, observer), roles, [score], rates, scale)
        model, rows = calibrate_file(file, out, deciding.one("f1"), calibration)
    note_findings(model.findings)
    if json:
        say_json(recipe_of(model) | {"decision": model.decision, "findings": model.findings})
        return
    assert model.decision is not None
    say(f"Calibrated {model.source['score']!r} on {rows:,} rows.")
    say(f"{decision_text(model.decision)}\n\nModel: {out}")
