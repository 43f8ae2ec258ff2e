"""What `monitor` says to do, in which order, since when, and what became of the alerts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._sampling import thinning
from rareodds._workflows.monitoring import workflow
from rareodds._workflows.monitoring.triage.dating import Deviations

from helpers import codes, run, simulate_policies, warnings_of

pytestmark = pytest.mark.usefixtures("blank_figures")

ROWS_PER_DAY = 500
WEEKS = [f"week of 2025-01-{day:02}" for day in (6, 13, 20, 27)]


def payments(seed, odds=1.0, slope=1.0, odds_from=0, rows_per_day=ROWS_PER_DAY):
    """Four weeks of rows. From the day `odds_from` on, the odds and the slope are changed."""
    rng = np.random.default_rng(seed)
    day = np.arange(28).repeat(rows_per_day)
    risk, age = rng.standard_normal((2, len(day)))
    changed = day >= odds_from
    margin = np.where(changed, 1.5 * slope * risk + np.log(odds), 1.5 * risk) + 0.3 * age - 3.5
    return pd.DataFrame(
        {
            "risk": risk,
            "age": age,
            "at": np.datetime64("2025-01-06") + day,
            "fraud": (rng.logistic(size=len(day)) < margin).astype(int),
        }
    )


def fitted(threshold):
    table = payments(0)
    model = ro.DownsampledClassifier(
        ro.Logistic(), keep=0.5, sampling="uniform", threshold=threshold, random_state=0
    )
    return model.fit(table[["risk", "age"]], table["fraud"], time=table["at"])


def emptied(table, since):
    return table.assign(risk=table["risk"].mask(table["at"] >= since))


@pytest.fixture(scope="module")
def model():
    return fitted(ro.MaxAlerts(20, per="day"))


def test_a_broken_column_comes_first_everywhere_and_nothing_says_to_recalibrate_now(model):
    ro.save(model, "m.rareodds")
    emptied(payments(1, odds=2, odds_from=7), "2025-01-20").to_parquet("t.parquet")
    printed = run("monitor", "m.rareodds", "t.parquet", "--fail-on-warning", "--out", "o", code=3)
    summary = json.loads(Path("o/summary.json").read_text())
    steps = summary["steps"]
    assert [(step["kind"], step["since"]) for step in steps] == [
        ("broken_data", WEEKS[2]),
        ("alerts_stopped", WEEKS[2]),
        ("base_rate", WEEKS[1]),
    ]
    assert steps[0]["columns"] == ["risk"] and summary["alerts"]["stopped"]
    assert [each["code"] for each in summary["findings"][:3]] == [step["code"] for step in steps]

    page = Path("o/report.html").read_text()
    for text in (printed.out, page):
        places = [text.index(words) for words in ("1. Mend column", "2. Once the", "3. Then")]
        assert places == sorted(places) and "Alerts have stopped" in text
    places = [printed.err.index(f"[{step['code']}]") for step in steps]
    assert places == sorted(places)
    assert "rareodds recalibrate" not in printed.err + page


@pytest.mark.parametrize(("day", "since"), [(0, "2025-01-06"), (17, "2025-01-23")])
def test_a_moved_base_rate_is_dated_to_within_a_day(model, day, since):
    (step,) = ro.monitor(model, payments(2, odds=2.5, odds_from=day), per="day").steps
    assert (step.kind, step.until) == ("base_rate", None)
    assert abs(pd.Timestamp(step.since) - pd.Timestamp(since)) <= pd.Timedelta(days=1)
    assert step.action.startswith("Recalibrate")


def test_a_changed_relation_is_dated_and_has_one_remedy(model):
    result = ro.monitor(model, payments(3, odds=2, slope=0.3, odds_from=14))
    assert [(step.kind, step.since) for step in result.steps] == [("relation", WEEKS[2])]
    assert "fit a new model" in result.findings[0].remedy
    assert "recalibrat" not in repr(result)


@pytest.mark.parametrize(
    ("factors", "first", "last"),
    [
        ([1, 1, 2, 2, 1, 1], 2, 3),
        ([1.05, 1.3, 3, 3, 3, 3], 1, 5),
        ([1, 1.5, 1.5, 6, 6, 6], 1, 5),
        ([2, 2.1, 2, 2, 2, 2], 0, 5),
    ],
)
def test_a_change_that_ended_or_grew_is_dated_from_its_beginning(factors, first, last):
    size = np.full(6, 200.0)
    stretch = Deviations("abcdef", (np.array(factors) - 1) * size, size, 1.0).stretch()
    assert (stretch.first, stretch.last) == (first, last)


def test_unchanged_rows_have_no_step_and_their_alerts_are_counted(model):
    table = payments(4)
    result = ro.monitor(model, table)
    flagged = model.predict(table).sum()
    assert result.steps == () and warnings_of(result) == []
    alerts = result.alerts
    assert (alerts.count, alerts.used, alerts.budget) == pytest.approx((flagged, flagged / 28, 20))


def test_more_traffic_exceeds_a_budget_though_nothing_has_drifted(model):
    usual, busy = payments(5), payments(6, rows_per_day=900)
    result = ro.monitor(model, busy)
    assert (warnings_of(result), result.change) == (["over_budget"], None)
    assert "on a budget of 20 per day" in result.findings[0].message
    assert "no change was found" not in repr(result)

    table = pd.concat([usual[usual["at"] < "2025-01-24"], busy[busy["at"] >= "2025-01-24"]])
    assert [step.since for step in ro.monitor(model, table).steps] == ["2025-01-24"]


def test_a_budget_that_is_a_share_needs_no_time_and_one_per_day_says_that_it_does(model):
    table = payments(7).drop(columns=["at", "fraud"])
    result = ro.monitor(fitted(ro.MaxAlertRate(0.04)), table.assign(risk=table["risk"] + 0.5))
    assert result.steps[0].kind == "over_budget" and result.alerts.used == result.alert_rate
    assert "budget_not_checked" in codes(ro.monitor(model, table).findings)


def test_alerts_that_came_back_or_were_hardly_due_have_not_stopped(model):
    table = payments(8)
    mended = table.assign(risk=table["risk"].mask(table["at"] < "2025-01-27"))
    result = ro.monitor(model, mended)
    assert not result.alerts.stopped
    assert (result.steps[0].since, result.steps[0].until) == (WEEKS[0], WEEKS[2])
    assert "score those again" in result.steps[0].action
    in_last_week = model.predict(table[table["at"] >= "2025-01-27"]).mean()
    assert f"against {100 * in_last_week:.3g}% in the other periods" in result.alerts.summary
    unflagged = table[model.predict(table) == 0]
    assert not ro.monitor(model, unflagged[:100]).alerts.stopped
    assert ro.monitor(model, unflagged[:2000]).alerts.stopped


def test_a_count_models_broken_column_comes_before_its_level():
    X, claims, _ = simulate_policies(12_000, 0)
    model = ro.DownsampledRegressor(ro.Poisson(), sampling="uniform", random_state=0)
    model.fit(X[["age", "power"]], claims, exposure=X["years"])
    X, claims, _ = simulate_policies(12_000, 1, level=2)
    month = np.arange(12_000) // 3000
    broken = X.assign(power=X["power"].mask(month > 1))
    result = ro.monitor(model, broken, claims, time=month, by="zone")
    for zone, group in result.subgroups["zone"].items():
        assert group.actual == claims[X["zone"] == zone].sum()
        mean_rate = result.subgroup_scores["zone"][zone].mean_prediction
        assert mean_rate == pytest.approx(group.expected / group.exposure)
    assert [(step.kind, step.since) for step in result.steps[:2]] == [
        ("broken_data", "2"),
        ("base_rate", "0"),
    ]
    assert "rareodds recalibrate" not in repr(result) + result._repr_html_()


def test_subgroups_are_those_of_an_evaluation_and_pending_rows_still_have_alert_rates(model):
    table = payments(9)
    table["region"] = np.where(table.index % 3 == 0, "<south>", "north")
    shuffled = np.random.default_rng(0).permutation(table["risk"])
    table["risk"] = np.where(table["region"] == "north", table["risk"], shuffled)
    labelled = table[:10_000]
    p = model.predict_proba(labelled)
    expected = ro.evaluate(labelled["fraud"], p, threshold=model.threshold_, by=labelled["region"])
    alert_rates = table.assign(flag=model.predict(table)).groupby("region")["flag"].mean()

    ro.save(model, "m.rareodds")
    table.assign(fraud=table["fraud"].mask(table.index >= 10_000)).to_csv("t.csv", index=False)
    printed = run("monitor", "m.rareodds", "t.csv", "--by", "region", "--by", "age", "--json")
    summary = json.loads(printed.out)
    unlabelled = ro.monitor(model, table.drop(columns="fraud"), by="region")
    for name, group in expected.subgroups["region"].items():
        found = summary["subgroups"]["region"][name]
        assert (found["roc_auc"], found["recall"]) == pytest.approx((group.roc_auc, group.recall))
        rate = pytest.approx(alert_rates[name])
        assert summary["subgroup_scores"]["region"][name]["alert_rate"] == rate
        assert unlabelled.subgroup_scores["region"][name].alert_rate == rate
    assert len(summary["subgroups"]["age"]) > 2 and unlabelled.subgroups == {}
    assert any("'<south>'" in step["problem"] for step in summary["steps"])
    page = Path("rareodds-monitor/report.html").read_text()
    assert "&lt;south&gt;" in page and "<south>" not in page


def test_thinned_rows_in_batches_still_give_each_subgroup_its_alert_rate(model, monkeypatch):
    monkeypatch.setattr(thinning, "MOST_NEGATIVES", 4000)
    monkeypatch.setattr(workflow, "_CELLS_PER_BATCH", 12_000)
    table = payments(10).drop(columns="fraud")
    is_old, flagged = table["age"].to_numpy() > 0, model.predict(table)
    scores = ro.monitor(model, table, by={"old": 1 * is_old}).subgroup_scores["old"]
    assert scores["1"].alert_rate == pytest.approx(flagged[is_old].mean(), rel=0.1)
    assert scores["0"].population == pytest.approx((~is_old).sum(), rel=0.1)


def test_a_title_stands_beside_the_name_of_the_column_to_mend(model):
    result = ro.monitor(model, emptied(payments(11)[:2000], "2025"), titles={"risk": "Score"})
    assert result.steps[0].action == "Mend column 'risk' (Score)."
    assert "risk (Score)" in repr(result) and "risk" in result.features
