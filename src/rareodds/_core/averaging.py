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

from rareodds._core.curve import Curve, HeldOut
from rareodds._core.threads import dot
from rareodds._core.types import Floats

# Where the error swamps the signal the equations have no root, so the slope needs a limit.
_STEEPEST = 1.6
_ITERATIONS = 30
# Logits beyond this differ in nothing that matters, and may be infinite.
_CERTAIN = 10.0
# A member's level counts if it is so many standard errors from the mean, on so many rows.
_CLEAR, _LEAST_ROWS = 4.0, 30


@dataclass(frozen=True)
class Allowance:
    """The average's calibrated logit is ``centre + shift + slope · (x + bias - centre)``."""

    centre: float = 0.0
    shift: float = 0.0
    slope: float = 1.0
    #: By how much a member's logit exceeds the average's, on average.
    bias: float = 0.0

    @classmethod
    def of(cls, curve: Curve, held: HeldOut, noise: float, bias: float) -> "Allowance":
        """For a curve that suits single members, whose errors have this variance and mean."""
        z, weight = _logits_and_weights(curve, held)
        q = expit(z - held.log_kept)
        centre = float(np.average(z, weights=weight * q * (1 - q) + 1e-300))

        def equations(shift: float, slope: float, variance: float) -> tuple[Floats, Floats]:
            t = z - centre + (held.y - 0.5) * slope * variance
            p = expit(centre + shift + slope * t - held.log_kept)
            design = np.stack([np.ones(len(t)), t])
            score = dot(design, weight * (held.y - p))
            information = dot(design * (weight * p * (1 - p)), design.T)
            return score, information

        # The curve's prior keeps the equations off 0, and is to pull as hard as it did.
        target, _ = equations(0.0, 1.0, 0.0)
        shift, slope = 0.0, 1.0
        for _ in range(_ITERATIONS if noise > 0 else 0):
            score, information = equations(shift, slope, noise)
            excess = score - target
            step = np.linalg.lstsq(information, excess)[0]
            steeper = float(np.clip(slope + step[1], 1.0, _STEEPEST)) - slope
            higher = (excess[0] - information[0, 1] * steeper) / (information[0, 0] + 1e-12)
            shift, slope = shift + float(np.clip(higher, -0.5, 0.5)), slope + steeper
            if abs(higher) + abs(steeper) < 1e-4:
                break
        return cls(centre, shift, slope, bias)

    def for_average(self, curve: Curve) -> Curve:
        """The curve to ship."""
        return curve.stretched(self.slope, self._intercept)

    def stand_in(self, curve: Curve, held: HeldOut, corrected: bool) -> Curve:
        """The curve that spreads single members' scores as the shipped ones will be spread.

        The error flattened the slope by the factor by which it raised the scores' variance, so the
        root of that factor restores the spread. The level is such that the events add up as before.
        With `corrected`, the shipped curve is `for_average`, and else it is `curve` itself.
        """
        z, weight = _logits_and_weights(curve, held)
        wider = self.slope**0.5
        spread = self.centre + wider * (z - self.centre)
        events = dot(weight, expit(z - held.log_kept))

        def excess(shift: float) -> float:
            return float(dot(weight, expit(spread + shift - held.log_kept)) - events)

        reach = float(np.abs(spread - z).max()) + 1
        level = self.centre * (1 - wider) + scipy.optimize.brentq(excess, -reach, reach, xtol=1e-4)
        if corrected:
            return curve.stretched(wider, level)
        return curve.stretched(wider / self.slope, (level - self._intercept) / self.slope)

    @property
    def _intercept(self) -> float:
        return self.centre * (1 - self.slope) + self.shift + self.slope * self.bias


def mean_logit(each: Floats, bounded: bool) -> Floats:
    """The members' mean logit, or that of their mean probability if a logit may be infinite."""
    if not bounded:
        return np.asarray(each.mean(axis=0))
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(expit(each).mean(axis=0)) - np.log(expit(-each).mean(axis=0)))


def own_levels(each: Floats, weight: Floats) -> Floats:
    """By how much each member's logit clearly exceeds the members' mean, where events lie.

    Held-out scores are pooled, so a member at a level of its own would flatten their curve.
    """
    each = each.clip(-_CERTAIN, _CERTAIN)
    mean = each.mean(axis=0)
    weight = weight * expit(mean) / (weight @ expit(mean))
    level = (each - mean) @ weight
    error = np.sqrt((each - mean - level[:, None]) ** 2 @ weight**2)
    # A few rows with all the weight would understate the error.
    clear = (np.abs(level) > _CLEAR * error).any() and weight @ weight < 1 / _LEAST_ROWS
    return np.asarray(level * clear)


def _logits_and_weights(curve: Curve, held: HeldOut) -> tuple[Floats, Floats]:
    z = curve.logits(held.margin, held.log_trained).clip(-40, 40)
    return z, np.ones(len(z)) if held.weight is None else held.weight
