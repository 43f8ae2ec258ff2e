"""Judging users' probabilities: `evaluate` and `choose_threshold`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.families.counts import read_counts
from rareodds._core.labels import IF_COUNTS, Labels
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.odds import refuse_rates_that_are_labels, scale_odds
from rareodds._core.pending import MatureRows, read_mature_rows
from rareodds._core.rows import Rows
from rareodds._core.thresholds.break_even import BreakEven, read_rule_to_judge_by
from rareodds._core.thresholds.decision import Decision, choose_decision, decision_at
from rareodds._core.thresholds.reading import read_rule
from rareodds._core.thresholds.rules import Rule, has_threshold_per_row
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._models.fitting.diagnosis import few_positives
from rareodds._models.given_scores import read_trained_rates
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.findings.threshold import RULE_NOT_MET, THRESHOLD_CHOSEN_HERE
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.diagnosis import calibration_findings
from rareodds._workflows.evaluation.result import Evaluation, measure, with_sampled_scale
from rareodds._workflows.evaluation.segments import ByColumns, Segments, read_segments
from rareodds._workflows.evaluation.subgroups.diagnosis import subgroup_findings
from rareodds._workflows.evaluation.top import TopRequest

# What probabilities are called when the user gives them no name.
_DEFAULT_NAME = "model"
_EVALUATE_COUNTS = "evaluate_counts(y, expected, exposure=...)"


@dataclass(frozen=True)
class EvaluationSet:
    """Labelled rows on which any number of models' probabilities are judged in the same way."""

    rows: Rows
    labels: Labels
    rule: Rule | float
    with_intervals: bool = True
    segments: tuple[Segments, ...] = ()
    top: TopRequest | None = None
    #: If there is a gap, which of the user's rows these are. `judge` takes scores for them all.
    mature: MatureRows | None = None

    @classmethod
    def of(
        cls,
        y: Any,
        threshold: Any,
        *,
        X: Any,
        by: Any = None,
        with_intervals: bool = True,
        gap: Any = None,
        as_of: Any = None,
        top: Any = None,
        per: str | None = None,
        top_by: Any = None,
        **row_arguments: Any,
    ) -> "EvaluationSet":
        """Check the user's arguments. `row_arguments` are those of `read_rows`."""
        rule = read_rule_to_judge_by(threshold)
        by = ByColumns.of(by, X)
        with _pointing_to_counts(y, row_arguments.get("pos_label")):
            mature = read_mature_rows(y, gap=gap, as_of=as_of, **row_arguments)
        if not mature.are_all and frames.as_frame(X) is not None:
            frames.check_lengths(X, mature.given_rows)
            X = frames.take(X, mature.positions)
        with mature.in_messages():
            rows = with_rule_columns(mature.rows, rule, X)
            positions = None if mature.are_all else mature.positions
            segments = read_segments(by, rows, mature.given_rows, positions)
            top_request = TopRequest.read(top, per, mature.take(top_by, "top_by"), rows, X)
        return cls(
            rows,
            mature.labels,
            rule,
            with_intervals,
            segments,
            top_request,
            mature=None if gap is None else mature,
        )

    def probabilities(
        self, scores: Any, trained_keep_rate: Any = None, argument: str = "p"
    ) -> Floats:
        """Check the scores, and correct them if they are on the sampled scale.

        `argument` is what an error message calls them.
        """
        if is_regressor(scores):
            raise InputError(
                f"{argument} is a model of counts, and not probabilities.",
                f"Pass its expected counts to {_EVALUATE_COUNTS}.",
            )
        p = self.labels.probabilities(scores, len(self.rows), argument)
        if trained_keep_rate is None:
            return p
        rate = read_trained_rates(trained_keep_rate, len(p))
        corrected: Floats = scale_odds(p, rate)
        if np.ndim(rate):
            refuse_rates_that_are_labels(
                rate, self.rows.y, corrected, self.rows.population_weight()
            )
        return corrected

    def decide(self, p: Floats, chosen: Decision | None = None) -> tuple[RankedRows, Decision]:
        """Rank the rows and apply the rule, or the threshold that was `chosen` for it beforehand.

        A rule that can't be met is refused.
        """
        ranked = RankedRows.of(self.rows, p)
        if chosen is None:
            decision = choose_decision(ranked, self.rule)
        else:
            decision = decision_at(ranked, chosen.threshold, self.rule)
            decision = replace(decision, findings=chosen.findings)
        for finding in decision.findings:
            if finding.code == RULE_NOT_MET.code:
                raise InputError(finding.message, finding.remedy)
        return ranked, replace(decision, pos_label=self.labels.positive)

    def judge(
        self, name: str, scores: Any, trained_keep_rate: Any = None, chosen: Decision | None = None
    ) -> tuple[RankedRows, Evaluation]:
        """Evaluate a model's scores, and look for signs of trouble."""
        argument = "p" if name == _DEFAULT_NAME else repr(name)
        if self.mature is not None:
            scores = self.mature.take(scores, argument)
            trained_keep_rate = self.mature.take(trained_keep_rate, "trained_keep_rate")
        with nullcontext() if self.mature is None else self.mature.in_messages():
            p = self.probabilities(scores, trained_keep_rate, argument)
        ranked, decision = self.decide(p, chosen)
        evaluation = measure(ranked, decision, with_intervals=self.with_intervals, by=self.segments)

        trained_rates = None
        if trained_keep_rate is not None:
            trained_rates = checks.keep_rates(trained_keep_rate, "trained_keep_rate")
        findings = self._findings(evaluation, trained_rates)
        if self.top is not None:
            top = self.top.measure(p, self.with_intervals)
            findings += self.top.findings(top, p, self.rows)
            evaluation = replace(evaluation, top=top)
        if self.mature is not None:
            findings = [*self.mature.findings, *findings]
            evaluation = replace(evaluation, pending=self.mature.pending)
        # With rates that differ by row, no one threshold on the sampled scale flags the same rows.
        shared_rate = _shared_rate(trained_rates)
        if shared_rate is not None:
            evaluation = with_sampled_scale(evaluation, lambda p: scale_odds(p, 1 / shared_rate))
        return ranked, replace(evaluation, name=name, findings=tuple(findings))

    def _findings(
        self, evaluation: Evaluation, trained_rates: Floats | float | None
    ) -> list[Finding]:
        """Return all that the user should know about an evaluation on these rows."""
        findings = few_positives(evaluation.counts.positives, "These rows")
        findings += calibration_findings(
            evaluation, _shared_rate(trained_rates), corrected_here=trained_rates is not None
        )
        findings += evaluation.decision.findings
        findings += subgroup_findings(evaluation.subgroups)
        is_tuned = isinstance(self.rule, Rule) and not isinstance(self.rule, BreakEven)
        if is_tuned and not has_threshold_per_row(self.rule):
            findings.append(THRESHOLD_CHOSEN_HERE.finding(rule=self.rule))
        return findings


