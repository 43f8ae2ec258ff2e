"""Explaining XGBoost and CatBoost by their own TreeSHAP, on a copy that knows the population.

Both weigh a branch by the training rows that took it. Their JSON holds those weights, so the copy
is made from JSON in which the population's weights have replaced them.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from rareodds._core.contributions import Contributions
from rareodds._features.frames import count_rows
from rareodds._learners.explainers.leaves import never_empty, weigh_leaves
from rareodds._support.temporary import private_folder
from rareodds._support.types import Floats


@dataclass(frozen=True)
class XGBoostExplainer:
    """Explains an XGBoost model.

    XGBoost numbers a tree's leaves among its splits, so the leaf weights have an entry for every
    node.
    """

    estimator: Any
    names: list[str]
    #: If it was trained with offsets, the constant that stands in for them.
    intercept: float | None

    def weigh(self, X: Any, weight: Floats, threads: int) -> Floats:
        booster = self.estimator.get_booster()
        node_counts = [len(tree["parents"]) for tree in _xgboost_trees(_xgboost_json(booster))]
        reached = booster.predict(self._matrix(X), pred_leaf=True)
        return weigh_leaves(reached, node_counts, weight)

    def contributions(self, X: Any, leaf_weights: Floats | None, threads: int) -> Contributions:
        booster = self.estimator.get_booster().copy()
        if leaf_weights is not None:
            booster = _reweighted_xgboost(booster, leaf_weights)
        booster.set_param("nthread", threads)
        # After early stopping it holds more trees than its predictions use. An end of 0 means all.
        best_round = booster.attr("best_iteration")
        end_round = int(best_round) + 1 if best_round else 0
        values = booster.predict(
            self._matrix(X), pred_contribs=True, iteration_range=(0, end_round)
        )
        return _as_contributions(values.astype(float), self.intercept)

    def _matrix(self, X: Any) -> Any:
        # Without a base margin, XGBoost would add an intercept of its own.
        base_margin = None if self.intercept is None else np.zeros(count_rows(X))
        return import_module("xgboost").DMatrix(
            X,
            base_margin=base_margin,
            enable_categorical=True,
            missing=self.estimator.missing,
            feature_types=self.estimator.feature_types,
        )


def _reweighted_xgboost(booster: Any, leaf_weights: Floats) -> Any:
    """Return a copy of a booster whose nodes have these weights."""
    document = _xgboost_json(booster)
    weights = iter(never_empty(leaf_weights).tolist())
    for tree in _xgboost_trees(document):
        tree["sum_hessian"] = [next(weights) for _ in tree["parents"]]
        _weigh_splits(tree, node=0)
    return type(booster)(model_file=bytearray(json.dumps(document), "utf-8"))


def _xgboost_json(booster: Any) -> Any:
    return json.loads(booster.save_raw("json"))


def _xgboost_trees(document: Any) -> Any:
    booster = document["learner"]["gradient_booster"]
    # A dart booster holds its trees one step further down.
    return booster.get("gbtree", booster)["model"]["trees"]


def _weigh_splits(tree: Any, node: int) -> Any:
    """Give each split from `node` down the weight of its leaves, and return that node's weight."""
    left, right = tree["left_children"][node], tree["right_children"][node]
    if left >= 0:
        tree["sum_hessian"][node] = _weigh_splits(tree, left) + _weigh_splits(tree, right)
    return tree["sum_hessian"][node]


@dataclass(frozen=True)
class CatBoostExplainer:
    """Explains a CatBoost model.

    CatBoost shares the contribution of a combination of categories equally among its columns.
    """

    estimator: Any
    names: list[str]
    #: If it was trained with offsets, the constant that stands in for them.
    intercept: float | None
    #: Returns X as CatBoost needs it.
    readable: Callable[[Any], Any]

    def weigh(self, X: Any, weight: Floats, threads: int) -> Floats:
        # A model that has been through JSON numbers its leaves in the JSON's order.
        model = self._copy_through_json(None)
        reached = model.calc_leaf_indexes(self._pool(X), thread_count=threads)
        return weigh_leaves(reached, model.get_tree_leaf_counts(), weight)

    def contributions(self, X: Any, leaf_weights: Floats | None, threads: int) -> Contributions:
        model = self._copy_through_json(leaf_weights)
        values = model.get_feature_importance(
            self._pool(X), type="ShapValues", thread_count=threads
        )
        return _as_contributions(values, self.intercept)

    def _copy_through_json(self, leaf_weights: Floats | None) -> Any:
        """Return a copy of the model, whose leaves have these weights if any are given."""
        with private_folder() as folder:
            path = folder / "model.json"
            self.estimator.save_model(str(path), format="json")
            if leaf_weights is not None:
                document = json.loads(path.read_bytes())
                _set_catboost_weights(document, leaf_weights)
                path.write_text(json.dumps(document), "utf-8")
            return import_module("catboost").CatBoost().load_model(str(path), format="json")

    def _pool(self, X: Any) -> Any:
        categorical = self.estimator.get_cat_feature_indices()
        return import_module("catboost").Pool(self.readable(X), cat_features=categorical)


def _set_catboost_weights(document: Any, leaf_weights: Floats) -> None:
    """Replace the leaves' weights in a model's JSON, which holds one of two kinds of tree."""
    weights = iter(never_empty(leaf_weights).tolist())
    for tree in document.get("oblivious_trees", ()):
        tree["leaf_weights"] = [next(weights) for _ in tree["leaf_weights"]]
    for tree in document.get("trees", ()):
        for leaf in _catboost_leaves(tree):
            leaf["weight"] = next(weights)


def _catboost_leaves(node: Any) -> Iterator[Any]:
    if "split" not in node:
        yield node
    else:
        yield from _catboost_leaves(node["left"])
        yield from _catboost_leaves(node["right"])


def _as_contributions(values: Any, intercept: float | None) -> Contributions:
    """Read a library's Shapley values, whose last column holds the baseline."""
    if values.ndim == 3:
        # A softmax has a score for each class, and the second's logit is their difference.
        values = values[:, 1] - values[:, 0]
    return Contributions(values[0, -1] + (intercept or 0.0), values[:, :-1])
