"""Telling whether a user's regressor has a Poisson loss, and what to set if it has another."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from rareodds._learners.adapters.label_settings import GRIDS, is_instance_by_name
from rareodds._learners.adapters.scikit import copy_of
from rareodds._support.errors import InputError

# By the name of a class: the value that means a Poisson loss, and the parameters that may hold it.
# The first of those is the usual one, and the last that is set decides.
_LOSS_SETTINGS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "LGBMRegressor": ("poisson", ("objective", "objective_type", "app", "application", "loss")),
    "XGBRegressor": ("count:poisson", ("objective",)),
    "CatBoostRegressor": ("Poisson", ("loss_function", "objective")),
    "TweedieRegressor": (1, ("power",)),
    "HistGradientBoostingRegressor": ("poisson", ("loss",)),
    "MLPRegressor": ("poisson", ("loss",)),
    "DecisionTreeRegressor": ("poisson", ("criterion",)),
    "ForestRegressor": ("poisson", ("criterion",)),
    "GeneralizedLinearRegressorBase": ("poisson", ("family",)),
}
# These have no other loss.
_ALWAYS_POISSON = ("PoissonRegressor", "Poisson")
# A regressor of any other class is believed if one of these parameters is "poisson".
_USUAL_LOSS_PARAMS = ("loss", "criterion", "objective", "family")
_LOSS_PARAMS = {"link", *(name for _, names in _LOSS_SETTINGS.values() for name in names)}

_OTHER_REGRESSORS = (
    'Use BoostedTrees, Poisson, or a regressor such as LGBMRegressor(objective="poisson").'
)


def refusal_of_loss(estimator: Any) -> InputError | None:
    """Return the error for a regressor that would not learn a rate by a Poisson loss, or None."""
    if isinstance(estimator, Pipeline):
        return refusal_of_loss(estimator[-1])
    parts = _regressors_inside(estimator)
    if parts is None:
        return _refusal_of_single(estimator)
    for part in parts:
        if is_instance_by_name(part[-1] if isinstance(part, Pipeline) else part, "Poisson"):
            return InputError(
                f"{type(estimator).__name__} can't hand the exposure on to Poisson.",
                "Put the DownsampledRegressor inside it instead. A search then names a parameter "
                "as in estimator__l2_regularization.",
            )
        if refusal := refusal_of_loss(part):
            return refusal
    return None


def is_search(estimator: Any) -> bool:
    """Whether it chooses the parameters of the estimator inside it."""
    return any(hasattr(estimator, name) for name in GRIDS)


def _regressors_inside(estimator: Any) -> list[Any] | None:
    """Return all that a search, a vote or a bag may fit. It is None for any other estimator."""
    if is_search(estimator):
        return list(_candidates(estimator))
    if is_instance_by_name(estimator, "VotingRegressor"):
        return [inner for _, inner in estimator.estimators if hasattr(inner, "fit")]
    if is_instance_by_name(estimator, "BaggingRegressor") and estimator.estimator is not None:
        return [estimator.estimator]
    return None


def _candidates(search: Any) -> Iterator[Any]:
    """Yield the searched estimator with each loss, and each step, that the search may give it."""
    grids = next(getattr(search, name) for name in GRIDS if hasattr(search, name))
    for grid in [grids] if isinstance(grids, Mapping) else grids:
        choices = {
            path: list(values) if isinstance(values, list | tuple | np.ndarray) else [values]
            for path, values in grid.items()
        }
        deciding = {
            path: values
            for path, values in choices.items()
            if path.split("__")[-1] in _LOSS_PARAMS or any(hasattr(one, "fit") for one in values)
        }
        for params in ParameterGrid(deciding):
            fresh = {
                path: copy_of(value) if hasattr(value, "fit") else value
                for path, value in params.items()
            }
            yield copy_of(search.estimator).set_params(**fresh)


def _refusal_of_single(estimator: Any) -> InputError | None:
    name, params = type(estimator).__name__, estimator.get_params(deep=False)
    if any(is_instance_by_name(estimator, class_name) for class_name in _ALWAYS_POISSON):
        return None
    for class_name, (wanted, parameters) in _LOSS_SETTINGS.items():
        if is_instance_by_name(estimator, class_name):
            return _refusal_of_setting(name, params, wanted, parameters)
    if any(params.get(parameter) == "poisson" for parameter in _USUAL_LOSS_PARAMS):
        return None
    return InputError(f"{name} has no Poisson loss, which counts need.", _OTHER_REGRESSORS)


def _refusal_of_setting(
    name: str, params: dict[str, Any], wanted: Any, parameters: tuple[str, ...]
) -> InputError | None:
    given = [parameter for parameter in parameters if params.get(parameter) is not None]
    parameter = given[-1] if given else parameters[0]
    value = params.get(parameter)
    # glum also takes its family as an object, which has the power of a Tweedie distribution.
    if value != wanted and getattr(value, "power", None) != 1:
        its_loss = "its default loss" if value is None else f"{parameter}={_as_code(value)}"
        return InputError(
            f"{name} has {its_loss}, and counts need a Poisson loss.",
            f"Set {parameter}={_as_code(wanted)}.",
        )
    link = params.get("link", "log")
    if link not in ("auto", "log") and not is_instance_by_name(link, "LogLink"):
        return InputError(
            f"{name} has link={_as_code(link)}, under which a rate may be negative.",
            'Set link="log".',
        )
    return None


def _as_code(value: Any) -> str:
    return f'"{value}"' if isinstance(value, str) else repr(value)
