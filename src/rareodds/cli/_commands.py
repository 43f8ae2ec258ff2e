"""The commands and their arguments. Each imports its work late, so that help stays quick."""

import errno
import functools
import inspect
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import rareodds
from rareodds._core.errors import InputError
from rareodds.cli import _flags as f
from rareodds.cli._console import note, say, say_sql
from rareodds.cli._flags import Deciding, Learning, Outcome, Reading, Testing

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def command(work: Callable[..., None]) -> Callable[..., None]:
    """Register a command. A parameter that is a dataclass stands for the flags that it holds."""
    own = inspect.signature(work).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(work)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in members[name]})
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            _with_plain_errors(lambda: work(**given))

    flat = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in own.items()
        for each in members.get(name, {name: parameter}).values()
    ]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return app.command()(run)


def _with_plain_errors(work: Callable[[], None]) -> None:
    try:
        work()
    except InputError as error:
        note(f"error: {error.for_command_line}")
        raise typer.Exit(2) from None
    except BrokenPipeError:
        # The reader, such as head, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(141) from None
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some space." if full else "Check the path and its permissions."
        note(f"error: {error}. {fix} No earlier output was changed.")
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        note("Interrupted. No earlier output was changed.")
        raise typer.Exit(130) from None


def _print_version(asked: bool) -> None:
    if asked:
        say(f"rareodds {rareodds.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Train on a fraction of the negatives. Keep the true odds."""


@command
def demo(out: f.Folder = Path("rareodds-demo"), seed: f.Seed = 0, json: f.Json = False) -> None:
    """Run a study on simulated payments, and leave the table to try the other commands on."""
    from rareodds.cli import _demo

    _demo.run(out, seed, json)


@command
def study(
    data: f.Data,
    outcome: Outcome,
    learning: Learning,
    testing: Testing,
    deciding: Deciding,
    reading: Reading,
    keep: f.Keep = None,
    ratio: f.Ratio = None,
    calibration: f.Calibration = "auto",
    by: f.By = None,
    out: f.Folder = Path("rareodds-study"),
    json: f.Json = False,
) -> None:
    """Train on all rows and on samples, and report what sampling saves and costs."""
    from rareodds.cli._loading import Request
    from rareodds.cli._studies import run_study

    request = Request(data, outcome, learning, testing, reading, out, json)
    run_study(request, deciding, by, keep=keep, ratio=ratio, calibration=calibration)


@command
def sweep(
    data: f.Data,
    outcome: Outcome,
    learning: Learning,
    testing: Testing,
    reading: Reading,
    keep: f.Keeps = None,
    tolerance: f.Tolerance = 0.02,
    repeats: f.Repeats = 3,
    out: f.Folder = Path("rareodds-sweep"),
    json: f.Json = False,
) -> None:
    """Find out how many of the negatives can be dropped."""
    from rareodds.cli._loading import Request
    from rareodds.cli._studies import run_sweep

    run_sweep(
        Request(data, outcome, learning, testing, reading, out, json), keep, tolerance, repeats
    )


@command
def sample(
    target: f.Target,
    keep: f.KeepSpec,
    reading: Reading,
    data: f.MaybeData = None,
    out: f.MaybeOutTable = None,
    positive: f.Positive = None,
    skip_unlabelled: f.SkipUnlabelled = False,
    keep_rate: f.KeepRate = None,
    id: f.Id = None,
    seed: f.Seed = 0,
    dialect: f.MaybeDialect = None,
    table: f.MaybeTableName = None,
    excel: f.Excel = False,
    json: f.Json = False,
) -> None:
    """Write every positive and a share of the negatives, or print the SQL that draws them."""
    from rareodds.cli._sampling import Draw, print_query, run_sample

    draw = Draw(Outcome(target, positive, skip_unlabelled, keep_rate), keep, id, seed)
    if data and out and not (dialect or table):
        run_sample(data, reading, draw, out, excel, json)
    elif dialect and table and not (data or out):
        print_query(draw, dialect, table)
    else:
        raise InputError(
            "sample either writes a file or prints a query.",
            "Give DATA and --out, or else --dialect and --table.",
        )


@command
def fit(
    data: f.Data,
    outcome: Outcome,
    out: f.OutModel,
    learning: Learning,
    deciding: Deciding,
    reading: Reading,
    keep: f.Keep = None,
    ratio: f.Ratio = None,
    sampling: f.Sampling = "auto",
    calibration: f.Calibration = "auto",
    json: f.Json = False,
) -> None:
    """Sample, train, calibrate and choose the threshold, without loading the table."""
    from rareodds.cli._fitting import run_fit

    options = {"keep": keep, "ratio": ratio, "sampling": sampling, "calibration": calibration}
    run_fit(data, reading, outcome, learning, deciding, options, out, json)


@command
def predict(
    model: f.ModelFile,
    data: f.Data,
    out: f.OutTable,
    reading: Reading,
    columns: f.Columns = None,
    score: f.MaybeScore = None,
    trained_keep_rate: f.MaybeTrainedRate = None,
    excel: f.Excel = False,
    json: f.Json = False,
) -> None:
    """Add probability and flagged to every row."""
    from rareodds.cli._scoring import Copying, run_predict

    run_predict(model, Copying(data, reading, out, columns, excel, json), score, trained_keep_rate)


@command
def evaluate(
    data: f.Data,
    outcome: Outcome,
    score: f.Scores,
    deciding: Deciding,
    reading: Reading,
    trained_keep_rate: f.TrainedRates = None,
    scale: f.Scale = "probability",
    by: f.By = None,
    out: f.Folder = Path("rareodds-evaluate"),
    json: f.Json = False,
) -> None:
    """Judge any model's scores as they would do in the population, or compare several."""
    from rareodds.cli._judging import Scores, run_evaluate

    scores = Scores(data, reading, outcome, deciding, score, trained_keep_rate or [], scale)
    run_evaluate(scores, by, out, json)


@command
def correct(
    data: f.Data,
    score: f.Score,
    trained_keep_rate: f.TrainedRate,
    out: f.OutTable,
    reading: Reading,
    scale: f.Scale = "probability",
    columns: f.Columns = None,
    excel: f.Excel = False,
    json: f.Json = False,
) -> None:
    """Add probability: the score moved to the population's scale by the formula."""
    from rareodds.cli._scoring import Copying, run_correct

    run_correct(Copying(data, reading, out, columns, excel, json), score, trained_keep_rate, scale)


@command
def calibrate(
    data: f.Data,
    outcome: Outcome,
    score: f.Score,
    out: f.OutModel,
    deciding: Deciding,
    reading: Reading,
    trained_keep_rate: f.MaybeTrainedRate = None,
    scale: f.Scale = "probability",
    calibration: f.Calibration = "auto",
    json: f.Json = False,
) -> None:
    """Fit a curve and a threshold to any model's scores, for predict to apply."""
    from rareodds.cli._judging import Scores, run_calibrate

    rates = [trained_keep_rate] if trained_keep_rate else []
    run_calibrate(
        Scores(data, reading, outcome, deciding, [score], rates, scale), calibration, out, json
    )


@command
def info(model: f.ModelFile, json: f.Json = False) -> None:
    """Describe a model file."""
    from rareodds.cli._describing import run_info

    run_info(model, json)


@command
def export(
    model: f.ModelFile,
    dialect: f.Dialect,
    table: f.TableName,
    score: f.MaybeScore = None,
    trained_keep_rate: f.MaybeTrainedRate = None,
) -> None:
    """Print one SQL query that adds probability and flagged to a table."""
    options: dict[str, Any] = {"score": score, "trained_keep_rate": trained_keep_rate}
    say_sql(rareodds.to_sql(rareodds.load(model), dialect=dialect, table=table, **options))
