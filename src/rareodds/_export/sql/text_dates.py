"""Dates in a training file's own spellings, read by the very patterns that Python reads them by.

Each pattern rewrites a text as its groups with a bar between them. So it runs once for a cell, and
the engines need share only `regexp_replace` and `split_part`.
"""

import re
import string
from collections.abc import Mapping

from rareodds._core.time import date_spellings
from rareodds._core.time.compact_dates import days_of, first_of_month, margins_within
from rareodds._core.time.date_steps import SECONDS_PER_DAY
from rareodds._core.time.date_styles import DateStyle
from rareodds._export.sql.dialects import PostgreSQL, Spark, SqlDialect
from rareodds._export.sql.expressions import SQL, Expression, all_hold
from rareodds._features.spellings.file_spelling import FileSpelling

# The fields of a cell. The day comes last, since it alone may hold a bar.
_CLOCK_FIELDS = ("hour", "minute", "second", "half", "zone")
# The fields of a day. A pattern repeats its mark, and the two must be equal.
_DAY_FIELDS = ("year", "month", "day", "week", "mark", "mark_again")
_OPEN_GROUPS = ("first", "second", "third")
# Only after these spellings may a time have no colons.
_BEFORE_COMPACT_TIMES = {"2025-01-31", "20250131"}
_MONTH_STARTS = "".join(name[:3] for name in date_spellings.MONTHS.split())


class TextDate:
    """Reads the trimmed text in the column `text`. Its own columns' names start with `key`."""

    def __init__(self, sql: SqlDialect, spelling: FileSpelling, text: str, key: str) -> None:
        self._sql = sql
        self._style: DateStyle = spelling.date_style
        self._spellings = [name for name in spelling.date_spellings if name != date_spellings.ISO]
        self._text = text
        self._cell, self._fields = f"{key}_cell", f"{key}_fields"
        self._year, self._month, self._day, self._week = (
            Expression(sql, f"{key}_{name}") for name in ("year", "month", "day", "week")
        )

    def stages(self) -> list[dict[str, str]]:
        """The stages that take the text apart."""
        if not self._spellings:
            return []
        numbers = {
            str(self._year): self._full_year(),
            str(self._month): self._month_number(),
            str(self._day): self._number(self._day_field("day"), if_empty=1),
        }
        if self._has_group("week"):
            numbers[str(self._week)] = self._number(self._day_field("week"))
        return [{self._cell: self._split_cell()}, {self._fields: self._split_day()}, numbers]

    def cases(self) -> list[str]:
        """The WHEN clauses that give the seconds since 1970 of a text that is a date."""
        readings = []
        if self._spellings:
            readings.append(days_of(self._year, self._month, self._day, SQL.floor))
        if self._has_group("week"):
            readings.append(self._days_of_week())
        conditions = [f"{self._year} >= 1"]
        if self._has_group("mark"):
            conditions.append(f"{self._day_field('mark')} = {self._day_field('mark_again')}")
        return [
            f"WHEN {' AND '.join(conditions)} AND {all_hold(margins)}\n"
            f"      THEN {days * SECONDS_PER_DAY} + {self._seconds_of_clock()}"
            for days, margins in readings
        ]

    def _has_group(self, group: str) -> bool:
        return any(f"<{group}>" in date_spellings.SPELLINGS[name] for name in self._spellings)

    def _split_cell(self) -> str:
        text = self._text
        if _BEFORE_COMPACT_TIMES.intersection(self._spellings):
            for pattern, replacement in date_spellings.COMPACT_TIMES:
                text = _replaced(self._sql, text, pattern, replacement)
        pattern, groups = _portable(date_spellings.DAY_AND_TIME)
        fields = [*(groups[name] for name in _CLOCK_FIELDS), groups["date"] + groups["year"]]
        # A text that doesn't match stays as it is. The bar in front tells it from one that does.
        split = _replaced(self._sql, text, pattern, "|" + "|".join(fields))
        small = f"translate({split}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"
        return f"CASE WHEN {self._text} NOT LIKE '|%' THEN {small} END"

    def _split_day(self) -> str:
        """The `_DAY_FIELDS`, or NULL if the day has none of the spellings."""
        before_day = f"^[|](?:[^|]*[|]){{{len(_CLOCK_FIELDS)}}}"
        cases = []
        for name in self._spellings:
            pattern, groups = _portable(f"{before_day}{date_spellings.SPELLINGS[name]}$")
            if _OPEN_GROUPS[0] in groups and self._style.order is not None:
                field_by_letter = {"y": "year", "m": "month", "d": "day"}
                for letter, group in zip(self._style.order, _OPEN_GROUPS, strict=True):
                    groups[field_by_letter[letter]] = groups[group]
            fields = "|".join(groups.get(field, "") for field in _DAY_FIELDS)
            is_spelled_so = self._sql.matches(self._cell, _escaped(self._sql, pattern))
            split = _replaced(self._sql, self._cell, pattern, fields)
            cases.append(f"WHEN {is_spelled_so}\n      THEN {split}")
        return f"CASE {' '.join(cases)} END"

    def _full_year(self) -> str:
        digits = self._day_field("year")
        year = Expression(self._sql, self._number(digits))
        cases = f"WHEN 4 THEN {year}"
        if (latest := self._style.latest_year) is not None:
            cases += f" WHEN 2 THEN {year + SQL.floor((-year + latest) / 100.0) * 100.0}"
        return f"CASE length({digits}) {cases} END"

    def _month_number(self) -> str:
        month = self._day_field("month")
        position = f"POSITION(substr({month}, 1, 3) IN '{_MONTH_STARTS}')"
        of_name = (Expression(self._sql, position) + 2.0) / 3.0
        return f"CASE WHEN length({month}) > 2 THEN {of_name} ELSE {self._number(month)} END"

    def _days_of_week(self) -> tuple[Expression, list[Expression]]:
        """The days since 1970 of a day in one of ISO's weeks, and its margins."""

        def first_week(january: float) -> Expression:
            # A year's first week is the one with its first Thursday, and 1970 began on a Thursday.
            month = Expression(self._sql, self._sql.number(january))
            return SQL.floor((first_of_month(self._year, month, SQL.floor) + 6.0) / 7.0)

        weeks = first_week(13.0) - first_week(1.0)
        thursday = (first_week(1.0) + self._week - 1.0) * 7.0
        margins = [*margins_within(self._week, 1.0, weeks), *margins_within(self._day, 1.0, 7.0)]
        return thursday + self._day - 4.0, margins

    def _seconds_of_clock(self) -> str:
        """The seconds from the day's start in UTC, as `DateStyle.seconds_of` counts them."""
        hour, minute, second, half, zone = (
            f"split_part({self._cell}, '|', {place})" for place in range(2, len(_CLOCK_FIELDS) + 2)
        )
        hours = self._whole_number(hour)
        hours = (
            f"CASE {half} WHEN 'am' THEN {hours} % 12 WHEN 'pm' THEN {hours} % 12 + 12 "
            f"ELSE {hours} END"
        )
        whole_seconds = self._whole_number(f"substr({second}, 1, 2)")
        zone_hours, zone_minutes, zone_seconds = (
            self._whole_number(f"substr(replace({zone}, ':', ''), {start}, 2)")
            for start in (2, 4, 6)
        )
        offset = f"({zone_hours} * 3600 + {zone_minutes} * 60 + {zone_seconds})"
        return (
            f"{hours} * 3600 + {self._whole_number(minute)} * 60 + {whole_seconds}\n"
            f"      + CASE WHEN substr({zone}, 1, 1) IN ('+', '-')\n"
            f"      THEN {offset} * CASE WHEN {zone} LIKE '+%' THEN -1 ELSE 1 END ELSE 0 END"
        )

    def _day_field(self, name: str) -> str:
        return f"split_part({self._fields}, '|', {_DAY_FIELDS.index(name) + 1})"

    def _number(self, digits: str, if_empty: int | None = None) -> str:
        number = f"CAST(NULLIF({digits}, '') AS {self._sql.double_type})"
        return number if if_empty is None else f"COALESCE({number}, {if_empty})"

    def _whole_number(self, digits: str) -> str:
        """Some digits as an integer, which is 0 if there are none."""
        return f"CAST('0' || {digits} AS INTEGER)"


