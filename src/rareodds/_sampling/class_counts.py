"""The size of each class in a whole row source."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.splits import too_few_to_split
from rareodds._support.errors import TooFewRows
from rareodds._support.types import Floats

# The most events that the two pilots learn from together. More would only slow them down.
_MOST_PILOT_EVENTS = 5000
# They learn from this many negatives for each event.
_PILOT_NEGATIVES_PER_EVENT = 2
# With few events they still get this many negatives, which cost little.
_LEAST_PILOT_NEGATIVES = 5000
# Each side of a split needs a row of each class.
_LEAST_ROWS_PER_CLASS = 2


@dataclass(frozen=True)
class ClassCounts:
    """How many events and negatives a row source has. Rows of no weight are not counted."""

    positives: int
    negatives: int
    #: The share of the population's negatives that the source holds.
    keep_rate: float = 1.0
    #: The time of each event, if the rows have a time.
    event_times: Floats | None = None
    #: The population's sums of the counts and of the exposures, if the rows have them.
    counted_events: float | None = None
    exposure: float | None = None

    @classmethod
    def of(cls, batches: Iterable[Rows]) -> "ClassCounts":
        """Count the rows of all these batches."""
        positives = 0
        negatives = 0
        population_negatives = 0.0
        times_by_batch = []
        sums_by_batch = []
        for batch in batches:
            rows = batch if batch.weight is None else batch.take(batch.weight > 0)
            positives += rows.positives
            negatives += len(rows) - rows.positives
            population_negatives += float(np.where(rows.y, 0, 1 / rows.keep_rate).sum())
            if rows.time is not None:
                times_by_batch.append(rows.time[rows.y])
            if rows.count is not None:
                weight = rows.population_weight()
                sums_by_batch.append(
                    [(weight * rows.count).sum(), rows.times_exposure(weight).sum()]
                )
        keep_rate = negatives / population_negatives if negatives else 1.0
        event_times = np.concatenate(times_by_batch) if times_by_batch else None
        events, exposure = np.sum(sums_by_batch, axis=0).tolist() if sums_by_batch else (None, None)
        return cls(positives, negatives, keep_rate, event_times, events, exposure)

    @property
    def rows(self) -> int:
        """The number of rows of both classes together."""
        return self.positives + self.negatives

    def pilot_sizes(self) -> tuple[int, int]:
        """Return how many events and how many negatives the pilots should learn from."""
        events = min(self.positives, _MOST_PILOT_EVENTS)
        negatives = max(_PILOT_NEGATIVES_PER_EVENT * events, _LEAST_PILOT_NEGATIVES)
        return events, negatives

    def pilot_rates(self) -> tuple[float, float]:
        """Return the shares of the events and of the negatives that make up `pilot_sizes`."""
        events, negatives = self.pilot_sizes()
        return events / self.positives, min(1.0, negatives / self.negatives)

    @property
    def population_rows(self) -> float:
        """The number of rows before any upstream sampling."""
        return self.positives + self.negatives / self.keep_rate

    def refuse_too_few(self, *, needs_negatives: bool = True) -> None:
        """Refuse a source that can't give each side of a split the classes that it needs."""
        if needs_negatives and min(self.positives, self.negatives) < _LEAST_ROWS_PER_CLASS:
            raise too_few_to_split(self.positives, self.negatives, _LEAST_ROWS_PER_CLASS)
        if self.positives < _LEAST_ROWS_PER_CLASS:
            raise TooFewRows(
                f"Only {self.positives} row(s) have a count above 0, and each side of a split "
                "needs one.",
                "Add rows among which events were counted.",
            )
