"""Scoring on the executors."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, IntegerType, StructField

from rareodds._core.errors import InputError
from rareodds._core.odds import scale_odds
from rareodds._core.rate_spec import RateSpec
from rareodds._core.types import Floats
from rareodds._export.sql.rate_expression import rate_expression
from rareodds._features.frames import Header
from rareodds._models.calibrator import Calibrator
from rareodds._models.classifier import DownsampledClassifier
from rareodds._models.fitted import FittedModel
from rareodds._models.views import model_of
from rareodds.spark._labelled import RATE, SQL, column, read_rate
from rareodds.spark._mapping import map_batches


def predict(
    df: DataFrame,
    model: DownsampledClassifier | Calibrator,
    *,
    score: str | None = None,
    trained_keep_rate: float | str | None = None,
) -> DataFrame:
    """Add `probability`, and `flagged` as 1 or 0, in Arrow batches on the executors.

    Columns are matched by name. `score` and `trained_keep_rate` are for a calibrator, as in
    `rareodds.to_sql`.
    """
    if not isinstance(df, DataFrame) or not isinstance(model, DownsampledClassifier | Calibrator):
        raise InputError("predict takes a DataFrame, then a DownsampledClassifier or a Calibrator.")
    fitted = model_of(model)
    if taken := {"probability", "flagged"} & {name.lower() for name in df.columns}:
        raise InputError(f"The DataFrame already has a column {min(taken)!r}.", "Rename it first.")
    frame = df
    if fitted.given_scores is not None:
        names = [fitted.score_column(score)]
        spec = read_rate(df, fitted.trained_rate(trained_keep_rate), "trained_keep_rate")
        frame = df.withColumn(RATE, F.expr(rate_expression(SQL, spec)))
    elif fitted.margin.encodes and fitted.schema is not None:
        names = fitted.schema.names
    elif fitted.header.names is not None:
        names = fitted.header.names
    else:
        raise InputError("The model was fitted without column names.", "Fit it on a table.")
    for name in [*names, *fitted.cost_columns]:
        column(df, name)
    # Spark gives each task one core.
    shipped, zone = fitted.on_one_thread(), df.sparkSession.conf.get("spark.sql.session.timeZone")

    def apply(batch: pa.RecordBatch) -> pa.RecordBatch:
        table = pa.table(batch)
        p = _probability(shipped, table, names, zone)
        flagged = pa.array(shipped.flags(p, table), pa.bool_()).cast(pa.int32())
        return batch.append_column("probability", pa.array(p)).append_column("flagged", flagged)

    fields = [StructField("probability", DoubleType()), StructField("flagged", IntegerType())]
    return map_batches(frame, apply, fields).drop(RATE)


def _probability(model: FittedModel, table: pa.Table, names: list[str], zone: Any) -> Floats:
    if model.given_scores is not None:
        return model.event_probability(table[names[0]], table[RATE])
    X = table.select(names)
    return model.event_probability(
        X if model.margin.encodes else _as_trained(X, model.header, zone)
    )


def _as_trained(table: pa.Table, header: Header, zone: str) -> Any:
    """The rows in pandas, with the categories and the time zones that a user's learner knows.

    Spark takes a time with no zone to be in the session's, so that is where it gets it back from.
    """
    X = table.to_pandas()
    known = [] if header.empty is None else nw.from_native(header.empty).to_pandas().dtypes
    trained = dict(zip(header.names or (), known, strict=False))
    for name, values in X.items():
        dtype = trained.get(name, np.dtype(object))
        if getattr(values.dtype, "tz", None) is not None:
            own = getattr(dtype, "tz", None)
            X[name] = (
                values.dt.tz_convert(own)
                if own
                else values.dt.tz_convert(zone).dt.tz_localize(None)
            )
        elif dtype == "category":
            X[name] = values.where(values.isin(dtype.categories)).astype(dtype)
        elif isinstance(dtype, np.dtype) and dtype.kind in "fM" and values.dtype == object:
            # Decimals and dates come as objects.
            X[name] = values.astype(dtype)
    return X


def correct(scores: Column | str, trained_keep_rate: Column | float | str) -> Column:
    """The formula as a column expression, with no Python on the executors.

    For a Spark ML model, pass ``pyspark.ml.functions.vector_to_array("probability")[1]``. A null
    score stays null, and a score or a rate out of range stops the job.
    """
    score = (F.col(SQL.name(scores)) if isinstance(scores, str) else scores).cast("double")
    if isinstance(trained_keep_rate, Column):
        rate = trained_keep_rate.cast("double")
        rate = F.when((rate > 0) & (rate <= 1), rate).otherwise(
            F.raise_error(F.lit("a keep rate must lie in (0, 1]"))
        )
    else:
        rate = F.expr(rate_expression(SQL, RateSpec.parse(trained_keep_rate, "trained_keep_rate")))
    wrong = F.raise_error(F.concat(F.lit("a score must lie in [0, 1]: "), score.cast("string")))
    return F.when(score.isNull() | score.between(0, 1), scale_odds(score, rate)).otherwise(wrong)
