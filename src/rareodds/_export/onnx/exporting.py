"""The entry point of the ONNX export. It can be imported without the onnx library."""

from importlib.util import find_spec
from typing import Any

from rareodds._export.outputs import ExposureArgument
from rareodds._models.estimators.base import Estimator, model_of
from rareodds._support.errors import InputError


class MissingExtra(InputError, ImportError):
    """An optional library is not installed."""


def to_onnx(model: Any, *, exposure: ExposureArgument = None) -> bytes:
    """Write the encodings, the learner, the curve and the threshold as one ONNX graph.

    Each column is an input under its own name, of shape [N, 1]:

    - A number is a double, with NaN for a missing value.
    - A category is a string, which is empty for a missing value.
    - A date is its seconds since 1970 in UTC as an int64, with the lowest one for a missing value.
    - A date that training had as a number, such as 20200929, is that number as a double.

    The outputs are `probability`, and `flagged` as 1 or 0. A count model has `rate` in their
    place, and `expected` if it has an exposure.

    Parameters
    ----------
    model : fitted estimator
        Whatever `save` takes, but for LightGBM's linear trees.
    exposure : str or float, optional
        For a count model, the name of the input of exposures, or one number for all rows. By
        default it is the column that the model was fitted with, if that had a name. With "none"
        the graph gives only `rate`. A missing or negative exposure gives NaN in `expected`.

    Returns
    -------
    bytes
        The contents of an ``.onnx`` file.

    Examples
    --------
    >>> import onnx
    >>> import rareodds as ro
    >>> model = ro.Calibrator("formula").fit(
    ...     [0.9, 0.7, 0.6, 0.2], [1, 0, 1, 0], trained_keep_rate=0.1
    ... )
    >>> graph = onnx.load_from_string(ro.to_onnx(model)).graph
    >>> [value.name for value in graph.input], [value.name for value in graph.output]
    (['score'], ['probability', 'flagged'])
    """
    if not isinstance(model, Estimator):
        raise InputError(
            f"A {type(model).__name__} can't be written as ONNX.",
            "Pass a fitted DownsampledClassifier, DownsampledRegressor, built-in learner or "
            "Calibrator.",
        )
    if find_spec("onnx") is None:
        raise MissingExtra(
            "The onnx library is not installed.", 'Run: pip install "rareodds[onnx]"'
        )
    from rareodds._export.onnx.scoring import onnx_model

    return bytes(onnx_model(model_of(model), exposure).SerializeToString())
