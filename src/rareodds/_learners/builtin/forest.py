"""A probability forest that yields held-out scores at no extra cost."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rareodds._core.random_numbers import draw_seed
from rareodds._learners.builtin.conventions import check_whole_number
from rareodds._learners.builtin.encoded import EncodedSet
from rareodds._learners.builtin.tree_learner import TreeClassifier, TreeLearner
from rareodds._learners.protocol import FoldPlan, KeepRateHandling
from rareodds._learners.trees.ensemble import TreeEnsemble
from rareodds._learners.trees.growing import grow_model
from rareodds._learners.trees.tree_model import TreeModel
from rareodds._support.threads import in_parallel

# Each sub-forest is a member, which holds out its own share of the rows.
_SUB_FORESTS = 5
_HELD_OUT_SHARE = 1 / _SUB_FORESTS
# The share of distinct rows in a bootstrap sample.
_BOOTSTRAP_SHARE = 1 - np.exp(-1)
# LightGBM's forest refuses a bag of all the rows.
_MAX_BAG_SHARE = 0.999
# On a tiny table the bags are made so large that an empty one has only this chance.
_EMPTY_BAG_CHANCE = 1e-9
# Trees are grown in models of one thread each, so the result doesn't depend on the threads.
_MAX_TREES_PER_MODEL = 50
# The bins of each feature, on all but wide tables.
_USUAL_BINS = 255

_FOREST_PARAMS = {
    "boosting": "rf",
    # On 0/1 labels, squared error is the Gini criterion and a leaf is an event rate.
    "objective": "regression",
    "metric": "none",
    "boost_from_average": False,
    "bagging_freq": 1,
    # Otherwise a node that draws only constant features would become a leaf.
    "feature_pre_filter": True,
    # A forest's trees are meant to be deep, so these hold them back far less than boosted ones.
    "min_data_in_bin": 1,
    "min_sum_hessian_in_leaf": 1e-6,
    "min_gain_to_split": 1e-9,
    "cat_smooth": 5,
    "cat_l2": 1,
    "min_data_per_group": 5,
    # The megabytes that the histograms of a tree's many leaves may take.
    "histogram_pool_size": 128,
}


class Forest(TreeClassifier):
    """A random forest on LightGBM whose prediction is the mean of its leaves' event rates.

    It is made of five sub-forests, each of which holds out a fifth of the rows. Every tree sees
    63% of all rows, as under the bootstrap.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None
        The features tried at each split.
    max_depth : int, optional
        The most splits on the way to a leaf. None sets no limit.
    min_samples_leaf : int
        The fewest training rows that a leaf may hold.
    max_leaf_nodes : int
        The most leaves that a tree may have. The best splits are made first.
    max_bins : int or "auto"
        The most bins that a feature's values are sorted into. "auto" is 255, and down to 15 on wide
        tables.
    categorical_features : names, positions or a boolean mask, optional
        Columns of numbers to treat as categories. Text always is.
    numeric_features : names, positions or a boolean mask, optional
        Columns of numbers to learn from although they look like ids, which are otherwise left out.
        A date that is named here is read to the second, and not in coarse steps.
    ignored_features : list of names, optional
        Columns of X that are no features, such as the period of an alert budget.
    target_encoding : bool
        Whether to read a column of many categories by each category's event rate and frequency.
        The model then holds those figures with the categories themselves. Without it, the 500
        commonest categories are kept.
    n_jobs : int, optional
        The number of threads. None uses every core.
    random_state : int, optional
        The seed. With the same seed and rows, a fit gives the same trees.

    Attributes
    ----------
    classes_ : ndarray
        The two labels, sorted.
    feature_importances_ : ndarray
        Each feature's share of the gain of all splits.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray
        The names of those columns, if they have any.

    Examples
    --------
    >>> import numpy as np
    >>> from rareodds import Forest
    >>> X = np.random.default_rng(0).random((1000, 2))
    >>> y = X[:, 0] > 0.9
    >>> forest = Forest(n_estimators=10, max_features=None, random_state=0).fit(X, y)
    >>> forest.predict_proba([[0.2, 0.5], [0.97, 0.5]]).round(2).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    def __init__(
        self,
        n_estimators: int = 500,
        max_features: float | str | None = "sqrt",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        *,
        max_leaf_nodes: int = 1024,
        max_bins: int | str = "auto",
        categorical_features: Sequence[str | int] | None = None,
        numeric_features: Sequence[str | int] | None = None,
        ignored_features: Sequence[str] | None = None,
        target_encoding: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features
        self.ignored_features = ignored_features
        self.target_encoding = target_encoding
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self) -> "ForestLearner":
        return ForestLearner(self)


