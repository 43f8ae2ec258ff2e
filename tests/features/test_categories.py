"""A code such as 02780 is found where it arrives as the number 2780, on every route."""

from decimal import Decimal

import duckdb
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rareodds as ro
from rareodds._features.categories import CategoryIndex
from rareodds._features.feature import Feature

from helpers import by_onnx, run

ZIPS = ["02780", "01605", "30310"]


def fit(zips, learner, dtype=object):
    """A third of the rows have the first code, and only there are events common."""
    rng = np.random.default_rng(0)
    is_first = np.arange(3000) % 3 == 0
    X = pd.DataFrame({"zip": np.where(is_first, zips[0], rng.choice(zips[1:], 3000))}, dtype=dtype)
    y = rng.random(3000) < np.where(is_first, 0.3, 0.02)
    model = ro.DownsampledClassifier(learner, keep=0.5, sampling="uniform", random_state=0)
    expected = model.fit(X, y).predict_proba(X[:1])[0, 1]
    assert expected == pytest.approx(0.3, rel=0.25)
    return model, expected


@pytest.mark.parametrize(
    "zips",
    [ZIPS, [*ZIPS, "K1A 0B1", "07", "007"], [*ZIPS, *(f"{n:05}" for n in range(60))]],
    ids=["numbers", "among other text", "target-encoded"],
)
@pytest.mark.parametrize("number", [2780, 2780.0])
def test_a_number_finds_its_code_on_every_route(zips, number):
    model, expected = fit(zips, ro.BoostedTrees(10))
    rows = pd.DataFrame({"zip": [number] * 30})
    ro.save(model, "m")
    rows.to_csv("rows.csv", index=False)
    rows.to_parquet("rows.parquet")
    query = ro.to_sql(model, dialect="duckdb", table="given")
    scores = [
        model.predict_proba(rows)[0, 1],
        model.predict_proba({"zip": Decimal(number)})[0, 1],
        ro.load("m").predict_proba({"zip": number})[0, 1],
        duckdb.connect().register("given", rows).sql(query).df()["probability"][0],
        by_onnx(ro.to_onnx(model), rows.astype(str))["probability"][0].as_py(),
    ]
    for path in ("rows.csv", "rows.parquet"):
        run("predict", "m", path, "--out", f"scored-{path}.csv")
        scores.append(pd.read_csv(f"scored-{path}.csv")["probability"][0])
    assert scores == pytest.approx([expected] * len(scores), rel=1e-6)


@pytest.mark.parametrize(
    ("learner", "dtype"),
    [
        (lgb.LGBMClassifier(n_estimators=10, n_jobs=1), "category"),
        (CatBoostClassifier(10, learning_rate=0.5, thread_count=1), object),
        (make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression()), "string"),
    ],
)
def test_a_users_learner_is_given_the_text_of_training(learner, dtype):
    model, expected = fit(ZIPS, learner, dtype)
    rows = pd.DataFrame({"zip": [2780] * 30})
    for X in (rows, rows.astype(float), rows.astype("category"), {"zip": 2780}):
        assert model.predict_proba(X)[0, 1] == pytest.approx(expected)


def test_a_value_that_two_categories_share_finds_neither():
    index = CategoryIndex(["07", "007", "+44", "00123456789012345678901", "1e3"])
    texts = ["7", "007", "44", "123456789012345678901", "1000"]
    assert [index.position(text) for text in texts] == [None, 1, 2, 3, None]


def test_an_earlier_releases_model_matches_as_it_did():
    feature = Feature("zip", "category", tuple(ZIPS), codes_by_value=True)
    state = feature.__getstate__()
    del state["codes_by_value"], state["pickle_format"]
    earlier = object.__new__(Feature)
    earlier.__setstate__(state)
    assert earlier.category_index.position("2780") is None
