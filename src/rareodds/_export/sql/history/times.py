"""The steps that read a table's times as `History.add` reads them."""

from rareodds._core.time import compact_dates
from rareodds._core.time.compact_dates import DAY_DIGITS, PLAUSIBLE_DIGITS, TIME_DIGITS
from rareodds._export.sql import cells
from rareodds._export.sql.dialects import PREFIX, SqlDialect
from rareodds._export.sql.expressions import SQL, Expression, all_hold
from rareodds._export.sql.history.steps import Step
from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.lengths import LARGEST_TIME, TICKS_PER_UNIT
from rareodds._support.errors import InputError

#: The row's time in whole ticks, or NULL.
TICKS = PREFIX + "ticks"

_NUMBER = PREFIX + "time_number"
# A number that may be a date, as 14 digits. Then its parts, and its seconds if it is a date.
_DIGITS = PREFIX + "time_digits"
_PARTS = [f"{PREFIX}time_{name}" for name in ("year", "month", "day")]
_SECONDS = PREFIX + "time_seconds"
_TIMES_STEP = "times"
# A float of 32 bits is not among these, since it can't hold eight digits.
_TYPES_OF_DIGITS = "^(u?(big|huge)?int|double|decimal|numeric|varchar|char|text|string)"


def time_steps(sql: SqlDialect, definition: HistoryDefinition) -> list[Step]:
    """The steps of which the last computes `TICKS`."""
    assert definition.time is not None
    if definition.dated is None:
        raise InputError(
            "A query can't tell whether the time holds dates or numbers, unless a length shows it.",
            "Give at least one window.",
        )
    column = sql.column(definition.time)
    ticks = _ticks_of_date(sql, column) if definition.dated else _ticks_of_number(sql, column)
    comment = "Times in whole ticks, so that a window's edge is exact."
    return [*_steps_for_digits(sql, column), Step(_TIMES_STEP, comment, {TICKS: ticks})]


def check_for_dates(sql: SqlDialect) -> str:
    """For lengths that have no unit: stop if the numbers are dates, and all of one layout."""
    problem = "give the windows and the gap a unit, as in 30d, since the times are dates such as"
    _, last = PLAUSIBLE_DIGITS[DAY_DIGITS]
    return (
        f"\n    SELECT CASE WHEN COUNT({_SECONDS}) = COUNT({TICKS})"
        f"\n      AND (MAX({_NUMBER}) <= {last} OR MIN({_NUMBER}) > {last})"
        f"\n      THEN {sql.fail(problem, f'CAST(MIN({_NUMBER}) AS BIGINT)')} END"
        f"\n    FROM {PREFIX}{_TIMES_STEP}\n  "
    )


def _steps_for_digits(sql: SqlDialect, column: str) -> list[Step]:
    """The steps that compute `_SECONDS`, which is NULL unless the time is like 20250131."""
    may_hold_digits = sql.matches(sql.type_of(column), _TYPES_OF_DIGITS)
    number = f"CASE WHEN {may_hold_digits} THEN {sql.number_in(sql.as_text(column))} END"
    is_day, is_time = (
        f"{_NUMBER} >= {first} AND {_NUMBER} <= {last}"
        for first, last in (PLAUSIBLE_DIGITS[DAY_DIGITS], PLAUSIBLE_DIGITS[TIME_DIGITS])
    )
    digits = (
        f"CASE WHEN {_NUMBER} <> FLOOR({_NUMBER}) THEN NULL\n"
        f"      WHEN {is_day} THEN {_NUMBER} * 1000000 WHEN {is_time} THEN {_NUMBER} END"
    )
    all_digits = Expression(sql, _DIGITS)
    parts = compact_dates.year_month_and_day(SQL.floor(all_digits / 1e6), SQL.floor)
    year, month, day = (Expression(sql, name) for name in _PARTS)
    days, margins = compact_dates.days_of(year, month, day, SQL.floor)
    seconds, margins_of_clock = compact_dates.with_clock_digits(days, all_digits, SQL.floor)
    is_date = all_hold([*margins, *margins_of_clock])
    if_date = f"CASE WHEN {_DIGITS} IS NULL THEN NULL WHEN {is_date}\n      THEN {seconds} END"
    return [
        Step("time_numbers", "A time may be a number such as 20250131.", {_NUMBER: number}),
        Step("time_layouts", "A day's digits get those of midnight.", {_DIGITS: digits}),
        Step("time_parts", "Its parts.", dict(zip(_PARTS, map(str, parts), strict=True))),
        Step("time_dates", "Its seconds since 1970, if it is a date.", {_SECONDS: if_date}),
    ]


def _ticks_of_date(sql: SqlDialect, column: str) -> str:
    text = sql.as_text(column)
    ticks_by_condition = {
        **cells.typed_dates(sql, column, sql.microseconds),
        f"{_SECONDS} IS NOT NULL": f"CAST({_SECONDS} AS BIGINT) * {TICKS_PER_UNIT}",
        f"LOWER({text}) IN ('', 'nan', '-nan')": "NULL",
        **cells.iso_dates(sql, text, sql.microseconds),
    }
    cases = "\n      ".join(cells.when_clauses(ticks_by_condition))
    problem = (
        "the windows or the gap have units, so a time must be a date or a number like 20250131"
    )
    return f"CASE {cases}\n      ELSE CAST({sql.fail(problem, column)} AS BIGINT) END"


def _ticks_of_number(sql: SqlDialect, column: str) -> str:
    # Spark would cast a date to a number, but no engine multiplies one.
    time = sql.as_double(f"{column} * 1")
    # A double can't hold the ticks of a large number, so its fraction is converted apart.
    whole = f"CAST(FLOOR({time}) AS BIGINT) * {TICKS_PER_UNIT}"
    fraction = f"({time} - FLOOR({time})) * {TICKS_PER_UNIT} + {sql.number(0.5)}"
    failure = sql.fail(f"a time must be a number below {LARGEST_TIME:g}", column)
    return (
        f"CASE WHEN ABS({time}) < {sql.number(LARGEST_TIME)}\n"
        f"      THEN {whole} + CAST(FLOOR({fraction}) AS BIGINT)\n"
        f"      WHEN {time} IS NOT NULL THEN CAST({failure} AS BIGINT) END"
    )
