"""Labels that arrive late, and the calendar's zone, in the commands."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rareodds as ro

from helpers import run, simulate_late_labels

NEW_YORK = "America/New_York"
TABLE, _ = simulate_late_labels(120, 100, seed=0)
IS_MATURE = TABLE["at"] <= TABLE["at"].max() - pd.Timedelta("21D")
ROLES = ("--target", "y", "--time", "at", "--model", "logistic")
LATE = (*ROLES, "--gap", "21d")


@pytest.fixture(autouse=True)
def no_figures(blank_figures, monkeypatch):
    """Building the pages' figures would take most of these tests' time."""
    plots = SimpleNamespace(**dict.fromkeys(ro.plots.__all__, lambda *_, **__: None))
    for page in ("evaluation_page", "model_page", "monitoring_page"):
        monkeypatch.setattr(f"rareodds._report.{page}.plots", plots)


def with_empty_labels(table):
    """Leave a young row's label empty, unless it is an event already."""
    is_young = table["at"] > table["at"].max() - pd.Timedelta("21D")
    return table.assign(y=table["y"].astype("Int64").mask(is_young & (table["y"] == 0)))


def codes_in(result):
    return [finding["code"] for finding in result["findings"]]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("late")
    TABLE.to_parquet(folder / "t.parquet")
    run("fit", folder / "t.parquet", *LATE, "--out", folder / "m")
    return folder / "m"


def test_a_fit_is_that_of_the_mature_rows_and_counts_the_others(model):
    with_empty_labels(TABLE).to_csv("t.csv", index=False, date_format="%d/%m/%Y %H:%M:%S")
    summary = run("fit", "t.csv", *LATE, "--batch-rows", 5000, "--out", "m", "--json").json
    events = TABLE["y"][~IS_MATURE].sum()
    assert summary["pending"] == {
        "rows": (~IS_MATURE).sum(),
        "events": events,
        "negatives": 0,
        "unlabelled": (~IS_MATURE).sum() - events,
        "after_as_of": 0,
    }
    assert codes_in(summary).count("pending_rows") == 1
    assert "pending_rows" in codes_in(run("info", "m", "--json").json)

    TABLE[IS_MATURE].to_parquet("mature.parquet")
    run("fit", "mature.parquet", *LATE, "--as-of", "2026-01-01", "--out", "mature")
    expected = ro.load("mature").predict_proba(TABLE)
    np.testing.assert_allclose(ro.load("m").predict_proba(TABLE), expected)
    np.testing.assert_array_equal(ro.load(model).predict_proba(TABLE), expected)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--time at --gap 10d", "the first in row"),
        ("--time at --gap 200d", "say when in --as-of"),
        ("--time at --as-of 2025-06-01", "Add --gap, or drop --as-of"),
        ("--gap 21d", "Add --time COL"),
        ("--time at --gap 21d --as-of 01/02/2025", "year first"),
        ("--time at --time-zone Mars/Olympus", "such as America/New_York"),
        ("--time a --time-zone UTC --skip-unlabelled", "numbers, which have no time zone"),
        ("--time-zone UTC", "--time-zone goes with --time"),
    ],
)
def test_mistakes_are_named(flags, message):
    with_empty_labels(TABLE[::10]).to_parquet("t.parquet")
    refusal = run("fit", "t.parquet", "--target", "y", *flags.split(), "--out", "m", code=2)
    assert message in " ".join(refusal.err.split())


def test_an_extract_of_late_labels_gives_the_mature_rows_base_rate():
    TABLE.to_parquet("t.parquet")
    run("sample", "t.parquet", "--target", "y", "--keep", 0.2, "--out", "s.parquet")
    run("fit", "s.parquet", *LATE, "--keep-rate", "keep_rate", "--out", "m")
    expected_events = ro.load("m").predict_proba(TABLE[IS_MATURE])[:, 1].sum()
    assert expected_events == pytest.approx(TABLE["y"][IS_MATURE].sum(), rel=0.1)


def test_later_commands_use_the_models_gap_as_python_does(model):
    later = with_empty_labels(simulate_late_labels(49, 200, seed=1, start="2025-05-05")[0])
    later.to_parquet("later.parquet")
    expected = ro.monitor(ro.load(model), later)
    pending = expected.pending.to_dict()

    monitoring = run("monitor", model, "later.parquet", "--batch-rows", 3000, "--json").json
    assert (monitoring["pending"], monitoring["change"]) == (pending, None)
    assert monitoring["outcomes"]["events"] == expected.outcomes.events
    page = Path("rareodds-monitor/report.html").read_text(encoding="utf-8")
    assert "all pending" in page and f"sets aside {pending['rows']:,} rows" in page

    assert run("report", model, "later.parquet", "--json").json["pending"] == pending
    recalibration = run("recalibrate", model, "later.parquet", "--out", "new", "--json").json
    assert recalibration["pending"] == pending
    assert ro.load("new").recalibration_.pending == expected.pending
    refusal = run("recalibrate", model, "later.parquet", "--gap", "none", "--out", "new", code=2)
    assert "labels empty" in refusal.err


def test_a_study_takes_the_gap_off_once():
    TABLE.to_csv("t.csv", index=False, date_format="%d/%m/%Y %H:%M:%S")
    flags = ("--test-from", "10/03/2025", "--skip-full", "--keep", 0.2, "--json")
    study = run("study", "t.csv", *LATE, *flags).json
    assert study["rows"]["train"] == (TABLE["at"] <= "2025-02-17").sum()
    assert study["rows"]["test"] == (IS_MATURE & (TABLE["at"] >= "2025-03-10")).sum()
    assert study["pending"]["rows"] == (~IS_MATURE).sum()
    assert codes_in(study).count("pending_rows") == 1


@pytest.mark.parametrize("form", ["utc.parquet", "offsets.csv", "local.csv"])
def test_periods_and_moments_follow_the_zone_that_the_model_remembers(form):
    table = TABLE[TABLE["at"] < "2025-03-01"]
    in_new_york = table["at"].dt.tz_localize(NEW_YORK)
    if form == "utc.parquet":
        table.assign(at=in_new_york.dt.tz_convert("UTC")).to_parquet(form)
    else:
        table.assign(at=in_new_york if form == "offsets.csv" else table["at"]).to_csv(
            form, index=False
        )
    zone = ("--time-zone", NEW_YORK, "--gap", "1d", "--as-of", "2025-02-21")
    summary = run("fit", form, *ROLES, *zone, "--alerts", 5, "--per", "day", "--out", "m", "--json")
    assert summary.json["rows"] == (table["at"] <= "2025-02-20").sum()
    assert run("info", "m", "--json").json["roles"]["time_zone"] == NEW_YORK
    periods = run("monitor", "m", form, "--per", "month", "--json").json["periods"]
    expected = table["at"].dt.strftime("%Y-%m").value_counts().to_dict()
    assert {period["name"]: period["rows"] for period in periods} == expected


def test_a_column_may_be_both_a_group_and_a_feature():
    TABLE[:3000].drop(columns="at").assign(ip=np.arange(3000) % 30).to_parquet("t.parquet")
    flags = ("--target", "y", "--group", "ip", "--model", "logistic", "--out", "m", "--json")
    assert "ip" not in run("fit", "t.parquet", *flags).json["columns"]
    assert (
        run("fit", "t.parquet", *flags, "--categorical", "ip").json["columns"]["ip"] == "category"
    )
    assert run("info", "m", "--json").json["roles"]["group"] == "ip"
    assert "ip" in run("monitor", "m", "t.parquet", "--json").json["features"]
