"""Gradient-boosted trees, the default learner."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.draws import draw_seed
from rareodds._core.errors import InputError
from rareodds._core.metrics import entropy
from rareodds._core.threads import in_parallel
from rareodds._core.types import Bools
from rareodds._features.frames import column_names
from rareodds._features.schema import Schema
from rareodds._learners.conventions import whole_number
from rareodds._learners.encoded import EncodedSet
from rareodds._learners.ensemble import TreeEnsemble
from rareodds._learners.growing import EarlyStopping, automatic_feature_share, grow
from rareodds._learners.monotone import read_directions
from rareodds._learners.offsets import base_margin
from rareodds._learners.protocol import SCARCE, Folds, Route
from rareodds._learners.tree_learner import TreeClassifier, TreeLearner
from rareodds._learners.tree_model import TreeModel

# Where early stopping has no rows to go by, more trees than this would mostly fit noise.
_UNCHECKED_ROUNDS = 100
# A rate of 0.2 needs about a third fewer trees than 0.1, for a few thousandths of the log loss.
# That pays where the trees are slow to grow, or have a large table to score.
_RATE_BY_ROWS = (15_000, 25_000), (0.1, 0.15)
_RATE_BY_TABLE = (100_000, 200_000), (0.1, 0.2)
# The gradients of so many rows take about a megabyte.
_CACHED_ROWS = 150_000
# Time allows only one split. Bags on it give few events the steadiness that four folds would.
_BAGS, _BAGGING = 4, {"bagging_fraction": 0.75, "bagging_freq": 1}


class BoostedTrees(TreeClassifier):
    """Gradient-boosted trees on LightGBM, with defaults that suit rare events.

    Parameters
    ----------
    n_estimators : int
        The most trees to grow.
    learning_rate : float or "auto"
        "auto" is 0.1 up to 15,000 rows and 0.15 from 25,000. It is 0.2 for a table of 200,000
        rows or more, and for any sample of it.
    max_leaf_nodes, max_depth, min_samples_leaf : int
        Limits on each tree.
    l2_regularization : float
        The penalty on leaf values.
    max_features : int, float, "sqrt", "log2", None or "auto"
        The features that each tree may use. "auto" is 70%, and less beyond 170 features.
    max_bins : int or "auto"
        Bins per feature. "auto" is 63, and down to 15 on wide tables.
    early_stopping : bool
        Stop when the log loss of held-out rows no longer falls. Without it, or with fewer than
        10 rows of a class, all rows are trained on; the latter grows at most 100 trees.
    validation_fraction : float
        The share held out for that. Inside a `DownsampledClassifier` it is not used: the trees
        stop on the rows that are held out for the curve, which that classifier's `cv` sets.
    n_iter_no_change : int or "auto"
        How many trees without gain end the training. "auto" is 1.5 over the learning rate.
    monotonic_cst : dict or list, optional
        1 for a column of numbers with which the probability may only rise, and -1 for one with
        which it may only fall: by name, or one entry for each column with 0 for none. That is the
        event's probability inside a `DownsampledClassifier`, and else that of ``classes_[1]``.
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
        n_estimators: int = 2000,
        *,
        learning_rate: float | str = "auto",
        max_leaf_nodes: int = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 10,
        l2_regularization: float = 1.0,
        max_features: float | str | None = "auto",
        max_bins: int | str = "auto",
        early_stopping: bool = True,
        validation_fraction: float = 0.2,
        n_iter_no_change: int | str = "auto",
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        categorical_features: Sequence[str | int] | None = None,
        ignored_features: Sequence[str] | None = None,
        target_encoding: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.max_bins = max_bins
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.ignored_features = ignored_features
        self.target_encoding = target_encoding
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"monotonic_cst": None} | state)

    def _learner(self) -> "BoostingLearner":
        return BoostingLearner(self)


