"""LightGBM's own classifier as a learner."""

from dataclasses import dataclass, replace
from typing import Any

import lightgbm as lgb
import numpy as np
from scipy.special import logit
from sklearn.utils.validation import has_fit_parameter

from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.types import Floats
from rareodds._features.columns import level_text
from rareodds._features.schema import Schema
from rareodds._learners.boosters import BoosterLearner, BoosterMargin
from rareodds._learners.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.scikit import Examples
from rareodds._learners.scikit_margins import EstimatorMargin


class LightGBMLearner(BoosterLearner):
    """`lightgbm.LGBMClassifier`."""

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return isinstance(estimator, lgb.LGBMClassifier)

    @property
    def adds_up_to_logit(self) -> bool:
        params = self.estimator.get_params()
        kinds = {params.get(name) for name in ("boosting_type", "boosting", "boost")}
        plain = params.get("objective") in (None, "binary") and params.get("sigmoid", 1) == 1
        return plain and not kinds & {"rf", "random_forest"}

    def configure(self, seed: int, n_jobs: int | None) -> None:
        if not {"verbose", "verbosity"} & set(self.estimator.get_params()):
            self.estimator.set_params(verbosity=-1)

    def fit_estimator(self, train: Examples, held: Examples | None) -> None:
        given: dict[str, Any] = {"sample_weight": train.weight, "init_score": train.offset}
        if held is not None:
            # LightGBM 4.7 deprecates eval_set, and leaves the labels of its successor uncoded.
            if has_fit_parameter(self.estimator, "eval_X"):
                given |= {"eval_X": held.X, "eval_y": np.unique(held.y, return_inverse=True)[1]}
            else:
                given["eval_set"] = [(held.X, held.y)]
            given["eval_sample_weight"] = None if held.weight is None else [held.weight]
            given["eval_init_score"] = None if held.offset is None else [held.offset]
        self.fit_with(train, given)

    def best_rounds(self) -> int:
        return int(self.estimator.best_iteration_ or self.estimator.n_estimators_)

    def margin(self, labels: Labels, intercept: float | None, X: Any) -> EstimatorMargin:
        if self.adds_up_to_logit:
            return LightGBMMargin(self.estimator, labels, intercept)
        if callable(self.estimator.objective):
            # With an intercept, even of 0, its own predict_proba is never asked.
            return LightGBMMargin(self.estimator, labels, 0.0)
        return LightGBMProbabilityMargin(self.estimator, labels)


@dataclass(frozen=True)
class LightGBMMargin(BoosterMargin):
    """Trees that add up to a logit."""

    def sum_of_trees(self, X: Any) -> Any:
        return self.estimator.predict(X, raw_score=True)

    def portable(self, schema: Schema | None) -> PortableTrees | None:
        ensemble = TreeEnsemble([self.estimator.booster_], [0], "boosted", self.intercept or 0.0)
        return _portable(ensemble, schema)


@dataclass(frozen=True)
class LightGBMProbabilityMargin(EstimatorMargin):
    """Trees whose output only LightGBM can turn into a probability, as in its forest."""

    needs_typical_values = True

    def logits(self, X: Any) -> Floats:
        # From the second column, as its portable form computes it.
        return np.asarray(self.labels.sign * logit(self.predict_proba(X)[:, 1]))

    def portable(self, schema: Schema | None) -> PortableTrees | None:
        return _portable(TreeEnsemble([self.estimator.booster_], [0], "probability"), schema)


def _portable(ensemble: TreeEnsemble, schema: Schema | None) -> PortableTrees | None:
    """LightGBM numbers a pandas column's categories in that column's own order."""
    if schema is None:
        return None
    orders = list(ensemble.boosters[0].pandas_categorical or ())
    if len(orders) != len(schema.categorical):
        raise InputError(
            "The LightGBM classifier's categories can't be matched to the columns of X.",
            "Train it on pandas category columns, or keep the model with joblib.dump.",
        )
    features = [
        replace(feature, levels=tuple(map(level_text, orders.pop(0))), complete=True)
        if feature.kind == "category"
        else feature
        for feature in schema.features
    ]
    return PortableTrees(ensemble, replace(schema, features=tuple(features)))
