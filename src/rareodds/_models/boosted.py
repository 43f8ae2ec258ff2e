"""Gradient-boosted trees, the default learner."""

from collections.abc import Sequence
from typing import Any

import lightgbm as lgb
import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from rareodds._core import checks
from rareodds._core.errors import InputError
from rareodds._core.metrics import entropy
from rareodds._core.types import Bools, Floats
from rareodds._models.base import whole_number
from rareodds._models.learner import Lesson, TreeLearner
from rareodds._models.trees import Trees, binned, in_parallel, part_of, stop_if_interrupted


class BoostedTrees(TreeLearner):
    """Gradient-boosted trees on LightGBM, with defaults that suit rare events.

    Parameters
    ----------
    n_estimators : int
        The most trees to grow.
    learning_rate : float or "auto"
        "auto" is 0.1 up to 15,000 rows and rises to 0.2 at 200,000, as trees take longer.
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
        The share held out for that.
    n_iter_no_change : int or "auto"
        How many trees without gain end the training. "auto" is 1.5 over the learning rate.
    categorical_features : list of names or positions, optional
        Columns of numbers to treat as categories. Text always is.
    ignored_features : list of names, optional
        Columns of X that are no features, such as the period of an alert budget.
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
        categorical_features: Sequence[str | int] | None = None,
        ignored_features: Sequence[str] | None = None,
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
        self.categorical_features = categorical_features
        self.ignored_features = ignored_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        whole_number(self, "n_iter_no_change", 1, "auto")
        if self.learning_rate != "auto":
            checks.positive(self.learning_rate, "learning_rate")
        if not (checks.is_number(self.l2_regularization) and self.l2_regularization >= 0):
            raise InputError(
                f"l2_regularization can't be {self.l2_regularization!r}.", "Give 0 or more."
            )

    def _folds(self) -> tuple[int, float]:
        share = checks.share(self.validation_fraction, "validation_fraction")
        return 1, share if self.early_stopping else 0.0

    def _grow(self, lesson: Lesson, categorical: list[int], params: dict[str, Any]) -> Trees:
        count, width = lesson.matrix.shape
        automatic = float(
            np.interp(count, (15_000, 25_000, 100_000, 200_000), (0.1, 0.15, 0.15, 0.2))
        )
        rate = automatic if self.learning_rate == "auto" else float(self.learning_rate)
        features = self.max_features
        share = (
            min(0.7, max(120 / width, 0.1)) if features == "auto" else self._feature_share(width)
        )
        params = {
            **params,
            "objective": "binary",
            "metric": "binary_logloss",
            "learning_rate": rate,
            "lambda_l2": self.l2_regularization,
            "max_delta_step": 2.0,
            "feature_fraction": share,
            "max_bin": self._bins(width, 63),
        }
        offset = np.zeros(count) if lesson.offset is None else lesson.offset
        intercept = base_margin(lesson.y, offset, lesson.weight)
        data = binned(
            lesson.matrix,
            lesson.y,
            categorical,
            params,
            weight=lesson.weight,
            init_score=offset + intercept,
        )
        patience = self.n_iter_no_change
        patience = max(5, round(1.5 / rate)) if patience == "auto" else int(patience)
        # Where the classes are separable, the loss would creep down for ever.
        least_gain = 1e-5 * float(entropy(np.average(lesson.y, weights=lesson.weight)))
        parts = [
            (part_of(data, s.train), part_of(data, s.held) if s.held.any() else None)
            for s in lesson.splits
        ]
        threads = params["num_threads"]

        def grow(member: int) -> lgb.Booster:
            train, held = parts[member]
            own = {"seed": params["seed"] + member, "num_threads": max(1, threads // len(parts))}
            callbacks: list[Any] = [stop_if_interrupted]
            if not self.early_stopping or held is None:
                rounds = min(self.n_estimators, 100) if self.early_stopping else self.n_estimators
                return lgb.train(params | own, train, rounds, callbacks=callbacks)
            callbacks.append(lgb.early_stopping(patience, verbose=False, min_delta=least_gain))
            return lgb.train(params | own, train, self.n_estimators, [held], callbacks=callbacks)

        members = range(len(parts))
        return Trees(in_parallel(grow, members, threads), list(members), intercept=intercept)


def base_margin(y: Bools, offset: Floats, weight: Floats | None) -> float:
    """The constant that, added to the offsets, predicts as many events as there are."""
    rate = float(np.average(y, weights=weight))
    if not offset.any():
        return float(logit(rate))

    def excess(constant: float) -> float:
        return float(np.average(expit(offset + constant), weights=weight)) - rate

    return float(brentq(excess, logit(rate) - offset.max() - 1, logit(rate) - offset.min() + 1))
