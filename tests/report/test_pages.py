"""Whole pages, with their figures drawn, as text and in a browser.

`RESULTS` lists every kind of page. A new kind needs only a line there.
"""

import io
import re
import shutil
import xml.etree.ElementTree as ET
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import rareodds as ro
from rareodds._report.pages import render

from helpers import need, simulate

# Drawing the figures is the slow part, so one process makes each page, once.
pytestmark = pytest.mark.xdist_group("pages")

# A name that would break HTML, a script, a Latin font and Matplotlib's formulas.
HOSTILE_NAME = '"></script><script>alert(1)</script> 不正 $x^$'
DOLLAR_NAME = "$0_$10"
JAPANESE_NAME = "過去九十日間における海外加盟店でのクレジットカード利用金額の合計"
# These are long, and differ only in the middle.
TWIN_NAMES = [
    f"NumberOfTimesThatTheBorrowerWas{days}DaysPastDueButNotWorseInTheLastTwoYears"
    for days in ("30to59", "60to89")
]
NAMES = [HOSTILE_NAME, JAPANESE_NAME, *TWIN_NAMES]
SAFE_FILE_NAME = re.compile(r"[a-z_]+(-\d)?\.svg")
# Widths in pixels. That of A4 is within its margins.
DESKTOP_WIDTH, PHONE_WIDTH, A4_WIDTH = 1280, 375, 718
WHITE = [255, 255, 255]

ROWS = 6000
X, IS_EVENT, P = simulate(ROWS, 0, intercept=-4)
LABELS = np.where(IS_EVENT, HOSTILE_NAME, "ok")
COUNTS = np.random.default_rng(0).poisson(2 * P)
BY = pd.Series(np.array(NAMES)[np.arange(ROWS) % len(NAMES)], name=JAPANESE_NAME)
TABLE = pd.DataFrame(X[:, :4], columns=NAMES).assign(**{DOLLAR_NAME: BY})
# Every number has moved, and the one category is new.
DRIFTED_TABLE = (TABLE[NAMES] + 1).assign(**{DOLLAR_NAME: HOSTILE_NAME[::-1]})
TIME = np.datetime64("2025-01-01") + np.arange(ROWS) * 120 // ROWS
SCORES = dict(zip([*TWIN_NAMES, f"_{HOSTILE_NAME}"], [P, P / 2, P[::-1]], strict=True))


@cache
def classifier():
    return ro.DownsampledClassifier(ro.Logistic(), keep=0.3, random_state=0).fit(TABLE, LABELS)


@cache
def regressor():
    return ro.DownsampledRegressor(ro.Poisson(), keep=0.3, random_state=0).fit(TABLE, COUNTS)


def study(y, learner, **options):
    return ro.study(X, y, learner, keep=0.3, by=BY, random_state=0, **options)


def sweep(y, learner):
    return ro.sweep(X, y, learner, keep=[0.1, 0.3], repeats=1, random_state=0)


def backtest(y, learner):
    return ro.backtest(X, y, learner, time=TIME, start="2025-03-01", random_state=0)


def report(model, y):
    return ro.model_report(model, TABLE, y, by=BY, purpose=HOSTILE_NAME)


def challenge(model, learner, y):
    challenger = learner.fit(TABLE[TWIN_NAMES], y)
    return ro.compare_models({TWIN_NAMES[0]: model, HOSTILE_NAME: challenger}, TABLE, y)


RESULTS = {
    "study": lambda: study(LABELS, ro.Logistic(), threshold=[0.15]),
    "study of counts": lambda: study(COUNTS, ro.Poisson()),
    "sweep": lambda: sweep(LABELS, ro.Logistic()),
    "sweep of counts": lambda: sweep(COUNTS, ro.Poisson()),
    "evaluation": lambda: ro.evaluate(
        LABELS, ro.uncorrect(P, 0.1), trained_keep_rate=0.1, threshold="f1", by=BY
    ),
    "evaluation of counts": lambda: ro.evaluate_counts(COUNTS, 2 * P, by=BY),
    "comparison": lambda: ro.compare(LABELS, SCORES, by=BY, threshold=0.1),
    "comparison of counts": lambda: ro.evaluate_counts(COUNTS, SCORES, by=BY),
    "challenge": lambda: challenge(
        classifier(), ro.DownsampledClassifier(ro.Logistic(), keep=0.3, random_state=0), LABELS
    ),
    "challenge of counts": lambda: challenge(regressor(), ro.Poisson(), COUNTS),
    "model": lambda: report(classifier(), LABELS),
    "model of counts": lambda: report(regressor(), COUNTS),
    "monitoring": lambda: ro.monitor(classifier(), DRIFTED_TABLE, LABELS, time=TIME),
    "monitoring of counts": lambda: ro.monitor(regressor(), DRIFTED_TABLE, COUNTS, time=TIME),
    "backtest": lambda: backtest(LABELS, ro.Logistic()),
    "backtest of counts": lambda: backtest(COUNTS, ro.Poisson()),
}