@contextmanager
def _pointing_to_counts(y: Any, pos_label: Any) -> Iterator[None]:
    """Add the way to judge counts to a complaint about labels that look like counts."""
    try:
        yield
    except InputError as error:
        if pos_label is not None or not _look_like_counts(y):
            raise
        raise InputError(
            str(error).removesuffix(IF_COUNTS).strip(),
            f"If these are counts of events, judge their model with {_EVALUATE_COUNTS}.",
        ) from None


def _look_like_counts(y: Any) -> bool:
    """Tell whether labels are over two different whole numbers, none of them below 0."""
    try:
        return len(np.unique(read_counts(y, "y"))) > 2
    except InputError:
        return False


def is_regressor(value: Any) -> bool:
    """Tell whether something is a regressor, without loading scikit-learn."""
    has_tags = hasattr(value, "__sklearn_tags__") and not isinstance(value, type)
    return has_tags and value.__sklearn_tags__().estimator_type == "regressor"


def name_of_scores(scores: Any) -> str:
    """Return what to call a model's scores. A column of a data frame brings its name along."""
    name = getattr(scores, "name", None)
    return name if name and isinstance(name, str) else _DEFAULT_NAME


def _shared_rate(rates: Floats | float | None) -> float | None:
    """Return the keep rate that all rows have, or None if there is no such rate."""
    if rates is not None and np.ptp(rates) == 0:
        return float(np.min(rates))
    return None


