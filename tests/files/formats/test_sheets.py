"""Every command finds its sheet in a workbook that has notes too."""

import numpy as np
import pandas as pd
import pytest

from helpers import run

NOTES = pd.DataFrame({"column": ["x", "y"], "meaning": ["An amount", "The event"]})


def save(path, **sheets):
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        for name, sheet in sheets.items():
            sheet.to_excel(book, sheet_name=name, index=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("sheets"), np.random.default_rng(0)
    p = random.uniform(0.01, 0.4, 600)
    rows = pd.DataFrame({"X": p.round(2), "y": (random.random(600) < p).astype(int), "card": "a"})
    rows["day"] = pd.date_range("2025-01-01", periods=600)
    save(folder / "t.xlsx", Notes=NOTES, Rows=rows)
    save(folder / "two.xlsx", Notes=NOTES, Train=rows, Test=rows.drop(columns="y"))
    flags = ["--target", "y", "--drop", "card,day", "--model", "logistic", "--out", folder / "m"]
    run("fit", folder / "t.xlsx", *flags)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "sample {data} --target y --keep 0.5 --out o.csv",
        "predict {model} {data} --out o.csv",
        "monitor {model} {data}",
        "recalibrate {model} {data} --force --out m",
        "correct {data} --score x --trained-keep-rate 0.1 --out o.csv",
        "calibrate {data} --target y --score x --out c",
        "history {data} --by card --time day --windows 7d --out o.csv",
    ],
)
def test_the_sheet_with_the_needed_columns_is_read_and_named(folder, command):
    words = [word.format(data=folder / "t.xlsx", model=folder / "m") for word in command.split()]
    terminal = run(*words).err
    assert "'Rows' is read" in terminal
    assert "read 600 rows" in terminal


def test_a_sheet_of_one_column_is_read_if_that_is_the_needed_one():
    save("t.xlsx", Notes=NOTES, Scores=pd.DataFrame({"s": [0.5, 0.2]}))
    run("correct", "t.xlsx", "--score", "s", "--trained-keep-rate", 0.1, "--out", "o.csv")
    assert pd.read_csv("o.csv")["probability"].tolist() == pytest.approx([1 / 11, 1 / 41])


def test_several_sheets_that_fit_are_refused(folder):
    data = folder / "two.xlsx"
    refusal = run("predict", folder / "m", data, "--out", "o.csv", code=2).err
    assert "the sheets 'Train', 'Test'. Name one" in refusal
    sampled = run("sample", data, "--target", "y", "--keep", 0.5, "--out", "o.csv")
    assert "'Train' is read" in sampled.err
