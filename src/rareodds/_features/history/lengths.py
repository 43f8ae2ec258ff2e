"""Lengths of time in whole ticks, so that every engine draws a window's edge at the same row."""

import datetime as dt
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core.time.moments import SECONDS, read_duration
from rareodds._support.errors import InputError

#: The ticks in a second, or in one unit of a time that is a plain number. SQL engines hold times to
#: the microsecond.
TICKS_PER_UNIT = 1_000_000
#: No time or length is this large, so that a time less a gap and a window fits into 64 bits. It
#: leaves room for milliseconds since 1970.
LARGEST_TIME = 3e12

#: A length as a column's name holds it. The letter p stands for the decimal point.
LENGTH_IN_NAME = r"\d+(?:p\d+)?(?:d|h|min|s)?"

_UNIT_WORDS = {"d": "day", "h": "hour", "min": "minute", "s": "second"}


@dataclass(frozen=True, order=True)
class Length:
    """A window or a gap."""

    ticks: int
    #: Whether it has a unit, and so goes with dates. A length of 0 suits any time, and has none.
    dated: bool

    @classmethod
    def read(cls, value: Any, what: str) -> "Length":
        """Read text such as "7d", a timedelta or a plain number. `what` names it in an error."""
        is_timedelta = isinstance(value, dt.timedelta | np.timedelta64)
        dated = is_timedelta or str(value).strip()[-1:].isalpha()
        try:
            length = read_duration(value, dated)
        except InputError:
            length = np.nan
        if value is None or not length < LARGEST_TIME:
            raise InputError(
                f"{what} can't be {value!r}.",
                "Give a length such as 30d, 12h or 45min. If the time is a plain number, give one "
                "in digits, such as 7 or 0.5.",
            )
        ticks = round(length * TICKS_PER_UNIT)
        return cls(ticks, dated and ticks > 0)

    @classmethod
    def from_name(cls, text: str) -> "Length":
        """Undo `in_name`."""
        return cls.read(text.replace("p", "."), "A length")

    def __str__(self) -> str:
        """Write it as the flags take it, in the largest unit that leaves no fraction."""
        return "".join(self._amount_and_unit())

    @property
    def in_name(self) -> str:
        """The length as part of a column's name, in which a dot would trouble some engines."""
        return str(self).replace(".", "p")

    @property
    def in_words(self) -> str:
        """The length for people, such as "7 days"."""
        amount, unit = self._amount_and_unit()
        word = _UNIT_WORDS.get(unit, "time unit")
        return f"{amount} {word}" if amount == "1" else f"{amount} {word}s"

    def _amount_and_unit(self) -> tuple[str, str]:
        if self.dated:
            for unit in _UNIT_WORDS:
                amount, rest = divmod(self.ticks, SECONDS[unit] * TICKS_PER_UNIT)
                if rest == 0:
                    return str(amount), unit
        whole, millionths = divmod(self.ticks, TICKS_PER_UNIT)
        decimal = f"{whole}.{millionths:06}".rstrip("0").removesuffix(".")
        return decimal, "s" if self.dated else ""
