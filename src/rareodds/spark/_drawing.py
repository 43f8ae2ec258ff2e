"""Drawing a sample on the cluster, to keep or to fit on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, StructField, StructType

from rareodds._core.errors import InputError, one_of
from rareodds._core.rates import KEEP_RATE
from rareodds._core.sampling import level_for
from rareodds._files.memory import memory_limit, read_size
from rareodds._models import tables
from rareodds._models.classifier import DownsampledClassifier
from rareodds._models.fitting import fresh_learner
from rareodds._models.pilot import Trial
from rareodds._models.settings import Settings
from rareodds._models.sieve import PROBE, Candidates, Sieve
from rareodds._models.streaming import Census, Chunk, fit_on_sample, hardness_of, pilot_from
from rareodds._sql import sampling as drawn
from rareodds._sql.dialects import PREFIX
from rareodds._sql.sampling import SampleQuery
from rareodds.spark._labelled import (
    RATE,
    SQL,
    TIME,
    Labelled,
    Roles,
    Y,
    column,
    find_event,
    read_rate,
    rows_of,
)

KEY, FIRST, SECOND, HARDNESS = (PREFIX + name for name in ("key", "first", "second", "hardness"))

# The level is estimated from a few thousand negatives, so a wider one is used to be sure of enough.
_MARGIN = 1.2


def sample(
    df: DataFrame,
    *,
    target: str,
    keep: float | str,
    id: str | None = None,
    random_state: int | None = None,
    pos_label: Any = None,
    keep_rate: float | str | None = None,
    sampling: str = "uniform",
    groups: str | None = None,
) -> DataFrame:
    """Keep every positive and a share of the negatives, and add a `keep_rate` column.

    The rows don't depend on the partitioning. A uniform sample with `id` holds the rows that
    ``rareodds sample --id`` draws. Without `id`, rows are told apart by their contents, which
    costs a shuffle.

    Parameters
    ----------
    keep : float or str
        The share to keep. For uniform sampling it may differ by row.
    random_state : int, optional
        The seed; 0 by default, as on the command line.
    keep_rate : float or str, optional
        How the rows were sampled before; by default their `keep_rate` column, if they have one.
    sampling : {"uniform", "informed"}
        Informed sampling prefers the negatives that a pilot on all other columns finds hard.
    groups : str, optional
        For informed sampling, a column of groups that no pilot may both learn from and score.
    """
    one_of(sampling, ("uniform", "informed"), "sampling")
    seed = random_state or 0
    keep_rate = KEEP_RATE if keep_rate is None and KEEP_RATE in df.columns else keep_rate
    kept = [F.col(SQL.name(name)) for name in df.columns if name != KEEP_RATE]
    if sampling == "informed":
        model = DownsampledClassifier(keep=keep, threshold=0.5, random_state=seed)  # type: ignore[arg-type]
        draw = _Draw.plan(
            df, Roles(target, pos_label, None, keep_rate, groups), id, model, sized=False
        )
        return draw.informed_rows(kept)
    incoming = None if keep_rate is None else read_rate(df, keep_rate, "keep_rate")
    labels, _ = find_event(df, target, pos_label, incoming is not None)
    frame = _with_key(df, id)
    query = SampleQuery(
        target, str(labels.positive), read_rate(df, keep, "keep"), id or KEY, seed, incoming
    )
    stages = query.stages(SQL)
    frame = frame.withColumn(
        drawn.EVENT, (column(df, target) == F.lit(labels.positive)).cast("int")
    )
    for stage in stages[1:]:
        frame = frame.withColumns({name: F.expr(value) for name, value in stage.items()})
    return frame.where(drawn.KEPT).select(*kept, F.expr(drawn.RATE).alias(KEEP_RATE))


def fit(
    df: DataFrame,
    estimator: Any = None,
    *,
    target: str,
    id: str | None = None,
    sample_weight: str | None = None,
    keep_rate: float | str | None = None,
    groups: str | None = None,
    time: str | None = None,
    memory: str | None = None,
    **options: Any,
) -> DownsampledClassifier:
    """Sample on the cluster, and fit an ordinary `DownsampledClassifier` on the driver.

    Every column that has no role is a feature, and the learner gets them as an Arrow table.
    `options` are the classifier's parameters, except `cv`, which can only be a number of folds.
    A sample that won't fit in `memory` (such as "2GB"; by default what is free) or in Spark's
    limit on results is refused before it is drawn. `id` saves a shuffle, as in `sample`.
    """
    model = DownsampledClassifier(estimator, **options)
    if model.cv is not None and not isinstance(model.cv, int):
        raise InputError(
            "A splitter needs all rows in one place.", "Use groups=, time= or a number of folds."
        )
    roles = Roles(target, model.pos_label, sample_weight, keep_rate, groups, time)
    draw = _Draw.plan(df, roles, id, model, sized=True, memory=memory)
    bound = draw.level(_MARGIN * (draw.sieve.kept + PROBE))
    table = _collect(draw.admitted(bound, draw.needed))
    chunk = _chunk(table, draw.features)
    numbers = np.array([table[FIRST], table[SECOND]])
    candidates = Candidates(np.arange(len(table)), chunk.rows, numbers, table[HARDNESS].to_numpy())
    chosen = draw.sieve.sample(candidates, lambda index: tables.take(chunk.X, index), bound)
    fit_on_sample(
        model, draw.learner, chosen, draw.labelled.labels.as_pair(), draw.census, draw.settings
    )
    return model


def _with_key(df: DataFrame, identifier: str | None) -> DataFrame:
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


def _uniform(frame: DataFrame, purpose: str, seed: int) -> Column:
    incoming = [F.col(RATE)] if RATE in frame.columns else []
    bits = F.shiftrightunsigned(F.xxhash64(KEY, F.lit(f"{purpose}:{seed}"), *incoming), 11)
    return bits.cast("double") / 2.0**53


def _collect(frame: DataFrame) -> pa.Table:
    """Bring rows to the driver, in an order that doesn't depend on the partitions."""
    return frame.toArrow().sort_by(KEY)