class ForestLearner(TreeLearner):
    """Grows a `Forest`."""

    keep_rate_handling = KeepRateHandling.PILOT_TERM

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return isinstance(estimator, Forest)

    def check_parameters(self) -> None:
        super().check_parameters()
        check_whole_number(self.estimator, "n_estimators", minimum=1)
        check_whole_number(self.estimator, "max_leaf_nodes", minimum=2)
        check_whole_number(self.estimator, "min_samples_leaf", minimum=1)

    def folds(self, usual: FoldPlan) -> FoldPlan:
        seed = draw_seed(self.estimator.random_state)
        # Each member needs a tree.
        return FoldPlan(self._sub_forests, _HELD_OUT_SHARE, seed, most=self.estimator.n_estimators)

    def standalone_folds(self, events: int) -> tuple[int, float]:
        return self._sub_forests, _HELD_OUT_SHARE

    @property
    def _sub_forests(self) -> int:
        return int(min(_SUB_FORESTS, self.estimator.n_estimators))

    def grow(self, encoded: EncodedSet, params: dict[str, Any]) -> TreeEnsemble:
        row_count, width = encoded.shape
        params = {
            **params,
            **_FOREST_PARAMS,
            **self.size_limits(self.estimator.max_leaf_nodes, self.estimator.min_samples_leaf),
            "feature_fraction_bynode": self.feature_share(width),
            "max_bin": self.bin_count(width, _USUAL_BINS),
        }
        # LightGBM gives 0 for a tree that found no split, so the trees learn the departure from
        # the mean of the labels.
        mean_label = float(np.average(encoded.y, weights=encoded.weight))
        datasets = [split.train for split in encoded.binned_splits(params, encoded.y - mean_label)]
        tree_count = self.estimator.n_estimators
        if encoded.is_trial:
            # Its one member stands for a sub-forest.
            tree_count = math.ceil(tree_count / _SUB_FORESTS)
        planned = _plan_models(tree_count, member_count=len(datasets))

        def grow_numbered(number: int) -> TreeModel:
            member, model_trees = planned[number]
            dataset = datasets[member]
            model_params = params | {
                "seed": params["seed"] + number,
                "num_threads": 1,
                "bagging_fraction": _bag_share(dataset.num_data(), row_count),
            }
            return grow_model(model_params, dataset, model_trees)

        models = in_parallel(grow_numbered, range(len(planned)), params["num_threads"])
        return TreeEnsemble(models, [member for member, _ in planned], "forest", mean_label)


def _plan_models(tree_count: int, member_count: int) -> list[tuple[int, int]]:
    """Share the trees out evenly, and return each model's member and its number of trees."""
    planned = []
    for member, member_trees in enumerate(np.array_split(range(tree_count), member_count)):
        model_count = math.ceil(len(member_trees) / _MAX_TREES_PER_MODEL)
        for model_trees in np.array_split(member_trees, model_count):
            planned.append((member, len(model_trees)))
    return planned


def _bag_share(member_rows: int, all_rows: int) -> float:
    """Return the share of a member's rows that gives a tree as many as a bootstrap of all would."""
    as_bootstrap = _BOOTSTRAP_SHARE * all_rows / member_rows
    never_empty = 1 - _EMPTY_BAG_CHANCE ** (1 / member_rows)
    return float(min(_MAX_BAG_SHARE, max(as_bootstrap, never_empty)))
