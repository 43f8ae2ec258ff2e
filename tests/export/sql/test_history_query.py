"""A history's query gives the brute-force loop's columns in every engine."""

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa
import pytest
from history_reference import ARGUMENTS, HOUR, assert_same_history, awkward_table, by_brute_force

import rareodds as ro

from helpers import run

# Spark plans for seconds, so it runs only the first test.
without_spark = pytest.mark.parametrize("engine", ["duckdb", "postgresql"], indirect=True)
ENGINE_ERRORS = (duckdb.Error, psycopg.Error)


def by_engine(engine, history, columns, target=None):
    """Return the query's rows in the order of the table's."""
    table = pa.table(columns)
    table = table.append_column("row", pa.array(range(len(table))))
    query = history.to_sql(dialect=engine.dialect, table="payments", target=target)
    result = engine(query, table)
    assert result.column_names[: table.num_columns] == table.column_names
    return result.sort_by("row").to_pandas()


def test_every_engine_agrees_with_the_loop_on_an_awkward_table(engine):
    X, y = awkward_table(seed=1)
    # The session's clocks go back on 6 April, and none of its hours may count twice.
    X["at"] += pd.Timedelta("28D")
    X.loc[:4, "at"] = pd.NaT
    X.loc[5:7, "amount"] = np.nan
    expected = by_brute_force(X[5:], y[5:], gap_hours=3).reindex(X.index)

    rng = np.random.default_rng(0)
    pads = rng.choice(["", " ", "\t\u3000"], len(X))
    cards = [
        pad + card if isinstance(card, str) else pad or None
        for pad, card in zip(pads, X["card"], strict=True)
    ]
    amounts = X["amount"].tolist()
    amounts[5:8] = [None, np.inf, -np.inf]
    shops = [None if np.isnan(shop) and row % 2 else shop for row, shop in enumerate(X["shop"])]
    columns = {
        "card": cards,
        "shop": shops,
        "at": pa.array(X["at"], pa.timestamp("us")),
        "amount": amounts,
        "y": y.tolist(),
    }
    # One entity and one window have every statistic, and Spark plans them much sooner.
    fewer = {"by": [("card", "shop")], "windows": ["5h"]} if engine.dialect == "spark" else {}
    history = ro.History(**ARGUMENTS | fewer, gap="3h")
    names = list(history.add(X[5:], y[5:]).columns[len(X.columns) :])
    actual = by_engine(engine, history, columns, target="y")
    assert list(actual.columns) == [*columns, "row", *names]
    np.testing.assert_allclose(actual[names].astype(float), expected[names], rtol=1e-9, atol=1e-9)


@without_spark
@pytest.mark.parametrize(("seed", "gap_hours"), [(2, 0), (3, 7)])
def test_times_with_a_zone_and_other_gaps_agree_too(engine, seed, gap_hours):
    X, y = awkward_table(seed, rows=60)
    # These are the days around the start of 1970, so some ticks are negative.
    X["at"] = (X["at"] - X["at"].median().floor("h") + pd.Timestamp(0, tz="UTC")).dt.as_unit("us")
    history = ro.History(**ARGUMENTS, gap=gap_hours * HOUR)
    actual = by_engine(engine, history, X.assign(y=y), target="y")
    assert_same_history(actual, by_brute_force(X, y, gap_hours))


@without_spark
@pytest.mark.parametrize(
    ("times", "window", "unit"),
    [
        (pa.array([20180, 20184, 20187, 20188], pa.int32()).cast(pa.date32()), "7d", 86400),
        ([20240226, 20240301, 20240304, 20240305], "7d", 86400),
        ([20241231235956.0, 20250101000000, 20250101000003, 20250101000004], "7s", 1),
        ([20240226 + step for step in (0, 4, 7, 8)], 7, 1),
        ([-0.4, 0.0, 0.3, 0.4], 0.7, 0.1),
        ([1_750_000_000_001 + step for step in (0, 4, 7, 8)], 7, 1),
    ],
    ids=["dates", "days' digits", "times' digits", "not all dates", "fractions", "milliseconds"],
)
def test_a_row_on_the_edge_is_inside_the_window(engine, times, window, unit):
    history = ro.History("card", "at", windows=[window])
    actual = by_engine(engine, history, {"card": [1] * 4, "at": times})
    assert actual.iloc[:, 3].tolist() == [0, 1, 2, 2]
    np.testing.assert_allclose(actual["card__since_row__at"], np.array([np.nan, 4, 3, 1]) * unit)


@without_spark
@pytest.mark.parametrize(
    ("last", "window", "message"),
    [(20240301, 7, "a unit, as in 30d.*20240229"), (20240230, "7d", "must be a date.*20240230")],
)
def test_lengths_that_do_not_suit_the_times_stop_the_query(engine, last, window, message):
    history = ro.History("card", "at", windows=[window])
    with pytest.raises(ENGINE_ERRORS, match=message):
        by_engine(engine, history, {"card": [1, 1], "at": [20240229, last]})