@cache
def result_of(kind):
    return RESULTS[kind]()


@cache
def page_of(kind):
    return render(result_of(kind), {"data": TWIN_NAMES[0], "target": HOSTILE_NAME})


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    need(path, "chromium is not on the PATH")
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=offline)


@pytest.fixture
def tab(browser):
    with browser.new_page() as tab:
        yield tab


def open_page(tab, kind):
    """Load the page from a file, as its reader does, and return its address."""
    path = Path("page.html").resolve()
    path.write_text(page_of(kind).html, encoding="utf-8")
    tab.goto(path.as_uri())
    return path.as_uri()


def add_checks(tab):
    tab.evaluate(Path(__file__).with_name("page_checks.js").read_text(encoding="utf-8"))


def faults_at(tab, width):
    """Return the numbers that a reader could not read in a window of this width."""
    tab.set_viewport_size({"width": width, "height": 800})
    tab.set_viewport_size({"width": width, "height": tab.evaluate("document.body.scrollHeight")})
    return tab.evaluate("checks.numbers()")


def texts_in(svg):
    return {element.text for element in ET.fromstring(svg).iter()}


@pytest.mark.parametrize("kind", RESULTS)
def test_a_page_is_legible_on_a_phone_in_the_dark_and_on_paper(tab, kind):
    complaints, requested = [], []
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, lambda complaint: complaints.append(complaint))
    tab.on("request", lambda request: requested.append(request.url))
    address = open_page(tab, kind)
    add_checks(tab)
    faults = {"figures": tab.evaluate("checks.figures()")}

    tab.emulate_media(media="print", color_scheme="dark")
    faults["paper"] = faults_at(tab, A4_WIDTH) + tab.evaluate("checks.contrast()")
    assert tab.evaluate("checks.paper()") == WHITE
    assert tab.evaluate("getComputedStyle(document.images[0]).filter") == "none"
    assert not tab.is_visible("#slider")

    tab.emulate_media(media="screen", color_scheme="dark")
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    faults["desktop"] = faults_at(tab, DESKTOP_WIDTH)
    faults["phone"] = faults_at(tab, PHONE_WIDTH) + tab.evaluate("checks.contrast()")
    assert max(tab.evaluate("checks.paper()")) < 50
    assert {place: found[:8] for place, found in faults.items() if found} == {}

    # An image that could not be decoded has a natural width of 0.
    sizes = tab.evaluate("[...document.images].map(i => Math.min(i.naturalWidth, i.width))")
    assert min(sizes) > 300
    assert tab.evaluate("[...document.images].every(image => image.alt)")
    assert HOSTILE_NAME in tab.inner_text("header")
    assert "<script>alert" not in page_of(kind).html
    assert complaints == []
    assert [url for url in requested if not url.startswith("data:")] == [address]


def test_the_checks_notice_what_a_reader_could_not_read(tab):
    open_page(tab, "sweep")
    add_checks(tab)
    styles = {
        "is hidden": "td span { display: none }",
        "is cut off": "td span { margin-left: 400px }",
        "is covered": "footer { position: fixed; inset: 0; margin: 0 }",
    }
    for fault, css in styles.items():
        style = tab.add_style_tag(content=css)
        assert fault in " ".join(faults_at(tab, PHONE_WIDTH))
        style.evaluate("style => style.remove()")
    tab.add_style_tag(content="td { color: #aaa }")
    assert tab.evaluate("checks.contrast()")


