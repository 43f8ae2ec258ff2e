"""What `Logistic` and `Poisson` share, as estimators and as learners."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rareodds._core import checks
from rareodds._core.families.family import family_of
from rareodds._core.labels import Labels
from rareodds._core.rows import Rows
from rareodds._features.schema import Schema
from rareodds._learners.builtin.base import BuiltinEstimator, BuiltinLearner
from rareodds._learners.linear.model import PortableLinear, finite_columns
from rareodds._learners.linear.regression import Regression
from rareodds._learners.linear.terms import term_findings
from rareodds._learners.protocol import LearnerFit, Member, TrainingSet
from rareodds._support.types import Bools, Floats, Ints


class LinearEstimator(BuiltinEstimator):
    """An estimator whose margin is a sum of slopes and steps."""

    def __init__(
        self,
        *,
        l2_regularization: float = 0.1,
        categorical_features: Sequence[str | int] | None = None,
        numeric_features: Sequence[str | int] | None = None,
        ignored_features: Sequence[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.l2_regularization = l2_regularization
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features
        self.ignored_features = ignored_features
        self.n_jobs = n_jobs


class Solved(NamedTuple):
    """A regression on the rows that train, with its solution."""

    #: Those rows' positions in the sample.
    training_rows: Ints
    regression: Regression
    solution: Floats
    #: What is added to the intercept afterwards.
    shift: float = 0.0

    def margin(self, columns: list[Floats]) -> Floats:
        """Return the solution's margins for the rows of these encoded columns."""
        filled = self.regression.schema.without_new_missing_values(columns)
        return self.regression.model(self.solution).margin_of_columns(filled)


class LinearLearner(BuiltinLearner):
    """Fits the population's likelihood, with each negative weighted by one over its keep rate.

    Offsets would give the population's coefficients only where the linear model is the truth.
    """

    is_calibrated = True

    def check_parameters(self) -> None:
        checks.positive(self.estimator.l2_regularization, "l2_regularization")

    def fit_bare(self, X: Any, rows: Rows, labels: Labels, schema: Schema) -> PortableLinear:
        sorted_schema = schema.sorted_by_name()
        columns = finite_columns(sorted_schema.encode(X))
        regression = self._regression(columns, sorted_schema, rows, labels)
        return regression.model_with_intervals(regression.solve()).in_order(schema.names)

    def fit(self, training: TrainingSet) -> LearnerFit:
        start = time.perf_counter()
        labels, schema = training.labels, training.schema
        assert schema is not None
        sorted_schema = schema.sorted_by_name()
        training = replace(training, schema=sorted_schema)
        columns = finite_columns(sorted_schema.encode(training.X))
        training_rows, regression, solution, shift = self._solve(training, columns)
        columns = regression.schema.without_new_missing_values(columns)
        seconds = time.perf_counter() - start
        # The weights have put it on the population scale, and the formula is yet to add this.
        formulas_shift = labels.sign * training.family.formula.d * training.log_keep_rate

        def before_formula(model: PortableLinear) -> PortableLinear:
            return replace(model, intercept=model.intercept + shift - formulas_shift)

        def fit_member(trains: Bools) -> Member:
            member_solution = regression.solve(trains[training_rows], start=solution)
            model = before_formula(regression.model(member_solution))
            return lambda index: (
                labels.sign * model.margin_of_columns([column[index] for column in columns])
            )

        on_all_rows = before_formula(regression.model_with_intervals(solution))
        on_all_rows = on_all_rows.in_order(schema.names)
        return LearnerFit(
            members=[fit_member(split.train) for split in training.splits],
            fitted=self.fitted_copy(on_all_rows, labels),
            seconds_of_one=seconds,
            findings=[
                *self.findings_about_features(training.X, schema),
                *term_findings(on_all_rows.with_terms_by_column()),
            ],
        )

    def _solve(self, training: TrainingSet, columns: list[Floats]) -> Solved:
        assert training.schema is not None
        training_rows = np.flatnonzero(training.trains)
        regression = self._regression(
            [column[training_rows] for column in columns],
            training.schema,
            training.population.take(training_rows),
            training.labels,
        )
        return Solved(training_rows, regression, regression.solve())

    def _regression(
        self, columns: list[Floats], schema: Schema, rows: Rows, labels: Labels
    ) -> Regression:
        by_second_class = replace(rows, y=rows.y == labels.index)
        penalty = self.estimator.l2_regularization
        return Regression.of(columns, schema, by_second_class, family_of(labels), penalty)
