"""The whole way through Spark Connect, on executors that are processes of their own."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import log_loss

import rareodds as ro

from helpers import SPARK, need_spark, run

CONNECT = """
import json, sys
import pyarrow.parquet as pq
from pyspark.sql import SparkSession
import rareodds.spark

builder = SparkSession.builder.remote("local-cluster[2,1,1024]")
spark = builder.config(map=json.loads(sys.argv[2])).getOrCreate()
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


def test_spark_connect_with_executors_in_separate_processes(payments, tmp_path, monkeypatch):
    need_spark()
    monkeypatch.setenv("SPARK_WORKER_DIR", str(tmp_path / "work"))
    monkeypatch.setenv("SPARK_SCALA_VERSION", "2.13")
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
