"""What a file's columns mean, and that no cell is changed on its way through."""

import datetime as dt
import json
import re
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers import run

pytestmark = pytest.mark.usefixtures("blank_figures")

# How a column is read shows in a few trees as well as in many.
FEW_TREES = ("--param", "n_estimators=3")
FIT = ("--target", "y", *FEW_TREES, "--out", "m", "--json")
CORRECT = ("--score", "score", "--trained-keep-rate", 0.1)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    amount = rng.integers(1, 900, 2000)
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(200, size=2000), "D")
    columns = {"amount": amount, "day": days.strftime("%Y-%m-%d"), "stars": amount % 5}
    return pd.DataFrame(columns | {"y": 1 * (rng.random(2000) < amount / 3000)}).astype(str)


def fit(frame, *flags, code=0, file="t.csv"):
    if file == "t.csv":
        frame.to_csv(file, index=False)
    else:
        frame.to_parquet(file)
    return run("fit", file, *FIT, *flags, code=code)


@pytest.mark.parametrize("file", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("column", ["amount", "day"])
def test_a_few_odd_cells_are_named_and_the_advice_works(frame, column, file):
    with_missing = frame.copy()
    frame.loc[[200, 201, 1999], column] = ["<5", "unknown", "unknown"]
    with_missing.loc[[200, 201, 1999], column] = None
    message = fit(frame, code=2, file=file).err
    assert re.search(rf"'{column}'.* row 201 has '<5'.*--missing '<5' --missing unknown", message)
    assert ("line 202" in message) == (file == "t.csv")
    assert fit(frame, "--categorical", column, file=file).json["columns"][column] == "category"
    expected = fit(with_missing).json
    assert fit(frame, "--missing", "<5", "--missing", "Unknown", file=file).json == expected
    # The model remembers them.
    assert "2,000 rows" in run("predict", "m", file, "--out", "p.csv").err


def test_one_cell_in_another_style_is_named(frame):
    amounts = frame["amount"] + ".5"
    amounts[0] = "12,5"
    assert "row 1 has '12,5'" in fit(frame.assign(amount=amounts), code=2).err
    days = pd.to_datetime(frame["day"]).dt.strftime("%m/%d/%Y")
    days[0] = "31/01/2025"
    assert "row 1 has '31/01/2025'" in fit(frame.assign(day=days), code=2).err


def test_odd_cells_are_found_however_late_or_early_the_numbers_start(frame):
    long = pd.concat([frame] * 100, ignore_index=True).assign(note="x" * 30)
    for rows in (slice(199_999, None), slice(0, 150_000)):
        odd = long.copy()
        odd.loc[rows, "amount"] = "unknown"
        assert f"row {rows.start + 1:,} has 'unknown'" in fit(odd, code=2).err


@pytest.mark.parametrize(
    ("column", "change", "told"),
    [
        ("stars", lambda cell: cell.replace("4", "4+"), "mostly numbers"),
        ("amount", lambda cell: f"V{cell}" if cell.endswith("7") else cell, "--categorical amount"),
        ("amount", lambda cell: cell.zfill(3), "--numeric amount"),
        ("amount", lambda cell: cell.zfill(6), "--numeric amount"),
        ("day", lambda cell: f"{cell} 00:00:00 EST", "write them as 2025-01-31"),
        ("amount", lambda cell: f"{cell} kg", "take the units out"),
        ("amount", lambda cell: "unknown" if "77" in cell else f"{cell} kg", "take the units out"),
        ("day", lambda cell: f"{cell[5:7]}:{cell[8:10]}", "times without a date"),
        ("day", lambda cell: f"{cell[5:7]}:{cell[8:10]}:00 PM", "times without a date"),
    ],
)
def test_numbers_become_categories_only_with_a_warning(frame, column, change, told):
    frame[column] = frame[column].map(change)
    result = fit(frame)
    assert result.json["columns"][column] == "category"
    assert re.search(
        rf"warning \[read_as_categories\] Column '{column}' is read as categories.*{told}",
        result.err,
    )
    assert "read as categories" not in fit(frame, "--categorical", column).err


def test_a_spreadsheets_serial_dates_are_pointed_out(frame):
    serial = (pd.to_datetime(frame["day"]) - pd.Timestamp("1899-12-30")).dt.days
    assert re.search("'day' is read as numbers.*serial dates", fit(frame.assign(day=serial)).err)
    assert "serial" not in fit(frame.assign(day=serial), "--numeric", "day").err
    assert re.search("'paid_on' is read as numbers.*serial", fit(frame.assign(paid_on=serial)).err)
    sixties = serial - 23_000
    assert "'birth_date' is read as dates" in fit(frame.assign(birth_date=sixties)).err
    others = {"candidate": sixties, "day": serial - serial.min(), "fee": 40_000 + serial % 3}
    assert "serial" not in fit(frame.assign(**others)).err


def test_whole_ids_draw_the_same_rows_however_they_are_spelled(frame):
    def sample(spelling, code=0):
        frame.assign(id=[spelling.format(n) for n in range(2000)]).to_csv("t.csv", index=False)
        flags = ("--target", "y", "--keep", 0.3, "--id", "id", "--out", "s.csv")
        result = run("sample", "t.csv", *flags, code=code)
        return result.err if code else pd.read_csv("s.csv")["amount"].tolist()

    assert sample("{}.0") == sample("{:,}") == sample("{}")
    for spelling in ("{}.5", "1.{:05}E+11", "9007199254{:06}999.0"):
        assert "holds floats" in sample(spelling, code=2)


def test_no_scores_have_no_mean():
    Path("t.csv").write_text("id,score\n")
    result = run("correct", "t.csv", *CORRECT, "--out", "p.csv", "--json")
    assert (result.json["rows"], result.json["mean_probability"]) == (0, None)


def test_padded_amounts_and_strings_in_parquet_give_the_clean_result(frame):
    clean = fit(frame).json
    assert clean["columns"] == {"amount": "number", "day": "datetime", "stars": "number"}
    padded = frame["amount"].str.zfill(6)
    assert fit(frame.assign(amount=padded + ".00")).json == clean
    assert fit(frame.assign(amount=padded), "--numeric", "amount").json == clean
    assert fit(frame, file="t.parquet").json == clean
    typed = frame.astype({"y": int, "stars": int})
    assert fit(typed.assign(amount=frame["amount"] + ".0"), file="t.parquet").json == clean
    # Beside typed numbers, whole numbers in strings are taken to be codes.
    assert "--numeric amount" in fit(typed, file="t.parquet").err
    assert fit(typed, "--numeric", "amount", file="t.parquet").json == clean
    run("predict", "m", "t.parquet", "--out", "p.parquet")
    assert pd.read_parquet("p.parquet")[list(typed)].equals(typed)


def test_fit_and_info_show_how_each_column_was_read(frame):
    frame.assign(shop="a").to_csv("t.csv", index=False)
    lines = (
        "These features are read as numbers: amount, stars.\n"
        "These features are read as dates: day.\n"
        "These features are read as categories: shop.\n"
    )
    assert lines in run("fit", "t.csv", "--target", "y", *FEW_TREES, "--out", "m").out
    assert lines in run("info", "m").out


def test_arff_says_which_numbers_are_categories(frame):
    head = "@relation t\n@attribute amount real\n@attribute stars {0,1,2,3,4}\n@attribute y {0,1}\n"
    rows = frame.drop(columns="day").to_csv(index=False, header=False)
    Path("t.arff").write_text(f"{head}@data\n{rows}")
    assert run("fit", "t.arff", *FIT).json["columns"] == {"amount": "number", "stars": "category"}


def test_scoring_takes_what_is_in_doubt_from_training(frame):
    days = pd.to_datetime(frame["day"])
    spelled = frame.assign(amount=frame["amount"] + ",5", day=days.dt.strftime("%m.%d.%Y"))
    spelled.to_csv("t.csv", index=False, sep=";")
    run("fit", "t.csv", *FIT, "--date-order", "mdy")
    Path("new.csv").write_text("amount;day;stars\n1.234;01.02.2025;1\n")
    run("predict", "m", "new.csv", "--out", "p.jsonl")
    row = json.loads(Path("p.jsonl").read_text())
    assert (row["amount"], row["day"]) == (1234, "2025-01-02 00:00:00")


def test_a_stray_label_is_named_by_its_line(frame):
    frame.loc[1999, "y"] = "57"
    assert "two labels, but at line 2001, row 2,000 has 57" in fit(frame, code=2).err


def test_a_test_file_may_spell_its_labels_otherwise(frame):
    frame[:1500].replace({"y": {"0": "no", "1": "yes"}}).to_csv("t.csv", index=False)
    frame[1500:].replace({"y": {"0": "no.", "1": "yes."}}).to_csv("u.csv", index=False)
    study = (
        "study",
        "t.csv",
        "--target",
        "y",
        "--test",
        "u.csv",
        *FEW_TREES,
        "--skip-full",
        "--json",
    )
    assert "--test-positive: 'no.', 'yes.'" in run(*study, code=2).err
    result = run(*study, "--test-positive", "yes.").json
    assert result["variants"]["informed"]["counts"]["positives"] == (frame["y"][1500:] == "1").sum()


def test_a_studys_predictions_run_no_formula(frame):
    frame.assign(id="=cmd|0").to_csv("t.csv", index=False)
    run("study", "t.csv", "--target", "y", "--id", "id", *FEW_TREES, "--skip-full", "--out", "r")
    assert set(pd.read_csv("r/predictions.csv")["id"]) == {"'=cmd|0"}


def test_large_whole_numbers_with_missing_values_are_a_feature(frame):
    frame["device"] = [None, *(str(2**60 + n) for n in range(1999))]
    assert fit(frame).json["columns"]["device"] == "number"


def test_an_assumed_encoding_is_stated_with_a_cell():
    Path("t.csv").write_bytes("city,score\nKraków,0.1\nŁódź,0.2\n".encode("cp1250"))
    told = run("correct", "t.csv", *CORRECT, "--out", "p.csv").err
    assert re.search("taken to be cp1252.*'£ódŸ'.*--encoding.*read 2 rows", told, re.DOTALL)
    assert (
        "taken"
        not in run("correct", "t.csv", *CORRECT, "--encoding", "cp1250", "--out", "p.csv").err
    )
    assert "Łódź" in Path("p.csv").read_text("utf-8")


def test_ids_and_far_dates_pass_through_parquet():
    key, far = uuid.UUID(int=2**100), dt.datetime(9999, 12, 31)
    table = pa.table(
        {"key": pa.array([key.bytes], pa.uuid()), "to": [far], "n": [2**63 - 1], "score": [0.1]}
    )
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True)
    run("correct", "t.parquet", *CORRECT, "--out", "p.csv")
    assert f"{key},{far},{2**63 - 1},0.1," in Path("p.csv").read_text()
    run("correct", "t.parquet", *CORRECT, "--out", "p.parquet")
    assert pq.read_table("p.parquet").drop_columns("probability") == table


def test_text_that_a_number_would_change_stays_text():
    Path("t.csv").write_text(
        "big,phone,x,score\n9007199254740993,+4915112345,1e+20,0.1\n1.5,,0.5,0.2\n"
    )
    run("correct", "t.csv", *CORRECT, "--columns", "big,phone,x", "--out", "p.parquet")
    first = {"big": "9007199254740993", "phone": "+4915112345", "x": 1e20}
    assert pq.read_table("p.parquet").to_pylist()[0] == first


def test_mixed_decimal_marks_are_not_advised_away():
    Path("t.csv").write_text("n;score\n" + "1;0,1\n" * 30 + "2;0.2\n")
    assert "one decimal mark" in run("correct", "t.csv", *CORRECT, "--out", "p.csv", code=2).err


def test_ids_pass_through_json():
    row = {"huge": 10**21 + 1, "large": 2**63 - 1, "code": "123", "at": "2025-01-31T09:30:00+09:00"}
    Path("t.jsonl").write_text(json.dumps(row | {"score": 0.1}))
    run("correct", "t.jsonl", *CORRECT, "--out", "p.jsonl")
    written = json.loads(Path("p.jsonl").read_text())
    assert {key: written[key] for key in row} == row | {"huge": str(row["huge"])}
