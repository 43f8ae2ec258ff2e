"""A new curve and threshold for a model, from fresh labelled rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import metrics
from rareodds._core.curve import Curve, HeldOut, fit_curve, fit_curve_in_any_unit
from rareodds._core.decision import THRESHOLD_CODES, Decision, Scored, choose, decide, from_counts
from rareodds._core.draws import generator
from rareodds._core.errors import one_of
from rareodds._core.intervals import slope_of
from rareodds._core.odds import scale_odds
from rareodds._core.periods import Periods
from rareodds._core.ranking import Ranking
from rareodds._core.results import Finding, to_plain
from rareodds._core.rules import Rule
from rareodds._core.splits import held_out_splits
from rareodds._core.types import Bools, Floats
from rareodds._learners.linear import PortableLinear
from rareodds._models import diagnosis
from rareodds._models.fitted import FittedModel
from rareodds._models.record import HeldScores, Recalibration
from rareodds._models.self_check import CLASS_WEIGHTS, LEVEL_OFF
from rareodds._sampling.thinning import ScoredRows

METHODS = ("auto", "level", "platt", "beta", "isotonic")

# On fewer events, the luck in a curve's slopes costs more than a slope that is a tenth off.
_LEAST_FOR_CURVE = 200
_FOLDS = 5
# Scores whose calibration slope is below this have lost much of what they knew.
_WEAK_SLOPE, _LEAST_FOR_SLOPE = 0.7, 20
# Base rates seldom grow by so much, and samples often keep so few.
_LIKE_A_SAMPLE = 4.0
# The findings about the curve and the threshold that are replaced.
_OUTDATED = (*THRESHOLD_CODES, CLASS_WEIGHTS, LEVEL_OFF, "formula_not_enough", "separable_scores")
_OWN = (
    "relation_broke",
    "scores_reversed",
    "looks_sampled",
    "inputs_moved",
    "judged_on_training_rows",
)
_WHOSE = "The recalibration's rows"


@dataclass(frozen=True)
class Origin:
    """How many rows there were, the name of their file, and what was found in their columns."""

    rows: int
    data: str | None
    findings: list[Finding]


def scores_of(model: FittedModel, X: Any) -> tuple[Floats, Floats, Floats]:
    """What is kept of each row: its probability, its margin, and the log keep rate behind that."""
    X = model.prepared(X)
    margin = model.margin.logits(X)
    log_rate = np.broadcast_to(model.log_rates(X), margin.shape)
    return _curve_of(model)(margin, log_rate), margin, log_rate


def _curve_of(model: FittedModel) -> Curve:
    return model.curve or Curve(d=0.0)


@dataclass(frozen=True)
class _Task:
    """The rows, and what to fit to them."""

    model: FittedModel
    fresh: ScoredRows
    method: str
    rule: Rule | float

    def fit(self, chosen: Bools) -> tuple[Curve, Scored, Decision]:
        """The curve and the threshold from some of the rows, and those rows' new scores."""
        rows, (p, margin, log_rate) = self.fresh.rows.take(chosen), self._values(chosen)
        if self.method == "level":
            curve = _shifted(_curve_of(self.model), Ranking.of(rows, p))
        else:
            kept, bounded = float(np.log(rows.overall_keep_rate())), self.model.margin.bounded
            held = HeldOut(rows.y, margin, rows.training_weight(), log_rate, kept, bounded)
            curve = (fit_curve if bounded else fit_curve_in_any_unit)(held, self.method)
        if self.method == "platt" and rows.sampled:
            # A line that doesn't fit matches the sample's events, and misses the population's.
            curve = _shifted(curve, Ranking.of(rows, curve(margin, log_rate)))
        scored = Scored.of(rows, curve(margin, log_rate), Periods.of(self.fresh.rows, chosen))
        return curve, scored, choose(scored, self.rule)

    def before_and_after(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The old model's figures and the new one's, on rows that were held out from the latter."""
        rows, (old, margin, log_rate) = self.fresh.rows, self.fresh.values
        new, counts, judged = old.copy(), np.zeros(4), np.zeros(len(rows), bool)
        for split in held_out_splits(rows, _FOLDS, 1 / _FOLDS, generator(0, "recalibration")):
            curve, _, decision = self.fit(split.train)
            new[split.held] = p = curve(margin[split.held], log_rate[split.held])
            own = decide(Scored.of(rows.take(split.held), p), decision.threshold)
            counts += own.tp, own.fp, own.fn, own.tn
            judged |= split.held
        before, after = (Scored.of(rows.take(judged), p[judged]) for p in (old, new))
        comparable = self.model.threshold is not None or self.rule == self.model.rule
        was = decide(before, self.model.threshold) if comparable else None
        return _figures(before, was), _figures(after, from_counts(None, *counts))

    def _values(self, chosen: Bools) -> list[Floats]:
        return [each[chosen] for each in self.fresh.values]


def _shifted(curve: Curve, ranking: Ranking) -> Curve:
    """The curve with the factor on its odds at which the probabilities add up to the events."""
    shift = metrics.calibration_line(ranking).intercept
    if curve.knots:
        return replace(
            curve, levels=tuple(scale_odds(np.array(curve.levels), np.exp(shift)).tolist())
        )
    method = "platt" if curve.method == "formula" else curve.method
    return replace(curve.stretched(1.0, shift), method=method)


def _figures(scored: Scored, decision: Decision | None) -> dict[str, Any]:
    values = metrics.point_metrics(scored.ranking, metrics.calibration_line(scored.ranking))
    own = {
        name: values[name] for name in ("predicted_over_observed", "calibration_slope", "log_loss")
    }
    rates = {name: getattr(decision, name, None) for name in ("alert_rate", "precision", "recall")}
    return dict(to_plain(own | rates))


def recalibrated(
    model: FittedModel,
    fresh: ScoredRows,
    rule: Rule | float,
    method: str,
    origin: Origin,
) -> FittedModel:
    """The new model. `fresh` holds the `scores_of` the rows that were kept."""
    one_of(method, METHODS, "The calibration")
    rows = fresh.rows
    if method == "auto":
        # A straight line leaves a logistic regression its odds ratios.
        linear = model.margin.encodes and isinstance(model.portable(), PortableLinear)
        method = "level" if rows.positives < _LEAST_FOR_CURVE else "platt" if linear else "beta"
    task = _Task(model, fresh, method, rule)
    before, after = task.before_and_after()
    curve, scored, decision = task.fit(np.ones(len(rows), bool))
    done = Recalibration(
        data=origin.data,
        rows=origin.rows,
        positives=rows.positives,
        method=method,
        judged_on="folds" if rows.time is None else "the latest rows",
        old_threshold=model.threshold,
        threshold=decision.threshold,
        before=before,
        after=after,
    )
    own = [*origin.findings, *_about_rows(model, Scored.of(rows, fresh.values[0]), done)]
    return replace(
        model,
        curve=curve,
        rule=rule,
        threshold=decision.threshold,
        decision=replace(decision, pos_label=model.labels.positive),
        findings=[*_still_true(model), *own, *decision.findings],
        held_out=HeldScores.of(scored),
        recalibrations=(*model.recalibrations, done),
    )


def _still_true(model: FittedModel) -> list[Finding]:
    return [
        finding
        for finding in model.findings
        if finding.code not in _OUTDATED + _OWN and not finding.message.startswith(_WHOSE)
    ]


def _about_rows(model: FittedModel, old: Scored, done: Recalibration) -> list[Finding]:
    """`old` holds the rows with the scores that they had."""
    findings, auc = diagnosis.few_positives(done.positives, _WHOSE), metrics.roc_auc(old.ranking)
    if model.facts and (model.facts.rows, model.facts.positives) == (done.rows, done.positives):
        seen = diagnosis.seen_before("as many rows and events as")
        findings.append(replace(seen, remedy="Recalibrate on rows that the model has not seen."))
    if backwards := diagnosis.scores_reversed(auc, done.positives, model.labels.positive):
        return [*findings, replace(backwards[0], remedy="Check that the labels are not swapped.")]
    slope, error = slope_of(old)
    if slope < _WEAK_SLOPE and slope + 3 * error < 1 and done.positives >= _LEAST_FOR_SLOPE:
        message = (
            f"The old scores' calibration slope is {slope:.2f} on these rows, where their ROC AUC "
            f"is {auc:.2f}. No curve mends how they rank the rows."
        )
        findings.append(Finding("relation_broke", "warning", message, "Fit a new model."))
    factor = np.exp(metrics.calibration_line(old.ranking).intercept)
    if factor > _LIKE_A_SAMPLE and not old.rows.sampled:
        message = (
            f"The odds of the event are {factor:,.0f} times what the model expected, as if these "
            "rows were a sample. The new probabilities would then be that much too high."
        )
        remedy = "If they are, give their keep rate (keep_rate, or --keep-rate)."
        findings.append(Finding("looks_sampled", "warning", message, remedy))
    return findings
