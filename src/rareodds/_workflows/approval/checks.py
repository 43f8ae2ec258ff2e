"""The list of a report's checks. One has passed only if it is known to have run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rareodds._core.thresholds.rules import Rule, has_threshold_per_row
from rareodds._models import fit_checks
from rareodds._models.fitted import FittedModel
from rareodds._support.findings import calibration, columns, counts, evaluation, history, threshold
from rareodds._support.findings import monitoring as changes
from rareodds._support.findings import training as learning
from rareodds._support.findings.finding import Entry, Finding
from rareodds._workflows.approval.count_result import CountModelReport
from rareodds._workflows.approval.drift import Drift, has_profiles
from rareodds._workflows.approval.given_table import GivenTable
from rareodds._workflows.approval.outcomes import AnyReport
from rareodds._workflows.approval.result import FIT, NOT_RUN, PASSED, TABLE, WARNED, Check

_NO_TABLE = "No table was given."
_NO_LABELS = "The table has no labels."


@dataclass(frozen=True)
class _Question:
    """What a check asks. The answer is yes unless it raises one of its warnings."""

    name: str
    text: str
    #: Its warnings. With None, any warning among the findings that it is given counts.
    entries: tuple[Entry, ...] | None

    def answered(self, stage: str, findings: Iterable[Finding], obstacle: str | None) -> Check:
        """Look the answer up. `obstacle` says why the check did not run, or is None if it did."""
        codes = _warning_codes(findings)
        if self.entries is not None:
            codes = tuple(code for code in codes if any(each.code == code for each in self.entries))
        # A warning shows that the check ran, even where the model keeps no record of that.
        if codes or obstacle is None:
            return Check(self.name, stage, self.text, WARNED if codes else PASSED, codes)
        return Check(self.name, stage, self.text, NOT_RUN, reason=obstacle)


_TRAINING_FILE = _Question("training_file", "Was the training file read without a warning?", None)
_TRAINING_EVENTS = _Question(
    "training_events", "Were there enough events to learn from?", (learning.FEW_POSITIVES,)
)
_LEAKS = _Question(
    fit_checks.LEAKS,
    "Is there no column that by itself gives the outcome away?",
    (columns.LABEL_LEAK,),
)
_FEATURES = _Question(
    fit_checks.FEATURES,
    "Are the columns free of ids, exposures and categories that are spelled in two ways?",
    (
        columns.ID_COLUMN,
        columns.SIMILAR_CATEGORIES,
        columns.EXPOSURE_IN_CLASSIFIER,
        history.STALE_COLUMNS_READ,
    ),
)
_TERMS = _Question(
    "terms",
    "Is each coefficient finite, told apart from the others, and not set by a few rows?",
    (learning.SEPARATION, learning.COLLINEAR, learning.WILD_VALUES),
)
_SELF_CHECK = _Question(
    fit_checks.SELF_CHECK,
    "Did the predictions come true on the rows that were held out from training?",
    (
        calibration.EVENTS_OFF_WITH_CURVE,
        calibration.CLASS_WEIGHTS,
        calibration.SLOPE_OFF_WITH_FORMULA,
        calibration.COARSE_SCORES,
        calibration.SEPARABLE_SCORES,
    ),
)
_THRESHOLD = _Question(
    "threshold",
    "Did the threshold meet its rule, on enough evidence?",
    (threshold.RULE_NOT_MET, threshold.NO_ALERTS, threshold.THIN_EVIDENCE),
)

_TABLE_FILE = _Question("table_file", "Was the table read and scored without a warning?", None)
_UNSEEN = _Question(
    "unseen_rows",
    "Is there no sign that these rows trained the model?",
    (evaluation.JUDGED_ON_TRAINING_ROWS,),
)
_TABLE_EVENTS = _Question(
    "table_events", "Are there enough events to judge the model?", (learning.FEW_POSITIVES,)
)
_DIRECTION = _Question(
    "direction", "Is there no sign that the scores run backwards?", (evaluation.SCORES_REVERSED,)
)
_CALIBRATION = _Question(
    "calibration",
    "Do the predictions come true, in total and from the low ones to the high?",
    (
        evaluation.MISCALIBRATED_BY_DRIFT,
        evaluation.SLOPE_OFF,
        counts.RATE_SLOPE_OFF,
        counts.LOOKS_LIKE_AN_EXTRACT,
        changes.BASE_RATE_ROSE,
        changes.SLOPE_FELL,
        changes.EXPOSURE_CHANGED_UNIT,
    ),
)
_COLUMN_DRIFT = _Question(
    "column_drift", "Are the columns distributed as in training?", (changes.NUMBERS_DRIFTED,)
)
_SCORE_DRIFT = _Question(
    "score_drift", "Are the scores distributed as on the held-out rows?", (changes.SCORE_MOVED,)
)
_SUBGROUPS = _Question(
    "subgroups",
    "Is every subgroup that is large enough to judge served as well as the others?",
    (evaluation.SUBGROUP_SERVED_WORSE, evaluation.SEGMENT_MISCALIBRATED),
)
_PROPORTION = _Question(
    "proportion", "Are the events in proportion to the exposure?", (counts.NOT_IN_PROPORTION,)
)
_OTHER = _Question("other", "Is there no other warning?", None)


def list_checks(
    model: FittedModel, report: AnyReport, table: GivenTable | None
) -> tuple[Check, ...]:
    """List the checks that apply to the model. Each of the report's warnings belongs to one."""
    checks = [*_checks_of_fit(model, report), *_checks_of_table(model, report, table)]
    if isinstance(report, CountModelReport):
        obstacle = None if report.by_exposure else "It needs rows that differ in their exposure."
        stage = TABLE if report.judged_on == TABLE else FIT
        checks.append(_PROPORTION.answered(stage, report.findings, obstacle))

    claimed = {code for check in checks for code in check.codes}
    unclaimed = [finding for finding in report.findings if finding.code not in claimed]
    of_table = [] if table is None or table.judged is None else table.judged[1].findings
    if table is not None and table.drift is not None:
        of_table = [*of_table, *table.drift.findings]
    for stage in (FIT, TABLE):
        found = [each for each in unclaimed if (each in of_table) == (stage == TABLE)]
        if _warning_codes(found):
            checks.append(_OTHER.answered(stage, found, None))
    return tuple(sorted(checks, key=lambda check: check.stage != FIT))


