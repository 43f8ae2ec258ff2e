"""Which rows are mature, and how the others are counted."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rareodds._core.pending import PendingCounts, read_mature_rows
from rareodds._core.time.moments import gap_text, read_duration

LABELS = [0, 1, 0, 0, 1, None, 0, 1]


@pytest.mark.parametrize("series", [list, pd.Series, pl.Series, lambda y: np.array(y, float)])
def test_a_label_of_exactly_one_gap_is_known_and_all_younger_rows_are_counted(series):
    mature = read_mature_rows(
        series(LABELS), time=np.arange(8), gap=3, as_of=6, sample_weight=[1, 2, 3, 4] + [None] * 4
    )
    assert mature.positions.tolist() == [0, 1, 2, 3]
    assert (mature.rows.y.tolist(), mature.rows.weight.tolist()) == ([0, 1, 0, 0], [1, 2, 3, 4])
    assert mature.pending == PendingCounts(
        rows=4, events=2, negatives=1, unlabelled=1, after_as_of=1
    )
    assert (
        "2 events, 1 with no event so far, and 1 with an empty outcome"
        in mature.findings[0].message
    )


def test_rounding_makes_no_label_of_exactly_one_gap_pending():
    assert 0.3 - 0.1 < 0.2
    mature = read_mature_rows([0, 1, 0], time=[0.1, 0.2, 0.3], gap=0.1, as_of=None)
    assert mature.positions.tolist() == [0, 1]


def test_the_latest_time_is_the_default_and_reaches_no_page():
    mature = read_mature_rows(LABELS, time=np.arange(8) + 0.125, gap=3, as_of=None)
    assert mature.positions.tolist() == [0, 1, 2, 3, 4]
    assert ".125" not in str(mature.findings[0].to_dict())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"as_of": 7, "gap": None}, "no gap, so"),
        ({"as_of": 7, "time": None}, "no time, so"),
        ({"time": None}, "no time to measure"),
        ({"gap": 8}, "No row is left.*gap of 8.*as_of"),
        ({"gap": 7}, "one class only.*gap of 7.*as_of"),
        ({"as_of": "soon"}, "outcomes were read can't be 'soon'"),
        ({"time": [9, 1, 2, 3, 4, 5, 6, 7]}, "1 label empty.*in row 6"),
        ({"groups": [1, 2]}, "2 values for 8 rows"),
    ],
)
def test_mistakes_are_named(arguments, message):
    arguments = {"time": np.arange(8), "gap": 3, "as_of": None} | arguments
    with pytest.raises(ValueError, match=message):
        read_mature_rows(LABELS, **arguments)


@pytest.mark.parametrize("seconds", [3600, 90, 21 * 86_400, 0.5, 123_456_789])
def test_a_remembered_gap_is_not_rounded(seconds):
    assert read_duration(gap_text(dt.timedelta(seconds=seconds)), dated=True) == seconds
