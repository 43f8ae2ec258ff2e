"""Population probabilities and a threshold for scores from any system."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from rareodds._core import checks
from rareodds._core.calibration.curve import METHODS, Curve
from rareodds._core.calibration.curve_fitting import (
    CalibrationSet,
    fit_curve,
    fit_curve_in_any_unit,
)
from rareodds._core.metrics.estimates import roc_auc
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.ranking import Ranking
from rareodds._core.odds import ScoresByRate, refuse_rates_that_are_labels
from rareodds._core.pending import read_mature_rows
from rareodds._core.rows import Rows
from rareodds._core.thresholds.decision import choose_decision
from rareodds._core.thresholds.reading import read_rule, rule_to_dict
from rareodds._core.thresholds.rules import Rule, rule_or_none
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._learners.builtin.conventions import binary_target
from rareodds._models.estimators.base import ThresholdHolder, model_of, set_fitted_model
from rareodds._models.fitted import FittedModel
from rareodds._models.fitting import diagnosis
from rareodds._models.given_scores import SCALES, GivenScores, read_margins, read_trained_rates
from rareodds._models.record import TrainingRecord
from rareodds._models.roles import roles_of_arguments
from rareodds._models.scoring import Scoring
from rareodds._support.errors import InputError, display_name, require_one_of
from rareodds._support.findings.python_warnings import warn_of
from rareodds._support.results import to_json_values
from rareodds._support.types import Array, Floats, Rate

# The version of the keys and the recipe in `Calibrator.to_dict`.
_RECIPE_VERSION = 1
# How a program in another language gets from a score to a probability and an alert.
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
# The scores on which that program can test itself. They reach into both tails.
_TEST_PROBABILITIES = (0.0, 0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1.0)
_TEST_LOGITS = (-9.0, -7.0, -5.0, -3.0, -1.0, 1.0, 3.0, 5.0, 7.0, 9.0)
# Where the trained keep rate differs by row, the test scores take turns at these.
_TEST_KEEP_RATES = (0.01, 0.1)


class Calibrator(ThresholdHolder):
    """Turn any model's scores into the population's probabilities, and choose a threshold.

    Parameters
    ----------
    method : {"auto", "formula", "platt", "beta", "isotonic"}, default "auto"
        The kind of curve. "formula" fits nothing, and multiplies the odds by the trained keep
        rate. "platt" fits a slope and an intercept on the logit, and "beta" a slope for each tail.
        Both are held toward the formula. "isotonic" fits any rising line. "auto" is "beta".
    scale : {"probability", "logit"}, default "probability"
        What the scores are. Use "logit" for raw margins.
    threshold : "f1", float or rule, default "f1"
        The probability from which on `predict` flags a row, on the population's scale, or a rule
        that chooses it, such as ``MinPrecision(0.9)``.
    pos_label : label, optional
        The event's label. By default it is 1 or True among 0/1, -1/1 and boolean labels, and else
        the rarer label.

    Attributes
    ----------
    threshold_ : float or None
        Rows are flagged at ``p >= threshold_``. It can be set after the fit. It is None where
        costs give each row its own threshold.
    decision_ : Decision
        What the threshold that `fit` chose does on the rows of the fit.
    findings_ : list of Finding
        What you should know about this fit.
    classes_ : ndarray
        The two labels, in the order of the columns of `predict_proba`.
    pos_label_ : label
        The event's label.

    Examples
    --------
    A model that was trained on a quarter of the negatives gives odds that are four times too high.

    >>> from rareodds import Calibrator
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
        gap: Any = None,
        as_of: Any = None,
    ) -> Self:
        """Fit the curve and the threshold on rows that the model was not trained on.

        Parameters
        ----------
        scores : array-like
            Each row's score, on the `scale`. Probabilities may come in a column for each class.
        y : array-like
            Each row's label. There must be two distinct labels.
        sample_weight : array-like, optional
            How many times each row counts. Don't put ``1 / keep_rate`` into it: pass `keep_rate`.
        keep_rate : float or array-like, optional
            If these rows are an extract, the chance with which a negative was kept in it.
        trained_keep_rate : float or array-like, optional
            The chance with which a negative was kept in the rows that trained the model. The
            default is 1, for a model that was trained on all of them.
        X : table, optional
            The table in which `Costs` finds the columns that it names.
        time : array-like of dates or numbers, optional
            Each row's time, by which an alert budget counts its periods.
        gap : str, timedelta or float, optional
            How long labels take to arrive, such as "30d". Younger rows are set aside.
        as_of : date or number, optional
            When the labels were read. By default it is the latest `time`.

        Returns
        -------
        Calibrator
            This estimator, fitted.

        Raises
        ------
        ValueError
            If the scores clearly run backwards, or if a trained keep rate of 1 marks the events.
        """
        require_one_of(self.method, METHODS, "method")
        require_one_of(self.scale, SCALES, "scale")
        rule = read_rule(self.threshold)
        mature = read_mature_rows(
            y,
            gap=gap,
            as_of=as_of,
            check_labels=partial(binary_target, estimator=self),
            pos_label=self.pos_label,
            sample_weight=sample_weight,
            keep_rate=keep_rate,
            time=time,
        )
        labels = mature.labels
        with mature.in_messages():
            X_mature = X if X is None or mature.are_all else frames.take(X, mature.positions)
            rows = with_rule_columns(mature.rows, rule, X_mature)
        margin = read_margins(scores, self.scale, labels.index)
        checks.one_per_row(margin, mature.given_rows, display_name(scores, "scores"))
        margin = mature.take(margin, "scores")
        if trained_keep_rate is None:
            trained_keep_rate = 1.0
        trained_rate = read_trained_rates(trained_keep_rate, mature.given_rows)
        trained_rate = mature.take(trained_rate, "trained_keep_rate")
        _refuse_unusable_scores(rows, margin, trained_rate, labels.positive)
        common_rate = _common_rate(trained_rate)
        has_whole_segment = common_rate is None and bool(np.max(trained_rate) == 1)
        given_scores = GivenScores(self.scale, labels, common_rate, has_whole_segment)

        calibration_set = CalibrationSet(
            y=rows.y,
            margin=margin,
            weight=rows.training_weight(),
            log_trained_keep_rate=np.log(trained_rate),
            log_keep_rate=float(np.log(rows.overall_keep_rate())),
            from_probabilities=given_scores.from_probabilities,
        )
        if given_scores.from_probabilities:
            curve = fit_curve(calibration_set, self.method)
        else:
            curve = fit_curve_in_any_unit(calibration_set, self.method)
        p = curve(margin, calibration_set.log_trained_keep_rate)
        decision = choose_decision(RankedRows.of(rows, p), rule)

        findings = [
            *diagnosis.few_positives(rows.positives, "The calibration rows"),
            *diagnosis.about_curve(calibration_set, curve),
        ]
        training = TrainingRecord(
            rule=rule_or_none(rule),
            decision=replace(decision, pos_label=labels.positive),
            findings=[*findings, *decision.findings, *mature.findings],
            origin=_origin_of(scores),
            roles=roles_of_arguments(
                X, y, rows, sample_weight=sample_weight, keep_rate=keep_rate, time=time, gap=gap
            ),
        )
        scoring = Scoring(learner=given_scores, labels=labels, curve=curve)
        set_fitted_model(self, FittedModel.of_fit(scoring, training))
        warn_of(self.findings_)
        return self

    def predict_proba(self, scores: Any, trained_keep_rate: Any = None) -> Floats:
        """Return each row's probabilities, on the population's scale.

        Parameters
        ----------
        scores : array-like
            Each row's score, on the `scale`.
        trained_keep_rate : float or array-like, optional
            By default it is the one that `fit` was given. It is needed if that differed by row.

        Returns
        -------
        ndarray of shape (rows, 2)
            The probability of each of `classes_`.
        """
        scoring = model_of(self).scoring
        given_scores = scoring.given_scores
        assert given_scores is not None
        if np.ndim(trained_keep_rate) and not given_scores.has_whole_segment:
            sampled = expit(given_scores.logits(scores))
            rates = read_trained_rates(trained_keep_rate, len(sampled))
            ScoresByRate.of(sampled, rates).refuse_if_ones_mark_events()
        return scoring.probabilities(scores, trained_keep_rate)

    def predict(self, scores: Any, trained_keep_rate: Any = None, *, X: Any = None) -> Array:
        """Return the event's label for each row that reaches the threshold, and else the other.

        Parameters
        ----------
        scores : array-like
            Each row's score, on the `scale`.
        trained_keep_rate : float or array-like, optional
            By default it is the one that `fit` was given. It is needed if that differed by row.
        X : table, optional
            The table in which `Costs` finds the columns that it names.

        Returns
        -------
        ndarray of shape (rows,)
            One of `classes_` for each row.
        """
        model = model_of(self)
        labels = model.scoring.labels
        p = self.predict_proba(scores, trained_keep_rate)[:, labels.index]
        return labels.of(model.policy.flags(p, X))

    def to_dict(self) -> dict[str, Any]:
        """Return all that a program in another language needs to apply this calibrator.

        Returns
        -------
        dict
            Plain JSON values: the curve's numbers, the threshold, a "recipe" that says how to use
            them, and "test_values" on which to try the program.
        """
        return recipe_of(model_of(self))

    def _current_model(self) -> FittedModel:
        # `scale` may be set after the fit, for scores that then come in the other form.
        model = self._checked_model()
        given_scores = model.scoring.given_scores
        assert given_scores is not None
        return model.with_scoring(learner=replace(given_scores, scale=self.scale))


