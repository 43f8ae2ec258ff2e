"""A smooth curve through the highest scores, where too few rows lie to be counted."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from rareodds._core.metrics.estimates import logits, summarised
from rareodds._core.metrics.ranking import Ranking, SortedScores
from rareodds._support.types import Bools, Floats, Ints

#: The curve is fitted down to the score above which each class has this many effective rows. More
#: would steady it, and make it blind to a bend near the top.
ROWS_PER_CLASS = 30
# That score is sought among the events' scores, and among so many of the negatives'.
_NEGATIVES_TRIED = 200

_MAX_STEPS = 200
# A step is shortened so that it moves no coefficient of the standardised logits by more.
_LONGEST_STEP = 2.0
_LAST_STEP = 1e-6


@dataclass(frozen=True)
class TopCurve:
    """The highest scores in ascending order, each with the weights that the curve expects of it."""

    scores: Floats
    events: Floats
    negatives: Floats

    @classmethod
    def fit(
        cls, ranking: Ranking, down_to: float, rows_per_class: int = ROWS_PER_CLASS
    ) -> "TopCurve":
        """Fit a logistic regression on the logits of the highest scores, at least `down_to` one.

        It has an intercept and a slope of its own, so the scores need not be calibrated.
        """
        lowest = min(_lowest_score_to_fit(ranking, rows_per_class), down_to)
        events, event_unit = _in_effective_rows(ranking.pos, lowest)
        negatives, negative_unit = _in_effective_rows(ranking.neg, lowest)
        scores = np.concatenate([events.scores, negatives.scores])
        order = np.argsort(scores)
        y = order < len(events.scores)
        rows = np.concatenate([np.asarray(events.weight), np.asarray(negatives.weight)])[order]
        z, variance = _firth_fit(_bounded_logits(scores[order]), y, rows)
        weight = rows * (expit(z) * event_unit + expit(-z) * negative_unit)
        z += np.log(event_unit / negative_unit)
        # Where a rate is high, a line that is too high loses more than one too low wins. This is
        # the rate averaged over the doubt about the line (MacKay 1992).
        z = np.minimum(z, z / np.sqrt(1 + np.pi * variance / 8))
        return cls(scores[order], weight * expit(z), weight * expit(-z))

    def precision(self, cutoffs: Floats) -> Floats:
        """The events' share of the rows that each cutoff flags."""
        tp = np.cumsum(self.events[::-1])[::-1]
        fp = np.cumsum(self.negatives[::-1])[::-1]
        return np.asarray((tp / (tp + fp))[self._positions(cutoffs)])

    def event_rate(self, score: float) -> float:
        """The events' share of the rows with just this score."""
        position = self._positions(np.array([score]))[0]
        return float(self.events[position] / (self.events[position] + self.negatives[position]))

    def _positions(self, scores: Floats) -> Ints:
        return np.minimum(np.searchsorted(self.scores, scores), len(self.scores) - 1)


def effective_rows(class_scores: SortedScores, cutoffs: Floats) -> Floats:
    """How many rows of equal weight would tell as much as those that each cutoff flags (Kish)."""
    squares = class_scores.squares_at_or_above(cutoffs)
    return np.asarray(class_scores.at_or_above(cutoffs) ** 2 / np.where(squares > 0, squares, 1))


def _lowest_score_to_fit(ranking: Ranking, rows_per_class: int) -> float:
    """The highest score above which both classes have enough rows, or all that they have."""
    negatives = ranking.neg.scores
    from_top = np.geomspace(1, len(negatives), _NEGATIVES_TRIED).round().astype(int)
    lowest = np.inf
    for class_scores, tried in ((ranking.pos, ranking.steps), (ranking.neg, negatives[-from_top])):
        is_enough = effective_rows(class_scores, tried).round() >= rows_per_class
        lowest = min(lowest, float(tried[is_enough].max(initial=class_scores.scores[0])))
    return lowest


def _in_effective_rows(class_scores: SortedScores, lowest: float) -> tuple[SortedScores, float]:
    """A class from this score on, weighted in effective rows, and the weight of one such row."""
    unit = float(class_scores.squares_at_or_above(lowest) / class_scores.at_or_above(lowest))
    start = int(np.searchsorted(class_scores.scores, lowest))
    weight = np.broadcast_to(class_scores.weight, class_scores.scores.shape)
    return summarised(SortedScores(class_scores.scores[start:], weight[start:] / unit)), unit


def _bounded_logits(scores: Floats) -> Floats:
    """The scores' logits. Those of 0 and 1, which would tilt a line, lie just beyond the rest."""
    z = logits(scores)
    inner = z[(scores > 0) & (scores < 1)]
    return np.clip(z, inner.min() - 1, inner.max() + 1) if len(inner) else z


def _firth_fit(z: Floats, y: Bools, rows: Floats) -> tuple[Floats, Floats]:
    """Each row's logit and that logit's variance, by logistic regression with Firth's penalty.

    The penalty takes out the bias of a fit to few rows, and keeps the slope finite where the
    classes don't overlap (Firth 1993).
    """
    columns = [np.ones(len(z))]
    if np.ptp(z) > 0:
        centred = z - np.average(z, weights=rows)
        columns.append(centred / np.sqrt(np.average(centred**2, weights=rows)))
    design = np.column_stack(columns)
    coefficients = np.zeros(len(columns))
    for _ in range(_MAX_STEPS):
        p = expit(design @ coefficients)
        variance = rows * p * (1 - p)
        covariance = np.linalg.pinv(design.T @ (design * variance[:, None]))
        logit_variance = ((design @ covariance) * design).sum(axis=1)
        leverage = variance * logit_variance
        # The penalty acts as if each row had half its leverage in further rows of either class.
        gradient = design.T @ (rows * (y - p) + leverage * (0.5 - p))
        curvature = (rows + leverage) * p * (1 - p)
        step = np.linalg.pinv(design.T @ (design * curvature[:, None])) @ gradient
        length = float(np.abs(step).max())
        if length < _LAST_STEP:
            break
        coefficients += step * min(1.0, _LONGEST_STEP / length)
    return design @ coefficients, logit_variance
