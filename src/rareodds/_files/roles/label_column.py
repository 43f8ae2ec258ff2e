"""A file's column of labels, which are matched whatever their spaces, quotes and letter case."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.label_counts import MAX_CLASSES, LabelCounts, label_key, unquoted
from rareodds._core.labels import (
    IF_COUNTS_CLI,
    Labels,
    choose_event,
    empty_labels,
    look_like_counts,
    too_many_classes,
)
from rareodds._files.cells.dictionaries import decoded
from rareodds._files.options import Roles
from rareodds._files.table import Batch, Table
from rareodds._support.errors import InputError
from rareodds._support.types import Ints

# A stray label's row is named only where there are two other classes. Looking for the first row
# of every class would slow down a column of many.
_CLASSES_WITH_FIRST_ROW = 4
# Among counts of rare events, each number is rarer than the last by at least this factor. Numbers
# that only name classes, such as digits, seldom fall like that.
_LEAST_FALL_OF_COUNTS = 3

#: The class index of a row with no label.
UNLABELLED = -1


@dataclass(frozen=True)
class LabelColumn:
    """The classes of a column, and how many rows each has."""

    name: str
    labels: Labels
    #: For each label, in the form that `label_key` gives, its index among the classes.
    index_by_key: dict[Any, int]
    counts: Ints
    unlabelled: int

    @property
    def positives(self) -> int:
        """The number of events."""
        return int(self.counts[self.labels.index])

    @property
    def negatives(self) -> int:
        """The number of rows in all other classes."""
        return int(self.counts.sum()) - self.positives

    @property
    def holds_counts_of_rare_events(self) -> bool:
        """Whether the labels are 0, 1, 2 and so on, of which each is far rarer than the last."""
        keys = list(self.index_by_key)
        if not look_like_counts(keys) or keys[:3] != [0, 1, 2]:
            return False
        zeros, ones, twos = self.counts[:3]
        return bool(zeros >= _LEAST_FALL_OF_COUNTS * ones and ones >= _LEAST_FALL_OF_COUNTS * twos)

    def class_indices_in(self, batch: Batch) -> Ints:
        """Return each row's index among the classes, or UNLABELLED."""
        cells = batch.raw[self.name].chunk(0)
        if pa.types.is_integer(cells.type) and len(self.index_by_key) == 2 and not cells.null_count:
            # This is the usual case, and one comparison is far quicker than a look-up.
            first_label = next(iter(self.index_by_key))
            first_index, second_index = self.index_by_key.values()
            is_first = cells.to_numpy() == first_label
            return np.where(is_first, np.int8(first_index), np.int8(second_index))
        encoded = pc.dictionary_encode(decoded(cells), null_encoding="encode")
        index_by_spelling = [
            self.index_by_key.get(label_key(spelling), UNLABELLED)
            for spelling in encoded.dictionary.to_pylist()
        ]
        return np.asarray(np.array(index_by_spelling, np.int16)[encoded.indices.to_numpy()])

    def numbered_like(self, training: "LabelColumn") -> "LabelColumn":
        """Give a test file's labels the training file's classes. New classes are negatives."""
        event_index = training.labels.index
        some_negative_index = 1 if event_index == 0 else 0
        index_by_key = {}
        for key, index_here in self.index_by_key.items():
            index_in_training = training.index_by_key.get(key, some_negative_index)
            # The two files may spell their events differently.
            if index_here == self.labels.index:
                index_by_key[key] = event_index
            elif index_in_training == event_index:
                index_by_key[key] = some_negative_index
            else:
                index_by_key[key] = index_in_training
        counts = np.bincount(list(index_by_key.values()), self.counts, len(training.counts))
        return replace(
            training,
            name=self.name,
            index_by_key=index_by_key,
            counts=counts.astype(np.intp),
            unlabelled=self.unlabelled,
        )


def read_label_column(
    table: Table, batches: Iterable[Batch], name: str, roles: Roles, event_flag: str
) -> LabelColumn:
    """Count the classes in these batches, and find the event. Messages advise `event_flag`."""
    label_counts, first_row_by_key = _count_labels(batches, name)
    # With a gap, a pending row may lack its label. Which rows are pending is not known yet.
    if label_counts.unlabelled and not roles.skip_unlabelled and roles.gap is None:
        raise empty_labels(f"Column {name!r}", label_counts.unlabelled, first_row_by_key[None])

    # A file's labels have no type of their own. They are numbers unless one of them is text.
    if any(isinstance(key, str) for key in label_counts.spellings):
        keys = sorted(label_counts.spellings, key=str)
        classes = [unquoted(str(label_counts.usual_spelling(key))) for key in keys]
    else:
        keys = classes = sorted(label_counts.spellings)
    counts = np.array([label_counts.rows_with(key) for key in keys], np.intp)

    subject = f"Column {name!r} of {table.display_name}"
    has_one_stray_label = len(keys) == 3 and np.count_nonzero(counts == 1) == 1
    if roles.positive is None and has_one_stray_label:
        stray = int(counts.argmin())
        place = table.reader.place(first_row_by_key[keys[stray]])
        advice = (
            "Mend that label, or remove the row if it holds totals. With --positive, which names "
            "the event, all other labels count as negatives."
        )
        raise InputError(
            f"{subject} has two labels, but {place} has {classes[stray]!r}.",
            f"{advice} {IF_COUNTS_CLI}" if look_like_counts(keys) else advice,
        )

    is_extract = roles.keep_rate is not None or roles.prevalence is not None
    labels = choose_event(
        np.array(classes), label_counts, subject, roles.positive, is_extract, event_flag
    )
    index_by_key = {key: index for index, key in enumerate(keys)}
    return LabelColumn(name, labels, index_by_key, counts, label_counts.unlabelled)


def _count_labels(batches: Iterable[Batch], name: str) -> tuple[LabelCounts, dict[Any, int]]:
    """Count each label. Also return the first row of the first few, and of an empty one."""
    label_counts = LabelCounts()
    first_row_by_key: dict[Any, int] = {}
    for batch in batches:
        cells = decoded(batch.raw[name].chunk(0))
        spellings, counts = pc.value_counts(cells).flatten()
        for spelling, count in zip(spellings.to_pylist(), counts.to_pylist(), strict=True):
            key = label_key(spelling)
            row_may_be_named = key is None or len(label_counts.spellings) < _CLASSES_WITH_FIRST_ROW
            if key not in first_row_by_key and row_may_be_named:
                has_label = pc.is_in(cells, pa.array([spelling], cells.type))
                first_row_by_key[key] = batch.start + pc.index(has_label, True).as_py()
            label_counts.add(spelling, count)
        if len(label_counts.spellings) > MAX_CLASSES:
            raise too_many_classes(f"Column {name!r}")
    return label_counts, first_row_by_key
