"""The reference row of a linear model, to which none of its terms adds anything."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from rareodds._features.feature import Feature
from rareodds._learners.linear.model import MISSING, PortableLinear
from rareodds._learners.linear.terms import part_name, shown_term_names, value_text
from rareodds._support.disclosure import WITHHELD, rounded


def with_round_references(model: PortableLinear) -> PortableLinear:
    """Return a model with the same scores, whose slopes start at values that may be shown.

    A median is one row's value. Merely writing it rounded would spoil the sum of the terms.
    """
    references = list(model.references)
    moved_by = {}
    for matrix_column, by_category in model.coefficients.items():
        if None in by_category:
            slope, median = by_category[None], references[matrix_column]
            references[matrix_column] = _round_reference(model, matrix_column, slope)
            moved_by[matrix_column] = slope * (references[matrix_column] - median)
    # The slope does not apply to a missing value, so its step makes up for the new intercept.
    terms = tuple(
        replace(term, coefficient=term.coefficient - moved_by.get(term.matrix_column, 0.0))
        if term.category == MISSING
        else term
        for term in model.terms
    )
    intercept = model.intercept + sum(moved_by.values())
    return replace(model, intercept=intercept, terms=terms, references=tuple(references))


def _round_reference(model: PortableLinear, matrix_column: int, slope: float) -> float:
    """Round a date down to its month, and a number to digits that suit its column's spread."""
    feature, _ = model.schema.matrix_columns[matrix_column]
    median = model.references[matrix_column]
    if feature.kind == "datetime":
        month = np.datetime64(int(median), "s").astype("M8[M]")
        return float(month.astype("M8[s]").astype(float))
    spread_of_effect = model.spreads[model.schema.feature_of_matrix_column[matrix_column]]
    deviation = spread_of_effect / abs(slope) if slope else 0.0
    return float(rounded(np.array([median, median + deviation]))[0])


def reference_row(model: PortableLinear) -> dict[str, float | str]:
    """Return the reference of each column that has terms. A date has one for each of its parts."""
    row: dict[str, float | str] = {}
    for matrix_column in model.coefficients:
        feature, part = model.schema.matrix_columns[matrix_column]
        row[part_name(feature, part)] = _value(feature, part, model.references[matrix_column])
    return row


def _value(feature: Feature, part: int, reference: float) -> float | str:
    return float(reference) if feature.kind == "number" else value_text(feature, part, reference)


def shown_reference_row(
    model: PortableLinear, shown: Mapping[str, Collection[str]] | None, id_columns: Collection[str]
) -> dict[str, float | str]:
    """Return the reference row, with `WITHHELD` for a category that no shown term names."""
    row = reference_row(model)
    names = shown_term_names(model, shown, id_columns)
    named_in = {name.column for name in names if name.reference != WITHHELD}
    return {
        name: WITHHELD if _is_category(model, name) and name not in named_in else value
        for name, value in row.items()
    }


def _is_category(model: PortableLinear, column: str) -> bool:
    return any(feature.name == column for feature in model.schema.categorical_features)
