"""Spark's fit on the 20-million-row table, beside the file path and Spark ML's GBTClassifier."""

import argparse
import glob
import os
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyspark.ml.classification import GBTClassifier
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.functions import vector_to_array
from pyspark.sql import SparkSession

import rareodds
import rareodds.spark

import common
import large


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to keep the simulated files")
    parser.add_argument("--gbt-rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    data, path = (
        large.write_parts(arguments.folder.resolve(), 2 * large.PART),
        arguments.folder.resolve() / "file.rareodds",
    )
    common.print_machine()
    seconds, _ = large.measure(*large.fit_command(data, path))
    reference = large.expected_loss(common.predictor(rareodds.load(path)))
    rows = [
        ["rareodds fit, from the files", "20,000,000", f"{seconds:.0f}", f"{reference:.6f}", ""]
    ]

    def add(name, count, seconds, loss):
        rows.append(
            [name, f"{count:,}", f"{seconds:.0f}", f"{loss:.6f}", f"{loss / reference - 1:+.2%}"]
        )

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.memory": "2g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    df = spark.read.parquet(*sorted(glob.glob(str(data))))  # noqa: PTH207
    model, seconds = common.timed(
        lambda: rareodds.spark.fit(df, target="y", id="id", random_state=0)
    )
    add("rareodds.spark.fit", 2 * large.PART, seconds, large.expected_loss(common.predictor(model)))

    assembler = VectorAssembler(inputCols=large.NAMES, outputCol="features")
    part = assembler.transform(df.where(df["id"] < arguments.gbt_rows).repartition(os.cpu_count()))
    trees, seconds = common.timed(GBTClassifier(labelCol="y", seed=0).fit, part)

    def predict(X):
        table = pa.table([*np.ascontiguousarray(X.T), np.arange(len(X))], [*large.NAMES, "n"])
        scored = trees.transform(assembler.transform(spark.createDataFrame(table)))
        return (
            scored.select("n", vector_to_array("probability")[1].alias("p"))
            .toArrow()
            .sort_by("n")["p"]
            .to_numpy()
        )

    add(
        "GBTClassifier, its defaults (20 trees)",
        arguments.gbt_rows,
        seconds,
        large.expected_loss(predict),
    )
    common.print_table(["", "rows", "seconds", "expected log loss", "against the file path"], rows)


if __name__ == "__main__":
    main()
