"""A DataFrame as a source of rows, of which only the sample reaches the driver."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, StructField

from rareodds._core.errors import InputError
from rareodds._core.memory import memory_limit
from rareodds._core.parts import Parts
from rareodds._core.progress import silent
from rareodds._core.rows import Rows
from rareodds._export.sql.dialects import PREFIX
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._features.value_counts import SampleCounts
from rareodds._learners.protocol import Learner
from rareodds._sampling.capacity import refuse_oversize
from rareodds._sampling.pilot import PilotRows
from rareodds._sampling.settings import Settings
from rareodds._sampling.sieve import PROBE, Candidates, Sample, Sieve
from rareodds._sampling.source import RowSource
from rareodds._sampling.streams import Chunk, completed
from rareodds.spark._counting import count_values
from rareodds.spark._labelled import (
    GROUP,
    PART,
    RATE,
    SQL,
    TIME,
    FrameRoles,
    LabelledFrame,
    Y,
    column,
    rows_of,
)
from rareodds.spark._mapping import map_batches

KEY, FIRST, SECOND, HARDNESS = (PREFIX + name for name in ("key", "first", "second", "hardness"))

# The level is estimated from a few thousand negatives, so a wider one is used to be sure of enough.
_MARGIN = 1.2
# The bytes of a cell, by its type. Any other takes 4.
_WIDTHS = {"string": 24, "double": 8, "long": 8, "timestamp": 8, "timestamp_ntz": 8, "decimal": 16}
# The bytes of the columns that we add to each row.
_OWN_WIDTH = 60


class SparkRows(RowSource):
    """Every column that has no role is a feature. A row's random numbers follow from its key."""

    def __init__(
        self, df: DataFrame, roles: FrameRoles, identifier: str | None, memory: str | None = None
    ) -> None:
        labelled = LabelledFrame.of(with_key(df, identifier), roles)
        self.frame, self._memory = labelled.frame, memory
        self._features = [n for n in df.columns if n not in {*labelled.reserved, identifier}]
        self._needed = [KEY, *labelled.own, *self._features]
        self.labels, self.census = labelled.labels.as_pair(), labelled.census
        self._events = Rows(np.ones(0, bool))
        if TIME in self.frame.columns:
            self._events = rows_of(self.frame.where(Y).select(Y, TIME).toArrow())
            self.census = replace(self.census, event_times=self._events.time)

    def refuse_impossible(self, learner: Learner, settings: Settings) -> None:
        types = [self.frame.schema[name].dataType.typeName() for name in self._features]
        row_bytes = _OWN_WIDTH + sum(_WIDTHS.get(kind, 4) for kind in types)
        conf = self.frame.sparkSession.conf
        # The rows pass through the driver's JVM, so its heap and its limit on results count too.
        results = _bytes(conf.get("spark.driver.maxResultSize", None), "b")
        room = min(results or np.inf, _bytes(conf.get("spark.driver.memory", None), "m"))
        most_rows = room / (_MARGIN * row_bytes)
        refuse_oversize(self.census, settings, row_bytes, memory_limit(self._memory), most_rows)

    def pilot_rows(self, settings: Settings) -> PilotRows:
        positives, negatives = self.census.pilot_rates()
        rate = F.when(F.col(Y), positives).otherwise(negatives)
        chosen = self.frame.where(_uniform(self.frame, "pilot", settings.seed) < rate)
        table = _collect(chosen.select(*map(SQL.name, self._needed)))
        return _chunk(table, self._features).for_pilot(self.census, settings)

    def sift(self, sieve: Sieve, settings: Settings) -> Sample:
        bound = sieve.level_for(_MARGIN * (sieve.kept + PROBE))
        admitted = self.admitted(sieve, settings, bound, self._needed)
        table = _collect(self._with_parts(admitted, settings)[0])
        chunk = _chunk(table, self._features)
        numbers = np.array([table[FIRST], table[SECOND]])
        hardness = table[HARDNESS].to_numpy()
        candidates = Candidates(np.arange(len(table)), chunk.rows, numbers, hardness)
        sample = sieve.sample(candidates, lambda index: frames.take(chunk.X, index), bound)
        return completed(sample, settings)

    def count_values(
        self, schema: Schema, names: list[str], sample: Sample, settings: Settings
    ) -> SampleCounts:
        frame, parts = self._with_parts(self.frame, settings)
        number = F.xxhash64(KEY, F.lit(f"value:{settings.seed}"))
        assert sample.rows.part is not None
        counts = count_values(frame, names, parts.count, number)
        return SampleCounts(counts, sample.rows.part, parts)

    def _with_parts(self, frame: DataFrame, settings: Settings) -> tuple[DataFrame, Parts]:
        """Add each row's part, by Spark's own hash where it is random."""
        events = self._events
        parts = Parts.plan(settings.seed, events.time, settings.gap_for(events))
        if parts.starts is None:
            unit = GROUP if GROUP in frame.columns else KEY
            part = F.pmod(F.xxhash64(unit, F.lit(f"part:{settings.seed}")), parts.count)
        else:
            time = F.col(TIME).cast("double")
            part = reduce(add, ((time >= float(start)).cast("int") for start in parts.starts))
        return frame.withColumn(PART, part), parts

    def admitted(
        self, sieve: Sieve, settings: Settings, level: float, names: list[str]
    ) -> DataFrame:
        """The rows that pass the sieve at this level, with their numbers and hardness."""
        numbers = [_uniform(self.frame, n, settings.seed).alias(n) for n in (FIRST, SECOND)]
        frame = self.frame.select(*map(SQL.name, names), *numbers)
        # Until the pilot has scored a row, only the cap can rule it out.
        widest = float(level if sieve.pilot is None else np.inf)
        frame = frame.where(sieve.admits(F.col(Y), (F.col(FIRST), F.col(SECOND)), 1.0, widest))
        if sieve.pilot is None:
            return frame.withColumn(HARDNESS, F.lit(1.0))
        # These travel to the executors, which a DataFrame can't. Each task has one core.
        census, features = self.census, self._features
        on_one_core = replace(settings, n_jobs=1, progress=silent)

        def sift(batch: pa.RecordBatch) -> pa.RecordBatch:
            chunk = _chunk(pa.table(batch), features)
            hardness = chunk.hardness(sieve.pilot, census, on_one_core)
            own = [batch[name].to_numpy() for name in (FIRST, SECOND)]
            kept = sieve.admits(chunk.rows.y, own, hardness, level)
            return batch.append_column(HARDNESS, pa.array(hardness)).filter(kept)

        return map_batches(frame, sift, [StructField(HARDNESS, DoubleType())])


