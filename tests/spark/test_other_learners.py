"""A user's own learner on the executors."""

from decimal import Decimal

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import rareodds as ro


def scored(spark, X, model):
    frame = spark.createDataFrame(X.assign(n=range(len(X))))
    return ro.spark.predict(frame, model).toArrow().sort_by("n")["probability"]


@pytest.mark.parametrize(
    "learner",
    [
        lgb.LGBMClassifier(n_estimators=10, n_jobs=1),
        xgb.XGBClassifier(n_estimators=10, n_jobs=1, enable_categorical=True),
    ],
)
def test_pandas_categories_and_a_name_with_a_dot_reach_a_booster(spark, learner):
    rng = np.random.default_rng(0)
    code = rng.integers(3, size=3000)
    X = pd.DataFrame({"shop": pd.Categorical.from_codes(code, ["c", "a", "b"])})
    X["emp.var"] = rng.random(3000)
    y = rng.random(3000) < np.array([0.3, 0.02, 0.1])[code] * X["emp.var"]
    model = ro.DownsampledClassifier(learner, keep=0.5, random_state=0).fit(X, y)
    np.testing.assert_allclose(scored(spark, X[:200], model), model.predict_proba(X[:200])[:, 1])


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_pipeline_reads_the_hour_that_it_was_trained_on(spark, zone):
    X = pd.DataFrame({"at": pd.date_range("2025-01-06", periods=3000, freq="17min", tz=zone)})
    y = np.random.default_rng(0).random(3000) < np.where(X["at"].dt.hour < 6, 0.3, 0.02)
    night = FunctionTransformer(lambda rows: (rows["at"].dt.hour < 6).to_frame())
    model = ro.DownsampledClassifier(make_pipeline(night, LogisticRegression()), random_state=0)
    expected = model.fit(X, y).predict_proba(X[:200])[:, 1]
    np.testing.assert_allclose(scored(spark, X[:200], model), expected)


def test_nulls_of_any_type_and_codes_that_come_as_numbers_reach_lightgbm(spark):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.random(3000) < 0.5 for name in ("plain", "nullable")})
    X["nullable"] = X["nullable"].astype("boolean").mask(rng.random(3000) < 0.2)
    X["count"] = rng.integers(3, size=3000)
    X["absent"] = rng.integers(3, size=3000)
    X["zip"] = pd.Categorical(rng.choice(["02780", "30310"], 3000))
    risks = X["plain"] * 1 + X["nullable"].isna() + X["count"] + (X["zip"] == "02780")
    learner = lgb.LGBMClassifier(n_estimators=10, n_jobs=1)
    model = ro.DownsampledClassifier(learner, keep=0.5, random_state=0)
    model.fit(X, rng.random(3000) < risks / 20)
    cells = [(True, None, Decimal(2), None, 2780), (None, False, None, None, None)] * 5
    types = "plain boolean, nullable boolean, count decimal(5), absent void, zip int"
    records = [dict(zip(X.columns, row, strict=True)) for row in cells]
    with pytest.warns(UserWarning, match="missing in"):
        expected = model.predict_proba(records)[:, 1]
    frame = ro.spark.predict(spark.createDataFrame(cells, types).coalesce(1), model)
    np.testing.assert_allclose([row.probability for row in frame.collect()], expected)
