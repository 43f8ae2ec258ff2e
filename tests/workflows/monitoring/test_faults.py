"""A column that is broken is told from one that has drifted, and from one that has not."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import rareodds as ro

from helpers import warnings_of

START = pd.Timestamp("2025-01-01")


def visits(rows, seed, first_day=0, days=90):
    """Return a table whose weather follows the seasons, and whose dates follow the calendar."""
    rng = np.random.default_rng(seed)
    at = START + pd.to_timedelta(first_day * 86400 + rng.integers(days * 86400, size=rows), "s")
    warmth = -np.cos(2 * np.pi * (at.day_of_year.to_numpy() - 20) / 365)
    merchant_shares = 1 / (np.arange(300) + 20.0)
    merchant = rng.choice(300, rows, p=merchant_shares / merchant_shares.sum())
    columns = {
        "merchant": np.char.add("m", merchant.astype(str)),
        "town": np.char.add("t", rng.integers(48, size=rows).astype(str)),
        "shop": rng.choice(["web", "store", "phone"], rows),
        "amount": rng.lognormal(3, 1, rows).round(2),
        "kilos": rng.normal(75, 10, rows).round(),
        "items": rng.poisson(1, rows),
        "born": pd.Timestamp("1945-01-01") + pd.to_timedelta(rng.integers(20000, size=rows), "D"),
        "at": at,
        "date": at.normalize(),
        "month": at.month,
        "celsius": (11 + 12 * warmth + rng.normal(0, 3, rows)).round(),
        "fahrenheit": (52 + 22 * warmth + rng.normal(0, 5, rows)).round(1),
        "daylight": (12 + 4 * warmth).round(1),
    }
    return pd.DataFrame(columns)


def fitted_on(X):
    y = np.random.default_rng(0).random(len(X)) < 0.05
    return ro.DownsampledClassifier(ro.BoostedTrees(2), keep=0.5, random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fitted_on(visits(20_000, 0))


def faults(result):
    return {name: column.fault for name, column in result.features.items() if column.drifted}


def every(step, value):
    return lambda column: column.mask(column.index % step == 0, value)


@pytest.mark.parametrize(
    ("name", "change", "fault", "words"),
    [
        ("merchant", lambda c: c.mask(c.str[1:].astype(int) >= 40, "m200"), "filler", "'m200'"),
        ("merchant", every(6, "m200"), None, "'m200'"),
        ("merchant", every(6, "unheard of"), None, "'unheard of'"),
        ("merchant", lambda c: c.str.upper(), "recoded", "doesn't know"),
        ("town", every(5, "t47"), None, "'t47'"),
        ("shop", lambda c: c.replace("web", "online"), "recoded", "'online'"),
        ("shop", every(10, "kiosk"), None, "'kiosk'"),
        ("born", every(1, pd.Timestamp("1970-01-01")), "filler", "1970-01-01"),
        ("born", every(4, pd.Timestamp("1980-06-15")), "filler", "1980-06-15"),
        ("born", every(1, pd.Timestamp("2025-04-01")), "filler", "2025-04-01"),
        ("date", every(3, pd.Timestamp("2200-12-31")), "filler", "2200-12-31"),
        ("at", every(1, pd.Timestamp("2025-04-02 03:04:05")), "filler", "03:04:05"),
        ("amount", every(3, 20.09), "filler", "filler"),
        ("amount", every(25, -999), "filler", "-999"),
        ("items", every(1, 0), "filler", "the value 0"),
        ("amount", every(2, np.nan), "emptied", "missing in 50%"),
        ("amount", lambda c: c * 100, "unit", "change of unit"),
        ("amount", lambda c: c / 1000, "unit", "change of unit"),
        ("kilos", lambda c: c * 2.2, "unit", "about 2.2 times"),
        ("amount", lambda c: c * 1.8, None, "has drifted"),
    ],
)
def test_a_changed_column_is_named_with_its_fault_if_it_has_one(model, name, change, fault, words):
    X = visits(2000, 1)
    result = ro.monitor(model, X.assign(**{name: change(X[name])}))
    assert faults(result) == {name: fault}
    assert result.features[name].psi > 0.1
    text = str(result.findings[0])
    assert words in text
    assert ("filler" in text, "unit" in text) == (fault == "filler", fault == "unit")


@pytest.mark.parametrize(
    ("factors", "words"),
    [
        ([100], "The numbers of column 'amount' are about 100 times"),
        ([0.001], "The numbers of column 'amount' are about 1/1,000 times"),
        ([1, 100], "About 50% of the numbers of column 'amount' are about 100 times"),
        ([1] + [100] * 9, "About 90% of the numbers of column 'amount' are about 100 times"),
        ([1, 1, 100, 10_000], "Many numbers of column 'amount' are far larger than"),
        (np.geomspace(1, 1000, 20), "Many numbers of column 'amount' are far larger than"),
    ],
)
def test_a_factor_is_named_only_if_it_is_that_of_the_changed_rows(model, factors, words):
    X = visits(500, 1)
    result = ro.monitor(model, X.assign(amount=X["amount"] * np.resize(factors, len(X))))
    assert result.findings[0].message.startswith(words)


def test_a_period_that_is_partly_broken_has_the_true_factor(model):
    X = visits(2000, 1)
    X.loc[1750:, "amount"] *= 100
    message = ro.monitor(model, X, time=X.index // 500).findings[0].message
    assert message.startswith("About 50% of the numbers of column 'amount' are about 100 times")


def test_a_huge_effect_is_written_without_its_digits():
    X = visits(3000, 0)[["kilos"]]
    y = np.random.default_rng(0).random(len(X)) < 0.05 * np.exp((X["kilos"] - 75) / 10)
    model = ro.DownsampledClassifier(ro.Logistic(), keep=0.5, random_state=0).fit(X, y)
    assert ro.monitor(model, X * 3).findings[0].message.endswith("by a factor of over 1,000.")


def test_the_text_says_what_its_tables_leave_out(model):
    X = visits(900, 1)
    text = repr(ro.monitor(model, X, time=X.index % 9))
    assert "the latest 8 of 9 periods" in text and "the first 8 of 13 columns" in text
    assert "the latest 8" not in repr(ro.monitor(model, X, time=X.index % 8))


@pytest.mark.parametrize(("broken", "words"), [(1, "in 1 period,"), (2, "in 2 periods,")])
def test_periods_are_counted_in_the_singular_or_the_plural(model, broken, words):
    X, period = visits(6000, 1), np.arange(6000) // 300
    X.loc[period < broken, "amount"] *= 2
    assert words in " ".join(each.message for each in ro.monitor(model, X, time=period).findings)


@pytest.mark.parametrize(("trained", "later"), [(0, 180), (160, 350)], ids=["summer", "winter"])
def test_another_season_is_one_warning_with_no_word_of_units_or_fillers(model, trained, later):
    if trained:
        model = fitted_on(visits(10_000, 0, trained))
    result = ro.monitor(model, visits(5000, 1, later, days=30), time="at")
    assert faults(result) == dict.fromkeys(["month", "celsius", "fahrenheit", "daylight"])
    assert warnings_of(result) == ["inputs_moved"]
    assert "4 columns have drifted with no sign of a fault" in result.findings[0].message


@pytest.mark.parametrize(("first_day", "days"), [(30, 1), (90, 1), (400, 3)])
def test_dates_that_move_on_with_the_calendar_are_no_drift(model, first_day, days):
    result = ro.monitor(model, visits(1000, 1, first_day, days), time="at", per="day")
    assert [result.features[name].drifted_in for name in ("at", "date", "born")] == [(), (), ()]


def test_a_filler_in_the_latest_period_alone_is_found(model):
    X = visits(10_000, 1)
    period = X.index // 200
    born = X["born"].mask(period == period.max(), pd.Timestamp("1970-01-01"))
    assert faults(ro.monitor(model, X.assign(born=born), time=period)) == {"born": "filler"}


def test_fresh_rows_raise_no_false_alarm(model):
    for seed in range(1, 11):
        X = visits(100 * seed, seed)
        assert faults(ro.monitor(model, X, time=X.index % 3)) == {}


def test_summer_time_is_no_drift_and_another_zone_is():
    X = visits(5000, 0)[["date", "amount"]]
    office_hours = pd.to_timedelta(9 + X.index % 8, "h")
    model = fitted_on(X.assign(date=X["date"] + office_hours))
    for hours, drifted in ((1, {}), (5, {"date": None})):
        moved = X["date"] + office_hours + pd.Timedelta(days=100, hours=hours)
        assert faults(ro.monitor(model, X.assign(date=moved))) == drifted


def test_the_effect_of_a_filler_is_the_change_in_log_odds():
    X = visits(10_000, 0)[["born", "amount"]]
    y = np.random.default_rng(0).random(len(X)) < 0.02 * np.exp((X["born"].dt.year - 1945) / 25)
    model = ro.DownsampledClassifier(ro.Logistic(), random_state=0).fit(X, y)
    filled = X.assign(born=pd.Timestamp("1970-01-01"))
    change = logit(model.predict_proba(filled)[:, 1]) - logit(model.predict_proba(X)[:, 1])
    effect = ro.monitor(model, filled).features["born"].score_effect
    assert effect == pytest.approx(np.abs(change).mean(), rel=0.15)


def test_a_stub_of_a_week_proves_only_a_plain_fault(model):
    # The 6th of January is a Monday, so the last of these days is a week of its own.
    X = visits(4400, 1, first_day=5, days=22)
    in_stub = X["at"] >= "2025-01-27"
    patchy = X.assign(kilos=X["kilos"].mask(in_stub & (X.index % 4 == 0)))
    assert ro.monitor(model, patchy, time=X["at"]).features["kilos"].fault is None
    empty = X.assign(kilos=X["kilos"].mask(in_stub))
    assert faults(ro.monitor(model, empty, time=X["at"]))["kilos"] == "emptied"


def test_a_fault_has_its_own_date_and_not_that_of_earlier_drift(model):
    X, week = visits(4000, 1), np.arange(4000) // 1000
    X["kilos"] = (X["kilos"] + 15).mask(week >= 2)
    message = ro.monitor(model, X, time=week).findings[0].message
    assert "'kilos' is missing" in message and "It began in period 2." in message
