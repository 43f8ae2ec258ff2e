"""``rareodds calibrate``."""

from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Option

from rareodds._support.errors import InputError
from rareodds.cli import _flags as flags
from rareodds.cli._console import print_findings, print_json, print_result, showing_progress
from rareodds.cli._flag_groups import ReadingFlags, RoleFlags
from rareodds.cli._flags import MODEL, flag
from rareodds.cli._rule_flags import DEFAULT_RULE, RuleFlags

_Calibration = Annotated[
    Literal["auto", "formula", "platt", "beta", "isotonic"],
    flag(
        "--calibration",
        "The curve that turns scores into probabilities. The default is auto.",
        MODEL,
    ),
]


@dataclass(frozen=True)
class _LabelRoleFlags(RoleFlags):
    """The flags of the roles. --exposure is only there to be refused with a reason."""

    exposure: Annotated[str | None, Option("--exposure", help="It is refused.", hidden=True)] = None


def calibrate(
    data: flags.Data,
    roles: _LabelRoleFlags,
    score: flags.Score,
    out: flags.OutModel,
    rule_flags: RuleFlags,
    reading_flags: ReadingFlags,
    trained_keep_rate: flags.OptionalTrainedKeepRate = None,
    scale: flags.Scale = "probability",
    calibration: _Calibration = "auto",
    as_json: flags.Json = False,
) -> None:
    """Fit a curve and a threshold to another model's scores, and save them for predict."""
    from rareodds._commands.scores import ScoreFile, calibrate_file
    from rareodds._core.thresholds.decision import decision_text
    from rareodds._models.estimators.calibrator import recipe_of

    if roles.has_counts:
        raise InputError(
            "calibrate turns scores into probabilities, but --exposure makes the target a count.",
            "Judge another model's rates with evaluate, or learn rates with fit.",
        )
    trained_keep_rates = [trained_keep_rate] if trained_keep_rate else []
    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        score_file = ScoreFile(data_file, roles, [score], trained_keep_rates, scale)
        threshold = rule_flags.rule_or_threshold(default=DEFAULT_RULE)
        model, row_count = calibrate_file(score_file, out, threshold, calibration)

    print_findings(model.findings)
    if as_json:
        findings = [*model.findings, *data_file.findings]
        print_json({**recipe_of(model), "decision": model.latest_decision, "findings": findings})
        return
    score_column = model.training.origin["score"]
    print_result(f"Calibrated the scores in {score_column!r} on {row_count:,} rows.")
    print_result(decision_text(model.latest_decision))
    print_result(f"\nWrote the model to {out}")
