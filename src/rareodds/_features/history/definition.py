"""Which columns a history has, given its entities, time, windows, amounts and gap."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from rareodds._features.history import names
from rareodds._features.history.lengths import Length
from rareodds._features.history.names import HistoryColumn
from rareodds._support.errors import InputError

Item = TypeVar("Item")

#: A day catches a burst, a week evens out the weekdays, and a month is a billing cycle.
DEFAULT_WINDOWS = ("1d", "7d", "30d")
#: On the command line, this joins the columns of a combination, as in card+terminal.
COMBINATION_SIGN = "+"


@dataclass(frozen=True)
class HistoryDefinition:
    """A history's arguments, checked and in one form."""

    #: Each entity is one column, or a combination of several.
    entities: tuple[tuple[str, ...], ...]
    #: None only in a definition that was read from names, if none of them tells the time column.
    time: str | None
    #: From the shortest to the longest.
    windows: tuple[Length, ...]
    amounts: tuple[str, ...]
    #: None for a history without labels.
    gap: Length | None

    @classmethod
    def read(cls, by: Any, time: Any, gap: Any, amounts: Any, windows: Any) -> "HistoryDefinition":
        """Check the arguments of `History`."""
        entities = _distinct(_column_names(entity, "by") for entity in _as_list(by))
        if not entities or not all(entities):
            raise InputError(
                "A history needs an entity.",
                'Name its column, as in by=["card"].',
                cli="Name its column, as in --by card.",
            )
        if not isinstance(time, str):
            raise _no_name(time, "time")
        if isinstance(windows, str):
            windows = windows.split(",")
        lengths = {Length.read(window, "A window") for window in _as_list(windows)}
        if any(window.ticks == 0 for window in lengths):
            raise InputError("A window of length 0 holds no row.", "Give a longer one.")

        definition = cls(
            entities=entities,
            time=time,
            windows=tuple(sorted(lengths)),
            amounts=_column_names(amounts, "amounts"),
            gap=None if gap is None else Length.read(gap, "The gap"),
        )
        definition._require_one_kind_of_length()
        return definition

    @classmethod
    def of_names(cls, column_names: Iterable[str]) -> "list[HistoryDefinition]":
        """Return the definitions that made these columns, as far as their names tell.

        Entities that share everything else have one definition. Other columns are ignored.
        """
        columns_by_entity: dict[tuple[str, ...], list[HistoryColumn]] = {}
        for column in filter(None, map(HistoryColumn.parse, column_names)):
            columns_by_entity.setdefault(column.entity, []).append(column)

        entities_by_arguments: dict[tuple[Any, ...], list[tuple[str, ...]]] = {}
        for entity, columns in columns_by_entity.items():
            for arguments in _arguments_behind(columns):
                entities_by_arguments.setdefault(arguments, []).append(entity)
        return [
            cls(tuple(entities), *arguments)
            for arguments, entities in entities_by_arguments.items()
        ]

    @property
    def entity_columns(self) -> tuple[str, ...]:
        """The table's columns that hold the entities' ids."""
        return _distinct(name for entity in self.entities for name in entity)

    @property
    def dated(self) -> bool | None:
        """Whether the lengths need a time of dates or one of numbers. None if either will do."""
        return next((length.dated for length in self._lengths()), None)

    @property
    def label_windows(self) -> tuple[Length, ...]:
        """The windows of the labels, which end one gap before the row.

        Labels that arrive within hours say much about the next hours, which a window of a day would
        dilute. So a gap that is shorter than every window is a window too.
        """
        if self.gap is not None and self.windows and 0 < self.gap.ticks < self.windows[0].ticks:
            return (self.gap, *self.windows)
        return self.windows

    def columns(self, with_labels: bool) -> list[HistoryColumn]:
        """Return the history's columns, in the order in which they are added."""
        columns: list[HistoryColumn] = []
        for entity in self.entities:
            columns += self._columns_of_rows(entity)
            if with_labels:
                columns += self._columns_of_labels(entity)
        return columns

    def _columns_of_rows(self, entity: tuple[str, ...]) -> Iterator[HistoryColumn]:
        for window in (*self.windows, None):
            yield HistoryColumn(entity, names.ROWS, window)
        yield HistoryColumn(entity, names.SINCE_ROW, column=self.time)
        for amount in self.amounts:
            for statistic in (names.MEAN, names.OVER_MEAN):
                for window in (*self.windows, None):
                    yield HistoryColumn(entity, statistic, window, column=amount)
            for statistic in (names.TREND, names.SPREAD):
                for window in self.windows:
                    yield HistoryColumn(entity, statistic, window, column=amount)

    def _columns_of_labels(self, entity: tuple[str, ...]) -> Iterator[HistoryColumn]:
        if self.gap is None:
            raise InputError(
                "A history of labels needs a gap, or each row would see labels that were not yet "
                "known at its time.",
                'Say how late a label can arrive, as in gap="7d", or gap=0 if it is known at once.',
                cli="Say how late a label can arrive, as in --gap 7d, or --gap 0 if it is known at "
                "once.",
            )
        for statistic in (names.EVENTS, names.EVENT_RATE):
            for window in (*self.label_windows, None):
                yield HistoryColumn(entity, statistic, window, self.gap)
        yield HistoryColumn(entity, names.STREAK, gap=self.gap)
        for statistic in (names.SINCE_EVENT, names.SINCE_NEGATIVE, names.SINCE_STREAK):
            yield HistoryColumn(entity, statistic, gap=self.gap, column=self.time)

    def as_call(self) -> str:
        """Write the definition as a call in Python."""
        by = [entity[0] if len(entity) == 1 else entity for entity in self.entities]
        arguments = [f"by={by!r}", f"time={self.time!r}" if self.time else "time=..."]
        if self.gap is not None:
            arguments.append(f"gap={str(self.gap)!r}")
        if self.amounts:
            arguments.append(f"amounts={list(self.amounts)!r}")
        arguments.append(f"windows={list(map(str, self.windows))!r}")
        return f"History({', '.join(arguments)})"

    def as_flags(self, target: str | None = None) -> str:
        """Write the definition as the flags of `rareodds history`."""
        words = []
        for entity in self.entities:
            words += ["--by", COMBINATION_SIGN.join(entity)]
        words += ["--time", self.time or "COL"]
        if self.gap is not None:
            words += ["--target", target or "COL", "--gap", str(self.gap)]
        for amount in self.amounts:
            words += ["--amount", amount]
        if self.windows:
            words += ["--windows", ",".join(map(str, self.windows))]
        return shlex.join(words)

    def require_suitable_time(self, dated: bool) -> None:
        """Refuse a time column of numbers with lengths in days, and the reverse."""
        if self.dated in (None, dated):
            return
        lengths = ", ".join(map(str, self._lengths()))
        if dated:
            raise InputError(
                f"Column {self.time!r} holds dates, but the lengths ({lengths}) have no unit.",
                "Write them as 30d, 12h, 45min or 2w.",
            )
        raise InputError(
            f"Column {self.time!r} holds plain numbers, but the lengths ({lengths}) have units.",
            "Give the windows and the gap in that column's own unit, as in windows=[1, 7, 30].",
            cli="Give the windows and the gap in that column's own unit, as in --windows 1,7,30.",
        )

    def refuse_target_as_input(self, target: str | None) -> None:
        """Refuse to read the labels in any way that goes round their gap."""
        if target is not None and target in (*self.entity_columns, *self.amounts, self.time):
            raise InputError(
                f"Column {target!r} holds the labels. As an entity, an amount or the time, it "
                "would show each row its own label.",
                "Leave it out of those. The labels get columns of their own.",
            )

    def _lengths(self) -> list[Length]:
        """The windows and the gap, without a gap of 0, which suits any time."""
        return [length for length in (*self.windows, self.gap) if length and length.ticks]

    def _require_one_kind_of_length(self) -> None:
        if len({length.dated for length in self._lengths()}) > 1:
            raise InputError(
                f"Only some of the windows and the gap have a unit: "
                f"{', '.join(map(str, self._lengths()))}.",
                "Give each a unit if the time holds dates, and none if it holds plain numbers.",
            )


