"""Whether intervals and comparisons are wrong as seldom as they say, over many samples."""

import numpy as np
import pytest
from scipy.special import expit

import rareodds as ro

from helpers import against_truth, thin


def population(rng, rows, grouped):
    """Labels, true probabilities and groups. The ten rows of a group share most of their fate."""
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
        kept_groups = groups[kept] if grouped else None
        result = ro.evaluate(y[kept], p[kept], threshold=0.05, keep_rate=0.03, groups=kept_groups)
        covered.append(
            [low <= truth[name] <= high for name, (low, high) in result.intervals.items()]
        )
    coverage = np.mean(covered, axis=0)
    assert coverage.min() > 0.88
    assert 0.93 < coverage.mean() < 0.97


def test_a_comparison_names_a_winner_only_beyond_noise():
    rng = np.random.default_rng(0)
    false_winners = 0
    for _ in range(100):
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
    assert 1 <= false_winners <= 11
