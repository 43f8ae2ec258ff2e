"""Logistic regression on raw tables, weighted to the population."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from rareodds._core import checks
from rareodds._core.labels import Labels
from rareodds._core.rows import Rows, at_least_counts
from rareodds._core.types import Bools, Floats, Ints
from rareodds._features.schema import Schema
from rareodds._learners.builtin import BuiltinClassifier, BuiltinLearner
from rareodds._learners.design import Design, is_shrunk, spread
from rareodds._learners.inference import Estimate, with_ones
from rareodds._learners.linear import PortableLinear, finite_columns
from rareodds._learners.protocol import LearnerFit, Member, TrainingSet
from rareodds._learners.terms import term_findings

# The solver's tolerance is on the mean gradient, which rare events make small to begin with.
_TOLERANCE = 1e-10


class Logistic(BuiltinClassifier):
    """Logistic regression that reads numbers, text, categories and dates. See `odds_ratios`.

    A number has one slope. A category has a step for each level but its commonest. A date has a
    trend, and steps for its hour and its weekday. A column with gaps has a step for those.

    Parameters
    ----------
    l2_regularization : float
        The ridge penalty on steps, and on slopes per usual distance from the column's median. The
        default is a prior with a standard deviation of about 3, which keeps them finite.
    categorical_features : names, positions or a boolean mask, optional
        Columns of numbers to treat as categories. Text always is.
    ignored_features : list of names, optional
        Columns of X that are no features, such as the period of an alert budget.
    n_jobs : int, optional
        Threads for reading columns. None uses every core.
    """

    def __init__(
        self,
        *,
        l2_regularization: float = 0.1,
        categorical_features: Sequence[str | int] | None = None,
        ignored_features: Sequence[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.l2_regularization = l2_regularization
        self.categorical_features = categorical_features
        self.ignored_features = ignored_features
        self.n_jobs = n_jobs

    def _learner(self) -> "LogisticLearner":
        return LogisticLearner(self)


class LogisticLearner(BuiltinLearner):
    """Fits the population's likelihood, with each negative weighted by one over its keep rate.

    Offsets would give the population's coefficients only where the linear model is the truth.
    """

    is_calibrated = True

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return isinstance(estimator, Logistic)

    def check_parameters(self) -> None:
        checks.positive(self.estimator.l2_regularization, "l2_regularization")

    def learn_alone(self, X: Any, rows: Rows, labels: Labels, schema: Schema) -> PortableLinear:
        columns = finite_columns(schema.encode(X))
        problem = self._problem(columns, schema, rows.y == labels.index, rows.population_weight())
        return problem.with_intervals(problem.solve(), None)

    def fit(self, training: TrainingSet) -> LearnerFit:
        start, labels, schema = time.perf_counter(), training.labels, training.schema
        assert schema is not None
        used = np.flatnonzero(training.trains)
        columns = finite_columns(schema.encode(training.X))
        given = (
            training.weight if training.population_weight is None else training.population_weight
        )
        weight = np.ones(len(used)) if given is None else given[used]
        problem = self._problem(
            [x[used] for x in columns], schema, training.second_class[used], weight
        )
        columns = problem.schema.without_new_gaps(columns)
        solution = problem.solve()
        seconds = time.perf_counter() - start

        def on_sampled_scale(model: PortableLinear) -> PortableLinear:
            return replace(model, intercept=model.intercept - labels.sign * training.log_keep_rate)

        def member(rows: Bools) -> Member:
            model = on_sampled_scale(problem.model(problem.solve(rows[used], solution)))
            return lambda index: labels.sign * model.of_columns([x[index] for x in columns])

        groups = None if training.groups is None else training.groups[used]
        whole = on_sampled_scale(problem.with_intervals(solution, groups))
        return LearnerFit(
            members=[member(split.train) for split in training.splits],
            margin=self.shipped(whole, labels),
            seconds_of_one=seconds,
            findings=term_findings(whole),
        )

    def _problem(self, columns: list[Floats], schema: Schema, y: Bools, weight: Any) -> "_Problem":
        weight = at_least_counts(weight)
        schema = schema.with_typical_values(np.column_stack(columns), weight)
        design = Design.of(columns, schema, weight)
        return _Problem(schema, columns, design, y, weight, self.estimator.l2_regularization)


@dataclass(frozen=True)
class _Problem:
    """A solution is the intercept, followed by the coefficients of the design's scaled terms."""

    schema: Schema
    columns: list[Floats]
    design: Design
    y: Bools
    weight: Floats
    penalty: float

    def solve(self, rows: Bools | slice = slice(None), start: Floats | None = None) -> Floats:
        solver = LogisticRegression(
            C=1 / self.penalty, solver="newton-cholesky", tol=_TOLERANCE, warm_start=True
        )
        if start is not None:
            solver.intercept_, solver.coef_ = start[:1], start[None, 1:]
        solver.fit(self.design.matrix[rows], self.y[rows], self.weight[rows])
        return np.append(solver.intercept_, solver.coef_)

    def model(self, solution: Floats) -> PortableLinear:
        design = self.design
        each = zip(design.terms, solution[1:], design.scale, strict=False)
        terms = tuple(replace(term, coefficient=float(own / scale)) for term, own, scale in each)
        return PortableLinear(self.schema, float(solution[0]), terms, tuple(design.references), ())

    def with_intervals(self, solution: Floats, groups: Ints | None) -> PortableLinear:
        model, slots = self.model(solution), self.schema.slots
        design = with_ones(self.design.matrix)
        estimate = Estimate(design, solution, self.penalty, self.y, self.weight, groups)
        half_widths = estimate.half_widths()[1:]
        collinear, separated = estimate.collinear()[1:], estimate.separated()[1:]
        terms = []
        for at, term in enumerate(model.terms):
            term = replace(term, half_width=float(half_widths[at] / self.design.scale[at]))
            if collinear[at] and not term.trouble:
                term = replace(term, trouble="collinear")
            elif separated[at] and not term.trouble and not is_shrunk(slots[term.slot][0]):
                term = replace(term, trouble="separated")
            terms.append(term)
        effects, owners = np.zeros((len(self.schema.features), len(self.y))), self.schema.owners
        for slot, effect in model.effects(self.columns):
            effects[owners[slot]] += effect
        spreads = tuple(spread(effect, self.weight) for effect in effects)
        return replace(model, terms=tuple(terms), spreads=spreads)
