"""Scoring a DataFrame, one record and one row, beside LightGBM on the same trees."""

import argparse
import timeit
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier

import rareodds
from rareodds._models.views import model_of

import common


def simulated(folder):
    """Twenty numbers, of which four have gaps, and three categories that tell a little."""
    rng = np.random.default_rng(0)
    X, p = common.large_table(1_000_000, rng)
    frame = pd.DataFrame(X).add_prefix("x")
    for at, levels in enumerate((4, 12, 40)):
        codes = rng.integers(levels, size=len(p))
        frame[f"kind{at}"] = pd.Categorical.from_codes(codes, [f"k{n}" for n in range(levels)])
        p = p * np.exp(rng.normal(0, 0.4, levels))[codes]
    for name in ("x0", "x4", "x8", "x12"):
        frame[name] = frame[name].mask(rng.random(len(p)) < 0.05)
    return frame, (rng.random(len(p)) < p).astype(int)


def nycflights13(folder):
    """Without its dates and ids, which LightGBM could not read as we do."""
    frame, y = common.load(folder, "nycflights13")
    frame = frame.select_dtypes(exclude=["datetime", "datetimetz"]).drop(columns="tailnum")
    text = frame.select_dtypes(exclude="number").columns
    return frame.astype(dict.fromkeys(text, "category")), y


def best(*works, calls=1, rounds=5):
    """Each one's shortest time. They take turns, so that a slow spell of the machine meets all."""
    times = [[timeit.timeit(work, number=calls) for work in works] for _ in range(rounds)]
    return np.min(times, axis=0) / calls


def boosters_of(model):
    """The same trees in LightGBM's hands, and the matrix that they read."""
    trees = model_of(model).portable()
    return [lgb.Booster(model_str=each.text) for each in trees.ensemble.models], trees


def batches(name, X, y):
    learners = {
        "BoostedTrees": rareodds.BoostedTrees(target_encoding=False),
        "LGBMClassifier": lgb.LGBMClassifier(),
        "Forest": rareodds.Forest(100, target_encoding=False),
    }
    for title, learner in learners.items():
        model = rareodds.DownsampledClassifier(learner, random_state=0).fit(X, y)
        boosters, trees = boosters_of(model)
        rows = X[:200_000] if title == "Forest" else X
        matrix = trees.schema.transform(rows)
        ours, theirs = best(
            lambda model=model, rows=rows: model.predict_proba(rows),
            lambda all=boosters, rows=matrix: [b.predict(rows) for b in all],
        )
        each = 1e6 / len(rows)
        times = f"{ours * each:.2f}", f"{theirs * each:.2f}", f"{theirs / ours:.1f}x"
        yield [name, title, trees.count, *times]
        if title == "BoostedTrees":
            count = trees.count
    categories = list(X.select_dtypes("category"))
    options = {"cat_features": categories, "verbose": False, "allow_writing_files": False}
    rival = CatBoostClassifier(count, **options).fit(X[::10], y[::10])
    (seconds,) = best(lambda: rival.predict_proba(X))
    yield [name, "CatBoost's own", count, f"{seconds * 1e6 / len(X):.2f}", "", ""]


def single_rows(name, X, y):
    """The rival is one booster with as many trees as all our members together."""
    model = rareodds.DownsampledClassifier(random_state=0).fit(X, y)
    count = model_of(model).portable().count
    rival = lgb.LGBMClassifier(n_estimators=count, verbosity=-1).fit(X[::10], y[::10])
    row, record, array = X[:1], X[:1].to_dict("records")[0], common.as_codes(X[:1]).astype(float)
    works = [
        lambda: model.predict_proba(record),
        lambda: rival.booster_.predict(array),
        lambda: model.predict_proba(row),
        lambda: rival.predict_proba(row),
    ]
    return [name, count, *(f"{seconds * 1e6:.0f}" for seconds in best(*works, calls=300))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    folder = parser.parse_args().data
    common.print_machine()
    tables = {table.__name__: table(folder) for table in (simulated, nycflights13)}
    rows = [row for name, table in tables.items() for row in batches(name, *table)]
    common.print_table(["table", "learner", "trees", "µs a row", "LightGBM's", "speed"], rows)
    header = ["record", "Booster.predict on an array", "one-row DataFrame", "LGBMClassifier on it"]
    rows = [single_rows(name, *table) for name, table in tables.items()]
    common.print_table(["table", "trees", *header], rows)


if __name__ == "__main__":
    main()
