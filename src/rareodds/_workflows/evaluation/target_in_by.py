"""Refusing to divide rows by their outcome, which would make any model look wrong in each part."""

from collections.abc import Collection

import numpy as np

from rareodds._core.rows import Rows
from rareodds._support.errors import InputError
from rareodds._support.types import Array

# With fewer events or negatives than this, an innocent column may match the outcome by chance.
_LEAST_ROWS_OF_EACH_CLASS = 10


def refuse_target_by_name(by: Collection[str], target: str | None) -> None:
    """Refuse a command's --by that names the target, before any row is read."""
    if target in by:
        raise _error(f"Column {target!r} is the target")


def refuse_target_by_values(name: str | None, values: Array, rows: Rows) -> None:
    """Refuse a column that holds these rows' outcomes, under any name and in any spelling."""
    if min(rows.positives, len(rows) - rows.positives) < _LEAST_ROWS_OF_EACH_CLASS:
        return
    if rows.count is not None:
        is_outcome = values.dtype.kind in "biuf" and np.array_equal(values, rows.count)
    else:
        of_events = np.unique(values[rows.y].astype(str))
        is_outcome = len(of_events) == 1 and _is_one_other_value(values[~rows.y], of_events[0])
    if is_outcome:
        called = "The column in by" if name is None else f"Column {name!r}"
        raise _error(f"{called} holds the same outcomes as the target")


def _is_one_other_value(values: Array, text: str) -> bool:
    texts = np.unique(values.astype(str))
    return len(texts) == 1 and texts[0] != text


def _error(cause: str) -> InputError:
    return InputError(
        f"{cause}, so it can't divide the rows into subgroups. All the rows of a subgroup would "
        "have the same outcome, and any model would look wrong there.",
        "Divide them by a column that is known before the outcome, such as a region.",
    )
