"""Dates as text and as digits: their spellings, their centuries, and what only looks like them."""

import datetime as dt
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rareodds as ro
from rareodds._core.time import centuries, dates
from rareodds._core.time.date_spellings import DAY_SPELLINGS, MONTH_SPELLINGS
from rareodds._core.time.date_styles import DateStyle
from rareodds._core.time.moments import TimeScale, read_moment, read_time, seconds_of
from rareodds._files.options import ReadOptions, Roles, SpellingConventions
from rareodds._files.roles.role_columns import RoleColumns
from rareodds._files.table import open_table
from rareodds._migrations.model_files import upgrade_manifest
from rareodds._support.errors import InputError

from helpers import ROOT, load_table, run


def seconds_in_a_column(text, style):
    times, _ = dates.parse(pa.array([text.strip()]), style)
    return times.to_numpy(zero_copy_only=False).astype("datetime64[s]").astype("int64")[0]


@pytest.fixture(autouse=True)
def _in_2026(monkeypatch, tmp_path):
    monkeypatch.setattr(centuries, "this_year", lambda: 2026)
    monkeypatch.chdir(tmp_path)


def read(cells, name="d", **options):
    pd.DataFrame({name: cells, "n": 1}).to_csv("t.csv", index=False)
    return load_table("t.csv", header=True, **options)[name].to_pylist()


def spellings_in_manual():
    section = (ROOT / "docs" / "files.md").read_text().split("### Dates\n")[1].split("###")[0]
    rows = [line for line in section.splitlines() if line.startswith("| a ")]
    meanings = ["2025-01-31", "2025-01-31", "2025-01-01", "2025-01-31 09:30"]
    return {
        text: pd.Timestamp(meaning)
        for row, meaning in zip(rows, meanings, strict=True)
        for text in re.findall("`(.+?)`", row)
    }


def test_the_manual_gives_every_spelling_of_the_table():
    for example, pattern in (DAY_SPELLINGS | MONTH_SPELLINGS).items():
        assert example in spellings_in_manual()
        assert re.fullmatch(pattern, example.lower())


def test_files_python_and_flags_read_the_manuals_spellings_alike():
    for text, moment in spellings_in_manual().items():
        style = DateStyle("mdy" if text.startswith("1/31") else "dmy", 2030)
        readings = (
            read_time([text], 1)[0][0],
            read_moment(text, TimeScale(dated=True), "--as-of"),
            style.seconds_of(text),
            seconds_in_a_column(text, style),
        )
        assert set(readings) == {moment.timestamp()}, text
        (cell,) = read([text])
        assert cell == int(text) if text.isdigit() else pd.Timestamp(cell) == moment


def test_a_single_text_is_not_guessed_at():
    assert np.isnan([seconds_of("01/02/2025"), seconds_of("07-Apr-52"), seconds_of("soon")]).all()
    assert seconds_of("1970-01-01T01+01:00") == 0


@pytest.mark.parametrize(
    "cells",
    [
        ["10-19", "20-29"],
        ["2010-11", "2011-12"],
        ["2009-10", "2010-11", "2011-12", "2012-13"],
        [f"2021-{number:02}" for number in range(1, 16)],
        ["1.2.10", "1.3.11"],
        ["5.1.2600", "6.1.7601", "6.3.9600"],
        ["1/1000", "5/1000"],
        ["12-Jun", "13-Jun"],
        ["Jun 12", "Jul 12"],
        ["Jun-12", "Jun-13", "Jun-14"],
        list(pd.date_range("2025-01-01", "2025-12-31").strftime("%b-%d")),
        ["Jan-31 09:30"],
    ],
)
def test_what_only_looks_like_months_stays_text(cells):
    assert read(cells) == cells
    with open_table("t.csv", ReadOptions(header=True)) as table:
        table.types.mark_as_features(["d"])
        assert table.types.kind("d") == "text"


@pytest.mark.parametrize("spelling", ["%Y-%m", "%m/%Y", "%m.%Y", "%b-%y", "%B %Y", "%YM%m"])
def test_a_month_is_its_first_day(spelling):
    months = pd.date_range("2007-06-01", "2018-12-01", freq="MS")
    assert read(months.strftime(spelling)) == list(months.date)


def in_two_digits(years):
    return [f"17-Apr-{year % 100:02}" for year in years]


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("d", range(1935, 1995)),
        ("d", range(1920, 2009)),
        ("d", range(1930, 2027)),
        ("d", range(2024, 2032)),
        ("d", [1935, 1994]),
        ("d", [1970, 2025, 2026]),
        ("DateOfBirth", range(1925, 1936)),
        ("maturity_date", range(2030, 2056)),
        ("maturity_date", range(2027, 2067)),
        ("lease_end", range(2020, 2071)),
        ("expired_on", range(1985, 1999)),
        ("bday", range(1928, 1936)),
        ("CUSTDOB", range(1928, 1936)),
    ],
)
def test_the_century_follows_from_the_column_and_today(name, years):
    expected = [dt.date(year, 4, 17) for year in years]
    assert read(in_two_digits(years), name) == expected
    seconds, _ = read_time(pd.Series(in_two_digits(years), name=name), len(years))
    assert list(pd.to_datetime(seconds, unit="s").date) == expected


@pytest.mark.parametrize("century", [1900, 2000])
def test_four_digit_years_tell_the_century_of_the_others(century):
    days = read([f"4/17/{century + 28}", "4/17/40", "4/17/52"])
    assert [day.year - century for day in days] == [28, 40, 52]


