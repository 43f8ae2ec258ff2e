"""The curve for a model that ships its members' average.

Each held-out score comes from one member, and is noisier than the average will be. A curve that is
fitted on such scores is too flat for the average. This module measures that noise on the probe
rows, and `rareodds._core.calibration.averaging` derives the adjustment for it.
"""

from dataclasses import replace

import numpy as np

from rareodds._core.calibration.averaging import mean_logit
from rareodds._core.calibration.curve import Curve
from rareodds._core.calibration.curve_fitting import CalibrationSet, isotonic
from rareodds._features import frames
from rareodds._models.fitting.training_run import TINY, TrainingRun


def curves_for_average(
    run: TrainingRun, scores: CalibrationSet, member_curve: Curve, method: str
) -> tuple[Curve, Curve]:
    """Return the curve that ships with the average, and the one for the held-out scores.

    `member_curve` is the smooth curve that was fitted on `scores`. The second curve spreads the
    held-out scores as the average's will be spread, so that a threshold chosen on them holds.
    """
    if method == "formula" and scores.from_probabilities:
        # The formula leaves the logit of a forest's 0 infinite, so the noise can't be measured.
        return member_curve, member_curve

    variance, bias = _member_error(run, member_curve)
    adjustment = run.family.averaging.of(member_curve, scores, variance, bias)

    if method == "formula":
        # The formula ships as it is, and only the held-out scores are adjusted.
        return member_curve, adjustment.stand_in(member_curve, scores, corrected=False)

    if method == "isotonic":
        # The knots are fitted on the members' scores, so the bias is added only afterwards.
        smooth_curve = replace(adjustment, bias=0.0).for_average(member_curve)
        isotonic_curve = isotonic(scores, smooth_curve, adjustment.slope**2 * variance)
        shipped_curve = isotonic_curve.stretched(1.0, adjustment.slope * bias)
        return shipped_curve, isotonic(scores, member_curve)

    shipped_curve = adjustment.for_average(member_curve)
    return shipped_curve, adjustment.stand_in(member_curve, scores, corrected=True)


def _member_error(run: TrainingRun, curve: Curve) -> tuple[float, float]:
    """Return the variance and the mean of a member's logit minus the average's.

    Both are averaged over the probe rows, each of which counts by the events that are expected
    among rows like it.
    """
    sample, probes = run.sample, run.probe_scores
    assert probes is not None
    probe_rows = run.scores_at(probes.index)
    log_trained_keep_rate = probe_rows.log_trained_keep_rate

    member_margins = probes.margins - probes.intercepts[:, None]
    average_margin = mean_logit(probes.margins, probe_rows.from_probabilities)
    member_logits = curve.logits(member_margins, log_trained_keep_rate)
    average_logit = curve.logits(average_margin, log_trained_keep_rate)
    variance = member_logits.var(axis=0)
    bias = member_logits.mean(axis=0) - average_logit

    if sample.pilot is not None and run.has_pilot_term:
        # A held-out row's keep rate comes from one pilot too, and a new row's from their mean.
        keep_rates = sample.pilot.rates(frames.take(sample.X, probes.index), 1)
        pilot_errors = curve.d * np.log(keep_rates / keep_rates.mean(axis=0))
        variance = variance + pilot_errors.var(axis=0)
        bias = bias + pilot_errors.mean(axis=0)

    # A probe row is drawn in proportion to its keep rate, which its weight has to undo.
    rows = sample.rows.thinned(sample.rate).take(probes.index)
    weight = rows.times_exposure(rows.population_weight())
    log_keep_rate = probe_rows.log_keep_rate
    in_sample = run.family.inverse_link(average_logit - log_keep_rate)
    weight = weight * np.exp(log_keep_rate) * in_sample + TINY
    return float(np.average(variance, weights=weight)), float(np.average(bias, weights=weight))
