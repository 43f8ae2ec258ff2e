"""`model_report`: all that the person who must approve a model needs to know of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._core.labels import Labels
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.rows import Rows
from rareodds._core.thresholds.rules import Rule
from rareodds._features import frames
from rareodds._features.missing_values import without_new_value_warnings
from rareodds._features.profile import ColumnProfile, drawn_rows, profiles_of
from rareodds._models.attribution import explainers_of
from rareodds._models.estimators.base import Estimator, model_of
from rareodds._models.fitted import FittedModel
from rareodds._models.fitting.diagnosis import uncalibrated
from rareodds._models.recalibrating.agreement import Agreement
from rareodds._models.recalibrating.old_scores import refuse_if_extract
from rareodds._support.errors import InputError
from rareodds._support.findings.counts import LOOKS_LIKE_AN_EXTRACT, OVERDISPERSED, RATE_SLOPE_OFF
from rareodds._support.findings.evaluation import (
    JUDGED_ON_TRAINING_ROWS,
    MISCALIBRATED_BY_DRIFT,
    SLOPE_OFF,
)
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.monitoring import BASE_RATE_ROSE, MEND_THE_DATA_FIRST
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.findings.roles import LABELS_NOT_READ
from rareodds._support.findings.training import KEPT_EVERYTHING
from rareodds._support.types import Floats
from rareodds._workflows.approval.checks import list_checks
from rareodds._workflows.approval.circumstances import check_purpose, todays_date
from rareodds._workflows.approval.description import (
    SET_ASIDE_CODES,
    describe_columns,
    describe_training,
    learner_of,
)
from rareodds._workflows.approval.drift import ComparisonWithTraining, Drift
from rareodds._workflows.approval.given_table import GivenTable
from rareodds._workflows.approval.in_memory import (
    compared_with_training,
    drift_in,
    predictions_and_findings,
    unlabelled_table,
)
from rareodds._workflows.approval.limits import list_limits
from rareodds._workflows.approval.outcomes import AnyReport, Judged, Reporter
from rareodds._workflows.approval.result import DISTRIBUTIONS, HELD_OUT, TABLE, warnings_first
from rareodds._workflows.evaluation.measuring import AnyEvaluation
from rareodds._workflows.evaluation.segments import ByColumns, marked_if_ids
from rareodds._workflows.explanation.drivers import (
    EXPLAINED_ROWS,
    Driver,
    WeightedRows,
    drivers_of,
    with_titles,
)
from rareodds._workflows.explanation.odds_ratios import OddsRatios
from rareodds._workflows.explanation.rate_ratios import RateRatios
from rareodds._workflows.explanation.shown_values import shown_values
from rareodds._workflows.explanation.titles import Titles, checked_titles
from rareodds._workflows.explanation.workflow import baseline_findings
from rareodds._workflows.monitoring.labels import target_reader
from rareodds._workflows.row_arguments import RowArguments


@warns_of_findings
def model_report(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    exposure: Any = None,
    keep_rate: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    gap: Any = None,
    as_of: Any = None,
    pos_label: Any = None,
    by: Any = None,
    purpose: str | None = None,
    titles: Mapping[str, str | int] | None = None,
) -> AnyReport:
    """Describe and judge a fitted model. ``to_html`` writes the page to approve it by.

    Where `y`, `exposure`, `groups`, `time`, `sample_weight` or `keep_rate` is not given, it is X's
    column of the name that the model remembers from its fit. Each may also be another column's
    name, or "none".

    Parameters
    ----------
    model : DownsampledClassifier, DownsampledRegressor, or a built-in learner by itself
        Fitted, or loaded.
    X : table or array, optional
        Rows that the model has not seen.
    y : array-like, optional
        Their labels or counts. Without them, the figures are those of the fit's held-out rows.
    exposure : array-like or float, optional
        The exposure of those counts, in the unit of the fit. If the fit had one, they need one.
    keep_rate : float or array-like, optional
        The rate at which these rows' negatives were sampled.
    sample_weight : array-like, optional
        How many times each row counts.
    groups : array-like, optional
        Rows that are not independent, such as one customer's. The intervals allow for that.
    time : array-like, optional
        Each row's time, from which an alert budget takes its periods.
    gap : str, timedelta or float, optional
        How long labels take to arrive. The labels of younger rows are pending, and are not used.
        By default it is the model's gap, and "none" uses all labels.
    as_of : date or number, optional
        When the labels were read. By default it is the latest `time`.
    pos_label : label, optional
        The event's label in `y`, if it is spelled otherwise than in training.
    by : column name, list of names, array-like, mapping or table, optional
        The columns by whose values, ranges or periods the rows are divided into subgroups. Each
        subgroup is judged by itself. The columns need not be features.
    purpose : str, optional
        What the model is for, in your words. It may have many paragraphs, and is shown as it is.
    titles : mapping, optional
        What the page is to call the columns, by their names.

    Returns
    -------
    ModelReport, or for a model of counts a CountModelReport

    Examples
    --------
    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((8000, 1))
    >>> y = X[:, 0] + rng.logistic(size=8000) > 3.5
    >>> model = ro.Logistic().fit(X[:6000], y[:6000])
    >>> report = ro.model_report(model, X[6000:], y[6000:], purpose="Find late payers.")
    >>> report.judged_on, report.evaluation.counts.rows
    ('table', 2000)
    """
    fitted = model_to_report_on(model)
    check_purpose(purpose)
    column_titles = checked_titles(titles, fitted)
    given = RowArguments(y, groups, time, sample_weight, keep_rate, gap, as_of, exposure)
    if X is None:
        if y is not None:
            raise InputError("model_report got y without X.", "Pass both.")
        _refuse_without_labels(**given.besides_labels(), by=by)
        return report_on(model, None, purpose, column_titles)

    X = frames.indexable(X)
    label_reader = target_reader(fitted.scoring.labels, pos_label, "y")
    # With a gap, the labels of the latest rows may be missing.
    has_gap = gap is not None or fitted.roles.gap is not None
    are_labels = label_reader.have_both_classes if has_gap else label_reader.are_complete
    arguments, recalled = given.completed_with_optional_labels(fitted, X, are_labels)
    if arguments.y is None:
        _refuse_without_labels(**given.besides_labels(), by=by)
        # No other role is read where there are no labels.
        unread = [finding for finding in recalled.findings if finding.code == LABELS_NOT_READ.code]
        return report_on(model, unlabelled_table(fitted, X, unread), purpose, column_titles)

    by_columns = ByColumns.of(by, X)
    mature = arguments.read_mature(fitted, pos_label)
    frames.check_lengths(X, mature.given_rows)
    X = frames.take(X, mature.positions)
    rule = Reporter.of(fitted).rule
    with mature.in_messages():
        p, of_scoring = predictions_and_findings(fitted, X)
        ranked, evaluation = judge(
            fitted, rule, p, mature.rows, mature.labels, X, by_columns.take(mature)
        )
    if recalled.sampling_is_unstated:
        refuse_if_extract(fitted, Agreement.of(ranked.rows, ranked.p))
    findings = (*evaluation.findings, *recalled.findings, *mature.findings)
    evaluation = replace(evaluation, findings=findings, pending=mature.pending)
    comparison = compared_with_training(fitted, X, mature.rows, p)
    if comparison is not None:
        evaluation = with_warning_of_training_rows(evaluation, comparison)
    table = GivenTable(
        rows_to_explain=WeightedRows(X, ranked.rows.population_weight()),
        judged=(ranked, evaluation),
        drift=drift_in(comparison, X),
        findings=(*recalled.findings, *of_scoring),
    )
    return report_on(model, table, purpose, column_titles)


def _refuse_without_labels(**arguments: Any) -> None:
    """Refuse the first of these arguments that is given, since each needs labels."""
    for name, value in arguments.items():
        if value is not None:
            raise InputError(f"{name} describes labelled rows.", "Pass X and y too, or drop it.")


def model_to_report_on(estimator: Any) -> FittedModel:
    """Return an estimator's model, or refuse an estimator that can't be reported on."""
    if not isinstance(estimator, Estimator) or model_of(estimator).kind == "calibrator":
        raise InputError(
            f"This {type(estimator).__name__} has no model report, which is for our own models.",
            "Pass the one that it holds, or judge its probabilities with rareodds.evaluate.",
            cli="Run predict, and then evaluate on its output.",
        )
    return model_of(estimator)


def judge(
    model: FittedModel,
    rule: Rule | float | None,
    p: Floats,
    rows: Rows,
    labels: Labels,
    X: Any,
    by: Any,
) -> Judged:
    """Evaluate the model's predictions for a table, at its own threshold if it has one.

    `rule` is the model's, with the names that its columns have in X.
    """
    by = marked_if_ids(by, *model.roles.id_columns)
    ranked, evaluation = Reporter.of(model).judge_table(rule, p, rows, labels, X, by)
    facts = model.training.facts
    if facts is not None and (facts.rows, facts.positives) == rows.counted():
        warning = JUDGED_ON_TRAINING_ROWS.finding(resemblance="as many rows and events as")
        evaluation = replace(evaluation, findings=(*evaluation.findings, warning))
    return ranked, evaluation


def with_warning_of_training_rows(
    evaluation: AnyEvaluation, comparison: ComparisonWithTraining
) -> AnyEvaluation:
    """Warn if the model recognises the table's events, unless the table is suspected already."""
    is_suspected = any(each.code == JUDGED_ON_TRAINING_ROWS.code for each in evaluation.findings)
    if is_suspected or not comparison.has_training_rows():
        return evaluation
    warning = JUDGED_ON_TRAINING_ROWS.finding(resemblance="events that were also in")
    return replace(evaluation, findings=(*evaluation.findings, warning))


