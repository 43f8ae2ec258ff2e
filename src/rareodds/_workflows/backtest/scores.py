"""Labelled rows with several models' predictions, in a bounded amount of memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.sampling import hardness
from rareodds._sampling.thinning import Thinner
from rareodds._support.types import Array, Bools, Floats, Ints
from rareodds._workflows.backtest.timeline import with_groups_from_zero


@dataclass(frozen=True)
class Scores:
    """Some rows, and what the models made of them."""

    rows: Rows
    #: Each model's probabilities or rates, and any alerts, by the model's name.
    p: dict[str, Floats]
    flagged: dict[str, Bools] = field(default_factory=dict)
    #: The predictions of older models, by their age in periods.
    p_by_age: dict[int, Floats] = field(default_factory=dict)
    #: Where the rows are in the user's table, if they have been through a `ScoreCollector`.
    positions: Ints | None = None

    def take(self, index: Ints | Bools) -> "Scores":
        """Return the rows at these positions, or those that this mask marks."""
        return Scores(
            self.rows.take(index),
            {name: p[index] for name, p in self.p.items()},
            {name: flagged[index] for name, flagged in self.flagged.items()},
            {age: p[index] for age, p in self.p_by_age.items()},
            None if self.positions is None else self.positions[index],
        )

    @staticmethod
    def joined(parts: "Sequence[Scores]") -> "Scores":
        """Put rows together. Of the older models, only those stay that every part has."""
        positions = [part.positions for part in parts if part.positions is not None]
        return Scores(
            Rows.joined([part.rows for part in parts]),
            _joined([part.p for part in parts]),
            _joined([part.flagged for part in parts]),
            _joined([part.p_by_age for part in parts]),
            np.concatenate(positions) if len(positions) == len(parts) else None,
        )

    def renumbered(self) -> "Scores":
        """Return the same with the groups numbered from 0, as the intervals need them."""
        return replace(self, rows=with_groups_from_zero(self.rows))

    @property
    def can_be_judged(self) -> bool:
        """Whether there are events, and for labels also negatives. Else no metric is defined."""
        rows = self.rows
        return bool(rows.y.any()) and not (rows.needs_negatives and rows.y.all())


def population_events(rows: Rows) -> float:
    """Return the number of events in the population that the rows stand for."""
    return float((rows.population_weight() * rows.outcome)[rows.y].sum())


def _joined(parts: Sequence[Mapping[Any, Array]]) -> dict[Any, Any]:
    shared = [key for key in parts[0] if all(key in part for part in parts)]
    return {key: np.concatenate([part[key] for part in parts]) for key in shared}


class ScoreCollector:
    """Keeps every event and up to `most_negatives` negatives, preferring the hard ones."""

    def __init__(self, most_negatives: int, events_per_row: float) -> None:
        self._thinner = Thinner(most_negatives, Scores.take)
        self._events_per_row = events_per_row

    def add(self, scores: Scores, positions: Ints) -> None:
        """Take in the rows at these positions of the table. Those of no weight are left out."""
        weight = scores.rows.population_weight()
        if not weight.all():
            counts = weight > 0
            scores, positions, weight = scores.take(counts), positions[counts], weight[counts]
        expected = scores.rows.times_exposure(np.max(list(scores.p.values()), axis=0))
        size = np.where(scores.rows.y, np.inf, hardness(expected, self._events_per_row) * weight)
        self._thinner.add(replace(scores, positions=positions), positions, size)

    def kept(self) -> Scores | None:
        """Return the kept rows, whose keep rates make up for the others. None if there are none."""
        parts, chance = self._thinner.kept()
        if len(chance) == 0:
            return None
        scores = Scores.joined(parts)
        return scores if chance.min() == 1 else replace(scores, rows=scores.rows.thinned(chance))
