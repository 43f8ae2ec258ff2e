"""What drives a model's score: each column's importance, and its effect value by value."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.sampling import draw_in_proportion
from rareodds._features import frames
from rareodds._features.feature import Feature
from rareodds._features.history.names import describe
from rareodds._features.profile import is_id_feature
from rareodds._models.fitted import FittedModel
from rareodds._support.results import Result, hidden_field
from rareodds._support.types import Array, Floats, Ints
from rareodds._workflows.evaluation.segments import Division
from rareodds._workflows.explanation.titles import Titles, title_of
from rareodds._workflows.explanation.workflow import explain_rows, values_of

#: So many rows are explained, which leaves a few hundred for each tenth of a column.
EXPLAINED_ROWS = 3000
# So many of the most important columns have their effects worked out.
_MAIN_COLUMNS = 9
# A column's effect is told for at most so many values or ranges.
_MOST_VALUES = 12


@dataclass(frozen=True)
class Effect(Result):
    """What a column does to the score at one of its values, or in one range of them.

    Attributes
    ----------
    values : str
        The value or the range.
    share : float
        The share of the population that has it.
    contribution : float
        The column's mean contribution there, in log odds or to the logarithm of the rate.
    """

    values: str
    share: float
    contribution: float


@dataclass(frozen=True)
class Driver(Result):
    """One column's part in the score.

    Attributes
    ----------
    name : str
        The column.
    importance : float
        The root mean square of its contributions, as a share of the total for all columns.
    effects : tuple of Effect
        Its effect at each value or range. Only the most important columns have any.
    """

    name: str
    importance: float
    effects: tuple[Effect, ...]
    _title: str | None = hidden_field()

    @property
    def title(self) -> str:
        """What a page calls the column: your title, its name, or what a history's column holds."""
        return self._title or describe(self.name)


def with_titles(drivers: tuple[Driver, ...], titles: Titles) -> tuple[Driver, ...]:
    """Return the same drivers under the user's titles."""
    return tuple(replace(driver, _title=title_of(driver.name, titles)) for driver in drivers)


@dataclass(frozen=True)
class WeightedRows:
    """Some rows, and how much of the population each stands for."""

    X: Any
    weight: Floats

    def take(self, positions: Ints) -> "WeightedRows":
        """Select the rows at these positions."""
        return WeightedRows(frames.take(self.X, positions), self.weight[positions])

    def thinned(self) -> "WeightedRows":
        """Draw up to about `EXPLAINED_ROWS` of them, weighted to stand for the same population."""
        positions, chance = draw_in_proportion(self.weight, EXPLAINED_ROWS)
        return WeightedRows(frames.take(self.X, positions), self.weight[positions] / chance)


def drivers_of(
    model: FittedModel, rows: WeightedRows, shown: Mapping[str, Collection[str]] | None = None
) -> tuple[Driver, ...]:
    """Measure every column's importance on these rows, and give the most important first.

    If the rows are made up, `shown` has each column's values that may be shown.
    """
    assert model.scoring.schema is not None
    explanation = explain_rows(model, rows.X)
    # The mean size of the contributions would overlook a rare flag that marks most of the events.
    sizes = np.sqrt(np.average(explanation.values**2, axis=0, weights=rows.weight))
    drivers = []
    for rank, column in enumerate(np.argsort(-sizes, kind="stable")):
        effects: tuple[Effect, ...] = ()
        if rank < _MAIN_COLUMNS and sizes[column] > 0:
            values = values_of(explanation)[column]
            division = _division(model, model.scoring.schema.features[column], shown)
            effects = _effects(division, values, explanation.values[:, column], rows.weight)
        importance = float(sizes[column] / (sizes.sum() or 1))
        drivers.append(Driver(explanation.feature_names[column], importance, effects))
    return tuple(drivers)


def _division(
    model: FittedModel, feature: Feature, shown: Mapping[str, Collection[str]] | None
) -> Division:
    # A boolean's values come as words, and tell nothing of anyone.
    its_shown = None if shown is None or feature.stored_as == "boolean" else shown[feature.name]
    holds_ids = is_id_feature(feature, model.roles.id_columns)
    return Division(feature.name, _MOST_VALUES, holds_ids, its_shown)


def _effects(
    division: Division, values: Array, contribution: Floats, weight: Floats
) -> tuple[Effect, ...]:
    """Average a column's contributions in each of its segments."""
    has_weight = weight > 0
    segments = division.segments(values[has_weight], weight[has_weight])
    weights = np.bincount(segments.codes, weight[has_weight])
    totals = np.bincount(segments.codes, (weight * contribution)[has_weight])
    return tuple(
        Effect(
            values=segments.names[code],
            share=float(weights[code] / weights.sum()),
            contribution=float(totals[code] / weights[code]),
        )
        for code in np.flatnonzero(weights)
    )
