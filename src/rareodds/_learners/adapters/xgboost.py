"""XGBoost's own classifier as a learner. XGBoost is imported only once a user has done so."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core.labels import Labels
from rareodds._features.frames import InputColumns, count_rows
from rareodds._features.schema import Schema
from rareodds._learners.adapters.boosters import FittedBooster, ThirdPartyBoosterLearner
from rareodds._learners.adapters.fitted_estimators import FittedEstimator, FittedLogitEstimator
from rareodds._learners.adapters.scikit import FitArguments
from rareodds._learners.explainers.boosters import XGBoostExplainer
from rareodds._learners.protocol import Explainer


class XGBoostLearner(ThirdPartyBoosterLearner):
    """Fits an `xgboost.XGBClassifier`."""

    class_name = "XGBClassifier"

    @property
    def adds_up_to_logit(self) -> bool:
        params = self.estimator.get_params()
        is_logistic = params.get("objective") == "binary:logistic"
        is_forest = "XGBRF" in self.name
        # Given a margin to start from, dart takes its own intercept off once for each tree.
        is_dart = params.get("booster") == "dart" or bool(params.get("rate_drop"))
        return is_logistic and not is_forest and not is_dart

    def fit_estimator(self, train: FitArguments, held_out: FitArguments | None) -> None:
        arguments: dict[str, Any] = {"sample_weight": train.weight, "base_margin": train.offset}
        if held_out is not None:
            arguments["eval_set"] = [(held_out.X, held_out.y)]
            arguments["verbose"] = False
            if held_out.weight is not None:
                arguments["sample_weight_eval_set"] = [held_out.weight]
            if held_out.offset is not None:
                arguments["base_margin_eval_set"] = [held_out.offset]
        self.fit_with(train, arguments)

    def best_rounds(self) -> int:
        return int(self.estimator.best_iteration) + 1

    def as_fitted(self, labels: Labels, intercept: float | None, X: Any) -> FittedEstimator:
        if self.adds_up_to_logit:
            return FittedXGBoost(self.estimator, labels, intercept)
        gives_logits = isinstance(super().as_fitted(labels, intercept, X), FittedLogitEstimator)
        if gives_logits:
            return FittedXGBoostLogits(self.estimator, labels)
        return FittedXGBoostProbabilities(self.estimator, labels)


@dataclass(frozen=True)
class FittedXGBoostProbabilities(FittedEstimator):
    """An XGBoost classifier that is scored by its own probabilities."""

    needs_typical_values = True

    @property
    def missing_marker(self) -> float | None:
        marker = self.estimator.missing
        return None if marker is None or np.isnan(marker) else float(marker)

    def explainers(self, schema: Schema | None, input_columns: InputColumns) -> list[Explainer]:
        params = self.estimator.get_params()
        # XGBoost has no Shapley values for trees whose leaves hold a score for each class.
        has_vector_leaves = params.get("multi_strategy") == "multi_output_tree"
        if params.get("booster") == "gblinear" or (has_vector_leaves and params.get("num_class")):
            return []
        intercept = self.intercept if isinstance(self, FittedBooster) else None
        return [XGBoostExplainer(self.estimator, input_columns.columns, intercept)]


@dataclass(frozen=True)
class FittedXGBoostLogits(FittedLogitEstimator, FittedXGBoostProbabilities):
    """An XGBoost classifier whose ``predict_proba`` gives logits."""


@dataclass(frozen=True)
class FittedXGBoost(FittedBooster, FittedXGBoostProbabilities):
    """An XGBoost model whose trees add up to a logit, or to a log rate."""

    def sum_of_trees(self, X: Any) -> Any:
        if self.intercept is None:
            return self.estimator.predict(X, output_margin=True)
        # Without a base margin, XGBoost would add an intercept of its own.
        return self.estimator.predict(X, output_margin=True, base_margin=np.zeros(count_rows(X)))
