"""Metrics of probabilities, read from the sorted scores and weighted to the population."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from scipy.special import xlogy

from rareodds._core.ranking import Ranking, Side
from rareodds._core.types import Floats, Rate

#: Probabilities are kept this far from 0 and 1 under a logarithm, as in scikit-learn.
EPSILON = float(np.finfo(float).eps)

# Passes over millions of scores go block by block, to stay in the processor's cache.
_BLOCK = 1 << 15


def _blocks(side: Side) -> Iterator[tuple[Floats, Rate]]:
    for start in range(0, len(side.scores), _BLOCK):
        part = slice(start, start + _BLOCK)
        weight = side.weight
        yield side.scores[part], weight[part] if isinstance(weight, np.ndarray) else weight


def _sum(values: Floats, weight: Rate) -> float:
    if isinstance(weight, np.ndarray):
        return float((values * weight).sum())
    return float(values.sum()) * weight


def clipped(p: Floats) -> Floats:
    """Keep probabilities off 0 and 1."""
    return np.clip(p, EPSILON, 1 - EPSILON)


def logits(p: Floats) -> Floats:
    """Finite logits."""
    p = clipped(p)
    return np.log(p / (1 - p))


def entropy(rate: Any) -> Any:
    """The expected log loss of predicting a rate that is true."""
    return -(xlogy(rate, rate) + xlogy(1 - rate, 1 - rate))


def log_loss(ranking: Ranking) -> float:
    """The mean of minus the log of the probability given to what happened."""
    up = sum(_sum(np.log(clipped(p)), w) for p, w in _blocks(ranking.pos))
    down = sum(_sum(np.log(clipped(1 - p)), w) for p, w in _blocks(ranking.neg))
    return -(up + down) / ranking.total


def brier(ranking: Ranking) -> float:
    """The mean squared error of the probabilities."""
    up = sum(_sum((1 - p) ** 2, w) for p, w in _blocks(ranking.pos))
    return (up + sum(_sum(p**2, w) for p, w in _blocks(ranking.neg))) / ranking.total


def predicted_over_observed(ranking: Ranking) -> float:
    """The sum of the probabilities over the number of events."""
    sides = (ranking.pos, ranking.neg)
    return sum(_sum(p, w) for side in sides for p, w in _blocks(side)) / ranking.pos.total


def roc_auc(ranking: Ranking) -> float:
    """The chance that a positive outscores a negative, with ties counting half."""
    mass, _, fp = ranking.step_counts
    beaten_by = (fp + ranking.neg.above(ranking.steps)) / 2
    return 1 - float((mass * beaten_by).sum()) / (ranking.pos.total * ranking.neg.total)


def average_precision(ranking: Ranking) -> float:
    """The mean of the precision at each positive's score."""
    mass, tp, fp = ranking.step_counts
    return float((mass * tp / (tp + fp)).sum()) / ranking.pos.total


@dataclass(frozen=True)
class Line:
    """Logistic regressions of the outcome on the logit of the probability.

    `intercept` is fitted with the slope held at 1 (calibration in the large). `slope` is fitted
    with an intercept of its own, `own_intercept`, and is NaN where the scores are constant or
    separate the classes.
    """

    intercept: float
    slope: float
    own_intercept: float


def calibration_line(ranking: Ranking) -> Line:
    """Fit the calibration intercept and slope."""
    pos, neg = ranking.pos.scores, ranking.neg.scores
    exact = _logit_blocks(ranking)
    # On millions of rows, most of Newton's steps are taken on a summary of them.
    rough = _logit_blocks(Ranking(_thin(ranking.pos), _thin(ranking.neg)))
    stages = [rough, exact] if len(pos) + len(neg) > 4 * _BLOCK else [exact]
    start = float(logits(np.array(ranking.prevalence)))
    mean = float(logits(np.array(ranking.prevalence * predicted_over_observed(ranking))))
    shift, line = np.array([start - mean, 1.0]), np.array([start, 0.0])
    ends = logits(np.array([pos[0], pos[-1], neg[0], neg[-1]]))
    overlap = ends[0] < ends[3] and ends[2] < ends[1]
    for blocks in stages:
        shift = _regress(blocks, shift, 1)
        line = _regress(blocks, line, 2) if overlap else np.full(2, np.nan)
    return Line(float(shift[0]), float(line[1]), float(line[0]))


