"""What is found in reading a file reaches the terminal once, the JSON and the pages, but no model.

The text of a cell reaches the terminal alone.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rareodds as ro

from helpers import codes, run

pytestmark = pytest.mark.usefixtures("blank_figures")

MARKER = "Zq7secret"
QUICK = ("--param", "n_estimators=3", "--calibration", "formula")
LEARNING = "t.csv --target y --drop score,note --param n_estimators=3"
SCORES = "t.csv --target y --score score"


def payments(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    amount = rng.integers(1, 900, rows)
    columns = {
        "amount": amount,
        "stars": (amount % 5).astype(str),
        "shop": rng.choice(["web", "store"], rows),
        "score": amount / 3000,
        "y": (rng.random(rows) < amount / 3000).astype(int),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("file-findings")
    payments(seed=1).drop(columns="score").to_csv(folder / "train.csv", index=False)
    run("fit", folder / "train.csv", "--target", "y", *QUICK, "--out", folder / "m")
    return folder / "m"


def write_in_cp1252(frame, name="t.csv"):
    """Write the frame with one cell that is not ASCII, which the guess at the encoding quotes."""
    frame = frame.assign(note="none")
    frame.loc[7, "note"] = f"café crème brûlée {MARKER}"
    frame.to_csv(name, index=False, encoding="cp1252")


def codes_in(summary):
    return [finding["code"] for finding in summary["findings"]]


def assert_reported_once(result, code, report=None):
    """The finding is in each place once, and the marker is on the terminal alone."""
    assert result.err.count(f"[{code}]") == 1
    assert codes_in(result.json).count(code) == 1
    assert MARKER in result.err
    assert MARKER not in result.out
    if report is not None:
        page = Path(report, "report.html").read_text(encoding="utf-8")
        assert code in page
        assert MARKER not in page
        assert json.loads(Path(report, "summary.json").read_text(encoding="utf-8")) == result.json


@pytest.mark.parametrize(
    "command",
    [
        f"study {LEARNING} --skip-full --save m --out report",
        f"sweep {LEARNING} --skip-full --keep 0.5 --repeats 1 --out report",
        f"fit {LEARNING} --out m",
        f"evaluate {SCORES} --out report",
        f"evaluate {SCORES},other_score --out report",
        f"calibrate {SCORES} --out m",
        "sample t.csv --target y --keep 0.5 --out out.csv",
        "correct t.csv --score score --trained-keep-rate 0.1 --out out.csv",
        "predict MODEL t.csv --out out.csv",
        "report MODEL t.csv --out report",
        "monitor MODEL t.csv --out report",
        "recalibrate MODEL t.csv --out m",
    ],
)
def test_every_command_that_reads_a_table_reports_its_findings(command, model):
    frame = payments()
    write_in_cp1252(frame.assign(other_score=frame["score"] / 2))
    result = run(*(model if word == "MODEL" else word for word in command.split()), "--json")
    assert_reported_once(result, "encoding_guessed", "report" if "out report" in command else None)
    if Path("m").exists():
        assert "encoding_guessed" not in codes(ro.load("m").findings_)


def test_an_odd_cell_is_quoted_on_the_terminal_alone_though_the_file_is_read_again():
    frame = payments().assign(note="none")
    frame.loc[1400, "stars"] = MARKER
    frame.to_csv("t.csv", index=False)
    result = run("study", *LEARNING.split(), "--skip-full", "--out", "report", "--json")
    assert_reported_once(result, "read_as_categories", "report")
    assert "line 1402" in result.err
    assert "row 1,401" in result.out


@pytest.mark.parametrize("command", ["predict", "report", "recalibrate"])
def test_new_values_are_findings_however_many_batches_hold_them(command, model):
    frame = payments()
    frame.loc[[5, 1400], "shop"] = MARKER
    frame.loc[[6, 1401], "amount"] = None
    frame.to_csv("t.csv", index=False)
    out = "report" if command == "report" else "out.csv"
    result = run(command, model, "t.csv", "--batch-rows", 500, "--out", out, "--json")
    for code in ("new_categories", "new_missing_values"):
        assert result.err.count(f"[{code}]") == codes_in(result.json).count(code) == 1
    assert MARKER in result.err
    # A model report's drivers list a column's categories by design, so only findings are checked.
    assert MARKER not in json.dumps(result.json["findings"] if command == "report" else result.json)
    assert "warning:" not in result.err


def test_the_findings_are_printed_when_the_command_fails():
    write_in_cp1252(
        payments().assign(y=0, amount=lambda frame: frame["amount"].map("{} kg".format))
    )
    terminal = run("fit", *LEARNING.split(), "--out", "m", code=2).err
    assert terminal.count("[encoding_guessed]") == terminal.count("[read_as_categories]") == 1


def test_a_guessed_encoding_is_printed_when_the_file_cannot_even_be_opened():
    Path("t.csv").write_bytes("café,café\n1,2\n".encode("cp1252"))
    terminal = run("evaluate", *SCORES.split(), code=2).err
    assert terminal.index("[encoding_guessed]") < terminal.index("several columns")


def test_a_folder_has_one_finding_on_its_encoding_which_names_no_folder():
    Path("private").mkdir()
    for name in ("1.csv", "2.csv"):
        write_in_cp1252(payments(), f"private/{name}")
    result = run("sample", "private", "--target", "y", "--keep", 0.5, "--out", "out.csv", "--json")
    assert_reported_once(result, "encoding_guessed")
    assert "private" not in result.out


def test_a_test_file_has_findings_too():
    payments().assign(note="none").to_csv("t.csv", index=False)
    write_in_cp1252(payments(), "test.csv")
    result = run("study", *LEARNING.split(), "--test", "test.csv", "--skip-full", "--json")
    assert_reported_once(result, "encoding_guessed", "rareodds-study")


def test_the_rows_and_columns_that_are_left_out_are_counted_once():
    frame = payments().astype({"y": str}).assign(note="none", day=np.arange(1500))
    frame.loc[[1, 2, 3], "y"] = ["2", "2", ""]
    frame.to_csv("t.csv")
    flags = "--positive 1 --skip-unlabelled --time day --until 1400 --prevalence 0.01"
    result = run("fit", *LEARNING.split(), *flags.split(), "--out", "m", "--json")
    messages = {finding["code"]: finding["message"] for finding in result.json["findings"]}
    expected = {
        "unnamed_columns": "column0",
        "other_labels_are_negatives": "counts as a negative",
        "unlabelled_rows": "1 row of t.csv",
        "late_rows": "100 rows of t.csv from 1400 on",
        "keep_rate_from_prevalence": "keep rate of 0.0",
    }
    for code, fragment in expected.items():
        assert fragment in messages[code]
        assert result.err.count(f"[{code}]") == 1


def test_a_files_findings_do_not_fail_a_monitoring_run(model):
    write_in_cp1252(payments())
    result = run("monitor", model, "t.csv", "--fail-on-warning", "--target", "none", "--json")
    assert "encoding_guessed" in codes_in(result.json)