def _common_rate(trained_keep_rate: Rate) -> float | None:
    """Return the trained keep rate that all rows share, or None if it differs by row."""
    if np.ptp(trained_keep_rate) == 0:
        return float(np.min(trained_keep_rate))
    return None


def _origin_of(scores: Any) -> dict[str, str]:
    """Remember the name of a column of scores, by which exports and commands look for it."""
    name = getattr(scores, "name", None)
    if isinstance(name, str) and name:
        return {"score": name}
    return {}


def _refuse_unusable_scores(
    rows: Rows, margin: Floats, trained_keep_rate: Rate, event_label: object
) -> None:
    """Refuse scores from which no rising curve could give the right probabilities."""
    corrected = margin + np.log(trained_keep_rate)
    if np.ndim(trained_keep_rate):
        weight = rows.population_weight()
        refuse_rates_that_are_labels(trained_keep_rate, rows.y, expit(corrected), weight)
    auc = roc_auc(Ranking.of(rows, corrected))
    for finding in diagnosis.scores_reversed(auc, rows.positives, event_label):
        raise InputError(
            finding.message,
            "Pass the other class's scores, or name the other label in pos_label.",
            cli="Give the other class's scores, or name the other label in --positive.",
        )


def recipe_of(model: FittedModel) -> dict[str, Any]:
    """Return a calibrator's model in plain values, as `Calibrator.to_dict` describes."""
    scoring, threshold = model.scoring, model.policy.threshold
    curve, given_scores = scoring.curve, scoring.given_scores
    assert curve is not None and given_scores is not None
    recipe = {
        "format_version": _RECIPE_VERSION,
        "scale": given_scores.scale,
        **curve.to_dict(),
        "trained_keep_rate": given_scores.trained_keep_rate,
        "threshold": threshold,
        "sampled_threshold": _sampled_threshold(curve, given_scores, threshold),
        "rule": rule_to_dict(model.rule),
        "classes": scoring.labels.classes,
        "pos_label": scoring.labels.positive,
        "recipe": _RECIPE,
        "test_values": _test_values(scoring, given_scores, threshold),
    }
    return dict(to_json_values(recipe))


