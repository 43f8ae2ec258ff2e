"""Subgroups on a terminal. Their intervals are left to the page and the JSON."""

import math

from rareodds._support.results import text_table
from rareodds._workflows.evaluation.subgroups.diagnosis import may_rank_worse, verdict_in_words
from rareodds._workflows.evaluation.subgroups.result import (
    AnySubgroup,
    CountSubgroup,
    Subgroups,
)

# Each column's title, with its figure and how that is written.
_OF_LABELS = {
    "events": ("events", ","),
    "AUC": ("roc_auc", ".2f"),
    "pred/obs": ("predicted_over_observed", ".2f"),
    "flagged": ("alert_rate", ".2%"),
    "recall": ("recall", ".0%"),
    "precision": ("precision", ".0%"),
    "false pos.": ("false_positive_rate", ".2%"),
}
_OF_COUNTS = {
    "exposure": ("exposure", ",.1f"),
    "actual": ("actual", ",.0f"),
    "expected": ("expected", ",.1f"),
    "actual/expected": ("actual_over_expected", ".2f"),
    "Gini": ("gini", "z.2f"),
}


def subgroups_text(subgroups: Subgroups) -> str:
    """Write a table for each column. Without subgroups, the text is empty."""
    return "\n\n".join(_table(column, by_name) for column, by_name in subgroups.items())


def with_subgroups(text: str, subgroups: Subgroups) -> str:
    """Add the tables of any subgroups below a result's text."""
    return f"{text}\n\n{subgroups_text(subgroups)}" if subgroups else text


def _table(column: str, by_name: dict[str, AnySubgroup]) -> str:
    has_counts = any(isinstance(group, CountSubgroup) for group in by_name.values())
    figures = _OF_COUNTS if has_counts else _OF_LABELS
    lines = [
        [
            " ".join(name.splitlines()),
            *(_cell(getattr(group, key), spec) for key, spec in figures.values()),
        ]
        for name, group in by_name.items()
    ]
    header, *rows = text_table([column, *figures], lines).rsplit("\n", len(lines))
    marked = [
        f"{row}  {verdict_in_words(group)}" if _is_notable(group) else row
        for row, group in zip(rows, by_name.values(), strict=True)
    ]
    return "\n".join([header, *marked])


def _is_notable(group: AnySubgroup) -> bool:
    return group.verdict != "not_clearly_worse" or may_rank_worse(group)


def _cell(value: float, spec: str) -> str:
    return format(value, spec) if math.isfinite(value) else "n/a"
