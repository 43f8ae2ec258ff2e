"""Judging the rates of counts, which raise no alerts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rareodds._core.metrics.rate_metrics import mean_deviance
from rareodds._core.metrics.rate_order import RateOrder, log_of
from rareodds._workflows.backtest.judging.judge import Judge, Judgement, described
from rareodds._workflows.backtest.result import REFIT
from rareodds._workflows.backtest.run import ScoredPeriod
from rareodds._workflows.backtest.scores import Scores
from rareodds._workflows.evaluation.counts.diagnosis import few_events
from rareodds._workflows.evaluation.counts.result import CountEvaluation, measure_counts


@dataclass(frozen=True)
class RateJudge(Judge):
    """Measures each policy's rates against the counts."""

    period_names: list[str]

    def judge(self, periods: Sequence[ScoredPeriod], pooled: Scores) -> Judgement:
        judged = tuple(
            described(period, self.period_names, dict(_evaluations(period.scores)))
            for period in periods
        )
        paired_metrics = {
            name: {
                "deviance": mean_deviance(pooled.rows, rate),
                "gini": RateOrder.of(pooled.rows, log_of(rate)).gini(),
            }
            for name, rate in pooled.p.items()
        }
        policies = _evaluations(pooled)
        about_few_events = few_events(policies[REFIT])
        return Judgement(judged, dict(policies), paired_metrics, about_few_events, about_cap=[])


def _evaluations(scores: Scores | None) -> dict[str, CountEvaluation]:
    """Measure each policy, unless there is nothing to measure it on."""
    if scores is None or not scores.can_be_judged:
        return {}
    rows = scores.renumbered().rows
    return {
        name: replace(measure_counts(rows, rate, with_intervals=True), name=name)
        for name, rate in scores.p.items()
    }
