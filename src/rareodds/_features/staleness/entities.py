"""The columns that a history was made from and stands in for: its time, and its entities' ids.

An id's event rate over the whole training period soon goes stale, and every later row lies beyond
the raw time. Trees that are given either learn it in place of the history.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rareodds._features.columns import Column
from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.schema import Schema

# A column of so few values, such as a channel, describes a row more than it identifies anyone.
_FEW_VALUES = 20
# So many evenly spaced rows show whether a column has more.
_ROWS_LOOKED_AT = 5000


def sources_of_history(names: Iterable[str]) -> set[str]:
    """Return the time and the entity columns behind any history columns among these names."""
    definitions = HistoryDefinition.of_names(names)
    times = {definition.time for definition in definitions if definition.time is not None}
    entities = {name for definition in definitions for name in definition.entity_columns}
    # An amount may be part of an entity, to count a card's payments of one size.
    amounts = {name for definition in definitions for name in definition.amounts}
    return times | (entities - amounts)


def stale_columns(schema: Schema, X: Any) -> list[str]:
    """Return the features that the schema's history columns stand in for. No label is read.

    An entity column of few values is not among them, unless the history has its event rate.
    Nothing else would tell its values apart.
    """
    sources = sources_of_history(schema.names)
    if not sources:
        return []
    always_stale: set[str | None] = set()
    for definition in HistoryDefinition.of_names(schema.names):
        always_stale.add(definition.time)
        if definition.gap is not None:
            always_stale.update(entity[0] for entity in definition.entities if len(entity) == 1)
    return [
        column.name
        for column in schema.columns(X)
        if column.name in sources and (column.name in always_stale or _has_many_values(column))
    ]


def _has_many_values(column: Column) -> bool:
    rows = len(column.values)
    some_rows = np.arange(0, rows, rows // _ROWS_LOOKED_AT + 1)
    codes, _ = Column(column.name, column.values[some_rows]).categories()
    return len(np.unique(codes)) > _FEW_VALUES
