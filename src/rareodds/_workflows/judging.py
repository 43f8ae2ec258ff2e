"""Judging users' probabilities: `evaluate` and `choose_threshold`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.decision import UNMET, Decision, Scored, choose, decide
from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.odds import correct, scale_odds
from rareodds._core.rows import Rows, read_rows
from rareodds._core.rules import Rule, cuts_by_row, read_rule
from rareodds._core.types import Floats
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._models.diagnosis import few_positives, trained_rate_findings
from rareodds._workflows.evaluation import Evaluation, measure, with_sampled_scale
from rareodds._workflows.findings import calibration_findings, chosen_here, segment_findings
from rareodds._workflows.segments import Segments, read_segments


@dataclass(frozen=True)
class EvaluationSet:
    """Labelled rows on which to judge any number of probabilities in the same way."""

    rows: Rows
    labels: Labels
    rule: Rule | float
    with_intervals: bool = True
    by: Segments | None = None

    @classmethod
    def of(
        cls, y: Any, threshold: Any, X: Any, by: Any, with_intervals: bool, **given: Any
    ) -> "EvaluationSet":
        """Check users' arguments; `given` are those of `read_rows`."""
        rule = read_rule(threshold)
        rows, labels = read_rows(y, **given)
        rows = with_rule_columns(rows, rule, X)
        return cls(rows, labels, rule, with_intervals, read_segments(by, len(rows)))

    def probabilities(self, p: Any, trained_keep_rate: Any = None, argument: str = "p") -> Floats:
        """Check the scores, and correct them if they are on a sampled scale."""
        scores = self.labels.probabilities(p, len(self.rows), argument)
        return scores if trained_keep_rate is None else correct(scores, trained_keep_rate)

    def decide(self, p: Floats, chosen: Decision | None = None) -> tuple[Scored, Decision]:
        """Apply the rule, unless its threshold is `chosen`. Refuse one that can't be met."""
        scored = Scored.of(self.rows, p)
        if chosen is None:
            decision = choose(scored, self.rule)
        else:
            decision = replace(
                decide(scored, chosen.threshold, self.rule), findings=chosen.findings
            )
        for finding in decision.findings:
            if finding.code == UNMET:
                raise InputError(finding.message, finding.remedy)
        return scored, replace(decision, pos_label=self.labels.positive)

    def judge(
        self, name: str, scores: Any, trained_keep_rate: Any = None, chosen: Decision | None = None
    ) -> tuple[Scored, Evaluation]:
        """Evaluate a model's scores, and look for signs of trouble."""
        p = self.probabilities(scores, trained_keep_rate, "p" if name == "model" else repr(name))
        scored, decision = self.decide(p, chosen)
        result = measure(scored, decision, with_intervals=self.with_intervals, by=self.by)
        trained = None
        found = few_positives(result.counts.positives, "These rows")
        if trained_keep_rate is not None:
            rate = checks.keep_rates(trained_keep_rate, "trained_keep_rate")
            trained = float(np.min(rate)) if np.ptp(rate) == 0 else None
            found += trained_rate_findings(rate, self.rows.y)
        found += calibration_findings(result, trained, trained_keep_rate is not None)
        found += [*decision.findings, *segment_findings(result)]
        if isinstance(self.rule, Rule) and not cuts_by_row(self.rule):
            found.append(chosen_here(self.rule))
        if trained is not None:
            result = with_sampled_scale(result, lambda p: scale_odds(p, 1 / trained))
        return scored, replace(result, name=name, findings=tuple(found))


def evaluate(
    y: Any,
    p: Any,
    *,
    threshold: float | str | Rule = 0.5,
    keep_rate: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    pos_label: Any = None,
    intervals: bool = True,
    trained_keep_rate: Any = None,
    by: Any = None,
    X: Any = None,
    time: Any = None,
) -> Evaluation:
    """Measure probabilities as they would do in the population.

    Parameters
    ----------
    y : array-like
        The labels.
    p : array-like
        The event's probabilities, or both columns of ``predict_proba``.
    threshold : float, "f1" or rule
        Where rows are flagged. A rule is applied to these same rows, which flatters it.
    keep_rate : float or array-like, optional
        How these rows' negatives were sampled. Each then counts ``1 / keep_rate`` times.
    sample_weight : array-like, optional
        Any other weight.
    groups : array-like, optional
        Rows that belong together, such as a customer's. The intervals allow for that.
    pos_label : label, optional
        The event.
    intervals : bool
        Whether to compute 95% intervals.
    trained_keep_rate : float or array-like, optional
        If `p` is on a sampled scale, the keep rate behind it. The formula is applied first.
    by : array-like, optional
        Segments or dates, for a table of calibration in each.
    X, time : optional
        The table and the times from which a rule reads its amounts and periods.

    Examples
    --------
    >>> y, p = [1] * 80 + [0] * 120, [0.9] * 100 + [0.1] * 100
    >>> round(evaluate(y, p, keep_rate=0.01).decision.precision, 4)
    0.0385
    """
    given = {"keep_rate": keep_rate, "sample_weight": sample_weight, "groups": groups, "time": time}
    rows = EvaluationSet.of(y, threshold, X, by, intervals, pos_label=pos_label, **given)
    name = getattr(p, "name", None)
    return rows.judge(name if name and isinstance(name, str) else "model", p, trained_keep_rate)[1]


def choose_threshold(
    y: Any,
    p: Any,
    rule: float | str | Rule = "f1",
    *,
    keep_rate: Any = None,
    sample_weight: Any = None,
    pos_label: Any = None,
    X: Any = None,
    time: Any = None,
) -> Decision:
    """Choose the threshold that a rule asks for, from the exact counts at every distinct score.

    The arguments are those of `evaluate`. Use held-out rows, and never the test rows. A rule that
    can't be met raises a ValueError that says what can.

    Examples
    --------
    >>> from rareodds import MinRecall
    >>> y, p = [1, 0, 1, 0, 0, 1], [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]
    >>> round(choose_threshold(y, p, MinRecall(0.6)).threshold, 6)
    0.65
    """
    given = {"keep_rate": keep_rate, "sample_weight": sample_weight, "time": time}
    rows = EvaluationSet.of(y, rule, X, None, False, pos_label=pos_label, **given)
    return rows.decide(rows.probabilities(p))[1]
