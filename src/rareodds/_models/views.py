"""The estimators that users hold, as views of a `FittedModel`."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rareodds._core.checks import is_number
from rareodds._core.decision import UNMET, Decision
from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.results import Finding
from rareodds._core.rules import cuts_by_row
from rareodds._learners.builtin import BuiltinClassifier, BuiltinMargin, portable_of
from rareodds._learners.conventions import record_header
from rareodds._models.fitted import FittedModel
from rareodds._models.released import upgraded
from rareodds._models.self_check import CLASS_WEIGHTS, LEVEL_OFF

# The findings which mean that a model doesn't do as it was asked.
_LOUD = (UNMET, CLASS_WEIGHTS, LEVEL_OFF, "keep_rate_is_label", "looks_sampled")


# The model's fields that an estimator shows, with an underscore after each name.
_DECIDED = ("threshold", "decision", "findings")
_SAMPLED = ("keep_rate", "sample_indices")


class ModelHolder(BaseEstimator):
    """An estimator whose ``fit`` gives it a `FittedModel`."""

    threshold_: float | None
    decision_: Decision
    findings_: list[Finding]
    _fitted_model: FittedModel

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted_model" in vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded(state))

    def _current(self) -> FittedModel:
        """The model, with those parameters that count even if they are set after the fit."""
        raise NotImplementedError


#: What can be saved, exported and sent to a cluster.
Estimator = ModelHolder | BuiltinClassifier


def model_of(estimator: Estimator) -> FittedModel:
    """The model that a fitted estimator stands for, with whatever the user has set on it since."""
    check_is_fitted(estimator)
    if isinstance(estimator, ModelHolder):
        model = estimator._current()  # noqa: SLF001
    else:
        labels, schema = Labels(estimator.classes_, 1), portable_of(estimator).schema
        margin = BuiltinMargin(estimator, labels)
        model = FittedModel(margin=margin, labels=labels, schema=schema, header=schema.header)
    shown = [name for name in _DECIDED + _SAMPLED if hasattr(estimator, f"{name}_")]
    changes = {name: getattr(estimator, f"{name}_") for name in shown}
    cut = changes.get("threshold", model.threshold)
    if not (is_number(cut) and cut == cut) and not (cut is None and cuts_by_row(model.rule)):
        raise InputError(f"threshold_ can't be {cut!r}.", "Set it to a probability in [0, 1].")
    return replace(
        model, labels=Labels(np.asarray(estimator.classes_), model.labels.index), **changes
    )


def adopt(estimator: ModelHolder, model: FittedModel) -> None:
    """Make an estimator the fitted one that stands for this model."""
    estimator._fitted_model = model  # noqa: SLF001
    shown = {f"{name}_": getattr(model, name) for name in _DECIDED}
    shown |= {"classes_": model.labels.classes, "pos_label_": model.labels.positive}
    if model.given_scores is None:
        shown |= {f"{name}_": getattr(model, name) for name in _SAMPLED}
        shown["estimators_"] = model.margin.shown()
        shown["estimator_"] = shown["estimators_"][0]
        shown["recalibration_"] = model.recalibrations[-1] if model.recalibrations else None
        record_header(estimator, model.header)
    for name, value in shown.items():
        setattr(estimator, name, value)


def warn_of(findings: list[Finding]) -> None:
    """Raise the findings that must not go unread as warnings too, for the caller of a ``fit``."""
    for finding in findings:
        if finding.code in _LOUD and finding.severity == "warning":
            warnings.warn(f"{finding.message} {finding.remedy}", UserWarning, stacklevel=3)
