"""A backtest scores each period with the model that could have been fitted when it began."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import rareodds as ro

from helpers import codes

# A drifting base rate makes a fit find fault with its own level.
pytestmark = pytest.mark.filterwarnings("ignore::rareodds._support.findings.finding.FindingWarning")

FIRST_DAY = pd.Timestamp("2025-01-01")
WEEK = pd.Timedelta(days=7)


def payments(rows=6000, days=120, seed=0):
    """Return X, y and the times, in no order. About 6% are events."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=rows), "shop": rng.choice(list("abcd"), rows)})
    y = (rng.random(rows) < expit(-3.5 + 1.2 * X["x"] + (X["shop"] == "a"))).astype(int)
    time = pd.Series(FIRST_DAY + pd.to_timedelta(rng.integers(days * 24, size=rows), "h"))
    return X, y, time


def quick(**parameters):
    return ro.DownsampledClassifier(ro.Logistic(), sampling="uniform", **parameters)


def finding(result, code):
    return next(found for found in result.findings if found.code == code)


@pytest.fixture(scope="module")
def monthly():
    X, y, time = payments()
    estimator = quick(keep=0.5, random_state=3, threshold=ro.MaxAlerts(4, per="day"))
    result = ro.backtest(
        X, y, estimator, time=time, gap="7d", start="2025-02-01", top=3, top_per="day"
    )
    return X, y, time, estimator, result


def test_each_periods_model_is_the_one_that_fit_gives_on_what_was_known(monthly):
    X, y, time, estimator, result = monthly
    assert [period.name for period in result.periods] == ["2025-02", "2025-03", "2025-04"]
    for period in result.periods:
        begin = pd.Timestamp(period.name)
        before, within = time < begin, time.dt.month == begin.month
        model = quick().set_params(**estimator.get_params(deep=False) | {"gap": "7d"})
        model.fit(X[before], y[before], time=time[before], as_of=begin)
        assert period.train_rows == (time <= begin - WEEK).sum()
        assert period.evaluation.decision.threshold == model.threshold_
        expected = model.predict_proba(X[within])[:, 1]
        np.testing.assert_allclose(result.probabilities[within], expected, rtol=1e-12)
        if period.name == "2025-02":
            scored = time >= begin
            frozen = result.predictions["frozen"][scored]
            np.testing.assert_allclose(frozen, model.predict_proba(X[scored])[:, 1], rtol=1e-12)
    assert np.isnan(result.probabilities[time < "2025-02-01"]).all()


def test_pending_rows_are_scored_and_counted_but_not_judged(monthly):
    _, y, time, _, result = monthly
    is_pending = time > time.max() - WEEK
    judged = (time >= "2025-02-01") & ~is_pending
    assert np.isfinite(result.probabilities[is_pending]).all()
    assert result.pending.rows == result.periods[-1].pending_rows == is_pending.sum()
    for name, evaluation in result.policies.items():
        assert evaluation.counts.rows == judged.sum()
        assert evaluation.log_loss == pytest.approx(
            log_loss(y[judged], result.predictions[name][judged])
        )


def test_alerts_are_counted_at_each_periods_threshold_against_a_daily_budget(monthly):
    _, _, time, _, result = monthly
    march = result.periods[1]
    flagged = result.probabilities[time.dt.month == 3] >= march.evaluation.decision.threshold
    assert march.alerts["refit"] == flagged.sum()
    assert march.budget == pytest.approx(4 * 31)
    for name, evaluation in result.policies.items():
        decision = evaluation.decision
        assert decision.tp + decision.fp == sum(period.alerts[name] for period in result.periods)
        assert 2.5 < decision.alerts_per_period["mean"] < 5.5


def test_the_top_is_what_evaluate_finds_by_rows_and_by_entity(monthly):
    X, y, time, estimator, by_rows = monthly
    cards = np.random.default_rng(1).integers(40, size=len(y))
    by_card = ro.backtest(
        X, y, estimator, time=time, gap="7d", start="2025-03-01", top=3, top_per="day", top_by=cards
    )
    for result, entities in ((by_rows, None), (by_card, cards)):
        march = (time.dt.month == 3).to_numpy()
        top_by = None if entities is None else entities[march]
        p = result.predictions["frozen"][march]
        expected = ro.evaluate(y[march], p, time=time[march], top=3, per="day", top_by=top_by).top
        assert result.periods[-2].policies["frozen"].top.to_dict() == expected.to_dict()


