"""Compare `DownsampledRegressor` at its defaults with a tuned LightGBM Poisson model on all rows.

Run it as: python benchmarks/counts.py FOLDER
"""

import argparse
import warnings
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import train_test_split

import rareodds as ro

import common

SIMULATED_ROWS = 1_000_000
# The rival tries each of these on the first split of a table, and keeps the best for all splits.
SEARCHED = [
    {"num_leaves": leaves, "min_data_in_leaf": rows} for leaves in (4, 12, 31) for rows in (20, 500)
]
RIVAL = common.BASELINE | {"objective": "poisson", "feature_fraction": 0.7}


def public_table(file, count, exposure, drop=()):
    def load(folder):
        X = pd.read_parquet(folder / file).drop(columns=list(drop))
        # swmotorcycle has a few claims on policies that were never in force.
        X = X[X[exposure] > 0]
        return X, X.pop(count).to_numpy(), X.pop(exposure).to_numpy()

    return load


def simulated(folder):
    """Return a table whose test rows leave a million to train on. Under 1% have claims."""
    rng = np.random.default_rng(0)
    rows = SIMULATED_ROWS * 4 // 3
    X = rng.standard_normal((rows, 20), np.float32)
    x = X.T
    z = -5.4 + 0.6 * x[0] + 0.4 * np.tanh(x[1]) * x[2] + 0.7 * (x[3] > 1) + 0.4 * np.abs(x[4])
    rate = np.exp(z + 0.5 * np.sin(2 * x[5]) + 0.3 * x[6] - 0.2 * x[7])
    # The riskier policies are the shorter ones.
    exposure = rng.uniform(0.05, np.where(x[0] > 0.5, 0.6, 1.4))
    return pd.DataFrame(X).add_prefix("x"), rng.poisson(rate * exposure), exposure


TABLES = {
    "bemtpl97": public_table("bemtpl97.parquet", "nclaims", "expo", drop=["id", "amount"]),
    "fremtpl2": public_table("fremtpl2.parquet", "HasClaim", "Exposure"),
    "swmotorcycle": public_table("swmotorcycle.parquet", "HasClaim", "Exposure"),
    "simulated": simulated,
}


def dataset(X, y, exposure, params):
    """Rates weighted by their exposures have the same loss as counts with an offset."""
    return lgb.Dataset(X, y / exposure, weight=exposure, params=params)


def stop_early(X, y, exposure, params):
    """Train on four fifths of the rows, and return the booster that stopped on the others."""
    parts = train_test_split(X, y, exposure, test_size=0.2, random_state=params["seed"])
    training, held_out = dataset(*parts[0::2], params), dataset(*parts[1::2], params)
    stop = lgb.early_stopping(30, verbose=False)
    return lgb.train(params, training, common.MAX_ROUNDS, [held_out], callbacks=[stop])


def tuned_params(X, y, exposure):
    def held_out_loss(params):
        return stop_early(X, y, exposure, params | {"seed": 0}).best_score["valid_0"]["poisson"]

    return min((RIVAL | params for params in SEARCHED), key=held_out_loss)


def fit_rival(X, y, exposure, params):
    """Return a booster of all rows, and the seconds that finding its number of trees took."""
    stopped, seconds = common.timed(stop_early, X, y, exposure, params)
    return lgb.train(params, dataset(X, y, exposure, params), stopped.best_iteration), seconds


def figures(y, expected, seconds):
    return mean_poisson_deviance(y, expected), y.sum() / expected.sum(), seconds


def measure(X, y, exposure, splits):
    """Return each method's mean deviance, actual over expected, and seconds."""
    codes, params = common.as_codes(X), None
    results = {"LightGBM": [], "rareodds": [], "rareodds, `Poisson`": []}
    for seed in range(splits):
        train, test = train_test_split(np.arange(len(y)), test_size=0.25, random_state=seed)
        rows = y[train], exposure[train]
        params = params or tuned_params(codes[train], *rows)
        booster, seconds = fit_rival(codes[train], *rows, params | {"seed": seed})
        expected = booster.predict(codes[test]) * exposure[test]
        results["LightGBM"].append(figures(y[test], expected, seconds))

        X_train = X.iloc[train]
        for method, learner in {"rareodds": None, "rareodds, `Poisson`": ro.Poisson()}.items():
            model = ro.DownsampledRegressor(learner, random_state=seed)
            _, seconds = common.timed(model.fit, X_train, *rows)
            expected = model.predict(X.iloc[test], exposure[test])
            results[method].append(figures(y[test], expected, seconds))
    common.print_progress({name: params[name] for name in SEARCHED[0]})
    return {method: np.mean(by_split, axis=0) for method, by_split in results.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    common.print_machine()
    # The first fit of a process starts the libraries, which no method's time should include.
    ro.DownsampledRegressor().fit(*(part[:300_000] for part in simulated(None)))

    lines = []
    for table in arguments.tables:
        means = measure(*TABLES[table](arguments.data), arguments.splits)
        rival_deviance, _, rival_seconds = means["LightGBM"]
        for method, (deviance, level, seconds) in means.items():
            cells = [f"{deviance:.5f}", f"{deviance / rival_deviance:.4f}", f"{level:.3f}"]
            lines.append(
                [table, method, *cells, f"{seconds:.2f}", f"{rival_seconds / seconds:.1f}"]
            )
            common.print_progress(*lines[-1])
    header = ["table", "method", "deviance", "deviance ratio", "actual over expected", "fit (s)"]
    common.print_table([*header, "time ratio, LightGBM over this"], lines)


if __name__ == "__main__":
    main()
