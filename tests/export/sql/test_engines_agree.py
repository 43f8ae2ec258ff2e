"""Python, records, a loaded model, files, ONNX Runtime and each SQL engine give one answer."""

import warnings
from decimal import Decimal
from functools import cache
from pathlib import Path

import duckdb
import lightgbm as lgb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import expit

import rareodds as ro
from rareodds._files.writing.output import Output, table_writer
from rareodds._models.estimators.base import model_of

from helpers import by_onnx, load_table, run

pytestmark = pytest.mark.filterwarnings("ignore:.*(never saw|are missing in)")

MONEY = pa.decimal128(9, 2)
PADS = ["{}", "{}  ", " {}", "\t{}\u3000", "\u00a0{}"]


def cents(values):
    return pa.array([Decimal(f"{value:.2f}") for value in values], MONEY)


def padded(k):
    return pa.array([PADS[at % 5].format(f"shop {each}") for at, each in enumerate(k)])


# Each makes a column from whole numbers. Those below 6 occur in training, or below 70 for an id.
NUMBERS = {
    "double": lambda k: pa.array(k / 7 - 0.3),
    "float": lambda k: pa.array(k / 10, pa.float32()),
    "integer": lambda k: pa.array(k * 10**15 - 1),
    "decimal": lambda k: cents(k * 1.01),
    "boolean": lambda k: pa.array(k % 2 == 1),
    "naive": lambda k: pa.array(k * 50_000_700_000 - 10**11).cast(pa.timestamp("us")),
    "zoned": lambda k: pa.array(k * 50_000_000_000).cast(pa.timestamp("us", "UTC")),
    "day": lambda k: pa.array(k * 3 - 5, pa.int32()).cast(pa.date32()),
}
CATEGORIES = {
    "padded": padded,
    "dictionary": lambda k: padded(k).dictionary_encode(),
    "zero-padded codes": lambda k: pa.array([f"{each:03}" for each in k]),
    "digits as text": lambda k: pa.array([f" {each}" for each in k]),
    "large codes": lambda k: pa.array(k * 1e7),
    "huge codes": lambda k: pa.array(k + 2**60),
    "halves": lambda k: pa.array(k / 2),
    "tenths": lambda k: pa.array(k / 10, pa.float32()),
    "prices": lambda k: cents(k / 4),
    "flag": lambda k: pa.array(k % 2 == 1),
}
IDS = {f"ids, {name}": CATEGORIES[name] for name in ("padded", "large codes", "prices")}
KINDS = NUMBERS | CATEGORIES | IDS
# Four for the trees, and four for the logistic regression. SQL has no forests, which follow.
SEEDS = 8
FOREST_SEEDS = range(SEEDS, SEEDS + 4)
# One for trees that learn counts, and one for the Poisson regression.
COUNT_SEEDS = (12, 13)


def with_missing_values(column, rng, share):
    return column.take(pa.array(range(len(column)), mask=rng.random(len(column)) < share))


def on_splits(table, model, rng):
    """Put doubles on the model's thresholds, and one step beyond."""
    trees = model_of(model).scoring.portable()
    if isinstance(model.estimator, ro.Logistic | ro.Poisson):
        return table
    plain, names = (
        trees.ensemble.plain(),
        [feature.name for feature, _ in trees.schema.matrix_columns],
    )
    thresholds = plain.threshold[
        (plain.feature == names.index("double")) & (plain.threshold < 1e30)
    ]
    values = rng.choice(
        np.r_[thresholds, np.nextafter(thresholds, 9), np.nan, np.inf, -0.0], len(table)
    )
    at = table.column_names.index("double")
    return table.set_column(at, "double", with_missing_values(pa.array(values), rng, 0.1))


