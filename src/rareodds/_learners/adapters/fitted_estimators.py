"""A fitted scikit-learn classifier's scores as the event's logit."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.pipeline import Pipeline

from rareodds._core.labels import Labels
from rareodds._learners.protocol import FittedLearner
from rareodds._support.pickling import Picklable
from rareodds._support.types import Floats

# Further beyond 0 or 1 than this, a score is no probability that was merely rounded.
_MAX_ROUNDING_ERROR = 1e-4
# A decision function is scaled to this standard deviation, which is about that of a logit.
_LOGIT_DEVIATION = 2
# A standard deviation below this share of the mean is only the rounding of a constant score.
_MIN_RELATIVE_DEVIATION = 1e-9


def last_step(estimator: Any) -> Any:
    """Return the classifier at the end of any Pipelines."""
    return last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


@dataclass(frozen=True)
class FittedEstimator(Picklable, FittedLearner):
    """A fitted classifier, whose logit is that of its ``predict_proba``."""

    estimator: Any
    labels: Labels

    def logits(self, X: Any) -> Floats:
        return np.asarray(logit(self.predict_proba(X)[:, self.labels.index]))

    def estimators(self) -> list[Any]:
        return [self.estimator]

    @property
    def from_probabilities(self) -> bool:
        return True

    def native_probabilities(self, X: Any) -> Floats | None:
        return self.predict_proba(X)

    def on_one_thread(self) -> Self:
        estimator = deepcopy(self.estimator)
        classifier = last_step(estimator)
        if hasattr(classifier, "n_jobs"):
            classifier.n_jobs = 1
        return replace(self, estimator=estimator)

    def predict_proba(self, X: Any) -> Floats:
        """Return the estimator's probabilities, clipped where rounding took them beyond 0 or 1."""
        p = np.clip(np.asarray(self.estimator.predict_proba(self.readable(X)), float), 0, 1)
        # scikit-learn's classes are sorted, but another library's may be in the user's order.
        classes = getattr(self.estimator, "classes_", (0, 1))
        return np.asarray(p[:, ::-1] if classes[0] > classes[-1] else p)

    def readable(self, X: Any) -> Any:
        """Return X as the estimator's library needs it."""
        return X


@dataclass(frozen=True)
class FittedLogitEstimator(FittedEstimator):
    """A classifier whose ``predict_proba`` gives logits, as boosters do under some objectives."""

    from_probabilities = False

    def logits(self, X: Any) -> Floats:
        scores = np.asarray(self.estimator.predict_proba(X), float)
        second_class_logits = scores if scores.ndim == 1 else scores[:, 1]
        return np.asarray(self.labels.sign * second_class_logits)

    def native_probabilities(self, X: Any) -> None:
        return None


@dataclass(frozen=True)
class FittedDecisionFunction(FittedEstimator):
    """A classifier that has only a decision function.

    Each fit has a scale of its own, so `shift` is added and the sum is multiplied by `unit`.
    """

    shift: float = 0.0
    unit: float = 1.0

    from_probabilities = False

    def logits(self, X: Any) -> Floats:
        scores = self.labels.sign * np.asarray(self.estimator.decision_function(X), float).ravel()
        return np.asarray(self.unit * (scores + self.shift))

    def native_probabilities(self, X: Any) -> None:
        return None


def fitted_estimator_for(estimator: Any, labels: Labels, X: Any) -> FittedEstimator:
    """Wrap a fitted classifier according to the kind of scores that it gives to these rows."""
    if hasattr(estimator, "predict_proba"):
        scores = np.asarray(estimator.predict_proba(X), float)
        if scores.ndim == 1 or np.abs(scores - 0.5).max() > 0.5 + _MAX_ROUNDING_ERROR:
            return FittedLogitEstimator(estimator, labels)
        return FittedEstimator(estimator, labels)
    unscaled = FittedDecisionFunction(estimator, labels).logits(X)
    mean, deviation = float(unscaled.mean()), float(unscaled.std())
    varies = deviation > _MIN_RELATIVE_DEVIATION * abs(mean)
    unit = _LOGIT_DEVIATION / deviation if varies else 1.0
    return FittedDecisionFunction(estimator, labels, shift=-mean, unit=unit)
