"""The part of any page that shows subgroups. ``templates/subgroups.html`` lays it out."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rareodds._report.formatting import count, number, share
from rareodds._report.tables import Cell, PageTable
from rareodds._report.wording import Paragraph
from rareodds._workflows.evaluation.subgroups.diagnosis import (
    listed,
    may_rank_worse,
    verdict_in_words,
)
from rareodds._workflows.evaluation.subgroups.result import (
    FAULTS_IN_WORDS,
    AnySubgroup,
    CountSubgroup,
    Subgroups,
)
from rareodds._workflows.evaluation.subgroups.standards import LEAST_EVENTS

#: The columns of a table: each one's title, with its figure and how that is written.
_Figures = Mapping[str, tuple[str, Callable[[float], str]]]

_OF_PROBABILITIES: _Figures = {
    "ROC AUC": ("roc_auc", number),
    "Level": ("predicted_over_observed", number),
    "Predicted": ("mean_probability", share),
    "Observed": ("event_rate", share),
}
_OF_ALERTS: _Figures = {
    "Recall": ("recall", share),
    "False positive rate": ("false_positive_rate", share),
    "Precision": ("precision", share),
    "Flagged": ("alert_rate", share),
}
_OF_RATES: _Figures = {
    "Gini index": ("gini", number),
    "Level": ("actual_over_expected", number),
    "Actual": ("actual", count),
    "Expected": ("expected", count),
    "Exposure": ("exposure", count),
}


@dataclass(frozen=True)
class SubgroupSection:
    """What the macro needs."""

    #: Each column's tables.
    tables: dict[str, list[PageTable]]
    has_counts: bool
    #: Whether the rows stand for a population of another size.
    is_weighted: bool
    least_events: int = LEAST_EVENTS


def section(by_model: Mapping[str, Subgroups]) -> SubgroupSection | None:
    """Tabulate the subgroups of one or more models, by their names. None if there are none."""
    groups = [group for subgroups in by_model.values() for _, _, group in _each(subgroups)]
    if not groups:
        return None
    has_counts = isinstance(groups[0], CountSubgroup)
    is_weighted = any(not math.isclose(group.population, group.rows) for group in groups)
    tables: dict[str, list[PageTable]] = {}
    for model, subgroups in by_model.items():
        suffix = f": {model}" if len(by_model) > 1 else ""
        for column, by_name in subgroups.items():
            figures = _OF_RATES if has_counts else _OF_PROBABILITIES
            own = [_table(f"Ranking and level{suffix}", column, by_name, figures, _verdict)]
            if not has_counts:
                sizes = _sample_sizes if is_weighted else _sizes
                own.append(_table(f"Alerts{suffix}", column, by_name, _OF_ALERTS, sizes))
            tables.setdefault(column, []).extend(own)
    return SubgroupSection(tables, has_counts, is_weighted)


def paragraphs(subgroups: Subgroups) -> list[Paragraph]:
    """Say for a page's opening who is served worse. Without subgroups there is no paragraph."""
    groups = _each(subgroups)
    if not groups:
        return []
    worse = [
        f"{column} {name!r} ({', '.join(FAULTS_IN_WORDS[metric] for metric in group.worse_in)})"
        for column, name, group in groups
        if group.worse_in
    ]
    too_small = sum(group.verdict == "too_small" for _, _, group in groups)
    sentences = [f"The rows were divided by {listed(list(subgroups))}."]
    whole = [column for column, by_name in subgroups.items() if len(by_name) == 1]
    if whole:
        sentences.append(f"By {listed(whole)}, all rows are in one subgroup, so none was compared.")
    if worse:
        sentences.append(f"These are clearly served worse: {listed(worse)}.")
    elif any(group.verdict != "too_small" for column, _, group in groups if column not in whole):
        sentences.append("No subgroup is clearly served worse.")
    doubtful = [f"{column} {name!r}" for column, name, group in groups if may_rank_worse(group)]
    if doubtful:
        sentences.append(f"The ranking looks worse, perhaps by chance, for {listed(doubtful)}.")
    if too_small:
        verb = "is" if too_small == 1 else "are"
        sentences.append(f"Of the {len(groups)} subgroups, {too_small} {verb} too small to judge.")
    return [("Subgroups.", " ".join(sentences))]


def _each(subgroups: Subgroups) -> list[tuple[str, str, AnySubgroup]]:
    return [
        (column, name, group)
        for column, by_name in subgroups.items()
        for name, group in by_name.items()
    ]


def _verdict(group: AnySubgroup) -> dict[str, str]:
    return {"Verdict": verdict_in_words(group)}


def _sizes(group: AnySubgroup) -> dict[str, str]:
    return {"Rows": f"{group.rows:,}", "Events": f"{group.events:,}"}


def _sample_sizes(group: AnySubgroup) -> dict[str, str]:
    return {
        "Population": count(group.population),
        "Rows seen": f"{group.rows:,}",
        "Events seen": f"{group.events:,}",
    }


def _table(
    caption: str,
    column: str,
    by_name: Mapping[str, AnySubgroup],
    figures: _Figures,
    last_cells: Callable[[AnySubgroup], dict[str, str]],
) -> PageTable:
    rows = [
        [
            Cell(name),
            *(_cell(group, key, write) for key, write in figures.values()),
            *map(Cell, last_cells(group).values()),
        ]
        for name, group in by_name.items()
    ]
    return PageTable(caption, [column, *figures, *last_cells(next(iter(by_name.values())))], rows)


def _cell(group: AnySubgroup, key: str, write: Callable[[float], str]) -> Cell:
    """Write a figure with its interval below it, and mark it if it is clearly worse."""
    value = getattr(group, key)
    mark = "worst" if key in group.worse_in else ""
    if not math.isfinite(value):
        return Cell("n/a", mark=mark)
    interval = group.intervals.get(key)
    has_interval = interval is not None and math.isfinite(sum(interval))
    return Cell(write(value), " to ".join(map(write, interval or ())) if has_interval else "", mark)