@cache
def generated(seed):
    """A model of some of the kinds, and new rows. Each learner's seeds use every kind."""
    rng = np.random.default_rng(seed)
    names = list(
        dict.fromkeys([*list(KINDS)[seed % 4 :: 4], *rng.choice(list(KINDS), 2), "double"])
    )
    names = list(map(str, names))
    values = {name: 70 if name in IDS else 6 for name in names}
    k = {name: rng.integers(count, size=6000) for name, count in values.items()}
    y = rng.random(6000) < expit(-2.5 + sum(1.2 * (each % 2 - 0.5) for each in k.values()))
    X = pa.table({n: with_missing_values(KINDS[n](k[n]), rng, rng.choice([0, 0.1])) for n in names})
    trees = ro.BoostedTrees(10, max_leaf_nodes=12, l2_regularization=1.0, max_bins=63)
    if seed in COUNT_SEEDS:
        learner = (trees, ro.Poisson())[seed % 2]
        model = ro.DownsampledRegressor(learner, keep=0.7, random_state=seed)
        y = y * rng.integers(1, 3, 6000)
        arguments = {"exposure": pd.Series(rng.uniform(0.5, 1, 6000), name="years")}
    else:
        learner = (trees, ro.Logistic(), ro.Forest(20))[seed // 4]
        method = ("auto", "isotonic", "platt", "formula")[seed % 4]
        model = ro.DownsampledClassifier(learner, keep=0.7, calibration=method, random_state=seed)
        arguments = {}
    learner.set_params(categorical_features=[n for n in names if n not in NUMBERS])
    model.fit(X, y, **arguments)
    assert (model.estimator_.feature_importances_ > 0).all()
    new = {n: KINDS[n](rng.integers(count + 2, size=400)) for n, count in values.items()}
    rows = pa.table({name: with_missing_values(column, rng, 0.1) for name, column in new.items()})
    if seed in COUNT_SEEDS:
        rows = rows.append_column("years", cents(np.arange(400) % 9 / 4))
    return model, on_splits(rows, model, rng)


def assert_scored(result, model, rows):
    if isinstance(model, ro.DownsampledRegressor):
        np.testing.assert_allclose(result["rate"], model.predict(rows), rtol=1e-9)
        np.testing.assert_allclose(result["expected"], model.predict(rows, "years"), rtol=1e-9)
        return
    np.testing.assert_allclose(result["probability"], model.predict_proba(rows)[:, 1], rtol=1e-9)
    np.testing.assert_array_equal(result["flagged"], model.predict(rows))
    assert 0 < sum(result["flagged"].to_pylist()) < len(rows)


def scored_by(engine, model, table):
    numbered = table.append_column("n", pa.array(range(len(table))))
    return engine(ro.to_sql(model, dialect=engine.dialect, table="payments"), numbered).sort_by("n")


@pytest.mark.parametrize("seed", [*range(SEEDS), COUNT_SEEDS[0]])
def test_an_engine_scores_every_kind_of_column_as_python_does(engine, seed):
    model, rows = generated(seed)
    assert_scored(scored_by(engine, model, rows), model, rows)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_so_do_the_executors_of_spark(spark, seed):
    model, rows = generated(seed)
    pq.write_table(rows.append_column("n", pa.array(range(len(rows)))), "t.parquet")
    frame = spark.read.parquet(str(Path("t.parquet").resolve()))
    assert_scored(ro.spark.predict(frame, model).toArrow().sort_by("n"), model, rows)


@pytest.mark.parametrize("seed", [*range(SEEDS), *FOREST_SEEDS, *COUNT_SEEDS])
@pytest.mark.filterwarnings("ignore:On held-out rows the model predicts")
def test_so_does_onnx_runtime_with_forests_too(seed):
    model, rows = generated(seed)
    assert_scored(by_onnx(ro.to_onnx(model), rows), model, rows)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_so_do_a_loaded_model_records_and_files(seed):
    model, rows = generated(seed)
    ro.save(model, "m")
    p = model.predict_proba(rows)
    for X in (rows, rows.to_pylist()):
        np.testing.assert_allclose(ro.load("m").predict_proba(X), p, rtol=1e-9)
    # As text, a 32-bit float is another number.
    wide = [f.with_type(pa.float64()) if f.type == pa.float32() else f for f in rows.schema]
    pq.write_table(rows, "t.parquet")
    with table_writer(Output("t.csv"), pa.schema(wide)) as write:
        write(rows.cast(pa.schema(wide)))
    for file in ("t.parquet", "t.csv"):
        run("predict", "m", file, "--columns", "probability,flagged", "--out", "p.parquet")
        assert_scored(load_table("p.parquet"), model, rows)


@pytest.mark.parametrize("seed", COUNT_SEEDS)
def test_so_do_a_loaded_count_model_and_its_records(seed):
    model, rows = generated(seed)
    ro.save(model, "m")
    loaded, records = ro.load("m"), rows.to_pylist()
    expected = model.predict(rows, "years")
    np.testing.assert_allclose(loaded.predict(rows, "years"), expected, rtol=1e-9)
    np.testing.assert_allclose(loaded.predict(records, "years"), expected, rtol=1e-9)
    one_by_one = [loaded.predict(record, "years")[0] for record in records[:50]]
    np.testing.assert_allclose(one_by_one, expected[:50], rtol=1e-9)


def test_a_category_of_floats_matches_the_same_values_as_decimals_or_text(engine):
    rng = np.random.default_rng(0)
    size = rng.choice([1.5, 2.5, 3.0], 3000)
    y = rng.random(3000) < np.where(size == 2.5, 0.01, 0.3)
    learner = ro.BoostedTrees(10, categorical_features=["size"])
    model = ro.DownsampledClassifier(learner, random_state=0).fit(pa.table({"size": size}), y)
    floats = pa.table({"size": [1.5, 2.5, 3.0]})
    for column in (cents([1.5, 2.5, 3]), pa.array(["1.50", " 2.5", "3"])):
        with warnings.catch_warnings(action="error"):
            p = model.predict_proba(pa.table({"size": column}))
        np.testing.assert_array_equal(p, model.predict_proba(floats))
        assert_scored(scored_by(engine, model, pa.table({"size": column})), model, floats)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_users_lightgbm_keeps_its_own_categories(engine, ordered):
    rng = np.random.default_rng(0)
    categories = ["", "web", "web ", "store"]
    code = rng.integers(-1, 4, 6000)
    X = pd.DataFrame({"shop": pd.Categorical.from_codes(code, categories, ordered)})
    y = rng.random(6000) < np.array([0.3, 0.02, 0.2, 0.05, 0.1])[code]
    learner = lgb.LGBMClassifier(n_estimators=20, n_jobs=1)
    model = ro.DownsampledClassifier(learner, keep=0.7, random_state=0).fit(X, y)
    table = pa.table(X[:100].astype(object))
    assert_scored(scored_by(engine, model, table), model, X[:100])
    ro.save(model, "m")
    pq.write_table(table, "t.parquet")
    run("predict", "m", "t.parquet", "--out", "p.parquet")
    assert_scored(pq.read_table("p.parquet"), model, X[:100])


def test_postgresql_scores_a_table_of_1100_columns(postgres):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((1500, 1100))).add_prefix("x")
    model = ro.BoostedTrees(40, max_leaf_nodes=31, early_stopping=False, random_state=0).fit(
        X, rng.random(1500) < 0.5
    )
    assert (model.feature_importances_ > 0).sum() > 1664 - 1100
    columns = ", ".join(f"{value!r}::float8 AS {name}" for name, value in X.iloc[0].items())
    postgres.execute(f"CREATE OR REPLACE TEMPORARY VIEW wide AS SELECT {columns}")
    row = postgres.execute(ro.to_sql(model, dialect="postgresql", table="wide")).fetchone()
    assert row[-2] == pytest.approx(model.predict_proba(X[:1])[0, 1], rel=1e-9)


