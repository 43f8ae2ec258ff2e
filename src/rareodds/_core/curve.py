"""The recalibration curve: from a model's scores to the population's probabilities."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy
from scipy.special import expit, log_expit, logit

from rareodds._core.rows import at_least_counts
from rareodds._core.threads import dot
from rareodds._core.types import Bools, Floats, Rate

METHODS = ("auto", "formula", "platt", "beta", "isotonic")

# Standard deviations of the prior around the formula. The slopes move together more freely
# than apart, and the intercept is all but free, since class weights or raw margins shift it far.
_INTERCEPT_SD, _SHARED_SLOPE_SD, _OWN_SLOPE_SD = 1e4, 0.8, 0.4

# A slope of exactly 0 would tie rows that the model tells apart.
_LEAST_SLOPE = 1e-4

# Margins count as logits unless another unit is likelier by this much, which is 20 to 1.
_EVIDENCE = 3.0
# Each round can multiply a slope by 3 or so, and classes that need more are separable.
_ROUNDS_OF_SCALING = 4

# Resolutions to try for a model that gives scores of exactly 0 or 1.
_RESOLUTIONS = (1e-8, 1e-4, 1e-3, 3e-3, 1e-2)


@dataclass(frozen=True)
class Curve:
    """``logit p = c + a·log(s + ε) - b·log(1 - s + ε) + d·log(keep rate)``, with ε the resolution.

    The defaults are the formula. An isotonic curve then maps that logit to a probability by
    straight lines between its knots, and is flat outside them.
    """

    method: str = "formula"
    a: float = 1.0
    b: float = 1.0
    c: float = 0.0
    d: float = 1.0
    resolution: float = 0.0
    knots: tuple[float, ...] = ()
    levels: tuple[float, ...] = ()

    def logits(self, margin: Floats, log_rate: Rate) -> Floats:
        """Apply the coefficients to scores given as logits, which may be infinite."""
        if self.a == self.b and not self.resolution:
            return self.a * margin + (self.c + self.d * log_rate)
        up, down = _log_terms(margin, self.resolution)
        return self.a * up + self.b * down + (self.c + self.d * log_rate)

    def __call__(self, margin: Floats, log_rate: Rate) -> Floats:
        """The population's probabilities."""
        z = self.logits(margin, log_rate)
        return np.interp(z, self.knots, self.levels) if self.knots else expit(z)

    def invert(self, p: Floats, log_rate: float) -> Floats:
        """The lowest sampled-scale scores that reach these probabilities."""
        low, high = np.full(len(p), -40.0), np.full(len(p), 40.0)
        for _ in range(60):
            middle = (low + high) / 2
            reached = self(middle, log_rate) >= p
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return np.asarray(expit(high))

    def stretched(self, slope: float, shift: float) -> "Curve":
        """The curve whose logit is `slope` times this one's, plus `shift`."""
        a, b, c, d = (slope * value for value in (self.a, self.b, self.c, self.d))
        return replace(self, a=a, b=b, c=c + shift, d=d)


@dataclass(frozen=True)
class HeldOut:
    """Scores of rows that their model never saw."""

    y: Bools
    margin: Floats
    weight: Floats | None
    #: The log keep rate of the rows behind the scores: a term of the curve.
    log_trained: Rate
    #: The log keep rate of these rows themselves: an offset of the likelihood.
    log_kept: Rate
    #: Whether the scores were probabilities, whose logits reach infinity.
    bounded: bool = True


def fit_curve(held: HeldOut, method: str) -> Curve:
    """Fit a curve by maximum likelihood, penalised toward the formula."""
    if method == "formula":
        return Curve()
    held = replace(held, weight=at_least_counts(held.weight))
    reach = float(np.abs(held.margin).max())
    # Scores beyond those seen here are bounded near them, so a later 0 stays finite too.
    resolutions = _RESOLUTIONS if reach > 16 else (min(1e-4, float(expit(-reach)) / 10),)
    resolutions = resolutions if held.bounded else (0.0,)
    tied = method == "platt"
    curve = min((_fit_slopes(held, each, tied) for each in resolutions), key=lambda f: f[1])[0]
    return isotonic(held, curve) if method == "isotonic" else curve


def fit_curve_in_any_unit(held: HeldOut, method: str) -> Curve:
    """Fit a curve to margins that may be no logits, for which the formula is no guide."""
    curve = fit_curve(held, "beta" if method == "isotonic" else method)
    centre, spread = float(held.margin.mean()), float(held.margin.std())
    if method != "formula" and spread > 1e-12 * abs(centre):
        # A spread of 2 is about that of a logit. Where the prior clearly held the slope back, each
        # further round starts from the slope that was reached.
        slope = 2 / spread
        for attempt in range(_ROUNDS_OF_SCALING):
            line = fit_curve(replace(held, margin=(held.margin - centre) * slope), "platt")
            slope *= line.a
            line = replace(line, a=slope, b=slope, c=line.c - slope * centre)
            if _log_loss(held, line) + _EVIDENCE < _log_loss(held, curve):
                curve = line
            elif attempt:
                break
    return isotonic(held, curve) if method == "isotonic" else curve


def _log_loss(held: HeldOut, curve: Curve) -> float:
    z = curve.logits(held.margin, held.log_trained) - held.log_kept
    weight = at_least_counts(held.weight)
    return -float((log_expit(np.where(held.y, z, -z)) * (1.0 if weight is None else weight)).sum())


