"""How slow work reports its progress."""

from collections.abc import Callable
from typing import TypeAlias

#: A function that is called with the name of each step as it begins.
Progress: TypeAlias = Callable[[str], None]


def silent(step: str) -> None:
    """Report no progress."""


class Observer:
    """Follows the work on a file. This one ignores all that it is told."""

    def step(self, name: str) -> None:
        """Hear that a step begins."""

    def rows(self, rows: int, done: float) -> None:
        """Hear that a pass has read so many rows, and is `done` with this share of the file."""

    def note(self, text: str) -> None:
        """Hear that the file is read in a way that the user should know of."""
