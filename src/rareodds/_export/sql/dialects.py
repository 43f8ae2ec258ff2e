"""How each engine spells names, values and the few functions that differ."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from rareodds._core.random_numbers import HEX_DIGITS
from rareodds._core.spelling import NUMBER, SPACES
from rareodds._support.errors import InputError, require_one_of

#: What the names of intermediate columns start with.
PREFIX = "rareodds_"
# The column that holds each row's position in the table, for putting the rows back in order.
_POSITION = PREFIX + "position"
# Every kind of space, as the escapes that Spark reads in a text value.
_ESCAPED_SPACES = "".join(f"\\u{ord(space):04x}" for space in SPACES)
# A regular expression for a run of spaces of any kind, in the hex digits of UTF-8.
_HEX_SPACES = f"({'|'.join(space.encode().hex() for space in SPACES)})+"

# A name in double quotes, in which a double quote is written twice.
_QUOTED_NAME = r'"(?:[^"]|"")+"'
# One of the names that dots separate in a table's full name.
_NAME_PART = rf"{_QUOTED_NAME}|[^.]+"


@dataclass(frozen=True)
class Lookup:
    """A table of constants, joined on its first column. A row that it lacks gets NULLs."""

    #: The column of the query that the first of `columns` must equal.
    key: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __iter__(self) -> Iterator[str]:
        """The names of the columns that it adds, as iterating over any other stage gives."""
        return iter(self.columns)


#: Columns to compute, by name, or to join. Each stage may use the columns of those before it.
Stage = Mapping[str, str] | Lookup


@dataclass(frozen=True)
class SqlDialect:
    """How DuckDB spells things. The other engines' classes override what differs."""

    title = "DuckDB"
    double_type = "DOUBLE"
    text_type = "VARCHAR"
    #: The keyword that leaves columns out of a star.
    exclude_keyword = "EXCLUDE"
    #: What follows each stage, to keep the planner from merging it into the next.
    planner_fence = ""
    #: Whether a join can change the order of the rows, so that they must be sorted afterwards.
    joins_reorder = True
    #: The most leaves that a model's query may hold.
    max_leaves = 200_000
    #: The most columns in one stage. Only PostgreSQL has a limit, and this is as good as none.
    max_columns = 100_000
    #: The most bytes in a column's name, if the engine cuts longer ones.
    max_name_bytes: ClassVar[int | None] = None

    def name(self, identifier: str) -> str:
        """A quoted name."""
        return '"' + _refuse_nul(identifier).replace('"', '""') + '"'

    def column(self, name: str) -> str:
        """One of the table's own columns."""
        return self.name(name)

    def table(self, name: str) -> str:
        """A table's quoted name. Dots outside double quotes separate its parts."""
        if not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART}))*", name):
            raise InputError(f"The table can't be {name!r}.", "Give a name, or schema.name.")
        parts = re.findall(rf"({_NAME_PART})(?:\.|$)", name)
        return ".".join(self.name(_without_double_quotes(part)) for part in parts)

    def string(self, value: str) -> str:
        """A text value."""
        return "'" + _refuse_nul(value).replace("'", "''") + "'"

    def number(self, value: float) -> str:
        """A double, exactly. Without an exponent it would be read as a decimal."""
        text = repr(float(value))
        return text if "e" in text else f"{text}e0"

    def as_double(self, value: str) -> str:
        """A column as a double, with NULL for NaN."""
        return f"NULLIF(CAST({value} AS {self.double_type}), CAST('NaN' AS {self.double_type}))"

    def as_text(self, value: str) -> str:
        """A column as text."""
        return f"CAST({value} AS {self.text_type})"

    def trimmed(self, value: str) -> str:
        """A column as text, without the spaces around it."""
        spaces = ", ".join(str(ord(space)) for space in SPACES)
        return f"TRIM({self.as_text(value)}, array_to_string([chr(c) FOR c IN [{spaces}]], ''))"

    def comparable(self, text: str) -> str:
        """Some text in the form in which it can equal a `comparable_string`."""
        return text

    def comparable_string(self, value: str) -> str:
        """A text value to compare with, whatever characters the database can hold."""
        return self.string(value)

    def is_among(self, value: str, codes: Sequence[int]) -> str:
        """Whether a value is one of some whole numbers."""
        # DuckDB turns IN and list_contains into joins, which would change the order of the rows.
        return f"list_position([{', '.join(map(str, codes))}], {value}) IS NOT NULL"

    def matches(self, text: str, pattern: str) -> str:
        """Whether a regular expression is found in some text."""
        return f"regexp_matches({text}, {self.string(pattern)})"

    def number_in(self, text: str) -> str:
        """The double that trimmed text spells, or NULL."""
        return f"CASE WHEN {self.matches(text, NUMBER)} THEN CAST({text} AS {self.double_type}) END"

    def by_value(self, value: str) -> str:
        """A column of numbers or of their text as a double, or NULL.

        A 32-bit float must not pass through its text, which is rounded.
        """
        is_plain_number = self.matches(self.as_text(value), NUMBER)
        cast = f"CAST({value} AS {self.double_type})"
        from_padded_text = self.number_in(self.trimmed(value))
        return f"CASE WHEN {is_plain_number} THEN {cast} ELSE {from_padded_text} END"

    def seconds(self, value: str) -> str:
        """Whole seconds since 1970. A time with no zone is UTC, whatever the connection's is."""
        # Far from 1970, a double rounds a second's last microseconds up to the next second.
        fraction = f"nanosecond({value}) % 1000000000 / 1e9"
        return f"ROUND(epoch({value}) - {fraction})"

    def microseconds(self, value: str) -> str:
        """The same in whole microseconds, as a 64-bit integer."""
        return f"epoch_us({value})"

    def hash(self, text: str) -> str:
        """The first hex digits of a text's MD5, as a whole number."""
        return f"CAST('0x' || substr(md5({text}), 1, {HEX_DIGITS}) AS BIGINT)"

    def type_of(self, value: str) -> str:
        """The name of a column's type, in lower case."""
        return f"LOWER(typeof({value}))"

    def fail(self, message: str, value: str) -> str:
        """A double that stops the query with a message, followed by a column's value."""
        return f"error({self._error_text(message, value)})"

    def _error_text(self, message: str, value: str) -> str:
        return f"{self.string(message + ': ')} || COALESCE({self.as_text(value)}, 'NULL')"

    def query(
        self, table: str, stages: Sequence[Stage], added: Mapping[str, str], where: str = ""
    ) -> str:
        """The table's columns and the `added` ones, for the rows that meet a condition.

        The rows keep the order in which the engine reads them.
        """
        needs_sorting = self.joins_reorder and any(isinstance(stage, Lookup) for stage in stages)
        if needs_sorting:
            stages = [{_POSITION: "row_number() OVER ()"}, *stages]
        table_columns = self.table_columns_without(_column_names(stages))
        query = self._with_stages(table, stages, f"{table_columns},\n{select_list(added)}", where)
        return f"{query}\nORDER BY {_POSITION}" if needs_sorting else query

    def replacing(
        self, table: str, stages: Sequence[Stage], name: str, value: str, where: str
    ) -> str:
        """The table's columns with a new value for one, for the rows that meet a condition."""
        other_columns = self.table_columns_without([self.name(name), *_column_names(stages)])
        return self._with_stages(table, stages, f"{other_columns}, {value} AS {name}", where)

    def table_columns_without(self, left_out: list[str]) -> str:
        """What selects the table's own columns from the last stage."""
        return f"* {self.exclude_keyword} ({', '.join(left_out)})"

    def first_source(self, table: str) -> str:
        """What the first stage selects from."""
        return self.table(table)

    def _joined(self, source: str, lookup: Lookup, name: str) -> str:
        """The statement that adds a lookup's columns to the rows of the stage before."""
        return f"SELECT * FROM {source} LEFT JOIN {_join_clause(lookup, name)}"

    def _with_stages(self, table: str, stages: Sequence[Stage], columns: str, where: str) -> str:
        """A query with one common table expression for each stage, which reads the one before."""
        definitions = []
        source = self.first_source(table)
        for number, stage in enumerate(stages):
            if isinstance(stage, Lookup):
                select = self._joined(source, stage, f"{PREFIX}table{number}")
            else:
                select = f"SELECT *,\n{select_list(stage)}\n  FROM {source}"
            source = f"{PREFIX}{number}"
            definitions.append(f"{source} AS (\n  {select}{self.planner_fence}\n)")
        query = "WITH " + ",\n".join(definitions) + f"\nSELECT {columns}\nFROM {source}"
        if where:
            query += f"\nWHERE {where}"
        return query


