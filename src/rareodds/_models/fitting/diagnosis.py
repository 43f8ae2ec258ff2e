"""Findings about a fit: its learner, its held-out scores and its curve.

Each function returns a list, which is empty if there is nothing to report.
"""

import numpy as np

from rareodds._core.calibration.curve import Curve
from rareodds._core.calibration.curve_fitting import CalibrationSet
from rareodds._core.families.family import BINOMIAL, Family
from rareodds._learners.protocol import KeepRateHandling
from rareodds._support.findings.calibration import (
    NOT_CALIBRATED,
    SEPARABLE_SCORES,
    SLOPE_OFF_WITH_FORMULA,
)
from rareodds._support.findings.evaluation import SCORES_REVERSED
from rareodds._support.findings.finding import Entry, Finding
from rareodds._support.findings.training import (
    DISTORTED_IMPORTANCES,
    FEW_POSITIVES,
    WEIGHTED_SAMPLE,
)

#: With fewer events than this, a rate is uncertain by more than a fifth.
ENOUGH_EVENTS = 100

# A 95% interval reaches so many standard errors to either side.
_STANDARD_ERRORS = 1.96
# The ROC AUC of scores that know nothing.
_CHANCE_AUC = 0.5
# A calibration slope between these two is too near 1 to warn of.
_LOWEST_GOOD_SLOPE = 0.9
_HIGHEST_GOOD_SLOPE = 1.1


def few_positives(events: int, which_rows: str) -> list[Finding]:
    """Warn if the figures rest on too few events. `which_rows` opens the message."""
    if events >= ENOUGH_EVENTS:
        return []
    uncertainty = min(_STANDARD_ERRORS / events**0.5, 1)
    return [FEW_POSITIVES.finding(rows=which_rows, events=events, uncertainty=uncertainty)]


def about_keep_rate_handling(handling: KeepRateHandling, learner_name: str) -> list[Finding]:
    """Say how a learner that takes no offsets was given the informed sample."""
    if handling is KeepRateHandling.WEIGHTS:
        return [WEIGHTED_SAMPLE.finding(learner=learner_name)]
    if handling is KeepRateHandling.PILOT_TERM:
        return [DISTORTED_IMPORTANCES.finding(learner=learner_name)]
    return []


def scores_reversed(
    auc: float, events: int, event_label: object, entry: Entry = SCORES_REVERSED
) -> list[Finding]:
    """Warn of scores that clearly rank the events below the negatives."""
    # An AUC's standard error is at most 0.5 / sqrt(events), so this is at least two of them.
    chance_variation = 1 / np.sqrt(events)
    if auc >= _CHANCE_AUC - chance_variation:
        return []
    return [entry.finding(event=event_label, auc=auc)]


def slope_finding(slope: float, interval: tuple[float, float], entry: Entry) -> list[Finding]:
    """Warn of a calibration slope that is clearly not 1, which no shift of the odds can mend."""
    low, high = interval
    is_clearly_off = low > _HIGHEST_GOOD_SLOPE or high < _LOWEST_GOOD_SLOPE
    if not is_clearly_off:
        return []
    fault = "timid" if slope > 1 else "extreme"
    return [entry.finding(slope=slope, low=low, high=high, fault=fault)]


def about_curve(
    scores: CalibrationSet,
    curve: Curve | None,
    slope_entry: Entry = SLOPE_OFF_WITH_FORMULA,
    family: Family = BINOMIAL,
) -> list[Finding]:
    """Warn if the formula doesn't suit the held-out scores, or if they can't settle a curve."""
    if curve is None:
        return []
    if curve.method == "formula":
        return _about_formula(scores, family, slope_entry)
    if scores.y.all():
        return []
    z = curve.logits(scores.margin, scores.log_trained_keep_rate)
    separates_classes = z[scores.y].min() > z[~scores.y].max()
    return [SEPARABLE_SCORES.finding()] if separates_classes else []


def _about_formula(scores: CalibrationSet, family: Family, entry: Entry) -> list[Finding]:
    """Warn if the corrected scores have a calibration slope that is clearly not 1."""
    if scores.population.are_strata:
        # A member must guess at strata that it never saw, which the model itself never has to.
        return []
    prediction = family.formula(scores.margin, scores.log_trained_keep_rate)
    slope, standard_error = family.calibration_slope(scores.population, prediction)
    half_width = _STANDARD_ERRORS * standard_error
    return slope_finding(slope, (slope - half_width, slope + half_width), entry)


def uncalibrated(curve: Curve | None, keep_rate: float) -> list[Finding]:
    """Warn of a model whose scores are still on the sampled scale."""
    if curve is not None or keep_rate == 1:
        return []
    return [NOT_CALIBRATED.finding(factor=1 / keep_rate)]
