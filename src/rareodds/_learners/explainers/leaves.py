"""The share of the population that each leaf of some trees holds."""

from typing import Any

import numpy as np

from rareodds._core.types import Floats

# Far less than one of the few thousand rows that weigh the leaves, so it moves no mean.
_EMPTY_LEAF = 1e-9


def weigh_leaves(reached: Any, sizes: Any, weight: Floats) -> Floats:
    """From the leaf that each row reaches in each tree, and each tree's number of leaves."""
    by_tree = np.reshape(reached, (len(weight), -1)).T.astype(np.intp)
    each = [np.bincount(own, weight, size) for own, size in zip(by_tree, sizes, strict=True)]
    # As a model file holds them, so that loading changes no explanation.
    return np.asarray(np.float32(np.concatenate(each) / weight.sum()), float)


def never_empty(leaves: Floats) -> Floats:
    """A new row may reach a branch that none of the population took, which needs shares too."""
    return leaves + _EMPTY_LEAF
