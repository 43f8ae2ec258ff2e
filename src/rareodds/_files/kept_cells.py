"""The cells of a text file, which are parsed once and kept for all later passes."""

import shutil
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import pyarrow as pa

from rareodds._files.cells.conversion import single_array
from rareodds._files.formats.reader import Batches, FormatReader
from rareodds._files.spool import Place, Spool
from rareodds._support.progress import Observer
from rareodds._support.temporary import TemporaryFolderError, temporary_folder
from rareodds._support.threads import prefetched


class _KeptBatch(NamedTuple):
    start: int
    #: Each column is kept by itself, so that a pass reads only those that it needs.
    columns: list[Place]
    share_done: float


class KeptCells:
    """Keeps all of a reader's batches in a spool, if the temporary folder has room for them."""

    def __init__(self, reader: FormatReader, spool: Spool) -> None:
        self._reader = reader
        self._spool = spool
        self._batches: list[_KeptBatch] = []
        self._has_begun = False
        #: Whether every batch has been kept.
        self.is_complete = False

    def read(self, columns: Sequence[int]) -> Batches:
        """Yield these columns as the reader gave them."""
        for start, places, share_done in self._batches:
            yield start, [self._restored(places[index]) for index in columns], share_done

    def parse(self, observer: Observer) -> None:
        """Have the reader go through the whole file. A second call does nothing."""
        if self._has_begun:
            return
        self._has_begun = True
        reader = self._reader
        all_columns = range(len(reader.header))
        for start, arrays, share_done in prefetched(reader.read(all_columns, repeat(True))):
            places = self._put_aside(arrays)
            if places is None:
                self._spool.close()
                observer.note(
                    f"the temporary folder {temporary_folder()} is missing or has too little room "
                    f"for the cells of {reader.display_name}, so each pass parses them again. To "
                    "save that time, name a larger folder in TMPDIR"
                )
                return
            self._batches.append(_KeptBatch(start, places, share_done))
            observer.rows(start + len(arrays[0]), share_done)
        self.is_complete = True

    def _put_aside(self, arrays: list[pa.Array]) -> list[Place] | None:
        """Return the places of a batch's columns, or None if there is no room for them."""
        try:
            places = [self._spool.write(pa.table({"cells": _narrowed(cells)})) for cells in arrays]
        except TemporaryFolderError:
            return None
        return None if self._takes_too_much_room() else places

    def _takes_too_much_room(self) -> bool:
        """Whether the cells take more than they leave for the output and for other programs."""
        if not self._spool.is_on_disk:
            return False
        return self._spool.size > shutil.disk_usage(temporary_folder()).free

    def _restored(self, place: Place) -> pa.Array:
        cells = single_array(self._spool.read(place).column(0))
        return _with_indices(cells, pa.int32()) if pa.types.is_dictionary(cells.type) else cells


def _narrowed(cells: pa.Array) -> pa.Array:
    """Give a dictionary of few values indices of one byte, which take a quarter of the room."""
    is_small_dictionary = pa.types.is_dictionary(cells.type) and len(cells.dictionary) < 2**7
    return _with_indices(cells, pa.int8()) if is_small_dictionary else cells


def _with_indices(cells: pa.DictionaryArray, index_type: pa.DataType) -> pa.DictionaryArray:
    indices = cells.indices.cast(index_type, safe=False)
    return pa.DictionaryArray.from_arrays(indices, cells.dictionary, safe=False)
