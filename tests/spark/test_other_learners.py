"""A user's own learner on the executors, and Spark Connect."""

import json
import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import xgboost as xgb
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import rareodds as ro

from helpers import SPARK, need_spark, run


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


CONNECT = """
import json, sys
import pyarrow.parquet as pq
from pyspark.sql import SparkSession
import rareodds.spark

spark = SparkSession.builder.remote("local[2]").config(map=json.loads(sys.argv[2])).getOrCreate()
assert "connect" in type(spark).__module__
df = spark.read.parquet(sys.argv[1]).withColumnRenamed("amount", "amount.eur")
roles = {"target": "is_fraud", "id": "payment_id"}
pq.write_table(rareodds.spark.sample(df, keep=0.1, **roles).toArrow(), "uniform.parquet")
informed = rareodds.spark.sample(df, keep=0.1, sampling="informed", target="is_fraud")
pq.write_table(informed.toArrow(), "informed.parquet")
model = rareodds.spark.fit(df, keep=0.1, random_state=0, time="paid_at", **roles)
scored = rareodds.spark.predict(df, model)
pq.write_table(scored.toArrow(), "scored.parquet")
json.dump(rareodds.spark.evaluate(scored, target="is_fraud").to_dict(), open("result.json", "w"))
rareodds.save(model, "m")
spark.stop()
"""


def test_spark_connect_in_a_separate_process(payments, tmp_path):
    need_spark()
    path = payments / "payments.parquet"
    settings = SPARK | {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.driver.maxResultSize": "2147483648",
    }
    command = [sys.executable, "-c", CONNECT, str(path), json.dumps(settings)]
    subprocess.run(command, check=True, timeout=400)
    roles = ("--target", "is_fraud", "--id", "payment_id")
    run("sample", path, *roles, "--keep", 0.1, "--out", "s.parquet")
    drawn = (set(pd.read_parquet(f)["payment_id"]) for f in ("uniform.parquet", "s.parquet"))
    assert next(drawn) == next(drawn)
    rates = pd.read_parquet("informed.parquet").query("is_fraud == 0")["keep_rate"]
    assert (1 / rates).sum() == pytest.approx(40_000, rel=0.1)
    rows = pq.read_table("scored.parquet")
    assert len(rows) == 40_000
    np.testing.assert_allclose(rows["probability"], ro.load("m").predict_proba(rows)[:, 1])
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["log_loss"] == pytest.approx(log_loss(rows["is_fraud"], rows["probability"]))
    assert result["roc_auc"] > 0.9
