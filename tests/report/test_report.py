import re
import shutil
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from sklearn.linear_model import LogisticRegression

import rareodds as ro
from rareodds._report import wording
from rareodds._report.pages import render

from helpers import need, simulate

NASTY = "</script><script>alert(1)</script> 不正 $x^$"


@pytest.fixture(scope="module")
def results():
    X, y, p = simulate(20_000, 0)
    labels, by = np.where(y, NASTY, "ok"), np.where(X[:, 3] > 0, NASTY, "東京")
    return {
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


@pytest.mark.parametrize("kind", ["study", "evaluation", "comparison", "sweep"])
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
    assert (
        getattr(ro.plots, name)(results["sweep" if name == "sweep" else "study"], ax) is ax.figure
    )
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
