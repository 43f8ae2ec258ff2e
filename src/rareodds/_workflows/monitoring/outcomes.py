"""What the labels show: whether the base rate has moved, or the relation has changed."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.metrics.intervals import slope_of
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._models.recalibrating.exposure_unit import anscombe
from rareodds._support.findings import monitoring as entries
from rareodds._support.findings.finding import Entry, Finding
from rareodds._support.results import Result
from rareodds._workflows.monitoring.baseline import Baseline
from rareodds._workflows.monitoring.expected import Expected, expected_of
from rareodds._workflows.monitoring.labels import EVENT, PENDING
from rareodds._workflows.monitoring.totals import LABELLED, PeriodTotals, Sum

# The kinds of change, as `Monitoring.change` names them.
INPUTS = "inputs"
BASE_RATE = "base_rate"
RELATION = "relation"
EXPOSURE = "exposure"

#: A difference of more standard errors than this is clear. Chance gives one once in 370 times.
CLEAR_STANDARD_ERRORS = 3.0
# A count of events or a slope within this factor of the right one costs too little for a warning.
_TOLERATED_FACTOR = 1.2
#: With fewer rows of either class, a slope's standard error can't be trusted.
LEAST_ROWS_FOR_SLOPE = 20
# Stands in for a sum of 0, so that a ratio of two sums is defined.
_TINY = 1e-300


@dataclass(frozen=True)
class Outcomes(Result):
    """What happened in the rows that have labels.

    Attributes
    ----------
    rows : int
        The number of labelled rows.
    population, events : float
        The population weight of those rows, and of the events among them.
    precision, recall : float
        What the flagged rows reached.
    calibration_slope : float
        NaN if there are too few events or negatives to measure it.
    expected : Expected
        What the probabilities promised of the same rows.
    """

    rows: int
    population: float
    events: float
    precision: float
    recall: float
    calibration_slope: float
    expected: Expected


@dataclass(frozen=True)
class LabelledChange:
    """A change that the labels show, or the exposure."""

    #: `BASE_RATE`, `RELATION` or `EXPOSURE`.
    kind: str
    finding: Finding
    #: What dating it takes: whether the slope shows it and not the number of events, whether that
    #: figure rose, and how many times more than by chance the events vary.
    is_in_slope: bool = False
    rose: bool = False
    dispersion: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What the tests of change need to know of labelled rows, besides their totals."""

    slope: float
    slope_error: float
    #: With weights, groups and overdispersion, the events vary like a Poisson count of such lumps.
    lump: float
    #: A count of events within this factor of the right one is no change.
    tolerated_factor: float = _TOLERATED_FACTOR
    #: What to say of more events than were expected, and of fewer.
    rose: Entry = entries.BASE_RATE_ROSE
    fell: Entry = entries.BASE_RATE_FELL


def judge_outcomes(
    totals: PeriodTotals,
    ranked: RankedRows | None,
    baseline: Baseline,
    columns_drifted: bool,
    where: str,
) -> tuple[Outcomes, LabelledChange | None]:
    """Measure what happened in the labelled rows, and tell which change it shows, if any.

    `ranked` holds those rows if they have both classes. `where` names them in a message.
    """
    slope, slope_error = _measure_slope(ranked)
    outcomes = _measure_outcomes(totals, baseline, columns_drifted, slope)
    if outcomes.events == outcomes.population:
        # Only events have labels so far, so there is nothing to compare them with.
        return outcomes, None

    lump = lump_of(totals, totals.group_effect, LABELLED)
    evidence = Evidence(slope=slope, slope_error=slope_error, lump=lump)
    return outcomes, change_shown(totals, evidence, baseline, columns_drifted, where)


def lump_of(totals: PeriodTotals, dispersion: float, states: tuple[int, ...]) -> float:
    """Give the variance of the events over their mean, if it is so many times that of chance."""
    variance = totals.total(Sum.VARIANCE, states) * dispersion
    return max(variance, _TINY) / max(totals.total(Sum.EXPECTED, states), _TINY)


def change_shown(
    totals: PeriodTotals, evidence: Evidence, baseline: Baseline, columns_drifted: bool, where: str
) -> LabelledChange | None:
    """Tell which change the labelled rows show, if any."""
    events, expected = _events_and_expected(totals)
    facts = {"where": where, "events": events, "expected": expected}
    slope, rose = evidence.slope, events > expected
    dispersion = evidence.lump / lump_of(totals, 1.0, LABELLED)
    if _slope_has_changed(slope, evidence.slope_error, baseline):
        entry = entries.SLOPE_FELL if slope < baseline.slope else entries.SLOPE_ROSE
        finding = entry.finding(**facts, slope=slope, held_out_slope=baseline.slope)
        return LabelledChange(
            RELATION, finding, is_in_slope=True, rose=slope > baseline.slope, dispersion=dispersion
        )
    if _events_are_as_expected(totals, evidence, baseline):
        return None
    if columns_drifted and not _event_rate_has_moved(totals, evidence, baseline):
        # The drift has moved the scores, and the events have not moved with them.
        finding = entries.EVENTS_DID_NOT_FOLLOW.finding(**facts)
        return LabelledChange(RELATION, finding, rose=rose, dispersion=dispersion)
    entry = evidence.rose if rose else evidence.fell
    return LabelledChange(BASE_RATE, entry.finding(**facts), rose=rose, dispersion=dispersion)


