"""The speed of explanations, and the odds ratios' accuracy and coverage."""

import argparse
import warnings
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import statsmodels.api as sm
from joblib import Parallel, delayed
from scipy import special

import rareodds as ro
from rareodds._models.views import model_of

import common

LEARNERS = {"BoostedTrees": (ro.BoostedTrees(), 20_000), "Forest": (ro.Forest(100), 500)}


def contributions_by_lightgbm(boosters, matrix):
    return [booster.predict(matrix, pred_contrib=True) for booster in boosters]


def speed(folder):
    rows = []
    for table in ("give_me_some_credit", "nycflights13"):
        X, y = common.load(folder, table)
        for name, (learner, count) in LEARNERS.items():
            model = ro.DownsampledClassifier(learner, random_state=0).fit(X, y)
            some, trees = X.sample(count, random_state=0), model_of(model).portable()
            ro.explain(model, some[:5])
            ours = common.timed(ro.explain, model, some)[1]
            boosters = [lgb.Booster(model_str=each.text) for each in trees.ensemble.models]
            matrix = trees.schema.transform(some)
            theirs = common.timed(contributions_by_lightgbm, boosters, matrix)[1]
            times = [f"{1e6 * each / count:,.0f}" for each in (ours, theirs)]
            rows.append([table, name, trees.count, *times, f"{ours / theirs:.2f}"])
    common.print_table(["table", "learner", "trees", "µs a row", "LightGBM's", "ratio"], rows)


def log_ratios(X, y, seed, sampling="auto", **given):
    """The log odds ratios from a tenth of the negatives, and their half-widths."""
    model = ro.DownsampledClassifier(
        ro.Logistic(), keep=0.1, sampling=sampling, n_jobs=1, random_state=seed
    )
    with warnings.catch_warnings(action="ignore"):
        terms = ro.odds_ratios(model.fit(X, y, **given)).terms
    low, high = np.log([term.interval for term in terms]).T
    return np.log([term.odds_ratio for term in terms]), (high - low) / 2


def by_statsmodels(X, y, weight=None):
    fit = sm.GLM(
        y, sm.add_constant(X.astype(float)), sm.families.Binomial(), var_weights=weight
    ).fit()
    return fit.params.to_numpy()[1:]


def credit(folder, seeds):
    X, y = common.load(folder, "give_me_some_credit")
    X = X.fillna(X.median())
    expected, rows = by_statsmodels(X, y), []
    for sampling in ("informed", "uniform"):
        runs = Parallel(2)(delayed(log_ratios)(X, y, seed, sampling) for seed in range(seeds))
        gaps = np.array([abs(found - expected) / half * 1.96 for found, half in runs])
        rows.append(
            [
                sampling,
                f"{(gaps < 1.96).sum()} of {gaps.size}",
                f"{np.median(gaps):.2f}",
                f"{gaps.max():.2f}",
            ]
        )
    common.print_table(["sampling", "intervals that hold it", "median gap", "widest gap"], rows)


def simulation(rows, seed, case):
    """About 2.5% events. But for the first case, the truth bends and has an interaction."""
    rng = np.random.default_rng(seed)
    groups = np.arange(rows) // (10 if case == "groups" else 1)
    shared = rng.standard_normal((2, groups[-1] + 1))[:, groups]
    X = pd.DataFrame({"a": rng.standard_normal(rows), "b": shared[0], "c": rng.random(rows) < 0.2})
    z = -4.6 + 0.8 * X["a"] - 0.5 * X["b"] + 0.7 * X["c"]
    if case != "linear":
        z += 0.3 * X["a"] ** 2 + 0.5 * X["b"] * X["c"] - 0.3
    given = {}
    if case == "groups":
        z, given = z + shared[1] - 0.4, {"groups": groups}
    if case == "weights":
        given = {"sample_weight": rng.uniform(0.2, 2, rows) * (1 + (X["a"] > 0))}
    return X, special.expit(z).to_numpy(), given


def covered(truth, seed, case, sampling):
    X, p, given = simulation(40_000, seed, case)
    y = np.random.default_rng([seed, 1]).random(len(p)) < p
    found, half = log_ratios(X, y, seed, sampling, **given)
    return abs(found - truth) < half


def coverage(runs):
    rows = []
    for case in ("linear", "wrong", "weights", "groups"):
        X, p, given = simulation(3_000_000, 10**6, case)
        # Where the line is the truth it fits p exactly, which statsmodels takes for separation.
        with warnings.catch_warnings(action="ignore"):
            truth = by_statsmodels(X, p, given.get("sample_weight"))
        cells = []
        for sampling in ("informed", "uniform"):
            each = Parallel(2)(delayed(covered)(truth, s, case, sampling) for s in range(runs))
            cells.append(", ".join(f"{share:.1%}" for share in np.mean(each, axis=0)))
        rows.append([case, *cells])
    common.print_table(["simulation", "informed", "uniform"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    common.print_machine()
    speed(arguments.data)
    credit(arguments.data, 20)
    coverage(arguments.runs)


if __name__ == "__main__":
    main()
