"""A fitted model as one query that adds its outputs to a table."""

from typing import Any

from rareodds._core.calibration.curve import Curve
from rareodds._core.rate_spec import RateSpec
from rareodds._export.outputs import (
    EXPECTED,
    RATE,
    ExposureArgument,
    curve_of,
    exposure_to_read,
    gives_rates,
    refuse_clash,
)
from rareodds._export.proof import prove_portable
from rareodds._export.sql.dialects import PREFIX, Spark, SqlDialect, Stage, dialect_named
from rareodds._export.sql.exposure import EXPOSURE, expected_expression, exposure_expression
from rareodds._export.sql.expressions import LARGEST_EXPONENT, SMALLEST_PRODUCT, SQL, Expression
from rareodds._export.sql.linear import linear_stages
from rareodds._export.sql.rate_expression import trained_rate_expression
from rareodds._export.sql.trees import tree_stages
from rareodds._learners.trees.ensemble import PortableTrees
from rareodds._models.decision_policy import DecisionPolicy
from rareodds._models.estimators.base import Estimator, model_of
from rareodds._models.fitted import FittedModel
from rareodds._support.errors import InputError

# The query's intermediate columns.
_SCORE = PREFIX + "score"
_KEEP_RATE = PREFIX + "rate"
_MARGIN = PREFIX + "margin"
# The prediction: a probability, or a rate.
_P = PREFIX + "p"
_UNFENCED_P = PREFIX + "unfenced_p"

# A score this large counts as infinite.
_INFINITE_SCORE = 1e300


def to_sql(
    model: Any,
    *,
    dialect: str,
    table: str,
    score: str | None = None,
    trained_keep_rate: float | str | None = None,
    exposure: ExposureArgument = None,
) -> str:
    """Write one query that gives a table's columns, `probability`, and `flagged` as 1 or 0.

    The query of a count model gives `rate` in their place, and `expected` if it has an exposure.

    Parameters
    ----------
    model : fitted estimator
        A `Calibrator`, `BoostedTrees`, `Blend`, `Logistic` or `Poisson`, or a
        `DownsampledClassifier` or `DownsampledRegressor` of those learners or of LightGBM. The
        query holds all of it: categories, dates, missing values, curve and decision rule.
    dialect : {"duckdb", "postgresql", "spark"}
        The engine that will run the query.
    table : str
        The table or view to read, as ``name`` or ``schema.name``. Letter case is kept.
    score : str, optional
        For a calibrator, the column of scores. By default the one that it was fitted on, or else
        "score". A missing or impossible score gives NULL.
    trained_keep_rate : float or str, optional
        For a calibrator: a number, a column, or ``channel:web=0.01,store=0.1``. By default the
        one that it was fitted with. A 1 in a column stops the query, since it may mark an event,
        unless the fit had a segment that was kept whole.
    exposure : str or float, optional
        For a count model, the column of exposures, or one number for all rows. By default it is
        the column that the model was fitted with, if that had a name. With "none" the query
        gives only `rate`. An exposure that is missing or negative stops the query.

    Returns
    -------
    str
        One ``SELECT`` statement, which needs nothing installed in the database. It keeps the
        order in which the engine reads the rows.

    Examples
    --------
    >>> import rareodds as ro
    >>> model = ro.Calibrator("formula").fit(
    ...     [0.9, 0.7, 0.6, 0.2], [1, 0, 1, 0], trained_keep_rate=0.1
    ... )
    >>> print(ro.to_sql(model, dialect="duckdb", table="payments"))
    WITH rareodds_0 AS (
    ...
      FROM "payments"
    ...
        rareodds_p AS probability,
        CASE WHEN rareodds_p >= ... END AS flagged
    FROM rareodds_1
    """
    sql = dialect_named(dialect)
    if not isinstance(model, Estimator):
        raise _unsupported(type(model).__name__)
    return scoring_query(model_of(model), sql, table, score, trained_keep_rate, exposure)


def scoring_query(
    model: FittedModel,
    sql: SqlDialect,
    table: str,
    score: str | None = None,
    trained_keep_rate: float | str | None = None,
    exposure: ExposureArgument = None,
) -> str:
    """The query that `to_sql` describes."""
    exposure = exposure_to_read(model, exposure)
    if model.scoring.given_scores is not None:
        stages = _calibrator_stages(sql, model, score, trained_keep_rate)
    elif score is not None or trained_keep_rate is not None:
        raise InputError(
            "A score column and a trained keep rate are for a calibrator.",
            "Drop them, since this model works out its scores from the features.",
        )
    else:
        stages = _learner_stages(sql, model)
    stages = _with_prediction_fenced(sql, stages)
    if gives_rates(model):
        return _query_of_rates(sql, model, table, stages, exposure)
    is_flagged = _flag_condition(sql, model.policy)
    # With no ELSE, a row that has no probability gets NULL.
    flagged = f"CASE WHEN {is_flagged} THEN 1 WHEN NOT ({is_flagged}) THEN 0 END"
    return sql.query(table, stages, {"probability": _P, "flagged": flagged})


def _with_prediction_fenced(sql: SqlDialect, stages: list[Stage]) -> list[Stage]:
    """Keep Spark from pushing a user's filter on the prediction down through the stages.

    It would paste each feature's expression into each split of each tree, and never finish. It
    pushes no filter on a generator's column beneath that generator.
    """
    if not isinstance(sql, Spark):
        return stages
    *earlier, last = stages
    assert isinstance(last, dict)
    return [*earlier, {_UNFENCED_P: last[_P]}, {_P: f"explode(array({_UNFENCED_P}))"}]


