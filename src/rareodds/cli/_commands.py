"""The list of commands, and their exit codes. Each imports its work late, so help stays quick."""

import errno
import functools
import inspect
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Annotated, Any

import typer

import rareodds
from rareodds._core.errors import InputError
from rareodds.cli._calibrate import calibrate
from rareodds.cli._console import note, say
from rareodds.cli._correct import correct
from rareodds.cli._demo import demo
from rareodds.cli._evaluate import evaluate
from rareodds.cli._export import export
from rareodds.cli._fit import fit
from rareodds.cli._info import info
from rareodds.cli._monitor import monitor
from rareodds.cli._predict import predict
from rareodds.cli._recalibrate import recalibrate
from rareodds.cli._report import report
from rareodds.cli._sample import sample
from rareodds.cli._study import study
from rareodds.cli._sweep import sweep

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


# In the order in which the help lists them.
_TRAINING, _JUDGING = (
    (demo, study, sweep, sample, fit),
    (evaluate, correct, calibrate, info, report),
)
for _work in (*_TRAINING, *_JUDGING, predict, export, monitor, recalibrate):
    command(_work)
