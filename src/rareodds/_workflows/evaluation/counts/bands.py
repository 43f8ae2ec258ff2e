"""Actual against expected events in a part of the rows: a band of rates, or a segment."""

from collections.abc import Sequence
from dataclasses import dataclass

from rareodds._core.metrics.intervals import Interval
from rareodds._core.metrics.rate_metrics import ActualEvents, quotient
from rareodds._core.rows import Rows
from rareodds._support.results import Result, text_table
from rareodds._support.threads import dot
from rareodds._support.types import Floats, Ints
from rareodds._workflows.evaluation.segments import Segments


@dataclass(frozen=True)
class CountSegment(Result):
    """Actual against expected events in one band or segment.

    Attributes
    ----------
    name : str
        A band's number, from "1" for the lowest rates, or what a segment's rows share.
    rows, positives : int
        The number of its rows, and of those with a count above 0.
    exposure, actual, expected : float
        The population's sums of the exposures, the counts and the expected counts.
    predicted, observed : float
        The expected and the actual events for one unit of exposure.
    interval : tuple of float
        The 95% interval of the observed rate.
    actual_over_expected : float
        It should be 1.
    ratio_interval : tuple of float
        Its 95% interval.
    predicted_over_observed : float
        Its reciprocal, which is NaN where there is no event.
    variance_factor : float
        The variance of `actual` over its mean, on which the intervals rest. It is 1 for Poisson
        counts, and grows with weights, groups and overdispersion.
    """

    name: str
    rows: int
    positives: int
    exposure: float
    actual: float
    expected: float
    predicted: float
    observed: float
    interval: Interval
    actual_over_expected: float
    ratio_interval: Interval
    predicted_over_observed: float
    variance_factor: float


def measure_part(
    name: str, rows: Rows, rate: Floats, whole: CountSegment | None = None
) -> CountSegment:
    """Compare actual with expected events. If the rows are only a part, `whole` is of them all."""
    weight = rows.population_weight()
    expected_counts = rows.times_exposure(rate)
    events = ActualEvents.of(rows, expected_counts, None if whole is None else events_of(whole))
    exposure = float(rows.times_exposure(weight).sum())
    expected = float(dot(weight, expected_counts))
    low, high = events.interval()
    row_count, rows_with_events = rows.counted()
    return CountSegment(
        name=name,
        rows=row_count,
        positives=rows_with_events,
        exposure=exposure,
        actual=events.total,
        expected=expected,
        predicted=expected / exposure,
        observed=events.total / exposure,
        interval=(low / exposure, high / exposure),
        actual_over_expected=quotient(events.total, expected),
        ratio_interval=(quotient(low, expected), quotient(high, expected)),
        predicted_over_observed=quotient(expected, events.total),
        variance_factor=events.variance_factor,
    )


def events_of(part: CountSegment) -> ActualEvents:
    """Return a part's actual events, from which an interval at any level follows."""
    return ActualEvents(part.actual, part.variance_factor)


def is_clearly_off(part: CountSegment, level: float, error_rate: float) -> bool:
    """Tell whether actual over expected is far from `level`, and chance can't explain it."""
    return events_of(part).is_far_from(level * part.expected, error_rate)


def is_off_by_itself(part: CountSegment, overall_level: float, error_rate: float) -> bool:
    """Tell whether a part's level is clearly off, and not just as that of all the rows is."""
    return all(is_clearly_off(part, level, error_rate) for level in (1.0, overall_level))


def numbered(bands: Ints) -> Segments:
    """Name bands by their numbers, from 1."""
    return Segments(bands, [str(number + 1) for number in range(int(bands.max()) + 1)])


def measure_parts(
    parts: Segments, rows: Rows, rate: Floats, whole: CountSegment
) -> tuple[CountSegment, ...]:
    """Compare actual with expected events in each part that has any exposure."""
    has_exposure = rows.times_exposure(rows.population_weight()) > 0
    measured = []
    for code, name in enumerate(parts.names):
        is_inside = parts.codes == code
        if has_exposure[is_inside].any():
            measured.append(measure_part(name, rows.take(is_inside), rate[is_inside], whole))
    return tuple(measured)


def amount_text(amount: float) -> str:
    """Write a sum of events or of exposures: in full if it is large, and else to three digits."""
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"


def parts_text(heading: str, parts: Sequence[CountSegment]) -> str:
    """Write bands or segments as a table."""
    header = [heading, "exposure", "actual", "expected", "actual/expected", "95% interval"]
    lines = [
        [
            part.name,
            *map(amount_text, (part.exposure, part.actual, part.expected)),
            f"{part.actual_over_expected:.2f}",
            "{:.2f} to {:.2f}".format(*part.ratio_interval),
        ]
        for part in parts
    ]
    return text_table(header, lines)
