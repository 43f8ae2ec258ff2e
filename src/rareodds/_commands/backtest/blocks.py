"""Rows that are put aside on disk in numbered blocks, so that a block can be read back alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from rareodds._files.spool import Place, Spool
from rareodds._support.types import Ints

# An unsorted file has rows of every block in each batch. So batches are gathered to this size
# before they are divided, which keeps a block's pieces from being tiny.
_BUFFER_BYTES = 32 << 20


class Blocks:
    """Keeps Arrow tables in a spool. Each block's rows stay in the order they came in."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._pieces: dict[int, list[Place]] = defaultdict(list)
        self._waiting: list[tuple[pa.Table, Ints]] = []
        self._waiting_bytes = 0

    def add(self, table: pa.Table, blocks: Ints) -> None:
        """Take in some rows, each with the number of its block. Call `flush` after the last."""
        self._waiting.append((table, blocks))
        self._waiting_bytes += table.nbytes
        if self._waiting_bytes >= _BUFFER_BYTES:
            self.flush()

    def flush(self) -> None:
        """Write the rows that are waiting."""
        if not self._waiting:
            return
        table = pa.concat_tables([table for table, _ in self._waiting]).combine_chunks()
        blocks = np.concatenate([blocks for _, blocks in self._waiting])
        self._waiting, self._waiting_bytes = [], 0
        order = np.argsort(blocks, kind="stable")
        numbers, starts = np.unique(blocks[order], return_index=True)
        for block, rows in zip(numbers.tolist(), np.split(order, starts[1:]), strict=True):
            self._pieces[block].append(self._spool.write(table.take(rows)))

    def read(self, blocks: Iterable[int]) -> Iterator[pa.Table]:
        """Yield the pieces of these blocks."""
        for block in blocks:
            yield from map(self._spool.read, self._pieces.get(block, ()))


def in_batches_of(row_count: int, pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Yield the same rows in batches of one size, so that no sum depends on the pieces' sizes."""
    waiting: list[pa.Table] = []
    waiting_rows = 0
    for piece in pieces:
        waiting.append(piece)
        waiting_rows += len(piece)
        while waiting_rows >= row_count:
            joined = pa.concat_tables(waiting)
            yield joined.slice(0, row_count).combine_chunks()
            waiting = [joined.slice(row_count)]
            waiting_rows -= row_count
    if waiting_rows:
        yield pa.concat_tables(waiting).combine_chunks()
