"""The columns of a history that drift while the world stays as it is, as the table grows older."""

from collections.abc import Iterable

from rareodds._features.history.lengths import Length
from rareodds._features.history.names import TREND, HistoryColumn


def ageing_columns(names: Iterable[str]) -> set[str]:
    """Return those of the names whose distribution in training says little about later rows.

    Statistics of all of the past keep moving. Long windows were still filling when training began,
    and windows of labels were empty for a whole gap. That leaves each entity's shortest window,
    which shows any real change of its rows first.
    """
    columns = list(filter(None, map(HistoryColumn.parse, names)))
    shortest: dict[tuple[str, ...], Length] = {}
    for column in columns:
        if column.window is not None and column.gap is None:
            shortest[column.entity] = min(column.window, shortest.get(column.entity, column.window))

    def is_steady(column: HistoryColumn) -> bool:
        # A trend compares its window with all of the past.
        if column.window is None or column.gap is not None or column.statistic is TREND:
            return False
        return column.window == shortest[column.entity]

    return {column.name for column in columns if not is_steady(column)}
