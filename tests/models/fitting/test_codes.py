"""Whole numbers that are codes get a finding, and those that are measures get none."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rareodds as ro
from rareodds._core.rows import Rows
from rareodds._features.schema import Schema
from rareodds._models.fitting.codes import findings_about_codes

ROWS = 20_000


def is_flagged(values, rows):
    X = pd.DataFrame({"v": values})
    return bool(findings_about_codes(X, rows, Schema.fit(X), ["v"]))


@pytest.mark.parametrize(
    "effect",
    [
        pytest.param(lambda v: 0 * v, id="none"),
        pytest.param(lambda v: (v - 40) / 15, id="trend"),
        pytest.param(lambda v: ((v - 35) / 20) ** 2 - 1, id="U shape"),
        pytest.param(lambda v: np.sin(v / 4), id="wave"),
        pytest.param(lambda v: v / 40 + 3 * (v == 30), id="one special value"),
    ],
)
def test_an_effect_that_follows_the_order_is_no_code(effect):
    rng = np.random.default_rng(0)
    values = rng.integers(70, size=ROWS)
    assert not is_flagged(values, Rows(rng.random(ROWS) < expit(effect(values) - 3.5)))


def test_the_luck_of_groups_is_no_code():
    rng = np.random.default_rng(0)
    customer = rng.integers(200, size=ROWS)
    values = rng.integers(70, size=200)[customer]
    y = rng.random(ROWS) < expit(rng.normal(-4, 1.5, 200)[customer])
    assert is_flagged(values, Rows(y))
    assert not is_flagged(values, Rows(y, groups=customer))


def test_counts_that_follow_the_exposure_of_each_value_are_no_code():
    rng = np.random.default_rng(0)
    values = rng.integers(40, size=ROWS)
    exposure = rng.lognormal(size=40)[values]
    count = rng.poisson(0.03 * exposure).astype(float)
    assert is_flagged(values, Rows(count > 0, count=count, exposure=np.ones(ROWS)))
    assert not is_flagged(values, Rows(count > 0, count=count, exposure=exposure))


FULL_SIZE = {"max_leaf_nodes": 31, "l2_regularization": 1.0, "max_bins": 63, "learning_rate": 0.1}


# The default's finer bins tell more of the codes apart as numbers, so the advice gains less there.
@pytest.mark.parametrize(("trees", "bound"), [(FULL_SIZE, 0.7), ({}, 0.9)], ids=["full", "default"])
def test_a_fit_names_the_codes_and_its_advice_brings_the_model_nearer_to_the_truth(trees, bound):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.integers(150, size=ROWS), "v": rng.poisson(9, ROWS)})
    truth = expit(rng.normal(-4, 1.2, 150)[X["shop"]] + 0.2 * (X["v"] - 9))
    y = rng.random(ROWS) < truth

    def fit(**options):
        learner = ro.BoostedTrees(**trees, **options)
        model = ro.DownsampledClassifier(learner, keep=0.2, random_state=0).fit(X, y)
        messages = [f.message for f in model.findings_ if f.code == "numbers_like_codes"]
        return messages, np.mean((model.predict_proba(X)[:, 1] - truth) ** 2)

    (message,), error_as_number = fit()
    assert "'shop'" in message
    messages, error_as_categories = fit(categorical_features=["shop"])
    assert not messages and error_as_categories < bound * error_as_number
    assert fit(numeric_features=["shop"]) == ([], error_as_number)
