"""Whether rules deliver on average what they ask for, over many samples of known populations."""

import numpy as np
import pytest

import rareodds as ro

from helpers import KnownScores

RUNS = 400
# The mean and the spread of the logits, the rows, and the keep rate.
TABLES = {
    "extract": (-8.6, 2.8, 1_000_000, 0.01),
    "small extract": (-8.6, 2.8, 100_000, 0.01),
    "strong scores": (-9, 4, 300_000, 0.01),
    "mild extract": (-7, 2.5, 100_000, 0.1),
    "full table": (-6, 2.5, 30_000, 1),
    "few events": (-7, 2.5, 5000, 1),
}


@pytest.mark.parametrize("floor", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("table", TABLES)
def test_a_precision_floor_holds_on_average(table, floor):
    mean, spread, rows, keep_rate = TABLES[table]
    population = KnownScores(mean, spread)
    delivered = population.delivered(ro.MinPrecision(floor), rows, keep_rate, RUNS)
    # With few events, about one of them lies above a floor of 0.9. Most runs are then refused, and
    # the others are the lucky ones.
    least_share = 0.92 if (table, floor) == ("few events", 0.9) else 0.95
    assert delivered["precision"].mean() > least_share * floor
    best_recall = population.recall[np.argmax(population.precision >= floor)]
    assert delivered["recall"].mean() > 0.65 * best_recall


@pytest.mark.parametrize("table", TABLES)
def test_a_recall_floor_holds_on_average(table):
    mean, spread, rows, keep_rate = TABLES[table]
    delivered = KnownScores(mean, spread).delivered(ro.MinRecall(0.8), rows, keep_rate, RUNS)
    assert 0.795 < delivered["recall"].mean() < 0.82


@pytest.mark.parametrize("alerts", [100, 1000])
@pytest.mark.parametrize("table", TABLES)
def test_a_budget_holds_on_average(table, alerts):
    mean, spread, rows, keep_rate = TABLES[table]
    delivered = KnownScores(mean, spread).delivered(ro.MaxAlerts(alerts), rows, keep_rate, RUNS)
    assert rows * delivered["alert_rate"].mean() == pytest.approx(alerts, rel=0.08)
