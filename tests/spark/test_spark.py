import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import log_loss

import rareodds as ro

from helpers import codes, run, simulate, simulate_late_labels, weighted_groups

ROLES = {"target": "is_fraud", "id": "payment_id"}


@pytest.fixture
def df(spark, payments):
    return spark.read.parquet(str(payments / "payments.parquet"))


def ids(frame):
    return sorted(frame.select("payment_id", "keep_rate").collect())


@pytest.mark.parametrize("partitions", [2, 7])
def test_a_sample_by_id_is_the_files(df, payments, partitions):
    keep = "channel:web=0.05,store=0.2"
    flags = ("--target", "is_fraud", "--id", "payment_id", "--keep", keep, "--seed", 4)
    run("sample", payments / "payments.parquet", *flags, "--out", "s.parquet")
    sample = ro.spark.sample(df.repartition(partitions), keep=keep, random_state=4, **ROLES)
    assert ids(sample) == list(
        pd.read_parquet("s.parquet")[["payment_id", "keep_rate"]].itertuples(index=False)
    )
    assert sample.dtypes == [*df.dtypes, ("keep_rate", "double")]


@pytest.mark.parametrize(
    "options", [{}, {"sampling": "informed"}, {"sampling": "informed", "id": "payment_id"}]
)
def test_a_sample_is_the_same_on_any_partitions_and_column_order_and_weighs_back(df, options):
    two, seven = (
        ro.spark.sample(frame, target="is_fraud", keep=0.1, **options).cache()
        for frame in (df.repartition(2), df.select(df.columns[::-1]).repartition(7))
    )
    assert ids(two) == ids(seven)
    rows = two.toArrow().to_pandas()
    rates = rows["keep_rate"][rows["is_fraud"] == 0]
    assert (len(rates), (1 / rates).sum()) == pytest.approx((4000, 40_000), rel=0.1)
    assert (rates.max() > 0.5) == bool(options)


def test_labels_are_read_as_in_memory(spark):
    spellings = "CASE WHEN id < 3 THEN 'Fraud' WHEN id < 5 THEN ' fraud' ELSE 'ok' END AS y"
    df = spark.range(100).selectExpr(spellings, "0.1D AS probability")
    result = ro.spark.evaluate(df, target="y")
    assert (result.pos_label, result.counts.positives) == ("Fraud", 5)
    with pytest.raises(ValueError, match="95 empty label"):
        ro.spark.evaluate(df.replace("ok", "NA"), target="y")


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
        ro.spark.fit(frame, keep=0.1, random_state=0, **ROLES, **options)
        for frame in (df.repartition(2), df.select(df.columns[::-1]).repartition(7))
    )
    frame = pd.read_parquet(payments / "payments.parquet")
    p = two.predict_proba(frame)[:, 1]
    np.testing.assert_array_equal(p, seven.predict_proba(frame)[:, 1])
    assert two.keep_rate_ == pytest.approx(0.1, rel=1e-3)
    assert ro.evaluate(frame["is_fraud"], p).roc_auc > 0.9
    assert max(drift.psi for drift in ro.monitor(two, frame).features.values()) < 0.05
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
    losses = [log_loss(y_new, fitted.predict_proba(X_new)) for fitted in (model, in_memory)]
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
    with pytest.raises(Exception, match="may mark an event"):
        scores.selectExpr("score", "1 AS rate").select(ro.spark.correct("score", "rate")).collect()
    rows = scores.withColumn("p", ro.spark.correct("score", 0.1)).toArrow()
    np.testing.assert_allclose(rows["p"], ro.correct(rows["score"], 0.1))
    assert np.mean(rows["p"]) == pytest.approx(truth.mean(), rel=0.08)
    calibrator = ro.Calibrator("formula").fit([0.2, 0.8], [0, 1], trained_keep_rate=0.1)
    np.testing.assert_allclose(
        ro.spark.predict(scores, calibrator).toArrow()["probability"], rows["p"]
    )


def test_a_model_from_spark_remembers_its_roles_and_joins_variants(spark):
    channel = "CASE WHEN id % 8 = 0 THEN 'WEB' WHEN id % 2 = 0 THEN 'web' ELSE 'shop' END AS x"
    df = spark.range(1000).selectExpr("id", channel, "id % 97 AS card", "id % 50 = 0 AS y")
    model = ro.spark.fit(df, ro.Logistic(), target="y", id="id", groups="card", keep_rate=0.5)
    roles = ro.model_report(model).training["roles"]
    assert [roles[role] for role in ("target", "id", "group", "keep_rate")] == [
        "y",
        "id",
        "card",
        "0.5",
    ]
    web, capitals, shop = model.predict_proba(pd.DataFrame({"x": ["web", "WEB", "shop"]}))[:, 1]
    assert web == capitals > shop
    assert "joined_categories" in codes(model.findings_)


def test_times_like_20240229_are_dates_only_if_all_are(spark):
    from rareodds.spark._times import read_time_column

    columns = {
        "days": ([20240229, None], pd.Timestamp("2024-02-29").timestamp()),
        "moments": ([20240229093005.0, np.nan], pd.Timestamp("2024-02-29 09:30:05").timestamp()),
        "numbers": ([20240229, 20240230], 20240229),
    }
    df = spark.createDataFrame(pa.table({name: cells for name, (cells, _) in columns.items()}))
    times = df.select(*(read_time_column(df, name)[0] for name in columns))
    assert list(times.first()) == [first for _, first in columns.values()]


def test_a_fit_sets_pending_rows_aside_by_the_zones_clock(spark):
    table, _ = simulate_late_labels(60, 100, seed=0)
    is_mature = table["at"] <= "2025-02-08"
    in_new_york = table["at"].dt.tz_localize("America/New_York")
    rows = table.assign(at=in_new_york, y=table["y"].astype("Int64").where(is_mature))
    df = spark.createDataFrame(pa.table(rows.assign(id=range(len(rows))))).coalesce(1)
    roles = {"target": "y", "id": "id", "time": "at", "time_zone": "America/New_York"}
    model = ro.spark.fit(df, ro.Logistic(), gap="7d", as_of="2025-02-15", keep=1, **roles)
    training = ro.model_report(model).training
    assert training["rows"] == is_mature.sum()
    assert training["roles"]["time_zone"] == "America/New_York"
    (pending,) = (finding for finding in model.findings_ if finding.code == "pending_rows")
    assert f"{(~is_mature).sum():,} with an empty outcome" in pending.message
