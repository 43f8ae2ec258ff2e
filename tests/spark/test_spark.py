import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import log_loss

import rareodds as ro

from helpers import SPARK, codes, need_spark, run, simulate, weighted_groups

ROLES = {"target": "is_fraud", "id": "payment_id"}


@pytest.fixture
def df(spark, payments):
    return spark.read.parquet(str(payments / "payments.parquet"))


def ids(frame):
    return sorted(frame.select("payment_id", "keep_rate").collect())


@pytest.mark.parametrize("partitions", [2, 7])
def test_a_sample_by_id_is_the_files(df, payments, partitions):
    keep = "channel:web=0.05,store=0.2"
    run(
        "sample",
        payments / "payments.parquet",
        "--target",
        "is_fraud",
        "--id",
        "payment_id",
        "--keep",
        keep,
        "--seed",
        4,
        "--out",
        "s.parquet",
    )
    sample = ro.spark.sample(df.repartition(partitions), keep=keep, random_state=4, **ROLES)
    assert ids(sample) == list(
        pd.read_parquet("s.parquet")[["payment_id", "keep_rate"]].itertuples(index=False)
    )
    assert sample.dtypes == [*df.dtypes, ("keep_rate", "double")]


@pytest.mark.parametrize(
    "options", [{}, {"sampling": "informed"}, {"sampling": "informed", "id": "payment_id"}]
)
def test_a_sample_is_the_same_on_any_partitioning_and_weighs_back_to_the_whole(df, options):
    two, seven = (
        ro.spark.sample(df.repartition(n), target="is_fraud", keep=0.1, **options).cache()
        for n in (2, 7)
    )
    assert ids(two) == ids(seven)
    rows = two.toArrow().to_pandas()
    rates = rows["keep_rate"][rows["is_fraud"] == 0]
    assert (len(rates), (1 / rates).sum()) == pytest.approx((4000, 40_000), rel=0.1)
    assert (rates.max() > 0.5) == bool(options)


def test_equal_rows_are_drawn_one_by_one(spark):
    df = spark.range(4000).selectExpr("id < 10 AS y")
    assert ro.spark.sample(df, target="y", keep=0.5).count() == pytest.approx(2005, abs=100)


@pytest.mark.parametrize(
    "options", [{"groups": "customer_id"}, {"time": "paid_at", "gap": "2d", "sampling": "uniform"}]
)
def test_fit_gives_one_ordinary_model_on_any_partitioning_and_predict_applies_it(
    df, payments, options
):
    two, seven = (
        ro.spark.fit(df.repartition(n), keep=0.1, random_state=0, **ROLES, **options)
        for n in (2, 7)
    )
    frame = pd.read_parquet(payments / "payments.parquet")
    p = two.predict_proba(frame)[:, 1]
    np.testing.assert_array_equal(p, seven.predict_proba(frame)[:, 1])
    assert two.keep_rate_ == pytest.approx(0.1, rel=1e-3)
    assert ro.evaluate(frame["is_fraud"], p).roc_auc > 0.9
    assert max(own.psi for own in ro.monitor(two, frame).features.values()) < 0.05
    ro.save(two, "m")
    for partitions in (2, 7):
        scored = (
            ro.spark.predict(df.repartition(partitions), ro.load("m"))
            .toArrow()
            .sort_by("payment_id")
        )
        np.testing.assert_array_equal(scored["probability"], p)
        np.testing.assert_array_equal(scored["flagged"], p >= two.threshold_)


def test_a_fit_on_an_extract_is_as_good_as_one_in_memory(spark):
    X, y, _ = simulate(150_000, 0, -4)
    frame = pd.DataFrame(X, columns=list("abcde"))
    extract = ro.spark.sample(
        spark.createDataFrame(pa.table(frame.assign(y=y))), target="y", keep=0.5
    )
    with pytest.raises(ValueError, match="look sampled"):
        ro.spark.fit(extract, target="y")
    model = ro.spark.fit(extract, target="y", keep_rate="keep_rate", keep=0.2, random_state=0)
    in_memory = ro.DownsampledClassifier(keep=0.1, random_state=0).fit(frame, y)
    X_new, y_new, _ = simulate(100_000, 1, -4)
    losses = [log_loss(y_new, each.predict_proba(X_new)) for each in (model, in_memory)]
    assert (losses[0], model.keep_rate_) == pytest.approx((losses[1], 0.1), rel=0.01)


def test_a_fit_with_weights_and_keep_rates_gives_the_populations_odds(spark):
    df = spark.createDataFrame(pa.table(weighted_groups()))
    roles = {"sample_weight": "sample_weight", "keep_rate": "keep_rate"}
    model = ro.spark.fit(df, target="y", keep=0.5, random_state=0, **roles)
    p = model.predict_proba([[0.0], [1.0]])
    assert p[:, 1] / p[:, 0] == pytest.approx([0.01, 0.05], rel=0.08)


