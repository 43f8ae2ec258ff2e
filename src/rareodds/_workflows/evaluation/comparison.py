"""Paired comparisons of several sets of probabilities for the same rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import Any

import numpy as np

from rareodds._core.metrics import intervals, jackknife
from rareodds._core.metrics.intervals import NORMAL_QUANTILE, Estimate, Interval, VarianceEstimator
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.pending import PendingCounts
from rareodds._core.rows import Rows
from rareodds._core.thresholds.decision import decision_text
from rareodds._core.thresholds.rate_intervals import rate_derivatives
from rareodds._core.thresholds.rules import Rule
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.results import Result, text_table
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.result import METRICS, Evaluation, pending_text
from rareodds._workflows.evaluation.subgroups.text import subgroups_text
from rareodds._workflows.evaluation.top import TopRequest, top_summary
from rareodds._workflows.evaluation.workflow import EvaluationSet
from rareodds._workflows.page import HasPage

_LOWER_IS_BETTER = ("log_loss", "normalized_entropy", "brier", "deviance")
_HIGHER_IS_BETTER = ("roc_auc", "average_precision", "precision", "recall", "f1")
# Two models that give the same scores may differ by so much through rounding alone.
_ROUNDING_ERROR = 1e-12


@dataclass(frozen=True)
class Difference(Result):
    """How two models differ in one metric, on the same rows.

    Attributes
    ----------
    first, second : str
        The models' names.
    metric : str
        The metric's name. "top_precision" and "top_recall" are those of the evaluations' `top`.
    difference : float
        The metric of `second` minus that of `first`.
    interval : tuple of float
        The difference's paired 95% interval.
    winner : str or None
        The better model, or None where the interval holds zero.
    """

    first: str
    second: str
    metric: str
    difference: float
    interval: Interval
    winner: str | None


@dataclass(frozen=True, repr=False)
class Comparison(HasPage):
    """Several models' results on the same rows. `compare` returns it.

    Attributes
    ----------
    models : dict
        Each model's `Evaluation`, by its name.
    differences : tuple of Difference
        The paired difference between every two models in every metric, with its winner.
    pos_label : label
        The event's label.
    findings : tuple of Finding
        The models' findings. One that not all of them have begins with its model's name.
    pending : PendingCounts or None
        With a gap, the rows that were set aside because their labels may still change.

    Examples
    --------
    >>> import rareodds as ro
    >>> y = [1] * 50 + [0] * 50
    >>> comparison = ro.compare(y, {"flat": [0.5] * 100, "sharp": [0.9] * 50 + [0.1] * 50})
    >>> comparison.models["flat"].roc_auc, comparison.models["sharp"].roc_auc
    (0.5, 1.0)
    """

    models: dict[str, Evaluation]
    differences: tuple[Difference, ...]
    pos_label: Any
    findings: tuple[Finding, ...]
    pending: PendingCounts | None = None

    def _text(self) -> str:
        title = f"Comparison of {', '.join(self.models)}. The event is {self.pos_label!r}."
        title += pending_text(self.pending)
        decisions = []
        for name, evaluation in self.models.items():
            decisions.append(f"\n{name}:\n{decision_text(evaluation.decision)}")
            if evaluation.top is not None:
                decisions.append(top_summary(evaluation.top))
            if evaluation.subgroups:
                decisions.append(f"\n{subgroups_text(evaluation.subgroups)}")
        return "\n".join([title, differences_text(self.differences), *decisions])


def differences_text(found: Sequence[Difference]) -> str:
    """Write paired differences as a table."""
    header = ["pair", "metric", "difference", "95% interval", "better"]
    return text_table(header, [_table_line(difference) for difference in found])


def _table_line(difference: Difference) -> list[str]:
    """Write a difference as the cells of one line."""
    low, high = difference.interval
    return [
        f"{difference.second} - {difference.first}",
        difference.metric,
        f"{difference.difference:+.3g}",
        f"{low:+.3g} to {high:+.3g}",
        difference.winner or "neither",
    ]


@warns_of_findings
def compare(
    y: Any,
    scores: Mapping[str, Any],
    *,
    threshold: float | str | Rule | None = None,
    keep_rate: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    pos_label: Any = None,
    trained_keep_rate: Any = None,
    by: Any = None,
    X: Any = None,
    time: Any = None,
    gap: Any = None,
    as_of: Any = None,
    top: int | None = None,
    per: str | None = None,
    top_by: Any = None,
) -> Comparison:
    """Compare models on the same rows, in pairs, and name a winner only beyond the noise.

    Parameters
    ----------
    y : array-like
        The labels.
    scores : mapping
        Each model's probabilities, by its name. There must be two or more.
    threshold : float, "f1" or rule, optional
        The probability from which on a row is flagged. A rule chooses each model's own threshold.
        By default each model flags as many rows as there are events.
    keep_rate : float or array-like, optional
        The rate at which these rows' negatives were sampled. Each counts ``1 / keep_rate`` times.
    sample_weight : array-like, optional
        How many times each row counts, apart from the sampling.
    groups : array-like, optional
        Rows that are not independent, such as one customer's. The intervals allow for that.
    pos_label : label, optional
        The event's label.
    trained_keep_rate : float, array-like or mapping, optional
        The keep rate behind scores that are on the sampled scale. It holds for all the models,
        unless it is a mapping from the names of those that need the formula.
    by : array-like, str, list, mapping or table, optional
        One or more columns, in whose subgroups the figures are given too: as values, as names in
        X, as a mapping from names to values, or as a table. They need not be features.
    X : table, optional
        The table from which a rule reads the columns that it names, such as amounts.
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
    Comparison

    Examples
    --------
    >>> import rareodds as ro
    >>> y = [1] * 80 + [0] * 20 + [1] * 20 + [0] * 80
    >>> comparison = ro.compare(y, {"old": [0.5] * 200, "new": [0.8] * 100 + [0.2] * 100})
    >>> difference = comparison.differences[0]
    >>> difference.metric, round(difference.difference, 2), difference.winner
    ('log_loss', -0.19, 'new')
    """
    if not isinstance(scores, Mapping) or len(scores) < 2:
        raise InputError(
            "compare needs two or more sets of probabilities.", 'Pass {"old": p, "new": q}.'
        )
    if isinstance(trained_keep_rate, Mapping):
        trained_rate_of = trained_keep_rate
    else:
        trained_rate_of = dict.fromkeys(scores, trained_keep_rate)
    unknown_names = set(trained_rate_of) - set(scores)
    if unknown_names:
        raise InputError(f"trained_keep_rate names {unknown_names}.", "Use the names in scores.")

    evaluation_set = EvaluationSet.of(
        y,
        threshold,
        X=X,
        by=by,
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
    judged = {
        str(name): evaluation_set.judge(str(name), p, trained_rate_of.get(name))
        for name, p in scores.items()
    }
    evaluations = {name: evaluation for name, (_, evaluation) in judged.items()}
    pairs = list(combinations(judged, 2))
    found = differences(judged, pairs)
    if evaluation_set.top is not None:
        p_of = {name: ranked.p for name, (ranked, _) in judged.items()}
        found += top_differences(evaluation_set.top, p_of, pairs)
    return Comparison(
        models=evaluations,
        differences=found,
        pos_label=evaluation_set.labels.positive,
        findings=merged_findings(evaluations),
        pending=evaluation_set.mature.pending if evaluation_set.mature else None,
    )


def merged_findings(evaluations: Mapping[str, HasPage]) -> tuple[Finding, ...]:
    """Merge the findings of several models' evaluations."""
    return merged_by_model({name: each.findings for name, each in evaluations.items()})


