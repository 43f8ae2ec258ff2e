"""What an entity's history adds to the default model, on later rows of tables in time.

Run it as: python benchmarks/history_quality.py FOLDER
"""

import argparse
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, log_loss

import rareodds as ro

DAY = pd.Timedelta("1D")
WEEK = 7 * DAY
# The first days of the Handbook's four training weeks.
HANDBOOK_STARTS = ["2018-07-04", "2018-07-11", "2018-07-18", "2018-07-25"]
# Each fold of nycflights13 trains on the months before one of these, and tests on that month.
FLIGHT_MONTHS = range(7, 13)
# The Handbook counts the compromised cards among so many of each day's most suspect.
CARDS_PER_DAY = 100


def probabilities(train, test, target, time, columns, seed):
    """Fit the default model on rows whose labels are all known, and score the test rows."""
    model = ro.DownsampledClassifier(random_state=seed)
    model.fit(train[columns], train[target], time=train[time])
    return model.predict_proba(test[columns])[:, 1]


def figures(y, p):
    return {
        "average precision": average_precision_score(y, p),
        "log loss": log_loss(y, p),
        "predicted over observed": p.sum() / y.sum(),
    }


def handbook_fold(table, start):
    """Return a week to train on, and the week after next without the cards known to be stolen."""
    time = table["TX_DATETIME"]
    train = table[(time >= start) & (time < start + WEEK)]
    frauds = table[(table["TX_FRAUD"] == 1) & (time >= start)]
    test_days = []
    for day in pd.date_range(start + 2 * WEEK, periods=7):
        known_cards = frauds.loc[frauds["TX_DATETIME"] < day - WEEK, "CUSTOMER_ID"]
        rows = table[(time >= day) & (time < day + DAY)]
        test_days.append(rows[~rows["CUSTOMER_ID"].isin(known_cards)])
    return train, pd.concat(test_days)


def card_precision(test, p):
    """Return the mean daily precision, where a card that was caught is blocked on later days."""
    scored = test[["CUSTOMER_ID", "TX_FRAUD"]].assign(p=p)
    caught, precisions = set(), []
    for _, rows in scored.groupby(test["TX_DATETIME"].dt.date):
        cards = rows[~rows["CUSTOMER_ID"].isin(caught)].groupby("CUSTOMER_ID").max()
        checked = cards.nlargest(CARDS_PER_DAY, "p")
        caught |= set(checked.index[checked["TX_FRAUD"] == 1])
        precisions.append(checked["TX_FRAUD"].mean())
    return np.mean(precisions)


def handbook(folder, seeds):
    raw = pd.read_parquet(folder / "handbook.parquet").drop(columns="TRANSACTION_ID")
    raw = raw[raw["TX_DATETIME"] < pd.Timestamp(HANDBOOK_STARTS[-1]) + 3 * WEEK]
    history = ro.History(
        ["CUSTOMER_ID", "TERMINAL_ID"], "TX_DATETIME", gap="7d", amounts=["TX_AMOUNT"]
    )
    table = history.add(raw, raw["TX_FRAUD"])
    for start in map(pd.Timestamp, HANDBOOK_STARTS):
        train, test = handbook_fold(table, start)
        for name, source in {"none": raw, "true entities": table}.items():
            columns = list(source.columns.drop("TX_FRAUD"))
            for seed in seeds:
                p = probabilities(train, test, "TX_FRAUD", "TX_DATETIME", columns, seed)
                result = figures(test["TX_FRAUD"], p) | {"card precision": card_precision(test, p)}
                yield {"history": name} | result


def later_folds(raw, target, time, history, folds, seeds):
    """Compare no history, the true entities' and that of ids which are dealt at random."""
    rng = np.random.default_rng(0)
    features = list(raw.columns.drop([target, time]))
    random_ids = {"id_a": rng.integers(0, 5000, len(raw)), "id_b": rng.integers(0, 50, len(raw))}
    random_history = ro.History(list(random_ids), time, gap=history.gap)
    tables = {
        "none": raw,
        "true entities": history.add(raw, raw[target]),
        "random entities": random_history.add(raw.assign(**random_ids), raw[target]),
    }
    for start, end in folds:
        is_known = raw[time] <= start - pd.Timedelta(history.gap)
        is_tested = (raw[time] >= start) & (raw[time] < end)
        for name, table in tables.items():
            columns = features + list(table.columns.drop(raw.columns))
            train, test = table[is_known], table[is_tested]
            for seed in seeds:
                p = probabilities(train, test, target, time, columns, seed)
                yield {"history": name} | figures(test[target], p)


def nycflights13(folder, seeds):
    raw = pd.read_parquet(folder / "nycflights13.parquet")
    # The calendar would only go stale, and a plane's number is an id of its own.
    raw = raw.drop(columns=["year", "month", "day", "tailnum"])
    starts = [pd.Timestamp(2013, month, 1, tz="America/New_York") for month in FLIGHT_MONTHS]
    folds = [(start, start + pd.DateOffset(months=1)) for start in starts]
    history = ro.History(["origin", "carrier", "dest"], "time_hour", gap="3h")
    return later_folds(raw, "cancelled", "time_hour", history, folds, seeds)


def talkingdata(folder, seeds):
    raw = pd.read_parquet(folder / "talkingdata.parquet")
    raw["click_time"] = pd.to_datetime(raw["click_time"])
    edges = raw["click_time"].quantile([0.4, 0.6, 0.8, 1]).tolist()
    folds = list(pairwise(edges))
    history = ro.History(["ip", "app", "channel"], "click_time", gap="1h")
    return later_folds(raw, "is_attributed", "click_time", history, folds, seeds)


def main():
    tables = {function.__name__: function for function in (handbook, nycflights13, talkingdata)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.tables:
        results = pd.DataFrame(tables[name](arguments.data, range(arguments.seeds)))
        means = results.groupby("history", sort=False).mean()
        print(f"\n{name}\n{means.to_string(float_format='{:.4g}'.format)}", flush=True)


if __name__ == "__main__":
    main()