def known_events(engine, labels, pos_label=None, **further_columns):
    history = ro.History("card", "day", gap=0, windows=[9], pos_label=pos_label)
    columns = {"card": ["a"] * 4, "day": range(4), "y": labels, **further_columns}
    last_row = by_engine(engine, history, columns, target="y").iloc[-1]
    return last_row["card__events_9_gap_0"], last_row["card__event_rate_9_gap_0"]


@without_spark
@pytest.mark.parametrize(
    ("labels", "pos_label"),
    [
        ([True, None, False, True], None),
        ([1, None, -1, 1], None),
        ([5, None, 1, 5], 5),
        ([False, None, True, True], False),
        ([" Fraud", "NA", "fine", "fraud"], "fraud"),
    ],
)
def test_labels_of_any_type_are_read(engine, labels, pos_label):
    assert known_events(engine, labels, pos_label) == (1, 0.5)


@without_spark
def test_unclear_labels_and_keep_rates_stop_the_query(engine):
    with pytest.raises(ENGINE_ERRORS, match=r"name the event.*yes"):
        known_events(engine, ["yes"] * 4)
    with pytest.raises(ENGINE_ERRORS, match=r"no row has the event's label.*yes"):
        known_events(engine, ["yes", "no", "no", "no"], "fraud")
    with pytest.raises(ENGINE_ERRORS, match="both 0 and: -1"):
        known_events(engine, [1, 0, -1, 0])
    with pytest.raises(ENGINE_ERRORS, match=r"before sampling.*keep_rate"):
        known_events(engine, [1, 0, 0, 0], keep_rate=[1, 0.1, 0.1, 0.1])
    assert known_events(engine, ["no"] * 4, "yes", keep_rate=[1.0] * 4) == (0, 0)


@without_spark
def test_hostile_names_stay_names(engine):
    card, time, amount, target = 'c"; --', "t'\n", "`a\\ é", "select"
    columns = {card: [1, 1], time: [1, 2], amount: [1e-200, 3.0], target: ["o'; --", "x"]}
    history = ro.History(card, time, gap=0, amounts=[amount], windows=[1], pos_label="o'; --")
    last_row = by_engine(engine, history, columns, target).iloc[-1]
    assert last_row[f"{card}__events_1_gap_0"] == 1
    assert last_row[f"{card}__mean_1__{amount}"] == pytest.approx(0)


def test_what_no_query_can_do_is_refused():
    history = ro.History("é" * 22, "paid_at", gap="7d", amounts=["y"])
    assert "é" * 22 in history.to_sql(dialect="spark", table="payments")
    with pytest.raises(ValueError, match=r"cuts names at 63 bytes.*shorter names"):
        history.to_sql(dialect="postgresql", table="payments")
    with pytest.raises(ValueError, match="its own label"):
        history.to_sql(dialect="duckdb", table="payments", target="y")
    with pytest.raises(ValueError, match="needs a gap"):
        ro.History("card", "at").to_sql(dialect="duckdb", table="payments", target="y")


@pytest.mark.parametrize("dialect", ["postgresql", "spark"])
def test_no_frame_slides_in_an_engine_that_would_add_it_up_afresh_for_each_row(dialect):
    query = ro.History(**ARGUMENTS, gap="3h").to_sql(dialect=dialect, table="t", target="y")
    assert query.count(" BETWEEN ") == query.count(" BETWEEN UNBOUNDED PRECEDING AND ") > 0


@without_spark
def test_the_whole_way_runs_in_an_engine(engine):
    rng = np.random.default_rng(0)
    rows = 1500
    card = rng.integers(30, size=rows)
    X = pd.DataFrame({"id": range(rows), "card": card, "day": rng.integers(100, size=rows)})
    X["amount"] = rng.lognormal(size=rows)
    y = (rng.random(rows) < np.where(card < 4, 0.5, 0.03)).astype(int)
    table = pa.table(X.assign(y=y))
    history = ro.History("card", "day", gap=2, amounts=["amount"], windows=[20])
    in_python = history.add(X, y)
    features = list(in_python.columns[3:])

    def over_history(query):
        with_history = history.to_sql(dialect=engine.dialect, table="payments", target="y")
        whole = f"WITH with_history AS ({with_history}) SELECT * FROM ({query}) AS result"
        return engine(whole, table).sort_by("id").to_pandas()

    flags = ["--target", "y", "--keep", "0.3", "--id", "id"]
    query = run("sample", *flags, "--dialect", engine.dialect, "--table", "with_history").out
    sample = over_history(query.strip().removesuffix(";"))
    in_python.assign(y=y).to_parquet("history.parquet")
    run("sample", "history.parquet", *flags, "--out", "sample.parquet")
    expected_sample = pd.read_parquet("sample.parquet")
    np.testing.assert_allclose(sample[expected_sample.columns], expected_sample, rtol=1e-9)

    model = ro.DownsampledClassifier(ro.Logistic(), cv=2, random_state=0, n_jobs=1)
    model.fit(sample[features], sample["y"], keep_rate=sample["keep_rate"])
    scored = over_history(ro.to_sql(model, dialect=engine.dialect, table="with_history"))
    p = model.predict_proba(in_python[features])[:, 1]
    np.testing.assert_allclose(scored["probability"], p, rtol=1e-8)
    assert p[card < 4].mean() > 3 * p[card >= 4].mean()
