"""From a curve for single members' scores to one for their average.

A held-out row is scored by one member, whose logit is ``z = x + e``: the average's logit `x`, plus
an error of variance `v`. A regression on `z` is too flat for `x`. If the error is normal and
``logit P(y = 1 | x) = α + β·x``, Bayes' rule gives, whatever the distribution of `x`,

    logit P(y = 1 | t) = α + β·t,   where   t = z + (y - ½)·β·v.

So a logistic regression on `t` estimates α and β. This is the conditional score of Stefanski and
Carroll (1987). Since `t` depends on β, it is solved by iteration.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import expit

from rareodds._core.calibration.curve import LARGEST_LOGIT, Curve
from rareodds._core.calibration.curve_fitting import CalibrationSet
from rareodds._support.threads import dot
from rareodds._support.types import Floats

#: Where the error swamps the signal the equations have no root, so the slope needs a limit.
MAX_SLOPE = 1.6
# The shift moves by at most this in one iteration, since a full step can overshoot.
_MAX_SHIFT_STEP = 0.5
_MAX_ITERATIONS = 30
# A logit that is known this well is known far better than the held-out rows can tell it.
_TOLERANCE = 1e-4
# Members' logits beyond this differ in nothing that matters, and may be infinite.
_LARGEST_MEMBER_LOGIT = 10.0
# A member's intercept counts if it lies so many standard errors from the members' mean.
_MIN_STANDARD_ERRORS = 4.0
# Fewer rows than this, with all the weight, would understate that standard error.
_MIN_EFFECTIVE_ROWS = 30


@dataclass(frozen=True)
class AveragingAdjustment:
    """The average's calibrated logit is ``centre + shift + slope · (x + bias - centre)``."""

    centre: float = 0.0
    shift: float = 0.0
    slope: float = 1.0
    #: By how much a member's logit exceeds the average's, on average.
    bias: float = 0.0

    @classmethod
    def of(
        cls, curve: Curve, held_out: CalibrationSet, noise: float, bias: float
    ) -> "AveragingAdjustment":
        """Find the adjustment for a curve that suits single members.

        `noise` and `bias` are the variance and the mean of a member's error, as a logit.
        """
        z, weight = _logits_and_weights(curve, held_out)
        sampled_p = expit(z - held_out.log_keep_rate)
        # The tiny term leaves an average to take where every row is certain.
        information = weight * sampled_p * (1 - sampled_p) + 1e-300
        centre = float(np.average(z, weights=information))
        if noise > 0:
            shift, slope = _solve_conditional_score(held_out, z, weight, centre, noise)
            return cls(centre, shift, slope, bias)
        return cls(centre, bias=bias)

    def for_average(self, curve: Curve) -> Curve:
        """The curve for the members' average, which is the one to ship."""
        return curve.stretched(self.slope, self._intercept)

    def stand_in(self, curve: Curve, held_out: CalibrationSet, corrected: bool) -> Curve:
        """The curve that spreads single members' scores as the shipped ones will be spread.

        The error flattened the slope by the factor by which it raised the scores' variance, so the
        root of that factor restores the spread. The intercept keeps the predicted events as they
        were. With `corrected`, the shipped curve is `for_average`, and else it is `curve` itself.
        """
        z, weight = _logits_and_weights(curve, held_out)
        widening = self.slope**0.5
        widened = self.centre + widening * (z - self.centre)
        shift = self.shift_that_keeps_events(z, widened, weight, held_out)
        intercept = self.centre * (1 - widening) + shift
        if corrected:
            return curve.stretched(widening, intercept)
        return curve.stretched(widening / self.slope, (intercept - self._intercept) / self.slope)

    def shift_that_keeps_events(
        self, z: Floats, widened: Floats, weight: Floats, held_out: CalibrationSet
    ) -> float:
        """What must be added to `widened`, for it to predict as many events as `z` does."""
        predicted_events = dot(weight, expit(z - held_out.log_keep_rate))

        def excess_events(shift: float) -> float:
            sampled_p = expit(widened + shift - held_out.log_keep_rate)
            return float(dot(weight, sampled_p) - predicted_events)

        largest_shift = float(np.abs(widened - z).max()) + 1
        return float(
            scipy.optimize.brentq(excess_events, -largest_shift, largest_shift, xtol=_TOLERANCE)
        )

    @property
    def _intercept(self) -> float:
        return self.centre * (1 - self.slope) + self.shift + self.slope * self.bias


