"""A DataFrame as a source of rows, of which only the sample reaches the driver."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, StructField

from rareodds._core.encoding_folds import EncodingFolds
from rareodds._core.rows import Rows
from rareodds._export.sql.dialects import PREFIX
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._features.value_counts import SampleCounts
from rareodds._learners.protocol import Learner
from rareodds._sampling.capacity import refuse_oversize
from rareodds._sampling.pilot import PilotRows
from rareodds._sampling.plan import PROBE_ROWS, Candidates, Sample, SamplingPlan
from rareodds._sampling.row_source import RowSource
from rareodds._sampling.settings import FitSettings
from rareodds._sampling.streams import Chunk, completed
from rareodds._support.findings.counts import EXPOSURE_IS_NO_FEATURE
from rareodds._support.memory import memory_limit
from rareodds._support.progress import silent
from rareodds.spark._columns import ENCODING_FOLD, GROUP, SQL, TIME, Y
from rareodds.spark._count_target import copies_of_exposure
from rareodds.spark._counting import count_values
from rareodds.spark._keys import KEY, random_number, with_key
from rareodds.spark._labelled import FrameRoles, LabelledFrame, rows_of
from rareodds.spark._mapping import map_batches

# A row's two random numbers: one for the sample, and one for the spare rows. These names also salt
# the numbers, so other names would draw other rows.
_FIRST_NUMBER = PREFIX + "first"
_SECOND_NUMBER = PREFIX + "second"
HARDNESS = PREFIX + "hardness"

# The sampling scale is estimated from a few thousand negatives. This many times the budget are
# brought to the driver, to be sure of enough.
_SAFETY_FACTOR = 1.2
# The bytes of a cell, by its type. Text is a guess, and the remaining types are small.
_CELL_BYTES = {
    "string": 24,
    "double": 8,
    "long": 8,
    "timestamp": 8,
    "timestamp_ntz": 8,
    "decimal": 16,
}
_OTHER_CELL_BYTES = 4
# The bytes of one row's working columns.
_WORKING_BYTES = 60
# Spark's units of size. Each is 1,024 times the one before it.
_SIZE_UNITS = "bkmgtp"


class SparkRows(RowSource):
    """A DataFrame's rows. Every column that has no role is a feature."""

    def __init__(
        self, df: DataFrame, roles: FrameRoles, identifier: str | None, memory: str | None = None
    ) -> None:
        labelled = LabelledFrame.of(with_key(df, identifier), roles, identifier)
        self.frame = labelled.frame
        self.labels = labelled.labels.as_pair()
        self.class_counts = labelled.class_counts
        self.times = labelled.times
        self.pending = labelled.pending
        self._memory = memory
        not_features = {*labelled.role_columns, identifier}
        features = [name for name in df.columns if name not in not_features]
        copies = []
        if isinstance(roles.exposure, str):
            copies = copies_of_exposure(df, roles.exposure, features)
        self._features = [name for name in features if name not in copies]
        #: Reports the rows and the columns that were left out because of the exposure.
        self.findings = [
            *labelled.findings,
            *(EXPOSURE_IS_NO_FEATURE.finding(column=name) for name in copies),
        ]
        self._needed_columns = [KEY, *labelled.working_columns, *self._features]
        # Splits in time are placed by the events' times, so only those are collected.
        self.events = Rows(np.ones(0, bool))
        if TIME in self.frame.columns:
            self.events = rows_of(self.frame.where(Y).select(Y, TIME).toArrow())
            self.class_counts = replace(self.class_counts, event_times=self.events.time)

    def refuse_impossible(self, learner: Learner, settings: FitSettings) -> None:
        types = [self.frame.schema[name].dataType.typeName() for name in self._features]
        row_bytes = _WORKING_BYTES + sum(_CELL_BYTES.get(kind, _OTHER_CELL_BYTES) for kind in types)
        # The rows pass through the driver's JVM, so its heap and its limit on results count too.
        config = self.frame.sparkSession.conf
        heap = _bytes_in(config.get("spark.driver.memory", None), "m")
        # To Spark, a limit of 0 is no limit.
        result_limit = _bytes_in(config.get("spark.driver.maxResultSize", None), "b") or np.inf
        most_rows = min(heap, result_limit) / (_SAFETY_FACTOR * row_bytes)
        refuse_oversize(
            self.class_counts, settings, row_bytes, memory_limit(self._memory), most_rows
        )

    def pilot_rows(self, settings: FitSettings) -> PilotRows:
        event_rate, negative_rate = self.class_counts.pilot_rates()
        rate = F.when(F.col(Y), event_rate).otherwise(negative_rate)
        chosen = self.frame.where(random_number(self.frame, "pilot", settings.seed) < rate)
        table = _collect(chosen.select(*map(SQL.name, self._needed_columns)))
        return _as_chunk(table, self._features).for_pilot(self.class_counts, settings)

    def draw_sample(self, plan: SamplingPlan, settings: FitSettings) -> Sample:
        cutoff = cutoff_for(plan, _SAFETY_FACTOR * (plan.kept + PROBE_ROWS))
        admitted = self.admitted(plan, settings, cutoff, self._needed_columns)
        table = _collect(self._with_encoding_folds(admitted, settings)[0])
        chunk = _as_chunk(table, self._features)
        numbers = np.array([table[_FIRST_NUMBER], table[_SECOND_NUMBER]])
        hardness = table[HARDNESS].to_numpy()
        candidates = Candidates(np.arange(len(table)), chunk.rows, numbers, hardness)
        sample = plan.sample(candidates, lambda index: frames.take(chunk.X, index), cutoff)
        return completed(replace(sample, rows=self.times.described(sample.rows)), settings)

    def count_values(
        self, schema: Schema, names: list[str], sample: Sample, settings: FitSettings
    ) -> SampleCounts:
        frame, folds = self._with_encoding_folds(self.frame, settings)
        hashed = F.xxhash64(KEY, F.lit(f"value:{settings.seed}"))
        assert sample.rows.encoding_fold is not None
        counts = count_values(frame, names, folds.count, hashed)
        return SampleCounts(counts, sample.rows.encoding_fold, folds)

    def admitted(
        self, plan: SamplingPlan, settings: FitSettings, cutoff: float, names: list[str]
    ) -> DataFrame:
        """The rows that this priority cutoff admits: the named columns, numbers and hardness."""
        number_names = _FIRST_NUMBER, _SECOND_NUMBER
        numbers = [
            random_number(self.frame, name, settings.seed).alias(name) for name in number_names
        ]
        frame = self.frame.select(*map(SQL.name, names), *numbers)
        number_columns = [F.col(name) for name in number_names]
        if plan.pilot is None:
            uniform = frame.where(plan.admits(F.col(Y), number_columns, 1.0, float(cutoff)))
            return uniform.withColumn(HARDNESS, F.lit(1.0))

        # Until the pilot has scored a row, only the cap can rule it out.
        frame = frame.where(plan.admits(F.col(Y), number_columns, 1.0, float("inf")))
        # These travel to the executors, which `self` and its DataFrame can't.
        class_counts, features = self.class_counts, self._features
        on_one_core = replace(settings, n_jobs=1, progress=silent)

        def score_and_filter(batch: pa.RecordBatch) -> pa.RecordBatch:
            chunk = _as_chunk(pa.table(batch), features)
            hardness = chunk.hardness(plan.pilot, class_counts, on_one_core)
            batch_numbers = [batch[name].to_numpy() for name in number_names]
            is_admitted = plan.admits(chunk.rows.y, batch_numbers, hardness, cutoff)
            return batch.append_column(HARDNESS, pa.array(hardness)).filter(is_admitted)

        return map_batches(frame, score_and_filter, [StructField(HARDNESS, DoubleType())])

    def _with_encoding_folds(
        self, frame: DataFrame, settings: FitSettings
    ) -> tuple[DataFrame, EncodingFolds]:
        """Add each row's encoding fold: its block of time, or else a random one by Spark's hash."""
        events = self.events
        folds = EncodingFolds.plan(settings.seed, events.time, settings.gap_for(events))
        if folds.starts is None:
            unit = GROUP if GROUP in frame.columns else KEY
            fold = F.pmod(F.xxhash64(unit, F.lit(f"part:{settings.seed}")), folds.count)
        else:
            # A row's block is the number of later blocks that have started by its time.
            time = F.col(TIME).cast("double")
            fold = reduce(add, ((time >= float(start)).cast("int") for start in folds.starts))
        return frame.withColumn(ENCODING_FOLD, fold), folds


def cutoff_for(plan: SamplingPlan, negatives: float) -> float:
    """The priority cutoff that admits about so many negatives. Counts may have none to admit."""
    return plan.sampling_scale_for(negatives) if plan.available else float("inf")


def _bytes_in(size: str | None, default_unit: str) -> int:
    """The bytes in one of Spark's sizes, such as "2g". The default of both settings is 1g."""
    text = (size or "1g").strip().lower()
    digits = text.rstrip(_SIZE_UNITS)
    unit = text[len(digits) :] or default_unit
    return int(int(digits) * 1024 ** _SIZE_UNITS.index(unit[0]))


def _collect(frame: DataFrame) -> pa.Table:
    """Bring rows to the driver, in an order that doesn't depend on the partitions."""
    return frame.toArrow().sort_by(KEY)


def _as_chunk(table: pa.Table, features: list[str]) -> Chunk:
    return Chunk(table[KEY].to_numpy(), rows_of(table), table.select(features))
