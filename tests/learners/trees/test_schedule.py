"""With few events, the default trees start small, and grow where there is much to learn."""

import numpy as np
import pytest

import rareodds as ro
from rareodds._learners.builtin.base import portable_of

X = np.random.default_rng(0).random((20_000, 4))
LUCK = np.random.default_rng(1).random(len(X))
WEAK_SIGNAL = 0.03 * X[:, 0] > LUCK
CLEAR_SIGNAL = X.sum(axis=1) > 3.2


def leaves_of_each_tree(y, **parameters):
    trees = ro.BoostedTrees(25, early_stopping=False, random_state=0, **parameters).fit(X, y)
    return np.diff(portable_of(trees).ensemble.plain().start) + 1


def test_few_events_that_are_mostly_luck_keep_the_trees_small():
    leaves = leaves_of_each_tree(WEAK_SIGNAL)
    assert leaves[0] == 8
    assert leaves.max() < 20


def test_the_trees_reach_their_full_size_where_the_events_stand_apart():
    leaves = leaves_of_each_tree(CLEAR_SIGNAL)
    assert (leaves[0], leaves[-1]) == (8, 31)


def test_many_events_get_the_full_size_at_once():
    assert set(leaves_of_each_tree(0.3 * X[:, 0] > LUCK)) == {31}


@pytest.mark.parametrize("y", [WEAK_SIGNAL, CLEAR_SIGNAL], ids=["weak", "clear"])
def test_the_users_limits_hold_for_every_tree(y):
    assert set(leaves_of_each_tree(y, max_leaf_nodes=12)) == {12}
    assert leaves_of_each_tree(y, max_depth=2).max() == 4
