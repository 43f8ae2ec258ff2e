import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import rareodds as ro
from rareodds._core.metrics import estimates, intervals
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.rows import Rows
from rareodds._core.thresholds.decision import decision_at
from rareodds._core.thresholds.rate_intervals import rate_derivatives

from helpers import thin


def measured(y, p, weight):
    ranked = RankedRows.of(Rows(y, weight), p)
    line, decision = estimates.calibration_line(ranked.ranking), decision_at(ranked, 0.4)
    values = estimates.point_metrics(ranked.ranking, line) | decision.to_dict()
    return ranked, line, decision, values


@pytest.mark.parametrize("decimals", [1, 8])
def test_every_derivative_is_what_a_small_change_of_weight_gives(decimals):
    rng = np.random.default_rng(1)
    p = rng.uniform(0.1, 0.9, 60).round(decimals)
    y, weight = rng.random(60) < p, rng.uniform(0.5, 3, 60)
    ranked, line, decision, values = measured(y, p, weight)
    ours = dict(intervals.derivatives(ranked, values, line))
    ours.update(rate_derivatives(ranked, decision))
    for row in range(12):
        step = 1e-3 * (np.arange(60) == row)
        up, down = measured(y, p, weight + step)[3], measured(y, p, weight - step)[3]
        for name, derivative in ours.items():
            assert derivative[row] == pytest.approx((up[name] - down[name]) / 2e-3, abs=1e-6), name


def test_an_unweighted_rate_gets_jeffreys_interval():
    result = ro.evaluate([1] * 7 + [0] * 3 + [0] * 20, [0.9] * 10 + [0.1] * 20)
    assert result.intervals["precision"] == pytest.approx(stats.beta.ppf([0.025, 0.975], 7.5, 3.5))


def test_no_sampled_false_positive_is_no_proof_of_precision():
    result = ro.evaluate([1] * 50 + [0] * 50, [0.9] * 50 + [0.1] * 50, keep_rate=0.01)
    assert result.decision.precision == 1
    assert result.intervals["precision"][0] < 0.2


def test_copies_of_a_row_in_one_group_add_no_certainty():
    rng = np.random.default_rng(0)
    p = rng.random(500)
    y = rng.random(500) < p
    once = ro.evaluate(y, p).intervals
    copies = ro.evaluate(np.tile(y, 9), np.tile(p, 9), groups=np.tile(np.arange(500), 9)).intervals
    for name, interval in once.items():
        assert copies[name] == pytest.approx(interval, abs=0.003), name


@pytest.mark.parametrize("grouped", [False, True])
def test_intervals_on_a_sample_are_as_wide_as_the_samples_vary(grouped):
    """The coverage itself is measured in benchmarks/simulations/core.py."""
    rng, estimates_by_sample, half_widths = np.random.default_rng(5), [], []
    for _ in range(40):
        # With groups, rows come in fours that share their score and their label.
        groups = np.arange(10_000) // (4 if grouped else 1)
        p = expit(rng.normal(-3.5, 1.5, 10_000))[groups]
        y = rng.random(10_000)[groups] < p
        kept = thin(y, 0.1, rng)
        kept_groups = groups[kept] if grouped else None
        result = ro.evaluate(y[kept], p[kept], threshold=0.1, keep_rate=0.1, groups=kept_groups)
        values = result.to_dict() | result.decision.to_dict()
        estimates_by_sample.append([values[name] for name in result.intervals])
        half_widths.append([(high - low) / 2 for low, high in result.intervals.values()])
    ratio = np.mean(half_widths, axis=0) / (1.96 * np.std(estimates_by_sample, axis=0, ddof=1))
    # Forty samples give a standard deviation to about 11%.
    assert ratio == pytest.approx(np.ones(len(ratio)), abs=0.35)
    assert ratio.mean() == pytest.approx(1, abs=0.15)


def test_a_comparison_names_the_better_model_and_neither_of_two_equal_ones():
    """How often it names a false winner is measured in benchmarks/simulations/core.py."""
    rng = np.random.default_rng(0)
    false_winners = 0
    for _ in range(8):
        z = rng.normal(-3, 1.5, 3000)
        y = rng.random(3000) < expit(z)
        a, b, worse = (expit(z + rng.normal(0, sd, 3000)) for sd in (0.3, 0.3, 1.5))
        winners = {
            (difference.first, difference.second): difference.winner
            for difference in ro.compare(y, {"a": a, "b": b, "c": worse}).differences
            if difference.metric == "log_loss"
        }
        false_winners += winners["a", "b"] is not None
        assert winners["a", "c"] == "a"
    assert false_winners <= 1
