"""Gradient-boosted trees, the default learner."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from rareodds._core import checks
from rareodds._core.random_numbers import draw_seed
from rareodds._features.frames import column_names
from rareodds._features.schema import Schema
from rareodds._learners.builtin.conventions import check_whole_number
from rareodds._learners.builtin.encoded import BinnedSplit, EncodedSet
from rareodds._learners.builtin.monotone import read_directions
from rareodds._learners.builtin.tree_learner import TreeClassifier, TreeLearner
from rareodds._learners.protocol import (
    MAX_EVENTS_FOR_FOLDS,
    FoldPlan,
    KeepRateHandling,
    LearnerFit,
)
from rareodds._learners.trees.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.trees.growing import (
    MAX_LEAF_STEP,
    EarlyStopping,
    automatic_feature_share,
    grow_model,
    limits_for_strata,
)
from rareodds._learners.trees.objectives import Objective
from rareodds._learners.trees.tree_model import TreeModel
from rareodds._support.errors import InputError
from rareodds._support.threads import in_parallel
from rareodds._support.types import Bools

# Where early stopping has no rows to go by, more trees than this would mostly fit noise.
_MAX_TREES_WITHOUT_STOPPING = 100
# The automatic patience is this over the learning rate, since smaller steps need more trees.
_PATIENCE_TIMES_RATE = 1.5
# With less patience, one or two unlucky trees would end the training.
_MIN_PATIENCE = 5
# A tree must lower the loss by this share of what it was at first. Otherwise, where the classes are
# separable, the loss would creep down for ever.
_MIN_RELATIVE_GAIN = 1e-5

# A learning rate of 0.2 needs about a third fewer trees than 0.1, for a few thousandths of the log
# loss. That pays where the trees are slow to grow, or have a large table to score. Each of these
# gives the rate at two numbers of rows, between which it rises evenly.
_RATE_BY_TRAINING_ROWS = {15_000: 0.1, 25_000: 0.15}
_RATE_BY_TABLE_ROWS = {100_000: 0.1, 200_000: 0.2}

# The bins of each feature, on all but wide tables.
_USUAL_BINS = 63
# The gradients of this many rows take about a megabyte, and so fit the processor's cache.
_MAX_CACHED_ROWS = 150_000

# Where one forward split is all there is, bagging gives few events the steadiness of four folds.
_BAGGED_MODELS = 4
_BAGGING_PARAMS = {"bagging_fraction": 0.75, "bagging_freq": 1}


class BoostedTrees(TreeClassifier):
    """Gradient-boosted trees on LightGBM, with defaults that suit rare events.

    By itself it is a classifier. Inside a `DownsampledRegressor` it learns a rate from counts.

    Parameters
    ----------
    n_estimators : int
        The most trees to grow.
    learning_rate : float or "auto"
        The factor by which each tree's step is shrunk. "auto" is 0.1 up to 15,000 rows and 0.15
        from 25,000. It is 0.2 for a table of 200,000 rows or more, and for any sample of it.
    max_leaf_nodes : int
        The most leaves that a tree may have.
    max_depth : int, optional
        The most splits on the way to a leaf. None sets no limit.
    min_samples_leaf : int
        The fewest training rows that a leaf may hold. It is lowered for a short table of counts
        whose mean is above 1.
    l2_regularization : float
        The penalty on leaf values.
    max_features : int, float, "sqrt", "log2", None or "auto"
        The features that each tree may use. "auto" is 70%, and less beyond 170 features.
    max_bins : int or "auto"
        The most bins that a feature's values are sorted into. "auto" is 63, and down to 15 on wide
        tables.
    early_stopping : bool
        Whether to stop when the log loss of held-out rows no longer falls. Without it, all rows are
        trained on. So they are if a class has fewer than 10 rows, and then at most 100 trees grow.
    validation_fraction : float
        The share of the rows that early stopping holds out. Inside a `DownsampledClassifier` it is
        not used: the trees stop on the rows that are held out for the curve, which that
        classifier's `cv` sets.
    n_iter_no_change : int or "auto"
        How many trees without gain end the training. "auto" is 1.5 over the learning rate.
    monotonic_cst : dict or list, optional
        1 for a column of numbers with which the probability may only rise, and -1 for one with
        which it may only fall: by name, or one entry for each column with 0 for none. That is the
        event's probability inside a `DownsampledClassifier`, and else that of ``classes_[1]``.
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
    >>> from rareodds import BoostedTrees
    >>> X = np.random.default_rng(0).random((1000, 2))
    >>> y = np.where(X[:, 0] > 0.9, "fraud", "fine")
    >>> trees = BoostedTrees(n_estimators=30, max_features=None, random_state=0).fit(X, y)
    >>> trees.predict([[0.2, 0.5], [0.97, 0.5]]).tolist()
    ['fine', 'fraud']

    To train on a sample of the negatives, give it to a `DownsampledClassifier`.

    >>> from rareodds import DownsampledClassifier
    >>> model = DownsampledClassifier(BoostedTrees(max_depth=4), keep=0.1)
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
        numeric_features: Sequence[str | int] | None = None,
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
        self.numeric_features = numeric_features
        self.ignored_features = ignored_features
        self.target_encoding = target_encoding
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self) -> "BoostedTreesLearner":
        return BoostedTreesLearner(self)


