"""What other libraries' boosters share: offsets, and stopping early on held-out rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rareodds._core.types import Floats
from rareodds._learners.protocol import Route
from rareodds._learners.scikit import Examples, ScikitLearner, copy_of
from rareodds._learners.scikit_margins import EstimatorMargin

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
    needs_typical_values = True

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

    #: The library's classifier. It goes by name, so that the library need not be imported.
    class_name: ClassVar[str]

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return any(kind.__name__ == cls.class_name for kind in type(estimator).__mro__)

    @property
    def adds_up_to_logit(self) -> bool:
        """Whether its trees add up to a logit, and so can be grown on top of one."""
        raise NotImplementedError

    @property
    def route(self) -> Route:
        return Route.OFFSETS if self.adds_up_to_logit else Route.WEIGHTS

    @property
    def stops_early(self) -> bool:
        params = self.estimator.get_params()
        named = any(params.get(name) for name in _EARLY_STOPPING)
        return named or any(map(_is_early_stopping, params.get("callbacks") or ()))

    def for_refit(self, fitted: Sequence[Any]) -> Any:
        """A copy that grows as many trees as the fitted ones found best, on average."""
        estimator = copy_of(self.estimator)
        if not self.stops_early:
            return estimator
        params = estimator.get_params()
        changes: dict[str, Any] = dict.fromkeys(filter(params.get, _EARLY_STOPPING))
        changes |= dict.fromkeys(filter(_ROUNDS.fullmatch, params), self.mean_rounds(fitted))
        if callbacks := params.get("callbacks"):
            changes["callbacks"] = [each for each in callbacks if not _is_early_stopping(each)]
        return estimator.set_params(**changes)

    def fit_with(self, train: Examples, arguments: dict[str, Any]) -> None:
        """Fit the estimator. A subclass of it may not take the arguments that are None."""
        given = {name: value for name, value in arguments.items() if value is not None}
        self.estimator.fit(train.X, train.y, **given)

    def mean_rounds(self, fitted: Sequence[Any]) -> int:
        """The number of rounds at which these estimators stopped, on average."""
        return round(float(np.mean([self.around(each).best_rounds() for each in fitted])))

    def best_rounds(self) -> int:
        """The number of rounds at which the fitted estimator stopped."""
        raise NotImplementedError


def _is_early_stopping(callback: Any) -> bool:
    return any(kind.__name__ == "EarlyStopping" for kind in type(callback).__mro__)
