import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC

import rareodds as ro

from helpers import codes, simulate, thin

VARIANTS = ["full", "full_recalibrated", "downsampled", "corrected", "recalibrated", "informed"]


@pytest.fixture(scope="module")
def studied():
    X, y, _ = simulate(40_000, 0)
    return X, y, ro.study(X, y, ro.BoostedTrees(40), keep=0.1, threshold=[0.15], random_state=1)


def test_sampling_inflates_and_the_formula_deflates(studied):
    result = studied[2]
    assert list(result.variants) == VARIANTS
    assert result.variants["downsampled"].predicted_over_observed > 4
    assert result.variants["recalibrated"].predicted_over_observed == pytest.approx(1, abs=0.15)
    rate = result.variants["corrected"].keep_rate
    assert result.predictions["corrected"] == pytest.approx(
        ro.correct(result.predictions["downsampled"], rate)
    )
    corrected = result.variants["corrected"]
    assert corrected.sampled_threshold == pytest.approx(
        ro.uncorrect(corrected.decision.threshold, rate)
    )


@pytest.mark.parametrize("name", VARIANTS)
def test_the_shipped_model_gives_the_reported_figures(studied, name):
    X, y, result = studied
    X, y, variant, model = (
        X[result.test_indices],
        y[result.test_indices],
        result.variants[name],
        result.models[name],
    )
    flagged, p = model.predict(X), model.predict_proba(X)[:, 1]
    assert (variant.decision.tp, variant.decision.fp) == (flagged @ y, flagged @ (1 - y))
    assert (variant.at_half.tp, variant.at_thresholds[0].tp) == ((p >= 0.5) @ y, (p >= 0.15) @ y)
    assert variant.log_loss == pytest.approx(log_loss(y, p))


def test_nothing_is_fitted_or_chosen_on_the_test_rows(studied):
    X, y, result = studied
    train = np.setdiff1d(np.arange(len(y)), result.test_indices)
    for name in ("recalibrated", "informed"):
        again = clone(result.models[name]).fit(X[train], y[train])
        assert again.threshold_ == result.variants[name].decision.threshold
        np.testing.assert_array_equal(
            again.predict_proba(X[result.test_indices])[:, 1], result.predictions[name]
        )


def test_the_summary_is_strict_json(studied):
    summary = json.loads(json.dumps(studied[2].to_dict(), allow_nan=False))
    assert (summary["rows"]["train"], summary["rows"]["test"]) == pytest.approx(
        (30_000, 10_000), abs=1
    )


def quick(X, y, **options):
    return ro.study(
        X, y, LogisticRegression(), **{"keep": 0.2, "skip_full": True, "random_state": 0} | options
    )


def test_a_separate_test_table_and_one_label_of_many():
    X, y, _ = simulate(12_000, 0)
    y = np.where(y, 5, np.arange(len(y)) % 3)
    result = quick(X[:8000], y[:8000], test=(X[8000:], y[8000:]), pos_label=5)
    assert (list(result.variants), result.rows["test"], result.pos_label) == (VARIANTS[2:], 4000, 5)
    assert result.variants["informed"].roc_auc > 0.75


def test_a_sampled_table_gives_the_populations_figures():
    X, y, p = simulate(300_000, 0)
    kept = thin(y, 0.05, np.random.default_rng(1))
    variant = quick(X[kept], y[kept], keep_rate=0.05, keep=0.5).variants["informed"]
    assert (variant.log_loss, variant.keep_rate) == pytest.approx((log_loss(y, p), 0.025), rel=0.06)


def test_time_makes_the_split_and_a_moved_base_rate_is_found():
    X, y, _ = simulate(30_000, 0, -4)
    time = pd.date_range("2025-01-01", periods=len(y), freq="5min")
    dates = {"time": time, "test_from": "2025-03-15", "until": "2025-04-10", "gap": "7d"}
    dates["as_of"] = "2025-04-17"
    result = quick(X, y, **dates, by=time, threshold=ro.MaxAlerts(20, per="day"))
    tested = time[result.test_indices]
    assert (str(tested.min()), str(tested.max())) == ("2025-03-15 00:00:00", "2025-04-09 23:55:00")
    assert result.rows["train"] == (time <= "2025-03-08").sum()
    assert result.variants["informed"].decision.alerts_per_period["median"] == pytest.approx(
        20, rel=0.2
    )
    assert len(result.variants["informed"].segments) == 26
    assert "base_rate_drift" not in codes(result.findings)
    late = np.where((time >= "2025-03-15") & (np.arange(len(y)) % 2 == 0), 0, y)
    assert "base_rate_drift" in codes(quick(X, late, **dates).findings)
    with pytest.raises(ValueError, match=r"test period.* no positives.*first is row 21025"):
        quick(X, np.where(time >= "2025-03-15", 0, y), **dates)


