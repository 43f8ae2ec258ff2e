"""A study of counts: four fits, each of which is one variant.

A learner of counts allows for the dropped zeros while it trains, and not in a curve afterwards. So
the variant that ignores the sampling needs a fit of its own.
"""

from dataclasses import replace
from time import perf_counter
from typing import Any

from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._models.estimators.base import model_of, set_fitted_model
from rareodds._models.fitted import FittedModel
from rareodds._sampling.user_splits import cv_among
from rareodds._workflows.evaluation.counts.result import measure_counts
from rareodds._workflows.evaluation.measuring import findings_of
from rareodds._workflows.study.count_result import CountStudy, CountVariant
from rareodds._workflows.study.study_run import INFORMED_SAMPLE, StudyFit, StudyRun

_ALL_ROWS = StudyFit("all rows", "uniform", {"full": None}, keeps_all=True)
_UNIFORM_SAMPLE = StudyFit("uniform sample", "uniform", {"uniform": None})
_AT_FACE_VALUE = StudyFit("sample at face value", "uniform", {"downsampled": None}, keeps_all=True)
# As in a study of labels, the variant that is wrong comes before those that mend it.
_ORDER = ("full", "downsampled", "uniform", "informed")


class CountStudyRun(StudyRun[CountVariant]):
    """A study of counts in progress."""

    def carry_out(self, skip_full: bool) -> CountStudy:
        self.choose_budget()
        if not skip_full:
            self.add(_ALL_ROWS)
        self.add(_UNIFORM_SAMPLE)
        self._add_sample_at_face_value()
        self.add(INFORMED_SAMPLE)
        self.judged = {name: self.judged[name] for name in _ORDER if name in self.judged}

        # To choose by the results would be to fit to the test rows.
        recommended = "informed" if self.used_pilot else "uniform"
        study = CountStudy(**self.shared_fields(recommended), _test_rows=self.split.test_rows)
        # The fit and the split may have told of overdispersion or of few events already.
        told = {finding.code for finding in study.findings}
        on_test_rows = findings_of(*self.judged[recommended])
        news = [finding for finding in on_test_rows if finding.code not in told]
        return replace(study, findings=(*study.findings, *news))

    def judge(self, model: FittedModel, ranked: RankedRows, **facts: Any) -> CountVariant:
        evaluation = measure_counts(ranked.rows, ranked.p, with_intervals=True, by=self.segments)
        return CountVariant(**vars(evaluation) | facts)

    def _add_sample_at_face_value(self) -> None:
        """Fit the very rows of the uniform sample again, as if no zero had been dropped."""
        sample = self.estimators["uniform"].sample_indices_
        settings = self.settings_for(_AT_FACE_VALUE)
        settings = replace(settings, cv=cv_among(settings.cv, sample))
        start = perf_counter()
        uncalibrated = self.split.taken_for_population(sample).train(self.learner, settings)
        self.add_variants(_AT_FACE_VALUE, uncalibrated, settings, perf_counter() - start)

        # The fit knows only the sample, and so neither where its rows lie nor what they stand for.
        estimator = self.estimators["downsampled"]
        set_fitted_model(estimator, model_of(estimator).with_training(sample_indices=sample))
        ranked, variant = self.judged["downsampled"]
        keep_rate = self.estimators["uniform"].keep_rate_
        self.judged["downsampled"] = ranked, replace(variant, keep_rate=keep_rate)
