"""Printing. Results go to standard output, and notes, findings and progress to standard error."""

import json
import re
import sys
import textwrap
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rareodds._support.findings.finding import Finding
from rareodds._support.progress import Observer
from rareodds._support.results import Result, to_json_values

if TYPE_CHECKING:
    from rich.spinner import Spinner

#: The name of a file that stands for standard output.
STANDARD_OUTPUT = "-"

# These are all the control characters but the tab and the line feed.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# A line of this width fits a terminal of 100 columns.
_LINE_WIDTH = 96
# So many names fill a few lines. The JSON has them all.
_MAX_FEATURES_NAMED = 60
_WORDS_FOR_KINDS = {"number": "numbers", "datetime": "dates", "category": "categories"}

# A spinner redraws one line, so it can do so often.
_SECONDS_BETWEEN_SPINNER_UPDATES = 0.2
# A log keeps every line. So it gets a step's first estimate early, and then few more.
_SECONDS_TO_FIRST_LOG_LINE = 1
_SECONDS_BETWEEN_LOG_LINES = 10


def _without_control_characters(text: object) -> str:
    """Return the text made harmless, since names from a file must not steer the terminal."""
    return _CONTROL_CHARACTERS.sub("?", str(text))


def print_result(text: object) -> None:
    """Print text on standard output."""
    print(_without_control_characters(text))


def print_sentences(sentences: Iterable[str]) -> None:
    """Print each sentence on a line of its own, and indent the rest of one that is too long."""
    for sentence in sentences:
        print_result(textwrap.fill(sentence, _LINE_WIDTH, subsequent_indent="    "))


def print_json(value: Any) -> None:
    """Print a result as JSON, in ASCII so that any console can show it."""
    print(json.dumps(to_json_values(value), indent=2, allow_nan=False))


def print_sql(query: str) -> None:
    """Print a query as UTF-8, since an escape in place of a character would change its meaning."""
    sys.stdout.flush()
    sys.stdout.buffer.write(f"{query};\n".encode())
    sys.stdout.buffer.flush()


def print_note(text: object) -> None:
    """Print something that is not the result, on standard error."""
    print(_without_control_characters(text), file=sys.stderr, flush=True)


def print_beside_result(text: str, as_json: bool) -> None:
    """Print text with the result, or as a note if standard output must hold JSON alone."""
    if as_json:
        print_note(text)
    else:
        print_result(text)


def print_findings(findings: Iterable[Finding], already_printed: Collection[Finding] = ()) -> None:
    """Print findings as notes, except for those that were printed while the file was read."""
    for finding in findings:
        if finding not in already_printed:
            print_note(finding)


def print_table_summary(out: str, sentence: str, summary: Result, as_json: bool) -> None:
    """Say what a command did to the table that it wrote, but never among that table's rows."""
    if out == STANDARD_OUTPUT:
        print_note(sentence)
    elif as_json:
        print_json(summary)
    else:
        print_result(sentence)
        print_result(f"Wrote the table to {out}")


def how_features_are_read(kind_by_name: Mapping[str, str]) -> list[str]:
    """Return the sentences that name the features which are numbers, dates and categories."""
    sentences = []
    for kind, word in _WORDS_FOR_KINDS.items():
        names = [name for name in kind_by_name if kind_by_name[name] == kind]
        if names:
            sentences.append(
                f"These features are read as {word}: {short_list(names, _MAX_FEATURES_NAMED)}."
            )
    return sentences


def short_list(items: Sequence[str], limit: int) -> str:
    """Return the first items joined by commas, and the number of those that are left out."""
    text = ", ".join(items[:limit])
    if len(items) > limit:
        text += f", and {len(items) - limit:,} more"
    return text


class _ConsoleObserver(Observer):
    """Shows progress on a spinner's one changing line, or without a spinner as a log's lines."""

    def __init__(self, spinner: "Spinner | None") -> None:
        self._spinner = spinner
        self._step_name = ""
        self._step_began_at = self._last_shown_at = time.monotonic()
        self._step_has_estimate = False

    def step(self, name: str) -> None:
        self._step_name = name
        self._step_began_at = time.monotonic()
        self._step_has_estimate = False
        self._show(name)

    def note(self, text: str) -> None:
        print_note(text)

    def rows(self, rows: int, done: float) -> None:
        now = time.monotonic()
        if now - self._last_shown_at <= self._seconds_between_updates():
            return
        text = f"{self._step_name}: {rows:,} rows so far"
        if done:
            seconds_left = (now - self._step_began_at) * (1 - done) / done
            text += f", with about {seconds_left:,.0f} s left"
        self._step_has_estimate = True
        self._show(text)

    def _seconds_between_updates(self) -> float:
        if self._spinner is not None:
            return _SECONDS_BETWEEN_SPINNER_UPDATES
        if self._step_has_estimate:
            return _SECONDS_BETWEEN_LOG_LINES
        return _SECONDS_TO_FIRST_LOG_LINE

    def _show(self, text: str) -> None:
        self._last_shown_at = time.monotonic()
        if self._spinner is None:
            print_note(text)
            return
        from rich.text import Text

        # Rich would read square brackets in a plain string as markup.
        self._spinner.update(text=Text(_without_control_characters(text)))


@contextmanager
def showing_progress() -> Iterator[Observer]:
    """Yield an observer that shows the progress it hears of, for as long as the block runs."""
    if not sys.stderr.isatty():
        yield _ConsoleObserver(spinner=None)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    spinner = Spinner("line", "starting")
    # Rows that are written to standard output must not be routed through the display.
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield _ConsoleObserver(spinner)
