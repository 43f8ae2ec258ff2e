"""Choosing a threshold by a rule, and counting what it flags."""

from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.bounds import precision_floor
from rareodds._core.periods import Periods
from rareodds._core.ranking import Ranking
from rareodds._core.results import Finding, Result, unlisted
from rareodds._core.rows import Rows
from rareodds._core.rules import (
    MinPrecision,
    Rule,
    budget_period,
    choose_cut,
    cuts_by_row,
    worth_flagging,
)
from rareodds._core.types import Bools, Floats

#: The code of the finding that a rule can't be met.
UNMET = "rule_not_met"
#: The findings that hold for one threshold alone.
THRESHOLD_CODES = (UNMET, "no_alerts", "thin_evidence")


@dataclass(frozen=True)
class Decision(Result):
    """What flagging at ``p >= threshold`` does, counted in the population.

    `threshold` is None where costs give each row its own cut. `cost` is set under a cost rule,
    and `alerts_per_period` (mean, median and worst) under an alert budget, whose `period` is its
    ``per``. With no alerts, the precision is 0.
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
    alerts_per_period: dict[str, float] | None = None
    pos_label: object = None
    findings: tuple[Finding, ...] = ()
    period: str | None = unlisted()

    def __repr__(self) -> str:
        cut = "by row" if self.threshold is None else f"{self.threshold:.4g}"
        counts = ", ".join(f"{k}={getattr(self, k):.6g}" for k in ("tp", "fp", "fn", "tn"))
        found = f", findings={[f.code for f in self.findings]}" if self.findings else ""
        return (
            f"Decision(threshold={cut}, precision={self.precision:.3f}, recall={self.recall:.3f}, "
            f"f1={self.f1:.3f}, {counts}, pos_label={self.pos_label!r}{found})"
        )


def decision_text(decision: Decision) -> str:
    """The decision in a few lines for the terminal."""
    cut = "each row's own" if decision.threshold is None else f"{decision.threshold:.4g}"
    counts = ", ".join(f"{k.upper()} {getattr(decision, k):,.0f}" for k in ("tp", "fp", "fn", "tn"))
    lines = [
        f"Threshold {cut} ({decision.rule}), flagging {100 * decision.alert_rate:.3g}% of the "
        "population",
        f"Precision {decision.precision:.3f}, recall {decision.recall:.3f}: {counts}",
    ]
    if decision.alerts_per_period is not None:
        each = ", ".join(f"{k} {v:,.0f}" for k, v in decision.alerts_per_period.items())
        lines.append(f"Alerts per period: {each}")
    if decision.cost is not None:
        lines.append(f"Cost of mistakes: {decision.cost:,.0f}")
    return "\n".join(lines)


@dataclass(frozen=True)
class Scored:
    """Rows with their probabilities, sorted once."""

    rows: Rows
    p: Floats
    ranking: Ranking
    periods: Periods | None

    @classmethod
    def of(cls, rows: Rows, p: Floats, periods: Periods | None = None) -> "Scored":
        """Sort the scores. Give `periods` where the rows are only part of their periods."""
        return cls(rows, p, Ranking.of(rows, p), periods or Periods.of(rows))

    def flags(self, threshold: float | None) -> Bools:
        """Which rows are flagged, at one threshold or at each row's own cut."""
        if threshold is not None:
            return self.p >= threshold
        rows = self.rows
        return np.asarray(
            worth_flagging(self.p, rows.false_positive_cost, rows.false_negative_cost)
        )


def from_counts(threshold: float | None, tp: float, fp: float, fn: float, tn: float) -> Decision:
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


def decide(scored: Scored, threshold: float | None, rule: Rule | float | None = None) -> Decision:
    """Count what a threshold that is already chosen does on these rows."""
    rows, ranking = scored.rows, scored.ranking
    cost, per_period = None, None
    if threshold is not None:
        tp, fp = (float(count) for count in ranking.counts(threshold))
    if rows.false_positive_cost is not None or rows.period is not None:
        weight, flagged = rows.population_weight(), scored.flags(threshold)
        if threshold is None:
            tp, fp = (float(weight[flagged & side].sum()) for side in (rows.y, ~rows.y))
        if rows.false_positive_cost is not None and rows.false_negative_cost is not None:
            each = np.where(rows.y, rows.false_negative_cost, rows.false_positive_cost)
            cost = float((weight * each)[flagged != rows.y].sum())
        if rows.period is not None and scored.periods is not None:
            code = np.unique(rows.period, return_inverse=True)[1]
            alerts = np.bincount(code, weight * flagged) / scored.periods.coverage
            alerts = np.pad(alerts, (0, max(0, round(scored.periods.count) - len(alerts))))
            per_period = {
                "mean": float(alerts.sum() / scored.periods.count),
                "median": float(np.median(alerts)),
                "worst": float(alerts.max()),
            }
    fn, tn = max(ranking.pos.total - tp, 0.0), max(ranking.neg.total - fp, 0.0)
    name = str(rule) if isinstance(rule, Rule) else "fixed"
    decision = from_counts(threshold, tp, fp, fn, tn)
    return replace(
        decision, rule=name, cost=cost, alerts_per_period=per_period, period=budget_period(rule)
    )


def choose(scored: Scored, rule: Rule | float) -> Decision:
    """Choose the threshold on these rows. A rule that can't be met gives the nearest that can."""
    if not isinstance(rule, Rule):
        return decide(scored, rule)
    if cuts_by_row(rule):
        return decide(scored, None, rule)
    choice = choose_cut(rule, scored.ranking, scored.periods)
    decision = decide(scored, scored.ranking.threshold_for(choice.cut), rule)
    if choice.unmet:
        remedy = "Lower the floor, or improve the model."
        return replace(decision, findings=(Finding(UNMET, "warning", choice.unmet, remedy),))
    return replace(decision, findings=tuple(_doubts(scored.ranking, rule, choice.cut)))


def _doubts(ranking: Ranking, rule: Rule, cut: float) -> list[Finding]:
    if cut == np.inf:
        top = max(ranking.pos.scores[-1], ranking.neg.scores[-1])
        least = float(sum(ranking.counts(top)))
        message = (
            f"The rule ({rule}) flags nothing. The fewest alerts that a threshold can give on "
            f"these rows is {least:,.0f}, which is {100 * least / ranking.total:.3g}% of them."
        )
        return [Finding("no_alerts", "warning", message, "Allow more alerts, or check the costs.")]
    seen, stands_for = float(ranking.neg.rows_at_or_above(cut)), float(ranking.neg.weight_near(cut))
    guarded = isinstance(rule, MinPrecision) and rule.confidence is not None
    if guarded or seen >= 30 or stands_for < 3 * float(ranking.pos.weight_near(cut)):
        return []
    tp, fp = (float(count) for count in ranking.counts(cut))
    floor = float(precision_floor(ranking, np.array([cut]), 0.95)[0]) if tp else 0.0
    if tp and floor > 0.9 * tp / (tp + fp):
        return []
    return [
        Finding(
            "thin_evidence",
            "warning",
            f"The threshold rests on {seen:.0f} sampled false positive(s), each standing for about "
            f"{stands_for:,.0f} rows. Its precision reads {tp / (tp + fp):.2f}, but could be as "
            f"low as {floor:.2f}.",
            "Keep more negatives, or ask for a floor that holds: "
            "MinPrecision(..., confidence=0.9), or --min-precision with --confidence 0.9.",
        )
    ]
