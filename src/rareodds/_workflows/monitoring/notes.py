"""The findings of a run that are about no lasting change: past changes, and the run's limits."""

from collections.abc import Sequence

from rareodds._models.fitting.diagnosis import uncalibrated
from rareodds._support.errors import counted, quoted_list
from rareodds._support.findings import monitoring as entries
from rareodds._support.findings.counts import NO_EXPOSURE
from rareodds._support.findings.finding import Finding
from rareodds._workflows.monitoring.column_findings import MOST_COLUMN_FINDINGS
from rareodds._workflows.monitoring.labels import PENDING
from rareodds._workflows.monitoring.outcomes import BASE_RATE, INPUTS, RELATION
from rareodds._workflows.monitoring.period_analysis import PeriodAnalysis
from rareodds._workflows.monitoring.reporters.reporter import Reporter
from rareodds._workflows.monitoring.result import ColumnDrift
from rareodds._workflows.monitoring.totals import PeriodTotals, Sum

# Among fewer independent rows, not even a column that has gone empty is sure to be found.
_FEW_EFFECTIVE_ROWS = 12
_PAST_CHANGES = {
    RELATION: "The relation between score and event changed",
    BASE_RATE: "The rate of events moved",
}


def notes_on_run(
    reporter: Reporter,
    totals: PeriodTotals,
    periods: list[PeriodAnalysis],
    drifts: dict[str, ColumnDrift],
    change: str | None,
) -> list[Finding]:
    """Give the notes on a run. `change` is the gravest one that the run reports."""
    run = reporter.run
    notes = uncalibrated(run.model.scoring.curve, run.model.training.keep_rate)
    if change in (None, INPUTS):
        notes += _past_labelled_changes(periods)
    notes += _past_drift(drifts)
    if not any(column.has_profile for column in run.columns):
        entry = entries.NO_PROFILE if run.columns else entries.NO_COLUMNS_TO_MONITOR
        notes.append(entry.finding())
    if _groups_are_too_few(totals):
        notes.append(entries.FEW_GROUPS.finding(size=totals.effective_rows))
    if run.unexposed_rows:
        notes.append(NO_EXPOSURE.finding(rows=run.unexposed_rows))
    if run.has_labels:
        young_rows = 0
        if run.maturity is not None and run.pending is not None:
            notes += run.maturity.findings(run.pending)
            young_rows = run.pending.rows
        notes += _pending_labels(reporter, totals, young_rows)
    return notes


def _past_labelled_changes(periods: list[PeriodAnalysis]) -> list[Finding]:
    findings = []
    for kind, description in _PAST_CHANGES.items():
        names = [period.figures.name for period in periods if period.figures.change == kind]
        if names:
            findings.append(_past_change(description, names))
    return findings


def _past_drift(drifts: dict[str, ColumnDrift]) -> list[Finding]:
    recovered = [name for name, drift in drifts.items() if drift.drifted_in and not drift.drifted]
    return [
        _past_change(f"Column {name!r} drifted", drifts[name].drifted_in)
        for name in recovered[:MOST_COLUMN_FINDINGS]
    ]


def _past_change(description: str, period_names: Sequence[str]) -> Finding:
    """Tell of a change that neither all the rows together nor the latest period show."""
    return entries.EARLIER_CHANGE.finding(
        change=description,
        count=counted(len(period_names), "period"),
        periods=quoted_list(period_names),
    )


def _groups_are_too_few(totals: PeriodTotals) -> bool:
    """Tell whether the groups, and not a lack of rows, leave too few independent rows."""
    has_many_rows = totals.total(Sum.ROWS) > _FEW_EFFECTIVE_ROWS**2
    return totals.has_groups and has_many_rows and totals.effective_rows < _FEW_EFFECTIVE_ROWS


def _pending_labels(reporter: Reporter, totals: PeriodTotals, young_rows: int) -> list[Finding]:
    """Say which rows the observed figures leave out, besides those younger than the gap."""
    pending = round(totals.total(Sum.ROWS, (PENDING,))) - young_rows
    has_only_events = reporter.has_only_events(totals)
    if not pending and not has_only_events:
        return []
    details = ""
    if reporter.run.is_sample and pending:
        details += " They are taken to have been sampled as the negatives were."
    if has_only_events:
        details += " Only events are labelled, so nothing can be compared."
    rows = round(totals.total(Sum.ROWS))
    return [reporter.pending_entry.finding(pending=pending, rows=rows, details=details)]
