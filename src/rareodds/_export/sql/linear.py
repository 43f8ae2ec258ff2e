"""A logistic regression as SQL."""

from rareodds._export.sql.dialects import PREFIX, SqlDialect, Stage
from rareodds._export.sql.features import feature_stages
from rareodds._export.sql.sums import summed
from rareodds._learners.linear import HUGE, MISSING, PortableLinear


def linear_stages(sql: SqlDialect, linear: PortableLinear) -> tuple[list[Stage], str]:
    """The stages that compute the terms, and the expression for the second class's logit."""
    each = [sql.number(linear.intercept)]
    for slot, by_level in linear.coefficients.items():
        x, gap = f"{PREFIX}x{slot}", sql.number(by_level.get(MISSING, 0.0))
        cases = [f"WHEN {x} IS NULL OR ABS({x}) >= {sql.number(HUGE)} THEN {gap}"]
        cases += [
            f"WHEN {x} = {level} THEN {sql.number(step)}"
            for level, step in by_level.items()
            if level not in (None, MISSING)
        ]
        rest = sql.number(0.0)
        if None in by_level:
            rest = f"{sql.number(by_level[None])} * ({x} - {sql.number(linear.references[slot])})"
        each.append(f"CASE {' '.join(cases)} ELSE {rest} END")
    return summed(sql, feature_stages(sql, linear.schema, dict.fromkeys(linear.coefficients)), each)