class BoostedTreesLearner(TreeLearner):
    """Grows `BoostedTrees`."""

    families = ("binomial", "poisson")
    keep_rate_handling = KeepRateHandling.OFFSETS

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return isinstance(estimator, BoostedTrees)

    def check_parameters(self) -> None:
        super().check_parameters()
        estimator = self.estimator
        check_whole_number(estimator, "n_iter_no_change", minimum=1, also_allowed=("auto",))
        if estimator.learning_rate != "auto":
            checks.positive(estimator.learning_rate, "learning_rate")
        penalty = estimator.l2_regularization
        if not (checks.is_number(penalty) and penalty >= 0):
            raise InputError(f"l2_regularization can't be {penalty!r}.", "Give 0 or more.")

    def schema(self, X: Any, y: Bools | None = None) -> Schema:
        schema = super().schema(X)
        # The constraints are checked this early so that no pilot is trained in vain.
        read_directions(self.estimator.monotonic_cst, column_names(X) or schema.names, schema)
        return schema

    def columns_asked_for(self, X: Any, schema: Schema) -> set[str]:
        columns = column_names(X) or schema.names
        constrained = read_directions(self.estimator.monotonic_cst, columns, schema)
        return super().columns_asked_for(X, schema) | set(constrained)

    def directions(self, encoded: EncodedSet) -> list[int]:
        by_name = read_directions(self.estimator.monotonic_cst, encoded.columns, encoded.schema)
        return [by_name.get(feature.name, 0) for feature, _ in encoded.schema.matrix_columns]

    def folds(self, usual: FoldPlan) -> FoldPlan:
        # Two models side by side take little longer than one does on two threads.
        count = max(usual.count, 2)
        return replace(usual, count=count, seed=draw_seed(self.estimator.random_state))

    def stopped_at(self, fit: LearnerFit) -> int | None:
        trees = fit.fitted.portable(None)
        assert isinstance(trees, PortableTrees)
        return trees.count if self.estimator.early_stopping else None

    def with_trees(self, count: int, fit: LearnerFit) -> Self:
        count = min(count, self.estimator.n_estimators)
        estimator = clone(self.estimator).set_params(n_estimators=count, early_stopping=False)
        return self.with_estimator(estimator)

    def standalone_folds(self) -> tuple[int, float]:
        share = checks.share(self.estimator.validation_fraction, "validation_fraction")
        if not self.estimator.early_stopping:
            share = 0.0
        return 1, share

    def grow(self, encoded: EncodedSet, params: dict[str, Any]) -> TreeEnsemble:
        params = params | self._boosting_params(encoded)
        params |= limits_for_strata(params, len(encoded.y), encoded.worth_of_row)
        objective = encoded.objective
        intercept = objective.best_intercept()
        splits = encoded.binned_splits(params, encoded.y, init_score=objective.offset + intercept)
        min_gain = _MIN_RELATIVE_GAIN * objective.loss_without_trees()

        member_of_model = list(range(len(splits)))
        rarer_class_rows = min(encoded.y.sum(), (~encoded.y).sum())
        ships_forward_member = encoded.in_time and not (
            encoded.has_folds_in_time or encoded.is_trial
        )
        if ships_forward_member and rarer_class_rows <= MAX_EVENTS_FOR_FOLDS:
            member_of_model *= _BAGGED_MODELS
            params |= _BAGGING_PARAMS
        threads = params["num_threads"]
        threads_per_model = max(1, threads // len(member_of_model))

        def grow_numbered(number: int) -> TreeModel:
            model_params = params | {
                "seed": params["seed"] + number,
                "num_threads": threads_per_model,
            }
            return self._boost(model_params, splits[member_of_model[number]], objective, min_gain)

        models = in_parallel(grow_numbered, range(len(member_of_model)), threads)
        return TreeEnsemble(models, member_of_model, intercept=intercept)

    def _boost(
        self, params: dict[str, Any], split: BinnedSplit, objective: Objective, min_gain: float
    ) -> TreeModel:
        """Grow one model, and stop it early if that is wanted and there are rows to judge by."""
        params = params | objective.lightgbm_params(split.sides.train)
        max_trees = self.estimator.n_estimators
        if not self.estimator.early_stopping:
            return grow_model(params, split.train, max_trees)
        if split.held_out is None:
            return grow_model(params, split.train, min(max_trees, _MAX_TREES_WITHOUT_STOPPING))
        patience = self.estimator.n_iter_no_change
        if patience == "auto":
            patience = max(_MIN_PATIENCE, round(_PATIENCE_TIMES_RATE / params["learning_rate"]))
        metric = objective.metric(split.sides.held)
        stopping = EarlyStopping(split.held_out, int(patience), min_gain, metric)
        return grow_model(params, split.train, max_trees, stopping)

    def _boosting_params(self, encoded: EncodedSet) -> dict[str, Any]:
        estimator = self.estimator
        row_count, width = encoded.shape
        learning_rate = estimator.learning_rate
        if learning_rate == "auto":
            learning_rate = max(
                _rate_at(row_count, _RATE_BY_TRAINING_ROWS),
                _rate_at(encoded.table_rows, _RATE_BY_TABLE_ROWS),
            )
        if estimator.max_features == "auto":
            feature_share = automatic_feature_share(width)
        else:
            feature_share = self.feature_share(width)
        # Columns that fit the processor's cache are quicker taken one by one.
        by_columns = row_count <= _MAX_CACHED_ROWS
        return {
            "learning_rate": float(learning_rate),
            "lambda_l2": estimator.l2_regularization,
            "max_delta_step": MAX_LEAF_STEP,
            "feature_fraction": feature_share,
            "max_bin": self.bin_count(width, _USUAL_BINS),
            "force_row_wise": not by_columns,
            "force_col_wise": by_columns,
        }


def _rate_at(row_count: int, rate_by_rows: dict[int, float]) -> float:
    return float(np.interp(row_count, list(rate_by_rows), list(rate_by_rows.values())))
