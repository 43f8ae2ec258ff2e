"""The functions that a calibration curve needs, as ONNX operators."""

from collections.abc import Sequence

import numpy as np

from rareodds._export.onnx.graph import Tensor


class OnnxFunctions:
    """The `MathFunctions` for the tensors of a graph."""

    def log(self, x: Tensor) -> Tensor:
        return x.op("Log")

    def exp(self, x: Tensor) -> Tensor:
        return x.op("Exp")

    def sigmoid(self, x: Tensor) -> Tensor:
        # It is written out, since a runtime's own Sigmoid may be an approximation.
        return ((-x).op("Exp") + 1.0).op("Reciprocal")

    def log_sigmoids(self, x: Tensor) -> tuple[Tensor, Tensor]:
        shared = ((-x.op("Abs")).op("Exp") + 1.0).op("Log")
        return x.op("Min", 0.0) - shared, x.op("Max", 0.0) + shared

    def interpolate(self, x: Tensor, knots: Sequence[float], heights: Sequence[float]) -> Tensor:
        clipped = x.op("Max", knots[0]).op("Min", knots[-1])
        knots_reached = clipped.op("GreaterOrEqual", np.array([knots])).integers()
        knot_below = knots_reached.op("ReduceSum", [1]) - 1
        # From the last knot on, the line is flat.
        slopes = np.append(np.diff(heights) / np.diff(knots), 0.0)
        rise = knot_below.look_up(slopes) * (clipped - knot_below.look_up(knots))
        return rise + knot_below.look_up(heights)


ONNX = OnnxFunctions()