def _portable(pattern: str) -> tuple[str, dict[str, str]]:
    """Return a pattern that every engine reads, and what refers to each of its named groups."""
    # DuckDB can't refer back to a group, so the group is repeated under another name.
    for name in re.findall(r"\(\?P=(\w+)\)", pattern):
        [body] = re.findall(rf"\(\?P<{name}>([^()]*)\)", pattern)
        pattern = pattern.replace(f"(?P={name})", f"(?P<{name}_again>{body})")
    numbers: Mapping[str, int] = re.compile(pattern).groupindex
    # PostgreSQL has no names for groups, and its \d may match the digits of other scripts.
    plain = re.sub(r"\?P<\w+>", "", pattern).replace(r"\d", "[0-9]")
    return plain, {name: f"\\{number}" for name, number in numbers.items()}


def _replaced(sql: SqlDialect, text: str, pattern: str, replacement: str) -> str:
    """Text with a pattern replaced. The replacement refers to groups as Python's does."""
    if isinstance(sql, Spark):
        replacement = replacement.replace("\\", "$")
    pattern = _escaped(sql, pattern)
    return f"regexp_replace({text}, {sql.string(pattern)}, {sql.string(replacement)})"


def _escaped(sql: SqlDialect, pattern: str) -> str:
    """A pattern that PostgreSQL takes even if the database's encoding lacks its characters."""
    if not isinstance(sql, PostgreSQL):
        return pattern
    return "".join(char if char.isascii() else f"\\u{ord(char):04x}" for char in pattern)
