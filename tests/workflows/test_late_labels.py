"""Labels that arrive late, in the Python functions."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit

import rareodds as ro

from helpers import codes, simulate_late_labels

FEATURES = ["a", "b"]
GAP = pd.Timedelta("21D")
TABLE, _ = simulate_late_labels(120, 200, seed=0)
LATER, _ = simulate_late_labels(56, 300, seed=1, start="2025-05-05")


def is_mature(table):
    return (table["at"] <= table["at"].max() - GAP).to_numpy()


def fit(table, as_of=None, **options):
    options = {"gap": "21d", "keep": 0.2, "random_state": 0, "n_jobs": 1} | options
    classifier = ro.DownsampledClassifier(ro.Logistic(), **options)
    return classifier.fit(table[FEATURES], table["y"], time=table["at"], as_of=as_of)


@cache
def model():
    return fit(TABLE)


def predicted_over_observed(fitted):
    month, truth = simulate_late_labels(30, 2000, seed=2)
    return fitted.predict_proba(month[FEATURES])[:, 1].sum() / truth.sum()


def test_events_that_are_not_reported_yet_lower_no_probability():
    assert predicted_over_observed(model()) == pytest.approx(1, abs=0.2)
    taken_as_final = fit(TABLE, as_of="2026-01-01", calibration="platt")
    assert predicted_over_observed(taken_as_final) < 0.8


def test_pending_rows_reach_no_part_of_a_fit_and_positions_are_the_users():
    shuffled = TABLE.sample(frac=1, random_state=0)
    mature = is_mature(shuffled)
    spoilt = shuffled.assign(y=shuffled["y"].where(mature), a=shuffled["a"].where(mature, 1e9))
    fitted = fit(spoilt)
    expected = fit(shuffled[mature], as_of=shuffled["at"].max())
    assert fitted.threshold_ == expected.threshold_
    np.testing.assert_array_equal(fitted.predict_proba(LATER), expected.predict_proba(LATER))
    positions = np.flatnonzero(mature)[expected.sample_indices_]
    np.testing.assert_array_equal(fitted.sample_indices_, positions)
    assert codes(fitted.findings_) - codes(expected.findings_) == {"pending_rows"}


def test_splits_that_name_rows_name_those_of_the_whole_table():
    backwards = TABLE[::-1]
    is_held_out = (backwards["at"] >= "2025-03-20").to_numpy()
    split = np.flatnonzero(backwards["at"] < "2025-02-20"), np.flatnonzero(is_held_out)
    decision = fit(backwards, cv=[split]).decision_
    held_out_events = backwards["y"][is_held_out & is_mature(backwards)].sum()
    assert decision.tp + decision.fn == pytest.approx(held_out_events)
    with pytest.raises(ValueError, match="A split of cv"):
        fit(backwards, cv=PredefinedSplit(np.where(is_held_out, 0, -1)))


def test_too_few_mature_events_name_the_way_out():
    one_mature_event = TABLE.assign(y=TABLE["y"] * ~is_mature(TABLE))
    one_mature_event.loc[0, "y"] = 1
    with pytest.raises(ValueError, match=r"1 positive.*gap of 21d.*say when in as_of"):
        fit(one_mature_event)


def test_monitoring_counts_pending_rows_for_alerts_and_not_for_outcomes():
    result = ro.monitor(model(), LATER)
    all_labels = ro.monitor(model(), LATER, gap="none")
    assert (result.change, all_labels.change) == (None, "base_rate")
    assert (result.rows, result.alert_rate) == (len(LATER), all_labels.alert_rate)
    young = LATER[~is_mature(LATER)]
    assert (result.pending.rows, result.pending.events) == (len(young), young["y"].sum())
    assert result.outcomes.events == LATER["y"].sum() - young["y"].sum()
    assert "labels_pending" not in codes(result.findings)

    by_day = ro.monitor(model(), LATER, as_of="2025-06-26")
    shares = [round(period.pending_rows / period.rows, 1) for period in by_day.periods]
    assert shares == [0, 0, 0, 0, 0.6, 1, 1, 1]
    assert "partly pending" in repr(by_day)
    assert ro.monitor(model(), young[1:]).outcomes is None


def test_a_gap_that_cannot_be_applied_is_a_warning():
    with pytest.warns(UserWarning, match="gap_not_applied"):
        result = ro.monitor(model(), LATER[is_mature(LATER)].drop(columns="at"))
    assert result.pending is None


def test_a_time_of_numbers_serves_the_gap_and_makes_no_periods():
    def in_days(table):
        return table.assign(at=(table["at"] - TABLE["at"].min()) / pd.Timedelta("1D"))

    result = ro.monitor(fit(in_days(TABLE), gap=21), in_days(LATER))
    assert (result.pending.rows, result.periods) == ((~is_mature(LATER)).sum(), ())


def test_recalibrating_and_reporting_use_the_models_gap():
    mature = is_mature(LATER)
    with_empty_labels = LATER.assign(y=LATER["y"].where(mature))
    new = ro.recalibrate(model(), with_empty_labels)
    expected = ro.recalibrate(model(), LATER[mature], gap="none")
    np.testing.assert_array_equal(new.predict_proba(LATER), expected.predict_proba(LATER))
    assert new.recalibration_.pending.unlabelled == (~mature).sum()

    report = ro.model_report(model(), with_empty_labels, by=LATER["a"] > 0)
    assert (report.evaluation.counts.rows, report.pending.rows) == (mature.sum(), (~mature).sum())
    assert [finding.code for finding in report.findings].count("pending_rows") == 1


@pytest.mark.parametrize(("days", "per"), [(32, "month"), (59, "month"), (56, "week")])
def test_an_alert_budget_allows_for_the_period_that_the_gap_cuts(days, per):
    table, _ = simulate_late_labels(days, 500, seed=3, start="2025-05-01")
    new = ro.recalibrate(model(), table, threshold=ro.MaxAlerts(600, per))
    alerts_a_day = new.predict(table[is_mature(table)]).sum() / (days - 21)
    assert alerts_a_day * {"month": 31, "week": 7}[per] == pytest.approx(600, rel=0.05)


def test_a_calibrator_sets_pending_rows_aside():
    scores = model().predict_proba(LATER)[:, 1]
    mature = is_mature(LATER)
    calibrator = ro.Calibrator().fit(scores, LATER["y"], time=LATER["at"], gap="21d")
    assert (
        calibrator.threshold_ == ro.Calibrator().fit(scores[mature], LATER["y"][mature]).threshold_
    )


def test_a_study_trains_on_what_was_known_and_tests_on_what_is_mature():
    days = TABLE.assign(at=TABLE["at"].dt.floor("D").dt.tz_localize("America/New_York"))[::-1]
    options = {"keep": 0.2, "skip_full": True, "n_jobs": 1, "random_state": 0}
    dates = {"time": days["at"], "gap": "21d", "test_from": "15 Mar 2025"}
    result = ro.study(days[FEATURES], days["y"], ro.Logistic(), **dates, **options)
    tested = days["at"].iloc[result.test_indices].dt.strftime("%m-%d")
    assert (tested.min(), tested.max()) == ("03-15", "04-09")
    start = pd.Timestamp("2025-03-15", tz="America/New_York")
    assert result.rows["train"] == (days["at"] <= start - GAP).sum()
    assert result.pending.rows == (~is_mature(days)).sum()
    assert result.settings["test"] == "the rows from 2025-03-15 on"


def test_times_as_text_give_the_same_model_which_remembers_their_order():
    def as_text(table):
        return table.assign(at=table["at"].dt.strftime("%d/%m/%Y %H:%M:%S"))

    fitted = fit(as_text(TABLE), as_of="01/05/2025")
    assert fitted.threshold_ == fit(TABLE, as_of="2025-05-01").threshold_
    ambiguous = as_text(LATER[LATER["at"] < "2025-05-08"])
    periods = ro.monitor(fitted, ambiguous, per="day").periods
    assert [period.name for period in periods] == ["2025-05-05", "2025-05-06", "2025-05-07"]
