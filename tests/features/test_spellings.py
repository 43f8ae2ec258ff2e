"""What the built-in learners make of variants, of dates as numbers, and of marks."""

import datetime as dt
import json
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rareodds as ro
from rareodds._features.spellings import numeric_dates
from rareodds._features.spellings.variants import variant_groups
from rareodds._models.estimators.base import model_of

from helpers import codes, load_table, run

ROWS = 4000


@pytest.fixture(scope="module")
def clean():
    rng = np.random.default_rng(0)
    k = rng.integers(30, size=ROWS)
    day = pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(900, size=ROWS), "D")
    amount = np.where(rng.random(ROWS) < 0.2, np.nan, rng.integers(100, size=ROWS))
    y = rng.random(ROWS) < expit(-4 + k % 3 + (day.day_of_week == 6) + np.isnan(amount))
    shop = [f"{'café' if each % 2 else 'Web'} {each}" for each in k]
    columns = {"shop": shop, "order_date": day, "amount": amount, "is_new": k % 4 == 0}
    return pd.DataFrame(columns | {"y": y.astype(int)})


def fitted(frame, **parameters):
    model = ro.DownsampledClassifier(ro.BoostedTrees(10, **parameters), keep=0.3, random_state=0)
    return model.fit(frame.drop(columns="y"), frame["y"])


def fitted_on_file(frame, file, *flags):
    if file.endswith("csv"):
        frame.to_csv(file, index=False)
    else:
        frame.to_parquet(file)
    result = run("fit", file, "--target", "y", "--keep", "0.3", "--out", "m", *flags)
    return ro.load("m"), result.err


def kinds(model):
    return {feature.name: feature.kind for feature in model_of(model).scoring.schema.features}


def with_variants(frame):
    ways = [str, str, str.upper, "{}.".format, lambda text: unicodedata.normalize("NFD", text)]
    return frame.assign(shop=[ways[row % 5](shop) for row, shop in enumerate(frame["shop"])])


def as_digits(frame):
    return frame.assign(order_date=frame["order_date"].dt.strftime("%Y%m%d").astype(int))


def as_serials(frame):
    return frame.assign(order_date=(frame["order_date"] - pd.Timestamp("1899-12-30")).dt.days)


@pytest.mark.parametrize(
    ("respell", "code"),
    [
        (with_variants, "joined_categories"),
        (as_digits, "read_as_dates"),
        (as_serials, "read_as_dates"),
    ],
)
def test_another_spelling_gives_the_model_of_the_clean_table(clean, respell, code):
    model, other = fitted(clean), respell(clean)
    of_other = fitted(other)
    assert set(codes(of_other.findings_)) - set(codes(model.findings_)) == {code}
    for X in (clean, other):
        np.testing.assert_array_equal(of_other.predict_proba(X), model.predict_proba(clean))
        np.testing.assert_allclose(
            of_other.predict_proba(X[:3].to_dict("records")), model.predict_proba(clean[:3])
        )
    drifts = [
        ro.monitor(of_other, other).features.values(),
        ro.monitor(model, clean).features.values(),
    ]
    assert [column.psi for column in drifts[0]] == [column.psi for column in drifts[1]]


@pytest.mark.parametrize("file", ["t.csv", "t.parquet"])
def test_so_does_a_file_with_all_of_them_and_with_marks(clean, file):
    model, _ = fitted_on_file(clean, file)
    other = with_variants(as_serials(clean)).fillna({"amount": -999})
    of_other, err = fitted_on_file(other, file, "--missing", "-999")
    assert "[serial_dates]" not in err
    p = model.predict_proba(clean)[:, 1]
    np.testing.assert_array_equal(of_other.predict_proba(other)[:, 1], p)
    # JSON may give a boolean as text, in some rows or in all.
    records = other.assign(
        is_new=[str(v) if row % 2 else v for row, v in enumerate(clean["is_new"])]
    )
    Path("t.json").write_text(json.dumps(records.to_dict("records")))
    for scored in (file, "t.json"):
        run("predict", "m", scored, "--columns", "probability", "--out", "p.parquet")
        np.testing.assert_allclose(load_table("p.parquet")["probability"], p)


