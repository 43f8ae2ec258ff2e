"""A file's label column, whatever its spaces, quotes and letter case."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.errors import InputError
from rareodds._core.labels import Labels, choose_event, empty_labels, label_key, unquoted
from rareodds._core.types import Ints
from rareodds._files.table import Table

_MOST_CLASSES = 10_000

#: The code of a row with no label.
UNLABELLED = -1


def _plain(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


@dataclass(frozen=True)
class LabelColumn:
    """The classes of a column, and how many rows each has."""

    name: str
    labels: Labels
    keys: dict[Any, int]
    counts: Ints
    unlabelled: int

    @property
    def positives(self) -> int:
        """The rows of the event."""
        return int(self.counts[self.labels.index])

    @property
    def negatives(self) -> int:
        """The rows of all other classes."""
        return int(self.counts.sum()) - self.positives

    def codes(self, cells: pa.Array) -> Ints:
        """Each row's position among the classes."""
        if pa.types.is_integer(cells.type) and len(self.keys) == 2 and not cells.null_count:
            (first, low), (_, high) = self.keys.items()
            return np.where(cells.to_numpy() == first, np.int8(low), np.int8(high))
        coded = pc.dictionary_encode(_plain(cells), null_encoding="encode")
        known = [self.keys.get(label_key(v), UNLABELLED) for v in coded.dictionary.to_pylist()]
        return np.asarray(np.array(known, np.int16)[coded.indices.to_numpy()])


def survey(table: Table, name: str, positive: str | None, sampled: bool, skip: bool) -> LabelColumn:
    """Count the classes in one pass, and find the event."""
    spellings: dict[Any, Counter[Any]] = {}
    first_empty = 0
    for batch in table.batches([], [name]):
        cells = _plain(batch.raw.column(0).chunk(0))
        had_empty = None in spellings
        for each in pc.value_counts(cells).to_pylist():
            spellings.setdefault(label_key(each["values"]), Counter())[each["values"]] += each[
                "counts"
            ]
        if None in spellings and not had_empty:
            first_empty = batch.start + [label_key(v) for v in cells.to_pylist()].index(None)
        if len(spellings) > _MOST_CLASSES:
            raise InputError(
                f"Column {name!r} has over {_MOST_CLASSES:,} values, so it is no label.",
                "Name the column that says whether the event happened in --target.",
            )
    unlabelled = spellings.pop(None, Counter()).total()
    if unlabelled and not skip:
        raise empty_labels(f"Column {name!r}", unlabelled, first_empty)
    textual = any(isinstance(key, str) for key in spellings)
    keys = sorted(spellings, key=str) if textual else sorted(spellings)
    shown = (
        [unquoted(str(spellings[key].most_common(1)[0][0])) for key in keys] if textual else keys
    )
    counts = np.array([spellings[key].total() for key in keys], np.intp)
    wanted = (
        None
        if positive is None
        else dict(zip(keys, shown, strict=True)).get(label_key(positive), positive)
    )
    last_is_rarer = len(keys) > 1 and counts[-1] <= counts[0]
    labels = choose_event(
        np.array(shown), last_is_rarer, f"Column {name!r} of {table.label}", wanted, sampled
    )
    return LabelColumn(name, labels, {key: at for at, key in enumerate(keys)}, counts, unlabelled)


def same_classes(column: LabelColumn, other: LabelColumn) -> LabelColumn:
    """Number a second file's labels like the first's. Its own further classes are negatives."""
    negative = 0 if column.labels.index else 1
    keys = {key: column.keys.get(key, negative) for key in other.keys}
    counts = np.bincount(list(keys.values()), other.counts, len(column.counts)).astype(np.intp)
    return replace(column, keys=keys, counts=counts, unlabelled=other.unlabelled)
