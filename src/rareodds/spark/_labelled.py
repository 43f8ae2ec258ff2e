"""A DataFrame's target, weights, keep rates, groups and times, checked on the cluster."""

from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from rareodds._core.label_counts import MAX_CLASSES, LabelCounts, label_key
from rareodds._core.labels import COUNT_LABELS, Labels, labels_as_spelled, too_many_classes
from rareodds._core.pending import PendingCounts, check_gap_arguments, explaining_too_few
from rareodds._core.rate_spec import KEEP_RATE, RateSpec
from rareodds._core.rows import Rows, describe_rows
from rareodds._export.sql.rate_expression import rate_expression
from rareodds._features.history.timing import TimeSpan, Timing, is_splitter
from rareodds._sampling.class_counts import ClassCounts
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds.spark._columns import (
    COUNT,
    ENCODING_FOLD,
    EXPOSURE,
    GROUP,
    RATE,
    SQL,
    TIME,
    WEIGHT,
    Y,
    column,
    read_rate,
)
from rareodds.spark._count_target import CountTarget, as_numbers
from rareodds.spark._times import FrameTimes, read_time_column


def find_event(
    df: DataFrame, target: str, pos_label: Any, sampled: bool
) -> tuple[Labels, ClassCounts, Column]:
    """The labels, the size of each class, and the condition that marks an event."""
    cells, name = column(df, target), f"Column {target!r}"
    counted = df.groupBy(cells).count().limit(MAX_CLASSES + 1).collect()
    if len(counted) > MAX_CLASSES:
        raise too_many_classes(name)
    counts = LabelCounts()
    # Sorted, so that equally common spellings give the same classes on any partitioning.
    for value, rows in sorted(counted, key=str):
        counts.add(value, rows)
    if counts.unlabelled:
        raise InputError(
            f"{name} has {counts.unlabelled:,} empty label(s): null, NaN, blank, NA or ?.",
            "Filter those rows out first.",
        )
    labels = labels_as_spelled(counts, None, name, pos_label, sampled)
    events = counts.spellings[label_key(labels.positive)]
    negatives = sum(rows for _, rows in counted) - events.total()
    return labels, ClassCounts(events.total(), negatives), cells.isin(*events)


@dataclass(frozen=True)
class FrameRoles:
    """The columns that describe rows, by name."""

    target: str
    pos_label: Any = None
    sample_weight: str | None = None
    keep_rate: float | str | None = None
    groups: str | None = None
    time: str | None = None
    gap: Any = None
    as_of: Any = None
    time_zone: str | None = None
    #: A column, or one number for all rows. It makes the target a count.
    exposure: str | float | None = None


@dataclass(frozen=True)
class LabelledFrame:
    """A DataFrame whose roles have been checked, and copied into the working columns."""

    frame: DataFrame
    labels: Labels
    class_counts: ClassCounts
    #: The user's columns that have a role, and so are no features.
    role_columns: set[str]
    times: FrameTimes
    #: The rows that the gap set aside, which `frame` lacks. None if there is no gap.
    pending: PendingCounts | None
    #: Reports any mature rows that were set aside too, because they had no exposure.
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of(cls, df: DataFrame, roles: FrameRoles, identifier: str | None = None) -> "LabelledFrame":
        """Check the roles, and count the rows. A message may name a row by its `identifier`."""
        rate = None if roles.keep_rate is None else read_rate(df, roles.keep_rate, "keep_rate")
        # A column that only names the segments of a keep rate stays a feature.
        rate_column = rate.column if rate is not None and not rate.segments else None
        names = (roles.target, roles.sample_weight, roles.groups, roles.time, rate_column)
        role_columns = {name for name in (*names, roles.exposure) if isinstance(name, str)}
        if KEEP_RATE in df.columns and KEEP_RATE not in role_columns:
            raise InputError(
                f"The DataFrame has a column {KEEP_RATE!r}, so its rows look sampled.",
                f"Pass keep_rate={KEEP_RATE!r} to get the population's figures, or drop the "
                "column.",
            )
        times = _read_times(df, roles)
        if roles.exposure is None:
            target = _with_labels(df, roles, times)
        else:
            target = _with_counts(df, roles, times, identifier)
        frame, counts = target.frame, target.class_counts
        if added := _working_columns(df, roles, rate, times):
            frame, counts = _check_and_count(frame.withColumns(added), roles)
        return cls(
            frame, target.labels, counts, role_columns, times, target.pending, target.findings
        )

    @property
    def working_columns(self) -> list[str]:
        """The names of the working columns that the frame has."""
        names = (Y, WEIGHT, RATE, GROUP, TIME, COUNT, EXPOSURE)
        return [name for name in names if name in self.frame.columns]


@dataclass(frozen=True)
class _Target:
    """The mature rows with the working columns of their outcome, and what reading that showed."""

    frame: DataFrame
    labels: Labels
    class_counts: ClassCounts
    pending: PendingCounts | None
    findings: tuple[Finding, ...] = ()


def _with_labels(df: DataFrame, roles: FrameRoles, times: FrameTimes) -> _Target:
    young_rows = times.count_young_rows(df, column(df, roles.target))
    df = times.mature(df)
    is_sampled = roles.keep_rate is not None
    with explaining_too_few(times.maturity, young_rows.counts(labels=None)):
        labels, counts, is_event = find_event(df, roles.target, roles.pos_label, is_sampled)
    return _Target(df.withColumn(Y, is_event), labels, counts, young_rows.counts(labels))


