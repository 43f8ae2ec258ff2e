"""A file's label column, whatever its spaces, quotes and letter case."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.errors import InputError, listed
from rareodds._core.labels import Labels, choose_event, empty_labels, label_key, unquoted
from rareodds._core.types import Ints
from rareodds._files.options import Roles
from rareodds._files.table import Table

_MOST_CLASSES = 10_000
# The row of a stray label is only told where there are two others, and empty ones.
_TOLD_CLASSES = 4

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


def survey(table: Table, name: str, roles: Roles, sampled: bool, flag: str) -> LabelColumn:
    """Count the classes in one pass, and find the event, which `flag` names."""
    spellings: dict[Any, Counter[Any]] = {}
    first_row: dict[Any, int] = {}
    for batch in table.batches([], [name]):
        cells = _plain(batch.raw.column(0).chunk(0))
        counted = pc.value_counts(cells)
        for value, count in zip(*(each.to_pylist() for each in counted.flatten()), strict=True):
            key = label_key(value)
            if key not in spellings and (key is None or len(spellings) < _TOLD_CLASSES):
                marked = pc.is_in(cells, pa.array([value], cells.type))
                first_row[key] = batch.start + pc.index(marked, True).as_py()
            spellings.setdefault(key, Counter())[value] += count
        if len(spellings) > _MOST_CLASSES:
            raise InputError(
                f"Column {name!r} has over {_MOST_CLASSES:,} values, so it is no label.",
                "Name the column that says whether the event happened in --target.",
            )
    unlabelled = spellings.pop(None, Counter()).total()
    if unlabelled and not roles.skip_unlabelled:
        raise empty_labels(f"Column {name!r}", unlabelled, first_row[None])
    textual = any(isinstance(key, str) for key in spellings)
    keys = sorted(spellings, key=str) if textual else sorted(spellings)
    shown = (
        [unquoted(str(spellings[key].most_common(1)[0][0])) for key in keys] if textual else keys
    )
    counts = np.array([spellings[key].total() for key in keys], np.intp)
    wanted = dict(zip(keys, shown, strict=True)).get(label_key(roles.positive))
    where = f"Column {name!r} of {table.label}"
    if roles.positive is not None and wanted is None and len(keys) > 1:
        raise InputError(
            f"{where} never has the value {roles.positive!r}.",
            f"Name one of its values in {flag}: {listed(shown, 10)}.",
        )
    if roles.positive is None and len(keys) == 3 and sorted(counts)[0] == 1 < sorted(counts)[1]:
        odd = int(counts.argmin())
        raise InputError(
            f"{where} has two labels, but {table.source.place(first_row[keys[odd]])} has "
            f"{shown[odd]!r}.",
            "Mend that label, or remove the row if it holds totals. With --positive, which names "
            "the event, all other labels count as negatives.",
        )
    last_is_rarer = len(keys) > 1 and counts[-1] <= counts[0]
    labels = choose_event(np.array(shown), last_is_rarer, where, wanted, sampled)
    return LabelColumn(name, labels, {key: at for at, key in enumerate(keys)}, counts, unlabelled)


def same_classes(column: LabelColumn, other: LabelColumn) -> LabelColumn:
    """Number a second file's labels like the first's. Its own further classes are negatives."""
    negative = 0 if column.labels.index else 1
    # The files may spell their events differently.
    keys = {key: column.keys.get(key, negative) for key in other.keys}
    keys = {key: negative if at == column.labels.index else at for key, at in keys.items()}
    keys[list(other.keys)[other.labels.index]] = column.labels.index
    counts = np.bincount(list(keys.values()), other.counts, len(column.counts)).astype(np.intp)
    return replace(column, keys=keys, counts=counts, unlabelled=other.unlabelled)
