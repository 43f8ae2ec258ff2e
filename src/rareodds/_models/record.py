"""What a model keeps of its fit, so that it can be explained and reviewed without the table."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Literal

import numpy as np

from rareodds._core.decision import Scored
from rareodds._core.rows import Rows
from rareodds._core.sampling import hardness, in_proportion
from rareodds._core.types import Floats
from rareodds._features.profile import ColumnProfile

_LIBRARIES = ("rareodds", "lightgbm", "numpy", "scikit-learn")
# With more held-out negatives than this, the easy ones are thinned, which keeps the file small.
_HELD_NEGATIVES = 30_000


@dataclass(frozen=True)
class Population:
    """The rows that a model was fitted for, as far as its explanations need them."""

    columns: tuple[ColumnProfile, ...]
    #: For each explainer of the learner, and then of the pilots, its leaves' weights.
    leaves: tuple[Floats, ...]
    #: For a forest, the mean of each column's contributions, and their standard deviation.
    centres: tuple[float, ...] = ()
    sizes: tuple[float, ...] = ()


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


@cache
def library_versions() -> dict[str, str]:
    """Those of the libraries that shape a model."""
    return {name: version(name) for name in _LIBRARIES}
