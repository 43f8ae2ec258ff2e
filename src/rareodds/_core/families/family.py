"""The link, the loss and the curve of each kind of outcome.

A *prediction* is the inverse link of a row's score: its probability, or its rate for one unit of
exposure. `Rows.times_exposure` turns either into the row's expected number of events.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, log_expit, logit

from rareodds._core.calibration.averaging import AveragingAdjustment
from rareodds._core.calibration.curve import LARGEST_LOGIT, Curve, RateCurve
from rareodds._core.calibration.curve_fitting import (
    CalibrationSet,
    fit_curve,
    fit_curve_in_any_unit,
)
from rareodds._core.calibration.rate_curve import LINE, RateAveragingAdjustment, fit_rate_curve
from rareodds._core.families.kept_counts import KeptCounts
from rareodds._core.labels import FamilyName, Labels
from rareodds._core.metrics import estimates
from rareodds._core.metrics.intervals import slope_of
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.rate_metrics import row_deviances
from rareodds._core.metrics.rate_slope import rate_slope_of
from rareodds._core.rows import Rows
from rareodds._support.threads import dot
from rareodds._support.types import Floats


class Family(ABC):
    """What the statistics of one kind of outcome need. It holds no state."""

    name: ClassVar[FamilyName]
    #: The curve that undoes the sampling, and does nothing else.
    formula: ClassVar[Curve]
    #: The same curve, under the name that it has once its intercept or its slope is fitted.
    line: ClassVar[Curve]
    #: How a curve for single members becomes one for their average.
    averaging: ClassVar[type[AveragingAdjustment]]

    @abstractmethod
    def link(self, prediction: Any) -> Any:
        """Turn predictions into scores, on the scale on which effects add up."""

    @abstractmethod
    def inverse_link(self, z: Any) -> Any:
        """Turn scores into predictions."""

    @abstractmethod
    def losses(self, rows: Rows, prediction: Floats) -> Floats:
        """Return each row's loss, before any weight."""

    @abstractmethod
    def variance(self, expected: Floats) -> Floats:
        """Return the variance that the model gives to rows with these expected events."""

    @abstractmethod
    def fit_curve(self, held_out: CalibrationSet, method: str, *, in_any_unit: bool) -> Curve:
        """Fit a curve to held-out margins. With `in_any_unit`, they may only be a ranking."""

    @abstractmethod
    def losses_in_sample(self, held_out: CalibrationSet, curve: Curve) -> Floats:
        """Return minus each row's log likelihood under a curve, given that the row was kept."""

    @abstractmethod
    def calibration_slope(self, rows: Rows, prediction: Floats) -> tuple[float, float]:
        """Return the calibration slope and its standard error, or two NaNs."""

    @abstractmethod
    def sum_after_shift(self, z: Floats, weight: Floats) -> Callable[[float], float]:
        """Return the weighted sum of the predictions, as a function of what is added to `z`."""

    @abstractmethod
    def sensitivity_to_noise(self, z: Floats) -> Floats:
        """Return how far noise in each score acts like a shift of it, to the first order."""


class _Binomial(Family):
    """An event that happens or not: the logit, the log loss, and a beta curve."""

    name = "binomial"
    formula = Curve()
    line = Curve(method="platt")
    averaging = AveragingAdjustment

    def link(self, prediction: Any) -> Any:
        return logit(prediction)

    def inverse_link(self, z: Any) -> Any:
        return expit(z)

    def losses(self, rows: Rows, prediction: Floats) -> Floats:
        return np.asarray(-np.log(estimates.clipped(np.where(rows.y, prediction, 1 - prediction))))

    def variance(self, expected: Floats) -> Floats:
        return expected * (1 - expected)

    def fit_curve(self, held_out: CalibrationSet, method: str, *, in_any_unit: bool) -> Curve:
        return (fit_curve_in_any_unit if in_any_unit else fit_curve)(held_out, method)

    def losses_in_sample(self, held_out: CalibrationSet, curve: Curve) -> Floats:
        z = curve.logits(held_out.margin, held_out.log_trained_keep_rate) - held_out.log_keep_rate
        z = z.clip(-LARGEST_LOGIT, LARGEST_LOGIT)
        return np.asarray(-log_expit(np.where(held_out.y, z, -z)))

    def calibration_slope(self, rows: Rows, prediction: Floats) -> tuple[float, float]:
        return slope_of(RankedRows.of(rows, prediction))

    def sum_after_shift(self, z: Floats, weight: Floats) -> Callable[[float], float]:
        odds_against = np.exp(-z)
        return lambda shift: float(dot(weight, 1 / (1 + odds_against * np.exp(-shift))))

    def sensitivity_to_noise(self, z: Floats) -> Floats:
        # Noise raises the mean of small probabilities, and lowers that of large ones.
        return np.asarray(1 - 2 * expit(z))


class _Poisson(Family):
    """A count in an exposure: the logarithm, the Poisson deviance, and a straight line."""

    name = "poisson"
    formula = RateCurve()
    line = RateCurve(method=LINE)
    averaging = RateAveragingAdjustment

    def link(self, prediction: Any) -> Any:
        return np.log(prediction)

    def inverse_link(self, z: Any) -> Any:
        return np.exp(z)

    def losses(self, rows: Rows, prediction: Floats) -> Floats:
        return row_deviances(rows.outcome, rows.times_exposure(prediction))

    def variance(self, expected: Floats) -> Floats:
        return expected

    def fit_curve(self, held_out: CalibrationSet, method: str, *, in_any_unit: bool) -> Curve:
        return self.formula if method == "formula" else fit_rate_curve(held_out)

    def losses_in_sample(self, held_out: CalibrationSet, curve: Curve) -> Floats:
        assert held_out.count is not None and held_out.exposure is not None
        keep_rate = np.broadcast_to(np.exp(held_out.log_keep_rate), held_out.y.shape)
        kept = KeptCounts(held_out.count, keep_rate)
        return kept.losses(curve.logits(held_out.margin, 0.0) + np.log(held_out.exposure))

    def calibration_slope(self, rows: Rows, prediction: Floats) -> tuple[float, float]:
        return rate_slope_of(rows, prediction)

    def sum_after_shift(self, z: Floats, weight: Floats) -> Callable[[float], float]:
        total = float(dot(weight, np.exp(z)))
        return lambda shift: total * float(np.exp(shift))

    def sensitivity_to_noise(self, z: Floats) -> Floats:
        return np.ones(z.shape)


BINOMIAL: Family = _Binomial()
POISSON: Family = _Poisson()
_FAMILIES = {family.name: family for family in (BINOMIAL, POISSON)}


def family_of(labels: Labels) -> Family:
    """Return the family of the outcome that has these labels."""
    return _FAMILIES[labels.family]
