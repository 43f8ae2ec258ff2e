import datetime as dt
import pickle
from decimal import Decimal

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rareodds as ro

from helpers import simulate


@pytest.fixture(scope="module")
def rows():
    X, y, _ = simulate(6000, 0, -2.5)
    frame = pd.DataFrame(
        {
            "amount": np.exp(X[:, 0]),
            "gappy": np.where(X[:, 3] > 1, np.nan, X[:, 1]).astype(np.float32),
            "count": (2 * X[:, 2]).astype(int),
            "abroad": X[:, 1] > 0.5,
            "channel": pd.Categorical(np.where(X[:, 0] > 0, "web", "store"), ["web", "store"]),
            "shop": (20 * X[:, 1]).astype(int).astype(str),
            "at": pd.Timestamp("2025-01-01", tz="Asia/Tokyo")
            + pd.to_timedelta((9e4 * X[:, 2]).round(), "s"),
            "age": pd.to_timedelta((1000 * X[:, 0]).round(), "s"),
        }
    )
    return frame, y


def fit(X, y, learner=None, **options):
    return ro.DownsampledClassifier(learner, keep=0.3, random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def model(rows):
    return fit(*rows)


def as_records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


ONE_HOT = make_column_transformer((OneHotEncoder(), ["channel"]), ("passthrough", ["amount"]))
LEARNERS = [
    (None, {}, []),
    (None, {"calibration": "isotonic", "pos_label": 0}, []),
    (None, {"calibration": "none"}, []),
    (ro.Forest(10), {"threshold": ro.Costs(5, "amount")}, []),
    (lgb.LGBMClassifier(n_estimators=10, n_jobs=1), {}, ["shop", "at", "age"]),
    (
        xgb.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1),
        {},
        ["shop", "at", "age"],
    ),
    (make_pipeline(ONE_HOT, LogisticRegression()), {}, []),
]


@pytest.mark.parametrize(("learner", "options", "unread"), LEARNERS)
def test_records_and_short_tables_get_the_batchs_numbers(rows, learner, options, unread):
    X = rows[0].drop(columns=unread)
    model = pickle.loads(pickle.dumps(fit(X, rows[1], learner, **options)))
    batch, records = model.predict_proba(X[:40]), as_records(X[:40])
    each = [model.predict_proba(record)[0] for record in records]
    short = [model.predict_proba(X.iloc[[at]])[0] for at in range(40)]
    for p in (each, short, model.predict_proba(records)):
        np.testing.assert_allclose(
            p, batch, rtol=1e-12 if unread or hasattr(learner, "steps") else 0
        )
    assert model.predict(records).tolist() == model.predict(X[:40]).tolist()


def test_a_bare_learner_and_a_pipeline_on_polars_take_records_too(rows):
    X, y = pl.from_pandas(rows[0].astype({"channel": str})), rows[1]
    for model in (
        ro.BoostedTrees(10).fit(X, y),
        fit(X, y, make_pipeline(ONE_HOT, LogisticRegression())),
    ):
        np.testing.assert_allclose(
            model.predict_proba(X[:30].to_dicts()), model.predict_proba(X[:30])
        )


@pytest.mark.parametrize(
    ("key", "spellings"),
    [
        ("amount", [2.0, 2, np.float32(2), np.int8(2), Decimal(2), "2"]),
        ("gappy", [None, np.nan, pd.NA, ""]),
        ("shop", ["7", 7, 7.0]),
        (
            "at",
            [
                "2025-01-02T09:00+09:00",
                "2025-01-02",
                dt.date(2025, 1, 2),
                np.datetime64("2025-01-02"),
            ],
        ),
        ("age", [dt.timedelta(seconds=900), np.timedelta64(15, "m"), 900]),
    ],
)
def test_a_value_may_come_in_any_type(rows, model, key, spellings):
    record = as_records(rows[0][:1])[0] | {"unread": []}
    assert len({model.predict_proba(record | {key: value})[0, 1] for value in spellings}) == 1


