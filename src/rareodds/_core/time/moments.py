"""Reading points in time and lengths of time, and writing them for people."""

import datetime as dt
import math
import re
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rareodds._core import checks
from rareodds._core.time.centuries import CenturyDoubt, choose_latest_year
from rareodds._core.time.compact_dates import compact_dates
from rareodds._core.time.date_spellings import split_cell
from rareodds._core.time.date_styles import DateStyle
from rareodds._core.time.zones import from_clock, on_clock
from rareodds._support.errors import InputError, display_name
from rareodds._support.types import Array, Floats

#: The seconds in each unit that a gap may be given in.
SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 604800}
#: The zone in which times are held, and the calendar of those that come with no zone.
UTC = "UTC"

_MICROSECONDS_PER_SECOND = 1e6
_UNKNOWN_STYLE = DateStyle()


@dataclass(frozen=True)
class TimeScale:
    """What a column's times are, so that a single point in time can be read like them."""

    #: Whether they are dates, held as seconds since 1970. If not, they are the user's own numbers.
    dated: bool
    #: The zone whose calendar they follow. None if they came with no zone.
    time_zone: str | None = None
    #: The order of day, month and year, if they were text that shows it.
    date_order: str | None = None
    #: The last year that two digits can mean, if they were text that has such years.
    latest_year: int | None = None

    @property
    def date_style(self) -> DateStyle:
        """How the column's text was read."""
        return DateStyle(self.date_order, self.latest_year)


class _DoubtError(Exception):
    """Dates can be read in two ways. Its arguments are one of them, and what can't be told."""


def read_time(
    values: Any, rows: int, argument: str = "time", *, numbers_stay: bool = False
) -> tuple[Floats, bool]:
    """Convert dates to seconds since 1970 (UTC), and say if they were dates.

    Numbers stay, unless all are dates such as 20250131. `numbers_stay` is for a part of a column,
    which can't show that.
    """
    seconds, scale = read_time_and_scale(values, rows, argument, numbers_stay=numbers_stay)
    return seconds, scale.dated


def read_time_and_scale(
    values: Any,
    rows: int,
    argument: str = "time",
    usual_style: DateStyle = _UNKNOWN_STYLE,
    *,
    numbers_stay: bool = False,
) -> tuple[Floats, TimeScale]:
    """Do as `read_time`. `usual_style` settles what text leaves open, such as the century."""
    name = display_name(values, argument)
    array = checks.as_array(values)
    checks.one_per_row(array, rows, name)
    style = _UNKNOWN_STYLE
    holds_numbers = _holds_numbers(array)
    if holds_numbers and not numbers_stay and (dates := _as_compact_dates(values)) is not None:
        array, holds_numbers = dates, False
    if array.dtype.kind == "M":
        seconds = _seconds_of_dates(array)
    elif holds_numbers:
        seconds = checks.numbers(array, name)
    else:
        try:
            column = str(getattr(values, "name", None) or argument)
            seconds, style = _seconds_of_objects(array, usual_style, column)
        except _DoubtError as doubt:
            example, question = doubt.args
            raise InputError(
                f"{name} has values such as {example!r}, and none of them tells {question}.",
                "Write them as 2025-01-31, or convert them to dates first, as with "
                "pandas.to_datetime(values, dayfirst=True). Check the century of two-digit years.",
            ) from None

    is_read = np.isfinite(seconds)
    if not is_read.all():
        rule = f"{name} needs a date or a number in every row"
        fix = "Mend that row, or remove it."
        checks.require(~checks.is_missing(array), array, rule, fix)
        checks.require(is_read, array, rule, f"{fix} Write dates as 2025-01-31.")
    if holds_numbers:
        return seconds, TimeScale(dated=False)
    return seconds, TimeScale(True, time_zone_of(values), style.order, style.latest_year)


def holds_dates(values: Any) -> bool:
    """Whether these times are to be read as dates, and not as numbers."""
    return not _holds_numbers(checks.as_array(values)) or _as_compact_dates(values) is not None


def _holds_numbers(values: Array) -> bool:
    starts_with_number = values.size > 0 and checks.is_number(values.flat[0])
    return values.dtype.kind in "biuf" or starts_with_number


def _as_compact_dates(values: Any) -> Array | None:
    """Return numbers as dates, if all of them are like 20250131."""
    # This is the form of times that have been read already, of which a part may be read again.
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return None
    array = checks.as_array(values)
    if array.dtype.kind == "O" and all(map(checks.is_number, array.flat)):
        array = array.astype(float)
    if array.dtype.kind not in "iuf" or array.ndim != 1 or np.isnan(array).all():
        return None
    return compact_dates(array)


