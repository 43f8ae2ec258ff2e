"""Reading LightGBM's text of a model into plain trees, and checking that they are sound.

The text is a header and then a block for each tree, all in lines of the form ``key=value``.
"""

import re
from itertools import chain, pairwise

import numpy as np

from rareodds._learners.trees.plain_trees import Missing, PlainTrees, renumbered, starts_of
from rareodds._support.types import Array, Floats, Ints

#: The lines of the header or of one tree, by their keys.
Fields = dict[str, str]

#: The bit of a split's ``decision_type`` that marks a split on a category.
CATEGORY_FLAG = 1
# The bit that sends missing values left.
_DEFAULT_LEFT_FLAG = 2
# Above those two bits stands a value of `Missing`.
_MISSING_SHIFT = 2

# No sum of leaves below this can overflow.
_MAX_LEAF_VALUE = 1e100
# NumPy would take other spellings too, which LightGBM reads as other numbers.
_INTEGER_CHARACTERS = b"0123456789 -"
_FLOAT_CHARACTERS = _INTEGER_CHARACTERS + b".e+inf"


def parse_header(text: str) -> Fields:
    """Return the fields before the first tree. A key that stands alone has an empty value."""
    header = re.split(r"\n(?:Tree=\d+|end of trees)\n", text, maxsplit=1)[0]
    return _fields(header)


def tree_fields(text: str) -> list[Fields]:
    """Return the fields of each tree."""
    body, end_marker, _ = text.partition("\nend of trees")
    if not end_marker:
        raise ValueError("the trees have no end")
    return [_fields(block) for block in re.split(r"\nTree=\d+\n", body)[1:]]


def count_features(header: Fields) -> int:
    """Return the number of matrix columns that a model reads."""
    return int(header["max_feature_idx"]) + 1


def parse_trees(text: str) -> PlainTrees:
    """Read a LightGBM model. A ValueError says why its trees can't be walked safely."""
    try:
        return _parse(tree_fields(text), count_features(parse_header(text)))
    except (LookupError, OverflowError) as error:
        raise ValueError(f"the trees are incomplete: {error}") from None


def _fields(block: str) -> Fields:
    partitioned = (line.partition("=") for line in block.split("\n"))
    return {key: value for key, _, value in partitioned}


def _parse(trees: list[Fields], width: int) -> PlainTrees:
    """Convert all the trees at once, since there may be thousands of small ones."""
    split_counts = np.array([int(tree["num_leaves"]) - 1 for tree in trees], np.intp)
    if any(tree.get("is_linear", "0") not in ("0", "1") for tree in trees):
        raise ValueError("a tree is neither linear nor plain")

    feature = _numbers(trees, "split_feature", np.intp, split_counts)
    threshold = _numbers(trees, "threshold", float, split_counts)
    flags = _numbers(trees, "decision_type", np.intp, split_counts)
    is_category = (flags & CATEGORY_FLAG) > 0
    missing = flags >> _MISSING_SHIFT
    if ((feature < 0) | (feature >= width)).any():
        raise ValueError(f"a split reads a feature beyond the model's {width}")
    if ((missing < 0) | (missing > Missing.NAN) | np.isnan(threshold)).any():
        raise ValueError("a split is of an unknown kind")
    # Where training had no missing values, NaN goes the way that 0 does.
    default_is_left = (flags & _DEFAULT_LEFT_FLAG) > 0
    nan_goes_left = np.where(missing == Missing.NONE, threshold >= 0, default_is_left)

    leaf_values = _numbers(trees, "leaf_value", float, split_counts + 1)
    if not (np.abs(leaf_values) < _MAX_LEAF_VALUE).all():
        raise ValueError("a leaf's value is out of range")

    tree_of_split = np.repeat(np.arange(len(trees)), split_counts)
    left, right = _children(trees, split_counts, tree_of_split)

    category_sets = _category_sets(trees, tree_of_split[is_category], threshold[is_category])
    word_counts = np.zeros(len(feature), np.intp)
    word_counts[is_category] = [len(words) for words in category_sets]
    return PlainTrees(
        feature=feature,
        threshold=threshold,
        left=left,
        right=right,
        missing=missing,
        missing_goes_left=nan_goes_left & ~is_category,
        is_category=is_category,
        word_start=starts_of(word_counts),
        words=np.array(list(chain.from_iterable(category_sets)), np.uint32),
        value=leaf_values,
        start=starts_of(split_counts),
        linear=any(tree.get("leaf_coeff", "").strip() for tree in trees),
    )


def _numbers(trees: list[Fields], key: str, dtype: type, expected_counts: Ints) -> Array:
    """Return the numbers that all the trees list under one key."""
    lines = [tree[key].strip() for tree in trees]
    counts = [line.count(" ") + 1 if line else 0 for line in lines]
    if counts != expected_counts.tolist():
        raise ValueError(f"a tree has too many or too few values of {key}")
    text = " ".join(line for line in lines if line)
    if not text:
        return np.empty(0, dtype)
    allowed = _FLOAT_CHARACTERS if dtype is float else _INTEGER_CHARACTERS
    other_characters = text.encode().translate(None, delete=allowed)
    if other_characters:
        raise ValueError(f"a value of {key} is no number")
    return np.loadtxt([text], dtype, comments=None, delimiter=" ", ndmin=1)


def _children(trees: list[Fields], split_counts: Ints, tree_of_split: Ints) -> Ints:
    """Return the left and the right children in two rows, numbered across all the trees."""
    within_tree = np.stack(
        [_numbers(trees, key, np.intp, split_counts) for key in ("left_child", "right_child")]
    )
    tree_size = split_counts[tree_of_split]
    exists = (within_tree < tree_size) & (~within_tree <= tree_size)

    splits_before = starts_of(split_counts)[tree_of_split]
    leaves_before = splits_before + tree_of_split
    children = renumbered(within_tree, splits_before, leaves_before)

    # A walk must end, so a child that is a split must come after its parent.
    leads_down = (children < 0) | (children > np.arange(len(tree_of_split)))
    is_repeated = np.diff(np.sort(children, axis=None)) == 0
    if not exists.all() or not leads_down.all() or is_repeated.any():
        raise ValueError("a tree's nodes don't form a tree")
    return children


def _category_sets(trees: list[Fields], tree_of_split: Ints, thresholds: Floats) -> list[list[str]]:
    """Return the words of each split on a category.

    The threshold of such a split is the number of one of its tree's sets.
    """
    sets_by_tree = {tree: _sets_of_tree(trees[tree]) for tree in np.unique(tree_of_split).tolist()}
    category_sets = []
    for tree, set_number in zip(tree_of_split.tolist(), thresholds.tolist(), strict=True):
        if not 0 <= set_number < len(sets_by_tree[tree]):
            raise ValueError("a split names a set of categories that its tree lacks")
        category_sets.append(sets_by_tree[tree][int(set_number)])
    return category_sets


def _sets_of_tree(tree: Fields) -> list[list[str]]:
    """Return the words of each of a tree's sets of categories."""
    bounds = [int(bound) for bound in tree["cat_boundaries"].split()]
    words = tree["cat_threshold"].split()
    covers_all_words = bounds[0] == 0 and bounds[-1] == len(words)
    has_every_set = len(bounds) == int(tree["num_cat"]) + 1
    if not covers_all_words or not has_every_set or bounds != sorted(bounds):
        raise ValueError("a tree's sets of categories are out of order")
    return [words[first:end] for first, end in pairwise(bounds)]
