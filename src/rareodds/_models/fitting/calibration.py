"""From a trained learner to the population's probabilities or rates."""

from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.calibration.curve import Curve
from rareodds._core.calibration.curve_fitting import isotonic
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.periods import PeriodSpan
from rareodds._features import frames
from rareodds._features.frames import InputColumns
from rareodds._features.schema import Schema
from rareodds._learners.protocol import FittedLearner, TrainingSet
from rareodds._models.fitting import self_check
from rareodds._models.fitting.base_rate import match_base_rate
from rareodds._models.fitting.coarse_members import (
    curve_for_coarse_average,
    has_coarse_members,
    share_of_events_at_zero,
)
from rareodds._models.fitting.member_average import curves_for_average
from rareodds._models.fitting.training_run import TrainingRun
from rareodds._models.fitting.unseen_rows import UnseenRows, draw_unseen_rows
from rareodds._models.scoring import Scoring
from rareodds._sampling.settings import FitSettings
from rareodds._support.findings.calibration import COARSE_SCORES
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Floats

#: A method that no user can name. The curve is the formula, with an intercept for the base rate.
INTERCEPT_ONLY = "intercept"


@dataclass(frozen=True)
class CalibratedFit:
    """A model that gives the population's probabilities or rates, and has no threshold yet."""

    scoring: Scoring
    #: The held-out rows with the predictions that it would give them, weighted to the population.
    held_out: RankedRows
    findings: list[Finding]


@dataclass(frozen=True)
class _LearnerAndCurve:
    """The fitted learner and the curve that ship. Both curves are None with no calibration."""

    learner: FittedLearner
    curve: Curve | None
    #: The curve for the held-out scores. Where an average ships it differs from `curve`, because
    #: a held-out score comes from a single member and is noisier than the average's.
    held_out_curve: Curve | None
    findings: list[Finding]
    #: Whether `curve` was fitted to the very scores that ship, so that it needs no new intercept.
    is_final: bool = False


def calibrate(run: TrainingRun, settings: FitSettings) -> CalibratedFit:
    """Fit the curve, choose the fitted learner that ships with it, and check the result."""
    unseen = draw_unseen_rows(run)
    chosen = _choose_learner_and_curve(run, unseen, settings)
    scoring = _scoring(run, chosen.learner, chosen.curve, settings.n_jobs)
    held_out_curve = chosen.held_out_curve
    if settings.fits_curve:
        assert held_out_curve is not None
        curve, held_out_curve = match_base_rate(run, unseen, scoring, held_out_curve)
        if not chosen.is_final:
            scoring = replace(scoring, curve=curve)
    p = _held_out_predictions(run, held_out_curve)

    findings = list(chosen.findings)
    if chosen.curve is not None:
        findings += self_check.check_predicted_over_observed(run, unseen, scoring, p, settings)

    if run.trial is not None:
        # The members may be flattered by less than a test can show, and a threshold makes promises.
        trial_p = _held_out_predictions(run.trial, held_out_curve)
        p = _ranked_as(trial_p, p, run) if settings.fits_curve else trial_p

    rows, is_held_out = run.sample.population, run.is_held_out
    periods = PeriodSpan.of(rows, is_held_out)
    held_out = RankedRows.of(rows.take(is_held_out), p[is_held_out], periods)
    return CalibratedFit(scoring, held_out, findings)


