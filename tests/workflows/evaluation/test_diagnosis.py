import numpy as np
import pytest
from scipy.special import expit, logit

import rareodds as ro

from helpers import codes, simulate

_, Y, P = simulate(60_000, 0)


@pytest.mark.parametrize(
    ("scores", "given", "expected"),
    [
        (P, {}, set()),
        (1 - P, {}, {"scores_reversed"}),
        (ro.uncorrect(P, 0.05), {"trained_keep_rate": 0.05}, set()),
        (ro.uncorrect(P, 0.05), {}, {"looks_uncorrected"}),
        (ro.correct(P, 0.05), {}, {"miscalibrated"}),
        (P, {"trained_keep_rate": 0.05}, {"looks_corrected_twice"}),
        (ro.uncorrect(P, 0.003), {"trained_keep_rate": 0.001}, {"miscalibrated"}),
        (expit(0.5 * logit(P) - 1.8), {}, {"formula_not_enough"}),
        (P, {"threshold": "f1"}, {"threshold_chosen_here"}),
    ],
)
def test_an_evaluation_names_the_likely_cause(scores, given, expected):
    assert codes(ro.evaluate(Y, scores, **given).findings) == expected


def test_true_probabilities_raise_no_alarm_on_any_seed():
    for seed in range(30):
        _, y, p = simulate(10_000, seed)
        assert not ro.evaluate(y, p, by=np.arange(len(y)) % 3).findings


def test_a_segment_that_is_off_is_named_and_its_figures_are_right():
    channel = np.where(np.arange(len(Y)) % 2, "web", "store")
    p = np.where(channel == "web", ro.correct(P, 0.4), P)
    result = ro.evaluate(Y, p, by=channel)
    web = result.segments[1]
    assert (web.name, web.predicted, web.observed) == (
        "web",
        pytest.approx(p[1::2].mean()),
        pytest.approx(Y[1::2].mean()),
    )
    assert "'web'" in next(f for f in result.findings if f.code == "segment_miscalibrated").message


def test_decisions_of_0_and_1_are_blamed_on_no_keep_rate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    y = x + rng.logistic(size=2000) > 3
    (finding,) = ro.evaluate(y, (x > 0.5) * 1.0).findings
    assert finding.code == "miscalibrated" and "decisions of 0 and 1" in finding.message
