"""The public `History`, which adds its columns to a table in memory or writes them as SQL."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from rareodds._export.sql.dialects import dialect_named
from rareodds._export.sql.history.query import history_query
from rareodds._features import frames
from rareodds._features.history.coverage import Extent, findings_about_past
from rareodds._features.history.definition import DEFAULT_WINDOWS, HistoryDefinition
from rareodds._features.history.inputs import HistoryInputs, Part
from rareodds._features.history.tables import refuse_existing_columns, with_columns
from rareodds._support.errors import InputError
from rareodds._support.findings.python_warnings import warn_of
from rareodds._support.pickling import Picklable
from rareodds._support.threads import count_threads


@dataclass(frozen=True)
class History(Picklable):
    """Columns that tell, for each row, what was known of its card, device or patient by then.

    A row sees only strictly earlier rows, and only labels that are at least `gap` old. Add the
    history to the whole table, before any negatives are dropped.

    Parameters
    ----------
    by : str or list
        The columns that hold the entities' ids. A tuple of columns is one combined entity, as in
        ``["card", ("card", "terminal")]``.
    time : str
        The column of dates, or of plain numbers, that orders the rows.
    gap : str, timedelta or number, optional
        How late a label can arrive, such as "7d". Labels can't be used without it.
    amounts : list of str, optional
        Columns of numbers to compare with the entity's earlier ones.
    windows : list, default ("1d", "7d", "30d")
        How far back the columns look. Each statistic also has a column for all of the past.
    pos_label : optional
        The event's label. It is needed unless that is 1 or True, or clearly the rarer of two.
    n_jobs : int, optional
        The number of threads. Each entity takes one. By default, all cores.

    Examples
    --------
    >>> import pandas as pd, rareodds as ro
    >>> days = pd.to_datetime(["2025-01-01", "2025-01-03", "2025-01-09"])
    >>> X = pd.DataFrame({"card": ["a", "a", "a"], "paid_at": days})
    >>> history = ro.History("card", time="paid_at", gap="7d", windows=["7d"])
    >>> history.add(X, [1, 1, 0])[["card__rows_7d", "card__events_7d_gap_7d"]]
       card__rows_7d  card__events_7d_gap_7d
    0            0.0                     0.0
    1            1.0                     0.0
    2            1.0                     1.0
    """

    by: str | Sequence[str | Sequence[str]]
    time: str
    _: KW_ONLY
    gap: Any = None
    amounts: str | Sequence[str] = ()
    windows: Any = DEFAULT_WINDOWS
    pos_label: Any = None
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        self._definition()

    def add(self, X: Any, y: Any = None, *, past: Any = None) -> Any:
        """Return X with the history's columns, in its own type and order.

        Parameters
        ----------
        X : pandas, Polars or Arrow table
            The rows, in any order. A row without an entity gets missing values in its columns.
        y : array-like or str, optional
            Their labels in the same order, or the column of X that holds them. An unknown label is
            missing. With no labels here or in `past`, the columns that need them are left out.
        past : tuple, optional
            ``(X, y)`` of earlier rows, which are counted but not returned. It must not hold the
            rows of X again. A table alone stands for rows without labels.

        Examples
        --------
        >>> import pandas as pd, rareodds as ro
        >>> past = pd.DataFrame({"card": ["a", "a"], "day": [1, 2], "amount": [10, 30]})
        >>> today = pd.DataFrame({"card": ["a"], "day": [3], "amount": [100]})
        >>> history = ro.History("card", time="day", amounts=["amount"], windows=[7])
        >>> history.add(today, past=past)["card__over_mean_7__amount"].tolist()
        [5.0]
        """
        # Importing the kernels starts Numba, which a history that only writes SQL doesn't need.
        from rareodds._features.history.computing import compute_history

        definition = self._definition()
        parts = [*_past_parts(past), _part("X", X, y)]
        inputs = HistoryInputs.read(definition, parts, self.pos_label)
        columns = definition.columns(with_labels=inputs.labels is not None)
        refuse_existing_columns(columns, frames.column_names(X) or [], "X")
        past_ticks, new_ticks = np.split(inputs.ticks, [inputs.past_rows])
        extents = Extent().including(past_ticks), Extent().including(new_ticks)
        warn_of(findings_about_past(definition, *extents, inputs.labels is not None))
        warn_of(inputs.findings)
        return with_columns(X, compute_history(definition, inputs, count_threads(self.n_jobs)))

    def to_sql(self, *, dialect: str, table: str, target: str | None = None) -> str:
        """Write one query that gives a table's columns, and then the same columns as `add`.

        The query keeps no order of the rows. A row without a time gets NULLs, and no row sees it.

        Parameters
        ----------
        dialect : {"duckdb", "postgresql", "spark"}
            The engine that will run the query.
        table : str
            The table or view to read, as ``name`` or ``schema.name``. It must hold the earlier rows
            as well as those that are to be scored.
        target : str, optional
            The column of labels, which are NULL where they are unknown. Without `pos_label`, a
            label that is not 0, 1, -1, true or false stops the query.

        Examples
        --------
        >>> import duckdb, pandas as pd, rareodds as ro
        >>> payments = pd.DataFrame({"card": ["a", "a", "a"], "day": [1, 3, 9]})
        >>> history = ro.History("card", time="day", windows=[7])
        >>> query = history.to_sql(dialect="duckdb", table="payments")
        >>> duckdb.sql(query).order("day").select("day, card__rows_7").fetchall()
        [(1, 0.0), (3, 1.0), (9, 1.0)]
        """
        sql = dialect_named(dialect)
        return history_query(sql, table, self._definition(), target, self.pos_label)

    def _definition(self) -> HistoryDefinition:
        return HistoryDefinition.read(self.by, self.time, self.gap, self.amounts, self.windows)


def _past_parts(past: Any) -> list[Part]:
    if past is None:
        return []
    if not isinstance(past, tuple | list):
        return [_part("past", past, None)]
    if len(past) != 2:
        raise InputError(f"past has {len(past)} item(s).", "Pass past=(X, y) of the earlier rows.")
    return [_part("past", *past)]


def _part(name: str, X: Any, y: Any) -> Part:
    return Part(name, X, frames.column_or_values(X, y))
