"""CatBoost's own classifier as a learner. CatBoost is imported only once a user has done so."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from rareodds._core.labels import Labels
from rareodds._features.frames import InputColumns, with_column
from rareodds._features.schema import Schema
from rareodds._learners.adapters.boosters import FittedBooster, ThirdPartyBoosterLearner
from rareodds._learners.adapters.fitted_estimators import FittedEstimator
from rareodds._learners.adapters.scikit import FitArguments, copy_of
from rareodds._learners.explainers.boosters import CatBoostExplainer
from rareodds._learners.protocol import Explainer
from rareodds._support.types import Bools

# CatBoost has several names for each of these settings, and refuses to be given two.
_ROUNDS_PARAMS = ("iterations", "n_estimators", "num_boost_round", "num_trees")
_LEARNING_RATE_PARAMS = ("learning_rate", "eta")
_SEED_PARAMS = ("random_seed", "random_state")
_LOGGING_PARAMS = ("verbose", "silent", "logging_level", "verbose_eval")

# With any of these, its fit needs held-out rows.
_STOPPING_PARAMS = ("early_stopping_rounds", "od_type", "od_wait", "od_pval", "use_best_model")
# These say which columns hold something other than numbers.
_COLUMN_KIND_PARAMS = ("cat_features", "text_features", "embedding_features")
# CatBoost shrinks no model that starts from offsets, and won't compute an intercept for one.
_PARAMS_AGAINST_OFFSETS = (
    "model_shrink_rate",
    "posterior_sampling",
    "langevin",
    "boost_from_average",
)
# Its seed must fit a signed 32-bit integer.
_SEED_LIMIT = 2**31
# What its `nan_mode` takes a missing value for. CatBoost itself applies the mode only to columns
# that had missing values in training. It reads numbers as 32-bit floats.
_LARGEST_NUMBER = float(np.finfo(np.float32).max)
_MARKER_BY_NAN_MODE = {"Min": -_LARGEST_NUMBER, "Max": _LARGEST_NUMBER}


class CatBoostLearner(ThirdPartyBoosterLearner):
    """Fits a `catboost.CatBoostClassifier`."""

    class_name = "CatBoostClassifier"

    @property
    def adds_up_to_logit(self) -> bool:
        params = self.estimator.get_params()
        loss = params.get("loss_function", params.get("objective", "Logloss"))
        refuses_offsets = any(params.get(name) for name in _PARAMS_AGAINST_OFFSETS)
        return loss == "Logloss" and not refuses_offsets

    @property
    def stops_early(self) -> bool:
        params = self.estimator.get_params()
        return any(params.get(name) for name in _STOPPING_PARAMS)

    def configure(self, seed: int, n_jobs: int | None) -> None:
        # It would otherwise print each round, and leave a folder in the working directory.
        self._set_default("verbose", False, unless_set=_LOGGING_PARAMS)
        self._set_default("allow_writing_files", False, unless_set=("train_dir",))
        self._set_default("random_seed", seed % _SEED_LIMIT, unless_set=_SEED_PARAMS)
        if n_jobs is not None:
            self._set_default("thread_count", n_jobs)

    def _set_default(self, name: str, value: Any, unless_set: Sequence[str] = ()) -> None:
        """Set a parameter, unless the user has set it or one of those in `unless_set`."""
        if self.estimator.get_params().keys().isdisjoint([name, *unless_set]):
            self.estimator.set_params(**{name: value})

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        ignored = {
            str(column) for column in self.estimator.get_params().get("ignored_features", ())
        }
        return [
            name
            for position, name in enumerate(names)
            if name not in ignored and str(position) not in ignored
        ]

    def fit_estimator(self, train: FitArguments, held_out: FitArguments | None) -> None:
        params = self.estimator.get_params()
        column_kinds = {name: params[name] for name in _COLUMN_KIND_PARAMS if name in params}
        if not column_kinds:
            features = Schema.fit(train.X).features
            column_kinds["cat_features"] = [
                position for position, feature in enumerate(features) if feature.kind == "category"
            ]

        if train.offset is not None and params.get("monotone_constraints"):
            # It would do the same itself, and print that it has.
            self.estimator.set_params(model_shrink_rate=0)

        def pool(rows: FitArguments) -> Any:
            X = _without_missing_categories(rows.X, column_kinds.get("cat_features") or ())
            return import_module("catboost").Pool(
                X, rows.y, weight=rows.weight, baseline=rows.offset, **column_kinds
            )

        self.estimator.fit(pool(train), eval_set=None if held_out is None else pool(held_out))

    def for_refit(self, member_estimators: Sequence[Any], min_rounds: int = 0) -> Any:
        if not self.stops_early:
            return copy_of(self.estimator)
        replaced = (*_STOPPING_PARAMS, *_ROUNDS_PARAMS, *_LEARNING_RATE_PARAMS)
        params = self.estimator.get_params()
        unchanged = {name: value for name, value in params.items() if name not in replaced}
        # Left to itself, it would choose another rate for another number of rounds.
        rate = float(np.mean([estimator.learning_rate_ for estimator in member_estimators]))
        limit = next((params[name] for name in _ROUNDS_PARAMS if name in params), None)
        rounds = self.rounds_for_refit(member_estimators, min_rounds, limit)
        return type(self.estimator)(**unchanged, iterations=rounds, learning_rate=rate)

    def best_rounds(self) -> int:
        return int(self.estimator.tree_count_)

    def as_fitted(self, labels: Labels, intercept: float | None, X: Any) -> FittedEstimator:
        if self.adds_up_to_logit:
            return FittedCatBoost(self.estimator, labels, intercept)
        return FittedCatBoostProbabilities(self.estimator, labels)


@dataclass(frozen=True)
class FittedCatBoostProbabilities(FittedEstimator):
    """A CatBoost classifier that is scored by its own probabilities."""

    needs_typical_values = True

    @property
    def missing_marker(self) -> float | None:
        return _MARKER_BY_NAN_MODE.get(self.estimator.get_params().get("nan_mode"))

    def readable(self, X: Any) -> Any:
        return _without_missing_categories(X, self.estimator.get_cat_feature_indices())

    def explainers(self, schema: Schema | None, input_columns: InputColumns) -> list[Explainer]:
        estimator = self.estimator
        # Its JSON can't hold a model of texts or embeddings.
        if estimator.get_text_feature_indices() or estimator.get_embedding_feature_indices():
            return []
        intercept = self.intercept if isinstance(self, FittedBooster) else None
        return [CatBoostExplainer(estimator, input_columns.columns, intercept, self.readable)]


@dataclass(frozen=True)
class FittedCatBoost(FittedBooster, FittedCatBoostProbabilities):
    """A CatBoost model whose trees add up to a logit, or to a log rate."""

    def sum_of_trees(self, X: Any) -> Any:
        return self.estimator.predict(self.readable(X), prediction_type="RawFormulaVal")


def _without_missing_categories(X: Any, categorical: Sequence[int | str]) -> Any:
    """Turn a pandas table's missing categories, which CatBoost refuses, into the empty text."""
    if not hasattr(X, "iloc"):
        return X
    for column in categorical:
        position = X.columns.get_loc(column) if isinstance(column, str) else column
        values = X.iloc[:, position]
        if values.hasnans:
            X = with_column(X, position, values.astype(object).where(values.notna(), ""))
    return X
