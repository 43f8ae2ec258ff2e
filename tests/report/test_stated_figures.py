"""Pages and the terminal state only what the rows can tell."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rareodds as ro
from rareodds._report import tables, wording
from rareodds._report.counts.parts import CountTables

from helpers import codes, run, simulate_shops

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def at_30_alerts_a_day(keep_rate):
    rng = np.random.default_rng(0)
    days = np.datetime64("2025-01-01") + np.repeat(np.arange(30), 1000)
    p = expit(-6 + 1.5 * rng.standard_normal(len(days)))
    y = rng.random(len(p)) < p
    kept = y | (rng.random(len(p)) < keep_rate)
    budget = ro.MaxAlerts(30, per="day")
    return ro.evaluate(y[kept], p[kept], threshold=budget, time=days[kept], keep_rate=keep_rate)


def test_a_thin_extract_gives_only_the_mean_of_the_daily_alerts():
    whole, nearly_whole, thin = map(at_30_alerts_a_day, (1.0, 0.95, 0.02))
    assert nearly_whole.decision.alerts_per_period == pytest.approx(
        whole.decision.alerts_per_period, rel=0.1
    )
    mean = pytest.approx(30, rel=0.1)
    assert thin.decision.alerts_per_period == {"mean": mean, "median": None, "worst": None}
    assert "median" in str(whole) and "median" not in str(thin)
    assert "in the average day" in wording.describe_decision(thin.decision)
    busiest = tables.decisions("", {"thin": thin.decision, "whole": whole.decision}, None).rows[-1]
    worst = whole.decision.alerts_per_period["worst"]
    assert [cell.text for cell in busiest[1:]] == ["n/a", f"{worst:.0f}"]


def test_a_slope_that_is_not_defined_is_never_printed_as_nan():
    y, flat = np.arange(400) % 10 == 0, np.full(400, 0.1)
    counts = y.astype(int)
    X = pd.DataFrame({"same": np.ones(400), "x": np.arange(400) % 4})
    models = {name: ro.Poisson().fit(X[[name]], counts) for name in X}
    for result in (ro.evaluate(y, flat), ro.compare_models(models, X, counts)):
        assert "n/a" in str(result) and "nan" not in str(result)


@pytest.mark.parametrize(("keep_rate", "title"), [(None, "Rows"), (0.1, "Rows seen")])
def test_the_rows_of_an_extract_are_titled_as_such(keep_rate, title):
    result = ro.evaluate_counts(np.arange(400) % 3, np.linspace(0.1, 2, 400), keep_rate=keep_rate)
    assert CountTables.of(result).bands[0].header[1] == title


def test_birth_dates_are_divided_into_bands_of_years():
    rng = np.random.default_rng(0)
    born = np.datetime64("1935-01-01") + rng.integers(70 * 365, size=5000)
    segments = ro.evaluate(rng.random(5000) < 0.1, rng.random(5000), by=born).segments
    assert len(segments) == 10
    years = pd.DatetimeIndex(born).year
    first, last = map(int, segments[1].name.split(" to "))
    assert segments[0].name == f"before {first}" and segments[-1].name.endswith(" and later")
    assert segments[1].rows == ((first <= years) & (years <= last)).sum()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("by")
    X, y, p = simulate_shops(2000, 0, odds=4)
    X.assign(fraud=y, score=p).to_csv(folder / "t.csv", index=False)
    model = ro.DownsampledClassifier(ro.Logistic(), random_state=0)
    ro.save(model.fit(X[["trust"]], pd.Series(y, name="fraud")), folder / "m.rareodds")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "evaluate t.csv --target fraud --score score",
        "evaluate t.csv --target fraud --score score --exposure amount",
        "study t.csv --target fraud",
        "backtest t.csv --target fraud --time at --gap 1d",
        "report m.rareodds t.csv",
        "monitor m.rareodds t.csv",
    ],
)
def test_no_command_divides_the_rows_by_the_target(folder, monkeypatch, command):
    monkeypatch.chdir(folder)
    assert "'fraud' is the target" in run(*command.split(), "--by", "fraud", code=2).err


def test_the_target_is_refused_in_by_under_any_name():
    y, p = np.arange(400) % 10 == 0, np.linspace(0.01, 0.2, 400)
    with pytest.raises(ValueError, match="'status' holds the same outcomes as the target"):
        ro.evaluate(y, p, by={"status": np.where(y, "bad", "good")})
    with pytest.raises(ValueError, match="same outcomes as the target"):
        ro.evaluate_counts(np.arange(400) % 3, p, by=np.arange(400) % 3)


def test_the_approval_report_has_no_note_that_every_row_was_kept(folder):
    model = ro.load(folder / "m.rareodds")
    assert "kept_everything" in codes(model.findings_)
    assert "kept_everything" not in codes(ro.model_report(model).findings)
