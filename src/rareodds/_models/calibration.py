"""From a trained learner to population probabilities."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from rareodds._core.curve import Curve, allow_for_averaging, fit_curve
from rareodds._core.decision import Scored
from rareodds._core.periods import Periods
from rareodds._features import frames
from rareodds._features.frames import Header
from rareodds._models.fitted import FittedModel
from rareodds._models.training import Trained
from rareodds._sampling.settings import Settings
from rareodds._sampling.sieve import PROBE


def calibrate(trained: Trained, settings: Settings) -> tuple[FittedModel, Scored]:
    """Fit the curve. Also give the held-out rows' probabilities, weighted to the population."""
    sample, method = trained.sample, settings.calibration
    pilot = None if trained.offsets else sample.pilot
    model = FittedModel(
        margin=trained.fit.margin,
        labels=trained.training.labels,
        schema=trained.training.schema,
        header=Header.of(sample.X),
        log_rate=trained.log_overall if pilot is None else trained.log_upstream,
        n_jobs=settings.n_jobs,
    )
    everything = trained.held_out(trained.held)
    p = expit(everything.margin)
    if method != "none":
        held = trained.held_out(trained.held & sample.trains)
        curve = fit_curve(held, method)
        # The formula leaves a forest's zeros infinite, so their spread can't be measured.
        measurable = method != "formula" or not held.bounded
        model_noise, bias = _members_disagreement(trained, curve) if measurable else (0.0, 0.0)
        pilot_noise = 0.0
        if pilot is not None:
            pilot_noise = _pilots_disagreement(trained, curve, settings.threads)
        curve, stand_in = allow_for_averaging(curve, held, model_noise, pilot_noise, bias)
        model = replace(model, curve=curve, pilot=pilot)
        p = stand_in(everything.margin, everything.log_trained)
    # Negatives that no member trained on can be scored just as new rows will be.
    index, margin = trained.unseen
    if len(index):
        rows = None if model.pilot is None else frames.take(sample.X, index)
        p[~sample.trains[trained.held]] = model.from_margin(margin, rows)
    population = sample.population
    periods = Periods.of(population, trained.held)
    return model, Scored.of(population.take(trained.held), p, periods)


def _members_disagreement(trained: Trained, curve: Curve) -> tuple[float, float]:
    """The variance and the mean of a member's logit around the average's, on unseen rows."""
    sample = trained.sample
    if not trained.is_ensemble or sample.probes.sum() < 50:
        return 0.0, 0.0
    probe = trained.held_out(sample.probes)
    margins = np.array([member(np.flatnonzero(sample.probes)) for member in trained.fit.members])
    if probe.bounded:
        with np.errstate(divide="ignore"):
            average = np.log(expit(margins).mean(axis=0)) - np.log(expit(-margins).mean(axis=0))
    else:
        average = margins.mean(axis=0)
    each = curve.logits(margins, probe.log_trained)
    shipped = curve.logits(average, probe.log_trained)
    weight = expit(shipped - probe.log_kept) + 1e-300
    noise, bias = each.var(axis=0), each.mean(axis=0) - shipped
    return float(np.average(noise, weights=weight)), float(np.average(bias, weights=weight))


def _pilots_disagreement(trained: Trained, curve: Curve, threads: int) -> float:
    """The variance of the keep-rate term between the pilots, where the sample's negatives lie."""
    sample = trained.sample
    assert sample.pilot is not None
    negatives = np.flatnonzero(trained.held & sample.trains & ~sample.rows.y)
    chosen = negatives[:: len(negatives) // (2 * PROBE) + 1]
    rows = trained.held_out(chosen)
    rates = sample.pilot.log_rates(frames.take(sample.X, chosen), threads)
    weight = expit(curve.logits(rows.margin, rows.log_trained) - rows.log_kept) + 1e-300
    return curve.d**2 * float(np.average(rates.var(axis=0), weights=weight))
