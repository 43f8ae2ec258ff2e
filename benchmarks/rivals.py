"""From table to scores: rareodds at its defaults, beside four boosters tuned for speed on all rows.

Each rival has a learning rate of 0.15, 63 bins and 70% of the features, and stops after 10 rounds
without gain on 15% of the rows. CatBoost has a rate of 0.25 and samples a tenth of the rows for
each tree. All get the same matrix and every core. Scoring is one pass over the training rows.
"""

import argparse
import sys
from pathlib import Path

import lightgbm as lgb
import numpy as np
import xgboost as xgb
from catboost import CatBoostClassifier
from sklearn.metrics import log_loss

import rareodds

import common

ROUNDS, PATIENCE = 3000, 10
REAL = ["bank_marketing", "talkingdata", "give_me_some_credit", "cover", "nycflights13", "fremtpl2"]


def stopping_split(X, y, seed):
    held = np.random.default_rng(seed).random(len(y)) < 0.15
    return X[~held], y[~held], X[held], y[held]


def lightgbm(**extra):
    def fit(X, y, seed):
        X, y, X_stop, y_stop = stopping_split(X, y, seed)
        params = common.BASELINE | {"learning_rate": 0.15, "force_row_wise": True, "seed": seed}
        data = lgb.Dataset(X, y, params=params | extra)
        held, stop = data.create_valid(X_stop, y_stop), lgb.early_stopping(PATIENCE, verbose=False)
        return lgb.train(params | extra, data, ROUNDS, [held], callbacks=[stop]).predict

    return fit


def xgboost(X, y, seed):
    X, y, X_stop, y_stop = stopping_split(X, y, seed)
    model = xgb.XGBClassifier(
        n_estimators=ROUNDS,
        learning_rate=0.15,
        max_bin=63,
        colsample_bytree=0.7,
        reg_lambda=5,
        early_stopping_rounds=PATIENCE,
        random_state=seed,
    )
    return common.predictor(model.fit(X, y, eval_set=[(X_stop, y_stop)], verbose=False))


def catboost(X, y, seed):
    X, y, X_stop, y_stop = stopping_split(X, y, seed)
    model = CatBoostClassifier(
        ROUNDS,
        0.25,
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


def ours(X, y, seed):
    return common.predictor(rareodds.DownsampledClassifier(random_state=seed).fit(X, y))


RIVALS = {
    "LightGBM": lightgbm(),
    "LightGBM with GOSS": lightgbm(data_sample_strategy="goss"),
    "XGBoost": xgboost,
    "CatBoost": catboost,
}


def tables(folder, name, splits):
    """For each split: the training rows and labels, the test rows, and a judge of their scores."""
    if name in common.TABLES:
        frame, y = common.load(folder, name)
        codes = common.as_codes(frame)
    for seed in range(splits):
        if name in common.TABLES:
            X, X_test, labels, y_test = common.split(codes, y, seed)
            yield X, labels, X_test, lambda p, y_test=y_test: log_loss(y_test, p)
        else:
            rng = np.random.default_rng(seed)
            (X, p), (X_test, truth) = (common.large_table(n, rng) for n in (int(name), 1_000_000))
            labels = (rng.random(len(p)) < p).astype(int)
            yield X, labels, X_test, lambda p, truth=truth: common.expected_log_loss(truth, p)


def measure(folder, name, splits, methods):
    """The training rows, and each method's mean seconds to fit, seconds to score and log loss."""
    results = {method: [] for method in methods}
    for seed, (X, y, X_test, judge) in enumerate(tables(folder, name, splits)):
        for method, fit in methods.items():
            predict, fitting = common.timed(fit, X, y, seed)
            results[method].append((fitting, common.timed(predict, X)[1], judge(predict(X_test))))
    return len(y), {method: np.mean(each, axis=0) for method, each in results.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument(
        "--tables",
        nargs="+",
        default=[*REAL, "3000000"],
        help="names, or numbers of simulated rows",
    )
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    common.print_machine()
    methods = {"rareodds": ours} | RIVALS
    # Each library's start-up is left out of the times.
    measure(None, "100000", 1, methods)
    rows, summary = [], []
    for name in arguments.tables:
        count, means = measure(arguments.data, name, arguments.splits, methods)
        title = f"{name if name in common.TABLES else 'simulated'}, {count:,}"
        fit, score, loss = means.pop("rareodds")
        ratios = {
            rival: (own[0] / fit, own[1] / score, (own[0] + own[1]) / (fit + score), own[2] / loss)
            for rival, own in means.items()
        }
        cells = ["{:.1f}, {:.1f}, {:.1f}; {:.3f}".format(*each) for each in ratios.values()]
        rows.append([title, f"{fit:.2f} s, {score:.3f} s; {loss:.5f}", *cells])
        near = [each for each in ratios.values() if each[3] <= 1.01]
        fastest = (
            f"{min(e[0] for e in group):.1f}, {min(e[2] for e in group):.1f}" if group else "none"
            for group in (ratios.values(), near)
        )
        summary.append([title, *fastest, f"{1 / min(e[3] for e in ratios.values()):.3f}"])
        print(*rows[-1], *summary[-1][1:], sep=" | ", file=sys.stderr, flush=True)
    common.print_table(["training rows", *methods], rows)
    header = ["the fastest rival", "the fastest within 1%", "our log loss over the best rival's"]
    common.print_table(["training rows", *header], summary)


if __name__ == "__main__":
    main()
