"""A DataFrame's labels, weights, keep rates, groups and times, checked on the cluster."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from rareodds._core.errors import InputError, unknown_column
from rareodds._core.labels import Labels, choose_event
from rareodds._core.rate_spec import KEEP_RATE, RateSpec
from rareodds._core.rows import Rows, describe_rows
from rareodds._export.sql.dialects import DIALECTS, PREFIX
from rareodds._export.sql.rate_expression import rate_expression
from rareodds._sampling.census import Census

SQL = DIALECTS["spark"]
Y, WEIGHT, RATE, GROUP, TIME = (PREFIX + name for name in ("y", "weight", "rate", "group", "time"))
PART = PREFIX + "part"

_MOST_CLASSES = 1000


def column(df: DataFrame, name: str) -> Column:
    """A column by its exact name, whatever dots it holds."""
    if name not in df.columns:
        raise unknown_column(name, df.columns, "the DataFrame")
    return F.col(SQL.name(name))


def read_rate(df: DataFrame, rate: float | str, name: str) -> RateSpec:
    """Check a keep rate against the DataFrame."""
    spec = RateSpec.parse(rate, name, df.columns)
    if spec.column is not None:
        column(df, spec.column)
    return spec


def find_event(
    df: DataFrame, target: str, pos_label: Any, sampled: bool
) -> tuple[Labels, list[int]]:
    """Count each class, and choose the event as the in-memory functions do."""
    counted = df.groupBy(column(df, target)).count().limit(_MOST_CLASSES + 1).collect()
    name = f"Column {target!r}"
    if len(counted) > _MOST_CLASSES:
        raise InputError(f"{name} has over {_MOST_CLASSES:,} values.", "Name the label as target.")
    if empty := sum(n for label, n in counted if label is None or label != label or label == ""):
        raise InputError(f"{name} has {empty:,} empty label(s).", "Filter those rows out first.")
    counted = sorted(counted)
    counts = [count for _, count in counted]
    classes = np.array([label for label, _ in counted])
    return choose_event(classes, counts[-1:] <= counts[:1], name, pos_label, sampled), counts


@dataclass(frozen=True)
class FrameRoles:
    """The columns that describe rows, by name."""

    target: str
    pos_label: Any = None
    sample_weight: str | None = None
    keep_rate: float | str | None = None
    groups: str | None = None
    time: str | None = None


@dataclass(frozen=True)
class LabelledFrame:
    """A DataFrame with those roles in columns of fixed names and types."""

    frame: DataFrame
    labels: Labels
    census: Census
    #: The user's columns that have a role, and so are no features.
    reserved: set[str]

    @classmethod
    def of(cls, df: DataFrame, roles: FrameRoles) -> "LabelledFrame":
        """Check the roles, and count the rows."""
        spec = None if roles.keep_rate is None else read_rate(df, roles.keep_rate, "keep_rate")
        rated = spec.column if spec is not None and not spec.segments else None
        names = (roles.target, roles.sample_weight, roles.groups, roles.time, rated)
        reserved = {name for name in names if name is not None}
        if KEEP_RATE in df.columns and KEEP_RATE not in reserved:
            raise InputError(
                f"The DataFrame has a column {KEEP_RATE!r}, so its rows look sampled.",
                f"Pass keep_rate={KEEP_RATE!r} to get the population's figures, or drop the "
                "column.",
            )
        labels, counts = find_event(df, roles.target, roles.pos_label, spec is not None)
        frame = df.withColumn(Y, column(df, roles.target) == F.lit(labels.positive))
        added = {}
        if spec is not None:
            added[RATE] = F.when(F.col(Y), 1.0).otherwise(F.expr(rate_expression(SQL, spec, Y)))
        if roles.sample_weight is not None:
            added[WEIGHT] = column(df, roles.sample_weight).cast("double")
        if roles.groups is not None:
            group = column(df, roles.groups)
            added[GROUP] = F.when(group.isNotNull(), F.xxhash64(group))
        if roles.time is not None:
            time = column(df, roles.time)
            dated = df.schema[roles.time].dataType.typeName().startswith(("timestamp", "date"))
            seconds = F.expr(SQL.seconds(SQL.name(roles.time)))
            added[TIME] = F.timestamp_seconds(seconds) if dated else time.cast("double")
        frame = frame.withColumns(added) if added else frame
        positives = counts[labels.index]
        census = Census(positives, sum(counts) - positives)
        if added:
            frame, census = _recount(frame, roles)
        return cls(frame, labels, census, reserved)

    @property
    def own(self) -> list[str]:
        """The columns of fixed names that are there."""
        return [name for name in (Y, WEIGHT, RATE, GROUP, TIME) if name in self.frame.columns]


def _recount(frame: DataFrame, roles: FrameRoles) -> tuple[DataFrame, Census]:
    """Refuse bad weights, groups and times, and count the rows that have weight."""
    named = {WEIGHT: roles.sample_weight, GROUP: roles.groups, TIME: roles.time}
    good = {name: F.col(name).isNotNull() for name in named if name in frame.columns}
    counts = F.lit(True)
    if WEIGHT in good:
        good[WEIGHT] &= (F.col(WEIGHT) >= 0) & (F.col(WEIGHT) < float("inf"))
        counts = F.col(WEIGHT) > 0
    stands_for = 1 / F.col(RATE) if RATE in frame.columns else F.lit(1.0)
    negative = counts & ~F.col(Y)
    totals = [
        F.count_if(counts & F.col(Y)),
        F.count_if(negative),
        F.sum(F.when(negative, stands_for)),
    ]
    row = frame.agg(*totals, *(F.count_if(~test) for test in good.values())).collect()[0]
    for name, bad in zip(good, row[3:], strict=True):
        if bad:
            need = "a finite number of 0 or more" if name == WEIGHT else "a value"
            raise InputError(
                f"Column {named[name]!r} needs {need} in every row, but {bad:,} row(s) lack one.",
                "Mend those rows, or filter them out first.",
            )
    positives, negatives, population = row[:3]
    keep_rate = negatives / population if negatives else 1.0
    return frame.where(counts), Census(positives, negatives, keep_rate)


def rows_of(table: pa.Table) -> Rows:
    """The rows that the columns of fixed names describe."""
    weight, rate, group, time, part = (
        table[name].to_numpy() if name in table.column_names else None
        for name in (WEIGHT, RATE, GROUP, TIME, PART)
    )
    rows = describe_rows(table[Y].to_numpy(), weight, rate, None, time)
    return replace(rows, groups=group, part=part)
