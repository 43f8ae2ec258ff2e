"""The adjustment for averaging alone, on simulated members whose average is the true logit."""

from functools import cache

import numpy as np
import pytest
from scipy.special import expit

from rareodds._core.calibration.averaging import AveragingAdjustment, member_intercepts
from rareodds._core.calibration.curve import Curve
from rareodds._core.calibration.curve_fitting import CalibrationSet, fit_curve, isotonic

SPREADS = {
    "weak": lambda rng, rows: rng.normal(-3, 1, rows),
    "strong": lambda rng, rows: rng.normal(-5, 2.5, rows),
    "nearly separable": lambda rng, rows: (
        rng.normal(0, 4, rows) + rng.choice([-11] * 4 + [7], rows)
    ),
}


@cache
def simulate_member(spread, noise, bias=0.0, keep=1.0):
    rng = np.random.default_rng(0)
    truth = SPREADS[spread](rng, 400_000)
    y = rng.random(len(truth)) < expit(truth)
    member = truth + rng.normal(bias, np.sqrt(noise), len(truth))
    kept = y | (rng.random(len(y)) < keep)
    return truth, CalibrationSet(
        y[kept], member[kept], None, 0.0, np.log(keep), from_probabilities=False
    )


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize(("noise", "bias", "keep"), [(0.4, 0, 1), (0.4, -0.3, 0.3)])
def test_the_average_gets_the_true_logit_back(spread, noise, bias, keep):
    _, held_out = simulate_member(spread, noise, bias, keep)
    curve = fit_curve(held_out, "platt")
    measured = curve.a**2 * noise, curve.a * bias
    shipped = AveragingAdjustment.of(curve, held_out, *measured).for_average(curve)
    assert curve.a < 0.98
    assert shipped.a == pytest.approx(1, abs=0.017)
    assert shipped.logits(np.array([-2.0]), 0.0) == pytest.approx(-2, abs=0.04)


@pytest.mark.parametrize("corrected", [True, False])
def test_the_stand_in_spreads_members_as_the_average_is_spread(corrected):
    truth, held_out = simulate_member("weak", 0.4)
    curve = fit_curve(held_out, "platt")
    adjustment = AveragingAdjustment.of(curve, held_out, curve.a**2 * 0.4, 0)
    stand_in = adjustment.stand_in(curve, held_out, corrected)
    shipped = truth if corrected else curve.logits(truth, 0.0)
    top = [np.quantile(z, [0.9, 0.99]) for z in (stand_in.logits(held_out.margin, 0.0), shipped)]
    assert top[0] == pytest.approx(top[1], abs=0.06)


def test_an_isotonic_curve_allows_for_the_noise_too():
    truth, held_out = simulate_member("weak", 0.4)
    plain, adjusted = (isotonic(held_out, Curve(), noise)(truth, 0.0).sum() for noise in (0, 0.4))
    assert plain / expit(truth).sum() < 0.95
    assert adjusted == pytest.approx(expit(truth).sum(), rel=0.03)


def test_members_that_agree_get_no_adjustment():
    _, held_out = simulate_member("weak", 0)
    curve = Curve("beta", 0.9, 1.2, 0.3)
    assert AveragingAdjustment.of(curve, held_out, 0, 0).for_average(curve) == curve


def test_a_members_own_intercept_is_found_and_mere_noise_is_not():
    rng = np.random.default_rng(0)
    logits, weight = rng.normal(-3, 1, 2000) + rng.normal(0, 0.5, (4, 2000)), np.ones(2000)
    assert not member_intercepts(logits, weight).any()
    logits[0] += 2
    assert member_intercepts(logits, weight) == pytest.approx([1.5, -0.5, -0.5, -0.5], abs=0.05)
