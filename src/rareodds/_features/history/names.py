"""A history column's name, which holds its whole definition.

A model remembers only names. So a column of another definition has another name, and can't be
taken for the one that the model was trained on. A name has up to three parts:

    card__rows_7d                         the entity, then the statistic and its window
    card__and__terminal__rows_7d          a combination of entities
    card__event_rate_30d_gap_7d           a statistic of labels also has their gap
    card__mean_7d__amount                 the last part is the amount that is read
    card__since_event_gap_7d__paid_at     or the time column
"""

import re
from dataclasses import dataclass
from typing import Literal

from rareodds._features.history.lengths import LENGTH_IN_NAME, Length
from rareodds._support.errors import InputError

#: Counts over all of the past stop here. They tell a new entity from an established one. A count
#: that grew for ever would be a clock, and every later row would lie beyond what training saw.
LARGEST_TOTAL = 20

_AND = "__and__"
_EVER = "ever"
_UP_TO_LARGEST = f"up_to_{LARGEST_TOTAL}"


@dataclass(frozen=True)
class Statistic:
    """One thing that can be said of an entity's past."""

    name: str
    #: For people. `{entity}` is "this card", `{column}` an amount, and `{span}` "in 7 days".
    words: str
    #: Which of the table's columns ends the name.
    reads: Literal["amount", "time"] | None = None
    has_window: bool = True
    needs_labels: bool = False
    #: Whether it is a count, which stops at `LARGEST_TOTAL` over all of the past.
    is_count: bool = False


ROWS = Statistic("rows", "rows of {entity} {span}", is_count=True)
SINCE_ROW = Statistic("since_row", "time since {entity}'s last row", "time", has_window=False)

# An amount's size is its absolute value. Ratios divide by the mean size, which refunds can't bring
# near 0. Where no amount is negative, it is the mean.
MEAN = Statistic("mean", "mean {column} of {entity} {span}", "amount")
#: This row's amount over the window's mean size.
OVER_MEAN = Statistic("over_mean", "{column} against {entity}'s mean {span}", "amount")
#: The window's mean size over that of all of the past.
TREND = Statistic("trend", "mean {column} of {entity} {span}, against its usual", "amount")
#: The window's root mean square over its mean size. It is 1 for equal amounts, and one that stands
#: out raises it. Unlike a maximum it is made of sums, which every engine slides quickly.
SPREAD = Statistic("spread", "spread of {column} for {entity} {span}", "amount")

EVENTS = Statistic("events", "known events of {entity} {span}", needs_labels=True, is_count=True)
EVENT_RATE = Statistic("event_rate", "known event rate of {entity} {span}", needs_labels=True)


def _of_latest_labels(name: str, words: str, reads: Literal["time"] | None) -> Statistic:
    return Statistic(name, words, reads, has_window=False, needs_labels=True)


SINCE_EVENT = _of_latest_labels("since_event", "time since {entity}'s last known event", "time")
SINCE_NEGATIVE = _of_latest_labels(
    "since_negative", "time since {entity}'s last known non-event", "time"
)
#: The known events that are strictly later than the last known negative.
STREAK = _of_latest_labels("streak", "known events in a row for {entity}", None)
#: The time since the first of those.
SINCE_STREAK = _of_latest_labels(
    "since_streak", "time since {entity}'s run of known events began", "time"
)

_STATISTICS = {
    statistic.name: statistic
    for statistic in (
        *(ROWS, SINCE_ROW, MEAN, OVER_MEAN, TREND, SPREAD),
        *(EVENTS, EVENT_RATE, SINCE_EVENT, SINCE_NEGATIVE, STREAK, SINCE_STREAK),
    )
}
_NAME = re.compile(
    rf"(?P<entity>.+?)__(?P<statistic>{'|'.join(_STATISTICS)})"
    rf"(?:_(?P<window>{LENGTH_IN_NAME})|_{_EVER}|_{_UP_TO_LARGEST})?"
    rf"(?:_gap_(?P<gap>{LENGTH_IN_NAME}))?"
    r"(?:__(?P<column>.+))?",
    re.DOTALL,
)


@dataclass(frozen=True)
class HistoryColumn:
    """One column of a history."""

    #: The table's columns whose values together name an entity.
    entity: tuple[str, ...]
    statistic: Statistic
    #: None for all of the past.
    window: Length | None = None
    #: None unless the statistic needs labels.
    gap: Length | None = None
    #: The amount or the time column, as `Statistic.reads` says.
    column: str | None = None

    @classmethod
    def parse(cls, name: str) -> "HistoryColumn | None":
        """Return the column that has this name, or None if no history writes such a name."""
        match = _NAME.fullmatch(name)
        if match is None:
            return None
        statistic = _STATISTICS[match["statistic"]]
        has_its_gap = statistic.needs_labels == (match["gap"] is not None)
        has_its_column = (statistic.reads is None) == (match["column"] is None)
        if not (has_its_gap and has_its_column):
            return None
        try:
            window, gap = (
                None if text is None else Length.from_name(text)
                for text in (match["window"], match["gap"])
            )
        except InputError:
            return None
        column = cls(tuple(match["entity"].split(_AND)), statistic, window, gap, match["column"])
        return column if column.name == name else None

    @property
    def name(self) -> str:
        """The name under which the column is added to a table."""
        middle = [self.statistic.name]
        if self.statistic.has_window:
            all_of_the_past = _UP_TO_LARGEST if self.statistic.is_count else _EVER
            middle.append(all_of_the_past if self.window is None else self.window.in_name)
        if self.gap is not None:
            middle.append(f"gap_{self.gap.in_name}")
        name = f"{_AND.join(self.entity)}__{'_'.join(middle)}"
        return name if self.column is None else f"{name}__{self.column}"

    def describe(self) -> str:
        """Say what the column holds, as in "rows of this card in 1 day"."""
        if self.window is not None:
            span = f"in {self.window.in_words}"
            if self.gap is not None and self.gap.ticks:
                span += f", up to {self.gap.in_words} ago"
        else:
            span = f"so far, up to {LARGEST_TOTAL}" if self.statistic.is_count else "so far"
        entity = f"this {' and '.join(self.entity)}"
        return self.statistic.words.format(entity=entity, column=self.column, span=span)


def describe(name: str) -> str:
    """Put a history column's name into words. Any other name stays as it is."""
    column = HistoryColumn.parse(name)
    return name if column is None else column.describe()
