"""LightGBM's own classifier as a learner."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.utils.validation import has_fit_parameter

from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.pickling import fields_alone
from rareodds._core.threads import count_threads
from rareodds._core.types import Floats
from rareodds._features.columns import level_text
from rareodds._features.frames import count_rows
from rareodds._features.matrices import Encoded
from rareodds._features.schema import Schema
from rareodds._learners.boosters import BoosterLearner, BoosterMargin
from rareodds._learners.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.scikit import Examples
from rareodds._learners.scikit_margins import EstimatorMargin
from rareodds._learners.scorer import start_up
from rareodds._learners.tree_model import TreeModel

# With fewer rows, LightGBM has scored them before its trees are read.
_LEAST_ROWS = 5000
_AS_PANDAS_MATCHES: dict[str, Any] = {"complete": True, "verbatim": True}


class LightGBMLearner(BoosterLearner):
    """`lightgbm.LGBMClassifier`."""

    class_name = "LGBMClassifier"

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
class _OwnTrees(EstimatorMargin):
    """Scores a user's model with our scorer where that pays, and reads X as LightGBM would."""

    needs_typical_values = True

    def portable(self, schema: Schema | None) -> PortableTrees | None:
        """LightGBM numbers a pandas column's categories in that column's own order."""
        if schema is None:
            return None
        orders = list(self.estimator.booster_.pandas_categorical or ())
        if len(orders) != len(schema.categorical):
            raise InputError(
                "The LightGBM classifier's categories can't be matched to the columns of X.",
                "Train it on pandas category columns, or keep the model with joblib.dump.",
            )
        features = [
            replace(feature, levels=tuple(map(level_text, orders.pop(0))), **_AS_PANDAS_MATCHES)
            if feature.kind == "category"
            else feature
            for feature in schema.features
        ]
        return PortableTrees(self._ensemble, replace(schema, features=tuple(features)))

    def _output(self, X: Any) -> Floats | None:
        """The ensemble's output. None if it is for LightGBM to score these rows."""
        own, count = self.estimator, count_rows(X)
        seconds = start_up.LIGHTGBM_SECONDS * count * own.booster_.num_trees()
        if count < _LEAST_ROWS or not _predicts_plainly(own) or not start_up.repaid_by(seconds):
            return None
        if not self._ensemble.is_plain or (rows := _as_lightgbm_reads(X, own.booster_)) is None:
            return None
        # To LightGBM, None and 0 are every core.
        return self._ensemble.output(rows, count_threads(own.n_jobs or None))

    @cached_property
    def _ensemble(self) -> TreeEnsemble:
        models = [TreeModel(self.estimator.booster_.model_to_string())]
        if isinstance(self, BoosterMargin):
            return TreeEnsemble(models, [0], "boosted", self.intercept or 0.0)
        return TreeEnsemble(models, [0], "probability")

    __getstate__ = fields_alone


@dataclass(frozen=True)
class LightGBMMargin(BoosterMargin, _OwnTrees):
    """Trees that add up to a logit."""

    def logits(self, X: Any) -> Floats:
        output = self._output(X)
        return super().logits(X) if output is None else self.labels.sign * output

    def sum_of_trees(self, X: Any) -> Any:
        return self.estimator.predict(X, raw_score=True)


@dataclass(frozen=True)
class LightGBMProbabilityMargin(_OwnTrees):
    """Trees whose sum is no logit, as in LightGBM's forest."""

    def logits(self, X: Any) -> Floats:
        # From the second column, as its portable form computes it.
        p = self.predict_proba(X)[:, 1] if (output := self._output(X)) is None else output
        return np.asarray(self.labels.sign * logit(p.clip(0, 1)))


def _predicts_plainly(estimator: Any) -> bool:
    """A subclass may predict in its own way, and a parameter may cut the sum short."""
    return type(estimator).__module__ == "lightgbm.sklearn" and not estimator.get_params().get(
        "pred_early_stop"
    )


def _as_lightgbm_reads(X: Any, booster: Any) -> Encoded | None:
    """A matrix of floats, or a pandas table of numbers and categories. None for anything else."""
    if getattr(X, "shape", ())[1:] != (booster.num_feature(),):
        return None
    if isinstance(X, np.ndarray):
        return X if X.dtype in (np.float32, np.float64) else None
    if not hasattr(X, "iloc"):
        return None
    orders, columns = list(booster.pandas_categorical or ()), []
    for _, values in X.items():
        if values.dtype == "category" and orders:
            codes = values.cat.set_categories(orders.pop(0)).array.codes
            columns.append(
                np.where(codes < 0, np.float32("nan"), codes) if codes.min() < 0 else codes
            )
        elif isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
            columns.append(values.to_numpy())
        else:
            return None
    return None if orders else columns
