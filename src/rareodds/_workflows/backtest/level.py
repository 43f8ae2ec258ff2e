"""Whether a policy expected far more or far fewer events than happened."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import gammaincinv

from rareodds._core.metrics.intervals import Interval, VarianceEstimator
from rareodds._workflows.backtest.result import BacktestPeriod
from rareodds._workflows.backtest.scores import Scores, population_events
from rareodds._workflows.evaluation.measuring import AnyEvaluation

# Predicted over observed is far off beyond this factor,
_TOLERATED_FACTOR = 1.5
# if its whole interval lies beyond this one. Of many periods, some miss 1 itself by chance.
_FACTOR_BEYOND_CHANCE = 1.2
# Each tail of the interval of a period with few events. Such periods may number hundreds.
_TAIL_WITH_FEW_EVENTS = 0.001


@dataclass(frozen=True)
class Level:
    """One policy's predicted over observed, in single periods and in all together."""

    #: The periods in which it was far off.
    periods_off: list[BacktestPeriod]
    #: Its value in those, and in all that have enough events. It is infinite where there was none.
    ratios: list[float]
    is_off_overall: bool

    @classmethod
    def of(
        cls, periods: Sequence[BacktestPeriod], pooled: Scores, policy: str, overall: AnyEvaluation
    ) -> "Level":
        """Measure the policy. `overall` is its evaluation on the `pooled` rows."""
        rows = pooled.rows
        events = population_events(rows)
        residual = rows.outcome - rows.times_exposure(pooled.p[policy])
        dispersion = VarianceEstimator(rows).variance(residual) / events
        # Groups and clusters can only add to the variance that the events have from their weights.
        dispersion = max(dispersion, events / float(rows.outcome.sum()))
        periods_off, ratios = [], []
        for period in periods:
            if period.has_enough_events:
                ratio, interval = _measured(period.policies[policy])
            elif period.policies or period.events == 0:
                ratio, interval = _from_few_events(period, policy, dispersion)
            else:
                continue
            is_off = _is_far_off(ratio, interval)
            if is_off:
                periods_off.append(period)
            if is_off or period.has_enough_events:
                ratios.append(ratio)
        return cls(periods_off, ratios, _is_far_off(*_measured(overall)))


def _measured(evaluation: AnyEvaluation) -> tuple[float, Interval]:
    return evaluation.predicted_over_observed, evaluation.intervals["predicted_over_observed"]


def _from_few_events(
    period: BacktestPeriod, policy: str, dispersion: float
) -> tuple[float, Interval]:
    """Return predicted over observed with Poisson's exact interval, which holds even for no event.

    `dispersion` is the variance of a weighted count of events over that count. Dividing a count by
    it gives the number of independent events that would say as much.
    """
    expected = period.expected_events[policy] / dispersion
    ratio = period.policies[policy].predicted_over_observed if period.events else math.inf
    observed = expected / ratio if ratio else 0.0
    most = float(gammaincinv(observed + 1, 1 - _TAIL_WITH_FEW_EVENTS))
    least = float(gammaincinv(observed, _TAIL_WITH_FEW_EVENTS)) if observed else 0.0
    return ratio, (expected / most, expected / least if least else math.inf)


def _is_far_off(ratio: float, interval: Interval) -> bool:
    low, high = interval
    is_far = not 1 / _TOLERATED_FACTOR <= ratio <= _TOLERATED_FACTOR
    return is_far and (low > _FACTOR_BEYOND_CHANCE or high < 1 / _FACTOR_BEYOND_CHANCE)
