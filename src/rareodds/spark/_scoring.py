"""Scoring on the executors."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, IntegerType, StructField, StructType
from sklearn.utils.validation import check_is_fitted

from rareodds._core.errors import InputError
from rareodds._core.odds import scale_odds
from rareodds._core.rates import RateSpec
from rareodds._core.rules import cuts_by_row, rule_columns
from rareodds._models.adapters import last_step
from rareodds._models.calibrator import Calibrator
from rareodds._models.classifier import DownsampledClassifier, flag
from rareodds._models.learner import TreeLearner
from rareodds._sql.rates import rate_expression
from rareodds.spark._labelled import RATE, SQL, column, read_rate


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
    check_is_fitted(model)
    if taken := {"probability", "flagged"} & {name.lower() for name in df.columns}:
        raise InputError(f"The DataFrame already has a column {min(taken)!r}.", "Rename it first.")
    frame = df
    if isinstance(model, Calibrator):
        names = [score or model._source.get("score", "score")]
        spec = read_rate(df, model._rate_or_default(trained_keep_rate), "trained_keep_rate")
        frame = df.withColumn(RATE, F.expr(rate_expression(SQL, spec)))
    elif isinstance(model.estimator_, TreeLearner):
        names = model.estimator_._encoder.names
    elif hasattr(model, "feature_names_in_"):
        names = list(model.feature_names_in_)
    else:
        raise InputError("The model was fitted without column names.", "Fit it on a table.")
    for name in [*names, *(rule_columns(model._rule) if cuts_by_row(model._rule) else [])]:
        column(df, name)
    shared = df.sparkSession.sparkContext.broadcast(model)
    own = df.columns

    def apply(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            p, flagged = _predict(shared.value, pa.table(batch), names)
            added = batch.select(own).append_column("probability", pa.array(p))
            yield added.append_column("flagged", pa.array(flagged, pa.bool_()).cast(pa.int32()))

    fields = [StructField("probability", DoubleType()), StructField("flagged", IntegerType())]
    return frame.mapInArrow(apply, StructType([*df.schema, *fields]))


def _predict(model: Any, table: pa.Table, names: list[str]) -> tuple[Any, Any]:
    if isinstance(model, Calibrator):
        both = model.predict_proba(table[names[0]], table[RATE])
    else:
        # Spark gives each task one core.
        final = last_step(model.estimator_)
        for each in (model, *([final] if hasattr(final, "n_jobs") else [])):
            each.n_jobs = 1
        X = table.select(names)
        both = model.predict_proba(
            X if isinstance(model.estimator_, TreeLearner) else X.to_pandas()
        )
    p = both[:, model._labels.index].copy()
    return p, flag(p, model.threshold_, model._rule, table)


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
