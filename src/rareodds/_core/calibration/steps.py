"""The steps by which a calibration curve turns a margin into a probability, or into a rate.

Each step is written once, with ordinary arithmetic and the `MathFunctions`. It therefore works
on NumPy arrays, on single numbers, on SQL expressions and on the tensors of an ONNX graph.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import expit


class MathFunctions(Protocol):
    """What the steps need besides ``+``, ``-`` and ``*``. Each kind of value has its own set."""

    def log(self, x: Any) -> Any:
        """The natural logarithm."""

    def exp(self, x: Any) -> Any:
        """The exponential function."""

    def sigmoid(self, x: Any) -> Any:
        """``1 / (1 + exp(-x))``."""

    def log_sigmoids(self, x: Any) -> tuple[Any, Any]:
        """``log(s)`` and ``-log(1 - s)`` for ``s = sigmoid(x)``, without rounding s to 0 or 1."""

    def interpolate(self, x: Any, knots: Sequence[float], heights: Sequence[float]) -> Any:
        """Straight lines between the knots, and the nearest knot's height outside them."""


class _NumPyFunctions:
    """The `MathFunctions` for arrays and for single numbers."""

    log = staticmethod(np.log)
    exp = staticmethod(np.exp)
    sigmoid = staticmethod(expit)

    def log_sigmoids(self, x: Any) -> tuple[Any, Any]:
        # Both share one logarithm, which takes a fraction of the time of two calls of log_expit.
        shared = np.log1p(np.exp(-abs(x)))
        return np.minimum(x, 0.0) - shared, np.maximum(x, 0.0) + shared

    def interpolate(self, x: Any, knots: Sequence[float], heights: Sequence[float]) -> Any:
        return np.interp(x, knots, heights)


NUMPY: MathFunctions = _NumPyFunctions()


def log_terms(margin: Any, resolution: float, functions: MathFunctions) -> tuple[Any, Any]:
    """``log(s + resolution)`` and ``-log(1 - s + resolution)``, where s is the margin's sigmoid."""
    if not resolution:
        return functions.log_sigmoids(margin)
    score, complement = functions.sigmoid(margin), functions.sigmoid(-margin)
    return functions.log(score + resolution), -functions.log(complement + resolution)


@dataclass(frozen=True)
class ScaleLogit:
    """Multiply the logit by one slope among low scores, and by another among high ones."""

    low_slope: float
    high_slope: float
    #: Added to the score and to its complement, so that a score of 0 or 1 has a finite logit.
    resolution: float

    def apply(self, value: Any, log_keep_rate: Any, functions: MathFunctions) -> Any:
        if self.low_slope == self.high_slope and not self.resolution:
            return value * self.low_slope
        low_term, high_term = log_terms(value, self.resolution, functions)
        return low_term * self.low_slope + high_term * self.high_slope


@dataclass(frozen=True)
class ShiftLogit:
    """Add an intercept and a multiple of the log keep rate. This is what undoes the sampling."""

    intercept: float
    keep_rate_slope: float

    def apply(self, value: Any, log_keep_rate: Any, functions: MathFunctions) -> Any:
        return value + (log_keep_rate * self.keep_rate_slope + self.intercept)


@dataclass(frozen=True)
class Sigmoid:
    """Turn the logit into a probability."""

    def apply(self, value: Any, log_keep_rate: Any, functions: MathFunctions) -> Any:
        return functions.sigmoid(value)


@dataclass(frozen=True)
class Exponential:
    """Turn the logarithm of a rate into the rate."""

    def apply(self, value: Any, log_keep_rate: Any, functions: MathFunctions) -> Any:
        return functions.exp(value)


@dataclass(frozen=True)
class Interpolate:
    """Turn the logit into a probability by the rising line of an isotonic regression."""

    knots: tuple[float, ...]
    probabilities: tuple[float, ...]

    def apply(self, value: Any, log_keep_rate: Any, functions: MathFunctions) -> Any:
        return functions.interpolate(value, self.knots, self.probabilities)


#: A curve's last step gives a probability, and each one before it a logit. In a curve for
#: counts, those are a rate and its logarithm.
CurveStep = ScaleLogit | ShiftLogit | Sigmoid | Exponential | Interpolate
