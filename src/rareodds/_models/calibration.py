"""From a trained learner to population probabilities."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from rareodds._core.averaging import Allowance, mean_logit
from rareodds._core.curve import Curve, HeldOut, fit_curve, fit_curve_in_any_unit, isotonic
from rareodds._core.decision import Scored
from rareodds._core.periods import Periods
from rareodds._core.results import Finding
from rareodds._core.types import Floats
from rareodds._features import frames
from rareodds._features.frames import Header
from rareodds._features.schema import Schema
from rareodds._learners.protocol import Margin
from rareodds._models import self_check
from rareodds._models.fitted import FittedModel
from rareodds._models.training import Trained
from rareodds._sampling.settings import Settings


@dataclass(frozen=True)
class Calibrated:
    """A model that still lacks its threshold."""

    model: FittedModel
    #: The held-out rows with the probabilities that it would give them, weighted to the population.
    scored: Scored
    findings: list[Finding]


def calibrate(trained: Trained, settings: Settings) -> Calibrated:
    """Fit the curve, choose what ships with it, and check the result."""
    sample, fit, method = trained.sample, trained.fit, settings.calibration
    margin, findings = fit.refit or fit.margin, []
    curve = stand_in = None
    if method != "none":
        held = trained.for_curve()
        fitter = fit_curve if trained.learner.gives_probabilities else fit_curve_in_any_unit
        curve = stand_in = fitter(held, "beta" if method == "isotonic" else method)
        if settings.fits_curve and (finding := self_check.refit_differs(trained, curve)):
            margin, findings = fit.margin, [finding]
        if margin is fit.margin and len(fit.members) > 1:
            curve, stand_in = _for_average(trained, held, curve, method)
            # A pilot's term tells apart the rows that the members don't.
            if settings.fits_curve and not trained.has_pilot_term:
                findings += self_check.coarseness(held)
        elif method == "isotonic":
            curve = stand_in = isotonic(held, curve)
    pilot = sample.pilot if trained.has_pilot_term else None
    model = FittedModel(
        margin=margin,
        labels=trained.training.labels,
        schema=_schema_for(margin, trained),
        header=Header.of(sample.X) if margin.encodes else Header.of(sample.X).typed_as(sample.X),
        curve=curve,
        log_rate=trained.log_overall if pilot is None else trained.log_upstream,
        pilot=None if curve is None else pilot,
        n_jobs=settings.n_jobs,
    )
    rows = trained.held_out(trained.held)
    estimate = np.zeros(len(trained.held))
    estimate[trained.held] = (
        expit(rows.margin) if stand_in is None else stand_in(rows.margin, rows.log_trained)
    )
    if curve is not None:
        findings += self_check.level(trained, estimate, _on_unseen_rows(model, trained), settings)
    population = sample.population
    periods = Periods.of(population, trained.held)
    scored = Scored.of(population.take(trained.held), estimate[trained.held], periods)
    return Calibrated(model, scored, findings)


def _schema_for(margin: Margin, trained: Trained) -> Schema | None:
    training = trained.training
    if margin.encodes and (learnt := margin.portable(training.schema)) is not None:
        return learnt.schema
    if training.schema is None or not margin.needs_typical_values:
        return training.schema
    used = np.flatnonzero(training.trains)
    matrix = training.schema.transform(frames.take(training.X, used))
    assert training.population_weight is not None
    return training.schema.with_typical_values(matrix, training.population_weight[used])


def _on_unseen_rows(model: FittedModel, trained: Trained) -> Floats:
    """The model's own probabilities for rows that are new to it."""
    if not len(index := trained.unseen[0]):
        return np.empty(0)
    X = frames.take(trained.sample.X, index)
    if (blind := trained.fit.blind) is None:
        return model.event_probability(X)
    # The model has counted these rows' labels, so only their encoding takes another way.
    return model.from_margin(blind(index), X)


def _for_average(trained: Trained, held: HeldOut, curve: Curve, method: str) -> tuple[Curve, Curve]:
    """The curve for the members' average, and the one that stands in for it on their own scores."""
    # The formula leaves a forest's zeros infinite, so their spread can't be measured.
    if method == "formula" and held.bounded:
        return curve, curve
    noise, bias = _disagreement(trained, curve)
    allowance = Allowance.of(curve, held, noise, bias)
    if method == "formula":
        return curve, allowance.stand_in(curve, held, corrected=False)
    if method == "isotonic":
        unbiased = replace(allowance, bias=0.0).for_average(curve)
        fitted = isotonic(held, unbiased, allowance.slope**2 * noise)
        return fitted.stretched(1.0, allowance.slope * bias), isotonic(held, curve)
    return allowance.for_average(curve), allowance.stand_in(curve, held, corrected=True)


def _disagreement(trained: Trained, curve: Curve) -> tuple[float, float]:
    """The variance and the mean of a held-out logit around the shipped one, where events lie."""
    sample, probe = trained.sample, trained.probe
    assert probe is not None
    rows = trained.held_out(probe.index)
    each = curve.logits(probe.margins - probe.levels[:, None], rows.log_trained)
    shipped = curve.logits(mean_logit(probe.margins, rows.bounded), rows.log_trained)
    noise, bias = each.var(axis=0), each.mean(axis=0) - shipped
    if sample.pilot is not None and trained.has_pilot_term:
        # A held-out row also has one pilot, where a new row has the mean of both.
        rates = sample.pilot.rates(frames.take(sample.X, probe.index), 1)
        terms = curve.d * np.log(rates / rates.mean(axis=0))
        noise, bias = noise + terms.var(axis=0), bias + terms.mean(axis=0)
    weight = rows.weight * expit(shipped - rows.log_kept) + 1e-300
    return float(np.average(noise, weights=weight)), float(np.average(bias, weights=weight))
