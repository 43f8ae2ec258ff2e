"""The problems that the labels, the exposure and the scores show, each with its date."""

from dataclasses import replace

from rareodds._support.findings.finding import Finding
from rareodds._workflows.monitoring.outcomes import BASE_RATE, EXPOSURE, RELATION, LabelledChange
from rareodds._workflows.monitoring.period_analysis import PeriodAnalysis, RunAnalysis
from rareodds._workflows.monitoring.steps import BROKEN_DATA
from rareodds._workflows.monitoring.triage.dating import stretch_where
from rareodds._workflows.monitoring.triage.problems import DRIFT, Problem, Stretch


def exposure_problem(analysis: RunAnalysis) -> Problem | None:
    """Look at every period, since one in another unit spoils the figures of all rows together."""
    changed = [period for period in analysis.periods if period.figures.change == EXPOSURE]
    is_throughout = len(changed) in (0, len(analysis.periods))
    if analysis.overall.figures.change == EXPOSURE and is_throughout:
        changed.append(analysis.overall)
    if not changed:
        return None
    change = changed[-1].labelled_change
    assert change is not None
    stretch = stretch_where(analysis.periods, lambda period: period.figures.change == EXPOSURE)
    summary = "It looks to be in another unit than in training"
    finding = dated(change.finding, stretch)
    return Problem(BROKEN_DATA, finding, summary, "Mend the exposure.", stretch)


def gravest_labelled_change(analysis: RunAnalysis) -> LabelledChange | None:
    """Look at all the rows and at the latest period with labels, whose change may be too new."""
    with_labels = [period for period in analysis.full_periods if period.figures.outcomes]
    changes = [
        period.labelled_change
        for period in (analysis.overall, *with_labels[-1:])
        if period.labelled_change is not None
    ]
    for change in changes:
        if change.kind == RELATION:
            return change
    return changes[0] if changes else None


def labelled_problem(change: LabelledChange, stretch: Stretch | None) -> Problem:
    """Put a moved base rate or a changed relation in a few words."""
    finding = dated(change.finding, stretch)
    if change.kind == BASE_RATE:
        summary = f"{'More' if change.rose else 'Fewer'} events happen than the model expects"
        return Problem(BASE_RATE, finding, summary, "Recalibrate on recent rows.", stretch)
    summary = "The events no longer follow the scores as they did"
    action = "Check any drifted column, and if it is right, fit a new model."
    return Problem(RELATION, finding, summary, action, stretch)


def score_problem(analysis: RunAnalysis) -> Problem | None:
    """Tell that the scores have moved, in all the rows together or in the latest period."""

    def has_moved(period: PeriodAnalysis) -> bool:
        return period.score_finding is not None

    for period in analysis.overall_and_latest:
        if period.score_finding is not None:
            stretch = stretch_where(analysis.full_periods, has_moved)
            summary = "The scores have moved, and no column shows why"
            action = "Check that these are the usual rows, and not a sample."
            return Problem(DRIFT, dated(period.score_finding, stretch), summary, action, stretch)
    return None


def dated(finding: Finding, stretch: Stretch | None) -> Finding:
    """End a finding's message with its date, if it has one."""
    if stretch is None:
        return finding
    return replace(finding, message=f"{finding.message} {stretch.sentence}")
