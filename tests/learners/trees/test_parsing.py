import re

import lightgbm as lgb
import numpy as np
import pytest

from rareodds._learners.trees.parsing import parse_trees


@pytest.fixture(scope="module")
def model_text():
    """Trees on numbers with missing values and without, mostly zeros, and many categories."""
    rng = np.random.default_rng(0)
    X = np.c_[rng.standard_normal((600, 3)), rng.integers(40, size=600)]
    X[:, 2] *= rng.random(600) < 0.5
    y = X[:, 0] + X[:, 1] + X[:, 2] + X[:, 3] % 3 + rng.standard_normal(600) > 1
    X[rng.random(600) < 0.2, 0] = np.nan
    params = {"objective": "binary", "verbosity": -1, "num_threads": 1, "min_data_per_group": 5}
    return lgb.train(params, lgb.Dataset(X, y, categorical_feature=[3]), 5).model_to_string()


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"split_feature=\d+", "split_feature=4", "beyond the model's 4"),
        (r"left_child=-?\d+", "left_child=0", "don't form a tree"),
        (r"right_child=-?\d+", "right_child=35", "don't form a tree"),
        (r"cat_boundaries=0", "cat_boundaries=1", "out of order"),
        (r"leaf_value=\S+ ", "leaf_value=", "values of leaf_value"),
        (r"decision_type=\d+", "decision_type=14", "unknown kind"),
        (r"num_leaves=\d+", "", "incomplete"),
        (r"end of trees", "", "no end"),
    ],
)
def test_trees_that_cannot_be_walked_are_refused(model_text, pattern, replacement, message):
    with pytest.raises(ValueError, match=message):
        parse_trees(re.sub(pattern, replacement, model_text, count=1))
