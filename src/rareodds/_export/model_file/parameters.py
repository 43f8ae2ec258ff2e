"""An estimator's class and parameters, to and from the form in which the model file holds them."""

import datetime as dt
from typing import Any

from msgspec import convert

from rareodds._core.thresholds.reading import rule_from_dict, rule_to_dict
from rareodds._core.thresholds.rules import Rule
from rareodds._export.model_file.stored_learner import StoredEstimator
from rareodds._learners.adapters.fitted_estimators import last_step
from rareodds._learners.adapters.label_settings import is_instance_by_name
from rareodds._learners.builtin.blend.estimator import Blend
from rareodds._learners.builtin.boosted import BoostedTrees
from rareodds._learners.builtin.forest import Forest
from rareodds._learners.builtin.logistic import Logistic
from rareodds._learners.builtin.poisson import Poisson
from rareodds._models.estimators.calibrator import Calibrator
from rareodds._models.estimators.classifier import DownsampledClassifier
from rareodds._models.estimators.regressor import DownsampledRegressor
from rareodds._support.errors import InputError, python_value

# The estimators of rareodds, by the `kind` under which the file holds them.
_CLASSES = {
    "DownsampledClassifier": DownsampledClassifier,
    "DownsampledRegressor": DownsampledRegressor,
    "Calibrator": Calibrator,
    "Blend": Blend,
    "BoostedTrees": BoostedTrees,
    "Forest": Forest,
    "Logistic": Logistic,
    "Poisson": Poisson,
}
#: The other estimators that the file can hold. Each `kind` is the name of a class of LightGBM's.
LIGHTGBM = ("LGBMClassifier", "LGBMRegressor")


def describe(estimator: Any) -> StoredEstimator:
    """Return an estimator's class, and those of its parameters that JSON can hold.

    Any other parameter, such as a splitter, is left out, and so loads as its default.
    """
    kind = _kind_of(estimator)
    parameters: dict[str, Any] = {}
    for name, value in estimator.get_params(deep=False).items():
        if name == "monotonic_cst" and hasattr(value, "to_dict"):
            # A pandas Series of constraints, whose index names the columns.
            value = value.to_dict()
        if hasattr(value, "tolist"):
            value = value.tolist()

        is_constraints_by_column = name == "monotonic_cst" and isinstance(value, dict)
        if name == "estimator" and value is not None:
            parameters[name] = describe(value)
        elif isinstance(value, Rule):
            parameters[name] = rule_to_dict(value)
        elif isinstance(value, dt.timedelta):
            parameters[name] = f"{value.total_seconds():f}s"
        elif is_constraints_by_column or _is_plain(value):
            parameters[name] = value
    return StoredEstimator(kind=kind, parameters=parameters)


def rebuild(stored: StoredEstimator) -> Any:
    """Return the unfitted estimator that `describe` described."""
    parameters = dict(stored.parameters)
    if parameters.get("estimator") is not None:
        parameters["estimator"] = rebuild(convert(parameters["estimator"], StoredEstimator))
    if isinstance(parameters.get("threshold"), dict):
        parameters["threshold"] = rule_from_dict(parameters["threshold"])
    if stored.kind in LIGHTGBM:
        import lightgbm

        return getattr(lightgbm, stored.kind)(**parameters)

    estimator = _CLASSES[stored.kind]()
    # A parameter that only a later release knows is ignored.
    names = [name for name in estimator.get_params(deep=False) if name in parameters]
    return estimator.set_params(**{name: parameters[name] for name in names})


def unsaveable(estimator: Any) -> InputError:
    """Return the error for an estimator that only its own code can run."""
    name = type(estimator).__name__
    if name == "Pipeline":
        name = f"Pipeline of {type(last_step(estimator)).__name__}"
    return InputError(
        f"A {name} can't be saved in a model file, which holds no code.",
        "Keep the fitted model with joblib.dump, or use a built-in learner or LightGBM's boosting "
        "inside a DownsampledClassifier or a DownsampledRegressor.",
    )


def _kind_of(estimator: Any) -> str:
    for kind in LIGHTGBM:
        if is_instance_by_name(estimator, kind):
            return kind
    for kind, estimator_class in _CLASSES.items():
        if isinstance(estimator, estimator_class):
            return kind
    raise unsaveable(estimator)


def _is_plain(value: Any) -> bool:
    """Whether a value is text, a number or None, or a list of those."""
    items = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(python_value(item), str | int | float | None) for item in items)
