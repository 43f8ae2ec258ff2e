"""What a command prints is whole, or else the exit code says that it is not."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers import run

CORRECT = ("correct", "t.csv", "--score", "s", "--trained-keep-rate", 0.1, "--out", "-")
QUERY = ("sample", "--target", "y", "--keep", 0.1, "--id", "n", "--dialect", "duckdb")


def on_a_full_disk(arguments, unbuffered, stderr=subprocess.PIPE):
    """Run a command whose standard output is a file with room for 10 bytes."""
    resource = pytest.importorskip("resource")
    # The limit holds for every file, so no module may be cached meanwhile.
    settings = {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    with Path("out").open("wb") as out:
        return subprocess.run(
            [sys.executable, "-m", "rareodds", *map(str, arguments)],
            stdout=out,
            stderr=stderr,
            env=os.environ | settings,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
        )


@pytest.mark.parametrize(
    ("arguments", "unbuffered"),
    [
        (CORRECT, "1"),
        ((*QUERY, "--table", "t"), "1"),
        (("--version",), ""),
        (("--help",), "1"),
    ],
    ids=["rows", "query", "version", "help"],
)
def test_output_that_is_cut_short_exits_with_2(arguments, unbuffered):
    Path("t.csv").write_text("s\n0.5\n0.25\n")
    result = on_a_full_disk(arguments, unbuffered)
    assert result.returncode == 2
    assert result.stderr.endswith(b"cut short: [Errno 27] File too large. Free some space.\n")


def test_so_it_does_when_the_message_finds_no_room_either():
    assert on_a_full_disk(["--version"], "", stderr=subprocess.STDOUT).returncode == 2


@pytest.mark.parametrize(
    ("file", "flags"),
    [("t.csv", ("--keep", "rate", "--batch-rows", 10)), ("t.parquet", ("--keep", 1, "--id", "id"))],
)
def test_a_sample_of_a_faulty_file_prints_not_even_a_header(file, flags):
    Path("t.csv").write_text("y,rate\n" + "1,0.5\n0,0.5\n" * 50 + "0,lots\n")
    pq.write_table(pa.table({"id": [1, None], "y": [0, 1]}), "t.parquet")
    assert run("sample", file, "--target", "y", *flags, "--out", "-", code=2).out == ""
