"""Setting aside the rows whose labels may still change, because they are younger than the gap.

A young row that is no event may yet become one. A young event is certain, but keeping it while
its negatives are dropped would raise the base rate. So a row is set aside by its time alone.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rareodds._core import checks
from rareodds._core.label_counts import label_key
from rareodds._core.labels import Labels
from rareodds._core.rows import Rows, read_rows
from rareodds._core.time.moments import (
    TimeScale,
    format_moment,
    gap_text,
    moment_text,
    read_duration,
    read_moment,
    read_time_and_scale,
)
from rareodds._support.errors import InputError, TooFewRows, counted, display_name
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.roles import PENDING_ROWS
from rareodds._support.results import Result
from rareodds._support.types import Bools, Floats, Ints

# `as_of - gap` is rounded, which must not make a label of exactly that age pending. So many steps
# between floats are less than a microsecond, for dates of this century.
_ROUNDING_STEPS = 2
# What a message calls `as_of`, in words that suit Python and the command line.
_AS_OF = "The time at which the outcomes were read"


@dataclass(frozen=True, kw_only=True)
class PendingCounts(Result):
    """The rows that were set aside, because their labels may still change."""

    rows: int = 0
    #: So many of them are events already, are no events so far, and have no label.
    events: int = 0
    negatives: int = 0
    unlabelled: int = 0
    #: So many of them are later than `as_of`.
    after_as_of: int = 0

    def __add__(self, other: "PendingCounts") -> "PendingCounts":
        names = [field.name for field in fields(self)]
        return PendingCounts(**{name: getattr(self, name) + getattr(other, name) for name in names})


@dataclass(frozen=True)
class Maturity:
    """Which rows are mature: those that were at least a gap old when the labels were read."""

    #: These two are on the scale of the rows' times.
    gap: float
    as_of: float
    scale: TimeScale
    #: The gap as the user wrote it.
    gap_text: str
    #: Whether the user said when the labels were read. If not, `as_of` is the latest time.
    as_of_is_given: bool

    @classmethod
    def of(cls, gap: Any, as_of: Any, scale: TimeScale, latest: float) -> "Maturity":
        """Read a user's gap and `as_of`. If that is None, it is `latest`, the latest row's time."""
        length = read_duration(gap, scale.dated)
        moment = latest if as_of is None else read_moment(as_of, scale, _AS_OF)
        return cls(length, moment, scale, gap_text(gap) or "0", as_of is not None)

    @property
    def last_mature(self) -> float:
        """The latest time that a mature row can have."""
        return _last_mature(self.as_of, self.gap)

    def as_arguments(self) -> dict[str, str]:
        """Return the `gap` and the `as_of` under which a Python function finds the same rows."""
        return {"gap": self.gap_text, "as_of": moment_text(self.as_of, self.scale)}

    def is_pending(self, time: Floats) -> Bools:
        """Mark the rows to set aside. A time of NaN is not among them."""
        return time > self.last_mature

    def count(self, time: Floats, is_event: Bools, is_unlabelled: Bools) -> PendingCounts:
        """Count those of these rows that are set aside."""
        pending = self.is_pending(time)
        rows = int(np.count_nonzero(pending))
        events = int(np.count_nonzero(pending & is_event))
        unlabelled = int(np.count_nonzero(pending & is_unlabelled))
        return PendingCounts(
            rows=rows,
            events=events,
            negatives=rows - events - unlabelled,
            unlabelled=unlabelled,
            after_as_of=int(np.count_nonzero(pending & (time > self.as_of))),
        )

    def findings(self, counts: PendingCounts) -> tuple[Finding, ...]:
        """Return the finding that reports the rows which were set aside, if there are any."""
        if not counts.rows:
            return ()
        later = ""
        if counts.after_as_of:
            later = f" {counts.after_as_of:,} of the rows are later than that time."
        finding = PENDING_ROWS.finding(
            rows=counted(counts.rows, "row"),
            events=counted(counts.events, "event"),
            negatives=counts.negatives,
            unlabelled=counts.unlabelled,
            gap=self.gap_text,
            as_of=self._as_of_in_words(),
            later=later,
            last_mature=self._written(self.as_of - self.gap),
        )
        return (finding,)

    def too_few_error(self, cause: str, pending_rows: int) -> InputError:
        """Describe a lack of rows, which `cause` states, after so many were set aside."""
        fix = (
            "If the outcomes were read later, say when in {as_of}. Otherwise give a shorter "
            "{gap}, or rows that go further back."
        )
        return InputError(
            f"{cause} {pending_rows:,} row(s) after {self._written(self.as_of - self.gap)} are "
            f"set aside, because they were younger than the gap of {self.gap_text} at "
            f"{self._as_of_in_words()}.",
            fix.format(as_of="as_of", gap="gap"),
            cli=fix.format(as_of="--as-of", gap="--gap"),
        )

    def require_both_classes(self, events: int, negatives: int, pending_rows: int) -> None:
        """Refuse mature rows that lack a class, if any rows were set aside."""
        if not pending_rows or (events and negatives):
            return
        absent = "negative" if events else "event" if negatives else "row"
        raise self.too_few_error(f"No {absent} is left.", pending_rows)

    def _as_of_in_words(self) -> str:
        # The latest time is one row's value, which a page must not show.
        return self._written(self.as_of) if self.as_of_is_given else "the latest row's time"

    def _written(self, moment: float) -> str:
        return format_moment(moment, self.scale.dated, self.scale.time_zone)


@contextmanager
def explaining_too_few(maturity: Maturity | None, pending: PendingCounts | None) -> Iterator[None]:
    """Name the gap and `as_of` in any complaint about too few rows, if some were set aside."""
    try:
        yield
    except TooFewRows as error:
        if maturity is None or pending is None or not pending.rows:
            raise
        raise maturity.too_few_error(error.cause, pending.rows) from None


def is_known_at(time: Floats, moment: float, gap: float) -> Bools:
    """Mark the rows whose labels are known at this moment, because they are at least a gap old."""
    return time <= _last_mature(moment, gap)


def _last_mature(moment: float, gap: float) -> float:
    rounding = _ROUNDING_STEPS * float(np.spacing(max(abs(moment), gap)))
    return moment - gap + rounding


def check_gap_arguments(gap: Any, as_of: Any, has_time: bool) -> None:
    """Refuse a gap without a time, and `as_of` without both."""
    if as_of is not None and (gap is None or not has_time):
        needed = [
            name for name, given in (("time", has_time), ("gap", gap is not None)) if not given
        ]
        raise InputError(
            f"{_AS_OF} is given, but no {' and no '.join(needed)}, "
            "so the pending rows can't be told.",
            f"Give {' and '.join(needed)} too, or drop as_of.",
            cli=f"Add {' and '.join(f'--{name}' for name in needed)}, or drop --as-of.",
        )
    if gap is not None and not has_time:
        raise InputError(
            "A gap is given, but no time to measure it in.",
            "Pass time=, or drop gap.",
            cli="Add --time COL, or drop --gap.",
        )


@dataclass(frozen=True)
class MatureRows:
    """The mature ones among some rows in memory. Without a gap, those are all."""

    rows: Rows
    labels: Labels
    #: The number of rows that were given, and where among them the mature ones are.
    given_rows: int
    positions: Ints
    #: These two are None without a gap.
    maturity: Maturity | None = None
    pending: PendingCounts | None = None
    #: Reports any mature rows that were set aside too, because they had no exposure.
    others_set_aside: tuple[Finding, ...] = ()

    @property
    def are_all(self) -> bool:
        """Whether no row was set aside."""
        return len(self.positions) == self.given_rows

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings that count the rows which were set aside, if there are any."""
        if self.maturity is None or self.pending is None:
            return self.others_set_aside
        return (*self.maturity.findings(self.pending), *self.others_set_aside)

    def take(self, values: Any, argument: str) -> Any:
        """Keep the mature rows of an argument. None, one number and a column's name stay."""
        if self.are_all:
            return values
        return _take(values, self.positions, self.given_rows, argument)

    def explaining_too_few(self) -> AbstractContextManager[None]:
        """Name the gap and `as_of` in any complaint about too few rows, if some were set aside."""
        return explaining_too_few(self.maturity, self.pending)

    @contextmanager
    def in_messages(self) -> Iterator[None]:
        """Do the same, and also have errors number the mature rows as the user does."""
        if self.are_all:
            yield
            return
        with checks.rows_at(self.positions), self.explaining_too_few():
            yield