def test_a_rule_that_cannot_be_met_warns_as_in_memory(spark):
    df = spark.createDataFrame(pa.table(weighted_groups()[["x", "y"]]))
    with pytest.warns(UserWarning, match="The best is"):
        ro.spark.fit(df, target="y", threshold=ro.MinPrecision(0.99))


def test_a_sample_that_will_not_fit_is_refused(df):
    with pytest.raises(ValueError, match=r"keep=0\.\d+ would fit"):
        ro.spark.fit(df, keep=0.9, memory="8MB", **ROLES)


@pytest.mark.parametrize(("partitions", "threshold"), [(2, 0.05), (7, ro.MinRecall(0.7))])
def test_evaluate_agrees_with_the_exact_one_within_its_bounds(spark, partitions, threshold):
    _, y, p = simulate(200_000, 0, -3)
    rng = np.random.default_rng(1)
    rate, weight = rng.choice([0.1, 0.5], len(y)), rng.integers(1, 3, len(y))
    df = spark.createDataFrame(pa.table({"y": y, "p": p, "r": rate, "w": weight})).repartition(
        partitions
    )
    result = ro.spark.evaluate(
        df, target="y", score="p", keep_rate="r", sample_weight="w", threshold=threshold
    )
    exact = ro.evaluate(
        y, p, keep_rate=rate, sample_weight=weight, threshold=result.decision.threshold
    )
    for name, bound in result.error_bounds.items():
        assert abs(getattr(result, name) - getattr(exact, name)) <= bound < 1e-3
    for name in ("log_loss", "brier", "predicted_over_observed", "calibration_slope"):
        assert getattr(result, name) == pytest.approx(getattr(exact, name), rel=1e-6)
    assert (result.decision.tp, result.decision.fp) == pytest.approx(
        (exact.decision.tp, exact.decision.fp)
    )
    assert result.counts.to_dict() == pytest.approx(exact.counts.to_dict())
    for name, interval in exact.intervals.items():
        low, high = interval
        assert result.intervals[name] == pytest.approx(interval, abs=0.02 * (high - low)), name
    assert "looks_corrected_twice" not in codes(result.findings)


def test_evaluate_refuses_bad_scores(spark):
    with pytest.raises(ValueError, match="2 row"):
        ro.spark.evaluate(
            spark.createDataFrame([(0, None), (1, float("nan")), (1, 0.5)], "y int, p double"),
            target="y",
            score="p",
        )


def test_correct_and_a_calibrator_serve_a_spark_ml_model(spark):
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.feature import VectorAssembler
    from pyspark.ml.functions import vector_to_array

    X, y, truth = simulate(40_000, 0, -4)
    df = spark.createDataFrame(
        pa.table(pd.DataFrame(X, columns=list("abcde")).assign(label=y, n=range(len(y))))
    )
    assembler = VectorAssembler(inputCols=list("abcde"), outputCol="features")
    model = LogisticRegression().fit(
        assembler.transform(ro.spark.sample(df, target="label", keep=0.1, id="n"))
    )
    scores = model.transform(assembler.transform(df)).select(
        vector_to_array("probability")[1].alias("score")
    )
    rows = scores.withColumn("p", ro.spark.correct("score", 0.1)).toArrow()
    np.testing.assert_allclose(rows["p"], ro.correct(rows["score"], 0.1))
    assert np.mean(rows["p"]) == pytest.approx(truth.mean(), rel=0.08)
    calibrator = ro.Calibrator("formula").fit([0.2, 0.8], [0, 1], trained_keep_rate=0.1)
    np.testing.assert_allclose(
        ro.spark.predict(scores, calibrator).toArrow()["probability"], rows["p"]
    )


CLUSTER = """
import json, sys
from pyspark.sql import SparkSession
import rareodds.spark

builder = SparkSession.builder.master("local-cluster[2,1,1024]")
spark = builder.config(map=json.loads(sys.argv[2])).getOrCreate()
df = spark.read.parquet(sys.argv[1]).repartition(7)
model = rareodds.spark.fit(df, target="is_fraud", id="payment_id", keep=0.1, random_state=0)
result = rareodds.spark.evaluate(rareodds.spark.predict(df, model), target="is_fraud")
rareodds.save(model, "m")
json.dump(result.to_dict(), open("result.json", "w"))
spark.stop()
"""


def test_executors_in_separate_processes(payments, tmp_path, monkeypatch):
    need_spark()
    monkeypatch.setenv("SPARK_WORKER_DIR", str(tmp_path / "work"))
    monkeypatch.setenv("SPARK_SCALA_VERSION", "2.13")
    path = payments / "payments.parquet"
    subprocess.run(
        [sys.executable, "-c", CLUSTER, str(path), json.dumps(SPARK)], check=True, timeout=400
    )
    rows = pq.read_table(path)
    expected = log_loss(rows["is_fraud"], ro.load("m").predict_proba(rows))
    assert json.loads((tmp_path / "result.json").read_text())["log_loss"] == pytest.approx(
        expected, rel=1e-6
    )