class PostgreSQL(SqlDialect):
    """PostgreSQL can't leave columns out of a star, so each row travels whole beside them.

    A database or its client may have any encoding, and a query fails on a character that the
    database's encoding lacks. So text is trimmed, compared and hashed by its bytes in UTF-8, which
    the query spells in ASCII.
    """

    title = "PostgreSQL"
    double_type = "DOUBLE PRECISION"
    text_type = "TEXT"
    # Without it the planner would paste each expression into every place that uses it.
    planner_fence = " OFFSET 0"
    max_columns = 1664
    max_name_bytes = 63

    def column(self, name: str) -> str:
        return f"({PREFIX}row).{self.name(name)}"

    def trimmed(self, value: str) -> str:
        digits = f"encode({_utf8_bytes(self.as_text(value))}, 'hex')"
        without_spaces = f"regexp_replace({digits}, '^{_HEX_SPACES}|{_HEX_SPACES}$', '', 'g')"
        return f"convert_from(decode({without_spaces}, 'hex'), 'UTF8')"

    def comparable(self, text: str) -> str:
        return f"encode({_utf8_bytes(text)}, 'escape')"

    def comparable_string(self, value: str) -> str:
        # This is the format "escape", in which a byte beyond ASCII is three octal digits.
        utf8 = value.replace("\\", "\\\\").encode()
        characters = [chr(byte) if chr(byte).isascii() else f"\\{byte:o}" for byte in utf8]
        return self.string("".join(characters))

    def is_among(self, value: str, codes: Sequence[int]) -> str:
        return _in_list(value, codes)

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.string(pattern)}"

    def string(self, value: str) -> str:
        # An E string means the same whatever standard_conforming_strings is.
        plain = super().string(value)
        return "E" + plain.replace("\\", "\\\\") if "\\" in value else plain

    def number(self, value: float) -> str:
        return f"{super().number(value)}::float8"

    def seconds(self, value: str) -> str:
        seconds = f"CAST(FLOOR(EXTRACT(EPOCH FROM {value})) AS {self.double_type})"
        # The date 'infinity' has no hour and no weekday. It is missing, as it is in DuckDB.
        return f"CASE WHEN isfinite({value}) THEN {seconds} END"

    def microseconds(self, value: str) -> str:
        microseconds = f"CAST(EXTRACT(EPOCH FROM {value}) * 1000000 AS BIGINT)"
        return f"CASE WHEN isfinite({value}) THEN {microseconds} END"

    def hash(self, text: str) -> str:
        digits = f"'x' || substr(md5({_utf8_bytes(text)}), 1, {HEX_DIGITS})"
        return f"CAST(CAST({digits} AS BIT({4 * HEX_DIGITS})) AS BIGINT)"

    def type_of(self, value: str) -> str:
        return f"CAST(pg_typeof({value}) AS TEXT)"

    def fail(self, message: str, value: str) -> str:
        # Plain SQL can't raise, but a cast that fails quotes its input.
        return f"CAST({self._error_text(message, value)} AS {self.double_type})"

    def replacing(
        self, table: str, stages: Sequence[Stage], name: str, value: str, where: str
    ) -> str:
        # The column's own type may round the value. A join on it makes it a double, and the first.
        double = f"(SELECT CAST(NULL AS {self.double_type}) AS {name}) AS {PREFIX}double"
        join = f"LEFT JOIN {double} USING ({name}) OFFSET 0) AS {PREFIX}wide"
        change = f"jsonb_build_object({self.string(name)}, {value})"
        changed_rows = self._with_stages(
            table, stages, f"{PREFIX}row, {change} AS {PREFIX}change", where
        )
        # A star can't expand a changed row, which has no named type. But in a union it takes the
        # columns from the first part, which is there for that alone.
        return (
            f"SELECT ({PREFIX}wide).* FROM (\n"
            f"SELECT {PREFIX}wide FROM (SELECT * FROM {self.table(table)} {join} WHERE FALSE\n"
            f"UNION ALL\nSELECT jsonb_populate_record({PREFIX}wide, {PREFIX}change)\n"
            f"FROM ({changed_rows}) AS {PREFIX}kept,\n"
            f"LATERAL (SELECT * FROM (SELECT ({PREFIX}row).*) AS {PREFIX}old {join}\n"
            f"OFFSET 0) AS {PREFIX}new"
        )

    def table_columns_without(self, left_out: list[str]) -> str:
        return f"({PREFIX}row).*"

    def first_source(self, table: str) -> str:
        return f"(SELECT {PREFIX}row FROM {self.table(table)} AS {PREFIX}row) AS {PREFIX}source"


