"""Whether probabilities come true when events are reported 10 to 21 days late.

Run it with ``-s`` to see each mean of predicted over observed, with its standard error.
"""

from functools import cache

import numpy as np
import pytest

import rareodds as ro

from helpers import run, simulate_late_labels

SEEDS = 20
FEATURES = ["a", "b"]
ROWS_PER_DAY = 300
FLAGS = ("--target", "y", "--time", "at", "--gap", "21d", "--out", "model")


def training_table(seed):
    return simulate_late_labels(150, ROWS_PER_DAY, seed)[0]


def later_table(seed, odds=1.0):
    return simulate_late_labels(60, ROWS_PER_DAY, 1000 + seed, "2025-06-01", odds)[0]


def fit(table, as_of=None, **options):
    classifier = ro.DownsampledClassifier(gap="21d", random_state=0, n_jobs=1, **options)
    return classifier.fit(table[FEATURES], table["y"], time=table["at"], as_of=as_of)


@cache
def fitted(seed):
    return fit(training_table(seed))


def next_month(model, seed, odds=1.0):
    """Predicted over observed, once all of the month's labels are in."""
    table, truth = simulate_late_labels(30, 1000, 2000 + seed, "2025-08-01", odds)
    return model.predict_proba(table[FEATURES])[:, 1].sum() / truth.sum()


def in_memory(seed):
    return next_month(fitted(seed), seed)


def from_a_file(seed):
    training_table(seed).to_parquet("table.parquet")
    run("fit", "table.parquet", *FLAGS)
    return next_month(ro.load("model"), seed)


def from_an_extract(seed):
    training_table(seed).to_parquet("table.parquet")
    run("sample", "table.parquet", "--target", "y", "--keep", 0.2, "--seed", seed, "--out", "s.csv")
    run("fit", "s.csv", "--keep-rate", "keep_rate", *FLAGS)
    return next_month(ro.load("model"), seed)


def recalibrated_to_a_higher_rate(seed):
    model = ro.recalibrate(fitted(seed), later_table(seed, odds=1.5))
    return next_month(model, seed, odds=1.5)


def monitored(seed):
    outcomes = ro.monitor(fitted(seed), later_table(seed)).outcomes
    return outcomes.expected.events / outcomes.events


def with_all_labels_taken_as_final(seed):
    return next_month(fit(training_table(seed), as_of="2026-01-01"), seed)


def alerts_over_budget(seed):
    """The gap leaves July and half of August, which both have 31 days."""
    table, _ = simulate_late_labels(66, ROWS_PER_DAY, seed, "2025-07-01")
    model = fit(table, threshold=ro.MaxAlerts(300, "month"))
    quarter, _ = simulate_late_labels(3 * 31, ROWS_PER_DAY, 3000 + seed)
    return model.predict(quarter[FEATURES]).sum() / (3 * 300)


def mean_and_error(route):
    ratios = [route(seed) for seed in range(SEEDS)]
    mean, error = np.mean(ratios), np.std(ratios, ddof=1) / np.sqrt(SEEDS)
    print(f"\n{route.__name__}: {mean:.3f} ± {error:.3f}")
    return mean, error


@pytest.mark.parametrize(
    "route", [in_memory, from_a_file, from_an_extract, recalibrated_to_a_higher_rate, monitored]
)
def test_predicted_over_observed_is_within_sampling_error_of_one(route, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mean, error = mean_and_error(route)
    assert mean == pytest.approx(1, abs=3 * error)


def test_an_alert_budget_is_met_although_the_gap_cuts_a_month():
    mean, _ = mean_and_error(alerts_over_budget)
    assert mean == pytest.approx(1, abs=0.1)


def test_pending_labels_would_spoil_that():
    mean, _ = mean_and_error(with_all_labels_taken_as_final)
    assert mean < 0.8
