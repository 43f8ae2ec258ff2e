"""The formula that moves probabilities between the sample's scale and the population's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._support.errors import InputError, display_name
from rareodds._support.types import Bools, Floats, Rate

# Rows with a rate of 1 clearly outscore the others from so many standard errors on.
_STANDARD_ERRORS = 3
# Chance seldom gives no event where so many are expected, or no negative among so many rows.
_BEYOND_CHANCE = 3
_WHY_RATES_OF_ONE_ARE_WRONG = (
    "Extracts often write 1 for the events, and scores that are corrected by such rates give the "
    "label away."
)


def correct(scores: Any, trained_keep_rate: Any) -> Floats:
    """Move scores from the sampled scale to the population's.

    For a score s from a model that saw a share β of the negatives, the result is
    ``s / (s + (1 - s) / β)`` (Dal Pozzolo, Caelen, Johnson and Bontempi 2015). Thresholds
    map in the same way, and 0 and 1 stay as they are.

    Parameters
    ----------
    scores : float or array-like
        Probabilities of the event, or both columns of ``predict_proba`` with the event second.
    trained_keep_rate : float or array-like
        The share of negatives behind the model, in (0, 1]: one number, or one per row.

    Returns
    -------
    ndarray
        The population's probabilities, in the shape of `scores`.

    Raises
    ------
    ValueError
        If the rows with a rate of 1 clearly outscore the others, as the events do in an extract
        that writes 1 for them. If they are a segment that was kept whole, correct only the others.

    Examples
    --------
    >>> import rareodds as ro
    >>> ro.correct([0.5, 0.8], 0.25).round(6).tolist()
    [0.2, 0.5]
    """
    array, rate = _checked_scores_and_rate(scores, "scores", trained_keep_rate)
    if np.ndim(rate) and array.ndim:
        ScoresByRate.of(event_column(array, 1), rate).refuse_if_ones_mark_events()
    return scale_columns(array, rate)


def uncorrect(p: Any, trained_keep_rate: Any) -> Floats:
    """Move probabilities from the population's scale back to the sample's: undo `correct`.

    Parameters
    ----------
    p : float or array-like
        The population's probabilities of the event, or both columns of ``predict_proba`` with the
        event second.
    trained_keep_rate : float or array-like
        The share of negatives behind the model, in (0, 1]: one number, or one per row.

    Returns
    -------
    ndarray
        The scores on the sampled scale, in the shape of `p`.

    Examples
    --------
    >>> import rareodds as ro
    >>> ro.uncorrect([0.2, 0.5], 0.25).round(6).tolist()
    [0.5, 0.8]
    """
    array, rate = _checked_scores_and_rate(p, "p", trained_keep_rate)
    return scale_columns(array, 1 / rate)


def keep_rate_from_prevalence(*, population: float, sample: float) -> float:
    """Find the share of negatives kept, from the event's share before and after sampling.

    It is the population's odds over the sample's, given that every event was kept.

    Parameters
    ----------
    population : float
        The events' share of the rows before sampling, in (0, 1).
    sample : float
        The events' share of the rows after sampling. It can't be below `population`.

    Returns
    -------
    float
        The keep rate, in (0, 1].

    Examples
    --------
    >>> import rareodds as ro
    >>> ro.keep_rate_from_prevalence(population=0.2, sample=0.5)
    0.25
    """
    before = checks.share(population, "The population's prevalence")
    after = checks.share(sample, "The sample's prevalence")
    # Shares that differ only by rounding mean that every negative was kept.
    if before > after * (1 + 1e-12):
        raise InputError(
            f"The event is rarer in the sample ({after:.4g}) than in the population "
            f"({before:.4g}), which dropping negatives can't cause.",
            "Check that the two are not swapped, and that both are shares, not percentages.",
        )
    return min(1.0, odds(before) / odds(after))


@dataclass(frozen=True)
class ScoresByRate:
    """Sums over unlabelled rows, which show whether a trained keep rate of 1 marks the events.

    A segment that was kept whole has scores that no sampling has raised, so they tend to be lower
    than the other rows'. The events' scores are higher.
    """

    rows: int = 0
    scores: float = 0.0
    squares: float = 0.0
    #: The rows with a rate of 1, and the sum of their scores.
    ones: int = 0
    scores_of_ones: float = 0.0

    @classmethod
    def of(cls, scores: Floats, trained_keep_rate: Rate) -> "ScoresByRate":
        """Sum up some probabilities on the sampled scale."""
        scores = np.asarray(scores, float)
        of_ones = scores[np.broadcast_to(np.equal(trained_keep_rate, 1), scores.shape)]
        return cls(len(scores), scores.sum(), (scores**2).sum(), len(of_ones), of_ones.sum())

    def __add__(self, other: "ScoresByRate") -> "ScoresByRate":
        return ScoresByRate(*(value + getattr(other, name) for name, value in vars(self).items()))

    @property
    def mixes_one_with_smaller_rates(self) -> bool:
        """Whether some rows have a rate of 1, and some don't."""
        return 0 < self.ones < self.rows

    def refuse_if_ones_mark_events(self) -> None:
        """Refuse the rates if the rows with a 1 score higher than as many random rows would."""
        if not self.mixes_one_with_smaller_rates:
            return
        mean = self.scores / self.rows
        variance = self.squares / self.rows - mean**2
        # Scores that are all equal have a variance that is nothing but rounding.
        variance = max(variance, np.finfo(float).eps * mean**2)
        excess = self.scores_of_ones - self.ones * mean
        standard_error = np.sqrt(variance * self.ones * (1 - self.ones / self.rows))
        if excess > _STANDARD_ERRORS * standard_error:
            raise InputError(
                "The rows with a trained keep rate of 1 score higher than the others, as events "
                f"would. {_WHY_RATES_OF_ONE_ARE_WRONG}",
                "Give every row the rate of its segment's negatives. If those rows are a segment "
                "that was kept whole, pass them in a call of their own.",
                cli="Give one rate, or one for each segment, which may be 1: --trained-keep-rate "
                "channel:web=0.01,store=1.",
            )