def sample_query(engine, *flags):
    where = ("--dialect", engine.dialect, "--table", "payments")
    return run("sample", "--target", "y", "--id", "id", *flags, *where).out


def test_a_sample_reads_decimal_labels_and_segments_by_value(engine):
    n = np.arange(1000)
    table = pa.table({"id": n, "y": cents(n % 10 == 0), "tier": n % 2 * 1.0})
    flags = ("--positive", 1, "--keep", "tier:0=0.1,1=0.5")
    drawn = engine(sample_query(engine, *flags), table).sort_by("id")
    assert drawn["y"].to_pylist().count(1) == 100
    pq.write_table(table, "t.parquet")
    run("sample", "t.parquet", "--target", "y", "--id", "id", *flags, "--out", "s.parquet")
    assert drawn.to_pydict() == pq.read_table("s.parquet").to_pydict()


def test_a_sample_of_counts_keeps_every_row_with_events_as_the_file_does(engine):
    n = np.arange(1000)
    table = pa.table({"id": n, "y": np.where(n % 10, 0, n % 3 + 1)})
    flags = ("--exposure", 1, "--keep", 0.1)
    drawn = engine(sample_query(engine, *flags), table).sort_by("id")
    assert sum(drawn["y"].to_pylist()) == sum(table["y"].to_pylist())
    pq.write_table(table, "t.parquet")
    run("sample", "t.parquet", "--target", "y", "--id", "id", *flags, "--out", "s.parquet")
    assert drawn.to_pydict() == pq.read_table("s.parquet").to_pydict()
    with pytest.raises(Exception, match="a count must be"):
        engine(sample_query(engine, *flags), pa.table({"id": n, "y": n / 2}))


