"""Titles: the user's own names for the columns, in Python and from a file."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._workflows.explanation import odds_ratios, rate_ratios
from rareodds._workflows.explanation.titles import term_title, title_of

from helpers import RELEASED, run, simulate_policies, simulate_shops

TITLES = {"amount": "Größe", "trust": "R07", "shop": "R07"}


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    """A model, some rows, and a folder that has both as files."""
    X, y, _ = simulate_shops(3000, 0, odds=5)
    X = X.drop(columns="at")
    model, folder = ro.Logistic().fit(X, y), tmp_path_factory.mktemp("titles")
    ro.save(model, folder / "m")
    X[:200].to_csv(folder / "rows.csv", index=False)
    return model, X[:200], folder


def predict(folder, *flags, code=0):
    return run("predict", folder / "m", folder / "rows.csv", *flags, code=code)


def test_columns_that_share_a_title_are_ranked_by_their_sum(shops):
    model, X, _ = shops
    plain = ro.explain(model, X)
    parts = pd.DataFrame(plain.values, columns=plain.feature_names)
    sums = parts.rename(columns=TITLES).T.groupby(level=0).sum().T
    titled = ro.explain(model, X, titles=TITLES)
    np.testing.assert_array_equal(titled.values, plain.values)

    for row, reasons in enumerate(titled.reasons(2)):
        expected = sums.iloc[row].nlargest(2).loc[lambda part: part >= 0.005]
        assert [reason.title or reason.column for reason in reasons] == list(expected.index)
        assert [reason.contribution for reason in reasons] == pytest.approx(list(expected))
        for reason in (each for each in reasons if each.title == "R07"):
            larger_first = parts.loc[row, ["trust", "shop"]].nlargest(2).index
            assert [reason.column, *reason.other_columns] == list(larger_first)
    # The rows include some where the sum changes the first reason.
    assert (parts.idxmax(axis=1).replace(TITLES) != sums.idxmax(axis=1)).any()


def test_a_reason_gives_a_value_only_for_a_single_column(shops):
    record = {"amount": 900, "trust": 3, "noise": 0, "shop": "web"}

    def statements(titles):
        explanation = pickle.loads(pickle.dumps(ro.explain(shops[0], record, titles=titles)))
        return {str(reason).partition(" (")[0] for reason in explanation.reasons(2)[0]}

    assert statements(TITLES) == {"Größe: 900", "R07"}
    assert statements({"amount": 12}) == {"12: 900", "trust is 3"}
    assert statements({"shop": "trust"}) == {"amount is 900", "trust"}


@pytest.mark.parametrize(
    ("titles", "message"),
    [
        ({"amont": "A"}, "no column 'amont' in the model.*Did you mean 'amount'"),
        ({"amount": " "}, "title of 'amount' can't be ' '"),
        ({"amount": None}, "title of 'amount' can't be None"),
        ("titles.csv", "can't be a str.*Give a mapping"),
    ],
)
def test_a_bad_mapping_is_refused(shops, titles, message):
    with pytest.raises(ValueError, match=message):
        ro.explain(shops[0], shops[1], titles=titles)


@pytest.mark.parametrize("name", ["comma.csv", "excel.csv", "titles.xlsx"])
def test_a_file_gives_the_reasons_of_the_mapping(shops, name):
    model, X, folder = shops
    rows = [("Amount ", "Größe"), ("trust", "R07"), ("shop", "R07"), ("shop", "R07"), ("noise", "")]
    table = pd.DataFrame(rows, columns=["Column", "Title"]).assign(note="any")
    if name == "titles.xlsx":
        table.to_excel(name, index=False, engine="xlsxwriter")
    elif name == "excel.csv":
        table.to_csv(name, index=False, sep=";", encoding="utf-8-sig", lineterminator="\r\n")
    else:
        table.to_csv(name, index=False)
    predict(folder, "--reasons", 9, "--titles", name, "--contributions", "--out", "p.csv")

    written = pd.read_csv("p.csv")
    assert "contribution_trust" in written
    reasons = written.filter(like="reason_")
    assert list(reasons) == ["reason_1", "reason_2", "reason_3"]
    expected = ro.explain(model, X, titles=TITLES).reasons(9)
    assert [list(row.dropna()) for _, row in reasons.iterrows()] == [
        list(map(str, each)) for each in expected
    ]


def test_a_title_stays_text(shops):
    Path("t.csv").write_text("column,title\namount,007\ntrust,=1+1\nshop,NA\n")
    predict(shops[2], "--reasons", 1, "--titles", "t.csv", "--out", "p.csv")
    starts = set(pd.read_csv("p.csv")["reason_1"].dropna().str.partition(":")[0])
    assert {"007", "'=1+1", "NA"} <= starts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("column,title\namont,A\n", "Did you mean 'amount'?"),
        ("column,title\namount,A\nAMOUNT,B\n", "two titles, 'A' and 'B'"),
        ("amount,A\ntrust,B\n", "Start it with the line: column,title"),
        ("column,title\namount,A\n,B\n", "'B' in t.csv has no column"),
        ("column,title\namount,\n", "holds no titles"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(shops, content, message):
    Path("t.csv").write_text(content)
    refused = predict(shops[2], "--reasons", 1, "--titles", "t.csv", "--out", "p.csv", code=2)
    assert message in refused.err and not Path("p.csv").exists()


def test_titles_are_neither_ignored_nor_overwritten(shops):
    folder, content = shops[2], "column,title\namount,A\n"
    Path("t.csv").write_text(content)
    assert "Add --reasons" in predict(folder, "--titles", "t.csv", "--out", "p.csv", code=2).err
    predict(folder, "--reasons", 1, "--titles", "t.csv", "--out", "t.csv", code=2)
    assert Path("t.csv").read_text() == content
    calibrator = RELEASED / "format-1-calibrator.rareodds"
    refused = run("predict", calibrator, "t.csv", "--titles", "t.csv", "--out", "p.csv", code=2)
    assert "no columns of its own" in refused.err


def test_a_count_model_takes_titles_too():
    X, claims, _ = simulate_policies(2000, 0, level=5)
    model = ro.Poisson().fit(X, claims, exposure="years")
    ro.save(model, "m")
    Path("rows.csv").write_text("age,power,zone\n18,3,city\n")
    Path("t.csv").write_text("column,title\nage,Driver and car\npower,Driver and car\n")
    run("predict", "m", "rows.csv", "--reasons", 1, "--titles", "t.csv", "--out", "p.csv")
    reason = pd.read_csv("p.csv")["reason_1"][0]
    assert reason.startswith("Driver and car (") and reason.endswith(" times the rate)")

    ratios, titles = ro.rate_ratios(model), {"zone": "Area"}
    assert "Area = city" in [line[0] for line in rate_ratios.overview(ratios, titles)[1]]
    assert "Area is town" in rate_ratios.base_rate_in_words(ratios, titles)


def test_a_page_tells_apart_the_columns_that_share_a_title(shops):
    names = [title_of(name, TITLES) for name in shops[1]]
    assert names == ["Größe", "R07 (trust)", "noise", "R07 (shop)"]
    terms = [line[0] for line in odds_ratios.overview(ro.odds_ratios(shops[0]), TITLES)[1]]
    assert {"Größe", "R07 (shop) = app", "noise is missing"} <= set(terms)
    assert term_title("hour of hour = 03:00", "hour", {"hour": "Paid"}) == "hour of Paid = 03:00"
