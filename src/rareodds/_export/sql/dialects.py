"""How each engine spells names, values and the few functions that differ."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rareodds._core.draws import HEX_DIGITS
from rareodds._core.errors import InputError, one_of
from rareodds._core.spelling import NUMBER, SPACES

#: What the names of intermediate columns start with.
PREFIX = "rareodds_"
_ESCAPED_SPACES = "".join(f"\\u{ord(space):04x}" for space in SPACES)


@dataclass(frozen=True)
class Lookup:
    """A table of constants, joined on its first column. A row that it lacks gets NULLs."""

    key: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)


#: Columns to compute, by name, or to join. Each stage may use the columns of those before it.
Stage = Mapping[str, str] | Lookup


@dataclass(frozen=True)
class SqlDialect:
    """DuckDB's spelling, which the others vary."""

    title = "DuckDB"
    double, text = "DOUBLE", "VARCHAR"
    without = "EXCLUDE"
    fence = ""
    #: The most leaves that a model's query may hold.
    max_leaves = 200_000
    #: The most columns in one stage. Only PostgreSQL has a limit, and this is as good as none.
    max_columns = 100_000

    def name(self, identifier: str) -> str:
        """A quoted name."""
        return '"' + _printable(identifier).replace('"', '""') + '"'

    def column(self, name: str) -> str:
        """One of the table's own columns."""
        return self.name(name)

    def table(self, name: str) -> str:
        """A table's name. Dots part catalogue, schema and table, except inside double quotes."""
        part = r'"(?:[^"]|"")+"|[^.]+'
        if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", name):
            raise InputError(f"The table can't be {name!r}.", "Give a name, or schema.name.")
        parts = re.findall(rf"({part})(?:\.|$)", name)
        quoted = re.compile(r'"(?:[^"]|"")+"')
        return ".".join(
            self.name(p[1:-1].replace('""', '"') if quoted.fullmatch(p) else p) for p in parts
        )

    def string(self, value: str) -> str:
        """A text value."""
        return "'" + _printable(value).replace("'", "''") + "'"

    def number(self, value: float) -> str:
        """A double, exactly. Without an exponent it would be read as a decimal."""
        text = repr(float(value))
        return text if "e" in text else f"{text}e0"

    def as_double(self, value: str, *, boolean: bool = False) -> str:
        """A column as a double, with NULL for NaN."""
        value = f"CAST({value} AS INTEGER)" if boolean else value
        return f"NULLIF(CAST({value} AS {self.double}), CAST('NaN' AS {self.double}))"

    def as_text(self, value: str) -> str:
        """A column as text."""
        return f"CAST({value} AS {self.text})"

    def trimmed(self, value: str) -> str:
        """A column as text, without the spaces around it."""
        spaces = ", ".join(str(ord(space)) for space in SPACES)
        return f"TRIM({self.as_text(value)}, array_to_string([chr(c) FOR c IN [{spaces}]], ''))"

    def matches(self, text: str, pattern: str) -> str:
        """Whether a regular expression is found in some text."""
        return f"regexp_matches({text}, {self.string(pattern)})"

    def number_in(self, text: str) -> str:
        """The double that trimmed text spells, or NULL."""
        return f"CASE WHEN {self.matches(text, NUMBER)} THEN CAST({text} AS {self.double}) END"

    def by_value(self, value: str) -> str:
        """A column of numbers or of their text as a double, or NULL.

        A 32-bit float must not pass through its text, which is rounded.
        """
        plain = (
            f"WHEN {self.matches(self.as_text(value), NUMBER)} THEN CAST({value} AS {self.double})"
        )
        return f"CASE {plain} ELSE {self.number_in(self.trimmed(value))} END"

    def seconds(self, value: str) -> str:
        """Whole seconds since 1970. A time with no zone is UTC, whatever the connection's is."""
        return f"FLOOR(epoch({value}))"

    def hash(self, text: str) -> str:
        """The first hex digits of a text's MD5, as a whole number."""
        return f"CAST('0x' || substr(md5({text}), 1, {HEX_DIGITS}) AS BIGINT)"

    def type_of(self, value: str) -> str:
        """The name of a column's type, in lower case."""
        return f"LOWER(typeof({value}))"

    def fail(self, message: str, value: str) -> str:
        """A double that stops the query with a message, followed by a column's value."""
        return f"error({self._complaint(message, value)})"

    def _complaint(self, message: str, value: str) -> str:
        return f"{self.string(message + ': ')} || COALESCE({self.as_text(value)}, 'NULL')"

    def query(
        self, table: str, stages: Sequence[Stage], added: Mapping[str, str], where: str = ""
    ) -> str:
        """The table's columns and the `added` ones, for the rows that meet a condition."""
        helpers = [name for stage in stages for name in stage]
        return self._staged(
            table, stages, f"{self._own_columns(helpers)},\n{_columns(added)}", where
        )

    def replacing(
        self, table: str, stages: Sequence[Stage], name: str, value: str, where: str
    ) -> str:
        """Like `query`, with a new value for one of the table's own columns."""
        left_out = [self.name(name), *(helper for stage in stages for helper in stage)]
        return self._staged(
            table, stages, f"{self._own_columns(left_out)}, {value} AS {name}", where
        )

    def _own_columns(self, helpers: list[str]) -> str:
        return f"* {self.without} ({', '.join(helpers)})"

    def _source(self, table: str) -> str:
        return self.table(table)

    def _staged(self, table: str, stages: Sequence[Stage], columns: str, where: str) -> str:
        steps, source = [], self._source(table)
        for at, stage in enumerate(stages):
            if isinstance(stage, Lookup):
                select = f"SELECT * FROM {source} LEFT JOIN {_joined(stage, f'{PREFIX}table{at}')}"
            else:
                select = f"SELECT *,\n{_columns(stage)}\n  FROM {source}"
            steps.append(f"{PREFIX}{at} AS (\n  {select}{self.fence}\n)")
            source = f"{PREFIX}{at}"
        condition = f"\nWHERE {where}" if where else ""
        return "WITH " + ",\n".join(steps) + f"\nSELECT {columns}\nFROM {source}{condition}"


