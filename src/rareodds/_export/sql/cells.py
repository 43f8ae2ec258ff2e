"""One column's cells as numbers or as seconds, in whichever type and spelling the table has them.

A query is written without sight of the table. So where a column may have several types, each
expression must be valid for them all, and asks for the type as it runs.
"""

import string
from collections.abc import Callable, Mapping

from rareodds._core.spelling import NUMBER
from rareodds._core.time.date_spellings import ISO, ISO_WITH_ZONE, ISO_WITHOUT_ZONE
from rareodds._export.sql.dialects import PostgreSQL, Spark, SqlDialect
from rareodds._export.sql.expressions import SQL, Expression, all_hold
from rareodds._export.sql.text_dates import TextDate
from rareodds._features.feature import Feature
from rareodds._features.spellings.feature_column import BOOLEAN_WORDS
from rareodds._features.spellings.file_spelling import GROUPED_BY_POINT, FileSpelling
from rareodds._features.spellings.numeric_dates import seconds_and_margins
from rareodds._support.errors import InputError

_TO_SMALL_LETTERS = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# What the three engines call their types of text.
_TEXT_TYPE = "^(varchar|char|text|string|enum)"


def with_small_letters(text: str) -> str:
    """Text with a to z in place of A to Z, as `lowered` gives it."""
    return text.translate(_TO_SMALL_LETTERS)


def lowered(sql: SqlDialect, column: str) -> str:
    """A column as trimmed text with a to z in place of A to Z, in a form that can be compared.

    Other letters stay, because engines and locales disagree on their small forms.
    """
    text = sql.as_text(column)
    translated = f"translate({text}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"
    if isinstance(sql, PostgreSQL):
        small = f'LOWER({text} COLLATE "C")'
    elif isinstance(sql, Spark):
        small = translated
    else:
        # In DuckDB, LOWER is many times quicker, and does the same to text in ASCII.
        small = (
            f"CASE WHEN strlen({text}) = length({text}) THEN LOWER({text}) ELSE {translated} END"
        )
    return sql.comparable(sql.trimmed(small))


def number(sql: SqlDialect, feature: Feature) -> str:
    """A feature of numbers or booleans as a double, or NULL."""
    if feature.stored_as == "duration":
        raise InputError(
            f"Column {feature.name!r} holds durations, which engines store in different ways.",
            "Fit the model on that column as a number of seconds.",
        )
    column, spelling = sql.column(feature.name), feature.spelling
    if feature.stored_as == "boolean":
        value = _boolean(sql, column, spelling)
    elif spelling.missing_marks or spelling.decimal_comma:
        cases = [f"WHEN NOT {_holds_text(sql, column)} THEN {sql.as_double(column)}"]
        cases.append(f"WHEN {_is_missing_text(sql, column, spelling)} THEN NULL")
        if spelling.decimal_comma:
            problem = f"cast {feature.name} to a number, since its point may group thousands"
            is_unclear = sql.matches(sql.trimmed(column), GROUPED_BY_POINT)
            cases.append(f"WHEN {is_unclear} THEN {sql.fail(problem, column)}")
        value = f"CASE {' '.join(cases)} ELSE {sql.as_double(column)} END"
    else:
        value = sql.as_double(column)
    return _without(sql, value, spelling.missing_numbers)


def seconds(sql: SqlDialect, feature: Feature, key: str) -> tuple[list[dict[str, str]], str]:
    """The stages that a date needs first, and its whole seconds since 1970 or NULL.

    The names of the stages' columns start with `key`.
    """
    column, spelling = sql.column(feature.name), feature.spelling
    if not feature.has_numeric_dates and spelling == FileSpelling():
        return [], sql.seconds(column)
    if spelling.date_spellings:
        stages, cases = _date_as_text(sql, feature, key)
    else:
        stages, cases = _date_as_number_or_type(sql, feature, key)
    readable = "2025-01-31"
    if set(spelling.date_spellings) - {ISO}:
        order = f" (order {spelling.date_order})" if spelling.date_order else ""
        readable += f" and valid dates in the spelling of training{order}"
    problem = f"cast {feature.name} to a date, since the query reads only text such as {readable}"
    value = f"CASE {' '.join(cases)} ELSE {sql.fail(problem, column)} END"
    return stages, _without(sql, value, spelling.missing_seconds)


def _date_as_text(
    sql: SqlDialect, feature: Feature, key: str
) -> tuple[list[dict[str, str]], list[str]]:
    """The stages and the WHEN clauses for a feature whose dates were text."""
    column, text = sql.column(feature.name), f"{key}_text"
    is_missing = _is_missing_text(sql, column, feature.spelling)
    of_type = typed_dates(sql, column, sql.seconds)
    # A column of dates never gets as far as the trimming and the patterns, which are slow.
    if_text = (
        f"CASE WHEN {' OR '.join(of_type)} THEN NULL WHEN {is_missing} THEN NULL "
        f"ELSE {sql.trimmed(column)} END"
    )
    date = TextDate(sql, feature.spelling, text, key)
    cases = when_clauses(
        {**of_type, f"{text} IS NULL": "NULL", **iso_dates(sql, text, sql.seconds)}
    )
    return [{text: if_text}, *date.stages()], [*date.cases(), *cases]