@warns_of_findings
def evaluate(
    y: Any,
    p: Any,
    *,
    threshold: float | str | Rule | None = None,
    keep_rate: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    pos_label: Any = None,
    intervals: bool = True,
    trained_keep_rate: Any = None,
    by: Any = None,
    X: Any = None,
    time: Any = None,
    gap: Any = None,
    as_of: Any = None,
    top: int | None = None,
    per: str | None = None,
    top_by: Any = None,
) -> Evaluation:
    """Measure probabilities as they would do in the population.

    Parameters
    ----------
    y : array-like
        The labels.
    p : array-like
        The event's probabilities, or both columns of ``predict_proba``.
    threshold : float, "f1" or rule, optional
        The probability from which on a row is flagged, or a rule that chooses it. A rule is
        applied to these same rows, which flatters it. By default as many rows are flagged as there
        are events, which doesn't.
    keep_rate : float or array-like, optional
        The rate at which these rows' negatives were sampled. Each counts ``1 / keep_rate`` times.
    sample_weight : array-like, optional
        How many times each row counts, apart from the sampling.
    groups : array-like, optional
        Rows that are not independent, such as one customer's. The intervals allow for that.
    pos_label : label, optional
        The event's label.
    intervals : bool, default True
        Whether to compute 95% intervals. Subgroups always have theirs.
    trained_keep_rate : float or array-like, optional
        If `p` is on the sampled scale, the keep rate behind it. The formula is applied first.
    by : array-like, str, list, mapping or table, optional
        One or more columns, in whose subgroups the figures are given too: as values, as names in
        X, as a mapping from names to values, or as a table. They need not be features.
    X : table, optional
        The table that holds the columns which a rule, `by` or `top_by` names.
    time : array-like, optional
        Each row's time, from which an alert budget and `per` take their periods.
    gap : str, timedelta or float, optional
        The time that labels take to arrive, such as "30d". Rows that were younger than that at
        `as_of` are pending. They are set aside and counted, and need no label. It needs `time`.
    as_of : date or float, optional
        When the labels were read. By default that is the latest `time`.
    top : int, optional
        Also judge a hard cap, which flags so many of the highest scores in each period.
    per : str, optional
        The cap's period: "hour", "day", "week" or "month" of `time`, or else a column of X.
        Without it, all the rows are one period.
    top_by : array-like or str, optional
        Each row's entity, such as its card, or the column of X that holds it. The cap then counts
        entities. In a period, each has its highest score, and is an event if any of its rows is.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [1] * 80 + [0] * 120, [0.9] * 100 + [0.1] * 100
    >>> round(ro.evaluate(y, p, keep_rate=0.01).decision.precision, 4)
    0.0385
    """
    evaluation_set = EvaluationSet.of(
        y,
        threshold,
        X=X,
        by=by,
        with_intervals=intervals,
        pos_label=pos_label,
        keep_rate=keep_rate,
        sample_weight=sample_weight,
        groups=groups,
        time=time,
        gap=gap,
        as_of=as_of,
        top=top,
        per=per,
        top_by=top_by,
    )
    _, evaluation = evaluation_set.judge(name_of_scores(p), p, trained_keep_rate)
    return evaluation


@warns_of_findings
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

    Use held-out rows, and never the test rows.

    Parameters
    ----------
    y : array-like
        The labels.
    p : array-like
        The event's probabilities, or both columns of ``predict_proba``.
    rule : float, "f1" or rule, default "f1"
        How to choose the threshold, such as ``MinPrecision(0.9)``. A number is taken as it is.
    keep_rate : float or array-like, optional
        The rate at which these rows' negatives were sampled. Each counts ``1 / keep_rate`` times.
    sample_weight : array-like, optional
        How many times each row counts, apart from the sampling.
    pos_label : label, optional
        The event's label.
    X : table, optional
        The table from which the rule reads the columns that it names, such as amounts.
    time : array-like, optional
        Each row's time, from which an alert budget takes its periods.

    Returns
    -------
    Decision
        The threshold, and what it does on these rows.

    Raises
    ------
    ValueError
        If the rule can't be met. The message says what can.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [1, 0, 1, 0, 0, 1], [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]
    >>> round(ro.choose_threshold(y, p, ro.MinRecall(0.6)).threshold, 6)
    0.65
    """
    evaluation_set = EvaluationSet.of(
        y,
        read_rule(rule),
        X=X,
        with_intervals=False,
        pos_label=pos_label,
        keep_rate=keep_rate,
        sample_weight=sample_weight,
        time=time,
    )
    _, decision = evaluation_set.decide(evaluation_set.probabilities(p))
    return decision
