"""Metrics of probabilities, read from the sorted scores and weighted to the population."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from scipy.special import xlogy

from rareodds._core.metrics.ranking import Ranking, SortedScores
from rareodds._core.newton import ConvexLoss, Derivatives, minimise
from rareodds._support.pickling import Picklable
from rareodds._support.types import Floats, Rate

#: Probabilities are kept this far from 0 and 1 under a logarithm, as in scikit-learn.
EPSILON = float(np.finfo(float).eps)

# Passes over millions of scores go block by block, to stay in the processor's cache.
_BLOCK_SIZE = 2**15
# With more rows than this, most of Newton's steps are taken on a summary of them.
_MAX_UNSUMMARISED_ROWS = 4 * _BLOCK_SIZE
# That summary has at most so many ranges in each half of a class.
_SUMMARY_RANGES = _BLOCK_SIZE // 8

# Newton's method ends with a step that moves no row's logit by as much as this.
_LAST_STEP_LOGITS = 1e-5
# With more blocks than this a pass is dear, so a longer step may be the last.
_MANY_BLOCKS = 8
# The error that such a step leaves is about its square.
_LAST_STEP_LOGITS_IF_MANY = 1e-3
# Where scores are saturated the loss is almost straight, and a full step would be far too long.
_MAX_STEP_LOGITS = 20


def _blocks(class_scores: SortedScores) -> Iterator[tuple[Floats, Rate]]:
    """A class's scores and weights, one block at a time."""
    weight = class_scores.weight
    for start in range(0, len(class_scores.scores), _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        block_weight = weight[block] if isinstance(weight, np.ndarray) else weight
        yield class_scores.scores[block], block_weight


def _weighted_sum(values: Floats, weight: Rate) -> float:
    if isinstance(weight, np.ndarray):
        return float((values * weight).sum())
    return float(values.sum()) * weight


def clipped(p: Floats) -> Floats:
    """Keep probabilities off 0 and 1."""
    return np.clip(p, EPSILON, 1 - EPSILON)


def logits(p: Floats) -> Floats:
    """The probabilities' logits, which are finite for 0 and 1 too."""
    p = clipped(p)
    return np.log(p / (1 - p))


def entropy(rate: Any) -> Any:
    """The expected log loss of predicting a rate that is true."""
    return -(xlogy(rate, rate) + xlogy(1 - rate, 1 - rate))


def log_loss(ranking: Ranking) -> float:
    """The mean of minus the log of the probability given to what happened."""
    events = sum(_weighted_sum(np.log(clipped(p)), w) for p, w in _blocks(ranking.pos))
    negatives = sum(_weighted_sum(np.log(clipped(1 - p)), w) for p, w in _blocks(ranking.neg))
    return -(events + negatives) / ranking.total


def brier(ranking: Ranking) -> float:
    """The mean squared error of the probabilities."""
    events = sum(_weighted_sum((1 - p) ** 2, w) for p, w in _blocks(ranking.pos))
    negatives = sum(_weighted_sum(p**2, w) for p, w in _blocks(ranking.neg))
    return (events + negatives) / ranking.total


def predicted_over_observed(ranking: Ranking) -> float:
    """The sum of the probabilities over the number of events."""
    blocks = [*_blocks(ranking.pos), *_blocks(ranking.neg)]
    return sum(_weighted_sum(p, weight) for p, weight in blocks) / ranking.pos.total


def roc_auc(ranking: Ranking) -> float:
    """The chance that an event outscores a negative, with ties counting half."""
    step_events, _, fp = ranking.step_counts
    negatives_ahead = (fp + ranking.neg.above(ranking.steps)) / 2
    misordered_pairs = float((step_events * negatives_ahead).sum())
    return 1 - misordered_pairs / (ranking.pos.total * ranking.neg.total)


def average_precision(ranking: Ranking) -> float:
    """The mean of the precision at each event's score."""
    step_events, tp, fp = ranking.step_counts
    return float((step_events * tp / (tp + fp)).sum()) / ranking.pos.total


@dataclass(frozen=True)
class CalibrationLine:
    """Logistic regressions of the outcome on the logit of the probability.

    `intercept` is fitted with the slope held at 1 (calibration in the large). `slope` is fitted
    together with `joint_intercept`. Those two are NaN where the scores are constant or separate
    the classes.
    """

    intercept: float
    slope: float
    joint_intercept: float


def calibration_line(ranking: Ranking) -> CalibrationLine:
    """Fit the calibration intercept and slope."""
    stages = [ranking]
    if len(ranking.pos.scores) + len(ranking.neg.scores) > _MAX_UNSUMMARISED_ROWS:
        stages.insert(0, Ranking(summarised(ranking.pos), summarised(ranking.neg)))

    observed_logit = float(logits(np.array(ranking.prevalence)))
    predicted_logit = float(logits(np.array(ranking.prevalence * predicted_over_observed(ranking))))
    intercept = np.array([observed_logit - predicted_logit])
    has_slope = _classes_overlap(ranking)
    line = np.array([observed_logit, 0.0]) if has_slope else np.full(2, np.nan)
    for stage in stages:
        blocks = _logit_blocks(stage)
        intercept, _ = minimise(_LineLoss(blocks, fits_slope=False), intercept)
        if has_slope:
            line, _ = minimise(_LineLoss(blocks, fits_slope=True), line)
    return CalibrationLine(float(intercept[0]), float(line[1]), float(line[0]))


def _classes_overlap(ranking: Ranking) -> bool:
    """Whether each class has a logit above one of the other's. Else no slope is the best."""
    lowest_event, highest_event = logits(ranking.pos.scores[[0, -1]])
    lowest_negative, highest_negative = logits(ranking.neg.scores[[0, -1]])
    return bool(lowest_event < highest_negative and lowest_negative < highest_event)


def summarised(class_scores: SortedScores) -> SortedScores:
    """Merge neighbouring scores into their weighted means, in ranges that narrow at both ends."""
    count = len(class_scores.scores)
    if count <= _BLOCK_SIZE:
        return class_scores
    from_end = np.geomspace(1, count / 2, _SUMMARY_RANGES).astype(int)
    starts = np.unique(np.concatenate([[0], from_end, count - from_end]))
    weight = np.broadcast_to(class_scores.weight, count)
    range_weight = np.add.reduceat(weight, starts)
    mean_score = np.add.reduceat(class_scores.scores * weight, starts) / range_weight
    return SortedScores(mean_score, range_weight)


#: Some ascending logits of one class, their weight, and the class as 1 or 0.
_LogitBlock = tuple[Floats, Rate, float]


def _logit_blocks(ranking: Ranking) -> list[_LogitBlock]:
    events = [(logits(p), weight, 1.0) for p, weight in _blocks(ranking.pos)]
    negatives = [(logits(p), weight, 0.0) for p, weight in _blocks(ranking.neg)]
    return events + negatives


class _LineLoss(ConvexLoss):
    """The log loss of ``intercept + slope · z``, by the intercept and, if fitted, the slope.

    It has no penalty, so on saturated scores it is flat to within rounding. Steps are therefore
    judged by how far they move the logits, and by the gradient. That also spares every pass the
    logarithms of the loss itself.
    """

    max_steps = 200
    max_halvings = 40

    def __init__(self, blocks: list[_LogitBlock], fits_slope: bool) -> None:
        self._blocks = blocks
        self._fits_slope = fits_slope
        largest_logit = max(float(np.abs(z[[0, -1]]).max()) for z, _, _ in blocks)
        self._logits_per_unit = np.array([1.0, largest_logit] if fits_slope else [1.0])

    def derivatives(self, coefficients: Floats) -> Derivatives:
        intercept = coefficients[0]
        slope = coefficients[1] if self._fits_slope else 1.0
        gradient = np.zeros(len(coefficients))
        hessian = np.zeros((len(coefficients), len(coefficients)))
        for z, weight, y in self._blocks:
            with np.errstate(over="ignore"):
                p = 1 / (1 + np.exp(-intercept - slope * z))
            error = p - y
            variance = p * (1 - p)
            gradient[0] += _weighted_sum(error, weight)
            hessian[0, 0] += _weighted_sum(variance, weight)
            if self._fits_slope:
                variance_by_z = variance * z
                gradient[1] += _weighted_sum(error * z, weight)
                hessian[0, 1] += _weighted_sum(variance_by_z, weight)
                hessian[1, 0] = hessian[0, 1]
                hessian[1, 1] += _weighted_sum(variance_by_z * z, weight)
        return Derivatives(gradient, hessian)

    def newton_step(self, current: Derivatives) -> Floats:
        # The Hessian may be singular, and least squares then takes no step along the flat part.
        step = np.linalg.lstsq(current.hessian, -current.gradient, rcond=1e-15)[0]
        return np.asarray(step, float)

    def is_last_step(self, step: Floats, current: Derivatives) -> bool:
        if len(self._blocks) > _MANY_BLOCKS:
            return self._largest_move(step) < _LAST_STEP_LOGITS_IF_MANY
        return self._largest_move(step) < _LAST_STEP_LOGITS

    def first_try(self, step: Floats) -> Floats:
        return step * min(1.0, _MAX_STEP_LOGITS / self._largest_move(step))

    def overshoots(self, step: Floats, before: Derivatives, after: Derivatives) -> bool:
        # The loss may rise again where the step ends, but less than half as steeply as it fell.
        fall = -(before.gradient @ step)
        rise = after.gradient @ step
        return not rise < 0.5 * fall

    def _largest_move(self, step: Floats) -> float:
        """The most by which the step can move any row's logit."""
        return float(np.abs(step) @ self._logits_per_unit)


@dataclass(frozen=True)
class Isotonic(Picklable):
    """The best rising step function of the scores: the CORP reliability curve.

    See Dimitriadis, Gneiting and Jordan 2021. Step i runs from `start[i]` to the next start.
    """

    start: Floats
    rate: Floats
    weight: Floats


def isotonic(ranking: Ranking) -> Isotonic:
    """Fit the reliability curve by pooling adjacent violators."""
    step_events, _, fp = ranking.step_counts
    # Negatives always end up pooled with the event just below them, so they start out that way.
    step_weight = step_events + fp - np.append(fp[1:], 0)
    fit = scipy.optimize.isotonic_regression(step_events / step_weight, weights=step_weight)
    first_steps = fit.blocks[:-1]
    start = ranking.steps[first_steps]
    rate = fit.x[first_steps]
    weight = np.add.reduceat(step_weight, first_steps)
    if ranking.neg.scores[0] < start[0]:
        # The negatives below every event make a step of their own, with a rate of 0.
        start = np.append(ranking.neg.scores[0], start)
        rate = np.append(0.0, rate)
        weight = np.append(ranking.neg.total - fp[0], weight)
    return Isotonic(start, rate, weight)


def brier_parts(ranking: Ranking, brier_score: float, curve: Isotonic) -> dict[str, float]:
    """Split the Brier score into miscalibration - discrimination + uncertainty."""
    if_calibrated = float((curve.weight * curve.rate * (1 - curve.rate)).sum()) / ranking.total
    uncertainty = ranking.prevalence * (1 - ranking.prevalence)
    return {
        "miscalibration": brier_score - if_calibrated,
        "discrimination": uncertainty - if_calibrated,
        "uncertainty": uncertainty,
    }


def point_metrics(ranking: Ranking, line: CalibrationLine) -> dict[str, float]:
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
