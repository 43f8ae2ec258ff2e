import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rareodds as ro
from rareodds._features.schema import Schema

from helpers import codes, run

COLUMNS = {
    "amount": [1.5, None, 3.0],
    "shop": ["東京", None, "b"],
    "member": [True, False, None],
    "paid": [dt.datetime(1970, 1, 5, 7, 30), None, dt.datetime(1969, 12, 31, 23)],
    "born": [dt.date(1970, 1, 2), dt.date(1970, 1, 1), None],
}
NAN = np.nan
EXPECTED = [
    [1.5, 1, 1, 372600, 7, 0, 86400, 0, 4],
    [NAN, NAN, 0, NAN, NAN, NAN, 0, 0, 3],
    [3.0, 0, NAN, -3600, 23, 2, NAN, NAN, NAN],
]


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).astype({"shop": "category"}),
        lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
        lambda columns: pl.DataFrame(columns).cast({"shop": pl.Categorical}),
        lambda columns: np.array(list(columns.values()), object).T,
    ],
)
def test_every_library_gives_the_same_matrix(make):
    np.testing.assert_array_equal(Schema.fit(make(COLUMNS)).transform(make(COLUMNS)), EXPECTED)


def test_zoned_times_are_read_in_utc(make_frame):
    from zoneinfo import ZoneInfo

    frame = make_frame({"t": [dt.datetime(1970, 1, 1, 9, tzinfo=ZoneInfo("Asia/Tokyo"))]})
    assert Schema.fit(frame).transform(frame).tolist() == [[0, 0, 3]]


@pytest.mark.parametrize("learner", [ro.BoostedTrees(), ro.Forest(20)])
def test_categories_keep_their_codes_and_new_ones_count_as_missing(make_frame, learner):
    shop = ["a", "b", "c", None] * 1000
    y = np.random.default_rng(0).random(4000) < np.tile([0.05, 0.6, 0.05, 0.3], 1000)
    model = learner.fit(make_frame({"shop": shop, "x": np.ones(4000)}), y)
    together = model.predict_proba(make_frame({"shop": shop[:4], "x": np.ones(4)}))[:, 1]
    assert together == pytest.approx([0.05, 0.6, 0.05, 0.3], abs=0.06)
    assert (
        model.predict_proba(make_frame({"extra": [0], "x": [1.0], "shop": ["b"]}))[0, 1]
        == together[1]
    )
    assert model.predict_proba(make_frame({"shop": [None], "x": [1.0]}))[0, 1] == together[3]
    with pytest.warns(UserWarning, match="'shop' has categories that training never saw.*'new'"):
        assert model.predict_proba(make_frame({"shop": ["new"], "x": [1.0]}))[0, 1] == together[3]
    with pytest.raises(ValueError, match=r"no column 'shop'.*Did you mean 'shops'"):
        model.predict_proba(make_frame({"shops": ["a"], "x": [1.0]}))


@pytest.mark.parametrize("table", [pd.DataFrame, list])
@pytest.mark.parametrize("spelling", ["ZÜRICH", "Zürich.", "Zu\u0308rich", "\uff3aürich"])
def test_a_new_level_that_looks_like_a_known_one_is_named_beside_it(spelling, table):
    schema = Schema.fit(pd.DataFrame({"city": ["Bern", "Zürich"] * 2}), ["city"])
    with pytest.warns(UserWarning, match=f"{spelling!r} differs from training's 'Zürich'"):
        schema.encode(table([{"city": "Basel"}, {"city": spelling}]), report=True)
    with pytest.warns(UserWarning, match=r"'Basel'\. If they are"):
        schema.encode(table([{"city": "Basel"}]), report=True)


def test_whole_numbers_are_one_category_however_they_are_stored():
    schema = Schema.fit(pd.DataFrame({"app": [7.0, 12.0, None]}), ["app"])
    assert schema.transform(pl.DataFrame({"app": [12, 7]})).ravel().tolist() == [0, 1]


def test_leaks_and_ids_are_found_and_honest_columns_are_not():
    rng = np.random.default_rng(0)
    y = rng.random(20_000) < 0.02
    honest = {
        "strong": rng.standard_normal(len(y)) + 3.5 * y,
        "cents": rng.integers(10**9, size=len(y)),
        "shop": rng.choice(list("abcdef"), len(y)),
    }
    suspects = {
        "refunded_at": (np.where(y & (rng.random(len(y)) < 0.5), 5.0, np.nan), "label_leak"),
        "status": (np.where(y, "disputed", "settled"), "label_leak"),
        "city": (rng.choice(["Berlin", "berlin.", "Rome"], len(y)), "joined_categories"),
        "loss": (y * rng.uniform(1, 9, len(y)), "label_leak"),
        "order_id": (rng.permutation(len(y)), "id_column"),
        "token": ([f"t{row}" for row in range(len(y))], "id_column"),
    }
    assert not codes(
        ro.DownsampledClassifier(random_state=0).fit(pd.DataFrame(honest), y).findings_
    )
    frame = pd.DataFrame(honest | {name: values for name, (values, _) in suspects.items()})
    findings = ro.DownsampledClassifier(random_state=0).fit(frame, y).findings_
    found = {f.message.split("'")[1]: f.code for f in findings if f.message.startswith("Column")}
    assert found == {name: code for name, (_, code) in suspects.items()}


@pytest.mark.parametrize(
    "given", [[False, True], np.array([False, True]), np.array(["b"]), np.array([1]), "b"]
)
def test_categorical_features_are_read_as_in_scikit_learn(given):
    X = pd.DataFrame({"a": np.arange(100) % 3, "b": np.arange(100) % 4})
    ro.save(ro.BoostedTrees(2, categorical_features=given).fit(X, X["b"] == 1), "m")
    assert [f["kind"] for f in run("info", "m", "--json").json["features"]] == [
        "number",
        "category",
    ]


@pytest.mark.parametrize("chunked", [False, True])
def test_nulls_in_an_arrow_dictionary_are_missing(chunked):
    values = pa.array(["ok", "fraud", None, "ok"] * 50).dictionary_encode()
    values = pa.chunked_array([values]) if chunked else values
    X = np.zeros((200, 1))
    with pytest.raises(ValueError, match="50 labels empty"):
        ro.DownsampledClassifier().fit(X, values)
    with pytest.raises(ValueError, match="groups needs a value in every row"):
        ro.DownsampledClassifier().fit(X, np.arange(200) < 20, groups=values)
