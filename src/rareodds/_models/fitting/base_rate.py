"""Setting the curve's intercept so that the model that ships predicts the base rate.

The curve is fitted to the members' held-out scores, on the sampled scale. But what ships is the
members' average or a refit, and it is judged on the population. Either difference can move the sum
of its probabilities by several percent.

That sum can't be taken directly, since the model has learnt from the rows that count most in it.
So it is estimated from the held-out scores, and from how the model's scores differ from the
members' on the unseen rows. The intercept is then moved until the sum equals the events.

For counts, read log rate for logit, and expected count for probability.
"""

from collections.abc import Callable

import numpy as np
import scipy
from scipy.special import logit

from rareodds._core.calibration.averaging import mean_logit
from rareodds._core.calibration.curve import LARGEST_LOGIT, Curve
from rareodds._features import frames
from rareodds._models.fitting.log_ratio import LogRatio
from rareodds._models.fitting.training_run import TrainingRun
from rareodds._models.fitting.unseen_rows import UnseenRows
from rareodds._models.scoring import Scoring
from rareodds._support.threads import dot
from rareodds._support.types import Floats, Ints, Rate

# Fewer unseen rows than this say too little of how two models differ.
_MIN_UNSEEN_ROWS = 100
# Scoring more dropped rows than this would add little precision.
_MOST_DROPPED_ROWS = 25_000
# No shift is larger, unless the base rate has moved. A larger `difference` would put the members'
# logits out of order.
_LARGEST_SHIFT = 2.0
# A logit that is known this well is known far better than the rows can tell it.
_TOLERANCE = 1e-3


def match_base_rate(
    run: TrainingRun, unseen: UnseenRows, scoring: Scoring, held_out_curve: Curve
) -> tuple[Curve, Curve]:
    """Return the curve that ships and the held-out scores' curve, each with its new intercept."""
    curve = scoring.curve
    assert curve is not None
    index = np.flatnonzero(run.is_held_out & run.sample.calibrates)
    scores = run.scores_at(index)
    weight = _population_weight(run, index)
    rows = run.sample.rows.take(index)
    events = float((weight * rows.outcome)[scores.y].sum())
    weight = rows.times_exposure(weight)
    limit = _LARGEST_SHIFT + _move_of_base_rate(run)

    def shift_for(z: Floats, weight: Floats) -> float:
        """Return what must be added to these scores, for their predictions to give the events."""
        predicted_events = run.family.sum_after_shift(z, weight)
        shift = _root(lambda shift: predicted_events(shift) - events, limit)
        # Where the probabilities are all but 0 or 1, no shift gets there, and none is made.
        return shift if abs(shift) < limit else 0.0

    held_out_z = _logits(held_out_curve, scores.margin, scores.log_trained_keep_rate)
    held_out_shift = shift_for(held_out_z, weight)
    # A trial's scores lack whatever the members have learnt of the latest base rate.
    margin = run.own_margin[index]
    if len(unseen.index) < _MIN_UNSEEN_ROWS:
        # The held-out curve is made to spread the held-out scores as the model's will be spread.
        z = _logits(held_out_curve, margin, scores.log_trained_keep_rate)
        if run.learner.is_calibrated and run.training_set.has_folds_in_time:
            # Blocks of time give the members unequal base rates, whose mean the refit doesn't have.
            by_member = _logits(curve, run.margins_by_member(index), scores.log_trained_keep_rate)
            z = z + _model_logits(run, scoring, index).mean() - by_member.mean()
        return curve.shifted(shift_for(z, weight)), held_out_curve.shifted(held_out_shift)

    # The negatives that trained are the hard ones, on which the members disagree in another way.
    trains = run.sample.trains[index]
    of_trained, of_dropped = _differences_from_members(run, unseen, scoring)
    member_z = _logits(curve, margin, run.log_keep_rates_as_new_rows(index))
    sensitivity = run.family.sensitivity_to_noise(member_z)
    z = member_z + np.where(trains, of_trained, of_dropped) * sensitivity
    if _has_unscored_dropped_rows(run):
        dropped_z, dropped_weight = _score_dropped_rows(run, scoring)
        # Few of the training rows are held out, so these now stand for the training rows alone.
        trained_weight = weight * np.where(scores.y, 1.0, run.sample.calibration_rate[index])
        z = np.concatenate([z[trains], dropped_z])
        weight = np.concatenate([trained_weight[trains], dropped_weight])
    return curve.shifted(shift_for(z, weight)), held_out_curve.shifted(held_out_shift)


def has_base_rate_moved(run: TrainingRun) -> bool:
    """Whether the formula clearly misses the events of the latest rows, in a fit with a time."""
    if not run.training_set.has_folds_in_time:
        return False
    index = np.flatnonzero(run.is_held_out & run.sample.calibrates)
    rows = run.sample.rows.thinned(run.sample.calibration_rate).take(index)
    p = run.family.formula(run.own_margin[index], run.scores_at(index).log_trained_keep_rate)
    return LogRatio.of(rows.times_exposure(p), rows.outcome, rows).is_clearly_off