def test_an_unclear_century_is_refused_with_the_flag_that_settles_it():
    cells = in_two_digits([30, 42, 55])
    with pytest.raises(InputError, match=r"century.*1955 or in 2055.*d=2026.*d=2055"):
        read(cells)
    with pytest.raises(InputError, match="century"):
        read_time(cells, 3)
    with pytest.raises(InputError, match="century"):
        read(in_two_digits(range(100)))
    assert read(cells, latest_year=["2026"])[2].year == 1955
    assert read(cells, latest_year=["2026", "D=2055"])[2].year == 2055
    with pytest.raises(InputError, match="four digits"):
        read(cells, latest_year=["30"])
    with pytest.raises(InputError, match="no column 'e'"):
        read(cells, latest_year=["e=2030"])


def test_a_model_keeps_each_columns_order_and_century(monkeypatch):
    rng = np.random.default_rng(0)
    born = pd.Timestamp("1935-01-01") + pd.to_timedelta(rng.integers(0, 21_900, 600), unit="D")
    paid = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 1000, 600), unit="D")
    columns = {"a": born.strftime("%m/%d/%y"), "b": paid.strftime("%d/%m/%y")}
    pd.DataFrame({**columns, "y": rng.random(600) < 0.2}).to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--model", "logistic", "--out", "m")

    monkeypatch.setattr(centuries, "this_year", lambda: 2140)
    Path("new.csv").write_text("a,b\n04/07/28,04/07/28\n")
    run("predict", "m", "new.csv", "--out", "p.parquet")
    (row,) = load_table("p.parquet").to_pylist()
    assert (str(row["a"])[:10], str(row["b"])[:10]) == ("1928-04-07", "2028-07-04")


def test_a_model_of_an_earlier_release_keeps_its_centuries():
    manifest = {"format_version": 2, "kind": "Calibrator", "source": {}}
    upgrade_manifest(manifest)
    Path("t.csv").write_text("born,n\n07-Apr-52,1\n07-Apr-69,1\n")
    with open_table("t.csv") as table:
        table.types.conventions = SpellingConventions.from_origin(manifest["source"])
        (batch,) = table.batches(["born"])
    assert [day.year for day in batch.typed["born"].to_pylist()] == [2052, 1969]


@pytest.mark.parametrize("file", ["t.csv", "t.parquet"])
@pytest.mark.parametrize(("last", "dated"), [(20210301, True), (20210229, False), (7, False)])
def test_times_are_dates_only_if_every_number_is_one(file, last, dated):
    table = pd.DataFrame({"t": [20200229, 20200930, 20201001, last], "x": 1})
    table.to_csv("t.csv", index=False)
    table.to_parquet("t.parquet")
    expected = list(table["t"])
    if dated:
        expected = [pd.Timestamp(str(number)).timestamp() for number in expected]
    for values in (table["t"], table["t"].astype(float), table["t"].to_numpy(), list(table["t"])):
        assert list(read_time(values, 4)[0]) == expected
    with open_table(file, ReadOptions(batch_rows=2)) as opened:
        columns = RoleColumns(opened, Roles("", time="t"))
        times = [time for batch in opened.batches(["t"]) for time in columns.times_of(batch)]
        assert (times, columns.scale.dated) == (expected, dated)


def test_a_history_counts_days_across_the_end_of_a_month():
    table = pd.DataFrame({"card": 1, "t": [20200901, 20200930, 20201001]})
    table.to_csv("t.csv", index=False)
    run("history", "t.csv", "--by", "card", "--time", "t", "--windows", "7d", "--out", "h.csv")
    history = ro.History(by=["card"], time="t", windows=["7d"])
    expected = history.add(table.assign(t=pd.to_datetime(table["t"].astype(str)))).drop(columns="t")
    for result in (history.add(table), pd.read_csv("h.csv")):
        pd.testing.assert_frame_equal(result.drop(columns="t"), expected, check_dtype=False)


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d"])
@pytest.mark.parametrize("start", ["2024-03-10", "2023-12-28", "2022-01-01"])
def test_a_year_that_may_come_first_is_not_taken_for_the_day(spelling, start):
    days = pd.date_range(start, "2024-03-20")
    cells = list(days.strftime(spelling))
    with pytest.raises(InputError, match=r"year comes first or last.*--date-order ymd"):
        read(cells)
    with pytest.raises(InputError, match="year comes first or last"):
        read_time(cells, len(cells))
    assert read(cells, date_order="ymd") == list(days.date)
    assert read(cells[-1:], date_order="ymd") == [dt.date(2024, 3, 20)]


@pytest.mark.parametrize("step", ["ME", "YE", "11D"])
def test_the_year_of_monthly_and_yearly_dates_comes_last(step):
    days = pd.date_range("2001-01-01", "2025-12-31", freq=step)
    assert read(days.strftime("%d/%m/%y")) == list(days.date)


def test_a_model_keeps_a_year_that_comes_first():
    days = pd.date_range("2024-01-01", periods=300).strftime("%y/%m/%d")
    pd.DataFrame({"d": days, "y": np.arange(300) % 5 == 0}).to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--model", "logistic", "--date-order", "ymd", "--out", "m")
    Path("new.csv").write_text("d,n\n24/11/05,1\n")
    run("predict", "m", "new.csv", "--out", "p.parquet")
    assert str(load_table("p.parquet")["d"][0])[:10] == "2024-11-05"


@pytest.mark.parametrize("cells", [["10.2025", "11.1999"], ["03.2025", "03.5000"]])
def test_decimals_that_look_like_months_stay_numbers(cells):
    assert read(cells) == list(map(float, cells))
