"""Whether a fit with a time ranks later rows as well as shuffled folds do, and keeps the level.

Run it as: python benchmarks/latest_rows.py FOLDER
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss
from xgboost import XGBClassifier

import rareodds as ro

import common

SIMULATED_ROWS = 60_000
SHOPS = 500
# The share of the rows that the alert budget allows to be flagged.
ALERT_SHARE = 0.02
# The latest rows are those of this share of the events.
LATEST_SHARE = 0.2

# What each change adds to the log odds. The time runs from 0 to 1, and is 1 for all later rows.
CHANGES = {
    "nothing moves": lambda X, time: 0,
    "the base rate drifts": lambda X, time: time - 0.5,
    "a relation drifts": lambda X, time: np.cos(2 * time) * X["x3"] + np.sin(2 * time) * X["x4"],
    "an effect starts late": lambda X, time: 3.5 * (time > 7 / 8) * (X["x3"] > 1.5),
}
# The first of them gets the column of shops, which it reads by target encoding.
WITH_IDS = "BoostedTrees with ids"
LEARNERS = {
    WITH_IDS: ro.BoostedTrees(),
    "BoostedTrees": ro.BoostedTrees(),
    "Forest": ro.Forest(50, min_samples_leaf=5),
    "Logistic": ro.Logistic(),
    "LogisticRegression": LogisticRegression(),
    "RandomForestClassifier": RandomForestClassifier(20, min_samples_leaf=20),
    "LightGBM": LGBMClassifier(n_estimators=40, num_leaves=8),
    "LightGBM, stopping early": LGBMClassifier(num_leaves=8, early_stopping_rounds=10),
    "XGBoost, stopping early": XGBClassifier(max_depth=3, early_stopping_rounds=10),
    "CatBoost, stopping early": CatBoostClassifier(
        iterations=100, depth=4, learning_rate=0.2, early_stopping_rounds=10
    ),
}


def flights(folder):
    """Train on the year so far, and test on the next two months."""
    X, y = common.load(folder, "nycflights13")
    time, month = X.pop("time_hour"), X["month"]
    X = X.drop(columns=["year", "month", "day"])
    for start in (5, 7, 9, 11):
        yield X, y, time, month < start, month.between(start, start + 1)


def clicks(folder):
    """Train on the first half of the rows or more, and test on the rest."""
    X, y = common.load(folder, "talkingdata")
    time = X.pop("click_time")
    for start in time.quantile([0.5, 0.6, 0.7, 0.8]):
        yield X, y, time, time < start, time >= start


def clicks_with_ids(folder):
    for X, *others in clicks(folder):
        yield X.astype(str), *others


def handbook(folder):
    """Train on three weeks, and test on the next one."""
    table = pd.read_parquet(folder / "handbook.parquet")
    for start in ("2018-05-01", "2018-06-10", "2018-07-20"):
        day = (table["TX_DATETIME"] - pd.Timestamp(start)).dt.days
        rows, day = table[day.between(0, 27)], day[day.between(0, 27)]
        X = rows[["CUSTOMER_ID", "TERMINAL_ID", "TX_AMOUNT"]]
        yield X, rows["TX_FRAUD"].to_numpy(), rows["TX_DATETIME"], day < 21, day >= 21


def handbook_with_ids(folder):
    for X, *others in handbook(folder):
        yield X.astype({"CUSTOMER_ID": str, "TERMINAL_ID": str}), *others


def simulate(change, seed):
    """Return features, labels, times and true probabilities. The second half are later rows."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((2 * SIMULATED_ROWS, 6))).add_prefix("x")
    shop = rng.integers(SHOPS, size=len(X))
    time = np.minimum(np.arange(len(X)) / SIMULATED_ROWS, 1)
    z = -5 + X["x0"] + 0.7 * X["x1"] * X["x2"] + rng.normal(0, 0.5, SHOPS)[shop]
    truth = expit(z + CHANGES[change](X, time)).to_numpy()
    return X.assign(shop=shop.astype(str)), rng.random(len(X)) < truth, time, truth


