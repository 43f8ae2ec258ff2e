"""The public surface is a promise. Lines may be added to surface.txt, but never changed.

A line pins a Python name or parameter, a command's flag, or a key of a command's JSON:

    rareodds.MaxF(beta = 1.0), position 0
    command fit --keep
    json fit .held_out.roc_auc
"""

import ast
import dataclasses
import inspect
import re
import subprocess
import sys

import pandas as pd
import typer.main

import rareodds as ro
from rareodds.cli._app import application

from helpers import ROOT, need_spark, run, simulate_policies

PINNED = set((ROOT / "tests" / "surface.txt").read_text().splitlines())
PUBLIC_METHODS = ("add", "fit", "predict", "predict_proba", "to_dict", "to_html", "to_sql")
PUBLIC_PROPERTIES = {"Backtest": ("probabilities", "rates")}
# The keys under these are the names of models or columns, for which a line has a star.
KEYED_BY_NAME = (
    ".variants",
    ".models",
    "fit .columns",
    "monitor .features",
    ".psi",
    ".missing_ids",
    ".subgroups",
    ".subgroups.*",
    ".challengers",
    ".overlaps",
    "drift.features",
)
# Deeper keys are those of evaluations inside other results, which the lines of evaluate pin.
MAX_KEY_DEPTH = 3


def pinned(*prefixes):
    return {line for line in PINNED if line.startswith(prefixes)}


def signature_lines(name, function):
    yield name
    parameters = inspect.signature(function).parameters.values()
    parameters = [parameter for parameter in parameters if parameter.name != "self"]
    for position, parameter in enumerate(parameters):
        is_positional = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        place = f"position {position}" if is_positional else "keyword"
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"{name}({parameter.name}{default}), {place}"


def python_lines(module):
    for name in module.__all__:
        thing = getattr(module, name)
        full_name = f"{module.__name__}.{name}"
        is_result = dataclasses.is_dataclass(thing) and hasattr(thing, "to_dict")
        if is_result:
            # Users read a result's fields, and never call its constructor.
            for field in dataclasses.fields(thing):
                if not field.name.startswith("_"):
                    yield f"{full_name}.{field.name}"
            yield from (f"{full_name}.{each}" for each in PUBLIC_PROPERTIES.get(name, ()))
        else:
            yield from signature_lines(full_name, thing)
        for method in PUBLIC_METHODS:
            if hasattr(thing, method):
                yield from signature_lines(f"{full_name}.{method}", getattr(thing, method))


def flag_lines():
    for name, command in typer.main.get_command(application()).commands.items():
        for parameter in command.params:
            for flag in parameter.opts + parameter.secondary_opts:
                yield f"command {name} {flag}"


def key_lines(value, path):
    """Yield the path of every key in a JSON value."""
    if isinstance(value, list):
        for item in value:
            yield from key_lines(item, path)
    elif isinstance(value, dict) and path.count(".") < MAX_KEY_DEPTH:
        for key, item in value.items():
            item_path = f"{path}.*" if path.endswith(KEYED_BY_NAME) else f"{path}.{key}"
            yield item_path
            yield from key_lines(item, item_path)


