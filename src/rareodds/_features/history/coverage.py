"""Noticing a past that was forgotten, is out of date, or holds the new rows again.

The columns are then right for the rows that were given, and wrong for what the user meant.
"""

from dataclasses import dataclass

from rareodds._features.history.definition import HistoryDefinition
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.history import PAST_ABSENT, PAST_IS_OLD, PAST_OVERLAPS
from rareodds._support.types import Ints

# Fewer rows than this are somebody's experiment, and not a day's work.
_LEAST_ROWS = 50
# A pause of so many times the past's mean step from row to row is no chance.
_STEPS_IN_PAUSE = 20


@dataclass(frozen=True)
class Extent:
    """How many rows there are, and the ticks of the first and the last."""

    rows: int = 0
    first: int = 0
    last: int = 0

    def including(self, ticks: Ints) -> "Extent":
        """Return the extent of these rows together with further ones."""
        if len(ticks) == 0:
            return self
        first, last = int(ticks.min()), int(ticks.max())
        if self.rows:
            first, last = min(first, self.first), max(last, self.last)
        return Extent(self.rows + len(ticks), first, last)


def findings_about_past(
    definition: HistoryDefinition, past: Extent, new: Extent, with_labels: bool
) -> list[Finding]:
    """Say if the rows' times show that some of the past is missing, or is there twice."""
    if not new.rows or not definition.windows:
        return []
    if not past.rows:
        needed = definition.windows[0]
        if with_labels and definition.gap is not None:
            needed = max(needed, definition.gap)
        is_short = new.rows >= _LEAST_ROWS and new.last - new.first < needed.ticks
        return [PAST_ABSENT.finding(length=needed.in_words)] if is_short else []

    if past.last >= new.last > new.first:
        return [PAST_OVERLAPS.finding()]
    # The shortest window may well be empty after a night or a weekend.
    window = definition.windows[len(definition.windows) // 2]
    mean_step = (past.last - past.first) / past.rows
    is_old = new.first - past.last > max(window.ticks, _STEPS_IN_PAUSE * mean_step)
    return [PAST_IS_OLD.finding(length=window.in_words)] if is_old else []
