"""A table's columns as the numbers that a model reads, in SQL."""

from collections.abc import Mapping

from rareodds._core.errors import InputError
from rareodds._export.sql.dialects import PREFIX, Lookup, SqlDialect, Stage
from rareodds._features.feature import Feature
from rareodds._features.schema import Schema
from rareodds._features.value_rates import ValueRates


def feature_stages(
    sql: SqlDialect, schema: Schema, read: Mapping[int, set[int] | None]
) -> list[Stage]:
    """The stages that end with a column ``x`` and its number, for each that is `read`.

    Where splits test it against sets of codes, `read` holds those codes, and a gap becomes -1.
    """
    keys: dict[str, str] = {}
    lookups: dict[str, Lookup] = {}
    features, slots = {}, schema.slots
    for at, codes in read.items():
        feature, part = slots[at]
        key = f"{PREFIX}key{at - part}"
        if feature.kind == "category":
            keys[key] = _key(sql, feature)
        if feature.rates is not None:
            if key not in lookups:
                lookups[key] = _lookup(sql, feature, key)
            value = _looked_up(sql, feature, lookups[key], part)
        elif feature.kind == "category":
            value = _code(sql, feature, key, codes or set())
        else:
            value = (
                _date(sql, feature, part) if feature.kind == "datetime" else _number(sql, feature)
            )
        if feature.typical:
            value = f"COALESCE({value}, {sql.number(feature.typical[part])})"
        if codes is not None:
            # A user's LightGBM may take numbers for codes. It cuts their fractions off.
            whole = value if feature.kind == "category" else f"SIGN({value}) * FLOOR(ABS({value}))"
            value = f"COALESCE({whole}, -1)"
        features[f"{PREFIX}x{at}"] = value
    stages: list[Stage] = [keys, *lookups.values(), features]
    return [stage for stage in stages if stage]


def _key(sql: SqlDialect, feature: Feature) -> str:
    """What a category's cell is matched by, as in `Levels`."""
    column = sql.column(feature.name)
    if feature.known.by_number:
        return sql.by_value(column)
    return sql.as_text(column) if feature.known.verbatim else sql.trimmed(column)


def _constants(sql: SqlDialect, feature: Feature) -> dict[int, str]:
    """The key of each value, by its position."""
    if feature.known.by_number:
        return {at: sql.number(number) for number, at in feature.known.by_number.items()}
    return {at: sql.string(text) for text, at in feature.known.by_text.items()}


def _code(sql: SqlDialect, feature: Feature, key: str, named: set[int]) -> str:
    """Only the codes that some split names are needed, unless splits go by the codes' order."""
    constants = _constants(sql, feature).items()
    cases = [f"WHEN {value} THEN {at}" for at, value in constants if at in named or not named]
    return f"CASE {key} {' '.join(cases)} END" if cases else "CAST(NULL AS INTEGER)"


def _lookup(sql: SqlDialect, feature: Feature, key: str) -> Lookup:
    rates = feature.rates
    assert rates is not None
    rows = [
        (value, sql.number(rates.lift[at]), sql.number(rates.share[at]))
        for at, value in _constants(sql, feature).items()
    ]
    return Lookup(key, [f"{key}_{each}" for each in ("value", "lift", "share")], rows)


def _looked_up(sql: SqlDialect, feature: Feature, lookup: Lookup, part: int) -> str:
    """The lift or the share. Blank text and NaN are missing, as NULL is."""
    found, unseen = lookup.columns[1 + part], sql.number(ValueRates.UNSEEN[part])
    present = f"{lookup.key} <> ''"
    if feature.known.by_number:
        present = f"LOWER({sql.trimmed(sql.column(feature.name))}) NOT IN ('', 'nan', '-nan')"
    return f"CASE WHEN {present} THEN COALESCE({found}, {unseen}) END"


def _date(sql: SqlDialect, feature: Feature, part: int) -> str:
    seconds = sql.seconds(sql.column(feature.name))
    days = f"FLOOR({seconds} / {sql.number(86400)})"
    hour = f"FLOOR({seconds} / {sql.number(3600)}) - 24 * {days}"
    return (seconds, hour, f"{days} + 3 - 7 * FLOOR(({days} + 3) / {sql.number(7)})")[part]


def _number(sql: SqlDialect, feature: Feature) -> str:
    if feature.stored_as == "duration":
        raise InputError(
            f"Column {feature.name!r} holds durations, which engines store in different ways.",
            "Fit the model on that column as a number of seconds.",
        )
    return sql.as_double(sql.column(feature.name), boolean=feature.stored_as == "boolean")
