"""Measure how the commands' time and memory grow with a large simulated Parquet table.

Every figure is for a process of its own, start-up included. The files take 8 GB.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import rareodds

import common

ROWS_PER_FILE = 10_000_000
ROWS_PER_WRITE = 500_000
FEATURES = [f"x{number}" for number in range(20)]
SCHEMA = pa.schema(
    [*((name, pa.float32()) for name in FEATURES), ("y", pa.int8()), ("id", pa.int64())]
)
COST_HEADER = ["time (s)", "peak memory (GB)"]

# A child's peak memory starts from its parent's, so this small program starts each measured one.
MEASURE_PROGRAM = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024e-9)
"""
# Reads the files and does nothing with them. Its arguments: their glob, and "default" or "tuned".
READ_PROGRAM = """
import glob, sys
import pyarrow.parquet as pq
for file in sorted(glob.glob(sys.argv[1])):
    for batch in pq.ParquetFile(file, pre_buffer=sys.argv[2] == "default").iter_batches(1 << 17):
        pass
"""
# Scores the files with LightGBM, on our trees. Its arguments: their glob, and our model file.
LIGHTGBM_PREDICT_PROGRAM = """
import glob, sys, zipfile
import lightgbm as lgb, numpy as np, pyarrow.parquet as pq
archive = zipfile.ZipFile(sys.argv[2])
texts = [archive.read(name).decode() for name in archive.namelist() if name.startswith("trees/")]
boosters = [lgb.Booster(model_str=text) for text in texts]
for file in sorted(glob.glob(sys.argv[1])):
    for batch in pq.ParquetFile(file, pre_buffer=False).iter_batches(1 << 17):
        matrix = np.array([column.to_numpy() for column in batch.columns[:20]]).T
        for booster in boosters:
            booster.predict(matrix)
"""
# Loads the files and trains the baseline. Its arguments: their glob, and where to save the booster.
BASELINE_PROGRAM = """
import glob, sys
import numpy as np, pyarrow.parquet as pq
import common
table = pq.read_table(sorted(glob.glob(sys.argv[1])))
X, y = np.column_stack([column.to_numpy() for column in table.columns[:20]]), table["y"].to_numpy()
del table
common.train_baseline(X, y, 0).save_model(sys.argv[2])
"""


class Cost(NamedTuple):
    """The time and the peak memory of a process."""

    seconds: float
    gigabytes: float

    def cells(self):
        """Return the two figures for the columns of `COST_HEADER`."""
        return f"{self.seconds:.1f}", f"{self.gigabytes:.2f}"


def write_files(folder, rows):
    """Write the files that are not there yet, and return the glob that matches `rows` rows."""
    folder.mkdir(parents=True, exist_ok=True)
    file_count = rows // ROWS_PER_FILE
    for number in range(file_count):
        path = folder / f"part-{number}.parquet"
        if not path.exists():
            write_file(path, number)
    return folder / f"part-[0-{file_count - 1}].parquet"


def write_file(path, number):
    """Write one file of the table. It gets its name only when it is whole."""
    rng = np.random.default_rng(number)
    unfinished = path.with_suffix(".part")
    first_id = number * ROWS_PER_FILE
    with pq.ParquetWriter(
        unfinished, SCHEMA, use_dictionary=["y"], column_encoding={"id": "DELTA_BINARY_PACKED"}
    ) as writer:
        for start in range(first_id, first_id + ROWS_PER_FILE, ROWS_PER_WRITE):
            X, p = common.large_table(ROWS_PER_WRITE, rng)
            y = np.int8(rng.random(len(p)) < p)
            ids = np.arange(start, start + len(p))
            writer.write_table(pa.table([*np.ascontiguousarray(X.T), y, ids], schema=SCHEMA))
    unfinished.replace(path)


def measure(*arguments):
    """Run Python with these arguments, and return its `Cost`."""
    command = [sys.executable, "-c", MEASURE_PROGRAM, sys.executable, *map(str, arguments)]
    process = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=True)
    return Cost(*map(float, process.stdout.split()))


