"""The events, the precision and the recall that calibrated probabilities promise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from rareodds._core.metrics.intervals import Interval
from rareodds._support.results import Result
from rareodds._support.types import Floats
from rareodds._workflows.monitoring.baseline import Baseline
from rareodds._workflows.monitoring.totals import ALL_STATES, PeriodTotals, Sum

#: What every expected figure rests on.
ASSUMPTION = "Expected figures assume that the calibration still holds, which only labels can show."

# So many simulated outcomes place an interval's ends to within a twentieth of a standard error.
_SIMULATIONS = 4000
# A simulated count has at most so many trials, which an integer and a float both hold exactly.
_MOST_TRIALS = 1e15
# When the inputs move, a model's errors no longer cancel as they did. The next two values gave the
# intervals their coverage in simulations and on ten tables. The further error, in log odds, is
# this share of the change in the logarithm of the mean probability or of the alert rate.
_ERROR_PER_SHIFT = 0.15
# If any column has drifted, it is at least this.
_LEAST_ERROR_AFTER_DRIFT = 0.1


@dataclass(frozen=True)
class Expected(Result):
    """What the probabilities promise of some rows.

    Attributes
    ----------
    events : float
        The sum of the probabilities.
    precision, recall : float
        What the flagged rows should reach. The precision is NaN if no row is flagged.
    intervals : dict
        For each of the three, a 95% interval for what the labels will show. It allows for chance
        in these rows, and in the rows on which the curve was fitted.
    """

    events: float
    precision: float
    recall: float
    intervals: dict[str, Interval]


def expected_of(
    totals: PeriodTotals,
    baseline: Baseline,
    columns_drifted: bool,
    states: tuple[int, ...] = ALL_STATES,
) -> Expected:
    """Work out what to expect of the rows in these label states.

    The intervals come from simulating the events among the unflagged rows and the flagged ones.
    """
    unflagged_weight, flagged_weight = totals.by_flag(Sum.WEIGHT, states)
    missed, caught = totals.by_flag(Sum.EXPECTED, states)
    missed_variance, caught_variance = totals.by_flag(Sum.VARIANCE, states) * totals.group_effect

    weight = unflagged_weight + flagged_weight
    mean_probability = (missed + caught) / weight
    score_shift = _error_from_shift(mean_probability, baseline.mean_prediction, columns_drifted)
    alert_shift = _error_from_shift(flagged_weight / weight, baseline.alert_rate, columns_drifted)
    unflagged_error = np.hypot(baseline.unflagged_error, score_shift)
    flagged_error = np.hypot(baseline.flagged_error, max(score_shift, alert_shift))

    rng = np.random.default_rng(0)
    simulated = _figures(
        missed=_simulate_events(rng, unflagged_weight, missed, missed_variance, unflagged_error),
        caught=_simulate_events(rng, flagged_weight, caught, caught_variance, flagged_error),
        alerts=flagged_weight,
    )
    estimates = _figures(missed, caught, alerts=flagged_weight)
    return Expected(
        events=float(estimates["events"]),
        precision=float(estimates["precision"]),
        recall=float(estimates["recall"]),
        intervals={name: _interval(simulated[name], estimates[name]) for name in estimates},
    )


def interval_of_count(
    expected: float, lump: float, mean_rate: float, baseline: Baseline, columns_drifted: bool
) -> Interval:
    """Give a 95% interval for a count that varies like a Poisson count of lumps of this size.

    Each simulation first draws the true level of the rates, as `_simulate_events` does.
    """
    miscalibration = np.log(baseline.observed_over_predicted)
    shift = _error_from_shift(mean_rate, baseline.mean_prediction, columns_drifted)
    error = np.linalg.norm([baseline.intercept_error, miscalibration, shift])
    rng = np.random.default_rng(0)
    true_mean = expected * np.exp(error * rng.standard_normal(_SIMULATIONS))
    # Few lumps would give a ladder of wide steps, so a Poisson count has a mean that varies too.
    # That makes it negative binomial, with the same variance. Lumps below 1 come from weights.
    unit = min(lump, 1.0)
    if lump > unit:
        true_mean = rng.gamma(true_mean / (lump - unit), lump - unit)
    simulated = unit * rng.poisson(np.minimum(true_mean / unit, _MOST_TRIALS))
    return _interval(np.asarray(simulated, float), np.asarray(expected))


def _error_from_shift(rate: float, baseline_rate: float | None, columns_drifted: bool) -> float:
    """Give the further error, in log odds, of a model whose rows differ from the held-out ones."""
    error = 0.0
    if rate and baseline_rate:
        error = _ERROR_PER_SHIFT * abs(float(np.log(rate / baseline_rate)))
    return max(error, _LEAST_ERROR_AFTER_DRIFT) if columns_drifted else error


def _simulate_events(
    rng: np.random.Generator, weight: float, expected: float, variance: float, error: float
) -> Floats:
    """Simulate the number of events among rows of this total weight, many times over.

    Each simulation first draws the true event rate, whose log odds have the standard error `error`.
    It then draws a binomial count, with as many trials as give the count its `variance`.
    """
    if not 0 < expected < weight or variance <= 0:
        return np.full(_SIMULATIONS, expected)
    trials = int(np.clip(np.round(expected * (weight - expected) / variance), 1, _MOST_TRIALS))
    true_rate = expit(logit(expected / weight) + error * rng.standard_normal(_SIMULATIONS))
    return np.asarray(rng.binomial(trials, true_rate) * (weight / trials))


def _figures(missed: Floats, caught: Floats, alerts: float) -> dict[str, Floats]:
    """Give the events, the precision and the recall. A figure is NaN where it is 0 over 0."""
    with np.errstate(invalid="ignore"):
        events = missed + caught
        return {"events": events, "precision": caught / alerts, "recall": caught / events}


def _interval(simulated: Floats, estimate: Floats) -> Interval:
    """Give the range of the middle 95% of the simulations, widened to include the estimate."""
    defined = simulated[np.isfinite(simulated)]
    if not len(defined):
        return np.nan, np.nan
    low, high = np.quantile(defined, (0.025, 0.975), method="nearest")
    return float(min(low, estimate)), float(max(high, estimate))
