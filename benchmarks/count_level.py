"""Measure each learner's rate for one unit of exposure, against the known rate of a simulation."""

import argparse
import warnings
from typing import NamedTuple

import lightgbm as lgb
import numpy as np
import xgboost as xgb
from catboost import CatBoostRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import PoissonRegressor

import rareodds
from rareodds._support.findings.finding import FindingWarning

import common

KEEP = 0.1
NEW_ROWS = 20_000
LEARNERS = {
    "BoostedTrees": rareodds.BoostedTrees(),
    "Poisson": rareodds.Poisson(),
    "LightGBM": lgb.LGBMRegressor(objective="poisson", num_leaves=8, early_stopping_rounds=10),
    "XGBoost": xgb.XGBRegressor(objective="count:poisson", max_depth=3, n_estimators=50),
    "CatBoost": CatBoostRegressor(50, 0.2, 3, loss_function="Poisson", border_count=31),
    "PoissonRegressor": PoissonRegressor(alpha=1e-4),
    "histogram boosting": HistGradientBoostingRegressor(loss="poisson", max_iter=30, max_depth=3),
    "random forest": RandomForestRegressor(20, criterion="poisson", min_samples_leaf=50),
}


class Scenario(NamedTuple):
    #: Whether the rows with a high rate have a short exposure.
    exposure_depends: bool = False
    #: The mean number of events that come together.
    cluster_size: float = 1.0


SCENARIOS = {
    "plain": Scenario(),
    "exposure depends on features": Scenario(exposure_depends=True),
    "overdispersed": Scenario(cluster_size=3.0),
}


def simulate(rng, rows, scenario):
    """Return the features, the counts, the exposures, and the true rates of about 0.07."""
    X = rng.standard_normal((rows, 5))
    rate = np.exp(-3 + 0.5 * X[:, 0] - 0.3 * X[:, 1] + 0.4 * (X[:, 2] > 0))
    longest = np.where(X[:, 0] > 0.5, 0.4, 1.0) if scenario.exposure_depends else 1.0
    exposure = rng.uniform(0.05, longest, rows)
    clusters = rng.poisson(rate * exposure / scenario.cluster_size)
    return X, clusters + rng.poisson((scenario.cluster_size - 1) * clusters), exposure, rate


def levels(learner, scenario, rows, seed):
    """Return the mean predicted rate over the true one, and the same without the table's luck.

    That luck is the table's events over those that the truth expects, which no learner can know.
    """
    rng = np.random.default_rng(seed)
    X, count, exposure, rate = simulate(rng, rows, scenario)
    X_new, _, _, new_rate = simulate(rng, NEW_ROWS, scenario)
    model = rareodds.DownsampledRegressor(learner, keep=KEEP, random_state=seed)
    level = model.fit(X, count, exposure).predict(X_new).mean() / new_rate.mean()
    return level, level * (rate @ exposure) / count.sum()


def with_error(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", FindingWarning)

    lines = []
    for name in arguments.learners:
        for title, scenario in SCENARIOS.items():
            by_seed = [
                levels(LEARNERS[name], scenario, arguments.rows, seed)
                for seed in range(arguments.seeds)
            ]
            lines.append([name, title, *map(with_error, np.transpose(by_seed))])
            common.print_progress(*lines[-1])
    print("Means over the seeds, with their standard errors.\n")
    common.print_table(["learner", "counts", "level", "without the table's luck"], lines)


if __name__ == "__main__":
    main()