def _query_of_rates(
    sql: SqlDialect,
    model: FittedModel,
    table: str,
    stages: list[Stage],
    exposure: str | float | None,
) -> str:
    """The query that adds the rate of these stages, and with an exposure the expected count."""
    assert model.scoring.schema is not None
    columns_read = list(model.scoring.schema.names)
    outputs = {RATE: _P}
    if exposure is not None:
        stages = [*stages, {EXPOSURE: exposure_expression(sql, exposure)}]
        outputs[EXPECTED] = expected_expression(sql, _P)
        columns_read.append(str(exposure))
    refuse_clash(outputs, columns_read)
    return sql.query(table, stages, outputs)


def _unsupported(name: str) -> InputError:
    return InputError(
        f"A {name} can't be written as SQL.",
        "Use BoostedTrees, Logistic or Poisson. For labels, you can also score the rows first and "
        "export a Calibrator of the scores.",
    )


def _learner_stages(sql: SqlDialect, model: FittedModel) -> list[Stage]:
    """The stages from the table's features to the prediction."""
    portable = model.scoring.portable()
    if isinstance(portable, PortableTrees) and portable.ensemble.kind == "probability":
        raise _unsupported("LightGBM model with another objective, sigmoid or boosting type")
    if portable is None or portable.from_probabilities or model.scoring.pilot is not None:
        raise _unsupported(model.scoring.learner.name)
    prove_portable(model.scoring, "in SQL")
    if isinstance(portable, PortableTrees):
        stages, second_class_margin = tree_stages(sql, portable)
    else:
        stages, second_class_margin = linear_stages(sql, portable)
    margin = second_class_margin if model.scoring.labels.index == 1 else f"-{second_class_margin}"
    curve = curve_of(model.scoring)
    return stages + _curve_stages(sql, curve, margin, sql.number(model.scoring.log_keep_rate))


def _calibrator_stages(
    sql: SqlDialect, model: FittedModel, score: str | None, rate: float | str | None
) -> list[Stage]:
    """The stages from a column of scores to the probability."""
    curve, given_scores = model.scoring.curve, model.scoring.given_scores
    assert curve is not None and given_scores is not None
    from_probabilities = model.scoring.learner.from_probabilities
    value = sql.as_double(sql.column(model.score_column(score)))
    spec = RateSpec.parse(model.trained_rate(rate), "The trained keep rate")
    if from_probabilities:
        is_valid = f"{value} BETWEEN 0 AND 1"
    else:
        is_valid = f"ABS({value}) < {sql.number(_INFINITE_SCORE)}"
    trained_rate = trained_rate_expression(sql, spec, given_scores.has_whole_segment)
    inputs = {_SCORE: f"CASE WHEN {is_valid} THEN {value} END", _KEEP_RATE: trained_rate}
    if curve.method == "formula" and from_probabilities:
        # On probabilities the formula needs no logarithm, and keeps 0 and 1 exactly.
        p = f"{_SCORE} * {_KEEP_RATE} / ({_SCORE} * {_KEEP_RATE} + (1 - {_SCORE}))"
        is_tiny = f"{_SCORE} < {sql.number(SMALLEST_PRODUCT)} / {_KEEP_RATE}"
        return [inputs, {_P: f"CASE WHEN {is_tiny} THEN {sql.number(0.0)} ELSE {p} END"}]
    margin = _logit_of(_SCORE) if from_probabilities else _SCORE
    return [inputs, *_curve_stages(sql, curve, margin, f"LN({_KEEP_RATE})")]


def _logit_of(p: str) -> str:
    """A probability's logit. SQL has no logarithm of 0, so 0 and 1 get the largest safe logits."""
    ends = f"WHEN {p} = 0 THEN -{LARGEST_EXPONENT} WHEN {p} = 1 THEN {LARGEST_EXPONENT}"
    return f"CASE {ends} ELSE LN({p} / (1 - {p})) END"


def _curve_stages(sql: SqlDialect, curve: Curve, margin: str, log_keep_rate: str) -> list[Stage]:
    """One stage for the margin and one for each step. The last gives the prediction."""
    stages: list[Stage] = [{_MARGIN: margin}]
    column = _MARGIN
    for number, step in enumerate(curve.steps, 1):
        value = step.apply(Expression(sql, column), Expression(sql, log_keep_rate), SQL)
        column = _P if number == len(curve.steps) else f"{PREFIX}step{number}"
        stages.append({column: str(value)})
    return stages


def _flag_condition(sql: SqlDialect, policy: DecisionPolicy) -> str:
    """That a row reaches the threshold, or else is `worth_flagging` at its own costs."""
    if policy.lowest_flagged is not None:
        return f"{_P} >= {sql.number(policy.lowest_flagged)}"
    assert policy.costs is not None
    false_alert = _cost(sql, policy.costs.false_positive)
    missed_event = _cost(sql, policy.costs.false_negative)
    return f"{_P} * {missed_event} >= (1 - {_P}) * {false_alert} AND {missed_event} > 0"


def _cost(sql: SqlDialect, cost: float | str) -> str:
    """A cost as a number, or as the column that it names."""
    if isinstance(cost, str):
        return sql.as_double(sql.column(cost))
    return sql.number(cost)
