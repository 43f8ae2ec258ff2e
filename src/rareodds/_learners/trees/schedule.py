"""Letting boosted trees grow larger as the rows show that there is much to learn.

Where events are few and mostly luck, small trees with a strong penalty do best. Where they stand
well apart, large trees do. The share of the training loss that the trees so far have left
tells which kind of table this is, at no cost in trees.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._learners.trees.objectives import Metric

#: The leaves of a tree, and the penalty on their values, where there is much to learn.
MOST_LEAVES = 31
LEAST_PENALTY = 1.0

# The same where there is little. Trees of 4 leaves missed interactions on the tuning tables.
_FEWEST_LEAVES = 8
_MOST_PENALTY = 5.0
# The leaves are divided by the remaining share of the loss to this power. So the trees are at their
# largest once about a quarter of the loss is gone.
_GROWTH_POWER = 5
# Many events support large trees however weak the signal is. This gives the first trees' leaves at
# two numbers of events, between which they rise evenly.
_FIRST_LEAVES_BY_EVENTS = {600: _FEWEST_LEAVES, 2_000: MOST_LEAVES}
# The smallest trees have so many times the learning rate, so that no more of them are needed.
_RATE_FACTOR = 1.25
# Working out the loss takes a pass over the rows, so it is done only after so many trees.
_TREES_BETWEEN_CHECKS = 3


@dataclass(frozen=True)
class Schedule:
    """How the trees' parameters follow the training loss."""

    events: int
    #: The learning rate of the largest trees.
    learning_rate: float
    #: Which of ``num_leaves``, ``lambda_l2`` and ``learning_rate`` are left to the schedule.
    automatic: Collection[str]

    def params_at(self, remaining_share: float) -> dict[str, Any]:
        """Return LightGBM's parameters, once this share of the training loss is left."""
        first_leaves = interpolated(self.events, _FIRST_LEAVES_BY_EVENTS)
        # The lower limit keeps the leaves at their most, and a loss of 0 from being divided by.
        divisor = max(remaining_share**_GROWTH_POWER, first_leaves / MOST_LEAVES)
        leaves = round(first_leaves / divisor)
        # This is 1 for the smallest trees, and 0 for the largest.
        smallness = math.log(MOST_LEAVES / leaves) / math.log(MOST_LEAVES / _FEWEST_LEAVES)
        params = {
            "num_leaves": leaves,
            "lambda_l2": LEAST_PENALTY * (_MOST_PENALTY / LEAST_PENALTY) ** smallness,
            "learning_rate": self.learning_rate * _RATE_FACTOR**smallness,
        }
        return {name: value for name, value in params.items() if name in self.automatic}


class ScheduleCallback:
    """A LightGBM callback that applies a schedule to one model."""

    #: LightGBM calls it before each tree, so the first call sees the loss without trees.
    before_iteration = True

    def __init__(self, schedule: Schedule, starting_loss: float, metric: Metric | None) -> None:
        self._schedule = schedule
        self._starting_loss = starting_loss
        self._metric = metric
        self._first_value = 0.0
        self._params = schedule.params_at(1.0)
        self._last_params = schedule.params_at(0.0)

    def __call__(self, env: Any) -> None:
        if env.iteration % _TREES_BETWEEN_CHECKS or self._params == self._last_params:
            return
        # The metric may leave out a constant of the loss, so only its changes are used.
        value = env.model.eval_train(self._metric)[0][2]
        if env.iteration == 0:
            self._first_value = value
        gain = self._first_value - value
        if gain > 0 and self._starting_loss > 0:
            params = self._schedule.params_at(1 - gain / self._starting_loss)
            if params != self._params:
                env.model.reset_parameter(params)
                self._params = params


def interpolated(size: float, value_by_size: dict[int, Any]) -> float:
    """Return the value at this size, which changes evenly between the given ones and not beyond."""
    return float(np.interp(size, list(value_by_size), list(value_by_size.values())))
