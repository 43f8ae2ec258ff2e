"""scikit-learn's conventions, as this package's estimators follow them."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from rareodds._core.labels import IF_COUNTS, count_labels, look_like_counts
from rareodds._features.frames import InputColumns
from rareodds._support.errors import InputError, display_name, python_value, quoted_list


def single_target(y: Any, estimator: Any) -> Any:
    """Return y as one column. The message for None has the words that scikit-learn expects."""
    if y is None:
        raise InputError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
        return column_or_1d(y, warn=True)
    return y


def binary_target(y: Any, estimator: Any) -> Any:
    """Return y as one column, or refuse it unless it holds two classes at most.

    The messages start with the words that scikit-learn's checks expect.
    """
    y = single_target(y, estimator)
    values, counts = count_labels(y)
    holds_floats = values.dtype.kind == "f"
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported.", "Pass real labels.")
    if holds_floats and not np.isfinite(values).all():
        raise InputError("y contains infinity.", "Pass two distinct finite labels.")
    if len(counts.spellings) <= 2:
        return y

    has_fractions = holds_floats and (values % 1 != 0).any()
    kind = "continuous" if has_fractions else "multiclass"
    labels = [counts.usual_spelling(key) for key in counts.spellings]
    likely_event = getattr(estimator, "pos_label", None)
    if likely_event is None:
        rarest = min(counts.spellings, key=counts.rows_with)
        likely_event = counts.usual_spelling(rarest)
    advice = (
        f"Mark the event first, as in y == {python_value(likely_event)!r}, and leave pos_label "
        "out. For a model of each class, use scikit-learn's OneVsRestClassifier."
    )
    raise InputError(
        "Only binary classification is supported, and "
        f"{display_name(y, 'y')} is {kind}: {quoted_list(labels)}.",
        f"{advice} {IF_COUNTS}" if look_like_counts(counts.spellings) else advice,
    )


def record_input_columns(estimator: Any, input_columns: InputColumns) -> None:
    """Set ``n_features_in_`` and ``feature_names_in_``, as far as they are known."""
    # An earlier fit may have left them.
    vars(estimator).pop("n_features_in_", None)
    vars(estimator).pop("feature_names_in_", None)
    if input_columns.names is not None:
        estimator.feature_names_in_ = np.array(input_columns.names, object)
    if input_columns.width is not None:
        estimator.n_features_in_ = input_columns.width


def check_whole_number(
    estimator: Any, parameter: str, minimum: int, also_allowed: tuple[Any, ...] = ()
) -> None:
    """Refuse a parameter that is neither a large enough integer nor among `also_allowed`."""
    value = getattr(estimator, parameter)
    if value in also_allowed:
        return
    if not isinstance(value, Integral) or int(value) < minimum:
        alternatives = "".join(f", or {allowed!r}" for allowed in also_allowed)
        raise InputError(
            f"{parameter} can't be {value!r}.",
            f"Give a whole number of {minimum} or more{alternatives}.",
        )
