import re
import shutil
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from sklearn.linear_model import LogisticRegression

import rareodds as ro
from rareodds._report import tables, wording
from rareodds._report.pages import render

from helpers import need, simulate

NASTY = "</script><script>alert(1)</script> 不正 $x^$"


@pytest.fixture(scope="module")
def results():
    X, y, p = simulate(20_000, 0)
    labels, by = np.where(y, NASTY, "ok"), np.where(X[:, 3] > 0, NASTY, "東京")
    table = pd.DataFrame({NASTY: X[:, 0], "$0_$10": by, "x" * 80: X[:, 1]})
    model = ro.DownsampledClassifier(ro.Logistic(), keep=0.1, random_state=0).fit(table, labels)
    return {
        "model": ro.model_report(model, table, labels, by=table["$0_$10"], purpose=NASTY),
        "monitoring": ro.monitor(
            model, table.assign(**{"$0_$10": NASTY[::-1]}), labels, time=np.arange(len(y)) // 4000
        ),
        "study": ro.study(X, labels, keep=0.1, by=by, threshold=[0.15], random_state=0),
        "evaluation": ro.evaluate(
            labels, ro.uncorrect(p, 0.1), trained_keep_rate=0.1, threshold="f1"
        ),
        "comparison": ro.compare(labels, {NASTY: p, "_不正": p / 2}, by=by, threshold=0.1),
        "sweep": ro.sweep(
            X, labels, LogisticRegression(), keep=[0.1, 0.3], repeats=1, random_state=0
        ),
    }


@pytest.fixture(scope="module")
def browser():
    need(
        path := shutil.which("chromium") or shutil.which("chromium-browser"),
        "chromium is not on the PATH",
    )
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.mark.parametrize(
    "kind", ["study", "evaluation", "comparison", "sweep", "model", "monitoring"]
)
def test_a_page_is_quiet_offline_and_whole_at_any_width(results, browser, kind):
    address, page, trouble = (
        results[kind].to_html("r.html").resolve().as_uri(),
        browser.new_page(),
        [],
    )
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda r: r.url.startswith(("data:", address)) or trouble.append(r.url))
    page.goto(address)
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        sizes = page.evaluate(
            "[...document.images].map(i => Math.min(i.naturalWidth, i.width, i.height))"
        )
        assert len(sizes) >= 4
        assert min(sizes) > 100
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert NASTY in page.inner_text("header")
    assert not trouble


def test_the_slider_starts_at_the_decision_and_moves_the_counts(results, browser):
    result, page = results["evaluation"], browser.new_page()
    page.goto(result.to_html("r.html").resolve().as_uri())
    assert page.inner_text("[data-show=tp]") == f"{result.decision.tp:.0f}"
    assert f"({result.sampled_threshold:#.3g} on the sampled scale)" in page.inner_text("output")
    page.locator("input[type=range]").fill("0")
    assert (page.inner_text("[data-show=fn]"), page.inner_text("[data-show=recall]")) == (
        "0",
        "1.000",
    )


def test_the_page_reads_without_javascript(results, browser):
    page = browser.new_context(java_script_enabled=False).new_page()
    page.goto(results["study"].to_html("r.html").resolve().as_uri())
    assert all(
        text in page.inner_text("main") for text in ("What to use", "Events caught", "At 0.15")
    )
    assert not page.is_visible("#slider")


def test_names_are_text_in_the_page_and_in_the_figures(results):
    page = render(results["comparison"])
    assert "<script>alert" not in page.html
    texts = {node.text for svg in page.figures.values() for node in ET.fromstring(svg).iter()}
    assert {"_不正", "東京"} <= texts
    assert all(re.fullmatch(r"[a-z_]+(-\d)?\.svg", name) for name in page.figures)


@pytest.mark.parametrize("name", ro.plots.__all__)
def test_every_figure_draws_on_the_axes_that_it_is_given(results, name):
    ax = Figure().add_subplot()
    kind = {"sweep": "sweep", "effect": "model", "importances": "model"}.get(name, "study")
    kind = "monitoring" if name in ("drift", "trend") else kind
    assert getattr(ro.plots, name)(results[kind], ax) is ax.figure
    assert ax.has_data()


