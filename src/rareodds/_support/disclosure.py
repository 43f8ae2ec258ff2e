"""Which of a table's values may be shown in a page, a figure or JSON.

Those get passed on to people who may not see the table. So a value is shown only if ten rows share
it and it is no id. Any other number is rounded, and the extremes are left out. Rows are counted as
they were seen, and never by their weights, since one kept row may stand for a hundred.
"""

import math
import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from rareodds._support.types import Bools, Floats, Ints

#: A value is shown only if at least so many rows share it.
LEAST_ROWS = 10
#: What is written in place of a value that may not be shown.
WITHHELD = "(withheld)"
#: Rounding moves a number by at most this share of itself.
ROUNDING_ERROR = 0.005

# A column of more different values than this is taken for ids. States and airlines are fewer.
_MOST_VALUES = 100
# Under a name like an id's, more than this suffice. Fewer are kinds, such as the brands of cards.
_MOST_VALUES_UNDER_ID_NAME = 20
_ID_NAME = re.compile(
    r"(^|[\W_])(?i:id|key|uuid|no|nbr|number|name|card|account|iban|customer|client|user|patient"
    r"|employee|ssn|email|phone|ip)$|[a-z](ID|Id)$"
)
# A number with more significant digits than this is an id, or one row's measurement.
_MOST_EXACT_DIGITS = 6
# A rounded number has so many significant digits.
_DIGITS = 3
# It gets more where that is needed to show so many digits of its column's spread, as for years.
_DIGITS_OF_SPREAD = 2

_SECONDS_PER_DAY = 86_400
# Dates that spread over at least so many days are rounded down to this one of NumPy's units.
_DATE_UNITS = ((3650, "Y"), (365, "M"), (3, "D"), (0, "h"))
# A time of plain numbers may spell days, as 20240131 does.
_DAY_AS_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")


def holds_ids(column: str | None, value_count: int) -> bool:
    """Tell whether a column of this name, with so many different values, is taken for ids."""
    return value_count > _MOST_VALUES or holds_named_ids(column, value_count)


def holds_named_ids(column: str | None, value_count: int) -> bool:
    """Tell whether it is taken for ids by its name, which amounts with as many values are not."""
    has_id_name = column is not None and _ID_NAME.search(column) is not None
    return has_id_name and value_count > _MOST_VALUES_UNDER_ID_NAME


def are_same_ids(codes: Ints, groups: Ints) -> bool:
    """Tell whether a column's codes divide the rows just as their groups do, and so name them."""
    pair_count = np.unique(np.stack([codes, groups]), axis=1).shape[1]
    return pair_count == len(np.unique(codes)) == len(np.unique(groups))


def id_stand_in(rank: int) -> str:
    """Name an id by how common it is. The commonest has the rank 1."""
    return f"(commonest #{rank})"


def is_short(number: float) -> bool:
    """Tell whether a number has too few digits to identify anyone by itself."""
    short = float(f"{number:.{_MOST_EXACT_DIGITS}g}")
    # A 32-bit float is short if it stands for a short number.
    with np.errstate(over="ignore"):
        is_float32 = not float(number).is_integer() and float(np.float32(short)) == number
    return short == number or is_float32


def may_show_numbers(column: str | None, distinct: Floats, rows: Ints) -> Bools:
    """Mark which of a column's different numbers, each in so many rows, may be shown exactly."""
    if holds_ids(column, len(distinct)):
        return np.zeros(len(distinct), bool)
    are_short = np.array([is_short(number) for number in distinct.tolist()], bool)
    return np.asarray((rows >= LEAST_ROWS) & are_short)


def period_names(numbers: list[float], rows: list[int]) -> list[str]:
    """Name the ascending numbers of a time, each in so many rows. One that is withheld is "#3"."""
    texts = [f"{number:.15g}" for number in numbers]
    are_days = all(_DAY_AS_NUMBER.fullmatch(text) for text in texts)
    # Among long numbers some are round by chance, and would give their neighbours away.
    are_short = all(
        is_short(number) for number, count in zip(numbers, rows, strict=True) if count >= LEAST_ROWS
    )
    return [
        text if count >= LEAST_ROWS and (are_days or are_short) else f"#{place}"
        for place, (text, count) in enumerate(zip(texts, rows, strict=True), start=1)
    ]


