"""What drives a model's score: each column's importance, and its effect value by value."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core.results import Result
from rareodds._core.sampling import in_proportion
from rareodds._core.types import Array, Floats
from rareodds._features import frames
from rareodds._models.fitted import FittedModel
from rareodds._workflows.explanation import explain_rows, values_of
from rareodds._workflows.segments import read_segments

#: The rows that are explained: a few hundred for each tenth of a column.
ROWS = 3000
# The columns whose effects are worked out, and the values or ranges that each is shown by.
_MAIN_COLUMNS, _MOST_VALUES = 9, 12
# Rows of unequal weight are repeated about so often each, so that tenths are the population's.
_REPEATS = 5


@dataclass(frozen=True)
class Effect(Result):
    """The population's share at a value or a range, and the column's mean contribution there."""

    values: str
    share: float
    contribution: float


@dataclass(frozen=True)
class Driver(Result):
    """A column's `importance` is the root mean square of its contributions, as a share of all."""

    name: str
    importance: float
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class WeightedRows:
    """Rows of X, and how much of the population each stands for."""

    X: Any
    weight: Floats

    def thinned(self) -> "WeightedRows":
        """At most about `ROWS` of them, which stand for the same."""
        index, chance = in_proportion(self.weight, ROWS)
        return WeightedRows(frames.take(self.X, index), self.weight[index] / chance)


def drivers_of(model: FittedModel, rows: WeightedRows) -> tuple[Driver, ...]:
    """Every column, the most important first. Only the main ones have their effects."""
    explanation, weight = explain_rows(model, rows.X), rows.weight
    # A mean size would overlook a rare flag that marks most of the events.
    sizes = np.sqrt(np.average(explanation.values**2, axis=0, weights=weight))
    drivers = []
    for rank, at in enumerate(np.argsort(-sizes, kind="stable")):
        main = rank < _MAIN_COLUMNS and sizes[at] > 0
        own = values_of(explanation)[at], explanation.values[:, at]
        importance = float(sizes[at] / (sizes.sum() or 1))
        drivers.append(
            Driver(
                explanation.feature_names[at], importance, _effects(*own, weight) if main else ()
            )
        )
    return tuple(drivers)


def _effects(values: Array, contribution: Floats, weight: Floats) -> tuple[Effect, ...]:
    reached = np.round(np.cumsum(weight) * (_REPEATS / weight.mean())).astype(np.intp)
    index = np.repeat(np.arange(len(weight)), np.diff(reached, prepend=0))
    segments = read_segments(values[index], len(index), most=_MOST_VALUES)
    assert segments is not None
    counts = np.bincount(segments.codes)
    totals = np.bincount(segments.codes, contribution[index])
    return tuple(
        Effect(segments.names[at], float(counts[at] / len(index)), float(totals[at] / counts[at]))
        for at in np.flatnonzero(counts)
    )
