"""Carrying out a study: the fits, and what a study of labels and one of counts share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, Generic, TypeVar

import numpy as np

from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.sampling import SampleBudget
from rareodds._learners.protocol import Learner
from rareodds._models.estimators.base import set_fitted_model
from rareodds._models.fitted import FittedModel
from rareodds._models.fitting.fit import UncalibratedFit, finish
from rareodds._models.roles import ModelRoles
from rareodds._models.scoring import Scoring
from rareodds._sampling.settings import FitSettings
from rareodds._support.findings.evaluation import SMALL_TABLE
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.training import UNIFORM_FALLBACK
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.measuring import paired_differences
from rareodds._workflows.evaluation.segments import Segments
from rareodds._workflows.study.count_result import CountStudy, CountVariant
from rareodds._workflows.study.study_result import FORMAT_VERSION, Study, Variant
from rareodds._workflows.study.train_test import TrainTestSplit
from rareodds._workflows.template import Template

# A table that is too small to be sampled by default is studied with so many negatives for each
# event. The keep rate is held between these two, so that the sample is neither tiny nor nearly all.
_SMALL_TABLE_NEGATIVES_PER_EVENT = 2
_SMALL_TABLE_LOWEST_KEEP = 0.1
_SMALL_TABLE_HIGHEST_KEEP = 0.5


@dataclass(frozen=True)
class StudyFit:
    """One training, which is shared by variants that differ only in their calibration."""

    #: What the progress messages call it.
    title: str
    sampling: str
    #: Each variant's calibration, by the variant's name. None stands for the user's choice.
    calibrations: dict[str, str | None]
    #: Whether it trains on all rows, whatever the budget is.
    keeps_all: bool = False


# "auto" falls back to a uniform sample where no pilot can be used, and "informed" would refuse.
INFORMED_SAMPLE = StudyFit("informed sample", "auto", {"informed": None})

_Variant = TypeVar("_Variant", Variant, CountVariant)


@dataclass(kw_only=True)
class StudyRun(ABC, Generic[_Variant]):
    """A study in progress. A subclass chooses the variants, and says how one is judged."""

    template: Template
    learner: Learner
    settings: FitSettings
    split: TrainTestSplit
    #: The thresholds at which every variant is judged, besides its own. Counts have none.
    fixed_thresholds: list[float]
    segments: tuple[Segments, ...]
    roles: ModelRoles

    judged: dict[str, tuple[RankedRows, _Variant]] = field(default_factory=dict)
    estimators: dict[str, Template] = field(default_factory=dict)
    budget_findings: list[Finding] = field(default_factory=list)
    used_pilot: bool = False
    full_fit_seconds: float | None = None

    @abstractmethod
    def carry_out(self, skip_full: bool) -> Study | CountStudy:
        """Call `choose_budget`, `add` each fit, and put the result together."""

    @abstractmethod
    def judge(self, model: FittedModel, ranked: RankedRows, **facts: Any) -> _Variant:
        """Measure one variant on the test rows. `facts` are its other fields."""

    def choose_budget(self) -> None:
        """Make sure that there is a sample to study, even where none would be drawn by default."""
        budget = replace(self.settings.budget, multiple=self.learner.sample_multiple)
        events, negatives = self.split.training_class_counts()
        if not budget.automatic or budget.negatives(events, negatives) < negatives:
            return
        wanted = _SMALL_TABLE_NEGATIVES_PER_EVENT * events / negatives
        keep = float(np.clip(wanted, _SMALL_TABLE_LOWEST_KEEP, _SMALL_TABLE_HIGHEST_KEEP))
        self.settings = replace(self.settings, budget=SampleBudget(keep))
        self.budget_findings.append(SMALL_TABLE.finding(keep=keep))

    def add(self, fit: StudyFit) -> None:
        """Train once, and then calibrate and judge each of the fit's variants."""
        settings = self.settings_for(fit)
        start = perf_counter()
        uncalibrated = self.split.train(self.learner, settings)
        training_seconds = perf_counter() - start
        if fit.keeps_all:
            self.full_fit_seconds = uncalibrated.trained.fit.seconds_of_one or training_seconds
        if fit is INFORMED_SAMPLE:
            self.used_pilot = uncalibrated.trained.sample.pilot is not None
        self.add_variants(fit, uncalibrated, settings, training_seconds)

    def settings_for(self, fit: StudyFit) -> FitSettings:
        """Return the settings under which a fit samples and trains."""
        return replace(
            self.settings,
            budget=SampleBudget(1.0) if fit.keeps_all else self.settings.budget,
            sampling=fit.sampling,
            progress=lambda step: self.settings.progress(f"{fit.title}: {step}"),
        )

    def add_variants(
        self,
        fit: StudyFit,
        uncalibrated: UncalibratedFit,
        settings: FitSettings,
        training_seconds: float,
    ) -> None:
        """Calibrate and judge each of the variants of a fit that has been trained."""
        settings.progress("judging on the test rows")
        # Variants often ship the same fitted learner, which then scores the test rows only once.
        margins_by_learner: dict[int, Floats] = {}
        for name, calibration in fit.calibrations.items():
            # "none" and "formula" take the learner's scores for probabilities.
            if calibration is not None and not self.learner.gives_probabilities:
                continue
            variant_settings = replace(settings, calibration=calibration or settings.calibration)
            start = perf_counter()
            model = finish(uncalibrated, variant_settings).model
            seconds = training_seconds + perf_counter() - start

            ranked = self._score_test_rows(model.scoring, margins_by_learner)
            self.estimators[name] = self._as_estimator(model, variant_settings)
            variant = self.judge(
                model,
                ranked,
                name=name,
                findings=tuple(model.findings),
                train_rows=len(model.training.sample_indices),
                keep_rate=model.training.keep_rate,
                fit_seconds=seconds,
            )
            self.judged[name] = ranked, variant

    def _score_test_rows(
        self, scoring: Scoring, margins_by_learner: dict[int, Floats]
    ) -> RankedRows:
        """Score and rank the test rows. Their margins are kept under the fitted learner's id."""
        X_test = self.split.X_test
        learner_id = id(scoring.learner)
        if learner_id not in margins_by_learner:
            margins_by_learner[learner_id] = scoring.learner.logits(scoring.prepared(X_test))
        p = scoring.from_margin(margins_by_learner[learner_id], X_test)
        return self.split.ranked_test_rows(p)

    def _as_estimator(self, model: FittedModel, settings: FitSettings) -> Template:
        """Put the model into an estimator whose parameters would fit it again."""
        parameters = self.template.get_params(deep=False)
        as_fitted = {
            "keep": settings.budget.keep,
            "ratio": settings.budget.ratio,
            "sampling": settings.sampling,
            "calibration": settings.calibration,
            "random_state": settings.seed,
            "pos_label": model.scoring.labels.positive,
        }
        # The regressor has no parameter for the calibration or the event's label.
        parameters = {name: as_fitted.get(name, value) for name, value in parameters.items()}
        estimator = type(self.template)(**parameters)
        set_fitted_model(estimator, model.with_training(roles=self.roles))
        return estimator

    def shared_fields(
        self, recommended: str, first_pairs: Sequence[tuple[str, str]] = ()
    ) -> dict[str, Any]:
        """Return the fields that both kinds of result have.

        Each variant is compared with the recommended one, after the pairs in `first_pairs`.
        """
        variants: dict[str, _Variant] = {
            name: variant for name, (_, variant) in self.judged.items()
        }
        pairs = [*first_pairs, *((name, recommended) for name in variants if name != recommended)]
        findings = [*self.budget_findings, *variants[recommended].findings, *self.split.findings()]
        findings += fallback_findings(variants["informed"].findings)
        return {
            "format_version": FORMAT_VERSION,
            "pos_label": self.split.labels.positive,
            "rows": self.split.sizes(),
            "settings": self._described_settings(recommended),
            "recommended": recommended,
            "variants": variants,
            "differences": paired_differences(self.judged, list(dict.fromkeys(pairs))),
            "findings": tuple(dict.fromkeys(findings)),
            "pending": self.split.pending,
            "models": {name: self.estimators[name] for name in variants},
            "predictions": {name: ranked.p for name, (ranked, _) in self.judged.items()},
            "test_indices": self.split.test_index,
            "full_fit_seconds": self.full_fit_seconds,
        }

    def _described_settings(self, recommended: str) -> dict[str, Any]:
        """Return the settings as the result lists them."""
        estimator_text = repr(self.estimators[recommended].estimator_)
        rule = self.settings.rule
        deciding = {"calibration": self.settings.calibration, "rule": str(rule)}
        return {
            "learner": self.learner.name,
            # scikit-learn spreads a long repr over several lines.
            "estimator": " ".join(estimator_text.split()),
            "keep": self.settings.budget.keep,
            "ratio": self.settings.budget.ratio,
            **({} if rule is None else deciding),
            "test": self.split.description,
            "seed": self.settings.seed,
        }


def fallback_findings(findings: Sequence[Finding]) -> list[Finding]:
    """Pick out the findings which say that a sample is uniform because no pilot could be used."""
    return [finding for finding in findings if finding.code == UNIFORM_FALLBACK.code]
