"""Drawing a sample on the cluster, to keep or to fit on."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rareodds._core.errors import InputError, one_of
from rareodds._core.rate_spec import KEEP_RATE
from rareodds._export.sql import sampling as drawn
from rareodds._export.sql.sampling import SampleQuery
from rareodds._learners.registry import as_learner
from rareodds._models import fitting
from rareodds._models.classifier import DownsampledClassifier
from rareodds._models.views import adopt, warn_of
from rareodds._sampling.drawing import plan_sieve
from rareodds._sampling.settings import Settings
from rareodds.spark._labelled import RATE, SQL, FrameRoles, column, find_event, read_rate
from rareodds.spark._row_source import HARDNESS, KEY, SparkRows, with_key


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
        roles = FrameRoles(target, pos_label, keep_rate=keep_rate, groups=groups)
        return _informed(df, roles, id, keep, seed).select(*kept, F.col(RATE).alias(KEEP_RATE))
    incoming = None if keep_rate is None else read_rate(df, keep_rate, "keep_rate")
    labels, _ = find_event(df, target, pos_label, incoming is not None)
    frame = with_key(df, id)
    query = SampleQuery(
        target, str(labels.positive), read_rate(df, keep, "keep"), id or KEY, seed, incoming
    )
    frame = frame.withColumn(
        drawn.EVENT, (column(df, target) == F.lit(labels.positive)).cast("int")
    )
    for stage in query.stages(SQL):
        frame = frame.withColumns({name: F.expr(value) for name, value in stage.items()})
    return frame.where(drawn.KEPT).select(*kept, F.expr(drawn.RATE).alias(KEEP_RATE))


def _informed(
    df: DataFrame, roles: FrameRoles, identifier: str | None, keep: Any, seed: int
) -> DataFrame:
    """The rows that a pilot finds hard, with their whole keep rate in the column `RATE`."""
    settings = Settings.of(DownsampledClassifier(keep=keep, threshold=0.5, random_state=seed))
    source = SparkRows(df, roles, identifier)
    source.census.refuse_too_few()
    sieve = plan_sieve(source, as_learner(None), settings)
    level = sieve.level_for(sieve.kept)
    rows = source.admitted(sieve, settings, level, source.frame.columns)
    rate = F.least(F.lit(sieve.cap), F.col(HARDNESS) * level)
    return rows.withColumn(RATE, rate * F.col(RATE) if RATE in rows.columns else rate)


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
    roles = FrameRoles(target, model.pos_label, sample_weight, keep_rate, groups, time)
    settings = Settings.of(model)
    # A bad learner is refused before the cluster does any work.
    learner = fitting.prepare(as_learner(estimator), settings)
    adopt(model, fitting.fit(SparkRows(df, roles, id, memory), learner, settings).model)
    warn_of(model.findings_)
    return model