def _choose_learner_and_curve(
    run: TrainingRun, unseen: UnseenRows, settings: FitSettings
) -> _LearnerAndCurve:
    """Choose between the refit and the members' average, and fit the curve that suits it."""
    fit, method = run.fit, settings.calibration
    learner = fit.fitted if fit.refit is None else fit.refit
    if method == "none":
        return _LearnerAndCurve(learner, curve=None, held_out_curve=None, findings=[])
    if method == INTERCEPT_ONLY:
        line = run.family.line
        return _LearnerAndCurve(learner, line, held_out_curve=line, findings=[])

    # An isotonic curve starts from a smooth one too.
    smooth_method = "beta" if method == "isotonic" else method
    scores = run.scores_for_curve()
    in_any_unit = not run.learner.gives_probabilities
    smooth_curve = run.family.fit_curve(scores, smooth_method, in_any_unit=in_any_unit)

    is_coarse = settings.fits_curve and has_coarse_members(run)
    findings = []
    if is_coarse:
        # The average of coarse members tells more rows apart than any refit would.
        learner = fit.fitted
    elif settings.fits_curve:
        # The curve was fitted on the members' scores, so it suits only a refit that scores alike.
        refit_differs = self_check.check_refit(run, unseen, smooth_curve)
        if refit_differs is not None:
            learner = fit.fitted
            findings.append(refit_differs)

    ships_average = learner is fit.fitted and len(fit.members) > 1
    if not ships_average:
        curve = isotonic(scores, smooth_curve) if method == "isotonic" else smooth_curve
        return _LearnerAndCurve(learner, curve, held_out_curve=curve, findings=findings)

    curve, held_out_curve = curves_for_average(run, scores, smooth_curve, method)
    if method not in ("formula", "isotonic") and share_of_events_at_zero(run) > 0:
        coarse_curve = curve_for_coarse_average(run)
        if coarse_curve is not None:
            return _LearnerAndCurve(learner, coarse_curve, held_out_curve, findings, is_final=True)
    if is_coarse:
        findings.append(COARSE_SCORES.finding(share=share_of_events_at_zero(run)))
    return _LearnerAndCurve(learner, curve, held_out_curve, findings)


def _scoring(
    run: TrainingRun, learner: FittedLearner, curve: Curve | None, n_jobs: int | None
) -> Scoring:
    """Put together all that the model needs to score new rows."""
    sample = run.sample
    schema = _schema_to_ship(learner, run.training_set)

    input_columns = InputColumns.of(sample.X)
    if not learner.reads_through_schema:
        # A user's learner reads X itself, so records must be given to it in the same types.
        input_columns = input_columns.typed_as(sample.X)

    if run.has_pilot_term:
        # The pilot gives each row's own keep rate in this sample, which leaves the upstream one.
        pilot, log_keep_rate = sample.pilot, run.log_upstream_keep_rate
    else:
        pilot, log_keep_rate = None, run.log_overall_keep_rate

    return Scoring(
        learner=learner,
        labels=run.training_set.labels,
        schema=schema,
        input_columns=input_columns,
        curve=curve,
        log_keep_rate=log_keep_rate,
        pilot=None if curve is None else pilot,
        n_jobs=n_jobs,
    )


def _schema_to_ship(learner: FittedLearner, training_set: TrainingSet) -> Schema | None:
    """Return the schema with what training has added to it, such as the typical values."""
    schema = training_set.schema
    if learner.reads_through_schema:
        portable = learner.portable(schema)
        if portable is not None:
            return portable.schema
    if schema is None or not learner.needs_typical_values:
        return schema
    trained = np.flatnonzero(training_set.trains)
    matrix = schema.transform(frames.take(training_set.X, trained))
    assert training_set.population_weight is not None
    weight = training_set.population_weight[trained]
    return schema.with_typical_values(matrix, weight, learner.missing_marker)


def _held_out_predictions(run: TrainingRun, curve: Curve | None) -> Floats:
    """Return a prediction for each row of the sample, which is 0 if it was never held out."""
    scores = run.scores_at(run.is_held_out)
    p = np.zeros(len(run.is_held_out))
    if curve is None:
        p[run.is_held_out] = run.family.inverse_link(scores.margin)
    else:
        p[run.is_held_out] = curve(scores.margin, scores.log_trained_keep_rate)
    return p


def _ranked_as(trial_p: Floats, p: Floats, run: TrainingRun) -> Floats:
    """Deal the members' held-out probabilities out to the rows, in the order of a trial's.

    A threshold then flags as many rows as the model will, with the precision of the trial.
    """
    held = run.is_held_out
    weight = run.sample.population.population_weight()[held]
    _, rank = np.unique(trial_p[held], return_inverse=True)
    weight_at_rank = np.bincount(rank, weight)
    # Rows that the trial can't tell apart all get the probability at the middle of their range.
    quantile = (np.cumsum(weight_at_rank) - weight_at_rank / 2) / weight.sum()
    p_at_rank = np.quantile(p[held], quantile.clip(0, 1), weights=weight, method="inverted_cdf")
    ranked = np.zeros(len(p))
    ranked[held] = p_at_rank[rank]
    return ranked
