"""`rareodds history` writes what `History` gives, by either route and from any spelling."""

import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from history_reference import assert_same_history, awkward_table, by_brute_force

from helpers import run

FLAGS = [
    *("--by", "card", "--by", "card+shop", "--time", "at", "--amount", "amount"),
    *("--windows", "5h,1d", "--target", "y", "--gap", "3h"),
]
BY_CARD = ["--by", "card", "--time", "day", "--windows", "9"]
# This leaves room for pieces of about 20 rows, which is far fewer than the largest entity has.
LITTLE_MEMORY = ["--memory", "60KB"]
both_routes = pytest.mark.parametrize("route", [[], ["--memory", "1KB"]], ids=["memory", "disk"])


@pytest.fixture(autouse=True)
def temporary_folder(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def history_of(text, *flags, code=0):
    """Write a CSV file, and return its history by card, or else the error."""
    Path("rows.csv").write_text(text, encoding="utf-8")
    result = run("history", "rows.csv", *BY_CARD, *flags, "--out", "out.csv", code=code)
    return result.err if code else pd.read_csv("out.csv").fillna(-1)


def test_both_routes_write_the_same_file_with_the_loops_columns(temporary_folder, monkeypatch):
    monkeypatch.setattr("rareodds._commands.history.command.batch_rows", lambda width: 50)
    X, y = awkward_table(seed=4)
    X.assign(y=y).to_csv("rows.csv", index=False)
    in_memory = run("history", "rows.csv", *FLAGS, "--out", "memory.csv", "--json").json
    on_disk_flags = [*LITTLE_MEMORY, "--batch-rows", 17, "--out", "disk.csv", "--json"]
    on_disk = run("history", "rows.csv", *FLAGS, *on_disk_flags).json

    assert on_disk == in_memory | {"on_disk": True} != in_memory
    assert (in_memory["rows"], in_memory["events"]) == (len(X), (y == 1).sum())
    assert in_memory["missing_ids"] == X[["card", "shop"]].isna().sum().to_dict()
    assert Path("disk.csv").read_bytes() == Path("memory.csv").read_bytes()
    assert_same_history(pd.read_csv("disk.csv"), by_brute_force(X, y, gap_hours=3))
    given, written = (Path(name).read_text().splitlines() for name in ("rows.csv", "disk.csv"))
    assert all(new.startswith(f"{old},") for old, new in zip(given, written, strict=True))
    assert not list(temporary_folder.iterdir())


@pytest.mark.parametrize("route", [[], LITTLE_MEMORY], ids=["memory", "disk"])
def test_new_rows_without_labels_get_what_one_pass_would_give(route):
    X, y = awkward_table(seed=5)
    is_new = (X["at"] > X["at"].quantile(0.7)).to_numpy()
    y[is_new] = np.nan
    words = np.where(np.isnan(y), None, np.where(y == 1, "Fraud", "fine"))
    X.assign(y=words)[~is_new].to_parquet("past.parquet")
    new = X[is_new].astype({"shop": "Int64"}).rename(columns={"at": "AT"})
    new.to_csv("new.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")

    flags = [*FLAGS, *route, "--positive", "fraud", "--past", "past.parquet"]
    printed = run("history", "new.csv", *flags, "--out", "out.parquet").out
    written = pd.read_parquet("out.parquet").rename(columns=str.lower)
    assert_same_history(written, by_brute_force(X, y, gap_hours=3)[is_new])
    assert "The event's label is 'Fraud'" in printed
    assert "Next: rareodds predict" in printed


@both_routes
@pytest.mark.parametrize(
    ("ids", "earlier_rows"),
    [
        (["7", "007", " 7 ", ""], [0, 0, 1, -1]),
        (["7", "NA", "7.0", "7"], [0, -1, 1, 2]),
        (["9007199254740992.0", "9007199254740993.0", "", "9007199254740993.0"], [0, 0, -1, 1]),
        (["1" * 25, "1" * 24 + "2", "1" * 25, "1"], [0, 0, 1, 0]),
        (["", "", "", ""], [-1, -1, -1, -1]),
    ],
)
def test_ids_are_told_apart_as_they_are_written(ids, earlier_rows, route):
    lines = [f"{card},{day}" for day, card in enumerate(ids)]
    written = history_of("\n".join(["card,day", *lines]), *route)
    assert written["card__rows_9"].tolist() == earlier_rows


def test_a_late_id_of_another_type_makes_all_ids_text():
    written = history_of("card,day\n7,1\n7,2\n07,3\n7,4\n", "--batch-rows", 1, "--memory", "1KB")
    assert written["card__rows_9"].tolist() == [0, 1, 0, 2]


def test_ids_match_across_files_whatever_their_types():
    Path("past.csv").write_text("card,day\n7,1\n007,1\nabc,1\n")
    assert history_of("card,day\n7,2\n", "--past", "past.csv")["card__rows_9"].tolist() == [1]
    # A column of numbers has lost the zeros.
    pd.DataFrame({"card": [7.0, 7.0, None], "day": 1}).to_parquet("past.parquet")
    assert history_of("card,day\n007,2\n", "--past", "past.parquet")["card__rows_9"].tolist() == [2]


def test_the_past_tells_whether_the_day_or_the_month_comes_first():
    Path("past.csv").write_text("card,day\na,01/31/2025\n")
    written = history_of("card,day\na,02/01/2025\n", "--past", "past.csv", "--windows", "1d")
    assert written["card__since_row__day"].tolist() == [86400]


def test_a_plus_joins_columns_unless_one_has_that_name():
    text = "card,day,a,b,a+b\nx,1,1,1,1\nx,2,1,1,2\n"
    written = history_of(text, "--by", "a+b", "--by", "b+a")
    assert written.loc[1, ["a+b__rows_9", "b__and__a__rows_9"]].tolist() == [0, 1]


def test_a_file_without_rows_gets_the_columns():
    pd.DataFrame({"card": [1], "day": [1]})[:0].to_parquet("rows.parquet")
    run("history", "rows.parquet", *BY_CARD, "--out", "out.parquet")
    assert pd.read_parquet("out.parquet").shape == (0, 5)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("card,day,Keep Rate\na,1,1\na,2,0.1", [], "is a sample"),
        ("card,day,y\na,1,0", ["--target", "y"], "--gap 7d"),
        ("card,day,y\na,1,0", ["--gap", "1"], "Add --target"),
        ("card,day,y\na,1,0", ["--target", "y", "--gap", "1", "--amount", "y"], "its own label"),
        ("card,day,y\na,1,u\na,2,v", ["--target", "y", "--gap", "1"], "--positive"),
        ("card,day\na,1\na,2\na,\n", [], "row 3 is empty"),
        ("card,day\na,1\na,2\na,soon\n", [], "line 4, row 3 has 'soon'"),
        ("card,day\na,1", ["--windows", "7d"], "--windows 1,7,30"),
        ("card,day,x\na,1,2\na,2,3\na,2,lots", ["--amount", "x"], "must hold numbers"),
        ("card,day\n4.11111E+15,1", [], "a spreadsheet has rounded"),
        ("card,day,card__rows_9\na,1,0", [], "has history's columns already"),
        ("card,day\na,1", ["--past", "./rows.csv"], "counted twice"),
        ("card,day\na,1", ["--dialect", "duckdb"], "either writes a file or prints a query"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing_behind(text, flags, message, temporary_folder):
    assert message in history_of(text, *flags, "--memory", "1KB", "--batch-rows", 1, code=2)
    assert {path.name for path in Path().rglob("*")} == {"rows.csv", temporary_folder.name}


def test_the_past_is_checked_and_never_overwritten():
    Path("out.csv").write_text("card,day\na,2025-01-01 09:00Z\n")
    assert "would overwrite" in history_of("card,day\na,1", "--past", "out.csv", code=2)
    Path("out.csv").rename("past.csv")
    flags = ["--past", "past.csv", "--windows", "1d"]
    text = "card,day,y\na,2025-01-01 10:00,0"
    assert "Only the times of past.csv have a time zone" in history_of(text, *flags, code=2)
    labels = ["--target", "y", "--gap", "0"]
    assert "no column 'y' in past.csv" in history_of(text, *flags, *labels, code=2)


@both_routes
def test_a_forgotten_or_old_past_is_named(route):
    Path("past.csv").write_text("card,day,y\n" + "a,1,0\n" * 60)
    Path("rows.csv").write_text("card,day\na,11\n")
    flags = [*BY_CARD, "--target", "y", "--gap", "1", *route, "--out", "out.csv"]
    assert "give the earlier rows in --past" in run("history", "rows.csv", *flags, code=2).err
    assert "have no past" in run("history", "past.csv", *flags).err
    assert "ends over 9 time units" in run("history", "rows.csv", "--past", "past.csv", *flags).err


def test_the_printed_query_gives_the_same_columns():
    X, y = awkward_table(seed=6, rows=40)
    query = run("history", *FLAGS, "--dialect", "duckdb", "--table", "payments").out
    with duckdb.connect() as connection:
        connection.register("payments", X.assign(y=y, row=X.index))
        actual = connection.sql(query).df().sort_values("row")
    assert_same_history(actual, by_brute_force(X, y, gap_hours=3))


@both_routes
def test_ids_that_differ_only_in_letter_case_are_pointed_out(route):
    flags = ["history", "rows.csv", *BY_CARD, *route, "--batch-rows", 1, "--out", "out.csv"]
    Path("rows.csv").write_text("card,day\nann,1\nbob,2\nAnn,3\n")
    assert "'ann' and 'Ann'" in run(*flags).err
    Path("rows.csv").write_text("card,day\nann,1\nbob,2\nann,3\n")
    assert "letter case" not in run(*flags).err
