"""Measure what `monitor` warns of and expects, and what `recalibrate` mends."""

import argparse
import calendar
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

import rareodds

import common
import large

SHOPS = np.array(["web", "store", "phone", "app", "kiosk"])
SHOP_SHARES = [0.4, 0.3, 0.2, 0.08, 0.02]
SELLER_COUNT = 20_000
LEARNERS = {
    "BoostedTrees": rareodds.BoostedTrees(),
    "Forest": rareodds.Forest(50),
    "Logistic": rareodds.Logistic(),
}

# The arguments of `fit_model` for each model whose false alarms are counted.
FALSE_ALARM_MODELS = {
    "the default": {},
    "keep=0.01": {"keep": 0.01},
    "fitted on an extract with 1% of the negatives": {"extract_keep_rate": 0.01},
    "fitted on 10,000 rows": {"rows": 10_000},
    "Forest with keep=0.01": {"learner": "Forest", "keep": 0.01},
    "Forest, fitted on 6,000 rows": {"learner": "Forest", "rows": 6000},
    "Logistic with keep=0.01": {"learner": "Logistic", "keep": 0.01},
}
FALSE_ALARM_ROWS = (1000, 30_000, 1_000_000)

# Each fault's column, and the function that breaks it.
FAULTS = {
    "amount in cents": ("amount", lambda column: column * 100),
    "age in months": ("age", lambda column: column * 12),
    "score gone missing": ("score", lambda column: column * np.nan),
    "a shop renamed": ("shop", lambda column: column.cat.rename_categories({"phone": "call"})),
    "sellers renamed": ("seller", lambda column: column.cat.rename_categories(str.upper)),
}
# The arguments of `simulate` that should give each kind of change.
CHANGES = {
    "inputs": {"shift": 0.5},
    "base_rate": {"odds_factor": 0.5},
    "relation": {"score_effect": -0.3},
}

# The shifts and the numbers of rows at which the expected figures are judged.
SHIFT_CASES = [(shift, rows) for shift in (0, -0.5, 0.5, 1) for rows in (2000, 200_000)]
# Before a recalibration, the base rate falls to about a third.
FALLEN_ODDS = 1 / 3.5
RECALIBRATION_EVENTS = (100, 300)
# The figures that are shown for each month, with their formats.
MONTHLY_FIGURES = {"events": ",.0f", "precision": ".2f", "recall": ".2f"}


def simulate(rows, rng, shift=0.0, odds_factor=1.0, score_effect=1.0):
    """Return the features, the labels and the true probabilities. About 1.7% are events.

    `shift` moves the two strongest columns, and changes nothing else. `odds_factor` multiplies all
    the odds, and `score_effect` the effect of the second strongest column.
    """
    x = rng.standard_normal((4, rows))
    shop = rng.choice(len(SHOPS), rows, p=SHOP_SHARES)
    x[0] += shift
    x[1] -= shift / 2
    seller = rng.zipf(1.3, rows) % SELLER_COUNT
    rare = rng.random(rows) < 0.03
    z = -5.6 + 1.3 * x[0] + 0.9 * score_effect * x[1] + 0.5 * np.abs(x[2])
    z = z + 0.6 * (shop == 0) + rare
    p = special.expit(z - 0.6 + 0.4 * np.sin(seller) + np.log(odds_factor))
    seller_names = [f"s{number}" for number in range(SELLER_COUNT)]
    X = pd.DataFrame(
        {
            "amount": np.exp(3 + x[0]).round(2),
            "score": x[1],
            "age": np.where(rng.random(rows) < 0.1, np.nan, (40 + 10 * x[2]).round()),
            "twin": x[1] + 0.5 * x[3],
            "rare": rare,
            "shop": pd.Categorical.from_codes(shop, SHOPS),
            "seller": pd.Categorical.from_codes(seller, seller_names),
            "at": np.datetime64("2025-01-01", "s") + rng.integers(90 * 86400, size=rows),
        }
    )
    return X, rng.random(rows) < p, p


def fit_model(rng, learner="BoostedTrees", rows=200_000, extract_keep_rate=None, **parameters):
    """Fit a classifier on simulated rows, or on an extract of them."""
    X, y, _ = simulate(rows, rng)
    kept = y | (rng.random(rows) < (extract_keep_rate or 1))
    model = rareodds.DownsampledClassifier(
        LEARNERS[learner], n_jobs=1, random_state=0, **parameters
    )
    return model.fit(X[kept], y[kept], keep_rate=extract_keep_rate)


