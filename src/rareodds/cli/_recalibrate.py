"""``rareodds recalibrate``."""

from typing import Annotated, Literal

from rareodds.cli import _flags as flags
from rareodds.cli._console import print_findings, print_json, print_result, showing_progress
from rareodds.cli._flag_groups import ReadingFlags, SavedModelRoleFlags
from rareodds.cli._flags import MODEL, flag
from rareodds.cli._rule_flags import RuleFlags

_Calibration = Annotated[
    Literal["auto", "level", "platt", "beta", "isotonic", "line"],
    flag(
        "--calibration",
        "The new curve. With level, all the odds or rates are multiplied by one factor. The "
        "default is auto, which chooses level if there are few events. A model of counts has only "
        "level and line.",
        MODEL,
    ),
]
_Force = Annotated[
    bool,
    flag(
        "--force",
        "Save even if the rows have a broken column or swapped labels, look like a sample or "
        "trained the model, and take the new curve even if it does worse.",
    ),
]


def recalibrate(
    model: flags.ModelFile,
    data: flags.Data,
    roles: SavedModelRoleFlags,
    out: flags.OutModel,
    rule_flags: RuleFlags,
    reading_flags: ReadingFlags,
    calibration: _Calibration = "auto",
    force: _Force = False,
    as_json: flags.Json = False,
) -> None:
    """Fit a new curve and threshold on fresh labelled rows, and keep the learner as it is."""
    from rareodds._commands.recalibrate import recalibrate_file
    from rareodds._core.thresholds.decision import decision_text

    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        threshold = rule_flags.rule_or_threshold(default=None)
        new_model = recalibrate_file(model, data_file, roles, out, threshold, calibration, force)

    print_findings(new_model.findings, already_printed=data_file.findings)
    recalibration = new_model.training.recalibrations[-1]
    decision = new_model.decision
    if as_json:
        summary = recalibration.to_dict()
        if decision is not None:
            summary["decision"] = decision
        findings = list(dict.fromkeys([*new_model.findings, *data_file.findings]))
        print_json({**summary, "findings": findings})
        return
    print_result(recalibration)
    if decision is not None:
        print_result("\nThis is what the new threshold does on all of these rows:")
        print_result(decision_text(decision))
    print_result(f"\nWrote the model to {out}")
