"""Measure predicted over true events for many learners, kinds of sample and sizes of sample.

The sizes lie on both sides of 10,000 rows, where scikit-learn's histogram boosting starts to stop
early, and of 3,000 events, where four folds give way to fewer splits. Each fit is finished twice:
with the default calibration, and with the formula.
"""

import argparse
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
from rareodds._models.fitting.fit import finish, sample_and_train
from rareodds._sampling.memory_rows import MemoryRows
from rareodds._sampling.settings import FitSettings

import common

LEARNERS = {
    "BoostedTrees": rareodds.BoostedTrees(),
    "Forest": rareodds.Forest(50, min_samples_leaf=3),
    "logistic regression": LogisticRegression(),
    "logistic regression, balanced": LogisticRegression(class_weight="balanced"),
    "linear SVM": LinearSVC(),
    "naive Bayes": GaussianNB(),
    "nearest neighbours": make_pipeline(
        StandardScaler(), KNeighborsClassifier(15, algorithm="brute")
    ),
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
    "stacking classifier": StackingClassifier(
        [("linear", LogisticRegression()), ("tree", DecisionTreeClassifier(max_depth=5))], cv=2
    ),
    "grid search": GridSearchCV(
        LogisticRegression(), {"class_weight": [None, "balanced"]}, scoring="recall", cv=2
    ),
}
# The events and the rows of each sample.
SIZES = [(1500, 9500), (1500, 10_500), (2850, 13_000), (3150, 13_000)]
# The findings that warn of too many or too few predicted events.
WARNING_CODES = {"class_weights", "level_off"}
# A figure outside this range is so far from 1 that its fits must warn.
TOLERABLE = (0.8, 1.25)
# A fit by the formula that comes this near to 1 is sound, and should not warn.
SOUND_WITHIN = 0.1
# So many negatives for each event that the fit keeps all the rows of an extract.
RATIO_THAT_KEEPS_ALL = 100


def simulate(rows, rng):
    """Return features and true probabilities, whose mean is about 1.2%."""
    X, p = common.large_table(rows, rng, width=8)
    return X, 5 * p / (1 + 4 * p)


def rows_with_events(events, rng):
    """Return the features and labels of simulated rows that hold exactly so many events."""
    X, p = simulate(100 * events, rng)
    y = rng.random(len(p)) < p
    end = np.flatnonzero(y)[events - 1] + 1
    return X[:end], y[:end]


def weighted_fresh_rows(rng):
    """Return fresh rows, their true probabilities and their weights.

    To save scoring, the rows are drawn mostly where the events are. The weights make up for that.
    """
    X, truth = simulate(300_000, rng)
    keep_rate = np.minimum(1, 0.03 + 2 * truth)
    kept = rng.random(len(truth)) < keep_rate
    return X[kept], truth[kept], 1 / keep_rate[kept]


def one_fit(name, sampling, size, seed, keep_all):
    """For each calibration, return the predicted over true events and whether the fit warned."""
    warnings.simplefilter("ignore")
    events, sample_rows = size
    rng = np.random.default_rng([seed, *size])
    X, y = rows_with_events(events, rng)
    ratio = (sample_rows - events) / events
    extract_keep_rate = None
    if keep_all:
        extract_keep_rate = ratio * events / (~y).sum()
        kept = y | (rng.random(len(y)) < extract_keep_rate)
        X, y = X[kept], y[kept]
        ratio = RATIO_THAT_KEEPS_ALL

    # The two halves of a fit are called singly, so that both calibrations share one training.
    classifier = rareodds.DownsampledClassifier(
        ratio=ratio, sampling=sampling, n_jobs=1, random_state=seed
    )
    settings = FitSettings.of(classifier)
    learner = as_learner(LEARNERS[name])
    rows, labels = read_rows(y, keep_rate=extract_keep_rate)
    uncalibrated = sample_and_train(MemoryRows(X, rows, labels, settings), learner, settings)

    X_fresh, truth, weight = weighted_fresh_rows(rng)
    calibrations = ("auto", "formula") if learner.gives_probabilities else ("auto",)
    results = {}
    for calibration in calibrations:
        model = finish(uncalibrated, replace(settings, calibration=calibration)).model
        predicted = model.scoring.predictions(X_fresh) @ weight
        warned = any(finding.code in WARNING_CODES for finding in model.findings)
        results[calibration] = predicted / (truth @ weight), warned
    return results


def by_case_and_seed(fits, calibration, seeds):
    """Return the fits' ratios and whether they warned, with a row for each sampling and size."""
    ratios, warned = zip(*(fit[calibration] for fit in fits), strict=True)
    return np.reshape(ratios, (-1, seeds)), np.reshape(warned, (-1, seeds))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument(
        "--keep-all", action="store_true", help="fit on extracts, and keep all of their rows"
    )
    arguments = parser.parse_args()
    samplings = ("uniform",) if arguments.keep_all else ("informed", "uniform")

    default_lines = {sampling: [] for sampling in samplings}
    default_figures, formula_lines = [], []
    # Whether each sound fit warned, and whether each fit behind an intolerable figure did.
    sound_warned, intolerable_warned = [], []
    for name in arguments.learners:
        fits = Parallel(2)(
            delayed(one_fit)(name, sampling, size, seed, arguments.keep_all)
            for sampling in samplings
            for size in SIZES
            for seed in range(arguments.seeds)
        )
        ratios, warned = by_case_and_seed(fits, "auto", arguments.seeds)
        figures = ratios.mean(axis=1)
        default_figures.extend(figures)
        sound_warned.extend(warned.ravel())
        for sampling, by_size in zip(samplings, figures.reshape(-1, len(SIZES)), strict=True):
            default_lines[sampling].append([name, *(f"{figure:.3f}" for figure in by_size)])
        common.print_progress(name, *figures.round(3))

        if "formula" in fits[0]:
            ratios, warned = by_case_and_seed(fits, "formula", arguments.seeds)
            figures = ratios.mean(axis=1)
            lowest, highest = TOLERABLE
            sound_warned.extend(warned[abs(ratios - 1) < SOUND_WITHIN])
            intolerable_warned.extend(warned[(figures < lowest) | (figures > highest)].ravel())
            formula_lines.append(
                [name, f"{figures.min():.2f}", f"{figures.max():.2f}", warned.sum()]
            )

    sizes = [f"{events:,} events in {rows:,} rows" for events, rows in SIZES]
    for sampling, lines in default_lines.items():
        print(f"With the default calibration, on {sampling} samples:\n")
        common.print_table(["learner", *sizes], lines)
    print("With the formula:\n")
    fit_count = len(samplings) * len(SIZES) * arguments.seeds
    header = ["learner", "lowest", "highest", f"fits that warned, of {fit_count}"]
    common.print_table(header, formula_lines)
    print(
        f"With the default calibration, the {len(default_figures)} figures run from "
        f"{min(default_figures):.3f} to {max(default_figures):.3f}."
    )
    print(
        f"With the formula, {sum(intolerable_warned)} of the {len(intolerable_warned)} fits behind "
        f"figures outside {TOLERABLE[0]} to {TOLERABLE[1]} warned."
    )
    print(f"Of {len(sound_warned)} sound fits, {sum(sound_warned)} warned.")


if __name__ == "__main__":
    main()