def rareodds_command(*words):
    """Return Python's arguments for a command of rareodds."""
    return "-m", "rareodds", *words


def fit_command(data, out, *flags):
    """Return Python's arguments for a fit on a simulated table."""
    return rareodds_command("fit", data, "--target", "y", "--id", "id", *flags, "--out", out)


def predict_command(model, data, columns, out):
    """Return Python's arguments for a prediction that writes these columns."""
    return rareodds_command("predict", model, data, "--columns", columns, "--out", out)


def fresh_rows():
    """Return a million rows that are in no file, and their true probabilities."""
    return common.large_table(1_000_000, np.random.default_rng(999))


def expected_loss(predict):
    """Return the expected log loss of a function that gives probabilities, on fresh rows."""
    X, truth = fresh_rows()
    return common.expected_log_loss(truth, predict(X))


def growth(folder, sizes):
    """Measure each command at each number of rows, beside a plain read."""
    # Two members of 10 trees each.
    small_model = folder / "small.rareodds"
    first_file = write_files(folder, ROWS_PER_FILE)
    measure(*fit_command(first_file, small_model, "--param", "n_estimators=10"))
    out = folder / "out" / "rows.parquet"
    lines = []
    for size in sizes:
        data = write_files(folder, size)
        commands = {
            "PyArrow reads, with its defaults": ("-c", READ_PROGRAM, data, "default"),
            "PyArrow reads, tuned": ("-c", READ_PROGRAM, data, "tuned"),
            "fit": fit_command(data, folder / "growth.rareodds"),
            "sample": rareodds_command(
                "sample", data, "--target", "y", "--keep", 0.01, "--out", out
            ),
            "predict": predict_command(small_model, data, "id,probability,flagged", out),
        }
        for task, command in commands.items():
            lines.append([task, f"{size:,}", *measure(*command).cells()])
    common.print_table(["task", "rows", *COST_HEADER], lines)


def against_lightgbm(folder):
    """Compare a fit on 20 million rows, and a prediction for 10 million, with LightGBM's own."""
    model, booster = folder / "model.rareodds", folder / "baseline.txt"
    data = write_files(folder, 2 * ROWS_PER_FILE)
    fit = measure(*fit_command(data, model))
    rival_fit = measure("-c", BASELINE_PROGRAM, data, booster)

    first_file = write_files(folder, ROWS_PER_FILE)
    out = folder / "out" / "rows.parquet"
    predict = measure(*predict_command(model, first_file, "probability,flagged", out))
    rival_predict = measure("-c", LIGHTGBM_PREDICT_PROGRAM, first_file, model)

    loss = expected_loss(common.predictor(rareodds.load(model)))
    rival_loss = expected_loss(lightgbm.Booster(model_file=booster).predict)
    _, truth = fresh_rows()
    lines = [
        ["rareodds fit", *fit.cells(), f"{loss:.6f}"],
        ["loading everything, and LightGBM", *rival_fit.cells(), f"{rival_loss:.6f}"],
        ["the truth", "", "", f"{common.expected_log_loss(truth, truth):.6f}"],
    ]
    time_ratio = rival_fit.seconds / fit.seconds
    print(f"To fit 20 million rows, LightGBM takes {time_ratio:.1f} times as long.\n")
    common.print_table(["method", *COST_HEADER, "expected log loss"], lines)

    lines = [
        ["rareodds predict", *predict.cells()],
        ["reading, and LightGBM's own prediction", *rival_predict.cells()],
    ]
    time_ratio = rival_predict.seconds / predict.seconds
    print(f"To score 10 million rows, LightGBM takes {time_ratio:.1f} times as long.\n")
    common.print_table(["method", *COST_HEADER], lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to keep the simulated files")
    parser.add_argument(
        "--sizes", type=int, nargs="+", default=[10, 20, 100], help="millions of rows"
    )
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    common.print_machine()
    growth(folder, [size * 1_000_000 for size in arguments.sizes])
    against_lightgbm(folder)


if __name__ == "__main__":
    main()