def read_mature_rows(
    y: Any,
    *,
    gap: Any = None,
    as_of: Any = None,
    time: Any = None,
    read: Callable[..., tuple[Rows, Labels]] = read_rows,
    check_labels: Callable[[Any], Any] = lambda y: y,
    **per_row: Any,
) -> MatureRows:
    """Call `read` for the mature rows. Of the others, only the time must be valid.

    `per_row` are its arguments, of which a single value such as `pos_label` holds for all rows.
    `check_labels` is a further check of the mature rows' labels, which returns them.
    """
    check_gap_arguments(gap, as_of, has_time=time is not None)
    if gap is None or y is None:
        rows, labels = read(check_labels(y), time=time, **per_row)
        return MatureRows(rows, labels, len(rows), np.arange(len(rows)))

    given_rows = len(y)
    times, scale = read_time_and_scale(time, given_rows)
    maturity = Maturity.of(gap, as_of, scale, latest=float(times.max(initial=-np.inf)))
    is_pending = maturity.is_pending(times)
    positions = np.flatnonzero(~is_pending)
    pending_rows = given_rows - len(positions)
    if pending_rows and not len(positions):
        raise maturity.too_few_error("No row is left.", pending_rows)

    mature = {name: _take(values, positions, given_rows, name) for name, values in per_row.items()}
    with checks.rows_at(positions), explaining_too_few(maturity, PendingCounts(rows=pending_rows)):
        mature_y = check_labels(_take(y, positions, given_rows, "y"))
        rows, labels = read(mature_y, **mature)
    rows = replace(rows.at_times(times[positions], scale), cut_at=maturity.last_mature)

    pending_labels = _take(y, np.flatnonzero(is_pending), given_rows, "y")
    rows_by_key = _rows_by_label(pending_labels)
    events = sum(count for key, count in rows_by_key.items() if labels.is_event(key))
    pending = PendingCounts(
        rows=pending_rows,
        events=events,
        negatives=pending_rows - events - rows_by_key[None],
        unlabelled=rows_by_key[None],
        after_as_of=int(np.count_nonzero(times > maturity.as_of)),
    )
    return MatureRows(rows, labels, given_rows, positions, maturity, pending)


def _rows_by_label(y: Any) -> Counter[Any]:
    """Count the rows of each label, under its `label_key`."""
    values = np.array(y, object) if isinstance(y, list) else checks.as_array(y)
    is_missing = checks.is_missing(values.ravel())
    rows_by_key: Counter[Any] = Counter({None: int(np.count_nonzero(is_missing))})
    for value, rows in Counter(values.ravel()[~is_missing].tolist()).items():
        rows_by_key[label_key(value)] += rows
    return rows_by_key


def _take(values: Any, positions: Ints, given_rows: int, argument: str) -> Any:
    """Select rows of a per-row argument. A series stays one, and so keeps its name and its zone."""
    if np.isscalar(values) or not hasattr(values, "__len__") or getattr(values, "ndim", None) == 0:
        return values
    if len(values) != given_rows:
        checks.one_per_row(np.empty(len(values)), given_rows, display_name(values, argument))
    if isinstance(values, list | tuple):
        # As an array, a None among the others would change the type of them all.
        return [values[position] for position in positions.tolist()]
    series = nw.from_native(values, pass_through=True, allow_series=True)
    if isinstance(series, nw.Series):
        return series[positions] if series is values else series[positions].to_native()
    return checks.as_array(values)[positions]
