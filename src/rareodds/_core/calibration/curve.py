"""The calibration curve: from a model's scores to the population's probabilities or rates."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, logit

from rareodds._core.calibration.steps import (
    NUMPY,
    CurveStep,
    Exponential,
    Interpolate,
    MathFunctions,
    ScaleLogit,
    ShiftLogit,
    Sigmoid,
)
from rareodds._support.pickling import Picklable
from rareodds._support.types import Floats, Rate

METHODS = ("auto", "formula", "platt", "beta", "isotonic")

#: A logit beyond this is a probability within 1e-17 of 0 or 1, so it stands in for infinity.
LARGEST_LOGIT = 40.0
# So many bisections narrow the range of logits to less than a double's precision.
_BISECTIONS = 60


@dataclass(frozen=True)
class Curve(Picklable):
    """``logit p = c + a·log(s + ε) - b·log(1 - s + ε) + d·log(keep rate)``, with ε the resolution.

    Here s is the score on the sampled scale, and the defaults are the formula. An isotonic curve
    then maps that logit to a probability by straight lines between its knots, and is flat outside
    them.
    """

    method: str = "formula"
    a: float = 1.0
    b: float = 1.0
    c: float = 0.0
    d: float = 1.0
    resolution: float = 0.0
    knots: tuple[float, ...] = ()
    knot_probabilities: tuple[float, ...] = ()

    @cached_property
    def steps(self) -> tuple[CurveStep, ...]:
        """The curve as the steps that arrays, records, contributions, SQL and ONNX all take."""
        to_probability: CurveStep = Sigmoid()
        if self.knots:
            to_probability = Interpolate(self.knots, self.knot_probabilities)
        return (
            ScaleLogit(self.a, self.b, self.resolution),
            ShiftLogit(self.c, self.d),
            to_probability,
        )

    def apply(self, margin: Any, log_keep_rate: Any, functions: MathFunctions) -> Any:
        """The population's probabilities, in whatever kind of value `functions` works on."""
        value = margin
        for step in self.steps:
            value = step.apply(value, log_keep_rate, functions)
        return value

    def __call__(self, margin: Floats, log_keep_rate: Rate) -> Floats:
        """The population's probabilities for an array of margins, or for one number."""
        p: Floats = self.apply(margin, log_keep_rate, NUMPY)
        return p

    def logits(self, margin: Floats, log_keep_rate: Rate) -> Floats:
        """The value before the last step. Margins and results may be infinite."""
        value = margin
        for step in self.steps[:-1]:
            value = step.apply(value, log_keep_rate, NUMPY)
        return value

    def to_dict(self) -> dict[str, Any]:
        """The curve under the keys that the manual documents."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values["levels"] = values.pop("knot_probabilities")
        return values

    def invert(self, p: Floats, log_keep_rate: float) -> Floats:
        """The lowest sampled-scale scores that reach these probabilities."""
        low = np.full(len(p), -LARGEST_LOGIT)
        high = np.full(len(p), LARGEST_LOGIT)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            reached = self(middle, log_keep_rate) >= p
            low = np.where(reached, low, middle)
            high = np.where(reached, middle, high)
        return np.asarray(expit(high))

    def shifted(self, shift: float) -> "Curve":
        """The curve whose probabilities have this much added to their logit."""
        if not self.knots:
            return self.stretched(1.0, shift)
        probabilities = expit(logit(self.knot_probabilities) + shift)
        return replace(self, knot_probabilities=tuple(probabilities.tolist()))

    def stretched(self, slope: float, shift: float) -> "Curve":
        """The curve whose logit is `slope` times this one's, plus `shift`."""
        return replace(
            self, a=slope * self.a, b=slope * self.b, c=slope * self.c + shift, d=slope * self.d
        )


@dataclass(frozen=True)
class RateCurve(Curve):
    """``log rate = c + a·margin``. The two slopes are equal, and the keep rate has no term.

    A learner of counts gives the population's log rate itself, so the defaults change nothing.
    """

    d: float = 0.0

    @cached_property
    def steps(self) -> tuple[CurveStep, ...]:
        return ScaleLogit(self.a, self.a, 0.0), ShiftLogit(self.c, 0.0), Exponential()
