"""Scores from another system, which a calibrator takes in place of a learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from rareodds._core import checks
from rareodds._core.labels import Labels
from rareodds._core.odds import event_column
from rareodds._learners.protocol import FittedLearner
from rareodds._support.errors import InputError, display_name, require_one_of
from rareodds._support.pickling import Picklable
from rareodds._support.types import Floats, Rate

#: What another system's scores may be.
SCALES = ("probability", "logit")


@dataclass(frozen=True)
class GivenScores(Picklable, FittedLearner):
    """Stands in for a fitted learner where X holds scores already, and turns them into margins."""

    #: One of `SCALES`.
    scale: str
    labels: Labels
    #: How the negatives behind the scores were sampled. None if that differs by row.
    trained_keep_rate: float | None
    #: Whether the fit had a segment that was kept whole beside sampled ones. If not, a rate of 1
    #: among smaller ones is suspected of marking the events.
    has_whole_segment: bool

    def logits(self, X: Any) -> Floats:
        return read_margins(X, self.scale, self.labels.index)

    @property
    def from_probabilities(self) -> bool:
        return self.scale == "probability"

    def rate_or_default(self, trained_keep_rate: Any) -> Any:
        """Return this trained keep rate, or the one from the fit if it is None."""
        if trained_keep_rate is not None:
            return trained_keep_rate
        if self.trained_keep_rate is None:
            raise InputError(
                "The calibrator was fitted with trained keep rates that differ by row.",
                "Pass trained_keep_rate for these rows too.",
                cli="Add --trained-keep-rate.",
            )
        return self.trained_keep_rate


def read_margins(scores: Any, scale: str, event_index: int = 1) -> Floats:
    """Check the scores, and return the event's logits.

    Probabilities may come in a column for each class, of which the event's is `event_index`.
    """
    if scale == "probability":
        probabilities = np.atleast_1d(checks.probabilities(scores, "scores"))
        return np.asarray(logit(event_column(probabilities, event_index)))

    name = display_name(scores, "scores")
    margin = np.atleast_1d(checks.numbers(scores, name))
    is_single_column = margin.shape[1:] == (1,)
    if is_single_column:
        margin = margin[:, 0]
    checks.one_per_row(margin, len(margin), name)
    checks.require(
        np.isfinite(margin),
        margin,
        f"{name} must hold finite margins",
        "Score those rows, or remove them first.",
    )
    return margin


def as_probabilities(scores: Any, scale: str) -> Any:
    """Turn logits into probabilities. Scores that are probabilities are returned unchecked."""
    require_one_of(scale, SCALES, "scale")
    if scale == "probability":
        return scores
    return expit(read_margins(scores, scale))


def read_trained_rates(trained_keep_rate: Any, row_count: int) -> Rate:
    """Check and return one trained keep rate, or one for each row."""
    rate = checks.keep_rates(trained_keep_rate, "trained_keep_rate")
    if isinstance(rate, np.ndarray):
        checks.one_per_row(rate, row_count, display_name(trained_keep_rate, "trained_keep_rate"))
    return rate
