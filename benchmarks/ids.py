"""Measure target encoding on tables with ids, beside CatBoost on all rows."""

import argparse
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from scipy.special import expit

import rareodds

import common

SIMULATED_ROWS = 400_000


def simulated(id_count, skew):
    """Return a table of ids that each have their own risk. With `skew`, a few are common."""

    def table(folder, seed):
        rng = np.random.default_rng(seed)
        frequency = 1 / np.arange(1, id_count + 1) ** skew
        ids = rng.choice(id_count, SIMULATED_ROWS, p=frequency / frequency.sum())
        x = rng.standard_normal(SIMULATED_ROWS)
        luck = rng.random(SIMULATED_ROWS)
        id_effects = rng.normal(0, 1.2, id_count)
        y = luck < expit(-4.5 + id_effects[ids] + 0.5 * x)
        frame = pd.DataFrame({"ad": np.char.add("ad", ids.astype(str)), "x": x})
        return *common.split(frame, y.astype(int), seed), None

    return table


def talkingdata(folder, seed):
    """Split in time, with the latest quarter of the rows as the test rows."""
    frame, y = common.load(folder, "talkingdata")
    order = np.argsort(frame["click_time"].to_numpy(), kind="stable")
    frame = frame.astype(dict.fromkeys(["ip", "app", "device", "os", "channel"], str))
    frame, y = frame.iloc[order], y[order]
    time = frame.pop("click_time")
    first_test = len(y) * 3 // 4
    return frame[:first_test], frame[first_test:], y[:first_test], y[first_test:], time[:first_test]


def nycflights13(folder, seed):
    """Read the flights' numbers as ids."""
    frame, y = common.load(folder, "nycflights13")
    return *common.split(frame.astype({"flight": str}), y, seed), None


# Each returns `X_train, X_test, y_train, y_test`, and the training rows' time or None.
TABLES = {
    "3,000 ids, equally common": simulated(3000, 0),
    "50,000 ids, a few of them common": simulated(50_000, 0.8),
    "talkingdata": talkingdata,
    "nycflights13": nycflights13,
}


def fit_catboost(X, y, time, seed):
    """Fit CatBoost, which stops early on 15% of the rows: the latest ones, if there is a time."""
    text_columns = list(X.select_dtypes(exclude=["number", "datetime", "datetimetz", "bool"]))

    def for_catboost(rows):
        rows = rows.assign(**{name: rows[name].astype(object).fillna("") for name in text_columns})
        dates = rows.select_dtypes(["datetime", "datetimetz"])
        return rows.assign(**{name: dates[name].astype("int64") for name in dates})

    order = np.random.default_rng(seed).permutation(len(y)) if time is None else np.arange(len(y))
    training, held_out = np.split(order, [round(0.85 * len(y))])
    model = CatBoostClassifier(
        iterations=2000,
        learning_rate=0.1,
        early_stopping_rounds=20,
        cat_features=text_columns,
        random_seed=seed,
        verbose=False,
        allow_writing_files=False,
    )
    stop_on = for_catboost(X.iloc[held_out]), y[held_out]
    model.fit(for_catboost(X.iloc[training]), y[training], eval_set=stop_on)
    return lambda rows: model.predict_proba(for_catboost(rows))[:, 1]


def fit_in_memory(X, y, time, seed, learner=None):
    model = rareodds.DownsampledClassifier(learner, random_state=seed)
    return common.predictor(model.fit(X, y, time=time))


def fit_on_file(X, y, time, seed):
    table = X.assign(y=y)
    flags = ["--target", "y", "--seed", str(seed)]
    if time is not None:
        table = table.assign(at=time)
        flags += ["--time", "at"]
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "rows.parquet"), Path(folder, "model")
        table.to_parquet(data, index=False)
        command = [sys.executable, "-m", "rareodds", "fit", data, "--out", model, *flags]
        subprocess.run(command, check=True, capture_output=True)
        return common.predictor(rareodds.load(model))


def fit_without_encoding(X, y, time, seed):
    return fit_in_memory(X, y, time, seed, rareodds.BoostedTrees(target_encoding=False))


# Each method fits a model, and returns the function that gives its probabilities.
METHODS = {
    "CatBoost": fit_catboost,
    "in memory": fit_in_memory,
    "on a file": fit_on_file,
    "without target encoding": fit_without_encoding,
}


def evaluations_on(table, folder, seeds):
    """Return each method's evaluation on the test rows, for each seed."""
    evaluations = {method: [] for method in METHODS}
    for seed in range(seeds):
        X, X_test, y, y_test, time = TABLES[table](folder, seed)
        for method, fit in METHODS.items():
            predict = fit(X, y, time, seed)
            evaluations[method].append(rareodds.evaluate(y_test, predict(X_test)))
    return evaluations


def summary_cells(evaluations, rival_loss):
    """Return the log loss ratio, the predicted over observed, and how many intervals hold 1."""
    loss = np.mean([result.log_loss for result in evaluations])
    predicted_over_observed = np.mean([result.predicted_over_observed for result in evaluations])
    intervals = [result.intervals["predicted_over_observed"] for result in evaluations]
    holding_one = sum(low <= 1 <= high for low, high in intervals)
    return f"{loss / rival_loss:.3f}", f"{predicted_over_observed:.2f}", holding_one


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    # Test rows are bound to hold some new categories and new missing values.
    warnings.simplefilter("ignore", UserWarning)
    lines = []
    for table in arguments.tables:
        evaluations = evaluations_on(table, arguments.data, arguments.seeds)
        rival_loss = np.mean([result.log_loss for result in evaluations.pop("CatBoost")])
        for method, results in evaluations.items():
            lines.append([table, f"{rival_loss:.5f}", method, *summary_cells(results, rival_loss)])
            common.print_progress(*lines[-1])
    header = ["table", "CatBoost's log loss", "rareodds is fitted", "log loss ratio"]
    header += ["predicted over observed", f"seeds that hold 1, of {arguments.seeds}"]
    common.print_table(header, lines)


if __name__ == "__main__":
    main()
