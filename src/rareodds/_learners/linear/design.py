"""A table as the terms of a linear model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from rareodds._features.feature import Feature
from rareodds._features.schema import Schema
from rareodds._features.spellings.variants import MANY_VALUES
from rareodds._learners.linear.model import MISSING, Term, count_categories
from rareodds._support.errors import InputError
from rareodds._support.types import Floats

# Each step of the solver inverts a matrix with a row and a column for each term.
_MAX_TERMS = 5000
# The steps of a column of many categories are held this much closer to 0, or they would fit noise.
_SHRINKING_FACTOR = 4.0
# A standard deviation of more usual distances than this comes from a few wild values, which then
# set the slope.
_WILD_DEVIATION = 25.0
# A scaled column's standard deviation is at most this. With more, the solver's matrices would be
# singular to the precision of doubles.
_MAX_SCALED_DEVIATION = 1e4
# A category with this share of the commonest one's weight ties with it. The first of them is the
# reference, so that no seed changes which is.
_TIED_SHARE = 0.85
# With more than this share of the cells filled, dense products are the quicker.
_MAX_SPARSE_SHARE = 0.1


@dataclass(frozen=True)
class Design:
    """The terms, and their values in the training rows."""

    terms: list[Term]
    #: For each matrix column, the value or the category at which all its terms are 0.
    references: list[float]
    #: Rows by terms, each divided by its `scale`, so that one penalty suits them all.
    matrix: Any
    scale: Floats

    @classmethod
    def of(cls, columns: list[Floats], schema: Schema, weight: Floats) -> "Design":
        """Make a slope for each number, and a step for each category but the commonest."""
        matrix_columns = schema.matrix_columns
        bare_terms, references = _choose_terms(columns, schema, weight)
        reference_rows = [
            int(np.count_nonzero(column == reference))
            for column, reference in zip(columns, references, strict=True)
        ]
        terms, scales, scaled_columns = [], [], []
        for term in bare_terms:
            values = term.values(columns[term.matrix_column], references[term.matrix_column])
            term = replace(term, mean=float(np.average(values, weights=weight)))
            if term.category is None:
                scale, is_wild = _scale_of_number(values, weight)
                if is_wild:
                    term = replace(term, trouble="wild")
            else:
                feature, _ = matrix_columns[term.matrix_column]
                scale = _SHRINKING_FACTOR if is_shrunk(feature) else 1.0
                if feature.kind == "category":
                    rows = reference_rows[term.matrix_column]
                    if term.category != MISSING:
                        rows = min(rows, int(np.count_nonzero(values)))
                    term = replace(term, rows=rows)
            terms.append(term)
            scales.append(scale)
            scaled_columns.append(sparse.csc_array(values[:, None] / scale))
        if not terms:
            # The solver needs a column, and one of zeros changes nothing.
            scaled_columns.append(sparse.csc_array((len(weight), 1)))
        matrix = sparse.hstack(scaled_columns, "csr")
        if matrix.nnz > _MAX_SPARSE_SHARE * np.prod(matrix.shape):
            matrix = matrix.toarray()
        return cls(terms, references, matrix, np.array(scales))


def is_shrunk(feature: Feature) -> bool:
    """Whether a feature has so many categories that their steps are held toward 0."""
    return len(feature.categories) > MANY_VALUES


def weighted_deviation(values: Floats, weight: Floats) -> float:
    """Return the weighted standard deviation."""
    departure = values - np.average(values, weights=weight)
    return float(np.sqrt(np.average(departure**2, weights=weight)))


def _choose_terms(
    columns: list[Floats], schema: Schema, weight: Floats
) -> tuple[list[Term], list[float]]:
    """Return the terms of all the matrix columns, and each column's reference."""
    terms, references = [], []
    for matrix_column, (feature, part) in enumerate(schema.matrix_columns):
        reference, categories = _terms_of_column(columns[matrix_column], feature, part, weight)
        references.append(reference)
        terms += [Term(matrix_column, category) for category in categories]
    if len(terms) > _MAX_TERMS:
        raise InputError(
            f"These columns make {len(terms):,} terms, and Logistic and Poisson take at most "
            f"{_MAX_TERMS:,}.",
            "Drop columns or merge their categories, or use a linear model of scikit-learn.",
        )
    return terms, references


def _terms_of_column(
    values: Floats, feature: Feature, part: int, weight: Floats
) -> tuple[float, list[int | None]]:
    """Return a matrix column's reference, and the `Term.category` of each of its terms."""
    is_present = ~np.isnan(values) & (weight > 0)
    if not is_present.any():
        return 0.0, []
    present, present_weight = values[is_present], weight[is_present]

    reference: float
    categories: list[int | None] = []
    if count_categories(feature, part) is not None:
        totals = np.bincount(present.astype(np.intp), present_weight)
        reference = int((totals >= _TIED_SHARE * totals.max()).argmax())
        categories += [code for code in np.flatnonzero(totals).tolist() if code != reference]
    else:
        reference = feature.typical[0] if feature.typical else _median(present, present_weight)
        # A constant column has no slope.
        if np.ptp(present) > 0:
            categories.append(None)
    # A missing date has one term, and not one for each of its parts.
    if part == 0 and np.isnan(values).any():
        categories.append(MISSING)
    return reference, categories


def _scale_of_number(centred: Floats, weight: Floats) -> tuple[float, bool]:
    """Return a number's usual distance from its median, and whether a few values lie far beyond.

    For a flag, that distance is the step from 0 to 1. The standard deviation would let one filler,
    such as 99999, turn the penalty against the whole column.
    """
    off_median = centred != 0
    usual_distance = _median(abs(centred[off_median]), weight[off_median])
    deviation = weighted_deviation(centred, weight)
    scale = max(usual_distance, deviation / _MAX_SCALED_DEVIATION)
    return scale, deviation > _WILD_DEVIATION * usual_distance


def _median(values: Floats, weight: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weight, method="inverted_cdf"))
