"""Newton's method, which fits the calibration curve and the calibration intercept and slope."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from rareodds._support.types import Floats

# The search ends once a step promises to lower the loss by less than half of this.
_NEGLIGIBLE_GAIN = 1e-11
# A loss that rises by no more than this share of itself has only been rounded differently.
_LOSS_ROUNDING = 1e-12


@dataclass(frozen=True)
class Derivatives:
    """A loss's first and second derivatives at some coefficients."""

    gradient: Floats
    hessian: Floats
    #: The loss itself. A `ConvexLoss` that judges its steps without it may leave it out.
    loss: float = np.nan


class ConvexLoss(ABC):
    """A function of a few coefficients, whose minimum is wanted.

    Only `derivatives` must be written. The other methods suit a loss with a penalty, which always
    has one minimum. A loss that can be flat overrides them.
    """

    max_steps = 100
    #: So many halvings take any double to 0, and a step of 0 is always accepted.
    max_halvings = 2100

    @abstractmethod
    def derivatives(self, coefficients: Floats) -> Derivatives:
        """The derivatives at these coefficients. This is the only pass over the rows."""

    def newton_step(self, current: Derivatives) -> Floats:
        """The step to the minimum of the parabola that has these derivatives."""
        return np.asarray(np.linalg.solve(current.hessian, -current.gradient), float)

    def is_last_step(self, step: Floats, current: Derivatives) -> bool:
        """Whether the step is so small that it can be taken unchecked, and ends the search."""
        return bool(-(step @ current.gradient) < _NEGLIGIBLE_GAIN)

    def first_try(self, step: Floats) -> Floats:
        """The part of the step that is tried first."""
        return step

    def overshoots(self, step: Floats, before: Derivatives, after: Derivatives) -> bool:
        """Whether the step went too far past the minimum."""
        return after.loss > before.loss + _LOSS_ROUNDING * abs(before.loss)


def minimise(loss: ConvexLoss, start: Floats) -> tuple[Floats, float]:
    """Find the coefficients with the lowest loss, halving each step until it doesn't overshoot.

    Also return the last loss that was computed. The final step is too small to be worth another
    pass over the rows, so that is the loss just before it.
    """
    coefficients = start
    current = loss.derivatives(coefficients)
    for _ in range(loss.max_steps):
        step = loss.newton_step(current)
        if loss.is_last_step(step, current):
            return coefficients + step, current.loss
        step = loss.first_try(step)
        for _ in range(loss.max_halvings):
            trial = coefficients + step
            at_trial = loss.derivatives(trial)
            if not loss.overshoots(step, current, at_trial):
                break
            step = step / 2
        coefficients, current = trial, at_trial
    return coefficients, current.loss
