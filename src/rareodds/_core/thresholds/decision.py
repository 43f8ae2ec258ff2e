"""Choosing a threshold by a rule, and counting what it flags."""

from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.ranking import Ranking
from rareodds._core.metrics.share_intervals import precision_floor
from rareodds._core.thresholds.fresh_rows import HEAVY_NEGATIVE_FACTOR
from rareodds._core.thresholds.rules import (
    MinPrecision,
    Rule,
    budget_period,
    choose_cutoff,
    has_threshold_per_row,
    worth_flagging,
)
from rareodds._core.thresholds.text import threshold_text
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.threshold import NO_ALERTS, THIN_EVIDENCE
from rareodds._support.results import Result, hidden_field
from rareodds._support.types import Bools, Floats

_COUNT_NAMES = ("tp", "fp", "fn", "tn")

# A precision rests on thin evidence only if fewer negative rows than this, each of them
# heavy, are flagged.
_ENOUGH_FALSE_POSITIVES = 30
# And the precision's lower confidence bound must be no more than this share of the precision.
_DOUBTFUL_PRECISION_SHARE = 0.9
# Sampling noise makes the worst period look busier than it was, by up to 3 standard errors. That
# is of little account if a period's standard error is at most this share of its alerts,
_SMALL_NOISE_BESIDE_MEAN = 0.05
# or if at most this share of the variance between periods is noise, which widens them by 12%.
_SMALL_NOISE_IN_VARIANCE = 0.2


@dataclass(frozen=True)
class Decision(Result):
    """What flagging at ``p >= threshold`` does, counted in the population.

    `choose_threshold` returns one, and an `Evaluation` holds one as its ``decision``.

    Attributes
    ----------
    threshold : float or None
        The probability from which on a row is flagged. None where costs give each row its own.
    tp, fp, fn, tn : float
        The population weights of the true and false positives, and of the false and true negatives.
    accuracy : float
        The share of the population that is classed rightly.
    precision : float
        The events' share of the alerts. It is 0 if there are no alerts.
    recall : float
        The share of the events that is flagged.
    specificity : float
        The share of the negatives that is not flagged.
    f1 : float
        The harmonic mean of precision and recall.
    alert_rate : float
        The share of the population that is flagged.
    rule : str
        The rule that chose the threshold, in words, or "fixed" for a number that was given.
    cost : float or None
        Under `Costs`, the total cost of the mistakes.
    alerts_per_period : dict or None
        Under `MaxAlerts`, the alerts in the "mean", the "median" and the "worst" period. The
        last two are None if the rows are too thin a sample to tell one period's alerts.
    pos_label : object
        The event's label.
    findings : tuple of Finding
        What you should know about the threshold, such as that few rows support it.
    period : str or None
        Under `MaxAlerts`, its ``per``.

    Examples
    --------
    >>> import rareodds as ro
    >>> decision = ro.choose_threshold([1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.4, 0.1], "f1")
    >>> decision.threshold, decision.tp, decision.fp, decision.recall
    (0.5, 2.0, 1.0, 1.0)
    """

    threshold: float | None
    tp: float
    fp: float
    fn: float
    tn: float
    accuracy: float
    precision: float
    recall: float
    specificity: float
    f1: float
    alert_rate: float
    rule: str = "fixed"
    cost: float | None = None
    alerts_per_period: dict[str, float | None] | None = None
    pos_label: object = None
    findings: tuple[Finding, ...] = ()
    period: str | None = hidden_field()
    #: The highest score that is not flagged and the lowest that is, where the rows were at hand.
    _between: tuple[float, float] | None = hidden_field()

    def __repr__(self) -> str:
        threshold = threshold_text_of(self, "by row")
        parts = [
            f"threshold={threshold}",
            f"precision={self.precision:.3f}",
            f"recall={self.recall:.3f}",
            f"f1={self.f1:.3f}",
            *(f"{name}={getattr(self, name):.6g}" for name in _COUNT_NAMES),
            f"pos_label={self.pos_label!r}",
        ]
        if self.findings:
            parts.append(f"findings={[finding.code for finding in self.findings]}")
        return f"Decision({', '.join(parts)})"


