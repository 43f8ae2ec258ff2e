import gc
import os

# Test processes run side by side, and the libraries' threads would only wait for each other.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pandas as pd
import polars as pl
import pytest

from rareodds._commands.demo.payments import simulate_payments
from rareodds._files.writing.output import write_table

from helpers import SPARK, need_spark

SKIPPED = "rareodds/skipped"


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def make_frame(request):
    return request.param


@pytest.fixture(scope="session")
def payments(tmp_path_factory):
    """A folder with payments.csv, payments.parquet and scores.csv."""
    folder = tmp_path_factory.mktemp("payments")
    table, scores = simulate_payments(40_000, 3)
    write_table(table, folder / "payments.csv")
    write_table(table, folder / "payments.parquet")
    write_table(scores, folder / "scores.csv")
    return folder


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def blank_figures(monkeypatch):
    """Laying figures out takes most of a small report's time."""
    monkeypatch.setattr("rareodds._report.pages.as_svg", lambda *_, **__: "<svg></svg>")


def pytest_addoption(parser):
    parser.addoption(
        "--last-skipped", action="store_true", help="run only the tests that the last run skipped"
    )


def pytest_collection_finish():
    # What the libraries made on import stays, so the garbage collector need not look through it.
    gc.freeze()
    gc.set_threshold(100_000)


def pytest_terminal_summary(terminalreporter, config):
    # xdist ends each test's id with "@" and its group.
    skipped = [report.nodeid.rsplit("@", 1)[0] for report in terminalreporter.getreports("skipped")]
    config.cache.set(SKIPPED, skipped)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items, config):
    if config.getoption("--last-skipped"):
        skipped = config.cache.get(SKIPPED, [])
        items[:] = [item for item in items if item.nodeid in skipped]
    # Tests that share a server or a JVM run in one worker.
    for item in items:
        engines = item.path.parent.name in ("sql", "spark") or "spark" in item.name
        if engines and "separate" not in item.name:
            item.add_marker(pytest.mark.xdist_group("engines"))
        else:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    need_spark()
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]")
    settings = SPARK | {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
    session = builder.config(map=settings).getOrCreate()
    yield session
    session.stop()
