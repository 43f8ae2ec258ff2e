"""What `evaluate` returns, and how it is measured from ranked rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rareodds._core.metrics import estimates, intervals
from rareodds._core.metrics.figure_tables import FigureTables, tabulate
from rareodds._core.metrics.intervals import Interval, VarianceEstimator
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.pending import PendingCounts
from rareodds._core.rows import Rows
from rareodds._core.thresholds.decision import Decision, decision_text, flagged_rows
from rareodds._core.thresholds.rate_intervals import rate_intervals
from rareodds._support.findings.finding import Finding
from rareodds._support.grammar import fill_in
from rareodds._support.results import Result, figure_text, hidden_field, text_table
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.segments import Segment, Segments
from rareodds._workflows.evaluation.subgroups.measuring import measure_subgroups
from rareodds._workflows.evaluation.subgroups.result import Subgroups
from rareodds._workflows.evaluation.subgroups.text import with_subgroups
from rareodds._workflows.evaluation.top import TopK, top_text
from rareodds._workflows.page import HasPage

#: The metrics that say something even of the rows that a curve was fitted on.
QUALITY = ("log_loss", "normalized_entropy", "brier", "roc_auc", "average_precision")
#: The metrics that need no threshold.
METRICS = (*QUALITY, "predicted_over_observed", "calibration_intercept", "calibration_slope")
# The rates of the decision that an evaluation's text lists below its metrics.
_RATES_IN_TEXT = ("precision", "recall", "f1")


@dataclass(frozen=True)
class Counts(Result):
    """The rows that were judged, and the population that they stand for.

    Attributes
    ----------
    rows, positives : int
        The number of rows, and of the events among them.
    population : float
        The sum of their population weights.
    keep_rate : float
        The overall rate at which their negatives were sampled.
    groups : int or None
        The number of groups, if the rows came with any.
    """

    rows: int
    positives: int
    population: float
    keep_rate: float
    groups: int | None


@dataclass(frozen=True, repr=False)
class Evaluation(HasPage):
    """The quality of probabilities, measured on the population scale. `evaluate` returns it.

    Attributes
    ----------
    log_loss : float
        The mean of minus the logarithm of the probability that was given to what happened.
    normalized_entropy : float
        The log loss over that of always predicting the base rate. Below 1 is better than that.
    brier : float
        The mean squared difference between the probability and the outcome.
    roc_auc : float
        The chance that an event scores higher than a negative. A tie counts half.
    average_precision : float
        The precision, averaged over the thresholds at which each event is first flagged.
    predicted_over_observed : float
        The sum of the probabilities over the number of events. It should be 1.
    calibration_intercept : float
        What would have to be added to every logit, with the slope held at 1. It should be 0.
    calibration_slope : float
        Below 1 for scores that are too extreme, and above 1 for scores that are too timid. It is
        NaN where the scores are constant or separate the classes.
    prevalence : float
        The base rate.
    brier_parts : dict
        The Brier score as "miscalibration" less "discrimination" plus "uncertainty".
    decision : Decision
        What the threshold does on these rows.
    intervals : dict
        The 95% intervals of the metrics and of the decision's rates, by name.
    counts : Counts
        The numbers of rows, events and groups, and the size of the population.
    name : str
        What the probabilities are called.
    pos_label : label
        The event's label.
    sampled_threshold : float or None
        The threshold on the scale of the uncorrected scores, where that is known.
    segments : tuple of Segment
        The calibration in each segment of the first column of `by`.
    findings : tuple of Finding
        What you should know about this result.
    error_bounds : dict
        How far metrics may be off because the scores were summed in ranges on a cluster. It is
        empty otherwise.
    segmented_by : str or None
        The column of the segments, if it had a name.
    top : TopK or None
        The precision and the recall of each period's highest scores, if `top` was given.
    pending : PendingCounts or None
        With a gap, the rows that were set aside because their labels may still change.
    subgroups : dict
        For each column of `by`, the `Subgroup` of each of its values, ranges or periods.

    Examples
    --------
    >>> import rareodds as ro
    >>> evaluation = ro.evaluate([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> evaluation.roc_auc, evaluation.decision.recall
    (0.75, 0.5)
    """

    log_loss: float
    normalized_entropy: float
    brier: float
    roc_auc: float
    average_precision: float
    predicted_over_observed: float
    calibration_intercept: float
    calibration_slope: float
    prevalence: float
    brier_parts: dict[str, float]
    decision: Decision
    intervals: dict[str, Interval]
    counts: Counts
    name: str = "model"
    pos_label: Any = None
    sampled_threshold: float | None = None
    segments: tuple[Segment, ...] = ()
    findings: tuple[Finding, ...] = ()
    error_bounds: dict[str, float] = field(default_factory=dict)
    segmented_by: str | None = None
    top: TopK | None = None
    pending: PendingCounts | None = None
    subgroups: Subgroups = field(default_factory=dict)
    _curves: FigureTables = hidden_field()
    _sampled_thresholds: Floats | None = hidden_field()

    def _text(self) -> str:
        return with_subgroups(evaluation_text(self, METRICS), self.subgroups)


def evaluation_text(evaluation: Evaluation, metrics: Sequence[str]) -> str:
    """Write these metrics and the decision in a few lines."""
    values = {name: getattr(evaluation, name) for name in metrics}
    values |= {name: getattr(evaluation.decision, name) for name in _RATES_IN_TEXT}
    title = (
        f"Evaluation of {evaluation.name}: {evaluation.counts.rows:,} rows. "
        f"The event is {evaluation.pos_label!r}.{pending_text(evaluation.pending)}"
    )
    table = metrics_table(values, evaluation.intervals)
    parts = [title, table, "", decision_text(evaluation.decision)]
    if evaluation.top is not None:
        parts += ["", top_text(evaluation.top)]
    return "\n".join(parts)


def metrics_table(values: Mapping[str, float], interval_of: Mapping[str, Interval]) -> str:
    """Write a line for each metric, with its interval if it has one."""
    lines = []
    for name, value in values.items():
        interval_text = ""
        if name in interval_of and not any(map(math.isnan, interval_of[name])):
            low, high = interval_of[name]
            interval_text = f"{low:.4g} to {high:.4g}"
        lines.append([name, figure_text(value, ".4g"), interval_text])
    return text_table(["metric", "value", "95% interval"], lines)


def pending_text(pending: PendingCounts | None) -> str:
    """Count the rows that were set aside, in a sentence that follows another. It may be empty."""
    if pending is None or not pending.rows:
        return ""
    template = " {rows:,} pending {rows:row was|rows were} set aside."
    return fill_in(template, rows=pending.rows)


def measure(
    ranked: RankedRows, decision: Decision, *, with_intervals: bool, by: tuple[Segments, ...] = ()
) -> Evaluation:
    """Compute every metric of the ranked rows, given the decision on them."""
    ranking = ranked.ranking
    calibration_line = estimates.calibration_line(ranking)
    metrics = estimates.point_metrics(ranking, calibration_line)
    isotonic = estimates.isotonic(ranking)

    interval_of: dict[str, Interval] = {}
    if with_intervals:
        variance = VarianceEstimator(ranked.rows)
        interval_of |= intervals.metric_intervals(ranked, metrics, calibration_line, variance)
        interval_of |= rate_intervals(ranked, decision, variance)

    subgroups: Subgroups = {}
    if by:
        flagged = flagged_rows(ranked, decision.threshold)
        subgroups = measure_subgroups(ranked.rows, ranked.p, flagged, by)

    return Evaluation(
        **metrics,  # type: ignore[arg-type]
        brier_parts=estimates.brier_parts(ranking, metrics["brier"], isotonic),
        decision=decision,
        intervals=interval_of,
        counts=counts_of(ranked.rows, population=ranking.total),
        pos_label=decision.pos_label,
        segments=by[0].measure(ranked, decision) if by else (),
        segmented_by=by[0].column if by else None,
        subgroups=subgroups,
        _curves=tabulate(ranked, isotonic, decision.threshold, by_group=with_intervals),
    )


def counts_of(rows: Rows, population: float) -> Counts:
    """Count the rows, the events and the groups."""
    row_count, event_count = rows.counted()
    group_count = None
    if rows.groups is not None:
        group_count = int(np.count_nonzero(np.bincount(rows.groups)))
    return Counts(
        rows=row_count,
        positives=event_count,
        population=population,
        keep_rate=rows.overall_keep_rate(),
        groups=group_count,
    )


def with_sampled_scale(
    evaluation: Evaluation, to_sampled: Callable[[Floats], Floats]
) -> Evaluation:
    """Add the thresholds on the scale that the scores had before they were corrected."""

    def convert(thresholds: Floats) -> Floats:
        # A threshold that flags nothing may lie above 1, where there are no odds to convert.
        return to_sampled(np.minimum(thresholds, 1.0))

    sampled_threshold = None
    if evaluation.decision.threshold is not None:
        sampled_threshold = float(convert(np.array([evaluation.decision.threshold]))[0])
    return replace(
        evaluation,
        sampled_threshold=sampled_threshold,
        _sampled_thresholds=convert(figure_tables(evaluation).threshold),
    )


def figure_tables(evaluation: Evaluation) -> FigureTables:
    """Return the tables behind an evaluation's figures, which are not public."""
    return evaluation._curves  # noqa: SLF001


def sampled_thresholds(evaluation: Evaluation) -> Floats | None:
    """Return those tables' thresholds on the scale of the uncorrected scores, if it is known."""
    return evaluation._sampled_thresholds  # noqa: SLF001
