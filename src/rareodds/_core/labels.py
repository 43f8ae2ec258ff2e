"""A target's classes, and which of them is the event."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from rareodds._core import checks
from rareodds._core.label_counts import MAX_CLASSES, LabelCounts, label_key
from rareodds._core.odds import event_column
from rareodds._support.errors import InputError, TooFewRows, display_name, python_value, quoted_list
from rareodds._support.pickling import Picklable
from rareodds._support.types import Array, Bools, Floats

#: The kinds of outcome: an event that happens or not, and a count of events in an exposure.
FamilyName = Literal["binomial", "poisson"]

#: What an error adds to its advice where the labels look like counts.
IF_COUNTS = (
    "If these are counts of events, learn their rate with DownsampledRegressor, and give it each "
    "row's exposure."
)
IF_COUNTS_CLI = (
    "If these are counts of events, use a model of counts: --exposure COL names each row's "
    "exposure, and --exposure 1 or --model poisson gives all rows the same."
)


@dataclass(frozen=True)
class Labels(Picklable):
    """The sorted classes, and the position of the event among them."""

    classes: Array
    index: int

    family: ClassVar[FamilyName] = "binomial"
    #: Whether nothing can be learnt without negatives. Counts may all be above 0.
    needs_negatives: ClassVar[bool] = True

    @property
    def positive(self) -> Any:
        """The event's label."""
        return python_value(self.classes[self.index])

    @property
    def sign(self) -> int:
        """The factor that turns the second class's logit into the event's, and back."""
        return 1 if self.index else -1

    def as_pair(self) -> "Labels":
        """Where the event is one label of many, pool the others as "not" that label."""
        if len(self.classes) == 2:
            return self
        names = sorted([str(self.positive), f"not {self.positive}"])
        return Labels(np.array(names, object), names.index(str(self.positive)))

    def of(self, flagged: Bools) -> Array:
        """Turn flags back into labels."""
        return self.classes[np.where(flagged, self.index, 1 - self.index)]

    def is_event(self, key: Any) -> bool:
        """Whether the label that has this `label_key` is the event."""
        return bool(key == label_key(self.positive))

    def events_in(self, y: Any) -> Bools:
        """Which of these labels are the event, in any spelling."""
        values, counts = count_labels(y)
        event_spellings = counts.spellings.get(label_key(self.positive), ())
        return _rows_spelled(values, event_spellings)

    def probabilities(self, p: Any, rows: int, argument: str = "p") -> Floats:
        """Check the event's probabilities, given alone or in columns that follow the classes."""
        array = event_column(checks.probabilities(p, argument), self.index)
        checks.one_per_row(array, rows, display_name(p, argument))
        return array


@dataclass(frozen=True)
class CountLabels(Labels):
    """The two classes into which counts fall: a count of 0, and a count above 0."""

    family: ClassVar[FamilyName] = "poisson"
    needs_negatives: ClassVar[bool] = False

    @property
    def positive(self) -> None:
        """No one label is the event."""
        return None

    def is_event(self, key: Any) -> bool:
        return isinstance(key, int | float) and key > 0


#: Whatever the counts are, their labels are these.
COUNT_LABELS = CountLabels(np.array([0, 1]), 1)


def read_labels(y: Any, pos_label: Any = None, *, sampled: bool = False) -> tuple[Bools, Labels]:
    """Mark the rows of the event. With `pos_label`, every other label is a negative.

    Without it the event is 1 or True for 0/1, -1/1 and boolean labels, and else the rarer
    label. In rows that were `sampled`, rarity says nothing, so the event must be named.
    """
    values, counts = count_labels(y)
    labels = labels_as_spelled(counts, values.dtype, display_name(y, "y"), pos_label, sampled)
    event_spellings = counts.spellings[label_key(labels.positive)]
    return _rows_spelled(values, event_spellings), labels


def count_labels(y: Any) -> tuple[Array, LabelCounts]:
    """The labels as a flat array, and their counts. Rows with no label are refused."""
    name = display_name(y, "y")
    values = checks.as_array(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"{name} has the shape {values.shape}.", "Pass one label per row.")
    counts = LabelCounts()
    for value, rows in distinct_values(values):
        counts.add(value, rows)
        if len(counts.spellings) > MAX_CLASSES:
            raise _too_many_values(values, name)
    if counts.unlabelled:
        first = next(row for row, value in enumerate(values) if label_key(value) is None)
        raise empty_labels(name, counts.unlabelled, first)
    return values, counts


def labels_as_spelled(
    counts: LabelCounts, dtype: Any, name: str, pos_label: Any, sampled: bool
) -> Labels:
    """The labels of a typed column. The classes keep its type, and are sorted as scikit-learn's."""
    try:
        keys = sorted(counts.spellings, key=counts.usual_spelling)
    except TypeError:
        mixed = quoted_list(map(counts.usual_spelling, counts.spellings))
        raise InputError(
            f"{name} mixes types of label: {mixed}.", "Convert them all to one type."
        ) from None
    classes = np.array([counts.usual_spelling(key) for key in keys], dtype)
    return choose_event(classes, counts, name, pos_label, sampled)


