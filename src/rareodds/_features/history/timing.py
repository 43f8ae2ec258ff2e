"""The time and the gap that a fit takes from the names of history's columns, if it has none.

Rows with a history happen in order, and shuffled folds would hold out rows from the middle of a
burst that the trees have seen. A history of labels also says how late those arrive.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from rareodds._core.time.moments import read_time
from rareodds._features import frames
from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.lengths import TICKS_PER_UNIT, Length
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.history import GAP_FROM_HISTORY, GAP_NOT_TAKEN, TIME_FROM_HISTORY

# A gap that nobody asked for may set aside this share of the rows' span of time. Rows that span
# less are likely a slice of an older table, whose labels are complete.
_MOST_SHARE_OF_SPAN = 0.5


@dataclass(frozen=True)
class TimeSpan:
    """The distance from the earliest time to the latest, and whether the times are dates."""

    length: float
    dated: bool


@dataclass(frozen=True, kw_only=True)
class Timing:
    """The time and the gap of a fit, whether the user gave them or history's columns did."""

    #: The column that becomes the fit's time. None if the user gave a time, or if there is none.
    time_column: str | None = None
    #: The gap by which the fit sets rows aside.
    gap: Any = None
    #: The gap that the model remembers for later rows, even if the fit could not afford it.
    remembered_gap: Any = None
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of(
        cls,
        columns: Collection[str],
        span_of: Callable[[str | None], TimeSpan],
        *,
        has_time: bool,
        gap: Any,
        as_of: Any,
        has_groups: bool,
        has_own_split: bool = False,
        tests: bool = False,
    ) -> "Timing":
        """Complete a fit's arguments from the names of its table's columns.

        `span_of` measures a column, or for None the time that the user gave. `has_own_split` says
        that the user chose the folds or the test rows, and `tests` that a study sets some aside.
        """
        definitions = HistoryDefinition.of_names(columns)
        lengths = [each.gap for each in definitions if each.gap is not None and each.gap.ticks]
        offers_gap = gap is None and bool(lengths)
        time_column = None
        if not has_time:
            needs_time = gap is not None or as_of is not None
            # Groups give way to a gap, since late labels would lower every probability.
            prefers_groups = has_groups and not offers_gap
            if needs_time or not (prefers_groups or has_own_split):
                times = (each.time for each in definitions if each.time in columns)
                time_column = next(times, None)

        span = span_of(time_column) if time_column or (has_time and offers_gap) else None
        if span is None or (time_column is not None and not span.length > 0):
            not_taken = [GAP_NOT_TAKEN.finding(gap=str(max(lengths)))] if offers_gap else []
            return cls(gap=gap, remembered_gap=gap, findings=tuple(not_taken))
        findings = [] if time_column is None else [TIME_FROM_HISTORY.finding(column=time_column)]
        remembered_gap = gap
        # The user's time may be in other units than the history's.
        lengths = [length for length in lengths if length.dated == span.dated]
        if gap is None and lengths:
            remembered_gap = str(max(lengths))
            suits_the_fit = _is_affordable(max(lengths), span, tests) and not has_own_split
            if suits_the_fit or as_of is not None:
                gap = remembered_gap
            entry = GAP_NOT_TAKEN if gap is None else GAP_FROM_HISTORY
            findings.append(entry.finding(gap=remembered_gap))
        return cls(
            time_column=time_column,
            gap=gap,
            remembered_gap=remembered_gap,
            findings=tuple(findings),
        )


def _is_affordable(gap: Length, span: TimeSpan, tests: bool) -> bool:
    # A study leaves a second gap out, before its test rows.
    gaps = 2 if tests else 1
    return gaps * gap.ticks / TICKS_PER_UNIT <= _MOST_SHARE_OF_SPAN * span.length


def is_splitter(cv: Any) -> bool:
    """Whether `cv` chooses the splits itself. A number of folds suits a time too."""
    return not (cv is None or isinstance(cv, Integral))


def timing_in_memory(
    X: Any,
    time: Any,
    gap: Any,
    as_of: Any,
    groups: Any,
    cv: Any,
    test: Any = None,
    *,
    tests: bool = False,
) -> tuple[Any, Timing]:
    """Return the times and the timing of a fit on X that has these arguments."""

    def times_in(column: str | None) -> Any:
        return time if column is None else frames.column_or_values(X, column)

    def span_of(column: str | None) -> TimeSpan:
        seconds, dated = read_time(times_in(column), frames.count_rows(X))
        return TimeSpan(float(np.ptp(seconds)) if len(seconds) else 0.0, dated)

    columns = frames.column_names(X) or []
    timing = Timing.of(
        columns,
        span_of,
        has_time=time is not None,
        gap=gap,
        as_of=as_of,
        has_groups=groups is not None,
        has_own_split=is_splitter(cv) or test is not None,
        tests=tests,
    )
    return times_in(timing.time_column), timing
