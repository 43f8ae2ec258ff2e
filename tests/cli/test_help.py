"""The help, the start-up, and the progress that a command shows."""

import subprocess
import sys

import pytest
import typer.main

import rareodds as ro
from rareodds.cli import _console
from rareodds.cli._app import application

from helpers import run

COMMANDS = typer.main.get_command(application()).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_and_each_of_its_flags_have_sentences_for_help(name):
    command = COMMANDS[name]
    for text in [command.help, *(parameter.help for parameter in command.params)]:
        assert text[0].isupper() and text.endswith("."), text


def test_the_version_is_printed():
    assert run("--version").out == f"rareodds {ro.__version__}\n"


def test_the_help_loads_no_library_that_only_the_work_needs():
    code = """
import sys
from rareodds.cli import main
sys.argv = ["rareodds", "study", "--help"]
try:
    main()
except SystemExit:
    heavy = {"duckdb", "lightgbm", "matplotlib", "pandas", "pyarrow", "scipy", "sklearn"}
    print(sorted(heavy & set(sys.modules)))
"""
    printed = subprocess.check_output([sys.executable, "-c", code])
    assert b"Usage" in printed
    assert printed.splitlines()[-1] == b"[]"


def test_a_log_gets_an_estimate_after_a_second_and_then_every_ten(monkeypatch, capsys):
    seconds = 0
    monkeypatch.setattr(_console.time, "monotonic", lambda: seconds)
    with _console.showing_progress() as observer:
        observer.step("reading")
        for seconds in range(1, 20):
            observer.rows(100 * seconds, done=seconds / 20)
    assert capsys.readouterr().err.splitlines() == [
        "reading",
        "reading: 200 rows so far, with about 18 s left",
        "reading: 1,300 rows so far, with about 7 s left",
    ]
