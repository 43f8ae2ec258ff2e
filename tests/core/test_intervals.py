import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import rareodds as ro
from rareodds._core import intervals, metrics
from rareodds._core.decision import Scored, decide
from rareodds._core.rows import Rows

from helpers import against_truth, thin


def measured(y, p, weight):
    scored = Scored.of(Rows(y, weight), p)
    line, decision = metrics.calibration_line(scored.ranking), decide(scored, 0.4)
    return scored, line, decision, metrics.point_metrics(scored.ranking, line) | decision.to_dict()


@pytest.mark.parametrize("decimals", [1, 8])
def test_every_derivative_is_what_a_small_change_of_weight_gives(decimals):
    rng = np.random.default_rng(1)
    p = rng.uniform(0.1, 0.9, 60).round(decimals)
    y, weight = rng.random(60) < p, rng.uniform(0.5, 3, 60)
    scored, line, decision, values = measured(y, p, weight)
    ours = dict(intervals.derivatives(scored, values, line)) | dict(
        intervals.rate_derivatives(scored, decision)
    )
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


def population(rng, rows, grouped):
    groups = np.arange(rows) // 10
    shared = rng.standard_normal(rows // 10)[groups] if grouped else rng.standard_normal(rows)
    z = -5.5 + 1.5 * shared + 0.7 * rng.standard_normal(rows)
    luck = rng.random(rows // 10)[groups] if grouped else rng.random(rows)
    return (luck < expit(z)).astype(int), expit(z), groups if grouped else None


@pytest.mark.parametrize("grouped", [False, True])
def test_intervals_on_a_sample_cover_the_populations_values(grouped):
    rng = np.random.default_rng(5)
    _, p, _ = population(rng, 1_000_000, grouped)
    truth = against_truth(p, p, threshold=0.05)
    truth = truth.to_dict() | truth.decision.to_dict()
    covered = []
    for _ in range(150):
        y, p, groups = population(rng, 100_000, grouped)
        kept = thin(y, 0.03, rng)
        given = {"keep_rate": 0.03, "groups": None if groups is None else groups[kept]}
        result = ro.evaluate(y[kept], p[kept], threshold=0.05, **given)
        covered.append(
            [low <= truth[name] <= high for name, (low, high) in result.intervals.items()]
        )
    share = np.mean(covered, axis=0)
    assert share.min() > 0.88
    assert 0.93 < share.mean() < 0.97


def test_a_comparison_names_a_winner_only_beyond_noise():
    rng = np.random.default_rng(0)
    false_winners = 0
    for _ in range(100):
        z = rng.normal(-3, 1.5, 3000)
        y = rng.random(3000) < expit(z)
        a, b, worse = (expit(z + rng.normal(0, sd, 3000)) for sd in (0.3, 0.3, 1.5))
        found = {
            (d.first, d.second, d.metric): d
            for d in ro.compare(y, {"a": a, "b": b, "c": worse}).differences
        }
        false_winners += found["a", "b", "log_loss"].winner is not None
        assert found["a", "c", "log_loss"].winner == "a"
    assert 1 <= false_winners <= 11
