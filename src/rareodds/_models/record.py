"""What a model keeps of its fit, so that it can be explained and reviewed without the table."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Literal

import numpy as np

from rareodds._core.decision import Scored
from rareodds._core.results import Result, text_table
from rareodds._core.rows import Rows
from rareodds._core.sampling import hardness, in_proportion
from rareodds._core.types import Floats
from rareodds._features.bins import ColumnBins
from rareodds._features.profile import ColumnProfile

_LIBRARIES = ("rareodds", "lightgbm", "numpy", "scikit-learn")
# With more held-out negatives than this, the easy ones are thinned, which keeps the file small.
_HELD_NEGATIVES = 30_000


@dataclass(frozen=True)
class Population:
    """The rows that a model was fitted for, as far as explaining and monitoring need them."""

    columns: tuple[ColumnProfile, ...]
    #: For each explainer of the learner, and then of the pilots, its leaves' weights.
    leaves: tuple[Floats, ...]
    #: For a forest, the mean of each column's contributions, and their standard deviation.
    centres: tuple[float, ...] = ()
    sizes: tuple[float, ...] = ()
    #: For each column, what new rows are compared with.
    bins: tuple[ColumnBins, ...] = ()


@dataclass(frozen=True)
class FitFacts:
    """The table, the sample and the software."""

    rows: int
    positives: int
    #: The share of the population's negatives that the table held.
    table_keep_rate: float
    sampling: Literal["informed", "uniform", "none"]
    held_out_by: Literal["rows", "groups", "time"]
    seed: int
    versions: dict[str, str]


@dataclass(frozen=True)
class HeldScores:
    """The held-out rows' outcomes, weights and probabilities, and none of their features."""

    rows: Rows
    p: Floats

    @classmethod
    def of(cls, scored: Scored) -> "HeldScores":
        """Keep what the metrics and their intervals read."""
        own, p = scored.rows, scored.p
        rows, others = Rows(own.y, own.weight, own.keep_rate, own.groups), np.flatnonzero(~own.y)
        if len(others) > _HELD_NEGATIVES:
            weight = rows.population_weight()[others]
            mean = np.average(p[others], weights=weight) + 1e-300
            index, chance = in_proportion(weight * hardness(p[others], mean), _HELD_NEGATIVES)
            rate = own.y.astype(float)
            rate[others[index]] = chance
            rows, p = rows.thinned(rate).take(rate > 0), p[rate > 0]
        if rows.groups is not None:
            rows = replace(rows, groups=np.unique(rows.groups, return_inverse=True)[1])
        return cls(rows, p)


@dataclass(frozen=True)
class Recalibration(Result):
    """The rows that gave a model a new curve and threshold, and what that changed.

    `method` is "level" or the kind of curve. `before` and `after` hold the same figures, of rows
    that the curve and the threshold had not seen: `judged_on` is "folds" or "the latest rows".
    """

    data: str | None
    rows: int
    positives: int
    method: str
    judged_on: str
    old_threshold: float | None
    threshold: float | None
    before: dict[str, float | None]
    after: dict[str, float | None]

    def __post_init__(self) -> None:
        if self.before.keys() != self.after.keys():
            raise ValueError("a recalibration has other figures before than after")

    def __repr__(self) -> str:
        what = "the level alone" if self.method == "level" else f"a new {self.method} curve"
        where = f" of {self.data}" if self.data else ""
        lines = [
            [name, *(_figure(own[name]) for own in (self.before, self.after))]
            for name in self.before
        ]
        luck = min(2 / max(self.positives, 1) ** 0.5, 1)
        lines.append(["threshold", _figure(self.old_threshold), _figure(self.threshold)])
        return (
            f"Recalibrated on {self.rows:,} rows{where} with {self.positives:,} events: {what}.\n"
            f"So many events tell the level to about {luck:.0%}.\n"
            f"Judged on rows that it had not seen ({self.judged_on}):\n"
            + text_table(["", "before", "after"], lines)
        )


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}"


@cache
def library_versions() -> dict[str, str]:
    """Those of the libraries that shape a model."""
    return {name: version(name) for name in _LIBRARIES}
