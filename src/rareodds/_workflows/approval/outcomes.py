"""The parts of a report that differ between a model of labels and one of counts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from rareodds._core.labels import Labels
from rareodds._core.metrics.gains import bands, ks_statistic
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.rows import Rows
from rareodds._core.thresholds.decision import decision_at
from rareodds._core.thresholds.rules import MaxAlerts, Rule, rule_columns
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._models.fitted import FittedModel
from rareodds._models.recalled_roles import has_exposure, lacks_calendar
from rareodds._support.errors import InputError
from rareodds._support.findings.threshold import THRESHOLD_CHOSEN_HERE
from rareodds._support.types import Floats
from rareodds._workflows.approval.count_result import CountModelReport
from rareodds._workflows.approval.proportion import by_exposure, proportion_findings
from rareodds._workflows.approval.result import HELD_OUT, ModelReport, warnings_first
from rareodds._workflows.evaluation.counts.result import CountEvaluation, measure_counts
from rareodds._workflows.evaluation.diagnosis import as_drift
from rareodds._workflows.evaluation.measuring import AnyEvaluation, findings_of
from rareodds._workflows.evaluation.result import METRICS, Evaluation, measure
from rareodds._workflows.evaluation.segments import read_segments
from rareodds._workflows.evaluation.workflow import EvaluationSet
from rareodds._workflows.explanation.odds_ratios import OddsRatios, ratios_of
from rareodds._workflows.explanation.rate_ratios import RateRatios, rate_ratios_of

AnyReport = ModelReport | CountModelReport
#: Rows with the model's predictions, and what was measured on them.
Judged = tuple[RankedRows, AnyEvaluation]

_TABLE_NAME = "the table"


@dataclass(frozen=True)
class Reporter(ABC):
    """Judges one model, and gives its report the fields that suit its kind of outcome."""

    model: FittedModel

    @staticmethod
    def of(model: FittedModel) -> "Reporter":
        """Return the reporter for a model."""
        return (_OfCounts if model.scoring.labels.family == "poisson" else _OfLabels)(model)

    @property
    @abstractmethod
    def rule(self) -> Rule | float | None:
        """The model's rule or threshold, if it flags rows."""

    @abstractmethod
    def judge_table(
        self, rule: Rule | float | None, p: Floats, rows: Rows, labels: Labels, X: Any, by: Any
    ) -> Judged:
        """Evaluate the predictions for a table. `rule` names its columns as X does."""

    @abstractmethod
    def judge_held_out(self, ranked: RankedRows) -> AnyEvaluation:
        """Evaluate the held-out scores that the model kept from its fit."""

    @abstractmethod
    def _ratios(self) -> OddsRatios | RateRatios: ...

    def ratios_if_any(self) -> OddsRatios | RateRatios | None:
        """Return the odds ratios or the rate ratios, or None for a model that is not linear."""
        try:
            return self._ratios()
        except InputError:
            return None

    @abstractmethod
    def report(self, judged: Judged | None, ratios: Any, **shared_fields: Any) -> AnyReport:
        """Complete the report. `ratios` are those of `ratios_if_any`."""


class _OfLabels(Reporter):
    @property
    def rule(self) -> Rule | float:
        return self.model.rule

    def judge_table(
        self, rule: Rule | float | None, p: Floats, rows: Rows, labels: Labels, X: Any, by: Any
    ) -> Judged:
        assert rule is not None
        model, threshold = self.model, self.model.policy.threshold
        has_time = rows.time is not None
        has_column = bool(frames.named_columns(X, rule_columns(rule)))
        has_periods = has_time or (has_column and not lacks_calendar(model, rule, has_time))
        if isinstance(rule, MaxAlerts) and not has_periods and threshold is not None:
            # The alerts can't be counted by period, but the threshold can still be judged.
            rule = threshold
        rows = with_rule_columns(rows, rule, X)
        segments = read_segments(by, rows, len(rows))
        evaluation_set = EvaluationSet(rows, labels, rule, with_intervals=True, segments=segments)
        ranked = RankedRows.of(rows, p)
        _, evaluation = evaluation_set.judge(_TABLE_NAME, p, chosen=decision_at(ranked, threshold))
        # The threshold was chosen in training, and not on these rows.
        findings = [
            each for each in as_drift(evaluation) if each.code != THRESHOLD_CHOSEN_HERE.code
        ]
        return ranked, replace(evaluation, findings=tuple(findings))

    def judge_held_out(self, ranked: RankedRows) -> Evaluation:
        model, threshold = self.model, self.model.policy.threshold
        evaluation = measure(ranked, decision_at(ranked, threshold or 0.0), with_intervals=True)
        if threshold is None:
            # These rows keep no costs, so they can't be flagged by each one's own threshold. The 0
            # above only stood in for that, and the intervals of its rates mean nothing.
            metric_intervals = {
                name: interval for name, interval in evaluation.intervals.items() if name in METRICS
            }
            evaluation = replace(evaluation, intervals=metric_intervals)
        if model.decision is not None:
            # This one was counted on all the held-out rows, of which the model may keep only some.
            evaluation = replace(evaluation, decision=model.decision)
        return replace(evaluation, name=HELD_OUT, pos_label=model.scoring.labels.positive)

    def _ratios(self) -> OddsRatios:
        return ratios_of(self.model)

    def report(self, judged: Judged | None, ratios: Any, **shared_fields: Any) -> ModelReport:
        ranked, evaluation = judged or (None, None)
        assert not isinstance(evaluation, CountEvaluation)
        return ModelReport(
            **shared_fields,
            evaluation=evaluation,
            ks=None if ranked is None else ks_statistic(ranked.ranking),
            gini=None if evaluation is None else 2 * evaluation.roc_auc - 1,
            gains=() if ranked is None else bands(ranked.ranking),
            threshold=self.model.policy.threshold,
            held_out_decision=self.model.decision,
            odds_ratios=ratios,
        )


class _OfCounts(Reporter):
    @property
    def rule(self) -> None:
        return None

    def judge_table(
        self, rule: Rule | float | None, p: Floats, rows: Rows, labels: Labels, X: Any, by: Any
    ) -> Judged:
        ranked = RankedRows.of(rows, p)
        segments = read_segments(by, rows, len(rows))
        evaluation = measure_counts(rows, p, with_intervals=True, by=segments)
        findings = tuple(findings_of(ranked, evaluation))
        return ranked, replace(evaluation, name=_TABLE_NAME, findings=findings)

    def judge_held_out(self, ranked: RankedRows) -> CountEvaluation:
        return replace(measure_counts(ranked.rows, ranked.p, with_intervals=True), name=HELD_OUT)

    def _ratios(self) -> RateRatios:
        return rate_ratios_of(self.model)

    def report(self, judged: Judged | None, ratios: Any, **shared_fields: Any) -> CountModelReport:
        report = CountModelReport(
            **shared_fields,
            evaluation=None,
            by_exposure=(),
            has_exposure=has_exposure(self.model),
            rate_ratios=ratios,
        )
        if judged is None:
            return report
        ranked, evaluation = judged
        assert isinstance(evaluation, CountEvaluation)
        parts = by_exposure(ranked, evaluation)
        findings = [*report.findings, *proportion_findings(evaluation, parts)]
        return replace(
            report, evaluation=evaluation, by_exposure=parts, findings=warnings_first(findings)
        )
