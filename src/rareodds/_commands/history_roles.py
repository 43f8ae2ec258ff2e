"""The time and the gap that a fit on a file takes from history's columns."""

from dataclasses import replace

import numpy as np

from rareodds._features.history.names import HistoryColumn
from rareodds._features.history.timing import TimeSpan, Timing
from rareodds._files.options import Roles
from rareodds._files.roles.role_columns import RoleColumns
from rareodds._files.table import Table


def with_timing_of_history(
    table: Table, roles: Roles, *, has_own_split: bool = False, tests: bool = False
) -> tuple[Roles, Timing]:
    """Fill in the time and the gap where no flag gives them. `Timing.of` has the arguments."""

    def span_of(column: str | None) -> TimeSpan:
        columns = RoleColumns(table, replace(roles, time=column or roles.time, as_of=None))
        return _span_of_times(columns)

    # A column that is dropped as a feature can still give the time.
    dropped = {name for name in table.find_all(roles.drop) if HistoryColumn.parse(name)}
    timing = Timing.of(
        [name for name in table.names if name not in dropped],
        span_of,
        has_time=bool(roles.time),
        gap=roles.gap,
        as_of=roles.as_of,
        has_groups=bool(roles.group),
        has_own_split=has_own_split,
        tests=tests,
    )
    return replace(roles, time=timing.time_column or roles.time, gap=timing.gap), timing


def _span_of_times(columns: RoleColumns) -> TimeSpan:
    """Go through the table's times."""
    assert columns.time is not None
    earliest, latest = np.inf, -np.inf
    for batch in columns.table.batches([columns.time]):
        times = columns.times_of(batch)
        earliest = np.fmin.reduce(times, initial=earliest)
        latest = np.fmax.reduce(times, initial=latest)
    return TimeSpan(float(latest - earliest), columns.scale.dated)
