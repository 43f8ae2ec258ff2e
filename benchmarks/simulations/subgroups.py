"""How often a weak subgroup is named, and how often equal ones are. -s prints the shares."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import expit

import rareodds as ro

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RUNS = 200
WARNINGS = {"subgroup_served_worse", "segment_miscalibrated"}
# Each case says what differs from the defaults of `judged`.
EQUAL = {
    "4 subgroups": {},
    "40 subgroups": {"subgroups": 40},
    "a tenth of the negatives": {"keep_rate": 0.1},
    "base rates from 1% to 15%": {"spread": 1.5},
    "those, 12 subgroups and a tenth": {"spread": 1.5, "subgroups": 12, "keep_rate": 0.1},
    "customers of 5 rows": {"customer_rows": 5},
    "customers of 20 rows": {"customer_rows": 20},
    "counts, with different rates": {"counts": True, "spread": 1.5, "subgroups": 12},
}
WEAK = {
    "4 subgroups": {},
    "12 subgroups": {"subgroups": 12},
    "a tenth of the negatives": {"keep_rate": 0.1},
    "counts": {"counts": True},
}


def judged(
    rng, *, subgroups=4, keep_rate=1, spread=0, customer_rows=1, counts=False, is_weak=False
):
    """Judge a true model, of ROC AUC 0.78, on 20,000 rows with about 1,000 events.

    In a weak subgroup, two thirds of the scores are another row's. That leaves an AUC of 0.59.
    """
    rows = 20_000
    customer = np.arange(rows) // customer_rows
    subgroup = rng.integers(subgroups, size=rows)[customer]
    logit = 1.1 * rng.standard_normal(rows)[customer] - 3.5
    logit += np.linspace(-spread, spread, subgroups)[subgroup]
    p = np.exp(logit) if counts else expit(logit)
    y = rng.poisson(p) if counts else rng.random(rows)[customer] < p
    if is_weak:
        swapped = np.flatnonzero((subgroup == 0) & (rng.random(rows) < 2 / 3))
        p[swapped] = p[rng.permutation(swapped)]
    kept = (y > 0) | (rng.random(rows) < keep_rate)
    return (ro.evaluate_counts if counts else ro.evaluate)(
        y[kept],
        p[kept],
        keep_rate=keep_rate,
        groups=customer[kept] if customer_rows > 1 else None,
        by={"kind": subgroup[kept]},
        intervals=False,
    )


@pytest.mark.parametrize("case", EQUAL)
def test_equal_subgroups_seldom_raise_a_warning(case):
    rng = np.random.default_rng(0)
    results = (judged(rng, **EQUAL[case]) for _ in range(RUNS))
    warned = [any(f.code in WARNINGS for f in result.findings) for result in results]
    print(f"\nequal, {case}: {np.mean(warned):.1%} warn")
    assert np.mean(warned) < 0.05


@pytest.mark.parametrize("case", WEAK)
def test_a_weak_subgroup_is_named(case):
    rng = np.random.default_rng(1)
    named = others_named = 0
    for _ in range(RUNS):
        weak, *others = judged(rng, is_weak=True, **WEAK[case]).subgroups["kind"].values()
        named += weak.verdict == "worse"
        others_named += any(other.verdict == "worse" for other in others)
    print(f"\nweak, {case}: named in {named / RUNS:.1%}, another in {others_named / RUNS:.1%}")
    assert named / RUNS >= 0.9
    assert others_named / RUNS < 0.05


def test_the_intervals_hold_the_truth_in_an_extract():
    rng = np.random.default_rng(2)

    def subgroups(rows, keep_rate, count):
        p = expit(1.1 * rng.standard_normal(rows) - 3.5)
        y = rng.random(rows) < p
        kept = y | (rng.random(rows) < keep_rate)
        by = rng.integers(count, size=kept.sum())
        result = ro.evaluate(
            y[kept], p[kept], threshold=0.15, keep_rate=keep_rate, by=by, intervals=False
        )
        return result.subgroups["segment"].values()

    (truth,) = subgroups(2_000_000, 1, 1)
    held = Counter()
    for _ in range(RUNS):
        for subgroup in subgroups(10_000, 0.1, 5):
            for name, (low, high) in subgroup.intervals.items():
                held[name] += int(low <= getattr(truth, name) <= high)
    shares = {name: count / RUNS / 5 for name, count in held.items()}
    print(f"\n{shares}")
    assert min(shares.values()) > 0.92
