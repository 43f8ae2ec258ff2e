"""Checking the model that ships against the held-out scores that it was calibrated on.

The curve is fitted on the members' scores, but what ships is their average or a refit. These
checks find the cases in which the curve does not carry over.
"""

import numpy as np
from scipy.special import expit

from rareodds._core.calibration.curve import Curve
from rareodds._core.rows import Rows
from rareodds._core.sampling import evenly_spaced_rows_of_each_class
from rareodds._features import frames
from rareodds._models.fitting.log_ratio import LogRatio
from rareodds._models.fitting.training_run import TrainingRun
from rareodds._models.fitting.unseen_rows import UnseenRows
from rareodds._models.scoring import Scoring
from rareodds._sampling.settings import FitSettings
from rareodds._support.findings.calibration import (
    CLASS_WEIGHTS,
    EVENTS_OFF_IN_LOGISTIC,
    EVENTS_OFF_WITH_CURVE,
    EVENTS_OFF_WITH_FORMULA,
)
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.training import REFIT_NOT_USED
from rareodds._support.types import Floats, Ints

# A refit ships only if its predicted events are shown to be within 4% of the members'.
_MAX_REFIT_LOG_RATIO = 0.04
# The rows of each class on which a refit is compared with a member that also learnt from them.
_TRAINED_ROWS_TO_COMPARE = 750
# The unseen rows on which the finished model is tried. They need only show a fault of 15% or more.
_ROWS_TO_CHECK = 750


def check_refit(run: TrainingRun, unseen: UnseenRows, curve: Curve) -> Finding | None:
    """Return a finding if there is a refit, and it can't be shown to score as the members do.

    The two are compared on rows that both have learnt from, and on rows that are new to both.
    """
    sample, refit = run.sample, run.fit.refit
    if refit is None:
        return None

    def refit_over_members(index: Ints, rows: Rows, member_margin: Floats) -> LogRatio:
        refit_margin = refit.logits(frames.take(sample.X, index))
        log_keep_rate = run.scores_at(index).log_trained_keep_rate
        refit_p = curve(refit_margin, log_keep_rate)
        member_p = curve(member_margin, log_keep_rate)
        return LogRatio.of(rows.times_exposure(refit_p), rows.times_exposure(member_p), rows)

    trained, member_margin = _score_trained_rows(run)
    trained_rows = sample.rows.thinned(sample.rate).take(trained)
    comparisons = [refit_over_members(trained, trained_rows, member_margin)]
    if len(unseen.index) > 0:
        unseen_margin = run.own_margin[unseen.index]
        comparisons.append(refit_over_members(unseen.index, unseen.rows, unseen_margin))

    worst = max(comparisons, key=lambda comparison: comparison.size_with_error)
    if worst.size_with_error <= _MAX_REFIT_LOG_RATIO:
        return None
    member_count = len(run.fit.members)
    if member_count == 1:
        kept = "the one that was calibrated"
    else:
        kept = f"the average of those {member_count}"
    return REFIT_NOT_USED.finding(
        learner=run.learner.name, ratio=worst.ratio, error=worst.standard_error, kept=kept
    )


def _score_trained_rows(run: TrainingRun) -> tuple[Ints, Floats]:
    """Return some rows that trained, and each one's margin from a member that learnt from it."""
    training_set = run.training_set
    # This table has a row for each member, and a column for each row of the sample.
    learnt_from = np.array([split.train & training_set.trains for split in training_set.splits])
    index = np.flatnonzero(learnt_from.any(axis=0))
    index = index[evenly_spaced_rows_of_each_class(training_set.y[index], _TRAINED_ROWS_TO_COMPARE)]

    # The members take turns: their order of precedence rotates from one row to the next.
    member_count = len(learnt_from)
    precedence = (np.arange(member_count)[:, None] + np.arange(len(index))) % member_count
    scored_by = np.argmax(np.where(learnt_from[:, index], precedence, -1), axis=0)

    margin = np.zeros(len(index))
    for number in np.unique(scored_by):
        is_its_turn = scored_by == number
        margin[is_its_turn] = run.fit.members[number](index[is_its_turn])
    return index, margin


