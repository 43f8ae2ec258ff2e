"""Putting the verdicts on subgroups into words: as findings, and for tables."""

from collections.abc import Sequence

from rareodds._support.findings import counts as count_entries
from rareodds._support.findings import evaluation as entries
from rareodds._support.findings.finding import Finding
from rareodds._workflows.evaluation.subgroups.result import (
    FAULTS_IN_WORDS,
    AnySubgroup,
    CountSubgroup,
    Subgroup,
    Subgroups,
)
from rareodds._workflows.evaluation.subgroups.standards import LEAST_EVENTS, MATERIAL_AUC_GAP

# A finding names at most so many subgroups, so that it stays one sentence.
_MOST_NAMED = 6
# How a figure is written beside that of the other subgroups.
_COMPARED = {
    "roc_auc": "ROC AUC {:.2f} against {:.2f}",
    "gini": "Gini index {:.2f} against {:.2f}",
    "recall": "recall {:.1%} against {:.1%}",
    "false_positive_rate": "false positive rate {:.2%} against {:.2%}",
}


def subgroup_findings(subgroups: Subgroups) -> list[Finding]:
    """Name the subgroups that are served worse, and those that are too small to judge."""
    warnings, notes, too_small = [], [], []
    for column, by_name in subgroups.items():
        # Where not all can be named, those with the most events matter most.
        largest_first = sorted(by_name.items(), key=lambda item: -item[1].events)
        warnings += _served_worse(column, largest_first) + _level_off(column, largest_first)
        notes += _error_rates_differ(column, largest_first)
        too_small += [
            f"{column} {name!r}" for name, group in by_name.items() if group.verdict == "too_small"
        ]
    if too_small:
        named = listed(too_small)
        notes.append(entries.SUBGROUP_TOO_SMALL.finding(subgroups=named, least=LEAST_EVENTS))
    return warnings + notes


def _served_worse(column: str, groups: Sequence[tuple[str, AnySubgroup]]) -> list[Finding]:
    named = _with_gaps([(name, group, group.worse_in) for name, group in groups])
    return [entries.SUBGROUP_SERVED_WORSE.finding(column=column, subgroups=named)] if named else []


def _error_rates_differ(column: str, groups: Sequence[tuple[str, AnySubgroup]]) -> list[Finding]:
    named = _with_gaps(
        [(name, group, group.differs_in) for name, group in groups if isinstance(group, Subgroup)]
    )
    return [entries.ERROR_RATES_DIFFER.finding(column=column, subgroups=named)] if named else []


def _with_gaps(groups: Sequence[tuple[str, AnySubgroup, Sequence[str]]]) -> str:
    """List subgroups, each with those of its given figures that are compared with the others'."""
    described = []
    for name, group, metrics in groups:
        gaps = [
            _COMPARED[metric].format(getattr(group, metric), group.others[metric])
            for metric in metrics
            if metric in _COMPARED
        ]
        if gaps:
            described.append(f"{name!r} ({', '.join(gaps)})")
    return listed(described)


def _level_off(column: str, groups: Sequence[tuple[str, AnySubgroup]]) -> list[Finding]:
    entry, metric = entries.SEGMENT_MISCALIBRATED, "predicted_over_observed"
    if any(isinstance(group, CountSubgroup) for _, group in groups):
        entry, metric = count_entries.SEGMENT_LEVEL_OFF, "actual_over_expected"
    described = [
        f"{name!r} ({getattr(group, metric):.2f})" if group.events else f"{name!r} (no event)"
        for name, group in groups
        if metric in group.worse_in
    ]
    return [entry.finding(column=column, segments=listed(described))] if described else []


def verdict_in_words(group: AnySubgroup) -> str:
    """Write the verdict for a table."""
    if group.verdict == "too_small":
        return "too small to judge"
    if group.worse_in:
        return f"worse: {', '.join(FAULTS_IN_WORDS[metric] for metric in group.worse_in)}"
    return "ranking may be worse" if may_rank_worse(group) else "not clearly worse"


def may_rank_worse(group: AnySubgroup) -> bool:
    """Tell whether a ranking would look worse if no other subgroup had been looked at.

    Among many subgroups that often happens by chance, so it is no finding.
    """
    metric, material_gap = "roc_auc", MATERIAL_AUC_GAP
    if isinstance(group, CountSubgroup):
        metric, material_gap = "gini", 2 * MATERIAL_AUC_GAP
    others, (_, highest) = group.others[metric], group.intervals[metric]
    is_below = highest < others and getattr(group, metric) <= others - material_gap
    return is_below and group.verdict == "not_clearly_worse"


def listed(items: Sequence[str]) -> str:
    """Join the first few items, and count the rest."""
    text = ", ".join(items[:_MOST_NAMED])
    return f"{text} and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else text
