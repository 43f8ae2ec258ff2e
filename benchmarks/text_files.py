"""`fit` and `predict` on CSV beside PyArrow's reader and writer, as the rows and the columns grow.

Three quarters of the columns are numbers and the others text. Every figure is for a process of its
own, start-up included. The files take 3 GB.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import common
from large import cell, fit_command, measure

# Rows and columns: a table of 0.1 GB, and then ten times its rows and ten times its columns.
SHAPES = [(400_000, 40), (4_000_000, 40), (400_000, 400)]
WORDS = np.array([f"{kind} {n}" for kind in ("shop", "web", "branch") for n in range(10)])

READ = "import sys; from pyarrow import csv; table = csv.read_csv(sys.argv[1])"
COPY = f"{READ}; csv.write_csv(table, sys.argv[2])"


def block(start, rows, width):
    rng = np.random.default_rng(start)
    X, p = common.large_table(rows, rng, width * 3 // 4 - 2)
    columns = {f"x{at}": np.round(x.astype(float), 3) for at, x in enumerate(X.T)}
    columns |= {f"kind{at}": rng.choice(WORDS, rows) for at in range(width // 4)}
    return pa.table(
        {"id": np.arange(start, start + rows), **columns, "y": 1 * (rng.random(rows) < p)}
    )


def write_table(folder, rows, width):
    path, step = folder / f"{rows}-by-{width}.csv", 4_000_000 // width
    if not path.exists():
        options = csv.WriteOptions(quoting_style="none")
        with csv.CSVWriter(path, block(0, 1, width).schema, write_options=options) as writer:
            for start in range(0, rows, step):
                writer.write_table(block(start, step, width))
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to keep the simulated files")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    common.print_machine()
    model, out, lines = folder / "text.rareodds", folder / "out.csv", []
    for rows, width in SHAPES:
        data = write_table(folder, rows, width)
        read, copy = measure("-c", READ, data), measure("-c", COPY, data, out)
        fit = measure(*fit_command(data, model))
        predict = measure("-m", "rareodds", "predict", model, data, "--out", out)
        lines.append(
            [
                f"{rows:,} by {width}, {data.stat().st_size / 1e9:.1f} GB",
                cell(read),
                f"{cell(fit)}; {fit[0] / read[0]:.1f}x",
                cell(copy),
                f"{cell(predict)}; {predict[0] / copy[0]:.1f}x",
            ]
        )
    common.print_table(["table", "PyArrow reads", "fit", "PyArrow copies", "predict"], lines)


if __name__ == "__main__":
    main()
