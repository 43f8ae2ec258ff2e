"""Recognising a file that `rareodds predict` wrote, so that it can be judged as it was flagged.

A model of counts must not learn from such columns either.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pyarrow as pa

from rareodds._core.thresholds.text import threshold_text
from rareodds._export.outputs import EXPECTED, RATE
from rareodds._files.table import Table
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.threshold import JUDGED_AS_FLAGGED, NOT_JUDGED_AS_FLAGGED
from rareodds._support.types import Floats

#: The baseline's column, by the model's family. With a row's contributions, it adds up to the row's
#: logit or to the log of its rate.
BASELINE_COLUMNS = {"binomial": "base_log_odds", "poisson": "base_log_rate"}
REASON_PREFIX = "reason_"
CONTRIBUTION_PREFIX = "contribution_"

_FOLLOWS_RATE = re.compile(
    rf"{EXPECTED}|{REASON_PREFIX}\d+|{BASELINE_COLUMNS['poisson']}|{CONTRIBUTION_PREFIX}.*"
)


def columns_of_rates(names: Sequence[str]) -> list[str]:
    """Return the column "rate", and those after it that `predict` would have written with it."""
    if RATE not in names:
        return []
    return [RATE, *takewhile(_FOLLOWS_RATE.fullmatch, names[names.index(RATE) + 1 :])]


def find_flag_column(table: Table, score_columns: Sequence[str]) -> str | None:
    """Return the column "flagged", if there is one and the scores are the column "probability"."""
    scores_are_predictions = set(table.find_all(score_columns)) == {table.look_up("probability")}
    return table.look_up("flagged") if scores_are_predictions else None


def holds_own_probabilities(table: Table, column: str) -> bool:
    """Tell whether `predict` wrote a column, which a join may have renamed since.

    `predict` leaves its flags beside it, as "flagged_new" beside "probability_new" or "new".
    """
    names = table.names
    if "probability" in column and column.replace("probability", "flagged") in names:
        return True
    return f"flagged_{column}" in names or f"{column}_flagged" in names


def threshold_behind_flags(p: Floats, flags: pa.ChunkedArray) -> tuple[float | None, Finding]:
    """Return a threshold that flags the same rows, or else None, and a finding that says which.

    There is no such threshold if each row had its own, as it has under a column of costs.
    """
    flag_values = flags.to_numpy()
    flagged = flag_values == 1
    all_are_0_or_1 = (flagged | (flag_values == 0)).all()
    cutoff = float(p[flagged].min(initial=1.0))
    if all_are_0_or_1 and np.array_equal(flagged, p >= cutoff):
        text = threshold_text(cutoff, (float(p[~flagged].max(initial=0.0)), cutoff))
        return cutoff, JUDGED_AS_FLAGGED.finding(threshold=text)
    return None, NOT_JUDGED_AS_FLAGGED.finding()