def check_predicted_over_observed(
    run: TrainingRun,
    unseen: UnseenRows,
    scoring: Scoring,
    held_out_p: Floats,
    settings: FitSettings,
) -> list[Finding]:
    """Warn if the model predicts clearly more or fewer events than there are.

    Every event has trained the finished model, so it can't be compared with them directly. The
    ratio is the product of two others: the held-out probabilities over the events, and the model's
    own probabilities over the held-out ones. `held_out_p` has a value for each row of the sample.
    """
    checked = np.arange(0, len(unseen.index), len(unseen.index) // _ROWS_TO_CHECK + 1)
    if run.has_trial_scores:
        # The model is known to score these rows otherwise, since it has seen their neighbours.
        checked = checked[:0]
    index = unseen.index[checked]
    unseen_p = _score_unseen_rows(run, index, scoring)
    rows = run.sample.population.take(run.is_held_out)
    expected = rows.times_exposure(held_out_p[run.is_held_out])
    held_out_over_observed = LogRatio.of(expected, rows.outcome, rows)

    # The unseen rows are negatives, which hold next to none of a sharp model's predicted events.
    # So their ratio counts only for the negatives' share of those.
    negatives_share = LogRatio.of(np.where(rows.y, 0.0, expected), expected, rows).ratio
    checked_rows = unseen.rows.take(checked)
    by_model, by_members = map(checked_rows.times_exposure, (unseen_p, held_out_p[index]))
    on_unseen_rows = LogRatio.of(by_model, by_members, checked_rows)
    model_over_held_out = on_unseen_rows.diluted(negatives_share)

    model_over_observed = held_out_over_observed + model_over_held_out
    if not model_over_observed.is_clearly_off:
        return []

    ratio, error = model_over_observed.ratio, model_over_observed.standard_error
    # A count model has no choice of calibration, so the advice on the formula is not for it.
    has_right_curve = settings.fits_curve or rows.count is not None
    if abs(model_over_held_out.log_ratio) > abs(held_out_over_observed.log_ratio):
        cause = "the model's learner differs from those that were fitted on the folds"
    elif has_right_curve:
        cause = "its scores are too extreme or too coarse for a smooth curve"
    elif not run.learner.is_calibrated and _predicted_over_observed_in_sample(run).is_clearly_off:
        return [CLASS_WEIGHTS.finding(ratio=ratio, error=error)]
    else:
        cause = "its scores are too extreme or too timid, which the formula can't mend"
        if run.training_set.in_time:
            cause += ", or the base rate has moved"
    if has_right_curve:
        entry = EVENTS_OFF_WITH_CURVE
    else:
        # For a learner that is calibrated by itself, "auto" may be what has chosen the formula.
        entry = EVENTS_OFF_IN_LOGISTIC if run.learner.is_calibrated else EVENTS_OFF_WITH_FORMULA
    return [entry.finding(cause=cause, ratio=ratio, error=error)]


def _score_unseen_rows(run: TrainingRun, index: Ints, scoring: Scoring) -> Floats:
    """Return the finished model's probabilities for the unseen rows, as a user would get them."""
    if len(index) == 0:
        return np.empty(0)
    X = frames.take(run.sample.X, index)
    if run.fit.without_own_labels is None:
        return scoring.predictions(X)
    # The model's target encoding has counted these rows' labels. So their margins come from an
    # encoding that leaves them out, and only the rest takes the user's path.
    return scoring.from_margin(run.fit.without_own_labels(index), X)


def _predicted_over_observed_in_sample(run: TrainingRun) -> LogRatio:
    """Compare the learner's own held-out scores with the sample's events, on the sampled scale.

    The ratio is 1 for a learner that neither weights nor resamples the classes.
    """
    training_set = run.training_set
    # With a time this takes in the earlier rows too, so a base rate that has moved doesn't count.
    is_scored = np.any([split.held for split in training_set.splits], axis=0)
    index = np.flatnonzero(is_scored & run.sample.trains)
    offset = 0.0 if training_set.offset is None else training_set.offset[index]
    weight = None if training_set.weight is None else training_set.weight[index]
    rows = Rows(training_set.y[index], weight)
    return LogRatio.of(expit(run.own_margin[index] + offset), rows.y.astype(float), rows)
