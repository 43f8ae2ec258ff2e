"""The public surface is a promise. Lines may be added to surface.txt, but never changed."""

import dataclasses
import inspect
import subprocess
import sys
from pathlib import Path

import typer.main

import rareodds as ro
from rareodds.cli._commands import app

from helpers import need_spark, run

PINNED = set((Path(__file__).parent / "surface.txt").read_text().splitlines())


def parameters(name, function):
    own = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    yield name
    for at, parameter in enumerate(own):
        place = "keyword" if parameter.kind > parameter.POSITIONAL_OR_KEYWORD else f"position {at}"
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"{name}({parameter.name}{default}), {place}"


def names_of(module):
    for name in module.__all__:
        thing, full = getattr(module, name), f"{module.__name__}.{name}"
        if dataclasses.is_dataclass(thing) and hasattr(thing, "to_dict"):
            yield from (f"{full}.{f.name}" for f in dataclasses.fields(thing) if f.name[0] != "_")
        else:
            yield from parameters(full, thing)
        for method in ("fit", "predict", "predict_proba", "to_dict", "to_html"):
            if hasattr(thing, method):
                yield from parameters(f"{full}.{method}", getattr(thing, method))


def flags():
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            yield from (
                f"command {name} {flag}" for flag in parameter.opts + parameter.secondary_opts
            )


def keys(value, path):
    """Every path of keys, with a star for the names of models and columns."""
    if isinstance(value, dict):
        for key, item in value.items():
            name = (
                "*"
                if path.endswith(
                    (".variants", ".models", "fit .columns", "monitor .features", ".psi")
                )
                else key
            )
            yield f"{path}.{name}"
            yield from keys(item, f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from keys(item, path)


def json_keys(payments):
    data, scores, label = (
        payments / "payments.parquet",
        payments / "scores.csv",
        ("--target", "is_fraud"),
    )
    quick, old = (
        (*label, "--id", "payment_id", "--param", "n_estimators=5"),
        ("--score", "old_score"),
    )
    commands = {
        "study": ("study", data, *quick, "--by", "channel", "--threshold", 0.1),
        "sweep": ("sweep", data, *quick, "--keep", 0.3, "--repeats", 1, "--tolerance", 9),
        "evaluate": (
            "evaluate",
            scores,
            *label,
            *old,
            "--time",
            "paid_at",
            "--alerts",
            9,
            "--per",
            "day",
        ),
        "compare": ("evaluate", scores, *label, *old, "--score", "true_probability"),
        "sample": ("sample", data, *label, "--keep", 0.1, "--out", "s.csv"),
        "fit": ("fit", data, *quick, "--out", "m"),
        "info": ("info", "m"),
        "report": ("report", "m", data),
        "predict": ("predict", "m", data, "--out", "p.parquet"),
        "monitor": ("monitor", "m", data, *label, "--time", "paid_at"),
        "recalibrate": ("recalibrate", "m", data, "--out", "m2"),
        "calibrate": ("calibrate", scores, *label, *old, "--out", "c"),
        "correct": ("correct", scores, *old, "--trained-keep-rate", 0.1, "--out", "p.parquet"),
    }
    for name, command in commands.items():
        found = keys(run(*command, "--json").json, f"json {name} ")
        # Evaluations inside other results have the keys that evaluate's own line pins.
        yield from (line for line in found if line.count(".") <= 3)


def pinned(*starts):
    return {line for line in PINNED if line.startswith(starts)}


def test_names_signatures_and_flags_are_the_pinned_ones():
    actual = {*names_of(ro), *names_of(ro.plots), *flags()}
    assert actual == pinned("rareodds.", "command ") - pinned("rareodds.spark.")


def test_sparks_signatures_are_the_pinned_ones():
    need_spark()
    assert set(names_of(ro.spark)) == pinned("rareodds.spark.")


def test_json_keys_are_the_pinned_ones(payments, blank_figures):
    assert set(json_keys(payments)) == pinned("json ")


def test_the_library_loads_no_plotting_database_or_cluster_code():
    heavy = "{'matplotlib', 'duckdb', 'pyspark'}"
    code = f"import sys; from rareodds import *; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
