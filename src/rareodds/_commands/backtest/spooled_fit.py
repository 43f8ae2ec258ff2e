"""Spooled rows as a row source. They are shown to the fit as a small file that has types.

So a period's model is fitted by the very code of `rareodds fit`, in the same bounded memory.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core.rows import Rows
from rareodds._core.time.moments import as_moments, moment_text
from rareodds._files.formats.reader import Batches, FormatReader
from rareodds._files.options import ReadOptions, Roles
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.row_source import FileRows
from rareodds._files.table import Table
from rareodds._support.errors import TooFewRows

#: Goes through some rows and their X, batch by batch. It can be called again.
ReadRows = Callable[[], Iterator[tuple[Rows, pa.Table]]]

# A role's column is named by the role and this mark, so that no feature has its name.
_ROLE_MARK = "\x00"


def row_source_of(
    read: ReadRows, cut_at: float | None, original: LabelledTable, memory: str | None
) -> FileRows:
    """Return the rows as a fit needs them. They came from the `original` table."""
    reader = _SpooledReader(read, original)
    table = Table(reader, [], ReadOptions(), report=lambda _finding: None, spool=None)
    roles: dict[str, Any] = {role: role + _ROLE_MARK for role in reader.roles}
    # The whole table has settled what its times are, whatever these rows look like.
    table.types.compact_times[roles["time"]] = False
    if cut_at is not None:
        # The gap has been taken off already. This only says where the rows end.
        roles |= {"gap": "0", "as_of": moment_text(cut_at, original.scale)}
    labelled = LabelledTable(table, Roles(**roles), also_named=reader.columns)
    return FileRows(labelled, reader.columns, memory)


class _SpooledReader(FormatReader):
    """Gives X's columns, and then one for each role."""

    def __init__(self, read: ReadRows, original: LabelledTable) -> None:
        self._read = read
        self._has_keep_rate = original.keep_rate is not None or original.single_keep_rate < 1
        self.display_name = original.table.display_name
        first_batch = next(read(), None)
        if first_batch is None:
            raise TooFewRows("There are no rows to fit on.")
        rows, X = first_batch
        of_roles = self._role_columns(rows)
        self.columns: list[str] = X.column_names
        self.roles = list(of_roles)
        self.header = [*self.columns, *(role + _ROLE_MARK for role in of_roles)]
        self.types = [*X.schema.types, *(column.type for column in of_roles.values())]

    def read(self, columns: Sequence[int], wanted: Iterator[bool]) -> Batches:
        start = 0
        for rows, X in self._read():
            arrays = [*X.columns, *self._role_columns(rows).values()]
            yield start, [arrays[index].combine_chunks() for index in columns], 0.0
            start += len(rows)

    def _role_columns(self, rows: Rows) -> dict[str, pa.ChunkedArray]:
        """Return a column for each field of `Roles` that the rows have."""
        assert rows.time is not None
        values = {
            "target": rows.y.astype(np.int8) if rows.count is None else rows.count,
            "exposure": rows.exposure,
            "time": as_moments(rows.time, rows.time_zone) if rows.dated else rows.time,
            "weight": rows.weight,
            "group": rows.groups,
            "keep_rate": np.where(rows.y, 1.0, rows.keep_rate) if self._has_keep_rate else None,
        }
        table = pa.table({role: column for role, column in values.items() if column is not None})
        return dict(zip(table.column_names, table.columns, strict=True))
