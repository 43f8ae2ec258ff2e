"""A fitted scikit-learn classifier's scores as the event's logit."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.pipeline import Pipeline

from rareodds._core.labels import Labels
from rareodds._core.types import Floats
from rareodds._learners.protocol import Margin

# Further beyond 0 or 1 than this, a score is no probability that was merely rounded.
_ROUNDING = 1e-4


def last_step(estimator: Any) -> Any:
    """The classifier at the end of any Pipelines."""
    return last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


@dataclass(frozen=True)
class EstimatorMargin(Margin):
    """The logit of ``predict_proba``."""

    estimator: Any
    labels: Labels

    def logits(self, X: Any) -> Floats:
        return np.asarray(logit(self.predict_proba(X)[:, self.labels.index]))

    def shown(self) -> list[Any]:
        return [self.estimator]

    @property
    def bounded(self) -> bool:
        return True

    def own_probabilities(self, X: Any) -> Floats | None:
        return self.predict_proba(X)

    def on_one_thread(self) -> Self:
        estimator = deepcopy(self.estimator)
        if hasattr(final := last_step(estimator), "n_jobs"):
            final.n_jobs = 1
        return replace(self, estimator=estimator)

    def predict_proba(self, X: Any) -> Floats:
        """The estimator's probabilities, without the rounding that takes some beyond 0 or 1."""
        p = np.clip(np.asarray(self.estimator.predict_proba(self.readable(X)), float), 0, 1)
        # scikit-learn's classes are sorted, but another library's may be in the user's order.
        classes = getattr(self.estimator, "classes_", (0, 1))
        return np.asarray(p[:, ::-1] if classes[0] > classes[-1] else p)

    def readable(self, X: Any) -> Any:
        """X as the estimator's library needs it."""
        return X


@dataclass(frozen=True)
class RawMargin(EstimatorMargin):
    """A ``predict_proba`` that gives logits, as a booster's does under some objectives."""

    bounded = False

    def logits(self, X: Any) -> Floats:
        scores = np.asarray(self.estimator.predict_proba(X), float)
        return np.asarray(self.labels.sign * (scores if scores.ndim == 1 else scores[:, 1]))

    def own_probabilities(self, X: Any) -> None:
        return None


@dataclass(frozen=True)
class DecisionMargin(EstimatorMargin):
    """A decision function. Each fit has a scale of its own, which `shift` and `unit` take out."""

    shift: float = 0.0
    unit: float = 1.0

    bounded = False

    def logits(self, X: Any) -> Floats:
        margin = self.labels.sign * np.asarray(self.estimator.decision_function(X), float).ravel()
        return np.asarray(self.unit * (margin + self.shift))

    def own_probabilities(self, X: Any) -> None:
        return None


def margin_of(estimator: Any, labels: Labels, X: Any) -> EstimatorMargin:
    """See what kind of scores a fitted classifier gives to these rows."""
    if hasattr(estimator, "predict_proba"):
        scores = np.asarray(estimator.predict_proba(X), float)
        raw = scores.ndim == 1 or np.abs(scores - 0.5).max() > 0.5 + _ROUNDING
        return (RawMargin if raw else EstimatorMargin)(estimator, labels)
    margin = DecisionMargin(estimator, labels).logits(X)
    centre, spread = float(margin.mean()), float(margin.std())
    # A spread of 2 is about that of a logit.
    unit = 2 / spread if spread > 1e-9 * abs(centre) else 1.0
    return DecisionMargin(estimator, labels, -centre, unit)
