"""Scoring on the executors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, IntegerType, StructField

from rareodds._core.odds import scale_odds
from rareodds._core.rate_spec import RateSpec
from rareodds._export import outputs
from rareodds._export.sql.exposure import exposure_expression
from rareodds._export.sql.rate_expression import RATE_OF_ONE, trained_rate_expression
from rareodds._features.frames import InputColumns
from rareodds._features.history.mismatch import require_history
from rareodds._models.decision_policy import DecisionPolicy
from rareodds._models.estimators.base import ModelHolder, model_of
from rareodds._models.estimators.calibrator import Calibrator
from rareodds._models.estimators.classifier import DownsampledClassifier
from rareodds._models.estimators.regressor import DownsampledRegressor
from rareodds._models.scoring import Scoring
from rareodds._support.errors import InputError
from rareodds._support.types import Floats
from rareodds.spark._columns import RATE, SQL, column, read_rate
from rareodds.spark._mapping import map_batches


def predict(
    df: DataFrame,
    model: DownsampledClassifier | DownsampledRegressor | Calibrator,
    *,
    score: str | None = None,
    trained_keep_rate: float | str | None = None,
    exposure: str | float | None = None,
) -> DataFrame:
    """Add `probability`, and `flagged` as 1 or 0, in Arrow batches on the executors.

    A count model adds `rate` in their place, and `expected` if the rows have an exposure.

    Parameters
    ----------
    df : DataFrame
        The rows to score. Their columns are matched to the model's by name.
    model : fitted DownsampledClassifier, DownsampledRegressor or Calibrator
    score, trained_keep_rate : optional
        For a calibrator, as in `rareodds.to_sql`.
    exposure : str or float, optional
        For a count model, the column of exposures, or one number for all rows. By default it is
        the column that the model was fitted with, if `df` has that. With "none" only `rate` is
        added. An exposure that is missing or negative stops the job.

    Examples
    --------
    >>> import rareodds.spark
    >>> model = rareodds.Calibrator("formula").fit([0.2, 0.8], [0, 1], trained_keep_rate=0.25)
    >>> row = rareodds.spark.predict(spark.sql("SELECT 0.8D AS score"), model).first()
    >>> round(row.probability, 6), row.flagged
    (0.5, 1)
    """
    if not isinstance(df, DataFrame) or not isinstance(model, ModelHolder):
        raise InputError(
            "predict takes a DataFrame, then a DownsampledClassifier, a DownsampledRegressor or a "
            "Calibrator."
        )
    fitted = model_of(model)
    exposure = outputs.exposure_to_read(fitted, exposure, df.columns)
    frame, scoring = df, fitted.scoring
    if scoring.given_scores is not None:
        names = [fitted.score_column(score)]
        spec = read_rate(df, fitted.trained_rate(trained_keep_rate), "trained_keep_rate")
        rate = trained_rate_expression(SQL, spec, scoring.given_scores.has_whole_segment)
        frame = df.withColumn(RATE, F.expr(rate))
    elif scoring.learner.reads_through_schema and scoring.schema is not None:
        names = scoring.schema.names
    elif scoring.input_columns.names is not None:
        names = scoring.input_columns.names
    else:
        raise InputError("The model was fitted without column names.", "Fit it on a table.")
    require_history(names, df.columns, fitted.roles.target)
    for name in [*names, *fitted.policy.cost_columns]:
        column(df, name)
    # Spark gives each task one core.
    shipped = fitted.for_one_core()
    zone = df.sparkSession.conf.get("spark.sql.session.timeZone")
    predictions_of = partial(_predictions, shipped.scoring, names, zone)
    if outputs.gives_rates(fitted):
        return _with_rates(frame, predictions_of, exposure)
    return _with_probabilities(frame, predictions_of, shipped.policy).drop(RATE)


def _with_probabilities(
    df: DataFrame, probabilities_of: Callable[[pa.Table], Floats], policy: DecisionPolicy
) -> DataFrame:
    _refuse_taken(df, {"probability", "flagged"})

    def add_scores(batch: pa.RecordBatch) -> pa.RecordBatch:
        table = pa.table(batch)
        p = probabilities_of(table)
        flagged = pa.array(policy.flags(p, table), pa.bool_()).cast(pa.int32())
        return batch.append_column("probability", pa.array(p)).append_column("flagged", flagged)

    fields = [StructField("probability", DoubleType()), StructField("flagged", IntegerType())]
    return map_batches(df, add_scores, fields)


def _with_rates(
    df: DataFrame, rates_of: Callable[[pa.Table], Floats], exposure: str | float | None
) -> DataFrame:
    _refuse_taken(df, {outputs.RATE} if exposure is None else {outputs.RATE, outputs.EXPECTED})
    if isinstance(exposure, str):
        column(df, exposure)

    def add_rates(batch: pa.RecordBatch) -> pa.RecordBatch:
        return batch.append_column(outputs.RATE, pa.array(rates_of(pa.table(batch))))

    scored = map_batches(df, add_rates, [StructField(outputs.RATE, DoubleType())])
    if exposure is None:
        return scored
    exposures = F.expr(exposure_expression(SQL, exposure))
    return scored.withColumn(outputs.EXPECTED, F.col(outputs.RATE) * exposures)


def _refuse_taken(df: DataFrame, added: set[str]) -> None:
    if taken := added & {name.lower() for name in df.columns}:
        raise InputError(f"The DataFrame already has a column {min(taken)!r}.", "Rename it first.")


def _predictions(scoring: Scoring, names: list[str], zone: Any, table: pa.Table) -> Floats:
    """The probabilities or the rates for one batch, of which the model reads the named columns."""
    if scoring.given_scores is not None:
        return scoring.predictions(table[names[0]], table[RATE])
    X = table.select(names)
    if not scoring.learner.reads_through_schema:
        X = scoring.known_categories.in_table(X.to_pandas())
        X = _as_trained(X, scoring.input_columns, zone)
    return scoring.predictions(X)


def _as_trained(X: Any, columns: InputColumns, session_zone: str) -> Any:
    """A pandas table, given the types and the time zones that a user's learner knows.

    Spark takes a time with no zone to be in the session's, so that is where it gets it back from.
    """
    dtypes = [] if columns.empty is None else nw.from_native(columns.empty).to_pandas().dtypes
    trained_dtypes = dict(zip(columns.names or (), dtypes, strict=False))
    for name, values in X.items():
        dtype = trained_dtypes.get(name, np.dtype(object))
        arrives_with_zone = getattr(values.dtype, "tz", None) is not None
        trained_zone = getattr(dtype, "tz", None)
        if arrives_with_zone and trained_zone:
            X[name] = values.dt.tz_convert(trained_zone)
        elif arrives_with_zone:
            X[name] = values.dt.tz_convert(session_zone).dt.tz_localize(None)
        elif dtype == "category":
            X[name] = values.where(values.isin(dtype.categories)).astype(dtype)
        elif values.dtype == object and dtype.kind != "O":
            X[name] = _from_objects(values, dtype)
    return X


def _from_objects(values: Any, trained_dtype: Any) -> Any:
    """Give a type to what pandas holds as objects: decimals, dates, and booleans with a null."""
    if trained_dtype.kind == "b":
        # NumPy's booleans can't be missing.
        return values.astype("boolean")
    if trained_dtype.kind in "iu":
        return values.astype(float)
    return values.astype(trained_dtype)


def correct(scores: Column | str, trained_keep_rate: Column | float | str) -> Column:
    """The formula as a column expression, with no Python on the executors.

    A null score stays null, and a score or a rate that is out of range stops the job. So does a
    rate of 1 in a column, which may mark an event. Name a segment that was kept whole, as in
    ``"channel:web=0.01,store=1"``.

    Parameters
    ----------
    scores : Column or str
        The event's probabilities on the sampled scale. For a Spark ML model, pass
        ``pyspark.ml.functions.vector_to_array("probability")[1]``.
    trained_keep_rate : Column, float or str
        The share of the negatives that trained the model behind those scores.

    Examples
    --------
    >>> import rareodds.spark
    >>> corrected = rareodds.spark.correct("score", 0.25)
    >>> round(spark.sql("SELECT 0.8D AS score").select(corrected).first()[0], 6)
    0.5
    """
    score = (F.col(SQL.name(scores)) if isinstance(scores, str) else scores).cast("double")
    if isinstance(trained_keep_rate, Column):
        rate = trained_keep_rate.cast("double")
        rate = (
            F.when((rate > 0) & (rate < 1), rate)
            .when(rate == 1, F.raise_error(F.lit(RATE_OF_ONE)))
            .otherwise(F.raise_error(F.lit("a keep rate must lie in (0, 1]")))
        )
    else:
        spec = RateSpec.parse(trained_keep_rate, "trained_keep_rate")
        rate = F.expr(trained_rate_expression(SQL, spec, has_whole_segment=False))
    range_error = F.raise_error(
        F.concat(F.lit("a score must lie in [0, 1]: "), score.cast("string"))
    )
    return F.when(score.isNull() | score.between(0, 1), scale_odds(score, rate)).otherwise(
        range_error
    )
