"""A probability forest that yields held-out scores at no extra cost."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rareodds._core.draws import draw_seed
from rareodds._core.threads import in_parallel
from rareodds._learners.encoded import EncodedSet
from rareodds._learners.ensemble import TreeEnsemble
from rareodds._learners.growing import grow
from rareodds._learners.protocol import Folds, Route
from rareodds._learners.tree_learner import TreeClassifier, TreeLearner
from rareodds._learners.tree_model import TreeModel

# The share of distinct rows in a bootstrap sample.
_BAG = 1 - np.exp(-1)

# Trees are grown in batches of one thread each, so the result doesn't depend on the threads.
_BATCH = 50


class Forest(TreeClassifier):
    """A random forest on LightGBM whose prediction is the mean of its leaves' event rates.

    It is made of five sub-forests, each blind to a fifth of the rows, and every tree sees 63% of
    all rows, as under the bootstrap.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None
        The features tried at each split.
    max_depth, min_samples_leaf, max_leaf_nodes : int
        Limits on each tree. The best splits are made first.
    max_bins : int or "auto"
        Bins per feature. "auto" is 255, and down to 15 on wide tables.
    categorical_features : names, positions or a boolean mask, optional
        Columns of numbers to treat as categories. Text always is.
    ignored_features : list of names, optional
        Columns of X that are no features, such as the period of an alert budget.
    target_encoding : bool
        Read a category of many values by each value's event rate and frequency, which the model
        then holds with the values themselves. Without it, the 500 commonest values are kept.
    n_jobs : int, optional
        Threads. None uses every core.
    random_state : int, optional
        The seed.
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
        self.ignored_features = ignored_features
        self.target_encoding = target_encoding
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self) -> "ForestLearner":
        return ForestLearner(self)


class ForestLearner(TreeLearner):
    """Grows a `Forest`."""

    route = Route.PILOT_TERM

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return isinstance(estimator, Forest)

    def folds(self, usual: Folds) -> Folds:
        seed = draw_seed(self.estimator.random_state)
        return Folds(*self.own_folds(), seed, most=self.estimator.n_estimators)

    def own_folds(self) -> tuple[int, float]:
        return min(5, self.estimator.n_estimators), 0.2

    def grow(self, encoded: EncodedSet, params: dict[str, Any]) -> TreeEnsemble:
        count, width = encoded.shape
        params = {
            **params,
            "boosting": "rf",
            # On 0/1 labels, squared error is the Gini criterion and a leaf is an event rate.
            "objective": "regression",
            "metric": "none",
            "boost_from_average": False,
            "bagging_freq": 1,
            # Or a node that draws only constant features would become a leaf.
            "feature_pre_filter": True,
            "feature_fraction_bynode": self.feature_share(width),
            "max_bin": self.bins(width, 255),
            "min_data_in_bin": 1,
            "min_sum_hessian_in_leaf": 1e-6,
            "min_gain_to_split": 1e-9,
            "histogram_pool_size": 128,
            "cat_smooth": 5,
            "cat_l2": 1,
            "min_data_per_group": 5,
        }
        # LightGBM gives 0 for a tree that found no split, so the trees learn the departure from
        # the base rate.
        rate = float(np.average(encoded.y, weights=encoded.weight))
        parts = [train for train, _ in encoded.binned(params, encoded.y - rate)]
        shares = np.array_split(range(self.estimator.n_estimators), len(parts))
        batches = [
            (member, len(batch))
            for member, trees in enumerate(shares)
            for batch in np.array_split(trees, -(-len(trees) // _BATCH))
        ]

        def grow_batch(at: int) -> TreeModel:
            member, trees = batches[at]
            size = parts[member].num_data()
            # A tiny table must not leave a tree with an empty bag.
            bag = min(0.999, max(_BAG * count / size, 1 - 1e-9 ** (1 / size)))
            own = {"seed": params["seed"] + at, "num_threads": 1, "bagging_fraction": bag}
            return grow(params | own, parts[member], trees)

        models = in_parallel(grow_batch, range(len(batches)), params["num_threads"])
        return TreeEnsemble(models, [member for member, _ in batches], "forest", rate)