def _warning_codes(findings: Iterable[Finding]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.code for each in findings if each.severity == "warning"))


def _checks_of_fit(model: FittedModel, report: AnyReport) -> list[Check]:
    training = model.training
    record = training.checks or fit_checks.FitChecks({})
    no_record = "An earlier release fitted the model, and kept no record that it ran this check."
    if model.kind == "bare learner":
        no_record = "A learner that is fitted by itself keeps no record of any check."
    unless_recorded = None if record.obstacles else no_record

    def ask(question: _Question, obstacle: str | None, *more: Finding) -> Check:
        return question.answered(FIT, [*model.findings, *more], obstacle)

    of_file = record.file_findings or ()
    checks = [
        ask(_TRAINING_EVENTS, unless_recorded),
        ask(_LEAKS, record.obstacles.get(_LEAKS.name, no_record)),
        ask(_FEATURES, record.obstacles.get(_FEATURES.name, no_record)),
    ]
    if record.file_findings is not None or "data" in training.origin:
        is_kept = record.file_findings is not None
        obstacle = None if is_kept else "The model keeps no record of how its file was read."
        checks.insert(0, _TRAINING_FILE.answered(FIT, of_file, obstacle))

    is_of_counts = isinstance(report, CountModelReport)
    ratios = report.rate_ratios if isinstance(report, CountModelReport) else report.odds_ratios
    if ratios is not None:
        checks.append(ask(_TERMS, unless_recorded, *ratios.findings))

    obstacle = record.obstacles.get(_SELF_CHECK.name, no_record)
    if training.recalibrations:
        obstacle = "It belongs to the fit, and the model has been recalibrated since."
    checks.append(ask(_SELF_CHECK, obstacle))
    if not is_of_counts:
        checks.append(ask(_THRESHOLD, unless_recorded or _obstacle_to_threshold(model.rule)))
    return checks


def _obstacle_to_threshold(rule: Rule | float) -> str | None:
    if not isinstance(rule, Rule):
        return "The threshold was given as a number, and not chosen by a rule."
    return "Each row's costs give it its own threshold." if has_threshold_per_row(rule) else None


def _checks_of_table(
    model: FittedModel, report: AnyReport, table: GivenTable | None
) -> list[Check]:
    findings: Sequence[Finding] = ()
    unless_labelled: str | None = _NO_TABLE if table is None else _NO_LABELS
    if table is not None and table.judged is not None:
        findings, unless_labelled = table.judged[1].findings, None
    drift = None if table is None else table.drift
    if drift is not None:
        findings = [*findings, *(each for each in drift.findings if each in report.findings)]

    def ask(question: _Question, obstacle: str | None) -> Check:
        return question.answered(TABLE, findings, obstacle)

    unless_known = None if model.training.facts else "The model keeps no record of its rows."
    direction = ask(_DIRECTION, unless_labelled)
    unless_forward = "The scores run backwards." if direction.status == WARNED else None
    unless_given = _NO_TABLE if table is None else None
    return [
        _TABLE_FILE.answered(TABLE, () if table is None else table.findings, unless_given),
        ask(_UNSEEN, unless_labelled or unless_known),
        ask(_TABLE_EVENTS, unless_labelled),
        direction,
        ask(_CALIBRATION, unless_labelled or unless_forward),
        ask(_SUBGROUPS, unless_labelled or _obstacle_to_subgroups(report)),
        ask(_COLUMN_DRIFT, unless_given or _obstacle_to_column_drift(drift)),
        ask(_SCORE_DRIFT, unless_given or _obstacle_to_score_drift(drift)),
    ]


def _obstacle_to_subgroups(report: AnyReport) -> str | None:
    by_column = {} if report.evaluation is None else report.evaluation.subgroups
    if not by_column:
        return "No column was named to divide the rows by (--by, or by= in Python)."
    for groups in by_column.values():
        if len(groups) > 1 and any(group.verdict != "too_small" for group in groups.values()):
            return None
    return "It needs a subgroup that is large enough to judge, and others to compare it with."


def _obstacle_to_any_drift(drift: Drift | None) -> str | None:
    if drift is None:
        return "It needs a table of whole columns, with those of the model's costs."
    if any(finding.code == changes.FEW_GROUPS.code for finding in drift.findings):
        return "The rows lie in too few groups to show drift."
    return None


def _obstacle_to_column_drift(drift: Drift | None) -> str | None:
    if drift is not None and not has_profiles(drift):
        return "The model keeps no record of its columns' distributions."
    return _obstacle_to_any_drift(drift)


def _obstacle_to_score_drift(drift: Drift | None) -> str | None:
    if drift is not None and drift.score_psi is None:
        return "The model keeps no held-out scores to compare with."
    if drift is not None and drift.change is not None:
        return "It is judged only where neither the columns nor the labels show a change."
    return _obstacle_to_any_drift(drift)
