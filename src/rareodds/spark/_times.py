"""A DataFrame's times: the calendar that they follow, and the rows whose labels are pending."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import and_
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from rareodds._core.label_counts import MAX_CLASSES, label_key
from rareodds._core.labels import Labels
from rareodds._core.pending import Maturity, PendingCounts
from rareodds._core.rows import Rows
from rareodds._core.time.compact_dates import layout_between, seconds_of_digits
from rareodds._core.time.moments import UTC, TimeScale
from rareodds._core.time.zones import zone_named
from rareodds._support.errors import InputError
from rareodds.spark._columns import SQL, column

#: The names of Spark's types for dates start with one of these.
DATE_TYPES = ("timestamp", "date")


def read_time_column(df: DataFrame, name: str) -> tuple[Column, str]:
    """Return the times as numbers or as seconds since 1970, and the type that they count as."""
    cells = column(df, name)
    type_name = df.schema[name].dataType.typeName()
    if type_name.startswith(DATE_TYPES):
        return F.expr(SQL.seconds(SQL.name(name))), type_name
    numbers = cells.cast("double")
    # A float of 32 bits can't hold eight digits.
    seconds = None if type_name == "float" else _seconds_of_compact_dates(df, numbers)
    return (numbers, type_name) if seconds is None else (seconds, "timestamp_ntz")


def _seconds_of_compact_dates(df: DataFrame, numbers: Column) -> Column | None:
    """Do as `compact_dates` for the whole column. That takes a job, or two if it may hold dates."""
    known = F.when(~F.isnan(numbers), numbers)
    least, most = df.agg(F.min(known), F.max(known)).collect()[0]
    layout = None if least is None else layout_between(least, most)
    if layout is None:
        return None
    seconds: Column
    seconds, margins = seconds_of_digits(known, layout, F.floor)
    is_date = reduce(and_, (margin >= 0 for margin in margins))
    return seconds if df.where(~is_date).isEmpty() else None


@dataclass(frozen=True)
class YoungRows:
    """The rows that the gap sets aside, counted before it is known which label is the event."""

    #: Each line has a label, whether its rows are later than `as_of`, and their number. It is None
    #: if there is no gap.
    lines: list[tuple[Any, bool, int]] | None

    def counts(self, labels: Labels | None) -> PendingCounts | None:
        """Sum the lines up. Until the `labels` are known, no row counts as an event."""
        if self.lines is None:
            return None
        total = PendingCounts()
        for label, is_after_as_of, rows in self.lines:
            if label_key(label) is None:
                kind = "unlabelled"
            else:
                is_event = labels is not None and labels.is_event(label_key(label))
                kind = "events" if is_event else "negatives"
            after_as_of = rows if is_after_as_of else 0
            total += PendingCounts(rows=rows, after_as_of=after_as_of, **{kind: rows})
        return total


@dataclass(frozen=True)
class FrameTimes:
    """What is known of the times of all rows."""

    #: The times as numbers, which for dates are seconds since 1970. None if the rows have none.
    time: Column | None
    scale: TimeScale
    #: None if there is no gap.
    maturity: Maturity | None

    @classmethod
    def of(
        cls,
        df: DataFrame,
        time: Column | None,
        type_name: str,
        gap: Any,
        as_of: Any,
        time_zone: str | None,
    ) -> "FrameTimes":
        """Read the user's arguments. A gap without `as_of` takes a job, to find the latest time."""
        dated = type_name.startswith(DATE_TYPES)
        if time_zone is not None and not dated:
            raise InputError(
                "A time zone is given, but no column of dates.", "Name one in time, or drop it."
            )
        zone_named(time_zone or UTC)
        # Only this type holds moments. The others are on the local clock already.
        scale = TimeScale(dated, time_zone if type_name == "timestamp" else None)
        if gap is None or time is None:
            return cls(time, scale, None)
        latest = None
        if as_of is None:
            latest = df.agg(F.max(F.when(~F.isnan(time), time))).collect()[0][0]
        maturity = Maturity.of(gap, as_of, scale, float("inf") if latest is None else latest)
        return cls(time, scale, maturity)

    def mature(self, df: DataFrame) -> DataFrame:
        """Leave out the pending rows. A row that has no time stays, so that it is refused."""
        if self.maturity is None or self.time is None:
            return df
        return df.where(self.time.isNull() | (self.time <= self.maturity.last_mature))

    def count_young_rows(self, df: DataFrame, label: Column) -> YoungRows:
        """Count the rows that `mature` leaves out. With a gap, that takes a job."""
        if self.maturity is None or self.time is None:
            return YoungRows(None)
        young = df.where(self.time > self.maturity.last_mature)
        counted = young.groupBy(label, self.time > self.maturity.as_of).count().limit(MAX_CLASSES)
        return YoungRows([(line[0], line[1], line[2]) for line in counted.collect()])

    def described(self, rows: Rows) -> Rows:
        """Give collected rows their calendar, and the time at which the gap has cut them off."""
        cut_at = None if self.maturity is None else self.maturity.last_mature
        return replace(rows, time_zone=self.scale.time_zone, cut_at=cut_at)
