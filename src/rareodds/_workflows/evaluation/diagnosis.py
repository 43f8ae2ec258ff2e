"""Findings about an evaluation: whether the probabilities are off, and the likely cause."""

import numpy as np

from rareodds._models.fitting.diagnosis import scores_reversed, slope_finding
from rareodds._support.findings import evaluation as entries
from rareodds._support.findings.finding import Finding
from rareodds._workflows.evaluation.result import Evaluation

# The ROC AUC of scores that know nothing.
_CHANCE_AUC = 0.5
# Predicted over observed is clearly off only beyond this factor, and beyond so many standard
# errors. A smaller miss is too ordinary to be blamed on a mistake with the formula.
_TOLERATED_FACTOR = 1.5
_STANDARD_ERRORS = 3
# This stands in for a ratio of 0, which has no logarithm.
_TINY_RATIO = 1e-300
# A second correction lowers every logit by the logarithm of the keep rate. An intercept matches
# that if it is within 1 of it, or within a third of it where that is more.
_LEAST_INTERCEPT_TOLERANCE = 1.0
_INTERCEPT_TOLERANCE_DIVISOR = 3
# Nobody samples so hard that fewer negatives than this are left for each event.
_LEAST_NEGATIVES_PER_EVENT = 0.01


def calibration_findings(
    evaluation: Evaluation, trained_keep_rate: float | None, corrected_here: bool
) -> list[Finding]:
    """Report the gravest of three faults: reversed scores, too many or few events, a wrong slope.

    `corrected_here` says whether rareodds applied the formula to the scores. `trained_keep_rate` is
    the rate that it used, if all rows had the same.
    """
    if reversal := _reversal_findings(evaluation):
        return reversal
    if _predicted_events_are_clearly_off(evaluation):
        return [_likely_cause(evaluation, trained_keep_rate, corrected_here)]
    slope_interval = evaluation.intervals.get("calibration_slope")
    if slope_interval is None:
        return []
    return slope_finding(evaluation.calibration_slope, slope_interval, entries.SLOPE_OFF)


def _reversal_findings(evaluation: Evaluation) -> list[Finding]:
    """Warn if the scores rank the negatives above the events, beyond the noise."""
    findings = scores_reversed(
        evaluation.roc_auc, evaluation.counts.positives, evaluation.pos_label
    )
    if "roc_auc" not in evaluation.intervals:
        return findings
    _, highest_auc = evaluation.intervals["roc_auc"]
    return findings if highest_auc < _CHANCE_AUC else []


def _predicted_events_are_clearly_off(evaluation: Evaluation) -> bool:
    """Return whether predicted over observed is far from 1, and chance can't explain it."""
    ratio = evaluation.predicted_over_observed
    low, high = evaluation.intervals.get("predicted_over_observed", (ratio, ratio))
    if low <= 1 <= high:
        return False
    # The logarithm of a count has a standard error of one over the count's square root.
    noise = _STANDARD_ERRORS / np.sqrt(evaluation.counts.positives)
    log_ratio = np.log(max(ratio, _TINY_RATIO))
    return bool(abs(log_ratio) > max(noise, np.log(_TOLERATED_FACTOR)))


def _likely_cause(
    evaluation: Evaluation, trained_keep_rate: float | None, corrected_here: bool
) -> Finding:
    """Say which mistake with the formula would make the probabilities this high or this low."""
    ratio, intercept = evaluation.predicted_over_observed, evaluation.calibration_intercept
    if ratio > 1:
        least_keep_rate = _LEAST_NEGATIVES_PER_EVENT * evaluation.prevalence
        if not np.exp(intercept) >= least_keep_rate:
            return entries.TOO_HIGH_FOR_ANY_KEEP_RATE.finding(ratio=ratio)
        entry = entries.TOO_HIGH_AFTER_CORRECTION if corrected_here else entries.LOOKS_UNCORRECTED
        return entry.finding(ratio=ratio, percent_kept=100 * np.exp(intercept))

    # Only a known keep rate that matches the miss speaks for a second correction.
    keep_rate = trained_keep_rate or evaluation.counts.keep_rate
    intercept_if_twice = -np.log(keep_rate)
    tolerance = max(_LEAST_INTERCEPT_TOLERANCE, intercept_if_twice / _INTERCEPT_TOLERANCE_DIVISOR)
    if keep_rate < 1 and abs(intercept - intercept_if_twice) <= tolerance:
        return entries.LOOKS_CORRECTED_TWICE.finding(ratio=ratio)
    return entries.MISCALIBRATED.finding(ratio=ratio)


def as_drift(evaluation: Evaluation) -> list[Finding]:
    """Return the findings for scores that are known to be corrected, and exactly once.

    If those predict too many or too few events, the data has changed, and advice about the formula
    would mislead.
    """
    by_drift = entries.MISCALIBRATED_BY_DRIFT.finding(ratio=evaluation.predicted_over_observed)
    replaced_codes = (
        entries.LOOKS_UNCORRECTED.code,
        entries.LOOKS_CORRECTED_TWICE.code,
        by_drift.code,
    )
    findings = []
    for finding in evaluation.findings:
        if finding.code == entries.SLOPE_OFF.code:
            slope, interval = (
                evaluation.calibration_slope,
                evaluation.intervals["calibration_slope"],
            )
            findings += slope_finding(slope, interval, entries.SLOPE_OFF_IN_OWN_MODEL)
        else:
            findings.append(by_drift if finding.code in replaced_codes else finding)
    return findings
