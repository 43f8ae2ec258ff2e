"""The marks in a page's tables."""

import numpy as np

import rareodds as ro
from rareodds._report import tables
from rareodds._report.paired_marks import with_paired_marks

from helpers import simulate


def marks_by_metric(y, scores):
    table = tables.quality(ro.compare(y, scores).models)
    marks = {}
    for title, *cells in table.rows:
        marks[title.text] = [cell.mark for cell in cells]
    return marks


def test_only_figures_that_differ_beyond_noise_are_marked():
    _, y, p = simulate(20_000, 0)
    noise = np.random.default_rng(0).standard_normal(len(p))
    alike = {"a": p, "b": p * np.exp(0.15 * noise - 0.01)}
    for marks in marks_by_metric(y, alike).values():
        assert marks == ["", ""]

    with_useless_model = alike | {"c": p[::-1]}
    assert marks_by_metric(y, with_useless_model)["ROC AUC"] == ["best", "best", "worst"]


def test_the_marks_follow_the_paired_differences():
    _, y, p = simulate(20_000, 0)
    comparison = ro.compare(y, {"true": p, "low": 0.6 * p})
    table = tables.quality(comparison.models)
    marked = with_paired_marks(table, comparison.differences)
    # The models' own intervals overlap, and only the paired test tells them apart.
    assert [cell.mark for cell in table.rows[0][1:]] == ["", ""]
    marks = {title.text: [cell.mark for cell in cells] for title, *cells in marked.rows}
    assert marks["Log loss"] == marks["Normalised entropy"] == ["best", "worst"]
    assert marks["Average precision"] == ["", ""]
    assert '<td class="worst"' in comparison._repr_html_().split("Normalised")[0]


def test_a_threshold_that_flags_nothing_has_no_precision():
    evaluation = ro.evaluate([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], threshold=0.99933)
    table = tables.decisions("", {"model": evaluation.decision}, {"model": evaluation})
    cells = {title.text: (cell.text, cell.note) for title, cell in table.rows}
    assert cells["Precision"] == ("n/a", "")
    assert cells["Threshold"] == ("0.99933", "")
    assert "Precision n/a" in str(evaluation)


def test_a_model_that_has_met_only_a_loser_gets_no_mark():
    _, y, p = simulate(20_000, 0)
    comparison = ro.compare(y, {"true": p, "low": 0.6 * p, "twin": 0.6 * p})
    tested = [each for each in comparison.differences if "low" in (each.first, each.second)]
    _, *cells = with_paired_marks(tables.quality(comparison.models), tested).rows[0]
    assert [cell.mark for cell in cells] == ["best", "worst", ""]
