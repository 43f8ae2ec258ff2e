"""LightGBM's trees as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rareodds._support.types import Array, Bools, Floats, Ints

#: LightGBM reads anything this near to 0 as 0.
ZERO = 1.0000000180025095e-35
#: A set of categories is stored as words of this many bits, with one bit for each category.
WORD_BITS = 32


# No enum: NumPy looks up attributes on one in Python, and swallows a Ctrl-C that comes meanwhile.
class Missing:
    """Which values a split on numbers sends to its default side. The numbers are LightGBM's."""

    #: None do: the feature had no missing values in training, and NaN is read as 0.
    NONE = 0
    ZERO_OR_NAN = 1
    NAN = 2


@dataclass(frozen=True)
class PlainTrees:
    """Some trees, as arrays with an entry for each split.

    The splits come tree after tree, and within a tree in the order in which they were made. A row
    goes left if its value is at most the threshold, or if its code is among the split's categories.
    """

    #: The matrix column that the split reads.
    feature: Ints
    threshold: Floats
    #: A child is the position of a later split, or else ``~position`` of a leaf.
    left: Ints
    right: Ints
    #: One of the values of `Missing`.
    missing: Ints
    #: Whether NaN goes left. At a split on a category, NaN and negative codes go right.
    missing_goes_left: Bools
    is_category: Bools
    #: A split's categories are the bits of ``words[word_start[split] : word_start[split + 1]]``.
    word_start: Ints
    words: Array
    #: The value of each leaf. A tree has one leaf more than it has splits.
    value: Floats
    #: Where each tree's splits start, and then where the last tree's end.
    start: Ints
    #: Whether leaves add a linear model to their value, which these arrays don't hold.
    linear: bool

    def __len__(self) -> int:
        return len(self.start) - 1

    @property
    def first_leaves(self) -> Ints:
        """The position of each tree's first leaf."""
        return self.start[:-1] + np.arange(len(self))

    @property
    def leaf_counts(self) -> Ints:
        """The number of leaves of each tree."""
        return np.diff(self.start) + 1

    @cached_property
    def roots(self) -> Ints:
        """Each tree's first split, or the one leaf of a tree that has no split."""
        return np.where(self.leaf_counts > 1, self.start[:-1], ~self.first_leaves)

    def codes(self, split: int) -> Ints:
        """Return the codes of the categories that a split sends left."""
        words = self.words[self.word_start[split] : self.word_start[split + 1]].astype("<u4")
        return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))

    @classmethod
    def joined(cls, models: Sequence["PlainTrees"]) -> "PlainTrees":
        """Return the trees of several models, one after another."""

        def concatenated(field: str) -> Array:
            return np.concatenate([getattr(model, field) for model in models])

        def joined_starts(field: str) -> Ints:
            return starts_of(np.concatenate([np.diff(getattr(model, field)) for model in models]))

        split_counts = [len(model.feature) for model in models]
        leaf_counts = [len(model.value) for model in models]
        splits_before = np.repeat(starts_of(split_counts)[:-1], split_counts)
        leaves_before = np.repeat(starts_of(leaf_counts)[:-1], split_counts)
        return cls(
            feature=concatenated("feature"),
            threshold=concatenated("threshold"),
            left=renumbered(concatenated("left"), splits_before, leaves_before),
            right=renumbered(concatenated("right"), splits_before, leaves_before),
            missing=concatenated("missing"),
            missing_goes_left=concatenated("missing_goes_left"),
            is_category=concatenated("is_category"),
            word_start=joined_starts("word_start"),
            words=concatenated("words"),
            value=concatenated("value"),
            start=joined_starts("start"),
            linear=any(model.linear for model in models),
        )


def starts_of(sizes: Any) -> Ints:
    """Return where each of some consecutive runs starts, and then where the last one ends."""
    return np.append(0, np.cumsum(sizes, dtype=np.intp))


def renumbered(children: Ints, splits_before: Ints, leaves_before: Ints) -> Ints:
    """Renumber children, given how many splits and leaves are put before theirs."""
    return np.where(children >= 0, children + splits_before, children - leaves_before)
