"""The measurements of one set of probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rareodds._core import intervals, metrics
from rareodds._core.decision import Decision, Scored, decision_text
from rareodds._core.figure_tables import FigureTables, tabulate
from rareodds._core.intervals import Interval, Spread
from rareodds._core.results import Finding, Result, text_table, unlisted
from rareodds._core.types import Floats
from rareodds._pickles import moved_from_evaluation
from rareodds._workflows.page import HasPage
from rareodds._workflows.segments import Segment, Segments

#: The metrics that say something even of the rows that a curve was fitted on.
QUALITY = ("log_loss", "normalized_entropy", "brier", "roc_auc", "average_precision")
#: The metrics that need no threshold.
METRICS = (*QUALITY, "predicted_over_observed", "calibration_intercept", "calibration_slope")


@dataclass(frozen=True)
class Counts(Result):
    """The rows that were judged, and the population that they stand for."""

    rows: int
    positives: int
    population: float
    keep_rate: float
    groups: int | None


@dataclass(frozen=True, repr=False)
class Evaluation(HasPage):
    """The quality of probabilities, measured on the population's scale.

    `calibration_intercept` is fitted with the slope held at 1. `calibration_slope` is NaN where
    the scores are constant or separate the classes. `intervals` holds 95% intervals for the
    metrics and for the rates of `decision`. `sampled_threshold` is the threshold on the scale of
    the uncorrected scores, where that is known. `error_bounds` is empty unless the scores were
    summed in ranges on a cluster.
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
    #: The column of the segments, if it had a name.
    segmented_by: str | None = None
    _curves: FigureTables = unlisted()
    _sampled_thresholds: Floats | None = unlisted()

    def _text(self) -> str:
        return evaluation_text(self, METRICS)


def evaluation_text(result: Evaluation, names: Sequence[str]) -> str:
    """These metrics and the decision, in a few lines."""
    values = {name: getattr(result, name) for name in names}
    values |= {name: getattr(result.decision, name) for name in ("precision", "recall", "f1")}
    bounds = {name: f"{low:.4g} to {high:.4g}" for name, (low, high) in result.intervals.items()}
    lines = [[name, f"{value:.4g}", bounds.get(name, "")] for name, value in values.items()]
    title = (
        f"Evaluation of {result.name} on {result.counts.rows:,} rows, event {result.pos_label!r}"
    )
    table = text_table(["metric", "value", "95% interval"], lines)
    return "\n".join([title, table, "", decision_text(result.decision)])


def measure(
    scored: Scored, decision: Decision, *, with_intervals: bool, by: Segments | None = None
) -> Evaluation:
    """Compute every metric of sorted scores, given the decision on them."""
    rows, ranking = scored.rows, scored.ranking
    line = metrics.calibration_line(ranking)
    values = metrics.point_metrics(ranking, line)
    isotonic = metrics.isotonic(ranking)
    bounds: dict[str, Interval] = {}
    if with_intervals:
        spread = Spread(rows)
        bounds = intervals.metric_intervals(scored, values, line, spread)
        bounds |= intervals.rate_intervals(scored, decision, spread)
    groups = None if rows.groups is None else int(np.count_nonzero(np.bincount(rows.groups)))
    return Evaluation(
        **values,  # type: ignore[arg-type]
        brier_parts=metrics.brier_parts(ranking, values["brier"], isotonic),
        decision=decision,
        intervals=bounds,
        counts=Counts(*rows.counted(), ranking.total, rows.overall_keep_rate(), groups),
        pos_label=decision.pos_label,
        segments=() if by is None else by.measure(scored, decision),
        segmented_by=None if by is None else by.column,
        _curves=tabulate(scored, isotonic, decision.threshold, by_group=with_intervals),
    )


def with_sampled_scale(result: Evaluation, to_sampled: Callable[[Floats], Floats]) -> Evaluation:
    """Add the thresholds on the scale of the scores before they were corrected."""
    threshold = result.decision.threshold
    chosen = None if threshold is None else float(to_sampled(np.array([min(threshold, 1.0)]))[0])
    every = to_sampled(np.minimum(figure_tables(result).threshold, 1))
    return replace(result, sampled_threshold=chosen, _sampled_thresholds=every)


def figure_tables(result: Evaluation) -> FigureTables:
    """The tables behind an evaluation's figures, which are no part of its public surface."""
    return result._curves  # noqa: SLF001


def sampled_thresholds(result: Evaluation) -> Floats | None:
    """The thresholds of those tables on the scale of the uncorrected scores, if it is known."""
    return result._sampled_thresholds  # noqa: SLF001


if not TYPE_CHECKING:
    __getattr__ = moved_from_evaluation
