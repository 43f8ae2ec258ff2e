"""The commands for a model in use: monitor, recalibrate, and another threshold."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._sampling import thinning

from helpers import RELEASED, run, simulate_shops, thin

pytestmark = pytest.mark.usefixtures("blank_figures")

FORMAT_1 = RELEASED / "format-1-boosted.rareodds"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, (X, y, _) = tmp_path_factory.mktemp("in-use"), simulate_shops(60_000, 0)
    X.assign(fraud=np.where(y, "yes", "no")).to_parquet(folder / "train.parquet")
    run("fit", folder / "train.parquet", "--target", "fraud", "--out", folder / "m")
    return folder / "m"


def later(rows=20_000, **change):
    X, y, _ = simulate_shops(rows, 1, **change)
    return X.assign(fraud=np.where(y, "yes", "no"))


def numbers(value):
    """Return all the numbers in a JSON value, in their order."""
    if isinstance(value, dict):
        return numbers(list(value.values()))
    if isinstance(value, list):
        return [number for item in value for number in numbers(item)]
    return [value] if isinstance(value, float | int) else []


def test_a_file_in_batches_gives_what_python_does(model):
    rows = later()
    rows.loc[rows.index > 15_000, "fraud"] = None
    rows.to_csv("t.csv", index=False, sep=";", decimal=",")
    found = run(
        "monitor",
        model,
        "t.csv",
        *["--target", "Fraud", "--time", "at", "--batch-rows", "3000", "--json"],
    ).json
    expected = ro.monitor(ro.load(model), rows, rows["fraud"], time="at").to_dict()
    assert numbers(found) == pytest.approx(numbers(expected), rel=1e-6)
    assert (found["outcomes"]["rows"], found["change"]) == (15_001, None)
    assert json.loads(Path("rareodds-monitor/summary.json").read_text()) == found
    assert "calibration still holds" in Path("rareodds-monitor/report.html").read_text(
        encoding="utf-8"
    )


def test_a_warning_has_an_exit_code_of_its_own_if_asked(model):
    later(3000).to_csv("good.csv", index=False)
    later(3000).assign(amount=None).to_csv("bad.csv", index=False)
    assert "'fraud' is the target" in run("monitor", model, "good.csv", "--fail-on-warning").err
    result = run("monitor", model, "bad.csv", "--fail-on-warning", "--json", code=3)
    assert [name for name, column in result.json["features"].items() if column["drifted"]] == [
        "amount"
    ]
    assert "'amount' is missing in 100%" in run("monitor", model, "bad.csv").err


def test_labels_from_until_on_are_pending_and_keep_rates_count(model):
    rows = later(40_000)
    rows.loc[rows["at"] >= "2025-01-20", "fraud"] = "no"
    rows[thin(rows["fraud"] == "yes", 0.2, np.random.default_rng(0))].assign(
        keep_rate=0.2
    ).to_parquet("t.parquet")
    flags = ("monitor", model, "t.parquet", "--target", "fraud", "--time", "at", "--json")
    assert "--keep-rate keep_rate" in run(*flags, code=2).err
    assert run(*flags, "--keep-rate", "keep_rate").json["change"] == "base_rate"
    found = run(*flags, "--keep-rate", "keep_rate", "--until", "2025-01-20").json
    assert (found["change"], found["population"]) == (None, pytest.approx(40_000, rel=0.03))


def test_a_model_of_format_1_is_watched_as_far_as_it_can_be():
    rows = pd.DataFrame(json.loads((RELEASED / "format-1.json").read_text())["rows"])
    rows = rows.sample(1000, replace=True, random_state=0)
    rows.assign(channel="mail", amount=None).to_csv("t.csv", index=False)
    found = run("monitor", FORMAT_1, "t.csv", "--json").json
    assert {name for name, column in found["features"].items() if column["drifted"]} >= {
        "amount",
        "channel",
    }
    assert found["features"]["channel"]["new_categories"] == ["mail"]
    assert {column["psi"] for column in found["features"].values()} == {None}
    assert "no_profile" in {finding["code"] for finding in found["findings"]}


def test_a_file_of_no_rows_is_refused(model):
    later()[:0].to_parquet("t.parquet")
    assert "no rows" in run("monitor", model, "t.parquet", code=2).err


def test_recalibrate_gives_pythons_model_records_it_and_leaves_the_old_one(model, monkeypatch):
    rows, old = later(60_000, odds=0.3), model.read_bytes()
    rows.to_parquet("march.parquet")
    rule = ("--time", "at", "--alerts", 20, "--per", "day")
    result = run(
        "recalibrate", model, "march.parquet", *rule, "--batch-rows", 7000, "--out", "new", "--json"
    ).json
    expected = ro.recalibrate(
        ro.load(model), rows, rows["fraud"], time=rows["at"], threshold=ro.MaxAlerts(20, "day")
    )
    np.testing.assert_allclose(ro.load("new").predict_proba(rows), expected.predict_proba(rows))
    assert result["decision"]["alerts_per_period"]["mean"] == pytest.approx(20, abs=0.5)
    assert run("info", "new", "--json").json["recalibrations"][0]["data"] == "march.parquet"
    assert "rows of march.parquet" in run("info", "new").out
    assert (
        "would overwrite" in run("recalibrate", model, "march.parquet", "--out", model, code=2).err
    )
    assert model.read_bytes() == old
    monkeypatch.setattr(thinning, "MOST_NEGATIVES", 8000)
    thinned = run("recalibrate", model, "march.parquet", *rule, "--out", "thin", "--json").json
    assert thinned["rows"] == 60_000
    assert thinned["threshold"] == pytest.approx(result["threshold"], rel=0.1)


def test_predict_flags_at_the_threshold_that_it_is_given(model):
    later(3000).to_csv("t.csv", index=False)
    result = run("predict", model, "t.csv", "--threshold", 0.01, "--out", "p.csv", "--json").json
    rows = pd.read_csv("p.csv")
    assert (rows["flagged"] == (rows["probability"] >= 0.01)).all() and result["threshold"] == 0.01
    assert (
        "[0, 1]" in run("predict", model, "t.csv", "--threshold", 5, "--out", "p.csv", code=2).err
    )


def test_a_threshold_stands_in_for_costs_by_row():
    rows = later().assign(loss=50)
    trees = ro.BoostedTrees(5, ignored_features=["loss", "fraud"])
    ro.save(
        ro.DownsampledClassifier(trees, threshold=ro.Costs(1, "loss")).fit(rows, rows["fraud"]), "m"
    )
    rows.drop(columns="loss").to_csv("t.csv", index=False)
    assert run("predict", "m", "t.csv", "--threshold", 0, "--out", "p.csv", "--json").json[
        "flagged"
    ] == len(rows)


def test_after_a_change_of_threshold_the_figures_are_the_new_ones(model):
    changed, rows = ro.load(model), later(100_000)
    recall_at_the_fit = changed.decision_.recall
    changed.threshold_ = 0.02
    ro.save(changed, "m")
    truth = ro.evaluate(rows["fraud"], changed.predict_proba(rows), threshold=0.02).decision
    assert abs(recall_at_the_fit - truth.recall) > 0.3
    for found in (
        changed.decision_.to_dict(),
        run("info", "m", "--json").json["decision"],
        ro.model_report(changed).held_out_decision.to_dict(),
    ):
        assert (found["threshold"], found["rule"]) == (0.02, "fixed")
        assert (found["precision"], found["recall"]) == pytest.approx(
            (truth.precision, truth.recall), rel=0.1
        )


def test_or_none_if_the_model_keeps_no_scores():
    changed = ro.load(FORMAT_1)
    changed.threshold_ = 0.02
    ro.save(changed, "m")
    assert run("info", "m", "--json").json["decision"] is None
    assert "threshold is 0.02" in (text := run("info", "m").out) and "Precision" not in text
    run("report", "m")
    assert "Precision" not in Path("rareodds-report/report.html").read_text(encoding="utf-8")


def test_recalibrate_saves_nothing_from_a_broken_column_unless_forced(model):
    later(5000).assign(amount=None).to_parquet("t.parquet")
    command = ("recalibrate", model, "t.parquet", "--out", "new")
    assert "--force" in run(*command, code=2).err and not Path("new").exists()
    assert "broken_column" in run(*command, "--force").err and Path("new").exists()
