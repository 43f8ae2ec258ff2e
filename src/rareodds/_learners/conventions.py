"""scikit-learn's conventions, as this package's estimators follow them."""

from collections import Counter
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from rareodds._core.errors import InputError, called, listed, plain
from rareodds._core.labels import label_array
from rareodds._features.frames import Header


def binary_target(y: Any, owner: Any) -> Any:
    """Refuse a target that is no pair of classes, in the words that scikit-learn expects."""
    if y is None:
        raise InputError(
            f"{type(owner).__name__} requires y to be passed, but the target y is None."
        )
    if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
        y = column_or_1d(y, warn=True)
    values = label_array(y)
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported.", "Pass real labels.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError("y contains infinity.", "Pass two distinct finite labels.")
    rest = values[values != values[0]] if len(values) else values
    if len(rest) and (rest != rest[0]).any():
        continuous = values.dtype.kind == "f" and (values % 1 != 0).any()
        counts = Counter(values[:100_000].tolist())
        event = getattr(owner, "pos_label", None)
        event = counts.most_common()[-1][0] if event is None else plain(event)
        kind = "continuous" if continuous else "multiclass"
        raise InputError(
            "Only binary classification is supported, and "
            f"{called(y, 'y')} is {kind}: {listed(list(counts))}.",
            f"Mark the event first, as in y == {event!r}, and leave pos_label out. For a model of "
            "each class, use scikit-learn's OneVsRestClassifier.",
        )
    return y


def record_header(estimator: Any, header: Header) -> None:
    """Set ``n_features_in_`` and ``feature_names_in_`` as far as they are known."""
    vars(estimator).pop("n_features_in_", None)
    vars(estimator).pop("feature_names_in_", None)
    if header.names is not None:
        estimator.feature_names_in_ = np.array(header.names, object)
    if header.width is not None:
        estimator.n_features_in_ = header.width


def whole_number(estimator: Any, name: str, least: int, *others: Any) -> None:
    """Refuse a parameter that is neither a large enough integer nor one of `others`."""
    value = getattr(estimator, name)
    if value not in others and not (isinstance(value, Integral) and int(value) >= least):
        also = "".join(f", or {other!r}" for other in others)
        raise InputError(
            f"{name} can't be {value!r}.", f"Give a whole number of {least} or more{also}."
        )
