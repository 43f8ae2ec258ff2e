"""Population probabilities and a threshold for scores from any system."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import logit

from rareodds._core import checks
from rareodds._core.curve import METHODS, HeldOut, fit_curve, fit_curve_in_any_unit
from rareodds._core.decision import Scored, choose
from rareodds._core.errors import called, one_of
from rareodds._core.metrics import roc_auc
from rareodds._core.ranking import Ranking
from rareodds._core.results import to_plain
from rareodds._core.rows import read_rows
from rareodds._core.rules import Rule, read_rule, rule_to_dict
from rareodds._core.types import Array, Floats
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._learners.conventions import binary_target
from rareodds._models import diagnosis
from rareodds._models.fitted import FittedModel
from rareodds._models.given_scores import SCALES, GivenScores, read_margins, read_trained_rates
from rareodds._models.views import ModelHolder, adopt, model_of, warn_of

_RECIPE = [
    's = score if scale is "probability", else 1 / (1 + exp(-score))',
    "z = c + a * ln(s + resolution) - b * ln(1 - s + resolution) + d * ln(trained_keep_rate)",
    'with scale "logit" and a equal to b, use z = c + a * score + d * ln(trained_keep_rate)',
    "with no knots: probability = 1 / (1 + exp(-z)), where ln(0) is minus infinity",
    "with knots: probability = z interpolated linearly from knots to levels, flat outside them",
    "flagged = probability >= threshold",
    "with no threshold: flagged = false_negative > 0 and "
    "probability * false_negative >= (1 - probability) * false_positive",
]


class Calibrator(ModelHolder):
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
        one_of(self.scale, SCALES, "scale")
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
        rate = read_trained_rates(
            1.0 if trained_keep_rate is None else trained_keep_rate, len(rows)
        )
        kept = float(np.log(rows.overall_keep_rate()))
        bounded = self.scale == "probability"
        held = HeldOut(rows.y, margin, rows.training_weight(), np.log(rate), kept, bounded)
        curve = (fit_curve if bounded else fit_curve_in_any_unit)(held, self.method)
        decision = choose(Scored.of(rows, curve(margin, held.log_trained)), rule)
        # The formula keeps the order of the scores, which a fitted curve would flatten.
        auc = roc_auc(Ranking.of(rows, margin + held.log_trained))
        one_rate = float(np.min(rate)) if np.ptp(rate) == 0 else None
        name = getattr(scores, "name", None)
        model = FittedModel(
            margin=GivenScores(self.scale, labels, one_rate),
            labels=labels,
            curve=curve,
            rule=rule,
            threshold=decision.threshold,
            decision=replace(decision, pos_label=labels.positive),
            findings=[
                *diagnosis.few_positives(rows.positives, "The calibration rows"),
                *diagnosis.trained_rate_findings(rate, rows.y),
                *diagnosis.scores_reversed(auc, rows.positives, labels.positive),
                *diagnosis.about_curve(held, curve),
                *decision.findings,
            ],
            source={"score": name} if isinstance(name, str) and name else {},
        )
        adopt(self, model)
        warn_of(self.findings_)
        return self

    def predict_proba(self, scores: Any, trained_keep_rate: Any = None) -> Floats:
        """The probabilities of `classes_`. `trained_keep_rate` defaults to the one from `fit`."""
        return model_of(self).probabilities(scores, trained_keep_rate)

    def predict(self, scores: Any, trained_keep_rate: Any = None, *, X: Any = None) -> Array:
        """The event's label where its probability reaches the threshold, and else the other."""
        model = model_of(self)
        p = self.predict_proba(scores, trained_keep_rate)[:, model.labels.index]
        return model.labels.of(model.flags(p, X))

    def to_dict(self) -> dict[str, Any]:
        """All that another language needs: the recipe, its numbers, and values to test it on."""
        return recipe_of(model_of(self))

    def _current(self) -> FittedModel:
        scores = self._fitted_model.given_scores
        assert scores is not None
        return replace(self._fitted_model, margin=replace(scores, scale=self.scale))


def recipe_of(model: FittedModel) -> dict[str, Any]:
    """A calibrator's model in plain values."""
    curve, given, cut = model.curve, model.given_scores, model.threshold
    assert curve is not None and given is not None
    rate = given.trained_keep_rate
    scores = np.array([0.0, 0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1.0])
    scores = scores if given.bounded else np.linspace(-9, 9, 10)
    rates = np.resize([0.01, 0.1] if rate is None else [rate], len(scores))
    tests = [
        {
            "score": score,
            "trained_keep_rate": own_rate,
            "probability": p,
            "flagged": None if cut is None else p >= cut,
        }
        for score, own_rate, p in zip(
            scores, rates, model.event_probability(scores, rates), strict=True
        )
    ]
    sampled = None
    if cut is not None and rate is not None:
        sampled = curve.invert(np.array([cut]), np.log(rate))[0]
        sampled = sampled if given.bounded else logit(sampled)
    described = {
        "format_version": 1,
        "scale": given.scale,
        **vars(curve),
        "trained_keep_rate": rate,
        "threshold": cut,
        "sampled_threshold": sampled,
        "rule": rule_to_dict(model.rule),
        "classes": model.labels.classes,
        "pos_label": model.labels.positive,
        "recipe": _RECIPE,
        "test_values": tests,
    }
    return dict(to_plain(described))
