"""A row's exposure, and its expected count, as SQL expressions."""

from rareodds._export.sql.dialects import PREFIX, SqlDialect
from rareodds._export.sql.expressions import SQL, Expression, infinity

#: The intermediate column that holds `exposure_expression`.
EXPOSURE = PREFIX + "exposure"


def exposure_expression(sql: SqlDialect, exposure: str | float) -> str:
    """Each row's exposure. One that is missing, negative or infinite stops the query.

    It can't give NULL, since a sum of the expected counts would pass over that in silence.
    """
    if not isinstance(exposure, str):
        return sql.number(exposure)
    column = sql.column(exposure)
    value = sql.as_double(column)
    failure = sql.fail("an exposure must be a finite number of 0 or more", column)
    return f"CASE WHEN {value} >= 0 AND {value} < {infinity(sql)} THEN {value} ELSE {failure} END"


def expected_expression(sql: SqlDialect, rate: str) -> str:
    """The rate in this column, times the column `EXPOSURE`."""
    return str(SQL.product(Expression(sql, rate), Expression(sql, EXPOSURE)))
