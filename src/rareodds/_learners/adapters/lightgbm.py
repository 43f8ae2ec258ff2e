"""LightGBM's own classifier as a learner."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.utils.validation import has_fit_parameter

from rareodds._core.labels import Labels
from rareodds._features.columns import category_text
from rareodds._features.frames import count_rows
from rareodds._features.matrices import Encoded
from rareodds._features.schema import Schema
from rareodds._learners.adapters.boosters import FittedBooster, ThirdPartyBoosterLearner
from rareodds._learners.adapters.fitted_estimators import FittedEstimator
from rareodds._learners.adapters.scikit import FitArguments
from rareodds._learners.trees.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.trees.scorer.start_up import LIGHTGBM_SECONDS, Workload, load_kernels
from rareodds._learners.trees.tree_model import TreeModel
from rareodds._support.errors import InputError
from rareodds._support.threads import count_threads
from rareodds._support.types import Floats

# LightGBM scores fewer rows than this before the tree scorer could have read its trees.
_MIN_ROWS_FOR_TREE_SCORER = 5000
# LightGBM has several names for the kind of boosting, and two for its forest.
_BOOSTING_PARAMS = ("boosting_type", "boosting", "boost")
_FOREST_NAMES = ("rf", "random_forest")
# How LightGBM reads a switch, which may be given as text.
_TRUE_TEXTS = ("true", "+")
_FALSE_TEXTS = ("false", "-")


class LightGBMLearner(ThirdPartyBoosterLearner):
    """Fits a `lightgbm.LGBMClassifier`."""

    class_name = "LGBMClassifier"

    @property
    def adds_up_to_logit(self) -> bool:
        params = self.estimator.get_params()
        is_logistic = params.get("objective") in (None, "binary") and params.get("sigmoid", 1) == 1
        return is_logistic and not self.is_forest

    @property
    def is_forest(self) -> bool:
        """Whether it averages its trees, and does not add them up."""
        params = self.estimator.get_params()
        return any(params.get(name) in _FOREST_NAMES for name in _BOOSTING_PARAMS)

    def configure(self, seed: int, n_jobs: int | None) -> None:
        params = self.estimator.get_params()
        if "verbose" not in params and "verbosity" not in params:
            self.estimator.set_params(verbosity=-1)

    def fit_estimator(self, train: FitArguments, held_out: FitArguments | None) -> None:
        arguments: dict[str, Any] = {"sample_weight": train.weight, "init_score": train.offset}
        if held_out is not None:
            # LightGBM 4.7 deprecates eval_set.
            if has_fit_parameter(self.estimator, "eval_X"):
                arguments["eval_X"] = held_out.X
                arguments["eval_y"] = held_out.y
            else:
                arguments["eval_set"] = [(held_out.X, held_out.y)]
            if held_out.weight is not None:
                arguments["eval_sample_weight"] = [held_out.weight]
            if held_out.offset is not None:
                arguments["eval_init_score"] = [held_out.offset]
        self.fit_with(train, arguments)

    def best_rounds(self) -> int:
        return int(self.estimator.best_iteration_ or self.estimator.n_estimators_)

    def as_fitted(self, labels: Labels, intercept: float | None, X: Any) -> FittedEstimator:
        if self.adds_up_to_logit:
            return FittedLightGBM(self.estimator, labels, intercept)
        if callable(self.estimator.objective):
            # Its predict_proba gives no probabilities, and an intercept keeps it from being asked.
            return FittedLightGBM(self.estimator, labels, 0.0)
        return FittedLightGBMProbabilities(self.estimator, labels)


@dataclass(frozen=True)
class _FittedLightGBMTrees(FittedEstimator):
    """A user's fitted LightGBM, which the compiled tree scorer takes over from on large jobs."""

    needs_typical_values = True

    @property
    def missing_marker(self) -> float | None:
        """Under either of two settings, LightGBM can't tell a missing value from 0."""
        params = self.estimator.get_params()
        zero_is_missing = str(params.get("zero_as_missing")).lower() in _TRUE_TEXTS
        missing_is_zero = str(params.get("use_missing")).lower() in _FALSE_TEXTS
        return 0.0 if zero_is_missing or missing_is_zero else None

    def portable(self, schema: Schema | None) -> PortableTrees | None:
        """Return its trees, with a schema that reads categories as LightGBM and pandas do."""
        if schema is None:
            return None
        category_orders = _category_orders(self.estimator.booster_)
        if len(category_orders) != len(schema.categorical_matrix_columns):
            raise InputError(
                "The LightGBM model's categories can't be matched to the columns of X.",
                "Train it on pandas category columns, or keep the model with joblib.dump.",
            )
        features = []
        for feature in schema.features:
            if feature.kind == "category":
                categories = tuple(category_text(value) for value in category_orders.pop(0))
                feature = replace(feature, categories=categories, complete=True, verbatim=True)
            features.append(feature)
        return PortableTrees(self._ensemble, replace(schema, features=tuple(features)))

    def expect_rows(self, count: float) -> None:
        self._workload.add(LIGHTGBM_SECONDS * count * self.estimator.booster_.num_trees())

    def _compiled_output(self, X: Any) -> Floats | None:
        """Return the ensemble's output from the kernels, or None to leave X to LightGBM."""
        estimator = self.estimator
        row_count = count_rows(X)
        if row_count < _MIN_ROWS_FOR_TREE_SCORER or not _predicts_plainly(estimator):
            return None
        self.expect_rows(row_count)
        if not self._workload.repays_kernels() or not self._ensemble.is_plain:
            return None
        rows = _as_lightgbm_reads(X, estimator.booster_)
        if rows is None:
            return None
        # The ensemble has not seen the work that was counted here, and might not start them itself.
        load_kernels()
        # To LightGBM, both None and 0 mean every core.
        return self._ensemble.output(rows, count_threads(estimator.n_jobs or None))

    @cached_property
    def _workload(self) -> Workload:
        """It has its own, since making the ensemble takes longer than a small job does."""
        return Workload()

    @cached_property
    def _ensemble(self) -> TreeEnsemble:
        models = [TreeModel(self.estimator.booster_.model_to_string())]
        if isinstance(self, FittedBooster):
            return TreeEnsemble(models, [0], "boosted", self.intercept or 0.0)
        return TreeEnsemble(models, [0], "probability")


