"""The numbers of ``rareodds fit``, against tables whose odds are known by hand."""

import numpy as np
import pandas as pd
import pytest

import rareodds as ro

from helpers import run, weighted_groups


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
