"""Turning a run's totals into its result."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.periods import period_name
from rareodds._sampling.thinning import ScoredRows
from rareodds._support.disclosure import period_names
from rareodds._support.errors import InputError, quoted_list
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.recalibration import RECALIBRATED_ON_DRIFT
from rareodds._workflows.evaluation.subgroups.diagnosis import subgroup_findings
from rareodds._workflows.explanation.drivers import WeightedRows
from rareodds._workflows.explanation.titles import Titles
from rareodds._workflows.monitoring.column_drift import drift_by_column
from rareodds._workflows.monitoring.column_findings import (
    FAULTS,
    MOST_NAMES_LISTED,
    column_problems,
)
from rareodds._workflows.monitoring.columns import DriftTest, run_drift_tests
from rareodds._workflows.monitoring.notes import notes_on_run
from rareodds._workflows.monitoring.outcomes import EXPOSURE, INPUTS
from rareodds._workflows.monitoring.period_analysis import (
    PeriodAnalysis,
    RunAnalysis,
    analyse_period,
)
from rareodds._workflows.monitoring.reporters.probabilities import ProbabilityReporter
from rareodds._workflows.monitoring.reporters.rates import RateReporter
from rareodds._workflows.monitoring.reporters.reporter import AnyMonitoring, Reporter, RunFacts
from rareodds._workflows.monitoring.run import MonitoringRun
from rareodds._workflows.monitoring.steps import BROKEN_DATA
from rareodds._workflows.monitoring.totals import PeriodTotals, Sum
from rareodds._workflows.monitoring.triage import changes
from rareodds._workflows.monitoring.triage.alerts import AlertWatch
from rareodds._workflows.monitoring.triage.dating import stretch_of_change
from rareodds._workflows.monitoring.triage.ordering import (
    as_problem,
    in_order,
    step_for,
    subgroup_problem,
)
from rareodds._workflows.monitoring.triage.problems import Problem

# The chance that a run finds drift where there is none. All its tests for drift share it.
_FALSE_ALARM_RATE = 0.01
# A last period with less than this share of the median period's rows has hardly begun.
_LEAST_SHARE_OF_FULL_PERIOD = 0.05


def conclude(
    run: MonitoringRun, effect_rows: WeightedRows | None, titles: Titles = None
) -> AnyMonitoring:
    """Analyse a run that has taken in all its rows.

    The columns' effects on the score are measured on `effect_rows`, or with None not at all.
    """
    totals_by_period = {
        number: totals
        for number, totals in sorted(run.period_totals.items())
        if totals.total(Sum.WEIGHT) > 0
    }
    if not totals_by_period:
        raise InputError(
            "There are no rows to monitor, or none has any weight.", "Check the table."
        )
    totals = run.overall_totals()
    labelled_rows = run.labelled_rows.kept()
    ranked = _rank(labelled_rows)
    reporter = _reporter_for(run, labelled_rows, ranked)

    # Each column is tested and so is the score, in each period and in all the rows together.
    false_alarm_rate = _FALSE_ALARM_RATE / (len(run.columns) + 1) / (len(totals_by_period) + 1)
    overall = analyse_period(reporter, "", totals, ranked, false_alarm_rate)
    periods: list[PeriodAnalysis] = []
    if run.has_time:
        names = _period_names(run, totals_by_period)
        for name, (number, period_totals) in zip(names, totals_by_period.items(), strict=True):
            in_period = _rank(_rows_in_period(labelled_rows, number))
            previous = periods[-1] if periods else None
            periods.append(
                analyse_period(reporter, name, period_totals, in_period, false_alarm_rate, previous)
            )
    analysis = RunAnalysis(overall, periods, _full_periods(periods))

    drifts = drift_by_column(reporter, analysis, effect_rows)
    problems = column_problems(run.columns, analysis, drifts, titles)
    full_periods = dict(zip(totals_by_period, analysis.full_periods, strict=False))
    change, about_change = _gravest_change(run, analysis, full_periods, labelled_rows, problems)
    problems = about_change + problems
    if change != EXPOSURE:
        problems += _changes_before_fault(reporter, full_periods, labelled_rows, problems)

    notes = notes_on_run(reporter, totals, periods, drifts, change)
    watch = AlertWatch(run, analysis) if run.has_alerts else None
    if watch is not None:
        problems += watch.problems
        notes += watch.notes
    uses_labels = ranked is not None and not reporter.has_only_events(totals)
    subgroups, subgroup_scores = run.subgroup_rows.measure(run.has_alerts, uses_labels)
    about_subgroups = subgroup_findings(subgroups)
    problems += [subgroup_problem(each) for each in about_subgroups if each.severity == "warning"]
    problems += [as_problem(note) for note in notes if note.severity == "warning"]
    problems = in_order(problems)
    facts = RunFacts(
        rows=overall.figures.rows,
        population=overall.figures.population,
        score_psi=overall.figures.score_psi,
        change=change,
        features=drifts,
        periods=tuple(period.figures for period in periods),
        per=run.per,
        steps=tuple(map(step_for, problems)),
        findings=(
            *(problem.finding for problem in problems),
            *(note for note in (*notes, *about_subgroups) if note.severity != "warning"),
        ),
        pending=run.pending,
        subgroups=subgroups,
        subgroup_scores=subgroup_scores,
        titles=titles,
    )
    alerts = None if watch is None else watch.result(problems)
    return reporter.result(facts, overall.figures, totals, alerts)


def drift_findings(run: MonitoringRun) -> list[Finding]:
    """Give the finding, if it is due, that a model is being recalibrated on drifted columns."""
    drifted = [name for name, test in drift_tests_of(run).items() if test.drifted]
    if not drifted:
        return []
    return [RECALIBRATED_ON_DRIFT.finding(columns=quoted_list(drifted, MOST_NAMES_LISTED))]


def broken_columns(run: MonitoringRun, least_unit_factor: float = 1.0) -> dict[str, str]:
    """Give the columns that are broken, and not just drifted, each with words for its fault.

    The words follow the column's name, as in "'amount' looks to have changed its unit". Numbers
    that have grown or shrunk by less than `least_unit_factor` count as drift.
    """
    broken = {}
    for name, test in drift_tests_of(run).items():
        fault = test.fault
        if fault is None:
            continue
        if fault.kind != "unit" or not 1 / least_unit_factor < fault.factor < least_unit_factor:
            broken[name] = FAULTS[fault.kind]
    return broken


def drift_tests_of(run: MonitoringRun) -> dict[str, DriftTest]:
    """Test each column for drift in all the rows together."""
    false_alarm_rate = _FALSE_ALARM_RATE / max(len(run.columns), 1)
    return run_drift_tests(run.columns, run.overall_totals(), false_alarm_rate)


def _reporter_for(
    run: MonitoringRun, labelled_rows: ScoredRows | None, ranked: RankedRows | None
) -> Reporter:
    """Pick the reporter of the model's kind of outcome."""
    if run.model.scoring.labels.family != "poisson":
        return ProbabilityReporter(run, ranked)
    period_numbers = np.empty(0) if labelled_rows is None else labelled_rows.values[1]
    return RateReporter(run, ranked, period_numbers)


