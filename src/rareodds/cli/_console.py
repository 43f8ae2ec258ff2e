"""What reaches the terminal: results on standard output, and all else on standard error."""

import json
import re
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rareodds._core.progress import Observer
from rareodds._core.results import Finding, Result, to_plain

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# A few lines' worth. The JSON has all.
_MOST_NAMES = 60


def _harmless(text: object) -> str:
    """Names and labels from a file must not steer the terminal."""
    return _CONTROL.sub("?", str(text))


def say(text: object = "") -> None:
    """Print a result."""
    print(_harmless(text))


def say_json(value: Any) -> None:
    """Print a result as JSON, in ASCII so that any console carries it."""
    print(json.dumps(to_plain(value), indent=2, allow_nan=False))


def say_sql(query: str) -> None:
    """Print a query as UTF-8, since an escape in place of a character would change its meaning."""
    sys.stdout.flush()
    sys.stdout.buffer.write(f"{query};\n".encode())


def say_written(out: str, line: str, summary: Result, as_json: bool) -> None:
    """Say what table was written, but never in among its rows."""
    if out == "-":
        note(line)
    elif as_json:
        say_json(summary)
    else:
        say(f"{line}\nWritten: {out}")


def columns_read(kinds: Mapping[str, str]) -> list[tuple[str, str]]:
    """For numbers, dates and categories, the names of the columns that were read as such."""
    lines = []
    for kind, title in {"number": "numbers", "datetime": "dates", "category": "categories"}.items():
        names = [name for name, own in kinds.items() if own == kind]
        more = f", and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)
        lines += [(title, ", ".join(names[:_MOST_NAMES]) + more)] if names else []
    return lines


def say_labelled(lines: Iterable[tuple[str, str]]) -> None:
    """Print each text beside its label."""
    for label, text in lines:
        say(textwrap.fill(text, 96, initial_indent=f"{label:<13}", subsequent_indent=" " * 13))


def note(text: object) -> None:
    """Print something that is not the result."""
    print(_harmless(text), file=sys.stderr, flush=True)


def note_findings(findings: Iterable[Finding]) -> None:
    """Print findings."""
    for finding in findings:
        note(finding)


class ConsoleObserver(Observer):
    """One changing line on a terminal. In a log, a line for each step and every ten seconds."""

    def __init__(self, spinner: Any) -> None:
        self._spinner, self._step = spinner, ""
        self._began = self._shown = time.monotonic()

    def step(self, name: str) -> None:
        self._step, self._began = name, time.monotonic()
        self._show(name)

    def note(self, text: str) -> None:
        note(text)

    def rows(self, rows: int, done: float) -> None:
        now = time.monotonic()
        # A log gets its first estimate early, and then few.
        wait = 0.2 if self._spinner else 10 if self._shown > self._began + 0.5 else 1
        if now - self._shown > wait:
            left = f", about {(now - self._began) * (1 - done) / done:,.0f} s left" if done else ""
            self._show(f"{self._step}: {rows:,} rows{left}")

    def _show(self, text: str) -> None:
        self._shown = time.monotonic()
        if self._spinner is None:
            note(text)
        else:
            from rich.text import Text

            self._spinner.update(text=Text(_harmless(text)))


@contextmanager
def progress() -> Iterator[Observer]:
    """Show progress for as long as the block runs."""
    if not sys.stderr.isatty():
        yield ConsoleObserver(None)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    spinner = Spinner("line", "starting")

    # Rows written to standard output must not be routed through the display.
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield ConsoleObserver(spinner)
