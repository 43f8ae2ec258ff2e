"""Fit 20 million rows in Spark, beside a fit from the files and Spark ML's GBTClassifier."""

import argparse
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

ROWS = 20_000_000


def start_spark():
    """Start Spark in local mode, on every core."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.memory": "2g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def fit_from_files(files, model_path):
    """Return the seconds and the expected log loss of the command `fit`."""
    cost = large.measure(*large.fit_command(files, model_path))
    return cost.seconds, large.expected_loss(common.predictor(rareodds.load(model_path)))


def fit_in_spark(df):
    """Return the seconds and the expected log loss of `rareodds.spark.fit`."""
    model, seconds = common.timed(rareodds.spark.fit, df, target="y", id="id", random_state=0)
    return seconds, large.expected_loss(common.predictor(model))


def fit_gbt(spark, df, rows):
    """Return the seconds and the expected log loss of `GBTClassifier` on the first rows."""
    assembler = VectorAssembler(inputCols=large.FEATURES, outputCol="features")
    training = assembler.transform(df.where(df["id"] < rows).repartition(os.cpu_count()))
    model, seconds = common.timed(GBTClassifier(labelCol="y", seed=0).fit, training)

    def predict(X):
        # Spark may reorder the rows, so each carries its position.
        columns = [*np.ascontiguousarray(X.T), np.arange(len(X))]
        table = pa.table(columns, [*large.FEATURES, "position"])
        scored = model.transform(assembler.transform(spark.createDataFrame(table)))
        scores = scored.select("position", vector_to_array("probability")[1].alias("p"))
        return scores.toArrow().sort_by("position")["p"].to_numpy()

    return seconds, large.expected_loss(predict)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to keep the simulated files")
    parser.add_argument("--gbt-rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    files = large.write_files(folder, ROWS)
    common.print_machine()

    file_seconds, file_loss = fit_from_files(files, folder / "file.rareodds")
    spark = start_spark()
    df = spark.read.parquet(*sorted(str(path) for path in folder.glob(files.name)))
    results = [
        ("rareodds fit, from the files", ROWS, file_seconds, file_loss),
        ("rareodds.spark.fit", ROWS, *fit_in_spark(df)),
        ("GBTClassifier", arguments.gbt_rows, *fit_gbt(spark, df, arguments.gbt_rows)),
    ]
    lines = [
        [method, f"{rows:,}", f"{seconds:.0f}", f"{loss:.6f}", f"{loss / file_loss - 1:+.2%}"]
        for method, rows, seconds, loss in results
    ]
    header = ["method", "rows", "time (s)", "expected log loss"]
    common.print_table([*header, "log loss against the fit from the files"], lines)


if __name__ == "__main__":
    main()
