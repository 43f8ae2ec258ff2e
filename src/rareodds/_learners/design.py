"""A table as the terms of a logistic regression."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from rareodds._core.errors import InputError
from rareodds._core.types import Floats
from rareodds._features.feature import Feature
from rareodds._features.schema import Schema
from rareodds._features.target_encoding import MANY_VALUES
from rareodds._learners.linear import MISSING, Term, count_levels

# Each step of the solver inverts a matrix of this many rows and columns.
_MOST_TERMS = 5000
# The steps of a column of many values are held four times closer to 0, or they would fit noise.
_SHRINKING = 4.0
# A standard deviation of so many usual distances comes from a few values, which then set the slope.
_WILD = 25.0
# Beyond so many, the solver's matrices would be singular to the precision of doubles.
_WIDEST = 1e4
# Levels this near to the commonest tie with it. The first wins, so that no seed changes which.
_TIED = 0.85
# With more cells filled than this, dense products are the quicker.
_DENSE = 0.1


@dataclass(frozen=True)
class Design:
    """The terms, and their values in the training rows."""

    terms: list[Term]
    references: list[float]
    #: Rows by terms, each divided by its `scale`, so that one penalty suits them all.
    matrix: Any
    scale: Floats

    @classmethod
    def of(cls, columns: list[Floats], schema: Schema, weight: Floats) -> "Design":
        """A slope for each number, and a step for each level but the commonest."""
        terms, references, scales = [], [], []
        for slot, (feature, part) in enumerate(schema.slots):
            reference, levels = _levels(columns[slot], feature, part, weight)
            references.append(reference)
            terms += [Term(slot, level) for level in levels]
            scales += [_SHRINKING if is_shrunk(feature) else 1.0] * len(levels)
        if len(terms) > _MOST_TERMS:
            raise InputError(
                f"These columns make {len(terms):,} terms, and Logistic takes {_MOST_TERMS:,}.",
                "Drop columns or pool their levels, or use scikit-learn's LogisticRegression.",
            )
        # A first column of zeros lets a table with no term at all be fitted too.
        parts, scale = [sparse.csc_array((len(weight), 1))], np.array(scales)
        for at, term in enumerate(terms):
            values = term.values(columns[term.slot], references[term.slot])
            terms[at] = replace(term, mean=float(np.average(values, weights=weight)))
            if term.level is None:
                scale[at], wild = _scale(values, weight)
                terms[at] = replace(terms[at], trouble="wild" if wild else "")
            parts.append(sparse.csc_array(values[:, None] / scale[at]))
        matrix = sparse.hstack(parts[bool(terms) :], "csr")
        dense = matrix.nnz > _DENSE * np.prod(matrix.shape)
        return cls(terms, references, matrix.toarray() if dense else matrix, scale)


def is_shrunk(feature: Feature) -> bool:
    """Whether it has so many levels that their steps are held toward 0."""
    return len(feature.levels) > MANY_VALUES


def spread(values: Floats, weight: Floats) -> float:
    """The weighted standard deviation."""
    departure = values - np.average(values, weights=weight)
    return float(np.sqrt(np.average(departure**2, weights=weight)))


def _scale(values: Floats, weight: Floats) -> tuple[float, bool]:
    """A number's usual distance from its median, and whether a few values lie wildly beyond it.

    For a flag that is the step from 0 to 1. The standard deviation would let one filler, such as
    99999, turn the penalty against the whole column.
    """
    away = values != 0
    usual = np.quantile(abs(values[away]), 0.5, weights=weight[away], method="inverted_cdf")
    deviation = spread(values, weight)
    return max(float(usual), deviation / _WIDEST), deviation > _WILD * usual


def _levels(x: Floats, feature: Feature, part: int, weight: Floats) -> tuple[float, list[Any]]:
    """A matrix column's reference, and the levels of its terms."""
    known = ~np.isnan(x) & (weight > 0)
    if not known.any():
        return 0.0, []
    # A missing date has one term, and not one for each of its parts.
    gaps = [MISSING] if part == 0 and np.isnan(x).any() else []
    if count_levels(feature, part) is not None:
        totals = np.bincount(x[known].astype(np.intp), weight[known])
        commonest = int((totals >= _TIED * totals.max()).argmax())
        return commonest, [at for at in np.flatnonzero(totals).tolist() if at != commonest] + gaps
    if feature.typical:
        median = feature.typical[0]
    else:
        median = float(np.quantile(x[known], 0.5, weights=weight[known], method="inverted_cdf"))
    return median, [None] * bool(np.ptp(x[known])) + gaps
