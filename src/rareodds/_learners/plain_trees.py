"""LightGBM's trees as arrays of nodes, parsed from its text and validated."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from rareodds._core.types import Array, Bools, Floats, Ints

#: LightGBM reads anything this near to 0 as 0.
ZERO = 1.0000000180025095e-35


class Missing(IntEnum):
    """Which values a split on numbers sends to its default side. The numbers are LightGBM's."""

    #: None: the feature had no gaps in training, and NaN is read as 0.
    NONE = 0
    ZERO_OR_NAN = 1
    NAN = 2


@dataclass(frozen=True)
class Tree:
    """One entry for each split, in the order in which they were made. The root is the first.

    A row goes left if its value is at most the threshold, or if its code is among the split's
    categories. A child is a later split, or else ``~leaf``.
    """

    feature: Ints
    threshold: Floats
    left: Ints
    right: Ints
    missing: Ints
    default_left: Bools
    #: For each split on a category, the codes that go left. Gaps and negative codes go right.
    categories: dict[int, Ints]
    #: One entry for each leaf.
    value: Floats
    #: Whether its leaves add a linear model to their value, which these arrays don't hold.
    linear: bool

    @property
    def root(self) -> int:
        """The first split, or the one leaf of a tree that has none."""
        return 0 if len(self.feature) else ~0

    def sends_gaps_left(self, node: int) -> bool:
        """Where a split on numbers sends NaN."""
        if self.missing[node] == Missing.NONE:
            return bool(self.threshold[node] >= 0)
        return bool(self.default_left[node])


def parse_trees(text: str) -> list[Tree]:
    """Read a LightGBM model. A ValueError says why its trees can't be walked safely."""
    body, end, _ = text.partition("\nend of trees")
    header, *blocks = re.split(r"(?m)^Tree=\d+$", body)
    if not end:
        raise ValueError("the trees have no end")
    try:
        width = int(_fields(header)["max_feature_idx"]) + 1
        return [_validated(_parse(_fields(block)), width) for block in blocks]
    except (LookupError, OverflowError) as error:
        raise ValueError(f"the trees are incomplete: {error}") from None


def _fields(block: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in block.splitlines() if "=" in line)


def _parse(fields: dict[str, str]) -> Tree:
    leaves = int(fields["num_leaves"])

    def numbers(name: str, kind: type, count: int | None = None) -> Array:
        values: Array = np.array(fields[name].split(), kind)
        if count is not None and len(values) != count:
            raise ValueError(f"a tree of {leaves} leaves has {len(values)} values of {name}")
        return values

    # Bit 0 marks a split on a category, bit 1 the default side, and the next two the gaps.
    flags = numbers("decision_type", np.intp, leaves - 1)
    threshold = numbers("threshold", float, leaves - 1)
    categories = {}
    if len(on_categories := np.flatnonzero(flags & 1)):
        bounds = numbers("cat_boundaries", np.intp, int(fields["num_cat"]) + 1)
        words = numbers("cat_threshold", np.uint32, bounds[-1])
        if bounds[0] != 0 or (np.diff(bounds) < 0).any():
            raise ValueError("a tree's sets of categories are out of order")
        for node in on_categories.tolist():
            categories[node] = _codes(threshold[node], bounds, words)
    return Tree(
        feature=numbers("split_feature", np.intp, leaves - 1),
        threshold=threshold,
        left=numbers("left_child", np.intp, leaves - 1),
        right=numbers("right_child", np.intp, leaves - 1),
        missing=flags >> 2,
        default_left=flags & 2 > 0,
        categories=categories,
        value=numbers("leaf_value", float, leaves),
        linear=bool(fields.get("leaf_coeff", "").strip()),
    )


def _codes(number: float, bounds: Ints, words: Array) -> Ints:
    """The threshold of a split on a category is the number of a bit set."""
    if not 0 <= number < len(bounds) - 1:
        raise ValueError("a split names a set of categories that its tree lacks")
    bits = words[bounds[int(number)] : bounds[int(number) + 1]].astype("<u4")
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little"))


def _validated(tree: Tree, width: int) -> Tree:
    if not (splits := len(tree.feature)):
        return tree
    if tree.feature.min() < 0 or tree.feature.max() >= width:
        raise ValueError(f"a split reads a feature beyond the model's {width}")
    if tree.missing.min() < 0 or tree.missing.max() > Missing.NAN:
        raise ValueError("a split is of an unknown kind")
    children = np.stack([tree.left, tree.right])
    # Every leaf and every split but the root is a child once, and only of an earlier split.
    once = np.array_equal(np.sort(children, axis=None), np.r_[~splits:0, 1:splits])
    if not once or ((children >= 0) & (children <= np.arange(splits))).any():
        raise ValueError("a tree's nodes don't form a tree")
    return tree