def merged_by_model(by_model: Mapping[str, Sequence[Finding]]) -> tuple[Finding, ...]:
    """List a finding once if all the models have it, and else under its model's name."""
    shared = set.intersection(*map(set, by_model.values()))
    findings = []
    for name, of_model in by_model.items():
        for finding in of_model:
            if finding in shared:
                findings.append(finding)
            else:
                findings.append(replace(finding, message=f"{name}: {finding.message}"))
    return tuple(dict.fromkeys(findings))


def differences(
    judged: Mapping[str, tuple[RankedRows, Evaluation]], pairs: list[tuple[str, str]]
) -> tuple[Difference, ...]:
    """Compare the named pairs of models in every metric. All were judged on the same rows."""
    any_ranked, _ = next(iter(judged.values()))
    found = differences_between(
        lambda name: _compared_metrics(*judged[name]), any_ranked.rows, pairs
    )
    return tuple(
        _allowing_for_the_top(each, judged[each.first][0], judged[each.second][0])
        if each.metric == "average_precision"
        else each
        for each in found
    )


def _allowing_for_the_top(found: Difference, first: RankedRows, second: RankedRows) -> Difference:
    """Allow for the few groups, or sampled negatives, that decide the average precision."""
    if first.rows.groups is not None:
        half_width = jackknife.paired_half_width(first, second, first.rows.groups)
        found = _difference(found.first, found.second, found.metric, found.difference, half_width)
    return _with_unseen_negative(found, first, second) if first.rows.sampled else found


