"""Whether `monitor` raises false alarms and misses its intervals as seldom as it should."""

import numpy as np
import pytest

import rareodds as ro

from helpers import simulate_shops, warnings_of


@pytest.fixture(scope="module")
def model():
    X, y, _ = simulate_shops(100_000, 0)
    return ro.DownsampledClassifier(keep=0.01, random_state=0).fit(X, y)


def test_fresh_rows_of_the_same_population_seldom_raise_a_warning(model):
    tables = [simulate_shops(1000, seed) for seed in range(1, 41)]
    tables.append(simulate_shops(300_000, 41))
    warned = [bool(warnings_of(ro.monitor(model, X, y, time="at"))) for X, y, _ in tables]
    assert sum(warned) <= 1


def test_the_intervals_of_a_few_rows_cover_what_happens(model):
    covered = {"events": [], "precision": [], "recall": []}
    for seed in range(1, 101):
        result = ro.monitor(model, *simulate_shops(1500, seed)[:2])
        for name, (low, high) in result.expected.intervals.items():
            covered[name].append(low <= getattr(result.outcomes, name) <= high)
    for name, hits in covered.items():
        assert np.mean(hits) >= 0.9, name


def test_rows_that_repeat_within_groups_are_never_taken_for_drift(model):
    X, y, _ = simulate_shops(40_000, 1)
    for seed in range(10):
        groups = np.random.default_rng(seed).choice(len(X), 30).repeat(40)
        assert warnings_of(ro.monitor(model, X.iloc[groups], y[groups]))
        assert not warnings_of(ro.monitor(model, X.iloc[groups], y[groups], groups=groups))


def daily_budget_model(seed):
    X, y, _ = simulate_shops(30_000, seed)
    model = ro.DownsampledClassifier(
        ro.Logistic(), keep=0.2, threshold=ro.MaxAlerts(20, per="day"), random_state=0
    )
    return model.fit(X[["amount", "trust", "shop"]], y, time=X["at"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_alerts_raise_no_false_alarm_and_changes_are_found_and_dated():
    false_alarms = over_budget = dated = 0
    for seed in range(10):
        model = daily_budget_model(seed)
        for later in range(4):
            X, y, p = simulate_shops(30_000, 100 + 4 * seed + later)
            alerts = ro.monitor(model, X, time="at", per="day" if later % 2 else "week").alerts
            false_alarms += alerts.stopped or alerts.over_budget
        over_budget += ro.monitor(model, simulate_shops(54_000, 200 + seed)[0]).alerts.over_budget

        doubled = np.where(X["at"] >= "2025-01-20", 2 * p / (1 + p), p)
        y = np.random.default_rng(seed).random(len(p)) < doubled
        steps = ro.monitor(model, X, y, per="day").steps
        dated += any("2025-01-18" <= (step.since or "") <= "2025-01-22" for step in steps)
    print(f"false alarms {false_alarms} of 40, over budget {over_budget} and dated {dated} of 10")
    assert false_alarms == 0 and over_budget >= 9 and dated >= 8
