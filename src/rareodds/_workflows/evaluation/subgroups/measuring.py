"""Measuring the subgroups of any number of columns, for either kind of outcome."""

from collections.abc import Sequence

import numpy as np

from rareodds._core.rows import Rows
from rareodds._support.types import Bools, Floats, Ints
from rareodds._workflows.evaluation.segments import Segments
from rareodds._workflows.evaluation.subgroups.counts import count_subgroups
from rareodds._workflows.evaluation.subgroups.labels import label_subgroups
from rareodds._workflows.evaluation.subgroups.result import Subgroups

# What a column is called that came without a name.
UNNAMED_COLUMN = "segment"


def measure_subgroups(
    rows: Rows, p: Floats, flagged: Bools | None, by: Sequence[Segments]
) -> Subgroups:
    """Measure probabilities and their alerts, or else rates, for which `flagged` is None."""
    if not by:
        return {}
    has_weight = rows.times_exposure(rows.population_weight()) > 0
    columns = {segments.column or UNNAMED_COLUMN: _members(segments, has_weight) for segments in by}
    count = sum(map(len, columns.values()))
    if flagged is None:
        return {name: count_subgroups(rows, p, parts, count) for name, parts in columns.items()}
    return {
        name: label_subgroups(rows, p, flagged, parts, count) for name, parts in columns.items()
    }


def _members(segments: Segments, has_weight: Bools) -> dict[str, Ints]:
    """Return the positions of each subgroup's rows. A user's own "(missing)" joins ours."""
    names = np.array(segments.names, object)
    members = {
        name: np.flatnonzero((names == name)[segments.codes] & has_weight)
        for name in segments.names
    }
    return {name: index for name, index in members.items() if len(index)}
