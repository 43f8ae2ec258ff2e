"""The column of the rows' times, in which whole numbers such as 20250131 are dates."""

import pyarrow as pa

from rareodds._core.time.compact_dates import compact_dates
from rareodds._files.table import Batch, Table
from rareodds._models.roles import ModelRoles
from rareodds._support.types import Floats


def has_dates(table: Table, name: str) -> bool:
    """Whether a column, taken as the rows' times, holds dates."""
    return pa.types.is_temporal(table.schema([name]).types[0]) or _has_compact_dates(table, name)


def times_in(table: Table, batch: Batch, name: str) -> pa.Table:
    """Return a batch's times as a table of one column. Numbers in it are no dates.

    The table's own column keeps its type, since it may also be a feature or be copied.
    """
    column = batch.typed.select([name])
    if not _has_compact_dates(table, name):
        return column
    return pa.table({name: pa.array(compact_dates(_as_floats(column[0])), pa.timestamp("s"))})


def keep_numbers_of_training(table: Table, roles: ModelRoles) -> None:
    """Have the model's column of times stay numbers, if it held numbers in training."""
    if roles.time and not roles.has_calendar and (name := table.look_up(roles.time)):
        table.types.compact_times[name] = False


def _has_compact_dates(table: Table, name: str) -> bool:
    """Decide once for the whole column, since a single batch may hold such numbers by chance."""
    decided = table.types.compact_times
    if name not in decided:
        decided[name] = _are_all_compact_dates(table, name)
    return decided[name]


def _are_all_compact_dates(table: Table, name: str) -> bool:
    kind = table.schema([name]).types[0]
    if not (pa.types.is_integer(kind) or pa.types.is_decimal(kind) or kind == pa.float64()):
        return False
    extremes: list[float] = []
    for batch in table.batches([name]):
        numbers = _as_floats(batch.typed[name].drop_null())
        if compact_dates(numbers) is None:
            return False
        extremes += [numbers.min(), numbers.max()] if len(numbers) else []
    # Batches of days and batches of seconds are not of one kind.
    return bool(extremes) and compact_dates(_as_floats(pa.array(extremes))) is not None


def _as_floats(numbers: pa.Array | pa.ChunkedArray) -> Floats:
    floats: Floats = numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return floats