def test_the_opening_says_whether_the_formula_was_enough():
    X, y, _ = simulate(60_000, 0)
    for learner, lead in (
        (LogisticRegression(), "was enough"),
        (LogisticRegression(C=3e-4), "was not enough"),
    ):
        result = ro.study(X, y, learner, keep=0.1, skip_full=True, random_state=0)
        sentences = dict(wording.about_study(result))
        assert (
            f"slope is {result.variants['corrected'].calibration_slope:#.3g}"
            in sentences[f"The formula {lead}."]
        )


def test_degenerate_scores_still_give_a_page():
    for p in ([0.5] * 4, [0, 0, 1, 1], [0] * 4, [1] * 4):
        assert "<img" in Path(ro.evaluate([0, 0, 1, 1], p).to_html("r.html")).read_text(
            encoding="utf-8"
        )


@pytest.mark.parametrize("kind", ["study", "model", "monitoring"])
def test_a_printed_page_cuts_off_no_table(results, browser, kind):
    # The width of A4, within its margins.
    page = browser.new_page(viewport={"width": 718, "height": 1000})
    page.goto(results[kind].to_html("r.html").resolve().as_uri())
    page.emulate_media(media="print")
    edges = "[...document.querySelectorAll('table, img')].map(e => e.getBoundingClientRect().right)"
    assert max(page.evaluate(edges)) <= 718
    assert not page.is_visible("#slider")


def test_a_models_page_keeps_hostile_names_as_text(results):
    page = render(results["model"])
    assert "<script>alert" not in page.html
    assert page.html.count("&lt;script&gt;alert") > 5
    texts = {node.text for node in ET.fromstring(page.figures["importances.svg"]).iter()}
    assert "$0_$10" in texts
    assert all(re.fullmatch(r"[a-z_]+(-\d)?\.svg", name) for name in page.figures)


def test_so_does_a_monitoring_page(results):
    page = render(results["monitoring"])
    assert "<script>alert" not in page.html and ">tpircs<" not in page.html
    assert "$0_$10" in {node.text for node in ET.fromstring(page.figures["drift-1.svg"]).iter()}


def test_only_figures_that_differ_beyond_noise_are_marked():
    _, y, p = simulate(20_000, 0)
    noise = np.random.default_rng(0).standard_normal(len(p))

    def marks(scores):
        rows = tables.quality(ro.compare(y, scores).models).rows
        return {row[0].text: [cell.mark for cell in row[1:]] for row in rows}

    alike = {"a": p, "b": p * np.exp(0.15 * noise - 0.01)}
    assert {mark for row in marks(alike).values() for mark in row} == {""}
    assert marks(alike | {"c": p[::-1]})["ROC AUC"] == ["best", "best", "worst"]


def test_segments_are_named_by_their_column_and_dollars_are_no_formula():
    _, y, p = simulate(5000, 0)
    result = ro.evaluate(y, p, by=pd.Series(np.where(p > 0.01, "$0_$10", "more"), name="band"))
    assert "<h2>By band</h2>" in render(result).html
    ax = Figure().add_subplot()
    ro.plots.segments(result, ax).draw_without_rendering()
    assert [label.get_parse_math() for label in ax.get_yticklabels()] == [False, False]
    assert ax.get_ylabel() == "band"


def test_a_warning_shows_a_command_as_code():
    _, y, p = simulate(20_000, 0)
    html = render(ro.evaluate(y, ro.uncorrect(p, 0.1))).html
    assert "<code>rareodds calibrate</code>" in html
    assert "`rareodds" not in html


def test_a_study_of_leaked_data_warns_first_and_recommends_nothing():
    X, y, _ = simulate(10_000, 0)
    first, advice = wording.about_study(ro.study(np.c_[X, y], y, keep=0.2, skip_full=True))
    assert "'x5' gives the label away" in first[1]
    assert advice[1].startswith("No model yet")


def test_showing_a_figure_in_a_notebook_leaves_it_as_it_was(results):
    figure = ro.plots.lift(results["evaluation"])
    before = figure.canvas, figure.dpi
    assert "<svg" in figure._repr_svg_()
    assert (figure.canvas, figure.dpi) == before
