"""One reason for a row's score, and how it is put in words."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rareodds._core.contributions import CERTAIN
from rareodds._core.labels import FamilyName
from rareodds._core.time.moments import SECONDS
from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.names import HistoryColumn
from rareodds._models.attribution import SCALES
from rareodds._support.results import Result, hidden_field

# A greater factor on the odds tells an analyst nothing more.
_LARGEST_FACTOR_SHOWN = 1000
# A value between these two may be an amount of money, so it keeps its whole digits and its cents.
_SMALLEST_AMOUNT = 1000
_LARGEST_AMOUNT = 1e15
# The same few names come up in the reasons of millions of rows. Few models have more than this.
_NAMES_REMEMBERED = 4096
_UNIT_WORDS = {"d": "day", "h": "hour", "min": "minute", "s": "second"}


@dataclass(frozen=True)
class Reason(Result):
    """A column that raised a row's odds, or its rate. ``str`` puts it in words.

    Attributes
    ----------
    column : str
        The column's name. ``str`` names a history's column in words instead. Of columns that
        share a title, this is the one that added the most.
    value : float, str or None
        Its value in the row, or None if that is missing.
    contribution : float
        How much it added to the row's log odds, or to the logarithm of its rate. For columns that
        share a title, this is the sum of theirs.
    title : str or None
        The title that you gave the column, which ``str`` uses in place of its name.
    other_columns : tuple of str
        The other columns that share the title. If there are any, ``str`` gives no value.
    """

    column: str
    value: float | str | None
    contribution: float
    #: Whether the column is a history's time since something, and that is in seconds.
    _in_seconds: bool = hidden_field(False)
    _family: FamilyName = hidden_field("binomial")
    title: str | None = None
    other_columns: tuple[str, ...] = ()

    def __str__(self) -> str:
        factor = float(np.exp(min(self.contribution, CERTAIN)))
        multiplied = SCALES[self._family].multiplied
        return f"{self._statement()} ({_factor_text(factor)} times the {multiplied})"

    def _statement(self) -> str:
        if self.title is not None and self.other_columns:
            return self.title
        words = self.title or _history_in_words(self.column)
        if words is None:
            return f"{self.column} is {value_text(self.value)}"
        if self._in_seconds and isinstance(self.value, float):
            return f"{words}: {_duration_text(self.value)}"
        return f"{words}: {value_text(self.value)}"


@lru_cache(maxsize=_NAMES_REMEMBERED)
def _history_in_words(name: str) -> str | None:
    column = HistoryColumn.parse(name)
    return None if column is None else column.describe()


def _duration_text(seconds: float) -> str:
    """Write a length of time in the largest unit that it reaches."""
    unit = next((unit for unit in _UNIT_WORDS if seconds >= SECONDS[unit]), "s")
    amount = f"{seconds / SECONDS[unit]:.1f}".removesuffix(".0")
    word = _UNIT_WORDS[unit]
    return f"{amount} {word}" if amount == "1" else f"{amount} {word}s"


def columns_in_seconds(names: list[str]) -> set[str]:
    """Return the history's columns that hold a time since something, if its times are dates."""
    dated_times = {each.time for each in HistoryDefinition.of_names(names) if each.dated}
    return {
        column.name
        for column in filter(None, map(HistoryColumn.parse, names))
        if column.statistic.reads == "time" and column.column in dated_times
    }


def _factor_text(factor: float) -> str:
    """Write a factor, with more decimals the nearer it is to 1."""
    if factor > _LARGEST_FACTOR_SHOWN:
        return f"over {_LARGEST_FACTOR_SHOWN:,}"
    if round(factor, 1) >= 10:
        return f"{factor:.0f}"
    if factor >= 1.5:
        return f"{factor:.1f}"
    return f"{factor:.2f}"


def value_text(value: float | str | None) -> str:
    """Write a value as an analyst would."""
    if value is None:
        return "missing"
    if isinstance(value, str):
        return value
    if _SMALLEST_AMOUNT <= abs(value) < _LARGEST_AMOUNT:
        return f"{value:.2f}".removesuffix(".00")
    return f"{value:.6g}"
