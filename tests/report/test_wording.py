"""What the opening of a study's page concludes."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import rareodds as ro
from rareodds._report import wording
from rareodds._report.pages import render
from rareodds._support.findings.finding import Finding

from helpers import simulate


@pytest.mark.parametrize(
    ("learner", "verdict"),
    [
        (LogisticRegression(), "The formula was enough."),
        # So strong a penalty makes the scores too timid.
        (LogisticRegression(C=3e-4), "The formula was not enough."),
    ],
)
def test_the_opening_says_whether_the_formula_was_enough(learner, verdict):
    X, y, _ = simulate(60_000, 0)
    study = ro.study(X, y, learner, keep=0.1, skip_full=True, random_state=0)
    paragraphs = dict(wording.about_study(study))
    slope = study.variants["corrected"].calibration_slope
    assert f"slope is {slope:#.3g}" in paragraphs[verdict]


def test_a_study_of_leaked_data_warns_first_and_recommends_nothing():
    X, y, _ = simulate(10_000, 0)
    study = ro.study(np.column_stack([X, y]), y, keep=0.2, skip_full=True, random_state=0)
    (_, warning), (_, advice) = wording.about_study(study)
    assert "'x5' gives the outcome away" in warning
    assert advice.startswith("No model yet")


def test_the_time_saved_is_the_ratio_of_two_times_in_the_table():
    X, y, _ = simulate(3000, 0, intercept=-3.5)
    study = ro.study(X, y, ro.Logistic(), keep=0.3, random_state=0)
    seconds = {"full_recalibrated": 16.0, study.recommended: 0.8}
    variants = {
        name: replace(variant, fit_seconds=seconds.get(name, 1.0))
        for name, variant in study.variants.items()
    }
    _, text = wording.time_saved(replace(study, variants=variants, full_fit_seconds=3.0))
    assert "took 0.80 s" in text
    assert "took 16 s, so sampling was 20 times as fast" in text


def test_a_page_puts_warnings_first_and_joins_those_that_share_a_remedy(blank_figures):
    note = Finding("first", "info", "A note.", "Read it.")
    warnings = [Finding("twin", "warning", f"Column {name}.", "Mend it.") for name in "ab"]
    evaluation = ro.evaluate([0, 1] * 20, [0.2, 0.7] * 20)
    html = render(replace(evaluation, findings=(note, *warnings))).html
    assert html.count("Mend it.") == 1
    assert html.index("Column a.") < html.index("Column b.") < html.index("A note.")
