"""Findings about results: miscalibration and its likely cause, and drift."""

import numpy as np

from rareodds._core.intervals import event_rate_interval
from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.rules import Rule
from rareodds._models.diagnosis import scores_reversed, slope_finding
from rareodds._workflows.evaluation import Evaluation

RECALIBRATE = "Recalibrate on held-out rows, with Calibrator or `rareodds calibrate`."


def calibration_findings(
    result: Evaluation, trained_keep_rate: float | None, corrected_here: bool
) -> list[Finding]:
    """Explain a level or a slope that is clearly off."""
    backwards = scores_reversed(result.roc_auc, result.counts.positives, result.pos_label)
    if backwards and result.intervals.get("roc_auc", (0, 0))[1] < 0.5:
        return backwards
    ratio, shift = result.predicted_over_observed, result.calibration_intercept
    error = 3 / np.sqrt(result.counts.positives)
    low, high = result.intervals.get("predicted_over_observed", (ratio, ratio))
    clear = abs(np.log(max(ratio, 1e-300))) > max(error, np.log(1.5)) and not low <= 1 <= high
    if not clear:
        if "calibration_slope" not in result.intervals:
            return []
        interval = result.intervals["calibration_slope"]
        return slope_finding(result.calibration_slope, interval, RECALIBRATE)
    level = f"The probabilities add up to {ratio:.3g} times the events that happened"
    if ratio > 1:
        cause = (
            f"as if they came from a model trained on {100 * np.exp(shift):.2g}% of the negatives "
            "or with class weights, unless the rows have drifted from those that it learnt"
        )
        remedy = (
            "Check the trained keep rate, and look for class weights."
            if corrected_here
            else "If the scores were never corrected, give the rate at which its training rows "
            "were sampled (trained_keep_rate, or --trained-keep-rate)."
        )
        return [
            Finding("looks_uncorrected", "warning", f"{level}, {cause}.", f"{remedy} {RECALIBRATE}")
        ]
    rate = trained_keep_rate or result.counts.keep_rate
    if rate < 1 and abs(shift + np.log(rate)) > max(1.0, abs(np.log(rate)) / 3):
        return [Finding("miscalibrated", "warning", f"{level}.", RECALIBRATE)]
    remedy = (
        "Apply the formula once only: leave out the trained keep rate if the scores are already "
        "corrected. If these rows are themselves a sample, give their keep rate."
    )
    message = f"{level}, as if the formula had been applied twice, or the rows have drifted."
    return [Finding("looks_corrected_twice", "warning", message, remedy)]


def segment_findings(result: Evaluation) -> list[Finding]:
    """Name the segments whose probabilities miss by more than the whole does."""
    overall = result.predicted_over_observed
    off = [
        f"{segment.name!r} ({segment.predicted_over_observed:.2g})"
        for segment in result.segments
        if segment.positives >= 20
        and all(
            not segment.interval[0] / 1.25
            <= segment.predicted / scale
            <= segment.interval[1] * 1.25
            for scale in (1.0, overall or 1.0)
        )
    ]
    if not off:
        return []
    message = f"Predicted over observed is clearly not 1 in these segments: {', '.join(off[:6])}."
    remedy = "Give each segment its own trained keep rate, or make the segment a feature."
    return [Finding("segment_miscalibrated", "warning", message, remedy)]


def chosen_here(rule: Rule) -> Finding:
    """Say that a threshold is judged on the rows that chose it."""
    return Finding(
        "threshold_chosen_here",
        "info",
        f"The threshold ({rule}) was chosen on these rows, so its figures are a little optimistic.",
        "Confirm it on later rows, as a fixed threshold.",
    )


def drift(train: Rows, test: Rows) -> list[Finding]:
    """Warn where the base rate of the test rows is clearly not that of the training rows."""
    before, after = (np.average(r.y, weights=r.population_weight()) for r in (train, test))
    (train_low, train_high), (test_low, test_high) = map(event_rate_interval, (train, test))
    if abs(np.log(after / before)) < np.log(1.2) or (
        test_low <= train_high and train_low <= test_high
    ):
        return []
    moved = (
        f"The event's share moved from {100 * before:.3g}% of the training rows to "
        f"{100 * after:.3g}% of the test rows"
    )
    as_they_are = np.average(test.y, weights=test.weight)
    if test.sampled and abs(np.log(as_they_are / before)) < abs(np.log(after / before)) / 2:
        message = (
            f"{moved}, which were weighted by a keep rate. Without it their share is "
            f"{100 * as_they_are:.3g}%, so they look as if they were never sampled."
        )
        remedy = "Give them their own rate: test_keep_rate=1, or --test-keep-rate 1."
        return [Finding("test_looks_unsampled", "warning", message, remedy)]
    return [
        Finding(
            "base_rate_drift",
            "warning",
            f"{moved}, so no model fitted on the first is calibrated on the second.",
            "Recalibrate on recent rows, or use shift_prevalence. If the latest labels are still "
            "arriving, leave those rows out (until=, or --until).",
        )
    ]


def overlap(train: Rows, test: Rows) -> list[Finding]:
    """Warn where test rows that the user chose go against the time or the groups."""
    if train.time is not None and test.time is not None:
        share, how = np.mean(test.time < train.time.max()), "are earlier than some training row"
    elif train.groups is not None and test.groups is not None:
        share, how = np.isin(test.groups, train.groups).mean(), "are of a group that also trains"
    else:
        return []
    message = f"{100 * share:.3g}% of the test rows {how}, so the figures may be too good."
    remedy = "Let the study split the rows, or choose test rows that are new."
    return [Finding("test_overlaps_training", "warning", message, remedy)] if share else []


def as_drift(result: Evaluation) -> list[Finding]:
    """The findings, without the advice to correct scores that are corrected already."""
    message = (
        f"The probabilities add up to {result.predicted_over_observed:.3g} times the events that "
        "happened. They are corrected already, so the likely cause is drift: the features or the "
        "base rate have moved since training."
    )
    remedy = f"{RECALIBRATE} If these rows are a sample, give their --keep-rate."
    drifted = Finding("miscalibrated", "warning", message, remedy)
    codes = ("looks_uncorrected", "looks_corrected_twice", "miscalibrated")
    return [drifted if finding.code in codes else finding for finding in result.findings]
