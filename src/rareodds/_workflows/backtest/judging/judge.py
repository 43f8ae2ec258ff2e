"""What the judges of probabilities and of rates have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from rareodds._core.metrics.intervals import Estimate
from rareodds._support.findings.finding import Finding
from rareodds._workflows.backtest.result import REFIT, BacktestPeriod
from rareodds._workflows.backtest.run import ScoredPeriod
from rareodds._workflows.backtest.scores import Scores
from rareodds._workflows.evaluation.measuring import AnyEvaluation


@dataclass(frozen=True)
class Judgement:
    """The policies' figures."""

    periods: tuple[BacktestPeriod, ...]
    policies: dict[str, AnyEvaluation]
    #: For each policy, the metrics in which it is compared with the others, by their names.
    paired_metrics: dict[str, dict[str, Estimate]]
    #: A warning if the periods together have few events, and the findings about any cap.
    about_few_events: list[Finding]
    about_cap: list[Finding]


class Judge(Protocol):
    """Measures the rows that the loop has scored."""

    def judge(self, periods: Sequence[ScoredPeriod], pooled: Scores) -> Judgement:
        """Judge the periods. `pooled` holds all their scores, and can be judged."""


def described(
    period: ScoredPeriod, names: list[str], policies: dict[str, AnyEvaluation]
) -> BacktestPeriod:
    """Describe a period but for its alerts. `names` are those of all the periods."""
    events, expected_events = None, {}
    if period.scores is not None:
        rows = period.scores.rows
        weight = rows.times_exposure(rows.population_weight())
        events = int(rows.outcome.sum())
        expected_events = {name: float((weight * p).sum()) for name, p in period.scores.p.items()}
    return BacktestPeriod(
        name=names[period.index],
        rows=period.rows,
        pending_rows=period.pending_rows,
        fitted_for=None if period.model_period is None else names[period.model_period],
        train_rows=period.train_rows,
        train_events=period.train_events,
        events=events,
        expected_events=expected_events,
        evaluation=policies.get(REFIT),
        policies=policies,
        alerts={},
        budget=None,
    )
