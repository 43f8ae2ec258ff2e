"""What other libraries' boosters share: offsets, and stopping early on held-out rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rareodds._learners.adapters.fitted_estimators import FittedEstimator
from rareodds._learners.adapters.label_settings import is_instance_by_name
from rareodds._learners.adapters.scikit import FitArguments, ScikitLearner, copy_of
from rareodds._learners.protocol import KeepRateHandling
from rareodds._support.types import Floats

# LightGBM has several names for early stopping, and several for the number of rounds.
_EARLY_STOPPING_PARAMS = (
    "early_stopping_rounds",
    "early_stopping_round",
    "early_stopping",
    "n_iter_no_change",
)
_ROUNDS_PARAM = re.compile(
    r"n_estimators|num_(iteration|tree|round)s?|n_iter|max_iter|nrounds|num_boost_round"
)


@dataclass(frozen=True)
class FittedBooster(FittedEstimator):
    """A fitted booster, whose logit is the sum of its trees."""

    #: If it was trained with offsets, the constant that stands in for them. For counts, the one
    #: that leads back to the user's unit of exposure.
    intercept: float | None = None

    from_probabilities = False
    needs_typical_values = True

    def logits(self, X: Any) -> Floats:
        second_class_logits = np.asarray(self.sum_of_trees(X), float) + (self.intercept or 0.0)
        return np.asarray(self.labels.sign * second_class_logits)

    def native_probabilities(self, X: Any) -> Floats | None:
        return self.predict_proba(X) if self.intercept is None else None

    def sum_of_trees(self, X: Any) -> Any:
        """Return the second class's logit, without `intercept`."""
        raise NotImplementedError


class ThirdPartyBoosterLearner(ScikitLearner):
    """Fits another library's booster that has scikit-learn's interface."""

    #: The library's classifier. It goes by name, so that the library need not be imported.
    class_name: ClassVar[str]

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return is_instance_by_name(estimator, cls.class_name)

    @property
    def adds_up_to_logit(self) -> bool:
        """Whether its trees add up to a logit, and so can be grown on top of one."""
        raise NotImplementedError

    @property
    def keep_rate_handling(self) -> KeepRateHandling:
        return KeepRateHandling.OFFSETS if self.adds_up_to_logit else KeepRateHandling.WEIGHTS

    @property
    def stops_early(self) -> bool:
        params = self.estimator.get_params()
        if any(params.get(name) for name in _EARLY_STOPPING_PARAMS):
            return True
        return any(_is_early_stopping(callback) for callback in params.get("callbacks") or ())

    def for_refit(self, member_estimators: Sequence[Any], min_rounds: int = 0) -> Any:
        """Return a copy that grows as many trees as the members found best, on average."""
        estimator = copy_of(self.estimator)
        if not self.stops_early:
            return estimator
        params = estimator.get_params()
        changes: dict[str, Any] = {}
        for name, value in params.items():
            if name in _EARLY_STOPPING_PARAMS and value:
                changes[name] = None
            elif _ROUNDS_PARAM.fullmatch(name):
                changes[name] = self.rounds_for_refit(member_estimators, min_rounds, limit=value)
            elif name == "callbacks" and value:
                changes[name] = [callback for callback in value if not _is_early_stopping(callback)]
        return estimator.set_params(**changes)

    def fit_with(self, train: FitArguments, arguments: dict[str, Any]) -> None:
        """Fit the estimator without the arguments that are None, which a subclass may not take."""
        needed = {name: value for name, value in arguments.items() if value is not None}
        self.estimator.fit(train.X, train.y, **needed)

    def rounds_for_refit(
        self, member_estimators: Sequence[Any], min_rounds: int, limit: int | None
    ) -> int:
        """Return the number of rounds at which these fitted estimators stopped, on average.

        It is raised to `min_rounds`, but not beyond the `limit` that the user has set.
        """
        rounds = [self.with_estimator(estimator).best_rounds() for estimator in member_estimators]
        mean_rounds = round(float(np.mean(rounds)))
        return max(mean_rounds, min(min_rounds, limit or min_rounds))


def _is_early_stopping(callback: Any) -> bool:
    return is_instance_by_name(callback, "EarlyStopping")
