"""The one table of the ways in which a date may be written, in a file, in Python or in a flag."""

import datetime as dt
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

MONTHS = "january february march april may june july august september october november december"
# A month may be cut short, as in "sep" and "sept". The longest name has 9 letters.
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(MONTHS.split(), 1) for length in (3, 4, 9)
}

_YEAR = r"(?P<year>\d{4})"
_SHORT_YEAR = r"(?P<year>\d\d)"
_ANY_YEAR = r"(?P<year>\d{4}|\d\d)"
# Where little else marks a text as a date, only these years do. So 5/1000 is no month.
_NEAR_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = r"(?P<month>\d\d?)"
_MONTH_NAME = f"(?P<month>{'|'.join(_MONTH_NUMBERS)})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
# Spaces and punctuation. Two numbers need some between them, and a name and a number don't.
_GAP = "[^a-z0-9]*"
_SOME_GAP = "[^a-z0-9]+"
_WEEKDAY = f"{_GAP}(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*{_GAP})?"


def _with_weekday(pattern: str) -> str:
    return _WEEKDAY + pattern + _WEEKDAY


#: Each spelling of a day, by an example that the manual gives. The patterns are for lower case.
#: The groups `first`, `second` and `third` are day, month and year in an order that is left open.
DAY_SPELLINGS = {
    "2025-01-31": rf"{_YEAR}(?P<mark>[-/.]){_MONTH}(?P=mark){_DAY}",
    "31/01/2025": r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<third>\d{4})",
    "1/31/25": r"(?P<first>\d\d?)(?P<mark>[-/])(?P<second>\d\d?)(?P=mark)(?P<third>\d\d?)",
    # With fewer digits this would be a version, such as 1.2.10.
    "31.01.25": r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<third>\d\d)",
    "31-Jan-25": _with_weekday(f"{_DAY}{_GAP}{_MONTH_NAME}{_GAP}{_ANY_YEAR}"),
    "January 31, 2025": _with_weekday(f"{_MONTH_NAME}{_GAP}{_DAY}{_SOME_GAP}{_ANY_YEAR}"),
    "2025-Jan-31": _with_weekday(f"{_YEAR}{_GAP}{_MONTH_NAME}{_GAP}{_DAY}"),
    "2025 31 Jan": _with_weekday(f"{_YEAR}{_SOME_GAP}{_DAY}{_GAP}{_MONTH_NAME}"),
    "2025年1月31日": f"{_YEAR}年{_MONTH}月{_DAY}日",
    # Warehouses write 99991231 for "no end".
    "20250131": r"(?P<year>[12]\d{3}|9999)(?P<month>\d\d)(?P<day>\d\d)",
    "2025-W05-5": rf"{_NEAR_YEAR}-?w(?P<week>\d\d)(?:-?(?P<day>\d))?",
}
#: Each spelling of a month, which stands for its first day. 2025.01 is a decimal number.
MONTH_SPELLINGS = {
    "2025-01": f"{_NEAR_YEAR}[-/]{_MONTH}",
    "01/2025": f"{_MONTH}[-/]{_NEAR_YEAR}",
    # Only a whole column can tell this one from a decimal number.
    "01.2025": rf"(?P<month>0[1-9]|1[0-2])\.{_NEAR_YEAR}",
    "2025M01": f"{_NEAR_YEAR}[- ]?m{_MONTH}",
    "January 2025": f"{_MONTH_NAME}{_GAP}{_NEAR_YEAR}",
    "2025-Jan": f"{_NEAR_YEAR}{_GAP}{_MONTH_NAME}",
    # As spreadsheets write it. "Jan 25" and "25-Jan" are days that have no year.
    "Jan-25": f"{_MONTH_NAME}(?:[-/]| ?'){_SHORT_YEAR}",
    "2025年1月": f"{_YEAR}年{_MONTH}月",
}
#: A model file names its columns' spellings by these keys, so they must stay.
SPELLINGS = DAY_SPELLINGS | MONTH_SPELLINGS
_SPELLINGS = {name: re.compile(pattern, re.ASCII) for name, pattern in SPELLINGS.items()}

#: What a model calls the text that matches one of the next two, which any SQL engine can cast.
ISO = "ISO"
_PLAIN_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_PLAIN_TIME = "[ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
ISO_WITHOUT_ZONE = f"^{_PLAIN_DAY}({_PLAIN_TIME})?$"
ISO_WITH_ZONE = f"^{_PLAIN_DAY}{_PLAIN_TIME}(Z|[-+][0-9]{{2}}(:?[0-9]{{2}})?)$"
_ISO = re.compile(f"{ISO_WITHOUT_ZONE}|{ISO_WITH_ZONE}")

# Every spelling has this, and few words do.
_TWO_DIGITS = re.compile("[0-9]{2}")