def shown_moment(moment: float, time: Floats, dated: bool) -> float:
    """Round a moment among these times, unless it may be shown. A date keeps its hour."""
    if dated:
        return float(rounded_dates(np.array([moment]))[0])
    if is_short(moment) and np.count_nonzero(time == moment) >= LEAST_ROWS:
        return moment
    return float(rounded(np.array([moment, time.min(), time.max()]))[0])


def shown_span(time: Floats, dated: bool) -> tuple[float, float] | None:
    """Return the tenth time from each end, or None if the times are too few or too close to round.

    Numbers are rounded inward, so that the span takes in no row from before or after it. Dates are
    left for the caller to round down to the hour of their own zone.
    """
    inner = without_extremes(time)
    if inner is None:
        return None
    lowest, highest = float(inner.min()), float(inner.max())

    def shown(end: float, rounding: str) -> float:
        is_shared = is_short(end) and np.count_nonzero(time == end) >= LEAST_ROWS
        if dated or is_shared or end == 0 or _DAY_AS_NUMBER.fullmatch(f"{end:.15g}"):
            return end
        context = Context(prec=_digits_to_show(end, highest - lowest), rounding=rounding)
        return float(context.create_decimal(repr(end)))

    first, last = shown(lowest, ROUND_CEILING), shown(highest, ROUND_FLOOR)
    return (first, last) if first <= last else None


def without_extremes(values: Floats) -> Floats | None:
    """Move the outermost numbers in to the tenth from each end. Return None if they are too few."""
    if len(values) < 2 * LEAST_ROWS:
        return None
    ends = [LEAST_ROWS - 1, len(values) - LEAST_ROWS]
    lowest, highest = np.partition(values, ends)[ends]
    return np.asarray(values.clip(lowest, highest))


def rounded(quantiles: Floats) -> Floats:
    """Round some finite quantiles of one column, so that none gives a row's value away."""
    if len(quantiles) == 0:
        return quantiles
    spread = float(quantiles.max()) - float(quantiles.min())
    return np.array([_rounded_number(number, spread) for number in quantiles.tolist()])


def _rounded_number(number: float, spread: float) -> float:
    if number == 0:
        return 0.0
    result = float(f"{number:.{_digits_to_show(number, spread)}g}")
    # The largest doubles round up to infinity.
    return result if math.isfinite(result) else number


def _digits_to_show(number: float, spread: float) -> int:
    digits = _DIGITS
    if 0 < spread < math.inf:
        digits_before_spread = math.floor(math.log10(abs(number))) - math.floor(math.log10(spread))
        digits = max(digits, digits_before_spread + _DIGITS_OF_SPREAD)
    if float(number).is_integer():
        # Account numbers lie close together, so the digits of their spread would spell one.
        digits = min(digits, _MOST_EXACT_DIGITS)
    return digits


def shown_quantiles(column: str | None, values: Floats, quantiles: Floats) -> Floats:
    """Round the quantiles of a column's values, except for those that may be shown exactly."""
    distinct, rows = np.unique(values, return_counts=True)
    is_exact = np.isin(quantiles, distinct[may_show_numbers(column, distinct, rows)])
    return np.where(is_exact, quantiles, rounded(quantiles))


def rounded_dates(seconds: Floats) -> Floats:
    """Round some quantiles of one column of dates down to a year, a month, a day or an hour."""
    if len(seconds) == 0:
        return seconds
    days = np.ptp(seconds) / _SECONDS_PER_DAY
    unit = next(unit for least_days, unit in _DATE_UNITS if days >= least_days)
    return seconds.astype("M8[s]").astype(f"M8[{unit}]").astype("M8[s]").astype(float)
