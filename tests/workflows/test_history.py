"""History in memory: its values, what a row may not see, and the tables that it takes."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from history_reference import ARGUMENTS, HOUR, assert_same_history, awkward_table, by_brute_force

import rareodds as ro

HISTORY = ro.History(**ARGUMENTS, gap="12h")


def added(table):
    return table.filter(like="__")


@pytest.mark.parametrize(("seed", "gap_hours"), [(0, 0), (1, 3), (2, 5), (3, 12), (4, 30)])
def test_it_equals_a_loop_over_every_pair_of_rows(seed, gap_hours):
    X, y = awkward_table(seed)
    actual = ro.History(**ARGUMENTS, gap=f"{gap_hours}h").add(X, y)
    assert_same_history(actual, by_brute_force(X, y, gap_hours))
    pd.testing.assert_frame_equal(actual[X.columns], X)


@pytest.mark.parametrize("seed", range(5))
def test_later_rows_and_young_labels_change_no_bit_of_an_earlier_row(seed):
    X, y = awkward_table(seed)
    other_X, other_y = awkward_table(seed + 100)
    now = X["at"].sort_values().iloc[70]
    is_later = X["at"] > now
    changed_X = X.mask(is_later, other_X.assign(at=X["at"] + HOUR), axis=0).astype(X.dtypes)
    changed_y = np.where(X["at"] > now - 12 * HOUR, other_y, y)

    before, after = added(HISTORY.add(X, y)), added(HISTORY.add(changed_X, changed_y))
    pd.testing.assert_frame_equal(before[~is_later], after[~is_later], check_exact=True)
    assert not before[is_later].equals(after[is_later])


@pytest.mark.parametrize("has_labels", [True, False])
def test_past_gives_what_one_pass_over_everything_does(has_labels):
    X, y = awkward_table(5)
    is_new = (X["at"] >= "2025-03-10").to_numpy()
    if not has_labels:
        y[is_new] = np.nan
    new = HISTORY.add(X[is_new], y[is_new] if has_labels else None, past=(X[~is_new], y[~is_new]))
    pd.testing.assert_frame_equal(new, HISTORY.add(X, y)[is_new], rtol=1e-12)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas], ids=["polars", "arrow"])
def test_a_table_keeps_its_library_and_gets_its_own_missing_values(convert):
    X, y = awkward_table(6)
    table = HISTORY.add(convert(X), y)
    assert type(table) is type(convert(X))
    pd.testing.assert_frame_equal(added(table.to_pandas()), added(HISTORY.add(X, y)))
    assert pl.DataFrame(table)["card__rows_1d"].null_count() == X["card"].isna().sum()


def test_a_repeated_index_stays_as_it_is():
    X, y = awkward_table(7)
    index = np.arange(len(X)) % 3
    pd.testing.assert_frame_equal(
        HISTORY.add(X.set_axis(index), y), HISTORY.add(X, y).set_axis(index)
    )


def test_a_window_is_elapsed_time_in_any_zone_and_any_spelling():
    # New York's clocks go forward within the table's three days.
    X, y = awkward_table(8)
    expected = added(HISTORY.add(X, y))
    in_new_york = X["at"].dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    for times in (in_new_york, in_new_york.astype(str), X["at"].astype(str)):
        pd.testing.assert_frame_equal(added(HISTORY.add(X.assign(at=times), y)), expected)


def test_a_time_of_plain_numbers_takes_lengths_in_its_own_unit():
    X = pd.DataFrame({"card": 1, "step": [0.1, 0.2, 0.4, 0.5]})
    table = ro.History("card", "step", gap=0.1, windows=[0.3]).add(X, [1, 0, 1, 0])
    # In doubles, 0.4 - 0.1 is a little more than 0.3.
    assert table["card__rows_0p3"].tolist() == [0, 1, 2, 2]
    assert table["card__events_0p3_gap_0p1"].tolist() == [0, 1, 1, 1]


def test_a_windows_edge_is_exact_in_milliseconds_since_1970():
    X = pd.DataFrame({"card": 1, "ms": 1_735_689_600_000 + np.arange(50)})
    assert (ro.History("card", "ms", windows=[3]).add(X)["card__rows_3"][3:] == 3).all()


@pytest.mark.parametrize("past_ids", [["007", "8"], [7.0, 8.0], pd.Categorical([7, 8])])
def test_an_id_matches_the_past_in_another_type(past_ids):
    past = pd.DataFrame({"card": past_ids, "day": 1})
    today = pd.DataFrame({"card": [7, 9], "day": 2})
    table = ro.History("card", "day", windows=[5]).add(today, past=past)
    assert table["card__rows_5"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("labels", "pos_label"),
    [
        (["Fraud", "ok", "ok", "OK", None, "ok"], None),
        ([True, False, False, False, None, False], None),
        (pd.array([1, 0, 0, 0, None, 0], "Int8"), None),
        ([1, -1, -1, -1, np.nan, -1], None),
        (["b", "a", "c", "a", "NA", "b"], "b"),
    ],
)
def test_labels_are_read_as_a_fit_reads_them(labels, pos_label):
    X = pd.DataFrame({"card": 1, "day": range(6)})
    table = ro.History("card", "day", gap=0, windows=[], pos_label=pos_label).add(X, labels)
    assert table["card__event_rate_ever_gap_0"].tolist()[1:] == [1, 1 / 2, 1 / 3, 1 / 4, 1 / 4]


def test_no_rows_no_entities_and_no_labels_are_no_error():
    X, y = awkward_table(9)
    assert HISTORY.add(X[:0], past=(X, y)).columns.equals(HISTORY.add(X, y).columns)
    assert added(HISTORY.add(X.assign(card=None), y)).isna().all(axis=None)
    assert HISTORY.add(X).filter(like="gap").columns.empty


def test_labels_that_were_worked_out_from_an_amount_are_not_that_amount():
    X, _ = awkward_table(9)
    y = X["amount"] > 80
    pd.testing.assert_frame_equal(HISTORY.add(X, y), HISTORY.add(X, y.to_numpy()))


def test_a_past_that_is_absent_old_or_doubled_is_named():
    X, y = awkward_table(9, rows=400)
    is_new = (X["at"] >= "2025-03-10 13:00").to_numpy()
    earlier = X[~is_new], y[~is_new]
    with pytest.warns(UserWarning, match="less than 12 hours and have no past"):
        HISTORY.add(X[is_new], y[is_new])
    with pytest.warns(UserWarning, match="past ends over 1 day before"):
        HISTORY.add(X[is_new].assign(at=X["at"] + 30 * HOUR), past=earlier)
    with pytest.warns(UserWarning, match="counted twice"):
        HISTORY.add(X[is_new], past=(X, y))


def test_the_labels_and_a_fits_time_may_be_named():
    X, y = awkward_table(9)
    pd.testing.assert_frame_equal(added(HISTORY.add(X.assign(y=y), "y")), added(HISTORY.add(X, y)))
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=2000), "day": np.arange(2000) % 9})
    y = X["x"] + np.random.default_rng(1).logistic(size=2000) > 2
    model = ro.DownsampledClassifier(ro.Logistic(), gap=1).fit(X, y, time="day")
    assert X["day"][model.sample_indices_].max() == 7


def test_a_pickled_history_is_the_same():
    assert pickle.loads(pickle.dumps(HISTORY)) == HISTORY


def test_spellings_of_one_length_give_one_name():
    X, y = awkward_table(10)
    history = ro.History(**ARGUMENTS | {"windows": "24h, 300min"}, gap=dt.timedelta(days=0.5))
    pd.testing.assert_frame_equal(history.add(X, y), HISTORY.add(X, y))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: HISTORY.add(X.assign(keep_rate=0.1), y), "is a sample.*sample afterwards"),
        (lambda X, y: HISTORY.add(X, past=(X.assign(keep_rate=0.1), y)), "past is a sample"),
        (lambda X, y: ro.History(**ARGUMENTS).add(X, y), "needs a gap"),
        (lambda X, y: HISTORY.add(HISTORY.add(X, y), y), "columns already"),
        (lambda X, y: HISTORY.add(X.rename(columns={"card": "Card"})), "Did you mean 'Card'"),
        (lambda X, y: HISTORY.add(X.assign(amount=y), pd.Series(y, name="amount")), "own label"),
        (lambda X, y: HISTORY.add(X, np.where(y == 1, 1, np.nan)), "Only events have a label"),
        (lambda X, y: HISTORY.add(X.to_numpy()), "no named columns"),
        (lambda X, y: HISTORY.add(X, y[1:]), "one label per row"),
        (lambda X, y: HISTORY.add(X, ["a", "b"] * 60), "event is unclear"),
        (lambda X, y: HISTORY.add(X.assign(at=1.0)), "plain numbers.*own unit"),
        (lambda X, y: HISTORY.add(X.assign(at=X["at"].shift())), "In X.*every row.*row 1"),
        (lambda X, y: HISTORY.add(X.assign(amount="a lot")), "'amount'.*'a lot'"),
        (lambda X, y: HISTORY.add(X, past=X.assign(at=X["at"].dt.tz_localize("UTC"))), "zone"),
        (lambda X, y: ro.History("card", "at", windows=[7]).add(X), "have no unit"),
        (lambda X, y: ro.History("card", "at", windows=["1m"]), "can't be '1m'"),
        (lambda X, y: ro.History("card", "at", gap=7), "Only some"),
        (lambda X, y: ro.History("card", X["at"]), "names of columns"),
        (lambda X, y: ro.History([], "at"), "needs an entity"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(*awkward_table(11))


@pytest.mark.parametrize("variant", ["ZOË", "Zoe\u0308", "Zoë."])
def test_ids_that_may_be_one_entity_stay_apart_and_are_pointed_out(variant):
    history = ro.History("name", time="day", windows=[9])
    past = pd.DataFrame({"name": ["Zoë", "Ann"], "day": [1, 2]})
    today = pd.DataFrame({"name": [variant, "Ann"], "day": [3, 3]})
    with pytest.warns(UserWarning, match="'name' has ids that differ only in letter case"):
        assert history.add(today, past=past)["name__rows_9"].tolist() == [0, 1]
