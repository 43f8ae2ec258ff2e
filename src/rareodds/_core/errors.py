"""The error for a user's mistake, and the phrases that messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np


class InputError(ValueError):
    """A mistake that the user can mend: its cause, and the fix in Python and in flags."""

    def __init__(self, cause: str, fix: str = "", *, cli: str | None = None) -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.for_command_line = f"{cause} {fix if cli is None else cli}".strip()


def plain(value: Any) -> Any:
    """Turn a NumPy scalar into the Python value, which prints and serialises plainly."""
    return value.item() if isinstance(value, np.generic) else value


def listed(values: Iterable[Any], most: int = 5) -> str:
    """Quote the first few values."""
    items = [repr(plain(value))[:60] for value in values]
    return ", ".join(items[:most]) + (", ..." if len(items) > most else "")


def called(values: Any, argument: str) -> str:
    """Name a series after its column where it has one, and else after its argument."""
    name = getattr(values, "name", None)
    return f"Column {name!r}" if isinstance(name, str) and name else argument


def unknown_column(name: str, columns: Sequence[str], where: str = "the table") -> InputError:
    """Describe a column that isn't there, with the nearest one that is."""
    folded = {column.casefold(): column for column in columns}
    near = get_close_matches(name.casefold(), folded, n=1, cutoff=0.5)
    fix = f"Did you mean {folded[near[0]]!r}?" if near else f"It has {listed(columns, 12)}."
    return InputError(f"There is no column {name!r} in {where}.", fix)


def one_of(value: Any, choices: Sequence[str], argument: str) -> None:
    """Refuse a value that is not among the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{argument} can't be {value!r}.", f"Use one of {listed(choices, 12)}.")
