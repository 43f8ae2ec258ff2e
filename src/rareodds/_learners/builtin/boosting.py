"""What `BoostedTrees` and `Blend` share: their constraints, their splits and growing one model."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.random_numbers import draw_seed
from rareodds._features.frames import column_names
from rareodds._features.schema import Schema
from rareodds._learners.builtin.encoded import BinnedSplit, EncodedSet
from rareodds._learners.builtin.monotone import read_directions
from rareodds._learners.builtin.tree_learner import MIN_HELD_OUT_PER_CLASS, TreeLearner
from rareodds._learners.protocol import FoldPlan, KeepRateHandling
from rareodds._learners.trees.growing import MAX_LEAF_STEP, EarlyStopping, grow_model
from rareodds._learners.trees.objectives import Objective
from rareodds._learners.trees.schedule import Schedule, ScheduleCallback, interpolated
from rareodds._learners.trees.tree_model import TreeModel
from rareodds._support.types import Bools

# Early stopping has no rows to go by where a class has only a handful. In simulations of such
# tables, 100 trees had a log loss up to a fifth higher than this many.
_MAX_TREES_WITHOUT_STOPPING = 20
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

# The gradients of this many rows take about a megabyte, and so fit the processor's cache.
_MAX_CACHED_ROWS = 150_000


class BoostingLearner(TreeLearner):
    """A learner of boosted trees, for labels or counts, which may have monotone constraints."""

    families = ("binomial", "poisson")
    keep_rate_handling = KeepRateHandling.OFFSETS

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

    def boosting_params(self, encoded: EncodedSet, usual_bins: int) -> dict[str, Any]:
        """Return the LightGBM parameters that all the models of one fit have."""
        row_count, width = encoded.shape
        # Columns that fit the processor's cache are quicker taken one by one.
        by_columns = row_count <= _MAX_CACHED_ROWS
        return {
            "max_delta_step": MAX_LEAF_STEP,
            "max_bin": self.bin_count(width, usual_bins),
            "force_row_wise": not by_columns,
            "force_col_wise": by_columns,
        }


@dataclass(frozen=True, kw_only=True)
class Growth:
    """How one model is grown."""

    params: dict[str, Any]
    max_trees: int
    #: How many trees without gain end the training. With None, it never stops early.
    patience: int | None
    #: It takes the place of some of the `params`.
    schedule: Schedule | None = None
    #: The `time.monotonic` after which no further tree is begun.
    deadline: float | None = None

    def is_late(self) -> bool:
        """Whether there is a deadline, and it has passed."""
        return self.deadline is not None and time.monotonic() > self.deadline


@dataclass(frozen=True)
class BoostingRows:
    """Each member's binned rows and their loss, on which any number of models can be grown."""

    splits: list[BinnedSplit]
    objective: Objective
    #: What every row's score starts from, beside its offset.
    intercept: float
    #: The mean loss at that start.
    starting_loss: float
    #: The least fall in the held-out loss that counts as a gain.
    min_gain: float

    @classmethod
    def of(cls, encoded: EncodedSet, params: dict[str, Any]) -> "BoostingRows":
        """Bin the rows."""
        objective = encoded.objective
        intercept = objective.best_intercept()
        start = objective.offset + intercept
        return cls(
            splits=encoded.binned_splits(params, encoded.y, init_score=start),
            objective=objective,
            intercept=intercept,
            starting_loss=float(np.average(objective.losses(start), weights=objective.weight)),
            min_gain=_MIN_RELATIVE_GAIN * objective.loss_without_trees(),
        )

    def boost(self, member: int, growth: Growth) -> TreeModel:
        """Grow one model, and stop it early if that is wanted and there are rows to judge by."""
        split, objective = self.splits[member], self.objective
        params = growth.params | objective.lightgbm_params(split.sides.train)
        callbacks: list[Callable[[Any], None]] = []
        if growth.schedule is not None:
            params |= growth.schedule.params_at(1.0)
            metric = objective.metric(split.sides.train)
            callbacks.append(ScheduleCallback(growth.schedule, self.starting_loss, metric))
        if growth.deadline is not None:
            callbacks.append(_stopping_if_late(growth))

        max_trees, stopping = growth.max_trees, None
        if growth.patience is not None and split.held_out is None:
            max_trees = min(max_trees, _MAX_TREES_WITHOUT_STOPPING)
        elif growth.patience is not None and split.held_out is not None:
            metric = objective.metric(split.sides.held)
            stopping = EarlyStopping(split.held_out, growth.patience, self.min_gain, metric)
        return grow_model(params, split.train, max_trees, stopping, callbacks)


def folds_for(events: int, most: int) -> tuple[int, float]:
    """Return the number of folds in which each has enough events, and the share that each is."""
    folds = max(2, min(most, events // MIN_HELD_OUT_PER_CLASS))
    return folds, 1 / folds


def automatic_rate(encoded: EncodedSet) -> float:
    """Return the learning rate that suits trees of the full size on these rows."""
    return max(
        interpolated(encoded.shape[0], _RATE_BY_TRAINING_ROWS),
        interpolated(encoded.table_rows, _RATE_BY_TABLE_ROWS),
    )


def automatic_schedule(encoded: EncodedSet, automatic: Collection[str]) -> Schedule:
    """Return the schedule of these LightGBM parameters."""
    # A row of counts may hold many events, and a table of them may have no zeros.
    events = encoded.rarer_class_rows
    if encoded.worth_of_row > 1:
        events = round(encoded.worth_of_row * len(encoded.y))
    return Schedule(events, automatic_rate(encoded), automatic)


def automatic_patience(learning_rate: float) -> int:
    """Return how many trees without gain should end the training."""
    return max(_MIN_PATIENCE, round(_PATIENCE_TIMES_RATE / learning_rate))


def _stopping_if_late(growth: Growth) -> Callable[[Any], None]:
    import lightgbm as lgb

    def stop_if_late(env: Any) -> None:
        if growth.is_late():
            raise lgb.EarlyStopException(env.iteration, env.evaluation_result_list)

    return stop_if_late