def _seconds_of_dates(dates: Array) -> Floats:
    """Convert NumPy's dates to seconds since 1970, with NaN for NaT."""
    seconds: Floats = dates.astype("datetime64[us]").astype(np.int64) / _MICROSECONDS_PER_SECOND
    seconds[np.isnat(dates)] = np.nan
    return seconds


def _seconds_of_objects(
    values: Array, usual_style: DateStyle, name: str = ""
) -> tuple[Floats, DateStyle]:
    """Read text as a file's cells are read, and Python's dates. What is no date becomes NaN.

    Also return the style in which the text was read.
    """
    seconds = np.full(len(values), np.nan)
    style = _UNKNOWN_STYLE
    is_text = np.fromiter((isinstance(value, str) for value in values), bool, len(values))
    if is_text.any():
        # Arrow is slow to import, and only text needs it.
        import pyarrow as pa
        import pyarrow.compute as pc

        from rareodds._core.time.dates import parse_in_own_style

        cells = pc.utf8_trim_whitespace(pa.array(values[is_text].tolist(), pa.string()))
        times, style = parse_in_own_style(cells, lambda days: _style_of(days, usual_style, name))
        dates = times.to_numpy(zero_copy_only=False)
        # Far from 1970, a double would round a second's last microseconds up to the next second.
        next_second = _seconds_of_dates(dates.astype("datetime64[s]")) + 1
        seconds[is_text] = np.minimum(_seconds_of_dates(dates), np.nextafter(next_second, -np.inf))

    # Dates repeat, so each distinct one is read once.
    others = values[~is_text].tolist()
    seconds_by_value = {
        value: np.nan if checks.is_blank(value) else seconds_of(value) for value in set(others)
    }
    seconds[~is_text] = [seconds_by_value[value] for value in others]
    return seconds, style


def _style_of(days: list[str], usual_style: DateStyle, name: str) -> DateStyle:
    """Choose how to read a column that has these distinct days, or raise `_DoubtError`."""
    from rareodds._core.time import dates

    order = None
    if dates.have_open_order(days):
        # If no order fits all days, the first day's order shows which cell doesn't fit.
        orders = dates.orders_of_days(days) or dates.orders_of_days(days[:1])[:1]
        if usual_style.order and dates.fit_order(days, usual_style.order):
            orders = [usual_style.order]
        if question := dates.order_in_doubt(orders, days):
            raise _DoubtError(days[0], question)
        order = orders[0]
    latest_year = usual_style.latest_year or choose_latest_year(days, order or "ymd", name)
    if isinstance(latest_year, CenturyDoubt):
        raise _DoubtError(latest_year.example, latest_year.question)
    return DateStyle(order, latest_year)


def time_zone_of(values: Any) -> str | None:
    """Name the zone of some times, as "Europe/Paris" or "+01:00". None if they have no zone."""
    series = nw.from_native(values, pass_through=True, allow_series=True)
    first: Any
    if isinstance(series, nw.Series):
        first = series[0] if len(series) else None
    else:
        first = None if values is None else next(iter(values), None)
    # Arrow gives a scalar of its own.
    if hasattr(first, "as_py"):
        first = first.as_py()

    if isinstance(first, str):
        # The offset in a text changes with the seasons, so it tells the moment and not the zone.
        return UTC if ends_with_zone(first) else None
    zone = getattr(first, "tzinfo", None)
    if zone is None:
        return None
    # These are the names that zoneinfo and pytz give their zones.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if name:
        return str(name)
    offset = zone.utcoffset(None)
    return dt.timezone(offset).tzname(None).removeprefix(UTC) if offset else UTC


def ends_with_zone(text: str) -> bool:
    """Whether a time of day in text is followed by its zone, as in 09:30Z and 09:30-05:00."""
    groups = split_cell(text.strip())
    return groups is not None and groups["zone"] != ""


def as_moments(seconds: Floats, time_zone: str | None) -> Any:
    """Undo `read_time` for dates, and give them this zone."""
    microseconds = np.round(seconds * _MICROSECONDS_PER_SECOND).astype(np.int64)
    if time_zone is None:
        return microseconds.astype("datetime64[us]")
    # NumPy's dates have no zone. Arrow is slow to import, and few rows need it here.
    import pyarrow as pa

    return pa.chunked_array([pa.array(microseconds, pa.timestamp("us", time_zone))])


