"""A backtest's periods, and the rows whose labels were known when each of them began."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.pending import Maturity
from rareodds._core.periods import UNITS, calendar, period_name
from rareodds._core.rows import Rows
from rareodds._core.time.moments import (
    SECONDS,
    TimeScale,
    format_moment,
    read_duration,
    read_moment,
)
from rareodds._features.history.definition import HistoryDefinition
from rareodds._models.fitting.diagnosis import ENOUGH_EVENTS
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.history import GAP_FROM_HISTORY
from rareodds._support.grammar import fill_in
from rareodds._support.types import Bools, Floats, Ints
from rareodds._workflows.backtest.outcomes import Outcome

# Each period costs a fit. More than five years of days is most likely a mistake in the unit.
_MOST_PERIODS = 2000
# By default the first model waits for `ENOUGH_EVENTS`. Where events are so scarce that these many
# periods have not brought them, it makes do with fewer.
_PERIODS_TO_WAIT = 6
_EVENTS_AFTER_WAITING = 30
# Its rows must also span this share of a period, so that a table which begins on a month's last
# day doesn't have that day for its first model.
_LEAST_SHARE_OF_PERIOD = 0.75
# And they must span so many gaps. The less time they span, the more a fit shortens the gap before
# its held-out rows, and the less those rows resemble the ones that the model will score.
_LEAST_GAPS = 2
# The seconds in each unit of the calendar. No month is shorter than February.
_SHORTEST = {
    "hour": SECONDS["h"],
    "day": SECONDS["d"],
    "week": SECONDS["w"],
    "month": 28 * SECONDS["d"],
}
# Every zone's hours and days begin at a full quarter of an hour.
_QUARTER_HOUR = 900
# So many quarters of an hour are more than any month and any zone's offset.
_QUARTERS_TO_SEARCH = 4096
# Periods of a given length are counted from a Monday, so that "2w" follows the calendar's weeks.
_FIRST_MONDAY = 4 * SECONDS["d"]


@dataclass(frozen=True)
class Stretch:
    """The time from `begin` up to `end`, which is not part of it."""

    begin: float
    end: float

    def holds(self, time: Floats) -> Bools:
        """Mark the times that lie in the stretch."""
        return (time >= self.begin) & (time < self.end)


@dataclass(frozen=True)
class TimeFacts:
    """What must be known of a table's times before its periods can be laid out."""

    outcome: Outcome
    scale: TimeScale
    #: The earliest and the latest time of any row, even of a pending one.
    first: float
    last: float
    #: The times of the events that are not pending and have a weight, in ascending order.
    event_times: Floats
    #: The count of each of those rows, which for labels is 1.
    event_counts: Floats
    #: None without a gap.
    maturity: Maturity | None

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        batches: Iterable[Rows],
        latest_pending: float,
        maturity: Maturity | None,
    ) -> "TimeFacts | None":
        """Go through the rows whose labels are known. Return None if there are none."""
        first, last = math.inf, latest_pending
        scale, times, counts = None, [], []
        for rows in batches:
            assert rows.time is not None
            scale = rows.scale
            first, last = min(first, float(rows.time.min())), max(last, float(rows.time.max()))
            is_event = rows.y & (rows.population_weight() > 0)
            times.append(rows.time[is_event])
            counts.append(rows.outcome[is_event])
        if scale is None:
            return None
        event_times, event_counts = np.concatenate(times), np.concatenate(counts)
        order = np.argsort(event_times)
        return cls(outcome, scale, first, last, event_times[order], event_counts[order], maturity)

    @property
    def gap(self) -> float:
        """The time that labels take to arrive."""
        return 0.0 if self.maturity is None else self.maturity.gap

    def known_before(self, moment: float) -> float:
        """Return the time before which the rows' labels were known at this moment."""
        if self.maturity is None:
            return moment
        then = replace(self.maturity, as_of=min(moment, self.maturity.as_of))
        return min(moment, math.nextafter(then.last_mature, math.inf))

    def events_in(self, stretch: Stretch) -> int:
        """Count the rows of a stretch that are events, however many each of them counted."""
        return len(self._event_counts_in(stretch))

    def total_count_in(self, stretch: Stretch) -> int:
        """Add up the counts of a stretch. For labels, that is `events_in`."""
        return int(self._event_counts_in(stretch).sum())

    def _event_counts_in(self, stretch: Stretch) -> Floats:
        first, last = np.searchsorted(self.event_times, [stretch.begin, stretch.end])
        return self.event_counts[first:last]


