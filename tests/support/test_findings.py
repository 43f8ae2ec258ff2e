"""The catalogue is the one place that words a finding, and the manual's page is written from it."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._support.findings.catalogue import CATALOGUE, ENTRIES
from rareodds._support.findings.columns import NEW_CATEGORIES
from rareodds._support.findings.counts import OTHER_EXPOSURE

from helpers import ROOT, assert_manual_has

PAGE = ROOT / "docs" / "findings.md"
SOURCE = ROOT / "src" / "rareodds"
CODE = "\n".join(
    path.read_text(encoding="utf-8")
    for path in SOURCE.rglob("*.py")
    if path.parent != SOURCE / "_support" / "findings"
)


def table_row(entry):
    return f"| `{entry.code}` | {entry.severity} | {entry.raised_when} | {entry.remedy} |\n"


def test_the_manuals_page_lists_the_catalogue():
    introduction = PAGE.read_text(encoding="utf-8").partition("\n## ")[0]
    sections = [
        f"\n## {heading}\n\n| code | severity | raised when | remedy |\n|---|---|---|---|\n"
        + "".join(map(table_row, entries.values()))
        for heading, entries in CATALOGUE.items()
    ]
    assert_manual_has(PAGE, introduction + "".join(sections))


def test_every_entry_is_raised_somewhere():
    names = [name for entries in CATALOGUE.values() for name in entries]
    assert len(set(names)) == len(ENTRIES)
    # An entry's twin for counts is raised wherever the entry is.
    first_wordings = [
        name
        for entries in CATALOGUE.values()
        for name, entry in entries.items()
        if entry.rewords is None
    ]
    assert set(first_wordings) - set(re.findall(r"\w+", CODE)) == set()


def test_words_agree_with_their_number():
    assert "In 1 row, " in OTHER_EXPOSURE.finding(rows=1).message
    assert "In 1,200 rows, " in OTHER_EXPOSURE.finding(rows=1200).message
    messages = [entry.message for entries in CATALOGUE.values() for entry in entries.values()]
    assert [message for message in messages if "(s)" in message] == []


def test_no_other_code_builds_a_finding():
    assert re.findall(r"\b(?:Finding|Entry)\(.*", CODE) == []


def test_quoted_cells_reach_the_terminal_and_not_the_json():
    finding = NEW_CATEGORIES.finding(column="shop", categories="'Acme'", look_alike="")
    assert "'Acme'" in str(finding)
    assert finding.to_dict().keys() == {"code", "severity", "message", "remedy"}
    assert "Acme" not in str(finding.to_dict())


def test_a_finding_that_is_a_python_warning_reads_as_one_text():
    with pytest.warns(UserWarning, match=r"^No threshold gives a precision.* Lower the floor"):
        ro.Calibrator(threshold=ro.MinPrecision(0.9)).fit([0.4, 0.6] * 2, [0, 0, 1, 1])


def assert_warns_of_each(call, findings_of):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call()
    expected = [finding.code for finding in findings_of(result) if finding.severity == "warning"]
    assert [str(warning.message).rsplit("[", 1)[1][:-1] for warning in caught] == expected
    assert {warning.filename for warning in caught} == {__file__}
    return expected


def test_a_fit_raises_each_of_its_warnings_once_at_the_users_line():
    y = np.arange(2000) % 40 == 0
    X = pd.DataFrame({"x": np.arange(2000) % 7, "refund": np.where(y, 1.0, np.nan)})
    model = ro.DownsampledClassifier(ro.BoostedTrees(5), threshold=ro.MaxAlertRate(0.0001))
    raised = assert_warns_of_each(lambda: model.fit(X, y), lambda fitted: fitted.findings_)
    assert {"label_leak", "few_positives"} <= set(raised)


@pytest.mark.parametrize(
    "call",
    [
        lambda y, p: ro.evaluate(y, p),
        lambda y, p: ro.compare(y, {"a": p, "b": p / 2}),
        lambda y, p: ro.choose_threshold(y, p, ro.MaxAlertRate(0.001)),
        lambda y, p: ro.study(p[:, None], y, ro.Logistic(), keep=0.5, random_state=0),
    ],
)
def test_so_does_a_function(call):
    y, p = np.arange(400) % 10 == 0, np.where(np.arange(400) % 5 == 0, 0.5, 0.01)
    assert assert_warns_of_each(lambda: call(y, p), lambda result: result.findings)