def test_a_result_can_be_printed_stored_and_shown(monthly, blank_figures, tmp_path):
    result = monthly[-1]
    summary = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert list(summary["policies"]) == ["refit", "recalibrate", "frozen"]
    assert summary["evaluation"] == summary["policies"]["refit"]
    assert {"name", "train_rows", "evaluation"} <= set(summary["periods"][0])
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == summary
    np.testing.assert_array_equal(copy.probabilities, result.probabilities)
    advice = result.conclusion.partition(". ")[0][:20]
    assert advice in repr(result)
    assert advice in result.to_html(tmp_path / "page.html").read_text(encoding="utf-8")
    assert "recalibrate" in result._repr_html_()


@pytest.mark.parametrize("seed", range(3))
def test_no_later_row_and_no_young_label_changes_an_earlier_probability(seed):
    rng = np.random.default_rng(seed)
    X, y, time = payments(4000, days=55, seed=seed)
    X["shop"] = X["shop"].astype("category")
    table = X.assign(y=y, time=time, group=rng.integers(300, size=len(y)), rate=0.5)
    table["weight"] = rng.integers(3, size=len(y))
    # The trees take longest, so only one run has them.
    estimator = [ro.BoostedTrees(n_estimators=10), quick(keep=0.5), quick()][seed]
    arguments = {"per": "10d", "gap": "3d", "window": [None, "25d", None][seed]}

    def backtest(table):
        return ro.backtest(
            table[["x", "shop"]],
            table["y"],
            estimator,
            time=table["time"],
            groups=table["group"],
            keep_rate=table["rate"],
            sample_weight=table["weight"] if seed else None,
            threshold=ro.MaxAlerts(20, per="week"),
            **arguments,
        )

    original = backtest(table)
    begin = pd.Timestamp(original.periods[1].name.removeprefix("from "))
    is_earlier = table["time"] < begin + pd.Timedelta(days=10)
    is_young = table["time"] > begin - pd.Timedelta(days=3)
    changed = table.assign(shop=table["shop"].cat.set_categories(["0", *"abcd"]))
    changed.loc[is_young, "y"] = rng.integers(2, size=is_young.sum())
    changed.loc[~is_earlier, ["x", "shop", "group", "rate"]] = [np.nan, "0", -1, 0.1]
    changed = changed[is_earlier | ((rng.random(len(y)) < 0.5) & (time < time.max() - WEEK))]

    again = backtest(changed)
    assert again.periods[0].name == original.periods[0].name
    for name, p in original.predictions.items():
        np.testing.assert_array_equal(
            again.predictions[name][is_earlier[changed.index]], p[is_earlier]
        )
    assert again.periods[1].policies["recalibrate"].decision.threshold == (
        original.periods[1].policies["recalibrate"].decision.threshold
    )


def test_a_window_holds_only_the_latest_known_rows_and_any_learner_will_do():
    X, y, time = payments()
    day = (time - FIRST_DAY).dt.days
    result = ro.backtest(
        X[["x"]], y, LogisticRegression(), time=day, per=30, gap=5, start=60, window=40
    )
    assert [(period.name, period.train_rows) for period in result.periods] == [
        ("from 60", day.between(15, 55).sum()),
        ("from 90", day.between(45, 85).sum()),
    ]


def test_periods_follow_the_clocks_of_the_times_zone():
    X, y, time = payments(days=118)
    local = (time + pd.Timedelta("5h")).dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    result = ro.backtest(X, y, quick(), time=local, start="2025-03-01")
    rows = {period.name: period.rows for period in result.periods}
    assert rows == {f"2025-0{month}": (local.dt.month == month).sum() for month in (3, 4)}


def test_periods_without_rows_or_events_are_named_and_use_the_latest_model():
    X, y, time = payments(9000, days=180)
    y[time.dt.month == 3] = 0
    has_rows = time.dt.month != 5
    X, y, time = X[has_rows], y[has_rows], time[has_rows]
    result = ro.backtest(X, y, quick(), time=time, window="31d", start="2025-02-01")
    assert {period.name: period.fitted_for for period in result.periods} == {
        "2025-02": "2025-02",
        "2025-03": "2025-03",
        "2025-04": "2025-03",
        "2025-05": None,
        "2025-06": "2025-03",
    }
    assert result.periods[1].evaluation is None
    assert np.isfinite(result.probabilities[time >= "2025-02-01"]).all()
    assert "'2025-04', '2025-06'" in finding(result, "period_not_fitted").message
    assert "2025-03" in finding(result, "period_has_few_events").message
    assert "2025-05" in finding(result, "period_is_empty").message


