"""Carrying a backtest out, whether its rows are in memory or in a file."""

from dataclasses import dataclass, replace
from typing import Any

from rareodds._core.pending import PendingCounts
from rareodds._core.thresholds.rules import MaxAlerts, Rule
from rareodds._core.time.moments import format_moment, gap_text
from rareodds._features.missing_values import without_new_value_warnings
from rareodds._learners.protocol import Learner
from rareodds._sampling.settings import FitSettings
from rareodds._support.errors import InputError
from rareodds._support.findings.backtest import JUDGED_ON_THINNED_ROWS
from rareodds._support.progress import silent
from rareodds._workflows.backtest import diagnosis
from rareodds._workflows.backtest.changes import ChangeTests
from rareodds._workflows.backtest.differences import ageing, policy_differences
from rareodds._workflows.backtest.judging.judge import Judge
from rareodds._workflows.backtest.judging.probabilities import ProbabilityJudge
from rareodds._workflows.backtest.judging.rates import RateJudge
from rareodds._workflows.backtest.level import Level
from rareodds._workflows.backtest.models import PolicyModels
from rareodds._workflows.backtest.result import FORMAT_VERSION, FROZEN, RECALIBRATE, REFIT, Backtest
from rareodds._workflows.backtest.run import BacktestRun, PredictionSink, ScoredPeriod
from rareodds._workflows.backtest.schedule import Schedule
from rareodds._workflows.backtest.scores import Scores
from rareodds._workflows.backtest.timeline import Timeline
from rareodds._workflows.backtest.top import Cap
from rareodds._workflows.backtest.verdict import MATERIAL_SHARE, Gains, Verdict, gains_of
from rareodds._workflows.evaluation.measuring import AnyEvaluation
from rareodds._workflows.evaluation.segments import read_segments
from rareodds._workflows.evaluation.subgroups.diagnosis import subgroup_findings
from rareodds._workflows.evaluation.subgroups.measuring import measure_subgroups


def with_budget_period(rule: Rule | float | None, unit: str | None) -> Rule | float | None:
    """Count an alert budget that has no period of its own in the backtest's periods."""
    if not isinstance(rule, MaxAlerts) or rule.per is not None:
        return rule
    if unit is None:
        raise InputError(
            "The alert budget has no period, and the backtest's periods are no unit of the "
            "calendar that it could take.",
            'Give it a unit or a column, as in MaxAlerts(20, per="day").',
            cli="Give a unit or a column in --alerts-per.",
        )
    return replace(rule, per=unit)


