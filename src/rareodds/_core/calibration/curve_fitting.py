"""Fitting the calibration curve to held-out scores."""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy.special import expit, log_expit, logit

from rareodds._core.calibration.curve import Curve
from rareodds._core.calibration.steps import NUMPY, log_terms
from rareodds._core.newton import ConvexLoss, Derivatives, minimise
from rareodds._core.rows import Rows, scaled_to_counts
from rareodds._support.threads import dot
from rareodds._support.types import Array, Bools, Floats, Rate

# The standard deviations of the prior around the formula follow.
# The intercept is all but free, since class weights or raw margins shift it far.
_INTERCEPT_SD = 1e4
#: The slopes move together, as they do for scores that are too extreme or too timid all over.
SHARED_SLOPE_SD = 0.8
# They move apart less freely.
_SEPARATE_SLOPE_SD = 0.4

#: A slope of exactly 0 would tie rows that the model tells apart.
MIN_SLOPE = 1e-4
# Newton's method gets nowhere from logits that are this large on average.
_SATURATED_LOGIT = 10

# Margins count as logits unless another unit has a log likelihood this much higher (20 to 1).
_MIN_LOG_LIKELIHOOD_GAIN = 3.0
# Each round can multiply a slope by 3 or so, and classes that need more rounds are separable.
_ROUNDS_OF_SCALING = 4
# A typical model's logits have about this standard deviation.
_TYPICAL_LOGIT_SD = 2

# A probability whose logit is beyond this is about 1e-7 from 0 or 1, and counts as being there.
_CERTAIN_MARGIN = 16
# The resolutions to try for a model that gives such scores.
_RESOLUTIONS = (1e-8, 1e-4, 1e-3, 3e-3, 1e-2)
# Other models get a resolution that is too small to move their scores much.
_MAX_UNTRIED_RESOLUTION = 1e-4


@dataclass(frozen=True)
class CalibrationSet:
    """Scores of rows that their model never saw."""

    y: Bools
    margin: Floats
    weight: Floats | None
    #: The log keep rate of the rows behind the scores: a term of the curve.
    log_trained_keep_rate: Rate
    #: The log keep rate of these rows themselves: an offset of the likelihood.
    log_keep_rate: Rate
    #: Whether the scores were probabilities, whose logits reach infinity.
    from_probabilities: bool = True
    #: Set only where the outcome is a count.
    count: Floats | None = None
    exposure: Floats | None = None

    @property
    def population(self) -> Rows:
        """The rows, with the keep rates at which they stand for the population."""
        keep_rate = np.where(self.y, 1.0, np.exp(self.log_keep_rate))
        return Rows(self.y, self.weight, keep_rate, count=self.count, exposure=self.exposure)


def fit_curve(held_out: CalibrationSet, method: str) -> Curve:
    """Fit a curve by maximum likelihood, penalised toward the formula."""
    if method == "formula":
        return Curve()
    held_out = replace(held_out, weight=scaled_to_counts(held_out.weight))
    fits = [
        _fit_smooth_curve(held_out, resolution, one_slope=method == "platt")
        for resolution in _resolutions_to_try(held_out)
    ]
    curve, _ = min(fits, key=lambda curve_and_loss: curve_and_loss[1])
    return isotonic(held_out, curve) if method == "isotonic" else curve


def _resolutions_to_try(held_out: CalibrationSet) -> tuple[float, ...]:
    """The candidates for what is added to a score so that its logit stays finite."""
    if not held_out.from_probabilities:
        return (0.0,)
    largest_margin = float(np.abs(held_out.margin).max())
    if largest_margin > _CERTAIN_MARGIN:
        return _RESOLUTIONS
    # A later score of 0 then gets a logit not far below the lowest that was seen here.
    nearest_to_certain = float(expit(-largest_margin))
    return (min(_MAX_UNTRIED_RESOLUTION, nearest_to_certain / 10),)


def fit_curve_in_any_unit(held_out: CalibrationSet, method: str) -> Curve:
    """Fit a curve to margins that may be no logits, for which the formula is no guide."""
    curve = fit_curve(held_out, "beta" if method == "isotonic" else method)
    if method != "formula":
        curve = _rescaled_if_clearly_better(held_out, curve)
    return isotonic(held_out, curve) if method == "isotonic" else curve


