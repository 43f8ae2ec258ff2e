"""A report is complete by itself, and calls no check passed that did not run."""

import datetime as dt
import hashlib
import html
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit

import rareodds as ro

from helpers import RELEASED, codes, run

pytestmark = pytest.mark.usefixtures("blank_figures")

SECRET = "Zq7secret"


def loans(rows, seed, shift=0.0, start="2025-01-01"):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"debt": rng.standard_normal(rows), "home": rng.choice(["own", "rent"], rows)})
    y = (rng.random(rows) < expit(-2 + X["debt"] + shift)).astype(int)
    return X, y, pd.Timestamp(start) + pd.to_timedelta(np.arange(rows) % 30, "D")


def fitted(X, y, **roles):
    return ro.DownsampledClassifier(ro.Logistic(), keep=1, random_state=0).fit(X, y, **roles)


@pytest.fixture(scope="module")
def model():
    return fitted(*loans(4000, 0)[:2])


def with_status(report, status):
    return {check.name for check in report.checks if check.status == status}


def test_sound_rows_pass_every_check_and_the_report_has_todays_date(model, monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    before = dt.date.today().isoformat()
    report = ro.model_report(model, *loans(2000, 1)[:2], by="home")
    assert {check.status for check in report.checks} == {"passed"}
    assert before <= report.date <= dt.date.today().isoformat()
    assert report.date not in repr(report)
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


def test_without_a_table_none_of_its_checks_has_run(model, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    report = ro.model_report(model)
    on_table = [check for check in report.checks if check.stage == "table"]
    assert {(check.status, check.reason) for check in on_table} == {
        ("not run", "No table was given.")
    }
    assert (report.date, report.drift, report.table) == ("1970-01-02", None, None)


@pytest.mark.parametrize("name", ["format-1-boosted", "format-2-boosted"])
def test_an_earlier_releases_model_passes_no_check_of_the_fit_even_when_saved_again(name):
    ro.save(ro.load(RELEASED / f"{name}.rareodds"), "m")
    report = ro.model_report(ro.load("m"))
    assert with_status(report, "passed") == set()
    assert "leaks" in with_status(report, "not run")


def test_checks_that_could_not_run_are_told_from_those_that_passed(model):
    X, y, _ = loans(1000, 0)
    of_sparse = ro.model_report(fitted(sparse.csr_matrix(X[["debt"]].to_numpy()), y))
    assert {"leaks", "features"} <= with_status(of_sparse, "not run")
    assert "self_check" in with_status(of_sparse, "passed")
    assert with_status(ro.model_report(ro.Logistic().fit(X, y)), "passed") == set()
    changed = ro.recalibrate(model, *loans(1000, 2)[:2])
    changed.threshold_ = 0.3
    assert {"self_check", "threshold"} <= with_status(ro.model_report(changed), "not run")


def test_too_many_events_and_a_drifted_column_are_both_warned_of(model):
    X, y, _ = loans(6000, 1, shift=0.45)
    X["home"] = np.where(np.arange(6000) % 2, X["home"], "boat")
    with pytest.warns(UserWarning, match="new_categories"):
        report, unlabelled = ro.model_report(model, X, y), ro.model_report(model, X)
    assert with_status(report, "warned") == {"calibration", "column_drift", "table_file"}
    assert {"base_rate_moved", "inputs_moved", "new_categories"} <= set(codes(report.findings))
    assert report.drift.features["home"].psi == ro.monitor(model, X).features["home"].psi
    assert "column_drift" in with_status(unlabelled, "warned")
    assert "calibration" in with_status(unlabelled, "not run")


def test_a_broken_column_comes_first_and_nothing_advises_to_recalibrate_on_it(model):
    X, y, _ = loans(2000, 1)
    findings = ro.model_report(model, X.assign(debt=100 * X["debt"]), y).findings
    assert findings[0].code == "inputs_moved" and "miscalibrated" in codes(findings)
    assert not any("calibrate" in finding.remedy.lower() for finding in findings)


def test_records_get_a_report_though_their_drift_is_not_measured(model):
    X, y, _ = loans(300, 1)
    report = ro.model_report(model, X.to_dict("records"), y)
    assert report.judged_on == "table" and "column_drift" in with_status(report, "not run")


def test_a_part_of_the_training_rows_is_recognised(model):
    X, y, _ = loans(4000, 0)
    assert "unseen_rows" in with_status(ro.model_report(model, X[:1500], y[:1500]), "warned")


def test_the_limits_tell_of_rows_from_the_training_period():
    X, y, time = loans(1500, 0)
    model = fitted(X, y, time=time)
    X, y, time = loans(900, 1, start="2025-01-16")
    report = ro.model_report(model, X, y, time=time)
    assert str(report.training["period"]) == "2025-01-01 to 2025-01-30"
    assert str(report.table["period"]) == "2025-01-16 to 2025-02-14"
    assert any(limit.startswith("50% of the table's rows lie in") for limit in report.limits)


@pytest.mark.parametrize("exposure", ["years", "0.5"])
def test_a_count_models_report_has_the_totals_of_all_its_training_rows(exposure):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.standard_normal(2000), "years": rng.uniform(0.1, 1, 2000)})
    table["claims"] = rng.poisson(0.3 * table["years"])
    table.to_csv("t.csv", index=False)
    flags = ("--exposure", exposure, "--model", "poisson", "--keep", 0.3, "--out", "m")
    run("fit", "t.csv", "--target", "claims", *flags)
    years = table["years"] if exposure == "years" else np.full(2000, 0.5)
    in_memory = ro.DownsampledRegressor(ro.Poisson(), keep=0.3)
    for model in (ro.load("m"), in_memory.fit(table[["x"]], table["claims"], years)):
        report = ro.model_report(model)
        assert report.training["events"] == table["claims"].sum()
        assert report.training["exposure"] == pytest.approx(years.sum())
    page = report.to_html("r.html").read_text(encoding="utf-8")
    assert f"{table['claims'].sum()} events in an exposure of {years.sum():,.0f}," in page


