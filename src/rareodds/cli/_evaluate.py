"""``rareodds evaluate``."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from rareodds._files.options import UNIT_EXPOSURE
from rareodds._support.errors import InputError
from rareodds.cli import _flags as flags
from rareodds.cli._console import showing_progress
from rareodds.cli._flag_groups import ReadingFlags, RoleFlags
from rareodds.cli._flags import COLUMNS, THRESHOLD, flag
from rareodds.cli._rule_flags import RuleFlags


@dataclass(frozen=True)
class _JudgingFlags(RuleFlags):
    """The flags of the rules, and those of a hard cap, which shares --per with --alerts."""

    per: Annotated[
        str | None,
        flag(
            "--per PERIOD",
            "The period in which --alerts and --top are counted. Give hour, day, week or month "
            "with --time, or else a column.",
            THRESHOLD,
        ),
    ] = None
    top: Annotated[
        int | None,
        flag(
            "--top K", "Also judge the K highest scores of each period, as a hard cap.", THRESHOLD
        ),
    ] = None
    top_by: flags.TopBy = None

    def rule_flags(self) -> RuleFlags:
        """Return the flags without a --per that only the cap uses."""
        if self.alerts is not None or self.per is None:
            return self
        if self.top is None:
            raise InputError(
                "--per means nothing without --top or --alerts.", "Add one of them, or drop --per."
            )
        return replace(self, per=None)


_Scores = Annotated[
    list[str] | None,
    flag(
        "--score COL",
        "The column that holds a model's scores. Repeat the flag to compare models. For counts, it "
        "holds the expected counts, and the default is what predict wrote.",
        COLUMNS,
    ),
]
_Rates = Annotated[
    list[str] | None,
    flag(
        "--rate COL",
        "For counts, a column of rates, which are multiplied by the exposure. Repeat the flag, or "
        "add --score, to compare models.",
        COLUMNS,
    ),
]
_Model = Annotated[
    Literal["poisson"] | None,
    flag("--model", "With poisson, the target is a count even without --exposure.", COLUMNS),
]


def evaluate(
    data: flags.Data,
    roles: RoleFlags,
    judging: _JudgingFlags,
    reading_flags: ReadingFlags,
    scores: _Scores = None,
    rates: _Rates = None,
    model: _Model = None,
    trained_keep_rates: flags.SeveralTrainedKeepRates = None,
    scale: flags.Scale = "probability",
    by: flags.SeveralBy = None,
    out: flags.OutFolder = Path("rareodds-evaluate"),
    as_json: flags.Json = False,
) -> None:
    """Judge how a model's scores would do in the population, or compare several models."""
    from rareodds._commands.outcomes.count_scores import CountScoreFile, evaluate_count_file
    from rareodds._commands.predicting.hard_cap import HardCap
    from rareodds._commands.scores import ScoreFile, evaluate_file
    from rareodds._report.folder import report_files
    from rareodds.cli._reports import write_and_print_report

    if model == "poisson" and not roles.has_counts:
        roles = replace(roles, exposure=UNIT_EXPOSURE)  # type: ignore[arg-type]
    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        if roles.has_counts:
            judging.refuse_for_counts()
            _refuse_flags_of_probabilities(trained_keep_rates, scale)
            count_file = CountScoreFile(data_file, roles, scores or (), rates or ())
            reported = evaluate_count_file(count_file, by, report_files(out))
        else:
            columns = _columns_of_probabilities(scores, rates)
            score_file = ScoreFile(data_file, roles, columns, trained_keep_rates or (), scale)
            threshold = judging.rule_flags().rule_or_threshold(default=None)
            cap_per = None if judging.top is None else judging.per
            cap = HardCap.of(judging.top, cap_per, judging.top_by)
            reported = evaluate_file(score_file, threshold, by, report_files(out), cap)

    write_and_print_report(reported, out, as_json)


def _refuse_flags_of_probabilities(trained_keep_rates: list[str] | None, scale: str) -> None:
    if trained_keep_rates:
        raise InputError(
            "--trained-keep-rate corrects odds, but a model of counts gives rates.",
            "Drop it. If the rows of this file are a sample, give their --keep-rate.",
        )
    if scale != "probability":
        raise InputError(
            f"--scale {scale} is about probabilities, but a model of counts gives rates.",
            "Drop --scale, and give expected counts in --score or rates in --rate.",
        )


def _columns_of_probabilities(scores: list[str] | None, rates: list[str] | None) -> list[str]:
    """Return the columns of scores for a target of labels, which has no rates and no default."""
    if rates:
        raise InputError(
            "--rate is for counts, but no exposure is given.",
            "Add --exposure COL, or --model poisson if all rows have an exposure of 1.",
        )
    if not scores:
        raise InputError(
            "No column of scores is named.",
            "Name it in --score. To judge the output of a model of counts, add --exposure COL.",
        )
    return scores