def refuse_rates_that_are_labels(
    trained_keep_rate: Rate, y: Bools, p: Floats, population_weight: Floats
) -> None:
    """Refuse trained keep rates of 1 that mark the events, and not a segment that was kept whole.

    `p` holds the corrected scores.
    """
    is_one = np.equal(trained_keep_rate, 1)
    if is_one.all() or not is_one.any():
        return
    every_event_has_one = is_one[y].all()
    if is_one[~y].any():
        # A whole segment may hold all the events, if the other rows had next to none to expect.
        events_expected_elsewhere = (p * population_weight)[~is_one].sum()
        are_labels = every_event_has_one and events_expected_elsewhere >= _BEYOND_CHANCE
    else:
        are_labels = every_event_has_one or is_one.sum() >= _BEYOND_CHANCE
    if are_labels:
        which_rows = "every event" if every_event_has_one else "events alone"
        raise InputError(
            f"The trained keep rate is 1 for {which_rows}, and lower for negatives. "
            f"{_WHY_RATES_OF_ONE_ARE_WRONG}",
            "Give every row the rate of its segment's negatives. If the rates say how these rows "
            "were sampled, pass them as keep_rate.",
            cli="Give one rate, or one for each segment: --trained-keep-rate "
            "channel:web=0.01,store=0.1. If the rates say how these rows were sampled, name them "
            "in --keep-rate.",
        )


def odds(p: float) -> float:
    """The odds of a probability below 1."""
    return p / (1 - p)


def scale_odds(p: Any, factor: Any) -> Any:
    """Multiply the odds of `p` by a factor. Plain arithmetic serves Spark's columns too."""
    return p * factor / (p * factor + (1 - p))


def _checked_scores_and_rate(
    values: Any, argument: str, trained_keep_rate: Any
) -> tuple[Floats, Rate]:
    array = checks.probabilities(values, argument)
    rate = checks.keep_rates(trained_keep_rate, "trained_keep_rate")
    if isinstance(rate, np.ndarray) and array.ndim:
        checks.one_per_row(rate, len(array), display_name(trained_keep_rate, "trained_keep_rate"))
    return array, rate


def scale_columns(p: Floats, factor: Rate) -> Floats:
    """Multiply the odds of the event, given alone or as the second of two columns."""
    if p.ndim < 2:
        result: Floats = scale_odds(p, factor)
        return result
    event: Floats = scale_odds(event_column(p, 1), factor)
    if p.shape[1] == 1:
        return event[:, None]
    return both_columns(event, 1)


def event_column(p: Floats, index: int) -> Floats:
    """Take the event's probabilities from one column, or from the two of ``predict_proba``."""
    if p.ndim == 2 and p.shape[1] == 1:
        return p[:, 0]
    if p.ndim == 2 and p.shape[1] == 2 and np.allclose(p.sum(axis=1), 1, atol=1e-4):
        return p[:, index]
    if p.ndim != 1:
        raise InputError(
            f"The probabilities have the shape {p.shape}.",
            "Pass one per row, or the two columns of predict_proba, which add up to 1.",
        )
    return p


def both_columns(p: Floats, index: int) -> Floats:
    """Lay the event's probabilities out as ``predict_proba`` does."""
    both = np.empty((len(p), 2))
    both[:, index] = p
    np.subtract(1, p, out=both[:, 1 - index])
    return both
