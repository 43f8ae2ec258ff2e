"""The manual's examples run as written, in order, in a folder that holds the demo's output."""

import re
import shlex
import shutil
from pathlib import Path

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
            program, *arguments = shlex.split(line, comments=True)
            assert program == "rareodds"
            run(*arguments)


def test_the_demo_calls_its_data_simulated(demo):
    assert "simulated payments" in text_of(demo / "report.html")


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
