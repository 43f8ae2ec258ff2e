"""The commands that judge a table and write a report: study, sweep and evaluate."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import rareodds as ro
from rareodds._report import folder

from helpers import run, spawn

pytestmark = pytest.mark.usefixtures("blank_figures")

ROLES = ("--target", "is_fraud", "--id", "payment_id", "--drop", "customer_id")
QUICK = (*ROLES, "--param", "n_estimators=20", "--skip-full")


def test_a_study_writes_a_folder_whose_parts_agree(payments):
    result = run(
        "study", payments / "payments.csv", *QUICK, "--ratio", 5, "--threshold", 0.15, "--out", "r"
    )
    summary, rows = json.loads(Path("r/summary.json").read_text()), pd.read_csv("r/predictions.csv")
    source = pd.read_csv(payments / "payments.csv").iloc[rows["row"] - 1]
    assert (rows["id"].tolist(), rows["event"].tolist()) == (
        source["payment_id"].tolist(),
        source["is_fraud"].tolist(),
    )
    for name, variant in summary["variants"].items():
        assert variant["log_loss"] == pytest.approx(log_loss(rows["event"], rows[name]))
        assert variant["at_thresholds"][0]["tp"] == rows["event"][rows[name] >= 0.15].sum()
        assert name in result.out
    assert "training on" in result.err
    assert str(Path("r/report.html")) in result.out
    assert Path("r/figures/calibration-informed.svg").exists()


def test_a_separate_test_file_may_order_and_spell_its_columns_otherwise(payments):
    frame = pd.read_csv(payments / "payments.csv")
    frame[:30_000].to_parquet("train.parquet")
    frame[30_000:].iloc[:, ::-1].rename(columns=str.upper).to_csv("test.csv", sep=";", index=False)
    summary = run(
        "study", "train.parquet", *QUICK, "--drop", "paid_at", "--test", "test.csv", "--json"
    ).json
    assert (summary["rows"]["train"], summary["rows"]["test"]) == (30_000, 10_000)
    assert summary["variants"]["informed"]["roc_auc"] > 0.85


def test_a_table_larger_than_memory_is_thinned_and_weighted_back(payments):
    arguments = (
        "study",
        payments / "payments.parquet",
        *ROLES,
        *["--param", "n_estimators=20", "--memory", "6MB", "--keep", "0.05", "--json"],
    )
    assert "--skip-full" in run(*arguments, code=2).err
    summary = run(*arguments, "--skip-full").json
    variant = summary["variants"]["informed"]
    assert (variant["counts"]["population"], variant["keep_rate"]) == pytest.approx(
        (10_000, 0.05), rel=0.05
    )
    assert summary["rows"]["train"] < 10_000
    assert summary["findings"][-1]["code"] == "thinned_on_reading"


def test_a_sweep_ends_in_a_sentence_and_a_plot(payments):
    result = run(
        "sweep",
        payments / "payments.csv",
        *QUICK,
        *["--keep", "0.05", "--keep", "0.3", "--repeats", "1", "--tolerance", "0.5"],
    )
    assert "Keep 5% of the negatives" in result.out
    assert Path("rareodds-sweep/figures/sweep-loss.svg").exists()


def test_evaluating_an_extract_in_three_ways_gives_the_populations_figures(payments):
    run(
        "sample",
        payments / "scores.csv",
        *["--target", "is_fraud", "--keep", "channel:web=0.05,store=0.2", "--out", "x.csv"],
    )
    common = (
        "evaluate",
        "x.csv",
        *["--target", "is_fraud", "--score", "old_score", "--trained-keep-rate", "2%", "--json"],
    )
    assert "--keep-rate keep_rate" in run(*common, code=2).err
    by_column = run(*common, "--keep-rate", "keep_rate").json
    by_segment = run(*common, "--keep-rate", "channel:WEB=0.05,*=0.2", "--drop", "keep_rate").json
    whole = pd.read_csv(payments / "scores.csv")
    by_prevalence = run(
        *common, "--prevalence", whole["is_fraud"].mean(), "--drop", "keep_rate"
    ).json
    assert by_column == by_segment
    assert by_prevalence["prevalence"] == pytest.approx(whole["is_fraud"].mean())
    assert by_column["log_loss"] == pytest.approx(
        log_loss(whole["is_fraud"], ro.correct(whole["old_score"], 0.02)), rel=0.06
    )


def test_several_scores_are_compared(payments):
    scores = (
        "--score",
        "old_score",
        "--score",
        "true_probability",
        "--trained-keep-rate",
        0.02,
        "--trained-keep-rate",
        1,
    )
    result = run(
        "evaluate",
        payments / "scores.csv",
        "--target",
        "is_fraud",
        *scores,
        *["--group", "customer_id", "--json"],
    ).json
    assert (result["differences"][0]["metric"], result["differences"][0]["winner"]) == (
        "log_loss",
        "true_probability",
    )


@pytest.mark.parametrize(
    ("flags", "rule"),
    [
        (("--max-f", 2), ro.MaxF(2)),
        (("--min-precision", 0.2, "--confidence", 0.9), ro.MinPrecision(0.2, 0.9)),
        (("--min-recall", 0.8), ro.MinRecall(0.8)),
        (("--alert-rate", 0.01), ro.MaxAlertRate(0.01)),
        (("--alerts", 5, "--per", "day"), ro.MaxAlerts(5, "day")),
        (("--cost-fp", 5, "--cost-fn", "Amount"), ro.Costs(5, "amount")),
    ],
)
def test_each_rule_has_its_flag(payments, flags, rule):
    frame = pd.read_csv(payments / "scores.csv")
    expected = ro.choose_threshold(
        frame["is_fraud"], frame["true_probability"], rule, X=frame, time=frame["paid_at"]
    )
    common = ("--target", "is_fraud", "--score", "true_probability", "--time", "paid_at", "--json")
    assert (
        run("evaluate", payments / "scores.csv", *common, *flags).json["decision"]
        == expected.to_dict()
    )


def small(**changes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"p": rng.random(200), "w": 1.0, "rate": 0.5, "label": np.arange(200) % 5 // 4}
    ).astype(object)
    for name, (row, value) in changes.items():
        frame.loc[row, name] = value
    frame.to_csv("t.csv", index=False)
    return "t.csv"


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({}, ("--target", "lable"), "Did you mean 'label'"),
        ({"label": (slice(None), 0)}, (), "one class only"),
        ({"label": (0, 2)}, (), "--positive"),
        (
            {"label": (150, "")},
            (),
            "row 151. Label those rows, or leave them out with --skip-unlabelled",
        ),
        (
            {"p": (150, "")},
            (),
            "Column 'p' must hold probabilities in [0, 1], but row 151 is empty",
        ),
        ({"p": (150, 1.5), "label": (3, "")}, ("--skip-unlabelled",), "row 151 has 1.5"),
        ({"p": (150, "high")}, (), "row 151 has 'high'"),
        (
            {"w": (150, -1)},
            ("--weight", "w"),
            "Column 'w' must hold finite numbers of 0 or more, but row 151",
        ),
        (
            {"rate": (150, 0)},
            ("--keep-rate", "rate"),
            "Column 'rate' must lie in (0, 1], but row 151",
        ),
        ({"w": (slice(None), 2)}, ("--keep-rate", "rate", "--weight", "w"), "count twice"),
        ({}, ("--keep-rate", 2), "--keep-rate must lie in (0, 1]"),
        ({}, ("--keep-rate", "w:2=0.1"), "has '1.0' in row 1"),
        ({}, ("--max-f", 1, "--min-recall", 0.5), "Several rules"),
        ({}, ("--alerts", 5, "--per", "day"), "--time"),
        ({}, ("--min-precision", 0.999, "--confidence", 0.9), "The best is"),
    ],
)
def test_bad_input_exits_2_with_the_cause(changes, flags, message):
    result = run(
        "evaluate",
        small(**changes),
        *["--target", "label", "--score", "p", "--batch-rows", "64"],
        *flags,
        code=2,
    )
    assert message in result.err
    assert not Path("rareodds-evaluate").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--keep", 0.1, "--ratio", 1), "--keep (a share"),
        (("--param", "trees=5"), "'n_estimators'"),
        (("--param", "max_depth=deep"), "max_depth can't be 'deep'"),
        (("--test-from", "2025-01-01"), "--time"),
        (("--test", "nowhere.csv"), "There is no file nowhere.csv"),
    ],
)
def test_bad_study_flags_exit_2(flags, message):
    assert message in run("study", small(), "--target", "label", *flags, code=2).err


def test_labels_may_differ_in_case_and_spaces_and_empty_ones_are_counted():
    Path("t.csv").write_text(
        "p,label\n0.9,Yes\n0.8, yes \n0.7,Yes\n0.1,NO\n0.2,no\n0.3,no\n0.2,no\n0.5,\n"
    )
    result = run(
        "evaluate", "t.csv", "--target", "LABEL", "--score", "p", "--skip-unlabelled", "--json"
    )
    assert (
        result.json["pos_label"],
        result.json["decision"]["tp"],
        result.json["counts"]["rows"],
    ) == ("Yes", 3, 7)
    assert "left out 1 row" in result.err


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_run_leaves_the_earlier_report_whole(payments, monkeypatch, failure):
    def contents():
        return {
            path: path.is_file() and path.read_bytes()
            for path in Path("rareodds-evaluate").rglob("*")
        }

    def fail(*_):
        raise failure

    run("evaluate", small(), "--target", "label", "--score", "p")
    before = contents()
    monkeypatch.setattr(folder, "write_table", fail)
    code = 2 if isinstance(failure, OSError) else 130
    run("study", payments / "payments.csv", *QUICK, "--out", "rareodds-evaluate", code=code)
    assert contents() == before


@pytest.mark.parametrize("encoding", ["ascii", "cp932"])
def test_a_narrow_console_survives_any_name(encoding):
    Path("t.csv").write_text(
        "点数€,不正\n" + "0.9,詐欺é\n0.1,正常\n0.2,正常\n" * 9, encoding="utf-8"
    )
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    process = spawn("evaluate", "t.csv", "--target", "不正", "--score", "点数€", env=environment)
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert "log_loss" in out.decode(encoding)
    assert "詐欺é" in Path("rareodds-evaluate/summary.json").read_text(encoding="utf-8")


def test_a_new_report_removes_the_old_ones_figures_and_none_of_the_users(payments, blank_figures):
    evaluate = ("evaluate", payments / "scores.csv", "--target", "is_fraud", "--out", "r")
    run(*evaluate, "--score", "old_score", "--score", "true_probability")
    Path("r/figures/lift-mine.svg").write_text("<svg>mine</svg>")
    assert Path("r/figures/calibration-2.svg").exists()
    run(*evaluate, "--score", "old_score")
    assert not Path("r/figures/calibration-2.svg").exists()
    assert Path("r/figures/lift-mine.svg").read_text() == "<svg>mine</svg>"
