"""Judging one set of probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rareodds._core import checks, intervals, metrics
from rareodds._core.curves import Curves, tabulate
from rareodds._core.decision import UNMET, Decision, Scored, choose, decide
from rareodds._core.errors import InputError
from rareodds._core.intervals import Interval, Spread
from rareodds._core.labels import Labels
from rareodds._core.odds import correct, scale_odds
from rareodds._core.results import Finding, Result, unlisted
from rareodds._core.rows import Rows, read_rows
from rareodds._core.rules import Rule, cuts_by_row, read_rule
from rareodds._core.types import Floats
from rareodds._models.classifier import with_rule_columns
from rareodds._models.diagnosis import few_positives, trained_rate_findings
from rareodds._workflows.findings import calibration_findings, chosen_here, segment_findings
from rareodds._workflows.page import HasPage, text_table
from rareodds._workflows.segments import Segment, Segments, read_segments

#: The metrics that need no threshold.
METRICS = (
    "log_loss",
    "normalized_entropy",
    "brier",
    "roc_auc",
    "average_precision",
    "predicted_over_observed",
    "calibration_intercept",
    "calibration_slope",
)


@dataclass(frozen=True)
class Counts(Result):
    """The rows that were judged, and the population that they stand for."""

    rows: int
    positives: int
    population: float
    keep_rate: float
    groups: int | None


@dataclass(frozen=True, repr=False)
class Evaluation(HasPage):
    """The quality of probabilities, measured on the population's scale.

    `calibration_intercept` is fitted with the slope held at 1. `calibration_slope` is NaN where
    the scores are constant or separate the classes. `intervals` holds 95% intervals for the
    metrics and for the rates of `decision`. `sampled_threshold` is the threshold on the scale of
    the uncorrected scores, where that is known. `error_bounds` is empty unless the scores were
    summed in ranges on a cluster.
    """

    log_loss: float
    normalized_entropy: float
    brier: float
    roc_auc: float
    average_precision: float
    predicted_over_observed: float
    calibration_intercept: float
    calibration_slope: float
    prevalence: float
    brier_parts: dict[str, float]
    decision: Decision
    intervals: dict[str, Interval]
    counts: Counts
    name: str = "model"
    pos_label: Any = None
    sampled_threshold: float | None = None
    segments: tuple[Segment, ...] = ()
    findings: tuple[Finding, ...] = ()
    error_bounds: dict[str, float] = field(default_factory=dict)
    _curves: Curves = unlisted()
    _sampled_thresholds: Floats | None = unlisted()

    def _text(self, *, calibration: bool = True) -> str:
        # Rows that a curve was fitted on look calibrated whatever the truth.
        values = {name: getattr(self, name) for name in (METRICS if calibration else METRICS[:5])}
        values |= {name: getattr(self.decision, name) for name in ("precision", "recall", "f1")}
        lines = [
            [name, f"{value:.4g}", "{:.4g} to {:.4g}".format(*self.intervals[name])]
            if name in self.intervals
            else [name, f"{value:.4g}", ""]
            for name, value in values.items()
        ]
        title = f"Evaluation of {self.name} on {self.counts.rows:,} rows, event {self.pos_label!r}"
        table = text_table(["metric", "value", "95% interval"], lines)
        return "\n".join([title, table, "", self.decision._text()])


def measure(
    scored: Scored, decision: Decision, *, with_intervals: bool, by: Segments | None = None
) -> Evaluation:
    """Compute every metric of sorted scores, given the decision on them."""
    rows, ranking = scored.rows, scored.ranking
    line = metrics.calibration_line(ranking)
    values = metrics.point_metrics(ranking, line)
    isotonic = metrics.isotonic(ranking)
    bounds: dict[str, Interval] = {}
    if with_intervals:
        spread = Spread(rows)
        bounds = intervals.metric_intervals(scored, values, line, spread)
        bounds |= intervals.rate_intervals(scored, decision, spread)
    groups = None if rows.groups is None else int(np.count_nonzero(np.bincount(rows.groups)))
    return Evaluation(
        **values,  # type: ignore[arg-type]
        brier_parts=metrics.brier_parts(ranking, values["brier"], isotonic),
        decision=decision,
        intervals=bounds,
        counts=Counts(*rows.counted(), ranking.total, rows.overall_keep_rate(), groups),
        pos_label=decision.pos_label,
        segments=() if by is None else by.measure(scored, decision),
        _curves=tabulate(scored, isotonic, decision.threshold, by_group=with_intervals),
    )


@dataclass(frozen=True)
class Bench:
    """Labelled rows on which to judge any number of probabilities in the same way."""

    rows: Rows
    labels: Labels
    rule: Rule | float
    with_intervals: bool = True
    by: Segments | None = None

    @classmethod
    def of(
        cls, y: Any, threshold: Any, X: Any, by: Any, with_intervals: bool, **given: Any
    ) -> "Bench":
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


def with_sampled_scale(result: Evaluation, to_sampled: Callable[[Floats], Floats]) -> Evaluation:
    """Add the thresholds on the scale of the scores before they were corrected."""
    threshold = result.decision.threshold
    chosen = None if threshold is None else float(to_sampled(np.array([min(threshold, 1.0)]))[0])
    every = to_sampled(np.minimum(result._curves.threshold, 1))
    return replace(result, sampled_threshold=chosen, _sampled_thresholds=every)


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
    bench = Bench.of(y, threshold, X, by, intervals, pos_label=pos_label, **given)
    name = getattr(p, "name", None)
    return bench.judge(name if name and isinstance(name, str) else "model", p, trained_keep_rate)[1]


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
    bench = Bench.of(y, rule, X, None, False, pos_label=pos_label, **given)
    return bench.decide(bench.probabilities(p))[1]
