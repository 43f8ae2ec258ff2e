"""An estimator's class and parameters, as the model file holds them."""

import datetime as dt
from typing import Any

from rareodds._core.errors import InputError, plain
from rareodds._core.rules import Rule, rule_from_dict, rule_to_dict
from rareodds._export.archive import Document
from rareodds._learners.boosted import BoostedTrees
from rareodds._learners.forest import Forest
from rareodds._learners.lightgbm import LightGBMLearner
from rareodds._learners.logistic import Logistic
from rareodds._learners.scikit_margins import last_step
from rareodds._models.calibrator import Calibrator
from rareodds._models.classifier import DownsampledClassifier

_OURS = {
    kind.__name__: kind
    for kind in (DownsampledClassifier, Calibrator, BoostedTrees, Forest, Logistic)
}
LIGHTGBM = "LGBMClassifier"


def describe(estimator: Any) -> Document:
    """An estimator's class, and the parameters that JSON can hold; a splitter is left out."""
    kind = next((name for name, kind in _OURS.items() if isinstance(estimator, kind)), None)
    kind = LIGHTGBM if LightGBMLearner.accepts(estimator) else kind
    if kind is None:
        raise unsaveable(estimator)
    params: Document = {}
    for name, value in estimator.get_params(deep=False).items():
        if name == "monotonic_cst" and hasattr(value, "to_dict"):
            value = value.to_dict()
        value = value.tolist() if hasattr(value, "tolist") else value
        if name == "estimator" and value is not None:
            params[name] = describe(value)
        elif isinstance(value, Rule):
            params[name] = rule_to_dict(value)
        elif isinstance(value, dt.timedelta):
            params[name] = f"{value.total_seconds():f}s"
        elif (name == "monotonic_cst" and isinstance(value, dict)) or all(
            isinstance(plain(v), str | int | float | None)
            for v in (value if isinstance(value, list | tuple) else [value])
        ):
            params[name] = value
    return {"kind": kind, "parameters": params}


def rebuild(document: Document) -> Any:
    """The unfitted estimator that `describe` described."""
    params = dict(document["parameters"])
    if params.get("estimator") is not None:
        params["estimator"] = rebuild(params["estimator"])
    if isinstance(params.get("threshold"), dict):
        params["threshold"] = rule_from_dict(params["threshold"])
    if document["kind"] == LIGHTGBM:
        from lightgbm import LGBMClassifier

        return LGBMClassifier(**params)
    estimator = _OURS[document["kind"]]()
    known = estimator.get_params(deep=False)
    return estimator.set_params(**{name: params[name] for name in known if name in params})


def unsaveable(estimator: Any) -> InputError:
    """Describe an estimator that only its own code can run."""
    name = type(estimator).__name__
    inside = f" of {type(last_step(estimator)).__name__}" if name == "Pipeline" else ""
    return InputError(
        f"A {name}{inside} can't be saved in a model file, which holds no code.",
        "Keep the fitted model with joblib.dump, or use BoostedTrees, Forest, Logistic or "
        "LGBMClassifier inside a DownsampledClassifier.",
    )