def _arguments_behind(columns: list[HistoryColumn]) -> Iterator[tuple[Any, ...]]:
    """Yield the time, windows, amounts and gap behind one entity's columns, once for each gap."""
    times = [column.column for column in columns if column.statistic.reads == "time"]
    amounts = _distinct(column.column for column in columns if column.statistic.reads == "amount")
    # A window of labels that equals the gap may be the one that `label_windows` adds.
    windows = {column.window for column in columns if column.window not in (None, column.gap)}
    gaps = _distinct(column.gap for column in columns if column.gap is not None)
    for gap in gaps or (None,):
        yield (times[0] if times else None), tuple(sorted(filter(None, windows))), amounts, gap


def _as_list(value: Any) -> list[Any]:
    """Let one value stand for a list of it, and None for an empty one."""
    if value is None:
        return []
    is_one_value = isinstance(value, str) or not isinstance(value, Iterable)
    return [value] if is_one_value else list(value)


def _column_names(value: Any, argument: str) -> tuple[str, ...]:
    given = _as_list(value)
    for name in given:
        if not isinstance(name, str) or not name:
            raise _no_name(name, argument)
    return _distinct(given)


def _no_name(value: Any, argument: str) -> InputError:
    return InputError(
        f"{argument} takes the names of columns, and was given a {type(value).__name__}.",
        "Name the column. A history holds no rows, and gets them in its method add.",
    )


def _distinct(items: Iterable[Item]) -> tuple[Item, ...]:
    """Leave out repeats, and keep the order."""
    return tuple(dict.fromkeys(items))