def test_new_levels_and_new_gaps_are_reported_as_in_a_table(rows, model):
    X = rows[0][:30].astype({"channel": str})
    for change, message in (({"channel": "app"}, "never saw"), ({"amount": np.nan}, "'amount'")):
        with pytest.warns(UserWarning, match=message):
            batch = model.predict_proba(X.assign(**change))
        with pytest.warns(UserWarning, match=message):
            assert (model.predict_proba(as_records(X.assign(**change))[0]) == batch[:1]).all()


def test_a_mistake_names_the_record_and_the_key(rows, model):
    good = as_records(rows[0][:1])[0]
    lacking = {key: value for key, value in good.items() if key != "count"}
    for bad, message in (
        (lacking, "Record 2 lacks 'count'"),
        (good | {"amount": "much"}, "'amount' must hold numbers, but row 2"),
        (good | {"at": "soon"}, "'at'.*row 2"),
        (good | {"channel": ["web"]}, "record 2, 'channel' holds a list"),
        ([1, 2], "Record 2 is a list"),
    ):
        with pytest.raises(ValueError, match=message):
            model.predict_proba([good, bad])


def test_records_need_column_names_unless_the_learner_reads_dicts():
    X, y, _ = simulate(2000, 0, -2)
    with pytest.raises(ValueError, match="without column names"):
        fit(X, y).predict_proba({"x0": 1})
    records = [{"a": value} for value in X[:, 0]]
    model = fit(records, y, make_pipeline(DictVectorizer(), LogisticRegression()))
    low, high = model.predict_proba([{"a": -1}, {"a": 1}])[:, 1]
    assert low < high / 3


@pytest.mark.parametrize("beside", [{}, {"b": 0.0}])
@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical.from_codes([-1, 0, 1], [2**60 + 1, 2**60 + 2]),
        pd.to_timedelta([0, 100, 200], "ns"),
        pd.to_datetime([3600 * 10**9 * 473_353 + step for step in (-1, 0, 10**14)]),
        [(0, 1), (1, 1), (2, 1)],
    ],
)
def test_a_short_table_keeps_every_digit_of_its_cells(values, beside):
    kind = np.arange(1500) % 3
    X = pd.DataFrame({"a": values}).iloc[kind].assign(**beside)
    model = fit(X, np.random.default_rng(0).random(1500) < np.array([0.02, 0.5, 0.1])[kind])
    batch = model.predict_proba(X)[:3]
    assert batch[1, 1] > 5 * batch[0, 1]
    np.testing.assert_array_equal(model.predict_proba(X[:3]), batch)


def test_a_users_lightgbm_reads_a_short_table_as_it_does_a_long_one():
    X = pd.DataFrame({"a": pd.Categorical(np.arange(1500) % 3), "b": 0.0})
    y = np.random.default_rng(0).random(1500) < np.where(X["a"] == 1, 0.5, 0.02)
    model = fit(X, y, lgb.LGBMClassifier(n_estimators=10, n_jobs=1))
    X["a"] = X["a"].cat.rename_categories(str)
    for _ in range(25):
        np.testing.assert_array_equal(model.predict_proba(X[:3]), model.predict_proba(X[:50])[:3])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("amount", 10**400),
        ("amount", (1, 2)),
        ("amount", np.array([1, 2])),
        ("amount", Decimal("sNaN")),
        ("shop", Decimal("Infinity")),
        ("shop", 10**5000),
        ("shop", ["7"]),
        ("at", 10**400),
        ("at", ["2025-01-01"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_bad_cell_is_refused_under_its_columns_name(rows, model, key, value):
    table = rows[0][:30].copy()
    cells = table[key].to_numpy(object)
    cells[0] = value
    table[key] = pd.Series(cells, dtype=object)
    for X in (as_records(rows[0][:1])[0] | {key: value}, table[:2], table):
        with pytest.raises(ValueError, match=repr(key)):
            model.predict_proba(X)
