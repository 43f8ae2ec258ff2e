"""How sure a weighted logistic regression is of its coefficients."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, stdtrit

from rareodds._core.types import Bools, Floats, Ints

# The usual limit for a variance inflation factor: the other terms explain 90% of this one.
_MOST_INFLATION = 10.0
# A row that decides a coefficient alone has a leverage of 1, and its residual says nothing.
_MOST_LEVERAGE = 0.9
# A step that rests on so many events has a variance of about one over their number.
_FEW_EVENTS = 15
# Under separation every Newton step moves a logit by about 1 for ever. Otherwise it is near 0.
_RUNAWAY_STEP = 0.5
# The cells of the dense products that are held at once.
_CELLS = 1 << 22


@dataclass(frozen=True)
class Estimate:
    """The optimum of a likelihood with a ridge penalty, whose rows are weighted to a population."""

    #: Rows by terms, after a first column of ones.
    design: Any
    coefficients: Floats
    penalty: float
    y: Bools
    weight: Floats
    groups: Ints | None

    def half_widths(self) -> Floats:
        """Half the width of each 95% interval, from the sandwich estimator.

        Its filling is the spread of the rows' weighted scores, summed by group, so it covers the
        population's luck and the sample's, and holds where the linear model is wrong. Residuals
        are divided by one less their leverage (HC3), since a few heavy rows are common.
        """
        ridge = np.diag(self._ridge)
        bread = np.linalg.inv(self._information + ridge)
        leverage = self._bend * self._by_row(bread)
        residual = self.weight * (self.y - self._p) / (1 - leverage.clip(0, _MOST_LEVERAGE))
        rows = np.arange(len(residual))
        unit = rows if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        scores = sparse.csr_array((residual, (unit, rows))) @ self.design
        units = max(scores.shape[0], 2)
        variance = np.diag(bread @ _dense(scores.T @ scores) @ bread) * units / (units - 1)
        # Where a level has next to no events, small residuals would pass for certainty.
        classical = np.diag(bread) * self._event_weight
        least = np.where(classical > 1 / _FEW_EVENTS, classical, 0)
        return np.asarray(stdtrit(units - 1, 0.975) * np.sqrt(np.maximum(variance, least)))

    def collinear(self) -> Bools:
        """The terms that the others all but predict, in the population."""
        moments = self._products(self.weight / self.weight.sum())
        covariance = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
        unit = np.sqrt(np.diag(covariance).clip(1e-300))
        # The small ridge gives exact copies a large factor, in place of a singular matrix.
        correlation = covariance / np.outer(unit, unit) + 1e-8 * np.eye(len(unit))
        return np.append(False, np.diag(np.linalg.inv(correlation)) > _MOST_INFLATION)

    def separated(self) -> Bools:
        """The terms whose coefficients only the penalty keeps finite."""
        unit = np.sqrt(np.diag(self._information).clip(1e-300))
        inverse = np.linalg.pinv(self._information / np.outer(unit, unit), hermitian=True)
        step = inverse @ (self._ridge * self.coefficients / unit) / unit
        runaway = (step * np.sign(self.coefficients) > _RUNAWAY_STEP) & (abs(self.coefficients) > 1)
        # A small level's coefficient is too weak to run away, but its rows are all of one class.
        signed = self.design * np.where(self.y, 1.0, -1.0)[:, None]
        one_sided = ((signed > 0).sum(axis=0) == 0) | ((signed < 0).sum(axis=0) == 0)
        return np.asarray(runaway | one_sided)

    @cached_property
    def _ridge(self) -> Floats:
        return np.append(0.0, np.full(len(self.coefficients) - 1, self.penalty))

    @cached_property
    def _event_weight(self) -> float:
        """The mean weight of the rarer class, which sampling leaves as the user gave it."""
        return float(min(self.weight[self.y].mean(), self.weight[~self.y].mean()))

    @cached_property
    def _p(self) -> Floats:
        return np.asarray(expit(self.design @ self.coefficients))

    @cached_property
    def _bend(self) -> Floats:
        return self.weight * self._p * (1 - self._p)

    @cached_property
    def _information(self) -> Floats:
        return self._products(self._bend)

    def _products(self, weight: Floats) -> Floats:
        return _dense(self.design.T @ (self.design * weight[:, None]))

    def _by_row(self, matrix: Any) -> Floats:
        """Each row's quadratic form in this matrix."""
        size = _CELLS // len(matrix)
        blocks = (self.design[at : at + size] for at in range(0, len(self.y), size))
        return np.concatenate([(block * (block @ matrix)).sum(axis=1) for block in blocks])


def with_ones(matrix: Any) -> Any:
    """A design with its intercept's column."""
    ones = np.ones((matrix.shape[0], 1))
    return sparse.hstack([ones, matrix], "csr") if sparse.issparse(matrix) else np.c_[ones, matrix]


def _dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)
