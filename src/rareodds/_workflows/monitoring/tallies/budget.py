"""Counting the alerts in the periods of a model's budget."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.periods import UNITS, PeriodSpan, calendar, period_name
from rareodds._core.rows import Rows
from rareodds._core.thresholds.rules import MaxAlerts
from rareodds._models.fitted import FittedModel
from rareodds._support.types import Bools, Floats

# A budget holds for the average period, so an excess must outlast a cycle of busy and quiet ones.
_PERIODS_IN_CYCLE = {"hour": 24, "day": 7, "week": 2, "month": 1}


@dataclass(frozen=True, kw_only=True)
class BudgetUse:
    """A budget, and the alerts in each period that count against it."""

    #: So many alerts are allowed in one `per`, which is a unit of time or "row".
    budget: float
    per: str
    #: Each period's name. There is one, and it is empty, if the rows have no time.
    names: list[str]
    #: How many of `per` each period holds.
    lengths: Floats
    #: The weight of each period's flagged rows, and the variance that chance gives it.
    alerts: Floats
    variances: Floats
    #: An excess in fewer of the latest periods than this is no excess of the average.
    least_periods: int = 1

    def used(self, first: int = 0) -> float:
        """Give the alerts in the average `per`, from the period at this place on."""
        return float(self.alerts[first:].sum() / self.lengths[first:].sum())


class BudgetCounter:
    """Sums up the alerts by the budget's unit of time, which need not be that of the run."""

    def __init__(self, model: FittedModel) -> None:
        rule = None if model.training.decision is None else model.rule
        #: The model's budget, if it counts alerts by period.
        self.rule = rule if isinstance(rule, MaxAlerts) and rule.per else None
        #: By the period's number: the weight of its rows and of its alerts, and their squares.
        self._sums: dict[int, Floats] = {}

    def add(self, rows: Rows, weight: Floats, flagged: Bools) -> None:
        """Take in a batch. Rows without dates can't be counted."""
        if self.rule is None or self.rule.per not in UNITS or rows.time is None or not rows.dated:
            return
        number_of_row = calendar(rows.time, self.rule.per, rows.time_zone)
        numbers, period = np.unique(number_of_row, return_inverse=True)
        terms = weight, weight * flagged, weight**2 * flagged
        sums = np.stack([np.bincount(period, values) for values in terms], axis=1)
        for number, own in zip(numbers.tolist(), sums, strict=True):
            self._sums[number] = self._sums.get(number, 0) + own

    def use(self, is_sample: bool) -> BudgetUse | None:
        """Give what was counted, if anything."""
        numbers = sorted(number for number, sums in self._sums.items() if sums[0] > 0)
        if self.rule is None or self.rule.per is None or not numbers:
            return None
        population, alerts, variances = np.array([self._sums[number] for number in numbers]).T
        # A first or last period that the rows cover in part counts as a fraction, as in the fit.
        periods = Rows(np.zeros(len(numbers), bool), weight=population, period=np.array(numbers))
        lengths = np.ones(len(numbers))
        for end in (0, -1):
            span = PeriodSpan.of(periods, np.array(numbers) == numbers[end])
            assert span is not None
            lengths[end] = span.count
        if is_sample:
            # Sampling may have left a period no row. Counting it errs toward no warning.
            lengths[1:] += np.diff(numbers) - 1
        return BudgetUse(
            budget=float(self.rule.count),
            per=self.rule.per,
            names=[period_name(number, self.rule.per) for number in numbers],
            lengths=lengths,
            alerts=alerts,
            variances=variances,
            least_periods=_PERIODS_IN_CYCLE[self.rule.per],
        )
