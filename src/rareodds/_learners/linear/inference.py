"""How sure a weighted linear model is of its coefficients."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from rareodds._core.families.family import Family
from rareodds._core.rows import Rows
from rareodds._support.types import Bools, Floats

# The upper end of a 95% interval.
_UPPER_QUANTILE = 0.975
# The usual limit for a variance inflation factor: the other terms explain 90% of this one.
_MAX_INFLATION = 10.0
# A row that decides a coefficient alone has a leverage of 1, and its residual says nothing.
_MAX_LEVERAGE = 0.9
# With fewer events behind a step than this, its residuals can't be trusted. Its classical variance
# is about one over their number.
_FEW_EVENTS = 15
# Under separation every Newton step moves a margin by about 1 for ever. Otherwise it is near 0.
_RUNAWAY_STEP = 0.5
# A coefficient below this has not run away, whatever the next step would be.
_RUNAWAY_COEFFICIENT = 1
# This ridge gives exact copies a large inflation factor, in place of a singular matrix.
_CORRELATION_RIDGE = 1e-8
# Beside huge counts, a ridge below this share of the information would be lost in rounding.
_LEAST_RIDGE_SHARE = 1e-15
# A variance is raised to this, so that dividing by its root is safe.
_MIN_VARIANCE = 1e-300
# The cells of the dense products that are held at once.
_MAX_CELLS = 1 << 22


@dataclass(frozen=True)
class LinearEstimate:
    """The optimum of a likelihood with a ridge penalty, whose rows are weighted to a population.

    Each method returns an entry for the intercept, and then one for each term.
    """

    #: Rows by terms, after a first column of ones.
    design: Any
    coefficients: Floats
    penalty: float
    rows: Rows
    family: Family

    def half_widths(self) -> Floats:
        """Return half the width of each 95% interval, from the sandwich estimator.

        Its meat is the spread of the rows' weighted gradients, summed by group. So it covers the
        population's luck and the sample's, and holds where the linear model or its variance is
        wrong. Residuals are divided by one less their leverage (HC3), since a few heavy rows are
        common.
        """
        ridge = np.maximum(self._ridge, _LEAST_RIDGE_SHARE * np.diag(self._information))
        bread = np.linalg.inv(self._information + np.diag(ridge))
        leverage = (self._curvature * self._quadratic_forms(bread)).clip(0, _MAX_LEVERAGE)
        residuals = self._weight * (self.rows.outcome - self._expected) / (1 - leverage)
        gradients = self._gradients_by_group(residuals)
        meat = _dense(gradients.T @ gradients)
        group_count = max(gradients.shape[0], 2)
        variance = np.diag(bread @ meat @ bread) * group_count / (group_count - 1)

        # Where a category has next to no events, small residuals would pass for certainty.
        classical_variance = np.diag(bread) * self._event_weight
        rests_on_few = classical_variance * self._events_per_row > 1 / _FEW_EVENTS
        floor = np.where(rests_on_few, classical_variance * self._dispersion, 0)
        standard_errors = np.sqrt(np.maximum(variance, floor))
        return np.asarray(stdtrit(group_count - 1, _UPPER_QUANTILE) * standard_errors)

    def collinear(self) -> Bools:
        """Return whether the other terms all but predict each term, in the population."""
        moments = cross_products(self.design, self._weight / self._weight.sum())
        means = moments[0, 1:]
        covariance = moments[1:, 1:] - np.outer(means, means)
        deviations = np.sqrt(np.diag(covariance).clip(_MIN_VARIANCE))
        correlation = covariance / np.outer(deviations, deviations)
        inverse = np.linalg.inv(correlation + _CORRELATION_RIDGE * np.eye(len(deviations)))
        inflation_factors = np.diag(inverse)
        return np.append(False, inflation_factors > _MAX_INFLATION)

    def separated(self) -> Bools:
        """Return whether only the penalty keeps each coefficient finite."""
        # The Newton step that the likelihood would take from here if the penalty were lifted.
        scale = np.sqrt(np.diag(self._information).clip(_MIN_VARIANCE))
        inverse = np.linalg.pinv(self._information / np.outer(scale, scale), hermitian=True)
        step = inverse @ (self._ridge * self.coefficients / scale) / scale
        moves_outward = step * np.sign(self.coefficients) > _RUNAWAY_STEP
        runs_away = moves_outward & (abs(self.coefficients) > _RUNAWAY_COEFFICIENT)

        # A small category's coefficient is too weak to run away, but its rows all pull one way.
        pulls_up, pulls_down = self._pulls()
        return np.asarray(runs_away | ~pulls_up | ~pulls_down)

    def _pulls(self) -> tuple[Bools, Bools]:
        """Return whether some row keeps each coefficient from falling for ever, and from rising."""
        signed = self.design * np.where(self.rows.y, 1.0, -1.0)[:, None]
        return (signed > 0).sum(axis=0) > 0, (signed < 0).sum(axis=0) > 0

    @property
    def _events_per_row(self) -> float:
        """How many events the row of a typical event has."""
        return 1.0

    @property
    def _dispersion(self) -> float:
        """The outcomes' variance over that which the model gives them."""
        return 1.0

    @cached_property
    def _weight(self) -> Floats:
        return self.rows.population_weight()

    @cached_property
    def _ridge(self) -> Floats:
        """The penalty on each coefficient. The intercept has none."""
        return np.append(0.0, np.full(len(self.coefficients) - 1, self.penalty))

    @cached_property
    def _event_weight(self) -> float:
        """The mean weight of the rarer class, which sampling leaves as the user gave it."""
        y = self.rows.y
        return float(min(self._weight[side].mean() for side in (y, ~y) if side.any()))

    @cached_property
    def _expected(self) -> Floats:
        """Each row's expected number of events."""
        return self.rows.times_exposure(self.family.inverse_link(self.design @ self.coefficients))

    @cached_property
    def _curvature(self) -> Floats:
        """The second derivative of each row's weighted loss in its margin."""
        return self._weight * self.family.variance(self._expected)

    @cached_property
    def _information(self) -> Floats:
        """The Fisher information, without the penalty."""
        return cross_products(self.design, self._curvature)

    def _gradients_by_group(self, residuals: Floats) -> Any:
        """Return groups by terms: the sums of residual times term. A row may be its own group."""
        rows = np.arange(len(residuals))
        groups = self.rows.groups
        group = rows if groups is None else np.unique(groups, return_inverse=True)[1]
        return sparse.csr_array((residuals, (group, rows))) @ self.design

    def _quadratic_forms(self, matrix: Any) -> Floats:
        """Return ``x M xᵀ`` for each row x of the design."""
        block_rows = _MAX_CELLS // len(matrix)
        forms = []
        for start in range(0, len(self.rows), block_rows):
            block = self.design[start : start + block_rows]
            forms.append((block * (block @ matrix)).sum(axis=1))
        return np.concatenate(forms)


