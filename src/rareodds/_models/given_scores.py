"""Scores from another system, which a calibrator takes in place of a learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from rareodds._core import checks
from rareodds._core.errors import InputError, called, one_of
from rareodds._core.labels import Labels
from rareodds._core.odds import event_column
from rareodds._core.types import Floats, Rate
from rareodds._learners.protocol import Margin

SCALES = ("probability", "logit")


@dataclass(frozen=True)
class GivenScores(Margin):
    """The margin of rows that are scores already."""

    scale: str
    labels: Labels
    #: How the negatives behind the scores were sampled. None if that differs by row.
    trained_keep_rate: float | None

    def logits(self, X: Any) -> Floats:
        return read_margins(X, self.scale, self.labels.index)

    @property
    def bounded(self) -> bool:
        return self.scale == "probability"

    def rate_or_default(self, given: Any) -> Any:
        """The trained keep rate that is given, or else the one from the fit."""
        if given is None and self.trained_keep_rate is None:
            raise InputError(
                "The calibrator was fitted with trained keep rates that differ by row.",
                "Pass trained_keep_rate for these rows too.",
                cli="Add --trained-keep-rate.",
            )
        return self.trained_keep_rate if given is None else given


def read_margins(scores: Any, scale: str, index: int = 1) -> Floats:
    """Check scores, and give the event's logits."""
    if scale == "probability":
        return np.asarray(
            logit(event_column(np.atleast_1d(checks.probabilities(scores, "scores")), index))
        )
    name = called(scores, "scores")
    margin = np.atleast_1d(checks.numbers(scores, name))
    margin = margin[:, 0] if margin.shape[1:] == (1,) else margin
    checks.one_per_row(margin, len(margin), name)
    rule, fix = f"{name} must hold finite margins", "Score those rows, or remove them first."
    checks.require(np.isfinite(margin), margin, rule, fix)
    return margin


def as_probabilities(scores: Any, scale: str) -> Any:
    """Scores as probabilities, which they may be already."""
    one_of(scale, SCALES, "scale")
    return scores if scale == "probability" else expit(read_margins(scores, scale))


def read_trained_rates(trained_keep_rate: Any, rows: int) -> Rate:
    """Check one trained keep rate, or one for each row."""
    rate = checks.keep_rates(trained_keep_rate, "trained_keep_rate")
    if isinstance(rate, np.ndarray):
        checks.one_per_row(rate, rows, called(trained_keep_rate, "trained_keep_rate"))
    return rate
