"""Evaluating on the cluster, from sums over narrow ranges of the score."""

from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rareodds._core.binned import BINS_PER_LOGIT, ScoreBins
from rareodds._core.errors import InputError
from rareodds._core.metrics import EPSILON
from rareodds._core.rules import Rule, attach, read_rule, rule_columns
from rareodds._workflows.evaluation import Evaluation
from rareodds._workflows.judging import EvaluationSet
from rareodds.spark._labelled import RATE, WEIGHT, FrameRoles, LabelledFrame, Y, column


def evaluate(
    df: DataFrame,
    *,
    target: str,
    score: str = "probability",
    threshold: float | str | Rule = 0.5,
    keep_rate: float | str | None = None,
    sample_weight: str | None = None,
    pos_label: Any = None,
) -> Evaluation:
    """Measure a column of probabilities as `rareodds.evaluate` does, and collect no rows.

    The cluster sums each class over ranges of 1/1024 in log odds. The counts at the threshold are
    exact. The order within a range is lost, so the result's `error_bounds` says how far ROC AUC
    and average precision can be from their exact values. The intervals take the rows to be
    independent, and a rule can't read a column.
    """
    rule = read_rule(threshold)
    if rule_columns(rule):
        raise InputError(
            "On Spark a rule can't read a column.", "Use MaxAlertRate, or costs that are numbers."
        )
    labelled = LabelledFrame.of(df, FrameRoles(target, pos_label, sample_weight, keep_rate))
    column(df, score)

    def rows_in(bins: ScoreBins) -> EvaluationSet:
        return EvaluationSet(attach(rule, bins.rows(), {}), labelled.labels, rule)

    bins = _aggregate(labelled, score, 0.5 if isinstance(rule, Rule) else rule)
    decision = rows_in(bins).decide(bins.scores())[1]
    if isinstance(rule, Rule):
        # The chosen threshold may lie inside a range, which a second pass splits there.
        bins = _aggregate(labelled, score, decision.threshold)
    result = rows_in(bins).judge(score, bins.scores(), chosen=decision)[1]
    counts = replace(result.counts, keep_rate=labelled.census.keep_rate)
    return replace(result, counts=counts, error_bounds=bins.error_bounds())


def _aggregate(labelled: LabelledFrame, score: str, threshold: float | None) -> ScoreBins:
    frame = labelled.frame
    p = column(frame, score).cast("double")
    weight = F.col(WEIGHT) if WEIGHT in frame.columns else F.lit(1.0)
    weight = weight / F.col(RATE) if RATE in frame.columns else weight
    inner = F.least(F.greatest(p, F.lit(EPSILON)), F.lit(1 - EPSILON))
    step = F.floor(F.log(inner / (1 - inner)) * BINS_PER_LOGIT)
    key = F.when(p.between(0, 1), 2 * step + (p >= threshold).cast("long"))
    sums = {
        "count": F.count("*"),
        "weight": F.sum(weight),
        "squares": F.sum(weight * weight),
        "weighted_scores": F.sum(weight * p),
        "lowest": F.min(p),
        "highest": F.max(p),
    }
    named = [value.alias(name) for name, value in sums.items()]
    table = frame.groupBy(key.alias("key"), F.col(Y).alias("y")).agg(*named).toArrow()
    if bad := sum(table.filter(table["key"].is_null())["count"].to_pylist()):
        raise InputError(
            f"Column {score!r} must hold probabilities in [0, 1], but {bad:,} row(s) are null, "
            "NaN or outside that.",
            "Score those rows, or filter them out first.",
        )
    return ScoreBins(**{name: table[name].to_numpy() for name in table.column_names})
