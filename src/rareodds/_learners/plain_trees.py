"""LightGBM's trees as arrays of nodes, parsed from its text and validated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from rareodds._core.types import Array, Bools, Floats, Ints

#: LightGBM reads anything this near to 0 as 0.
ZERO = 1.0000000180025095e-35
# No sum of such leaves can overflow.
_LARGEST_LEAF = 1e100


# No enum: NumPy looks up attributes on one in Python, and swallows a Ctrl-C that comes meanwhile.
class Missing:
    """Which values a split on numbers sends to its default side. The numbers are LightGBM's."""

    #: None: the feature had no gaps in training, and NaN is read as 0.
    NONE = 0
    ZERO_OR_NAN = 1
    NAN = 2


@dataclass(frozen=True)
class PlainTrees:
    """One entry for each split, tree after tree, and within a tree in the order they were made.

    A row goes left if its value is at most the threshold, or if its code is among the split's
    categories. A child is a later split, or else ``~leaf``.
    """

    feature: Ints
    threshold: Floats
    left: Ints
    right: Ints
    missing: Ints
    #: Whether NaN goes left. At a split on a category, gaps and negative codes go right.
    gaps_left: Bools
    is_category: Bools
    #: A split's categories are the bits of ``words[word_start[split] : word_start[split + 1]]``.
    word_start: Ints
    words: Array
    #: One entry for each leaf.
    value: Floats
    #: Where each tree's splits start, and where the last one's end.
    start: Ints
    #: Whether leaves add a linear model to their value, which these arrays don't hold.
    linear: bool

    def __len__(self) -> int:
        return len(self.start) - 1

    @cached_property
    def roots(self) -> Ints:
        """Each tree's first split, or the one leaf of a tree that has none."""
        first = self.start[:-1]
        return np.where(np.diff(self.start) > 0, first, ~(first + np.arange(len(self))))

    def codes(self, split: int) -> Ints:
        """The categories that go left."""
        bits = self.words[self.word_start[split] : self.word_start[split + 1]].astype("<u4")
        return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little"))

    @classmethod
    def joined(cls, parts: Sequence["PlainTrees"]) -> "PlainTrees":
        """The trees of several models, one after another."""

        def every(name: str) -> Array:
            return np.concatenate([getattr(part, name) for part in parts])

        def starts(name: str) -> Ints:
            return _starts(np.concatenate([np.diff(getattr(part, name)) for part in parts]))

        sizes = [len(part.feature) for part in parts]
        splits, leaves = _starts(sizes)[:-1], _starts([len(part.value) for part in parts])[:-1]
        before = np.repeat(splits, sizes), np.repeat(leaves, sizes)
        plain = ("feature", "threshold", "missing", "gaps_left", "is_category", "words", "value")
        return cls(
            **{name: every(name) for name in plain},
            left=_moved(every("left"), *before),
            right=_moved(every("right"), *before),
            word_start=starts("word_start"),
            start=starts("start"),
            linear=any(part.linear for part in parts),
        )


def parse_header(text: str) -> dict[str, str]:
    """The keys before the first tree. A key that stands alone has an empty value."""
    return _fields(re.split(r"\n(?:Tree=\d+|end of trees)\n", text, maxsplit=1)[0])


def tree_fields(text: str) -> list[dict[str, str]]:
    """The keys of each tree."""
    body, end, _ = text.partition("\nend of trees")
    if not end:
        raise ValueError("the trees have no end")
    return [_fields(block) for block in re.split(r"\nTree=\d+\n", body)[1:]]


def parse_trees(text: str) -> PlainTrees:
    """Read a LightGBM model. A ValueError says why its trees can't be walked safely."""
    try:
        return _parse(tree_fields(text), int(parse_header(text)["max_feature_idx"]) + 1)
    except (LookupError, OverflowError) as error:
        raise ValueError(f"the trees are incomplete: {error}") from None