def test_an_alert_budget_allows_for_the_test_rows_being_a_part_of_each_day():
    X, y, _ = simulate(40_000, 0, -4)
    frame = pd.DataFrame({"x": X[:, 0], "day": np.arange(len(y)) % 20})
    decision = quick(frame, y, threshold=ro.MaxAlerts(200, per="day")).variants["informed"].decision
    assert decision.alerts_per_period["mean"] == pytest.approx(200, rel=0.1)
    assert decision.alert_rate == pytest.approx(0.1, rel=0.1)


def test_a_learner_without_probabilities_gets_the_recalibrated_variants():
    result = ro.study(*simulate(8000, 0)[:2], LinearSVC(), keep=0.2, random_state=0)
    assert list(result.variants) == ["full_recalibrated", "recalibrated", "informed"]
    assert "What to use" in result._repr_html_()


def test_too_few_positives_to_split():
    with pytest.raises(ValueError, match=r"too few .* 3 positive"):
        quick(np.zeros((100, 1)), np.arange(100) < 3)


def test_a_sweep_recommends_the_smallest_rate_within_the_tolerance():
    X, y, _ = simulate(40_000, 0)
    result = ro.sweep(X, y, LogisticRegression(), keep=[0.1, 0.3], repeats=2, random_state=0)
    assert (result.recommended.keep, len(result.points), result.reference.train_rows) == (
        0.1,
        4,
        result.rows["train"],
    )
    assert result.conclusion.startswith("Keep 10% of the negatives")
    for point in result.points:
        assert point.intervals["loss"][0] < point.loss < point.intervals["loss"][1]


def test_a_sweeps_loss_is_that_of_models_fitted_one_by_one():
    X, y, _ = simulate(30_000, 0)
    test = np.arange(len(y)) >= 20_000

    def mean_log_loss(**options):
        models = [
            ro.DownsampledClassifier(LogisticRegression(), random_state=seed, **options)
            for seed in (5, 6)
        ]
        return np.mean(
            [log_loss(y[test], m.fit(X[~test], y[~test]).predict_proba(X[test])) for m in models]
        )

    result = ro.sweep(X, y, LogisticRegression(), keep=[0.02], repeats=2, test=test, random_state=5)
    full = mean_log_loss(keep=1)
    assert result.reference.log_loss == pytest.approx(full)
    for point in result.points:
        sampled = mean_log_loss(keep=0.02, sampling=point.sampling)
        assert (point.log_loss, point.loss) == pytest.approx((sampled, (sampled - full) / full))


def test_a_sweep_says_when_not_to_sample():
    X, y, _ = simulate(20_000, 0, -1)
    result = ro.sweep(X, y, LogisticRegression(), keep=[0.001], tolerance=0.001, random_state=0)
    assert result.recommended is None
    assert result.conclusion.startswith("Don't sample")


def test_test_rows_of_the_users_choice_obey_the_gap_and_an_overlap_is_found():
    X, y, _ = simulate(20_000, 0)
    time = np.arange(20_000) / 100
    result = quick(X, y, time=time, gap=30, test=time >= 150)
    assert (result.rows["train"], result.rows["unused"]) == (12_001, 2999)
    assert "test_overlaps_training" not in codes(result.findings)
    assert "test_overlaps_training" in codes(
        quick(X, y, groups=np.arange(20_000) % 50, test=time >= 150).findings
    )


def test_a_budget_for_all_rows_is_shared_out_by_a_time_split():
    X, y, _ = simulate(40_000, 0)
    result = quick(X, y, threshold=ro.MaxAlerts(2000), test_size=0.5, time=np.arange(40_000))
    assert result.variants["informed"].decision.alert_rate == pytest.approx(0.05, rel=0.15)


def test_a_separate_test_table_can_have_its_own_keep_rate():
    X, y, _ = simulate(60_000, 0)
    kept, test = thin(y, 0.1, np.random.default_rng(0)), simulate(30_000, 1)[:2]
    wrong = quick(X[kept], y[kept], keep_rate=0.1, test=test)
    assert codes(wrong.findings) & {"test_looks_unsampled", "base_rate_drift"} == {
        "test_looks_unsampled"
    }
    right = quick(X[kept], y[kept], keep_rate=0.1, test=test, test_keep_rate=1)
    assert not codes(right.findings) & {"test_looks_unsampled", "base_rate_drift"}
    assert right.variants["informed"].predicted_over_observed == pytest.approx(1, abs=0.15)
