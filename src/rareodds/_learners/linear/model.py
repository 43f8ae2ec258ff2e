"""A fitted linear model: its terms, and the scores that they give."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.special import expit

from rareodds._features.feature import DATE_PARTS, Feature
from rareodds._features.schema import Schema
from rareodds._support.pickling import Picklable
from rareodds._support.types import Floats

#: A number this large is infinite, or a filler, and no line reaches it. It counts as missing.
HUGE = 1e38
#: The `Term.category` of the step for a missing value.
MISSING = -1
#: The seconds from 1970 beyond which no date can be written.
FURTHEST = 1e15

# The parts of a date that are categories, and how many each has.
_DATE_CATEGORY_COUNTS = {"hour": 24, "weekday": 7}


@dataclass(frozen=True)
class Term(Picklable):
    """A slope on one matrix column, or a step for the rows that have one of its categories."""

    matrix_column: int
    #: The category's code, `MISSING` for the step of a missing value, or None for the slope.
    category: int | None
    coefficient: float = 0.0
    #: Half the width of the coefficient's 95% interval.
    half_width: float = 0.0
    #: What the term's values average in the population.
    mean: float = 0.0
    #: Why the data don't pin the coefficient down, if they don't.
    trouble: Literal["", "separated", "collinear", "wild"] = ""
    #: For a step, the training rows of its category or of the reference, whichever are fewer. For
    #: that of a missing value, the reference's. Older models don't know it.
    rows: int | None = None

    def values(self, column: Floats, reference: float) -> Floats:
        """Return what the coefficient multiplies. In `column`, a missing value is NaN."""
        if self.category is None:
            return np.where(np.isnan(column), 0.0, column - reference)
        applies = np.isnan(column) if self.category == MISSING else column == self.category
        return np.asarray(applies, float)


@dataclass(frozen=True)
class PortableLinear(Picklable):
    """Terms that add up to the second class's logit or to the log rate, and how they read X.

    The methods warn of what is new in X, and `owner` is what those warnings call the model.
    """

    schema: Schema
    intercept: float
    #: In the order in which they are added up, which need not be that of their columns.
    terms: tuple[Term, ...]
    #: For each matrix column, the value or the category at which all its terms are 0.
    references: tuple[float, ...]
    #: For each feature, the standard deviation of its effect in the population.
    spreads: tuple[float, ...]

    from_probabilities = False

    def validate(self) -> None:
        """Raise a ValueError or an IndexError unless the terms suit the schema."""
        features, matrix_columns = self.schema.features, self.schema.matrix_columns
        if (
            not matrix_columns
            or len(self.references) != len(matrix_columns)
            or len(self.spreads) != len(features)
            # A linear model uses no target encoding.
            or any(feature.rates for feature in features)
        ):
            raise ValueError("the terms don't match the schema")
        for term in self.terms:
            feature, part = matrix_columns[term.matrix_column]
            if not _suits_column(term, self.references[term.matrix_column], feature, part):
                raise ValueError("a term names a category that its column lacks")

    def in_order(self, names: Sequence[str]) -> "PortableLinear":
        """Return the same model with its features in the order of these names.

        The terms stay in their own order, so that their sum is rounded as before.
        """
        schema = self.schema.in_order(names)
        new_positions = self.schema.matrix_positions_in(schema)
        spread_by_name = dict(zip(self.schema.names, self.spreads, strict=True))
        return replace(
            self,
            schema=schema,
            terms=tuple(
                replace(term, matrix_column=new_positions[term.matrix_column])
                for term in self.terms
            ),
            references=tuple(self.references[old] for old in np.argsort(new_positions)),
            spreads=tuple(spread_by_name[name] for name in names),
        )

    def with_terms_by_column(self) -> "PortableLinear":
        """Return the model with its terms as people read them, in the order of their columns."""
        return replace(self, terms=tuple(sorted(self.terms, key=lambda term: term.matrix_column)))

    def margin(self, X: Any, threads: int, owner: str = "the model") -> Floats:
        """Return the second class's logit."""
        rows = self.schema.encode(X, owner=owner, report=True, threads=threads)
        columns = self.schema.without_new_missing_values(finite_columns(rows), report=True)
        return self.margin_of_columns(columns)

    def probability(self, X: Any, threads: int, owner: str) -> Floats:
        """Return the second class's probability."""
        return np.asarray(expit(self.margin(X, threads, owner)))

    def margin_of_columns(self, columns: list[Floats]) -> Floats:
        """Return the second class's logit for rows that are encoded already."""
        total = np.full(len(columns[0]), self.intercept)
        for _, effect in self.effects(columns):
            total += effect
        return total

    def effects(self, columns: list[Floats]) -> Iterator[tuple[int, Floats]]:
        """Yield each matrix column that has terms, with what it adds to each row's logit."""
        for matrix_column, by_category in self.coefficients.items():
            values = columns[matrix_column]
            if None in by_category:
                slope = by_category[None]
                if_present = slope * (values - self.references[matrix_column])
            else:
                if_present = _steps_of(values, by_category)
            if_missing = by_category.get(MISSING, 0.0)
            yield matrix_column, np.where(np.isnan(values), if_missing, if_present)

    @cached_property
    def coefficients(self) -> dict[int, dict[int | None, float]]:
        """Each term's coefficient, by its matrix column and then by its `Term.category`."""
        by_column: dict[int, dict[int | None, float]] = defaultdict(dict)
        for term in self.terms:
            by_column[term.matrix_column][term.category] = term.coefficient
        return dict(by_column)

    def importances(self) -> Floats:
        """Return each feature's share of the spreads."""
        # A model with no terms has no spread to share.
        return np.asarray(np.divide(self.spreads, sum(self.spreads) or 1))


def count_categories(feature: Feature, part: int) -> int | None:
    """Return how many categories one of a feature's matrix columns has, or None for a number."""
    if feature.kind == "category":
        return len(feature.categories)
    if feature.kind == "datetime":
        return _DATE_CATEGORY_COUNTS.get(DATE_PARTS[part])
    return None


def finite_columns(rows: Any) -> list[Floats]:
    """Return the columns of encoded rows, with NaN for what is missing or `HUGE`."""
    if sparse.issparse(rows):
        rows = rows.toarray()
    columns = rows if isinstance(rows, list) else rows.T
    as_floats = (np.asarray(column, float) for column in columns)
    return [np.where(np.abs(column) < HUGE, column, np.nan) for column in as_floats]


def _steps_of(codes: Floats, by_category: dict[int | None, float]) -> Floats:
    """Return each row's step. It is 0 for a category that has no term of its own."""
    end = max(category for category in by_category if category is not None) + 1
    # The last entry is for all the codes beyond those that have terms.
    steps = np.array([by_category.get(category, 0.0) for category in range(end)] + [0.0])
    return steps[np.nan_to_num(codes).clip(0, end).astype(np.intp)]


def _suits_column(term: Term, reference: float, feature: Feature, part: int) -> bool:
    """Whether a term and its reference are possible for this matrix column of a feature."""
    count = count_categories(feature, part)
    if count is not None:
        return term.category in range(MISSING, count) and 0 <= reference < count
    if feature.kind == "datetime" and abs(reference) > FURTHEST:
        return False
    return term.category in (None, MISSING)