class Spark(SqlDialect):
    """Spark SQL, from version 4."""

    title = "Spark SQL"
    text_type = "STRING"
    exclude_keyword = "EXCEPT"
    # Its joins are told to send the constants to the rows, which then stay where they are.
    joins_reorder = False
    max_leaves = 50_000

    def trimmed(self, value: str) -> str:
        return f"btrim({self.as_text(value)}, '{_ESCAPED_SPACES}')"

    def is_among(self, value: str, codes: Sequence[int]) -> str:
        return _in_list(value, codes)

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} RLIKE {self.string(pattern)}"

    def name(self, identifier: str) -> str:
        if "${" in identifier:
            raise InputError(f"Spark would take {identifier!r} for a variable.", "Rename it.")
        return "`" + _refuse_nul(identifier).replace("`", "``") + "`"

    def string(self, value: str) -> str:
        escaped = _refuse_nul(value).replace("\\", "\\\\").replace("'", "\\'")
        # Spark would replace "${name}" by a variable's value, even inside quotes.
        return "'" + escaped.replace("${", "\\u0024{") + "'"

    def seconds(self, value: str) -> str:
        return f"CAST(unix_seconds({_spark_instant(value)}) AS DOUBLE)"

    def microseconds(self, value: str) -> str:
        return f"unix_micros({_spark_instant(value)})"

    def hash(self, text: str) -> str:
        return f"CAST(conv(substr(md5({text}), 1, {HEX_DIGITS}), 16, 10) AS BIGINT)"

    def fail(self, message: str, value: str) -> str:
        return f"raise_error({self._error_text(message, value)})"

    def _joined(self, source: str, lookup: Lookup, name: str) -> str:
        join = _join_clause(lookup, name)
        return f"SELECT /*+ BROADCAST({name}) */ * FROM {source} LEFT JOIN {join}"