def test_a_figure_in_dark_mode_is_light_on_the_pages_own_dark(tab):
    tab.emulate_media(color_scheme="dark")
    open_page(tab, "sweep")
    add_checks(tab)
    picture = Image.open(io.BytesIO(tab.locator("img").first.screenshot())).convert("RGB")
    pixels = np.asarray(picture).reshape(-1, 3)
    ground, lightest = np.median(pixels, axis=0), pixels[pixels.sum(axis=1).argmax()]
    assert ground == pytest.approx(tab.evaluate("checks.paper()"), abs=2)
    assert tab.evaluate(f"checks.contrastOf({ground.tolist()}, {lightest.tolist()})") > 7


def test_a_stacked_table_names_each_cells_column(tab):
    tab.set_viewport_size({"width": PHONE_WIDTH, "height": 800})
    open_page(tab, "comparison")
    cells = tab.locator("tbody tr").first.locator("td")
    titles = cells.evaluate_all("cells => cells.map(c => getComputedStyle(c, '::before').content)")
    assert [title[1:-1].replace('\\"', '"') for title in titles] == list(SCORES)


def test_the_slider_starts_at_the_decision_and_moves_by_keyboard(tab):
    result = result_of("evaluation")
    open_page(tab, "evaluation")
    assert tab.inner_text("[data-show=tp]") == f"{result.decision.tp:.0f}"
    threshold, sampled = re.findall(r"[\d.]+", tab.inner_text("output"))
    assert f"a threshold of {threshold} ({sampled} on the scale" in tab.inner_text(".opening")

    slider = tab.locator("input[type=range]")
    slider.press("Home")
    assert tab.inner_text("[data-show=fn]") == "0"
    assert tab.inner_text("[data-show=recall]") == "1.000"
    announced = slider.get_attribute("aria-valuetext")
    assert announced.startswith(tab.inner_text("output"))
    assert announced.endswith("recall 1.000")
    assert slider.evaluate("slider => getComputedStyle(slider).outlineStyle") == "solid"


def test_the_page_reads_without_javascript(browser):
    with browser.new_page(java_script_enabled=False) as tab:
        open_page(tab, "study")
        text = tab.inner_text("main")
        for phrase in ("What to use", "Events caught", "At 0.15"):
            assert phrase in text
        assert not tab.is_visible("#slider")


def test_a_comparisons_page_keeps_hostile_names_as_text():
    page = page_of("comparison")
    assert "<script>alert" not in page.html
    assert f"_{HOSTILE_NAME}" in texts_in(page.figures["lift.svg"])
    assert all(SAFE_FILE_NAME.fullmatch(name) for name in page.figures)


def test_a_models_page_keeps_hostile_names_as_text():
    page = page_of("model")
    assert "<script>alert" not in page.html
    assert page.html.count("&lt;script&gt;alert") > 5
    assert DOLLAR_NAME in texts_in(page.figures["importances.svg"])
    assert all(SAFE_FILE_NAME.fullmatch(name) for name in page.figures)


def test_a_monitoring_page_keeps_hostile_names_as_text():
    page = page_of("monitoring")
    assert "<script>alert" not in page.html
    # The new category is the hostile name backwards.
    assert ">tpircs<" not in page.html
    assert DOLLAR_NAME in set().union(*map(texts_in, page.figures.values()))


@pytest.mark.parametrize("p", [[0.5] * 4, [0, 0, 1, 1], [0] * 4, [1] * 4], ids=str)
def test_degenerate_scores_still_give_a_page(p):
    path = ro.evaluate([0, 0, 1, 1], p).to_html("page.html")
    assert "<img" in Path(path).read_text(encoding="utf-8")


@pytest.mark.usefixtures("blank_figures")
def test_segments_are_named_by_their_column():
    _, y, p = simulate(5000, 0)
    by = pd.Series(np.where(p > 0.01, "high", "low"), name="band")
    assert "<h2>By band</h2>" in render(ro.evaluate(y, p, by=by)).html


@pytest.mark.usefixtures("blank_figures")
def test_a_warning_shows_a_command_as_code():
    _, y, p = simulate(20_000, 0)
    html = render(ro.evaluate(y, ro.uncorrect(p, 0.1))).html
    assert "<code>rareodds calibrate</code>" in html
    assert "`rareodds" not in html