@pytest.mark.parametrize("events", [0, 3])
def test_a_period_with_far_fewer_events_than_expected_is_named(events, blank_figures, tmp_path):
    X, y, time = payments()
    in_april = time.dt.month == 4
    y[in_april] = (np.arange(in_april.sum()) < events).astype(int)
    result = ro.backtest(X, y, quick(), time=time, start="2025-03-01")
    april, expected = result.periods[1], result.probabilities[in_april].sum()
    assert april.events == events
    assert april.expected_events["refit"] == pytest.approx(expected)
    assert "the period '2025-04'" in finding(result, "level_swings").message
    assert "far off in 1 of the 2 months" in result.conclusion
    if not events:
        assert f"{expected:.1f} / 0" in repr(result)
        page = result.to_html(tmp_path / "page.html").read_text(encoding="utf-8")
        assert f"{expected:.1f} expected" in page


@pytest.mark.parametrize("weight", [1, 50])
def test_a_period_without_events_is_not_far_off_if_few_were_expected(weight):
    X, y, time = payments(days=91)
    y[time >= "2025-04-01"] = 0
    weights = np.full(len(y), weight)
    result = ro.backtest(X, y, quick(), time=time, start="2025-03-01", sample_weight=weights)
    assert result.periods[1].events == 0
    assert "level_swings" not in codes(result.findings)


@pytest.mark.parametrize("arguments", [{}, {"window": "20d"}, {"gap": "1d"}])
@pytest.mark.parametrize("start", [None, "2025-01-02"])
def test_a_refusal_speaks_only_of_a_window_or_a_gap_that_was_given(arguments, start):
    X, y, time = payments(1000, days=25)
    with pytest.raises(ValueError, match=r"enough known rows|a model needs") as refusal:
        ro.backtest(X, y, quick(), time=time, start=start, **arguments)
    assert ("window" in str(refusal.value)) == ("window" in arguments)
    assert "gap" in arguments or "gap" not in str(refusal.value)


def test_a_refused_recalibration_keeps_the_earlier_curve():
    X, y, time = payments(9000, days=90)
    X.loc[time >= "2025-02-01", "x"] *= -1
    result = ro.backtest(X, y, quick(), time=time, start="2025-02-01")
    assert "2025-03" in finding(result, "recalibration_refused").message
    np.testing.assert_array_equal(result.predictions["recalibrate"], result.predictions["frozen"])


def test_the_gap_of_a_history_holds_where_none_is_given():
    X, y, time = payments(4000, days=90)
    X = X.assign(at=time, shop__events_7d_gap_7d=0.0)
    result = ro.backtest(X, y, quick(), time="at", start="2025-03-01")
    assert "gap_from_history" in codes(result.findings)
    assert result.periods[0].train_rows == (time <= pd.Timestamp("2025-03-01") - WEEK).sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"time": None}, "needs each row's time"),
        ({"per": "year"}, "period can't be 'year'"),
        ({"time": np.arange(6000)}, "holds numbers"),
        ({"window": "0d"}, "window can't be"),
        ({"start": "2024-01-01"}, "no row before it"),
        ({"start": "2026-01-01"}, "no row from then on"),
        ({"per": "1min"}, "2,000 periods"),
        ({"gap": "55d"}, "No period begins with enough"),
        ({"start": "2025-04-28", "gap": "7d"}, "are pending"),
        ({"start": "2025-04-01", "window": "1h"}, "a model needs 10"),
        ({"top_per": "day"}, "nothing without top"),
        ({"top": 3, "top_per": "shop"}, "can't be counted per 'shop'"),
        ({"per": "2w", "threshold": ro.MaxAlerts(5)}, "budget has no period"),
        ({"estimator": quick(cv=[([0], [1])])}, "list of splits"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(arguments, message):
    X, y, time = payments()
    with pytest.raises(ValueError, match=message):
        ro.backtest(X, y, **{"estimator": quick(), "time": time} | arguments)
