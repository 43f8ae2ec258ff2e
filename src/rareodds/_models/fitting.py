"""The one fit, for rows from anywhere: sample, train, calibrate, decide."""

from dataclasses import dataclass, replace

from rareodds._core.decision import Decision, Scored, choose
from rareodds._core.errors import InputError
from rareodds._core.results import Finding
from rareodds._features.gaps import quietly
from rareodds._features.screening import screen
from rareodds._features.target_encoding import worth_encoding
from rareodds._learners.protocol import Learner
from rareodds._models import diagnosis
from rareodds._models.attribution import population_of
from rareodds._models.calibration import calibrate
from rareodds._models.fitted import FittedModel
from rareodds._models.record import FitFacts, HeldScores, library_versions
from rareodds._models.training import Trained, train
from rareodds._sampling.drawing import draw, uniform_fallback, unsuited
from rareodds._sampling.settings import Settings
from rareodds._sampling.sieve import Sample
from rareodds._sampling.source import RowSource

_STRAIGHT_CURVE = 'Raise l2_regularization, or use calibration="platt", which keeps it linear.'


@dataclass(frozen=True)
class Uncalibrated:
    """The costly half of a fit, which any number of calibrations can share."""

    trained: Trained
    #: The share of the population's negatives that trained.
    keep_rate: float
    facts: FitFacts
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
    trained = _train_on_sample(source, learner, settings)
    sample, schema = trained.sample, trained.training.schema
    findings = [*sample.findings]
    if trained.has_pilot_term and not _reads_what_the_pilot_does(trained):
        trained = _train_on_sample(source, learner, replace(settings, sampling="uniform"))
        sample, findings = trained.sample, [uniform_fallback(unsuited(learner))]
    findings += trained.fit.findings
    findings += diagnosis.few_positives(sample.rows.positives, "The training rows")
    if schema is not None:
        findings += screen(sample.X, sample.population, schema)
    if sample.pilot is not None:
        findings += diagnosis.about_route(learner.route, learner.name)
    return Uncalibrated(
        trained, sample.share * source.census.keep_rate, _facts(source, sample, settings), findings
    )


def _facts(source: RowSource, sample: Sample, settings: Settings) -> FitFacts:
    census, rows = source.census, sample.rows
    return FitFacts(
        rows=census.rows,
        positives=census.positives,
        table_keep_rate=census.keep_rate,
        sampling="informed" if sample.pilot else "uniform" if sample.share < 1 else "none",
        held_out_by="time"
        if rows.time is not None
        else "rows"
        if rows.groups is None
        else "groups",
        seed=settings.seed,
        versions=library_versions(),
    )


def _train_on_sample(source: RowSource, learner: Learner, settings: Settings) -> Trained:
    sample = draw(source, learner, settings)
    schema, counts = source.schema(learner, sample), None
    if schema is not None and (names := learner.columns_to_count(schema)):
        counted = source.count_values(schema, names, sample, settings)
        schema = schema.with_counts(counted.columns)
        if learner.takes_counts:
            counts, findings = worth_encoding(counted, sample.X, sample.rows, schema)
            sample = replace(sample, findings=(*sample.findings, *findings))
    return train(learner, sample, source.labels, schema, counts, settings)


def _reads_what_the_pilot_does(trained: Trained) -> bool:
    sample, fit = trained.sample, trained.fit
    assert sample.pilot is not None
    names = [feature.name for feature in sample.pilot.schema.features if feature.width]
    fitted = fit.margin.shown() + (fit.refit.shown() if fit.refit else [])
    return all(trained.learner.confirms(each, sample.X, sample.rows.y, names) for each in fitted)


def finish(uncalibrated: Uncalibrated, settings: Settings) -> Fit:
    """The second half: fit the curve and choose the threshold, both on held-out scores."""
    trained = uncalibrated.trained
    sample = trained.sample
    if trained.learner.is_calibrated and settings.calibration == "auto":
        settings = replace(settings, calibration="formula")
    # The discarded rows may hold what the sample lacked, which is no news to the user.
    with quietly():
        calibrated = calibrate(trained, settings)
    model, scored = calibrated.model, calibrated.scored
    decision = replace(choose(scored, settings.rule), pos_label=model.labels.positive)
    checks = [*calibrated.findings, *diagnosis.about_curve(trained.for_curve(), model.curve)]
    if trained.learner.is_calibrated and not settings.fits_curve:
        checks = [replace(finding, remedy=_STRAIGHT_CURVE) for finding in checks]
    findings = [*uncalibrated.findings, *checks, *decision.findings]
    model = replace(
        model,
        rule=settings.rule,
        threshold=decision.threshold,
        decision=decision,
        findings=findings,
        keep_rate=uncalibrated.keep_rate,
        sample_indices=sample.index[sample.trains],
        population=population_of(model, sample),
        facts=uncalibrated.facts,
        held_out=HeldScores.of(scored),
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