def _log_terms(margin: Floats, resolution: float) -> tuple[Floats, Floats]:
    if not resolution:
        # These are log_expit(margin) and -log_expit(-margin), in a fraction of the time.
        size = abs(margin)
        shared = np.log1p(np.exp(-size))
        return np.minimum(margin, 0.0) - shared, np.maximum(margin, 0.0) + shared
    return np.log(expit(margin) + resolution), -np.log(expit(-margin) + resolution)


def _fit_slopes(held: HeldOut, resolution: float, tied: bool) -> tuple[Curve, float]:
    up, down = _log_terms(held.margin, resolution)
    rate = np.broadcast_to(held.log_trained, up.shape)
    terms = np.stack([up + down, rate] if tied else [up, down, rate])
    weight = np.ones(len(up)) if held.weight is None else held.weight
    # Centred where the information is, the intercept doesn't fight the slopes' penalty.
    centre = np.average(terms[:, held.y], axis=1, weights=weight[held.y])
    design = np.vstack([np.ones(len(up)), terms - centre[:, None]])
    count = len(terms)
    prior = np.zeros((count + 1, count + 1))
    prior[0, 0] = _INTERCEPT_SD**2
    prior[1:, 1:] = _SHARED_SLOPE_SD**2 + _OWN_SLOPE_SD**2 * np.eye(count)
    penalty: Floats = np.linalg.inv(prior).astype(float)
    offset = up + down + rate - held.log_kept

    # The coefficients are departures from the formula, so a slope of 0 is a departure of -1.
    change, free = np.zeros(count + 1), np.ones(count + 1, bool)
    free[-1] = np.ptp(rate) > 0
    if not free[-1]:
        penalty[:-1, :-1], penalty[-1], penalty[:, -1] = np.linalg.inv(prior[:-1, :-1]), 0, 0
    if np.abs(offset).mean() > 10:
        # Newton's method gets nowhere from scores that are all but certain, so start flat.
        change[1:-1] = -1
        change[0] = logit(np.average(held.y, weights=weight)) - (offset + change @ design).mean()
    while True:
        change, loss = _newton(design, held.y, weight, offset, penalty, change, free)
        worst = 1 + int(np.argmin(change[1:-1]))
        if change[worst] >= _LEAST_SLOPE - 1:
            break
        change[worst], free[worst] = _LEAST_SLOPE - 1, False
    a, *_, b, d = [float(1 + value) for value in change[[1, -2, -1]]]
    c = float(change[0] - change[1:] @ centre)
    return Curve("platt" if tied else "beta", a, b, c, d, resolution), loss


def _newton(
    design: Floats,
    y: Any,
    weight: Floats,
    offset: Floats,
    penalty: Floats,
    start: Floats,
    free: Bools,
) -> tuple[Floats, float]:
    def state(coefficients: Floats) -> tuple[Floats, float]:
        z = offset + dot(coefficients, design)
        softplus = np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
        loss = (weight * (softplus - y * z)).sum() + coefficients @ penalty @ coefficients / 2
        return np.exp(z - softplus), float(loss)

    best = start
    p, loss = state(best)
    for _ in range(100):
        gradient = dot(design, weight * (p - y)) + penalty @ best
        hessian = dot(design * (weight * p * (1 - p)), design.T) + penalty
        step = np.zeros(len(best))
        step[free] = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        if step @ gradient < 1e-11:
            return best - step, loss
        while (trial := state(best - step))[1] > loss + 1e-12 * abs(loss):
            step /= 2
        best, (p, loss) = best - step, trial
    return best, loss


def isotonic(held: HeldOut, smooth: Curve, noise: float = 0.0) -> Curve:
    """Fit a rising line to the logits of a smooth curve, which have errors of variance `noise`.

    `_core.averaging` derives how moving each class by half that variance allows for the errors.
    """
    # The smooth curve's slopes rank rows of different keep rates, but must not flatten the scores.
    needed = noise > 0 or np.ptp(held.log_trained) > 0
    usable = needed and min(smooth.a, smooth.b) > 2 * _LEAST_SLOPE
    base, noise = (smooth, noise) if usable else (Curve(resolution=smooth.resolution), 0.0)
    z = base.logits(held.margin, held.log_trained) + (held.y - 0.5) * noise
    weight = np.where(held.y, 1.0, np.exp(-held.log_kept))
    weight = weight if held.weight is None else weight * held.weight
    used = weight > 0
    x, code = np.unique(z[used], return_inverse=True)
    total = np.bincount(code, weight[used])
    fit = scipy.optimize.isotonic_regression(
        np.bincount(code, (weight * held.y)[used]) / total, weights=total
    )
    ends = np.unique(np.concatenate([fit.blocks[:-1], fit.blocks[1:] - 1]))
    # A block of one class is no proof of certainty: allow it half a row of the other.
    low = min(0.5 / max(total[fit.x == 0].sum(), 1), fit.x[fit.x > 0].min())
    high = max(1 - 0.5 / max(total[fit.x == 1].sum(), 1), fit.x[fit.x < 1].max())
    levels = np.clip(fit.x[ends], min(low, high), max(low, high))
    return replace(
        base, method="isotonic", knots=tuple(x[ends].tolist()), levels=tuple(levels.tolist())
    )
