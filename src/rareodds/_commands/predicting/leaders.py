"""Finding the K rows of the highest priority in each period, among rows that come in batches."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._support.types import Floats, Ints

# New rows wait until they are this many, and as many as the leaders. So small batches don't make
# the leaders be sorted again and again.
_LEAST_ROWS_TO_SORT = 100_000


@dataclass(frozen=True)
class Alerts:
    """The rows that a cap flags, in the order of the file."""

    positions: Ints
    #: Each alert's place in its period, counted from 1.
    ranks: Ints
    priorities: Floats

    def ranks_at(self, start: int, rows: int) -> Ints:
        """Return the ranks of so many rows from this position on, with 0 for all but alerts."""
        inside = slice(*np.searchsorted(self.positions, [start, start + rows]))
        ranks = np.zeros(rows, np.int64)
        ranks[self.positions[inside] - start] = self.ranks[inside]
        return ranks


class Leaders:
    """The best K rows of each period so far. Of two with one priority, the earlier is the better.

    An entity competes with its best row of the period alone. A row that has dropped out can never
    come back, since the bar only rises. So the memory needed grows with the alerts, and the result
    doesn't depend on the batches.
    """

    def __init__(self, k: int) -> None:
        self._k = k
        #: The leaders, and then the rows that came since. All are in the order of the file.
        self._tables: list[pa.Table] = []
        self._leader_count = 0
        self._waiting_count = 0

    def add(
        self, positions: Ints, priority: Floats, period: pa.Array, entity: pa.Array | None
    ) -> None:
        """Let the file's next rows compete. A row whose entity is null competes by itself."""
        columns = {"position": positions, "priority": priority, "period": period}
        self._tables.append(pa.table(columns if entity is None else columns | {"entity": entity}))
        self._waiting_count += len(positions)
        if self._waiting_count >= max(self._leader_count, _LEAST_ROWS_TO_SORT):
            self._drop_all_but_leaders()

    def alerts(self) -> Alerts:
        """Return the leaders of all the rows that were added."""
        if not self._leader_count + self._waiting_count:
            return Alerts(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        ranks = self._drop_all_but_leaders()
        (leaders,) = self._tables
        return Alerts(leaders["position"].to_numpy(), ranks, leaders["priority"].to_numpy())

    def _drop_all_but_leaders(self) -> Ints:
        """Keep only the leaders, and return their ranks."""
        rows = pa.concat_tables(self._tables)
        period = _codes(rows["period"])
        # This sort is stable, which is what lets the earlier of two tied rows win.
        order = np.lexsort((-rows["priority"].to_numpy(), period))
        if "entity" in rows.column_names:
            pair = _codes(rows["entity"]) * (period.max(initial=0) + 1) + period
            _, best_of_pairs = np.unique(pair[order], return_index=True)
            order = order[np.sort(best_of_pairs)]
        period_starts = np.searchsorted(period[order], period[order])
        ranks = np.zeros(len(rows), np.int64)
        ranks[order] = np.arange(len(order)) - period_starts + 1
        is_leader = (ranks > 0) & (ranks <= self._k)

        self._tables = [rows.filter(is_leader)]
        self._leader_count = int(is_leader.sum())
        self._waiting_count = 0
        return ranks[is_leader]


def _codes(values: pa.ChunkedArray) -> Ints:
    """Number the different values from 0. Each null gets a number of its own."""
    distinct = pc.unique(values).drop_null()
    codes = pc.index_in(values, distinct).fill_null(-1).to_numpy().astype(np.int64)
    return np.where(codes < 0, len(distinct) + np.arange(len(codes)), codes)