DIALECTS = {"duckdb": SqlDialect(), "postgresql": PostgreSQL(), "spark": Spark()}


def dialect_named(name: str) -> SqlDialect:
    """The dialect with this name, in any letter case."""
    name = str(name).lower()
    require_one_of(name, list(DIALECTS), "The dialect")
    return DIALECTS[name]


def _refuse_nul(text: str) -> str:
    """Return the text, unless it has the one character that no quoting can carry."""
    if "\0" in text:
        raise InputError(f"SQL can't hold the NUL character in {text!r}.", "Remove it.")
    return text


def _utf8_bytes(text: str) -> str:
    """In PostgreSQL, the bytes of some text in UTF-8."""
    return f"convert_to({text}, 'UTF8')"


def _spark_instant(value: str) -> str:
    """In Spark, a date or a time as a TIMESTAMP."""
    # A plain cast would read a time that has no zone in the session's zone.
    as_utc = f"CAST(CAST(CAST({value} AS TIMESTAMP_NTZ) AS STRING) || 'Z' AS TIMESTAMP)"
    return f"IF(typeof({value}) = 'timestamp', CAST({value} AS TIMESTAMP), {as_utc})"


def _in_list(value: str, codes: Sequence[int]) -> str:
    return f"{value} IN ({', '.join(map(str, codes))})"


def _without_double_quotes(name: str) -> str:
    if re.fullmatch(_QUOTED_NAME, name):
        return name[1:-1].replace('""', '"')
    return name


def _column_names(stages: Sequence[Stage]) -> list[str]:
    return [name for stage in stages for name in stage]


def select_list(stage: Mapping[str, str]) -> str:
    """Some named values, each on a line of its own."""
    return ",\n".join(f"    {value} AS {name}" for name, value in stage.items())


def _join_clause(lookup: Lookup, name: str) -> str:
    rows = ",\n".join(f"    ({', '.join(row)})" for row in lookup.rows)
    table = f"(VALUES\n{rows}\n  ) AS {name}({', '.join(lookup.columns)})"
    return f"{table} ON {lookup.key} = {lookup.columns[0]}"
