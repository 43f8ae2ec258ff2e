"""A sum of many expressions, within an engine's limits."""

from collections.abc import Sequence

from rareodds._export.sql.dialects import PREFIX, SqlDialect, Stage
from rareodds._support.errors import InputError

# Engines limit the size of an expression, so one column adds up no more terms than this.
_TERMS_PER_COLUMN = 50
# The row's position, its exposure, the margin and the curve's three steps are added to the stages.
_LATER_COLUMNS = 6


def summed(sql: SqlDialect, stages: list[Stage], terms: Sequence[str]) -> tuple[list[Stage], str]:
    """Add a stage of the terms' partial sums. Return all stages, and the total's expression."""
    partial_sums = {}
    for number, start in enumerate(range(0, len(terms), _TERMS_PER_COLUMN)):
        some_terms = terms[start : start + _TERMS_PER_COLUMN]
        partial_sums[f"{PREFIX}sum{number}"] = _balanced_sum(some_terms, separator="\n      ")
    stages = [*stages, partial_sums]
    # PostgreSQL, which has the only limit that matters, carries the table's row as one column.
    columns = 1 + sum(len(list(stage)) for stage in stages) + _LATER_COLUMNS
    refuse_size(sql, columns, sql.max_columns, "columns")
    return stages, _balanced_sum(list(partial_sums), separator=" ")


def refuse_size(sql: SqlDialect, count: int, limit: int, what: str) -> None:
    """Refuse a model that has more of something than the engine takes."""
    if count > limit:
        raise InputError(
            f"The model is too large for one {sql.title} query: it has {count:,} {what}, and the "
            f"limit is {limit:,}.",
            "Fit it with fewer columns, or with fewer trees by a lower n_estimators. Or score with "
            "`rareodds predict` or rareodds.spark.predict.",
        )


def _balanced_sum(terms: Sequence[str], separator: str) -> str:
    """Add the terms in halves, so that the nesting grows with the logarithm of their number."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    first_half = _balanced_sum(terms[:half], separator)
    second_half = _balanced_sum(terms[half:], separator)
    return f"({first_half}{separator}+ {second_half})"
