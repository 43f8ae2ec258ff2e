import numpy as np
import pytest
from scipy import stats

from rareodds._core.metrics.drift import BinShares, is_unstable, jumps, psi, score_weights


def test_the_psi_of_large_samples_is_the_textbooks():
    before, now = BinShares(np.array([0.5, 0.5]), 1e12), BinShares(np.array([0.25, 0.75]), 1e12)
    assert psi(before, now) == pytest.approx(0.25 * np.log(2) + 0.25 * np.log(1.5), rel=1e-3)


def test_the_bounds_are_clopper_and_pearsons():
    shares = BinShares(np.array([0.03, 0.97]), 100)
    exact = stats.binomtest(3, 100).proportion_ci(0.95)
    assert (shares.bound(0.025)[0], shares.bound(0.975)[0]) == pytest.approx(exact)


@pytest.mark.parametrize(("n", "m"), [(20, 4000), (100, 100), (10**6, 150)])
def test_samples_of_one_population_seldom_differ(n, m):
    rng, truth, alarms = np.random.default_rng(0), np.array([0.005, 0.015, *[0.098] * 10]), 0
    for _ in range(1000):
        before, now = (BinShares(rng.multinomial(size, truth) / size, size) for size in (m, n))
        alarms += is_unstable(before, now, 0.01) or jumps(before, now, 0.01).any()
    assert alarms <= 20


def test_a_sure_but_slight_change_is_stable_and_a_small_bins_jump_is_not():
    before = BinShares(np.array([0.001, 0.499, 0.5]), 1e9)
    slight = BinShares(np.array([0.001, 0.459, 0.54]), 1e9)
    jumped = BinShares(np.array([0.02, 0.48, 0.5]), 1e9)
    assert not is_unstable(before, slight, 0.01) and not jumps(before, slight, 0.01).any()
    assert not is_unstable(before, jumped, 0.01)
    assert jumps(before, jumped, 0.01).tolist() == [True, False, False]
    assert jumps(jumped, before, 0.01).tolist() == [True, False, False]


def test_a_score_between_two_knots_is_shared_by_them():
    p = 1 / (1 + np.exp(-np.array([0.25, -30, 30])))
    weights = score_weights(p, np.array([4.0, 1, 2]), 0.5, np.array([0, 0, 1]), 2)
    np.testing.assert_allclose(weights, [[1, 0, 3, 1, 0, 0, 0], [0, 0, 0, 0, 0, 0, 2]])
