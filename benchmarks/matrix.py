"""Predicted over true events for many learners, kinds of sampling and sizes of sample.

The sizes lie on both sides of 10,000 rows, where scikit-learn's histogram boosting starts to stop
early, and of 3,000 positives, where four folds give way to one split. Each fit is finished twice:
with the default calibration, and with the formula.
"""

import argparse
import sys
import warnings
from dataclasses import replace

import lightgbm as lgb
import numpy as np
import xgboost as xgb
from catboost import CatBoostClassifier
from imblearn.ensemble import BalancedRandomForestClassifier
from joblib import Parallel, delayed
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import rareodds
from rareodds._core.rows import read_rows
from rareodds._learners.registry import as_learner
from rareodds._models.fitting import finish, sample_and_train
from rareodds._sampling.memory import MemoryRows
from rareodds._sampling.settings import Settings

import common

LEARNERS = {
    "BoostedTrees": rareodds.BoostedTrees(),
    "Forest": rareodds.Forest(50, min_samples_leaf=3),
    "logistic regression": LogisticRegression(),
    "logistic regression, balanced": LogisticRegression(class_weight="balanced"),
    "linear SVM": LinearSVC(),
    "naive Bayes": GaussianNB(),
    "neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier(15, algorithm="brute")),
    "MLP": MLPClassifier((16,), learning_rate_init=0.01, max_iter=20),
    "random forest": RandomForestClassifier(20, min_samples_leaf=3),
    "extra trees": ExtraTreesClassifier(20),
    "balanced forest": BalancedRandomForestClassifier(20, min_samples_leaf=3),
    "histogram boosting": HistGradientBoostingClassifier(),
    "histogram boosting, balanced": HistGradientBoostingClassifier(class_weight="balanced"),
    "LightGBM": lgb.LGBMClassifier(n_jobs=1),
    "LightGBM, scale_pos_weight": lgb.LGBMClassifier(scale_pos_weight=10, n_jobs=1),
    "XGBoost": xgb.XGBClassifier(n_jobs=1),
    "XGBoost, dart": xgb.XGBClassifier(n_estimators=15, booster="dart", rate_drop=0.1, n_jobs=1),
    "CatBoost": CatBoostClassifier(100, border_count=32, thread_count=1),
    "stack": StackingClassifier(
        [("linear", LogisticRegression()), ("tree", DecisionTreeClassifier(max_depth=5))], cv=2
    ),
    "search": GridSearchCV(
        LogisticRegression(), {"class_weight": [None, "balanced"]}, scoring="recall", cv=2
    ),
}
# The positives, and the rows of the sample.
SIZES = [(1500, 9500), (1500, 10_500), (2850, 13_000), (3150, 13_000)]
SAMPLINGS = ("informed", "uniform")
WARNINGS = {"class_weights", "level_off"}


def simulate(rows, rng):
    """About 1.2% positives."""
    X, p = common.large_table(rows, rng, width=8)
    return X, 5 * p / (1 + 4 * p)


def one_fit(name, sampling, size, seed, keep_all):
    """For each calibration: predicted over true events on fresh rows, and whether it warned."""
    warnings.simplefilter("ignore")
    positives, sample_rows = size
    rng = np.random.default_rng([seed, *size])
    X, p = simulate(100 * positives, rng)
    y = rng.random(len(p)) < p
    end = np.flatnonzero(y)[positives - 1] + 1
    X, p, y = X[:end], p[:end], y[:end]
    given, ratio = None, (sample_rows - positives) / positives
    if keep_all:
        given = ratio * positives / (~y).sum()
        kept = y | (rng.random(end) < given)
        X, y, ratio = X[kept], y[kept], 100
    options = {"ratio": ratio, "sampling": sampling, "n_jobs": 1, "random_state": seed}
    settings = Settings.of(rareodds.DownsampledClassifier(**options))
    learner = as_learner(LEARNERS[name])
    source = MemoryRows(X, *read_rows(y, keep_rate=given), settings)
    trained = sample_and_train(source, learner, settings)
    # Fresh rows are drawn where the events are, and weighted back.
    X_new, truth = simulate(300_000, rng)
    chance = np.minimum(1, 0.03 + 2 * truth)
    fresh = rng.random(len(truth)) < chance
    results = []
    for method in ("auto", "formula")[: 1 + learner.gives_probabilities]:
        model = finish(trained, replace(settings, calibration=method)).model
        predicted = model.event_probability(X_new[fresh]) @ (1 / chance[fresh])
        warned = any(finding.code in WARNINGS for finding in model.findings)
        results.append((predicted / (truth[fresh] @ (1 / chance[fresh])), warned))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument(
        "--keep-all", action="store_true", help="sample beforehand, so that no row is discarded"
    )
    arguments = parser.parse_args()
    samplings = SAMPLINGS[arguments.keep_all :]
    rows, levels, false_alarms, far, missed = [], [], [], 0, 0
    for name in arguments.learners:
        runs = Parallel(2)(
            delayed(one_fit)(name, sampling, size, seed, arguments.keep_all)
            for sampling in samplings
            for size in SIZES
            for seed in range(arguments.seeds)
        )
        runs = np.reshape(runs, (len(samplings) * len(SIZES), arguments.seeds, -1, 2))
        level, warned = runs[..., 0], runs[..., 1]
        levels += list(level[:, :, 0].mean(axis=1))
        false_alarms += [
            *warned[:, :, 0].ravel(),
            *warned[:, :, 1:][abs(level[:, :, 1:] - 1) < 0.1],
        ]
        cells = [f"{value:.3f}" for value in level[:, :, 0].mean(axis=1)]
        formula = ""
        if level.shape[2] > 1:
            means = level[:, :, 1].mean(axis=1)
            off = (means < 0.8) | (means > 1.25)
            far, missed = far + warned[off, :, 1].size, missed + (warned[off, :, 1] == 0).sum()
            formula = f"{means.min():.2f} to {means.max():.2f}, {warned[:, :, 1].sum():.0f} warned"
        rows.append([name, *cells, formula])
        print(*rows[-1], missed, sum(false_alarms), sep=" | ", file=sys.stderr, flush=True)
    header = [f"{s}, {events:,} in {size:,}" for s in samplings for events, size in SIZES]
    common.print_table(["learner", *header, "formula"], rows)
    print(f"Default calibration: {min(levels):.3f} to {max(levels):.3f} in {len(levels)} cells.")
    print(f"Formula, in cells outside 0.8 to 1.25: {far - missed} of {far} fits warned.")
    print(f"Sound fits: {sum(false_alarms):.0f} of {len(false_alarms)} warned.")


if __name__ == "__main__":
    main()
