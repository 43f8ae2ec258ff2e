"""How long work tells of its course."""

from collections.abc import Callable
from typing import TypeAlias

#: Told what long work is doing now.
Progress: TypeAlias = Callable[[str], None]


def silent(step: str) -> None:
    """Report no progress."""


class Observer:
    """Follows the work on a file. This one ignores all that it is told."""

    def step(self, name: str) -> None:
        """A step begins."""

    def rows(self, rows: int, done: float) -> None:
        """A pass over the file has read so many rows, which are this share of it."""

    def note(self, text: str) -> None:
        """The file is read in a way that the user should know of."""