@dataclass(frozen=True, kw_only=True)
class BacktestPlan:
    """A backtest whose arguments have been checked."""

    timeline: Timeline
    schedule: Schedule
    learner: Learner
    settings: FitSettings
    cap: Cap | None
    pending: PendingCounts | None
    #: The most negatives that are kept to judge on, of all the periods together.
    most_negatives: int
    #: The user's own arguments, which the result repeats.
    per: Any
    window: Any

    def carry_out(self, sink: PredictionSink) -> Backtest:
        """Score the periods, judge the policies, and recommend one. `sink` gets the predictions."""
        progress, outcome = self.settings.progress, self.schedule.facts.outcome
        models = PolicyModels(
            timeline=self.timeline,
            schedule=self.schedule,
            learner=self.learner,
            # A fit's own steps would drown the periods' in a log.
            settings=replace(self.settings, progress=silent),
        )
        most_in_period = self.most_negatives // len(self.schedule)
        run = BacktestRun(
            models=models, cap=self.cap, sink=sink, most_negatives=most_in_period, progress=progress
        )
        periods = list(run.periods())
        if models.first is not None and not self.schedule.start_is_given:
            # The default start is the first period for which a model could be fitted.
            periods = periods[models.first.period :]
        scores = [period.scores for period in periods if period.scores is not None]
        pooled = _pooled(scores, models, periods)

        progress("judging the policies")
        judgement = self._judge().judge(periods, pooled)
        policies = self._with_subgroups(judgement.policies, pooled)
        differences = policy_differences(scores, pooled, judgement.paired_metrics)
        gains = gains_of(differences, policies)

        progress("looking for changes")
        verdict = self._verdict(models, gains, scores, pooled)
        recommended = verdict.recommended
        level = Level.of(judgement.periods, pooled, recommended, policies[recommended])
        findings = [
            *diagnosis.about_periods(judgement.periods, outcome),
            *diagnosis.about_level(level, recommended, outcome),
            *judgement.about_few_events,
            *diagnosis.about_models(models, periods[0].index),
            *judgement.about_cap,
            *subgroup_findings(policies[recommended].subgroups),
        ]
        if any(len(s.rows) - s.rows.positives >= most_in_period for s in scores):
            findings.append(
                outcome.worded(JUDGED_ON_THINNED_ROWS).finding(negatives=most_in_period)
            )

        scored = [period for period in periods if period.model_period is not None]
        return Backtest(
            format_version=FORMAT_VERSION,
            pos_label=self.timeline.labels.positive,
            settings=self._described_settings(periods[0].index),
            rows={
                "scored": sum(period.rows for period in scored),
                "judged": sum(period.rows - period.pending_rows for period in scored),
            },
            pending=self.pending,
            recommended=recommended,
            refit_every=verdict.refit_every,
            conclusion=verdict.conclusion(level),
            changes={"base_rate": verdict.base_rate_moved, "relation": verdict.relation_changed},
            periods=judgement.periods,
            evaluation=policies[REFIT],
            policies=policies,
            differences=differences,
            ageing=tuple(verdict.ageing),
            findings=tuple(findings),
        )

    def _judge(self) -> Judge:
        """Return the judge of probabilities, or else that of rates, which have no rule."""
        rule, names = self.settings.rule, self.schedule.names
        if rule is None:
            return RateJudge(names)
        return ProbabilityJudge(rule, self.timeline.labels.positive, names, self.cap)

    def _with_subgroups(
        self, policies: dict[str, AnyEvaluation], pooled: Scores
    ) -> dict[str, AnyEvaluation]:
        """Measure any subgroups in all the periods together, by the alerts that were raised."""
        assert pooled.positions is not None
        rows = pooled.rows
        by = read_segments(self.timeline.by_columns(pooled.positions), rows, len(rows))
        return {
            name: replace(
                evaluation,
                subgroups=measure_subgroups(rows, pooled.p[name], pooled.flagged.get(name), by),
            )
            for name, evaluation in policies.items()
        }

    def _verdict(
        self, models: PolicyModels, gains: Gains, scores: list[Scores], pooled: Scores
    ) -> Verdict:
        tests = ChangeTests(models, self.most_negatives)
        relation_changed = None
        with without_new_value_warnings():
            base_rate_moved = tests.base_rate_moved(pooled)
            # This test takes fits of its own, so it is made only where a gain needs explaining.
            explained = {(FROZEN, RECALIBRATE)} if base_rate_moved else set()
            if any(gain.counts for pair, gain in gains.items() if pair not in explained):
                relation_changed = tests.relation_changed(MATERIAL_SHARE)
        outcome = self.schedule.facts.outcome
        return Verdict(
            outcome=outcome,
            gains=gains,
            base_rate_moved=base_rate_moved,
            relation_changed=relation_changed,
            ageing=ageing(scores, outcome),
            periods=len(scores),
            events=pooled.rows.positives,
            period_word=self.schedule.unit or "period",
            has_sliding_window=self.window is not None,
        )

    def _described_settings(self, first_period: int) -> dict[str, Any]:
        scale = self.schedule.facts.scale
        start = self.schedule.begins[first_period]
        return {
            "learner": self.learner.name,
            "per": gap_text(self.per),
            "start": format_moment(start, scale.dated, scale.time_zone),
            "time_zone": scale.time_zone,
            "window": gap_text(self.window),
            "gap": gap_text(self.settings.gap),
            "rule": None if self.settings.rule is None else str(self.settings.rule),
            "seed": self.settings.seed,
        }


def _pooled(scores: list[Scores], models: PolicyModels, periods: list[ScoredPeriod]) -> Scores:
    """Join the periods' scores, or say why there is nothing to judge."""
    if models.first is None and models.failed_fits:
        raise models.failed_fits[max(models.failed_fits)]
    pooled = Scores.joined(scores).renumbered() if scores else None
    if pooled is not None and pooled.can_be_judged:
        return pooled
    pending_rows = sum(period.pending_rows for period in periods)
    outcome = models.schedule.facts.outcome
    cause, labels = f"The scored periods lack {outcome.needed_to_judge} to judge on", outcome.labels
    if not pending_rows:
        fix = f"Check the {labels} of the latest rows, or choose an earlier start with"
        raise InputError(f"{cause}.", f"{fix} start=.", cli=f"{fix} --test-from.")
    if_read_later = f"If the {labels} were read later than the last row, say when in"
    raise InputError(
        f"{cause}, since the {labels} of {pending_rows:,} rows are pending.",
        f"Give an earlier start. {if_read_later} as_of.",
        cli=f"Give an earlier --test-from. {if_read_later} --as-of.",
    )
