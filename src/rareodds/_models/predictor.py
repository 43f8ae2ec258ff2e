"""From a trained learner to population probabilities and a threshold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from rareodds._core.curve import Curve, allow_for_averaging, fit_curve
from rareodds._core.decision import Scored
from rareodds._core.odds import both_columns
from rareodds._core.periods import Periods
from rareodds._core.types import Floats, Rate
from rareodds._models import tables
from rareodds._models.adapters import Scorer
from rareodds._models.pilot import Pilot
from rareodds._models.sieve import PROBE
from rareodds._models.training import Trained


@dataclass(frozen=True)
class Predictor:
    """All that a prediction needs. With no curve, the scores stay as they were trained."""

    scorer: Scorer
    curve: Curve | None
    #: The log keep rate behind the scores, to which the pilot adds its own if there is one.
    log_rate: float
    pilot: Pilot | None = None

    def probabilities(self, X: Any, threads: int) -> Floats:
        """Both classes' probabilities."""
        scorer = self.scorer
        if self.curve is None and scorer.intercept is None:
            return scorer.probabilities(X)
        return both_columns(self.from_margin(scorer.margin(X), X, threads), scorer.index)

    def from_margin(self, margin: Floats, X: Any, threads: int) -> Floats:
        """The event's probability for rows that the learner has scored already."""
        if self.curve is None:
            return np.asarray(expit(margin))
        log_rate: Rate = self.log_rate
        if self.pilot is not None:
            log_rate = log_rate + self.pilot.log_rates(X, threads).mean(axis=0)
        return self.curve(margin, log_rate)


def calibrate(trained: Trained, method: str, threads: int) -> tuple[Predictor, Scored]:
    """Fit the curve. Also give the held-out rows' probabilities, weighted to the population."""
    sample = trained.sample
    pilot = None if trained.offsets else sample.pilot
    log_rate = trained.log_overall if pilot is None else trained.log_upstream
    everything = trained.held_out(trained.held)
    predictor = Predictor(trained.scorer, None, log_rate)
    p = expit(everything.margin)
    if method != "none":
        held = trained.held_out(trained.held & sample.trains)
        curve = fit_curve(held, method)
        # The formula leaves a forest's zeros infinite, so their spread can't be measured.
        measurable = method != "formula" or not trained.scorer.bounded
        model_noise, bias = _members_disagreement(trained, curve) if measurable else (0.0, 0.0)
        pilot_noise = 0.0 if pilot is None else _pilots_disagreement(trained, curve, threads)
        curve, stand_in = allow_for_averaging(curve, held, model_noise, pilot_noise, bias)
        predictor = replace(predictor, curve=curve, pilot=pilot)
        p = stand_in(everything.margin, everything.log_trained)
    # Negatives that no member trained on can be scored just as new rows will be.
    index, margin = trained.unseen
    if len(index):
        rows = None if predictor.pilot is None else tables.take(sample.X, index)
        p[~sample.trains[trained.held]] = predictor.from_margin(margin, rows, threads)
    population = sample.rows.thinned(sample.reach)
    periods = Periods.of(population, trained.held)
    return predictor, Scored.of(population.take(trained.held), p, periods)


def _members_disagreement(trained: Trained, curve: Curve) -> tuple[float, float]:
    """The variance and the mean of a member's logit around the average's, on unseen rows."""
    sample = trained.sample
    if not trained.averaged or len(trained.members) < 2 or sample.probes.sum() < 50:
        return 0.0, 0.0
    probe = trained.held_out(sample.probes)
    margins = np.array([member(np.flatnonzero(sample.probes)) for member in trained.members])
    if trained.scorer.bounded:
        with np.errstate(divide="ignore"):
            average = np.log(expit(margins).mean(axis=0)) - np.log(expit(-margins).mean(axis=0))
    else:
        average = margins.mean(axis=0)
    each, shipped = (
        curve.logits(margins, probe.log_trained),
        curve.logits(average, probe.log_trained),
    )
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
    rates = sample.pilot.log_rates(tables.take(sample.X, chosen), threads)
    weight = expit(curve.logits(rows.margin, rows.log_trained) - rows.log_kept) + 1e-300
    return curve.d**2 * float(np.average(rates.var(axis=0), weights=weight))
