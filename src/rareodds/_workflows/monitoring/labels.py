"""Reading the labels or the counts of new rows, some of which may be pending."""

from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.families.counts import read_counts, with_counts
from rareodds._core.label_counts import label_key
from rareodds._core.labels import Labels, refuse_other_class
from rareodds._core.rows import Rows
from rareodds._features.columns import Column, category_text
from rareodds._models.recalled_roles import refuse_other_event
from rareodds._support.errors import InputError, python_value, quoted_list
from rareodds._support.types import Floats, Ints

# A row's label is in one of three states. They are also positions in `PeriodTotals.sums`. A count
# of 0 is a negative, and any other is an event.
NEGATIVE = 0
EVENT = 1
PENDING = 2
# Marks a label that is neither of the model's, until the error is raised.
_UNKNOWN = -1


class LateLabels:
    """Reads labels that may be pending, and refuses any that the model doesn't have.

    A word such as "open" must not pass for a negative.
    """

    def __init__(self, labels: Labels, event: Any, name: str) -> None:
        """`event` is the event's label here, if the user gave one. `name` is for messages."""
        refuse_other_class(labels, event)
        self._labels = labels
        self._name = name
        self._event_key = label_key(labels.positive if event is None else python_value(event))

        negative_label = python_value(labels.classes[1 - labels.index])
        # A model of one label among many has this name for all the others (`Labels.as_pair`).
        self._any_other_is_negative = negative_label == f"not {labels.positive}"
        # If the event is spelled otherwise than in training, so is the negative. The first other
        # label that comes is then taken for it.
        spelled_as_in_training = self._event_key == label_key(labels.positive)
        self._negative_key = label_key(negative_label) if spelled_as_in_training else None

    def read(self, values: Any) -> Ints:
        """Give the state of each label in a series or an array."""
        # A code is a position in `texts`, or -1 for a missing value.
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            distinct = np.unique(values)
            codes = np.searchsorted(distinct, values)
            texts = [category_text(value) for value in distinct]
        else:
            codes, texts = Column(self._name, values).categories()
        # A categorical column may list labels that no row has.
        occurs = np.bincount(codes + 1, minlength=len(texts) + 1)[1:] > 0
        # The extra last entry is what the code -1 picks, so a missing label is pending.
        state_by_code = np.full(len(texts) + 1, PENDING)
        for code in np.flatnonzero(occurs).tolist():
            state_by_code[code] = self._state_of(texts[code])

        states = state_by_code[codes]
        is_unknown = states == _UNKNOWN
        if is_unknown.any():
            first = is_unknown.argmax()
            raise self._unknown_label_error(texts[codes[first]], checks.row_number(first))
        return np.asarray(states)

    def can_read(self, values: Any) -> bool:
        """Tell whether each value is one of the model's labels, or pending."""
        try:
            self.read(values)
        except InputError:
            return False
        return True

    def are_complete(self, values: Any) -> bool:
        """Tell whether the values hold both of the model's labels, and nothing else."""
        return self.can_read(values) and np.unique(self.read(values)).tolist() == [NEGATIVE, EVENT]

    def have_both_classes(self, values: Any) -> bool:
        """Tell whether the values hold both of the model's labels, and else only pending ones."""
        return self.can_read(values) and {NEGATIVE, EVENT} <= set(np.unique(self.read(values)))

    def _state_of(self, text: str) -> int:
        key = label_key(text)
        if key is None:
            return PENDING
        if key == self._event_key:
            return EVENT
        if self._negative_key is None:
            self._negative_key = key
        if self._any_other_is_negative or key == self._negative_key:
            return NEGATIVE
        return _UNKNOWN

    def _unknown_label_error(self, text: str, row: int) -> InputError:
        classes = quoted_list(self._labels.classes)
        advice = "Leave a label empty until it is known. If the event is spelled otherwise here,"
        return InputError(
            f"{self._name} has {text!r} in row {row}, but the model's labels are {classes}.",
            f"{advice} name it in pos_label.",
            cli=f"{advice} name it in --positive.",
        )


class LateCounts:
    """Reads counts that may be pending. It answers the same questions as `LateLabels`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def counts(self, values: Any) -> Floats:
        """Check the counts in a series or an array, and give NaN for each pending one."""
        numbers = checks.numbers(values, self._name)
        is_pending = np.isnan(numbers)
        counts = read_counts(np.where(is_pending, 0.0, numbers), self._name)
        return np.where(is_pending, np.nan, counts)

    def read(self, values: Any) -> Ints:
        """Give the state of each count."""
        return states_of_counts(self.counts(values))

    def can_read(self, values: Any) -> bool:
        """Say yes, since one bad count is a mistake that `read` must name."""
        return True

    def are_complete(self, values: Any) -> bool:
        """Tell whether the values hold an event, and none is pending."""
        states = self.read(values)
        return EVENT in states and PENDING not in states

    def have_both_classes(self, values: Any) -> bool:
        """Tell whether the values hold an event. Counts need no zeros."""
        return EVENT in self.read(values)


def target_reader(labels: Labels, event: Any, name: str) -> LateLabels | LateCounts:
    """Return the reader of a model's kind of outcome. The arguments are those of `LateLabels`."""
    refuse_other_event(labels, event)
    return LateCounts(name) if labels.family == "poisson" else LateLabels(labels, event, name)


def states_of_counts(counts: Floats) -> Ints:
    """Give the state of each checked count, which is NaN if it is pending."""
    return np.where(np.isnan(counts), PENDING, np.where(counts > 0, EVENT, NEGATIVE))


def with_late_counts(rows: Rows, counts: Floats, exposure: Any) -> Rows:
    """Give the rows their exposures, and their counts with 0 in place of each pending one."""
    return with_counts(rows, np.nan_to_num(counts), exposure)


def needs_labels(*, keep_rate: Any, **about_labels: Any) -> None:
    """Refuse the arguments that mean nothing for rows without labels, if any was given."""
    if keep_rate is not None:
        raise InputError(
            "A keep rate applies to the negatives, and with no labels they can't be told from the "
            "events.",
            "Pass y. If every row had the same chance, pass its inverse as sample_weight.",
            cli="Add --target COL. If every row had the same chance, give its inverse in --weight.",
        )
    if any(value is not None for value in about_labels.values()):
        raise InputError(
            "You said how to read the labels, but there are no labels.",
            "Pass y.",
            cli="Add --target COL.",
        )
