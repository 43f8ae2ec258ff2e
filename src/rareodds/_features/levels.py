"""How a cell finds its own among the values of a category."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from rareodds._core.spelling import number_in


def folded(text: str) -> str:
    """Text without its letter case, a last full stop, or its Unicode form."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


class Levels:
    """Numbers match by value, so that 7 is 7.00. Text is trimmed, unless it is `verbatim`."""

    def __init__(self, values: Sequence[str], verbatim: bool = False) -> None:
        #: The position of each value.
        self.by_text = {value: at for at, value in enumerate(values)}
        # Release 0.1 trimmed no text that came from memory, so its values may be padded.
        self.verbatim = verbatim or any(value != value.strip() for value in values)

    @cached_property
    def by_number(self) -> dict[float, int]:
        """The same by number, if all are different numbers and none is a code such as 007."""
        numbers: dict[float, int] = {}
        for text, at in self.by_text.items():
            number = number_in(text)
            if number is None or number in numbers or re.match(r"[+]|-?0[0-9]", text):
                return {}
            numbers[number] = at
        return numbers

    @cached_property
    def _by_folded(self) -> dict[str, str]:
        return {folded(text): text for text in self.by_text}

    def look_alike(self, text: str) -> str | None:
        """The value that a reader would take this text for, though it doesn't match."""
        return self._by_folded.get(folded(text))

    def position(self, text: str) -> int | None:
        """None for a value that is not among them."""
        if (at := self.by_text.get(text)) is not None:
            return at
        if self.by_number:
            number = number_in(text.strip())
            return None if number is None else self.by_number.get(number)
        return None if self.verbatim else self.by_text.get(text.strip())
