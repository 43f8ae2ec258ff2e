"""The manual's examples run as written, in order, in a folder that holds the demo's output."""

import json
import re
import shlex
import shutil
from http.client import HTTPConnection
from pathlib import Path
from wsgiref.simple_server import make_server

import pytest
import typer.main

import rareodds as ro
from rareodds.cli._commands import app

from helpers import ROOT, run

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# Blocks marked sh or python are run. Those marked console or text need what a test doesn't have.
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert "Simulated data" in run("demo", "--out", folder).out
    return folder


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(text_of(p))], ids=lambda p: p.name
)
@pytest.mark.usefixtures("blank_figures")
def test_the_examples_run(page, demo, request):
    shutil.copytree(demo, "rareodds-demo")
    names = {"spark": request.getfixturevalue("spark")} if page.stem == "spark" else {}
    for language, code in EXAMPLE.findall(text_of(page)):
        if language == "python":
            # Spark's JVM outlives this test, and has a working folder of its own.
            code = code.replace('spark.read.csv("', f'spark.read.csv("{Path.cwd().as_posix()}/')
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                assert words[0] == "rareodds"
                run(*words[1:])
    if "app" in names:
        assert_it_serves(names, re.search(r"-d '(.*?)'", text_of(page), re.DOTALL)[1])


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


def test_the_demo_calls_its_data_simulated(demo):
    assert "simulated payments" in text_of(demo / "report.html")


def test_the_demos_later_month_shows_what_the_readme_says(demo):
    found = run(
        "monitor", demo / "model.rareodds", demo / "april.csv", "--target", "is_fraud", "--json"
    ).json
    assert [finding["code"] for finding in found["findings"]] == [
        "base_rate_moved",
        "labels_pending",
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
    each = typer.main.get_command(app).commands.values()
    flags = {flag for command in each for p in command.params for flag in p.opts if flag[0] == "-"}
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", commands)] == []
