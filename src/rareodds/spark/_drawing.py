"""Drawing a sample on the cluster, to keep or to fit on."""

from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rareodds._core.labels import FamilyName
from rareodds._core.pending import explaining_too_few
from rareodds._core.rate_spec import KEEP_RATE
from rareodds._core.time.moments import UTC, gap_text
from rareodds._export.sql import sampling as sample_sql
from rareodds._export.sql.sampling import SampleQuery
from rareodds._learners.registry import as_learner
from rareodds._models.estimators.base import set_fitted_model
from rareodds._models.estimators.regressor import DownsampledRegressor
from rareodds._models.fitting.fit import fit as fit_model
from rareodds._models.fitting.fit import prepare
from rareodds._models.roles import ModelRoles
from rareodds._sampling.drawing import plan_sample
from rareodds._sampling.settings import FitSettings
from rareodds._support.errors import InputError, require_one_of
from rareodds._support.findings.python_warnings import warn_of
from rareodds._workflows.template import make_template
from rareodds.spark._columns import RATE, SQL, Y, read_rate
from rareodds.spark._count_target import CountTarget
from rareodds.spark._keys import KEY, with_key
from rareodds.spark._labelled import FrameRoles, find_event, with_timing_of_history
from rareodds.spark._row_source import HARDNESS, SparkRows, cutoff_for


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
    exposure: str | float | None = None,
) -> DataFrame:
    """Keep every event and a share of the negatives, and add a `keep_rate` column.

    The rows don't depend on the partitioning. A uniform sample with `id` holds the rows that
    ``rareodds sample --id`` draws. Without `id`, rows are told apart by their contents, which
    costs a shuffle.

    Parameters
    ----------
    df : DataFrame
    target : str
        The column of labels, or of counts.
    keep : float or str
        The share to keep. For uniform sampling it may differ by row.
    id : str, optional
        A column of whole numbers or text that identifies each row.
    random_state : int, optional
        The seed; 0 by default, as on the command line.
    pos_label : label, optional
        The event.
    keep_rate : float or str, optional
        How the rows were sampled before; by default their `keep_rate` column, if they have one.
    sampling : {"uniform", "informed"}
        Informed sampling prefers the negatives that a pilot on all other columns finds hard.
    groups : str, optional
        For informed sampling, a column of groups that no pilot may both learn from and score.
    exposure : str or float, optional
        The column of exposures, or one number for all rows. It makes the target a count, and
        every row with a count above 0 is kept.

    Examples
    --------
    >>> import rareodds.spark
    >>> df = spark.range(1000).selectExpr("id", "id % 10 AS x", "id % 50 = 0 AS y")
    >>> rows = rareodds.spark.sample(df, target="y", keep=0.1, id="id")
    >>> rows.where("y").count(), rows.columns
    (20, ['id', 'x', 'y', 'keep_rate'])
    """
    require_one_of(sampling, ("uniform", "informed"), "sampling")
    seed = random_state or 0
    # This also refuses a `pos_label` for counts.
    template = make_template(None, exposure, pos_label=pos_label, random_state=seed)
    if keep_rate is None and KEEP_RATE in df.columns:
        keep_rate = KEEP_RATE
    users_columns = [F.col(SQL.name(name)) for name in df.columns if name != KEEP_RATE]
    if sampling == "informed":
        roles = FrameRoles(target, pos_label, keep_rate=keep_rate, groups=groups, exposure=exposure)
        rows = _informed_sample(df, roles, id, FitSettings.of(template.set_params(keep=keep)))
        return rows.select(*users_columns, F.col(RATE).alias(KEEP_RATE))
    incoming = None if keep_rate is None else read_rate(df, keep_rate, "keep_rate")
    frame = with_key(df, id)
    if exposure is None:
        frame = frame.withColumn(Y, find_event(df, target, pos_label, incoming is not None)[2])
    else:
        frame = CountTarget.of(frame, target, exposure, id).frame
    frame = frame.withColumn(sample_sql.EVENT, F.col(Y).cast("int"))
    # The events are marked already, so the query needs no label of theirs.
    query = SampleQuery(target, None, read_rate(df, keep, "keep"), id or KEY, seed, incoming)
    for stage in query.stages(SQL):
        frame = frame.withColumns({name: F.expr(value) for name, value in stage.items()})
    return frame.where(sample_sql.KEPT).select(
        *users_columns, F.expr(sample_sql.RATE).alias(KEEP_RATE)
    )


