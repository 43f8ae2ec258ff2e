"""The allowance alone, on simulated members whose average is the true logit."""

import numpy as np
import pytest
from scipy.special import expit

from rareodds._core.averaging import Allowance, own_levels
from rareodds._core.curve import Curve, HeldOut, fit_curve, isotonic

SPREADS = {
    "weak": lambda rng, rows: rng.normal(-3, 1, rows),
    "strong": lambda rng, rows: rng.normal(-5, 2.5, rows),
    "nearly separable": lambda rng, rows: (
        rng.normal(0, 4, rows) + rng.choice([-11] * 4 + [7], rows)
    ),
}


def held_out(spread, noise, bias=0.0, keep=1.0):
    rng = np.random.default_rng(0)
    truth = SPREADS[spread](rng, 400_000)
    y = rng.random(len(truth)) < expit(truth)
    member = truth + rng.normal(bias, np.sqrt(noise), len(truth))
    kept = y | (rng.random(len(y)) < keep)
    return truth, HeldOut(y[kept], member[kept], None, 0.0, np.log(keep), bounded=False)


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize(("noise", "bias", "keep"), [(0.4, 0, 1), (0.4, -0.3, 0.3)])
def test_the_average_gets_the_true_logit_back(spread, noise, bias, keep):
    _, held = held_out(spread, noise, bias, keep)
    curve = fit_curve(held, "platt")
    measured = curve.a**2 * noise, curve.a * bias
    shipped = Allowance.of(curve, held, *measured).for_average(curve)
    assert curve.a < 0.98
    assert shipped.a == pytest.approx(1, abs=0.017)
    assert shipped.logits(np.array([-2.0]), 0.0) == pytest.approx(-2, abs=0.04)


@pytest.mark.parametrize("corrected", [True, False])
def test_the_stand_in_spreads_members_as_the_average_is_spread(corrected):
    truth, held = held_out("weak", 0.4)
    curve = fit_curve(held, "platt")
    stand_in = Allowance.of(curve, held, curve.a**2 * 0.4, 0).stand_in(curve, held, corrected)
    shipped = truth if corrected else curve.logits(truth, 0.0)
    top = [np.quantile(z, [0.9, 0.99]) for z in (stand_in.logits(held.margin, 0.0), shipped)]
    assert top[0] == pytest.approx(top[1], abs=0.06)


def test_an_isotonic_curve_allows_for_the_noise_too():
    truth, held = held_out("weak", 0.4)
    plain, allowed = (isotonic(held, Curve(), noise)(truth, 0.0).sum() for noise in (0, 0.4))
    assert plain / expit(truth).sum() < 0.95
    assert allowed == pytest.approx(expit(truth).sum(), rel=0.03)


def test_members_that_agree_get_no_allowance():
    _, held = held_out("weak", 0)
    curve = Curve("beta", 0.9, 1.2, 0.3)
    assert Allowance.of(curve, held, 0, 0).for_average(curve) == curve


def test_a_members_own_level_is_found_and_mere_noise_is_not():
    rng = np.random.default_rng(0)
    each, weight = rng.normal(-3, 1, 2000) + rng.normal(0, 0.5, (4, 2000)), np.ones(2000)
    assert not own_levels(each, weight).any()
    each[0] += 2
    assert own_levels(each, weight) == pytest.approx([1.5, -0.5, -0.5, -0.5], abs=0.05)
