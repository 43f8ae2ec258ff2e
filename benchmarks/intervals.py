"""Measure how often the 95% intervals from 1% of the negatives hold the population's values."""

import argparse
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import expit

import rareodds

import common

KEEP = 0.01
GROUP_SIZE = 10
# So many rows give a population's own values, with next to no error.
ROWS_FOR_TRUTH = 5_000_000


class Population(NamedTuple):
    rows: int
    #: The mean and the standard deviation of its log odds.
    mean: float
    spread: float
    #: The threshold at which it is judged.
    threshold: float


POPULATIONS = {
    "weak": Population(300_000, -5.5, 1.0, 0.02),
    "strong": Population(300_000, -7.0, 2.2, 0.05),
    "large": Population(1_000_000, -6.0, 1.6, 0.05),
}


def simulate(rng, population, rows, grouped):
    """Return the labels, the true probabilities and the groups.

    The rows of a group share most of their risk, and all of their luck.
    """
    groups = np.arange(rows) // (GROUP_SIZE if grouped else 1)
    group_count = groups[-1] + 1
    group_risk = rng.standard_normal(group_count)[groups]
    row_risk = rng.standard_normal(rows)
    p = expit(population.mean + population.spread * (0.8 * group_risk + 0.6 * row_risk))
    return rng.random(group_count)[groups] < p, p, groups


def metrics_of(evaluation):
    """Return an evaluation's metrics and those of its decision, by name."""
    return evaluation.to_dict() | evaluation.decision.to_dict()


def true_metrics(rng, population):
    """Return the population's metrics. Each row counts as an event and as a negative, weighted."""
    _, p, _ = simulate(rng, population, ROWS_FOR_TRUTH, grouped=False)
    evaluation = rareodds.evaluate(
        np.repeat([1, 0], len(p)),
        np.tile(p, 2),
        sample_weight=np.concatenate([p, 1 - p]),
        threshold=population.threshold,
        intervals=False,
    )
    return metrics_of(evaluation)


def measure(rng, population, grouped, truth, runs):
    """Return each metric's coverage and its bias, which is the median estimate less the truth."""
    held, estimates = defaultdict(list), defaultdict(list)
    for _ in range(runs):
        y, p, groups = simulate(rng, population, population.rows, grouped)
        kept = y | (rng.random(population.rows) < KEEP)
        evaluation = rareodds.evaluate(
            y[kept],
            p[kept],
            threshold=population.threshold,
            keep_rate=KEEP,
            groups=groups[kept] if grouped else None,
        )
        metrics = metrics_of(evaluation)
        for metric, (low, high) in evaluation.intervals.items():
            held[metric].append(low <= truth[metric] <= high)
            estimates[metric].append(metrics[metric])
    coverage = {metric: np.mean(held[metric]) for metric in held}
    bias = {metric: np.median(estimates[metric]) - truth[metric] for metric in estimates}
    return coverage, bias


def print_by_metric(columns, number_format):
    """Print a table with a line for each metric. Each of `columns` has its figures by metric."""
    metrics = next(iter(columns.values()))
    lines = [
        [metric, *(format(column[metric], number_format) for column in columns.values())]
        for metric in metrics
    ]
    common.print_table(["metric", *columns], lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    rng = np.random.default_rng(0)
    coverage, bias = {}, {}
    for name, population in POPULATIONS.items():
        truth = true_metrics(rng, population)
        for title, grouped in ((name, False), (f"{name} with groups", True)):
            coverage[title], bias[title] = measure(rng, population, grouped, truth, runs)
    print("The share of the runs in which the interval held the population's value:\n")
    print_by_metric(coverage, ".1%")
    print("The median estimate less the population's value:\n")
    print_by_metric(bias, "+.2g")


if __name__ == "__main__":
    main()
