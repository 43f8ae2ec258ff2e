"""Paired comparisons of several sets of probabilities for the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import Any

from rareodds._core import intervals
from rareodds._core.decision import Scored
from rareodds._core.errors import InputError
from rareodds._core.intervals import Interval, Spread
from rareodds._core.results import Finding, Result, text_table
from rareodds._core.rules import Rule
from rareodds._workflows.evaluation import METRICS, Evaluation
from rareodds._workflows.judging import EvaluationSet
from rareodds._workflows.page import HasPage

#: The metrics that are compared, and the sign of an improvement in each.
BETTER = {
    "log_loss": -1,
    "normalized_entropy": -1,
    "brier": -1,
    "roc_auc": 1,
    "average_precision": 1,
    "precision": 1,
    "recall": 1,
    "f1": 1,
}


@dataclass(frozen=True)
class Difference(Result):
    """A metric of `second` minus that of `first`, with a paired 95% interval.

    `winner` is None where the interval holds zero.
    """

    first: str
    second: str
    metric: str
    difference: float
    interval: Interval
    winner: str | None


def differences(
    judged: Mapping[str, tuple[Scored, Evaluation]], pairs: list[tuple[str, str]]
) -> tuple[Difference, ...]:
    """Compare the named pairs in every metric."""
    spread = Spread(next(iter(judged.values()))[0].rows)

    def terms(name: str) -> Any:
        scored, result = judged[name]
        values = {metric: getattr(result, metric) for metric in METRICS}
        values |= result.decision.to_dict()
        each = chain(
            intervals.derivatives(scored, values, None),
            intervals.rate_derivatives(scored, result.decision),
        )
        return ((metric, values[metric], change) for metric, change in each if metric in BETTER)

    found = []
    for first, second in pairs:
        for (metric, old, before), (_, new, after) in zip(terms(first), terms(second), strict=True):
            gap, half = new - old, spread.half_width(after - before)
            winner = second if gap * BETTER[metric] > 0 else first
            clear = abs(gap) > max(half, 1e-12) and half == half
            interval = (gap - half, gap + half)
            found.append(
                Difference(first, second, metric, gap, interval, winner if clear else None)
            )
    return tuple(found)


@dataclass(frozen=True, repr=False)
class Comparison(HasPage):
    """Each model's evaluation, and the paired differences between every two of them."""

    models: dict[str, Evaluation]
    differences: tuple[Difference, ...]
    pos_label: Any
    findings: tuple[Finding, ...]

    def _text(self) -> str:
        lines = [
            [
                f"{d.second} - {d.first}",
                d.metric,
                f"{d.difference:+.3g}",
                "{:+.3g} to {:+.3g}".format(*d.interval),
                d.winner or "neither",
            ]
            for d in self.differences
        ]
        table = text_table(["pair", "metric", "difference", "95% interval", "better"], lines)
        title = f"Comparison of {', '.join(self.models)}, event {self.pos_label!r}"
        return "\n".join([title, table])


def compare(
    y: Any,
    scores: Mapping[str, Any],
    *,
    threshold: float | str | Rule = 0.5,
    keep_rate: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    pos_label: Any = None,
    trained_keep_rate: Any = None,
    by: Any = None,
    X: Any = None,
    time: Any = None,
) -> Comparison:
    """Compare models on the same rows, in pairs, and name a winner only beyond the noise.

    `scores` maps each model's name to its probabilities. `trained_keep_rate` is for all of them,
    or a mapping from the names of those that need the formula. The rest is as in `evaluate`, and
    a rule chooses each model's own threshold.
    """
    if not isinstance(scores, Mapping) or len(scores) < 2:
        raise InputError(
            "compare needs two or more sets of probabilities.", 'Pass {"old": p, "new": q}.'
        )
    rates = trained_keep_rate
    if not isinstance(rates, Mapping):
        rates = dict.fromkeys(scores, rates)
    if strangers := set(rates) - set(scores):
        raise InputError(f"trained_keep_rate names {strangers}.", "Use the names in scores.")
    given = {"keep_rate": keep_rate, "sample_weight": sample_weight, "groups": groups, "time": time}
    rows = EvaluationSet.of(y, threshold, X, by, True, pos_label=pos_label, **given)
    judged = {str(name): rows.judge(str(name), p, rates.get(name)) for name, p in scores.items()}
    models = {name: result for name, (_, result) in judged.items()}
    shared = set.intersection(*(set(result.findings) for result in models.values()))
    findings = dict.fromkeys(
        finding if finding in shared else replace(finding, message=f"{name}: {finding.message}")
        for name, result in models.items()
        for finding in result.findings
    )
    pairs = list(combinations(judged, 2))
    return Comparison(models, differences(judged, pairs), rows.labels.positive, tuple(findings))