def with_gap_of_history(gap: Any, columns: Iterable[str]) -> tuple[Any, tuple[Finding, ...]]:
    """Return the user's gap, or else the history's together with a finding that says so.

    A fit on a short table may do without that gap. A backtest never does, since it would then train
    on labels that were not yet known.
    """
    definitions = HistoryDefinition.of_names(columns)
    gaps = [found.gap for found in definitions if found.gap is not None and found.gap.ticks]
    if gap is not None or not gaps:
        return gap, ()
    longest = str(max(gaps))
    return longest, (GAP_FROM_HISTORY.finding(gap=longest),)


def _unit_begins(moments: Floats, unit: str, time_zone: str | None) -> Floats:
    """Return when the hour, day, week or month began in which each of these moments lies."""
    numbers = calendar(moments, unit, time_zone)
    # A bisection on `calendar` itself agrees with it, whatever the zone's clocks have done.
    inside = moments // _QUARTER_HOUR
    step = _QUARTERS_TO_SEARCH // 2
    while step:
        is_same = calendar((inside - step) * _QUARTER_HOUR, unit, time_zone) == numbers
        inside = np.where(is_same, inside - step, inside)
        step //= 2
    return inside * _QUARTER_HOUR


def in_whole_units(stretch: Stretch, unit: str, time_zone: str | None, earliest: float) -> Stretch:
    """Move both ends back to where a unit begins, but begin no earlier than `earliest`."""
    begin, end = _unit_begins(np.array([stretch.begin, stretch.end]), unit, time_zone).tolist()
    if begin < earliest:
        within_next_unit = np.array([begin + 1.5 * _SHORTEST[unit]])
        begin = max(earliest, float(_unit_begins(within_next_unit, unit, time_zone)[0]))
    return Stretch(begin, max(begin, end))


@dataclass(frozen=True)
class _Division:
    """A way to divide time: into a unit of the calendar, or into stretches of one length."""

    scale: TimeScale
    unit: str | None
    #: For a unit, no period is much shorter than this.
    length: float
    #: Where periods of a length are counted from.
    origin: float

    @classmethod
    def of(cls, per: Any, scale: TimeScale, start: float | None) -> "_Division":
        if isinstance(per, str) and per in UNITS and scale.dated:
            return cls(scale, per, _SHORTEST[per], 0.0)
        if scale.dated:
            wanted = f"{', '.join(UNITS)} or a length such as 2w"
        else:
            wanted = "a number such as 7, because the time column holds numbers"
        origin = _FIRST_MONDAY if scale.dated else 0.0
        length = _read_length(per, scale, "per", wanted)
        return cls(scale, None, length, origin if start is None else start)

    def begins_after(self, moment: float, last: float) -> Floats:
        """Return when periods begin after this moment, as far as `last` or the limit allows."""
        count = min((last - moment) / self.length, 2 * _MOST_PERIODS)
        if self.unit is None:
            passed = math.floor((moment - self.origin) / self.length)
            begins = self.origin + self.length * (passed + np.arange(int(count) + 3))
            # Three times 0.1 is a little more than 0.3, which would put that time a period early.
            begins = np.array([float(f"{begin:.15g}") for begin in begins.tolist()])
        else:
            probes = moment + self.length / 2 * np.arange(2 * int(count) + 6)
            begins = np.unique(_unit_begins(probes, self.unit, self.scale.time_zone))
        return np.asarray(begins[(begins > moment) & (begins <= last)], float)

    def names(self, begins: Floats) -> list[str]:
        if self.unit is not None:
            numbers = calendar(begins, self.unit, self.scale.time_zone)
            return [period_name(number, self.unit) for number in numbers.tolist()]
        dated, zone = self.scale.dated, self.scale.time_zone
        return [f"from {format_moment(begin, dated, zone)}" for begin in begins.tolist()]


