"""Measure the speed of explanations, and the odds ratios' accuracy and their intervals."""

import argparse
import warnings
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import statsmodels.api as sm
from joblib import Parallel, delayed
from scipy import special

import rareodds
from rareodds._models.estimators.base import model_of

import common

# Each learner, and the number of rows that it explains. A forest takes far longer for each.
LEARNERS = {
    "BoostedTrees": (rareodds.BoostedTrees(), 20_000),
    "Forest": (rareodds.Forest(100), 500),
}
SAMPLINGS = ("informed", "uniform")
SIMULATIONS = ("linear", "nonlinear", "weights", "groups")
# A 95% interval reaches so many standard errors to each side.
Z_95 = 1.96


def contributions_by_lightgbm(boosters, matrix):
    return [booster.predict(matrix, pred_contrib=True) for booster in boosters]


def speed(folder):
    """Time `explain` beside LightGBM's contributions for the same trees."""
    lines = []
    for table in ("give_me_some_credit", "nycflights13"):
        X, y = common.load(folder, table)
        for name, (learner, row_count) in LEARNERS.items():
            model = rareodds.DownsampledClassifier(learner, random_state=0).fit(X, y)
            rows = X.sample(row_count, random_state=0)
            trees = model_of(model).scoring.portable()
            # The first call also starts the tree scorer and summarises the population.
            rareodds.explain(model, rows[:5])
            _, seconds = common.timed(rareodds.explain, model, rows)

            boosters = [lgb.Booster(model_str=member.text) for member in trees.ensemble.models]
            matrix = trees.schema.transform(rows)
            _, rival_seconds = common.timed(contributions_by_lightgbm, boosters, matrix)
            times = [f"{1e6 * total / row_count:,.0f}" for total in (seconds, rival_seconds)]
            lines.append([table, name, trees.count, *times, f"{seconds / rival_seconds:.2f}"])
    header = ["table", "learner", "trees", "rareodds (µs a row)", "LightGBM (µs a row)"]
    common.print_table([*header, "time ratio"], lines)


def log_odds_ratios(X, y, seed, sampling, **fit_arguments):
    """Return the log odds ratios from a tenth of the negatives, and half of each interval."""
    model = rareodds.DownsampledClassifier(
        rareodds.Logistic(), keep=0.1, sampling=sampling, n_jobs=1, random_state=seed
    )
    with warnings.catch_warnings(action="ignore"):
        terms = rareodds.odds_ratios(model.fit(X, y, **fit_arguments)).terms
    low, high = np.log([term.interval for term in terms]).T
    return np.log([term.odds_ratio for term in terms]), (high - low) / 2


def by_statsmodels(X, y, weight=None):
    """Return the log odds ratios that statsmodels finds on all the rows."""
    design = sm.add_constant(X.astype(float))
    fit = sm.GLM(y, design, sm.families.Binomial(), var_weights=weight).fit()
    return fit.params.to_numpy()[1:]


def against_statsmodels(folder, seeds):
    """Compare the odds ratios from samples of a credit table with those from all its rows."""
    X, y = common.load(folder, "give_me_some_credit")
    X = X.fillna(X.median())
    on_all_rows = by_statsmodels(X, y)
    lines = []
    for sampling in SAMPLINGS:
        runs = Parallel(2)(delayed(log_odds_ratios)(X, y, seed, sampling) for seed in range(seeds))
        standard_errors = np.array(
            [abs(estimate - on_all_rows) / half_width * Z_95 for estimate, half_width in runs]
        )
        held = f"{(standard_errors < Z_95).sum()} of {standard_errors.size}"
        lines.append(
            [sampling, held, f"{np.median(standard_errors):.2f}", f"{standard_errors.max():.2f}"]
        )
    header = ["sampling", "intervals that hold statsmodels' value"]
    header += ["median difference (standard errors)", "largest difference (standard errors)"]
    common.print_table(header, lines)


def simulate(rows, seed, simulation):
    """Return the features, the true probabilities and the further arguments for `fit`.

    About 2.5% of the rows are events. Except in "linear", the truth bends and has an interaction.
    """
    rng = np.random.default_rng(seed)
    group_size = 10 if simulation == "groups" else 1
    groups = np.arange(rows) // group_size
    group_feature, group_luck = rng.standard_normal((2, groups[-1] + 1))[:, groups]
    X = pd.DataFrame(
        {"a": rng.standard_normal(rows), "b": group_feature, "c": rng.random(rows) < 0.2}
    )
    z = -4.6 + 0.8 * X["a"] - 0.5 * X["b"] + 0.7 * X["c"]
    if simulation != "linear":
        z += 0.3 * X["a"] ** 2 + 0.5 * X["b"] * X["c"] - 0.3
    fit_arguments = {}
    if simulation == "groups":
        z = z + group_luck - 0.4
        fit_arguments["groups"] = groups
    if simulation == "weights":
        fit_arguments["sample_weight"] = rng.uniform(0.2, 2, rows) * np.where(X["a"] > 0, 2, 1)
    return X, special.expit(z).to_numpy(), fit_arguments


def intervals_hold(truth, seed, simulation, sampling):
    """Make one run, and return whether each odds ratio's interval holds the population's value."""
    X, p, fit_arguments = simulate(40_000, seed, simulation)
    y = np.random.default_rng([seed, 1]).random(len(p)) < p
    estimate, half_width = log_odds_ratios(X, y, seed, sampling, **fit_arguments)
    return abs(estimate - truth) < half_width


def coverage(runs):
    """Measure how often the odds ratios' intervals hold the population's values."""
    lines = []
    for simulation in SIMULATIONS:
        X, p, fit_arguments = simulate(3_000_000, 10**6, simulation)
        # Where the truth is linear it fits p exactly, which statsmodels takes for separation.
        with warnings.catch_warnings(action="ignore"):
            truth = by_statsmodels(X, p, fit_arguments.get("sample_weight"))
        line = [simulation]
        for sampling in SAMPLINGS:
            held = Parallel(2)(
                delayed(intervals_hold)(truth, seed, simulation, sampling) for seed in range(runs)
            )
            line += [f"{share:.1%}" for share in np.mean(held, axis=0)]
        lines.append(line)
    header = [f"{sampling}: {column}" for sampling in SAMPLINGS for column in ("a", "b", "c")]
    common.print_table(["simulation", *header], lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    common.print_machine()
    speed(arguments.data)
    against_statsmodels(arguments.data, seeds=20)
    coverage(arguments.runs)


if __name__ == "__main__":
    main()
