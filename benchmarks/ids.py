"""Columns of many values: rareodds from memory and from a file, beside CatBoost on all rows."""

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


def simulated(ids, skew):
    def table(folder, seed):
        rng = np.random.default_rng(seed)
        chance = 1 / np.arange(1, ids + 1) ** skew
        which, x = rng.choice(ids, 400_000, p=chance / chance.sum()), rng.standard_normal(400_000)
        y = rng.random(len(x)) < expit(-4.5 + rng.normal(0, 1.2, ids)[which] + 0.5 * x)
        frame = pd.DataFrame({"ad": np.char.add("ad", which.astype(str)), "x": x})
        return *common.split(frame, y.astype(int), seed), None

    return table


def talkingdata(folder, seed):
    """The latest quarter of the rows is the test set."""
    frame, y = common.load(folder, "talkingdata")
    order = np.argsort(frame["click_time"].to_numpy(), kind="stable")
    frame = frame.astype(dict.fromkeys(["ip", "app", "device", "os", "channel"], str))
    frame, y, cut = frame.iloc[order], y[order], len(y) * 3 // 4
    time = frame.pop("click_time")
    return frame[:cut], frame[cut:], y[:cut], y[cut:], time[:cut]


def nycflights13(folder, seed):
    frame, y = common.load(folder, "nycflights13")
    return *common.split(frame.astype({"flight": str}), y, seed), None


TABLES = {
    "3,000 ids, equally common": simulated(3000, 0),
    "50,000 ids, a few of them common": simulated(50_000, 0.8),
    "talkingdata": talkingdata,
    "nycflights13": nycflights13,
}


def catboost(X, y, time, seed):
    """It stops early on 15% of the rows: the latest, if there is a time."""
    text = list(X.select_dtypes(exclude=["number", "datetime", "datetimetz", "bool"]))

    def readable(rows):
        rows = rows.assign(**{name: rows[name].astype(object).fillna("") for name in text})
        dates = rows.select_dtypes(["datetime", "datetimetz"])
        return rows.assign(**{name: dates[name].astype("int64") for name in dates})

    order = np.random.default_rng(seed).permutation(len(y)) if time is None else np.arange(len(y))
    train, stop = np.split(order, [round(0.85 * len(y))])
    quiet = {"verbose": False, "allow_writing_files": False}
    model = CatBoostClassifier(
        2000, 0.1, early_stopping_rounds=20, cat_features=text, random_seed=seed, **quiet
    )
    model.fit(readable(X.iloc[train]), y[train], eval_set=(readable(X.iloc[stop]), y[stop]))
    return lambda rows: model.predict_proba(readable(rows))[:, 1]


def from_memory(X, y, time, seed, learner=None):
    model = rareodds.DownsampledClassifier(learner, random_state=seed)
    return common.predictor(model.fit(X, y, time=time))


def from_file(X, y, time, seed):
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "rows.parquet"), Path(folder, "model")
        X.assign(y=y, **{} if time is None else {"at": time}).to_parquet(data, index=False)
        flags = ["--target", "y", "--seed", str(seed), *([] if time is None else ["--time", "at"])]
        command = [sys.executable, "-m", "rareodds", "fit", data, "--out", model, *flags]
        subprocess.run(command, check=True, capture_output=True)
        return common.predictor(rareodds.load(model))


def without_encoding(X, y, time, seed):
    return from_memory(X, y, time, seed, rareodds.BoostedTrees(target_encoding=False))


METHODS = {"memory": from_memory, "file": from_file, "target_encoding=False": without_encoding}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*(never saw|are missing in)")
    rows = []
    for name in arguments.tables:
        results = {method: [] for method in ("CatBoost", *METHODS)}
        for seed in range(arguments.seeds):
            X, X_test, y, y_test, time = TABLES[name](arguments.data, seed)
            for method, fit in ({"CatBoost": catboost} | METHODS).items():
                result = rareodds.evaluate(y_test, fit(X, y, time, seed)(X_test))
                low, high = result.intervals["predicted_over_observed"]
                level = result.predicted_over_observed
                results[method].append((result.log_loss, level, low <= 1 <= high))
        rival, cells = np.mean(results["CatBoost"], axis=0)[0], []
        for method in METHODS:
            loss, level, held = np.mean(results[method], axis=0)
            cells.append(f"{loss / rival:.3f}, {level:.2f} ({held * arguments.seeds:.0f})")
        rows.append([name, f"{rival:.5f}", *cells])
        print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    common.print_table(["table", "CatBoost", *METHODS], rows)


if __name__ == "__main__":
    main()
