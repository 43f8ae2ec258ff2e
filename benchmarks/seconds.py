"""Measure the log loss that each contender reaches, and the seconds that its fit takes.

Beside the quick contenders of `rivals.py` there are three that spend more: a `Blend`, CatBoost at
its defaults, and a minute of FLAML's search among LightGBM and XGBoost. All get the same matrix and
every core, and all but rareodds train on all rows.

A whole run takes about an hour, so each result is added to a file at once. A run that finds that
file measures only what it lacks.
"""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import rivals
from catboost import CatBoostClassifier
from flaml import AutoML
from matplotlib.figure import Figure

import rareodds

import common

FLAML_SECONDS = 60
DEFAULT, BLEND = "rareodds", "rareodds, Blend"
SLOW_RIVALS = ["CatBoost's defaults", "FLAML"]
COLUMNS = ["table", "contender", "split", "seconds", "loss"]
# Ours stand out from the rivals, also for readers who can't tell red from green.
OUR_COLOUR, RIVAL_COLOUR = "#0072B2", "#555555"


def fit_blend(X, y, seed):
    model = rareodds.DownsampledClassifier(rareodds.Blend(), random_state=seed)
    return common.predictor(model.fit(X, y))


def fit_catboost_defaults(X, y, seed):
    model = CatBoostClassifier(random_seed=seed, verbose=False, allow_writing_files=False)
    return common.predictor(model.fit(X, y))


def fit_flaml(X, y, seed):
    search = AutoML()
    search.fit(
        X,
        y,
        task="classification",
        metric="log_loss",
        estimator_list=["lgbm", "xgboost"],
        time_budget=FLAML_SECONDS,
        seed=seed,
        verbose=0,
    )
    return common.predictor(search)


CONTENDERS = {
    **rivals.METHODS,
    BLEND: fit_blend,
    "CatBoost's defaults": fit_catboost_defaults,
    "FLAML": fit_flaml,
}


def measure(arguments):
    """Add each result that the file lacks to it."""
    path = arguments.results
    if not path.exists():
        path.write_text(",".join(COLUMNS) + "\n")
    known = set(pd.read_csv(path)[COLUMNS[:3]].itertuples(index=False, name=None))
    # This first run keeps each library's start-up out of the times.
    rivals.measure(rivals.simulated_splits(100_000, 1))
    for table in arguments.tables:
        splits = rivals.public_splits(arguments.data, table, arguments.splits)
        for seed, (X, y, X_test, test_loss) in enumerate(splits):
            for contender in arguments.contenders:
                if (table, contender, seed) in known:
                    continue
                predict, seconds = common.timed(CONTENDERS[contender], X, y, seed)
                result = [table, contender, seed, seconds, test_loss(predict(X_test))]
                with path.open("a", newline="") as file:
                    csv.writer(file).writerow(result)
                common.print_progress(*result)


def print_blend(losses, seconds):
    """Print how the blend compares with the default, and with the rivals that spend more."""
    over = {name: losses[BLEND] / losses[name] for name in (DEFAULT, *SLOW_RIVALS)}
    over["the better of those two"] = losses[BLEND] / losses[SLOW_RIVALS].min(axis=1)
    ratios = pd.DataFrame(over).add_prefix("over ")
    times = seconds[[DEFAULT, BLEND, *SLOW_RIVALS]].add_suffix(" (s)")
    for part, digits in ((ratios, 3), (times, 1)):
        with_median = pd.concat([part, part.median().to_frame("median").T])
        lines = [[name, *(f"{x:.{digits}f}" for x in row)] for name, row in with_median.iterrows()]
        common.print_table(["table", *part.columns], lines)


def label_heights(points):
    """Return the height of each contender's label, so that the labels of near points stay apart."""
    least_distance = points["excess"].max() / 20
    heights = {}
    # The slower contender's label is placed first, so that no line crosses a label.
    for name, (seconds, height) in points.sort_values("seconds", ascending=False).iterrows():
        near = [other for other in heights if points["seconds"][other] < 5 * seconds]
        for taken in sorted(heights[other] for other in near):
            if abs(taken - height) < least_distance:
                height = taken + least_distance
        heights[name] = height
    return heights


def draw(points, path):
    """Draw each contender's median log loss against its median seconds."""
    figure = Figure(figsize=(7.5, 4.4), layout="constrained")
    axes = figure.subplots()
    heights = label_heights(points)
    for name, (seconds, excess) in points.iterrows():
        is_ours = name in (DEFAULT, BLEND)
        colour = OUR_COLOUR if is_ours else RIVAL_COLOUR
        axes.scatter(seconds, excess, s=80 if is_ours else 30, color=colour)
        axes.annotate(
            name,
            (seconds, excess),
            xytext=(1.2 * seconds, heights[name]),
            arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.5, "relpos": (0, 0.5)},
            va="center",
            color=colour,
            weight="bold" if is_ours else "normal",
        )
    axes.set_xscale("log")
    axes.set_xlim(right=3 * points["seconds"].max())
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("Seconds to fit, on a log scale")
    axes.set_ylabel("Log loss above the best contender's (%)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = common.table_arguments(__doc__)
    parser.add_argument("results", type=Path, help="the CSV file that keeps the results")
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--picture", type=Path, help="the image file to write")
    arguments = parser.parse_args()
    common.print_machine()
    measure(arguments)

    results = pd.read_csv(arguments.results)
    results = results[results["split"] < arguments.splits]
    means = results.groupby(["table", "contender"], sort=False)[["seconds", "loss"]].mean()
    losses, seconds = means["loss"].unstack(), means["seconds"].unstack()
    if {DEFAULT, BLEND, *SLOW_RIVALS} <= set(losses):
        print_blend(losses, seconds)
    excess = 100 * (losses.div(losses.min(axis=1), axis=0) - 1)
    points = pd.DataFrame({"seconds": seconds.median(), "excess": excess.median()})
    lines = [[name, *np.round(row, 2)] for name, row in points.iterrows()]
    common.print_table(["contender", "median seconds", "median log loss above the best (%)"], lines)
    if arguments.picture:
        draw(points, arguments.picture)


if __name__ == "__main__":
    main()
