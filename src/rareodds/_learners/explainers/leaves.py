"""The share of the population that each leaf of some trees holds."""

from typing import Any

import numpy as np

from rareodds._support.types import Floats

# Far less than one of the few thousand rows that weigh the leaves, so it moves no mean.
_EMPTY_LEAF_WEIGHT = 1e-9


def weigh_leaves(reached: Any, leaf_counts: Any, weight: Floats) -> Floats:
    """Return each leaf's share of the rows' weight, tree after tree.

    `reached` is the leaf that each row reaches in each tree, and `leaf_counts` is each tree's
    number of leaves.
    """
    reached_by_tree = np.reshape(reached, (len(weight), -1)).T.astype(np.intp)
    weights_by_tree = [
        np.bincount(leaves, weight, leaf_count)
        for leaves, leaf_count in zip(reached_by_tree, leaf_counts, strict=True)
    ]
    shares = np.concatenate(weights_by_tree) / weight.sum()
    # They are rounded as a model file rounds them, so that loading changes no explanation.
    return np.asarray(shares.astype(np.float32), float)


def never_empty(leaf_weights: Floats) -> Floats:
    """Give every leaf some weight, since a new row may reach one that the population did not."""
    return leaf_weights + _EMPTY_LEAF_WEIGHT