def choose_event(
    classes: Array,
    counts: LabelCounts,
    name: str,
    pos_label: Any,
    sampled: bool,
    flag: str = "--positive",
) -> Labels:
    """Find the event among the sorted classes. `flag` is how the command line names it."""
    keys = [label_key(label) for label in classes]
    if len(classes) < 2:
        raise _too_few_classes(keys, counts, name)
    if pos_label is not None:
        if label_key(pos_label) in keys:
            return Labels(classes, keys.index(label_key(pos_label)))
        raise InputError(
            f"{name} never has the value {python_value(pos_label)!r}.",
            f"Name one of its values as the event: {quoted_list(classes, 10)}.",
            cli=f"Name one of its values in {flag}: {quoted_list(classes, 10)}.",
        )
    if len(classes) > 2 and _has_fractions(classes):
        raise _looks_like_scores(classes, name)
    if set(keys) in ({0, 1}, {-1, 1}):
        return Labels(classes, keys.index(1))

    last = len(classes) - 1
    rarer = last if counts.rows_with(keys[last]) <= counts.rows_with(keys[0]) else 0
    if len(classes) > 2:
        reason = f"has {len(classes):,} values ({quoted_list(classes, 3)})"
    elif sampled:
        reason = f"has the values {quoted_list(classes)}, and in a sample either may be the rarer"
    else:
        return Labels(classes, rarer)
    example = python_value(classes[rarer])
    advice = f"Name it, such as pos_label={example!r}."
    cli_advice = f"Name it, such as {flag} {example}."
    if look_like_counts(keys):
        advice, cli_advice = f"{advice} {IF_COUNTS}", f"{cli_advice} {IF_COUNTS_CLI}"
    raise InputError(f"{name} {reason}, so the event is unclear.", advice, cli=cli_advice)


def look_like_counts(keys: Collection[Any]) -> bool:
    """Whether labels with these `label_key`s are over two whole numbers, none of them below 0."""
    return len(keys) > 2 and all(isinstance(key, int) and key >= 0 for key in keys)


def _too_few_classes(keys: list[Any], counts: LabelCounts, name: str) -> InputError:
    """Describe a target that has one class, or no rows at all."""
    spellings = [spelling for key in keys for spelling in counts.spellings[key]]
    contents = f"one class only ({quoted_list(spellings)})" if keys else "no rows"
    if len(spellings) > 1:
        contents += ", since letter case, spaces and quotes don't tell labels apart"
    return TooFewRows(f"{name} has {contents}.", "Use rows that hold both outcomes.")


def empty_labels(name: str, count: int, first: int) -> InputError:
    """Describe rows that have no label. `first` is the position of the first one."""
    labels = "label" if count == 1 else "labels"
    return InputError(
        f"{name} has {count:,} {labels} empty, NaN, NA or ?, the first in row "
        f"{checks.row_number(first)}.",
        "Label those rows, or remove them first. If that text names a class, rename the class.",
        cli="Label those rows, or leave them out with --skip-unlabelled.",
    )


def distinct_values(values: Array) -> Iterable[tuple[Any, int]]:
    """Each different value, with its number of rows."""
    if values.dtype.kind == "O":
        return Counter(values.tolist()).items()
    if len(values):
        # Two labels are the usual case, and a few passes are much faster than a sort.
        is_first = values == values[0]
        second = values[is_first.argmin()]
        first_rows = int(np.count_nonzero(is_first))
        second_rows = int(np.count_nonzero(values == second))
        if not is_first.all() and first_rows + second_rows == len(values):
            return [(values[0], first_rows), (second, second_rows)]
    return zip(*np.unique(values, return_counts=True), strict=True)


def _rows_spelled(values: Array, spellings: Iterable[Any]) -> Bools:
    """Mark the rows that hold any of these spellings."""
    marked = np.zeros(len(values), bool)
    for spelling in spellings:
        marked |= values == spelling
    return marked


def _has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((values != np.floor(values)).any())


def _looks_like_scores(values: Array, name: str) -> InputError:
    return InputError(
        f"{name} holds fractions ({quoted_list(values[:4], 3)}), so it looks like scores.",
        "Pass the labels there.",
        cli="Name the labels in --target. If these are rates, name the count there, and give its "
        "--exposure.",
    )


def _too_many_values(values: Array, name: str) -> InputError:
    if _has_fractions(values):
        return _looks_like_scores(values, name)
    return too_many_classes(name)


def too_many_classes(name: str) -> InputError:
    """Describe a column that has too many values to be a target."""
    return InputError(
        f"{name} has over {MAX_CLASSES:,} values, so it is no label.",
        "Use the column that says whether the event happened.",
        cli="Name the column that says whether the event happened in --target.",
    )


def refuse_other_class(labels: Labels, event: Any) -> None:
    """Refuse to judge a model with its negative class named as the event."""
    if event is None:
        return
    other_class = labels.classes[1 - labels.index]
    if label_key(event) == label_key(other_class):
        raise InputError(
            f"The model's event is {labels.positive!r}, and {event!r} is its other class.",
            "Name the event only where the table spells it otherwise.",
        )
