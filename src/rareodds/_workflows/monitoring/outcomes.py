"""What the labels show: whether the base rate has moved, or the relation has broken."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.decision import Scored
from rareodds._core.intervals import slope_of
from rareodds._core.results import Finding, Result
from rareodds._workflows.monitoring.baseline import Baseline
from rareodds._workflows.monitoring.expected import Expected, expected_of
from rareodds._workflows.monitoring.labels import EVENT, PENDING
from rareodds._workflows.monitoring.tally import LABELLED, Sum, Tally

INPUTS, BASE_RATE, RELATION = "inputs", "base_rate", "relation"

#: The standard errors beyond which a gap is no luck. Luck gets there once in 370 times.
CLEAR = 3.0
# A level or a slope within this factor of the right one costs too little to raise an alarm.
_TOLERATED = 1.2
# On fewer rows of a class, a slope's standard error can't be trusted.
_LEAST_FOR_SLOPE = 20
_RECALIBRATE = "Run `rareodds recalibrate` on recent labelled rows"


@dataclass(frozen=True)
class Outcomes(Result):
    """What happened in the rows that have labels, beside what was `expected` of those rows."""

    rows: int
    population: float
    events: float
    precision: float
    recall: float
    calibration_slope: float
    expected: Expected


def judge_outcomes(
    tally: Tally, scored: Scored | None, baseline: Baseline, columns_moved: bool, where: str
) -> tuple[Outcomes, str | None, list[Finding]]:
    """The outcomes, the kind of change that they show if any, and its finding."""
    slope = slope_error = np.nan
    if scored is not None and scored.rows.positives >= _LEAST_FOR_SLOPE:
        enough = len(scored.rows) - scored.rows.positives >= _LEAST_FOR_SLOPE
        slope, slope_error = slope_of(scored) if enough else (np.nan, np.nan)
    events, weight = tally.by_flag(Sum.W, (EVENT,)), tally.by_flag(Sum.W, LABELLED)
    with np.errstate(invalid="ignore"):
        seen = Outcomes(
            rows=round(tally.total(Sum.ROWS, LABELLED)),
            population=float(weight.sum()),
            events=float(events.sum()),
            precision=float(events[1] / weight[1]),
            recall=float(events[1] / events.sum()),
            calibration_slope=slope,
            expected=expected_of(tally, baseline, columns_moved, LABELLED),
        )
    if seen.events == seen.population:
        return seen, None, []
    if _slope_is_off(slope, slope_error, baseline):
        return seen, RELATION, [_bent(seen, baseline, columns_moved, where)]
    due = _nearest(seen.events, seen.expected.events, seen.expected.events * baseline.level)
    if not _differs(seen.events, due, tally, baseline) or _events_came_first(seen, tally):
        return seen, None, []
    usual = (baseline.base_rate or np.nan) * seen.population
    same_way = (seen.events - usual) * (seen.events - seen.expected.events) > 0
    if columns_moved and not (same_way and _differs(seen.events, usual, tally, baseline)):
        return seen, RELATION, [_not_followed(seen, where)]
    return seen, BASE_RATE, [_level_moved(seen, where)]


def _events_came_first(seen: Outcomes, tally: Tally) -> bool:
    """Whether the labelled rows are the riskier ones, and hold no more events than all should."""
    waiting, due = (tally.total(each, (PENDING,)) for each in (Sum.W, Sum.WP))
    riskier = seen.expected.events * waiting > _TOLERATED * due * seen.population
    return riskier and seen.expected.events < seen.events < _TOLERATED * tally.total(Sum.WP)


def _nearest(value: float, ideal: float, held_out: float) -> float:
    """Anything between the ideal and what the model showed at its fit is no change."""
    return sorted([ideal, value, held_out])[1]


def _slope_is_off(slope: float, error: float, baseline: Baseline) -> bool:
    due = _nearest(slope, 1.0, baseline.slope)
    large = slope < due / _TOLERATED or (slope > due * _TOLERATED and baseline.is_like_the_model)
    return large and bool(abs(slope - due) > CLEAR * np.hypot(error, baseline.slope_error))


def _differs(events: float, expected: float, tally: Tally, baseline: Baseline) -> bool:
    """Compare counts on Anscombe's scale, on which a Poisson count's standard error is 1."""
    if expected / _TOLERATED < events < expected * _TOLERATED:
        return False
    variance = tally.total(Sum.VARIANCE, LABELLED) * tally.group_effect
    unit = max(variance, 1e-300) / max(tally.total(Sum.WP, LABELLED), 1e-300)
    seen, due = (2 * np.sqrt(count / unit + 3 / 8) for count in (events, expected))
    return bool(abs(seen - due) > CLEAR * np.hypot(1, baseline.level_error * (seen + due) / 4))


def _counted(seen: Outcomes) -> str:
    return f"{seen.events:,.0f} events happened where {seen.expected.events:,.0f} were expected"


def _bent(seen: Outcomes, baseline: Baseline, columns_moved: bool, where: str) -> Finding:
    weaker = seen.calibration_slope < baseline.slope
    message = (
        f"The relation between the score and the event has changed{where}: the calibration slope "
        f"is {seen.calibration_slope:.2f}, and was {baseline.slope:.2f}. The scores now tell "
        f"{'less' if weaker else 'more'} than they claim. {_counted(seen)}."
    )
    remedy = f"{_RECALIBRATE}."
    if weaker:
        remedy = f"Fit a new model on recent rows. Until then: {_RECALIBRATE.lower()}, which mends "
        remedy += "the probabilities and not the ranking."
    first = "Mend any fault in the columns that moved, and look again. " * columns_moved
    return Finding("relation_broke", "warning", message, first + remedy)


def _not_followed(seen: Outcomes, where: str) -> Finding:
    message = f"The inputs moved{where}, and the events did not follow the score: {_counted(seen)}."
    remedy = (
        "Mend any fault in the columns that moved. If they are right, recalibrate, or fit again."
    )
    return Finding("relation_broke", "warning", message, remedy)


def _level_moved(seen: Outcomes, where: str) -> Finding:
    rose = seen.events > seen.expected.events
    message = f"The base rate has {'risen' if rose else 'fallen'}{where}: {_counted(seen)}."
    doubt = (
        "If these rows are a sample, give their keep rate. If events get their labels sooner than "
        "other rows, leave out the latest labels."
        if rose
        else "If events are still to be reported, leave those rows' labels empty, or give --until."
    )
    return Finding("base_rate_moved", "warning", message, f"{_RECALIBRATE}. {doubt}")
