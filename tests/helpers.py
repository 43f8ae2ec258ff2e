"""Simulations whose truth is known, and ways to run the command line."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit
from typer.testing import CliRunner

from rareodds import evaluate
from rareodds._features.columns import level_text
from rareodds._files.options import ReadOptions
from rareodds._files.table import open_table
from rareodds.cli._commands import app

ROOT = Path(__file__).parents[1]
#: What earlier releases saved, and what it predicted then.
RELEASED = ROOT / "tests" / "files" / "released"


def simulate(rows, seed, intercept=-5.2):
    """Features, labels and the true probability: about 1.5% positives by default."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 5))
    p = expit(intercept + 1.2 * X[:, 0] + 0.8 * X[:, 1] - 0.5 * X[:, 2])
    return X, (rng.random(rows) < p).astype(int), p


def simulate_ads(rows, seed, ads=1000, intercept=-4.5):
    """A table of ad ids and one number, its labels and the truth. Every seed has the same ads."""
    rng, effect = np.random.default_rng(seed), np.random.default_rng(ads).normal(0, 1.2, ads)
    ad, x = rng.integers(ads, size=rows), rng.standard_normal(rows)
    p = expit(intercept + effect[ad] + 0.5 * x)
    X = pd.DataFrame({"ad": np.char.add("ad", ad.astype(str)), "x": x})
    return X, (rng.random(rows) < p).astype(int), p


def two_groups():
    """Two groups of 1,000 rows whose rates are exactly 0.01 and 0.10."""
    y = np.zeros(2000, int)
    y[:10] = y[1000:1100] = 1
    return np.repeat([[0.0], [1.0]], 1000, axis=0), y


def weighted_groups():
    """Two groups, in each of which 400 events of weight 2 face 4,000 negatives of mean weight 3.

    At keep rates of 0.15 and 0.75, the population's odds are exactly 0.01 and 0.05.
    """
    number = np.arange(8800)
    x, y = number % 2, number < 800
    weight = np.where(y, 2.0, np.where(number % 4 < 2, 5.0, 1.0))
    rate = np.where(x, 0.75, 0.15)
    return pd.DataFrame({"x": x * 1.0, "y": y * 1, "sample_weight": weight, "keep_rate": rate})


def thin(y, rate, rng):
    """The mask of an upstream extract: every positive, and negatives at their rate."""
    return (y == 1) | (rng.random(len(y)) < rate)


def against_truth(p, truth, **options):
    """The evaluation that `p` has in expectation, where each row's true probability is known."""
    both, weight = np.repeat([1, 0], len(truth)), np.r_[truth, 1 - truth]
    return evaluate(both, np.tile(p, 2), sample_weight=weight, intervals=False, **options)


def codes(findings):
    return {finding.code for finding in findings}


def need(available, reason):
    """Skip a test whose real component is absent. In CI, fail it."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run(*arguments, code=0, stdin=None):
    """Run a command in this process, and check that its exit code is this one, or one of these."""
    result = CliRunner().invoke(app, [str(a) for a in arguments], stdin, catch_exceptions=False)
    assert result.exit_code in np.atleast_1d(code), result.stderr
    return Run(result.exit_code, result.stdout, result.stderr)


def spawn(*arguments, **options):
    """Start a command as a process of its own."""
    command = [sys.executable, "-m", "rareodds", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


# A zone far from UTC, so that a date read in the session's zone would show.
ZONE = "Pacific/Auckland"
SPARK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "3",
    "spark.sql.session.timeZone": ZONE,
}


def need_spark():
    need(importlib.util.find_spec("pyspark"), "PySpark is not installed")
    need(shutil.which("java"), "Java is not on the PATH")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)


def load_table(name, **options):
    """A whole file, typed."""
    with open_table(str(name), ReadOptions(**options)) as table:
        parts = table.retrying(lambda: [batch.typed for batch in table.batches(table.names)])
        return pa.concat_tables([table.schema(table.names).empty_table(), *parts])


def real_table(name):
    """The path of a public table, from the folder that RAREODDS_DATA names."""
    path = Path(os.environ.get("RAREODDS_DATA", "/nonexistent"), name)
    if not path.exists():
        pytest.skip(f"RAREODDS_DATA names no folder with {name}")
    return path


def by_onnx(graph, rows):
    """A table's probabilities and flags from ONNX Runtime, with its columns as the manual says."""
    import onnxruntime

    session, table, feed = onnxruntime.InferenceSession(graph), pa.table(rows), {}
    for each in session.get_inputs():
        column = table[each.name]
        if each.type == "tensor(string)":
            values = np.array(
                ["" if v is None else level_text(v) for v in column.to_pylist()], object
            )
        elif each.type == "tensor(int64)":
            values = column.to_numpy().astype("M8[s]").astype(np.int64)
        else:
            values = np.array([np.nan if v is None else float(v) for v in column.to_pylist()])
        feed[each.name] = values[:, None]
    probability, flagged = session.run(["probability", "flagged"], feed)
    return pa.table({"probability": probability[:, 0], "flagged": flagged[:, 0]})


def simulate_shops(rows, seed, shift=0.0, odds=1.0, flip=1.0):
    """A table with 2% events, its labels and the truth. `shift` moves the inputs alone."""
    rng = np.random.default_rng(seed)
    x, shop = rng.standard_normal((3, rows)), rng.choice(4, rows, p=[0.5, 0.3, 0.15, 0.05])
    x[0] += shift
    p = expit(-5.3 + 1.3 * x[0] + flip * x[1] + 0.6 * (shop == 0) + np.log(odds))
    columns = {
        "amount": np.exp(3 + x[0]).round(2),
        "trust": x[1],
        "noise": np.where(rng.random(rows) < 0.1, np.nan, x[2]),
        "shop": np.array(["web", "store", "phone", "app"])[shop],
        "at": np.datetime64("2025-01-06", "s") + np.sort(rng.integers(28 * 86400, size=rows)),
    }
    return pd.DataFrame(columns), (rng.random(rows) < p).astype(int), p


def warnings_of(result):
    return [finding.code for finding in result.findings if finding.severity == "warning"]
