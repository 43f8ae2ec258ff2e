"""What tests share: simulations whose truth is known, and ways to run the command line."""

import contextlib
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

from rareodds import choose_threshold, evaluate
from rareodds._features.columns import category_text
from rareodds._files.cells.dictionaries import decoded
from rareodds._files.options import ReadOptions
from rareodds._files.table import open_table
from rareodds.cli._app import application

ROOT = Path(__file__).parents[1]
#: What earlier releases saved, and what it predicted then.
RELEASED = ROOT / "tests" / "files" / "released"


def simulate(rows, seed, intercept=-5.2):
    """Return features, labels and the true probabilities. By default about 1.5% are events."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 5))
    p = expit(intercept + 1.2 * X[:, 0] + 0.8 * X[:, 1] - 0.5 * X[:, 2])
    return X, (rng.random(rows) < p).astype(int), p


def simulate_ads(rows, seed, ads=1000, intercept=-4.5):
    """Return a table of ad ids and one number, its labels and the true probabilities."""
    # The ads' effects don't depend on the seed, so that a model can be tested on another seed.
    effect = np.random.default_rng(ads).normal(0, 1.2, ads)
    rng = np.random.default_rng(seed)
    ad = rng.integers(ads, size=rows)
    x = rng.standard_normal(rows)
    p = expit(intercept + effect[ad] + 0.5 * x)
    X = pd.DataFrame({"ad": np.char.add("ad", ad.astype(str)), "x": x})
    return X, (rng.random(rows) < p).astype(int), p


def simulate_shops(rows, seed, shift=0.0, odds=1.0, flip=1.0):
    """Return a table with 2% events, its labels and the true probabilities.

    `shift` moves the amounts and leaves their effect as it is. `odds` multiplies every row's odds,
    and `flip` is the coefficient of the column "trust".
    """
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((3, rows))
    shop = rng.choice(4, rows, p=[0.5, 0.3, 0.15, 0.05])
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


def simulate_policies(rows, seed, level=1.0, clustered=False):
    """Return a table of policies, their claims and their true rates, of about 0.06 a year.

    The column "years" is the exposure. It is shorter for the young, whose rate is higher. `level`
    multiplies every rate. With `clustered`, claims come about three at a time.
    """
    rng = np.random.default_rng(seed)
    age = rng.uniform(18, 80, rows).round()
    power = rng.standard_normal(rows)
    zone = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    rate = level * np.exp(-3.1 - 0.025 * (age - 49) + 0.4 * power + np.log([1, 1.5, 0.7])[zone])
    years = rng.uniform(0.05, np.where(age < 35, 0.5, 1)).round(3)
    claims = rng.poisson(rate * years / (3 if clustered else 1))
    if clustered:
        claims += rng.poisson(2 * claims)
    columns = {
        "age": age,
        "power": power,
        "zone": np.array(["town", "city", "country"])[zone],
        "years": years,
    }
    return pd.DataFrame(columns), claims, rate


def two_groups():
    """Return X and y for two segments of 1,000 rows, with base rates of exactly 0.01 and 0.10."""
    y = np.zeros(2000, int)
    y[:10] = y[1000:1100] = 1
    return np.repeat([[0.0], [1.0]], 1000, axis=0), y


def weighted_groups():
    """Return a table of two segments, whose odds are known by hand.

    In each, 400 events of weight 2 face 4,000 negatives of mean weight 3.
    At keep rates of 0.15 and 0.75, the population's odds are exactly 0.01 and 0.05.
    """
    number = np.arange(8800)
    x, y = number % 2, number < 800
    weight = np.where(y, 2.0, np.where(number % 4 < 2, 5.0, 1.0))
    rate = np.where(x, 0.75, 0.15)
    return pd.DataFrame({"x": x * 1.0, "y": y * 1, "sample_weight": weight, "keep_rate": rate})


def thin(y, rate, rng):
    """Return the mask of an extract, which has every event and the negatives at this keep rate."""
    return (y == 1) | (rng.random(len(y)) < rate)


def against_truth(p, truth, **options):
    """Return the evaluation that `p` has in expectation, given each row's true probability."""
    # Each row counts once as an event and once as a negative, weighted by the chance of each.
    y = np.repeat([1, 0], len(truth))
    weight = np.concatenate([truth, 1 - truth])
    return evaluate(y, np.tile(p, 2), sample_weight=weight, intervals=False, **options)