def _informed_sample(
    df: DataFrame, roles: FrameRoles, identifier: str | None, settings: FitSettings
) -> DataFrame:
    """The rows that a pilot finds hard, with their whole keep rate in the column `RATE`."""
    source = SparkRows(df, roles, identifier)
    source.class_counts.refuse_too_few(needs_negatives=source.labels.needs_negatives)
    # Spare rows serve a fit, and are no part of an extract.
    plan = replace(plan_sample(source, as_learner(None), settings), spare=0.0)
    sampling_scale = cutoff_for(plan, plan.kept)
    rows = source.admitted(plan, settings, sampling_scale, source.frame.columns)
    rate = F.least(F.lit(plan.cap), F.col(HARDNESS) * sampling_scale)
    return rows.withColumn(RATE, rate * F.col(RATE) if RATE in rows.columns else rate)


def fit(
    df: DataFrame,
    estimator: Any = None,
    *,
    target: str,
    exposure: str | float | None = None,
    id: str | None = None,
    sample_weight: str | None = None,
    keep_rate: float | str | None = None,
    groups: str | None = None,
    time: str | None = None,
    as_of: Any = None,
    time_zone: str | None = None,
    memory: str | None = None,
    **options: Any,
) -> Any:
    """Sample on the cluster, and fit an ordinary model on the driver.

    Every column that has no role is a feature, and the learner gets them as an Arrow table.

    Parameters
    ----------
    df : DataFrame
    estimator : learner, optional
        The learner, as in `DownsampledClassifier` or `DownsampledRegressor`.
    target : str
        The column of labels, or of counts.
    exposure : str or float, optional
        The column of exposures, or one number for all rows. It makes the target a count. So does
        a learner of counts only, such as `Poisson`, for which it is 1 by default.
    id : str, optional
        A column that identifies each row. It is no feature, and it saves a shuffle.
    sample_weight, groups, time : str, optional
        The columns that hold what ``DownsampledClassifier.fit`` takes under these names.
    keep_rate : float or str, optional
        How the negatives were sampled before they came here.
    as_of : date or number, optional
        When the labels were read, if there is a `gap`. By default it is the latest `time`.
    time_zone : str, optional
        The zone whose calendar an alert budget follows, such as "America/New_York". The default is
        UTC, whatever the session's zone is.
    memory : str, optional
        The driver's memory, such as "2GB". By default it is what is free. A sample that won't fit
        in it, or in Spark's limit on results, is refused before it is drawn.
    **options
        The model's parameters. `cv` can only be a number of folds.

    Returns
    -------
    DownsampledClassifier, or DownsampledRegressor for counts

    Examples
    --------
    >>> import rareodds.spark
    >>> df = spark.range(1000).selectExpr("id", "id % 10 AS x", "id % 50 = 0 AS y")
    >>> model = rareodds.spark.fit(df, target="y", id="id", keep=0.5, random_state=0)
    >>> model.feature_names_in_.tolist(), model.keep_rate_
    (['x'], 0.5)
    """
    model = make_template(estimator, exposure, **options)
    if model.cv is not None and not isinstance(model.cv, int):
        raise InputError(
            "A splitter needs all rows in one place.", "Use groups=, time= or a number of folds."
        )
    roles = FrameRoles(
        target, None, sample_weight, keep_rate, groups, time, model.gap, as_of, time_zone
    )
    family: FamilyName
    if isinstance(model, DownsampledRegressor):
        family, roles = "poisson", replace(roles, exposure=1.0 if exposure is None else exposure)
    else:
        family, roles = "binomial", replace(roles, pos_label=model.pos_label)
    settings = FitSettings.of(model)
    # A bad learner is refused before the cluster does any work.
    learner = prepare(as_learner(model.estimator), settings, family)
    roles, timing = with_timing_of_history(df, roles, model.cv)
    settings = replace(settings, gap=timing.gap)
    source = SparkRows(df, roles, id, memory)
    maturity = source.times.maturity
    with explaining_too_few(maturity, source.pending):
        fitted = fit_model(source, learner, settings).model.with_findings(timing.findings)
    if maturity is not None and source.pending is not None:
        fitted = fitted.with_findings(maturity.findings(source.pending))
    fitted = fitted.with_findings(source.findings)
    model_roles = ModelRoles(
        target=target,
        exposure=exposure if isinstance(exposure, str) else None,
        id=id,
        group=groups,
        time=roles.time,
        # A column in Spark has no zone of its own.
        time_zone=(time_zone or UTC) if source.events.dated else None,
        gap=gap_text(timing.remembered_gap),
        weight=sample_weight,
        keep_rate=None if keep_rate is None else str(keep_rate),
    )
    set_fitted_model(model, fitted.with_training(roles=model_roles))
    warn_of(model.findings_)
    return model