@dataclass(frozen=True)
class Schedule:
    """The periods that a backtest scores."""

    facts: TimeFacts
    #: When each period begins. It ends when the next begins, and the last ends after every row.
    begins: Floats
    names: list[str]
    #: The unit of the calendar that the periods are, or None if they have a given length.
    unit: str | None
    #: The length of a sliding window. It is infinite for an expanding one.
    window: float
    #: Whether the user chose the start.
    start_is_given: bool

    @classmethod
    def of(cls, facts: TimeFacts, per: Any, start: Any, window: Any) -> "Schedule":
        """Check the user's arguments, and lay out the periods."""
        scale = facts.scale
        length = math.inf
        if window is not None:
            wanted = "a length such as 90d or 12w" if scale.dated else "a number above 0"
            length = _read_length(window, scale, "window", wanted)
        if start is None:
            division = _Division.of(per, scale, None)
            first_begin = _default_start(facts, division, length)
        else:
            first_begin = read_moment(start, scale, "The start")
            _require_rows_on_both_sides(facts, first_begin)
            division = _Division.of(per, scale, first_begin)

        begins = np.append(first_begin, division.begins_after(first_begin, facts.last))
        if len(begins) > _MOST_PERIODS:
            raise InputError(
                f"There would be over {_MOST_PERIODS:,} periods, and each needs a fit.",
                "Give a longer per or a later start, and check the time column for stray values.",
                cli="Give a longer --per or a later --test-from, and check the time column for "
                "stray values.",
            )
        return cls(facts, begins, division.names(begins), division.unit, length, start is not None)

    def __len__(self) -> int:
        return len(self.begins)

    def period(self, index: int) -> Stretch:
        """Return the time that a period covers."""
        end = self.begins[index + 1] if index + 1 < len(self) else math.inf
        return Stretch(float(self.begins[index]), float(end))

    def period_of(self, time: Floats) -> Ints:
        """Return each time's period, or -1 before the start."""
        return np.searchsorted(self.begins, time, "right") - 1

    def training(self, index: int) -> Stretch:
        """Return the stretch whose rows train a period's model."""
        return _training(self.facts, float(self.begins[index]), self.window)


def _training(facts: TimeFacts, moment: float, window: float) -> Stretch:
    end = facts.known_before(moment)
    if window == math.inf:
        return Stretch(-math.inf, end)
    # The window is measured from the round moment, which `end` may pass by a rounding step.
    as_of = moment if facts.maturity is None else min(moment, facts.maturity.as_of)
    return Stretch(as_of - facts.gap - window, end)


def _default_start(facts: TimeFacts, division: _Division, window: float) -> float:
    """Return the first beginning of a period at which enough was known to fit a model.

    A share of the table would be simpler, but then a later row would move the start, and with it
    every prediction of the first model.
    """
    least_span = max(_LEAST_SHARE_OF_PERIOD * division.length, _LEAST_GAPS * facts.gap)
    # Once a sliding window is full, waiting brings no more events.
    longest_wait = min(_PERIODS_TO_WAIT * division.length, window)
    if len(facts.event_times) >= _EVENTS_AFTER_WAITING:
        # The search begins where it can first succeed, since a stray row may be centuries older.
        earliest = float(facts.event_times[_EVENTS_AFTER_WAITING - 1])
        for begin in division.begins_after(earliest, facts.last).tolist():
            training = _training(facts, begin, window)
            has_waited = training.end - facts.event_times[0] >= longest_wait
            needed = _EVENTS_AFTER_WAITING if has_waited else ENOUGH_EVENTS
            if facts.events_in(training) >= needed and training.end - facts.first >= least_span:
                return float(begin)
    raise _no_start_error(facts, window)


def _no_start_error(facts: TimeFacts, window: float) -> InputError:
    """Say why there is no default start, and name only the arguments that could bring one."""
    span = "a period and twice the gap" if facts.gap else "a period"
    events = fill_in(facts.outcome.events, count=ENOUGH_EVENTS)
    cause = (
        f"No period begins with enough known rows to fit a first model on. That takes about "
        f"{ENOUGH_EVENTS} {events}, in rows that span {span}. The whole table has "
        f"{len(facts.event_times):,} {events} whose {facts.outcome.labels} are known."
    )
    if len(facts.event_times) < _EVENTS_AFTER_WAITING:
        return InputError(cause, "Use a table with more events.")

    def fix(prefix: str, start: str) -> str:
        longer_window = f" or a longer {prefix}window" if window < math.inf else ""
        return f"Give a shorter {prefix}per{longer_window}, or choose the start with {start}."

    return InputError(cause, fix("", "start="), cli=fix("--", "--test-from"))


def _require_rows_on_both_sides(facts: TimeFacts, start: float) -> None:
    if facts.first < start <= facts.last:
        return
    written = format_moment(start, facts.scale.dated, facts.scale.time_zone)
    lack = "before it to learn from" if start <= facts.first else "from then on to score"
    raise InputError(
        f"The backtest is to start at {written}, but there is no row {lack}.",
        "Give another start, or none.",
        cli="Give another --test-from, or none.",
    )


def _read_length(value: Any, scale: TimeScale, name: str, wanted: str) -> float:
    try:
        length = read_duration(value, scale.dated)
    except InputError:
        length = 0.0
    if not 0 < length < math.inf:
        raise InputError(
            f"The backtest's {'period' if name == 'per' else name} can't be {value!r}.",
            f"Give {name} {wanted}.",
            cli=f"Give --{name} {wanted}.",
        )
    return length
