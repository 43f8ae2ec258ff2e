"""The one fit, which every entry point calls, whether its rows are in memory, a file or Spark.

Its row source has checked and counted the labels already. A fit then has four steps:

1. Draw a sample: every event, and a fraction of the negatives (`rareodds._sampling.drawing`).
2. Train the learner once for each split of the sample, and score the held-out rows (`training`).
   With a time, a trial on earlier rows comes first.
3. Fit the curve that turns those scores into the population's probabilities (`calibration`), and
   check the finished model against the events that happened (`self_check`).
4. Choose the threshold on the same held-out rows (`rareodds._core.thresholds.decision`).

A fit of counts takes the first three steps, with the link, the loss and the curve of its `Family`.

`sample_and_train` takes the first two steps, which are the slow ones, and `finish` takes the other
two. They are apart so that a study can train once and then try several calibrations.
"""

from dataclasses import dataclass, replace
from typing import Literal

from rareodds._core.labels import FamilyName
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.rows import Rows
from rareodds._core.sampling import SampleBudget
from rareodds._core.thresholds.decision import Decision, choose_decision
from rareodds._core.thresholds.rules import rule_or_none
from rareodds._features.missing_values import without_new_value_warnings
from rareodds._features.screening import screen
from rareodds._features.staleness.dates import without_passing_dates
from rareodds._features.target_encoding import worth_encoding
from rareodds._learners.protocol import Learner, wrong_family
from rareodds._models.fitted import FittedModel
from rareodds._models.fitting import diagnosis
from rareodds._models.fitting.base_rate import has_base_rate_moved
from rareodds._models.fitting.calibration import INTERCEPT_ONLY, calibrate
from rareodds._models.fitting.checks_run import checks_run
from rareodds._models.fitting.coarse_members import has_coarse_members
from rareodds._models.fitting.codes import findings_about_codes
from rareodds._models.fitting.dispersion import about_dispersion
from rareodds._models.fitting.training import train
from rareodds._models.fitting.training_run import TrainingRun
from rareodds._models.population import deferred_summary
from rareodds._models.record import FitFacts, HeldOutScores, TrainingRecord, library_versions
from rareodds._models.reused_rows import event_margins
from rareodds._models.time_span import TimeSpan
from rareodds._sampling.drawing import draw_sample, unsuited
from rareodds._sampling.plan import Sample
from rareodds._sampling.row_source import RowSource
from rareodds._sampling.settings import FitSettings
from rareodds._support.errors import InputError
from rareodds._support.findings.calibration import LOGISTIC_RESCALED
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.training import NEGATIVES_SET_ASIDE, UNIFORM_FALLBACK

# Coarse members need some negatives that trained none of them. A fifth costs the learner little.
_KEEP_FOR_COARSE_MEMBERS = 0.8
# A fifth of fewer negatives than this would be too few to fit a curve on.
_MIN_NEGATIVES_TO_SET_ASIDE = 1000


@dataclass(frozen=True)
class UncalibratedFit:
    """The result of sampling and training, which any number of calibrations can share."""

    trained: TrainingRun
    #: The share of the population's negatives that trained the learner.
    keep_rate: float
    facts: FitFacts
    findings: list[Finding]


@dataclass(frozen=True)
class Fit:
    """A finished model, with the held-out rows on which its threshold was chosen."""

    model: FittedModel
    held_out: RankedRows
    #: What the threshold does on those rows. A count model has no threshold.
    decision: Decision | None


def fit(source: RowSource, learner: Learner, settings: FitSettings) -> Fit:
    """Sample the rows, train the learner, calibrate its scores and choose the threshold."""
    uncalibrated = sample_and_train(source, learner, settings)
    settings.progress("calibrating")
    return finish(uncalibrated, settings)


def sample_and_train(source: RowSource, learner: Learner, settings: FitSettings) -> UncalibratedFit:
    """Draw the sample and train the learner on it. This is the first half of `fit`."""
    learner = prepare(learner, settings, source.labels.family)
    run = _train_on_new_sample(source, learner, settings)
    schema = run.training_set.schema
    findings = list(run.sample.findings)

    if run.has_pilot_term and not _learner_reads_pilots_columns(run):
        # The pilot would bring a column that the learner has dropped back into the score.
        run = _train_on_new_sample(source, learner, replace(settings, sampling="uniform"))
        findings = [UNIFORM_FALLBACK.finding(reason=unsuited(learner))]
    elif _needs_unseen_rows(run, settings):
        budget = SampleBudget(keep=_KEEP_FOR_COARSE_MEMBERS)
        sampled = replace(settings, budget=budget, sampling="uniform")
        run = _train_on_new_sample(source, learner, sampled)
        findings = [NEGATIVES_SET_ASIDE.finding(share=1 - _KEEP_FOR_COARSE_MEMBERS)]

    sample = run.sample
    findings += run.fit.findings
    findings += diagnosis.few_positives(int(sample.rows.outcome.sum()), "The training rows")
    if schema is not None:
        findings += screen(sample.X, sample.population, schema)
        numbers = learner.columns_that_may_be_codes(sample.X, schema)
        findings += findings_about_codes(sample.X, sample.population, schema, numbers)
    if sample.pilot is not None:
        findings += diagnosis.about_keep_rate_handling(learner.keep_rate_handling, learner.name)

    return UncalibratedFit(
        trained=run,
        keep_rate=sample.share * source.class_counts.keep_rate,
        facts=_facts(source, sample, settings),
        findings=findings,
    )


