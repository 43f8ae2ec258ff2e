"""The size of each class in a whole source."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.splits import too_few_to_split
from rareodds._core.types import Floats

# The positives that both pilots learn from together, at most. More would only slow them down.
_PILOT_POSITIVES = 5000
# The negatives that they learn from, at least.
_PILOT_NEGATIVES = 5000


@dataclass(frozen=True)
class Census:
    """Counts of the rows that have weight."""

    positives: int
    negatives: int
    #: The share of the population's negatives that the source holds.
    keep_rate: float = 1.0
    event_times: Floats | None = None

    @classmethod
    def of(cls, batches: Iterable[Rows]) -> "Census":
        """Count."""
        positives, negatives, population, times = 0, 0, 0.0, []
        for batch in batches:
            rows = batch if batch.weight is None else batch.take(batch.weight > 0)
            positives += rows.positives
            negatives += len(rows) - rows.positives
            population += float(np.where(rows.y, 0, 1 / rows.keep_rate).sum())
            if rows.time is not None:
                times.append(rows.time[rows.y])
        keep_rate = negatives / population if negatives else 1.0
        return cls(positives, negatives, keep_rate, np.concatenate(times) if times else None)

    @property
    def rows(self) -> int:
        """Both classes together."""
        return self.positives + self.negatives

    def pilot_sizes(self) -> tuple[int, int]:
        """How many positives and negatives the pilots want."""
        positives = min(self.positives, _PILOT_POSITIVES)
        return positives, max(2 * positives, _PILOT_NEGATIVES)

    def pilot_rates(self) -> tuple[float, float]:
        """The same, as shares of each class."""
        positives, negatives = self.pilot_sizes()
        return positives / self.positives, min(1.0, negatives / self.negatives)

    def refuse_too_few(self) -> None:
        """Refuse a source that can't give both classes to each side of a split."""
        if min(self.positives, self.negatives) < 2:
            raise too_few_to_split(self.positives, self.negatives, 2)
