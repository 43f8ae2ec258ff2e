"""XGBoost's own classifier as a learner. XGBoost is imported only once a user has done so."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core.labels import Labels
from rareodds._core.types import Array
from rareodds._features.frames import Header, count_rows
from rareodds._features.schema import Schema
from rareodds._learners.boosters import BoosterLearner, BoosterMargin
from rareodds._learners.explainers.boosters import XGBoostExplainer
from rareodds._learners.protocol import Explainer, TrainingSet
from rareodds._learners.scikit import Examples
from rareodds._learners.scikit_margins import EstimatorMargin, RawMargin


class XGBoostLearner(BoosterLearner):
    """`xgboost.XGBClassifier`."""

    class_name = "XGBClassifier"

    @property
    def adds_up_to_logit(self) -> bool:
        params = self.estimator.get_params()
        plain = params.get("objective") == "binary:logistic" and "XGBRF" not in self.name
        # Given a margin to start from, dart takes its own intercept off once for each tree.
        return plain and params.get("booster") != "dart" and not params.get("rate_drop")

    def targets(self, training: TrainingSet) -> Array:
        """XGBoost takes nothing but 0 and 1."""
        return training.second_class.astype(int)

    def fit_estimator(self, train: Examples, held: Examples | None) -> None:
        given: dict[str, Any] = {"sample_weight": train.weight, "base_margin": train.offset}
        if held is not None:
            given |= {"eval_set": [(held.X, held.y)], "verbose": False}
            given["sample_weight_eval_set"] = None if held.weight is None else [held.weight]
            given["base_margin_eval_set"] = None if held.offset is None else [held.offset]
        self.fit_with(train, given)

    def best_rounds(self) -> int:
        return int(self.estimator.best_iteration) + 1

    def margin(self, labels: Labels, intercept: float | None, X: Any) -> EstimatorMargin:
        if self.adds_up_to_logit:
            return XGBoostMargin(self.estimator, labels, intercept)
        margin = super().margin(labels, intercept, X)
        kind = XGBoostRawMargin if isinstance(margin, RawMargin) else XGBoostProbabilityMargin
        return kind(self.estimator, labels)


@dataclass(frozen=True)
class XGBoostProbabilityMargin(EstimatorMargin):
    """Its own probabilities."""

    def explainers(self, schema: Schema | None, header: Header) -> list[Explainer]:
        if self.estimator.get_params().get("booster") == "gblinear":
            return []
        return [XGBoostExplainer(self.estimator, header.columns, getattr(self, "intercept", None))]


@dataclass(frozen=True)
class XGBoostRawMargin(RawMargin, XGBoostProbabilityMargin):
    """Its own logits."""


@dataclass(frozen=True)
class XGBoostMargin(BoosterMargin, XGBoostProbabilityMargin):
    """Trees that add up to a logit."""

    def sum_of_trees(self, X: Any) -> Any:
        if self.intercept is None:
            return self.estimator.predict(X, output_margin=True)
        # Without a margin, XGBoost would add an intercept of its own.
        return self.estimator.predict(X, output_margin=True, base_margin=np.zeros(count_rows(X)))
