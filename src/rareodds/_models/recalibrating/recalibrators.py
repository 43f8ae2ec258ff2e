"""Fitting a new curve to fresh rows, and judging it on rows that are held out from it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rareodds._core.calibration.curve import Curve
from rareodds._core.calibration.curve_fitting import CalibrationSet
from rareodds._core.calibration.rate_curve import LINE
from rareodds._core.metrics import estimates
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.periods import PeriodSpan
from rareodds._core.rows import Rows
from rareodds._core.splits import Split
from rareodds._core.thresholds.decision import (
    Decision,
    choose_decision,
    decision_at,
    decision_from_counts,
)
from rareodds._core.thresholds.rules import Rule
from rareodds._learners.linear.model import PortableLinear
from rareodds._models.fitted import FittedModel
from rareodds._models.recalibrating.agreement import Agreement
from rareodds._models.record import UNCHANGED
from rareodds._models.scoring import Scoring
from rareodds._sampling.thinning import ScoredRows
from rareodds._support.errors import require_one_of
from rareodds._support.results import to_json_values
from rareodds._support.types import Bools, Floats

#: Some figures by name, with None for one that is not defined.
Figures = dict[str, float | None]

# On fewer events, the chance error in a curve's slopes costs more than a slope that is a tenth off.
_MIN_EVENTS_FOR_CURVE = 200

# The figures that a classifier's `Recalibration` holds, before and after.
_SCORE_FIGURES = ("predicted_over_observed", "calibration_slope", "log_loss")
_DECISION_FIGURES = ("alert_rate", "precision", "recall")


def old_curve(scoring: Scoring) -> Curve:
    """Return the model's curve. For a model with none, it is one that changes no score."""
    return replace(scoring.family.formula, d=0.0) if scoring.curve is None else scoring.curve


@dataclass(frozen=True)
class Refit:
    """A new curve, the rows that it was fitted on with their new predictions, and any decision."""

    curve: Curve
    rescored: RankedRows
    decision: Decision | None


@dataclass(frozen=True)
class Recalibrator(ABC):
    """Fits a curve, and for a classifier a threshold, to any selection of the fresh rows."""

    model: FittedModel
    #: The rows, with what `scores_of` gave.
    fresh: ScoredRows
    rule: Rule | float | None

    #: What users may ask for.
    methods: ClassVar[tuple[str, ...]]
    #: The figure by which the old curve and the new one are compared.
    loss: ClassVar[str]

    @staticmethod
    def of(model: FittedModel, fresh: ScoredRows, rule: Rule | float | None) -> "Recalibrator":
        """Return the recalibrator of the model's kind of outcome."""
        kind = _OfRates if model.scoring.labels.family == "poisson" else _OfProbabilities
        return kind(model, fresh, rule)

    def methods_to_try(self, method: str) -> list[str]:
        """For "auto", list the most flexible curve that the events support, and then the least."""
        require_one_of(method, self.methods, "The calibration")
        if method != "auto":
            return [method]
        if self.fresh.rows.positives < _MIN_EVENTS_FOR_CURVE:
            return ["level"]
        return [self._flexible_method(), "level"]

    def fit(self, method: str, is_used: Bools) -> Refit:
        """Recalibrate on the selected rows."""
        used = self.fresh.take(np.flatnonzero(is_used))
        old_prediction, margin, log_trained_keep_rate = used.values
        curve = old_curve(self.model.scoring)
        if method == "level":
            curve = self._with_new_intercept(curve, used.rows, old_prediction)
        elif method != UNCHANGED:
            curve = self._fit_curve(method, used)
        periods = PeriodSpan.of(self.fresh.rows, is_used)
        rescored = RankedRows.of(used.rows, curve(margin, log_trained_keep_rate), periods)
        decision = None if self.rule is None else choose_decision(rescored, self.rule)
        return Refit(curve, rescored, decision)

    def figures_before_and_after(self, method: str, splits: list[Split]) -> tuple[Figures, Figures]:
        """Measure the old model and a recalibrated one, on rows held out from the latter."""
        rows = self.fresh.rows
        old_prediction, margin, log_trained_keep_rate = self.fresh.values

        new_prediction = old_prediction.copy()
        was_held_out = np.zeros(len(rows), bool)
        decisions = []
        for split in splits:
            refit = self.fit(method, split.train)
            prediction = refit.curve(margin[split.held], log_trained_keep_rate[split.held])
            if refit.decision is not None:
                held = RankedRows.of(rows.take(split.held), prediction)
                decisions.append(decision_at(held, refit.decision.threshold))
            new_prediction[split.held] = prediction
            was_held_out |= split.held

        before, after = self._compare(
            rows.take(was_held_out),
            old_prediction[was_held_out],
            new_prediction[was_held_out],
            decisions,
        )
        return dict(to_json_values(before)), dict(to_json_values(after))

    def _with_new_intercept(self, curve: Curve, rows: Rows, prediction: Floats) -> Curve:
        """Shift the curve that gave these predictions, so that they add up to the events."""
        # A formula with a fitted intercept is the formula no longer.
        line = self.model.scoring.family.line
        method = line.method if curve.method == "formula" else curve.method
        return replace(curve.shifted(Agreement.of(rows, prediction).shift), method=method)

    @abstractmethod
    def _flexible_method(self) -> str:
        """Name the curve to try first, where there are enough events."""

    @abstractmethod
    def _fit_curve(self, method: str, used: ScoredRows) -> Curve:
        """Fit a curve that owes nothing to the old one."""

    @abstractmethod
    def _compare(
        self, rows: Rows, old: Floats, new: Floats, decisions: list[Decision]
    ) -> tuple[Figures, Figures]:
        """Measure the old and the new predictions. `decisions` are the new ones, fold by fold."""


