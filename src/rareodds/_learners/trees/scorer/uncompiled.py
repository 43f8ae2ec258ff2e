"""The trees' sums in NumPy alone, for jobs too small to repay the start of Numba or LightGBM."""

import numpy as np

from rareodds._learners.trees.plain_trees import WORD_BITS, ZERO, Missing, PlainTrees
from rareodds._support.types import Bools, Floats, Ints


def walk(rows: Floats, trees: PlainTrees, model_ends: Ints) -> Floats:
    """Return each model's sum for each row. `model_ends` says where each model's trees end.

    All rows go down all trees at once, one depth at a time.
    """
    # There is an entry for each pair of a row and a tree: the node that the row has reached.
    node = np.tile(trees.roots, len(rows))
    moving = np.flatnonzero(node >= 0)
    while len(moving):
        split = node[moving]
        values = rows[moving // len(trees), trees.feature[split]]
        child = np.where(_goes_left(trees, split, values), trees.left[split], trees.right[split])
        node[moving] = child
        moving = moving[child >= 0]
    leaf_values = trees.value[~node].reshape(len(rows), len(trees))
    by_model = np.split(leaf_values, model_ends[:-1], axis=1)
    # Unlike `sum`, `cumsum` adds in order, as LightGBM does.
    return np.array([values.cumsum(axis=1)[:, -1] for values in by_model])


def _goes_left(trees: PlainTrees, split: Ints, values: Floats) -> Bools:
    """Return whether each of these splits sends its value to the left."""
    is_zero = np.abs(values) <= ZERO
    zero_is_missing = trees.missing[split] == Missing.ZERO_OR_NAN
    is_missing = np.isnan(values) | (is_zero & zero_is_missing)
    within_threshold = np.where(is_zero, 0, values) <= trees.threshold[split]
    goes_left = np.where(is_missing, trees.missing_goes_left[split], within_threshold)

    on_category = trees.is_category[split]
    if on_category.any():
        first_word = trees.word_start[split]
        bit_count = WORD_BITS * (trees.word_start[split + 1] - first_word)
        # LightGBM drops a code's fraction, so -0.5 is 0.
        has_bit = np.flatnonzero(on_category & (values > -1) & (values < bit_count))
        code = values[has_bit].astype(np.intp)
        word = trees.words[first_word[has_bit] + code // WORD_BITS]
        goes_left[on_category] = False
        goes_left[has_bit] = ((word >> (code % WORD_BITS)) & 1) > 0
    return goes_left
