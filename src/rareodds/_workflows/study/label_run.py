"""A study of labels: three fits, which give six variants that differ in their calibration."""

from dataclasses import replace
from typing import Any

from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.thresholds.decision import Decision, decision_at
from rareodds._core.thresholds.rules import Rule
from rareodds._models.fitted import FittedModel
from rareodds._models.fitting.diagnosis import slope_finding
from rareodds._models.scoring import Scoring
from rareodds._support.findings.evaluation import SLOPE_OFF_IN_STUDY
from rareodds._workflows.evaluation.result import Evaluation, measure, with_sampled_scale
from rareodds._workflows.evaluation.subgroups.diagnosis import subgroup_findings
from rareodds._workflows.study.study_result import Study, Variant
from rareodds._workflows.study.study_run import INFORMED_SAMPLE, StudyFit, StudyRun

_ALL_ROWS = StudyFit(
    "all rows", "uniform", {"full": "none", "full_recalibrated": None}, keeps_all=True
)
_UNIFORM_SAMPLE = StudyFit(
    "uniform sample",
    "uniform",
    {"downsampled": "none", "corrected": "formula", "recalibrated": None},
)


class LabelStudyRun(StudyRun[Variant]):
    """A study of labels in progress."""

    def carry_out(self, skip_full: bool) -> Study:
        self.choose_budget()
        if not skip_full:
            self.add(_ALL_ROWS)
        self.add(_UNIFORM_SAMPLE)
        self.add(INFORMED_SAMPLE)

        # To choose by the results would be to fit to the test rows.
        recommended = "informed" if self.used_pilot else "recalibrated"
        formula_and_curve = [("corrected", "recalibrated")] if "corrected" in self.judged else []
        fields = self.shared_fields(recommended, formula_and_curve)
        study = Study(**fields, _test_events=self.split.test_rows.y)

        findings = [*study.findings, *subgroup_findings(study.variants[recommended].subgroups)]
        if "corrected" in study.variants:
            corrected = study.variants["corrected"]
            slope_interval = corrected.intervals["calibration_slope"]
            findings += slope_finding(
                corrected.calibration_slope, slope_interval, SLOPE_OFF_IN_STUDY
            )
        return replace(study, findings=tuple(dict.fromkeys(findings)))

    def judge(self, model: FittedModel, ranked: RankedRows, **facts: Any) -> Variant:
        def decide(threshold: float | None, rule: Rule | float | None = None) -> Decision:
            decision = decision_at(ranked, threshold, rule)
            return replace(decision, pos_label=self.split.labels.positive)

        decision = decide(model.policy.threshold, self.settings.rule)
        evaluation = measure(ranked, decision, with_intervals=True, by=self.segments)
        evaluation = _with_sampled_scale_if_any(evaluation, model.scoring)
        return Variant(
            **vars(evaluation) | facts,
            at_half=decide(0.5),
            at_thresholds=tuple(decide(threshold) for threshold in self.fixed_thresholds),
        )


def _with_sampled_scale_if_any(evaluation: Evaluation, scoring: Scoring) -> Evaluation:
    """Add the thresholds on the sampled scale, if the model corrects a uniform sample's scores."""
    curve, log_keep_rate = scoring.curve, scoring.log_keep_rate
    # With a pilot each row has its own keep rate, and so its own sampled scale.
    if curve is not None and scoring.pilot is None and log_keep_rate < 0:
        return with_sampled_scale(evaluation, lambda p: curve.invert(p, log_keep_rate))
    return evaluation
