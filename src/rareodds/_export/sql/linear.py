"""A logistic or a Poisson regression as SQL."""

from rareodds._export.sql.dialects import SqlDialect, Stage
from rareodds._export.sql.expressions import SMALLEST_PRODUCT
from rareodds._export.sql.features import feature_stages, matrix_column_name
from rareodds._export.sql.sums import summed
from rareodds._learners.linear.model import HUGE, MISSING, PortableLinear


def linear_stages(sql: SqlDialect, linear: PortableLinear) -> tuple[list[Stage], str]:
    """The stages that compute the terms, and the expression for the margin."""
    effects = [_effect(sql, linear, index) for index in linear.coefficients]
    stages = feature_stages(sql, linear.schema, dict.fromkeys(linear.coefficients))
    return summed(sql, stages, [sql.number(linear.intercept), *effects])


def _effect(sql: SqlDialect, linear: PortableLinear, index: int) -> str:
    """What one matrix column adds to the margin."""
    x = matrix_column_name(index)
    by_category = linear.coefficients[index]
    if_missing = sql.number(by_category.get(MISSING, 0.0))
    cases = [f"WHEN {x} IS NULL OR ABS({x}) >= {sql.number(HUGE)} THEN {if_missing}"]
    for code, coefficient in by_category.items():
        if code not in (None, MISSING):
            cases.append(f"WHEN {x} = {code} THEN {sql.number(coefficient)}")
    # The key None holds the slope of a column of numbers.
    if None in by_category:
        slope = by_category[None]
        distance = f"({x} - {sql.number(linear.references[index])})"
        if 0 < abs(slope) < 1:
            too_near = sql.number(SMALLEST_PRODUCT / abs(slope))
            cases.append(f"WHEN ABS{distance} < {too_near} THEN {sql.number(0.0)}")
        otherwise = f"{sql.number(slope)} * {distance}"
    else:
        otherwise = sql.number(0.0)
    return f"CASE {' '.join(cases)} ELSE {otherwise} END"
