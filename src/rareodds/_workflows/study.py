"""The study: what sampling costs and saves on one table, variant by variant."""

import time as clock
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rareodds._core.decision import Decision, Scored, decide
from rareodds._core.errors import InputError
from rareodds._core.progress import silent
from rareodds._core.results import Finding
from rareodds._core.rules import MaxF, Rule, read_rule
from rareodds._core.sampling import Budget
from rareodds._core.types import Floats
from rareodds._learners.protocol import Learner
from rareodds._learners.registry import as_learner
from rareodds._models.classifier import DownsampledClassifier
from rareodds._models.diagnosis import slope_finding
from rareodds._models.fitted import FittedModel
from rareodds._models.fitting import finish
from rareodds._models.views import adopt
from rareodds._sampling.settings import Settings
from rareodds._workflows.comparison import differences
from rareodds._workflows.evaluation import measure, with_sampled_scale
from rareodds._workflows.findings import segment_findings
from rareodds._workflows.holdout import Holdout, HoldoutPlan, hold_out
from rareodds._workflows.segments import Segments, read_segments
from rareodds._workflows.study_result import Study, Variant

#: The version of ``summary.json``.
FORMAT_VERSION = 1

#: Each fit, with the variants that share it and their calibration; None is the user's choice.
_FITS: dict[str, dict[str, str | None]] = {
    "all rows": {"full": "none", "full_recalibrated": None},
    "uniform sample": {"downsampled": "none", "corrected": "formula", "recalibrated": None},
    "informed sample": {"informed": None},
}


