"""Counting columns' values on the cluster."""

from functools import reduce
from operator import add

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from rareodds._export.sql.dialects import PREFIX
from rareodds._features import columns, value_counts
from rareodds._features.value_counts import ValueCounts
from rareodds.spark._labelled import PART, RATE, SQL, WEIGHT

_SET, _ROWS, _LOWEST, _RANK = (PREFIX + name for name in ("set", "rows", "lowest", "rank"))


def count_values(
    frame: DataFrame, names: list[str], parts: int, number: Column
) -> dict[str, ValueCounts]:
    """Count in one job. Of too many values, those with the lowest `number` in any row are kept."""
    weight = F.col(WEIGHT) if WEIGHT in frame.columns else F.lit(1.0)
    weight = weight / F.col(RATE) if RATE in frame.columns else weight
    own = [f"{PREFIX}value{at}" for at in range(len(names))]
    rows = frame.select(
        *(F.col(SQL.name(name)).alias(alias) for name, alias in zip(names, own, strict=True)),
        weight.alias(WEIGHT),
        number.alias(_LOWEST),
        PART,
    )
    sums = [f"{PREFIX}sum{part}" for part in range(parts)]
    # Each column is a grouping set of its own, numbered from 1. The empty set gives the totals.
    which = reduce(add, ((1 - F.grouping(name)) * (at + 1) for at, name in enumerate(own)))
    grouped = rows.groupingSets([*([name] for name in own), []], *own).agg(
        which.alias(_SET),
        F.count("*").alias(_ROWS),
        F.min(_LOWEST).alias(_RANK),
        *(
            F.sum(F.when(F.col(PART) == at, F.col(WEIGHT)).otherwise(0.0)).alias(name)
            for at, name in enumerate(sums)
        ),
    )
    rank = F.row_number().over(Window.partitionBy(_SET).orderBy(_RANK))
    most = value_counts.MOST_VALUES
    table = grouped.withColumn(_RANK, rank).where(F.col(_RANK) <= most + 1).toArrow()

    def weights(entries: pa.Table) -> np.ndarray:
        return np.column_stack([entries[name].to_numpy() for name in sums])

    totals = weights(table.filter(pc.field(_SET) == 0))[0]
    counts = {}
    for at, name in enumerate(names):
        entries = table.filter(pc.field(_SET) == at + 1)
        kept = entries.filter(pc.field(_RANK) <= most)
        cells = columns.Column(name, nw.from_native(kept[own[at]], series_only=True))
        complete = len(kept) == len(entries)
        counts[name] = ValueCounts.of(
            cells, kept[_ROWS].to_numpy(), weights(kept), totals, complete
        )
    return counts
