"""Whether the rows of a comparison, or their period, have shaped one of the models."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rareodds._core.rows import Rows
from rareodds._models.fitted import FittedModel
from rareodds._models.reused_rows import has_training_rows
from rareodds._models.time_span import TimeSpan
from rareodds._support.findings import roles as entries
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result
from rareodds._support.types import Floats

# Less than this share of the rows, such as one day that two tables share, hardly flatters a model.
_LEAST_FLATTERING_SHARE = 0.05


@dataclass(frozen=True)
class Overlap(Result):
    """What the rows of a comparison have in common with those that shaped one model.

    Attributes
    ----------
    training_period, recalibration_period : TimeSpan or None
        When the rows of the fit lie, and those of the latest recalibration.
    rows_in_training_period, rows_in_recalibration_period : int or None
        How many of the compared rows lie in each. None if that can't be known.
    has_training_rows : bool
        Whether events that trained the model were recognised among the rows.
    flatters : bool
        Whether they were, or 5% of the rows or more lie in one of the periods.
    """

    training_period: TimeSpan | None
    recalibration_period: TimeSpan | None
    rows_in_training_period: int | None
    rows_in_recalibration_period: int | None
    has_training_rows: bool
    flatters: bool


def overlap_of(
    model: FittedModel, rows: Rows, time_name: str | None, event_margins: Floats
) -> Overlap:
    """Set the rows against a model's training. `time_name` is the column of their times."""
    training = model.training
    recalibrated = training.recalibrations[-1].period if training.recalibrations else None
    # Another column of numbers may count in another unit.
    is_other_column = None not in (time_name, model.roles.time) and time_name != model.roles.time

    def rows_in(period: TimeSpan | None) -> int | None:
        if period is None or rows.time is None or period.dated != rows.dated:
            return None
        if is_other_column and not period.dated:
            return None
        return int(np.count_nonzero(period.holds(rows)))

    in_training, in_recalibration = rows_in(training.period), rows_in(recalibrated)
    is_seen = has_training_rows(training, event_margins, len(rows))
    share = max(in_training or 0, in_recalibration or 0) / len(rows)
    return Overlap(
        training_period=training.period,
        recalibration_period=recalibrated,
        rows_in_training_period=in_training,
        rows_in_recalibration_period=in_recalibration,
        has_training_rows=is_seen,
        flatters=is_seen or share >= _LEAST_FLATTERING_SHARE,
    )


def overlap_findings(overlaps: Mapping[str, Overlap], row_count: int) -> list[Finding]:
    """Warn of each overlap, and say for which models none could be looked for."""
    findings = []
    unchecked: dict[str, list[str]] = {}
    for name, overlap in overlaps.items():
        if overlap.has_training_rows:
            findings.append(entries.COMPARED_ON_TRAINING_ROWS.finding(model=name))
        for step, period, rows in (
            ("fitted", overlap.training_period, overlap.rows_in_training_period),
            ("recalibrated", overlap.recalibration_period, overlap.rows_in_recalibration_period),
        ):
            if rows:
                finding = entries.OVERLAPS_TRAINING.finding(
                    rows=rows, total=row_count, model=name, step=step, period=period
                )
                findings.append(finding)
        if overlap.training_period is None:
            unchecked.setdefault("the fit recorded no period", []).append(name)
        elif overlap.rows_in_training_period is None:
            unchecked.setdefault("they have no time of the same kind", []).append(name)
    for reason, names in unchecked.items():
        findings.append(entries.OVERLAP_UNKNOWN.finding(models=" or ".join(names), reason=reason))
    return findings