def _sampled_threshold(
    curve: Curve, given_scores: GivenScores, threshold: float | None
) -> float | None:
    """Return the lowest of the model's own scores that is flagged. None if that differs by row."""
    if threshold is None or given_scores.trained_keep_rate is None:
        return None
    lowest = curve.invert(np.array([threshold]), np.log(given_scores.trained_keep_rate))[0]
    return float(lowest if given_scores.from_probabilities else logit(lowest))


def _test_values(
    scoring: Scoring, given_scores: GivenScores, threshold: float | None
) -> list[dict[str, Any]]:
    """Return some scores, each with the probability and the alert that it should get."""
    scores = np.array(_TEST_PROBABILITIES if given_scores.from_probabilities else _TEST_LOGITS)
    if given_scores.trained_keep_rate is None:
        keep_rates = np.resize(_TEST_KEEP_RATES, len(scores))
    else:
        keep_rates = np.full(len(scores), given_scores.trained_keep_rate)
    probabilities = scoring.predictions(scores, keep_rates)
    return [
        {
            "score": score,
            "trained_keep_rate": keep_rate,
            "probability": p,
            "flagged": None if threshold is None else p >= threshold,
        }
        for score, keep_rate, p in zip(scores, keep_rates, probabilities, strict=True)
    ]
