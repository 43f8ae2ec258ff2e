"""The Typer application: which commands there are, and how their errors become exit codes."""

import functools
import inspect
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import is_dataclass
from types import FrameType
from typing import Annotated, Any, NoReturn

import typer

import rareodds
from rareodds._files.writing.standard_output import StandardOutputError
from rareodds._support.errors import InputError
from rareodds._support.findings.python_warnings import without_python_warnings
from rareodds._support.temporary import OUT_OF_SPACE_ERRORS, TemporaryFolderError
from rareodds.cli._backtest import backtest
from rareodds.cli._calibrate import calibrate
from rareodds.cli._compare import compare
from rareodds.cli._console import print_note, print_result
from rareodds.cli._correct import correct
from rareodds.cli._demo import demo
from rareodds.cli._evaluate import evaluate
from rareodds.cli._export import export
from rareodds.cli._fit import fit
from rareodds.cli._history import history
from rareodds.cli._info import info
from rareodds.cli._monitor import monitor
from rareodds.cli._predict import predict
from rareodds.cli._recalibrate import recalibrate
from rareodds.cli._report import report
from rareodds.cli._sample import sample
from rareodds.cli._study import study
from rareodds.cli._sweep import sweep

# The help lists the commands in this order, which is that of a model's life.
_COMMANDS = (
    demo,
    history,
    study,
    sweep,
    backtest,
    sample,
    fit,
    evaluate,
    correct,
    calibrate,
    info,
    report,
    compare,
    predict,
    export,
    monitor,
    recalibrate,
)

# Typer exits with 2 for a mistake in the flags, so a mistake in the input does too.
_EXIT_CODE_OF_MISTAKES = 2
# By the shells' convention, a process that a signal ends exits with this plus the signal's number.
_EXIT_CODE_OF_SIGNALS = 128
_EXIT_CODE_OF_CLOSED_PIPE = 141

# The signals that have asked the command to stop.
_received_signals: list[int] = []


def application(arguments: Sequence[str] = ()) -> typer.Typer:
    """Return the application for these arguments.

    If they name a command it has only that one, since Typer takes a tenth of a second to prepare
    the flags of them all.
    """
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_before_any_command)
    named = [command for command in _COMMANDS if command.__name__ in arguments[:1]]
    for command in named or _COMMANDS:
        _register(app, command)
    return app


def _register(app: typer.Typer, command: Callable[..., None]) -> None:
    """Add a function to the application, as the command of the same name.

    A parameter whose type is a dataclass is a group of flags, with one flag for each field. Typer
    knows no such groups. So it is shown the single flags, and they are gathered again at the call.
    """
    groups: dict[str, Any] = {}
    flags: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flags.extend(inspect.signature(groups[name]).parameters.values())
        else:
            flags.append(parameter)

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        for name, group in groups.items():
            field_names = inspect.signature(group).parameters
            field_values = {field: arguments.pop(field) for field in field_names}
            arguments[name] = group(**field_values)
        with _plain_warnings(), plain_errors():
            command(**arguments)

    # Only among keyword-only parameters may a required one follow one that has a default.
    flags = [flag.replace(kind=inspect.Parameter.KEYWORD_ONLY) for flag in flags]
    run_command.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    run_command.__annotations__ = {flag.name: flag.annotation for flag in flags}
    app.command()(run_command)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Print each Python warning as one line, without the place in the code that raised it.

    A result's findings are printed with that result, so they raise no warning here.
    """
    with warnings.catch_warnings(), without_python_warnings():
        warnings.showwarning = lambda message, *_, **__: print_note(f"warning: {message}")
        yield


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn each error that is no fault of rareodds into a message and an exit code."""
    try:
        with _interrupts_restored():
            yield
    except TemporaryFolderError as error:
        _exit(_EXIT_CODE_OF_MISTAKES, f"error: {error} No earlier output was changed.")
    except InputError as error:
        _exit(_EXIT_CODE_OF_MISTAKES, f"error: {error.for_command_line}")
    except BrokenPipeError:
        # The next program in the pipe, such as head, has seen enough.
        _exit(_EXIT_CODE_OF_CLOSED_PIPE)
    except OSError as error:
        if error.errno in OUT_OF_SPACE_ERRORS:
            way_out = "Free some space."
        else:
            way_out = "Check the path and its permissions."
        if isinstance(error, StandardOutputError):
            message = f"error: Standard output is cut short: {error}. {way_out}"
        else:
            message = f"error: {error}. {way_out} No earlier output was changed."
        _exit(_EXIT_CODE_OF_MISTAKES, message)
    except KeyboardInterrupt:
        number = _received_signals[0] if _received_signals else signal.SIGINT
        cause = "" if number == signal.SIGINT else f" by {signal.Signals(number).name}"
        message = f"The command was interrupted{cause}. No earlier output was changed."
        _exit(_EXIT_CODE_OF_SIGNALS + number, message)


def interrupt(signal_number: int, frame: FrameType | None) -> NoReturn:
    """Stop as on Ctrl-C, by an exception, so that temporary and half-written files are removed."""
    _received_signals.append(signal_number)
    raise KeyboardInterrupt


@contextmanager
def _interrupts_restored() -> Iterator[None]:
    """After a signal, take any error for the interrupt. DuckDB and Numba turn it into their own."""
    try:
        yield
    except Exception:
        if _received_signals:
            raise KeyboardInterrupt from None
        raise


def _exit(code: int, message: str = "") -> NoReturn:
    """Print the reason and exit with this code, even if the reason goes to a full disk too."""
    if message:
        with suppress(OSError):
            print_note(message)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Python flushes again as it exits, which would fail unless the stream leads nowhere.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    raise SystemExit(code) from None


def _print_version(is_asked_for: bool) -> None:
    if is_asked_for:
        print_result(f"rareodds {rareodds.__version__}")
        raise typer.Exit


_VERSION_FLAG = typer.Option(
    "--version", help="Print the version and exit.", callback=_print_version, is_eager=True
)


# Typer shows this function's docstring at the top of `rareodds --help`.
def _before_any_command(version: Annotated[bool, _VERSION_FLAG] = False) -> None:
    """Train on a fraction of the negatives. Keep the true odds."""