def report_on(
    estimator: Estimator, table: GivenTable | None, purpose: str | None, titles: Titles
) -> AnyReport:
    """Put the report together. The model's own records stand in for a missing table."""
    model = model_of(estimator)
    reporter = Reporter.of(model)
    judged_on, judged = None, None if table is None else table.judged
    if judged is not None:
        judged_on = TABLE
    elif (held_out := model.training.held_out) is not None:
        ranked = RankedRows.of(held_out.rows, held_out.p)
        judged_on, judged = HELD_OUT, (ranked, reporter.judge_held_out(ranked))
    evaluation = None if judged is None else judged[1]

    table_rows = None if table is None else table.rows_to_explain.thinned()
    profiles = _column_profiles(model, table_rows)
    drivers_from, drivers = _drivers(model, table_rows, profiles)
    ratios = reporter.ratios_if_any()
    learner = learner_of(estimator)
    facts = model.training.facts
    report = reporter.report(
        judged,
        ratios,
        purpose=purpose,
        pos_label=model.scoring.labels.positive,
        learner=type(learner).__name__,
        judged_on=judged_on,
        training=describe_training(model, learner),
        columns=describe_columns(model, learner, profiles),
        drivers_from=drivers_from if drivers else None,
        drivers=with_titles(drivers, titles),
        titles=titles,
        versions={} if facts is None else facts.versions,
        seed=None if facts is None else facts.seed,
        recalibrations=model.training.recalibrations,
        findings=_findings(model, table, evaluation, ratios, drivers),
        pending=None if evaluation is None else evaluation.pending,
        date=todays_date(),
        table=None if table is None else table.describe(),
        drift=None if table is None else table.drift,
    )
    return replace(
        report, checks=list_checks(model, report, table), limits=list_limits(model, report, table)
    )


