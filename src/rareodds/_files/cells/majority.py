"""What most of a column's different cells are, and the findings if it may be misread."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence

from rareodds._core.time import dates
from rareodds._features.spellings.numeric_dates import PLAUSIBLE_SERIAL_DAYS
from rareodds._files.cells import numbers
from rareodds._files.cells.conversion import CellType, infer
from rareodds._support.findings import files
from rareodds._support.findings.finding import Finding

#: Trees lose nothing if so few different numbers become categories.
FEW_VALUES = 12
# Spellings of amounts, dates and times that can't be parsed, each with the finding that says so.
_UNPARSED_SPELLINGS = (
    (
        r"[-+]?[0-9][0-9.,]* ?\D{1,8}|\D{1,4} [-+]?[0-9]+[.,][0-9.,]+",
        files.UNITS_READ_AS_CATEGORIES,
    ),
    (
        # Numbers beside a year, a month's name beside a number, or Fortran's exponent.
        r"((19|20)\d\d([-/. ]+\d\d?\b|\d{4}T)|(\d\d?[-/. ]+)+(19|20)\d\d\b).*"
        r"|[A-Za-z]{3}[- ]\d{2,4}|[-+]?[\d.]+[dD][-+]\d+",
        files.UNKNOWN_SPELLING_READ_AS_CATEGORIES,
    ),
    (
        r"\d{1,3}:\d\d(:\d\d([.,]\d+)?)? ?([AaPp][Mm])?",
        files.TIMES_READ_AS_CATEGORIES,
    ),
)
_DATE_WORDS = {"at", "date", "datetime", "datum", "day", "dt", "fecha", "time", "timestamp", "日"}
# The serial days of 1990 to 2039. Amounts and counts seldom all fall in so narrow a band, so no
# name is needed.
_RECENT_DAYS = range(32_874, 51_136)


def majority_type(texts: Sequence[str]) -> CellType | None:
    """If most of these distinct cells are numbers or dates, return the type of the commonest."""
    for fits, styles_of in (
        (is_number, numbers.decimals_that_fit),
        (is_date, dates.orders_that_fit),
    ):
        if len(fitting := list(filter(fits, texts))) <= len(texts) / 2:
            continue
        if fits is is_date and any(map(dates.is_impossible_month, texts)):
            # Then the cells that could be months are seasons or case numbers too.
            return None
        if (cell_type := infer(fitting)).kind == "text":
            styles = Counter(style for text in fitting for style in sorted(styles_of([text])))
            commonest = styles.most_common(1)[0][0]
            cell_type = infer([text for text in fitting if commonest in styles_of([text])])
        # Dates that fit one by one may turn out to be something else together.
        return None if fits is is_date and cell_type.kind == "text" else cell_type
    return None


def is_date(text: str) -> bool:
    """Whether a cell is a date, in any order."""
    return bool(dates.orders_that_fit([text]))


def is_number(text: str) -> bool:
    """Whether a cell is a number, under either decimal mark, and no code."""
    return bool(numbers.decimals_that_fit([text])) and not numbers.is_code(text)


def category_finding(name: str, texts: Sequence[str]) -> Finding | None:
    """Return a finding if a column looks like numbers or dates, but is read as categories."""
    if len(digits := [text for text in texts if text.lstrip("+-").isdigit()]) > len(texts) / 2:
        example = next(filter(numbers.is_code, digits), digits[0])
        return files.DIGITS_READ_AS_CATEGORIES.finding(
            column=name, column_argument=shlex.quote(name), cell=example
        )
    for pattern, entry in _UNPARSED_SPELLINGS:
        matching = [text for text in texts if re.fullmatch(pattern, text)]
        if len(matching) > max(FEW_VALUES, len(texts) / 2):
            return entry.finding(column=name, cell=matching[0])
    return None


def serial_dates_finding(name: str, cell_type: CellType) -> Finding | None:
    """Return a finding if a column's name and range suggest a spreadsheet's day numbers."""
    if cell_type.kind not in ("integer", "float"):
        return None
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+|日", name)}
    if words & _DATE_WORDS:
        span = range(*PLAUSIBLE_SERIAL_DAYS)
    elif len(cell_type.evidence) > FEW_VALUES:
        span = _RECENT_DAYS
    else:
        return None
    days = (re.fullmatch(r"([0-9]{5})([.,][0-9]*)?", text) for text in cell_type.evidence)
    if all(day and int(day[1]) in span for day in days):
        return files.SERIAL_DATES.finding(
            column=name, column_argument=shlex.quote(name), cell=cell_type.evidence[0]
        )
    return None
