"""``rareodds fit``."""

from rareodds.cli import _flags as f
from rareodds.cli._console import columns_read, note_findings, progress, say, say_json, say_labelled
from rareodds.cli._flag_groups import LearningFlags, ReadingFlags, RoleFlags
from rareodds.cli._rule_flags import RuleFlags


def fit(
    data: f.Data,
    roles: RoleFlags,
    out: f.OutModel,
    learning: LearningFlags,
    deciding: RuleFlags,
    reading: ReadingFlags,
    keep: f.Keep = None,
    ratio: f.Ratio = None,
    sampling: f.Sampling = "auto",
    calibration: f.Calibration = "auto",
    json: f.Json = False,
) -> None:
    """Sample, train, calibrate and choose the threshold, without loading the table."""
    from rareodds._workflows.evaluation import QUALITY, evaluation_text
    from rareodds._workflows.on_files.fit import fit_file

    parameters = {"keep": keep, "ratio": ratio, "sampling": sampling, "calibration": calibration}
    with progress() as observer:
        file = reading.file(data, observer)
        done = fit_file(file, roles, learning.options(), out, deciding.one("f1"), **parameters)
    note_findings(done.findings)
    if json:
        say_json(done)
        return
    say_labelled(columns_read(done.columns))
    say(
        f"\nTrained on {done.train_rows:,} of {done.rows:,} rows, with "
        f"{100 * done.keep_rate:.3g}% of the negatives."
    )
    say(
        "These figures are from the held-out rows that set the curve and the threshold "
        f"({done.held_out.decision.rule}).\n"
    )
    say(f"{evaluation_text(done.held_out, QUALITY)}\n\nModel: {out}")