def _with_unseen_negative(found: Difference, first: RankedRows, second: RankedRows) -> Difference:
    """Widen a difference in average precision by what one more sampled negative could do to it.

    A sample often lacks a negative among the highest scores, and its rows then show none of that
    doubt. The negative is given the two scores of each event in turn, above all of those events
    where it would cost most. Models that rank alike lose alike, so their interval stays narrow.
    """
    of_first, of_second = _losses_to_one_negative(first), _losses_to_one_negative(second)
    emphasis = (of_first + of_second) ** 2
    if not emphasis.any():
        return found
    variance = float(np.average((of_second - of_first) ** 2, weights=emphasis))
    half_width = np.hypot(found.interval[1] - found.difference, NORMAL_QUANTILE * variance**0.5)
    return _difference(found.first, found.second, found.metric, found.difference, float(half_width))


def _losses_to_one_negative(ranked: RankedRows) -> Floats:
    """For each event, the average precision that a sampled negative of its score would cost."""
    ranking = ranked.ranking
    step_events, tp, fp = ranking.step_counts
    extra_weight = max(float(ranking.neg.weight_near(np.inf) - ranking.pos.weight_near(np.inf)), 0)
    lost_precision = tp / (tp + fp) - tp / (tp + fp + extra_weight)
    losses = np.append(0, np.cumsum(step_events * lost_precision)) / ranking.pos.total
    return np.asarray(losses[np.searchsorted(ranking.steps, ranked.p[ranked.rows.y], "right")])


def differences_between(
    metrics_of: Callable[[str], Iterable[tuple[str, Estimate]]],
    rows: Rows,
    pairs: list[tuple[str, str]],
) -> tuple[Difference, ...]:
    """Compare the named pairs of models in the metrics that `metrics_of` gives for a name."""
    variance = VarianceEstimator(rows)
    found = []
    for first, second in pairs:
        both = zip(metrics_of(first), metrics_of(second), strict=True)
        for (metric, of_first), (_, of_second) in both:
            difference = of_second.value - of_first.value
            # Subtracting row by row cancels the luck of the rows, which the two models share.
            half_width = variance.half_width(of_second.derivative - of_first.derivative)
            found.append(_difference(first, second, metric, difference, half_width))
    return tuple(found)


def top_differences(
    top: TopRequest, p_of: Mapping[str, Floats], pairs: list[tuple[str, str]]
) -> tuple[Difference, ...]:
    """Compare the named pairs of models in the precision and the recall of their top K."""
    candidates = top.candidates
    variance = VarianceEstimator(Rows(candidates.y, candidates.weight, groups=candidates.cluster))
    alerts_of = {name: top.flag(p) for name, p in p_of.items()}
    found = []
    for first, second in pairs:
        of_first, of_second = alerts_of[first], alerts_of[second]
        first_derivatives = of_first.derivatives()
        for rate, derivative in of_second.derivatives().items():
            difference = getattr(of_second, rate) - getattr(of_first, rate)
            half_width = variance.half_width(derivative - first_derivatives[rate])
            found.append(_difference(first, second, f"top_{rate}", difference, half_width))
    return tuple(found)


def _compared_metrics(ranked: RankedRows, evaluation: Evaluation) -> Iterator[tuple[str, Estimate]]:
    """Yield the metrics one at a time, because each derivative is as long as the rows."""
    values = {name: getattr(evaluation, name) for name in METRICS}
    values |= evaluation.decision.to_dict()
    derivatives = chain(
        intervals.derivatives(ranked, values, line=None),
        rate_derivatives(ranked, evaluation.decision),
    )
    for name, derivative in derivatives:
        if name in _LOWER_IS_BETTER or name in _HIGHER_IS_BETTER:
            yield name, Estimate(values[name], derivative)


def _difference(
    first: str, second: str, metric: str, difference: float, half_width: float
) -> Difference:
    """Put an interval around the difference, and name the winner if it leaves out zero."""
    winner = None
    if not np.isnan(half_width) and abs(difference) > max(half_width, _ROUNDING_ERROR):
        second_is_better = difference < 0 if metric in _LOWER_IS_BETTER else difference > 0
        winner = second if second_is_better else first
    interval = (difference - half_width, difference + half_width)
    return Difference(first, second, metric, difference, interval, winner)
