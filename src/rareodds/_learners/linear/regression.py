"""A linear model's rows, its solution, and the portable model that this gives."""

from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.families.family import Family
from rareodds._core.rows import Rows, scaled_to_counts
from rareodds._features.schema import Schema
from rareodds._learners.linear.design import Design, is_shrunk, weighted_deviation
from rareodds._learners.linear.inference import (
    LinearEstimate,
    PoissonEstimate,
    with_intercept_column,
)
from rareodds._learners.linear.model import PortableLinear
from rareodds._learners.linear.solvers import solve_logistic, solve_poisson
from rareodds._support.types import Bools, Floats

_SOLVERS = {"binomial": solve_logistic, "poisson": solve_poisson}
_ESTIMATES = {"binomial": LinearEstimate, "poisson": PoissonEstimate}


@dataclass(frozen=True)
class Regression:
    """The rows that train, ready to be solved for.

    A solution is the intercept, followed by the coefficients of the design's scaled terms.
    """

    schema: Schema
    columns: list[Floats]
    design: Design
    #: Their weights are the population's, and their event is the second class.
    rows: Rows
    family: Family
    penalty: float

    @classmethod
    def of(
        cls, columns: list[Floats], schema: Schema, rows: Rows, family: Family, penalty: float
    ) -> "Regression":
        """Choose the terms for these encoded columns."""
        weight = scaled_to_counts(rows.population_weight())
        assert weight is not None
        schema = schema.with_typical_values(np.column_stack(columns), weight)
        design = Design.of(columns, schema, weight)
        weighted_rows = replace(rows, weight=weight, keep_rate=1.0)
        return cls(schema, columns, design, weighted_rows, family, penalty)

    def solve(self, among: Bools | None = None, start: Floats | None = None) -> Floats:
        """Return the solution for all rows, or for some. A `start` near to it saves steps."""
        matrix, rows = self.design.matrix, self.rows
        if among is not None:
            matrix, rows = matrix[among], rows.take(among)
        return _SOLVERS[self.family.name](matrix, rows, self.penalty, start)

    def model(self, solution: Floats) -> PortableLinear:
        """Return a solution as a model in the columns' own units, which is enough to score."""
        design = self.design
        coefficients = solution[1:]
        terms = tuple(
            replace(term, coefficient=float(coefficients[position] / design.scale[position]))
            for position, term in enumerate(design.terms)
        )
        return PortableLinear(self.schema, float(solution[0]), terms, tuple(design.references), ())

    def model_with_intervals(self, solution: Floats) -> PortableLinear:
        """Return the model with its terms' intervals and troubles, and its features' spreads."""
        model = self.model(solution)
        matrix = with_intercept_column(self.design.matrix)
        estimate = _ESTIMATES[self.family.name](
            matrix, solution, self.penalty, self.rows, self.family
        )
        # The first entry of each is the intercept's.
        half_widths = estimate.half_widths()[1:]
        is_collinear = estimate.collinear()[1:]
        is_separated = estimate.separated()[1:]

        matrix_columns = self.schema.matrix_columns
        terms = []
        for position, term in enumerate(model.terms):
            feature, _ = matrix_columns[term.matrix_column]
            trouble = term.trouble
            if not trouble and is_collinear[position]:
                trouble = "collinear"
            # Among many categories some always lack an event, and the shrinking allows for that.
            if not trouble and is_separated[position] and not is_shrunk(feature):
                trouble = "separated"
            half_width = float(half_widths[position] / self.design.scale[position])
            terms.append(replace(term, half_width=half_width, trouble=trouble))
        return replace(model, terms=tuple(terms), spreads=self._spreads(model))

    def _spreads(self, model: PortableLinear) -> tuple[float, ...]:
        """Return the standard deviation of each feature's effect on the margin."""
        feature_of = self.schema.feature_of_matrix_column
        effects = np.zeros((len(self.schema.features), len(self.rows)))
        for matrix_column, effect in model.effects(self.columns):
            effects[feature_of[matrix_column]] += effect
        weight = self.rows.population_weight()
        return tuple(weighted_deviation(effect, weight) for effect in effects)