def without_warnings(work, *arguments):
    with warnings.catch_warnings(action="ignore"):
        return work(*arguments)


def repeat(one_run, runs, *arguments):
    """Call `one_run` with each run's own random generator, and return the list of its results."""
    return Parallel(2)(
        delayed(without_warnings)(one_run, np.random.default_rng([seed, 1]), *arguments)
        for seed in range(runs)
    )


def false_alarms_run(rng, model_arguments):
    """Return whether monitoring warned, for each number of rows from an unchanged population."""
    model = fit_model(rng, **model_arguments)
    X, y, _ = simulate(max(FALSE_ALARM_ROWS), rng)
    warned = []
    for rows in FALSE_ALARM_ROWS:
        result = rareodds.monitor(model, X[:rows], y[:rows], time="at", per="month")
        warned.append(any(finding.severity == "warning" for finding in result.findings))
    return warned


def false_alarms(runs):
    """Count the runs that warn although nothing has changed."""
    lines = [
        [name, *np.sum(repeat(false_alarms_run, runs, model_arguments), axis=0)]
        for name, model_arguments in FALSE_ALARM_MODELS.items()
    ]
    print(f"The runs with a warning, of {runs}:\n")
    common.print_table(["model", *(f"{rows:,} rows monitored" for rows in FALSE_ALARM_ROWS)], lines)


def changes_run(rng):
    """Return whether monitoring was right, for each fault or change and each number of rows."""
    model = fit_model(rng, keep=0.01)
    X, y, _ = simulate(100_000, rng)
    is_right = {}
    for fault, (column, break_column) in FAULTS.items():
        for rows in (1000, 30_000):
            broken = X[:rows].assign(**{column: break_column(X[column])})
            features = rareodds.monitor(model, broken).features
            drifted = [name for name, feature in features.items() if feature.drifted]
            is_right[fault, rows] = drifted == [column]
    for rows in (30_000, 100_000):
        for change, arguments in CHANGES.items():
            X_changed, y_changed, _ = simulate(rows, rng, **arguments)
            is_right[change, rows] = rareodds.monitor(model, X_changed, y_changed).change == change
        kept = (~y | (rng.random(len(y)) < 0.5)) & (np.arange(len(y)) < rows)
        result = rareodds.monitor(model, X[kept], y[kept])
        is_right["half the events gone", rows] = result.change == "base_rate"
    return is_right


def changes(runs):
    """Count the runs that name the broken column, or the right kind of change."""
    results = repeat(changes_run, runs)
    lines = [
        [case, f"{rows:,}", sum(is_right[case, rows] for is_right in results)]
        for case, rows in results[0]
    ]
    common.print_table(["what happened", "rows monitored", f"right, of {runs} runs"], lines)


def expectations_run(rng):
    """For each metric and case, return the expected figure's error and if its interval held."""
    model = fit_model(rng, rows=500_000)
    judged = {}
    for shift, rows in SHIFT_CASES:
        X, y, p = simulate(rows, rng, shift)
        result = rareodds.monitor(model, X, y)
        flagged = model.predict(X)
        truth = {"precision": p[flagged].mean(), "recall": p[flagged].sum() / p.sum()}
        for metric, true_value in truth.items():
            error = getattr(result.expected, metric) / true_value - 1
            low, high = result.expected.intervals[metric]
            judged[metric, shift, rows] = error, low <= getattr(result.outcomes, metric) <= high
    return judged


def expectations(runs):
    """Measure the expected precision and recall against the truth, after the inputs have moved."""
    results = repeat(expectations_run, runs)
    header = ["shift", "rows monitored", "mean error", "mean size of error", "interval held"]
    for metric in ("precision", "recall"):
        lines = []
        for shift, rows in SHIFT_CASES:
            errors, held = np.array([judged[metric, shift, rows] for judged in results], float).T
            cells = [f"{np.nanmean(errors):+.1%}", f"{np.nanmean(abs(errors)):.1%}"]
            lines.append([f"{shift:g}", f"{rows:,}", *cells, f"{held.mean():.0%}"])
        print(f"The expected {metric}:\n")
        common.print_table(header, lines)


