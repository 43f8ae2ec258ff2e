"""``rareodds study``."""

from pathlib import Path
from typing import Annotated, Literal

from rareodds.cli import _flags as flags
from rareodds.cli._console import print_beside_result, showing_progress
from rareodds.cli._flag_groups import ExperimentFlags, LearningFlags, ReadingFlags, RoleFlags
from rareodds.cli._flags import MODEL, flag
from rareodds.cli._rule_flags import DEFAULT_RULE, RuleFlags

_Calibration = Annotated[
    Literal["auto", "platt", "beta", "isotonic"],
    flag(
        "--calibration",
        "The curve of the calibrated variants. The default is auto.",
        MODEL,
    ),
]
_Save = Annotated[Path | None, flag("--save MODEL", "Save the recommended model to this file.")]


def study(
    data: flags.Data,
    role_flags: RoleFlags,
    learning_flags: LearningFlags,
    experiment_flags: ExperimentFlags,
    rule_flags: RuleFlags,
    reading_flags: ReadingFlags,
    keep: flags.Keep = None,
    ratio: flags.Ratio = None,
    calibration: _Calibration = "auto",
    by: flags.SeveralBy = None,
    save: _Save = None,
    out: flags.OutFolder = Path("rareodds-study"),
    as_json: flags.Json = False,
) -> None:
    """Train on all rows and on samples, and report what sampling saves and costs."""
    from rareodds._commands.studies import study_file
    from rareodds.cli._reports import build_experiment, write_and_print_report

    roles = learning_flags.completed(role_flags)
    rule = None
    if roles.has_counts:
        rule_flags.refuse_for_counts()
    else:
        # A study tunes one threshold by the rule, and judges at any fixed thresholds besides.
        rule = rule_flags.rule() or DEFAULT_RULE
    fixed_thresholds = rule_flags.threshold or ()
    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        experiment = build_experiment(data_file, roles, learning_flags, experiment_flags, out)
        reported = study_file(
            experiment,
            rule,
            fixed_thresholds,
            keep=keep,
            ratio=ratio,
            calibration=calibration,
            by=by,
            save=save,
        )
        observer.step("writing the report")

    write_and_print_report(reported, out, as_json)
    if save is not None:
        print_beside_result(f"Wrote the recommended model to {save}", as_json)