@pytest.mark.parametrize("type_", [pa.decimal128(5, 2), pa.decimal128(38, 30), pa.float32()])
def test_sampling_again_rounds_no_rate_and_keeps_the_rows_that_the_file_does(engine, type_):
    n = np.arange(1000)
    rates = pa.array([f"{(row % 100 + 1) / 100:.2f}" for row in n]).cast(type_)
    table = pa.table({"id": n, "keep_rate": rates, "y": n % 7 == 0})
    flags = ("--keep", 0.333, "--keep-rate", "keep_rate")
    drawn = engine(sample_query(engine, *flags), table).sort_by("id").to_pydict()
    # DuckDB 1.5 may miss the last bit when it turns a long decimal into a double.
    new_rates = pytest.approx(drawn.pop("keep_rate"), rel=1e-14, abs=0)
    assert new_rates == [0.333 * float(rates[row].as_py()) for row in drawn["id"]]
    pq.write_table(table, "t.parquet")
    run("sample", "t.parquet", "--target", "y", "--id", "id", *flags, "--out", "s.parquet")
    assert pq.read_table("s.parquet").to_pydict() == drawn | {"keep_rate": new_rates}


def test_a_sample_hashes_no_decimal_id(engine):
    n = np.arange(1000)
    with pytest.raises(Exception, match="an id must be"):
        engine(sample_query(engine, "--keep", 0.5), pa.table({"id": cents(n), "y": n % 10 == 0}))


def test_a_bare_learners_even_odds_flag_no_row_anywhere():
    X, y = pa.table({"x": np.ones(100)}), np.arange(100) % 2
    model = ro.BoostedTrees(early_stopping=False).fit(X, y)
    assert (model.predict_proba(X) == 0.5).all() and not model.predict(X).any()
    ro.save(model, "m")
    pq.write_table(X, "t.parquet")
    run("predict", "m", "t.parquet", "--out", "p.parquet")
    in_sql = duckdb.sql(ro.to_sql(model, dialect="duckdb", table="X")).to_arrow_table()
    for result in (pq.read_table("p.parquet"), in_sql, by_onnx(ro.to_onnx(model), X)):
        assert set(result["flagged"].to_pylist()) == {0}
