"""Boosted trees as SQL: each tree as a flat CASE, and their sum."""

from collections.abc import Sequence

from rareodds._core.errors import InputError
from rareodds._export.sql.dialects import PREFIX, SqlDialect, Stage
from rareodds._export.sql.features import feature_stages
from rareodds._learners.ensemble import PortableTrees
from rareodds._learners.plain_trees import ZERO, Missing, PlainTrees

# The trees that are added in one column. Engines limit the size of an expression.
_CHUNK = 50
# The score, its logit and its probability follow the sums.
_LATER_COLUMNS = 3


def tree_stages(sql: SqlDialect, portable: PortableTrees) -> tuple[list[Stage], str]:
    """The stages that compute the trees, and the expression for the second class's logit."""
    ensemble = portable.ensemble
    trees = ensemble.plain()
    _refuse_size(sql, len(trees.value), sql.max_leaves, "leaves")
    if trees.linear:
        raise InputError("Trees with linear leaves can't be exported.", "Drop linear_tree.")
    stages = feature_stages(sql, portable.schema, trees)
    each = [_branch(sql, trees, root)[0] for root in trees.roots]
    sums = {
        f"{PREFIX}sum{at // _CHUNK}": _sum(each[at : at + _CHUNK], "\n      ")
        for at in range(0, len(each), _CHUNK)
    }
    mean = f"{_sum(list(sums), ' ')} / {sql.number(len(ensemble.models))}"
    stages.append(sums)
    columns = 1 + sum(len(list(stage)) for stage in stages) + _LATER_COLUMNS
    _refuse_size(sql, columns, sql.max_columns, "columns")
    return stages, f"({mean} + {sql.number(ensemble.intercept)})"


def _refuse_size(sql: SqlDialect, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"The model is too large for one {sql.title} query: it has {count:,} {what}, and the "
            f"limit is {limit:,}.",
            "Fit it with a lower n_estimators or max_leaf_nodes, or score with `rareodds predict` "
            "or rareodds.spark.predict.",
        )


def _sum(terms: Sequence[str], space: str) -> str:
    """Added in halves, so that the nesting grows with the logarithm of their number."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return f"({_sum(terms[:half], space)}{space}+ {_sum(terms[half:], space)})"


def _branch(sql: SqlDialect, trees: PlainTrees, node: int) -> tuple[str, int]:
    """The expression and its depth. The deeper side continues the CASE instead of nesting."""
    if node < 0:
        return sql.number(trees.value[~node]), 0
    left, left_depth = _branch(sql, trees, trees.left[node])
    right, right_depth = _branch(sql, trees, trees.right[node])
    go_left = left_depth <= right_depth
    short, long = (left, right) if go_left else (right, left)
    rest = long.removeprefix("CASE ") if long.startswith("CASE ") else f"ELSE {long} END"
    depth = max(min(left_depth, right_depth) + 1, left_depth, right_depth)
    return f"CASE WHEN {_condition(sql, trees, node, go_left)} THEN {short} {rest}", depth


def _condition(sql: SqlDialect, trees: PlainTrees, node: int, left: bool) -> str:
    """When a split sends a row to one side."""
    x, threshold = f"{PREFIX}x{trees.feature[node]}", trees.threshold[node]
    if trees.is_category[node]:
        return f"{x} {'IN' if left else 'NOT IN'} ({', '.join(map(str, trees.codes(node)))})"
    if threshold >= 1e300:
        test = f"{x} IS NOT NULL" if left else "FALSE"
    else:
        signs = ("<", ">=") if threshold == -ZERO else ("<=", ">")
        test = f"{x} {signs[not left]} {sql.number(threshold)}"
    with_gaps = trees.gaps_left[node] == left
    if trees.missing[node] == Missing.ZERO_OR_NAN:
        return f"{test} OR COALESCE({x}, 0) = 0" if with_gaps else f"{test} AND {x} <> 0"
    return f"{test} OR {x} IS NULL" if with_gaps else test
