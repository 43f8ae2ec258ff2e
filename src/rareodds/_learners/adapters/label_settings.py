"""An estimator's settings that name the user's labels, restated for the labels 0 and 1.

Libraries sort labels in ways of their own, so an estimator learns the first of the model's classes
as 0 and the second as 1. Those numbers are the classes' codes.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from rareodds._core.label_counts import label_key
from rareodds._core.spelling import number_in
from rareodds._support.errors import InputError, python_value, quoted_list
from rareodds._support.types import Array

# These may be dicts whose keys are labels.
_BY_LABEL = ("class_weight", "class_weights", "sampling_strategy")
# These may be one label.
_ONE_LABEL = ("pos_label", "constant", "outlier_label")
#: These hold the settings that a search tries.
GRIDS = ("param_grid", "param_distributions", "search_spaces")
# These may be the user's own code, which is handed the labels.
_CODE = ("scoring", "sampling_strategy")
# These have always handed codes to the estimators inside them, whose settings may so name codes.
# They go by name, since importing them would add a tenth of a second to every fit.
_CODING_WRAPPERS = (
    "BaggingClassifier",
    "OneVsOneClassifier",
    "OneVsRestClassifier",
    "StackingClassifier",
    "VotingClassifier",
)
# A direction in CatBoost's text for monotone constraints, such as "(1,0,-1)" or "age:1,2:-1".
_DIRECTION = re.compile(r"(?<![\w-])-?1(?=\s*(?:[,)]|$))")


def is_instance_by_name(instance: Any, class_name: str) -> bool:
    """Tell an instance of another library's class, without importing that library."""
    return any(base.__name__ == class_name for base in type(instance).__mro__)


def targets_for(estimator: Any, classes: Array, codes: Array) -> Array:
    """Return the labels to fit an estimator on, and restate its settings for them in place."""
    parts = list(estimators_in(estimator))
    # XGBoost takes nothing but codes, so whatever holds one may have been written for them.
    holds_xgboost = any(is_instance_by_name(part, "XGBClassifier") for part in parts)
    if not holds_xgboost and any(_needs_users_labels(part, classes) for part in parts):
        return np.asarray(classes[codes])
    _Restater(classes, may_name_codes=holds_xgboost).restate(estimator)
    return codes


def _needs_users_labels(estimator: Any, classes: Array) -> bool:
    """Whether it may know the labels in a way that can't be restated."""
    if isinstance(estimator, FrozenEstimator):
        return bool(is_classifier(estimator))
    params = estimator.get_params(deep=False)
    scoring = params.get("scoring")
    scorers = list(scoring.values()) if isinstance(scoring, Mapping) else []
    if any(map(callable, [*scorers, *map(params.get, _CODE)])):
        return True
    # Scorers such as "f1" judge the label 1, which as the first class would lose that name.
    return scoring not in (None, "loss") and python_value(classes[0]) == 1


def estimators_in(value: Any) -> Iterator[Any]:
    """Yield an estimator and all those that its settings hold, at any depth."""
    for estimator in _outermost_estimators(value):
        yield estimator
        if not isinstance(estimator, FrozenEstimator):
            yield from estimators_in(estimator.get_params(deep=False))


