"""Boosted trees as SQL: their features, each tree as a flat CASE, and their sum."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from rareodds._core.errors import InputError
from rareodds._models.encoding import Encoder, Feature
from rareodds._models.trees import Trees
from rareodds._sql.dialects import PREFIX, Dialect, Stage

Node = dict[str, Any]

_CHUNK = 50
# A stage holds the table's columns and the features, and PostgreSQL allows 1,664 in all.
_MAX_FEATURES = 750
# LightGBM reads anything this near to 0 as 0.
_ZERO = 1.0000000180025095e-35


def tree_stages(sql: Dialect, trees: Trees, encoder: Encoder) -> tuple[list[Stage], str]:
    """The stages that compute the trees, and the expression for the second class's logit."""
    leaves = sum(
        int(n)
        for b in trees.boosters
        for n in re.findall(r"(?m)^num_leaves=(\d+)", b.model_to_string())
    )
    _refuse_size(sql, leaves, sql.max_leaves, "leaves")
    roots = [tree["tree_structure"] for b in trees.boosters for tree in b.dump_model()["tree_info"]]
    codes: dict[int, set[int]] = {}
    for node in (node for root in roots for node in _splits(root)):
        used = codes.setdefault(node["split_feature"], set())
        if node["decision_type"] == "==":
            used.update(map(int, node["threshold"].split("||")))
    _refuse_size(sql, len(codes), _MAX_FEATURES, "features")
    slots = encoder.slots
    features = {f"{PREFIX}x{at}": _feature(sql, *slots[at], codes[at]) for at in sorted(codes)}
    each = [_tree(sql, root)[0] for root in roots]
    sums = {
        f"{PREFIX}sum{at // _CHUNK}": _sum(each[at : at + _CHUNK], "\n      ")
        for at in range(0, len(each), _CHUNK)
    }
    mean = f"{_sum(list(sums), ' ')} / {sql.number(len(trees.boosters))}"
    return [
        stage for stage in (features, sums) if stage
    ], f"({mean} + {sql.number(trees.intercept)})"


def _refuse_size(sql: Dialect, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"The model is too large for one {sql.title} query: it has {count:,} {what}, and the "
            f"limit is {limit:,}.",
            "Fit it with a lower n_estimators or max_leaf_nodes, or score with `rareodds predict` "
            "or rareodds.spark.predict.",
        )


def _splits(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        if "split_feature" in (node := waiting.pop()):
            yield node
            waiting += [node["left_child"], node["right_child"]]


def _sum(terms: Sequence[str], space: str) -> str:
    """Added in halves, so that the nesting grows with the logarithm of their number."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return f"({_sum(terms[:half], space)}{space}+ {_sum(terms[half:], space)})"


def _feature(sql: Dialect, feature: Feature, part: int, codes: set[int]) -> str:
    column = sql.name(feature.name)
    if feature.kind == "datetime":
        seconds = sql.seconds(column)
        days = f"FLOOR({seconds} / {sql.number(86400)})"
        hour = f"FLOOR({seconds} / {sql.number(3600)}) - 24 * {days}"
        return (seconds, hour, f"{days} + 3 - 7 * FLOOR(({days} + 3) / {sql.number(7)})")[part]
    if feature.kind == "category":
        levels = {feature.levels[code]: code for code in sorted(codes)}
        # Whole numbers in a column of floats are written 7.0 by some engines and 7 by others.
        if all(re.fullmatch(r"-?(0|[1-9]\d*)", level) for level in feature.levels):
            levels |= {f"{level}.0": code for level, code in levels.items()}
        cases = " ".join(f"WHEN {sql.string(level)} THEN {code}" for level, code in levels.items())
        return f"CASE {sql.as_text(column)} {cases} ELSE -1 END"
    if feature.stored_as == "duration":
        raise InputError(
            f"Column {feature.name!r} holds durations, which engines store in different ways.",
            "Fit the model on that column as a number of seconds.",
        )
    number = sql.as_double(column, boolean=feature.stored_as == "boolean")
    # LightGBM's own classifier may have been told that some numbers are category codes.
    return f"COALESCE(FLOOR({number}), -1)" if codes else number


def _tree(sql: Dialect, node: Node) -> tuple[str, int]:
    """The expression and its depth. The deeper branch continues the CASE instead of nesting."""
    if "split_feature" not in node:
        if node.get("leaf_coeff"):
            raise InputError("Trees with linear leaves can't be exported.", "Drop linear_tree.")
        return sql.number(node["leaf_value"]), 0
    (left, left_depth), (right, right_depth) = (
        _tree(sql, node[f"{side}_child"]) for side in ("left", "right")
    )
    go_left = left_depth <= right_depth
    short, long = (left, right) if go_left else (right, left)
    rest = long.removeprefix("CASE ") if long.startswith("CASE ") else f"ELSE {long} END"
    depth = max(min(left_depth, right_depth) + 1, left_depth, right_depth)
    return f"CASE WHEN {_condition(sql, node, go_left)} THEN {short} {rest}", depth


def _condition(sql: Dialect, node: Node, left: bool) -> str:
    x, threshold = f"{PREFIX}x{node['split_feature']}", node["threshold"]
    if node["decision_type"] == "==":
        return f"{x} {'IN' if left else 'NOT IN'} ({threshold.replace('||', ', ')})"
    if threshold >= 1e300:
        test = f"{x} IS NOT NULL" if left else "FALSE"
    else:
        signs = ("<", ">=") if threshold == -_ZERO else ("<=", ">")
        test = f"{x} {signs[not left]} {sql.number(threshold)}"
    # A feature that had no gaps in training reads a gap as 0.
    gaps_left = threshold >= 0 if node["missing_type"] == "None" else node["default_left"]
    if node["missing_type"] == "Zero":
        return f"{test} OR COALESCE({x}, 0) = 0" if gaps_left == left else f"{test} AND {x} <> 0"
    return f"{test} OR {x} IS NULL" if gaps_left == left else test