def finish(uncalibrated: UncalibratedFit, settings: FitSettings) -> Fit:
    """Fit the curve and choose the threshold. This is the second half of `fit`."""
    run, family = uncalibrated.trained, uncalibrated.trained.family
    slope_findings = []
    if run.learner.is_calibrated and settings.calibration == "auto":
        # The formula is enough, unless the learner has overfitted. A straight line mends that,
        # and leaves a logistic regression its odds ratios.
        slope_findings = diagnosis.about_curve(
            run.scores_for_curve(), family.formula, LOGISTIC_RESCALED, family
        )
        if slope_findings:
            settings = replace(settings, calibration="platt")
        elif has_base_rate_moved(run):
            settings = replace(settings, calibration=INTERCEPT_ONLY)
        else:
            settings = replace(settings, calibration="formula")

    # Rows that did not train may hold values that the learner never saw. The user needs no
    # warning of those, since they are the user's own training rows.
    with without_new_value_warnings():
        calibrated = calibrate(run, settings)
    scoring, held_out = calibrated.scoring, calibrated.held_out

    decision = None
    if settings.rule is not None:
        decision = choose_decision(held_out, settings.rule)
        decision = replace(decision, pos_label=scoring.labels.positive)

    record = TrainingRecord(
        rule=rule_or_none(settings.rule),
        decision=decision,
        findings=[
            *uncalibrated.findings,
            *calibrated.findings,
            *slope_findings,
            *diagnosis.about_curve(run.scores_for_curve(), scoring.curve, family=family),
            *about_dispersion(held_out.rows, held_out.p),
            *(() if decision is None else decision.findings),
        ],
        keep_rate=uncalibrated.keep_rate,
        sample_indices=run.sample.index[run.sample.trains],
        event_margins=event_margins(scoring, run.sample.X, run.sample.rows.y),
        population=deferred_summary(scoring, run.sample),
        facts=uncalibrated.facts,
        held_out=HeldOutScores.of(held_out),
        checks=checks_run(run, scoring),
    )
    return Fit(FittedModel.of_fit(scoring, record), held_out, decision)


def prepare(learner: Learner, settings: FitSettings, family: FamilyName) -> Learner:
    """Check that the learner suits the outcome and the settings, and give it seed and threads."""
    learner = learner.prepared(settings.seed, settings.n_jobs)
    if family not in learner.families:
        raise wrong_family(learner, family)
    if not settings.fits_curve and not learner.gives_probabilities:
        raise InputError(
            f"{learner.name} gives no probabilities, which the calibration "
            f"{settings.calibration!r} needs because it fits no curve.",
            'Use calibration="auto".',
        )
    return learner


def _train_on_new_sample(source: RowSource, learner: Learner, settings: FitSettings) -> TrainingRun:
    """Draw a sample, work out how its columns are read, and train the learner on it."""
    sample = draw_sample(source, learner, settings)
    schema = source.schema(learner, sample)
    if schema is not None:
        schema = without_passing_dates(schema, sample.X, sample.rows.time)

    # A column of many categories is counted over all the rows, since the sample alone would
    # give each category too high an event rate.
    columns_to_count = [] if schema is None else learner.columns_to_count(schema)
    encoding_counts = None
    if schema is not None and columns_to_count:
        value_counts = source.count_values(schema, columns_to_count, sample, settings)
        schema = schema.with_counts(value_counts.columns)
        if learner.takes_counts:
            encoding_counts, findings = worth_encoding(value_counts, sample.X, sample.rows, schema)
            sample = replace(sample, findings=(*sample.findings, *findings))

    return train(learner, sample, source.labels, schema, encoding_counts, settings)


def _needs_unseen_rows(run: TrainingRun, settings: FitSettings) -> bool:
    """Whether the default budget kept every row, although the curve needs some to be left out."""
    rows = run.sample.rows
    kept_all_by_default = settings.budget.automatic and run.sample.share == 1
    has_negatives_to_spare = len(rows) - rows.positives >= _MIN_NEGATIVES_TO_SET_ASIDE
    if not (kept_all_by_default and has_negatives_to_spare and settings.fits_curve):
        return False
    return has_coarse_members(run)


def _learner_reads_pilots_columns(run: TrainingRun) -> bool:
    """Whether every fitted estimator reads all the columns that the pilot reads.

    That is known only after training, since a step of a Pipeline may learn to drop a column.
    """
    sample = run.sample
    assert sample.pilot is not None
    columns = [feature.name for feature in sample.pilot.schema.features if feature.width > 0]
    estimators = list(run.fit.fitted.estimators())
    if run.fit.refit is not None:
        estimators += run.fit.refit.estimators()
    return all(
        run.learner.confirms(estimator, sample.X, sample.rows.y, columns)
        for estimator in estimators
    )


def _facts(source: RowSource, sample: Sample, settings: FitSettings) -> FitFacts:
    class_counts = source.class_counts
    return FitFacts(
        rows=class_counts.rows,
        positives=class_counts.positives,
        table_keep_rate=class_counts.keep_rate,
        sampling=_kind_of_sample(sample),
        held_out_by=_kind_of_split(sample.rows),
        seed=settings.seed,
        versions=library_versions(),
        events=class_counts.counted_events,
        exposure=class_counts.exposure,
        period=None if sample.time_is_row_order else TimeSpan.of(sample.rows),
    )


def _kind_of_sample(sample: Sample) -> Literal["informed", "uniform", "none"]:
    if sample.pilot is not None:
        return "informed"
    return "uniform" if sample.share < 1 else "none"


def _kind_of_split(rows: Rows) -> Literal["rows", "groups", "time"]:
    if rows.time is not None:
        return "time"
    return "rows" if rows.groups is None else "groups"
