"""Boosted trees as SQL: each tree as a flat CASE, and their sum."""

import numpy as np

from rareodds._export.sql.dialects import SqlDialect, Stage
from rareodds._export.sql.features import feature_stages, matrix_column_name
from rareodds._export.sql.sums import refuse_size, summed
from rareodds._learners.trees.ensemble import PortableTrees
from rareodds._learners.trees.plain_trees import ZERO, Missing, PlainTrees
from rareodds._support.errors import InputError

# LightGBM gives a threshold this high to a split that only tells missing values from the rest.
_INFINITE_THRESHOLD = 1e300


def tree_stages(sql: SqlDialect, portable: PortableTrees) -> tuple[list[Stage], str]:
    """The stages that compute the trees, and the expression for the second class's logit."""
    ensemble = portable.ensemble
    trees = ensemble.plain()
    refuse_size(sql, len(trees.value), sql.max_leaves, "leaves")
    if trees.linear:
        raise InputError("Trees with linear leaves can't be exported.", "Drop linear_tree.")
    stages = feature_stages(sql, portable.schema, _needed_columns(trees))
    tree_expressions = [_subtree(sql, trees, root)[0] for root in trees.roots]
    stages, total = summed(sql, stages, tree_expressions)
    mean = f"{total} / {sql.number(len(ensemble.models))}"
    return stages, f"({mean} + {sql.number(ensemble.intercept)})"


def _needed_columns(trees: PlainTrees) -> dict[int, set[int] | None]:
    """Each matrix column that a split reads, with the codes that splits test it for, if any."""
    tested_codes: dict[int, set[int]] = {}
    for split in np.flatnonzero(trees.is_category).tolist():
        column = int(trees.feature[split])
        tested_codes.setdefault(column, set()).update(trees.codes(split).tolist())
    return {column: tested_codes.get(column) for column in np.unique(trees.feature).tolist()}


def _subtree(sql: SqlDialect, trees: PlainTrees, node: int) -> tuple[str, int]:
    """The expression for the tree below a node, and how deeply its CASEs nest.

    Engines limit the nesting, so the deeper side continues the CASE instead of starting another.
    """
    if node < 0:
        return sql.number(trees.value[~node]), 0
    left, left_depth = _subtree(sql, trees, trees.left[node])
    right, right_depth = _subtree(sql, trees, trees.right[node])
    left_is_shallower = left_depth <= right_depth
    shallow, deep = (left, right) if left_is_shallower else (right, left)
    condition = _condition(sql, trees, node, to_left=left_is_shallower)
    is_leaf = not deep.startswith("CASE ")
    other_cases = f"ELSE {deep} END" if is_leaf else deep.removeprefix("CASE ")
    depth = max(min(left_depth, right_depth) + 1, left_depth, right_depth)
    return f"CASE WHEN {condition} THEN {shallow} {other_cases}", depth


def _condition(sql: SqlDialect, trees: PlainTrees, split: int, to_left: bool) -> str:
    """The condition under which a split sends a row to the left, or else to the right."""
    x = matrix_column_name(trees.feature[split])
    if trees.is_category[split]:
        is_in_set = sql.is_among(x, trees.codes(split).tolist())
        return is_in_set if to_left else f"NOT ({is_in_set})"
    comparison = _comparison(sql, x, trees.threshold[split], to_left)
    takes_missing = trees.missing_goes_left[split] == to_left
    if trees.missing[split] == Missing.ZERO_OR_NAN:
        if takes_missing:
            return f"{comparison} OR ABS(COALESCE({x}, 0)) <= {sql.number(ZERO)}"
        return f"{comparison} AND ABS({x}) > {sql.number(ZERO)}"
    if takes_missing:
        return f"{comparison} OR {x} IS NULL"
    return comparison


def _comparison(sql: SqlDialect, x: str, threshold: float, to_left: bool) -> str:
    """The condition under which a value that is not missing goes to that side of a threshold."""
    if threshold >= _INFINITE_THRESHOLD:
        return f"{x} IS NOT NULL" if to_left else "FALSE"
    operator = "<=" if to_left else ">"
    # LightGBM reads all values from -ZERO to ZERO as 0, so no threshold divides them.
    if -ZERO <= threshold < 0:
        threshold = -ZERO
        operator = "<" if to_left else ">="
    elif 0 <= threshold < ZERO:
        threshold = ZERO
    return f"{x} {operator} {sql.number(threshold)}"
