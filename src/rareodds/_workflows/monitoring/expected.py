"""The events, the precision and the recall that calibrated probabilities promise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from rareodds._core.intervals import Interval
from rareodds._core.results import Result
from rareodds._core.types import Floats
from rareodds._workflows.monitoring.baseline import Baseline
from rareodds._workflows.monitoring.tally import ALL, Sum, Tally

#: What every such figure rests on.
ASSUMPTION = "Expected figures assume that the calibration still holds, which only labels can show."
# Enough to place an interval's ends to within a twentieth of a standard error.
_DRAWS = 4000
# Where the inputs have moved, a model's errors no longer cancel as they did. In log odds they are
# taken to be this part of the move in the log of its mean score or alert rate, and at least 0.1 if
# a column has drifted. That gave the intervals their coverage in simulations and on ten tables.
_PART_OF_SHIFT, _LEAST_STRAIN = 0.15, 0.1


@dataclass(frozen=True)
class Expected(Result):
    """What the probabilities promise. With no alerts, the precision is not defined.

    The 95% `intervals` are for what the labels will show. They allow for the luck of these rows,
    and for that of the rows which set the curve.
    """

    events: float
    precision: float
    recall: float
    intervals: dict[str, Interval]


def expected_of(
    tally: Tally, baseline: Baseline, drifted: bool, states: tuple[int, ...] = ALL
) -> Expected:
    """For the rows of which this much is known. `drifted` says whether a column has."""
    weight, events, variance = (tally.by_flag(s, states) for s in (Sum.W, Sum.WP, Sum.VARIANCE))
    rng = np.random.default_rng(0)
    scores = _strain(events.sum() / weight.sum(), baseline.mean_probability, drifted)
    alerts = _strain(weight[1] / weight.sum(), baseline.alert_rate, drifted)
    errors = np.hypot(
        [baseline.passed_error, baseline.flagged_error], [scores, max(scores, alerts)]
    )
    sides = zip(weight, events, variance * tally.group_effect, errors, strict=True)
    missed, caught = (_drawn_events(rng, *side) for side in sides)
    point, drawn = _figures(events[0], events[1], weight[1]), _figures(missed, caught, weight[1])
    intervals = {name: _interval(drawn[name], point[name]) for name in point}
    return Expected(**{name: float(value) for name, value in point.items()}, intervals=intervals)


def _strain(now: float, before: float | None, drifted: bool) -> float:
    move = abs(float(np.log(now / before))) if now and before else 0.0
    return max(_PART_OF_SHIFT * move, _LEAST_STRAIN * drifted)


def _drawn_events(
    rng: np.random.Generator, weight: float, events: float, variance: float, error: float
) -> Floats:
    """Events among rows of this weight, as a binomial count of this mean and variance."""
    if not 0 < events < weight or variance <= 0:
        return np.full(_DRAWS, events)
    trials = int(np.clip(np.round(events * (weight - events) / variance), 1, 1e15))
    rate = expit(logit(events / weight) + error * rng.standard_normal(_DRAWS))
    return np.asarray(rng.binomial(trials, rate) * (weight / trials))


def _figures(missed: Floats, caught: Floats, alerts: float) -> dict[str, Floats]:
    with np.errstate(invalid="ignore"):
        events = missed + caught
        return {"events": events, "precision": caught / alerts, "recall": caught / events}


def _interval(drawn: Floats, point: Floats) -> Interval:
    if not len(defined := drawn[np.isfinite(drawn)]):
        return np.nan, np.nan
    low, high = np.quantile(defined, (0.025, 0.975), method="nearest")
    return float(min(low, point)), float(max(high, point))
