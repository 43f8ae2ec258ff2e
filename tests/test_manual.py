"""The manual's examples run as written, and the tutorial shows what its examples print."""

import io
import json
import os
import re
import shlex
import shutil
import sys
import textwrap
from contextlib import redirect_stdout
from functools import wraps
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from wsgiref.simple_server import make_server

import pytest
import typer.main

import rareodds as ro
import rareodds._report.pages
from rareodds.cli._app import application

from helpers import ROOT, Run, assert_manual_has, run

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
TUTORIAL = ROOT / "docs" / "tutorial.md"
SPARK_PAGE = ROOT / "docs" / "spark.md"
# MLflow is optional, so tests/export/test_mlflow.py runs this page.
MLFLOW_PAGE = ROOT / "docs" / "mlflow.md"
# The folder in which the examples look for the demo's tables.
DEMO = "rareodds-demo"
# Blocks marked sh or python are run. Those marked console or text need what a test doesn't have.
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# The tutorial also has blocks of output. "text output" is what the example above it prints,
# "text findings" is that example's findings, and "text demo" is what `rareodds demo` prints.
EXAMPLE_OR_OUTPUT = re.compile(r"^```(sh|python|text \w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?)")
# In a study's table, the seconds are the only cells that have one decimal.
SECONDS = re.compile(r"(?<=  )\d+\.\d(?=  )")
# Only the tutorial shows its output. The other pages run as well on every twentieth row, which
# leaves over a hundred frauds.
ROW_STEP = 20
MAX_PICTURE_BYTES = 100_000


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def demo_run(tmp_path_factory):
    """The folder that `rareodds demo` writes, and what the command prints."""
    parent = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(parent)
        # As `blank_figures` does, which a fixture of a whole module can't use.
        patch.setattr("rareodds._report.pages.as_svg", lambda *_, **__: "<svg></svg>")
        return parent / DEMO, run("demo")


@pytest.fixture(scope="module")
def demo(demo_run):
    return demo_run[0]


@pytest.fixture(scope="module")
def small_demo(demo, tmp_path_factory):
    """The demo's model, and a part of each of its tables."""
    folder = tmp_path_factory.mktemp("small_demo")
    shutil.copy(demo / "model.rareodds", folder)
    for name in (table.name for table in demo.glob("*.csv")):
        header, *rows = (demo / name).read_bytes().splitlines(keepends=True)
        (folder / name).write_bytes(header + b"".join(rows[::ROW_STEP]))
    return folder


@pytest.fixture
def pages_without_figures(blank_figures, monkeypatch):
    """Pages don't even build their figures. An example that calls `rareodds.plots` still draws.

    The demo and the tutorial build each kind of page's figures from the same tables, except for a
    sweep's and a comparison's, which the tests of the pages draw.
    """

    def drawing_nothing(plot):
        return wraps(plot)(lambda *_, **__: None)

    plots = {name: drawing_nothing(getattr(ro.plots, name)) for name in ro.plots.__all__}
    for name, module in list(sys.modules.items()):
        if name.startswith("rareodds._report.") and hasattr(module, "plots"):
            monkeypatch.setattr(module, "plots", SimpleNamespace(**plots))


def run_example(language, code, names):
    """Run one block, and return what it prints. Python blocks share the variables in `names`."""
    if language == "python":
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, "<example>", "exec"), names)
        return Run(0, printed.getvalue(), "")
    runs = []
    for line in code.replace("\\\n", " ").splitlines():
        if words := shlex.split(line, comments=True):
            assert words[0] == "rareodds"
            runs.append(run(*words[1:]))
    return Run(0, "".join(ran.out for ran in runs), "".join(ran.err for ran in runs))


@pytest.mark.parametrize(
    "page",
    [
        p
        for p in PAGES
        if EXAMPLE.search(text_of(p)) and p not in (TUTORIAL, SPARK_PAGE, MLFLOW_PAGE)
    ],
    ids=lambda p: p.name,
)
@pytest.mark.usefixtures("pages_without_figures")
def test_the_examples_run(page, small_demo):
    shutil.copytree(small_demo, DEMO)
    names = {}
    for language, code in EXAMPLE.findall(text_of(page)):
        run_example(language, code, names)
    if "app" in names:
        assert_it_serves(names, re.search(r"-d '(.*?)'", text_of(page), re.DOTALL)[1])


def test_the_spark_examples_run(spark, payments):
    # This runs in Spark's worker, which has no demo. The page needs only a table of payments.
    names = {"spark": spark}
    for language, code in EXAMPLE.findall(text_of(SPARK_PAGE)):
        run_example(language, code.replace(f'"{DEMO}/', f'"{payments.as_posix()}/'), names)


