"""The query that gives a table's columns, and then those of its history."""

from typing import Any

from rareodds._export.sql.dialects import PREFIX, SqlDialect, select_list
from rareodds._export.sql.history.entity import EntityQuery
from rareodds._export.sql.history.inputs import input_steps
from rareodds._export.sql.history.steps import Step
from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.names import HistoryColumn
from rareodds._support.errors import InputError


def history_query(
    sql: SqlDialect, table: str, definition: HistoryDefinition, target: str | None, pos_label: Any
) -> str:
    """The query that `History.to_sql` describes."""
    columns = definition.columns(with_labels=target is not None)
    definition.refuse_target_as_input(target)
    _refuse_long_names(sql, columns)

    steps = input_steps(sql, table, definition, target, pos_label)
    values = {}
    for entity in definition.entities:
        entity_query = EntityQuery(sql, definition, entity)
        for column in columns:
            if column.entity == entity:
                values[sql.name(column.name)] = entity_query.value_of(column)
        steps += entity_query.steps()

    own_columns = sql.table_columns_without([name for step in steps for name in step.columns])
    return (
        f"WITH {_definitions(sql, table, steps)}\n"
        f"SELECT {own_columns},\n{select_list(values)}\nFROM {PREFIX}{steps[-1].name}"
    )


def _refuse_long_names(sql: SqlDialect, columns: list[HistoryColumn]) -> None:
    """A name that was cut would no longer say its definition, and no model would find it."""
    longest = max((column.name for column in columns), key=lambda name: len(name.encode()))
    length = len(longest.encode())
    if sql.max_name_bytes is not None and length > sql.max_name_bytes:
        raise InputError(
            f"{sql.title} cuts names at {sql.max_name_bytes} bytes, and the column {longest!r} "
            f"would have {length}.",
            "Give the entities, the time and the amounts shorter names, such as in a view.",
        )


def _definitions(sql: SqlDialect, table: str, steps: list[Step]) -> str:
    """One common table expression for each step, which reads the one before."""
    definitions = []
    source = sql.first_source(table)
    for step in steps:
        definitions.append(f"{PREFIX}{step.name} AS (\n{step.select(source)}{sql.planner_fence}\n)")
        source = PREFIX + step.name
    return ",\n".join(definitions)
