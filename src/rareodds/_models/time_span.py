"""The stretch of time that some rows cover, as a model keeps it and a page shows it."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.time.moments import SECONDS, format_moment, seconds_of
from rareodds._core.time.zones import on_clock
from rareodds._support.disclosure import shown_span
from rareodds._support.results import Result
from rareodds._support.types import Bools

# In a span of so many days or more, the hours of its ends tell a reader nothing.
_DAYS_WITHOUT_HOURS = 3


@dataclass(frozen=True)
class TimeSpan(Result):
    """From when to when some rows lie. It gives no single row's time away.

    Attributes
    ----------
    first, last : str or float
        The times of the tenth row from each end, rounded. Dates are text, such as
        "2025-01-31 09:00:00", and other times are the user's own numbers.
    time_zone : str or None
        The zone whose clocks show those dates. None if they came with no zone.
    """

    first: str | float
    last: str | float
    time_zone: str | None = None

    def __post_init__(self) -> None:
        first, last = self._ends
        is_of_one_kind = isinstance(self.first, str) == isinstance(self.last, str)
        if not (is_of_one_kind and -np.inf < first <= last < np.inf):
            raise ValueError("a span of time has ends that are no times, or are out of order")

    @classmethod
    def of(cls, rows: Rows) -> "TimeSpan | None":
        """Return the span of the rows. None if they have no time, or are too few to show it."""
        ends = None if rows.time is None else shown_span(rows.time, rows.dated)
        if ends is None:
            return None
        if not rows.dated:
            return cls(*ends)
        try:
            first, last = sorted(on_clock(np.array(ends), rows.time_zone) // SECONDS["h"])
            texts = (format_moment(hour * SECONDS["h"], dated=True) for hour in (first, last))
            return cls(next(texts), next(texts), rows.time_zone)
        except (OverflowError, ValueError):
            # The dates lie beyond the years that a calendar can spell.
            return None

    @property
    def dated(self) -> bool:
        """Whether the times are dates."""
        return isinstance(self.first, str)

    @property
    def _ends(self) -> tuple[float, float]:
        first, last = (
            seconds_of(end) if isinstance(end, str) else end for end in (self.first, self.last)
        )
        return first, last

    def holds(self, rows: Rows) -> Bools:
        """Mark the rows that lie in the span. Their times must be of its kind."""
        assert rows.time is not None and rows.dated == self.dated
        # Times without a zone are on the local clock already.
        time = on_clock(rows.time, rows.time_zone and (self.time_zone or rows.time_zone))
        first, last = self._ends
        return np.asarray((time >= first) & (time <= last))

    def __str__(self) -> str:
        first, last = self._ends
        if self.dated and last - first >= _DAYS_WITHOUT_HOURS * SECONDS["d"]:
            first, last = (end - end % SECONDS["d"] for end in (first, last))
        texts = dict.fromkeys(format_moment(end, self.dated) for end in (first, last))
        return " to ".join(texts)