def _rescaled_if_clearly_better(held_out: CalibrationSet, curve: Curve) -> Curve:
    """A straight line in the standardised margins if that fits clearly better, or else `curve`."""
    centre = float(held_out.margin.mean())
    spread = float(held_out.margin.std())
    margins_vary = spread > 1e-12 * abs(centre)
    if not margins_vary:
        return curve
    slope = _TYPICAL_LOGIT_SD / spread
    # The prior holds the slope back, so each further round starts from the one that was reached.
    for round_number in range(_ROUNDS_OF_SCALING):
        rescaled = replace(held_out, margin=(held_out.margin - centre) * slope)
        line = fit_curve(rescaled, "platt")
        slope *= line.a
        line = replace(line, a=slope, b=slope, c=line.c - slope * centre)
        if _log_loss(held_out, line) + _MIN_LOG_LIKELIHOOD_GAIN < _log_loss(held_out, curve):
            curve = line
        elif round_number > 0:
            break
    return curve


def _log_loss(held_out: CalibrationSet, curve: Curve) -> float:
    """The curve's log loss on the sampled scale, summed over the rows."""
    z = curve.logits(held_out.margin, held_out.log_trained_keep_rate) - held_out.log_keep_rate
    log_likelihood = log_expit(np.where(held_out.y, z, -z))
    weight = scaled_to_counts(held_out.weight)
    if weight is not None:
        log_likelihood = log_likelihood * weight
    return -float(log_likelihood.sum())


@dataclass(frozen=True)
class PenalisedLogLoss(ConvexLoss):
    """The loss of a logistic regression with offsets, under a normal prior around 0."""

    #: A row for each coefficient, and a column for each row of the data.
    design: Floats
    y: Bools
    weight: Floats
    offset: Floats
    #: The inverse of the prior's covariance.
    penalty: Floats
    #: Which coefficients are fitted. The others stay as they start.
    is_free: Bools

    def derivatives(self, coefficients: Floats) -> Derivatives:
        z = self.offset + dot(coefficients, self.design)
        softplus = np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
        p = np.exp(z - softplus)
        log_loss = (self.weight * (softplus - self.y * z)).sum()
        return Derivatives(
            gradient=dot(self.design, self.weight * (p - self.y)) + self.penalty @ coefficients,
            hessian=dot(self.design * (self.weight * p * (1 - p)), self.design.T) + self.penalty,
            loss=float(log_loss + coefficients @ self.penalty @ coefficients / 2),
        )

    def newton_step(self, current: Derivatives) -> Floats:
        free = self.is_free
        of_free = Derivatives(current.gradient[free], current.hessian[np.ix_(free, free)])
        step = np.zeros(len(free))
        step[free] = super().newton_step(of_free)
        return step


def _fit_smooth_curve(
    held_out: CalibrationSet, resolution: float, one_slope: bool
) -> tuple[Curve, float]:
    """Fit a beta curve, or Platt's with `one_slope`. Return it with its penalised loss.

    The coefficients are departures from the formula, so a slope of 0 is a departure of -1. They
    are the intercept, then the score's one or two slopes, and last the log keep rate's slope.
    """
    y = held_out.y
    low_term, high_term = log_terms(held_out.margin, resolution, NUMPY)
    log_rate = np.broadcast_to(held_out.log_trained_keep_rate, low_term.shape)
    score_terms = [low_term + high_term] if one_slope else [low_term, high_term]
    terms = np.stack([*score_terms, log_rate])
    weight = np.ones(len(y)) if held_out.weight is None else held_out.weight
    # Centred where the information is, the intercept doesn't fight the slopes' penalty.
    centre = np.average(terms[:, y], axis=1, weights=weight[y])
    design = np.vstack([np.ones(len(y)), terms - centre[:, None]])
    formula_logit = low_term + high_term + log_rate - held_out.log_keep_rate

    rates_vary = bool(np.ptp(log_rate) > 0)
    is_free = np.ones(len(design), bool)
    is_free[-1] = rates_vary
    penalty = _prior_penalty(len(terms), rates_vary)
    loss = PenalisedLogLoss(design, y, weight, formula_logit, penalty, is_free)
    departures, lowest_loss = _minimise_with_rising_slopes(loss)

    curve = Curve(
        method="platt" if one_slope else "beta",
        a=float(1 + departures[1]),
        b=float(1 + departures[-2]),
        c=float(departures[0] - departures[1:] @ centre),
        d=float(1 + departures[-1]),
        resolution=resolution,
    )
    return curve, lowest_loss


