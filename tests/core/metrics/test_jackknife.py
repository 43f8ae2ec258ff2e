"""Leaving groups out of the average precision."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import rareodds as ro
from rareodds._core.metrics.jackknife import changes_by_group
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.rows import Rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)
P, OTHER_P = RNG.uniform(0.1, 0.9, (2, 200)).round(1)
Y = RNG.random(200) < P**3
WEIGHT = RNG.uniform(0.5, 2, 200)
GROUPS = RNG.integers(20, size=200)


def changes_by_brute_force(p):
    def score(kept):
        return average_precision_score(Y[kept], p[kept], sample_weight=WEIGHT[kept])

    return score(GROUPS >= 0) - np.array([score(group != GROUPS) for group in range(20)])


def test_changes_are_those_of_scoring_again_without_each_group():
    ranked = RankedRows.of(Rows(Y, WEIGHT), P)
    assert changes_by_group(ranked, GROUPS) == pytest.approx(changes_by_brute_force(P))


def test_a_comparison_with_groups_reaches_at_least_as_far_as_the_jackknife():
    result = ro.compare(Y, {"a": P, "b": OTHER_P}, sample_weight=WEIGHT, groups=GROUPS)
    (found,) = (each for each in result.differences if each.metric == "average_precision")
    error = np.linalg.norm(changes_by_brute_force(OTHER_P) - changes_by_brute_force(P))
    # These are Student's quantiles for 19 degrees of freedom, and for 2.
    assert 2.093 <= np.ptp(found.interval) / 2 / error < 4.303
