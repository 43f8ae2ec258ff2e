"""What the benchmarks share: the tables, the full-data baseline and the large simulation."""

import argparse
import os
import platform
import time
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.model_selection import train_test_split

# Each table's file, label column and event.
TABLES = {
    "mnist": ("mnist.csv.gz", "label", 5),
    "talkingdata": ("talkingdata.parquet", "is_attributed", 1),
    "cover": ("cover.parquet", "y", 1),
    "swmotorcycle": ("swmotorcycle.parquet", "HasClaim", 1),
    "nycflights13": ("nycflights13.parquet", "cancelled", 1),
    "mammography": ("mammography.parquet", "class", 1),
    "letter": ("letter.parquet", "is_H", 1),
    "fremtpl2": ("fremtpl2.parquet", "HasClaim", 1),
    "give_me_some_credit": ("give_me_some_credit.parquet", "SeriousDlqin2yrs", 1),
    "diabetes_readmission": ("diabetes_readmission.parquet", "readmitted_30d", 1),
    "bank_marketing": ("bank_marketing.parquet", "y", "yes"),
}
IDS = ["encounter_id", "patient_nbr"]

BASELINE = {
    "objective": "binary",
    "learning_rate": 0.1,
    "num_leaves": 31,
    "lambda_l2": 5,
    "min_data_in_leaf": 10,
    "max_delta_step": 2,
    "max_bin": 63,
    "feature_fraction": 0.7,
    "verbosity": -1,
}


def table_arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--splits", type=int, default=3)
    return parser


def load(folder, name):
    file, target, event = TABLES[name]
    path = folder / file
    frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    y = (frame.pop(target) == event).to_numpy().astype(int)
    return frame.drop(columns=IDS, errors="ignore"), y


def as_codes(frame):
    """A matrix with integer codes for categories and seconds for dates."""
    columns = {}
    for name, column in frame.items():
        if pd.api.types.is_datetime64_any_dtype(column):
            columns[name] = (column - column.min()).dt.total_seconds()
        elif pd.api.types.is_numeric_dtype(column):
            columns[name] = column
        else:
            columns[name] = column.astype("category").cat.codes.replace(-1, np.nan)
    return np.ascontiguousarray(pd.DataFrame(columns).to_numpy(np.float32))


def split(X, y, seed):
    return train_test_split(X, y, test_size=0.25, stratify=y, random_state=seed)


def fit_baseline(X, y, seed):
    """LightGBM on all rows, stopped early on a fifth of them. Returns its predict function."""
    X_fit, X_stop, y_fit, y_stop = train_test_split(
        X, y, test_size=0.2, stratify=y, random_state=seed
    )
    params = {**BASELINE, "seed": seed}
    data = lgb.Dataset(X_fit, y_fit, params=params)
    stop = [lgb.early_stopping(30, verbose=False)]
    return lgb.train(
        params, data, 3000, [data.create_valid(X_stop, y_stop)], callbacks=stop
    ).predict


def predictor(model):
    return lambda X: model.predict_proba(X)[:, 1]


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return result, time.perf_counter() - start


def large_table(rows, rng, width=20):
    """Standard normal features and the true probability, with 0.28% positives."""
    X = rng.standard_normal((rows, width), np.float32)
    x = X.T
    z = -8.3 + 1.3 * x[0] + 0.9 * x[1] * x[2] + 1.2 * (x[3] > 1) + 0.6 * np.abs(x[4])
    return X, expit(z + 0.8 * np.sin(2 * x[5]) + 0.4 * x[6] - 0.3 * x[7])


def expected_log_loss(truth, p):
    return float(-np.mean(truth * np.log(p) + (1 - truth) * np.log1p(-p)))


def print_table(header, rows):
    for line in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, line)) + " |")
    print(flush=True)


def print_machine():
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"LightGBM {lgb.__version__}\n"
    )
