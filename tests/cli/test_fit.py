"""The numbers of ``rareodds fit``, against tables whose odds are known by hand."""

import numpy as np
import pandas as pd
import pytest

import rareodds as ro

from helpers import run, simulate, simulate_ads, weighted_groups

pytestmark = pytest.mark.usefixtures("blank_figures")


def odds_of_both_groups(*flags):
    result = run("fit", "t.csv", "--target", "y", "--keep", 0.5, *flags, "--out", "m", "--json")
    p = ro.load("m").predict_proba([[0.0], [1.0]])
    return p[:, 1] / p[:, 0], result.json


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--drop sample_weight,keep_rate", [0.1, 0.1]),
        ("--weight sample_weight --drop keep_rate", [1 / 15, 1 / 15]),
        ("--keep-rate 0.2 --drop sample_weight,keep_rate", [0.02, 0.02]),
        ("--keep-rate keep_rate --drop sample_weight", [0.015, 0.075]),
        ("--keep-rate x:0.0=0.15,1.0=0.75 --drop sample_weight,keep_rate", [0.015, 0.075]),
        ("--keep-rate keep_rate --weight sample_weight", [0.01, 0.05]),
    ],
)
def test_weights_and_keep_rates_move_the_odds_as_by_hand(flags, expected):
    weighted_groups().to_csv("t.csv", index=False)
    odds, result = odds_of_both_groups(*flags.split())
    assert odds == pytest.approx(expected, rel=0.08)
    assert (result["rows"], result["train_rows"]) == (8800, 4800)


def test_until_leaves_out_the_rows_whose_labels_have_not_arrived():
    number = np.arange(12_000)
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(number // 200, "D")
    # Each day has 1 event in 20 for one group and 1 in 5 for the other, but none from February on.
    y = (number // 2 % np.where(number % 2, 5, 20) == 0) & (days < "2025-02-01")
    pd.DataFrame({"x": number % 2, "day": days, "y": y}).to_csv("t.csv", index=False)
    odds, result = odds_of_both_groups("--time", "day", "--until", "2025-02-01")
    assert odds == pytest.approx([1 / 19, 1 / 4], rel=0.1)
    assert result["rows"] == 31 * 200


def test_a_fit_from_a_file_knows_the_values_of_the_rows_that_it_discards():
    X, y, _ = simulate_ads(40_000, 0, intercept=-4)
    X["shop"] = np.where(np.arange(len(y)) < 40, np.arange(len(y)).astype(str), "usual")
    X.assign(y=y).to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--keep", 0.05, "--categorical", "shop", "--out", "m")
    assert "warning" not in run("predict", "m", "t.csv", "--out", "p.csv").err
    np.testing.assert_allclose(
        pd.read_csv("p.csv")["probability"], ro.load("m").predict_proba(X)[:, 1]
    )
    assert "1,000 of ad" in " ".join(run("info", "m").out.split())


def test_a_test_file_can_have_its_own_keep_rate():
    for name, seed in (("all.csv", 0), ("test.csv", 1)):
        X, y, _ = simulate(30_000, seed, -4)
        pd.DataFrame(X[:, :3], columns=list("abc")).assign(y=y).to_csv(name, index=False)
    run("sample", "all.csv", "--target", "y", "--keep", 0.1, "--out", "t.csv")
    flags = "--target y --keep-rate keep_rate --test test.csv --test-keep-rate 1 --skip-full --json"
    result = run("study", "t.csv", *flags.split()).json
    assert result["variants"]["informed"]["predicted_over_observed"] == pytest.approx(1, abs=0.12)


def test_predicts_own_output_is_judged_as_flagged_and_a_wrong_level_is_called_drift():
    X, y, _ = simulate(20_000, 0, -4)
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(y=y)
    frame.to_csv("t.csv", index=False)
    frame.assign(a=frame["a"] + 1).to_csv("later.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--out", "m")
    flagged = run("predict", "m", "later.csv", "--out", "p.csv", "--json").json["flagged"]
    result = run("evaluate", "p.csv", "--target", "y", "--score", "probability", "--json")
    assert result.json["decision"]["tp"] + result.json["decision"]["fp"] == flagged
    assert "drift" in result.err
    assert "judged as the column 'flagged'" in result.err
    assert "trained-keep-rate" not in result.err
