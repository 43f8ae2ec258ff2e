"""Boosted trees as SQL: their features, each tree as a flat CASE, and their sum."""

import re
from collections.abc import Sequence

from rareodds._core.errors import InputError
from rareodds._export.sql.dialects import PREFIX, Lookup, SqlDialect, Stage
from rareodds._features.feature import Feature
from rareodds._features.value_rates import ValueRates
from rareodds._learners.ensemble import PortableTrees
from rareodds._learners.plain_trees import ZERO, Missing, PlainTrees

# The trees that are added in one column. Engines limit the size of an expression.
_CHUNK = 50
# A stage holds the table's columns and the features, and PostgreSQL allows 1,664 in all.
_MAX_FEATURES = 750


def tree_stages(sql: SqlDialect, portable: PortableTrees) -> tuple[list[Stage], str]:
    """The stages that compute the trees, and the expression for the second class's logit."""
    ensemble, slots = portable.ensemble, portable.schema.slots
    trees = ensemble.plain()
    _refuse_size(sql, len(trees.value), sql.max_leaves, "leaves")
    if trees.linear:
        raise InputError("Trees with linear leaves can't be exported.", "Drop linear_tree.")
    codes = _codes_by_feature(trees)
    _refuse_size(sql, len(codes), _MAX_FEATURES, "features")
    lookups, features = {}, {}
    for at in sorted(codes):
        feature, part = slots[at]
        if feature.rates is None:
            value = _feature(sql, feature, part, codes[at])
        else:
            if feature.name not in lookups:
                lookups[feature.name] = _lookup(sql, feature.name, feature.rates, at)
            value = _looked_up(sql, lookups[feature.name], part)
        if feature.typical:
            value = f"COALESCE({value}, {sql.number(feature.typical[part])})"
        features[f"{PREFIX}x{at}"] = value
    each = [_branch(sql, trees, root)[0] for root in trees.roots]
    sums = {
        f"{PREFIX}sum{at // _CHUNK}": _sum(each[at : at + _CHUNK], "\n      ")
        for at in range(0, len(each), _CHUNK)
    }
    mean = f"{_sum(list(sums), ' ')} / {sql.number(len(ensemble.models))}"
    stages: list[Stage] = [*lookups.values(), *(stage for stage in (features, sums) if stage)]
    return stages, f"({mean} + {sql.number(ensemble.intercept)})"


def _refuse_size(sql: SqlDialect, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"The model is too large for one {sql.title} query: it has {count:,} {what}, and the "
            f"limit is {limit:,}.",
            "Fit it with a lower n_estimators or max_leaf_nodes, or score with `rareodds predict` "
            "or rareodds.spark.predict.",
        )


def _codes_by_feature(trees: PlainTrees) -> dict[int, set[int]]:
    """Each feature that some split reads, with the categories that any split names."""
    codes: dict[int, set[int]] = {at: set() for at in trees.feature.tolist()}
    for node in trees.is_category.nonzero()[0].tolist():
        codes[trees.feature[node]].update(trees.codes(node).tolist())
    return codes


def _sum(terms: Sequence[str], space: str) -> str:
    """Added in halves, so that the nesting grows with the logarithm of their number."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return f"({_sum(terms[:half], space)}{space}+ {_sum(terms[half:], space)})"


def _whole_numbers(values: Sequence[str]) -> bool:
    """In a column of floats, these are written 7.0 by some engines and 7 by others."""
    return all(re.fullmatch(r"-?(0|[1-9]\d*)", value) for value in values)


def _lookup(sql: SqlDialect, name: str, rates: ValueRates, number: int) -> Lookup:
    key = sql.as_text(sql.name(name))
    if _whole_numbers(rates.values):
        key = f"regexp_replace({key}, '[.]0$', '')"
    rows = [
        (sql.string(value), sql.number(lift), sql.number(share))
        for value, lift, share in zip(rates.values, rates.lift, rates.share, strict=True)
    ]
    return Lookup(key, [f"{PREFIX}{each}{number}" for each in ("value", "lift", "share")], rows)


def _looked_up(sql: SqlDialect, lookup: Lookup, part: int) -> str:
    """The lift or the share. Blank text is missing, as NULL is."""
    found, unseen = lookup.columns[1 + part], sql.number(ValueRates.UNSEEN[part])
    return f"CASE WHEN TRIM({lookup.key}) <> '' THEN COALESCE({found}, {unseen}) END"


def _feature(sql: SqlDialect, feature: Feature, part: int, codes: set[int]) -> str:
    column = sql.name(feature.name)
    if feature.kind == "datetime":
        seconds = sql.seconds(column)
        days = f"FLOOR({seconds} / {sql.number(86400)})"
        hour = f"FLOOR({seconds} / {sql.number(3600)}) - 24 * {days}"
        return (seconds, hour, f"{days} + 3 - 7 * FLOOR(({days} + 3) / {sql.number(7)})")[part]
    if feature.kind == "category":
        levels = {feature.levels[code]: code for code in sorted(codes)}
        if _whole_numbers(feature.levels):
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
    missing = sql.number(feature.typical[0]) if feature.typical else "-1"
    return f"COALESCE(FLOOR({number}), {missing})" if codes else number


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