def _fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _parse(trees: list[dict[str, str]], width: int) -> PlainTrees:
    """All trees are converted at once, since there may be thousands of small ones."""
    splits = np.array([int(tree["num_leaves"]) - 1 for tree in trees], np.intp)

    def numbers(name: str, kind: type, counts: Ints) -> Array:
        lines = [tree[name].strip() for tree in trees]
        if [line.count(" ") + bool(line) for line in lines] != counts.tolist():
            raise ValueError(f"a tree has too many or too few values of {name}")
        if not (text := " ".join(filter(None, lines))):
            return np.empty(0, kind)
        # NumPy would take spellings that LightGBM reads as other numbers.
        if text.encode().translate(None, b"0123456789 -" + b".e+inf" * (kind is float)):
            raise ValueError(f"a value of {name} is no number")
        return np.loadtxt([text], kind, comments=None, delimiter=" ", ndmin=1)

    if not {tree.get("is_linear", "0") for tree in trees} <= {"0", "1"}:
        raise ValueError("a tree is neither linear nor plain")
    feature = numbers("split_feature", np.intp, splits)
    threshold = numbers("threshold", float, splits)
    # Bit 0 marks a split on a category, bit 1 the default side, and the next two the gaps.
    flags = numbers("decision_type", np.intp, splits)
    is_category, missing = flags & 1 > 0, flags >> 2
    if ((feature < 0) | (feature >= width)).any():
        raise ValueError(f"a split reads a feature beyond the model's {width}")
    if ((missing < 0) | (missing > Missing.NAN) | np.isnan(threshold)).any():
        raise ValueError("a split is of an unknown kind")
    if not (np.abs(value := numbers("leaf_value", float, splits + 1)) < _LARGEST_LEAF).all():
        raise ValueError("a leaf's value is out of range")
    start, tree_of = _starts(splits), np.repeat(np.arange(len(trees)), splits)
    children = np.stack([numbers(f"{side}_child", np.intp, splits) for side in ("left", "right")])
    inside = (children < splits[tree_of]) & (~children <= splits[tree_of])
    left, right = children = _moved(children, start[tree_of], start[tree_of] + tree_of)
    # Each child is one only once, and of an earlier split of its own tree.
    later = (children < 0) | (children > np.arange(len(feature)))
    if not (inside & later).all() or not np.diff(np.sort(children, axis=None)).all():
        raise ValueError("a tree's nodes don't form a tree")
    sets = _category_sets(trees, tree_of[is_category], threshold[is_category])
    sizes = np.zeros(len(feature), np.intp)
    sizes[is_category] = [len(words) for words in sets]
    return PlainTrees(
        feature=feature,
        threshold=threshold,
        left=left,
        right=right,
        missing=missing,
        gaps_left=np.where(missing == Missing.NONE, threshold >= 0, flags & 2 > 0) & ~is_category,
        is_category=is_category,
        word_start=_starts(sizes),
        words=np.array(list(chain.from_iterable(sets)), np.uint32),
        value=value,
        start=start,
        linear=any(tree.get("leaf_coeff", "").strip() for tree in trees),
    )


def _category_sets(trees: list[dict[str, str]], tree_of: Ints, numbers: Floats) -> list[list[str]]:
    """The threshold of a split on a category is the number of one of its tree's bit sets."""
    own = {}
    for at in np.unique(tree_of).tolist():
        bounds = list(map(int, trees[at]["cat_boundaries"].split()))
        words = trees[at]["cat_threshold"].split()
        whole = (len(bounds), bounds[0], bounds[-1]) == (
            int(trees[at]["num_cat"]) + 1,
            0,
            len(words),
        )
        if not whole or bounds != sorted(bounds):
            raise ValueError("a tree's sets of categories are out of order")
        own[at] = [words[first:end] for first, end in pairwise(bounds)]
    pairs = list(zip(tree_of.tolist(), numbers.tolist(), strict=True))
    if not all(0 <= number < len(own[at]) for at, number in pairs):
        raise ValueError("a split names a set of categories that its tree lacks")
    return [own[at][int(number)] for at, number in pairs]


def _starts(sizes: Any) -> Ints:
    return np.append(0, np.cumsum(sizes, dtype=np.intp))


def _moved(children: Ints, splits: Ints, leaves: Ints) -> Ints:
    """Renumber children, given how many splits and leaves come before theirs."""
    return np.where(children >= 0, children + splits, children - leaves)