class PostgreSQL(SqlDialect):
    """PostgreSQL can't leave columns out of a star, so each row travels whole beside them."""

    title = "PostgreSQL"
    double, text = "DOUBLE PRECISION", "TEXT"
    # Without it the planner would paste each expression into every place that uses it.
    fence = " OFFSET 0"
    max_columns = 1664

    def column(self, name: str) -> str:
        return f"({PREFIX}row).{self.name(name)}"

    def trimmed(self, value: str) -> str:
        return f"btrim({self.as_text(value)}, E'{_ESCAPED_SPACES}')"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.string(pattern)}"

    def string(self, value: str) -> str:
        # An E string means the same whatever standard_conforming_strings is.
        plain = super().string(value)
        return "E" + plain.replace("\\", "\\\\") if "\\" in value else plain

    def number(self, value: float) -> str:
        return f"{super().number(value)}::float8"

    def seconds(self, value: str) -> str:
        return f"CAST(FLOOR(EXTRACT(EPOCH FROM {value})) AS {self.double})"

    def hash(self, text: str) -> str:
        digits = f"'x' || substr(md5({text}), 1, {HEX_DIGITS})"
        return f"CAST(CAST({digits} AS BIT({4 * HEX_DIGITS})) AS BIGINT)"

    def type_of(self, value: str) -> str:
        return f"CAST(pg_typeof({value}) AS TEXT)"

    def fail(self, message: str, value: str) -> str:
        # Plain SQL can't raise, but a cast that fails quotes its input.
        return f"CAST({self._complaint(message, value)} AS {self.double})"

    def replacing(
        self, table: str, stages: Sequence[Stage], name: str, value: str, where: str
    ) -> str:
        new, own = f"{PREFIX}new", self.name(name)
        change = f"jsonb_build_object({self.string(name)}, {value})"
        stages = [
            *stages,
            {new: f"CASE WHEN {where} THEN jsonb_populate_record({PREFIX}row, {change}) END"},
        ]
        # The column keeps its type, which may round. A 32-bit float is off by less than this.
        kept = f"ABS(({new}).{own} / ({value}) - 1) < 1e-6"
        rounded = self.fail(f"cast {name} to double precision, since its type would round", value)
        checked = f"CASE WHEN NOT ({where}) THEN FALSE WHEN {kept} THEN TRUE ELSE {rounded} > 0 END"
        return self._staged(table, stages, f"({new}).*", checked)

    def _own_columns(self, helpers: list[str]) -> str:
        return f"({PREFIX}row).*"

    def _source(self, table: str) -> str:
        return f"(SELECT {PREFIX}row FROM {self.table(table)} AS {PREFIX}row) AS {PREFIX}source"


class Spark(SqlDialect):
    """Spark SQL, from version 4."""

    title = "Spark SQL"
    text = "STRING"
    without = "EXCEPT"
    max_leaves = 50_000

    def trimmed(self, value: str) -> str:
        return f"btrim({self.as_text(value)}, '{_ESCAPED_SPACES}')"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} RLIKE {self.string(pattern)}"

    def name(self, identifier: str) -> str:
        if "${" in identifier:
            raise InputError(f"Spark would take {identifier!r} for a variable.", "Rename it.")
        return "`" + _printable(identifier).replace("`", "``") + "`"

    def string(self, value: str) -> str:
        escaped = _printable(value).replace("\\", "\\\\").replace("'", "\\'")
        return "'" + escaped.replace("${", "\\u0024{") + "'"

    def seconds(self, value: str) -> str:
        plain = f"CAST(CAST(CAST({value} AS TIMESTAMP_NTZ) AS STRING) || 'Z' AS TIMESTAMP)"
        instant = f"IF(typeof({value}) = 'timestamp', CAST({value} AS TIMESTAMP), {plain})"
        return f"CAST(unix_seconds({instant}) AS DOUBLE)"

    def hash(self, text: str) -> str:
        return f"CAST(conv(substr(md5({text}), 1, {HEX_DIGITS}), 16, 10) AS BIGINT)"

    def fail(self, message: str, value: str) -> str:
        return f"raise_error({self._complaint(message, value)})"


DIALECTS = {"duckdb": SqlDialect(), "postgresql": PostgreSQL(), "spark": Spark()}


def dialect_named(name: str) -> SqlDialect:
    """Look a dialect up."""
    name = {"postgres": "postgresql"}.get(str(name).lower(), str(name).lower())
    one_of(name, list(DIALECTS), "The dialect")
    return DIALECTS[name]


def _printable(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL can't hold the NUL character in {text!r}.", "Remove it.")
    return text


def _columns(stage: Mapping[str, str]) -> str:
    return ",\n".join(f"    {value} AS {name}" for name, value in stage.items())


def _joined(lookup: Lookup, name: str) -> str:
    rows = ",\n".join(f"    ({', '.join(row)})" for row in lookup.rows)
    table = f"(VALUES\n{rows}\n  ) AS {name}({', '.join(lookup.columns)})"
    return f"{table} ON {lookup.key} = {lookup.columns[0]}"
