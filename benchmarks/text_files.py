"""Time `fit` and `predict` on CSV files of 1 GB, beside PyArrow's reader and writer.

Every figure is for a process of its own, start-up included. The files take 6 GB.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

import common
from large import COST_HEADER, fit_command, measure, rareodds_command

FILE_BYTES = 10**9
CELLS_PER_WRITE = 4_000_000
SHARE_OF_READMISSIONS = 0.03

READ_PROGRAM = "import sys; from pyarrow import csv; table = csv.read_csv(sys.argv[1])"
COPY_PROGRAM = f"{READ_PROGRAM}; csv.write_csv(table, sys.argv[2])"


def simulate(first_id, width):
    """Return some rows of `width` columns: an id, a count, decimal numbers and the target."""
    rows = CELLS_PER_WRITE // width
    rng = np.random.default_rng(first_id)
    X, p = common.large_table(rows, rng, width - 3)
    columns = {"id": np.arange(first_id, first_id + rows), "visits": rng.poisson(200, rows)}
    for number, values in enumerate(X.T):
        columns[f"x{number}"] = np.round(values.astype(float), 3)
    columns["y"] = (rng.random(rows) < p).astype(int)
    return pa.table(columns)


def patients(data, first_id):
    """Return diabetes_readmission, three quarters of whose columns are text, with new ids.

    Each copy keeps other events, and so few that they are as rare as in the simulated tables.
    """
    table = pq.read_table(data / "diabetes_readmission.parquet")
    is_kept = np.random.default_rng(first_id).random(len(table)) < SHARE_OF_READMISSIONS
    y = table["readmitted_30d"].to_numpy() * is_kept
    table = table.drop_columns(["encounter_id", "patient_nbr", "readmitted_30d"])
    table = table.append_column("y", pa.array(y))
    return table.add_column(0, "id", pa.array(np.arange(first_id, first_id + len(table))))


def write_repeatedly(path, rows_from):
    """Fill the file with `rows_from(first_id)`, unless it is there already."""
    if path.exists():
        return path
    first_id = 0
    with path.open("wb") as file:
        while file.tell() < FILE_BYTES:
            table = rows_from(first_id)
            options = csv.WriteOptions(include_header=not first_id, quoting_style="none")
            csv.write_csv(table, file, options)
            first_id += len(table)
    return path


def with_late_decimal(numbers, path):
    """Copy the file, and add a last line in which the whole number `visits` has decimals."""
    if not path.exists():
        shutil.copy(numbers, path)
        with numbers.open() as lines, path.open("a") as file:
            width = len(next(lines).split(","))
            file.write(",".join(["-1", "200.5", *["0"] * (width - 2)]) + "\n")
    return path


def comparison_header(rival, command):
    rival_columns = [f"{rival}: {figure}" for figure in COST_HEADER]
    command_columns = [f"{command}: {figure}" for figure in COST_HEADER]
    return ["table", *rival_columns, *command_columns, "time ratio"]


def comparison_cells(rival_cost, cost):
    return [*rival_cost.cells(), *cost.cells(), f"{cost.seconds / rival_cost.seconds:.1f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("scratch", type=Path, help="where to keep the files")
    arguments = parser.parse_args()
    folder = arguments.scratch.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    common.print_machine()
    numbers = write_repeatedly(folder / "numbers.csv", lambda first: simulate(first, 40))
    files = {
        "40 columns of numbers": numbers,
        "400 columns of numbers": write_repeatedly(
            folder / "wide.csv", lambda first: simulate(first, 400)
        ),
        "diabetes_readmission, repeated": write_repeatedly(
            folder / "patients.csv", lambda first: patients(arguments.data, first)
        ),
        "a type that changes in the last line": with_late_decimal(numbers, folder / "late.csv"),
    }
    model, out = folder / "text.rareodds", folder / "out.csv"
    fit_lines, predict_lines = [], []
    for name, path in files.items():
        read = measure("-c", READ_PROGRAM, path)
        fit = measure(*fit_command(path, model))
        fit_lines.append([name, *comparison_cells(read, fit)])
        copy = measure("-c", COPY_PROGRAM, path, out)
        # `predict` waits for the disk, and would else wait for PyArrow's unwritten copy too.
        out.unlink()
        predict = measure(*rareodds_command("predict", model, path, "--out", out))
        out.unlink()
        predict_lines.append([name, *comparison_cells(copy, predict)])
    common.print_table(comparison_header("PyArrow reads", "fit"), fit_lines)
    common.print_table(comparison_header("PyArrow copies", "predict"), predict_lines)


if __name__ == "__main__":
    main()
