from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import rareodds as ro

from helpers import simulate, two_groups


@pytest.mark.parametrize(
    "learner",
    [
        CatBoostClassifier(40, cat_features=["shop"]),
        CatBoostClassifier(40),
        make_pipeline(FunctionTransformer(), CatBoostClassifier(40, cat_features=["shop"])),
    ],
)
def test_it_reads_its_own_categories_and_leaves_no_trace(learner, capfd):
    shop = np.tile(["a", "b", "c", "d"], 2500)
    y = np.arange(10_000) // 4 % np.where(shop == "b", 10, 50) == 0
    X = pd.DataFrame({"shop": shop, "x": 1.0})
    model = ro.DownsampledClassifier(learner, keep=0.3, random_state=0)
    p = model.fit(X, np.where(y, "fraud", "ok")).predict_proba(X[:2])[:, 0]
    assert p == pytest.approx([0.02, 0.1], rel=0.25)
    assert (capfd.readouterr().out, list(Path().iterdir())) == ("", [])


@pytest.mark.parametrize(
    "options", [{"early_stopping_rounds": 5}, {"od_type": "Iter", "od_wait": 5}]
)
@pytest.mark.parametrize("calibration", ["auto", "none"])
def test_it_stops_early_and_the_refit_keeps_the_rounds_and_the_rate(options, calibration):
    learner = CatBoostClassifier(n_estimators=500, eta=0.3, depth=3, **options)
    model = ro.DownsampledClassifier(learner, keep=0.1, calibration=calibration, random_state=0)
    fitted = model.fit(*simulate(20_000, 0)[:2]).estimator_
    assert 2 < fitted.tree_count_ < 100
    assert fitted.learning_rate_ == pytest.approx(0.3)


def test_classes_in_the_users_own_order_give_the_same_odds():
    X, y = two_groups()
    learner = CatBoostClassifier(100, learning_rate=0.2, class_names=["ok", "bad"])
    model = ro.DownsampledClassifier(learner, keep=0.3, calibration="formula", random_state=0)
    p = model.fit(X, np.where(y, "bad", "ok")).predict_proba([[0.0], [1.0]])[:, 0]
    assert p == pytest.approx([0.01, 0.1], rel=0.3)


def test_a_missing_category_is_one_more_and_the_classifier_can_be_cloned():
    X, y = two_groups()
    X = pd.DataFrame({"shop": np.where(X[:, 0], None, "a")})
    learner = CatBoostClassifier(50, learning_rate=0.2, cat_features=["shop"])
    model = clone(ro.DownsampledClassifier(learner, keep=0.3, random_state=0)).fit(X, y)
    assert model.predict_proba(X.iloc[[0, -1]])[:, 1] == pytest.approx([0.01, 0.1], rel=0.3)
