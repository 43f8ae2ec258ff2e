"""Time rareodds at its defaults from table to scores, beside five boosters on all rows.

The rivals are tuned for speed. Each has a learning rate of 0.15, 63 bins and 70% of the features,
and stops after 10 rounds without a gain on 15% of the rows. CatBoost has a rate of 0.25, and
samples a tenth of the rows for each tree. One XGBoost samples a fifth, by their gradients. All get
the same matrix and every core. The time to score is that of one pass over the training rows.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import NamedTuple

import lightgbm as lgb
import numpy as np
import xgboost as xgb
from catboost import CatBoostClassifier
from sklearn.metrics import log_loss

import rareodds

import common

# A rival stops after so many rounds without a gain.
PATIENCE = 10
# A rival is as good as rareodds if its log loss is at most so many times as high.
AS_GOOD = 1.01
SIMULATED_TEST_ROWS = 1_000_000
DEFAULT_TABLES = [
    "bank_marketing",
    "swmotorcycle",
    "talkingdata",
    "give_me_some_credit",
    "cover",
    "nycflights13",
    "fremtpl2",
    "3000000",
]

OWN_HEADER = ["table", "training rows", "time to fit (s)", "time to score (s)", "log loss"]
BEST_RIVAL_HEADER = [
    "table",
    "fastest rival: fit",
    "fastest rival: fit and scoring",
    "fastest rival that is as good: fit",
    "fastest rival that is as good: fit and scoring",
    "log loss ratio, rareodds over the best rival",
]
EACH_RIVAL_HEADER = [
    "table",
    "rival",
    "time ratio, fit",
    "time ratio, scoring",
    "time ratio, fit and scoring",
    "log loss ratio",
]


class Result(NamedTuple):
    """What one method took and achieved on one table."""

    fit_seconds: float
    score_seconds: float
    loss: float

    @property
    def total_seconds(self):
        return self.fit_seconds + self.score_seconds


def hold_out(X, y, seed):
    """Return the rows and labels that train a rival, and those on which it stops early."""
    held_out = np.random.default_rng(seed).random(len(y)) < 0.15
    return X[~held_out], y[~held_out], X[held_out], y[held_out]


def fit_lightgbm(X, y, seed, **further_params):
    X, y, X_stop, y_stop = hold_out(X, y, seed)
    params = common.BASELINE | {"learning_rate": 0.15, "force_row_wise": True, "seed": seed}
    params |= further_params
    training = lgb.Dataset(X, y, params=params)
    held_out = training.create_valid(X_stop, y_stop)
    stop = lgb.early_stopping(PATIENCE, verbose=False)
    return lgb.train(params, training, common.MAX_ROUNDS, [held_out], callbacks=[stop]).predict


def fit_xgboost(X, y, seed, **further_params):
    X, y, X_stop, y_stop = hold_out(X, y, seed)
    model = xgb.XGBClassifier(
        n_estimators=common.MAX_ROUNDS,
        learning_rate=0.15,
        max_bin=63,
        colsample_bytree=0.7,
        reg_lambda=5,
        early_stopping_rounds=PATIENCE,
        random_state=seed,
        **further_params,
    )
    return common.predictor(model.fit(X, y, eval_set=[(X_stop, y_stop)], verbose=False))


def fit_catboost(X, y, seed):
    X, y, X_stop, y_stop = hold_out(X, y, seed)
    model = CatBoostClassifier(
        iterations=common.MAX_ROUNDS,
        learning_rate=0.25,
        border_count=63,
        rsm=0.7,
        bootstrap_type="MVS",
        subsample=0.1,
        early_stopping_rounds=PATIENCE,
        random_seed=seed,
        verbose=False,
        allow_writing_files=False,
    )
    return common.predictor(model.fit(X, y, eval_set=(X_stop, y_stop)))


def fit_rareodds(X, y, seed):
    return common.predictor(rareodds.DownsampledClassifier(random_state=seed).fit(X, y))


# Each method fits a model, and returns the function that gives its probabilities.
METHODS = {
    "rareodds": fit_rareodds,
    "LightGBM": fit_lightgbm,
    "LightGBM with GOSS": partial(fit_lightgbm, data_sample_strategy="goss"),
    "XGBoost": fit_xgboost,
    "XGBoost with gradient sampling": partial(
        fit_xgboost, subsample=0.2, sampling_method="gradient_based"
    ),
    "CatBoost": fit_catboost,
}


def public_splits(folder, name, count):
    """Yield the training rows, their labels, the test rows, and the function for their log loss."""
    frame, y = common.load(folder, name)
    codes = common.as_codes(frame)
    for seed in range(count):
        X_train, X_test, y_train, y_test = common.split(codes, y, seed)
        yield X_train, y_train, X_test, partial(log_loss, y_test)


def simulated_splits(rows, count):
    """Yield what `public_splits` does, for a simulated table. The log loss is the expected one."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        X_train, p = common.large_table(rows, rng)
        X_test, truth = common.large_table(SIMULATED_TEST_ROWS, rng)
        y_train = (rng.random(rows) < p).astype(int)
        yield X_train, y_train, X_test, partial(common.expected_log_loss, truth)


