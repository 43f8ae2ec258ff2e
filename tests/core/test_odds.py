import numpy as np
import pytest
from scipy.special import expit

import rareodds as ro


def test_the_formula_gives_the_published_values():
    scores = [0.0091151, 0.0100703, 0.2660000, 0.0199857, 0.0040777]
    expected = [0.0009047, 0.0010004, 0.0344460, 0.0020035, 0.0004029]
    assert ro.correct(scores, 2823 / 28677) == pytest.approx(expected, abs=1e-7)


def test_zero_and_one_stay_and_uncorrect_undoes_correct():
    scores = np.array([0, 1e-12, 0.3, 1 - 1e-9, 1])
    corrected = ro.correct(scores, 0.01)
    assert (corrected[0], corrected[-1]) == (0, 1)
    assert ro.uncorrect(corrected, 0.01) == pytest.approx(scores, rel=1e-12)


def test_a_keep_rate_is_not_a_prevalence():
    rate = ro.keep_rate_from_prevalence(population=0.2, sample=0.5)
    assert (rate, ro.correct(0.8, rate)) == pytest.approx((0.25, 0.5))


def test_each_row_may_have_its_own_rate_and_both_columns_may_come():
    assert ro.correct([0.5, 0.5], [0.01, 0.1]) == pytest.approx([1 / 101, 1 / 11])
    assert ro.correct([[0.2, 0.8]], 0.25) == pytest.approx(np.array([[0.5, 0.5]]))


def test_float32_scores_are_corrected_in_float64():
    assert ro.correct(np.float32([0.5]), 1e-9)[0] == pytest.approx(1e-9 / (1 + 1e-9), rel=1e-12)


@pytest.mark.parametrize(
    ("scores", "rate", "message"),
    [
        ([0.1, 1.2], 0.1, "row 2 has 1.2"),
        ([0.1, np.nan], 0.1, "row 2 is empty or NaN"),
        (["0.1", "x"], 0.1, "row 2 has 'x'"),
        ([0.1], 0, r"must lie in \(0, 1\]"),
        ([0.1], 10, r"must lie in \(0, 1\]"),
        ([0.1, 0.2, 0.3], [0.1, 0.1], "2 values for 3 rows"),
    ],
)
def test_bad_input_is_named(scores, rate, message):
    with pytest.raises(ValueError, match=message):
        ro.correct(scores, rate)


def test_a_sample_rarer_than_its_population_is_refused():
    with pytest.raises(ValueError, match="swapped"):
        ro.keep_rate_from_prevalence(population=0.5, sample=0.2)


def test_the_prevalence_estimate_is_where_em_ends_and_finds_the_truth():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(100_000) + 2.5 * (rng.random(100_000) < 0.04)
    p = expit(np.log(0.01 / 0.99) + 2.5 * x - 2.5**2 / 2)
    rate = 0.01
    for _ in range(200):
        rate = ro.shift_prevalence(p, old=0.01, new=rate).mean()
    assert ro.estimate_prevalence(p, old=0.01) == pytest.approx(rate, rel=1e-6)
    assert rate == pytest.approx(0.04, abs=0.003)


def test_scores_that_say_nothing_leave_the_prevalence_alone():
    assert ro.estimate_prevalence([0.01] * 5, old=0.01) == 0.01
    assert ro.estimate_prevalence([0.001] * 5, old=0.01) == 0
