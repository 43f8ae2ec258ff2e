"""What the benchmarks share: the public tables, the LightGBM baseline and the large simulation."""

import argparse
import os
import platform
import sys
import time
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.model_selection import train_test_split

# Each public table's file name, its target, and the event's label.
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
# These identify the rows of diabetes_readmission, and are no features.
ID_COLUMNS = ["encounter_id", "patient_nbr"]

# The parameters of the LightGBM baseline, which are set for quality and not for speed.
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
# So many rounds that a booster always stops early.
MAX_ROUNDS = 3000


def table_arguments(description):
    """Return a parser for a benchmark that runs on some splits of the public tables."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--splits", type=int, default=3)
    return parser


def load(folder, name):
    """Return a public table's features as a DataFrame, and its labels as 1 or 0."""
    file, target, event = TABLES[name]
    path = folder / file
    frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    y = (frame.pop(target) == event).to_numpy().astype(int)
    return frame.drop(columns=ID_COLUMNS, errors="ignore"), y


def as_codes(frame):
    """Return a matrix with integer codes for the categories and seconds for the dates."""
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
    """Return `X_train, X_test, y_train, y_test`, with a quarter of the rows as test rows."""
    return train_test_split(X, y, test_size=0.25, stratify=y, random_state=seed)


def train_baseline(X, y, seed):
    """Train LightGBM on all rows, stopping early on a fifth of them, and return its booster."""
    X_train, X_stop, y_train, y_stop = train_test_split(
        X, y, test_size=0.2, stratify=y, random_state=seed
    )
    params = {**BASELINE, "seed": seed}
    training = lgb.Dataset(X_train, y_train, params=params)
    held_out = training.create_valid(X_stop, y_stop)
    stop = lgb.early_stopping(30, verbose=False)
    return lgb.train(params, training, MAX_ROUNDS, [held_out], callbacks=[stop])


def predictor(model):
    """Return the function that gives a fitted classifier's probabilities of the event."""
    return lambda X: model.predict_proba(X)[:, 1]


def timed(work, *arguments, **keywords):
    """Call `work`, and return its result and the seconds that it took."""
    start = time.perf_counter()
    result = work(*arguments, **keywords)
    return result, time.perf_counter() - start


def large_table(rows, rng, width=20):
    """Return standard normal features and the true probabilities, whose mean is 0.28%."""
    X = rng.standard_normal((rows, width), np.float32)
    x = X.T
    z = -8.3 + 1.3 * x[0] + 0.9 * x[1] * x[2] + 1.2 * (x[3] > 1) + 0.6 * np.abs(x[4])
    return X, expit(z + 0.8 * np.sin(2 * x[5]) + 0.4 * x[6] - 0.3 * x[7])


def expected_log_loss(truth, p):
    """Return the log loss that `p` has on average, if the labels are drawn from `truth`."""
    return float(-np.mean(truth * np.log(p) + (1 - truth) * np.log1p(-p)))


def print_table(header, rows):
    """Print a table in Markdown."""
    for line in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, line)) + " |")
    print(flush=True)


def print_progress(*cells):
    """Show a result on standard error as soon as it is known, since a whole run takes long."""
    print(*cells, sep=" | ", file=sys.stderr, flush=True)


def print_machine():
    """Print what the times depend on."""
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"LightGBM {lgb.__version__}\n"
    )
