"""A keep rate as an SQL expression."""

from rareodds._core.rate_spec import OTHERS, RateSpec
from rareodds._export.sql.dialects import SqlDialect

#: Why an engine stops at a trained keep rate of 1 that it reads from a column.
RATE_OF_ONE = (
    "a trained keep rate of 1 in a column may mark an event, so give one rate, or rates by segment "
    "such as channel:web=0.01,store=1"
)


def folded(sql: SqlDialect, column: str) -> str:
    """A column's comparable text without spaces and letter case, as segments and labels match."""
    return sql.comparable(f"LOWER({sql.trimmed(sql.column(column))})")


def rate_expression(sql: SqlDialect, spec: RateSpec, needs_no_rate: str = "") -> str:
    """Each row's keep rate. A rate that is missing or impossible stops the query.

    Rows that meet the condition `needs_no_rate`, such as events, get 1 in that case.
    """
    if spec.column is None:
        assert spec.number is not None
        return sql.number(spec.number)
    column = sql.column(spec.column)
    if spec.segments:
        cases = _segment_cases(sql, spec, folded(sql, spec.column))
        problem = "a segment has no keep rate"
    else:
        rate = sql.as_double(column)
        cases = [f"WHEN {rate} > 0 AND {rate} <= 1 THEN {rate}"]
        problem = "a keep rate must lie in (0, 1]"

    if OTHERS in spec.segments:
        otherwise = sql.number(spec.segments[OTHERS])
    else:
        otherwise = sql.fail(problem, column)
        if needs_no_rate:
            cases.append(f"WHEN {needs_no_rate} THEN {sql.number(1)}")
    if not cases:
        return otherwise
    return f"CASE {' '.join(cases)} ELSE {otherwise} END"


def trained_rate_expression(sql: SqlDialect, spec: RateSpec, has_whole_segment: bool) -> str:
    """Each row's trained keep rate. An engine sees one row at a time, and no label.

    So a 1 in a column of rates stops the query, unless a segment is known to have been kept whole.
    """
    rate = rate_expression(sql, spec)
    if spec.column is None or spec.segments or has_whole_segment:
        return rate
    column = sql.column(spec.column)
    refusal = sql.fail(RATE_OF_ONE, column)
    return f"CASE WHEN {sql.as_double(column)} = 1 THEN {refusal} ELSE {rate} END"


def _segment_cases(sql: SqlDialect, spec: RateSpec, cell: str) -> list[str]:
    """The WHEN clauses that match a cell to a named segment: by its text, and then by value."""
    by_text = [
        f"WHEN {cell} = {sql.comparable_string(segment)} THEN {sql.number(rate)}"
        for segment, rate in spec.segments.items()
        if segment != OTHERS
    ]
    by_value = [
        f"WHEN {sql.number_in(cell)} = {sql.number(number)} THEN {sql.number(rate)}"
        for number, rate in spec.by_number.items()
    ]
    return by_text + by_value
