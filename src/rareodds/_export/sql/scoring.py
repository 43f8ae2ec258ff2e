"""A fitted model as one query that adds ``probability`` and ``flagged``."""

from itertools import pairwise
from typing import Any

from rareodds._core.curve import Curve
from rareodds._core.errors import InputError
from rareodds._core.rate_spec import RateSpec
from rareodds._core.rules import Costs, Rule
from rareodds._export.proof import prove_portable
from rareodds._export.sql.dialects import PREFIX, SqlDialect, Stage, dialect_named
from rareodds._export.sql.linear import linear_stages
from rareodds._export.sql.rate_expression import rate_expression
from rareodds._export.sql.trees import tree_stages
from rareodds._learners.ensemble import PortableTrees
from rareodds._models.fitted import FittedModel
from rareodds._models.views import Estimator, model_of

_SCORE, _RATE, _Z, _P = (PREFIX + name for name in ("score", "rate", "z", "p"))


def to_sql(
    model: Any,
    *,
    dialect: str,
    table: str,
    score: str | None = None,
    trained_keep_rate: float | str | None = None,
) -> str:
    """Write one query that gives a table's columns, `probability`, and `flagged` as 1 or 0.

    Parameters
    ----------
    model : Calibrator, BoostedTrees, Logistic, or a DownsampledClassifier of those or LightGBM
        The query holds all of it: categories, dates, missing values, curve and decision rule.
    dialect : {"duckdb", "postgresql", "spark"}
    table : str
        The table or view to read, as ``name`` or ``schema.name``. Letter case is kept.
    score : str, optional
        For a calibrator, the column of scores. By default the one that it was fitted on, or else
        "score". A missing or impossible score gives NULL.
    trained_keep_rate : float or str, optional
        For a calibrator: a number, a column, or ``channel:web=0.01,store=0.1``. By default the
        one that it was fitted with.
    """
    sql = dialect_named(dialect)
    if not isinstance(model, Estimator):
        raise _unsupported(type(model).__name__)
    return scoring_query(model_of(model), sql, table, score, trained_keep_rate)


def scoring_query(
    model: FittedModel,
    sql: SqlDialect,
    table: str,
    score: str | None = None,
    trained_keep_rate: float | str | None = None,
) -> str:
    """The query that `to_sql` describes."""
    if model.given_scores is not None:
        stages = _calibrator(sql, model, score, trained_keep_rate)
    elif score is not None or trained_keep_rate is not None:
        raise InputError(
            "A score column and a trained keep rate are for a calibrator.", "Drop them."
        )
    else:
        stages = _classifier(sql, model)
    flag = _flag(sql, model.lowest_flagged, model.rule)
    flagged = f"CASE WHEN {flag} THEN 1 WHEN NOT ({flag}) THEN 0 END"
    return sql.query(table, stages, {"probability": _P, "flagged": flagged})


def _unsupported(name: str) -> InputError:
    return InputError(
        f"A {name} can't be written as SQL.",
        "Use BoostedTrees or Logistic, or score the rows first and export a Calibrator of them.",
    )


def _classifier(sql: SqlDialect, model: FittedModel) -> list[Stage]:
    learnt = model.portable()
    if isinstance(learnt, PortableTrees) and learnt.ensemble.kind == "probability":
        raise _unsupported("LightGBM model with another objective, sigmoid or boosting type")
    if learnt is None or learnt.bounded or model.pilot is not None:
        raise _unsupported(model.margin.name)
    prove_portable(model, "in SQL")
    if isinstance(learnt, PortableTrees):
        stages, second_class = tree_stages(sql, learnt)
    else:
        stages, second_class = linear_stages(sql, learnt)
    margin = second_class if model.labels.index else f"-{second_class}"
    curve = _curve(sql, model.curve or Curve(d=0), sql.number(model.log_rate), logits=True)
    return [*stages, {_SCORE: margin}, *curve]


def _calibrator(
    sql: SqlDialect, model: FittedModel, score: str | None, rate: float | str | None
) -> list[Stage]:
    assert model.curve is not None
    value = sql.as_double(sql.column(model.score_column(score)))
    spec = RateSpec.parse(model.trained_rate(rate), "The trained keep rate")
    logits = not model.margin.bounded
    valid = f"ABS({value}) < {sql.number(1e300)}" if logits else f"{value} BETWEEN 0 AND 1"
    first = {_SCORE: f"CASE WHEN {valid} THEN {value} END", _RATE: rate_expression(sql, spec)}
    if model.curve.method == "formula" and not logits:
        return [first, {_P: f"{_SCORE} * {_RATE} / ({_SCORE} * {_RATE} + (1 - {_SCORE}))"}]
    return [first, *_curve(sql, model.curve, f"LN({_RATE})", logits)]


def _small(value: str) -> str:
    """e to the minus absolute value. PostgreSQL raises an error where that would underflow."""
    return f"EXP(-LEAST(ABS({value}), 700))"


def _sigmoid(value: str) -> str:
    small = _small(value)
    return f"CASE WHEN {value} >= 0 THEN 1 WHEN {value} < 0 THEN {small} END / (1 + {small})"


def _curve(sql: SqlDialect, curve: Curve, log_rate: str, logits: bool) -> list[Stage]:
    a, b, c, d, resolution = map(sql.number, (curve.a, curve.b, curve.c, curve.d, curve.resolution))
    if logits:
        # ln(s) and -ln(1 - s) add up to the logit. Curves for logits have no resolution.
        up = f"(LEAST({_SCORE}, 0) - LN(1 + {_small(_SCORE)}))"
        down = f"({_SCORE} - {up})"
    else:
        up, down = f"LN({_SCORE} + {resolution})", f"(-LN(1 - {_SCORE} + {resolution}))"
    z = {_Z: f"{a} * {up} + {b} * {down} + {c} + {d} * {log_rate}"}
    if not curve.knots:
        return [z, {_P: _sigmoid(_Z)}]
    number = sql.number
    cases = [f"WHEN {_Z} <= {number(curve.knots[0])} THEN {number(curve.levels[0])}"]
    for (x0, y0), (x1, y1) in pairwise(zip(curve.knots, curve.levels, strict=True)):
        line = "" if y0 == y1 else f" + {number((y1 - y0) / (x1 - x0))} * ({_Z} - {number(x0)})"
        cases.append(f"WHEN {_Z} <= {number(x1)} THEN {number(y0)}{line}")
    cases.append(f"WHEN {_Z} IS NOT NULL THEN {number(curve.levels[-1])}")
    return [z, {_P: "CASE " + "\n      ".join(cases) + " END"}]


def _flag(sql: SqlDialect, threshold: float | None, rule: Rule | float) -> str:
    if threshold is not None:
        return f"{_P} >= {sql.number(threshold)}"
    assert isinstance(rule, Costs)
    alert, miss = (
        sql.as_double(sql.column(cost)) if isinstance(cost, str) else sql.number(cost)
        for cost in (rule.false_positive, rule.false_negative)
    )
    return f"{_P} * {miss} >= (1 - {_P}) * {alert} AND {miss} > 0"
