"""What monitoring reports of a model that gives probabilities, and flags rows."""

from dataclasses import replace

from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.thresholds.decision import decision_at, decision_from_counts
from rareodds._core.thresholds.rules import Costs
from rareodds._support.findings import monitoring as entries
from rareodds._support.findings.finding import Finding
from rareodds._workflows.evaluation.result import Evaluation, measure
from rareodds._workflows.monitoring.effects import DriftEffect
from rareodds._workflows.monitoring.expected import expected_of
from rareodds._workflows.monitoring.labels import EVENT, NEGATIVE
from rareodds._workflows.monitoring.outcomes import LabelledChange, judge_outcomes
from rareodds._workflows.monitoring.reporters.reporter import PeriodFacts, Reporter, RunFacts
from rareodds._workflows.monitoring.result import ColumnDrift, Monitoring, Period
from rareodds._workflows.monitoring.steps import Alerts
from rareodds._workflows.monitoring.totals import LABELLED, PeriodTotals, Sum


class ProbabilityReporter(Reporter):
    """Reports the alerts, and the events, the precision and the recall."""

    pending_entry = entries.LABELS_PENDING

    def period(
        self,
        facts: PeriodFacts,
        totals: PeriodTotals,
        labelled: RankedRows | None,
        where: str,
        previous: Period | None,
    ) -> tuple[Period, LabelledChange | None]:
        baseline, columns_drifted = self.run.baseline, bool(facts["drifted"])
        outcomes, change = None, None
        if totals.total(Sum.WEIGHT, LABELLED) > 0:
            outcomes, change = judge_outcomes(totals, labelled, baseline, columns_drifted, where)
        figures = Period(
            **facts,
            alert_rate=_alert_rate(totals),
            mean_probability=totals.mean_prediction,
            expected=expected_of(totals, baseline, columns_drifted),
            outcomes=outcomes,
        )
        return figures, change

    def scores_moved(self, totals: PeriodTotals, where: str) -> Finding:
        entry = entries.SCORE_MOVED_IN_SAMPLE if self.run.is_sample else entries.SCORE_MOVED
        return entry.finding(
            where=where,
            mean=totals.mean_prediction,
            held_out_mean=self.run.baseline.mean_prediction,
            percent_flagged=100 * _alert_rate(totals),
        )

    def column(self, drift: ColumnDrift, effect: DriftEffect | None) -> ColumnDrift:
        if effect is None:
            return drift
        return replace(drift, score_shift=effect.shift, score_effect=effect.size)

    def result(
        self, facts: RunFacts, overall: Period, totals: PeriodTotals, alerts: Alerts | None
    ) -> Monitoring:
        model, baseline = self.run.model, self.run.baseline
        return Monitoring(
            **facts,
            threshold=model.policy.threshold,
            alerts=alerts,
            alert_rate=overall.alert_rate,
            training_alert_rate=baseline.alert_rate,
            mean_probability=overall.mean_probability,
            training_mean_probability=baseline.mean_prediction,
            expected=overall.expected,
            outcomes=overall.outcomes,
            observed=None if self.labelled is None else self._evaluate(self.labelled, totals),
            pos_label=model.scoring.labels.positive,
        )

    def _evaluate(self, ranked: RankedRows, totals: PeriodTotals) -> Evaluation:
        """Evaluate the labelled rows.

        The metrics come from `ranked`, whose negatives may have been thinned. The counts come from
        `totals`, so they are exact.
        """
        model, threshold = self.run.model, self.run.model.policy.threshold
        fn, tp = totals.by_flag(Sum.WEIGHT, (EVENT,)).tolist()
        tn, fp = totals.by_flag(Sum.WEIGHT, (NEGATIVE,)).tolist()
        decision = replace(
            decision_from_counts(threshold, tp, fp, fn, tn),
            cost=decision_at(ranked, threshold).cost if isinstance(model.rule, Costs) else None,
            pos_label=model.scoring.labels.positive,
        )
        evaluation = measure(ranked, decision, with_intervals=True)
        counts = self._before_thinning(evaluation.counts, totals, population=tp + fp + fn + tn)
        return replace(evaluation, name="the labelled rows", counts=counts)


def _alert_rate(totals: PeriodTotals) -> float:
    _, flagged_weight = totals.by_flag(Sum.WEIGHT)
    return float(flagged_weight / totals.total(Sum.WEIGHT))