def threshold_text_of(decision: Decision, per_row: str = "per row") -> str:
    """Write a decision's threshold. `per_row` is the text where each row has its own."""
    if decision.threshold is None:
        return per_row
    return threshold_text(decision.threshold, decision._between)  # noqa: SLF001


def known_alerts(decision: Decision) -> dict[str, float]:
    """Those figures of `alerts_per_period` that the rows can tell."""
    figures = decision.alerts_per_period or {}
    return {name: alerts for name, alerts in figures.items() if alerts is not None}


def decision_text(decision: Decision) -> str:
    """The decision in a few lines for the terminal."""
    threshold = threshold_text_of(decision, "each row's own")
    precision = f"{decision.precision:.3f}" if decision.alert_rate else "n/a"
    counts = ", ".join(f"{name.upper()} {getattr(decision, name):,.0f}" for name in _COUNT_NAMES)
    lines = [
        f"Threshold {threshold} ({decision.rule}), flagging {100 * decision.alert_rate:.3g}% of "
        "the population",
        f"Precision {precision}, recall {decision.recall:.3f}: {counts}",
    ]
    if known := known_alerts(decision):
        alerts = [f"{name} {count:,.0f}" for name, count in known.items()]
        lines.append(f"Alerts per period: {', '.join(alerts)}")
    if decision.cost is not None:
        lines.append(f"Cost of mistakes: {decision.cost:,.0f}")
    return "\n".join(lines)


def flagged_rows(ranked: RankedRows, threshold: float | None) -> Bools:
    """Which rows are flagged at this threshold. With None, each row's own costs decide."""
    if threshold is not None:
        return ranked.p >= threshold
    rows = ranked.rows
    return np.asarray(worth_flagging(ranked.p, rows.false_positive_cost, rows.false_negative_cost))


def decision_from_counts(
    threshold: float | None, tp: float, fp: float, fn: float, tn: float
) -> Decision:
    """Derive the rates from a confusion matrix."""
    total = tp + fp + fn + tn
    return Decision(
        threshold,
        tp,
        fp,
        fn,
        tn,
        accuracy=(tp + tn) / total,
        precision=tp / (tp + fp) if tp else 0.0,
        recall=tp / (tp + fn),
        specificity=tn / (tn + fp),
        f1=2 * tp / (2 * tp + fp + fn),
        alert_rate=(tp + fp) / total,
    )


def decision_at(
    ranked: RankedRows, threshold: float | None, rule: Rule | float | None = None
) -> Decision:
    """Count what a threshold that is already chosen does on these rows."""
    rows, ranking = ranked.rows, ranked.ranking
    cost = None
    alerts_per_period = None
    if threshold is not None:
        tp, fp = map(float, ranking.counts(threshold))
    # Only costs and periods need a pass over the rows. A threshold of None comes with costs.
    if rows.false_positive_cost is not None or rows.period is not None:
        weight = rows.population_weight()
        flagged = flagged_rows(ranked, threshold)
        if threshold is None:
            tp = float(weight[flagged & rows.y].sum())
            fp = float(weight[flagged & ~rows.y].sum())
        cost = _cost_of_mistakes(ranked, weight, flagged)
        alerts_per_period = _alerts_per_period(ranked, weight, flagged)
    fn = max(ranking.pos.total - tp, 0.0)
    tn = max(ranking.neg.total - fp, 0.0)
    return replace(
        decision_from_counts(threshold, tp, fp, fn, tn),
        rule=str(rule) if isinstance(rule, Rule) else "fixed",
        cost=cost,
        alerts_per_period=alerts_per_period,
        period=budget_period(rule),
        _between=None if threshold is None else _scores_around(ranking, threshold),
    )


def _scores_around(ranking: Ranking, threshold: float) -> tuple[float, float]:
    """The highest score that the threshold doesn't flag, and the lowest that it does, or else 1."""
    lowest_flagged = 1.0
    for scores in (ranking.pos.scores, ranking.neg.scores):
        rows_below = int(np.searchsorted(scores, threshold))
        if rows_below < len(scores):
            lowest_flagged = min(lowest_flagged, float(scores[rows_below]))
    return ranking.score_below(threshold), lowest_flagged


