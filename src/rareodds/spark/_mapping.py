"""Running Python on Arrow batches, on a cluster or through Spark Connect."""

from collections.abc import Callable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructField, StructType


def map_batches(
    frame: DataFrame, work: Callable[[pa.RecordBatch], pa.RecordBatch], added: list[StructField]
) -> DataFrame:
    """Pass each batch through `work`, which appends the `added` columns and may drop rows."""
    fields = [*frame.schema, *added]
    names = [field.name for field in fields]
    # ``mapInArrow`` would take a dot in a name for a step into a struct.
    plain = [f"c{at}" for at in range(len(fields))]

    def each(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield work(batch.rename_columns(names[: batch.num_columns])).rename_columns(plain)

    schema = StructType([StructField(n, f.dataType) for n, f in zip(plain, fields, strict=True)])
    return frame.toDF(*plain[: len(frame.columns)]).mapInArrow(each, schema).toDF(*names)
