"""Arrow tables that are put aside in a temporary file, and read back in any order."""

import tempfile
import threading
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from rareodds._support.temporary import blaming_temporary_folder, temporary_folder

# Up to this size the tables stay in memory, so that small jobs need no temporary folder.
_BYTES_IN_MEMORY = 32 << 20


class Place(NamedTuple):
    """Where a table lies in a spool."""

    start: int
    size: int


class Spool:
    """A temporary file of tables, which any thread may read. Close it to free the space.

    Only its owner can open the file. It has no name, so it goes even if the process is killed.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(  # noqa: SIM115
            _BYTES_IN_MEMORY, dir=temporary_folder()
        )
        self._lock = threading.Lock()
        #: The bytes that have been written.
        self.size = 0

    @property
    def is_on_disk(self) -> bool:
        """Whether the tables have outgrown the memory that they may take."""
        return self.size > _BYTES_IN_MEMORY

    def write(self, table: pa.Table) -> Place:
        """Put a table aside, and return the place from which to read it."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        with self._lock, blaming_temporary_folder():
            self._file.seek(self.size)
            place = Place(self.size, self._file.write(sink.getvalue()))
            # A full disk must show now, and not when the table is read.
            self._file.flush()
            self.size += place.size
        return place

    def read(self, place: Place) -> pa.Table:
        """Return the table that was written at this place."""
        # Arrow's allocator reuses its memory, where Python's would ask the system each time.
        buffer = pa.allocate_buffer(place.size)
        with self._lock:
            self._file.seek(place.start)
            self._file.readinto(buffer)
        return pa.ipc.open_stream(buffer).read_all()

    def close(self) -> None:
        """Remove the file."""
        # After a full disk, closing tries once more to write what nobody will read.
        with suppress(OSError):
            self._file.close()
