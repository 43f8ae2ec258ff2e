"""Keeping the rows of the lowest priorities from a stream, in bounded memory."""

from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from rareodds._core.sampling import priority_cutoff
from rareodds._support.types import Bools, Floats, Ints


class PrioritizedRows(Protocol):
    """Some rows of a stream, in whatever form the reservoir's user holds them.

    The reservoir asks for the priorities each time, so they need not be stored.
    """

    def priority(self) -> Floats:
        """Return each row's priority. It is infinite for a row that competes for no place."""

    def always_kept(self) -> Bools:
        """Mark the rows that stay whatever their priority, such as the events."""

    def take(self, index: Ints) -> Self:
        """Return the rows at these ascending positions."""


Batch = TypeVar("Batch", bound=PrioritizedRows)


class PriorityReservoir(Generic[Batch]):
    """Holds the `capacity` rows of the lowest priorities, and those that are always kept.

    The rows that remain in the end don't depend on how the stream was divided into batches.
    Dropping rows copies the others, so it waits until more than `slack` new rows have come in.
    """

    def __init__(self, capacity: int, slack: float) -> None:
        self._capacity = capacity
        self._slack = slack
        self._batches: list[Batch] = []
        self._new_rows = 0
        #: Only a row of a lower priority can still win a place. It never rises.
        self.cutoff = np.inf

    def add(self, batch: Batch) -> None:
        """Take in those of the batch's rows that can still be kept."""
        kept = self._rows_to_keep(batch)
        self._batches.append(batch.take(kept))
        self._new_rows += len(kept)
        if self._new_rows > self._slack:
            self._drop_surplus()

    def kept(self) -> list[Batch]:
        """Return what is left of each batch, in the order in which they came.

        After this call, `cutoff` is the priority of the first row that missed a place, or
        infinite if none did.
        """
        self._drop_surplus()
        return list(self._batches)

    def clear(self) -> None:
        """Let go of the rows, so that their memory can be freed."""
        self._batches.clear()

    def _drop_surplus(self) -> None:
        """Lower the cutoff until `capacity` rows lie below it, and drop the rest."""
        # The row that set the last cutoff is gone, so that cutoff stands if no new row beat it.
        self.cutoff = min(self.cutoff, priority_cutoff(self._competing(), self._capacity))
        self._new_rows = 0
        # One batch at a time, so that the old rows and their copies are never all held at once.
        for position, batch in enumerate(self._batches):
            self._batches[position] = batch.take(self._rows_to_keep(batch))

    def _competing(self) -> Floats:
        """Return the priorities of all the rows that compete for a place."""
        below_cutoff = [np.empty(0)]
        for batch in self._batches:
            priority = batch.priority()
            below_cutoff.append(priority[priority < self.cutoff])
        return np.concatenate(below_cutoff)

    def _rows_to_keep(self, batch: Batch) -> Ints:
        return np.flatnonzero(batch.always_kept() | (batch.priority() < self.cutoff))
