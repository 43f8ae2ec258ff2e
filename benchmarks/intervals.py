"""How often the 95% intervals from a 1% sample cover the population's values."""

import argparse

import numpy as np
from scipy.special import expit

import rareodds

import common

KEEP, GROUP = 0.01, 10
# Each population's rows, the mean and spread of its log odds, and the threshold that is judged.
POPULATIONS = {
    "weak": (300_000, -5.5, 1.0, 0.02),
    "strong": (300_000, -7.0, 2.2, 0.05),
    "large": (1_000_000, -6.0, 1.6, 0.05),
}


def simulate(rng, rows, mean, spread, grouped):
    """With groups, members share most of their risk and all of their luck."""
    groups = np.arange(rows) // (GROUP if grouped else 1)
    size = groups[-1] + 1
    p = expit(
        mean + spread * (0.8 * rng.standard_normal(size)[groups] + 0.6 * rng.standard_normal(rows))
    )
    return rng.random(size)[groups] < p, p, groups


def values(result):
    return result.to_dict() | result.decision.to_dict()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs, rng, columns = parser.parse_args().runs, np.random.default_rng(0), {}
    for name, (rows, mean, spread, threshold) in POPULATIONS.items():
        p = simulate(rng, 5_000_000, mean, spread, False)[1]
        both = np.repeat([1, 0], len(p)), np.tile(p, 2)
        truth = values(
            rareodds.evaluate(
                *both, sample_weight=np.r_[p, 1 - p], threshold=threshold, intervals=False
            )
        )
        for grouped in (False, True):
            covered, estimates = [], []
            for _ in range(runs):
                y, p, groups = simulate(rng, rows, mean, spread, grouped)
                kept = y | (rng.random(rows) < KEEP)
                given = {"keep_rate": KEEP, "groups": groups[kept] if grouped else None}
                result = rareodds.evaluate(y[kept], p[kept], threshold=threshold, **given)
                covered.append(
                    [low <= truth[m] <= high for m, (low, high) in result.intervals.items()]
                )
                estimates.append([values(result)[metric] for metric in result.intervals])
            cells = zip(
                result.intervals,
                np.mean(covered, axis=0),
                np.median(estimates, axis=0),
                strict=True,
            )
            columns[name + ", groups" * grouped] = {
                metric: f"{share:.1%} ({median - truth[metric]:+.2g})"
                for metric, share, median in cells
            }
    print("Coverage, and in brackets the median estimate less the truth.\n")
    rows = [
        [metric, *(column[metric] for column in columns.values())] for metric in result.intervals
    ]
    common.print_table(["metric", *columns], rows)


if __name__ == "__main__":
    main()
