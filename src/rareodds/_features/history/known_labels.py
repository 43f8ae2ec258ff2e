"""Reading a history's labels, of which any number may be unknown, and all may be of one class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.label_counts import MAX_CLASSES, LabelCounts, label_key
from rareodds._core.labels import distinct_values, too_many_classes
from rareodds._support.errors import InputError, quoted_list
from rareodds._support.types import Array

UNKNOWN = -1
# The rarer label is the event only if it has at most this share of the rows. Nearer to a half,
# tomorrow's rows could make it the commoner one, and turn every column around.
_MOST_SHARE_OF_EVENT = 0.25
# So many events without one negative come from joining a list of events to the table.
_LEAST_EVENTS_ALONE = 20


def read_known_labels(
    labels_by_part: Sequence[Any], row_counts: Sequence[int], pos_label: Any
) -> Array | None:
    """Return 1 for an event, 0 for a negative and else `UNKNOWN`. None if no part has labels."""
    if all(y is None for y in labels_by_part):
        return None
    arrays = [None if y is None else _flat(y) for y in labels_by_part]
    counts = LabelCounts()
    for values in arrays:
        if values is not None:
            for value, rows in distinct_values(values[~checks.is_missing(values)]):
                counts.add(value, rows)
                if len(counts.spellings) > MAX_CLASSES:
                    raise too_many_classes("y")
    event = event_key(counts, pos_label)

    marks = []
    for values, rows in zip(arrays, row_counts, strict=True):
        part_marks = np.full(rows, UNKNOWN, np.int8)
        if values is not None:
            labelled = np.flatnonzero(~checks.is_missing(values))
            known = values[labelled]
            for key, spellings in counts.spellings.items():
                for spelling in spellings:
                    part_marks[labelled[known == spelling]] = key == event
        marks.append(part_marks)
    return np.concatenate(marks)


def event_key(counts: LabelCounts, pos_label: Any) -> Any:
    """Return the event's `label_key`. A few days' rows may hold no event at all."""
    key = _find_event(counts, pos_label)
    if set(counts.spellings) == {key} and counts.rows_with(key) >= _LEAST_EVENTS_ALONE:
        raise InputError(
            "Only events have a label. An empty label is unknown, so every event rate would be 1.",
            "Give the other rows the label of a negative, such as 0.",
        )
    return key


def _find_event(counts: LabelCounts, pos_label: Any) -> Any:
    keys = set(counts.spellings)
    spellings = quoted_list(map(counts.usual_spelling, counts.spellings), 10)
    if pos_label is not None:
        if len(keys) > 1 and label_key(pos_label) not in keys:
            raise InputError(
                f"The labels never have the value {pos_label!r}.",
                f"Name one of their values as the event: {spellings}.",
            )
        return label_key(pos_label)
    if keys <= {0, 1} or keys <= {-1, 1}:
        return 1
    if len(keys) == 2:
        rarer = min(keys, key=counts.rows_with)
        if counts.rows_with(rarer) <= _MOST_SHARE_OF_EVENT * sum(map(counts.rows_with, keys)):
            return rarer
    raise InputError(
        f"The labels have the values {spellings}, so the event is unclear.",
        "Name it in History's pos_label.",
        cli="Name it with --positive.",
    )


def _flat(y: Any) -> Array:
    values = checks.as_array(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    checks.one_per_row(values, len(values), "y")
    return values
