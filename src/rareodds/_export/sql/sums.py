"""A sum of many expressions, within an engine's limits."""

from collections.abc import Sequence

from rareodds._core.errors import InputError
from rareodds._export.sql.dialects import PREFIX, SqlDialect, Stage

# The expressions that are added in one column. Engines limit the size of an expression.
_CHUNK = 50
# The score, its logit and its probability follow the sums.
_LATER_COLUMNS = 3


def summed(sql: SqlDialect, stages: list[Stage], each: Sequence[str]) -> tuple[list[Stage], str]:
    """The stages with one more that adds these expressions up, and the expression of the total."""
    sums = {
        f"{PREFIX}sum{at // _CHUNK}": _sum(each[at : at + _CHUNK], "\n      ")
        for at in range(0, len(each), _CHUNK)
    }
    stages = [*stages, sums]
    columns = 1 + sum(len(list(stage)) for stage in stages) + _LATER_COLUMNS
    refuse_size(sql, columns, sql.max_columns, "columns")
    return stages, _sum(list(sums), " ")


def refuse_size(sql: SqlDialect, count: int, limit: int, what: str) -> None:
    """Refuse a model that has more of something than the engine takes."""
    if count > limit:
        raise InputError(
            f"The model is too large for one {sql.title} query: it has {count:,} {what}, and the "
            f"limit is {limit:,}.",
            "Fit it with fewer columns, or a lower n_estimators or max_leaf_nodes. Or score with "
            "`rareodds predict` or rareodds.spark.predict.",
        )


def _sum(terms: Sequence[str], space: str) -> str:
    """Added in halves, so that the nesting grows with the logarithm of their number."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return f"({_sum(terms[:half], space)}{space}+ {_sum(terms[half:], space)})"
