"""Whether the intervals of `evaluate_counts` hold the truth, over many samples of a population.

The truth is the figure on two million rows, or 1 where the model is right. -s prints the shares.
"""

from collections import defaultdict

import numpy as np
import pytest

import rareodds as ro

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RUNS = 400
TRUTH_ROWS = 2_000_000
METRICS = (
    "deviance",
    "deviance_explained",
    "gini",
    "actual_over_expected",
    "calibration_slope",
    "dispersion",
    "rate",
)
SEGMENTS = 8
ROWS_PER_GROUP = 10
# The rows, the mean rate, the keep rate, and where the counts' extra variance comes from.
CASES = {
    "plain": (10_000, 0.1, 1, None),
    "few events": (1_000, 0.1, 1, None),
    "a tenth of the zeros": (10_000, 0.1, 0.1, None),
    "overdispersed": (10_000, 0.1, 1, "clusters"),
    "groups": (10_000, 0.1, 1, "groups"),
    "weights": (10_000, 0.1, 1, "weights"),
    "no zeros": (300, 100, 1, "rows"),
}


def judged_sample(rng, rows, level, keep_rate, extra):
    """Draw rows, and compare their true rates with a model that knows only half of the risk."""
    groups = np.arange(rows) // ROWS_PER_GROUP
    known, unknown = 0.4 * rng.standard_normal((2, rows))
    if extra == "groups":
        known = known[groups]
    rate = level * np.exp(known + unknown - 0.16)
    exposure = rng.uniform(0.05, np.where(known > 0, 0.7, 1.3))
    mean = rate * exposure
    if extra == "groups":
        y = rng.poisson(mean * rng.gamma(1, 1, rows)[groups])
    elif extra == "rows":
        y = rng.poisson(mean * rng.gamma(20, 1 / 20, rows))
    elif extra == "clusters":
        y = rng.poisson(mean / 2)
        y += rng.poisson(y)
    else:
        y = rng.poisson(mean)
    kept = (y > 0) | (rng.random(rows) < keep_rate)
    partial = level * np.exp(known - 0.08) * exposure
    return ro.evaluate_counts(
        y[kept],
        {"partial": partial[kept], "true": mean[kept]},
        exposure=exposure[kept],
        keep_rate=keep_rate,
        groups=groups[kept] if extra == "groups" else None,
        sample_weight=rng.uniform(0.2, 3, rows)[kept] if extra == "weights" else None,
        by=(groups % SEGMENTS)[kept],
    )


def figures(comparison):
    """Return each figure with its interval."""
    model = comparison.models["true"]
    found = {name: (getattr(model, name), model.intervals[name]) for name in METRICS}
    for each in comparison.differences:
        found[f"difference in {each.metric}"] = (each.difference, each.interval)
    return found


@pytest.mark.parametrize("case", CASES)
def test_the_intervals_hold_the_truth(case):
    rows, level, keep_rate, extra = CASES[case]
    rng = np.random.default_rng(0)
    truth = figures(judged_sample(rng, TRUTH_ROWS, level, 1, extra))
    truth = {name: value for name, (value, _) in truth.items()}
    truth |= {"actual_over_expected": 1, "calibration_slope": 1}

    held = defaultdict(list)
    false_alarms = 0
    for _ in range(RUNS):
        comparison = judged_sample(rng, rows, level, keep_rate, extra)
        for name, (_, (low, high)) in figures(comparison).items():
            held[name].append(low <= truth[name] <= high)
        model = comparison.models["true"]
        for name, parts in (("bands", model.bands), ("segments", model.segments)):
            held[name] += [part.ratio_interval[0] <= 1 <= part.ratio_interval[1] for part in parts]
        codes = {finding.code for finding in model.findings}
        false_alarms += bool(codes - {"few_positives", "overdispersed"})

    shares = {name: float(np.mean(runs)) for name, runs in held.items()}
    print(f"\n{case}: " + ", ".join(f"{name} {share:.1%}" for name, share in shares.items()))
    print(f"false alarms in {false_alarms / RUNS:.1%} of the runs")
    assert min(shares.values()) > 0.85
    assert np.mean(list(shares.values())) == pytest.approx(0.95, abs=0.025)
    assert false_alarms / RUNS < 0.06