def json_lines(payments):
    tables = {"DATA": payments / "payments.parquet", "SCORES": payments / "scores.csv"}
    X, claims, _ = simulate_policies(4000, 0, level=5)
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(X.index // 40, "D")
    X.assign(claims=claims, start=days).to_parquet("policies.parquet")
    counting = "policies.parquet --target claims --exposure years --model poisson"
    learning = "DATA --target is_fraud --id payment_id --param n_estimators=5"
    scores = "SCORES --target is_fraud --score old_score"
    commands = {
        "study": f"study {learning} --by channel --threshold 0.1",
        "sweep": f"sweep {learning} --keep 0.3 --repeats 1 --tolerance 9",
        "backtest": f"backtest {learning} --time paid_at",
        "history": "history DATA --by channel --time paid_at --out h.parquet",
        "evaluate": f"evaluate {scores} --time paid_at --alerts 9 --top 9 --per day",
        "compare": f"evaluate {scores} --score true_probability",
        "sample": "sample DATA --target is_fraud --keep 0.1 --out s.csv",
        "fit": f"fit {learning} --out m",
        "info": "info m",
        "report": "report m DATA",
        "compare-models": "compare m m DATA",
        "predict": "predict m DATA --out p.parquet",
        "monitor": "monitor m DATA --target is_fraud --time paid_at",
        "recalibrate": "recalibrate m DATA --force --out m2",
        "calibrate": f"calibrate {scores} --out c",
        "correct": "correct SCORES --score old_score --trained-keep-rate 0.1 --out p.parquet",
        "count-study": f"study {counting} --keep 0.3",
        "count-sweep": f"sweep {counting} --keep 0.3 --repeats 1 --tolerance 9",
        "count-backtest": f"backtest {counting} --time start",
        "count-fit": f"fit {counting} --time start --out r",
        "count-info": "info r",
        "count-report": "report r policies.parquet",
        "count-predict": "predict r policies.parquet --out rates.parquet",
        "count-evaluate": "evaluate rates.parquet --target claims --exposure years --by zone",
        "count-monitor": "monitor r policies.parquet --per month",
        "count-recalibrate": "recalibrate r policies.parquet --force --out r2",
    }
    for name, command in commands.items():
        arguments = [tables.get(word, word) for word in command.split()]
        yield from key_lines(run(*arguments, "--json").json, f"json {name} ")


def test_names_signatures_and_flags_are_the_pinned_ones():
    actual = {*python_lines(ro), *python_lines(ro.plots), *flag_lines()}
    assert actual == pinned("rareodds.", "command ") - pinned("rareodds.spark.")


def test_sparks_signatures_are_the_pinned_ones():
    need_spark()
    assert set(python_lines(ro.spark)) == pinned("rareodds.spark.")


def test_json_keys_are_the_pinned_ones(payments, blank_figures):
    assert set(json_lines(payments)) == pinned("json ")


def public_docstrings():
    for module in (ro, ro.plots):
        for name in module.__all__:
            thing = getattr(module, name)
            yield inspect.getdoc(thing)
            for method in PUBLIC_METHODS:
                if hasattr(thing, method):
                    yield inspect.getdoc(getattr(thing, method)) or ""
    # Spark's are read from the source, so that this needs no PySpark.
    for path in (ROOT / "src" / "rareodds" / "spark").rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.FunctionDef) and f"rareodds.spark.{node.name}" in PINNED:
                yield ast.get_docstring(node) or ""


def documented_words():
    """Return the words that are set as code, or that head an entry of a docstring.

    A word in prose doesn't count, or a key such as "test" would pass for documented by chance.
    """
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    mentions = []
    for page in pages:
        mentions += re.findall(r"```.*?```|`[^`]+`", page.read_text(encoding="utf-8"), re.DOTALL)
    for docstring in public_docstrings():
        mentions += re.findall(r"`[^`]+`", docstring.replace("``", "`"))
        mentions += re.findall(r"^\**(\w+(?:, \w+)*)(?: : .*)?$", docstring, re.MULTILINE)
    return set(re.findall(r"[\w-]+", " ".join(mentions)))


def pinned_word(line):
    """Return the name, parameter, flag or key that a line pins, as the manual would spell it."""
    if line.startswith("command "):
        flag = line.split()[-1]
        return flag if flag.startswith("-") else flag.upper()
    if parameter := re.search(r"\((\w+)", line):
        return parameter[1]
    return line.rpartition(".")[2]


def test_all_that_is_pinned_is_documented():
    documented = documented_words() | {"*"}
    assert sorted(line for line in PINNED if pinned_word(line) not in documented) == []


def test_the_library_loads_no_plotting_database_or_cluster_code():
    heavy = "{'matplotlib', 'duckdb', 'pyspark'}"
    code = f"import sys; from rareodds import *; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
