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
    safe_names = [f"c{position}" for position in range(len(fields))]

    def map_partition(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            as_the_user_named = batch.rename_columns(names[: batch.num_columns])
            yield work(as_the_user_named).rename_columns(safe_names)

    schema = StructType(
        [StructField(name, field.dataType) for name, field in zip(safe_names, fields, strict=True)]
    )
    renamed = frame.toDF(*safe_names[: len(frame.columns)])
    return renamed.mapInArrow(map_partition, schema).toDF(*names)
