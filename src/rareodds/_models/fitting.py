"""The steps of a fit, in order: sample, train, calibrate, decide."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.decision import Decision, Scored, choose
from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.splits import Split, too_few_rows
from rareodds._models import adapters, diagnosis, tables
from rareodds._models.boosted import BoostedTrees
from rareodds._models.consumed import fit_encoder
from rareodds._models.cv import runs_forward, users_splits
from rareodds._models.drawing import draw
from rareodds._models.encoding import Encoder
from rareodds._models.predictor import Predictor, calibrate
from rareodds._models.screening import screen
from rareodds._models.settings import Settings
from rareodds._models.sieve import Sample
from rareodds._models.training import Trained, plan_splits, train


@dataclass(frozen=True)
class Fit:
    """A finished model, with the held-out rows on which its threshold was chosen."""

    predictor: Predictor
    decision: Decision
    held_out: Scored
    findings: list[Finding]


def fresh_learner(estimator: Any, settings: Settings) -> Any:
    """A checked copy of the learner."""
    learner = BoostedTrees() if estimator is None else estimator
    learner = adapters.prepare(learner, settings.seed, settings.n_jobs)
    if not settings.fits_curve and not hasattr(learner, "predict_proba"):
        raise InputError(
            f"{type(learner).__name__} gives no probabilities for the calibration "
            f"{settings.calibration!r} to start from.",
            'Use calibration="auto".',
        )
    return learner


def sample_and_train(
    estimator: Any, X: Any, rows: Rows, labels: Labels, settings: Settings
) -> tuple[Trained, list[Finding]]:
    """Draw the sample from rows in memory, and train on it."""
    learner = fresh_learner(estimator, settings)
    encoder = fit_encoder(learner, X, rows.y)
    splits = users_splits(settings.cv, X, rows, settings.gap_for(rows))
    if splits and rows.time is None and runs_forward(splits):
        # The splitter takes row order for time, so the pilot must not look ahead either.
        rows = replace(rows, time=np.arange(len(rows), dtype=float))
    used = np.arange(len(rows))
    if rows.weight is not None and not rows.weight.all():
        used = np.flatnonzero(rows.weight)
        X, rows = tables.take(X, used), rows.take(used)
    if min(rows.positives, len(rows) - rows.positives) < 2:
        raise too_few_rows(rows, 2)
    sample = draw(X, rows, settings, encoder)
    sample = replace(sample, index=used[sample.index])
    splits = splits and [split.take(sample.index) for split in splits]
    return train_on(learner, sample, labels, settings, encoder, splits)


def train_on(
    learner: Any,
    sample: Sample,
    labels: Labels,
    settings: Settings,
    encoder: Encoder | None,
    splits: list[Split] | None = None,
) -> tuple[Trained, list[Finding]]:
    """Train on a sample, wherever it came from."""
    if sample.rows.training_weight() is not None and not adapters.takes_weights(learner):
        raise InputError(
            f"{type(adapters.last_step(learner)).__name__} takes no sample weights, which "
            "sample_weight and keep rates that differ by row both need.",
            "Use a learner that does.",
        )
    splits = splits or plan_splits(learner, sample, labels, settings)
    used = sample.rows.y[sample.trains]
    if not all(split.take(sample.trains).has_both_classes(used) for split in splits):
        raise InputError(
            f"The sample keeps {int((~used).sum()):,} negative(s), which is too few to split.",
            "Raise keep or ratio.",
            cli="Raise --keep or --ratio.",
        )
    settings.progress(f"training on {len(used):,} rows")
    trained = train(learner, sample, labels, splits, encoder)
    findings = [*sample.findings, *diagnosis.few_positives(int(used.sum()), "The training rows")]
    if encoder is not None:
        findings += screen(sample.X, sample.rows.thinned(sample.reach), encoder)
    if sample.pilot is not None and not trained.offsets:
        findings.append(diagnosis.distorted_importances(type(adapters.last_step(learner)).__name__))
    return trained, findings


def finish(trained: Trained, labels: Labels, settings: Settings) -> Fit:
    """Fit the curve and choose the threshold, both on held-out scores."""
    predictor, scored = calibrate(trained, settings.calibration, settings.threads)
    decision = replace(choose(scored, settings.rule), pos_label=labels.positive)
    held = trained.held_out(trained.held & trained.sample.trains)
    findings = [*diagnosis.about_curve(held, predictor.curve), *decision.findings]
    if trained.log_overall < 0 and settings.calibration != "none":
        findings += diagnosis.class_weights(trained.scorer.estimator, settings.fits_curve)
    elif settings.calibration == "formula":
        findings += diagnosis.class_weights(trained.scorer.estimator, False)
    return Fit(predictor, decision, scored, findings)