class KnownScores:
    """A population whose logits are normal, with its true rates at every threshold."""

    def __init__(self, mean, spread):
        grid = np.linspace(-6, 6.5, 20_001)
        density = np.exp(-(grid**2) / 2)
        density /= density.sum()
        self.p = expit(mean + spread * grid)
        self._events, self._negatives = density * self.p, density * (1 - self.p)
        flagged_events = np.cumsum(self._events[::-1])[::-1]
        self.alert_rate = np.cumsum(density[::-1])[::-1]
        self.precision = flagged_events / self.alert_rate
        self.recall = flagged_events / flagged_events[0]

    def draw(self, rows, keep_rate, rng):
        """The labels and the true probabilities of an extract from so many rows."""
        scores = []
        for density, rate in ((self._events, 1), (self._negatives, keep_rate)):
            shares = np.cumsum(density)
            count = rng.poisson(rows * rate * shares[-1])
            scores.append(np.interp(np.sort(rng.random(count)) * shares[-1], shares, self.p))
        return np.repeat([1, 0], [len(each) for each in scores]), np.concatenate(scores)

    def delivered(self, rule, rows, keep_rate, runs):
        """The true rates at the rule's threshold, for each extract on which it was not refused."""
        rng = np.random.default_rng(0)
        thresholds = []
        for _ in range(runs):
            y, p = self.draw(rows, keep_rate, rng)
            with contextlib.suppress(ValueError):
                thresholds.append(choose_threshold(y, p, rule, keep_rate=keep_rate).threshold)
        rates = ("precision", "recall", "alert_rate")
        return pd.DataFrame(
            {rate: np.interp(thresholds, self.p, getattr(self, rate)) for rate in rates}
        )


def assert_manual_has(page, text):
    """Check a page that is written from the product. `make docs` writes it instead."""
    if os.environ.get("WRITE_DOCS"):
        page.write_text(text, encoding="utf-8")
    assert page.read_text(encoding="utf-8") == text, "The page is out of date. Run: make docs"


def codes(findings):
    return {finding.code for finding in findings}


def warnings_of(result):
    return [finding.code for finding in result.findings if finding.severity == "warning"]


def need(available, reason):
    """Skip a test whose real component is absent. In CI, fail it."""
    if available:
        return
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@dataclass
class Run:
    """A command's exit code, its standard output and its standard error."""

    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run(*arguments, code=0, stdin=None):
    """Run a command in this process, and check that its exit code is this one, or one of these."""
    words = [str(argument) for argument in arguments]
    result = CliRunner().invoke(application(words), words, stdin, catch_exceptions=False)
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
    # Planning again between stages would take longer than these small jobs do.
    "spark.sql.adaptive.enabled": "false",
}


def need_spark():
    """Skip a test unless Spark can run, and set up the environment in which it will."""
    need(importlib.util.find_spec("pyspark"), "PySpark is not installed")
    need(shutil.which("java"), "Java is not on the PATH")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    # The tests are over before the JVM's optimising compiler and parallel collector would pay.
    os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def load_table(name, **options):
    """Return a whole file as an Arrow table of typed columns."""
    with open_table(str(name), ReadOptions(**options)) as table:
        parts = [batch.typed for batch in table.batches(table.names)]
        whole = pa.concat_tables([table.schema(table.names).empty_table(), *parts])
    return pa.table([decoded(column) for column in whole.columns], whole.column_names)


def real_table(name):
    """Return the path of a public table, from the folder that RAREODDS_DATA names."""
    path = Path(os.environ.get("RAREODDS_DATA", "/nonexistent"), name)
    if not path.exists():
        pytest.skip(f"RAREODDS_DATA names no folder with {name}")
    return path


def by_onnx(graph, rows):
    """Return the columns that ONNX Runtime gives a table."""
    import onnxruntime

    session = onnxruntime.InferenceSession(graph)
    table = pa.table(rows)
    feed = {}
    for graph_input in session.get_inputs():
        values = _onnx_values(table[graph_input.name], graph_input.type)
        feed[graph_input.name] = values[:, None]
    names = [output.name for output in session.get_outputs()]
    outputs = zip(names, session.run(names, feed), strict=True)
    return pa.table({name: values[:, 0] for name, values in outputs})


def _onnx_values(column, input_type):
    """Return a column of categories, dates or numbers in the form that the manual asks for."""
    if input_type == "tensor(string)":
        texts = ["" if value is None else category_text(value) for value in column.to_pylist()]
        return np.array(texts, object)
    if input_type == "tensor(int64)":
        return column.to_numpy().astype("M8[s]").astype(np.int64)
    return np.array([np.nan if value is None else float(value) for value in column.to_pylist()])


def simulate_late_labels(days, rows_per_day, seed, start="2025-01-01", odds=1.0):
    """Return a table whose events are reported 10 to 21 days late, and the true outcomes.

    Its column "y" has the labels as they stand at the end of the last day.
    """
    rng = np.random.default_rng(seed)
    rows = days * rows_per_day
    day = np.sort(rng.uniform(0, days, rows))
    x = rng.normal(size=(rows, 2))
    truth = x[:, 0] + 0.5 * x[:, 1] + rng.logistic(size=rows) > 4 - np.log(odds)
    is_reported = truth & (day + rng.uniform(10, 21, rows) <= day[-1])
    at = np.datetime64(start, "s") + (day * 86_400).astype("m8[s]")
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "at": at, "y": is_reported.astype(int)})
    return table, truth
