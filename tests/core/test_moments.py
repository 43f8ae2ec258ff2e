"""Times as text, and single points in time."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rareodds._core.time.date_styles import DateStyle
from rareodds._core.time.moments import TimeScale, read_moment, read_time, read_time_and_scale

TIMES = pd.date_range("2023-03-30 22:30", periods=40, freq="13h")
SECONDS = [time.timestamp() for time in TIMES]


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%d%b%Y:%H:%M:%S",
        " %Y-%m-%dT%H:%M:%SZ",
        "%Y%m%dT%H%M%S",
    ],
)
def test_text_is_read_in_the_spellings_of_files(spelling):
    texts = list(TIMES.strftime(spelling))
    for series in (list, np.array, pd.Series, pl.Series, pa.array):
        seconds, dated = read_time(series(texts), len(texts))
        assert dated and seconds.tolist() == SECONDS


def test_text_that_shows_no_order_is_refused_unless_training_showed_one():
    texts = ["01/02/2025", "03/02/2025"]
    with pytest.raises(ValueError, match=r"'01/02/2025'.*day or the month.*dayfirst"):
        read_time(texts, 2)
    seconds, _ = read_time_and_scale(texts, 2, usual_style=DateStyle("dmy"))
    assert np.diff(seconds) == 2 * 86_400
    assert np.diff(read_time(["01.02.2025", "03.02.2025"], 2)[0]) == 2 * 86_400


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("soon", "row 2 has 'soon'"),
        ("04/28/2023", "row 2 has '04/28/2023'"),
        (None, "row 2 is empty"),
        (np.nan, "row 2 is empty"),
        (" ", "row 2 is empty"),
    ],
)
def test_a_cell_that_is_no_date_is_named(cell, message):
    with pytest.raises(ValueError, match=message):
        read_time(np.array(["28/04/2023", cell], object), 2)


def test_a_moment_is_read_in_the_columns_zone_and_order():
    scale = TimeScale(True, "America/New_York", "dmy")
    midnight = pd.Timestamp("2025-07-01", tz="America/New_York")
    spellings = (
        "01/07/2025",
        "2025-07-01",
        "2025-07-01T04:00Z",
        dt.date(2025, 7, 1),
        np.datetime64("2025-07-01T00:00:00", "ns"),
        midnight.tz_convert("Asia/Tokyo"),
    )
    assert {read_moment(value, scale, "as_of") for value in spellings} == {midnight.timestamp()}
    with pytest.raises(ValueError, match="year first"):
        read_moment("01/07/2025", TimeScale(True), "as_of")