class BoostingLearner(TreeLearner):
    """Grows `BoostedTrees`."""

    route = Route.OFFSETS

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return isinstance(estimator, BoostedTrees)

    def check_parameters(self) -> None:
        super().check_parameters()
        own = self.estimator
        whole_number(own, "n_iter_no_change", 1, "auto")
        if own.learning_rate != "auto":
            checks.positive(own.learning_rate, "learning_rate")
        if not (checks.is_number(own.l2_regularization) and own.l2_regularization >= 0):
            raise InputError(
                f"l2_regularization can't be {own.l2_regularization!r}.", "Give 0 or more."
            )

    def schema(self, X: Any, y: Bools | None = None) -> Schema:
        """A constraint is checked here, before a pilot is trained in vain."""
        schema = super().schema(X)
        read_directions(self.estimator.monotonic_cst, column_names(X) or schema.names, schema)
        return schema

    def directions(self, encoded: EncodedSet) -> list[int]:
        given = read_directions(self.estimator.monotonic_cst, encoded.columns, encoded.schema)
        return [given.get(feature.name, 0) for feature, _ in encoded.schema.slots]

    def folds(self, usual: Folds) -> Folds:
        # Two models side by side take little longer than one does on two threads.
        count = max(usual.count, 2)
        return replace(usual, count=count, seed=draw_seed(self.estimator.random_state))

    def own_folds(self) -> tuple[int, float]:
        share = checks.share(self.estimator.validation_fraction, "validation_fraction")
        return 1, share if self.estimator.early_stopping else 0.0

    def grow(self, encoded: EncodedSet, params: dict[str, Any]) -> TreeEnsemble:
        own = self.estimator
        params = params | self._boosting_params(encoded)
        offset = np.zeros(len(encoded.y)) if encoded.offset is None else encoded.offset
        intercept = base_margin(encoded.y, offset, encoded.weight)
        parts = encoded.binned(params, encoded.y, init_score=offset + intercept)
        patience = own.n_iter_no_change
        if patience == "auto":
            patience = max(5, round(1.5 / params["learning_rate"]))
        # Where the classes are separable, the loss would creep down for ever.
        least_gain = 1e-5 * float(entropy(np.average(encoded.y, weights=encoded.weight)))
        threads = params["num_threads"]

        members = list(range(len(parts)))
        if encoded.in_time and min(encoded.y.sum(), (~encoded.y).sum()) <= SCARCE:
            members, params = members * _BAGS, params | _BAGGING

        def grow_model(at: int) -> TreeModel:
            train, held = parts[members[at]]
            each = {"seed": params["seed"] + at, "num_threads": max(1, threads // len(members))}
            rounds, stopping = own.n_estimators, None
            if own.early_stopping and held is None:
                rounds = min(rounds, _UNCHECKED_ROUNDS)
            elif own.early_stopping and held is not None:
                stopping = EarlyStopping(held, int(patience), least_gain)
            return grow(params | each, train, rounds, stopping)

        models = in_parallel(grow_model, range(len(members)), threads)
        return TreeEnsemble(models, members, intercept=intercept)

    def _boosting_params(self, encoded: EncodedSet) -> dict[str, Any]:
        own = self.estimator
        rows, width = encoded.shape
        rate = own.learning_rate
        if rate == "auto":
            by_table = np.interp(encoded.drawn_from, *_RATE_BY_TABLE)
            rate = max(np.interp(rows, *_RATE_BY_ROWS), by_table)
        automatic = own.max_features == "auto"
        share = automatic_feature_share(width) if automatic else self.feature_share(width)
        return {
            "objective": "binary",
            "metric": "binary_logloss",
            "learning_rate": float(rate),
            "lambda_l2": own.l2_regularization,
            # A leaf with one rare event in it would otherwise take an enormous Newton step.
            "max_delta_step": 2.0,
            "feature_fraction": share,
            "max_bin": self.bins(width, 63),
            # A sample's columns fit the processor's cache, and are quicker taken one by one.
            "force_row_wise": rows > _CACHED_ROWS,
            "force_col_wise": rows <= _CACHED_ROWS,
        }
