"""Rules are applied to many samples of a known population, and judged on that population."""

import numpy as np
import pytest
from scipy.special import expit

import rareodds as ro

from helpers import KnownScores


def test_a_precision_floor_holds_on_average_from_an_extract():
    population = KnownScores(mean=-8.6, spread=2.8)
    delivered = population.delivered(ro.MinPrecision(0.9), rows=500_000, keep_rate=0.01, runs=60)
    assert len(delivered) >= 45
    assert 0.875 < delivered["precision"].mean() < 0.93


def test_a_floor_that_many_rows_support_costs_next_to_no_recall():
    population = KnownScores(mean=-6, spread=2.5)
    delivered = population.delivered(ro.MinPrecision(0.5), rows=20_000, keep_rate=1, runs=30)
    best_recall = population.recall[np.argmax(population.precision >= 0.5)]
    assert delivered["precision"].mean() == pytest.approx(0.5, abs=0.015)
    assert delivered["recall"].mean() > 0.96 * best_recall


def test_a_recall_floor_holds_on_average_with_few_events():
    # Flagging 16 of 20 events gives 16 / 21 on fresh rows, so it takes 17.
    p = np.linspace(0.99, 0.01, 400)
    y = np.arange(400) % 20 == 0
    p[y] = np.sort(p[np.arange(20) ** 2])[::-1] + 1e-4
    assert ro.choose_threshold(y, p, ro.MinRecall(0.8)).tp == 17
    assert ro.choose_threshold(y, p, ro.MinRecall(1)).tp == 20


@pytest.mark.parametrize("rule", [ro.MaxAlerts(100), ro.MaxAlertRate(0.001)])
def test_a_budget_holds_on_average_from_an_extract(rule):
    population = KnownScores(mean=-8.6, spread=2.8)
    delivered = population.delivered(rule, rows=100_000, keep_rate=0.01, runs=120)
    # Filling the budget on the extract would give 0.00135.
    assert delivered["alert_rate"].mean() == pytest.approx(0.001, rel=0.12)


@pytest.mark.parametrize("floor", [0.9, 1])
def test_separated_classes_are_flagged_as_by_hand(floor):
    y = np.arange(1000) < 5
    p = expit(np.random.default_rng(0).normal(-6, 1, 1000) + 12 * y)
    decision = ro.choose_threshold(y, p, ro.MinPrecision(floor))
    assert (decision.tp, decision.fp) == (5, 0)


def test_an_extract_that_cannot_show_a_floor_is_refused():
    # No negative is flagged among these 100, but a single one would stand for 100 more.
    y = np.arange(200) < 100
    with pytest.raises(ValueError, match="expected to hold on fresh rows"):
        ro.choose_threshold(y, np.where(y, 0.9, 0.1), ro.MinPrecision(0.9), keep_rate=0.01)