def test_every_warning_of_the_terminal_reaches_the_page_without_its_cells():
    for name, seed, shift in (("early", 0, 0.0), ("later", 1, 1.0)):
        X, y, _ = loans(2000, seed, shift)
        stars = np.where(np.arange(2000) == 7, SECRET, np.arange(2000) % 5)
        X.assign(stars=stars, age=np.arange(2000) % 70, y=y).to_csv(f"{name}.csv", index=False)
    purpose = "Ranks <b>loans</b> & {{ more }}.\r\n\r\n# Not for\r\n- pricing, or 融資"
    Path("purpose.txt").write_bytes(purpose.encode("utf-8-sig"))
    Path("titles.csv").write_text("column,title\ndebt,Debt owed\n")
    learning = "--target y --drop age --model logistic"
    at_fit = run("fit", "early.csv", *learning.split(), "--out", "m")
    flags = "--by home --by age --purpose-file purpose.txt --titles titles.csv --out r --json"
    result = run("report", "m", "later.csv", *flags.split())

    summary, page = result.json, Path("r/report.html").read_text(encoding="utf-8")
    warned = set(re.findall(r"^warning \[(\w+)\]", at_fit.err + result.err, re.M))
    assert {"read_as_categories", "miscalibrated"} <= warned
    assert warned == {code for check in summary["checks"] for code in check["codes"]}
    assert warned <= {finding["code"] for finding in summary["findings"]}
    assert all(f"<code>{code}</code>" in page for code in warned)
    assert SECRET in at_fit.err and SECRET not in page + result.out + result.err
    assert "rareodds calibrate" not in result.out

    assert list(summary["evaluation"]["subgroups"]) == ["home", "age"]
    assert "By home" in page and "By age" in page and "Debt owed (debt)" in page
    assert summary["purpose"] == purpose.replace("\r", "")
    assert ">Ranks <b>loans</b> & {{ more }}.</p>" in html.unescape(page) and "<b>loans" not in page
    assert summary["date"] in page and hashlib.sha256(Path("m").read_bytes()).hexdigest() in page


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (None, (), "can't be read"),
        (b" \n", (), "is empty"),
        (b"caf\xe9", (), "not plain text"),
        (b"Loans", ("--purpose", "Cards"), "Drop one"),
    ],
)
def test_a_purpose_file_that_cannot_be_used_is_refused(content, flags, message):
    if content is not None:
        Path("p.txt").write_bytes(content)
    model = RELEASED / "format-1-boosted.rareodds"
    assert message in run("report", model, "--purpose-file", "p.txt", *flags, code=2).err
