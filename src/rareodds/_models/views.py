"""The estimators that users hold, as views of a `FittedModel`."""

import warnings
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rareodds._core.decision import UNMET, Decision
from rareodds._core.labels import Labels
from rareodds._core.results import Finding
from rareodds._learners.builtin import TreeClassifier, TreeMargin, trees_of
from rareodds._learners.conventions import record_header
from rareodds._models.fitted import FittedModel
from rareodds._models.released import upgraded

Value = TypeVar("Value")

# The findings which mean that a model doesn't do as it was asked.
_LOUD = (UNMET, "class_weights", "keep_rate_is_label")


class View(Generic[Value]):
    """An attribute that reads the model's field of its name. Setting it replaces the model."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.field = name.removesuffix("_")

    def __get__(self, estimator: "ModelHolder | None", owner: type) -> Value:
        value: Any = self if estimator is None else getattr(model_of(estimator), self.field)
        return value  # type: ignore[no-any-return]

    def __set__(self, estimator: "ModelHolder", value: Value) -> None:
        changed: dict[str, Any] = {self.field: value}
        _hold(estimator, replace(model_of(estimator), **changed))


class ModelHolder(BaseEstimator):
    """An estimator whose ``fit`` gives it a `FittedModel`."""

    threshold_ = View[float | None]()
    decision_ = View[Decision]()
    findings_ = View[list[Finding]]()
    _model: FittedModel

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded(state))

    def _current(self) -> FittedModel:
        """The model, with those parameters that count even if they are set after the fit."""
        raise NotImplementedError


#: What can be saved, exported and sent to a cluster.
Estimator = ModelHolder | TreeClassifier


def model_of(estimator: Estimator) -> FittedModel:
    """The model that a fitted estimator stands for."""
    check_is_fitted(estimator)
    if isinstance(estimator, ModelHolder):
        model = estimator._current()  # noqa: SLF001
        if estimator.classes_ is model.labels.classes:
            return model
        return replace(model, labels=replace(model.labels, classes=np.asarray(estimator.classes_)))
    labels, schema = Labels(estimator.classes_, 1), trees_of(estimator).schema
    margin = TreeMargin(estimator, labels)
    return FittedModel(margin=margin, labels=labels, schema=schema, header=schema.header)


def adopt(estimator: ModelHolder, model: FittedModel) -> None:
    """Make an estimator the fitted one that stands for this model."""
    _hold(estimator, model)
    estimator.classes_ = model.labels.classes
    estimator.pos_label_ = model.labels.positive
    if model.given_scores is None:
        estimator.estimator_ = model.margin.shown()
        record_header(estimator, model.header)


def _hold(estimator: ModelHolder, model: FittedModel) -> None:
    estimator._model = model  # noqa: SLF001


def warn_of(findings: list[Finding]) -> None:
    """Raise the findings that must not go unread as warnings too, for the caller of a ``fit``."""
    for finding in findings:
        if finding.code in _LOUD and finding.severity == "warning":
            warnings.warn(f"{finding.message} {finding.remedy}", UserWarning, stacklevel=3)
