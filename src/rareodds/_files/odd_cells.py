"""A feature that is mostly numbers or dates, and what its other cells make of it."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from rareodds._core.errors import InputError, listed
from rareodds._files import dates, numbers
from rareodds._files.cells import DATES, CellType, Kind, infer

# Trees lose nothing if so few different numbers become categories.
_FEW_VALUES = 12
# Odd cells of so few spellings, or in so small a share of the rows, are slips. More are codes.
_FEW_SPELLINGS, _FEW_ROWS = 10, 0.01
_NOT_READ = (
    (
        r"[-+]?[0-9][0-9.,]* ?\D{1,8}|\D{1,4} [-+]?[0-9]+[.,][0-9.,]+",
        "its numbers come with units, such as {!r}. If they are amounts, take the units out",
    ),
    (
        # A year and a month in either order, a compact date, or Fortran's exponent.
        r"((19|20)\d\d([-/. ]+\d\d?\b|\d{4}T)|(\d\d?[-/. ]+)+(19|20)\d\d\b).*"
        r"|[A-Za-z]{3}[- ]\d{2,4}|[-+]?[\d.]+[dD][-+]\d+",
        "dates or numbers that are spelled like {!r} are not read. If they are such, write them "
        "as 2025-01-31 or 1.5e3",
    ),
    (
        r"\d{1,3}:\d\d(:\d\d([.,]\d+)?)? ?([AaPp][Mm])?",
        "it holds times without a date, such as {!r}. Join them to their dates, as in "
        "2025-01-31 09:30, or give hours as numbers",
    ),
)
_DATE_WORDS = {"at", "date", "datetime", "datum", "day", "dt", "fecha", "time", "timestamp", "日"}
# The years 1950 to 2079, as the days since 1900 that a spreadsheet counts.
_SERIAL_DAYS = range(18_264, 65_746)
# 1990 to 2039. Amounts and counts seldom all fall in so narrow a band, so no name is needed.
_RECENT_DAYS = range(32_874, 51_136)


def mostly(texts: Sequence[str]) -> CellType | None:
    """If most of these different cells are numbers or dates, those of the commonest style."""
    for fits, styles_of in (
        (is_number, numbers.decimals_that_fit),
        (is_date, dates.orders_that_fit),
    ):
        if len(own := list(filter(fits, texts))) <= len(texts) / 2:
            continue
        if (found := infer(own)).kind == "text":
            styles = Counter(style for text in own for style in sorted(styles_of([text])))
            commonest = styles.most_common(1)[0][0]
            found = infer([text for text in own if commonest in styles_of([text])])
        return found
    return None


def is_date(text: str) -> bool:
    """Whether a cell is a date, in any order."""
    return bool(dates.orders_that_fit([text]))


def is_number(text: str) -> bool:
    """Whether a cell is a number, under either decimal mark, and no code."""
    return bool(numbers.decimals_that_fit([text])) and not numbers.is_code(text)


def why_a_category(name: str, texts: Sequence[str]) -> str | None:
    """Say so if a column of text looks like numbers, and is read as categories all the same."""
    if len(digits := [text for text in texts if text.lstrip("+-").isdigit()]) > len(texts) / 2:
        example = next(filter(numbers.is_code, digits), digits[0])
        return (
            f"Column {name!r} is read as categories, because it holds digits as text, such as "
            f"{example!r}. If they are amounts, add --numeric {shlex.quote(name)}."
        )
    for pattern, cause in _NOT_READ:
        alike = [text for text in texts if re.fullmatch(pattern, text)]
        if len(alike) > max(_FEW_VALUES, len(texts) / 2):
            return f"Column {name!r} is read as categories, because {cause.format(alike[0])}."
    return None


def why_no_date(name: str, reading: CellType) -> str | None:
    """Say so if a column of numbers seems to hold a spreadsheet's dates, by its name and range."""
    if reading.kind not in ("integer", "float"):
        return None
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+|日", name)}
    if words & _DATE_WORDS:
        span = _SERIAL_DAYS
    elif len(reading.evidence) > _FEW_VALUES:
        span = _RECENT_DAYS
    else:
        return None
    days = (re.fullmatch(r"([0-9]{5})([.,][0-9]*)?", text) for text in reading.evidence)
    if all(day and int(day[1]) in span for day in days):
        return (
            f"Column {name!r} is read as numbers, but cells such as {reading.evidence[0]!r} look "
            "like a spreadsheet's serial dates. If they are, format them as dates and save the "
            f"file again. If not, --numeric {shlex.quote(name)} says so."
        )
    return None


def remedy(cells: Sequence[str], kind: Kind) -> str:
    """What to do about cells that don't fit their column."""
    if kind in DATES and is_date(cells[0]):
        return "Write all its cells as dates in one order, such as 2025-01-31"
    if kind not in DATES and all(map(is_number, cells)):
        return "Write all its cells with one decimal mark"
    if kind in DATES and len(cells) > _FEW_SPELLINGS:
        return "Write its cells as dates such as 2025-01-31, and not as a spreadsheet's numbers"
    flags = " ".join(f"--missing {shlex.quote(cell[:60])}" for cell in cells[:_FEW_SPELLINGS])
    return f"Mend that, or add {flags} to read it as missing"


@dataclass
class OddCells:
    """The cells of one column that are no numbers, or no dates, from the first one's row on."""

    row: int
    count: int = 0
    spellings: dict[str, None] = field(default_factory=dict)

    def add(self, spellings: Sequence[str], count: int) -> None:
        """Keep just enough spellings to tell that there are many."""
        self.count += count
        self.spellings = dict.fromkeys(list(self.spellings | dict.fromkeys(spellings))[:100])

    def verdict(self, name: str, label: str, place: str, rest: CellType, rows: int) -> str:
        """Refuse measurements, which categories would ruin. Of codes, say that they are categories.

        `place` is that of the first odd cell, and `rest` the type of the others.
        """
        first, *others = spellings = list(self.spellings)
        cause = (
            f"mostly {'dates' if rest.kind in DATES else 'numbers'}, but {place} has {first[:60]!r}"
        )
        cause += f", and {self.count - 1:,} more cell(s) are odd" * (self.count > 1)
        cause += f" ({listed(others, 3)})" * bool(others)
        few = len(spellings) <= _FEW_SPELLINGS or self.count <= _FEW_ROWS * rows
        many_values = rest.kind != "integer" or len(rest.evidence) > _FEW_VALUES
        padded, column = any(map(numbers.is_code, spellings)), shlex.quote(name)
        if few and many_values and not padded:
            raise InputError(
                f"Column {name!r} of {label} holds {cause}.",
                f"{remedy(spellings, rest.kind)}. If the column holds codes, add "
                f"--categorical {column}.",
            )
        fix = f"add --numeric {column}" if padded else "mend them, or name them in --missing"
        return (
            f"Column {name!r} is read as categories. It holds {cause}. If those are codes, "
            f"--categorical {column} says so; if not, {fix}."
        )
