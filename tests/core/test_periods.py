import numpy as np
import pytest

import rareodds as ro


def extract(hours, keep, seed=0):
    """Thirty days of 150 rows an hour, at these hours. The last result marks the kept rows."""
    rng = np.random.default_rng(seed)
    count = 30 * len(hours) * 150
    hour = 24 * rng.integers(30, size=count) + rng.choice(hours, count)
    time = np.datetime64("2025-01-01") + (3600 * (hour + rng.random(count))).astype("m8[s]")
    p = rng.beta(0.05, 50, count)
    y = rng.random(count) < p
    return time, p, y, y | (rng.random(count) < keep)


@pytest.mark.parametrize("hours", [range(24), range(9, 17)], ids=["always open", "by day"])
def test_hours_that_sampling_emptied_count_and_closed_ones_do_not(hours):
    rule, delivered = ro.MaxAlerts(30, per="hour"), []
    for seed in range(10):
        time, p, y, kept = extract(hours, 0.005, seed)
        decision = ro.choose_threshold(y[kept], p[kept], rule, keep_rate=0.005, time=time[kept])
        delivered.append((p >= decision.threshold).sum() / (30 * len(hours)))
    assert np.mean(delivered) == pytest.approx(30, rel=0.1)


def test_a_real_pause_in_a_dense_extract_is_not_counted():
    time, p, y, kept = extract(range(24), 0.5)
    kept &= (time < np.datetime64("2025-01-11")) | (time >= np.datetime64("2025-01-21"))
    rule = ro.MaxAlerts(5, per="hour")
    decision = ro.choose_threshold(y[kept], p[kept], rule, keep_rate=0.5, time=time[kept])
    assert decision.tp + decision.fp == pytest.approx(5 * 20 * 24, rel=0.01)
