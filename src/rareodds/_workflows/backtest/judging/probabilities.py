"""Judging probabilities, and the alerts that were raised on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.metrics import intervals
from rareodds._core.metrics.intervals import Estimate, VarianceEstimator
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.periods import PeriodSpan
from rareodds._core.rows import Rows
from rareodds._core.thresholds.decision import decision_at
from rareodds._core.thresholds.rate_intervals import rate_intervals
from rareodds._core.thresholds.rules import MaxAlertRate, MaxAlerts, Rule
from rareodds._models.fitting.diagnosis import few_positives
from rareodds._support.types import Bools, Floats
from rareodds._workflows.backtest.judging.judge import Judge, Judgement, described
from rareodds._workflows.backtest.result import POLICIES, REFIT, BacktestPeriod
from rareodds._workflows.backtest.run import ScoredPeriod
from rareodds._workflows.backtest.scores import Scores
from rareodds._workflows.backtest.top import Cap, Contenders
from rareodds._workflows.evaluation.result import METRICS, Evaluation, measure

# Alerts are counted as scores of 0 and 1, which this threshold tells apart.
_BETWEEN_FLAGS = 0.5


@dataclass(frozen=True)
class ProbabilityJudge(Judge):
    """Measures each policy's probabilities and alerts against the labels."""

    rule: Rule | float
    pos_label: object
    period_names: list[str]
    cap: Cap | None

    def judge(self, periods: Sequence[ScoredPeriod], pooled: Scores) -> Judgement:
        scored = [period for period in periods if period.scores is not None]
        policies = {
            name: self._evaluate(pooled, name, _shared_threshold(scored, name)) for name in POLICIES
        }
        findings = []
        contenders_by_period: dict[int, Contenders] = {}
        if self.cap is not None:
            entities = [part for period in scored for part in period.entities]
            contenders = Contenders.joined(entities or [Contenders(pooled)])
            policies = self._with_top(policies, contenders)
            contenders_by_period = self.cap.by_backtest_period(contenders)
            top, scores = policies[REFIT].top, contenders.scores
            assert top is not None
            findings = self.cap.request(contenders).findings(top, scores.p[REFIT], scores.rows)

        spans = dict(zip((p.index for p in scored), _budget_spans(scored, pooled), strict=True))
        judged = tuple(
            self._judge_period(period, spans.get(period.index), contenders_by_period)
            for period in periods
        )
        paired_metrics = {name: _paired_metrics(pooled, name, policies[name]) for name in POLICIES}
        about_few_events = few_positives(pooled.rows.positives, "The periods together")
        return Judgement(judged, dict(policies), paired_metrics, about_few_events, findings)

    def _judge_period(
        self, period: ScoredPeriod, span: PeriodSpan | None, contenders: dict[int, Contenders]
    ) -> BacktestPeriod:
        policies: dict[str, Evaluation] = {}
        alerts: dict[str, float] = {}
        budget = None
        if period.scores is not None:
            scores = period.scores.renumbered()
            weight = scores.rows.population_weight()
            alerts = {name: float(weight[scores.flagged[name]].sum()) for name in POLICIES}
            budget = self._budget(float(weight.sum()), span)
            if scores.can_be_judged:
                policies = {
                    name: self._evaluate(scores, name, period.thresholds[name], span)
                    for name in POLICIES
                }
            if period.index in contenders:
                policies = self._with_top(policies, contenders[period.index])
        without_alerts = described(period, self.period_names, dict(policies))
        return replace(without_alerts, alerts=alerts, budget=budget)

    def _evaluate(
        self, scores: Scores, policy: str, threshold: float | None, span: PeriodSpan | None = None
    ) -> Evaluation:
        """Measure a policy's probabilities, and the alerts that its models raised."""
        rows, flagged = scores.rows, scores.flagged[policy]
        # The thresholds may differ between periods, so the decision is counted from the alerts.
        alerts = RankedRows.of(rows, flagged.astype(float), span)
        counted = decision_at(alerts, _BETWEEN_FLAGS, self.rule)
        variance = VarianceEstimator(rows)
        of_alerts = rate_intervals(alerts, counted, variance)
        of_cost = _cost_derivative(rows, flagged)
        if counted.cost is not None and of_cost is not None:
            half_width = variance.half_width(of_cost)
            of_alerts["cost"] = (max(counted.cost - half_width, 0.0), counted.cost + half_width)

        decision = replace(counted, threshold=threshold, pos_label=self.pos_label)
        # `measure` needs some threshold for the rates' intervals, which are then replaced.
        stand_in = decision if threshold is not None else replace(decision, threshold=1.0)
        ranked = RankedRows.of(rows, scores.p[policy], alerts.periods)
        evaluation = measure(ranked, stand_in, with_intervals=True)
        return replace(
            evaluation, name=policy, decision=decision, intervals=evaluation.intervals | of_alerts
        )

    def _with_top(
        self, policies: dict[str, Evaluation], contenders: Contenders
    ) -> dict[str, Evaluation]:
        assert self.cap is not None
        request = self.cap.request(contenders)
        return {
            name: replace(evaluation, top=request.measure(contenders.scores.p[name]))
            for name, evaluation in policies.items()
        }

    def _budget(self, population: float, span: PeriodSpan | None) -> float | None:
        if isinstance(self.rule, MaxAlertRate):
            return self.rule.rate * population
        if isinstance(self.rule, MaxAlerts) and span is not None:
            return self.rule.count * span.count
        return None


def _cost_derivative(rows: Rows, flagged: Bools) -> Floats | None:
    """Return the derivative of the mistakes' total cost, for a population of a fixed size."""
    if rows.false_positive_cost is None or rows.false_negative_cost is None:
        return None
    cost_if_wrong = np.where(rows.y, rows.false_negative_cost, rows.false_positive_cost)
    cost = np.where(flagged != rows.y, cost_if_wrong, 0.0)
    return cost - float(np.average(cost, weights=rows.population_weight()))


def _paired_metrics(pooled: Scores, policy: str, evaluation: Evaluation) -> dict[str, Estimate]:
    values = {name: getattr(evaluation, name) for name in METRICS}
    ranked = RankedRows.of(pooled.rows, pooled.p[policy])
    metrics = {
        name: Estimate(values[name], derivative)
        for name, derivative in intervals.derivatives(ranked, values, line=None)
        if name in ("log_loss", "average_precision")
    }
    of_cost = _cost_derivative(pooled.rows, pooled.flagged[policy])
    if of_cost is not None and evaluation.decision.cost is not None:
        metrics["cost"] = Estimate(evaluation.decision.cost, of_cost)
    return metrics


def _shared_threshold(periods: Sequence[ScoredPeriod], policy: str) -> float | None:
    """Return the policy's threshold if it had only one."""
    thresholds = {period.thresholds[policy] for period in periods}
    return thresholds.pop() if len(thresholds) == 1 else None


def _budget_spans(periods: Sequence[ScoredPeriod], pooled: Scores) -> list[PeriodSpan | None]:
    """Count an alert budget's periods in each of the backtest's, by their share of the rows.

    A week that lies in two months thus gives a part of its budget to each.
    """
    rows = pooled.rows
    if rows.period is None:
        return [None] * len(periods)
    weight = rows.population_weight()
    _, budget_period = np.unique(rows.period, return_inverse=True)
    share = weight / np.bincount(budget_period, weight)[budget_period]
    ends = np.cumsum([len(period.scores.rows) for period in periods if period.scores is not None])
    return [PeriodSpan(float(part.sum()), 1.0) for part in np.split(share, ends[:-1])]
