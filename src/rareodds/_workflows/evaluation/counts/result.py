"""What `evaluate_counts` returns for one model, and how it is measured."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rareodds._core.metrics import rate_metrics
from rareodds._core.metrics.intervals import Interval, VarianceEstimator, log_scale_interval
from rareodds._core.metrics.rate_metrics import quotient
from rareodds._core.metrics.rate_order import RateOrder, log_of
from rareodds._core.metrics.rate_slope import rate_slope_of
from rareodds._core.pending import PendingCounts
from rareodds._core.rows import Rows
from rareodds._support.findings.finding import Finding
from rareodds._support.results import hidden_field
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.counts.bands import (
    CountSegment,
    amount_text,
    measure_part,
    measure_parts,
    numbered,
    parts_text,
)
from rareodds._workflows.evaluation.result import Counts, counts_of, metrics_table, pending_text
from rareodds._workflows.evaluation.segments import Segments
from rareodds._workflows.evaluation.subgroups.measuring import measure_subgroups
from rareodds._workflows.evaluation.subgroups.result import Subgroups
from rareodds._workflows.evaluation.subgroups.text import with_subgroups
from rareodds._workflows.page import HasPage

#: The metrics that say something even of the rows that a curve was fitted on.
COUNT_QUALITY = ("deviance", "deviance_explained", "gini", "dispersion")
#: Those, and the metrics of the calibration.
COUNT_METRICS = (*COUNT_QUALITY, "actual_over_expected", "calibration_slope")


@dataclass(frozen=True, repr=False)
class CountEvaluation(HasPage):
    """The quality of expected counts, on the population scale. `evaluate_counts` returns it.

    Attributes
    ----------
    deviance : float
        The mean over the rows of ``2 · (y · ln(y / expected) - y + expected)``. Lower is better.
    deviance_explained : float
        The share by which that is below the deviance of one rate, `rate`, for all the rows.
    gini : float
        1 less twice the area under `lorenz`. It is 0 if the rates say nothing of the risk.
    actual_over_expected : float
        `actual` over `expected`. It should be 1.
    predicted_over_observed : float
        Its reciprocal.
    calibration_slope : float
        The slope of a Poisson regression on the log of the predicted rate. It is below 1 for rates
        that differ too much, above 1 for rates that differ too little, and NaN for one rate.
    dispersion : float
        The sum of the squared errors over `expected`. It is 1 for Poisson counts.
    actual, expected, exposure : float
        The population's sums of the counts, the expected counts and the exposures.
    rate : float
        The actual events for one unit of exposure.
    intervals : dict
        The 95% intervals of the metrics and of `rate`, by name.
    counts : Counts
        The numbers of rows, of rows with events and of groups, and the size of the population.
    bands : tuple of CountSegment
        Actual against expected in up to ten bands of about equal exposure, from the lowest
        predicted rates up. Rows of the same rate are in the same band.
    lorenz : dict
        The Lorenz curve. The rows with the lowest predicted rates that hold each
        "share_of_exposure" also hold that "share_of_events".
    name : str
        What the expected counts are called.
    segments : tuple of CountSegment
        Actual against expected in each segment of the first column of `by`.
    segmented_by : str or None
        The column of the segments, if it had a name.
    findings : tuple of Finding
        What you should know about this result.
    pending : PendingCounts or None
        With a gap, the rows that were set aside because their counts may still change.
    subgroups : dict
        For each column of `by`, the `CountSubgroup` of each of its values, ranges or periods.

    Examples
    --------
    >>> import rareodds as ro
    >>> evaluation = ro.evaluate_counts([0, 1, 0, 3], [0.5, 0.5, 1, 3], exposure=[1, 1, 1, 2])
    >>> evaluation.actual_over_expected, evaluation.rate
    (0.8, 0.8)
    """

    deviance: float
    deviance_explained: float
    gini: float
    actual_over_expected: float
    predicted_over_observed: float
    calibration_slope: float
    dispersion: float
    actual: float
    expected: float
    exposure: float
    rate: float
    intervals: dict[str, Interval]
    counts: Counts
    bands: tuple[CountSegment, ...]
    lorenz: dict[str, tuple[float, ...]]
    name: str = "model"
    segments: tuple[CountSegment, ...] = ()
    segmented_by: str | None = None
    findings: tuple[Finding, ...] = ()
    pending: PendingCounts | None = None
    subgroups: Subgroups = field(default_factory=dict)
    _whole: CountSegment = hidden_field()

    def _text(self) -> str:
        parts = [count_evaluation_text(self, COUNT_METRICS), parts_text("band of rate", self.bands)]
        return with_subgroups("\n\n".join(parts), self.subgroups)


def all_rows_of(evaluation: CountEvaluation) -> CountSegment:
    """Return an evaluation's rows as one segment, which always has its intervals."""
    return evaluation._whole  # noqa: SLF001


