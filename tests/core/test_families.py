"""The loss of kept counts, and the curve of a count model."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize_scalar
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import log_loss, mean_poisson_deviance

from rareodds._core.calibration.curve_fitting import CalibrationSet
from rareodds._core.families.family import BINOMIAL, POISSON
from rareodds._core.families.kept_counts import KeptCounts
from rareodds._core.rows import Rows


def held_out(count, margin, exposure, keep_rate=1.0):
    return CalibrationSet(
        count > 0, margin, None, 0.0, np.log(keep_rate), False, count=count, exposure=exposure
    )


def simulate(rows, seed):
    rng = np.random.default_rng(seed)
    log_rate, exposure = rng.normal(-2, 0.8, rows), rng.uniform(0.1, 2, rows)
    return rng.poisson(np.exp(log_rate) * exposure).astype(float), log_rate, exposure


@pytest.mark.parametrize("mean", [1e-9, 0.03, 4.0])
@pytest.mark.parametrize("keep_rate", [1e-6, 0.05, 1.0])
def test_the_loss_of_thinned_poisson_counts_has_the_gradient_of_the_method(mean, keep_rate):
    count, expected = np.arange(40.0), 1.5 * mean
    rows_kept = stats.poisson.pmf(count, mean) * np.where(count == 0, keep_rate, 1)
    kept = KeptCounts(count, np.full(40, keep_rate))
    gradient, _ = kept.derivatives(np.full(40, np.log(expected)))
    by_hand = (expected - mean) * keep_rate * (1 + expected) / (expected + keep_rate)
    assert rows_kept @ gradient == pytest.approx(by_hand, rel=1e-6, abs=0)


@pytest.mark.parametrize("keep_rate", [0.01, 0.4, 1.0])
def test_the_loss_is_lowest_at_the_mean_of_clustered_counts(keep_rate):
    count = np.arange(400.0)
    chance = stats.nbinom.pmf(count, 0.05, 0.05 / (0.05 + 0.3))
    rows_kept = chance * np.where(count == 0, keep_rate, 1)
    kept = KeptCounts(count, np.full(400, keep_rate))
    best = minimize_scalar(lambda log_mean: rows_kept @ kept.losses(np.full(400, log_mean)))
    assert np.exp(best.x) == pytest.approx(0.3, rel=1e-6)
    gradient, hessian = kept.derivatives(np.full(400, best.x))
    nearby, _ = kept.derivatives(np.full(400, best.x + 1e-6))
    assert rows_kept @ gradient == pytest.approx(0, abs=1e-7)
    np.testing.assert_allclose(hessian, (nearby - gradient) / 1e-6, rtol=1e-4)


def test_the_loss_is_half_the_deviance_where_every_zero_is_kept():
    count, log_rate, _ = simulate(200, 0)
    losses = KeptCounts(count, np.ones(200)).losses(log_rate)
    assert 2 * losses.mean() == pytest.approx(mean_poisson_deviance(count, np.exp(log_rate)))


def test_each_familys_loss_is_scikit_learns():
    count, log_rate, exposure = simulate(500, 0)
    rate = np.exp(log_rate)
    deviance = POISSON.losses(Rows(count > 0, count=count, exposure=exposure), rate).mean()
    assert deviance == pytest.approx(mean_poisson_deviance(count, rate * exposure))
    p = rate / (1 + rate)
    assert BINOMIAL.losses(Rows(count > 0), p).mean() == pytest.approx(log_loss(count > 0, p))


def test_the_calibration_slope_of_rates_is_that_of_a_poisson_regression():
    count, log_rate, exposure = simulate(5000, 1)
    rows = Rows(count > 0, count=count, exposure=exposure)
    slope, standard_error = POISSON.calibration_slope(rows, np.exp(2 * log_rate))
    regression = PoissonRegressor(alpha=0, tol=1e-10, solver="newton-cholesky")
    regression.fit(2 * log_rate[:, None], count / exposure, sample_weight=exposure)
    assert slope == pytest.approx(regression.coef_[0], rel=1e-6)
    # The information is the events times the variance of the score among them.
    assert standard_error == pytest.approx(1 / np.sqrt(count.sum() * 1.6**2), rel=0.15)


def test_the_curve_finds_the_true_rates_from_a_tenth_of_the_zeros():
    count, log_rate, exposure = simulate(100_000, 2)
    is_kept = (count > 0) | (np.random.default_rng(0).random(len(count)) < 0.1)
    margin = 2 * log_rate + 3
    scores = held_out(count[is_kept], margin[is_kept], exposure[is_kept], keep_rate=0.1)
    curve = POISSON.fit_curve(scores, "auto", in_any_unit=False)
    assert curve.a == pytest.approx(0.5, abs=0.015)
    assert curve(margin, 0.0).sum() == pytest.approx(np.exp(log_rate).sum(), rel=0.03)


def test_the_curve_for_an_average_undoes_the_noise_of_its_members():
    count, log_rate, exposure = simulate(200_000, 3)
    noisy = log_rate + np.random.default_rng(0).normal(0, 0.4, len(count))
    scores = held_out(count, noisy, exposure)
    of_members = POISSON.fit_curve(scores, "auto", in_any_unit=False)
    assert of_members.a == pytest.approx(0.8**2 / (0.8**2 + 0.4**2), abs=0.02)
    adjustment = POISSON.averaging.of(of_members, scores, (0.4 * of_members.a) ** 2, 0.0)
    of_average = adjustment.for_average(of_members)
    assert of_average.a == pytest.approx(1, abs=0.02)
    assert of_average(log_rate, 0.0) @ exposure == pytest.approx(count.sum(), rel=0.01)
