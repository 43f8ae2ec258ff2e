"""The commands `study`, `sweep` and `report`, where the target is a count."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance

import rareodds as ro

from helpers import run, simulate_policies

pytestmark = pytest.mark.usefixtures("blank_figures")

ROLES = ("--target", "claims", "--exposure", "years", "--id", "policy")
QUICK = (*ROLES, "--model", "poisson", "--keep", 0.2)
WORDS_FOR_LABELS = re.compile(r"threshold|alert|probabilit|\bodds|log loss|flagged|\bNone<", re.I)


@pytest.fixture(scope="module")
def policies(tmp_path_factory):
    """A folder with a table to train on, and a later one."""
    folder = tmp_path_factory.mktemp("policies")
    for seed, name in enumerate(["policies.csv", "later.csv"]):
        X, claims, _ = simulate_policies(6000, seed, level=3)
        X = X.assign(zone=X.zone.replace("city", "<b>city"), claims=claims)
        X.rename_axis("policy").to_csv(folder / name)
    return folder


def text_of_page(folder):
    page = Path(folder, "report.html").read_text()
    assert "<b>city" not in page
    return re.sub(r"<style>.*?</style>|<img[^>]*>", "", page, flags=re.S)


def test_a_study_and_the_report_on_its_model_agree_with_its_predictions(policies):
    later = policies / "later.csv"
    studied = run(
        "study", policies / "policies.csv", *QUICK, "--test", later, "--by", "zone",
        "--save", "m.rareodds", "--out", "s",
    )  # fmt: skip
    summary, rows = json.loads(Path("s/summary.json").read_text()), pd.read_csv("s/predictions.csv")
    source = pd.read_csv(later)
    assert rows[["id", "count", "exposure"]].values.tolist() == (
        source[["policy", "claims", "years"]].values.tolist()
    )
    for name, variant in summary["variants"].items():
        expected = rows[f"{name}_expected"]
        assert expected.tolist() == pytest.approx((rows[f"{name}_rate"] * rows.exposure).tolist())
        assert variant["deviance"] == pytest.approx(mean_poisson_deviance(rows["count"], expected))
    assert ro.load("m.rareodds").predict(source) == pytest.approx(rows.informed_rate.to_numpy())

    reported = run("report", "m.rareodds", later, "--by", "zone", "--out", "r")
    report = json.loads(Path("r/summary.json").read_text())
    for key in ("deviance", "actual_over_expected", "exposure"):
        assert report["evaluation"][key] == pytest.approx(summary["variants"]["informed"][key])
    assert f"The base rate is {report['rate_ratios']['base_rate']:.4g}" in text_of_page("r")
    for text in (studied.out, reported.out, text_of_page("s"), text_of_page("r")):
        assert WORDS_FOR_LABELS.findall(text) == []

    source.drop(columns="years").to_csv("no_years.csv", index=False)
    assert "have no exposure" in run("report", "m.rareodds", "no_years.csv", code=2).err


def test_a_sweep_speaks_of_zeros_and_deviance(policies):
    options = ("--repeats", 1, "--tolerance", 0.05, "--out", "s")
    result = run("sweep", policies / "policies.csv", *QUICK, *options)
    assert "Keep 20% of the zeros" in result.out
    assert WORDS_FOR_LABELS.findall(result.out + text_of_page("s")) == []
    assert Path("s/figures/sweep-deviance.svg").exists()


@pytest.mark.parametrize(
    "flags",
    [("--threshold", 0.1), ("--calibration", "beta"), ("--test-positive", 1, "--test", "x.csv")],
    ids=lambda flags: flags[0],
)
def test_a_flag_that_is_for_labels_is_refused(policies, flags):
    error = run("study", policies / "policies.csv", *ROLES, *flags, code=2).err
    assert f"Drop {flags[0]}." in error
