"""The one fit, for rows from anywhere: sample, train, calibrate, decide."""

from dataclasses import dataclass, replace

from rareodds._core.decision import Decision, Scored, choose
from rareodds._core.errors import InputError
from rareodds._core.results import Finding
from rareodds._features.screening import screen
from rareodds._learners.protocol import Learner
from rareodds._models import diagnosis
from rareodds._models.calibration import calibrate
from rareodds._models.fitted import FittedModel
from rareodds._models.training import Trained, train
from rareodds._sampling.drawing import draw
from rareodds._sampling.settings import Settings
from rareodds._sampling.source import RowSource


@dataclass(frozen=True)
class Uncalibrated:
    """The costly half of a fit, which any number of calibrations can share."""

    trained: Trained
    #: The share of the population's negatives that trained.
    keep_rate: float
    findings: list[Finding]


@dataclass(frozen=True)
class Fit:
    """A finished model, with the held-out rows on which its threshold was chosen."""

    model: FittedModel
    held_out: Scored
    decision: Decision


def fit(source: RowSource, learner: Learner, settings: Settings) -> Fit:
    """Fit a model."""
    uncalibrated = sample_and_train(source, learner, settings)
    settings.progress("calibrating")
    return finish(uncalibrated, settings)


def sample_and_train(source: RowSource, learner: Learner, settings: Settings) -> Uncalibrated:
    """The first half of `fit`."""
    learner = prepare(learner, settings)
    sample = draw(source, learner, settings)
    schema = source.schema(learner, sample)
    trained = train(learner, sample, source.labels, schema, settings)
    findings = [*sample.findings]
    findings += diagnosis.few_positives(sample.rows.positives, "The training rows")
    if schema is not None:
        findings += screen(sample.X, sample.population, schema)
    if sample.pilot is not None and not trained.offsets:
        findings.append(diagnosis.distorted_importances(learner.name))
    return Uncalibrated(trained, sample.share * source.census.keep_rate, findings)


def finish(uncalibrated: Uncalibrated, settings: Settings) -> Fit:
    """The second half: fit the curve and choose the threshold, both on held-out scores."""
    trained = uncalibrated.trained
    sample = trained.sample
    model, scored = calibrate(trained, settings)
    decision = replace(choose(scored, settings.rule), pos_label=model.labels.positive)
    held = trained.held_out(trained.held & sample.trains)
    findings = [*uncalibrated.findings, *diagnosis.about_curve(held, model.curve)]
    findings += decision.findings
    if settings.calibration == "formula" or (settings.fits_curve and trained.log_overall < 0):
        findings += diagnosis.class_weights(trained.learner.class_weights(), settings.fits_curve)
    model = replace(
        model,
        rule=settings.rule,
        threshold=decision.threshold,
        decision=decision,
        findings=findings,
        keep_rate=uncalibrated.keep_rate,
        sample_indices=sample.index[sample.trains],
    )
    return Fit(model, scored, decision)


def prepare(learner: Learner, settings: Settings) -> Learner:
    """Check the learner, and give it the seed and the threads."""
    learner = learner.prepared(settings.seed, settings.n_jobs)
    if not settings.fits_curve and not learner.gives_probabilities:
        raise InputError(
            f"{learner.name} gives no probabilities for the calibration "
            f"{settings.calibration!r} to start from.",
            'Use calibration="auto".',
        )
    return learner
