"""Finding the coefficients of a linear model, for each kind of outcome.

A solution is the intercept, followed by a coefficient for each column of the matrix. It maximises
the weighted likelihood, less half of `penalty` times the squares of those coefficients.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.linear_model import LogisticRegression

from rareodds._core.newton import ConvexLoss, Derivatives, minimise
from rareodds._core.rows import Rows
from rareodds._learners.linear.inference import cross_products, with_intercept_column
from rareodds._support.types import Floats

# The solver's tolerance is on the mean gradient, which rare events make small to begin with.
_TOLERANCE = 1e-10
# A step that multiplies a rate by the exponential of this has overshot, and more would overflow.
_LARGEST_LOG_RATIO = 200.0
# Beside huge counts the penalty is lost in rounding. The Hessian's diagonal is raised by this
# share, so that copies of a column still have a step. That moves no optimum.
_DAMPING = 1e-13
# A step that gains less than this for each event is lost in the rounding of the gradient.
_NEGLIGIBLE_GAIN_PER_EVENT = 1e-18


def solve_logistic(matrix: Any, rows: Rows, penalty: float, start: Floats | None) -> Floats:
    """Return the solution for the logit of an event. A `start` near to it saves steps."""
    solver = LogisticRegression(
        C=1 / penalty, solver="newton-cholesky", tol=_TOLERANCE, warm_start=True
    )
    if start is not None:
        solver.intercept_ = start[:1]
        solver.coef_ = start[None, 1:]
    solver.fit(matrix, rows.y, rows.weight)
    return np.append(solver.intercept_, solver.coef_)


def solve_poisson(matrix: Any, rows: Rows, penalty: float, start: Floats | None) -> Floats:
    """Return the solution for the logarithm of the rate. A `start` near to it saves steps."""
    weight, base_rate = rows.population_weight(), rows.base_rate()
    # Measured from the base rate, the search is the same in every unit of exposure.
    origin = np.append(np.log(base_rate), np.zeros(matrix.shape[1]))
    loss = _PoissonLoss(
        design=with_intercept_column(matrix),
        events=weight * rows.outcome,
        expected_at_origin=rows.times_exposure(weight * base_rate),
        ridge=np.append(0.0, np.full(matrix.shape[1], penalty)),
    )
    from_origin, _ = minimise(loss, np.zeros(len(origin)) if start is None else start - origin)
    return np.asarray(origin + from_origin)


@dataclass(frozen=True)
class _PoissonLoss(ConvexLoss):
    """Half the deviance with the penalty, plus the number of events.

    That constant keeps the loss as large as its terms, by which `minimise` judges their rounding.
    """

    design: Any
    #: Each row's events, and those that coefficients of 0 expect. Both are weighted.
    events: Floats
    expected_at_origin: Floats
    ridge: Floats

    def derivatives(self, coefficients: Floats) -> Derivatives:
        log_ratio = self.design @ coefficients
        expected = self.expected_at_origin * np.exp(log_ratio.clip(max=_LARGEST_LOG_RATIO))
        events = self.events
        surprise = (
            xlogy(events, events) - xlogy(events, self.expected_at_origin) - events * log_ratio
        )
        loss = float((expected + surprise).sum() + self.ridge @ coefficients**2 / 2)
        return Derivatives(
            gradient=self.design.T @ (expected - events) + self.ridge * coefficients,
            hessian=cross_products(self.design, expected) + np.diag(self.ridge),
            loss=loss if log_ratio.max() < _LARGEST_LOG_RATIO else np.inf,
        )

    def newton_step(self, current: Derivatives) -> Floats:
        damped = current.hessian + _DAMPING * np.diag(np.diag(current.hessian))
        return np.asarray(np.linalg.solve(damped, -current.gradient), float)

    def is_last_step(self, step: Floats, current: Derivatives) -> bool:
        is_rounding = -(step @ current.gradient) < _NEGLIGIBLE_GAIN_PER_EVENT * self.events.sum()
        return bool(is_rounding) or super().is_last_step(step, current)
