"""`rareodds backtest` on a file of counts gives what the Python function gives."""

import json
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import rareodds as ro

from helpers import run, simulate_policies

COMMAND = ("backtest", "policies.csv", "--target", "claims", "--time", "month", "--per", 1)

pytestmark = pytest.mark.filterwarnings("ignore::rareodds._support.findings.finding.FindingWarning")


@pytest.fixture
def table(monkeypatch):
    """Four months of policies, of which some have no exposure. They are also in policies.csv."""
    monkeypatch.setattr("rareodds._report.pages._draw", lambda _: (defaultdict(list), {}))
    table, claims, _ = simulate_policies(3000, seed=0, level=5)
    table = table.assign(claims=claims, month=np.random.default_rng(1).uniform(0, 4, 3000).round(3))
    table.loc[(table.index < 100) & (claims == 0), "years"] = 0
    table.to_csv("policies.csv", index=False)
    return table


def backtest(*flags):
    summary = json.loads(run(*COMMAND, "--model", "poisson", "--keep", 1, *flags, "--json").out)
    predictions = pd.read_csv("rareodds-backtest/predictions.csv")
    return summary, predictions.set_index(predictions["row"] - 1).sort_index()


def test_the_command_gives_the_functions_rates_beside_each_count_and_exposure(table):
    # A pending row may lack both its count and its exposure.
    table.loc[table["month"] > 3.95, ["claims", "years"]] = np.nan
    table.to_csv("policies.csv", index=False)
    summary, predictions = backtest(
        "--exposure", "years", "--gap", 0.25, "--test-from", 2, "--batch-rows", 700
    )
    result = ro.backtest(
        table[["age", "power", "zone"]],
        table["claims"],
        ro.DownsampledRegressor(ro.Poisson(), keep=1),
        exposure=table["years"],
        time=table["month"],
        per=1,
        gap=0.25,
        start=2,
    )
    scored = table[np.isfinite(result.rates)]
    assert predictions.index.tolist() == scored.index.tolist()
    np.testing.assert_array_equal(predictions["exposure"], scored["years"])
    is_known = scored["month"] <= table["month"].max() - 0.25
    np.testing.assert_array_equal(predictions["count"], scored["claims"].where(is_known))
    assert summary["rows"] == result.rows
    assert "no_exposure" in {finding["code"] for finding in summary["findings"]}
    for name, evaluation in result.policies.items():
        rates = result.predictions[name][scored.index]
        np.testing.assert_allclose(predictions[name], rates, rtol=1e-4)
        assert summary["policies"][name]["deviance"] == pytest.approx(evaluation.deviance, 1e-4)


def test_the_poisson_model_alone_gives_each_row_an_exposure_of_one(table):
    summary, predictions = backtest("--drop", "years", "--test-from", 3)
    assert set(predictions["exposure"]) == {1}
    assert summary["evaluation"]["actual"] == table["claims"][table["month"] >= 3].sum()


@pytest.mark.parametrize(
    "flags",
    [("--top", 3), ("--alerts", 3), ("--alerts-per", "day"), ("--calibration", "beta")],
)
def test_flags_about_alerts_and_probabilities_are_refused(table, flags):
    refusal = run(*COMMAND, "--exposure", "years", *flags, code=2)
    assert f"Drop {flags[0]}." in refusal.err
