"""Newton's method, against hand calculations and scikit-learn."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import rareodds as ro
from rareodds._core.calibration.curve_fitting import PenalisedLogLoss
from rareodds._core.metrics import estimates
from rareodds._core.newton import ConvexLoss, Derivatives, minimise


class Hyperbola(ConvexLoss):
    """``sqrt(1 + x²)``. A full Newton step takes x to -x³, which diverges from beyond 1."""

    def derivatives(self, coefficients):
        height = np.sqrt(1 + coefficients[0] ** 2)
        return Derivatives(coefficients / height, np.array([[height**-3]]), height)


def test_halving_the_steps_finds_a_minimum_that_full_steps_run_away_from():
    coefficients, loss = minimise(Hyperbola(), np.array([10.0]))
    assert (coefficients[0], loss) == pytest.approx((0, 1), abs=1e-10)


def test_a_penalised_regression_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    X, weight = rng.standard_normal((200, 3)), rng.uniform(0.5, 2, 200)
    y = rng.random(200) < expit(X @ [2, -1, 0])
    loss = PenalisedLogLoss(X.T, y, weight, np.zeros(200), 4 * np.eye(3), np.ones(3, bool))
    expected = LogisticRegression(C=1 / 4, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    expected.fit(X, y, weight)
    assert minimise(loss, np.zeros(3))[0] == pytest.approx(expected.coef_[0], abs=1e-9)


def test_a_fixed_coefficient_stays_and_acts_as_an_offset():
    y, ones = np.arange(10) < 2, np.ones(10)
    is_free = np.array([True, False])
    loss = PenalisedLogLoss(np.stack([ones, 2 * ones]), y, ones, ones, np.zeros((2, 2)), is_free)
    # Every row's logit is 1 + intercept + 2 · 3, and a fifth of the rows are events.
    assert minimise(loss, np.array([0.0, 3.0]))[0] == pytest.approx([logit(0.2) - 7, 3], abs=1e-9)


def test_the_calibration_line_passes_through_the_event_rates_of_two_scores():
    y = [1] * 1 + [0] * 9 + [1] * 5 + [0] * 5
    result = ro.evaluate(y, [0.2] * 10 + [0.4] * 10, intervals=False)
    slope = (logit(0.5) - logit(0.1)) / (logit(0.4) - logit(0.2))
    assert result.calibration_slope == pytest.approx(slope, abs=1e-9)


def test_the_calibration_line_of_many_rows_takes_one_pass_for_each_regression(monkeypatch):
    rng = np.random.default_rng(0)
    z = rng.normal(-5, 2, 400_000)
    y = rng.random(len(z)) < expit(0.8 * z)
    derivatives, rows_read = estimates._LineLoss.derivatives, []

    def counting(loss, coefficients):
        rows_read.append(sum(len(logits) for logits, _, _ in loss._blocks))
        return derivatives(loss, coefficients)

    monkeypatch.setattr(estimates._LineLoss, "derivatives", counting)
    ro.evaluate(y, expit(z), intervals=False)
    assert rows_read.count(len(z)) == 2
