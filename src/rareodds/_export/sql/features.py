"""A table's columns as the numbers that a model reads, in SQL."""

from collections import defaultdict
from collections.abc import Mapping

from rareodds._export.sql import cells
from rareodds._export.sql.dialects import PREFIX, Lookup, SqlDialect, Stage
from rareodds._export.sql.expressions import SQL, Expression
from rareodds._features.feature import Feature
from rareodds._features.schema import Schema
from rareodds._features.value_rates import ValueRates


def matrix_column_name(index: int) -> str:
    """The name under which `feature_stages` computes a matrix column."""
    return f"{PREFIX}x{index}"


def feature_stages(
    sql: SqlDialect, schema: Schema, needed: Mapping[int, set[int] | None]
) -> list[Stage]:
    """The stages that compute the matrix columns whose indices are the keys of `needed`.

    Where splits test a column against sets of codes, `needed` holds those codes, and a missing
    value becomes -1. For any other column it holds None.
    """
    date_stages: defaultdict[int, dict[str, str]] = defaultdict(dict)
    keys: dict[str, str] = {}
    lookups: dict[str, Lookup] = {}
    matrix_columns: dict[str, str] = {}
    for index, codes in needed.items():
        feature, part = schema.matrix_columns[index]
        # A feature's matrix columns share one key, which is numbered after the first of them.
        key = f"{PREFIX}key{index - part}"
        if feature.kind == "datetime":
            own_stages, keys[key] = cells.seconds(sql, feature, key)
            for depth, stage in enumerate(own_stages):
                date_stages[depth] |= stage
            value = str(feature.date_parts(Expression(sql, key), SQL.floor)[part])
        elif feature.kind == "category":
            keys[key] = _key(sql, feature)
            if feature.rates is None:
                value = _code(sql, feature, key, codes)
            else:
                if key not in lookups:
                    lookups[key] = _rates_lookup(sql, feature, key)
                value = _target_encoded(sql, feature, lookups[key], part)
        else:
            value = cells.number(sql, feature)
        if feature.typical:
            value = f"COALESCE({value}, {sql.number(feature.typical[part])})"
        if codes is not None:
            if feature.kind != "category":
                # A user's LightGBM may take numbers for codes. It drops their fractions.
                value = f"SIGN({value}) * FLOOR(ABS({value}))"
            value = f"COALESCE({value}, -1)"
        matrix_columns[matrix_column_name(index)] = value
    stages: list[Stage] = [*date_stages.values(), keys, *lookups.values(), matrix_columns]
    return [stage for stage in stages if stage]


def _key(sql: SqlDialect, feature: Feature) -> str:
    """What a category's cell is matched by, as in `CategoryIndex`."""
    column = sql.column(feature.name)
    if feature.category_index.by_number:
        return sql.by_value(column)
    if feature.joins_variants:
        return cells.lowered(sql, column)
    text = sql.as_text(column) if feature.category_index.verbatim else sql.trimmed(column)
    return sql.comparable(text)


def _key_constants(sql: SqlDialect, feature: Feature) -> list[tuple[int, str]]:
    """The constants that the feature's values are matched by, each after its value's position."""
    index = feature.category_index
    if index.by_number:
        return [(position, sql.number(number)) for number, position in index.by_number.items()]
    positions = index.by_listed_spelling
    if feature.joins_variants:
        positions = {cells.with_small_letters(text): at for text, at in positions.items()}
    return [(position, sql.comparable_string(text)) for text, position in positions.items()]


def _code(sql: SqlDialect, feature: Feature, key: str, tested_codes: set[int] | None) -> str:
    """A category's code, or NULL. If splits test for certain codes, only those are told apart."""
    cases = [
        f"WHEN {constant} THEN {code}"
        for code, constant in _key_constants(sql, feature)
        if not tested_codes or code in tested_codes
    ]
    if not cases:
        return "CAST(NULL AS INTEGER)"
    return f"CASE {key} {' '.join(cases)} END"


def _rates_lookup(sql: SqlDialect, feature: Feature, key: str) -> Lookup:
    """The table of each category's lift and share."""
    rates = feature.rates
    assert rates is not None
    rows = [
        (constant, sql.number(rates.lift[position]), sql.number(rates.share[position]))
        for position, constant in _key_constants(sql, feature)
    ]
    return Lookup(key, [f"{key}_value", f"{key}_lift", f"{key}_share"], rows)


def _target_encoded(sql: SqlDialect, feature: Feature, lookup: Lookup, part: int) -> str:
    """The lift for part 0, or the share for part 1. Blank text and NaN are missing, as NULL is."""
    looked_up = lookup.columns[1 + part]
    if_unseen = sql.number(ValueRates.UNSEEN[part])
    if feature.category_index.by_number:
        is_present = f"LOWER({sql.trimmed(sql.column(feature.name))}) NOT IN ('', 'nan', '-nan')"
    else:
        is_present = f"{lookup.key} <> ''"
    return f"CASE WHEN {is_present} THEN COALESCE({looked_up}, {if_unseen}) END"
