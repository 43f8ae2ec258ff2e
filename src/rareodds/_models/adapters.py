"""Training and scoring other people's classifiers, each in the way that it asks for."""

import inspect
import re
from dataclasses import dataclass, replace
from typing import Any

import lightgbm as lgb
import numpy as np
import sklearn
from scipy.special import logit
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from rareodds._core.errors import InputError
from rareodds._core.types import Array, Floats, Ints
from rareodds._models import tables
from rareodds._models.learner import TreeLearner
from rareodds._models.trees import count_threads

# LightGBM has several names for each of these.
_EARLY_STOPPING = (
    "early_stopping_rounds",
    "early_stopping_round",
    "early_stopping",
    "n_iter_no_change",
)
_ROUNDS = re.compile(
    r"n_estimators|num_(iteration|tree|round)s?|n_iter|max_iter|nrounds|num_boost_round"
)


def last_step(estimator: Any) -> Any:
    """The classifier at the end of any Pipelines."""
    return last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def is_lightgbm(estimator: Any) -> bool:
    """Whether this is LightGBM's own classifier."""
    return isinstance(estimator, lgb.LGBMClassifier)


def is_xgboost(estimator: Any) -> bool:
    """Whether this is XGBoost's own classifier, without importing XGBoost."""
    return any(kind.__name__ == "XGBClassifier" for kind in type(estimator).__mro__)


