"""Counting the categories of columns on the cluster, for target encoding."""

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
from rareodds.spark._columns import ENCODING_FOLD, SQL, WEIGHT, population_exposure

# Which column a line of the result counts, from 1. The line of the totals has 0.
_COLUMN_NUMBER = PREFIX + "column_number"
_ROWS = PREFIX + "rows"
_RANDOM = PREFIX + "random"
_RANK = PREFIX + "rank"


def count_values(
    frame: DataFrame, names: list[str], folds: int, random_number: Column
) -> dict[str, ValueCounts]:
    """Count each category of these columns in each encoding fold, all in one job.

    Of too many categories, those with the lowest `random_number` in any of their rows are kept.
    """
    aliases = [f"{PREFIX}value{position}" for position in range(len(names))]
    fold_sums = [f"{PREFIX}sum{fold}" for fold in range(folds)]
    rows = frame.select(
        *(F.col(SQL.name(name)).alias(alias) for name, alias in zip(names, aliases, strict=True)),
        population_exposure(frame).alias(WEIGHT),
        random_number.alias(_RANDOM),
        ENCODING_FOLD,
    )
    limit = value_counts.MOST_VALUES
    # One category beyond the limit shows whether any was left out.
    table = _ranked_sums(rows, aliases, fold_sums).where(F.col(_RANK) <= limit + 1).toArrow()

    def weights_by_fold(lines: pa.Table) -> np.ndarray:
        return np.column_stack([lines[name].to_numpy() for name in fold_sums])

    totals = weights_by_fold(table.filter(pc.field(_COLUMN_NUMBER) == 0))[0]
    counts = {}
    for number, (name, alias) in enumerate(zip(names, aliases, strict=True), 1):
        lines = table.filter(pc.field(_COLUMN_NUMBER) == number)
        kept = lines.filter(pc.field(_RANK) <= limit)
        categories = columns.Column(name, nw.from_native(kept[alias], series_only=True))
        is_complete = len(kept) == len(lines)
        counts[name] = ValueCounts.of(
            categories, kept[_ROWS].to_numpy(), weights_by_fold(kept), totals, is_complete
        )
    return counts


def _ranked_sums(rows: DataFrame, aliases: list[str], fold_sums: list[str]) -> DataFrame:
    """One line for each category of each column, ranked within its column by its random number."""
    # Each column is a grouping set of its own, and the empty set gives the totals.
    grouping_sets = [*([alias] for alias in aliases), []]
    # `grouping` is 0 for the column that a line is grouped by, and 1 for every other.
    column_number = reduce(
        add, ((1 - F.grouping(alias)) * number for number, alias in enumerate(aliases, 1))
    )
    sums = rows.groupingSets(grouping_sets, *aliases).agg(
        column_number.alias(_COLUMN_NUMBER),
        F.count("*").alias(_ROWS),
        F.min(_RANDOM).alias(_RANK),
        *(
            F.sum(F.when(F.col(ENCODING_FOLD) == fold, F.col(WEIGHT)).otherwise(0.0)).alias(name)
            for fold, name in enumerate(fold_sums)
        ),
    )
    return sums.withColumn(
        _RANK, F.row_number().over(Window.partitionBy(_COLUMN_NUMBER).orderBy(_RANK))
    )
