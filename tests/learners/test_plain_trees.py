import re

import lightgbm as lgb
import numpy as np
import pytest

from rareodds._learners.plain_trees import ZERO, Missing, parse_trees


def rows(seed):
    """Numbers with gaps, numbers without, mostly zeros, and codes beyond one word of bits."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.standard_normal((600, 3)), rng.integers(40, size=600)]
    X[:, 2] *= rng.random(600) < 0.5
    y = X[:, 0] + X[:, 1] + X[:, 2] + X[:, 3] % 3 + rng.standard_normal(600) > 1
    X[rng.random(600) < 0.2, 0] = np.nan
    return X, y


def booster(**params):
    params |= {"objective": "binary", "verbosity": -1, "num_threads": 1, "min_data_per_group": 5}
    return lgb.train(params, lgb.Dataset(*rows(0), categorical_feature=[3]), 5)


def walk(tree, row):
    node = tree.root
    while node >= 0:
        value = row[tree.feature[node]]
        if node in tree.categories:
            left = value in tree.categories[node]
        elif np.isnan(value) or (tree.missing[node] == Missing.ZERO_OR_NAN and abs(value) <= ZERO):
            left = tree.sends_gaps_left(node)
        else:
            left = value <= tree.threshold[node]
        node = tree.left[node] if left else tree.right[node]
    return tree.value[~node]


@pytest.mark.parametrize("params", [{}, {"zero_as_missing": True}, {"min_data_in_leaf": 400}])
def test_walking_the_arrays_gives_lightgbms_sums(params):
    model, X = booster(**params), rows(1)[0]
    X[::7, 1], X[::11, 3], X[::13, 3] = np.nan, np.nan, 99
    trees = parse_trees(model.model_to_string())
    sums = [sum(walk(tree, row) for tree in trees) for row in X]
    np.testing.assert_array_equal(sums, model.predict(X, raw_score=True))


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"split_feature=\d+", "split_feature=4", "beyond the model's 4"),
        (r"left_child=-?\d+", "left_child=0", "don't form a tree"),
        (r"leaf_value=\S+ ", "leaf_value=", "values of leaf_value"),
        (r"decision_type=\d+", "decision_type=14", "unknown kind"),
        (r"num_leaves=\d+", "", "incomplete"),
        (r"end of trees", "", "no end"),
    ],
)
def test_trees_that_cannot_be_walked_are_refused(pattern, replacement, message):
    with pytest.raises(ValueError, match=message):
        parse_trees(re.sub(pattern, replacement, booster().model_to_string(), count=1))
