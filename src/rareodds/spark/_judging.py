"""Evaluating on the cluster, from sums over narrow ranges of the score."""

from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from rareodds._core.metrics.estimates import EPSILON
from rareodds._core.metrics.score_bins import BINS_PER_LOGIT, ScoreBins
from rareodds._core.thresholds.break_even import read_rule_to_judge_by
from rareodds._core.thresholds.rules import Rule, attach_rule_columns, rule_columns
from rareodds._export.outputs import EXPECTED, RATE
from rareodds._support.errors import InputError
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._workflows.evaluation.result import Evaluation
from rareodds._workflows.evaluation.workflow import EvaluationSet
from rareodds.spark._columns import Y, column, population_weight
from rareodds.spark._labelled import FrameRoles, LabelledFrame


@warns_of_findings
def evaluate(
    df: DataFrame,
    *,
    target: str,
    score: str = "probability",
    threshold: float | str | Rule | None = None,
    keep_rate: float | str | None = None,
    sample_weight: str | None = None,
    pos_label: Any = None,
) -> Evaluation:
    """Measure a column of probabilities as `rareodds.evaluate` does, and collect no rows.

    The cluster sums each class over ranges of 1/1024 in log odds. The counts at the threshold are
    exact. The order within a range is lost, so the result's `error_bounds` says how far ROC AUC
    and average precision can be from their exact values. The intervals take the rows to be
    independent, and a rule can't read a column. A count model's scores are refused.

    Parameters
    ----------
    df : DataFrame
    target, score : str
        The columns of the labels and of the event's probabilities.
    threshold : float, "f1" or rule, optional
        Where rows are flagged. By default as many rows are flagged as there are events.
    keep_rate : float or str, optional
        How these rows' negatives were sampled.
    sample_weight : str, optional
        The column of any other weight.
    pos_label : label, optional
        The event.

    Examples
    --------
    >>> import rareodds.spark
    >>> df = spark.range(1000).selectExpr("id", "id % 10 AS x", "id % 50 = 0 AS y")
    >>> scored = df.selectExpr("y", "IF(x = 0, 0.2, 0.001) AS probability")
    >>> decision = rareodds.spark.evaluate(scored, target="y", threshold=0.1).decision
    >>> decision.precision, decision.recall
    (0.2, 1.0)
    """
    _refuse_scores_of_counts(df, score)
    rule = read_rule_to_judge_by(threshold)
    if rule_columns(rule):
        raise InputError(
            "On Spark a rule can't read a column.", "Use MaxAlertRate, or costs that are numbers."
        )
    labelled = LabelledFrame.of(df, FrameRoles(target, pos_label, sample_weight, keep_rate))
    # A score column that is absent is refused before the cluster does more work.
    column(df, score)

    def as_rows(bins: ScoreBins) -> EvaluationSet:
        return EvaluationSet(attach_rule_columns(rule, bins.rows(), {}), labelled.labels, rule)

    bins = _sum_by_range(labelled, score, 0.5 if isinstance(rule, Rule) else rule)
    decision = as_rows(bins).decide(bins.scores())[1]
    if isinstance(rule, Rule):
        # The chosen threshold may lie inside a range, which a second pass splits there.
        bins = _sum_by_range(labelled, score, decision.threshold)
    result = as_rows(bins).judge(score, bins.scores(), chosen=decision)[1]
    counts = replace(result.counts, keep_rate=labelled.class_counts.keep_rate)
    return replace(result, counts=counts, error_bounds=bins.error_bounds())


def _refuse_scores_of_counts(df: DataFrame, score: str) -> None:
    """Refuse the columns that `predict` adds for a count model."""
    has_rate_in_place_of_score = score not in df.columns and RATE in df.columns
    names_one_of_both = score in (RATE, EXPECTED) and {RATE, EXPECTED} <= set(df.columns)
    if has_rate_in_place_of_score or names_one_of_both:
        raise InputError(
            f"rareodds.spark.evaluate measures probabilities, and the column {RATE!r} looks like "
            "a count model's.",
            "Draw some of the scored rows with rareodds.spark.sample(exposure=...), and pass them "
            "with their keep_rate to rareodds.evaluate_counts. If you do have probabilities, name "
            "their column in score, under another name than rate or expected.",
        )


def _sum_by_range(labelled: LabelledFrame, score: str, threshold: float | None) -> ScoreBins:
    """Sum each class over narrow ranges of the score. No range lies across the threshold."""
    frame = labelled.frame
    p = column(frame, score).cast("double")
    weight = population_weight(frame)
    clipped = F.least(F.greatest(p, F.lit(EPSILON)), F.lit(1 - EPSILON))
    range_number = F.floor(F.log(clipped / (1 - clipped)) * BINS_PER_LOGIT)
    # Each range has two keys: one for the scores below the threshold, and one for the rest. A
    # score that is no probability gets a null.
    key = F.when(p.between(0, 1), 2 * range_number + (p >= threshold).cast("long"))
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
