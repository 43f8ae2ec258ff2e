"""The formula that moves probabilities between the sample's scale and the population's."""

from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.errors import InputError, called
from rareodds._core.types import Floats, Rate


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

    Examples
    --------
    >>> correct([0.5, 0.8], 0.25).round(6).tolist()
    [0.2, 0.5]
    """
    array, rate = _checked(scores, "scores", trained_keep_rate)
    return scale_columns(array, rate)


def uncorrect(p: Any, trained_keep_rate: Any) -> Floats:
    """Move probabilities from the population's scale back to the sample's: undo `correct`.

    Examples
    --------
    >>> uncorrect([0.2, 0.5], 0.25).round(6).tolist()
    [0.5, 0.8]
    """
    array, rate = _checked(p, "p", trained_keep_rate)
    return scale_columns(array, 1 / rate)


def keep_rate_from_prevalence(*, population: float, sample: float) -> float:
    """Find the share of negatives kept, from the event's share before and after sampling.

    It is the population's odds over the sample's, given that every positive was kept.

    Examples
    --------
    >>> keep_rate_from_prevalence(population=0.2, sample=0.5)
    0.25
    """
    before = checks.share(population, "The population's prevalence")
    after = checks.share(sample, "The sample's prevalence")
    if before > after * (1 + 1e-12):
        raise InputError(
            f"The event is rarer in the sample ({after:.4g}) than in the population "
            f"({before:.4g}), which dropping negatives can't cause.",
            "Check that the two are not swapped, and that both are shares, not percentages.",
        )
    return min(1.0, odds(before) / odds(after))


def odds(p: float) -> float:
    """The odds of a probability below 1."""
    return p / (1 - p)


def scale_odds(p: Any, factor: Any) -> Any:
    """Multiply the odds. Plain arithmetic, so that it serves column expressions too."""
    return p * factor / (p * factor + (1 - p))


def _checked(values: Any, argument: str, trained_keep_rate: Any) -> tuple[Floats, Rate]:
    array = checks.probabilities(values, argument)
    rate = checks.keep_rates(trained_keep_rate, "trained_keep_rate")
    if isinstance(rate, np.ndarray) and array.ndim:
        checks.one_per_row(rate, len(array), called(trained_keep_rate, "trained_keep_rate"))
    return array, rate


def scale_columns(p: Floats, factor: Rate) -> Floats:
    """Multiply the odds of the event, given alone or as the second of two columns."""
    if p.ndim < 2:
        result: Floats = scale_odds(p, factor)
        return result
    event = scale_odds(event_column(p, 1), factor)
    return event[:, None] if p.shape[1] == 1 else both_columns(event, 1)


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