def _period_names(run: MonitoringRun, totals_by_period: dict[float, PeriodTotals]) -> list[str]:
    if run.per is not None:
        return [period_name(int(number), run.per) for number in totals_by_period]
    rows = [round(totals.total(Sum.ROWS)) for totals in totals_by_period.values()]
    return period_names(list(totals_by_period), rows)


def _rows_in_period(labelled_rows: ScoredRows | None, number: float) -> ScoredRows | None:
    if labelled_rows is None:
        return None
    _, period_numbers = labelled_rows.values
    return labelled_rows.take(np.flatnonzero(period_numbers == number))


def _rank(labelled_rows: ScoredRows | None) -> RankedRows | None:
    """Rank labelled rows by their predictions, if they hold events and any negatives they need."""
    if labelled_rows is None or not labelled_rows.rows.positives:
        return None
    if labelled_rows.rows.needs_negatives and labelled_rows.rows.y.all():
        return None
    p, _ = labelled_rows.values
    return RankedRows.of(labelled_rows.rows, p)


def _full_periods(periods: list[PeriodAnalysis]) -> list[PeriodAnalysis]:
    """Leave out a last period that has hardly begun, such as the hours that spill over in UTC."""
    sizes = [period.figures.population for period in periods]
    if sizes and sizes[-1] < _LEAST_SHARE_OF_FULL_PERIOD * np.median(sizes):
        return periods[:-1]
    return periods


def _gravest_change(
    run: MonitoringRun,
    analysis: RunAnalysis,
    full_periods: dict[float, PeriodAnalysis],
    labelled_rows: ScoredRows | None,
    about_columns: list[Problem],
) -> tuple[str | None, list[Problem]]:
    """Give the kind of the gravest change that still lasts, and its problem unless a column's."""
    if problem := changes.exposure_problem(analysis):
        return EXPOSURE, [problem]
    if change := changes.gravest_labelled_change(analysis):
        stretch = stretch_of_change(change, full_periods, labelled_rows, run.baseline)
        return change.kind, [changes.labelled_problem(change, stretch)]
    if about_columns:
        return INPUTS, []
    # That the scores have moved is worth saying only if neither labels nor columns say why.
    if problem := changes.score_problem(analysis):
        return INPUTS, [problem]
    return None, []


def _changes_before_fault(
    reporter: Reporter,
    full_periods: dict[float, PeriodAnalysis],
    labelled_rows: ScoredRows | None,
    problems: list[Problem],
) -> list[Problem]:
    """Give a change that the labels showed before any column broke, if the fault now hides it."""
    stretches = [problem.stretch for problem in problems if problem.kind == BROKEN_DATA]
    first_broken = min(
        (0 if stretch is None else stretch.first for stretch in stretches), default=0
    )
    sound = dict(list(full_periods.items())[:first_broken])
    if not sound or labelled_rows is None:
        return []
    totals = reduce(add, (period.totals for period in sound.values()))
    rows = labelled_rows.take(np.flatnonzero(labelled_rows.values[1] <= max(sound)))
    false_alarm_rate = _FALSE_ALARM_RATE / (len(reporter.run.columns) + 1)
    change = analyse_period(reporter, "", totals, _rank(rows), false_alarm_rate).labelled_change
    if change is None or change.kind in (EXPOSURE, *(problem.kind for problem in problems)):
        return []
    message = f"{change.finding.message} That is in the rows from before the data broke."
    change = replace(change, finding=replace(change.finding, message=message))
    stretch = stretch_of_change(change, sound, rows, reporter.run.baseline)
    return [changes.labelled_problem(change, stretch)]
