"""The calibration curve, as the model file holds it."""

from itertools import pairwise
from typing import Literal, Self, cast

from msgspec import Struct, field

from rareodds._core.calibration.curve import Curve, RateCurve
from rareodds._export.model_file.json_values import Number, Positive, Probability

CurveMethod = Literal["formula", "platt", "beta", "isotonic"]
RateCurveMethod = Literal["formula", "line"]


class StoredCurve(Struct):
    """The coefficients of a `Curve`, and any isotonic knots."""

    method: CurveMethod
    a: Positive
    b: Positive
    c: Number
    d: Number
    resolution: Probability
    knots: tuple[float, ...]
    knot_probabilities: tuple[Probability, ...] = field(name="levels")

    @classmethod
    def of(cls, curve: Curve) -> Self:
        return cls(
            method=cast(CurveMethod, curve.method),
            a=curve.a,
            b=curve.b,
            c=curve.c,
            d=curve.d,
            resolution=curve.resolution,
            knots=curve.knots,
            knot_probabilities=curve.knot_probabilities,
        )

    def to_curve(self) -> Curve:
        if not all(lower < upper for lower, upper in pairwise(self.knots)):
            raise ValueError("the curve's knots don't rise")
        if len(self.knots) != len(self.knot_probabilities):
            raise ValueError("the curve's knots don't each have a probability")
        return Curve(
            method=self.method,
            a=self.a,
            b=self.b,
            c=self.c,
            d=self.d,
            resolution=self.resolution,
            knots=self.knots,
            knot_probabilities=self.knot_probabilities,
        )


class StoredRateCurve(Struct):
    """The coefficients of a `RateCurve`."""

    method: RateCurveMethod
    a: Positive
    c: Number

    @classmethod
    def of(cls, curve: Curve) -> Self:
        return cls(method=cast(RateCurveMethod, curve.method), a=curve.a, c=curve.c)

    def to_curve(self) -> RateCurve:
        return RateCurve(method=self.method, a=self.a, b=self.a, c=self.c)
