"""What the estimators share, and the way from an estimator to its `FittedModel` and back."""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rareodds._core.labels import COUNT_LABELS, Labels
from rareodds._core.thresholds.decision import Decision
from rareodds._learners.builtin.base import BuiltinEstimator, FittedBuiltin, portable_of
from rareodds._learners.builtin.conventions import record_input_columns
from rareodds._learners.builtin.poisson import Poisson
from rareodds._models.fitted import FittedModel
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.pickling import Picklable


class ModelHolder(Picklable, BaseEstimator):
    """An estimator whose ``fit`` gives it a `FittedModel`.

    Its properties are views of that model, so what a user sets on them is saved and exported too.
    """

    _fitted_model: FittedModel

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted_model" in vars(self)

    @property
    def findings_(self) -> list[Finding]:
        """What you should know about this fit."""
        return self._checked_model().findings

    @findings_.setter
    def findings_(self, findings: list[Finding]) -> None:
        self._fitted_model = self._checked_model().with_training(findings=findings)

    def _checked_model(self) -> FittedModel:
        """Return the model, or raise scikit-learn's NotFittedError."""
        if not self.__sklearn_is_fitted__():
            # This is too slow to call for every record, so it is called only to raise its error.
            check_is_fitted(self)
        return self._fitted_model

    def _current_model(self) -> FittedModel:
        """Return the model, with the parameters that count even if they are set after the fit."""
        raise NotImplementedError


class ThresholdHolder(ModelHolder):
    """An estimator whose model flags rows."""

    @property
    def threshold_(self) -> float | None:
        """Rows are flagged at ``p >= threshold_``. Set it to flag at another probability."""
        return self._checked_model().policy.threshold

    @threshold_.setter
    def threshold_(self, threshold: float | None) -> None:
        self._fitted_model = self._checked_model().with_threshold(threshold)

    @threshold_.deleter
    def threshold_(self) -> None:
        # `unittest.mock.patch.object` undoes its patch by deleting the attribute.
        trained_decision = self._checked_model().training.decision
        assert trained_decision is not None
        self.threshold_ = trained_decision.threshold

    @property
    def decision_(self) -> Decision:
        """What the threshold does on the held-out rows."""
        return self._checked_model().latest_decision


#: What can be saved, exported and sent to a cluster.
Estimator = ModelHolder | BuiltinEstimator


def model_of(estimator: Estimator) -> FittedModel:
    """Return the model of a fitted estimator, with whatever the user has set on it since."""
    if not isinstance(estimator, ModelHolder):
        return _model_of_bare_learner(estimator)
    model = estimator._current_model()  # noqa: SLF001
    labels = model.scoring.labels
    if not isinstance(estimator, ThresholdHolder) or estimator.classes_ is labels.classes:
        return model
    # The user has renamed the classes.
    return model.with_scoring(labels=Labels(np.asarray(estimator.classes_), labels.index))


def _model_of_bare_learner(learner: BuiltinEstimator) -> FittedModel:
    schema = portable_of(learner).schema
    if isinstance(learner, Poisson):
        fitted = FittedBuiltin(learner, COUNT_LABELS)
        model = FittedModel.of_bare_learner(fitted, COUNT_LABELS, schema)
        roles = replace(model.training.roles, exposure=learner.exposure_column_)
        return model.with_training(roles=roles)
    if learner._family != "binomial":  # noqa: SLF001
        raise InputError(
            f"This {type(learner).__name__} has learnt counts, and lacks the curve of their rate.",
            "Pass the DownsampledRegressor that holds it.",
        )
    # As in scikit-learn, a bare learner's event is its second class.
    labels = Labels(np.asarray(learner.classes_), 1)
    model = FittedModel.of_bare_learner(FittedBuiltin(learner, labels), labels, schema)
    # A bare learner has no threshold of its own, but a user may set one for its exports.
    return model.with_threshold(getattr(learner, "threshold_", model.policy.threshold))


def set_fitted_model(estimator: ModelHolder, model: FittedModel) -> None:
    """Give an estimator this model, and the fitted attributes that follow from it."""
    scoring, training = model.scoring, model.training
    estimator._fitted_model = model  # noqa: SLF001
    if isinstance(estimator, ThresholdHolder):
        estimator.classes_ = scoring.labels.classes
        estimator.pos_label_ = scoring.labels.positive
    if model.kind == "calibrator":
        return
    estimator.keep_rate_ = training.keep_rate
    estimator.sample_indices_ = training.sample_indices
    estimator.estimators_ = scoring.learner.estimators()
    estimator.estimator_ = estimator.estimators_[0]
    estimator.recalibration_ = training.recalibrations[-1] if training.recalibrations else None
    record_input_columns(estimator, scoring.input_columns)