def _with_counts(
    df: DataFrame, roles: FrameRoles, times: FrameTimes, identifier: str | None
) -> _Target:
    assert roles.exposure is not None
    other_roles = {"sample_weight": roles.sample_weight, "keep_rate": roles.keep_rate}
    for argument, value in other_roles.items():
        if isinstance(value, str) and value == roles.exposure:
            raise InputError(
                f"Column {value!r} is both the exposure and {argument}, so it would count twice.",
                "Give it one of those roles.",
            )
    young_rows = times.count_young_rows(df, F.signum(as_numbers(df, roles.target)))
    pending = young_rows.counts(COUNT_LABELS)
    with explaining_too_few(times.maturity, pending):
        target = CountTarget.of(times.mature(df), roles.target, roles.exposure, identifier)
    return _Target(target.exposed_rows, COUNT_LABELS, target.class_counts, pending, target.findings)


def with_timing_of_history(df: DataFrame, roles: FrameRoles, cv: Any) -> tuple[FrameRoles, Timing]:
    """Take the time and the gap from any history's columns, where no argument gives them."""

    def span_of(name: str | None) -> TimeSpan:
        times = _read_times(df, FrameRoles(roles.target, time=name or roles.time))
        assert times.time is not None
        known = F.when(~F.isnan(times.time), times.time)
        length = df.agg(F.max(known) - F.min(known)).collect()[0][0]
        return TimeSpan(length or 0.0, times.scale.dated)

    timing = Timing.of(
        df.columns,
        span_of,
        has_time=roles.time is not None,
        gap=roles.gap,
        as_of=roles.as_of,
        has_groups=roles.groups is not None,
        has_own_split=is_splitter(cv),
    )
    return replace(roles, time=timing.time_column or roles.time, gap=timing.gap), timing


def _read_times(df: DataFrame, roles: FrameRoles) -> FrameTimes:
    check_gap_arguments(roles.gap, roles.as_of, has_time=roles.time is not None)
    time, type_name = (None, "") if roles.time is None else read_time_column(df, roles.time)
    return FrameTimes.of(df, time, type_name, roles.gap, roles.as_of, roles.time_zone)


def _working_columns(
    df: DataFrame, roles: FrameRoles, rate: RateSpec | None, times: FrameTimes
) -> dict[str, Column]:
    """The expression of the working column for each role that is given, besides the target."""
    added = {}
    if rate is not None:
        added[RATE] = F.when(F.col(Y), 1.0).otherwise(F.expr(rate_expression(SQL, rate, Y)))
    if roles.sample_weight is not None:
        added[WEIGHT] = column(df, roles.sample_weight).cast("double")
    if roles.groups is not None:
        group = column(df, roles.groups)
        added[GROUP] = F.when(group.isNotNull(), F.xxhash64(group))
    if times.time is not None:
        added[TIME] = F.timestamp_seconds(times.time) if times.scale.dated else times.time
    return added


def _check_and_count(frame: DataFrame, roles: FrameRoles) -> tuple[DataFrame, ClassCounts]:
    """Refuse bad weights, groups and times, and keep and count the rows that have weight.

    It all takes one job on the cluster.
    """
    users_names = {WEIGHT: roles.sample_weight, GROUP: roles.groups, TIME: roles.time}
    is_valid = {name: F.col(name).isNotNull() for name in users_names if name in frame.columns}
    has_weight = F.lit(True)
    if WEIGHT in is_valid:
        is_valid[WEIGHT] &= (F.col(WEIGHT) >= 0) & (F.col(WEIGHT) < float("inf"))
        has_weight = F.col(WEIGHT) > 0
    stands_for = 1 / F.col(RATE) if RATE in frame.columns else F.lit(1.0)
    is_negative = has_weight & ~F.col(Y)
    weight = F.when(F.col(Y), 1.0).otherwise(stands_for)
    if WEIGHT in is_valid:
        weight *= F.col(WEIGHT)
    has_counts = roles.exposure is not None
    totals = frame.agg(
        F.count_if(has_weight & F.col(Y)),
        F.count_if(is_negative),
        F.sum(F.when(is_negative, stands_for)),
        *(F.sum(weight * F.col(name)) if has_counts else F.lit(None) for name in (COUNT, EXPOSURE)),
        *(F.count_if(~condition) for condition in is_valid.values()),
    )
    positives, negatives, negatives_in_population, events, exposure, *invalid_counts = (
        totals.collect()[0]
    )

    for name, invalid in zip(is_valid, invalid_counts, strict=True):
        if invalid:
            needed = "a finite number of 0 or more" if name == WEIGHT else "a value"
            raise InputError(
                f"Column {users_names[name]!r} needs {needed} in every row, but {invalid:,} row(s) "
                "lack one.",
                "Mend those rows, or filter them out first.",
            )
    keep_rate = negatives / negatives_in_population if negatives else 1.0
    counts = ClassCounts(positives, negatives, keep_rate, counted_events=events, exposure=exposure)
    return frame.where(has_weight), counts


def rows_of(table: pa.Table) -> Rows:
    """The rows that the working columns of a collected table describe."""
    weight, rate, group, time, encoding_fold, count, exposure = (
        table[name].to_numpy() if name in table.column_names else None
        for name in (WEIGHT, RATE, GROUP, TIME, ENCODING_FOLD, COUNT, EXPOSURE)
    )
    rows = describe_rows(table[Y].to_numpy(), weight, rate, None, time)
    return replace(rows, groups=group, encoding_fold=encoding_fold, count=count, exposure=exposure)