def prepare(estimator: Any, seed: int, n_jobs: int | None) -> Any:
    """A fresh copy to train, with our seed and threads wherever it has none of its own."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise InputError(
            f"The estimator is {estimator!r}, which is no scikit-learn estimator.",
            "Pass an instance, such as BoostedTrees() or LogisticRegression().",
        )
    final = last_step(estimator)
    if isinstance(final, FrozenEstimator) or _is_fitted(final):
        raise InputError(
            "The estimator is frozen or already fitted, so sampling would train nothing.",
            "To correct a trained model's scores use rareodds.Calibrator. To train it anew, pass "
            "sklearn.base.clone of the plain estimator.",
        )
    if not is_classifier(estimator):
        raise InputError(f"{type(final).__name__} is not a classifier.", "Pass a classifier.")
    if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "decision_function"):
        raise InputError(
            f"{type(final).__name__} gives no scores.",
            "Pass a classifier with predict_proba or decision_function.",
        )
    copy = clone(estimator)
    unset = [name for name, value in copy.get_params().items() if value is None]
    copy.set_params(**{name: seed for name in unset if name.split("__")[-1] == "random_state"})
    final = last_step(copy)
    if isinstance(final, TreeLearner) and final.n_jobs is None:
        final.set_params(n_jobs=n_jobs)
    if is_lightgbm(final) and not {"verbose", "verbosity"} & set(final.get_params()):
        final.set_params(verbosity=-1)
    return copy


def _is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        return False
    return hasattr(estimator, "classes_")


def takes_offsets(estimator: Any) -> bool:
    """Whether this is a booster of the plain log loss, whose trees add up to a logit."""
    params = estimator.get_params()
    if is_lightgbm(estimator):
        kinds = {params.get(name) for name in ("boosting_type", "boosting", "boost")}
        plain = params.get("objective") in (None, "binary") and params.get("sigmoid", 1) == 1
        return plain and not kinds & {"rf", "random_forest"}
    if is_xgboost(estimator):
        forest = "XGBRF" in type(estimator).__name__
        return params.get("objective") == "binary:logistic" and not forest
    return False


def stops_early(estimator: Any) -> list[str]:
    """The parameters by which a LightGBM or XGBoost classifier asks for validation rows."""
    final = last_step(estimator)
    if not (is_lightgbm(final) or is_xgboost(final)):
        return []
    params = final.get_params()
    by_callback = any(type(c).__name__ == "EarlyStopping" for c in params.get("callbacks") or ())
    return [name for name in _EARLY_STOPPING if params.get(name)] + ["callbacks"] * by_callback


def without_early_stopping(estimator: Any, fitted: list[Any]) -> Any:
    """A copy that grows as many trees as the fitted ones found best, on average."""
    copy, names = clone(estimator), stops_early(estimator)
    if names:
        finals = [last_step(model) for model in fitted]
        best = [f.best_iteration_ if is_lightgbm(f) else f.best_iteration + 1 for f in finals]
        rounds = round(
            float(np.mean([b or f.n_estimators for b, f in zip(best, finals, strict=True)]))
        )
        counts = filter(_ROUNDS.fullmatch, last_step(copy).get_params())
        last_step(copy).set_params(**dict.fromkeys(counts, rounds), **dict.fromkeys(names))
    return copy


def takes_weights(estimator: Any) -> bool:
    """Whether `fit` can be given sample weights."""
    final = last_step(estimator)
    kinds = [parameter.kind for parameter in inspect.signature(final.fit).parameters.values()]
    return bool(has_fit_parameter(final, "sample_weight")) or inspect.Parameter.VAR_KEYWORD in kinds


@dataclass(frozen=True)
class Examples:
    """Rows as an outside classifier gets them."""

    X: Any
    labels: Array
    weight: Floats | None
    offset: Floats | None

    def take(self, index: Ints) -> "Examples":
        """Select rows."""
        weight, offset = (None if v is None else v[index] for v in (self.weight, self.offset))
        return Examples(tables.take(self.X, index), self.labels[index], weight, offset)


def fit_on(estimator: Any, train: Examples, held: Examples | None) -> Any:
    """Fit in place. `held` serves for early stopping, if the estimator asks for that."""
    held = held if stops_early(estimator) else None
    if isinstance(estimator, Pipeline):
        return _fit_pipeline(estimator, train, held)
    extra: dict[str, Any] = {} if train.weight is None else {"sample_weight": train.weight}
    lightgbm = is_lightgbm(estimator)
    if train.offset is not None:
        extra["init_score" if lightgbm else "base_margin"] = train.offset
    if held is not None:
        if has_fit_parameter(estimator, "eval_X"):
            extra.update(eval_X=held.X, eval_y=np.unique(held.labels, return_inverse=True)[1])
        else:
            extra["eval_set"] = [(held.X, held.labels)]
        if held.weight is not None:
            extra["eval_sample_weight" if lightgbm else "sample_weight_eval_set"] = [held.weight]
        if held.offset is not None:
            extra["eval_init_score" if lightgbm else "base_margin_eval_set"] = [held.offset]
        if not lightgbm:
            extra["verbose"] = False
    return estimator.fit(train.X, train.labels, **extra)


def _fit_pipeline(pipeline: Pipeline, train: Examples, held: Examples | None) -> Pipeline:
    if held is None and train.weight is None:
        return pipeline.fit(train.X, train.labels)
    if held is None and not isinstance(pipeline[-1], Pipeline):
        weights = {f"{pipeline.steps[-1][0]}__sample_weight": train.weight}
        # The weights may be of our making, so the user can't be expected to have routed them.
        with sklearn.config_context(enable_metadata_routing=False):
            return pipeline.fit(train.X, train.labels, **weights)
    # Validation rows must pass through the transformers, which Pipeline.fit would not do.
    if len(pipeline) > 1:
        head = pipeline[:-1]
        train = replace(train, X=head.fit_transform(train.X, train.labels))
        held = None if held is None else replace(held, X=head.transform(held.X))
        pipeline.steps[:-1] = head.steps
    fit_on(pipeline[-1], train, held)
    return pipeline


@dataclass(frozen=True)
class Scorer:
    """A fitted classifier, as a function from rows to the event's logit."""

    estimator: Any
    #: The position of the event among the two classes.
    index: int
    #: For a booster trained with offsets, the constant that stands in for them.
    intercept: float | None = None
    #: For a decision function, the shift and the factor that bring it near the scale of a logit.
    shift: float = 0.0
    unit: float = 1.0

    def standardised(self, X: Any) -> "Scorer":
        """Scale a decision function by its values on some rows: each fit has a scale of its own."""
        if self.gives_probabilities:
            return self
        margin = self.margin(X)
        centre, spread = float(margin.mean()), float(margin.std())
        return replace(self, shift=-centre, unit=2 / spread if spread > 1e-9 * abs(centre) else 1.0)

    @property
    def gives_probabilities(self) -> bool:
        """Whether the estimator has probabilities of its own."""
        return hasattr(self.estimator, "predict_proba")

    @property
    def bounded(self) -> bool:
        """Whether the logits come from probabilities, which may be exactly 0 or 1."""
        if isinstance(self.estimator, TreeLearner):
            return self.estimator._trees.forest
        return self.gives_probabilities and not takes_offsets(self.estimator)

    def margin(self, X: Any) -> Floats:
        """The logit of the event, on the sampled scale."""
        estimator, sign = self.estimator, 1 if self.index else -1
        if isinstance(estimator, TreeLearner):
            threads = count_threads(estimator.n_jobs)
            return sign * estimator._trees.margin(estimator._matrix(X), threads)
        if takes_offsets(estimator):
            if is_lightgbm(estimator):
                raw = estimator.predict(X, raw_score=True)
            elif self.intercept is None:
                raw = estimator.predict(X, output_margin=True)
            else:
                # Without a margin, XGBoost would add an intercept of its own.
                zeros = np.zeros(tables.count_rows(X))
                raw = estimator.predict(X, output_margin=True, base_margin=zeros)
            return np.asarray(sign * (np.asarray(raw, float) + (self.intercept or 0.0)))
        if is_lightgbm(estimator):
            return np.asarray(sign * logit(self.probabilities(X)[:, 1]))
        if self.gives_probabilities:
            return np.asarray(logit(self.probabilities(X)[:, self.index]))
        margin = sign * np.asarray(estimator.decision_function(X), float).ravel()
        return np.asarray(self.unit * (margin + self.shift))

    def probabilities(self, X: Any) -> Floats:
        """The estimator's own ``predict_proba``."""
        return np.asarray(np.clip(np.asarray(self.estimator.predict_proba(X), float), 0, 1))