def _move_of_base_rate(run: TrainingRun) -> float:
    """Return how far the latest rows' base rate is from that of all rows, on the link's scale."""
    if not run.training_set.has_folds_in_time:
        return 0.0
    rows, link = run.sample.population, run.family.link
    move = link(rows.take(run.is_held_out).base_rate()) - link(rows.base_rate())
    return min(float(abs(move)), LARGEST_LOGIT)


def _has_unscored_dropped_rows(run: TrainingRun) -> bool:
    """Whether the splits held out only some dropped negatives, though all are new to the model."""
    rows_are_independent = run.sample.rows.groups is None and not run.training_set.in_time
    return rows_are_independent and not run.is_held_out.all()


def _score_dropped_rows(run: TrainingRun, scoring: Scoring) -> tuple[Floats, Floats]:
    """Return the model's own logits for some dropped negatives, weighted up to all of those."""
    sample = run.sample
    dropped = np.flatnonzero(sample.calibrates & ~sample.trains)
    index = dropped[:: len(dropped) // _MOST_DROPPED_ROWS + 1]
    training_rate = sample.rate[index]
    chance_if_dropped = (sample.calibration_rate[index] - training_rate) / (1 - training_rate)
    rows = sample.rows.take(index).thinned(chance_if_dropped)
    weight = rows.times_exposure(rows.population_weight())
    return _model_logits(run, scoring, index), weight * len(dropped) / len(index)


def _model_logits(
    run: TrainingRun, scoring: Scoring, index: Ints, member_margins: Floats | None = None
) -> Floats:
    """Return the logits that the model gives to some rows which did not train it.

    `member_margins` are the members' margins for those rows, if they are known already.
    """
    fit, curve = run.fit, scoring.curve
    assert curve is not None
    # A learner that is calibrated by itself ships a refit as `fitted`.
    ships_average = scoring.learner is fit.fitted and not run.learner.is_calibrated
    if fit.without_own_labels is not None:
        margin = fit.without_own_labels(index)
    elif ships_average:
        # The members have these rows encoded already.
        if member_margins is None:
            member_margins = run.margins_by_member(index)
        as_they_ship = member_margins + run.member_intercepts[:, None]
        margin = mean_logit(as_they_ship, fit.fitted.from_probabilities)
    else:
        margin = scoring.learner.logits(scoring.prepared(frames.take(run.sample.X, index)))

    return _logits(curve, margin, run.log_keep_rates_as_new_rows(index))


def _population_weight(run: TrainingRun, index: Ints) -> Floats:
    """Return weights under which these held-out rows stand for the whole population."""
    sample = run.sample
    weight = sample.rows.thinned(sample.calibration_rate).population_weight()
    if run.training_set.in_time:
        # The latest rows' base rate is the better guess at that of the rows to come.
        return np.asarray(weight[index])
    # Where groups are held out, the events, the negatives that train and those that were dropped
    # may each be held out in another share.
    y = sample.rows.y
    events = weight * sample.rows.outcome
    share_of_events = events[y & run.is_held_out].sum() / events[y].sum()
    share = np.full(len(y), share_of_events)
    for negatives in (sample.trains & ~y, sample.calibrates & ~sample.trains):
        if negatives.any():
            share[negatives] = run.is_held_out[negatives].mean()
    return np.asarray(weight[index] / share[index])


def _differences_from_members(
    run: TrainingRun, unseen: UnseenRows, scoring: Scoring
) -> tuple[float, float]:
    """Return the difference for negatives like the training rows, and for the dropped ones.

    Added to the members' logits, it makes their probabilities add up as the model's do.
    """
    curve, index = scoring.curve, unseen.index
    assert curve is not None
    member_margins = run.margins_by_member(index)
    member_z = _logits(curve, member_margins, run.log_keep_rates_as_new_rows(index))
    inverse_link = run.family.inverse_link
    p = inverse_link(_model_logits(run, scoring, index, member_margins))
    sensitivity = run.family.sensitivity_to_noise(member_z)

    def difference_under(weight: Floats) -> float:
        def excess(difference: float) -> float:
            member_p = inverse_link(member_z + difference * sensitivity).mean(axis=0)
            return float(dot(weight, member_p - p))

        return _root(excess)

    weight = unseen.rows.times_exposure(unseen.rows.population_weight())
    trained_weight = weight * unseen.trained_share
    return difference_under(trained_weight), difference_under(weight - trained_weight)


def _logits(curve: Curve, margin: Floats, log_keep_rate: Rate) -> Floats:
    """Return the finite logits of a curve's probabilities."""
    z = logit(curve(margin, log_keep_rate)) if curve.knots else curve.logits(margin, log_keep_rate)
    return np.asarray(z.clip(-LARGEST_LOGIT, LARGEST_LOGIT))


def _root(rising: Callable[[float], float], limit: float = _LARGEST_SHIFT) -> float:
    """Return the shift at which a function is 0, or else the allowed shift that comes nearest."""
    if rising(-limit) >= 0:
        return -limit
    if rising(limit) <= 0:
        return limit
    return float(scipy.optimize.brentq(rising, -limit, limit, xtol=_TOLERANCE))
