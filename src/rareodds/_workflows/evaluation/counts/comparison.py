"""Several models' expected counts for the same rows: paired differences, and the double lift."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

from rareodds._core.metrics.intervals import Estimate, Interval
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.rate_metrics import mean_deviance, quotient
from rareodds._core.metrics.rate_order import RateOrder, log_of
from rareodds._core.pending import PendingCounts
from rareodds._core.rows import Rows
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result, figure_text, text_table
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.comparison import (
    Difference,
    differences_between,
    differences_text,
    merged_findings,
)
from rareodds._workflows.evaluation.counts.bands import (
    amount_text,
    measure_part,
    measure_parts,
    numbered,
)
from rareodds._workflows.evaluation.counts.result import COUNT_METRICS, CountEvaluation
from rareodds._workflows.evaluation.result import pending_text
from rareodds._workflows.evaluation.subgroups.text import subgroups_text
from rareodds._workflows.page import HasPage


@dataclass(frozen=True)
class DoubleLiftBand(Result):
    """The rows on which two models disagree by about the same factor.

    Attributes
    ----------
    name : str
        The band's number, from "1" where the second model is lowest against the first.
    rows : int
        The number of its rows.
    exposure, actual : float
        The population's sums of the exposures and of the counts.
    first_expected, second_expected : float
        Its sums of each model's expected counts.
    ratio : float
        `second_expected` over `first_expected`.
    observed : float
        The actual events for one unit of exposure.
    interval : tuple of float
        The 95% interval of that rate.
    """

    name: str
    rows: int
    exposure: float
    actual: float
    first_expected: float
    second_expected: float
    ratio: float
    observed: float
    interval: Interval


@dataclass(frozen=True)
class DoubleLift(Result):
    """Which of two models the actual counts follow where the two disagree.

    Attributes
    ----------
    first, second : str
        The models' names.
    bands : tuple of DoubleLiftBand
        Up to ten bands of about equal exposure, by the second model's rate over the first one's.
    """

    first: str
    second: str
    bands: tuple[DoubleLiftBand, ...]


@dataclass(frozen=True, repr=False)
class CountComparison(HasPage):
    """Several models' results on the same counts. `evaluate_counts` returns it for a mapping.

    Attributes
    ----------
    models : dict
        Each model's `CountEvaluation`, by its name.
    differences : tuple of Difference
        The paired differences between every two models in "deviance" and "gini", with the winner.
    double_lifts : tuple of DoubleLift
        The double lift table of every two models.
    findings : tuple of Finding
        The models' findings. One that not all of them have begins with its model's name.
    pending : PendingCounts or None
        With a gap, the rows that were set aside because their counts may still change.

    Examples
    --------
    >>> import rareodds as ro
    >>> y = [0, 1] * 100 + [2, 3] * 100
    >>> expected = {"flat": [1.5] * 400, "sharp": [0.5] * 200 + [2.5] * 200}
    >>> [(each.metric, each.winner) for each in ro.evaluate_counts(y, expected).differences]
    [('deviance', 'sharp'), ('gini', 'sharp')]
    """

    models: dict[str, CountEvaluation]
    differences: tuple[Difference, ...]
    double_lifts: tuple[DoubleLift, ...]
    findings: tuple[Finding, ...]
    pending: PendingCounts | None = None

    def _text(self) -> str:
        title = f"Comparison of {', '.join(self.models)}.{pending_text(self.pending)}"
        lines = [
            [
                metric,
                *(figure_text(getattr(model, metric), ".4g") for model in self.models.values()),
            ]
            for metric in COUNT_METRICS
        ]
        metrics = text_table(["metric", *self.models], lines)
        # More models have too many pairs for a terminal.
        lifts = map(_double_lift_text, self.double_lifts) if len(self.double_lifts) == 1 else ()
        subgroups = [
            f"{name}:\n{subgroups_text(model.subgroups)}"
            for name, model in self.models.items()
            if model.subgroups
        ]
        differences = differences_text(self.differences)
        return "\n\n".join([f"{title}\n{metrics}", differences, *lifts, *subgroups])


def _double_lift_text(lift: DoubleLift) -> str:
    title = f"Actual and expected events, in bands of {lift.second} over {lift.first}:"
    lines = [
        [
            band.name,
            f"{band.ratio:.2f}",
            *map(amount_text, (band.actual, band.first_expected, band.second_expected)),
        ]
        for band in lift.bands
    ]
    return f"{title}\n{text_table(['band', 'ratio', 'actual', lift.first, lift.second], lines)}"


def compare_counts(judged: Mapping[str, tuple[RankedRows, CountEvaluation]]) -> CountComparison:
    """Compare every two of some models, which were judged on the same rows."""
    models = {name: evaluation for name, (_, evaluation) in judged.items()}
    rates = {name: ranked.p for name, (ranked, _) in judged.items()}
    any_ranked, any_evaluation = next(iter(judged.values()))
    pairs = list(combinations(judged, 2))
    return CountComparison(
        models=models,
        differences=count_differences(any_ranked.rows, rates, pairs),
        double_lifts=tuple(double_lift(any_ranked.rows, rates, *pair) for pair in pairs),
        findings=merged_findings(models),
        pending=any_evaluation.pending,
    )


def count_differences(
    rows: Rows, rates: Mapping[str, Floats], pairs: list[tuple[str, str]]
) -> tuple[Difference, ...]:
    """Compare the named pairs of models in the deviance and in the Gini index."""

    def metrics_of(name: str) -> Iterator[tuple[str, Estimate]]:
        yield "deviance", mean_deviance(rows, rates[name])
        yield "gini", RateOrder.of(rows, log_of(rates[name])).gini()

    return differences_between(metrics_of, rows, pairs)


def double_lift(rows: Rows, rates: Mapping[str, Floats], first: str, second: str) -> DoubleLift:
    """Band the rows by the ratio of two models' rates, and sum the events in each band."""
    order = RateOrder.of(rows, log_of(rates[second]) - log_of(rates[first]))
    parts = numbered(order.bands())
    of_first, of_second = (
        measure_parts(parts, rows, rate, measure_part("all rows", rows, rate))
        for rate in (rates[first], rates[second])
    )
    bands = [
        DoubleLiftBand(
            name=one.name,
            rows=one.rows,
            exposure=one.exposure,
            actual=one.actual,
            first_expected=one.expected,
            second_expected=other.expected,
            ratio=quotient(other.expected, one.expected),
            observed=one.observed,
            # The model that leaves the smaller errors shows best how much the counts vary.
            interval=min(one, other, key=lambda part: part.variance_factor).interval,
        )
        for one, other in zip(of_first, of_second, strict=True)
    ]
    return DoubleLift(first, second, tuple(bands))