#: Splits a cell into its day and its time. Python and Arrow both read it. SAS and web servers put a
#: colon before the time, Oracle and DB2 put dots within it, and C puts the year after it.
DAY_AND_TIME = (
    r"^(?P<date>.{6,30}?)(?:(?:[Tt:_-]|,? +)(?P<hour>[01]?[0-9]|2[0-4])[:.](?P<minute>[0-5][0-9])"
    r"(?:[:.](?P<second>(?:[0-5][0-9]|60)(?:[.,][0-9]+)?))? ?(?P<half>[AaPp][Mm])?"
    r" ?(?P<zone>Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2}){0,2})?(?P<year> [0-9]{4})?)?$"
)
_ISO_DAY = "([0-9]{8}|[0-9]{4}-[0-9]{2}-[0-9]{2})"
_PAIR = "([0-9]{2})"
_ZONE = "(?:Z|[-+][0-9:]+)?"
#: ISO also allows a time with no colons. Each pattern and its replacement put them in.
COMPACT_TIMES = (
    (f"^{_ISO_DAY}[T ]?{_PAIR}{_PAIR}{_PAIR}((?:[.,][0-9]+)?{_ZONE})$", r"\1T\2:\3:\4\5"),
    (f"^{_ISO_DAY}[T ]?{_PAIR}{_PAIR}({_ZONE})$", r"\1T\2:\3\4"),
    (f"^{_ISO_DAY}[T ]{_PAIR}({_ZONE})$", r"\1T\2:00\3"),
)
#: Finds any of those in one look.
COMPACT_TIME = f"^{_ISO_DAY}[T ]?[0-9]{{2}}(?:$|[-+Z0-9])"
#: Finds a time of day in a date.
TIME = r"[0-9]:[0-9]{2}|.{6}[ T_-][0-9]{1,2}\.[0-9]{2}|" + COMPACT_TIME

_DAY_AND_TIME = re.compile(DAY_AND_TIME)
_COMPACT_TIME = re.compile(COMPACT_TIME)


@dataclass(frozen=True)
class WrittenDay:
    """The parts of a text that has one of the spellings. They may yet be no day of the calendar."""

    #: The year, the month and the day, unless their order is open. Then they are as written.
    parts: tuple[str, str, str]
    has_open_order: bool = False
    is_month: bool = False
    #: Whether the parts are ISO's year, week and day of the week.
    is_week: bool = False

    def year(self, order: str) -> str:
        """Return the year's digits."""
        return self.parts[order.index("y") if self.has_open_order else 0]

    def date(self, order: str, latest_year: int) -> dt.date | None:
        """Return the date, if there is one. Two digits mean a year of up to `latest_year`."""
        order = order if self.has_open_order else "ymd"
        year, month, day = (int(self.parts[order.index(letter)]) for letter in "ymd")
        digits = len(self.year(order))
        if digits == 2:
            year = full_year(year, latest_year)
        make_date = dt.date.fromisocalendar if self.is_week else dt.date
        try:
            return make_date(year, month, day) if digits in (2, 4) else None
        except ValueError:
            return None


def full_year(two_digits: int, latest_year: int) -> int:
    """Return the year that ends in these digits, among the hundred up to `latest_year`."""
    return latest_year - (latest_year - two_digits) % 100


def written_day(text: str) -> WrittenDay | None:
    """Look up the spelling of a date that has no time of day."""
    return _look_up(text.lower()) if _TWO_DIGITS.search(text) else None


# The cache holds every day of 180 years.
@lru_cache(maxsize=1 << 16)
def _look_up(text: str) -> WrittenDay | None:
    matches = (spelling.fullmatch(text) for spelling in _SPELLINGS.values())
    match = next(filter(None, matches), None)
    if match is None:
        return None
    groups = match.groupdict()
    if "first" in groups:
        return WrittenDay((groups["first"], groups["second"], groups["third"]), has_open_order=True)
    day = groups.get("day") or "1"
    if "week" in groups:
        return WrittenDay((groups["year"], groups["week"], day), is_week=True)
    month = str(_MONTH_NUMBERS.get(groups["month"], groups["month"]))
    return WrittenDay((groups["year"], month, day), is_month="day" not in groups)


def split_cell(text: str) -> dict[str, str] | None:
    """Return the groups of `DAY_AND_TIME` in one text."""
    if _COMPACT_TIME.match(text):
        for pattern, replacement in COMPACT_TIMES:
            text = re.sub(pattern, replacement, text)
    match = _DAY_AND_TIME.match(text)
    return match.groupdict("") if match else None


def day_in(text: str) -> str:
    """Return the part of a text that would spell the day, or else an empty text."""
    groups = split_cell(text)
    return groups["date"] + groups["year"] if groups else ""


def spellings_of(texts: Iterable[str]) -> tuple[str, ...]:
    """Return which of `ISO` and the `SPELLINGS` occur among these cells."""
    distinct = set(texts)
    others = {text for text in distinct if not _ISO.match(text)}
    days = {day_in(text).lower() for text in others}
    names = [name for name, pattern in _SPELLINGS.items() if any(map(pattern.fullmatch, days))]
    return tuple(names) if others == distinct else (ISO, *names)


def clock_number(text: str) -> float:
    """Read the hour, the minute or the second. One that is left out is 0."""
    return float(text.replace(",", ".") or 0)


def hours_before_half(text: str) -> int | None:
    """Return the hour at which "AM" or "PM" begins, or None on a clock of 24 hours."""
    return {"am": 0, "pm": 12}.get(text.lower())


def zone_offset(text: str) -> float:
    """Return by how many seconds a time zone is ahead of UTC."""
    digits = text.replace(":", "")
    if digits[:1] not in ("+", "-"):
        return 0.0
    seconds = 3600 * int(digits[1:3]) + 60 * int(digits[3:5] or 0) + int(digits[5:] or 0)
    return -seconds if digits[0] == "-" else seconds
