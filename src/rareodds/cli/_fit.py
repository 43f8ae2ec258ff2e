"""``rareodds fit``."""

from typing import TYPE_CHECKING

from rareodds.cli import _flags as flags
from rareodds.cli._console import (
    how_features_are_read,
    print_findings,
    print_json,
    print_result,
    print_sentences,
    showing_progress,
)
from rareodds.cli._flag_groups import LearningFlags, ReadingFlags, RoleFlags
from rareodds.cli._rule_flags import RuleFlags

if TYPE_CHECKING:
    from rareodds._commands.fit import FitSummary


def fit(
    data: flags.Data,
    role_flags: RoleFlags,
    out: flags.OutModel,
    learning_flags: LearningFlags,
    rule_flags: RuleFlags,
    reading_flags: ReadingFlags,
    keep: flags.Keep = None,
    ratio: flags.Ratio = None,
    sampling: flags.Sampling = "auto",
    calibration: flags.Calibration = "auto",
    as_json: flags.Json = False,
) -> None:
    """Sample, train, calibrate and choose any threshold, without loading the whole table."""
    from rareodds._commands.fit import fit_file

    roles = learning_flags.completed(role_flags)
    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        summary = fit_file(
            data_file,
            roles,
            learning_flags.learning_options(),
            out,
            rule_flags.rule_for(roles),
            keep=keep,
            ratio=ratio,
            sampling=sampling,
            calibration=calibration,
        )

    print_findings(summary.findings, already_printed=data_file.findings)
    if as_json:
        print_json(summary)
        return
    _print_summary(summary)
    print_result(f"\nWrote the model to {out}")


def _print_summary(summary: "FitSummary") -> None:
    from rareodds._workflows.evaluation.measuring import summary_text
    from rareodds._workflows.evaluation.result import Evaluation

    if isinstance(summary.held_out, Evaluation):
        negatives = "negatives"
        settled = f"the curve and the threshold ({summary.held_out.decision.rule})"
    else:
        negatives, settled = "zeros", "the level of the rates"

    print_sentences(how_features_are_read(summary.columns))
    print_result(
        f"\nTrained on {summary.train_rows:,} of {summary.rows:,} rows, with "
        f"{100 * summary.keep_rate:.3g}% of the {negatives}."
    )
    print_result(f"These figures are from the held-out rows that set {settled}.\n")
    print_result(summary_text(summary.held_out, with_calibration=False))
