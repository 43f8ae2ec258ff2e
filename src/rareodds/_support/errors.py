"""The error for a user's mistake, and the phrases that messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

# A value is cut to so many characters in a message, since a cell can hold a whole document.
_MAX_QUOTED_LENGTH = 60
# A message that offers names to choose from lists at most so many.
_MAX_CHOICES = 12


class InputError(ValueError):
    """A mistake that the user can mend.

    The message is the `cause` and then the `fix`. Where the command line needs other words for the
    fix, such as a flag in place of an argument, `cli` has them.
    """

    def __init__(self, cause: str, fix: str = "", *, cli: str | None = None) -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause = cause
        command_line_fix = fix if cli is None else cli
        self.for_command_line = f"{cause} {command_line_fix}".strip()


class TooFewRows(InputError):
    """Too few events or negatives. Whoever has set rows aside can catch it, and say so."""


def python_value(value: Any) -> Any:
    """Turn a NumPy scalar into the Python value, which prints and serialises plainly."""
    return value.item() if isinstance(value, np.generic) else value


def quoted_list(values: Iterable[Any], most: int = 5) -> str:
    """Quote the first `most` values for a message, with dots if there are more."""
    quoted = [repr(python_value(value))[:_MAX_QUOTED_LENGTH] for value in values]
    text = ", ".join(quoted[:most])
    return f"{text}, ..." if len(quoted) > most else text


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as "1 row" or "1,200 rows". The plural must just add an s."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def display_name(values: Any, argument: str) -> str:
    """Name a series after its column where it has one, and else after its argument."""
    name = getattr(values, "name", None)
    return f"Column {name!r}" if isinstance(name, str) and name else argument


def unknown_column(name: str, columns: Sequence[str], where: str = "the table") -> InputError:
    """Describe a column that isn't there, with the nearest one that is."""
    by_folded_name = {column.casefold(): column for column in columns}
    nearest = get_close_matches(name.casefold(), by_folded_name, n=1, cutoff=0.5)
    if nearest:
        fix = f"Did you mean {by_folded_name[nearest[0]]!r}?"
    else:
        fix = f"It has {quoted_list(columns, _MAX_CHOICES)}."
    return InputError(f"There is no column {name!r} in {where}.", fix)


def require_one_of(value: Any, choices: Sequence[str], argument: str) -> None:
    """Refuse a value that is not among the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{argument} can't be {value!r}.", f"Use one of {quoted_list(choices, _MAX_CHOICES)}."
        )
