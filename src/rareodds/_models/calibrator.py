"""Population probabilities and a threshold for scores from any system."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rareodds._core import checks
from rareodds._core.curve import METHODS, Curve, HeldOut, fit_curve
from rareodds._core.decision import Scored, choose
from rareodds._core.errors import InputError, called, one_of
from rareodds._core.labels import Labels
from rareodds._core.odds import both_columns, event_column
from rareodds._core.results import to_plain
from rareodds._core.rows import read_rows
from rareodds._core.rules import Rule, read_rule, rule_to_dict
from rareodds._core.types import Array, Floats, Rate
from rareodds._models import diagnosis
from rareodds._models.base import binary_target
from rareodds._models.classifier import flag, warn_of, with_rule_columns

_RECIPE = [
    's = score if scale is "probability", else 1 / (1 + exp(-score))',
    "z = c + a * ln(s + resolution) - b * ln(1 - s + resolution) + d * ln(trained_keep_rate)",
    "with no knots: probability = 1 / (1 + exp(-z)), where ln(0) is minus infinity",
    "with knots: probability = z interpolated linearly from knots to levels, flat outside them",
    "flagged = probability >= threshold",
    "with no threshold: flagged = false_negative > 0 and "
    "probability * false_negative >= (1 - probability) * false_positive",
]


class Calibrator(BaseEstimator):
    """Turn any model's scores into population probabilities, and choose a threshold.

    Parameters
    ----------
    method : {"auto", "formula", "platt", "beta", "isotonic"}
        "formula" fits nothing. "platt" fits a slope and an intercept on the logit, and "beta" a
        slope for each tail; both are held toward the formula. "auto" is "beta".
    scale : {"probability", "logit"}
        What the scores are. Use "logit" for raw margins.
    threshold : "f1", float or rule
        Where `predict` flags, on the population's scale.
    pos_label : label, optional
        The event.

    Attributes
    ----------
    threshold_, decision_, findings_, classes_, pos_label_
        As in `DownsampledClassifier`.

    Examples
    --------
    >>> calibrator = Calibrator("formula").fit([0.2, 0.8], [0, 1], trained_keep_rate=0.25)
    >>> calibrator.predict_proba([0.8]).round(6).tolist()
    [[0.5, 0.5]]
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        scale: str = "probability",
        threshold: str | float | Rule = "f1",
        pos_label: Any = None,
    ) -> None:
        self.method = method
        self.scale = scale
        self.threshold = threshold
        self.pos_label = pos_label

    def fit(
        self,
        scores: Any,
        y: Any,
        sample_weight: Any = None,
        keep_rate: Any = None,
        trained_keep_rate: Any = None,
        *,
        X: Any = None,
        time: Any = None,
    ) -> Self:
        """Fit the curve and the threshold on rows that the model was not trained on.

        `keep_rate` says how these rows were sampled, and `trained_keep_rate` how the model's
        training rows were. `X` and `time` are where a rule reads its amounts and periods.
        """
        one_of(self.method, METHODS, "method")
        one_of(self.scale, ("probability", "logit"), "scale")
        rule = read_rule(self.threshold)
        rows, labels = read_rows(
            binary_target(y, self),
            pos_label=self.pos_label,
            sample_weight=sample_weight,
            keep_rate=keep_rate,
            time=time,
        )
        rows = with_rule_columns(rows, rule, X)
        margin = read_margins(scores, self.scale, labels.index)
        checks.one_per_row(margin, len(rows), called(scores, "scores"))
        rate = _rates(1.0 if trained_keep_rate is None else trained_keep_rate, len(rows))
        kept = float(np.log(rows.overall_keep_rate()))
        bounded = self.scale == "probability"
        held = HeldOut(rows.y, margin, rows.training_weight(), np.log(rate), kept, bounded)
        curve = fit_curve(held, self.method)
        decision = choose(Scored.of(rows, curve(margin, held.log_trained)), rule)
        self._adopt(curve, labels, rule, float(np.min(rate)) if np.ptp(rate) == 0 else None)
        self.decision_ = replace(decision, pos_label=labels.positive)
        self.threshold_ = decision.threshold
        name = getattr(scores, "name", None)
        self._source = {"score": name} if isinstance(name, str) and name else {}
        self.findings_ = [
            *diagnosis.few_positives(rows.positives, "The calibration rows"),
            *diagnosis.trained_rate_findings(rate, rows.y),
            *diagnosis.about_curve(held, curve),
            *decision.findings,
        ]
        warn_of(self.findings_)
        return self

    def predict_proba(self, scores: Any, trained_keep_rate: Any = None) -> Floats:
        """The probabilities of `classes_`. `trained_keep_rate` defaults to the one from `fit`."""
        check_is_fitted(self)
        margin = read_margins(scores, self.scale, self._labels.index)
        rate = self._trained_keep_rate if trained_keep_rate is None else trained_keep_rate
        if rate is None:
            raise _rates_needed()
        p = self._curve(margin, np.log(_rates(rate, len(margin))))
        return both_columns(p, self._labels.index)

    def predict(self, scores: Any, trained_keep_rate: Any = None, *, X: Any = None) -> Array:
        """The event's label where its probability reaches the threshold, and else the other."""
        p = self.predict_proba(scores, trained_keep_rate)[:, self._labels.index]
        return self._labels.of(flag(p, self.threshold_, self._rule, X))

    def to_dict(self) -> dict[str, Any]:
        """All that another language needs: the recipe, its numbers, and values to test it on."""
        check_is_fitted(self)
        curve, rate = self._curve, self._trained_keep_rate
        scores = np.array([0.0, 0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1.0])
        scores = scores if self.scale == "probability" else np.linspace(-9, 9, 10)
        rates = np.resize([0.01, 0.1] if rate is None else [rate], len(scores))
        p = self.predict_proba(scores, rates)[:, self._labels.index]
        cut, sampled = self.threshold_, None
        if cut is not None and rate is not None:
            sampled = curve.invert(np.array([cut]), np.log(rate))[0]
            sampled = sampled if self.scale == "probability" else logit(sampled)
        tests = [
            {"score": s, "trained_keep_rate": r, "probability": q}
            for s, r, q in zip(scores, rates, p, strict=True)
        ]
        for test in tests:
            test["flagged"] = None if cut is None else test["probability"] >= cut
        described = {
            "format_version": 1,
            "scale": self.scale,
            **vars(curve),
            "trained_keep_rate": rate,
            "threshold": cut,
            "sampled_threshold": sampled,
            "rule": rule_to_dict(self._rule),
            "classes": self.classes_,
            "pos_label": self.pos_label_,
            "recipe": _RECIPE,
            "test_values": tests,
        }
        return dict(to_plain(described))

    def _rate_or_default(self, given: float | str | None) -> float | str:
        """The trained keep rate for a table: the one given, or the one that it was fitted with."""
        known = (given, self._source.get("trained_keep_rate"), self._trained_keep_rate)
        if all(rate is None for rate in known):
            raise _rates_needed()
        return next(rate for rate in known if rate is not None)

    def _adopt(self, curve: Curve, labels: Labels, rule: Rule | float, rate: float | None) -> None:
        self._curve, self._labels, self._rule, self._trained_keep_rate = curve, labels, rule, rate
        self.classes_, self.pos_label_ = labels.classes, labels.positive