def test_a_boolean_matches_a_category_that_was_its_text(clean):
    text = clean.assign(is_new=clean["is_new"].map(str))
    model = fitted(text.drop(columns="shop"))
    np.testing.assert_array_equal(model.predict_proba(clean), model.predict_proba(text))


@pytest.mark.parametrize(
    ("name", "spellings", "categories"),
    [
        ("channel", "web web WEB app APP APP", ["APP", "web"]),
        ("sex", "M M m F F f", ["F", "M"]),
        ("brand", "eBay eBay ebay Etsy", ["eBay", "Etsy"]),
        ("grade", "a A b B c", None),
        ("genotype", "AA Aa aa", None),
        ("shop", "x7Kq X7kq aB3z pQ1r", None),
        ("shop_id", "a1 A1 b2", None),
        ("town", " ".join(f"town{number}" for number in range(51)), None),
    ],
)
def test_ids_and_letters_keep_their_case(name, spellings, categories):
    groups = variant_groups(name, pd.Series(spellings.split()).value_counts().to_dict())
    assert (groups and [group[0] for group in groups]) == categories


def test_digits_are_the_dates_of_the_calendar():
    numbers = np.r_[1899_12_00:1901_01_99, 1999_00_00:2001_14_00, 2100_02_27:2100_03_02]

    def by_calendar(number):
        try:
            return dt.datetime(
                number // 10**4, number // 100 % 100, number % 100, tzinfo=dt.UTC
            ).timestamp()
        except ValueError:
            return np.nan

    seconds = numeric_dates.seconds_of_numbers(numbers, numeric_dates.DAY_DIGITS)
    np.testing.assert_array_equal(seconds, list(map(by_calendar, numbers.tolist())))


@pytest.mark.parametrize(
    ("name", "numbers", "storage"),
    [
        ("x", [20200929, np.nan, 0, 99999999], "yyyymmdd"),
        ("x", [20200929093000], "yyyymmddhhmmss"),
        ("x", [20200929, 20200931], None),
        ("x", [20200929, 20200929.5], None),
        ("x", [20200929, 50200929], None),
        ("date", [0, 0], None),
        ("date", [44_000, 7], None),
        *(
            (name, [44_000.5], "serial_days")
            for name in ("Date", "createdAt", "CLM_FROM_DT", "birthdate")
        ),
        *(
            (name, [44_000], None)
            for name in (
                "time",
                "day",
                "days_since_date",
                "sales_to_date",
                "candidate",
                "amount_at_risk",
            )
        ),
    ],
)
def test_numbers_are_dates_only_if_all_of_them_are(name, numbers, storage):
    assert numeric_dates.storage_of_dates(name, np.array(numbers, float)) == storage


@pytest.mark.parametrize(
    "parameters", [{"numeric_features": ["order_date"]}, {"monotonic_cst": {"order_date": 1}}]
)
def test_numbers_that_are_asked_for_stay_numbers(clean, parameters):
    assert kinds(fitted(as_digits(clean), **parameters))["order_date"] == "number"


def test_a_number_outside_the_sample_that_is_no_date_does_not_stop_the_fit():
    # A sample has at least 100,000 spare rows, so it takes far more to leave a row out.
    rng = np.random.default_rng(0)
    day = 2020_01_01 + rng.integers(28, size=400_000)
    y = rng.random(len(day)) < np.where(day % 2, 0.002, 0.0002)
    day[0], y[0] = 2020_13_45, False
    pd.DataFrame({"day": day, "y": y}).to_parquet("t.parquet")
    run("fit", "t.parquet", "--target", "y", "--keep", "0.01", "--out", "m")
    assert kinds(ro.load("m")) == {"day": "datetime"}