class PoissonEstimate(LinearEstimate):
    """The same for counts, which have no upper limit and whose variance may exceed their mean."""

    def _pulls(self) -> tuple[Bools, Bools]:
        pulls_up, pulls_down = super()._pulls()
        # A row with events is unlikely at a very high rate too, so it holds its terms both ways.
        has_events = abs(self.design[self.rows.y]).sum(axis=0) > 0
        return pulls_up | has_events, pulls_down | has_events

    @property
    def _events_per_row(self) -> float:
        count = self.rows.outcome
        return float(np.average(count, weights=self._weight * count))

    @property
    def _dispersion(self) -> float:
        # Unlike Pearson's mean of ratios, this is not thrown by one event in a tiny exposure.
        squared_residuals = (self.rows.outcome - self._expected) ** 2
        return max(1.0, float((self._weight * squared_residuals).sum() / self._curvature.sum()))


def cross_products(design: Any, weight: Floats) -> Floats:
    """Return ``Xᵀ W X`` for the design X and these weights."""
    return _dense(design.T @ (design * weight[:, None]))


def with_intercept_column(matrix: Any) -> Any:
    """Return a design matrix with a column of ones put first."""
    ones = np.ones((matrix.shape[0], 1))
    if sparse.issparse(matrix):
        return sparse.hstack([ones, matrix], "csr")
    return np.c_[ones, matrix]


def _dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)