def _column_profiles(
    model: FittedModel, table_rows: WeightedRows | None
) -> tuple[ColumnProfile, ...]:
    """Return the profiles that the model kept of its population, or else those of the table."""
    population, schema = model.training.population, model.scoring.schema
    profiles = () if population is None else population.get().columns
    if not profiles and schema is not None and table_rows is not None:
        return profiles_of(schema, table_rows.X, table_rows.weight)
    return profiles


def _drivers(
    model: FittedModel, table_rows: WeightedRows | None, profiles: tuple[ColumnProfile, ...]
) -> tuple[str | None, tuple[Driver, ...]]:
    """Return which rows the drivers were measured on, and the drivers if there can be any."""
    scoring = model.scoring
    if table_rows is not None:
        drivers_from, rows = TABLE, table_rows
    elif scoring.schema is not None and profiles:
        X = drawn_rows(profiles, scoring.schema, scoring.input_columns, EXPLAINED_ROWS)
        drivers_from, rows = DISTRIBUTIONS, WeightedRows(X, np.ones(EXPLAINED_ROWS))
    else:
        return None, ()
    with without_new_value_warnings():
        if not explainers_of(scoring):
            return None, ()
        shown = shown_values(model, profiles) if drivers_from == DISTRIBUTIONS else None
        return drivers_from, drivers_of(model, rows, shown)


