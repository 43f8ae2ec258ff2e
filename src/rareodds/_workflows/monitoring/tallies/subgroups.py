"""Carrying the columns of `by` through a run in bounded memory, and measuring their subgroups."""

from dataclasses import dataclass, replace

import numpy as np

from rareodds._core import checks
from rareodds._core.metrics.alert_shares import alert_shares
from rareodds._core.metrics.intervals import Interval
from rareodds._core.rows import Rows
from rareodds._sampling.thinning import ScoredRows, ScoreThinner
from rareodds._support.results import Result, text_table
from rareodds._support.types import Bools, Floats
from rareodds._workflows.evaluation.segments import ByColumns, Segments, read_segments
from rareodds._workflows.evaluation.subgroups.measuring import UNNAMED_COLUMN, measure_subgroups
from rareodds._workflows.evaluation.subgroups.result import Subgroups
from rareodds._workflows.monitoring.labels import PENDING
from rareodds._workflows.monitoring.totals import MonitoredBatch


@dataclass(frozen=True, kw_only=True)
class SubgroupScores(Result):
    """What the model makes of all the rows of one subgroup, with labels or without.

    Attributes
    ----------
    population : float
        The sum of their population weights.
    mean_prediction : float
        Their mean probability, or their expected count for one unit of exposure.
    alert_rate : float or None
        The share of them that is flagged. It is None for a count model.
    intervals : dict
        The 95% interval of any alert rate.
    """

    population: float
    mean_prediction: float
    alert_rate: float | None
    intervals: dict[str, Interval]


#: By the column's name, and then by the value, range or period that the rows share.
ScoresBySubgroup = dict[str, dict[str, SubgroupScores]]


class SubgroupRows:
    """Keeps every event and a bounded part of the other rows, each with its values of `by`.

    Pending rows are kept among the labelled ones, so that both are divided in the same way.
    """

    def __init__(self, base_rate: float) -> None:
        self._thinner = ScoreThinner(base_rate)
        self._names: list[str | None] = []
        self._id_columns: tuple[str | None, ...] = ()

    def add(self, batch: MonitoredBatch) -> None:
        """Take in a batch, if it has any such columns."""
        if not batch.by:
            return
        self._names, self._id_columns = list(batch.by.columns), batch.by.id_columns
        columns = map(checks.as_array, batch.by.columns.values())
        values = (batch.p, batch.flagged, batch.states != PENDING, *columns)
        rows = replace(batch.rows, time=None)
        self._thinner.add(ScoredRows(rows, values), batch.positions)  # type: ignore[arg-type]

    def measure(self, has_alerts: bool, uses_labels: bool) -> tuple[Subgroups, ScoresBySubgroup]:
        """Judge the subgroups by their labelled rows, and describe the scores of all their rows."""
        kept = self._thinner.kept()
        if kept is None:
            return {}, {}
        rows, (p, flags, has_label, *columns) = kept.rows, kept.values
        flagged = flags.astype(bool) if has_alerts else None
        by = ByColumns(dict(zip(self._names, columns, strict=True)), self._id_columns)
        segments = [
            replace(each, column=each.column or UNNAMED_COLUMN)
            for each in read_segments(by, rows, len(rows))
        ]
        scores = {str(each.column): _scores_in(each, rows, p, flagged) for each in segments}
        if not uses_labels:
            return {}, scores
        labelled = np.flatnonzero(has_label)
        subgroups = measure_subgroups(
            rows.take(labelled),
            p[labelled],
            None if flagged is None else flagged[labelled],
            [replace(each, codes=each.codes[labelled]) for each in segments],
        )
        return subgroups, scores


def _scores_in(
    segments: Segments, rows: Rows, p: Floats, flagged: Bools | None
) -> dict[str, SubgroupScores]:
    """Describe each of a column's subgroups that has rows. All kept rows have weight."""
    names, scores = np.array(segments.names, object), {}
    for name in segments.names:
        inside = (names == name)[segments.codes]
        if inside.any():
            own_flags = None if flagged is None else flagged[inside]
            scores[name] = _scores_of(rows.take(inside), p[inside], own_flags)
    return scores


def _scores_of(rows: Rows, p: Floats, flagged: Bools | None) -> SubgroupScores:
    weight = rows.population_weight()
    share = None if flagged is None else alert_shares(rows, flagged)["alert_rate"]
    return SubgroupScores(
        population=float(weight.sum()),
        mean_prediction=float(np.average(p, weights=rows.times_exposure(weight))),
        alert_rate=None if share is None else share.value,
        intervals={} if share is None else {"alert_rate": share.interval()},
    )


def scores_table(
    column: str, by_name: dict[str, SubgroupScores]
) -> tuple[list[str], list[list[str]]]:
    """Give the header and the lines of one column's table."""
    lines, has_alerts = [], False
    for name, scores in by_name.items():
        line = [" ".join(name.splitlines()), f"{scores.population:,.0f}"]
        line.append(f"{scores.mean_prediction:#.3g}")
        if scores.alert_rate is not None:
            has_alerts = True
            low, high = scores.intervals["alert_rate"]
            line += [f"{scores.alert_rate:.2%}", f"{low:.2%} to {high:.2%}"]
        lines.append(line)
    titles = ["mean probability", "flagged", "95% interval"] if has_alerts else ["mean rate"]
    return [column, "population", *titles], lines


def scores_text(scores: ScoresBySubgroup) -> list[str]:
    """Write a table for each column."""
    return [text_table(*scores_table(column, by_name)) for column, by_name in scores.items()]
