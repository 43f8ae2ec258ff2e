"""Training a learner on a sample, and scoring each held-out row with the member that skipped it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rareodds._core.labels import Labels
from rareodds._core.splits import Split
from rareodds._features.schema import Schema
from rareodds._features.value_counts import SampleCounts
from rareodds._learners.protocol import KeepRateHandling, Learner, Member, TrainingSet
from rareodds._models.fitting.flattery import is_by_recognition, is_clear, lead_over, recurs
from rareodds._models.fitting.splitting import (
    choose_folds_in_time,
    choose_splits,
    earlier_forward_split,
)
from rareodds._models.fitting.training_run import ProbeScores, TrainingRun
from rareodds._sampling.plan import Sample
from rareodds._sampling.settings import FitSettings
from rareodds._support.errors import InputError
from rareodds._support.findings.training import LATEST_ROWS_HELD_OUT
from rareodds._support.types import Bools, Floats

# Where the latest rows are unlike the earlier ones, they stop a booster's trial at once. So few
# trees could not learn what is new in them.
_MIN_TREES = 30
# A trial that had a handful of events says little, so its number of trees is at most doubled.
_MAX_GROWTH_OF_TREES = 2.0
# Where most events share the last time, the trial is left with few. With under this share of them,
# its scores are too unlike the members' to stand for them.
_MIN_SHARE_OF_EVENTS_IN_TRIAL = 0.2


def train(
    learner: Learner,
    sample: Sample,
    labels: Labels,
    schema: Schema | None,
    encoding_counts: SampleCounts | None,
    settings: FitSettings,
) -> TrainingRun:
    """Fit one member for each split of the sample, and score the rows held out from it."""
    rows = sample.rows
    weight, offset = _weights_and_offsets(learner, sample)
    splits = choose_splits(learner, sample, labels, encoding_counts, settings)
    kept_negatives = (sample.trains & ~rows.y).sum()
    training_set = TrainingSet(
        X=sample.X,
        y=rows.y,
        labels=labels,
        schema=schema,
        trains=sample.trains,
        splits=splits,
        weight=weight,
        offset=offset,
        in_time=rows.time is not None,
        population_weight=rows.thinned(sample.rate).population_weight(),
        encoding_counts=encoding_counts,
        drawn_from=rows.positives + round(kept_negatives / sample.share),
        log_keep_rate=float(np.log(sample.share * rows.overall_keep_rate())),
        groups=rows.groups,
        count=rows.count,
        exposure=rows.exposure,
        inclusion_weight=sample.population.population_weight() if learner.balances else None,
    )

    settings.progress(f"training on {int(sample.trains.sum()):,} rows")
    if rows.time is None or sample.time_is_row_order:
        return _fit_members(learner, sample, training_set)
    return _train_in_time(learner, sample, training_set, settings)


def _train_in_time(
    learner: Learner, sample: Sample, training_set: TrainingSet, settings: FitSettings
) -> TrainingRun:
    """Try the learner on the forward split, and then fit members that see the latest rows too.

    The trial gives the number of trees. The module `flattery` says whose scores are then trusted.
    """
    (forward,) = training_set.splits
    folds = choose_folds_in_time(learner, sample, settings)
    if not folds:
        return _fit_members(learner, sample, training_set)

    trial = _run_trial_and_settle_trees(learner, sample, training_set, folds)
    run = _fit_members(trial.learner, sample, replace(training_set, splits=folds))

    latest = forward.held
    lead = lead_over(run, trial, latest)
    if not is_clear(lead):
        # The earliest rows were sampled without the pilot, so its term doesn't hold for them.
        shapes_curve = latest if run.has_pilot_term else run.is_held_out
        return replace(run, is_held_out=latest, shapes_curve=shapes_curve, trial=trial)

    run = replace(run, is_held_out=latest, shapes_curve=latest)
    if forward.train[training_set.y].mean() < _MIN_SHARE_OF_EVENTS_IN_TRIAL:
        return run
    earlier = earlier_forward_split(sample, settings.gap_for(sample.rows))
    if earlier is None:
        return run.with_scores_of(trial)
    older_split, middle = earlier
    older_trial = _run_trial(trial.learner, sample, training_set, older_split)
    earlier_lead = lead_over(run, older_trial, middle)
    if not recurs(lead, earlier_lead):
        return run

    # A user's own split may hold out rows that the older trial has learnt from.
    if older_split.held[latest].all():
        newer_trials_lead = lead_over(trial, older_trial, latest)
        if is_by_recognition(lead, earlier_lead, newer_trials_lead):
            return _fit_on_earlier_rows(learner, sample, training_set)
    return run.with_scores_of(trial)


def _run_trial_and_settle_trees(
    learner: Learner, sample: Sample, training_set: TrainingSet, folds: list[Split]
) -> TrainingRun:
    """Return the trial. If its learner stopped early, it now has a fixed number of trees."""
    (forward,) = training_set.splits
    trial = _run_trial(learner, sample, training_set, forward)
    trial_trees = learner.stopped_at(trial.fit)
    if trial_trees is None:
        return trial
    trees = _trees_for_members(trial_trees, training_set.y, forward, folds)
    learner = learner.with_trees(trees, trial.fit)
    if trees == trial_trees:
        return replace(trial, learner=learner)
    # Its scores may have to stand for the members', so it needs as many trees as they have.
    return _run_trial(learner, sample, training_set, forward)


def _fit_on_earlier_rows(
    learner: Learner, sample: Sample, training_set: TrainingSet
) -> TrainingRun:
    """Fit the one member of the forward split as the model, and say why."""
    run = _fit_members(learner, sample, training_set)
    findings = [*run.fit.findings, LATEST_ROWS_HELD_OUT.finding(learner=learner.name)]
    return replace(run, fit=replace(run.fit, findings=findings))


def _run_trial(
    learner: Learner, sample: Sample, training_set: TrainingSet, forward: Split
) -> TrainingRun:
    """Fit one member that will not ship, to see how the learner does on later rows."""
    return _fit_members(learner, sample, replace(training_set, splits=[forward], is_trial=True))


def _trees_for_members(trial_trees: int, y: Bools, forward: Split, folds: list[Split]) -> int:
    """Return the trial's number of trees, or more if a gap has left it fewer events to learn."""
    members_events = np.mean([y[fold.train].sum() for fold in folds])
    growth = min(float(members_events / y[forward.train].sum()), _MAX_GROWTH_OF_TREES)
    return max(trial_trees, round(growth * trial_trees), _MIN_TREES)


