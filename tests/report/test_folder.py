"""What a new report does with the files of the one before it."""

from pathlib import Path

import pytest

from helpers import run, simulate


@pytest.mark.usefixtures("blank_figures")
def test_a_studys_predictions_go_with_its_report_but_a_users_file_stays():
    X, y, p = simulate(2000, 0, intercept=-3)
    lines = [f"{x},{event},{score}" for x, event, score in zip(X[:, 0], y, p, strict=True)]
    Path("rows.csv").write_text("\n".join(["x,y,p", *lines]))
    common = ["rows.csv", "--target", "y", "--out", "r"]
    study = ["study", *common, "--drop", "p", "--model", "logistic", "--keep", "0.5", "--skip-full"]
    predictions = Path("r/predictions.csv")

    run(*study)
    summary = Path("r/summary.json").read_bytes()
    assert predictions.exists()
    run("evaluate", *common, "--score", "p")
    assert not predictions.exists()

    Path("r/summary.json").write_bytes(summary)
    predictions.write_text("row,probability\n1,0.5\n")
    run("evaluate", *common, "--score", "p")
    assert predictions.read_text() == "row,probability\n1,0.5\n"