def with_key(df: DataFrame, identifier: str | None) -> DataFrame:
    """Add a number that tells rows apart, whichever partition they are in."""
    if identifier is not None:
        ids = column(df, identifier)
        if df.schema[identifier].dataType.typeName() in ("float", "double"):
            raise InputError(
                f"The id column {identifier!r} holds floats.", "Use whole numbers or text."
            )
        missing = F.raise_error(F.lit(f"The id column {identifier!r} has a null."))
        return df.withColumn(KEY, F.when(ids.isNotNull(), F.xxhash64(ids)).otherwise(missing))
    # A hash skips nulls, so their places are hashed too. Equal rows are numbered, or they would
    # all be kept or all be dropped.
    columns = [F.col(SQL.name(name)) for name in df.columns]
    hashed = df.withColumn(KEY, F.xxhash64(*columns, *(each.isNull() for each in columns)))
    return hashed.withColumn(
        KEY, F.xxhash64(KEY, F.row_number().over(Window.partitionBy(KEY).orderBy(KEY)))
    )


def _bytes(size: str | None, unit: str) -> int:
    """One of Spark's sizes, such as 2g. Each setting has its own unit for a bare number."""
    text = (size or "1g").strip().lower()
    digits = text.rstrip("bkmgtp")
    return int(digits) << 10 * "bkmgtp".index((text[len(digits) :] or unit)[0])


def _uniform(frame: DataFrame, purpose: str, seed: int) -> Column:
    incoming = [F.col(RATE)] if RATE in frame.columns else []
    bits = F.shiftrightunsigned(F.xxhash64(KEY, F.lit(f"{purpose}:{seed}"), *incoming), 11)
    return bits.cast("double") / 2.0**53


def _collect(frame: DataFrame) -> pa.Table:
    """Bring rows to the driver, in an order that doesn't depend on the partitions."""
    return frame.toArrow().sort_by(KEY)


def _chunk(table: pa.Table, features: list[str]) -> Chunk:
    return Chunk(table[KEY].to_numpy(), rows_of(table), table.select(features))
