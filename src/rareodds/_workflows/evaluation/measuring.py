"""Measuring predictions of either kind, for the workflows that serve events and counts alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias, cast

from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.thresholds.decision import Decision
from rareodds._models.fitting.diagnosis import few_positives
from rareodds._support.findings.finding import Finding
from rareodds._workflows.evaluation.comparison import Difference, differences
from rareodds._workflows.evaluation.counts.comparison import count_differences
from rareodds._workflows.evaluation.counts.diagnosis import count_findings
from rareodds._workflows.evaluation.counts.result import (
    COUNT_METRICS,
    COUNT_QUALITY,
    CountEvaluation,
    count_evaluation_text,
    measure_counts,
)
from rareodds._workflows.evaluation.diagnosis import (
    as_drift,
    calibration_findings,
)
from rareodds._workflows.evaluation.result import (
    METRICS,
    QUALITY,
    Evaluation,
    evaluation_text,
    measure,
)
from rareodds._workflows.evaluation.segments import Segments
from rareodds._workflows.evaluation.subgroups.diagnosis import subgroup_findings

AnyEvaluation: TypeAlias = Evaluation | CountEvaluation


@dataclass(frozen=True)
class MetricNames:
    """The keys of one kind of evaluation's main metrics, and what a sentence calls them."""

    loss: str
    loss_in_words: str
    #: The metric of how well the predictions order the rows. Higher is better.
    ranking: str
    ranking_in_words: str


_OF_EVENTS = MetricNames("log_loss", "log loss", "roc_auc", "ROC AUC")
_OF_COUNTS = MetricNames("deviance", "deviance", "gini", "Gini index")


def measure_predictions(
    ranked: RankedRows,
    decision: Decision | None,
    *,
    with_intervals: bool,
    by: tuple[Segments, ...] = (),
) -> AnyEvaluation:
    """Measure probabilities and the decision on them, or else rates, which have no decision."""
    if ranked.rows.count is not None:
        return measure_counts(ranked.rows, ranked.p, with_intervals=with_intervals, by=by)
    assert decision is not None
    return measure(ranked, decision, with_intervals=with_intervals, by=by)


def metric_names(evaluation: AnyEvaluation) -> MetricNames:
    """Return the names of an evaluation's main metrics."""
    return _OF_COUNTS if isinstance(evaluation, CountEvaluation) else _OF_EVENTS


def loss_of(evaluation: AnyEvaluation) -> float:
    """Return the log loss, or the deviance."""
    return float(getattr(evaluation, metric_names(evaluation).loss))


def paired_differences(
    judged: Mapping[str, tuple[RankedRows, AnyEvaluation]], pairs: list[tuple[str, str]]
) -> tuple[Difference, ...]:
    """Compare the named pairs of models in every metric. All were judged on the same rows."""
    any_ranked, any_evaluation = next(iter(judged.values()))
    if isinstance(any_evaluation, CountEvaluation):
        rates = {name: ranked.p for name, (ranked, _) in judged.items()}
        return count_differences(any_ranked.rows, rates, pairs)
    return differences(cast("Mapping[str, tuple[RankedRows, Evaluation]]", judged), pairs)


def findings_of(ranked: RankedRows, evaluation: AnyEvaluation) -> list[Finding]:
    """Return what is wrong with the predictions of a model of rareodds, on rows that are new."""
    if isinstance(evaluation, CountEvaluation):
        return count_findings(ranked.rows, ranked.p, evaluation)
    findings = few_positives(evaluation.counts.positives, "These rows")
    findings += calibration_findings(evaluation, None, corrected_here=False)
    findings += subgroup_findings(evaluation.subgroups)
    return as_drift(replace(evaluation, findings=tuple(findings)))


def summary_text(evaluation: AnyEvaluation, *, with_calibration: bool = True) -> str:
    """Write the metrics in a few lines. Rows that set the curve say nothing of the calibration."""
    if isinstance(evaluation, CountEvaluation):
        return count_evaluation_text(
            evaluation, COUNT_METRICS if with_calibration else COUNT_QUALITY
        )
    return evaluation_text(evaluation, METRICS if with_calibration else QUALITY)
