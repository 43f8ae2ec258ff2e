"""How much of a history is held in memory at a time."""

from dataclasses import dataclass
from functools import cached_property

from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.names import HistoryColumn
from rareodds._support.memory import memory_limit
from rareodds._support.threads import count_threads

# More memory than this saves little time, so no more is planned for unless the user says so.
_MOST_BYTES_BY_DEFAULT = 2e9
# The rest is left to Python, the libraries, and the batches that are being read and written.
_SHARE_FOR_TABLE_IN_MEMORY = 0.7
# A piece is far smaller, because an entity with very many rows needs room beside it.
_SHARE_FOR_PIECE = 0.12
_SHARE_FOR_SORTING = 0.25
# DuckDB can't sort in much less.
_LEAST_BYTES_FOR_SORTING = 250_000_000
# DuckDB advises at least this much for each of its threads.
_BYTES_PER_SORTING_THREAD = 125_000_000

_BYTES_PER_CELL = 8
# While an entity's columns are worked out, a row takes this much for its inputs, orders and sums.
_WORKING_BYTES_PER_ROW = 140


@dataclass(frozen=True)
class Plan:
    """A history, and the memory that it may take."""

    definition: HistoryDefinition
    with_labels: bool
    memory: float

    @classmethod
    def within(cls, size: str | None, definition: HistoryDefinition, with_labels: bool) -> "Plan":
        """Plan for a size such as 4GB, or else for the memory that is free."""
        memory = memory_limit(size)
        if size is None:
            memory = min(memory, _MOST_BYTES_BY_DEFAULT)
        return cls(definition, with_labels, memory)

    @cached_property
    def columns(self) -> list[HistoryColumn]:
        """The columns that are added."""
        return self.definition.columns(self.with_labels)

    def fits_in_memory(self, past_rows: int, new_rows: int) -> bool:
        """Whether so many rows can go through one pass, in which the entities run side by side."""
        working = (past_rows + new_rows) * _WORKING_BYTES_PER_ROW * len(self.definition.entities)
        results = new_rows * _BYTES_PER_CELL * len(self.columns)
        return working + results <= _SHARE_FOR_TABLE_IN_MEMORY * self.memory

    @property
    def rows_per_piece(self) -> int:
        """On disk, the number of rows whose columns for one entity are worked out together."""
        columns_per_entity = len(self.columns) / len(self.definition.entities)
        bytes_per_row = _WORKING_BYTES_PER_ROW + _BYTES_PER_CELL * columns_per_entity
        return max(1, int(_SHARE_FOR_PIECE * self.memory / bytes_per_row))

    @property
    def rows_per_block(self) -> int:
        """On disk, the number of consecutive rows whose columns are read back together."""
        # A block is held while the next one is put in order, and while the output is encoded.
        copies = 4
        bytes_per_row = copies * _BYTES_PER_CELL * len(self.columns)
        return max(1, int(_SHARE_FOR_PIECE * self.memory / bytes_per_row))

    @property
    def bytes_for_sorting(self) -> int:
        """DuckDB's memory limit."""
        return int(max(_LEAST_BYTES_FOR_SORTING, _SHARE_FOR_SORTING * self.memory))

    @property
    def threads_for_sorting(self) -> int:
        """The most threads that DuckDB may use within that limit."""
        return min(count_threads(None), self.bytes_for_sorting // _BYTES_PER_SORTING_THREAD)