def recalibration_run(rng, learner):
    """Return the predicted over true events before any recalibration, and after each."""
    model = fit_model(rng, learner)
    X_later, _, truth = simulate(300_000, rng, odds_factor=FALLEN_ODDS)
    models = [model]
    for events in RECALIBRATION_EVENTS:
        X, y, _ = simulate(100_000, rng, odds_factor=FALLEN_ODDS)
        rows = np.searchsorted(np.cumsum(y), events) + 1
        models.append(rareodds.recalibrate(model, X[:rows], y[:rows]))
    return [each.predict_proba(X_later)[:, 1].sum() / truth.sum() for each in models]


def recalibration(runs):
    """Measure how well a few labelled events mend a model whose base rate has fallen."""
    header = ["learner"]
    for stage in ("before", *(f"{events} events" for events in RECALIBRATION_EVENTS)):
        header += [f"{stage}: mean", f"{stage}: standard deviation"]
    lines = []
    for learner in LEARNERS:
        line = [learner]
        for ratios in np.array(repeat(recalibration_run, runs, learner)).T:
            line += [f"{ratios.mean():.3f}", f"{ratios.std():.3f}"]
        lines.append(line)
    print("Predicted over true events:\n")
    common.print_table(header, lines)


def flights(folder):
    """Monitor two models of nycflights13 by month."""
    X, y = common.load(folder, "nycflights13")
    month = X["month"].to_numpy()
    print("Trained on a random half of the whole year:\n")
    monitor_by_month(X, y, month, np.random.default_rng(0).random(len(y)) < 0.5)
    print("Trained on January to April, without the date:\n")
    monitor_by_month(X.drop(columns=["time_hour", "month", "day"]), y, month, month <= 4)


def monitor_by_month(X, y, month, trains):
    """Fit on the rows that `trains` marks, and print the figures of the others by month."""
    model = rareodds.DownsampledClassifier(random_state=0).fit(X[trains], y[trains])
    result = rareodds.monitor(model, X[~trains], y[~trains], time=month[~trains])
    lines = []
    for period in result.periods:
        line = [calendar.month_name[int(period.name)]]
        for figure, number_format in MONTHLY_FIGURES.items():
            expected, observed = getattr(period.expected, figure), getattr(period.outcomes, figure)
            low, high = period.expected.intervals[figure]
            mark = "" if low <= observed <= high else " (miss)"
            line += [format(expected, number_format), format(observed, number_format) + mark]
        lines.append([*line, period.change])
    header = [f"{side} {figure}" for figure in MONTHLY_FIGURES for side in ("expected", "observed")]
    common.print_table(["month", *header, "change"], lines)


def speed(folder):
    """Time `monitor` beside `predict` on 10 million rows, as the best of three processes."""
    data = large.write_files(folder, large.ROWS_PER_FILE)
    model = folder / "monitored.rareodds"
    large.measure(*large.fit_command(data, model))
    scores = folder / "out" / "rows.parquet"
    monitor = large.rareodds_command("monitor", model, data, "--out", folder / "out" / "monitor")
    commands = {
        "predict": large.predict_command(model, data, "probability,flagged", scores),
        "monitor": monitor,
        "monitor --target": (*monitor, "--target", "y"),
    }
    costs = {
        name: min(large.measure(*command) for _ in range(3)) for name, command in commands.items()
    }
    lines = [
        [name, *cost.cells(), f"{cost.seconds / costs['predict'].seconds:.2f}"]
        for name, cost in costs.items()
    ]
    common.print_table(["command", *large.COST_HEADER, "time ratio, over predict"], lines)


def main():
    measurements = {
        "false_alarms": lambda arguments: false_alarms(arguments.runs),
        "changes": lambda arguments: changes(arguments.runs),
        "expectations": lambda arguments: expectations(arguments.runs),
        "recalibration": lambda arguments: recalibration(arguments.runs),
        "flights": lambda arguments: flights(arguments.data),
        "speed": lambda arguments: speed(arguments.scratch.resolve()),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("scratch", type=Path, help="where to keep the simulated files")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=measurements,
        default=list(measurements),
        help="the measurements to make",
    )
    arguments = parser.parse_args()
    common.print_machine()
    for name in arguments.only:
        measurements[name](arguments)


if __name__ == "__main__":
    main()
