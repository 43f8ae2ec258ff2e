import duckdb
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from catboost import CatBoostClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import rareodds as ro

from helpers import by_onnx, simulate


def by_duckdb(model, rows):
    connection = duckdb.connect().register("given", rows)
    return connection.sql(ro.to_sql(model, dialect="duckdb", table="given")).df()["probability"]


def credit(rows, seed):
    X, y, _ = simulate(rows, seed, -3.5)
    return {"score": 700 - 50 * X[:, 0], "debt": X[:, 1]}, y


@pytest.mark.parametrize(
    "learner",
    [
        None,
        ro.Forest(20, min_samples_leaf=20),
        lgb.LGBMClassifier(n_estimators=20, n_jobs=1),
        xgb.XGBClassifier(n_estimators=10, n_jobs=1),
        CatBoostClassifier(20),
    ],
)
def test_a_value_that_was_never_missing_counts_as_typical_and_is_reported(make_frame, learner):
    columns, y = credit(10_000, 0)
    model = ro.DownsampledClassifier(learner, keep=0.2, random_state=0).fit(make_frame(columns), y)
    with pytest.warns(UserWarning, match="missing in 'score'"):
        p = model.predict_proba(make_frame(columns | {"score": np.full(len(y), np.nan)}))
    poor, good = (
        model.predict_proba(make_frame(columns | {"score": np.full(len(y), score)}))[:, 1].mean()
        for score in (660.0, 740.0)
    )
    assert good < p[:, 1].mean() < poor


def test_the_rows_are_left_as_they_were_and_a_saved_model_does_the_same():
    columns, y = credit(5000, 0)
    X = np.column_stack(list(columns.values()))
    model = ro.DownsampledClassifier(lgb.LGBMClassifier(n_jobs=1), keep=0.2).fit(X, y)
    ro.save(model, "m")
    X[::2, 0] = np.nan
    with pytest.warns(UserWarning, match="missing in 'x0'"):
        np.testing.assert_allclose(
            ro.load("m").predict_proba(X), model.predict_proba(X), rtol=1e-12
        )
    assert np.isnan(X[::2, 0]).all()


def test_gaps_that_training_had_are_learnt_however_few(make_frame):
    columns, y = credit(60_000, 0)
    columns["score"][np.flatnonzero(y == 0)[:12]] = np.nan
    model = ro.BoostedTrees(random_state=0).fit(make_frame(columns), y)
    gap, zero = model.predict_proba(make_frame({"score": [np.nan, 0.0], "debt": [0.0, 0.0]}))[:, 1]
    assert gap < zero / 3


def test_a_pipelines_own_imputer_gets_the_gap(make_frame):
    columns, y = credit(5000, 0)
    learner = make_pipeline(
        SimpleImputer(strategy="constant", fill_value=500), LogisticRegression()
    )
    model = ro.DownsampledClassifier(learner, keep=0.2).fit(make_frame(columns), y)
    p = model.predict_proba(make_frame({"score": [np.nan, 500.0], "debt": [0.0, 0.0]}))
    assert p[0, 1] == p[1, 1]


@pytest.mark.parametrize("in_training", [True, False])
@pytest.mark.parametrize(
    ("learner", "marker"),
    [
        (lgb.LGBMClassifier(n_estimators=10, n_jobs=1, zero_as_missing=True), 0.0),
        (lgb.LGBMClassifier(n_estimators=10, n_jobs=1, use_missing=False), 0.0),
        (xgb.XGBClassifier(n_estimators=5, n_jobs=1, missing=-999), -999.0),
        (CatBoostClassifier(10, depth=2, thread_count=1, nan_mode="Min"), -1e6),
        (CatBoostClassifier(10, depth=2, thread_count=1, nan_mode="Max"), 1e6),
    ],
)
@pytest.mark.filterwarnings("ignore:Values are missing")
def test_a_missing_value_scores_as_the_learners_own_marker(learner, marker, in_training):
    columns, y = credit(3000, 0)
    if in_training:
        columns["score"][np.flatnonzero(y)[::2]] = marker
    model = ro.DownsampledClassifier(learner, keep=0.5, sampling="uniform", random_state=0)
    model.fit(pd.DataFrame(columns), y)
    rows = pd.DataFrame(columns)[:40]
    expected = model.predict_proba(rows.assign(score=marker))
    rows["score"] = np.nan
    np.testing.assert_array_equal(model.predict_proba(rows), expected)
    np.testing.assert_allclose(model.predict_proba(rows.to_dict("records")), expected)
    if isinstance(learner, lgb.LGBMClassifier):
        ro.save(model, "m")
        np.testing.assert_allclose(ro.load("m").predict_proba(rows), expected)
        np.testing.assert_allclose(by_duckdb(model, rows), expected[:, 1])
        np.testing.assert_allclose(by_onnx(ro.to_onnx(model), rows)["probability"], expected[:, 1])