def read_margins(scores: Any, scale: str, index: int = 1) -> Floats:
    """Check scores, and give the event's logits."""
    if scale == "probability":
        return np.asarray(
            logit(event_column(np.atleast_1d(checks.probabilities(scores, "scores")), index))
        )
    name = called(scores, "scores")
    margin = np.atleast_1d(checks.numbers(scores, name))
    margin = margin[:, 0] if margin.shape[1:] == (1,) else margin
    checks.one_per_row(margin, len(margin), name)
    rule, fix = f"{name} must hold finite margins", "Score those rows, or remove them first."
    checks.require(np.isfinite(margin), margin, rule, fix)
    return margin


def as_probabilities(scores: Any, scale: str) -> Any:
    """Scores as probabilities, which they may be already."""
    one_of(scale, ("probability", "logit"), "scale")
    return scores if scale == "probability" else expit(read_margins(scores, scale))


def _rates_needed() -> InputError:
    return InputError(
        "The calibrator was fitted with trained keep rates that differ by row.",
        "Pass trained_keep_rate for these rows too.",
        cli="Add --trained-keep-rate.",
    )


def _rates(trained_keep_rate: Any, rows: int) -> Rate:
    rate = checks.keep_rates(trained_keep_rate, "trained_keep_rate")
    if isinstance(rate, np.ndarray):
        checks.one_per_row(rate, rows, called(trained_keep_rate, "trained_keep_rate"))
    return rate