def read_moment(value: Any, scale: TimeScale, name: str) -> float:
    """Put one point in time on the scale of the rows' times. With no zone, it is in theirs."""
    try:
        if scale.dated:
            (moment,), _ = _seconds_of_objects(np.array([value], object), scale.date_style)
        else:
            moment = float(value)
    except _DoubtError as doubt:
        raise InputError(
            f"{name} is {value!r}, and nothing tells {doubt.args[1]}.",
            "Write the whole year first, as in 2025-01-31.",
        ) from None
    except (TypeError, ValueError):
        moment = np.nan
    if not np.isfinite(moment):
        kind = "a date such as 2025-01-31" if scale.dated else "a number"
        raise InputError(f"{name} can't be {value!r}.", f"Give {kind}, like the time column.")
    names_no_zone = scale.dated and time_zone_of([value]) is None
    return from_clock(float(moment), scale.time_zone) if names_no_zone else float(moment)


def moment_text(moment: float, scale: TimeScale) -> str:
    """Write a point in time so that `read_moment` gives it back, in any zone and date order."""
    if not scale.dated:
        return repr(float(moment))
    return f"{as_moments(np.array([moment]), None)[0]}Z"


def read_duration(value: Any, dated: bool) -> float:
    """Put a gap on the scale of the rows' times."""
    if value is None:
        return 0.0
    if not isinstance(value, dt.timedelta | np.timedelta64):
        length = _parse_duration(str(value), dated)
    elif dated:
        length = float(np.timedelta64(value) / np.timedelta64(1, "s"))
    else:
        length = np.nan
    if not length >= 0:
        raise _unreadable_gap(value, dated)
    return length


def _unreadable_gap(value: Any, dated: bool) -> InputError:
    """Describe a gap that is no length on the scale of the rows' times."""
    if dated:
        return InputError(
            f"The gap can't be {value!r}.",
            "The times are dates, so give a length with its unit, such as 30d, 12h, 45min or 2w.",
        )
    return InputError(
        f"The gap can't be {value!r}, because the time column holds no dates.",
        "If it holds numbers, give the gap as a plain number in their unit. If it should hold "
        "dates, check that it is filled, and write them as 2025-01-31.",
    )


def gap_text(gap: Any) -> str | None:
    """Write a gap as the flag --gap takes it."""
    if gap is None:
        return None
    if not isinstance(gap, dt.timedelta | np.timedelta64):
        return str(gap)
    seconds = read_duration(gap, dated=True)
    # A model reads its gap from this text again, so nothing may be rounded.
    unit = next((unit for unit in ("d", "h", "min") if seconds % SECONDS[unit] == 0), "s")
    return f"{np.format_float_positional(seconds / SECONDS[unit], trim='-')}{unit}"


def _parse_duration(text: str, dated: bool) -> float:
    """The length of text such as ``30d``. NaN unless dates get a unit, and numbers get none."""
    match = re.fullmatch(r"(\d+\.?\d*) *([a-z]*)", text.strip().lower())
    if match is None:
        return np.nan
    amount, word = float(match[1]), match[2]
    if amount == 0:
        return 0.0
    if not dated:
        return np.nan if word else amount
    # A unit goes by its first letter, but "m" could mean minutes or months.
    unit = word[:3] if word.startswith("m") else word[:1]
    return amount * SECONDS[unit] if unit in SECONDS else np.nan


def format_moment(seconds: float, dated: bool, time_zone: str | None = None) -> str:
    """Write a point in time for people, as this zone's clocks show it."""
    if not dated:
        return f"{seconds:.15g}"
    seconds = on_clock(np.array([seconds]), time_zone)[0]
    return str(np.datetime64(int(seconds), "s")).replace("T", " ").removesuffix(" 00:00:00")


def seconds_of(value: Any) -> float:
    """A date as seconds since 1970, in UTC if it has no zone. Else NaN.

    Text gives whole seconds, and is read only if it leaves neither its order nor its century open.
    """
    moment = value.astype("datetime64[us]").item() if isinstance(value, np.datetime64) else value
    if not isinstance(moment, dt.datetime):
        return _UNKNOWN_STYLE.seconds_of(str(moment))
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=dt.UTC)
    # Far from 1970, a double would round a second's last microseconds up to the next second.
    next_second = moment.replace(microsecond=0).timestamp() + 1
    return min(moment.timestamp(), math.nextafter(next_second, -math.inf))
