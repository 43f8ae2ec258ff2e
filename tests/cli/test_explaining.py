"""The commands that explain a model: predict with reasons, and report."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import rareodds as ro

from helpers import RELEASED, run

pytestmark = pytest.mark.usefixtures("blank_figures")

ROLES = ("--target", "is_fraud", "--id", "payment_id", "--drop", "customer_id")
FEW_TREES = ("--param", "n_estimators=10")


@pytest.fixture(scope="module")
def model(payments, tmp_path_factory):
    path = tmp_path_factory.mktemp("explaining") / "m"
    run("fit", payments / "payments.csv", *ROLES, "--param", "n_estimators=30", "--out", path)
    return path


def test_predict_streams_the_reasons_and_contributions_that_python_gives(payments, model):
    rows = pd.read_parquet(payments / "payments.parquet")[:3000]
    rows.to_csv("t.csv", index=False)
    explain = ("predict", model, "t.csv", "--reasons", 2, "--contributions", "--batch-rows", 100)
    run(*explain, "--out", "all.parquet")
    written, expected = pd.read_parquet("all.parquet"), ro.explain(ro.load(model), rows)
    parts = written[[f"contribution_{name}" for name in expected.feature_names]]
    np.testing.assert_allclose(parts, expected.values, atol=1e-9)
    total = written["base_log_odds"] + parts.sum(axis=1)
    np.testing.assert_allclose(total, logit(written["probability"]), atol=1e-6)
    first = [str(reasons[0]) if reasons else "" for reasons in expected.reasons(2)]
    assert written["reason_1"].fillna("").tolist() == first

    run(*explain, "--only-flagged", "--columns", "payment_id,flagged", "--out", "some.csv")
    some, flagged = pd.read_csv("some.csv"), written["flagged"] == 1
    assert len(some) == 3000 and flagged.any()
    assert some["reason_2"][flagged].tolist() == written["reason_2"][flagged].tolist()
    assert some[~flagged].iloc[:, 2:].isna().all(axis=None)


def test_a_reason_never_starts_a_formula():
    x = np.arange(2000) % 10
    pd.DataFrame({"=cmd|0": x, "y": (x > 7) & (np.arange(2000) % 3 == 0)}).to_csv(
        "t.csv", index=False
    )
    run("fit", "t.csv", "--target", "y", "--out", "m")
    run("predict", "m", "t.csv", "--reasons", 1, "--out", "p.csv")
    assert pd.read_csv("p.csv")["reason_1"][9].startswith("'=cmd|0 is 9 (")


def test_what_cannot_be_explained_exits_2(payments, model):
    rest = (payments / "scores.csv", "--out", "p.csv")
    calibrator = RELEASED / "format-1-calibrator.rareodds"
    assert "can't be explained" in run("predict", calibrator, *rest, "--reasons", 1, code=2).err
    assert "goes with --reasons" in run("predict", model, *rest, "--only-flagged", code=2).err
    assert "1 or more" in run("predict", model, *rest, "--reasons", 0, code=2).err
    assert "no model report" in run("report", calibrator, code=2).err
    assert "none is given" in run("report", model, "--keep-rate", 0.1, code=2).err


def test_a_report_judges_a_file_as_python_does_and_knows_its_training_table(payments, model):
    rows = pd.read_parquet(payments / "payments.parquet")[:20_000]
    rows.rename(columns=str.upper).to_csv("t.csv", sep=";", index=False)
    found = run("report", model, "t.csv", "--by", "channel", "--batch-rows", 5000, "--json").json
    expected = ro.model_report(ro.load(model), rows, rows["is_fraud"])
    assert (found["ks"], found["gini"]) == pytest.approx((expected.ks, expected.gini))
    assert found["evaluation"]["segmented_by"] == "CHANNEL"
    assert found == json.loads(Path("rareodds-report/summary.json").read_text(encoding="utf-8"))
    assert "judged_on_training_rows" in run("report", model, payments / "payments.csv").err


def test_a_report_without_a_table_repeats_the_figures_of_the_fit(payments):
    fit = run(
        "fit",
        payments / "payments.csv",
        *ROLES,
        *FEW_TREES,
        "--group",
        "customer_id",
        "--out",
        "m",
        "--json",
    )
    found = run("report", "m", "--json").json["evaluation"]
    assert found["decision"] == fit.json["held_out"]["decision"]
    assert found["intervals"]["roc_auc"] == pytest.approx(
        fit.json["held_out"]["intervals"]["roc_auc"]
    )


def test_a_study_saves_the_very_model_that_it_recommends(payments):
    data = payments / "payments.csv"
    summary = run(
        "study", data, *ROLES, *FEW_TREES, "--skip-full", "--save", "m", "--out", "r", "--json"
    ).json
    run("predict", "m", data, "--out", "p.parquet")
    judged, best = pd.read_csv("r/predictions.csv"), summary["recommended"]
    scored = pd.read_parquet("p.parquet").iloc[judged["row"] - 1]
    np.testing.assert_allclose(scored["probability"], judged[best], rtol=1e-9)
    caught_events = (scored["flagged"] & scored["is_fraud"]).sum()
    assert caught_events == summary["variants"][best]["decision"]["tp"]
    assert "would overwrite the input" in run("study", data, *ROLES, "--save", data, code=2).err
