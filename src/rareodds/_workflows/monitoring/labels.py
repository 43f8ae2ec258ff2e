"""The labels of rows in use, of which some have not arrived."""

from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.errors import InputError, listed, plain
from rareodds._core.labels import Labels, label_key, refuse_other_class
from rareodds._core.types import Ints
from rareodds._features.columns import Column, level_text

#: What is known of a row.
NEGATIVE, EVENT, PENDING = 0, 1, 2


class LateLabels:
    """Reads labels as the model's own. A word such as "open" must not pass for a negative."""

    def __init__(self, labels: Labels, event: Any, name: str) -> None:
        refuse_other_class(labels, event)
        self._labels, self._name = labels, name
        self._event = label_key(labels.positive if event is None else plain(event))
        other = plain(labels.classes[1 - labels.index])
        # This is how `Labels.as_pair` names the rest of many labels.
        self._pooled = other == f"not {labels.positive}"
        # An event that is spelled otherwise comes with a negative that is too: the first one met.
        self._negative = label_key(other) if self._event == label_key(labels.positive) else None

    def read(self, values: Any) -> Ints:
        """What is known of each row of a series or an array."""
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            distinct = np.unique(values)
            codes, names = np.searchsorted(distinct, values), list(map(level_text, distinct))
        else:
            codes, names = Column(self._name, values).levels()
        present = np.bincount(codes + 1, minlength=len(names) + 1)[1:] > 0
        known = [self._state(n) if met else PENDING for n, met in zip(names, present, strict=True)]
        states = np.array([*known, PENDING])[codes]
        if (odd := states < 0).any():
            raise self._unknown(names[codes[odd.argmax()]], checks.row_number(odd.argmax()))
        return np.asarray(states)

    def _state(self, text: str) -> int:
        if (key := label_key(text)) is None:
            return PENDING
        if key == self._event:
            return EVENT
        self._negative = key if self._negative is None else self._negative
        return NEGATIVE if self._pooled or key == self._negative else -1

    def _unknown(self, text: str, row: int) -> InputError:
        classes = listed(self._labels.classes)
        empty = "Leave a label empty until it is known. If the event is spelled otherwise here,"
        return InputError(
            f"{self._name} has {text!r} in row {row}, and the model's labels are {classes}.",
            f"{empty} name it in pos_label.",
            cli=f"{empty} name it in --positive.",
        )


def needs_labels(*, keep_rate: Any, pos_label: Any, until: Any = None) -> None:
    """Refuse what means nothing for rows that come with no labels at all."""
    if keep_rate is not None:
        raise InputError(
            "A keep rate is that of the negatives, and with no labels they can't be told.",
            "Pass y. If every row had the same chance, pass its inverse as sample_weight.",
            cli="Add --target COL. If every row had the same chance, give its inverse in --weight.",
        )
    if pos_label is not None or until is not None:
        raise InputError(
            "There are no labels to read in that way.", "Pass y.", cli="Add --target COL."
        )