def _fit_members(learner: Learner, sample: Sample, training_set: TrainingSet) -> TrainingRun:
    fit = learner.fit(training_set)
    splits = training_set.splits
    probe_scores = ProbeScores.of(sample, fit.members) if len(splits) > 1 else None
    is_held_out, margin = _score_held_out_rows(fit.members, splits, probe_scores, len(sample.rows))
    return TrainingRun(
        sample=sample,
        learner=learner,
        training_set=training_set,
        fit=fit,
        is_held_out=is_held_out,
        shapes_curve=is_held_out,
        margin=margin,
        probe_scores=probe_scores,
    )


def _weights_and_offsets(learner: Learner, sample: Sample) -> tuple[Floats | None, Floats | None]:
    """Return each row's weight and offset in training. Either is None where it isn't needed.

    In an informed sample the keep rates differ by row. A learner is told of them through offsets
    or through weights, or else not at all, in which case the pilot becomes a term of the score.
    """
    weight = sample.rows.training_weight()
    if weight is not None and not learner.takes_weights:
        raise InputError(
            f"{learner.name} takes no sample weights, so it can't be given sample_weight or keep "
            "rates that differ by row.",
            "Use a learner whose fit takes sample_weight.",
        )
    if sample.pilot is None:
        return weight, None

    # Where fewer negatives were kept than on average, events look that much more likely.
    odds_inflation = sample.share / sample.rate
    if learner.keep_rate_handling is KeepRateHandling.OFFSETS:
        return weight, np.log(odds_inflation)
    if learner.keep_rate_handling is KeepRateHandling.WEIGHTS:
        sampling_weight = np.where(sample.rows.y, 1.0, odds_inflation)
        if weight is None:
            return sampling_weight, None
        return sampling_weight * weight, None
    return weight, None


def _score_held_out_rows(
    members: Sequence[Member],
    splits: Sequence[Split],
    probe_scores: ProbeScores | None,
    row_count: int,
) -> tuple[Bools, Floats]:
    """Return whether each row is held out from some member, and its margin from that member."""
    is_held_out = np.zeros(row_count, bool)
    margin = np.zeros(row_count)
    # The members' scores are pooled, so one that runs higher than the rest would flatten the curve.
    intercepts = [0.0] if probe_scores is None else probe_scores.intercepts
    for member, intercept, split in zip(members, intercepts, splits, strict=True):
        margin[split.held] = member(np.flatnonzero(split.held)) - intercept
        is_held_out |= split.held
    if np.isnan(margin).any():
        raise InputError(
            "The estimator gave NaN scores to some held-out rows, so it can't be calibrated.",
            "Check its features and parameters.",
        )
    return is_held_out, margin
