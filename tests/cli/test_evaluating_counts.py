"""`rareodds evaluate` on files of counts, above all on those that `predict` wrote."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance

import rareodds as ro

from helpers import run, simulate_policies


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """Drawing would take most of these tests' time."""
    for name in ("actual_expected", "double_lift", "lorenz", "segments"):
        monkeypatch.setattr(ro.plots, name, lambda *_, **__: None)
    monkeypatch.setattr("rareodds._report.pages.as_svg", lambda _: "<svg></svg>")


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    """The output of `predict` for a tariff, as a table."""
    folder = tmp_path_factory.mktemp("priced")
    X, claims, _ = simulate_policies(2500, 0, level=4)
    X.assign(claims=claims).to_csv(folder / "in.csv", index=False)
    roles = ["--target", "claims", "--exposure", "years", "--model", "poisson"]
    run("fit", folder / "in.csv", *roles, "--out", folder / "m.rareodds")
    run("predict", folder / "m.rareodds", folder / "in.csv", "--out", folder / "out.csv")
    return pd.read_csv(folder / "out.csv")


def evaluate(table, flags, code=0):
    table.to_csv("scores.csv", index=False)
    return run("evaluate", "scores.csv", "--target", "claims", "--json", *flags.split(), code=code)


def codes_in(result):
    return {finding["code"] for finding in result["findings"]}


@pytest.mark.parametrize(
    ("dropped", "flags", "findings"),
    [
        ([], "", set()),
        ([], "--score rate", {"read_as_rates"}),
        (["expected"], "", {"read_as_rates"}),
    ],
)
def test_either_column_of_predict_gives_the_same_deviance(priced, dropped, flags, findings):
    result = evaluate(priced.drop(columns=dropped), f"--exposure years {flags}").json
    assert result["deviance"] == pytest.approx(
        mean_poisson_deviance(priced.claims, priced.expected)
    )
    assert codes_in(result) == findings


def test_rates_are_compared_with_expected_counts_on_the_mature_rows(priced):
    table = priced.assign(flat=0.2, day=np.arange(len(priced)))
    flags = "--exposure years --score expected --rate flat --by zone --time day --gap 100"
    result = evaluate(table, flags).json
    mature = table[:-100]
    flat = mean_poisson_deviance(mature.claims, 0.2 * mature.years)
    assert result["models"]["flat"]["deviance"] == pytest.approx(flat)
    assert (result["differences"][0]["winner"], result["pending"]["rows"]) == ("expected", 100)
    assert "the count is <code>claims" in Path("rareodds-evaluate/report.html").read_text()


def test_a_rate_never_passes_for_an_expected_count_or_a_probability_in_silence(priced):
    renamed = priced.rename(columns={"rate": "tariff"})
    assert "looks_like_rates" in codes_in(evaluate(renamed, "--exposure years --score tariff").json)
    assert "other_exposure" in codes_in(evaluate(priced, "--model poisson --rate rate").json)
    assert "other_exposure" in codes_in(evaluate(priced, "--exposure 2").json)
    labels = priced.assign(claims=priced.claims.clip(0, 1), rate=priced.rate.clip(0, 1))
    assert "rates_as_probabilities" in codes_in(evaluate(labels, "--score rate").json)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--exposure years --threshold 0.5", "--threshold is about alerts"),
        ("--exposure years --top 5", "--top is about alerts"),
        ("--exposure years --scale logit", "--scale logit is about probabilities"),
        ("--exposure years --trained-keep-rate 0.1", "corrects odds"),
        ("--exposure years --rate expected", "so it is no rate"),
        ("--exposure years --score age --rate age", "as expected counts and as rates"),
        ("--exposure years --score claims", "is the target"),
        (
            "--exposure years --score bad",
            "Column 'bad' must hold finite numbers of 0 or more, but row 8",
        ),
        ("--rate rate", "no exposure is given"),
        ("", "No column of scores is named"),
    ],
)
def test_what_makes_no_sense_for_counts_is_refused(priced, flags, message):
    table = priced[:100].assign(bad=np.where(np.arange(100) == 7, -1, 1))
    table.loc[0, ["claims", "years"]] = 0
    assert message in " ".join(evaluate(table, flags, code=2).err.split())