def study(
    X: Any,
    y: Any,
    estimator: Any = None,
    *,
    keep: float | None = None,
    ratio: float | None = None,
    calibration: str = "auto",
    threshold: str | float | Rule | Sequence[float | Rule] = "f1",
    skip_full: bool = False,
    test_size: float | None = None,
    test: Any = None,
    test_keep_rate: Any = None,
    test_from: Any = None,
    until: Any = None,
    gap: Any = None,
    sample_weight: Any = None,
    keep_rate: Any = None,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    pos_label: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: Callable[[str], None] | None = None,
) -> Study:
    """Train on all rows and on samples, and judge every variant on the same test rows.

    Parameters not listed here are those of `DownsampledClassifier` and its ``fit``. With
    `pos_label`, y may have many classes.

    Parameters
    ----------
    threshold : rule, float, or a list of them
        A rule replaces the best F1 as the way to tune each variant's threshold. Every variant is
        also judged at each number.
    skip_full : bool
        Leave out the variants that train on all rows.
    test_size : float, optional
        The share of test rows, 0.25 by default. With `time` they are the latest.
    test : (X, y) or boolean mask, optional
        The test rows, in place of a split.
    test_keep_rate : float or array-like, optional
        How the negatives of `test` were sampled; 1 if they were not. By default `keep_rate`.
    test_from, until : date or number, optional
        With `time`: where the test period starts, and the moment from which on rows are left out
        because their labels are not in yet.
    by : array-like, optional
        Segments or dates, for a table of calibration in each.
    progress : callable, optional
        Called with a few words at each step, such as ``print``.
    """
    asked = [read_rule(each) for each in np.atleast_1d(np.array(threshold, object))]
    rules = [each for each in asked if isinstance(each, Rule)] or [MaxF()]
    if len(rules) > 1:
        raise InputError("A study tunes by one rule.", "Pass one, and any number of thresholds.")
    if calibration in ("none", "formula"):
        raise InputError(
            f"Every study has the calibration {calibration!r} as a variant of its own.",
            'Use "auto", "platt", "beta" or "isotonic" for the recalibrated ones.',
        )
    template = DownsampledClassifier(
        estimator,
        keep=keep,
        ratio=ratio,
        calibration=calibration,
        threshold=rules[0],
        pos_label=pos_label,
        cv=cv,
        gap=gap,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    settings = Settings.of(template, progress or silent)
    given = {"keep_rate": keep_rate, "sample_weight": sample_weight, "groups": groups, "time": time}
    plan = HoldoutPlan(test_size, test, test_from, until, test_keep_rate)
    holdout = hold_out(X, y, plan, settings, pos_label=pos_label, **given)
    segments = read_segments(by, holdout.source_rows, holdout.test_index)
    fixed = [each for each in asked if isinstance(each, float)]
    run = _StudyRun(template, as_learner(estimator), settings, holdout, fixed, segments)
    run.choose_budget()
    for fit in list(_FITS)[skip_full:]:
        run.add(fit)
    return run.result()


@dataclass
class _StudyRun:
    template: DownsampledClassifier
    learner: Learner
    settings: Settings
    holdout: Holdout
    thresholds: list[float]
    segments: Segments | None
    judged: dict[str, tuple[Scored, Variant]] = field(default_factory=dict)
    models: dict[str, DownsampledClassifier] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    informed: bool = False
    full_fit_seconds: float | None = None

    def choose_budget(self) -> None:
        """Make sure that there is a sample to study, even where none would be drawn by default."""
        events = self.holdout.rows.positives
        others = len(self.holdout.rows) - events
        if self.settings.budget.automatic and Budget().negatives(events, others) == others:
            keep = float(np.clip(2 * events / others, 0.1, 0.5))
            self.settings = replace(self.settings, budget=Budget(keep))
            message = (
                "Sampling a table like this saves little, so a fit would keep every row. The study "
                f"kept {keep:.0%} of the negatives to show the effect."
            )
            self.findings.append(Finding("small_table", "info", message, "Set keep or ratio."))

    def add(self, fit: str) -> None:
        """Train once, and judge the variants that differ only in their calibration."""
        settings = replace(
            self.settings,
            budget=Budget(1.0) if fit == "all rows" else self.settings.budget,
            sampling="auto" if fit == "informed sample" else "uniform",
            progress=lambda step: self.settings.progress(f"{fit}: {step}"),
        )
        holdout = self.holdout
        uncalibrated, seconds = holdout.train(self.learner, settings)
        self.informed = uncalibrated.trained.sample.pilot is not None
        if fit == "all rows":
            self.full_fit_seconds = uncalibrated.trained.fit.seconds_of_one or seconds
        settings.progress("judging on the test rows")
        logits: dict[int, Floats] = {}
        for name, method in _FITS[fit].items():
            if method and not self.learner.gives_probabilities:
                continue
            own = replace(settings, calibration=method or settings.calibration)
            start = clock.perf_counter()
            model = finish(uncalibrated, own).model
            spent = seconds + clock.perf_counter() - start
            if (shared := id(model.margin)) not in logits:
                logits[shared] = model.margin.logits(model.prepared(holdout.X_test))
            scored = holdout.scored(model.from_margin(logits[shared], holdout.X_test))
            self.models[name] = self._classifier(model, own)
            self.judged[name] = scored, self._judge(name, model, scored, spent)

    def _classifier(self, model: FittedModel, settings: Settings) -> DownsampledClassifier:
        """The model, as the classifier whose parameters would fit it again."""
        classifier = DownsampledClassifier(**self.template.get_params(deep=False))
        classifier.set_params(
            **vars(settings.budget),
            sampling=settings.sampling,
            calibration=settings.calibration,
            random_state=settings.seed,
            pos_label=model.labels.positive,
        )
        adopt(classifier, model)
        return classifier

    def _judge(self, name: str, model: FittedModel, scored: Scored, seconds: float) -> Variant:
        def at(threshold: float | None, rule: Rule | float | None = None) -> Decision:
            return replace(decide(scored, threshold, rule), pos_label=self.holdout.labels.positive)

        decision = at(model.threshold, self.settings.rule)
        result = measure(scored, decision, with_intervals=True, by=self.segments)
        if (curve := model.curve) is not None and model.pilot is None and model.log_rate < 0:
            result = with_sampled_scale(result, lambda p: curve.invert(p, model.log_rate))
        return Variant(
            **vars(replace(result, name=name, findings=tuple(model.findings))),
            at_half=at(0.5),
            at_thresholds=tuple(map(at, self.thresholds)),
            train_rows=len(model.sample_indices),
            keep_rate=model.keep_rate,
            fit_seconds=seconds,
        )

    def result(self) -> Study:
        """Compare the variants and gather the findings."""
        variants = {name: variant for name, (_, variant) in self.judged.items()}
        best = "informed" if self.informed else "recalibrated"
        pairs = [("corrected", "recalibrated")] + [
            (name, best) for name in variants if name != best
        ]
        pairs = [pair for pair in dict.fromkeys(pairs) if pair[0] in variants]
        findings = [*self.findings, *variants[best].findings, *self.holdout.findings()]
        findings += [f for f in variants["informed"].findings if f.code == "uniform_fallback"]
        findings += segment_findings(variants[best])
        if (corrected := variants.get("corrected")) is not None:
            slope = corrected.calibration_slope, corrected.intervals["calibration_slope"]
            advice = f"Use the {best} variant, not the corrected one."
            findings += [replace(f, severity="info") for f in slope_finding(*slope, advice)]
        settings = {
            "learner": self.learner.name,
            "estimator": " ".join(repr(self.models[best].estimator_).split()),
            **vars(self.settings.budget),
            "calibration": self.settings.calibration,
            "rule": str(self.settings.rule),
            "test": self.holdout.how,
            "seed": self.settings.seed,
        }
        return Study(
            format_version=FORMAT_VERSION,
            pos_label=self.holdout.labels.positive,
            rows=self.holdout.sizes(),
            settings=settings,
            recommended=best,
            variants=variants,
            differences=differences(self.judged, pairs),
            findings=tuple(dict.fromkeys(findings)),
            models=self.models,
            predictions={name: scored.p for name, (scored, _) in self.judged.items()},
            test_indices=self.holdout.test_index,
            full_fit_seconds=self.full_fit_seconds,
            _test_events=self.holdout.test.y,
        )
