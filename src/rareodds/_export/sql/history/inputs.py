"""The steps that read a table's times, ids, amounts and labels as `History.add` reads them."""

from typing import Any

from rareodds._core.rate_spec import KEEP_RATE
from rareodds._export.sql.dialects import PREFIX, SqlDialect
from rareodds._export.sql.history.steps import Step
from rareodds._export.sql.history.times import TICKS, check_for_dates, time_steps
from rareodds._export.sql.sampling import EVENT, LABEL, LABEL_NUMBER, event_stages
from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.inputs import LARGEST_AMOUNT

#: The row's `TICKS`, but only in an event, in a negative, or in a row with any label.
EVENT_AT = PREFIX + "event_at"
NEGATIVE_AT = PREFIX + "negative_at"
LABEL_AT = PREFIX + "label_at"

# In these types NaN is a missing value. In text it may well be an id.
_TYPES_WITH_NAN = "^(float|double|real|numeric)"
# The step whose rows have `EVENT`.
_EVENTS_STEP = "events"


def id_name(definition: HistoryDefinition, column: str) -> str:
    """The name of a column's ids as text, which is NULL in a row without an id or a time."""
    return f"{PREFIX}id{definition.entity_columns.index(column)}"


def amount_name(definition: HistoryDefinition, column: str) -> str:
    """The name of an amount as a double, which is NULL if the amount is missing."""
    return f"{PREFIX}amount{definition.amounts.index(column)}"


def input_steps(
    sql: SqlDialect, table: str, definition: HistoryDefinition, target: str | None, pos_label: Any
) -> list[Step]:
    """The steps that compute the columns which this module names."""
    steps = time_steps(sql, definition)
    inputs = Step("inputs", "A row without a time gets no ids, so that no other row sees it.")
    inputs.checks.append(_check_for_keep_rates(sql, table))
    if not definition.dated:
        inputs.checks.append(check_for_dates(sql))
    for name in definition.entity_columns:
        inputs.columns[id_name(definition, name)] = _id(sql, sql.column(name))
    for name in definition.amounts:
        inputs.columns[amount_name(definition, name)] = _amount(sql, sql.column(name))

    if target is not None:
        text, number, event = event_stages(sql, target, pos_label, skip_unlabelled=True)
        steps += [
            Step("label_texts", "Labels match whatever their spaces and letter case.", text),
            Step("label_numbers", "Labels that are numbers match by value.", number),
            Step(_EVENTS_STEP, "1 for an event, 0 for a negative, and -1 if unknown.", event),
        ]
        inputs.checks.append(_check_of_labels(sql, pos_label))
        for name, condition in {EVENT_AT: "= 1", NEGATIVE_AT: "= 0", LABEL_AT: ">= 0"}.items():
            inputs.columns[name] = f"CASE WHEN {EVENT} {condition} THEN {TICKS} END"
    return [*steps, inputs]


def _id(sql: SqlDialect, column: str) -> str:
    is_nan = (
        f"{sql.matches(sql.type_of(column), _TYPES_WITH_NAN)} "
        f"AND LOWER({sql.as_text(column)}) IN ('nan', '-nan')"
    )
    return (
        f"CASE WHEN {TICKS} IS NOT NULL AND NOT ({is_nan})\n"
        f"      THEN NULLIF({sql.trimmed(column)}, '') END"
    )


def _amount(sql: SqlDialect, column: str) -> str:
    """NaN counts as larger than any number in every engine, so it becomes NULL as infinity does."""
    amount = f"CAST({column} AS {sql.double_type})"
    # PostgreSQL raises an error where a square or a ratio leaves the range of a double.
    return (
        f"CASE WHEN ABS({amount}) < {sql.number(1 / LARGEST_AMOUNT)} THEN 0\n"
        f"      WHEN ABS({amount}) < {sql.number(LARGEST_AMOUNT)} THEN {amount} END"
    )


def _check_for_keep_rates(sql: SqlDialect, table: str) -> str:
    """Stop at a sample. If the table has no keep rates, their name means the constant outside."""
    problem = "add the history before sampling, since this table has the column"
    failure = sql.fail(problem, f"MIN({sql.string(KEEP_RATE)})")
    return (
        f"\n    SELECT CASE WHEN COUNT(*) > 0 THEN {failure} END"
        f"\n    FROM (SELECT 1 AS {KEEP_RATE}) AS {PREFIX}unsampled"
        f"\n    WHERE EXISTS (SELECT 1 FROM {sql.table(table)} WHERE {KEEP_RATE} < 1)\n  "
    )


def _check_of_labels(sql: SqlDialect, pos_label: Any) -> str:
    """Stop where each label makes sense by itself, but all of them together don't."""
    if pos_label is None:
        problem = "set unknown labels to NULL or name the event, since the labels hold both 0 and"
        is_unclear = f"MIN({LABEL_NUMBER}) = -1 AND MAX({LABEL_NUMBER}) = 0"
        example = f"MIN({LABEL_NUMBER})"
    else:
        # A few days' rows may hold no event, but then they have only one label.
        problem = "no row has the event's label, though there are several, such as"
        is_unclear = f"MAX({EVENT}) = 0 AND MIN({LABEL}) <> MAX({LABEL})"
        example = f"MAX({LABEL})"
    rows = f"{EVENT} = 0" if pos_label is None else f"{EVENT} >= 0"
    return (
        f"\n    SELECT CASE WHEN {is_unclear}\n      THEN {sql.fail(problem, example)} END"
        f"\n    FROM {PREFIX}{_EVENTS_STEP} WHERE {rows}\n  "
    )
