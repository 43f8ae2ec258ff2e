"""The trees' sums in NumPy alone, for jobs too small to repay the start of Numba or LightGBM."""

import numpy as np

from rareodds._core.types import Bools, Floats, Ints
from rareodds._learners.plain_trees import ZERO, Missing, PlainTrees


def walk(rows: Floats, trees: PlainTrees, ends: Ints) -> Floats:
    """Each model's sum for each row. All rows go down all trees at once, level by level."""
    at = np.tile(trees.roots, len(rows))
    active = np.flatnonzero(at >= 0)
    while len(active):
        split = at[active]
        left = _goes_left(trees, split, rows[active // len(trees), trees.feature[split]])
        at[active] = child = np.where(left, trees.left[split], trees.right[split])
        active = active[child >= 0]
    leaves = trees.value[~at].reshape(len(rows), len(trees))
    # Unlike `sum`, `cumsum` adds in order.
    return np.array([own.cumsum(axis=1)[:, -1] for own in np.split(leaves, ends[:-1], axis=1)])


def _goes_left(trees: PlainTrees, split: Ints, x: Floats) -> Bools:
    zero = np.abs(x) <= ZERO
    gap = np.isnan(x) | (zero & (trees.missing[split] == Missing.ZERO_OR_NAN))
    left = np.where(gap, trees.gaps_left[split], np.where(zero, 0, x) <= trees.threshold[split])
    if (category := trees.is_category[split]).any():
        first, end = trees.word_start[split], trees.word_start[split + 1]
        # LightGBM cuts a code's fraction off, so -0.5 is 0.
        listed = np.flatnonzero(category & (x > -1) & (x < 32 * (end - first)))
        code = x[listed].astype(np.intp)
        left[category] = False
        left[listed] = trees.words[first[listed] + code // 32] >> code % 32 & 1 > 0
    return left