def count_evaluation_text(evaluation: CountEvaluation, metrics: Sequence[str]) -> str:
    """Write these metrics in a few lines."""
    title = (
        f"Evaluation of {evaluation.name}: {evaluation.counts.rows:,} rows, with "
        f"{amount_text(evaluation.actual)} events in an exposure of "
        f"{amount_text(evaluation.exposure)}.{pending_text(evaluation.pending)}"
    )
    values = {name: getattr(evaluation, name) for name in (*metrics, "rate")}
    return f"{title}\n{metrics_table(values, evaluation.intervals)}"


def measure_counts(
    rows: Rows, rate: Floats, *, with_intervals: bool, by: tuple[Segments, ...] = ()
) -> CountEvaluation:
    """Compute every metric of rows with counts, given each row's rate for one unit of exposure.

    The rows need some exposure. Without events, the metrics that compare rows are NaN.
    """
    order = RateOrder.of(rows, log_of(rate))
    whole = measure_part("all rows", rows, rate)
    deviance = rate_metrics.mean_deviance(rows, rate)
    explained = rate_metrics.deviance_explained(rows, deviance)
    dispersion = rate_metrics.dispersion(rows, rate)
    gini = order.gini()
    slope, slope_error = rate_slope_of(rows, order.tied_rates())

    intervals: dict[str, Interval] = {}
    if with_intervals:
        variance = VarianceEstimator(rows)
        slope_half_width = variance.quantile() * slope_error
        intervals = {
            "deviance": log_scale_interval(deviance, variance),
            "deviance_explained": explained.interval(variance, highest=1),
            "gini": gini.interval(variance, lowest=-1, highest=1),
            "calibration_slope": (slope - slope_half_width, slope + slope_half_width),
            "dispersion": log_scale_interval(dispersion, variance),
            **_level_intervals(rows, whole),
        }

    share_of_exposure, share_of_events = order.lorenz_curve()
    return CountEvaluation(
        deviance=deviance.value,
        deviance_explained=explained.value,
        gini=gini.value,
        actual_over_expected=whole.actual_over_expected,
        predicted_over_observed=whole.predicted_over_observed,
        calibration_slope=slope,
        dispersion=dispersion.value,
        actual=whole.actual,
        expected=whole.expected,
        exposure=whole.exposure,
        rate=whole.observed,
        intervals=intervals,
        counts=counts_of(rows, population=float(rows.population_weight().sum())),
        bands=measure_parts(numbered(order.bands()), rows, rate, whole),
        lorenz={
            "share_of_exposure": tuple(share_of_exposure.tolist()),
            "share_of_events": tuple(share_of_events.tolist()),
        },
        segments=measure_parts(by[0], rows, rate, whole) if by else (),
        segmented_by=by[0].column if by else None,
        subgroups=measure_subgroups(rows, rate, None, by),
        _whole=whole,
    )


def _level_intervals(rows: Rows, whole: CountSegment) -> dict[str, Interval]:
    """Return the intervals of actual over expected, of its reciprocal, and of the actual rate."""
    low, high = whole.ratio_interval
    return {
        "actual_over_expected": (low, high),
        "predicted_over_observed": (quotient(1, high), quotient(1, low)),
        # The population's rate is also uncertain through its mix of risks, which a model explains.
        "rate": measure_part(whole.name, rows, np.ones(len(rows))).interval,
    }