_Blocks = list[tuple[Floats, Rate, float]]


def _logit_blocks(ranking: Ranking) -> _Blocks:
    sides = ((ranking.pos, 1.0), (ranking.neg, 0.0))
    return [(logits(p), w, y) for side, y in sides for p, w in _blocks(side)]


def _thin(side: Side) -> Side:
    count = len(side.scores)
    if count <= _BLOCK:
        return side
    tails = np.geomspace(1, count / 2, _BLOCK // 8).astype(int)
    starts = np.unique(np.concatenate([[0], tails, count - tails]))
    weight = np.broadcast_to(side.weight, count)
    total = np.add.reduceat(weight, starts)
    return Side(np.add.reduceat(side.scores * weight, starts) / total, total)


def _regress(blocks: _Blocks, start: Floats, free: int) -> Floats:
    """Newton's method on the first `free` of (intercept, slope)."""

    def derivatives(at: Floats) -> tuple[Floats, Floats]:
        sums = np.zeros(5)
        for z, weight, y in blocks:
            with np.errstate(over="ignore"):
                q = 1 / (1 + np.exp(-at[0] - at[1] * z))
            error, bend = y - q, q * (1 - q)
            terms = [error, bend] + ([error * z, bend * z, bend * z * z] if free > 1 else [])
            sums[: len(terms)] += [_sum(term, weight) for term in terms]
        return sums[[0, 2]][:free], sums[[[1, 3], [3, 4]]][:free, :free]

    best = start.copy()
    reach = np.array([1.0, max(float(np.abs(z[[0, -1]]).max()) for z, _, _ in blocks)])[:free]
    gradient, hessian = derivatives(best)
    for _ in range(200):
        step = np.linalg.lstsq(hessian, gradient, rcond=1e-15)[0]
        size = float(np.abs(step) @ reach)
        if size < 1e-5 or (size < 1e-3 and len(blocks) > 8):
            best[:free] += step
            break
        step *= min(1.0, 20 / size)
        for _ in range(40):
            trial = best.copy()
            trial[:free] += step
            new_gradient, hessian = derivatives(trial)
            if new_gradient @ step > -0.5 * (gradient @ step):
                break
            step /= 2
        best, gradient = trial, new_gradient
    return best


@dataclass(frozen=True)
class Isotonic:
    """The best rising step function of the scores: the CORP reliability curve.

    See Dimitriadis, Gneiting and Jordan 2021. Step i runs from `start[i]` to the next start.
    """

    start: Floats
    rate: Floats
    weight: Floats


def isotonic(ranking: Ranking) -> Isotonic:
    """Pool adjacent violators. Negatives always pool with the positive just below them."""
    mass, _, fp = ranking.step_counts
    weight = mass + fp - np.append(fp[1:], 0)
    fit = scipy.optimize.isotonic_regression(mass / weight, weights=weight)
    first = fit.blocks[:-1]
    start, rate, total = ranking.steps[first], fit.x[first], np.add.reduceat(weight, first)
    below = ranking.neg.total - fp[0]
    if ranking.neg.scores[0] < start[0]:
        start, rate = np.append(ranking.neg.scores[0], start), np.append(0.0, rate)
        total = np.append(below, total)
    return Isotonic(start, rate, total)


def brier_parts(ranking: Ranking, score: float, curve: Isotonic) -> dict[str, float]:
    """Split the Brier score: miscalibration - discrimination + uncertainty."""
    best = float((curve.weight * curve.rate * (1 - curve.rate)).sum()) / ranking.total
    uncertainty = ranking.prevalence * (1 - ranking.prevalence)
    return {
        "miscalibration": score - best,
        "discrimination": uncertainty - best,
        "uncertainty": uncertainty,
    }


def point_metrics(ranking: Ranking, line: Line) -> dict[str, float]:
    """Every metric that needs no threshold."""
    loss = log_loss(ranking)
    return {
        "log_loss": loss,
        "normalized_entropy": loss / float(entropy(ranking.prevalence)),
        "brier": brier(ranking),
        "roc_auc": roc_auc(ranking),
        "average_precision": average_precision(ranking),
        "predicted_over_observed": predicted_over_observed(ranking),
        "calibration_intercept": line.intercept,
        "calibration_slope": line.slope,
        "prevalence": ranking.prevalence,
    }