@dataclass(frozen=True)
class FittedLightGBM(FittedBooster, _FittedLightGBMTrees):
    """A LightGBM model whose trees add up to a logit, or to a log rate."""

    def logits(self, X: Any) -> Floats:
        output = self._compiled_output(X)
        return super().logits(X) if output is None else self.labels.sign * output

    def sum_of_trees(self, X: Any) -> Any:
        return self.estimator.predict(X, raw_score=True)


@dataclass(frozen=True)
class FittedLightGBMProbabilities(_FittedLightGBMTrees):
    """A LightGBM classifier whose trees add up to no logit, such as its forest."""

    def logits(self, X: Any) -> Floats:
        # Whichever class is the event, the logit is the second's, as in the portable form.
        p = self._compiled_output(X)
        if p is None:
            p = self.predict_proba(X)[:, 1]
        return np.asarray(self.labels.sign * logit(p.clip(0, 1)))


def _predicts_plainly(estimator: Any) -> bool:
    """Whether its prediction is sure to be the sum of all its trees."""
    # A subclass may predict in its own way.
    is_lightgbms_class = type(estimator).__module__ == "lightgbm.sklearn"
    return is_lightgbms_class and not estimator.get_params().get("pred_early_stop")


def _category_orders(booster: Any) -> list[Any]:
    """Return the categories of each pandas category column, in the order of their codes."""
    return list(booster.pandas_categorical or ())


def _as_lightgbm_reads(X: Any, booster: Any) -> Encoded | None:
    """Encode a matrix of floats, or a pandas table of numbers and categories, as LightGBM would.

    Anything else gives None.
    """
    if getattr(X, "shape", ())[1:] != (booster.num_feature(),):
        return None
    if isinstance(X, np.ndarray):
        return X if X.dtype in (np.float32, np.float64) else None
    if not hasattr(X, "iloc"):
        return None
    unmatched_orders = _category_orders(booster)
    columns = []
    for _, values in X.items():
        if values.dtype == "category" and unmatched_orders:
            codes = values.cat.set_categories(unmatched_orders.pop(0)).array.codes
            # pandas codes a missing or unknown category as -1.
            if codes.min() < 0:
                codes = np.where(codes < 0, np.float32("nan"), codes)
            columns.append(codes)
        elif isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
            columns.append(values.to_numpy())
        else:
            return None
    return None if unmatched_orders else columns
