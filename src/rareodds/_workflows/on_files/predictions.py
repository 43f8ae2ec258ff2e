"""Judging a file that `predict` wrote, whose scores are corrected and whose rows are flagged."""

from collections.abc import Sequence

import pyarrow as pa

from rareodds._core.results import Finding
from rareodds._core.types import Floats
from rareodds._files.table import Table


def flag_column(table: Table, scores: Sequence[str]) -> str | None:
    """The column of flags, if the scores are those that `predict` writes beside it."""
    own = set(table.find_all(scores)) == {table.look_up("probability")}
    return table.look_up("flagged") if own else None


def threshold_of(p: Floats, flags: pa.ChunkedArray) -> tuple[float, Finding]:
    """A threshold that flags the same rows, or else 0.5, and a finding that says which."""
    values = flags.to_numpy()
    flagged = values == 1
    lowest = float(p[flagged].min(initial=1.0))
    if ((values == 0) == ~flagged).all() and (flagged == (p >= lowest)).all():
        message = (
            f"The rows are judged as the column 'flagged' has them, at {lowest:.4g} and above."
        )
    else:
        lowest = 0.5
        message = "No one threshold gives the column 'flagged', so the rows are judged at 0.5."
    remedy = "For another threshold, give --threshold or a rule."
    return lowest, Finding("threshold_judged", "info", message, remedy)
