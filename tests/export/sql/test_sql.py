import contextlib
import io
import warnings
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import expit, logit

import rareodds as ro
from rareodds._export.sql import dialects
from rareodds._models.estimators.base import model_of

from helpers import load_table, real_table, run, simulate_ads, simulate_shops

CATEGORIES = [
    "it's",
    'a "b"',
    "back\\slash",
    "'); DROP TABLE payments; --",
    "${env:HOME}",
    "東京",
    "50%",
    "a\nb",
]
NAME = 'the "shop"\'s `kind`; --'


def awkward_rows(count=6000):
    rng = np.random.default_rng(0)
    category, seconds = rng.integers(8, size=count), rng.integers(-(10**8), 10**9, size=(3, count))
    tenths, flag, x = (
        rng.integers(9, size=count) / 10,
        rng.random(count) < 0.5,
        rng.standard_normal(count),
    )
    app = rng.integers(6, size=count)

    def with_missing(values, kind=None):
        return pa.array(values, kind, mask=rng.random(count) < 0.1)

    table = pa.table(
        {
            NAME: with_missing(np.array(CATEGORIES)[category]),
            "amount": np.exp(x),
            "a.b": with_missing(np.float32(tenths)),
            "zero": np.round(x),
            "member": with_missing(flag),
            "app": with_missing(app),
            "naive": with_missing(seconds[0] * 10**6 + 700_000).cast(pa.timestamp("us")),
            "zoned": with_missing(seconds[1] * 10**6).cast(pa.timestamp("us", "UTC")),
            "day": with_missing(np.int32(seconds[2] // 86400)).cast(pa.date32()),
        }
    )
    z = -5.5 + category % 2 + app % 2 + 2 * tenths + flag + 0.7 * x + (seconds[0] % 86400 < 30_000)
    z += (seconds[1] % 86400 > 60_000) + 1.0 * ((seconds[2] // 86400) % 7 < 2)
    return table, np.where(rng.random(count) < expit(z), "fraud", "ok")


def with_edge_cases(table, model):
    """The first rows, and copies with a null, a NaN, a new category or a value on a split."""
    portable, rows = model_of(model).scoring.portable(), table[:300].to_pylist()
    for name in table.column_names:
        rows.append(rows[0] | {name: None})
    for feature in portable.schema.features:
        if feature.kind == "category":
            text = isinstance(table[feature.name].drop_null()[0].as_py(), str)
            rows.append(rows[1] | {feature.name: "never seen" if text else 999})
    trees = portable.ensemble.plain()
    splits = list(zip(trees.feature, trees.threshold.tolist(), strict=True))[: trees.start[:13][-1]]
    for at, (column, threshold) in enumerate(splits):
        name = portable.schema.matrix_columns[column][0].name
        if (
            portable.schema.matrix_columns[column][0].kind == "number"
            and pa.types.is_floating(table[name].type)
            and threshold < 1e30
        ):
            near = (threshold, np.nextafter(threshold, 1e300), np.nan)
            rows += [rows[at % 300] | {name: value} for value in near]
    return pa.Table.from_pylist(rows, table.schema)


def assert_same(engine, model, table, p, flagged, **options):
    table = table.append_column("n", pa.array(range(len(table))))
    result = engine(
        ro.to_sql(model, dialect=engine.dialect, table="payments", **options), table
    ).sort_by("n")
    assert result.column_names == [*table.column_names, "probability", "flagged"]
    np.testing.assert_allclose(result["probability"].to_numpy(), p, rtol=1e-9, atol=1e-12)
    np.testing.assert_array_equal(result["flagged"].to_numpy(), flagged)
    assert 0 < flagged.sum() < len(flagged)


def assert_same_classifier(engine, model, table):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(never saw|are missing in)")
        p = model.predict_proba(table)[:, list(model.classes_).index(model.pos_label_)]
        assert_same(engine, model, table, p, model.predict(table) == model.pos_label_)


@pytest.mark.parametrize(
    "options", [{}, {"calibration": "isotonic", "threshold": ro.Costs(2, "zero_free")}]
)
def test_an_engine_gives_pythons_probabilities_and_flags(engine, options):
    table, y = awkward_rows()
    table = table.append_column("zero_free", table["amount"])
    learner = ro.BoostedTrees(15, categorical_features=["app"], ignored_features=["zero_free"])
    model = ro.DownsampledClassifier(learner, keep=0.6, random_state=0, **options).fit(table, y)
    assert (model.estimator_.feature_importances_ > 0).all()
    rows = with_edge_cases(table, model)
    costs = np.nan_to_num(rows["zero_free"].to_numpy(), nan=3)
    assert_same_classifier(
        engine, model, rows.drop_columns("zero_free").append_column("zero_free", pa.array(costs))
    )


@pytest.mark.parametrize("kind", ["text", "integers", "floats"])
def test_a_column_of_many_values_is_a_table_to_join(engine, kind):
    X, y, _ = simulate_ads(8000, 0, ads=120, intercept=-3)
    number = X["ad"].str[2:].astype(int)
    ads = (
        (X["ad"] + np.array(CATEGORIES)[number % 8]).tolist() if kind == "text" else number.tolist()
    )
    ads[::50] = [None] * 160
    table = pa.table({NAME: pa.array(ads, pa.float64() if kind == "floats" else None), "x": X["x"]})
    learner = ro.BoostedTrees(15, categorical_features=[NAME])
    model = ro.DownsampledClassifier(learner, keep=0.5, random_state=0).fit(table, y)
    assert "LEFT JOIN" in ro.to_sql(model, dialect=engine.dialect, table="payments")
    assert_same_classifier(engine, model, with_edge_cases(table, model))


def test_a_users_lightgbm_classifier_is_exported_too(engine):
    table, y = awkward_rows()
    table = table.select(["amount", "zero", "app"])
    frame = table.to_pandas().astype({"app": "category"})
    learner = lgb.LGBMClassifier(n_estimators=10, zero_as_missing=True, n_jobs=1)
    model = ro.DownsampledClassifier(learner, keep=0.6, random_state=0).fit(frame, y)
    assert_same(
        engine, model, table, model.predict_proba(frame)[:, 0], model.predict(frame) == "fraud"
    )


@pytest.mark.parametrize(
    ("file", "target", "dropped"),
    [
        ("nycflights13.parquet", "cancelled", []),
        ("as-published/bank-additional-full.csv", "y", ["duration"]),
    ],
)
def test_real_tables(engine, file, target, dropped):
    table = load_table(real_table(file)).drop_columns(dropped)
    X = table.drop_columns(target)
    model = ro.DownsampledClassifier(random_state=0).fit(X, table[target])
    order = np.random.default_rng(0).permutation(len(X))
    assert_same_classifier(engine, model, with_edge_cases(X.take(order), model))


@pytest.mark.parametrize("method", ["formula", "beta", "isotonic"])
@pytest.mark.parametrize("scale", ["probability", "logit"])
def test_a_calibrator_with_rates_by_segment(engine, method, scale):
    rng = np.random.default_rng(0)
    scores, web = np.r_[0, 1, rng.random(2000)], rng.random(2002) < 0.5
    rate = np.where(web, 0.1, 0.5)
    y = rng.random(2002) < ro.correct(scores, rate)
    scores = scores if scale == "probability" else np.clip(logit(scores), -900, 900)
    model = ro.Calibrator(method, scale=scale).fit(scores, y, trained_keep_rate=rate)
    table = pa.table({"s": scores, "channel": np.where(web, " Web", "store")})
    options = {"score": "s", "trained_keep_rate": "channel:web=0.1,store=0.5"}
    assert_same(
        engine,
        model,
        table,
        model.predict_proba(scores, rate)[:, 1],
        model.predict(scores, rate),
        **options,
    )


@pytest.mark.parametrize("method", ["formula", "beta", "isotonic"])
def test_a_missing_or_impossible_score_gives_null(engine, method):
    model = ro.Calibrator(method).fit([0.1, 0.4, 0.3, 0.9], [0, 0, 1, 1])
    result = engine(
        ro.to_sql(model, dialect=engine.dialect, table="payments"),
        pa.table({"score": [None, np.nan, 2.0]}),
    )
    assert result["probability"].null_count == result["flagged"].null_count == 3


@pytest.mark.parametrize("identifier", ["number", "text"])
def test_the_sample_query_draws_the_files_rows_and_again_from_those(engine, identifier):
    n = np.arange(-1000, 1000)
    columns = {
        "number": n,
        "text": [f"東'{k:04}" for k in n],
        "y": n % 50 == 0,
        "channel": np.where(n % 2, "web", "o'b"),
    }
    table = pa.table(columns)
    flags = ("--target", "y", "--keep", "channel:web=0.3,o'b=0.7", "--id", identifier, "--seed", 5)
    for earlier in ((), ("--keep-rate", "keep_rate")):
        pq.write_table(table, "t.parquet")
        run("sample", "t.parquet", *flags, "--out", "s.parquet")
        query = run(
            "sample", *flags, *earlier, "--dialect", engine.dialect, "--table", "payments"
        ).out
        expected = pq.read_table("s.parquet")
        assert engine(query, table).sort_by("number").to_pydict() == expected.to_pydict()
        assert len(expected) < 0.7 * len(table)
        table = expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"id": [1.5, 2.0], "y": [0, 0]}, "an id must be"),
        ({"id": [1, None], "y": [0, 0]}, "an id must be"),
        ({"id": [1, 2], "y": ["yes", "no"]}, "--positive"),
        ({"id": [1, 2], "y": [0, None]}, "no label"),
    ],
)
def test_the_sample_query_stops_on_what_the_file_path_refuses(engine, columns, message):
    query = run(
        "sample",
        "--target",
        "y",
        "--keep",
        0.5,
        "--id",
        "id",
        "--dialect",
        engine.dialect,
        "--table",
        "payments",
    ).out
    with pytest.raises(Exception, match=message):
        engine(query, pa.table(columns))