def simulated_folds(change):
    def folds(folder):
        for seed in range(3):
            X, y, time, _ = simulate(change, seed)
            yield X.drop(columns="shop"), y, time, time < 1, time == 1

    return folds


TABLES = {
    "nycflights13": flights,
    "talkingdata": clicks,
    "talkingdata, ids as text": clicks_with_ids,
    "handbook": handbook,
    "handbook, ids as text": handbook_with_ids,
    "a relation drifts": simulated_folds("a relation drifts"),
    "an effect starts late": simulated_folds("an effect starts late"),
}


def compare_with_shuffled_folds(folds, seeds):
    """Return the mean figures on later rows: a row for fits with a time, and one for the others."""
    figures = {True: [], False: []}
    for fold, (X, y, time, trains, tests) in enumerate(folds):
        for seed in range(seeds):
            for has_time, results in figures.items():
                model = ro.DownsampledClassifier(random_state=100 * fold + seed)
                roles = {"time": time[trains]} if has_time else {}
                _, seconds = common.timed(model.fit, X[trains], y[trains], **roles)
                p, later_y = model.predict_proba(X[tests])[:, 1], y[tests]
                precision = average_precision_score(later_y, p)
                results.append([precision, log_loss(later_y, p), p.sum() / later_y.sum(), seconds])
    return np.mean(figures[True], axis=0), np.mean(figures[False], axis=0)


def print_ranking(arguments):
    names = ["average precision", "log loss", "predicted over observed", "seconds"]
    lines = []
    for table in arguments.tables:
        means = compare_with_shuffled_folds(TABLES[table](arguments.data), arguments.seeds)
        for split, figures in zip(("with a time", "shuffled"), means, strict=True):
            lines.append([table, split, *(f"{figure:.4g}" for figure in figures)])
            common.print_progress(*lines[-1])
    common.print_table(["table", "fit", *names], lines)


def level_and_alerts(learner, change, seed):
    """Return the level on later rows, the same without its luck, and the alerts over the budget.

    The luck is how many more events the rows that set the intercept held than they should have.
    """
    X, y, time, truth = simulate(change, seed)
    if learner != WITH_IDS:
        X = X.drop(columns="shop")
    trains = time < 1
    budget = ro.MaxAlerts(round(ALERT_SHARE * trains.sum()))
    model = ro.DownsampledClassifier(LEARNERS[learner], threshold=budget, random_state=seed)
    model.fit(X[trains], y[trains], time=time[trains])
    p = model.predict_proba(X[~trains])[:, 1]
    level = p.mean() / truth[~trains].mean()

    sets_intercept = trains & (time >= np.quantile(time[trains & y], 1 - LATEST_SHARE))
    if (learner, change) == ("Logistic", "nothing moves"):
        # It keeps the intercept of all the rows, unless the latest ones clearly differ.
        sets_intercept = trains
    luck = y[sets_intercept].sum() / truth[sets_intercept].sum()
    return level, level / luck, np.mean(p >= model.threshold_) / ALERT_SHARE


def print_levels(arguments):
    names = ["mean probability over true rate", "the same without luck", "alerts over budget"]
    lines = []
    for change in arguments.changes:
        for learner in arguments.learners:
            runs = [level_and_alerts(learner, change, seed) for seed in range(arguments.runs)]
            errors = np.std(runs, axis=0, ddof=1) / np.sqrt(len(runs))
            pairs = zip(np.mean(runs, axis=0), errors, strict=True)
            lines.append([change, learner, *(f"{mean:.3f} ± {error:.3f}" for mean, error in pairs)])
            common.print_progress(*lines[-1])
    common.print_table(["simulation", "learner", *names], lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("--tables", nargs="*", choices=TABLES, default=list(TABLES))
    parser.add_argument("--seeds", type=int, default=5, help="the fits on each fold of a table")
    parser.add_argument("--changes", nargs="*", choices=CHANGES, default=list(CHANGES))
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--runs", type=int, default=20, help="the runs of each simulation")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    common.print_machine()
    print_ranking(arguments)
    print_levels(arguments)


if __name__ == "__main__":
    main()
