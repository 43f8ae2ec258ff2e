"""Measure how fast a history is added, and how its time and memory grow with the rows.

The first part needs the Handbook's table. The others simulate rows like it. The command's largest
run takes about 20 GB of disk.
"""

import argparse
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import rareodds as ro

import common
from large import COST_HEADER, measure, rareodds_command

ENTITIES = ["CUSTOMER_ID", "TERMINAL_ID"]
TIME, AMOUNT, TARGET = "TX_DATETIME", "TX_AMOUNT", "TX_FRAUD"
WINDOW_DAYS = [1, 7, 30]
GAP_DAYS = 7
HISTORY = ro.History(ENTITIES, TIME, gap=f"{GAP_DAYS}d", amounts=[AMOUNT])
FLAGS = [
    *(word for entity in ENTITIES for word in ("--by", entity)),
    *("--time", TIME, "--amount", AMOUNT, "--target", TARGET, "--gap", f"{GAP_DAYS}d"),
]

# These are the proportions of the Handbook's table.
DAYS = 183
ROWS_PER_ENTITY = {"CUSTOMER_ID": 350, "TERMINAL_ID": 175}
BASE_RATE = 0.0084
SHAPES = {"even": 0.0, "one entity has half": 0.5}


def by_history(table):
    return HISTORY.add(table, table[TARGET])


def by_duckdb(table):
    """Return 24 of the columns, from plain windows: counts, means, known events and their rate."""
    values = {}
    for entity in ENTITIES:
        frame = f"PARTITION BY {entity} ORDER BY {TIME} RANGE BETWEEN"
        for days in WINDOW_DAYS:
            rows = f"({frame} INTERVAL {days} DAY PRECEDING AND INTERVAL 1 MICROSECOND PRECEDING)"
            oldest = f"(INTERVAL {days + GAP_DAYS} DAY - INTERVAL 1 MICROSECOND)"
            labels = f"({frame} {oldest} PRECEDING AND INTERVAL {GAP_DAYS} DAY PRECEDING)"
            of_labels = f"{days}d_gap_{GAP_DAYS}d"
            values |= {
                f"{entity}__rows_{days}d": f"count(*) OVER {rows}",
                f"{entity}__mean_{days}d__{AMOUNT}": f"avg({AMOUNT}) OVER {rows}",
                f"{entity}__events_{of_labels}": f"coalesce(sum({TARGET}) OVER {labels}, 0)",
                f"{entity}__event_rate_{of_labels}": f"avg({TARGET}) OVER {labels}",
            }
    columns = ", ".join(f"({value})::DOUBLE AS {name}" for name, value in values.items())
    with duckdb.connect() as connection:
        connection.register("payments", table)
        return connection.sql(f"SELECT *, {columns} FROM payments").to_arrow_table()


def by_polars(table):
    """Return 24 such columns from rolling sums. The labels' are differences of two windows."""
    frame = pl.from_arrow(table).with_columns(one=1, event=pl.col(TARGET).cast(pl.Int32))

    def rolling(column, days, entity):
        return pl.col(column).rolling_sum_by(TIME, f"{days}d", closed="left").over(entity)

    columns = []
    for entity in ENTITIES:
        for days in WINDOW_DAYS:
            rows = rolling("one", days, entity)
            events, labels = (
                rolling(column, days + GAP_DAYS, entity) - rolling(column, GAP_DAYS, entity)
                for column in ("event", "one")
            )
            columns += [rows, rolling(AMOUNT, days, entity) / rows, events, events / labels]
    named = {f"column{number}": column for number, column in enumerate(columns)}
    return frame.lazy().with_columns(**named).collect()


def best_seconds(work, table, repeats):
    """Return the shortest of several runs, after a small one that compiles what needs it."""
    work(table.slice(0, 10))
    return min(common.timed(work, table)[1] for _ in range(repeats))


def compare_with_rivals(table, repeats):
    ours, theirs = by_history(table), by_duckdb(table).sort_by("TRANSACTION_ID")
    order = np.argsort(table["TRANSACTION_ID"].to_numpy())
    for name in theirs.column_names:
        if "__" in name:
            np.testing.assert_allclose(ours[name].to_numpy()[order], theirs[name], rtol=1e-9)
    our_columns = ours.num_columns - table.num_columns
    del ours, theirs

    rivals = {
        "History": (by_history, our_columns),
        "DuckDB's windows": (by_duckdb, 24),
        "Polars' rolling sums": (by_polars, 24),
    }
    seconds = {name: best_seconds(work, table, repeats) for name, (work, _) in rivals.items()}
    print(f"The Handbook's table, {len(table):,} rows\n")
    common.print_table(
        ["by", "columns", "time (s)", "times History's"],
        [
            [name, columns, f"{seconds[name]:.2f}", f"{seconds[name] / seconds['History']:.1f}"]
            for name, (_, columns) in rivals.items()
        ],
    )


def simulate(rows, share_of_one_entity):
    """Return payments in the order of time. One customer and one terminal have this share."""
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.integers(DAYS * 86400, size=rows))
    columns = {TIME: np.datetime64("2018-04-01", "ms") + 1000 * seconds}
    for entity, rows_per_entity in ROWS_PER_ENTITY.items():
        ids = rng.integers(1, 2 + rows // rows_per_entity, size=rows, dtype=np.int32)
        columns[entity] = np.where(rng.random(rows) < share_of_one_entity, 0, ids)
    columns[AMOUNT] = rng.gamma(2, 27, rows).round(2)
    columns[TARGET] = (rng.random(rows) < BASE_RATE).astype(np.int8)
    return pa.table(columns)


def growth_in_memory(rows, repeats):
    lines = []
    for shape, share in SHAPES.items():
        small, large = (
            best_seconds(by_history, simulate(size, share), repeats) for size in (rows // 10, rows)
        )
        lines.append([shape, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"])
    print("History.add\n")
    sizes = [f"{size:,} rows (s)" for size in (rows // 10, rows)]
    common.print_table(["entities", *sizes, "ratio"], lines)


def growth_from_file_to_file(rows):
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "payments.parquet"), Path(folder, "history.parquet")
        for shape, share in SHAPES.items():
            for size in (rows // 10, rows):
                pq.write_table(simulate(size, share), data)
                cost = measure(*rareodds_command("history", data, *FLAGS, "--out", out))
                assert pq.read_metadata(out).num_rows == size
                out.unlink()
                lines.append([shape, f"{size:,}", *cost.cells()])
                common.print_progress(*lines[-1])
    print("rareodds history, from Parquet to Parquet, start-up included\n")
    common.print_table(["entities", "rows", *COST_HEADER], lines)


def main():
    parts = ["rivals", "memory", "files"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds handbook.parquet")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scale", type=float, default=1, help="the share of the rows to use")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    common.print_machine()
    if "rivals" in arguments.parts:
        table = pq.read_table(arguments.data / "handbook.parquet")
        compare_with_rivals(table.slice(0, int(arguments.scale * len(table))), arguments.repeats)
    if "memory" in arguments.parts:
        growth_in_memory(int(arguments.scale * 5_000_000), arguments.repeats)
    if "files" in arguments.parts:
        growth_from_file_to_file(int(arguments.scale * 20_000_000))


if __name__ == "__main__":
    main()