def test_export_prints_the_query_and_refuses_what_it_cannot_write(monkeypatch):
    table, y = awkward_rows()
    model = ro.DownsampledClassifier(ro.BoostedTrees(5), random_state=0).fit(table, y)
    ro.save(model, "m")
    printed = run("export", "m", "--dialect", "postgresql", "--table", 'sales."a.b"').out
    assert printed == ro.to_sql(model, dialect="postgresql", table='sales."a.b"') + ";\n"
    assert 'FROM "sales"."a.b"' in printed
    assert "'duckdb'" in run("export", "m", "--dialect", "oracle", "--table", "t", code=2).err
    monkeypatch.setattr(dialects.Spark, "max_leaves", 100)
    assert "too large" in run("export", "m", "--dialect", "spark", "--table", "t", code=2).err
    ro.save(ro.DownsampledClassifier(ro.Forest(5)).fit(table, y), Path("m"))
    assert "Forest can't" in run("export", "m", "--dialect", "duckdb", "--table", "t", code=2).err


def test_spark_leaves_a_filter_on_the_alerts_above_the_model(spark):
    X, y, _ = simulate_shops(2000, 0)
    model = ro.DownsampledClassifier(ro.BoostedTrees(2), random_state=0).fit(X, y)
    spark.createDataFrame(X[:5]).createOrReplaceTempView("shops")
    alerts = spark.sql(ro.to_sql(model, dialect="spark", table="shops")).where("flagged = 1")
    with contextlib.redirect_stdout(io.StringIO()) as plan:
        alerts.explain()
    filters = [line for line in plan.getvalue().splitlines() if "Filter" in line]
    assert filters and not any("amount" in line for line in filters)
