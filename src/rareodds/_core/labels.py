"""Which label is the event."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.errors import InputError, called, listed, plain
from rareodds._core.odds import event_column
from rareodds._core.types import Array, Bools, Floats

# "None" and "-" may well be the name of a class, so fewer marks count as empty than among numbers.
EMPTY_LABELS = ("", "na", "n/a", "nan", "null", "?", "#n/a", "<na>")


@dataclass(frozen=True)
class Labels:
    """The sorted classes, and the position of the event among them."""

    classes: Array
    index: int

    @property
    def positive(self) -> Any:
        """The event's label."""
        return plain(self.classes[self.index])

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

    def probabilities(self, p: Any, rows: int, argument: str = "p") -> Floats:
        """Check the event's probabilities, given alone or in columns that follow the classes."""
        array = event_column(checks.probabilities(p, argument), self.index)
        checks.one_per_row(array, rows, called(p, argument))
        return array


def read_labels(y: Any, pos_label: Any = None, *, sampled: bool = False) -> tuple[Bools, Labels]:
    """Mark the rows of the event. With `pos_label`, every other label is a negative.

    Without it the event is 1 or True for 0/1, -1/1 and boolean labels, and else the rarer
    label. In rows that were `sampled`, rarity says nothing, so the event must be named.
    """
    name = called(y, "y")
    values = label_array(y)
    classes = _distinct(values, name)
    last = int(np.count_nonzero(values == classes[-1])) if len(classes) else 0
    labels = choose_event(classes, 2 * last <= len(values), name, pos_label, sampled)
    return np.asarray(values == classes[labels.index]), labels


def choose_event(
    classes: Array, last_is_rarer: bool, name: str, pos_label: Any, sampled: bool
) -> Labels:
    """Find the event among the sorted classes."""
    if len(classes) < 2:
        found = f"one class only ({listed(classes)})" if len(classes) else "no rows"
        raise InputError(f"{name} has {found}.", "Use rows that hold both outcomes.")
    if pos_label is not None:
        for index, label in enumerate(classes):
            if label == pos_label:
                return Labels(classes, index)
        raise InputError(
            f"{name} never has the value {plain(pos_label)!r}.",
            f"Name one of its values as the event: {listed(classes, 10)}.",
        )
    if len(classes) > 2 and classes.dtype.kind == "f" and (classes % 1).any():
        raise InputError(
            f"{name} holds fractions ({listed(classes, 3)}), so it looks like scores.",
            "Pass the labels there.",
            cli="Name the labels in --target.",
        )
    if len(classes) > 2:
        reason = f"has {len(classes):,} values ({listed(classes, 3)})"
    elif (classes[0], classes[1]) in ((0, 1), (-1, 1), ("0", "1"), ("-1", "1")):
        return Labels(classes, 1)
    elif sampled:
        reason = f"has the values {listed(classes)}, and in a sample either may be the rarer"
    else:
        return Labels(classes, int(last_is_rarer))
    example = plain(classes[-1 if last_is_rarer else 0])
    raise InputError(
        f"{name} {reason}, so the event is unclear.",
        f"Name it, such as pos_label={example!r}.",
        cli=f"Name it, such as --positive {example}.",
    )


def label_array(y: Any) -> Array:
    """Convert labels to a flat array, and refuse empty ones."""
    name = called(y, "y")
    # NumPy would turn the NaN in a list of strings into the label "nan".
    mixed = isinstance(y, list | tuple) and len(set(map(type, y))) > 1
    values = checks.as_array(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"{name} has the shape {values.shape}.", "Pass one label per row.")
    missing = checks.is_missing(np.array(y, object) if mixed else values)
    if missing.any():
        raise empty_labels(name, int(missing.sum()), int(missing.argmax()))
    return values


def empty_labels(name: str, count: int, first: int) -> InputError:
    """Describe rows that have no label."""
    return InputError(
        f"{name} has {count:,} label{'s' * (count > 1)} empty, NaN, NA or ?, the first in row "
        f"{first + 1}.",
        "Label those rows, or remove them first.",
        cli="Label those rows, or leave them out with --skip-unlabelled.",
    )


def _distinct(values: Array, name: str) -> Array:
    if values.dtype.kind in "biuf" and len(values):
        # Two passes are much faster than a sort, and two labels are the usual case.
        low, high = values.min(), values.max()
        if low != high and ((values == low) | (values == high)).all():
            return np.array([low, high], values.dtype)
    if values.dtype.kind != "O":
        return np.unique(values)
    try:
        return np.array(sorted(set(values)), object)
    except TypeError:
        raise InputError(
            f"{name} mixes types of label: {listed(set(values))}.", "Convert them all to one type."
        ) from None


def unquoted(text: str) -> str:
    """A cell without spaces or single quotes around it."""
    text = text.strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == "'" else text


def label_key(value: Any) -> Any:
    """What makes two cells the same label. None for an empty one."""
    if not isinstance(value, str):
        if value is None or value != value:
            return None
        return value if isinstance(value, int) else label_key(str(value))
    text = unquoted(value).casefold()
    if re.fullmatch(r"[-+]?[0-9]+([.,]0*)?", text):
        return int(re.split("[.,]", text)[0])
    if re.fullmatch(r"[-+]?[0-9]*\.[0-9]+", text):
        return float(text)
    return None if text in EMPTY_LABELS else {"true": True, "false": False}.get(text, text)


def refuse_other_class(labels: Labels, event: Any) -> None:
    """Refuse to judge a model of these labels on the one whose probability it doesn't give."""
    if event is not None and label_key(event) == label_key(plain(labels.classes[1 - labels.index])):
        raise InputError(
            f"The model's event is {labels.positive!r}, and {event!r} is its other class.",
            "Name the event only where the table spells it otherwise.",
        )
