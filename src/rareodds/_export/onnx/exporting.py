"""The door to the ONNX export, which opens without the onnx library."""

from importlib.util import find_spec
from typing import Any

from rareodds._core.errors import InputError
from rareodds._models.views import Estimator, model_of


class MissingExtra(InputError, ImportError):
    """An optional library is not installed."""


def to_onnx(model: Any) -> bytes:
    """Write the encodings, the learner, the curve and the threshold as one ONNX graph.

    Each column is an input under its own name, of shape [N, 1]. A number is a double, with NaN for
    a gap. A category is a string, empty for a gap. A date is its seconds since 1970 in UTC as an
    int64, with the lowest one for a gap. The outputs are `probability`, and `flagged` as 1 or 0.

    Parameters
    ----------
    model : fitted classifier or Calibrator
        Whatever `save` takes, but for LightGBM's linear trees.
    """
    if not isinstance(model, Estimator):
        raise InputError(
            f"A {type(model).__name__} can't be written as ONNX.",
            "Pass a fitted DownsampledClassifier, built-in learner or Calibrator.",
        )
    if find_spec("onnx") is None:
        raise MissingExtra(
            "The onnx library is not installed.", 'Run: pip install "rareodds[onnx]"'
        )
    from rareodds._export.onnx.scoring import onnx_model

    return bytes(onnx_model(model_of(model)).SerializeToString())
