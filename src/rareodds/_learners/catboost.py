"""CatBoost's own classifier as a learner. CatBoost is imported only once a user has done so."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from rareodds._core.labels import Labels
from rareodds._core.types import Bools
from rareodds._features.frames import Header, with_column
from rareodds._features.schema import Schema
from rareodds._learners.boosters import BoosterLearner, BoosterMargin
from rareodds._learners.explainers.boosters import CatBoostExplainer
from rareodds._learners.protocol import Explainer
from rareodds._learners.scikit import Examples, copy_of
from rareodds._learners.scikit_margins import EstimatorMargin

# CatBoost has several names for each of these, and refuses to be given two.
_ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")
_RATE = ("learning_rate", "eta")
_SEED = ("random_seed", "random_state")
_LOGGING = ("verbose", "silent", "logging_level", "verbose_eval")
_STOPPING = ("early_stopping_rounds", "od_type", "od_wait", "od_pval", "use_best_model")
_OWN_COLUMNS = ("cat_features", "text_features", "embedding_features")


class CatBoostLearner(BoosterLearner):
    """`catboost.CatBoostClassifier`."""

    class_name = "CatBoostClassifier"

    @property
    def adds_up_to_logit(self) -> bool:
        params = self.estimator.get_params()
        loss = params.get("loss_function", params.get("objective", "Logloss"))
        # It shrinks no model that starts from offsets, and won't compute an intercept for one.
        own_start = ("model_shrink_rate", "posterior_sampling", "langevin", "boost_from_average")
        # With `class_names`, its logit may be that of the first class.
        return loss == "Logloss" and not any(map(params.get, (*own_start, "class_names")))

    @property
    def stops_early(self) -> bool:
        return any(map(self.estimator.get_params().get, _STOPPING))

    def configure(self, seed: int, n_jobs: int | None) -> None:
        # It would otherwise print each round, and leave a folder in the working directory.
        defaults = {
            _LOGGING: False,
            ("allow_writing_files", "train_dir"): False,
            _SEED: seed % 2**31,
            ("thread_count",): n_jobs,
        }
        params = self.estimator.get_params()
        for names, value in defaults.items():
            if value is not None and not params.keys() & set(names):
                self.estimator.set_params(**{names[0]: value})

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        ignored = set(map(str, self.estimator.get_params().get("ignored_features", ())))
        return [name for at, name in enumerate(names) if not ignored & {name, str(at)}]

    def fit_estimator(self, train: Examples, held: Examples | None) -> None:
        params = self.estimator.get_params()
        columns = {name: params[name] for name in _OWN_COLUMNS if name in params}
        if not columns:
            kinds = [feature.kind for feature in Schema.fit(train.X).features]
            columns["cat_features"] = [at for at, kind in enumerate(kinds) if kind == "category"]

        if train.offset is not None and params.get("monotone_constraints"):
            # It would do the same itself, and print that it has.
            self.estimator.set_params(model_shrink_rate=0)

        def pool(rows: Examples) -> Any:
            per_row = {"weight": rows.weight, "baseline": rows.offset}
            X = _with_gaps_named(rows.X, columns.get("cat_features") or ())
            return import_module("catboost").Pool(X, rows.y, **per_row, **columns)

        self.estimator.fit(pool(train), eval_set=None if held is None else pool(held))

    def for_refit(self, fitted: Sequence[Any]) -> Any:
        if not self.stops_early:
            return copy_of(self.estimator)
        replaced = (*_STOPPING, *_ROUNDS, *_RATE)
        params = {k: v for k, v in self.estimator.get_params().items() if k not in replaced}
        # Left to itself, it would choose another rate for another number of rounds.
        rate = float(np.mean([each.learning_rate_ for each in fitted]))
        rounds = self.mean_rounds(fitted)
        return type(self.estimator)(**params, iterations=rounds, learning_rate=rate)

    def best_rounds(self) -> int:
        return int(self.estimator.tree_count_)

    def margin(self, labels: Labels, intercept: float | None, X: Any) -> EstimatorMargin:
        if self.adds_up_to_logit:
            return CatBoostMargin(self.estimator, labels, intercept)
        return CatBoostProbabilityMargin(self.estimator, labels)


@dataclass(frozen=True)
class CatBoostProbabilityMargin(EstimatorMargin):
    """Its own probabilities."""

    def readable(self, X: Any) -> Any:
        return _with_gaps_named(X, self.estimator.get_cat_feature_indices())

    def explainers(self, schema: Schema | None, header: Header) -> list[Explainer]:
        own = self.estimator
        # Its JSON can't hold a model of texts or embeddings.
        if own.get_text_feature_indices() or own.get_embedding_feature_indices():
            return []
        intercept = getattr(self, "intercept", None)
        return [CatBoostExplainer(own, header.columns, intercept, self.readable)]


@dataclass(frozen=True)
class CatBoostMargin(BoosterMargin, CatBoostProbabilityMargin):
    """Trees that add up to a logit."""

    def sum_of_trees(self, X: Any) -> Any:
        return self.estimator.predict(self.readable(X), prediction_type="RawFormulaVal")


def _with_gaps_named(X: Any, categories: Sequence[int | str]) -> Any:
    """CatBoost refuses a missing category, so in a pandas table that becomes the empty text."""
    for column in categories if hasattr(X, "iloc") else ():
        at = X.columns.get_loc(column) if isinstance(column, str) else column
        if (values := X.iloc[:, at]).hasnans:
            X = with_column(X, at, values.astype(object).where(values.notna(), ""))
    return X