def _date_as_number_or_type(
    sql: SqlDialect, feature: Feature, key: str
) -> tuple[list[dict[str, str]], list[str]]:
    """The same for a feature whose dates were numbers, or had a type of their own."""
    column = sql.column(feature.name)
    text = sql.trimmed(column)
    is_missing = _is_missing_text(sql, column, feature.spelling)
    stages, cases = [], []
    if feature.has_numeric_dates:
        stored = Expression(sql, f"{key}_number")
        # PostgreSQL refuses to cast a date to a double, even in a branch that is not taken.
        value = f"COALESCE({sql.number_in(sql.as_text(column))}, {sql.number_in(text)})"
        stages.append({str(stored): _without(sql, value, feature.spelling.missing_numbers)})
        of_number, margins = seconds_and_margins(stored, feature.stored_as, SQL.floor)
        is_date = all_hold(margins)
        cases.append(f"WHEN {stored} IS NOT NULL THEN CASE WHEN {is_date} THEN {of_number} END")
        # These are a number that is a mark, and an infinite one.
        is_missing += f" OR {sql.matches(text, NUMBER)} OR LOWER({text}) LIKE '%inf%'"
    zoned = column if isinstance(sql, Spark) else sql.as_text(column)
    of_type = typed_dates(sql, column, sql.seconds, zoned)
    cases += when_clauses({**of_type, is_missing: "NULL", **iso_dates(sql, text, sql.seconds)})
    return stages, cases


def typed_dates(
    sql: SqlDialect, column: str, convert: Callable[[str], str], zoned: str | None = None
) -> dict[str, str]:
    """The converted value of NULL and of each type of dates, by the condition that tells it.

    `zoned` is the form in which the column is cast if it has a zone.
    """
    column_type = sql.type_of(column)
    # An engine reads its own text of a date back, and refuses some casts of other types.
    text = sql.as_text(column)
    zoned_name = "timestamp" if isinstance(sql, Spark) else "timestamp with time zone"
    if zoned is None:
        # JSON has ISO's form whatever DateStyle is. Other styles abbreviate zones ambiguously.
        zoned = f"to_json({column}) #>> '{{}}'" if isinstance(sql, PostgreSQL) else column
    plain_type, zoned_type = _timestamp_types(sql)
    is_plain = f"{column_type} = 'date' OR {column_type} LIKE 'timestamp%'"
    return {
        f"{column} IS NULL": "NULL",
        f"{column_type} = '{zoned_name}'": convert(f"CAST({zoned} AS {zoned_type})"),
        is_plain: convert(f"CAST({text} AS {plain_type})"),
    }


def iso_dates(sql: SqlDialect, text: str, convert: Callable[[str], str]) -> dict[str, str]:
    """The same for the text that every engine reads in one way."""
    plain_type, zoned_type = _timestamp_types(sql)
    return {
        sql.matches(text, ISO_WITHOUT_ZONE): convert(f"CAST({text} AS {plain_type})"),
        sql.matches(text, ISO_WITH_ZONE): convert(f"CAST({text} AS {zoned_type})"),
    }


def when_clauses(value_by_condition: Mapping[str, str]) -> list[str]:
    """The clauses of a CASE, in their order."""
    return [f"WHEN {condition} THEN {value}" for condition, value in value_by_condition.items()]


def _timestamp_types(sql: SqlDialect) -> tuple[str, str]:
    """The engine's type for a time without a zone, and the one for a time with a zone."""
    return (
        ("TIMESTAMP_NTZ", "TIMESTAMP") if isinstance(sql, Spark) else ("TIMESTAMP", "TIMESTAMPTZ")
    )


def _boolean(sql: SqlDialect, column: str, spelling: FileSpelling) -> str:
    """A column of booleans, of their words in any letter case, or of numbers."""
    words = " ".join(
        f"WHEN '{word}' THEN {sql.number(value)}" for word, value in BOOLEAN_WORDS.items()
    )
    text = sql.as_text(column)
    is_missing = _is_missing_text(sql, column, spelling)
    other = f"CASE WHEN {is_missing} THEN NULL ELSE {sql.as_double(text)} END"
    # A column of booleans never gets as far as the trimming, which is slow.
    return f"CASE {text} {words} ELSE CASE {lowered(sql, column)} {words} ELSE {other} END END"


def _holds_text(sql: SqlDialect, column: str) -> str:
    return f"({sql.matches(sql.type_of(column), _TEXT_TYPE)})"


def _is_missing_text(sql: SqlDialect, column: str, spelling: FileSpelling) -> str:
    """Whether a cell is blank, NaN, or one of the training file's marks."""
    marks = ["", "nan"]
    for mark in spelling.missing_marks:
        marks += map(with_small_letters, (mark, mark.upper(), mark.title()))
    # DuckDB may turn IN into a join, which would change the order of the rows.
    cases = " ".join(
        f"WHEN {sql.comparable_string(mark)} THEN TRUE" for mark in dict.fromkeys(marks)
    )
    return f"CASE {lowered(sql, column)} {cases} ELSE FALSE END"


def _without(sql: SqlDialect, value: str, marks: tuple[float, ...]) -> str:
    for mark in marks:
        value = f"NULLIF({value}, {sql.number(mark)})"
    return value
