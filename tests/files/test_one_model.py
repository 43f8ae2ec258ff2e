"""One table gives one model, however its file is written, and the file is parsed once."""

import random
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rareodds
from rareodds._files.formats.text import Delimited

from helpers import run

FIT = ("--target", "fraud", "--keep", 0.3, "--param", "n_estimators=5", "--out", "m")
MISSING_MARKS = ["", "NA", "n/a", "null", "?", "#N/A"]
DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%Y%m%d", "%B %d, %Y"]
MONTH_FORMATS = ["%Y-%m-%d", "%Y-%m", "%m/%Y", "%b %Y"]
LABELS = [("0", "1"), ("no", "yes"), ("FALSE", "TRUE"), ("0.0", "1.0")]


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 1500
    columns = {
        "amount": np.where(rng.random(rows) < 0.1, np.nan, rng.uniform(1, 3000, rows).round(2)),
        "visits": rng.integers(30, size=rows),
        "channel": rng.choice(["web", "café", "phone, mobile", "O'Brien's"], rows),
        "born": pd.Timestamp("1945-01-01") + pd.to_timedelta(rng.integers(20_000, size=rows), "D"),
        "joined": pd.to_datetime([f"{2015 + n // 12}-{n % 12 + 1}-1" for n in range(100)] * 15),
    }
    table = pd.DataFrame(columns)
    margin = table["amount"].fillna(0) / 1500 + table["visits"] / 20 - 4.5
    margin += (table["channel"] == "café") + (table["born"].dt.year < 1965)
    margin += table["joined"].dt.year > 2020
    return table.assign(fraud=1 * (rng.random(rows) < 1 / (1 + np.exp(-margin))))


def scores_of_model(file, table):
    run("fit", file, *FIT)
    return rareodds.load("m").predict_proba(table.drop(columns="fraud"))[:, 1]


@pytest.fixture(scope="module")
def clean_scores(table, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("clean"))
        table.to_parquet("t.parquet")
        scores = scores_of_model("t.parquet", table)
    assert len(np.unique(scores)) > 100
    return scores


def spelled(table, rng):
    """Return the table as text, in spellings and an order of columns that are drawn at random."""
    pattern, marks = (
        rng.choice(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:09.2f}"]),
        rng.choice(["", ",."]),
    )
    missing = rng.choice(MISSING_MARKS)

    def amount(number):
        text = pattern.format(number).translate(str.maketrans(marks, marks[::-1]))
        return missing if np.isnan(number) else text

    def channel(text):
        variants = [text.upper(), f" {text} ", f"{text}.", unicodedata.normalize("NFD", text)]
        return rng.choice(variants) if rng.random() < 0.1 else text

    columns = {
        "amount": table["amount"].map(amount),
        "visits": table["visits"].map(
            rng.choice(["{}", " {}", "{}" + (marks[:1] or ".") + "0"]).format
        ),
        "channel": table["channel"].map(channel),
        "born": table["born"].dt.strftime(rng.choice(DATE_FORMATS)),
        "joined": table["joined"].dt.strftime(rng.choice(MONTH_FORMATS)),
        "fraud": table["fraud"].map(dict(enumerate(rng.choice(LABELS)))),
    }
    return pd.DataFrame(columns)[rng.sample(list(columns), len(columns))]


@pytest.mark.parametrize("seed", range(10))
def test_every_spelling_of_a_table_gives_one_model(table, clean_scores, seed):
    rng = random.Random(seed)
    text = spelled(table, rng).to_csv(
        index=False,
        sep=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([0, 1]),
    )
    title = rng.choice(["", "Payments of 2025\n\n"])
    Path("t.csv").write_bytes((title + text).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
    np.testing.assert_array_equal(scores_of_model("t.csv", table), clean_scores)


def test_a_parquet_dictionary_is_read_as_plain_strings_are(table, clean_scores):
    amounts = pa.array(table["amount"], from_pandas=True).cast(pa.string())
    columns = pa.table(table.drop(columns="amount"))
    pq.write_table(columns.append_column("amount", amounts.dictionary_encode()), "t.parquet")
    np.testing.assert_array_equal(scores_of_model("t.parquet", table), clean_scores)


def test_a_file_is_parsed_once_although_its_last_line_changes_a_type(table, monkeypatch):
    table.to_csv("t.csv", index=False)
    with Path("t.csv").open("a") as file:
        file.write("5,2.5,web,1970-01-01 09:30,2020-01-01,0\n")
    parses = []
    read = Delimited.read
    monkeypatch.setattr(Delimited, "read", lambda *given: parses.append(1) or read(*given))
    commands = [
        ("fit", "t.csv", *FIT, "--time", "joined", "--gap", "30d"),
        ("predict", "m", "t.csv", "--out", "p.parquet", "--top", 3, "--per", "month"),
        ("sample", "t.csv", "--target", "fraud", "--keep", 0.5, "--out", "-"),
    ]
    for count, command in enumerate(commands, 1):
        run(*command, "--batch-rows", 500)
        assert len(parses) == count
    assert pq.read_table("p.parquet")["visits"][-1].as_py() == 2.5