class _OfProbabilities(Recalibrator):
    methods = ("auto", "level", "platt", "beta", "isotonic")
    loss = "log_loss"

    def _flexible_method(self) -> str:
        scoring = self.model.scoring
        if scoring.learner.reads_through_schema and isinstance(scoring.portable(), PortableLinear):
            # A straight line leaves a logistic regression its odds ratios.
            return "platt"
        return "beta"

    def _fit_curve(self, method: str, used: ScoredRows) -> Curve:
        rows, scoring = used.rows, self.model.scoring
        _, margin, log_trained_keep_rate = used.values
        scores = CalibrationSet(
            y=rows.y,
            margin=margin,
            weight=rows.training_weight(),
            log_trained_keep_rate=log_trained_keep_rate,
            log_keep_rate=float(np.log(rows.overall_keep_rate())),
            from_probabilities=scoring.learner.from_probabilities,
        )
        curve = scoring.family.fit_curve(scores, method, in_any_unit=not scores.from_probabilities)
        if method == "platt" and rows.sampled:
            # A line that fits badly matches the sample's events, and misses the population's.
            return self._with_new_intercept(curve, rows, curve(margin, log_trained_keep_rate))
        return curve

    def _compare(
        self, rows: Rows, old: Floats, new: Floats, decisions: list[Decision]
    ) -> tuple[Figures, Figures]:
        before, after = RankedRows.of(rows, old), RankedRows.of(rows, new)
        # Where costs gave each row its own threshold, rows hold those costs only under that rule.
        old_threshold = self.model.policy.threshold
        old_decision = None
        if old_threshold is not None or self.rule == self.model.rule:
            old_decision = decision_at(before, old_threshold)
        # Each fold has a threshold of its own, so their tp, fp, fn and tn are added up.
        counts = np.sum([(fold.tp, fold.fp, fold.fn, fold.tn) for fold in decisions], axis=0)
        new_decision = decision_from_counts(None, *counts)
        return self._figures(before, old_decision), self._figures(after, new_decision)

    def _figures(self, ranked_rows: RankedRows, decision: Decision | None) -> Figures:
        ranking = ranked_rows.ranking
        metrics = estimates.point_metrics(ranking, estimates.calibration_line(ranking))
        figures: Figures = {name: metrics[name] for name in _SCORE_FIGURES}
        for name in _DECISION_FIGURES:
            figures[name] = None if decision is None else getattr(decision, name)
        return figures


class _OfRates(Recalibrator):
    methods = ("auto", "level", LINE)
    loss = "deviance"

    def _flexible_method(self) -> str:
        return LINE

    def _fit_curve(self, method: str, used: ScoredRows) -> Curve:
        rows = used.rows
        _, margin, _ = used.values
        scores = CalibrationSet(
            y=rows.y,
            margin=margin,
            weight=rows.weight,
            log_trained_keep_rate=0.0,
            log_keep_rate=np.log(rows.keep_rate),
            from_probabilities=False,
            count=rows.count,
            exposure=rows.exposure,
        )
        return self.model.scoring.family.fit_curve(scores, method, in_any_unit=False)

    def _compare(
        self, rows: Rows, old: Floats, new: Floats, decisions: list[Decision]
    ) -> tuple[Figures, Figures]:
        return self._figures(rows, old), self._figures(rows, new)

    def _figures(self, rows: Rows, rate: Floats) -> Figures:
        agreement = Agreement.of(rows, rate)
        deviances = self.model.scoring.family.losses(rows, rate)
        return {
            "actual_over_expected": agreement.factor,
            "predicted_over_observed": 1 / agreement.factor,
            "calibration_slope": agreement.slope()[0],
            "deviance": float(np.average(deviances, weights=rows.population_weight())),
        }
