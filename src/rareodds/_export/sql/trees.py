"""Boosted trees as SQL: each tree as a flat CASE, and their sum."""

import numpy as np

from rareodds._core.errors import InputError
from rareodds._export.sql.dialects import PREFIX, SqlDialect, Stage
from rareodds._export.sql.features import feature_stages
from rareodds._export.sql.sums import refuse_size, summed
from rareodds._learners.ensemble import PortableTrees
from rareodds._learners.plain_trees import ZERO, Missing, PlainTrees


def tree_stages(sql: SqlDialect, portable: PortableTrees) -> tuple[list[Stage], str]:
    """The stages that compute the trees, and the expression for the second class's logit."""
    ensemble = portable.ensemble
    trees = ensemble.plain()
    refuse_size(sql, len(trees.value), sql.max_leaves, "leaves")
    if trees.linear:
        raise InputError("Trees with linear leaves can't be exported.", "Drop linear_tree.")
    read: dict[int, set[int] | None] = dict.fromkeys(np.unique(trees.feature).tolist())
    for split in np.flatnonzero(trees.is_category).tolist():
        at = int(trees.feature[split])
        read[at] = {*(read[at] or ()), *trees.codes(split).tolist()}
    stages = feature_stages(sql, portable.schema, read)
    each = [_branch(sql, trees, root)[0] for root in trees.roots]
    stages, total = summed(sql, stages, each)
    mean = f"{total} / {sql.number(len(ensemble.models))}"
    return stages, f"({mean} + {sql.number(ensemble.intercept)})"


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
