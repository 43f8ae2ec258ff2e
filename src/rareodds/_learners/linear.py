"""A fitted logistic regression: its terms, and the scores that they give."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.special import expit

from rareodds._core.pickling import fields_alone
from rareodds._core.types import Floats
from rareodds._features.feature import Feature
from rareodds._features.schema import Schema

#: A number this large is infinite, or a filler, and no line reaches it. It counts as missing.
HUGE = 1e38
#: The level of the term that marks a missing value.
MISSING = -1
#: The seconds from 1970 beyond which no date can be written.
FURTHEST = 1e15


@dataclass(frozen=True)
class Term:
    """A slope on one matrix column, or a step for the rows that are at one of its levels."""

    slot: int
    #: None for the slope.
    level: int | None
    coefficient: float = 0.0
    #: Half the width of the coefficient's 95% interval.
    half_width: float = 0.0
    #: What the term's values average in the population.
    mean: float = 0.0
    trouble: Literal["", "separated", "collinear", "wild"] = ""

    def values(self, x: Floats, reference: float) -> Floats:
        """What the coefficient multiplies, for a matrix column with NaN in its gaps."""
        if self.level is None:
            return np.where(np.isnan(x), 0.0, x - reference)
        return np.asarray(np.isnan(x) if self.level == MISSING else x == self.level, float)


@dataclass(frozen=True)
class PortableLinear:
    """Terms that add up to the second class's logit, and how they read X."""

    schema: Schema
    intercept: float
    terms: tuple[Term, ...]
    #: For each matrix column, the value or the level at which all its terms are 0.
    references: tuple[float, ...]
    #: For each feature, the standard deviation of its effect in the population.
    spreads: tuple[float, ...]

    bounded = False

    def validate(self) -> None:
        """Raise a ValueError or an IndexError unless the terms suit the schema."""
        features, slots = self.schema.features, self.schema.slots
        sizes = len(self.references), len(self.spreads)
        if not slots or sizes != (len(slots), len(features)) or any(f.rates for f in features):
            raise ValueError("the terms don't match the schema")
        for term in self.terms:
            count, reference = count_levels(*slots[term.slot]), self.references[term.slot]
            if count is None:
                dated = slots[term.slot][0].kind == "datetime"
                suits = term.level in (None, MISSING) and not (dated and abs(reference) > FURTHEST)
            else:
                suits = term.level in range(MISSING, count) and 0 <= reference < count
            if not suits:
                raise ValueError("a term names a level that its column lacks")

    def margin(self, X: Any, threads: int, owner: str = "the model") -> Floats:
        """The second class's logit, with warnings of what is new in X."""
        rows = self.schema.encode(X, owner=owner, report=True, threads=threads)
        return self.of_columns(self.schema.without_new_gaps(finite_columns(rows), report=True))

    def probability(self, X: Any, threads: int, owner: str) -> Floats:
        """The second class's probability."""
        return np.asarray(expit(self.margin(X, threads, owner)))

    def of_columns(self, columns: list[Floats]) -> Floats:
        """The logit of rows that are encoded already."""
        total = np.full(len(columns[0]), self.intercept)
        for _, effect in self.effects(columns):
            total += effect
        return total

    def effects(self, columns: list[Floats]) -> Iterator[tuple[int, Floats]]:
        """What each matrix column that has terms adds to each row's logit."""
        for slot, by_level in self.coefficients.items():
            x, gap = columns[slot], by_level.get(MISSING, 0.0)
            if None in by_level:
                yield slot, np.where(np.isnan(x), gap, by_level[None] * (x - self.references[slot]))
            else:
                # A level with no term of its own is read as the last entry, and adds nothing.
                top = max(level for level in by_level if level is not None) + 1
                steps = np.array([*(by_level.get(level, 0.0) for level in range(top)), 0.0])
                level = np.nan_to_num(x).clip(0, top).astype(np.intp)
                yield slot, np.where(np.isnan(x), gap, steps[level])

    @cached_property
    def coefficients(self) -> dict[int, dict[int | None, float]]:
        """Each term's coefficient, by its matrix column and its level."""
        by_slot: dict[int, dict[int | None, float]] = defaultdict(dict)
        for term in self.terms:
            by_slot[term.slot][term.level] = term.coefficient
        return dict(by_slot)

    def importances(self) -> Floats:
        """Each column's share of the spreads."""
        return np.asarray(np.divide(self.spreads, sum(self.spreads) or 1))

    __getstate__ = fields_alone


def count_levels(feature: Feature, part: int) -> int | None:
    """How many codes a matrix column has: a category's, or a date's hours or weekdays."""
    return len(feature.levels) if feature.kind == "category" else (None, 24, 7)[part]


def finite_columns(rows: Any) -> list[Floats]:
    """The columns of encoded rows, with NaN for what is missing or `HUGE`."""
    rows = rows.toarray() if sparse.issparse(rows) else rows
    columns = (np.asarray(x, float) for x in (rows if isinstance(rows, list) else rows.T))
    return [np.where(np.abs(x) < HUGE, x, np.nan) for x in columns]