def assert_it_serves(names, record):
    """The page's service answers the page's request as its model and its ONNX graph do."""
    with make_server("127.0.0.1", 0, names["app"]) as server:

        def post(body):
            connection = HTTPConnection(*server.server_address)
            connection.request("POST", "/", body)
            server.handle_request()
            with connection.getresponse() as response:
                return response.status, json.load(response)

        expected = {"probability": pytest.approx(names["probability"].item()), "flagged": True}
        assert post(record) == (200, expected)
        for bad, reason in (("{}", "paid_at"), ("[1]", "JSON object"), ("{", "Expecting")):
            status, answer = post(bad)
            assert status == 400 and reason in answer["error"]


@pytest.mark.usefixtures("blank_figures")
def test_the_tutorial_shows_what_its_examples_print_and_draw(demo_run):
    """With WRITE_DOCS=1, as in `make docs`, this writes the output and the pictures instead."""
    demo_folder, demo_printed = demo_run
    shutil.copytree(demo_folder, DEMO)
    writing = bool(os.environ.get("WRITE_DOCS"))
    names, latest = {}, None

    def brought_up_to_date(block):
        nonlocal latest
        kind, content = block.groups()
        if kind in ("sh", "python"):
            is_demo = content == "rareodds demo\n"
            latest = demo_printed if is_demo else run_example(kind, content, names)
            return block[0]
        printed = {
            "text output": latest.out,
            "text findings": findings_in(latest.err),
            "text demo": demo_printed.out,
        }[kind]
        assert printed.strip(), f"The example prints nothing for its block of {kind}."
        if not writing and is_same_output(content, printed):
            return block[0]
        lines = "\n".join(line.rstrip() for line in printed.splitlines())
        return f"```{kind}\n{lines}\n```"

    page = text_of(TUTORIAL)
    assert_manual_has(TUTORIAL, EXAMPLE_OR_OUTPUT.sub(brought_up_to_date, page))

    pictures = sorted(Path().glob("*.png"))
    assert [picture.name for picture in pictures] == sorted(re.findall(r"\(images/(.*?)\)", page))
    for picture in pictures:
        shown = TUTORIAL.parent / "images" / picture.name
        if writing:
            shutil.copy(picture, shown)
        assert shown.stat().st_size < MAX_PICTURE_BYTES


def findings_in(standard_error):
    """The findings among a command's messages, wrapped as a terminal would wrap them."""
    findings = re.findall(r"^(?:warning|info)\b.*", standard_error, re.MULTILINE)
    return "\n".join(textwrap.fill(finding, 100, break_on_hyphens=False) for finding in findings)


def is_same_output(shown, printed):
    """Whether two outputs have the same words and about the same numbers, their times aside."""
    shown_words, shown_numbers = words_and_numbers(shown)
    printed_words, printed_numbers = words_and_numbers(printed)
    return shown_words == printed_words and all(map(is_close, shown_numbers, printed_numbers))


def words_and_numbers(output):
    """An output's words, with a mark in place of each number, and those numbers."""
    output = SECONDS.sub("seconds", output).replace("\\", "/")
    return NUMBER.sub("#", output).split(), NUMBER.findall(output)


def is_close(shown, printed):
    """Whether two numbers differ by no more than another platform's rounding can explain."""
    last_digit = 10.0 ** -len(shown.partition(".")[2]) if "." in shown else 0
    expected = pytest.approx(float(shown.replace(",", "")), rel=0.1, abs=2 * last_digit)
    return float(printed.replace(",", "")) == expected


@pytest.mark.parametrize(
    ("printed", "is_same"),
    [
        ("informed  11,802   12.5  0.003 of 33.4%", True),
        ("recalibrated  11,771  0.6  0.002 of 33.2%", False),
        ("informed  23,542  0.6  0.002 of 33.2%", False),
        ("informed  11,771  0.6  0.002 of 66.4%", False),
        ("informed  11,771  0.6  0.002 of", False),
    ],
)
def test_the_tutorials_output_may_differ_only_in_times_and_last_digits(printed, is_same):
    assert is_same_output("informed  11,771  0.6  0.002 of 33.2%", printed) == is_same


def test_the_demo_calls_its_data_simulated(demo_run):
    demo, printed = demo_run
    assert "the simulated payments" in printed.out
    assert "simulated payments" in text_of(demo / "report.html")


@pytest.mark.usefixtures("pages_without_figures")
def test_the_demos_later_month_shows_what_the_readme_says(demo):
    result = run(
        "monitor", demo / "model.rareodds", demo / "april.csv", "--target", "is_fraud", "--json"
    ).json
    assert [finding["code"] for finding in result["findings"]] == [
        "base_rate_moved",
        "labels_pending",
        "roles_from_model",
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        ]


def test_the_reference_names_every_function_and_flag():
    api, commands = (text_of(Path(ROOT, "docs", name)) for name in ("api.md", "commands.md"))
    assert [name for name in [*ro.__all__, *ro.plots.__all__] if f"`{name}" not in api] == []
    flags = {
        flag
        for command in typer.main.get_command(application()).commands.values()
        for parameter in command.params
        for flag in parameter.opts
        if flag.startswith("-")
    }
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", commands)] == []
