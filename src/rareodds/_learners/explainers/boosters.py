"""Explaining XGBoost and CatBoost by their own TreeSHAP, on a copy that knows the population.

Both weigh a branch by the training rows that took it, which their JSON holds and lets us replace.
"""

import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from rareodds._core.contributions import Contributions
from rareodds._core.types import Floats
from rareodds._features.frames import count_rows
from rareodds._learners.explainers.leaves import never_empty, weigh_leaves


@dataclass(frozen=True)
class XGBoostExplainer:
    """XGBoost numbers a tree's leaves among its splits, so each node has a weight."""

    estimator: Any
    names: list[str]
    #: If it was trained with offsets, the constant that stands in for them.
    intercept: float | None

    def weigh(self, X: Any, weight: Floats, threads: int) -> Floats:
        booster = self.estimator.get_booster()
        sizes = [len(tree["parents"]) for tree in _xgboost_trees(_as_json(booster))]
        return weigh_leaves(booster.predict(self._matrix(X), pred_leaf=True), sizes, weight)

    def contributions(self, X: Any, leaves: Floats | None, threads: int) -> Contributions:
        booster = self.estimator.get_booster().copy()
        if leaves is not None:
            document, weights = _as_json(booster), iter(never_empty(leaves).tolist())
            for tree in _xgboost_trees(document):
                tree["sum_hessian"] = [next(weights) for _ in tree["parents"]]
                _add_up(tree, 0)
            booster = type(booster)(model_file=bytearray(json.dumps(document), "utf-8"))
        booster.set_param("nthread", threads)
        # After early stopping it holds more trees than its predictions use.
        rounds = (0, int(booster.attr("best_iteration") or -1) + 1)
        values = booster.predict(
            self._matrix(X), pred_contribs=True, iteration_range=rounds
        ).astype(float)
        return Contributions(values[0, -1] + (self.intercept or 0.0), values[:, :-1])

    def _matrix(self, X: Any) -> Any:
        # Without a margin, XGBoost would add an intercept of its own.
        margin = None if self.intercept is None else np.zeros(count_rows(X))
        own = {"missing": self.estimator.missing, "feature_types": self.estimator.feature_types}
        return import_module("xgboost").DMatrix(
            X, base_margin=margin, enable_categorical=True, **own
        )


def _as_json(booster: Any) -> Any:
    return json.loads(booster.save_raw("json"))


def _xgboost_trees(document: Any) -> Any:
    booster = document["learner"]["gradient_booster"]
    return booster.get("gbtree", booster)["model"]["trees"]


def _add_up(tree: Any, node: int) -> Any:
    """Give each split the weight of its leaves."""
    if (left := tree["left_children"][node]) >= 0:
        tree["sum_hessian"][node] = _add_up(tree, left) + _add_up(
            tree, tree["right_children"][node]
        )
    return tree["sum_hessian"][node]


@dataclass(frozen=True)
class CatBoostExplainer:
    """CatBoost shares the part of a combination of categories equally among its columns."""

    estimator: Any
    names: list[str]
    intercept: float | None
    #: Gives X as CatBoost needs it.
    readable: Callable[[Any], Any]

    def weigh(self, X: Any, weight: Floats, threads: int) -> Floats:
        # A model that has been through JSON numbers its leaves in the JSON's order.
        model = self._copy(None)
        reached = model.calc_leaf_indexes(self._pool(X), thread_count=threads)
        return weigh_leaves(reached, model.get_tree_leaf_counts(), weight)

    def contributions(self, X: Any, leaves: Floats | None, threads: int) -> Contributions:
        values = self._copy(leaves).get_feature_importance(
            self._pool(X), type="ShapValues", thread_count=threads
        )
        return Contributions(values[0, -1] + (self.intercept or 0.0), values[:, :-1])

    def _copy(self, leaves: Floats | None) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            self.estimator.save_model(str(path), format="json")
            if leaves is not None:
                document, weights = (
                    json.loads(path.read_bytes()),
                    iter(never_empty(leaves).tolist()),
                )
                for tree in document.get("oblivious_trees", ()):
                    tree["leaf_weights"] = [next(weights) for _ in tree["leaf_weights"]]
                for tree in document.get("trees", ()):
                    for leaf in _catboost_leaves(tree):
                        leaf["weight"] = next(weights)
                path.write_text(json.dumps(document), "utf-8")
            return import_module("catboost").CatBoost().load_model(str(path), format="json")

    def _pool(self, X: Any) -> Any:
        categories = self.estimator.get_cat_feature_indices()
        return import_module("catboost").Pool(self.readable(X), cat_features=categories)


def _catboost_leaves(node: Any) -> Iterator[Any]:
    if "split" not in node:
        yield node
    else:
        yield from _catboost_leaves(node["left"])
        yield from _catboost_leaves(node["right"])
