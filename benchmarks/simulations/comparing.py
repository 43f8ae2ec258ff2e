"""Whether the intervals of a comparison of two models hold the truth. -s prints the shares.

The truth is each figure in a population of two million rows.
"""

from functools import cache

import numpy as np
import pytest
from scipy.special import expit

from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.rows import Rows
from rareodds._core.thresholds.decision import decision_at
from rareodds._workflows.challenge.swaps import at_equal_alerts
from rareodds._workflows.evaluation.comparison import differences
from rareodds._workflows.evaluation.result import measure

RUNS = 1000
ROWS = 10_000
POPULATION = 2_000_000
THRESHOLDS = {"old": 0.2, "new": 0.15}
METRICS = ("log_loss", "roc_auc", "average_precision", "precision", "recall")
# The keep rate, the rows in a group, and the noise in the challenger's log odds. The other's is 1.
CASES = {
    "all rows": (1, 1, 0.5),
    "equal models": (1, 1, 1),
    "extract": (0.1, 1, 0.5),
    "groups": (1, 5, 0.5),
}


def figures(rng, size, keep_rate, group_size, noise):
    """Return each figure's estimate and interval, on rows of which about 2% are events."""
    group = np.arange(size) // group_size
    z, old_error, new_error = rng.standard_normal((3, size // group_size))[:, group]
    z = -5.5 + 2 * z
    y = rng.random(size) < expit(z)
    kept = y | (rng.random(size) < keep_rate)
    rows = Rows(y[kept], keep_rate=keep_rate, groups=group[kept] if group_size > 1 else None)
    scores = {"old": expit(z + old_error), "new": expit(z + noise * new_error)}
    ranked = {name: RankedRows.of(rows, p[kept]) for name, p in scores.items()}
    judged = {
        name: (each, measure(each, decision_at(each, THRESHOLDS[name]), with_intervals=False))
        for name, each in ranked.items()
    }
    equal = at_equal_alerts(ranked, ranked["old"].p >= THRESHOLDS["old"])
    found = {
        each.metric: (each.difference, *each.interval)
        for each in differences(judged, [("old", "new")])
        if each.metric in METRICS
    }
    for each in equal.differences:
        found[f"{each.metric} at equal alerts"] = (each.difference, *each.interval)
    return found


@cache
def truth_at(noise):
    return figures(np.random.default_rng(0), POPULATION, 1, 1, noise)


@pytest.mark.parametrize("case", CASES)
def test_paired_intervals_hold_the_truth(case):
    keep_rate, group_size, noise = CASES[case]
    truth = truth_at(noise)
    rng = np.random.default_rng(1)
    runs = [figures(rng, ROWS, keep_rate, group_size, noise) for _ in range(RUNS)]
    coverage = {
        name: float(np.mean([run[name][1] <= value <= run[name][2] for run in runs]))
        for name, (value, _, _) in truth.items()
    }
    print(case, coverage)
    assert all(0.93 <= share <= 0.97 for share in coverage.values())