def _cost_of_mistakes(ranked: RankedRows, weight: Floats, flagged: Bools) -> float | None:
    """The total cost of the false alerts and the missed events. None if the rows have no costs."""
    rows = ranked.rows
    if rows.false_positive_cost is None or rows.false_negative_cost is None:
        return None
    cost_if_wrong = np.where(rows.y, rows.false_negative_cost, rows.false_positive_cost)
    return float((weight * cost_if_wrong)[flagged != rows.y].sum())


def _alerts_per_period(
    ranked: RankedRows, weight: Floats, flagged: Bools
) -> dict[str, float | None] | None:
    """The alerts in the mean, the median and the worst period. None if there are no periods."""
    span = ranked.periods
    if ranked.rows.period is None or span is None:
        return None
    _, period_index = np.unique(ranked.rows.period, return_inverse=True)
    alerts = np.bincount(period_index, weight * flagged) / span.coverage
    # A period that sampling left without rows had no alerts, and counts toward the median.
    emptied_periods = max(0, round(span.count) - len(alerts))
    alerts = np.pad(alerts, (0, emptied_periods))
    mean = float(alerts.sum() / span.count)

    # The Horvitz-Thompson variance of the average period's alerts. A row is here by the chance
    # that it was kept, times the chance that a split put it among these rows.
    chance = np.where(ranked.rows.y, 1.0, ranked.rows.keep_rate) * span.coverage
    noise = float(((weight / span.coverage) ** 2 * (1 - chance))[flagged].sum() / span.count)
    if noise > max((_SMALL_NOISE_BESIDE_MEAN * mean) ** 2, _SMALL_NOISE_IN_VARIANCE * alerts.var()):
        return {"mean": mean, "median": None, "worst": None}
    return {"mean": mean, "median": float(np.median(alerts)), "worst": float(alerts.max())}


def choose_decision(ranked: RankedRows, rule: Rule | float) -> Decision:
    """Choose the threshold on these rows. A rule that can't be met gives the nearest that can."""
    if not isinstance(rule, Rule):
        return decision_at(ranked, rule)
    if has_threshold_per_row(rule):
        return decision_at(ranked, None, rule)
    choice = choose_cutoff(rule, ranked.ranking, ranked.periods)
    decision = decision_at(ranked, ranked.ranking.threshold_for(choice.cutoff), rule)
    if choice.unmet is not None:
        findings = [choice.unmet]
    elif choice.cutoff == np.inf:
        findings = [_no_alerts_finding(ranked.ranking, rule)]
    else:
        findings = _thin_evidence_findings(ranked.ranking, rule, choice.cutoff)
    return replace(decision, findings=tuple(findings))


def _no_alerts_finding(ranking: Ranking, rule: Rule) -> Finding:
    """Say that the rule flags nothing, and how few alerts a threshold could give."""
    highest_score = max(ranking.pos.scores[-1], ranking.neg.scores[-1])
    fewest = float(sum(ranking.counts(highest_score)))
    return NO_ALERTS.finding(rule=rule, alerts=fewest, percent=100 * fewest / ranking.total)


def _thin_evidence_findings(ranking: Ranking, rule: Rule, cutoff: float) -> list[Finding]:
    """A finding if the precision rests on a few sampled negatives, each standing for many."""
    if isinstance(rule, MinPrecision) and rule.confidence is not None:
        # That rule has allowed for the doubt already.
        return []
    flagged_negatives = float(ranking.neg.rows_at_or_above(cutoff))
    if flagged_negatives >= _ENOUGH_FALSE_POSITIVES:
        return []
    negative_weight = float(ranking.neg.weight_near(cutoff))
    if negative_weight < HEAVY_NEGATIVE_FACTOR * float(ranking.pos.weight_near(cutoff)):
        return []
    tp, fp = map(float, ranking.counts(cutoff))
    lower_bound = 0.0
    if tp > 0:
        lower_bound = float(precision_floor(ranking, np.array([cutoff]), confidence=0.95)[0])
        if lower_bound > _DOUBTFUL_PRECISION_SHARE * tp / (tp + fp):
            return []
    finding = THIN_EVIDENCE.finding(
        false_positives=flagged_negatives,
        weight=negative_weight,
        precision=tp / (tp + fp),
        lowest=lower_bound,
    )
    return [finding]
