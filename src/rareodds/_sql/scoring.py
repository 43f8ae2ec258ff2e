"""A fitted model as one query that adds ``probability`` and ``flagged``."""

from itertools import pairwise
from typing import Any

from sklearn.utils.validation import check_is_fitted

from rareodds._core.curve import Curve
from rareodds._core.errors import InputError
from rareodds._core.rates import RateSpec
from rareodds._core.rules import Costs, Rule
from rareodds._models.boosted import BoostedTrees
from rareodds._models.calibrator import Calibrator
from rareodds._models.classifier import DownsampledClassifier
from rareodds._models.portable import trees_of
from rareodds._sql.dialects import PREFIX, Dialect, Stage, dialect_named
from rareodds._sql.rates import rate_expression
from rareodds._sql.trees import tree_stages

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
    model : Calibrator, BoostedTrees, or a DownsampledClassifier of boosted trees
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
    if not isinstance(model, Calibrator | DownsampledClassifier | BoostedTrees):
        raise _unsupported(model)
    check_is_fitted(model)
    if isinstance(model, Calibrator):
        stages = _calibrator(sql, model, score, trained_keep_rate)
    elif score is not None or trained_keep_rate is not None:
        raise InputError(
            "A score column and a trained keep rate are for a calibrator.", "Drop them."
        )
    else:
        stages = _classifier(sql, model)
    flag = _flag(sql, getattr(model, "threshold_", 0.5), getattr(model, "_rule", 0.5))
    flagged = f"CASE WHEN {flag} THEN 1 WHEN NOT ({flag}) THEN 0 END"
    return sql.query(table, stages, {"probability": _P, "flagged": flagged})


def _unsupported(learner: Any) -> InputError:
    return InputError(
        f"A {type(learner).__name__} can't be written as SQL.",
        "Use BoostedTrees, or score the rows first and export a Calibrator of those scores.",
    )


def _classifier(sql: Dialect, model: Any) -> list[Stage]:
    curve, log_rate, sign = None, 0.0, ""
    if isinstance(model, BoostedTrees):
        trees, encoder = model._trees, model._encoder
    else:
        portable, predictor = trees_of(model), model._predictor
        if portable is None or portable[0].forest or predictor.pilot is not None:
            raise _unsupported(model.estimator_)
        trees, encoder = portable
        curve, log_rate, sign = (
            predictor.curve,
            predictor.log_rate,
            "" if model._labels.index else "-",
        )
    stages, margin = tree_stages(sql, trees, encoder)
    return [
        *stages,
        {_SCORE: sign + margin},
        *_curve(sql, curve or Curve(d=0), sql.number(log_rate), True),
    ]


def _calibrator(sql: Dialect, model: Calibrator, score: str | None, rate: Any) -> list[Stage]:
    value = sql.as_double(sql.name(score or model._source.get("score", "score")))
    spec = RateSpec.parse(model._rate_or_default(rate), "The trained keep rate")
    logits = model.scale == "logit"
    valid = f"ABS({value}) < {sql.number(1e300)}" if logits else f"{value} BETWEEN 0 AND 1"
    first = {_SCORE: f"CASE WHEN {valid} THEN {value} END", _RATE: rate_expression(sql, spec)}
    if model._curve.method == "formula" and not logits:
        return [first, {_P: f"{_SCORE} * {_RATE} / ({_SCORE} * {_RATE} + (1 - {_SCORE}))"}]
    return [first, *_curve(sql, model._curve, f"LN({_RATE})", logits)]


def _small(value: str) -> str:
    """e to the minus absolute value. PostgreSQL raises an error where that would underflow."""
    return f"EXP(-LEAST(ABS({value}), 700))"


def _sigmoid(value: str) -> str:
    small = _small(value)
    return f"CASE WHEN {value} >= 0 THEN 1 WHEN {value} < 0 THEN {small} END / (1 + {small})"


def _curve(sql: Dialect, curve: Curve, log_rate: str, logits: bool) -> list[Stage]:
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


def _flag(sql: Dialect, threshold: float | None, rule: Rule | float) -> str:
    if threshold is not None:
        return f"{_P} >= {sql.number(threshold)}"
    assert isinstance(rule, Costs)
    alert, miss = (
        sql.as_double(sql.name(cost)) if isinstance(cost, str) else sql.number(cost)
        for cost in (rule.false_positive, rule.false_negative)
    )
    return f"{_P} * {miss} >= (1 - {_P}) * {alert} AND {miss} > 0"
