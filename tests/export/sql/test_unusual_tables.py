"""The query on what is rare in a table: its order, far dates, tiny values and other encodings."""

import datetime as dt
import hashlib

import duckdb
import lightgbm as lgb
import numpy as np
import pyarrow as pa
import pytest

import rareodds as ro

from helpers import run, simulate_ads

pytestmark = pytest.mark.filterwarnings("ignore:.*(never saw|are missing in)")


def probabilities(engine, model, table):
    query = ro.to_sql(model, dialect=engine.dialect, table="payments")
    return engine(query, table)["probability"].to_numpy()


@pytest.fixture(scope="module")
def ads():
    X, y, _ = simulate_ads(4000, 0, ads=300, intercept=-2)
    return pa.table(X), y


def test_rows_keep_their_order_though_a_table_of_ids_is_joined(engine, ads):
    model = ro.BoostedTrees(10, categorical_features=["ad"], random_state=0).fit(*ads)
    query = ro.to_sql(model, dialect=engine.dialect, table="payments")
    assert "LEFT JOIN" in query
    # An engine joins in another way when the table is the smaller side.
    for count in (40, 2000):
        rows = ads[0][:count].append_column("n", pa.array(range(count)))
        result = engine(query, rows)
        assert result.column_names == ["ad", "x", "n", "probability", "flagged"]
        assert result["n"].to_pylist() == list(range(count))


def test_duckdb_needs_no_join_for_sets_of_categories():
    """A join would reorder any table that is large enough for several threads."""
    rng = np.random.default_rng(0)
    code = rng.integers(30, size=6000)
    shops = pa.table({"shop": np.char.add("s", code.astype(str))})
    model = ro.BoostedTrees(5, random_state=0).fit(shops, rng.random(6000) < 0.1 + code % 2 / 2)
    query = ro.to_sql(model, dialect="duckdb", table="shops")
    with duckdb.connect() as connection:
        connection.register("shops", shops)
        plan = connection.execute(f"EXPLAIN (FORMAT JSON) {query}").fetchall()[0][1]
    assert "PROJECTION" in plan and "JOIN" not in plan


@pytest.fixture(scope="module")
def by_hour():
    """A model under which the hour after midnight is far riskier than the hour before."""
    rng = np.random.default_rng(0)
    seconds = rng.integers(90 * 86400, size=3000)
    y = rng.random(3000) < np.where(seconds % 86400 < 6 * 3600, 0.5, 0.02)
    return ro.BoostedTrees(10, random_state=0).fit(pa.table({"at": seconds.astype("M8[s]")}), y)


LAST_SECONDS = [dt.datetime(year, 12, 31, 23, 59, 59) for year in (9999, 3000, 2025, 1960, 1600)]
LAST_MOMENTS = [moment.replace(microsecond=999_999) for moment in LAST_SECONDS]


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_the_last_microsecond_of_a_day_is_in_that_day(engine, by_hour, zone):
    # In the connection's zone the first is in the year 10000, which its driver can't read back.
    first = 1 if zone else 0
    table = pa.table({"at": pa.array(LAST_MOMENTS[first:], pa.timestamp("us", zone))})
    expected = by_hour.predict_proba(pa.table({"at": LAST_SECONDS[first:]}))[:, 1]
    np.testing.assert_allclose(probabilities(engine, by_hour, table), expected, rtol=1e-9)


def test_so_it_is_in_python_in_any_form(by_hour):
    expected = by_hour.predict_proba(pa.table({"at": LAST_SECONDS}))
    texts = [moment.isoformat() for moment in LAST_MOMENTS]
    for values in (LAST_MOMENTS, texts):
        for X in (pa.table({"at": values}), [{"at": value} for value in values]):
            np.testing.assert_array_equal(by_hour.predict_proba(X), expected)


@pytest.mark.parametrize("zero_as_missing", [True, False])
def test_a_value_that_lightgbm_reads_as_zero_is_zero(engine, zero_as_missing):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(2000) < 0.3, 0, rng.standard_normal(2000))
    y = rng.random(2000) < np.where(x == 0, 0.5, 0.02)
    learner = lgb.LGBMClassifier(n_estimators=5, n_jobs=1, zero_as_missing=zero_as_missing)
    model = ro.DownsampledClassifier(learner, keep=0.5, sampling="uniform", random_state=0)
    model.fit(x[:, None], y)
    limit = float(np.float32(1e-35))
    values = np.array([0, 1e-36, -1e-36, 5e-324, limit, -limit, 2e-35, -2e-35])
    p = probabilities(engine, model, pa.table({"x0": values}))
    assert len(set(p[:6])) == 1 and p[0] > 5 * p[-1]
    np.testing.assert_allclose(p, model.predict_proba(values[:, None])[:, 1], rtol=1e-9)


def test_the_smallest_double_underflows_no_product(engine):
    x = np.tile([-100.0, 0, 0, 100], 200)
    y = np.random.default_rng(0).random(800) < 0.3 + x / 500
    linear = ro.Logistic().fit(pa.table({"x": x}), y)
    at_zero = linear.predict_proba(pa.table({"x": [0.0]}))[0, 1]
    assert probabilities(engine, linear, pa.table({"x": [5e-324]})) == pytest.approx(at_zero)
    calibrator = ro.Calibrator("formula").fit([0.9, 0.2], [1, 0], trained_keep_rate=0.1)
    assert probabilities(engine, calibrator, pa.table({"score": [5e-324]})) == 0


def test_postgresql_matches_categories_in_any_encoding(postgres_in_other_encoding):
    server = postgres_in_other_encoding
    # The last byte of à in UTF-8 is a space in Latin-1, which has no way to write 東京.
    names = ["web", "café", "voilà", "a\\303", "東京"]
    rng = np.random.default_rng(0)
    code = rng.integers(5, size=3000)
    y = rng.random(3000) < 0.05 + 0.15 * code
    model = ro.Logistic().fit(pa.table({"shop": np.array(names)[code]}), y)
    query = ro.to_sql(model, dialect="postgresql", table="shops")
    assert query.isascii()

    server.execute("CREATE TABLE shops (shop text)")
    for cell in (" web\t", "\u00a0café\u00a0", "voilà", "a\\303"):
        server.execute("INSERT INTO shops VALUES (%s)", [cell])
    expected = model.predict_proba(pa.table({"shop": names[:4]}))[:, 1]
    np.testing.assert_allclose([row[1] for row in server.execute(query)], expected, rtol=1e-9)


def test_postgresql_draws_the_same_sample_in_any_encoding(postgres_in_other_encoding):
    server = postgres_in_other_encoding
    server.execute(
        "CREATE TABLE visits AS SELECT 'é' || n AS id, 'café' AS shop, "
        "CASE WHEN n = 0 THEN 'volé' ELSE 'payé' END AS y FROM generate_series(0, 99) AS n"
    )
    flags = ("--target", "y", "--positive", "volé", "--id", "id", "--keep", "shop:café=0.3,東=1")
    query = run("sample", *flags, "--dialect", "postgresql", "--table", "visits").out

    def is_drawn(name):
        digest = hashlib.md5(f"sample:0:1000000000:{name}".encode()).hexdigest()
        return int(digest[:13], 16) / 16**13 < 0.3

    expected = {"é0", *filter(is_drawn, (f"é{n}" for n in range(100)))}
    assert {row[0] for row in server.execute(query)} == expected
