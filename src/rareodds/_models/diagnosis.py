"""Findings about a fit: its learner, its held-out scores and its curve."""

import numpy as np

from rareodds._core.curve import Curve, HeldOut
from rareodds._core.decision import Scored
from rareodds._core.intervals import Spread, line_derivatives
from rareodds._core.metrics import calibration_line
from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.types import Bools, Rate
from rareodds._learners.protocol import Route

#: Below this many positives, a rate is uncertain by more than a fifth.
FEW_POSITIVES = 100


def few_positives(count: int, where: str) -> list[Finding]:
    """Warn where too few events carry the figures."""
    if count >= FEW_POSITIVES:
        return []
    message = (
        f"{where} hold only {count} positive(s), so rates and thresholds that rest on them are "
        f"uncertain by about {min(1.96 / count**0.5, 1):.0%} or more."
    )
    remedy = "Read the intervals, not the point values, and add events if you can."
    return [Finding("few_positives", "warning", message, remedy)]


def about_route(route: Route, name: str) -> list[Finding]:
    """Say how a learner that takes no offsets met the informed sample."""
    if route is Route.WEIGHTS:
        message = (
            f"{name} learnt the informed sample with weights of 1 / keep rate. The pilot is no "
            "part of its score, so its constraints and its choice of columns hold."
        )
        return [Finding("weighted_sample", "info", message, "Nothing need be done.")]
    if route is Route.PILOT_TERM:
        message = (
            f"The informed sample hides what the pilot knew, so the pilot is part of the score, "
            f"and {name}'s own importances don't describe the population."
        )
        remedy = 'Use rareodds.explain, which covers the pilot too, or sampling="uniform".'
        return [Finding("distorted_importances", "info", message, remedy)]
    return []


def scores_reversed(auc: float, positives: int, event: object) -> list[Finding]:
    """Warn of scores that clearly rank the events below the other rows."""
    if auc >= 0.5 - 1 / np.sqrt(positives):
        return []
    message = f"The scores run backwards: their ROC AUC for {event!r} is {auc:.2f}."
    remedy = "Use the other class's scores, or name the other label as the event."
    return [Finding("scores_reversed", "warning", message, remedy)]


def slope_finding(slope: float, interval: tuple[float, float], remedy: str) -> list[Finding]:
    """Warn of a calibration slope that is clearly not 1, which no shift of the odds can mend."""
    if not (interval[0] > 1.1 or interval[1] < 0.9):
        return []
    message = (
        f"The calibration slope is {slope:.2f} (95% interval {interval[0]:.2f} to "
        f"{interval[1]:.2f}), so the scores are too {'timid' if slope > 1 else 'bold'}. "
        "The formula moves the intercept alone and can't mend that."
    )
    return [Finding("formula_not_enough", "warning", message, remedy)]


def about_curve(held: HeldOut, curve: Curve | None) -> list[Finding]:
    """Check that the held-out scores support the curve."""
    if curve is None:
        return []
    if curve.method == "formula":
        rows = Rows(held.y, held.weight, np.where(held.y, 1.0, np.exp(held.log_kept)))
        scored = Scored.of(rows, curve(held.margin, held.log_trained))
        line = calibration_line(scored.ranking)
        derivative = dict(line_derivatives(scored, line)).get("calibration_slope")
        if derivative is None:
            return []
        half = Spread(rows).half_width(derivative)
        interval = (line.slope - half, line.slope + half)
        return slope_finding(line.slope, interval, 'Recalibrate, with the method "auto".')
    z = curve.logits(held.margin, held.log_trained)
    if z[held.y].min() <= z[~held.y].max():
        return []
    return [
        Finding(
            "separable_scores",
            "warning",
            "Every held-out positive scores above every negative, so the data can't say how steep "
            "the curve is. It stays finite only by being held toward the formula.",
            "Check for a feature that gives the label away, or calibrate on more rows.",
        )
    ]


def trained_rate_findings(rate: Rate, y: Bools | None = None) -> list[Finding]:
    """Notice a column of trained keep rates that was written as 1 for the positives."""
    rates = np.atleast_1d(rate)
    if not ((rates == 1).any() and (rates < 1).any()):
        return []
    certain = y is not None and (rates[y] == 1).all()
    return [
        Finding(
            "keep_rate_is_label",
            "warning",
            "The trained keep rates mix 1 with smaller rates"
            + (", and every positive has 1" if certain else "")
            + ". Extracts often write 1 for the positives, and then the corrected scores give the "
            "label away.",
            "Give every row the rate of its segment's negatives, such as "
            "--trained-keep-rate channel:web=0.01,store=0.1.",
        )
    ]


def seen_before(sign: str) -> Finding:
    """Warn of a table that looks like the model's own."""
    message = f"This table has {sign} the training table. If it is that, the figures are too good."
    remedy = "Judge rows that the model has not seen, or give no table for the held-out figures."
    return Finding("judged_on_training_rows", "warning", message, remedy)


def uncalibrated(curve: Curve | None, keep_rate: float) -> list[Finding]:
    """Warn of a model whose scores are still on the sampled scale."""
    if curve is not None or keep_rate == 1:
        return []
    message = (
        "The model was fitted with no calibration, so its scores are not the population's "
        f"probabilities: their odds are about {1 / keep_rate:.3g} times too high."
    )
    remedy = "Fit it with the default calibration, or recalibrate it."
    return [Finding("looks_uncorrected", "warning", message, remedy)]