def _outermost_estimators(value: Any) -> Iterator[Any]:
    """Yield the value if it is an estimator, and else the estimators in its lists and dicts."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _outermost_estimators(item)


@dataclass(frozen=True)
class _Restater:
    """Restates settings for the codes of these classes."""

    classes: Array
    #: Whether a setting that names only 0 and 1 means the codes already.
    may_name_codes: bool

    def restate(self, estimator: Any) -> None:
        """Change an estimator in place, and all those that it holds."""
        if isinstance(estimator, FrozenEstimator):
            return
        params = estimator.get_params(deep=False)
        changes = {}
        for name, value in params.items():
            if name in GRIDS:
                restated = self._grid(value, estimator.estimator)
            else:
                restated = self.setting(name, value, estimator)
            if restated is not value:
                changes[name] = restated
        if changes:
            estimator.set_params(**changes)
        for inner in _outermost_estimators(params):
            self.inside(estimator).restate(inner)

    def inside(self, estimator: Any) -> "_Restater":
        """Return the restater for the estimators that this one holds."""
        if any(is_instance_by_name(estimator, name) for name in _CODING_WRAPPERS):
            return replace(self, may_name_codes=True)
        return self

    def _grid(self, grid: Any, searched: Any) -> Any:
        """Restate a dict of the values to try for each setting, or a list of such dicts."""
        if isinstance(grid, list | tuple):
            return [self._grid(one, searched) for one in grid]
        if not isinstance(grid, Mapping):
            return grid
        restated = dict(grid)
        for path, values in grid.items():
            if not isinstance(values, list | tuple | np.ndarray):
                continue
            *steps, name = path.split("__")
            restater, owner = self, searched
            for step in steps:
                restater = restater.inside(owner)
                owner = owner.get_params().get(step) if hasattr(owner, "get_params") else None
            restated[path] = [restater.setting(name, value, owner) for value in values]
        return restated

    def setting(self, name: str, value: Any, owner: Any) -> Any:
        """Return the value that means for codes what this one means for labels."""
        if value is None:
            return value
        if name in _BY_LABEL and isinstance(value, Mapping):
            return self._by_code(name, value)
        if name in _ONE_LABEL and is_classifier(owner):
            code = self._code(value)
            is_code_already = self.may_name_codes and value in (0, 1)
            return value if code is None or is_code_already else code
        if is_instance_by_name(owner, "CatBoostClassifier"):
            return self._catboost_setting(name, value, owner)
        return value

    def _by_code(self, name: str, by_label: Mapping[Any, Any]) -> dict[int, Any]:
        """Return the dict with codes for keys, in their order, which CatBoost goes by."""
        if self.may_name_codes and set(by_label) <= {0, 1}:
            return dict(sorted(by_label.items()))
        by_code = {self._code(label): value for label, value in by_label.items()}
        # As in scikit-learn, a further key does no harm if both classes are named.
        if None in by_code and not {0, 1} <= by_code.keys():
            raise self._unknown_labels(name, by_label)
        return {code: by_code[code] for code in (0, 1) if code in by_code}

    def _catboost_setting(self, name: str, value: Any, catboost: Any) -> Any:
        """Restate a setting that goes by CatBoost's own order of the classes."""
        is_reversed = self._is_reversed_by(catboost)
        if name == "class_names":
            return [0, 1]
        if name == "target_border":
            return 0.5
        if not is_reversed:
            return value
        if name == "class_weights":
            return list(value)[::-1]
        if name == "scale_pos_weight":
            return 1 / value
        if name == "monotone_constraints":
            return _opposite_directions(value)
        return value

    def _is_reversed_by(self, catboost: Any) -> bool:
        """Whether CatBoost, given the user's labels, would take the first class for its second."""
        class_names = catboost.get_params().get("class_names")
        if self.may_name_codes and (class_names is None or set(class_names) == {0, 1}):
            return class_names is not None and bool(class_names[0] == 1)
        if class_names is not None:
            codes = [self._code(label) for label in class_names]
            if set(codes) != {0, 1}:
                raise self._unknown_labels("class_names", class_names)
            return codes[0] == 1
        # It sorts text that spells numbers by value, so that "-1" comes before "+1".
        first, second = (number_in(str(label)) for label in self.classes)
        return first is not None and second is not None and first > second

    def _code(self, label: Any) -> int | None:
        keys = [label_key(known) for known in self.classes]
        return keys.index(label_key(label)) if label_key(label) in keys else None

    def _unknown_labels(self, name: str, labels: Any) -> InputError:
        return InputError(
            f"The estimator's {name} names {quoted_list(labels)}, but the labels are "
            f"{quoted_list(self.classes)}.",
            f"Name those labels in {name}.",
        )


def _opposite_directions(constraints: Any) -> Any:
    """Reverse CatBoost's monotone constraints, which are text, a dict or a list."""
    if isinstance(constraints, str):
        return _DIRECTION.sub(lambda direction: str(-int(direction[0])), constraints)
    if isinstance(constraints, Mapping):
        return {column: -direction for column, direction in constraints.items()}
    return [-direction for direction in constraints]