def _events_and_expected(totals: PeriodTotals) -> tuple[float, float]:
    return totals.total(Sum.EVENTS, (EVENT,)), totals.total(Sum.EXPECTED, LABELLED)


def _measure_slope(ranked: RankedRows | None) -> tuple[float, float]:
    """Give the calibration slope and its standard error, or NaNs if there are too few rows."""
    if ranked is None:
        return np.nan, np.nan
    events = ranked.rows.positives
    negatives = len(ranked.rows) - events
    if min(events, negatives) < LEAST_ROWS_FOR_SLOPE:
        return np.nan, np.nan
    return slope_of(ranked)


def _measure_outcomes(
    totals: PeriodTotals, baseline: Baseline, columns_drifted: bool, slope: float
) -> Outcomes:
    missed, caught = totals.by_flag(Sum.WEIGHT, (EVENT,))
    unflagged_weight, flagged_weight = totals.by_flag(Sum.WEIGHT, LABELLED)
    with np.errstate(invalid="ignore"):
        return Outcomes(
            rows=round(totals.total(Sum.ROWS, LABELLED)),
            population=float(unflagged_weight + flagged_weight),
            events=float(missed + caught),
            precision=float(caught / flagged_weight),
            recall=float(caught / (missed + caught)),
            calibration_slope=slope,
            expected=expected_of(totals, baseline, columns_drifted, LABELLED),
        )


def _slope_has_changed(slope: float, error: float, baseline: Baseline) -> bool:
    """Tell whether the slope has changed both by enough to matter, and by more than chance."""
    acceptable = _nearest_acceptable(slope, ideal=1.0, held_out=baseline.slope)
    much_lower = slope < acceptable / _TOLERATED_FACTOR
    much_higher = slope > acceptable * _TOLERATED_FACTOR and baseline.has_enough_events
    margin_of_error = CLEAR_STANDARD_ERRORS * np.hypot(error, baseline.slope_error)
    return (much_lower or much_higher) and bool(abs(slope - acceptable) > margin_of_error)


def _events_are_as_expected(totals: PeriodTotals, evidence: Evidence, baseline: Baseline) -> bool:
    events, expected = _events_and_expected(totals)
    acceptable = _nearest_acceptable(
        events, ideal=expected, held_out=expected * baseline.observed_over_predicted
    )
    if not _counts_differ(events, acceptable, evidence, baseline):
        return True
    return _events_were_labelled_first(totals)


def _events_were_labelled_first(totals: PeriodTotals) -> bool:
    """Tell whether a surplus of events is explained by events getting their labels sooner.

    Then the labelled rows are riskier than the pending ones, and hold no more events than all the
    rows together should.
    """
    events, expected = _events_and_expected(totals)
    labelled_weight = totals.total(Sum.WEIGHT, LABELLED)
    pending_weight = totals.total(Sum.WEIGHT, (PENDING,))
    pending_expected = totals.total(Sum.EXPECTED, (PENDING,))
    # The two mean probabilities are compared without dividing, since no row may be pending.
    labelled_are_riskier = (
        expected * pending_weight > _TOLERATED_FACTOR * pending_expected * labelled_weight
    )
    most_in_all_rows = _TOLERATED_FACTOR * totals.total(Sum.EXPECTED)
    return labelled_are_riskier and expected < events < most_in_all_rows


def _event_rate_has_moved(totals: PeriodTotals, evidence: Evidence, baseline: Baseline) -> bool:
    """Tell whether the events differ from the old base rate too, and in the same direction."""
    events, expected = _events_and_expected(totals)
    at_old_base_rate = (baseline.base_rate or np.nan) * totals.total(Sum.EXPOSURE, LABELLED)
    same_direction = (events - at_old_base_rate) * (events - expected) > 0
    return same_direction and _counts_differ(events, at_old_base_rate, evidence, baseline)


def _nearest_acceptable(value: float, ideal: float, held_out: float) -> float:
    """Give the nearest value that would be no change.

    That is any value between the ideal and what the model showed on its held-out rows.
    """
    _, middle, _ = sorted([ideal, value, held_out])
    return middle


def _counts_differ(events: float, due: float, evidence: Evidence, baseline: Baseline) -> bool:
    """Tell whether two counts of events differ by enough to matter, and by more than chance."""
    if due / evidence.tolerated_factor < events < due * evidence.tolerated_factor:
        return False
    scaled_events = anscombe(events / evidence.lump)
    scaled_due = anscombe(due / evidence.lump)
    # On this scale, an error in the log odds moves a count by half of the count times that error.
    calibration_error = baseline.intercept_error * (scaled_events + scaled_due) / 4
    margin_of_error = CLEAR_STANDARD_ERRORS * np.hypot(1, calibration_error)
    return bool(abs(scaled_events - scaled_due) > margin_of_error)
