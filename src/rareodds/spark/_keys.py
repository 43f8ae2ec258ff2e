"""A key for each row, and the random numbers that follow from it on any partitioning."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from rareodds._export.sql.dialects import PREFIX
from rareodds._features.schema import name_order
from rareodds._support.errors import InputError
from rareodds.spark._columns import RATE, SQL, column

KEY = PREFIX + "key"

# A double holds 53 of the 64 bits of a hash.
_HASH_BITS = 64
_DOUBLE_BITS = 53


def with_key(df: DataFrame, identifier: str | None) -> DataFrame:
    """Add a number that tells rows apart, whichever partition they are in."""
    if identifier is not None:
        ids = column(df, identifier)
        if df.schema[identifier].dataType.typeName() in ("float", "double"):
            raise InputError(
                f"The id column {identifier!r} holds floats.", "Use whole numbers or text."
            )
        null_error = F.raise_error(F.lit(f"The id column {identifier!r} has a null."))
        return df.withColumn(KEY, F.when(ids.isNotNull(), F.xxhash64(ids)).otherwise(null_error))
    # A hash depends on the order of its cells, and the sample must not.
    cells = [F.col(SQL.name(name)) for name in sorted(df.columns, key=name_order)]
    # A hash skips nulls, so their places are hashed too.
    hashed = df.withColumn(KEY, F.xxhash64(*cells, *(cell.isNull() for cell in cells)))
    # Equal rows are numbered, or they would all be kept or all be dropped.
    number_among_equals = F.row_number().over(Window.partitionBy(KEY).orderBy(KEY))
    return hashed.withColumn(KEY, F.xxhash64(KEY, number_among_equals))


def random_number(frame: DataFrame, purpose: str, seed: int) -> Column:
    """A number in [0, 1) for each row, independent of those for any other purpose."""
    # Without the incoming keep rate, sampling a sample would repeat the first draw.
    incoming_rate = [F.col(RATE)] if RATE in frame.columns else []
    hashed = F.xxhash64(KEY, F.lit(f"{purpose}:{seed}"), *incoming_rate)
    return (
        F.shiftrightunsigned(hashed, _HASH_BITS - _DOUBLE_BITS).cast("double") / 2.0**_DOUBLE_BITS
    )
