"""Collecting a sample in one pass, in little more memory than it takes in the end."""

import numpy as np
import pyarrow as pa

from rareodds._core.rows import Rows
from rareodds._core.sampling import priority_level
from rareodds._features import frames
from rareodds._sampling.sieve import PROBE, Candidates, Sample, Sieve

# Each shedding copies the reservoir, so it waits for this share of new rows, and for this many.
_SLACK, _LEAST_NEW_ROWS = 0.4, 20_000


class Reservoir:
    """The best candidates so far. It sheds the rest as it fills."""

    def __init__(self, sieve: Sieve) -> None:
        self.sieve = sieve
        #: No row of a higher priority can still be kept.
        self.level = np.inf
        self._parts: list[tuple[Candidates, pa.Table]] = []
        self._new_rows = 0

    def add(self, candidates: Candidates, X: pa.Table) -> None:
        """Take in those of the candidates that can still be kept."""
        self._parts.append(self._admitted(candidates, X))
        self._new_rows += len(self._parts[-1][1])
        if self._new_rows > max(_SLACK * self.sieve.size, _LEAST_NEW_ROWS):
            self._shed()

    def sample(self) -> Sample:
        """Make the final choice, which empties the reservoir."""
        self._shed()
        each = [candidates for candidates, _ in self._parts]
        X = pa.concat_tables(X for _, X in self._parts)
        self._parts.clear()
        candidates = Candidates(
            index=np.concatenate([part.index for part in each]),
            rows=Rows.joined([part.rows for part in each]),
            numbers=np.concatenate([part.numbers for part in each], axis=1),
            hardness=np.concatenate([part.hardness for part in each]),
        )
        return self.sieve.sample(candidates, lambda chosen: frames.take(X, chosen))

    def _shed(self) -> None:
        priority = np.concatenate([self.sieve.priority(part) for part, _ in self._parts])
        self.level = priority_level(priority, self.sieve.kept + PROBE)
        self._new_rows = 0
        # One part at a time, so that the old and the new never stand whole side by side.
        for at, part in enumerate(self._parts):
            self._parts[at] = self._admitted(*part)

    def _admitted(self, rows: Candidates, X: pa.Table) -> tuple[Candidates, pa.Table]:
        admitted = self.sieve.admits(rows.rows.y, rows.numbers, rows.hardness, self.level)
        kept = np.flatnonzero(admitted)
        return (rows, X) if len(kept) == len(X) else (rows.take(kept), X.take(kept))
