"""A keep rate as an SQL expression."""

from rareodds._core.rate_spec import OTHERS, RateSpec
from rareodds._export.sql.dialects import SqlDialect


def folded(sql: SqlDialect, column: str) -> str:
    """A column's text without spaces and letter case, as segments and labels are matched."""
    return f"LOWER({sql.trimmed(sql.column(column))})"


def rate_expression(sql: SqlDialect, spec: RateSpec, excused: str = "") -> str:
    """The rate of each row. A bad one stops the query, unless the row is `excused` and gets 1."""
    if spec.column is None:
        assert spec.number is not None
        return sql.number(spec.number)
    column, one = sql.column(spec.column), sql.number(1)
    if spec.segments:
        value, known = folded(sql, spec.column), dict(spec.segments)
        others = known.pop(OTHERS, None)
        cases = [f"WHEN {value} = {sql.string(k)} THEN {sql.number(v)}" for k, v in known.items()]
        cases += [
            f"WHEN {sql.number_in(value)} = {sql.number(number)} THEN {sql.number(rate)}"
            for number, rate in spec.by_number.items()
        ]
        rest = (
            sql.fail("a segment has no keep rate", column) if others is None else sql.number(others)
        )
        if others is None and excused:
            cases.append(f"WHEN {excused} THEN {one}")
    else:
        value = sql.as_double(column)
        cases = [f"WHEN {value} > 0 AND {value} <= 1 THEN {value}"]
        cases += [f"WHEN {excused} THEN {one}"] if excused else []
        rest = sql.fail("a keep rate must lie in (0, 1]", column)
    return f"CASE {' '.join(cases)} ELSE {rest} END" if cases else rest
