"""What other libraries' boosters share: offsets, and stopping early on held-out rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from rareodds._core.types import Floats
from rareodds._learners.scikit import EstimatorMargin, Examples, ScikitLearner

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


@dataclass(frozen=True)
class BoosterMargin(EstimatorMargin):
    """The sum of a booster's trees."""

    #: If it was trained with offsets, the constant that stands in for them.
    intercept: float | None = None

    bounded = False

    def logits(self, X: Any) -> Floats:
        raw = np.asarray(self.sum_of_trees(X), float)
        return np.asarray(self.labels.sign * (raw + (self.intercept or 0.0)))

    def own_probabilities(self, X: Any) -> Floats | None:
        return self.predict_proba(X) if self.intercept is None else None

    def sum_of_trees(self, X: Any) -> Any:
        """The second class's logit, without `intercept`."""
        raise NotImplementedError


class BoosterLearner(ScikitLearner):
    """A booster with scikit-learn's interface."""

    @property
    def stops_early(self) -> bool:
        return bool(self._stopping_parameters())

    def for_refit(self, fitted: Sequence[Any]) -> Any:
        """A copy that grows as many trees as the fitted ones found best, on average."""
        estimator = clone(self.estimator)
        if stopping := self._stopping_parameters():
            best = [self.around(each).best_rounds() or each.n_estimators for each in fitted]
            counts = filter(_ROUNDS.fullmatch, estimator.get_params())
            estimator.set_params(**dict.fromkeys(counts, round(float(np.mean(best)))))
            estimator.set_params(**dict.fromkeys(stopping))
        return estimator

    def fit_with(self, train: Examples, arguments: dict[str, Any]) -> Any:
        """Fit the estimator. A subclass of it may not take the arguments that are None."""
        given = {name: value for name, value in arguments.items() if value is not None}
        return self.estimator.fit(train.X, train.y, **given)

    def best_rounds(self) -> int:
        """The number of rounds at which the fitted estimator stopped."""
        raise NotImplementedError

    def _stopping_parameters(self) -> list[str]:
        params = self.estimator.get_params()
        names = [name for name in _EARLY_STOPPING if params.get(name)]
        if any(type(each).__name__ == "EarlyStopping" for each in params.get("callbacks") or ()):
            names.append("callbacks")
        return names
