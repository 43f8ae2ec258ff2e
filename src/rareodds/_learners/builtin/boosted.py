"""Gradient-boosted trees, the default learner."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from sklearn.base import clone

from rareodds._core import checks
from rareodds._learners.builtin.boosting import (
    BoostingLearner,
    BoostingRows,
    Growth,
    automatic_patience,
    automatic_schedule,
    folds_for,
)
from rareodds._learners.builtin.conventions import check_whole_number
from rareodds._learners.builtin.encoded import EncodedSet
from rareodds._learners.builtin.tree_learner import MIN_HELD_OUT_PER_CLASS, TreeClassifier
from rareodds._learners.protocol import DEFAULT_FOLDS, LearnerFit
from rareodds._learners.trees.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.trees.growing import automatic_feature_share, limits_for_strata
from rareodds._learners.trees.schedule import MOST_LEAVES
from rareodds._learners.trees.tree_model import TreeModel
from rareodds._support.errors import InputError
from rareodds._support.threads import in_parallel

# The bins of each feature, on all but wide tables. Finer bins lowered the log loss of the tuning
# tables with few events by up to 3%, and only slowed the others.
_BINS_FOR_FEW_EVENTS = 127
_BINS_FOR_MANY_EVENTS = 63
# The parameters that may be left to the schedule, with LightGBM's name for each.
_SCHEDULED = {
    "max_leaf_nodes": "num_leaves",
    "l2_regularization": "lambda_l2",
    "learning_rate": "learning_rate",
}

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
        The factor by which each tree's step is shrunk. "auto" lies between 0.1 and 0.25. It is
        higher for large tables, and while the trees are small.
    max_leaf_nodes : int or "auto"
        The most leaves that a tree may have. "auto" is 31 from 2,000 events. With fewer, the first
        trees have as few as 8, and later ones more as the training loss falls.
    max_depth : int, optional
        The most splits on the way to a leaf. None sets no limit.
    min_samples_leaf : int
        The fewest training rows that a leaf may hold. It is lowered for a short table of counts
        whose mean is above 1.
    l2_regularization : float or "auto"
        The penalty on leaf values. "auto" is 1, and up to 5 for the first trees on few events.
    max_features : int, float, "sqrt", "log2", None or "auto"
        The features that each tree may use. "auto" is 70%, and less beyond 170 features.
    max_bins : int or "auto"
        The most bins that a feature's values are sorted into. "auto" is 127 up to 3,000 events, and
        else 63. It is as low as 15 on wide tables.
    early_stopping : bool
        Whether to stop when the log loss of held-out rows no longer falls. Without it, all rows are
        trained on. So they are if a class has fewer than 4 rows, and then at most 20 trees grow.
    validation_fraction : float
        The share of the rows that early stopping holds out. If that is under two rows of a class,
        the models of up to four folds are averaged instead. Inside a `DownsampledClassifier` it is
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
        max_leaf_nodes: int | str = "auto",
        max_depth: int | None = None,
        min_samples_leaf: int = 10,
        l2_regularization: float | str = "auto",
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


class BoostedTreesLearner(BoostingLearner):
    """Grows `BoostedTrees`."""

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return isinstance(estimator, BoostedTrees)

    def check_parameters(self) -> None:
        super().check_parameters()
        estimator = self.estimator
        check_whole_number(estimator, "n_estimators", minimum=1)
        check_whole_number(estimator, "max_leaf_nodes", minimum=2, also_allowed=("auto",))
        check_whole_number(estimator, "min_samples_leaf", minimum=1)
        check_whole_number(estimator, "n_iter_no_change", minimum=1, also_allowed=("auto",))
        if estimator.learning_rate != "auto":
            checks.positive(estimator.learning_rate, "learning_rate")
        penalty = estimator.l2_regularization
        if penalty != "auto" and not (checks.is_number(penalty) and penalty >= 0):
            raise InputError(
                f"l2_regularization can't be {penalty!r}.", 'Give 0 or more, or "auto".'
            )

    def stopped_at(self, fit: LearnerFit) -> int | None:
        trees = fit.fitted.portable(None)
        assert isinstance(trees, PortableTrees)
        return trees.count if self.estimator.early_stopping else None

    def with_trees(self, count: int, fit: LearnerFit) -> Self:
        count = min(count, self.estimator.n_estimators)
        estimator = clone(self.estimator).set_params(n_estimators=count, early_stopping=False)
        return self.with_estimator(estimator)

    def standalone_folds(self, events: int) -> tuple[int, float]:
        share = checks.share(self.estimator.validation_fraction, "validation_fraction")
        if not self.estimator.early_stopping:
            return 1, 0.0
        if events * share < MIN_HELD_OUT_PER_CLASS:
            # Trees that never stop would learn these few events by heart, and expect no others.
            return folds_for(events, DEFAULT_FOLDS)
        return 1, share

    def grow(self, encoded: EncodedSet, params: dict[str, Any]) -> TreeEnsemble:
        growth = self._growth(encoded, params)
        params = growth.params
        rows = BoostingRows.of(encoded, params)

        member_of_model = list(range(len(rows.splits)))
        ships_forward_member = encoded.in_time and not (
            encoded.has_folds_in_time or encoded.is_trial
        )
        if ships_forward_member and encoded.has_few_events:
            member_of_model *= _BAGGED_MODELS
            params = params | _BAGGING_PARAMS
        threads = params["num_threads"]
        threads_per_model = max(1, threads // len(member_of_model))

        def grow_numbered(number: int) -> TreeModel:
            own_params = {"seed": params["seed"] + number, "num_threads": threads_per_model}
            return rows.boost(member_of_model[number], replace(growth, params=params | own_params))

        models = in_parallel(grow_numbered, range(len(member_of_model)), threads)
        return TreeEnsemble(models, member_of_model, intercept=rows.intercept)

    def _growth(self, encoded: EncodedSet, shared_params: dict[str, Any]) -> Growth:
        """Return how the estimator's parameters have each model grown."""
        estimator = self.estimator
        row_count, width = encoded.shape
        values = {name: getattr(estimator, own) for own, name in _SCHEDULED.items()}
        given = {name: value for name, value in values.items() if value != "auto"}
        schedule = automatic_schedule(encoded, values.keys() - given.keys())
        if estimator.max_features == "auto":
            feature_share = automatic_feature_share(width)
        else:
            feature_share = self.feature_share(width)
        bins = _BINS_FOR_FEW_EVENTS if encoded.has_few_events else _BINS_FOR_MANY_EVENTS
        params = {
            **shared_params,
            **self.boosting_params(encoded, bins),
            **given,
            **self.size_limits(given.get("num_leaves", MOST_LEAVES), estimator.min_samples_leaf),
            "feature_fraction": feature_share,
        }
        params |= limits_for_strata(params, row_count, encoded.worth_of_row)

        patience = estimator.n_iter_no_change
        if patience == "auto":
            patience = automatic_patience((params | schedule.params_at(1.0))["learning_rate"])
        return Growth(
            params=params,
            max_trees=estimator.n_estimators,
            patience=int(patience) if estimator.early_stopping else None,
            schedule=schedule,
        )