def _solve_conditional_score(
    held_out: CalibrationSet, z: Floats, weight: Floats, centre: float, noise: float
) -> tuple[float, float]:
    """The shift and the slope that solve the equations in this module's docstring.

    `newton.minimise` can't do this. The regressor moves with the slope, so the equations are the
    gradient of no loss, and nothing says whether a step overshot. They may also have no root
    within the slope's limits. The slope then rests on its limit, and the shift is solved alone.
    """

    def equations(shift: float, slope: float, variance: float) -> tuple[Floats, Floats]:
        t = z - centre + (held_out.y - 0.5) * slope * variance
        p = expit(centre + shift + slope * t - held_out.log_keep_rate)
        design = np.stack([np.ones(len(t)), t])
        residuals = dot(design, weight * (held_out.y - p))
        information = dot(design * (weight * p * (1 - p)), design.T)
        return residuals, information

    # The curve's prior left residuals. Aiming at those, and not at 0, keeps the prior's pull.
    wanted_residuals, _ = equations(shift=0.0, slope=1.0, variance=0.0)
    shift, slope = 0.0, 1.0
    for _ in range(_MAX_ITERATIONS):
        residuals, information = equations(shift, slope, noise)
        excess = residuals - wanted_residuals
        free_step = np.linalg.lstsq(information, excess)[0]
        slope_step = float(np.clip(slope + free_step[1], 1.0, MAX_SLOPE)) - slope
        # The first equation gives the shift's step, now that the slope's is settled.
        shift_step = (excess[0] - information[0, 1] * slope_step) / (information[0, 0] + 1e-12)
        shift += float(np.clip(shift_step, -_MAX_SHIFT_STEP, _MAX_SHIFT_STEP))
        slope += slope_step
        if abs(shift_step) + abs(slope_step) < _TOLERANCE:
            break
    return shift, slope


def mean_logit(member_logits: Floats, from_probabilities: bool) -> Floats:
    """Average logits that have a row for each member.

    Logits that come from probabilities may be infinite, so there the probabilities are averaged.
    """
    if not from_probabilities:
        return np.asarray(member_logits.mean(axis=0))
    mean_p = expit(member_logits).mean(axis=0)
    mean_complement = expit(-member_logits).mean(axis=0)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(mean_p) - np.log(mean_complement))


def member_intercepts(member_logits: Floats, weight: Floats) -> Floats:
    """By how much each member's logit exceeds the members' mean, on the rows that look like events.

    Held-out scores are pooled, so a member with an intercept of its own would flatten their curve.
    The result is all zeros unless some member's intercept is clearly more than noise.
    """
    member_logits = member_logits.clip(-_LARGEST_MEMBER_LOGIT, _LARGEST_MEMBER_LOGIT)
    mean = member_logits.mean(axis=0)
    row_share = weight * expit(mean) / (weight @ expit(mean))
    deviations = member_logits - mean
    intercepts: Floats = deviations @ row_share
    standard_errors = np.sqrt((deviations - intercepts[:, None]) ** 2 @ row_share**2)
    beyond_noise = (np.abs(intercepts) > _MIN_STANDARD_ERRORS * standard_errors).any()
    enough_rows = row_share @ row_share < 1 / _MIN_EFFECTIVE_ROWS
    if beyond_noise and enough_rows:
        return intercepts
    return np.zeros(len(intercepts))


def _logits_and_weights(curve: Curve, held_out: CalibrationSet) -> tuple[Floats, Floats]:
    """Each row's finite logit after the curve, and its weight."""
    z = curve.logits(held_out.margin, held_out.log_trained_keep_rate)
    weight = np.ones(len(z)) if held_out.weight is None else held_out.weight
    return z.clip(-LARGEST_LOGIT, LARGEST_LOGIT), weight
