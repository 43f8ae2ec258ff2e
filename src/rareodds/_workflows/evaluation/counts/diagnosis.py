"""Findings about expected counts: whether they are off, and the likely cause."""

import numpy as np

from rareodds._core.metrics.intervals import NORMAL_QUANTILE
from rareodds._core.metrics.rate_metrics import mean_deviance
from rareodds._core.metrics.rate_order import log_of
from rareodds._core.rows import Rows
from rareodds._models.fitting.diagnosis import ENOUGH_EVENTS, slope_finding
from rareodds._support.findings import counts as entries
from rareodds._support.findings.finding import Finding
from rareodds._support.threads import dot
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.counts.bands import (
    CountSegment,
    events_of,
    is_clearly_off,
    measure_part,
)
from rareodds._workflows.evaluation.counts.result import CountEvaluation, all_rows_of
from rareodds._workflows.evaluation.subgroups.diagnosis import subgroup_findings

# Chance alone takes a right model's level beyond its interval in this share of all tables.
_FALSE_ALARM_RATE = 0.01
# A smaller excess of events is too ordinary to be blamed on zeros that were dropped.
_LEAST_EXCESS_OF_AN_EXTRACT = 1.5
# A dispersion up to this is too near 1 to mention. A fit has the same limit.
_TOLERATED_DISPERSION = 1.15
# Log exposures that spread less than this can't show whether the expected counts follow them.
_LEAST_SPREAD_OF_EXPOSURE = 0.05
# On log scales, expected counts rise with the exposure at a slope of about 1, and rates at about 0.
_SLOPE_BETWEEN_RATES_AND_COUNTS = 0.5
# A slope is clearly off a value only by so many standard errors.
_STANDARD_ERRORS = 3


def count_findings(
    rows: Rows, rate: Floats, evaluation: CountEvaluation, *, may_be_rates: bool = False
) -> list[Finding]:
    """Return all that the user should know about an evaluation of these rates.

    `may_be_rates` says that a user gave the expected counts, and may have left the exposure out.
    """
    findings = few_events(evaluation)
    if may_be_rates and (mistake := _unmultiplied_rates(rows, rate, all_rows_of(evaluation))):
        # Every other fault would only follow from this one.
        return findings + mistake
    faults = _gravest_fault(rows, rate, evaluation)
    about_subgroups = subgroup_findings(evaluation.subgroups)
    # Rates that are off leave large errors too, which are no sign of overdispersion.
    if not faults and all(finding.severity != "warning" for finding in about_subgroups):
        faults = _overdispersion(evaluation)
    return findings + faults + about_subgroups


def few_events(evaluation: CountEvaluation) -> list[Finding]:
    """Warn if the rows tell the rate less well than 100 single events would."""
    whole = all_rows_of(evaluation)
    # A few rows with large counts tell a rate well, so the width of the interval counts too.
    if whole.positives >= ENOUGH_EVENTS or whole.actual >= ENOUGH_EVENTS * whole.variance_factor:
        return []
    low, high = events_of(whole).interval()
    uncertainty = min((high - low) / 2 / whole.actual, 1) if whole.actual else 1
    return [entries.FEW_EVENTS_COUNTED.finding(rows=whole.positives, uncertainty=uncertainty)]


def _gravest_fault(rows: Rows, rate: Floats, evaluation: CountEvaluation) -> list[Finding]:
    """Report the gravest of three faults: reversed rates, a wrong level, a wrong slope."""
    _, highest_gini = evaluation.intervals.get("gini", (np.nan, np.nan))
    if highest_gini < 0:
        return [entries.RATES_REVERSED.finding(gini=evaluation.gini)]
    whole = all_rows_of(evaluation)
    if is_clearly_off(whole, 1.0, _FALSE_ALARM_RATE):
        low, high = whole.ratio_interval
        level = entries.LEVEL_OFF.finding(ratio=whole.actual_over_expected, low=low, high=high)
        return _unstated_extract(rows, rate, whole) or [level]
    return _slope_findings(evaluation)


def _slope_findings(evaluation: CountEvaluation) -> list[Finding]:
    slope = evaluation.calibration_slope
    low, high = evaluation.intervals.get("calibration_slope", (np.nan, np.nan))
    standard_error = (high - low) / 2 / NORMAL_QUANTILE
    # With few events, the interval alone would leave 0.9 to 1.1 by chance too often.
    if not abs(slope - 1) > _STANDARD_ERRORS * standard_error:
        return []
    return slope_finding(slope, (low, high), entries.RATE_SLOPE_OFF)


def _unstated_extract(rows: Rows, rate: Floats, whole: CountSegment) -> list[Finding]:
    """Warn if too many rows have events, while those rows have no more than the model expects.

    Dropping zeros does just that. A higher rate would also bring more second and third events.
    """
    ratio = whole.actual_over_expected
    if rows.sampled or not ratio > _LEAST_EXCESS_OF_AN_EXTRACT:
        return []
    weight = rows.population_weight()[rows.y]
    expected = rows.times_exposure(rate)[rows.y]
    # Halfway to the actual level, on the log scale, lies the border between the two causes.
    halfway = expected * np.sqrt(ratio)
    if whole.actual > dot(weight, halfway / -np.expm1(-halfway)):
        return []
    expected_with_events = float(dot(weight, expected))
    expected_of_zeros = max(whole.expected - expected_with_events, 0) if not rows.y.all() else 0
    share_kept = expected_of_zeros / (whole.actual - expected_with_events)
    return [entries.LOOKS_LIKE_AN_EXTRACT.finding(ratio=ratio, percent_kept=100 * share_kept)]


def _unmultiplied_rates(rows: Rows, rate: Floats, whole: CountSegment) -> list[Finding]:
    """Warn if what was given as the expected counts does better as rates."""
    assert rows.exposure is not None
    given = rows.times_exposure(rate)
    if not mean_deviance(rows, given).value < mean_deviance(rows, rate).value:
        return []
    as_rates = measure_part(whole.name, rows, given)
    is_positive = given > 0
    log_exposure = np.log(rows.exposure[is_positive])
    if log_exposure.std() >= _LEAST_SPREAD_OF_EXPOSURE:
        looks_like_rates = _hardly_rises(log_of(given[is_positive]), log_exposure)
    else:
        is_off = is_clearly_off(whole, 1.0, _FALSE_ALARM_RATE)
        looks_like_rates = is_off and not is_clearly_off(as_rates, 1.0, _FALSE_ALARM_RATE)
    if not looks_like_rates:
        return []
    ratios = {"ratio": whole.actual_over_expected, "as_rates": as_rates.actual_over_expected}
    return [entries.LOOKS_LIKE_RATES.finding(**ratios)]


def _hardly_rises(log_given: Floats, log_exposure: Floats) -> bool:
    """Tell whether the given values clearly rise less with the exposure than counts would."""
    x, y = log_exposure - log_exposure.mean(), log_given - log_given.mean()
    spread = float(dot(x, x))
    slope = float(dot(x, y)) / spread
    standard_error = np.sqrt(np.sum((x * (y - slope * x)) ** 2)) / spread
    return bool(slope + _STANDARD_ERRORS * standard_error < _SLOPE_BETWEEN_RATES_AND_COUNTS)


def _overdispersion(evaluation: CountEvaluation) -> list[Finding]:
    lowest, _ = evaluation.intervals.get("dispersion", (np.nan, np.nan))
    if lowest > 1 and evaluation.dispersion > _TOLERATED_DISPERSION:
        return [entries.OVERDISPERSED.finding(dispersion=evaluation.dispersion)]
    return []
