"""Check the rate ratios from a tenth of the zeros: against glum on all rows, and in simulations."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.linear_model import PoissonRegressor

import rareodds
from rareodds._support.findings.finding import FindingWarning

import common

KEEP = 0.1
SAMPLINGS = ("informed", "uniform")
SCENARIOS = ("plain", "overdispersed", "groups", "weights", "misspecified")
GROUP_SIZE = 5
# So many rows give a population's own coefficients, with next to no error.
ROWS_FOR_TRUTH = 2_000_000


def simulate(rng, rows, scenario):
    """Return the features, the counts, the true rates, and the further arguments of a fit."""
    groups = np.arange(rows) // (GROUP_SIZE if scenario == "groups" else 1)
    of_group = rng.standard_normal((rows, 2))[groups]
    of_row = rng.standard_normal((rows, 2))
    X = np.c_[of_group[:, 0], of_group[:, 1] > 0.5, of_row[:, 0], of_row[:, 1] > 1.3]
    log_rate = -2.8 + X @ [0.4, 0.3, -0.2, -0.5]
    if scenario == "misspecified":
        log_rate += 0.6 * np.abs(X[:, 0]) - 0.5 + 0.5 * X[:, 1] * X[:, 2]
    rate = np.exp(log_rate)
    arguments = {"exposure": rng.uniform(0.05, np.where(X[:, 0] > 0.5, 0.5, 1.0))}
    expected = rate * arguments["exposure"]

    if scenario == "groups":
        # The rows of a group share a risk that no feature shows, whose mean is 1.
        expected *= rng.gamma(0.25, 4, rows)[groups]
        arguments["groups"] = groups
    if scenario == "weights":
        arguments["sample_weight"] = rng.uniform(0.2, 3, rows)
    if scenario == "overdispersed":
        clusters = rng.poisson(expected / 2)
        return X, clusters + rng.poisson(clusters), rate, arguments
    return X, rng.poisson(expected), rate, arguments


def true_coefficients(scenario):
    """Return the coefficients that fit the true rates best, even where those are not linear."""
    X, _, rate, arguments = simulate(np.random.default_rng(10**6), ROWS_FOR_TRUTH, scenario)
    solver = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10)
    return solver.fit(X, rate, arguments["exposure"]).coef_


def sampled_terms(X, count, sampling, seed, **arguments):
    model = rareodds.DownsampledRegressor(
        rareodds.Poisson(), keep=KEEP, sampling=sampling, random_state=seed
    )
    return rareodds.rate_ratios(model.fit(X, count, **arguments)).terms


def measure_coverage(scenarios, rows, runs):
    lines = []
    for scenario in scenarios:
        truth = np.exp(true_coefficients(scenario))
        covers = {sampling: [] for sampling in SAMPLINGS}
        for seed in range(runs):
            X, count, _, arguments = simulate(np.random.default_rng(seed), rows, scenario)
            for sampling in SAMPLINGS:
                terms = sampled_terms(X, count, sampling, seed, **arguments)
                low, high = np.transpose([term.interval for term in terms])
                covers[sampling].append((low <= truth) & (truth <= high))
        lines.append([scenario, *(f"{np.mean(covers[sampling]):.1%}" for sampling in SAMPLINGS)])
        common.print_progress(*lines[-1])
    print(f"The share of {runs} runs' intervals, four in each, that hold the truth.\n")
    common.print_table(["counts", *SAMPLINGS], lines)


def compare_with_glum(folder, seeds):
    """Measure how far each coefficient lies from glum's, in its own standard errors."""
    from glum import GeneralizedLinearRegressor

    X = pd.read_parquet(folder / "bemtpl97.parquet").drop(columns=["id", "amount"])
    count, exposure = X.pop("nclaims"), X.pop("expo")
    on_all_rows = rareodds.rate_ratios(rareodds.Poisson().fit(X, count, exposure)).terms
    design = {
        term.name: X[term.column] if term.level is None else X[term.column] == term.level
        for term in on_all_rows
    }
    glum = GeneralizedLinearRegressor(family="poisson", alpha=0, gradient_tol=1e-8)
    glum.fit(pd.DataFrame(design, dtype=float), count, offset=np.log(exposure))

    def line(title, fits):
        coefficients = np.array([[term.coefficient for term in terms] for terms in fits])
        widths = np.array([[np.ptp(np.log(term.interval)) for term in terms] for terms in fits])
        distances = abs(coefficients - glum.coef_) / (widths / (2 * norm.ppf(0.975)))
        full_widths = [np.ptp(np.log(term.interval)) for term in on_all_rows]
        return [
            title,
            f"{np.sqrt(np.mean(distances**2)):.2f}",
            f"{distances.max():.2f}",
            f"{np.mean(distances < norm.ppf(0.975)):.1%}",
            f"{np.mean(widths / full_widths):.2f}",
        ]

    lines = [line("all rows", [on_all_rows])]
    for sampling in SAMPLINGS:
        fits = [sampled_terms(X, count, sampling, seed, exposure=exposure) for seed in range(seeds)]
        lines.append(line(sampling, fits))
    print(f"bemtpl97: the distances of {len(on_all_rows)} terms from glum's, in standard errors.\n")
    header = ["rows", "root mean square", "largest", "intervals that hold glum's", "relative width"]
    common.print_table(header, lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder that holds bemtpl97")
    parser.add_argument("--seeds", type=int, default=5, help="the samples drawn from bemtpl97")
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", FindingWarning)
    if arguments.data:
        compare_with_glum(arguments.data, arguments.seeds)
    if arguments.runs:
        measure_coverage(arguments.scenarios, arguments.rows, arguments.runs)


if __name__ == "__main__":
    main()