def measure(splits):
    """Return the number of training rows, and each method's mean `Result` over the splits."""
    results = {method: [] for method in METHODS}
    for seed, (X, y, X_test, test_loss) in enumerate(splits):
        for method, fit in METHODS.items():
            predict, fit_seconds = common.timed(fit, X, y, seed)
            _, score_seconds = common.timed(predict, X)
            results[method].append(Result(fit_seconds, score_seconds, test_loss(predict(X_test))))
    return len(y), {method: Result(*np.mean(results[method], axis=0)) for method in METHODS}


def ratio_cells(rival, ours):
    """Return a rival's figures over ours, for the columns of `EACH_RIVAL_HEADER`."""
    return [
        f"{rival.fit_seconds / ours.fit_seconds:.1f}",
        f"{rival.score_seconds / ours.score_seconds:.1f}",
        f"{rival.total_seconds / ours.total_seconds:.1f}",
        f"{rival.loss / ours.loss:.3f}",
    ]


def fastest_cells(rivals, ours):
    """Return the rivals' shortest time over ours, for the fit and for the fit with scoring."""
    if not rivals:
        return ["none", "none"]
    fit_seconds = min(rival.fit_seconds for rival in rivals)
    total_seconds = min(rival.total_seconds for rival in rivals)
    return [f"{fit_seconds / ours.fit_seconds:.1f}", f"{total_seconds / ours.total_seconds:.1f}"]


def best_rival_cells(rivals, ours):
    """Return the figures for the columns of `BEST_RIVAL_HEADER`."""
    as_good = [rival for rival in rivals if rival.loss / ours.loss <= AS_GOOD]
    loss_ratio = ours.loss / min(rival.loss for rival in rivals)
    return [*fastest_cells(rivals, ours), *fastest_cells(as_good, ours), f"{loss_ratio:.3f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument(
        "--tables", nargs="+", default=DEFAULT_TABLES, help="names, or numbers of simulated rows"
    )
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    common.print_machine()
    # This first run keeps each library's start-up out of the times.
    measure(simulated_splits(100_000, 1))

    own_lines, best_rival_lines, each_rival_lines = [], [], []
    for name in arguments.tables:
        if name in common.TABLES:
            title, splits = name, public_splits(arguments.data, name, arguments.splits)
        else:
            title, splits = "simulated", simulated_splits(int(name), arguments.splits)
        rows, results = measure(splits)
        ours = results.pop("rareodds")
        own_cells = [f"{ours.fit_seconds:.2f}", f"{ours.score_seconds:.3f}", f"{ours.loss:.5f}"]
        own_lines.append([title, f"{rows:,}", *own_cells])
        best_rival_lines.append([title, *best_rival_cells(list(results.values()), ours)])
        for rival, result in results.items():
            each_rival_lines.append([title, rival, *ratio_cells(result, ours)])
        common.print_progress(*own_lines[-1], *best_rival_lines[-1][1:])

    common.print_table(OWN_HEADER, own_lines)
    print("Each time ratio is the rival's time over that of rareodds.\n")
    common.print_table(BEST_RIVAL_HEADER, best_rival_lines)
    common.print_table(EACH_RIVAL_HEADER, each_rival_lines)


if __name__ == "__main__":
    main()
