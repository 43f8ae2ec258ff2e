"""What monitor warns of and expects, and what recalibrate mends, against a known truth."""

import argparse
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

import rareodds as ro

import common
import large

SHOPS = np.array(["web", "store", "phone", "app", "kiosk"])
LEARNERS = {"BoostedTrees": ro.BoostedTrees(), "Forest": ro.Forest(50), "Logistic": ro.Logistic()}


def table(rows, rng, shift=0.0, odds=1.0, flip=1.0):
    """Rows with about 1.7% events, their labels and the truth. `shift` moves the inputs alone."""
    x, shop = rng.standard_normal((4, rows)), rng.choice(5, rows, p=[0.4, 0.3, 0.2, 0.08, 0.02])
    x[0] += shift
    x[1] -= shift / 2
    seller, rare = rng.zipf(1.3, rows) % 20_000, rng.random(rows) < 0.03
    z = -5.6 + 1.3 * x[0] + 0.9 * flip * x[1] + 0.5 * np.abs(x[2]) + 0.6 * (shop == 0) + rare
    p = special.expit(z - 0.6 + 0.4 * np.sin(seller) + np.log(odds))
    X = pd.DataFrame(
        {
            "amount": np.exp(3 + x[0]).round(2),
            "score": x[1],
            "age": np.where(rng.random(rows) < 0.1, np.nan, (40 + 10 * x[2]).round()),
            "twin": x[1] + 0.5 * x[3],
            "rare": rare,
            "shop": pd.Categorical.from_codes(shop, SHOPS),
            "seller": pd.Categorical.from_codes(seller, [f"s{at}" for at in range(20_000)]),
            "at": np.datetime64("2025-01-01", "s") + rng.integers(90 * 86400, size=rows),
        }
    )
    return X, rng.random(rows) < p, p


def fitted(rng, learner="BoostedTrees", rows=200_000, upstream=None, **parameters):
    X, y, _ = table(rows, rng)
    kept = y | (rng.random(rows) < (upstream or 1))
    model = ro.DownsampledClassifier(LEARNERS[learner], n_jobs=1, random_state=0, **parameters)
    return model.fit(X[kept], y[kept], keep_rate=upstream)


def quietly(work, *arguments):
    with warnings.catch_warnings(action="ignore"):
        return work(*arguments)


def each_seed(work, runs, *arguments):
    return Parallel(2)(
        delayed(quietly)(work, np.random.default_rng([seed, 1]), *arguments) for seed in range(runs)
    )


def warned(result):
    return any(finding.severity == "warning" for finding in result.findings)


def on_fresh_rows(rng, parameters):
    model, (X, y, _) = fitted(rng, **parameters), table(1_000_000, rng)
    sizes = (1000, 30_000, 1_000_000)
    return [warned(ro.monitor(model, X[:n], y[:n], time="at", per="month")) for n in sizes]


def false_alarms(runs):
    fits = {
        "the default": {},
        "keep=0.01": {"keep": 0.01},
        "a 1% extract": {"upstream": 0.01},
        "10,000 rows": {"rows": 10_000},
        "Forest, keep=0.01": {"learner": "Forest", "keep": 0.01},
        "Forest, 6,000 rows": {"learner": "Forest", "rows": 6000},
        "Logistic, keep=0.01": {"learner": "Logistic", "keep": 0.01},
    }
    rows = [
        [name, *np.sum(each_seed(on_fresh_rows, runs, own), axis=0)] for name, own in fits.items()
    ]
    common.print_table([f"warnings in {runs} runs", "1,000 rows", "30,000", "1,000,000"], rows)


FAULTS = {
    "amount in cents": ("amount", lambda column: column * 100),
    "age in months": ("age", lambda column: column * 12),
    "score gone null": ("score", lambda column: column * np.nan),
    "a shop renamed": ("shop", lambda column: column.cat.rename_categories({"phone": "call"})),
    "sellers renamed": ("seller", lambda column: column.cat.rename_categories(str.upper)),
}
CHANGES = {
    "inputs": {"shift": 0.5},
    "base_rate": {"odds": 0.5},
    "relation": {"flip": -0.3},
}


def under_changes(rng):
    model, found = fitted(rng, keep=0.01), {}
    X, y, _ = table(100_000, rng)
    for name, (column, change) in FAULTS.items():
        for rows in (1000, 30_000):
            features = ro.monitor(model, X[:rows].assign(**{column: change(X[column])})).features
            found[name, rows] = [key for key, own in features.items() if own.drifted] == [column]
    for rows in (30_000, 100_000):
        for kind, change in CHANGES.items():
            found[kind, rows] = ro.monitor(model, *table(rows, rng, **change)[:2]).change == kind
        kept = (~y | (rng.random(len(y)) < 0.5)) & (np.arange(len(y)) < rows)
        found["half the events gone", rows] = (
            ro.monitor(model, X[kept], y[kept]).change == "base_rate"
        )
    return found