def _prior_penalty(slopes: int, rates_vary: bool) -> Floats:
    """The inverse of the prior's covariance, for the intercept and so many slopes."""
    covariance = np.zeros((slopes + 1, slopes + 1))
    covariance[0, 0] = _INTERCEPT_SD**2
    covariance[1:, 1:] = SHARED_SLOPE_SD**2 + _SEPARATE_SLOPE_SD**2 * np.eye(slopes)
    if rates_vary:
        return np.linalg.inv(covariance).astype(float)
    # The keep rate's slope is then not fitted, and must not hold the other slopes near itself.
    penalty = np.zeros_like(covariance)
    penalty[:-1, :-1] = np.linalg.inv(covariance[:-1, :-1])
    return penalty


def _minimise_with_rising_slopes(loss: PenalisedLogLoss) -> tuple[Floats, float]:
    """Fit the departures. A score's slope that falls too low is fixed, and the rest refitted."""
    score_slopes = slice(1, -1)
    lowest_departure = MIN_SLOPE - 1
    departures = np.zeros(len(loss.design))
    if np.abs(loss.offset).mean() > _SATURATED_LOGIT:
        # Start from the flat curve that predicts the events' share, and not from the formula.
        departures[score_slopes] = -1
        event_share = np.average(loss.y, weights=loss.weight)
        departures[0] = logit(event_share) - (loss.offset + departures @ loss.design).mean()
    while True:
        departures, lowest_loss = minimise(loss, departures)
        flattest = 1 + int(np.argmin(departures[score_slopes]))
        if departures[flattest] >= lowest_departure:
            return departures, lowest_loss
        departures[flattest] = lowest_departure
        is_free = loss.is_free.copy()
        is_free[flattest] = False
        loss = replace(loss, is_free=is_free)


def isotonic(held_out: CalibrationSet, smooth: Curve, noise: float = 0.0) -> Curve:
    """Fit a rising line to the logits of a smooth curve, which have errors of variance `noise`.

    The module `averaging` derives how moving each class by half that variance allows for them.
    """
    # The smooth curve's slopes rank rows of different keep rates, but must not flatten the scores.
    needs_smooth = noise > 0 or np.ptp(held_out.log_trained_keep_rate) > 0
    if needs_smooth and min(smooth.a, smooth.b) > 2 * MIN_SLOPE:
        base = smooth
    else:
        base = Curve(resolution=smooth.resolution)
        noise = 0.0
    z = base.logits(held_out.margin, held_out.log_trained_keep_rate) + (held_out.y - 0.5) * noise
    weight = np.where(held_out.y, 1.0, np.exp(-held_out.log_keep_rate))
    if held_out.weight is not None:
        weight = weight * held_out.weight

    has_weight = weight > 0
    distinct_z, z_index = np.unique(z[has_weight], return_inverse=True)
    totals = np.bincount(z_index, weight[has_weight])
    events = np.bincount(z_index, (weight * held_out.y)[has_weight])
    fit = scipy.optimize.isotonic_regression(events / totals, weights=totals)
    block_ends = np.unique(np.concatenate([fit.blocks[:-1], fit.blocks[1:] - 1]))
    probabilities = np.clip(fit.x[block_ends], *_probability_limits(fit.x, totals))
    return replace(
        base,
        method="isotonic",
        knots=tuple(distinct_z[block_ends].tolist()),
        knot_probabilities=tuple(probabilities.tolist()),
    )


def _probability_limits(rates: Floats, weight: Array) -> tuple[float, float]:
    """The lowest and highest probability that an isotonic fit with these event rates may give.

    A block of one class is no proof of certainty, so it is allowed half a row of the other.
    """
    low = min(0.5 / max(weight[rates == 0].sum(), 1), rates[rates > 0].min())
    high = max(1 - 0.5 / max(weight[rates == 1].sum(), 1), rates[rates < 1].max())
    return min(low, high), max(low, high)