def _findings(
    model: FittedModel,
    table: GivenTable | None,
    evaluation: AnyEvaluation | None,
    ratios: OddsRatios | RateRatios | None,
    drivers: tuple[Driver, ...],
) -> tuple[Finding, ...]:
    """Gather the findings of every part of the report, each of them once, the warnings first."""
    findings: list[Finding] = []
    if evaluation is not None:
        findings += evaluation.findings
    if table is not None and table.drift is not None:
        findings = _with_drift(findings, table.drift)
    of_other_rows = set()
    if table is not None and table.judged is not None:
        # Beside a table's figures, the fit's count of rows set aside would pass for the table's.
        # The description of the training has it.
        of_other_rows = set(SET_ASIDE_CODES)
        # Where both are overdispersed, it is enough to say so once.
        of_other_rows |= {OVERDISPERSED.code} & {finding.code for finding in findings}
    # The description of the training says already that every row was used.
    left_out = {*of_other_rows, KEPT_EVERYTHING.code}
    findings += [finding for finding in model.findings if finding.code not in left_out]
    findings += _of_training_file(model)
    if ratios is not None:
        findings += ratios.findings
    if drivers:
        findings += baseline_findings(model)
    findings += uncalibrated(model.scoring.curve, model.training.keep_rate)
    if table is not None:
        findings += table.findings
    return warnings_first(findings)


def _with_drift(of_evaluation: Sequence[Finding], drift: Drift) -> list[Finding]:
    """Join monitoring's findings and the evaluation's, with no repeat and no contradiction."""
    codes_of_level = (MISCALIBRATED_BY_DRIFT.code, LOOKS_LIKE_AN_EXTRACT.code)
    is_said = any(finding.code in codes_of_level for finding in of_evaluation)
    of_drift = [
        each for each in drift.findings if not (is_said and each.code == BASE_RATE_ROSE.code)
    ]
    if not any(column.fault for column in drift.features.values()):
        return [*of_evaluation, *of_drift]
    # Recalibrating on a broken column would build its fault into the model.
    misses = (MISCALIBRATED_BY_DRIFT.code, SLOPE_OFF.code, RATE_SLOPE_OFF.code)
    return of_drift + [
        replace(each, remedy=MEND_THE_DATA_FIRST) if each.code in misses else each
        for each in of_evaluation
    ]


def _of_training_file(model: FittedModel) -> list[Finding]:
    """Return the findings of reading the training file, so that none passes for the table's."""
    checks = model.training.checks
    of_file = () if checks is None else checks.file_findings or ()
    return [
        replace(finding, message=f"In the training file: {finding.message}")
        for finding in of_file
        if finding not in model.findings
    ]
