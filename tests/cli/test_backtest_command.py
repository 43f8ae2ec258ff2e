"""`rareodds backtest` streams a file, and gives what the Python function gives."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rareodds as ro
from rareodds._files.table import Table

from helpers import run

QUICK = ("--target", "fraud", "--time", "at", "--model", "logistic", "--id", "id")
GALLERIES = ("quality", "alerts", "cost", "ageing")


@pytest.fixture(autouse=True)
def pages_without_figures(monkeypatch):
    monkeypatch.setattr(
        "rareodds._report.pages._draw", lambda _: (dict.fromkeys(GALLERIES, ()), {})
    )


@pytest.fixture
def table():
    """Four months of payments in no order, which are also in payments.csv."""
    rng = np.random.default_rng(0)
    rows = 6000
    table = pd.DataFrame(
        {
            "id": [f"={number:05}" for number in range(rows)],
            "at": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(2880, size=rows), "h"),
            "x": rng.normal(size=rows).round(3),
            "shop": rng.choice(list("abcd"), rows),
            "card": rng.integers(50, size=rows),
            "amount": rng.integers(1, 200, rows),
        }
    )
    table["fraud"] = (rng.random(rows) < expit(-3.2 + 1.2 * table["x"])).astype(int)
    table.to_csv("payments.csv", index=False)
    return table


def backtest(*flags, data="payments.csv"):
    summary = json.loads(run("backtest", data, *QUICK, *flags, "--json").out)
    predictions = pd.read_csv("rareodds-backtest/predictions.csv")
    return summary, predictions.sort_values("row").set_index("row")


def test_the_command_gives_what_the_function_gives(table):
    summary, predictions = backtest(
        *("--gap", "7d", "--test-from", "2025-03-01", "--group", "card", "--keep", 1),
        *("--cost-fp", 10, "--cost-fn", "amount", "--top", 3, "--top-per", "day"),
        *("--top-by", "card", "--batch-rows", 700),
    )
    result = ro.backtest(
        table[["x", "shop", "amount"]],
        table["fraud"],
        ro.DownsampledClassifier(ro.Logistic(), keep=1),
        time=table["at"],
        gap="7d",
        start="2025-03-01",
        groups=table["card"],
        threshold=ro.Costs(10, "amount"),
        top=3,
        top_per="day",
        top_by=table["card"],
    )
    scored = table[table["at"] >= "2025-03-01"]
    assert predictions.index.tolist() == (scored.index + 1).tolist()
    assert predictions["id"].tolist() == ("'" + scored["id"]).tolist()
    assert pd.to_datetime(predictions["time"]).tolist() == scored["at"].tolist()
    assert predictions["event"].isna().sum() == summary["pending"]["rows"] == result.pending.rows
    for name, evaluation in result.policies.items():
        expected = result.predictions[name][scored.index]
        np.testing.assert_allclose(predictions[name], expected, rtol=1e-4)
        of_command = summary["policies"][name]
        assert of_command["decision"]["cost"] == pytest.approx(evaluation.decision.cost)
        assert of_command["top"]["precision"] == pytest.approx(evaluation.top.precision)
    assert "Cost of mistakes" in Path("rareodds-backtest/report.html").read_text(encoding="utf-8")


def test_later_rows_of_an_unsorted_file_change_no_earlier_probability(table, monkeypatch):
    flags = ("--gap", "3d", "--keep", 0.3, "--sampling", "uniform", "--alerts", 30)
    _, original = backtest(*flags)
    changed = table[(table["at"] < "2025-04-01") | (table.index % 2 == 0)].copy()
    changed.loc[changed["at"] > "2025-02-26", "fraud"] = (changed["card"] < 5).astype(int)
    changed.loc[changed["at"] >= "2025-04-01", "shop"] = "new"
    changed.to_csv("changed.csv", index=False)
    monkeypatch.setattr("rareodds._commands.backtest.blocks._BUFFER_BYTES", 20_000)
    _, again = backtest(*flags, "--batch-rows", 500, data="changed.csv")

    def until_march(predictions):
        earlier = predictions[predictions["period"] <= "2025-03"]
        return earlier[["refit", "recalibrate", "frozen"]].to_numpy()

    assert len(until_march(original)) > 1000
    np.testing.assert_array_equal(until_march(again), until_march(original))


def test_the_file_is_gone_through_as_often_for_many_periods_as_for_one(table, monkeypatch):
    passes = []
    batches = Table.batches

    def counted(self, *arguments):
        passes.append(bool(self.paths))
        return batches(self, *arguments)

    monkeypatch.setattr(Table, "batches", counted)
    summary, _ = backtest("--per", "week", "--test-from", "2025-04-14", "--gap", "1d", "--keep", 1)
    assert len(summary["periods"]) == 3
    assert sum(passes) == 4


def test_thinned_periods_stand_for_all_their_rows(table, monkeypatch):
    flags = ("--test-from", "2025-03-01", "--keep", 1, "--alerts", 5, "--alerts-per", "shop")
    whole, _ = backtest(*flags)
    monkeypatch.setattr("rareodds._commands.backtest.command._MOST_NEGATIVES", 1200)
    thinned, predictions = backtest(*flags)
    assert len(predictions) == whole["rows"]["scored"]
    assert thinned["evaluation"]["counts"]["rows"] < 0.6 * len(predictions)
    assert thinned["evaluation"]["log_loss"] == pytest.approx(whole["evaluation"]["log_loss"], 0.03)
    assert "judged_on_thinned_rows" in {finding["code"] for finding in thinned["findings"]}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--per", "7"), "Give --per hour, day, week, month or a length"),
        (("--alerts-per", "day"), "--alerts-per means nothing without --alerts"),
        (("--alerts", 5, "--alerts-per", "dya"), "Give --alerts-per a column"),
        (("--top", 5, "--top-by", "card", "--keep-rate", 0.5), "drop --top-by"),
        (("--test-from", "2025-04-29", "--gap", "7d"), "say when in --as-of"),
    ],
)
def test_a_refusal_names_the_flags_and_leaves_no_file(table, monkeypatch, flags, message):
    scratch = Path("scratch").absolute()
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert message in run("backtest", "payments.csv", *QUICK, *flags, code=2).err
    assert sorted(path.name for path in Path().rglob("*")) == ["payments.csv", "scratch"]
