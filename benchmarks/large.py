"""From file to model on the large simulated table, and how time and memory grow with its rows.

Every figure is for a process of its own, start-up included. The files take 8 GB.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import rareodds

import common

PART = 10_000_000
NAMES = [f"x{j}" for j in range(20)]

# A child's peak memory starts from its parent's, so a small process stands between.
WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024e-9)
"""
READ = """
import glob, sys
import pyarrow.parquet as pq
for file in sorted(glob.glob(sys.argv[1])):
    for batch in pq.ParquetFile(file, pre_buffer=sys.argv[2] == "default").iter_batches(1 << 17):
        pass
"""
LIGHTGBM = """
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
BASELINE = """
import glob, sys
import numpy as np, pyarrow.parquet as pq
import common
table = pq.read_table(sorted(glob.glob(sys.argv[1])))
X, y = np.column_stack([column.to_numpy() for column in table.columns[:20]]), table["y"].to_numpy()
del table
common.fit_baseline(X, y, 0).__self__.save_model(sys.argv[2])
"""


def write_parts(folder, rows):
    """Write the table in files of ten million rows, and return the glob for `rows` of them."""
    folder.mkdir(parents=True, exist_ok=True)
    for part in range(rows // PART):
        if (path := folder / f"part-{part}.parquet").exists():
            continue
        rng, aside = np.random.default_rng(part), path.with_suffix(".part")
        schema = pa.schema(
            [(name, pa.float32()) for name in NAMES] + [("y", pa.int8()), ("id", pa.int64())]
        )
        with pq.ParquetWriter(
            aside, schema, use_dictionary=["y"], column_encoding={"id": "DELTA_BINARY_PACKED"}
        ) as writer:
            for start in range(part * PART, (part + 1) * PART, 500_000):
                X, p = common.large_table(500_000, rng)
                columns = [
                    *np.ascontiguousarray(X.T),
                    np.int8(rng.random(len(p)) < p),
                    np.arange(start, start + len(p)),
                ]
                writer.write_table(pa.table(columns, schema=schema))
        aside.replace(path)
    return folder / f"part-[0-{rows // PART - 1}].parquet"


def measure(*arguments):
    """The seconds and the peak memory in GB of a Python process."""
    command = [sys.executable, "-c", WATCH, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=True)
    return tuple(map(float, done.stdout.split()))


def expected_loss(predict):
    X, truth = common.large_table(1_000_000, np.random.default_rng(999))
    return common.expected_log_loss(truth, truth if predict is None else predict(X))


def fit_command(data, out, *flags):
    return "-m", "rareodds", "fit", data, "--target", "y", "--id", "id", *flags, "--out", out


def cell(result):
    return "{:.1f} s, {:.2f} GB".format(*result)


def growth(folder, sizes):
    small, rows = folder / "small.rareodds", []
    measure(*fit_command(write_parts(folder, PART), small, "--param", "n_estimators=10"))
    for size in sizes:
        data, out = write_parts(folder, size), folder / "out" / "rows.parquet"
        commands = [
            ("-c", READ, data, "default"),
            ("-c", READ, data, "tuned"),
            fit_command(data, folder / "growth.rareodds"),
            ("-m", "rareodds", "sample", data, "--target", "y", "--keep", 0.01, "--out", out),
            (
                "-m",
                "rareodds",
                "predict",
                small,
                data,
                "--columns",
                "id,probability,flagged",
                "--out",
                out,
            ),
        ]
        rows.append([f"{size:,}", *(cell(measure(*command)) for command in commands)])
    common.print_table(
        [
            "rows",
            "reading, PyArrow's defaults",
            "reading, tuned",
            "fit",
            "sample",
            "predict (20 trees)",
        ],
        rows,
    )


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

    data, model, booster = (
        write_parts(folder, 2 * PART),
        folder / "model.rareodds",
        folder / "baseline.txt",
    )
    ours, theirs = measure(*fit_command(data, model)), measure("-c", BASELINE, data, booster)
    first, out = write_parts(folder, PART), folder / "out" / "rows.parquet"
    predict, plain = (
        measure(
            "-m",
            "rareodds",
            "predict",
            model,
            first,
            "--columns",
            "probability,flagged",
            "--out",
            out,
        ),
        measure("-c", LIGHTGBM, first, model),
    )

    losses = [
        expected_loss(each)
        for each in (
            common.predictor(rareodds.load(model)),
            lightgbm.Booster(model_file=booster).predict,
            None,
        )
    ]
    rows = [
        ["rareodds fit", cell(ours), f"{theirs[0] / ours[0]:.1f}x", f"{losses[0]:.6f}"],
        ["load everything, baseline", cell(theirs), "", f"{losses[1]:.6f}"],
        ["the truth", "", "", f"{losses[2]:.6f}"],
    ]
    common.print_table(["20 million rows", "cost", "speed", "expected log loss"], rows)
    print(f"predict with that model, 10 million rows, scores alone: {cell(predict)}")
    print(
        f"reading plus LightGBM's own prediction: {cell(plain)}; speed {plain[0] / predict[0]:.1f}x"
    )


if __name__ == "__main__":
    main()
