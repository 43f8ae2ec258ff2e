"""What became of the alerts: whether they have stopped, or exceed the model's budget."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaincc, xlogy

from rareodds._core.thresholds.rules import MaxAlertRate
from rareodds._support.findings import monitoring as entries
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Bools, Floats
from rareodds._workflows.monitoring.outcomes import CLEAR_STANDARD_ERRORS
from rareodds._workflows.monitoring.period_analysis import RunAnalysis
from rareodds._workflows.monitoring.run import MonitoringRun
from rareodds._workflows.monitoring.steps import Alerts
from rareodds._workflows.monitoring.tallies.budget import BudgetUse
from rareodds._workflows.monitoring.totals import Sum
from rareodds._workflows.monitoring.triage.changes import dated
from rareodds._workflows.monitoring.triage.dating import Deviations
from rareodds._workflows.monitoring.triage.problems import (
    ALERTS_STOPPED,
    OVER_BUDGET,
    Problem,
    Stretch,
    period_in_words,
)

# Alerts have stopped if at most this share of the usual number is left,
_SHARE_LEFT_IF_STOPPED = 0.1
# and chance does that in fewer runs than this, which is a hundredth of what drift is allowed.
_FALSE_ALARM_RATE = 1e-4
# They are back if the latest period has this share of its usual number, and more than a stray few.
_SHARE_IF_BACK = 0.5
_STRAY_ALERTS = 2
# An excess within this factor is what busy weeks bring. It is also what the mean score may move by.
_TOLERATED_EXCESS = 1.3
# The luck of the held-out rows excuses some excess, but its standard error counts only up to this.
# Half as many alerts again are too many, whatever their cause.
_MOST_THRESHOLD_ERROR = 0.13
# The latest periods were picked for their excess, so they need one standard error more.
_STANDARD_ERRORS_IF_PICKED = CLEAR_STANDARD_ERRORS + 1
# Dating compares every stretch of periods with every other, so it looks at the latest so many.
_MOST_PERIODS_DATED = 1000


class AlertWatch:
    """Judges the alerts of a finished run, whose model flags rows."""

    def __init__(self, run: MonitoringRun, analysis: RunAnalysis) -> None:
        self._run = run
        periods = analysis.periods or [analysis.overall]
        self._latest = max(len(analysis.full_periods) - 1, 0)
        self._names = [period.figures.name for period in periods]
        totals = [period.totals for period in periods]
        self._population = np.array([each.total(Sum.WEIGHT) for each in totals])
        self._alerts = np.array([each.by_flag(Sum.WEIGHT)[1] for each in totals])
        self._squares = np.array([each.by_flag(Sum.SQUARED_WEIGHT)[1] for each in totals])
        overall = analysis.overall.totals
        #: The weight of one independent row, if the rows of a group are all alike.
        self._lump = overall.total(Sum.WEIGHT) / overall.effective_rows
        #: The factor by which that is more than the weights alone give.
        self._group_effect = (
            self._lump * overall.total(Sum.WEIGHT) / overall.total(Sum.SQUARED_WEIGHT)
        )
        self._use = self._budget_use()
        self._stop, self._excess = self._find_stop(), self._find_excess()

    @property
    def problems(self) -> list[Problem]:
        """That the alerts have stopped, and that they exceed the budget, as far as that is so."""
        return [problem for problem in (self._stop, self._excess) if problem is not None]

    @property
    def notes(self) -> list[Finding]:
        """The note that the model has a budget which these rows can't be held to, if it is due."""
        rule = self._run.budget.rule
        if rule is None or self._use is not None:
            return []
        return [entries.BUDGET_NOT_CHECKED.finding(rule=rule)]

    def result(self, problems: Sequence[Problem]) -> Alerts:
        """Describe the alerts, before and after the first of the run's ordered problems."""
        use = self._use
        return Alerts(
            count=float(self._alerts.sum()),
            stopped=self._stop is not None,
            over_budget=self._excess is not None,
            budget=None if use is None else use.budget,
            budget_per=None if use is None else use.per,
            used=None if use is None else use.used(),
            summary=self._describe_rate(problems) + self._describe_budget(),
        )

    def _rate(self, periods: slice | Bools) -> float:
        return float(self._alerts[periods].sum() / self._population[periods].sum())

    def _describe_rate(self, problems: Sequence[Problem]) -> str:
        stretches = [problem.stretch for problem in (self._stop, *problems) if problem is not None]
        starts = [
            self._names.index(stretch.since)
            for stretch in stretches
            if stretch is not None and stretch.until is None and stretch.since in self._names
        ]
        first = starts[0] if starts else 0
        opening = "" if self._stop is None else "Alerts have stopped. "
        rate = _percent(self._rate(slice(first, None)))
        if first > 0:
            return (
                f"{opening}Since {period_in_words(self._names[first])} the model flags {rate} of "
                f"the rows, against {_percent(self._rate(slice(first)))} before."
            )
        for stretch in stretches:
            if stretch is None or not {stretch.since, stretch.until} <= set(self._names):
                continue
            # The problem is over, and the rate of all the rows would hide what it did.
            during = np.zeros(len(self._names), bool)
            during[self._names.index(stretch.since) : self._names.index(str(stretch.until)) + 1] = 1
            return (
                f"{opening}The model flagged {_percent(self._rate(during))} of the rows "
                f"{stretch.phrase}, against {_percent(self._rate(~during))} in the other periods."
            )
        usual = self._run.baseline.alert_rate
        against = "" if usual is None else f", against {_percent(usual)} in training"
        return f"{opening}The model flags {rate} of the rows{against}."

    def _describe_budget(self) -> str:
        use = self._use
        if use is None:
            return ""
        budget = _amount(use.budget, use.per)
        return f" The budget is {budget}, and all the rows average {_amount(use.used(), use.per)}."

    def _find_stop(self) -> Problem | None:
        """Look for latest periods with next to no alerts, where many were due."""
        baseline = self._run.baseline
        if not baseline.alert_rate:
            return None
        latest_due = baseline.alert_rate * self._population[self._latest :].sum()
        latest_alerts = self._alerts[self._latest :].sum()
        if latest_alerts > max(_SHARE_IF_BACK * latest_due, _STRAY_ALERTS * self._lump):
            return None

        alerts = _from_each_on(self._alerts)
        due = baseline.alert_rate * _from_each_on(self._population)
        least_due = due * np.exp(-CLEAR_STANDARD_ERRORS * baseline.alert_error)
        # This is the chance that a Poisson count is so low.
        chance = gammaincc(alerts / self._lump + 1, least_due / self._lump)
        has_stopped = (alerts <= _SHARE_LEFT_IF_STOPPED * due) & (
            chance < _FALSE_ALARM_RATE / len(due)
        )
        if not has_stopped[: self._latest + 1].any():
            return None
        log_likelihood_ratio = xlogy(alerts, alerts / due) + due - alerts
        first = int(np.where(has_stopped, log_likelihood_ratio, -np.inf).argmax())
        stretch = Stretch(self._names, first, len(due) - 1) if self._run.has_time else None
        finding = entries.ALERTS_STOPPED.finding(
            when="" if stretch is None else f" {stretch.phrase}",
            alerts=alerts[first],
            due=due[first],
        )
        summary = f"About {due[first]:,.0f} alerts were due, and {alerts[first]:,.0f} came"
        return Problem(ALERTS_STOPPED, finding, summary, "Find out why alerts stopped.", stretch)

    def _budget_use(self) -> BudgetUse | None:
        model = self._run.model
        if model.training.decision is None or not isinstance(model.rule, MaxAlertRate):
            return self._run.budget.use(self._run.is_sample)
        return BudgetUse(
            budget=model.rule.rate,
            per="row",
            names=self._names,
            lengths=self._population,
            alerts=self._alerts,
            variances=self._squares,
        )

    def _find_excess(self) -> Problem | None:
        """Look for too many alerts in the latest periods, or else in all the rows together."""
        use = self._use
        if use is None or not use.alerts.any():
            return None
        allowed = use.budget * use.lengths
        dispersion = self._dispersion(use)
        latest = slice(-_MOST_PERIODS_DATED, None)
        surplus = use.alerts - allowed
        stretch = Deviations(
            use.names[latest], surplus[latest], allowed[latest], dispersion
        ).stretch()
        assert stretch is not None

        candidates = [(0, CLEAR_STANDARD_ERRORS)]
        length = stretch.last - stretch.first + 1
        if stretch.until is None and use.least_periods <= length < len(allowed):
            candidates.insert(0, (len(allowed) - length, _STANDARD_ERRORS_IF_PICKED))
        threshold_error = min(self._run.baseline.alert_error, _MOST_THRESHOLD_ERROR)
        for first, standard_errors in candidates:
            factor = use.used(first) / use.budget
            chance_error = np.sqrt(dispersion / allowed[first:].sum())
            margin = np.hypot(
                standard_errors * chance_error, CLEAR_STANDARD_ERRORS * threshold_error
            )
            if factor > _TOLERATED_EXCESS and np.log(factor) > margin:
                return _excess_problem(use, first, stretch if self._run.has_time else None)
        return None

    def _dispersion(self, use: BudgetUse) -> float:
        """Give the variance of a period's alerts over their mean.

        Alerts come in bursts, which the differences between neighbouring periods show. A lasting
        change adds only one such difference.
        """
        by_chance = float(use.variances.sum() / use.alerts.sum()) * self._group_effect
        if len(use.alerts) < 2:
            return by_chance
        differences = np.diff(use.alerts / use.lengths)
        variances = use.used() * (1 / use.lengths[1:] + 1 / use.lengths[:-1])
        return max(by_chance, float(np.mean(differences**2 / variances)))


def _excess_problem(use: BudgetUse, first: int, stretch: Stretch | None) -> Problem:
    """Tell of the excess from the period at this place on."""
    used, budget = _amount(use.used(first), use.per), _amount(use.budget, use.per)
    finding = dated(entries.OVER_BUDGET.finding(used=used, budget=budget), stretch)
    summary = f"The model flags {used}, on a budget of {budget}"
    return Problem(OVER_BUDGET, finding, summary, "Choose the threshold again.", stretch)


def _from_each_on(values: Floats) -> Floats:
    """Sum the values from each place to the end."""
    return np.asarray(np.cumsum(values[::-1])[::-1])


def _amount(alerts: float, per: str) -> str:
    if per == "row":
        return f"{_percent(alerts)} of the rows"
    number = f"{alerts:,.0f}" if alerts >= 10 else f"{alerts:.2g}"
    return f"{number} per {per}"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