def changes(runs):
    right = Counter()
    for found in each_seed(under_changes, runs):
        right.update({key: int(own) for key, own in found.items()})
    common.print_table(["change", "rows", f"right in {runs}"], [[*k, n] for k, n in right.items()])


def under_shifts(rng):
    model, found = fitted(rng, rows=500_000), []
    for shift in (0, -0.5, 0.5, 1):
        for rows in (2000, 200_000):
            X, y, p = table(rows, rng, shift)
            result, flagged = ro.monitor(model, X, y), model.predict(X)
            truth = {"precision": p[flagged].mean(), "recall": p[flagged].sum() / p.sum()}
            found.append([shift, rows])
            for name, true in truth.items():
                low, high = result.expected.intervals[name]
                inside = low <= getattr(result.outcomes, name) <= high
                found[-1] += [getattr(result.expected, name) / true - 1, inside]
    return found


def expectations(runs):
    found = np.array(each_seed(under_shifts, runs), float)
    rows = [
        [f"{own[0, 0]:g}", f"{own[0, 1]:,.0f}"]
        + [
            f"{np.nanmean(error):+.1%}, {np.nanmean(abs(error)):.1%}; {inside.mean():.0%}"
            for error, inside in (own[:, 2:4].T, own[:, 4:6].T)
        ]
        for own in found.swapaxes(0, 1)
    ]
    common.print_table(["shift", "rows", "precision", "recall"], rows)


def mended(rng, learner):
    model, ratios = fitted(rng, learner), []
    later, _, truth = table(300_000, rng, odds=1 / 3.5)
    for events in (100, 300):
        X, y, _ = table(100_000, rng, odds=1 / 3.5)
        rows = np.searchsorted(np.cumsum(y), events) + 1
        new = ro.recalibrate(model, X[:rows], y[:rows])
        ratios.append(new.predict_proba(later)[:, 1].sum() / truth.sum())
    return model.predict_proba(later)[:, 1].sum() / truth.sum(), *ratios


def recalibration(runs):
    rows = []
    for learner in LEARNERS:
        found = np.array(each_seed(mended, runs, learner)).T
        rows.append([learner, *(f"{own.mean():.3f} ± {own.std():.3f}" for own in found)])
    common.print_table(["predicted over true", "before", "100 events", "300 events"], rows)


def flights(folder):
    """Watch by month, after training on the first four, and on a random half of the whole year."""
    X, y = common.load(folder, "nycflights13")
    month, half = X["month"].to_numpy(), np.random.default_rng(0).random(len(y)) < 0.5
    by_month(X.drop(columns=["time_hour", "month", "day"]), y, month, month <= 4)
    by_month(X, y, month, half)


def by_month(X, y, month, trains):
    model = ro.DownsampledClassifier(random_state=0).fit(X[trains], y[trains])
    result, rows = ro.monitor(model, X[~trains], y[~trains], time=month[~trains]), []
    for period in result.periods:
        cells = []
        for name, form in {"events": ",.0f", "precision": ".2f", "recall": ".2f"}.items():
            low, high = period.expected.intervals[name]
            expected, seen = getattr(period.expected, name), getattr(period.outcomes, name)
            cells.append(
                f"{expected:{form}}, {seen:{form}}" + " (miss)" * (not low <= seen <= high)
            )
        rows.append([period.name, *cells, period.change])
    common.print_table(["month", "events", "precision", "recall", "change"], rows)


def speed(folder):
    data, model = large.write_parts(folder, large.PART), folder / "watched.rareodds"
    large.measure(*large.fit_command(data, model))
    scores = ("--columns", "probability,flagged", "--out", folder / "out" / "rows.parquet")
    report = ("--out", folder / "out" / "monitor")
    commands = {
        "predict, scores alone": ("predict", model, data, *scores),
        "monitor": ("monitor", model, data, *report),
        "monitor --target": ("monitor", model, data, "--target", "y", *report),
    }
    costs = {
        k: min(large.measure("-m", "rareodds", *c) for _ in "abc") for k, c in commands.items()
    }
    base = costs["predict, scores alone"][0]
    rows = [[name, large.cell(cost), f"{cost[0] / base:.2f}"] for name, cost in costs.items()]
    common.print_table(["10 million rows", "cost", "over predict"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("scratch", type=Path, help="where to keep the simulated files")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--only", nargs="+", help="the names of the parts to run")
    arguments = parser.parse_args()
    common.print_machine()
    parts = dict.fromkeys((false_alarms, changes, expectations, recalibration), arguments.runs)
    for part, given in (
        parts | {flights: arguments.data, speed: arguments.scratch.resolve()}
    ).items():
        if part.__name__ in (arguments.only or [part.__name__]):
            part(given)


if __name__ == "__main__":
    main()