def _chunk(table: pa.Table, features: list[str]) -> Chunk:
    return Chunk(table[KEY].to_numpy(), rows_of(table), table.select(features))


@dataclass(frozen=True)
class _Draw:
    """A sieve, and the DataFrame that it is for."""

    labelled: Labelled
    features: list[str]
    census: Census
    learner: Any
    settings: Settings
    sieve: Sieve
    #: The hardness of a uniform sample of the negatives.
    typical: Any

    @classmethod
    def plan(
        cls,
        df: DataFrame,
        roles: Roles,
        identifier: str | None,
        model: Any,
        *,
        sized: bool,
        memory: str | None = None,
    ) -> "_Draw":
        settings = Settings.of(model)
        learner = fresh_learner(model.estimator, settings)
        labelled = Labelled.of(_with_key(df, identifier), roles)
        features = [name for name in df.columns if name not in {*labelled.reserved, identifier}]
        frame, census, typical = labelled.frame, labelled.census, np.ones(1)
        census.refuse_too_few()
        if sized:
            _refuse_oversize(df, features, census, settings, memory)
        if TIME in frame.columns:
            census = replace(
                census, event_times=rows_of(frame.where(Y).select(Y, TIME).toArrow()).time
            )

        def try_pilot() -> Trial | None:
            nonlocal typical
            positives, negatives = census.lesson_rates()
            chosen = _uniform(frame, "pilot", settings.seed) < F.when(
                F.col(Y), positives
            ).otherwise(negatives)
            lesson = _chunk(
                _collect(frame.where(chosen).select(KEY, *labelled.own, *map(SQL.name, features))),
                features,
            )
            trial = pilot_from(lesson, census, learner, settings)
            if trial is not None and trial.useful:
                typical = hardness_of(lesson, trial.pilot, census, settings)[~lesson.rows.y]
            return trial

        sieve = Sieve.plan(census.positives, census.negatives, settings, try_pilot)
        return cls(labelled, features, census, learner, settings, sieve, typical)

    @property
    def needed(self) -> list[str]:
        return [KEY, *self.labelled.own, *self.features]

    def level(self, negatives: float) -> float:
        """The level that keeps about this many negatives."""
        return level_for(self.typical, negatives / self.sieve.available, self.sieve.cap)

    def admitted(self, level: float, names: list[str]) -> DataFrame:
        """The rows that pass the sieve at this level, with their numbers and hardness."""
        sieve, census, features = self.sieve, self.census, self.features
        settings, frame = replace(self.settings, n_jobs=1), self.labelled.frame
        numbers = [_uniform(frame, name, settings.seed).alias(name) for name in (FIRST, SECOND)]
        frame = frame.select(*map(SQL.name, names), *numbers)
        widest = level if sieve.pilot is None else np.inf
        frame = frame.where(
            sieve.admits(F.col(Y), (F.col(FIRST), F.col(SECOND)), 1.0, float(widest))
        )
        if sieve.pilot is None:
            return frame.withColumn(HARDNESS, F.lit(1.0))

        def sift(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                chunk = _chunk(pa.table(batch), features)
                hardness = hardness_of(chunk, sieve.pilot, census, settings)
                kept = sieve.admits(
                    chunk.rows.y, [batch[n].to_numpy() for n in (FIRST, SECOND)], hardness, level
                )
                yield batch.append_column(HARDNESS, pa.array(hardness)).filter(kept)

        return frame.mapInArrow(
            sift, StructType([*frame.schema, StructField(HARDNESS, DoubleType())])
        )

    def informed_rows(self, columns: list[Column]) -> DataFrame:
        level, frame = self.level(self.sieve.kept), self.labelled.frame
        rate = F.least(F.lit(self.sieve.cap), F.col(HARDNESS) * level)
        incoming = F.col(RATE) if RATE in frame.columns else F.lit(1.0)
        return self.admitted(level, frame.columns).select(
            *columns, (rate * incoming).alias(KEEP_RATE)
        )


def _refuse_oversize(
    df: DataFrame, features: list[str], census: Census, settings: Settings, memory: str | None
) -> None:
    widths = {
        "string": 24,
        "double": 8,
        "long": 8,
        "timestamp": 8,
        "timestamp_ntz": 8,
        "decimal": 16,
    }
    row_bytes = 60 + sum(widths.get(df.schema[name].dataType.typeName(), 4) for name in features)
    conf = df.sparkSession.conf
    # The rows pass through the driver's JVM, so its heap and its limit on results count too.
    jvm = [conf.get("spark.driver.maxResultSize", "1g"), conf.get("spark.driver.memory", "1g")]
    passes = min(read_size(size or "1g") for size in jvm if size != "0") / (_MARGIN * row_bytes)
    census.refuse_oversize(settings, row_bytes, memory_limit(memory), passes)
