"""Shapley values of trees, in compiled loops. Importing this module starts Numba.

The game is TreeSHAP's: a split on a feature that has not joined sends a row down both sides, in the
shares that the population takes them. On the way to a leaf of value `v`, let `q` be 1 if the row
passes all of a feature's splits, and `r` the product of their shares. Feature `i` then gets

    v · (qᵢ - rᵢ) · ∫₀¹ ∏ⱼ fⱼ(t) / fᵢ(t) dt,   where   fⱼ(t) = rⱼ + (qⱼ - rⱼ)·t.

That is Owen's (1972) multilinear extension. The integrand is a polynomial, so Gauss-Legendre
quadrature gives it exactly. The products are passed down the tree and their sums over the leaves
back up, and each branch is credited with the change that it makes in ``(q - r) / f``.

A split reads a matrix column, and `feature_of` gives the feature that each of those belongs to.
"""

import numpy as np

from rareodds._learners.trees.scorer.kernels import compiled, goes_right
from rareodds._support.types import Array, Floats, Ints


@compiled
def path_sizes(splits: Array, roots: Ints, feature_of: Ints) -> tuple[int, Ints]:
    """Return the greatest depth of any leaf, and each tree's most distinct features on a path."""
    # For each split, the splits and the distinct features from the root down to it, with its own.
    path_length, path_features = np.zeros(len(splits), np.intp), np.zeros(len(splits), np.intp)
    parent, tree_of = np.full(len(splits), -1), np.zeros(len(splits), np.intp)
    most_features = np.ones(len(roots), np.intp)
    for tree in range(len(roots)):
        if roots[tree] >= 0:
            tree_of[roots[tree]] = tree
    for split in range(len(splits)):
        # Look for a split above it on the same feature. With none, the feature is new to the path.
        above = parent[split]
        while above >= 0 and feature_of[splits[above].feature] != feature_of[splits[split].feature]:
            above = parent[above]
        path_length[split] += 1
        path_features[split] += above < 0
        most_features[tree_of[split]] = max(most_features[tree_of[split]], path_features[split])
        for child in splits[split].children:
            if child >= 0:
                parent[child], tree_of[child] = split, tree_of[split]
                path_length[child], path_features[child] = path_length[split], path_features[split]
    return path_length.max() if len(splits) else 0, most_features


@compiled
def branch_shares(splits: Array, leaf_weights: Floats) -> Floats:
    """Return, for each split, the shares of its weight that go left and right."""
    sides = np.empty((len(splits), 2))
    # A child comes after its parent, so going backwards weighs the children first.
    for split in range(len(splits) - 1, -1, -1):
        for side in range(2):
            child = splits[split].children[side]
            sides[split, side] = (
                leaf_weights[~child] if child < 0 else sides[child, 0] + sides[child, 1]
            )
    for split in range(len(splits)):
        sides[split] /= sides[split, 0] + sides[split, 1]
    return sides


@compiled
def _go_down(
    products: Floats, depth: int, passes: Floats, earlier_depth: int, r: Floats, points: Floats
) -> None:
    """Work out the products at `depth` from those above, by replacing one feature's factor.

    The factor that is replaced is the one that the feature has had since `earlier_depth`.
    """
    q, q_earlier = passes[depth], passes[earlier_depth]
    for point in range(len(points)):
        t = points[point]
        f_if_failed = r[depth] * (1 - t)
        f_earlier = r[earlier_depth] * (1 - t) + t
        if_passes = (f_if_failed + t) / f_earlier
        if_fails_here = f_if_failed / f_earlier
        if_failed_earlier = r[depth] / r[earlier_depth]
        source, target = products[depth - 1, point], products[depth, point]
        for row in range(len(q)):
            ratio = if_passes if q[row] else if_fails_here if q_earlier[row] else if_failed_earlier
            target[row] = source[row] * ratio


@compiled
def _go_up(
    sums: Floats,
    depth: int,
    passes: Floats,
    earlier_depth: int,
    r: Floats,
    quadrature: Floats,
    credit: Floats,
) -> None:
    """Credit a branch's feature, and add the branch's sums to those of the split above it."""
    q, q_earlier = passes[depth], passes[earlier_depth]
    for point in range(quadrature.shape[1]):
        t, weight = quadrature[0, point], quadrature[1, point]
        # The feature's (q - r) / f before this branch, for a row that had passed so far.
        earlier = (1 - r[earlier_depth]) / (r[earlier_depth] * (1 - t) + t)
        if_passes = weight * ((1 - r[depth]) / (r[depth] * (1 - t) + t) - earlier)
        if_fails_here = weight * (-1 / (1 - t) - earlier)
        branch_sums, parent_sums = sums[depth, point], sums[depth - 1, point]
        for row in range(len(q)):
            change = if_passes if q[row] else if_fails_here if q_earlier[row] else 0.0
            credit[row] += change * branch_sums[row]
            parent_sums[row] += branch_sums[row]


@compiled
def add_shapley_values(
    columns: Floats,
    splits: Array,
    words: Array,
    leaf_values: Floats,
    roots: Ints,
    shares: Floats,
    feature_of: Ints,
    max_depth: int,
    point_counts: Ints,
    quadratures: Floats,
    result: Floats,
) -> None:
    """Add some rows' Shapley values to `result`, by going through each tree depth first.

    `columns` is matrix columns by rows, and `result` is features by rows. ``quadratures[n]`` holds
    the n points and weights of a quadrature, and `point_counts` each tree's n.
    """
    rows, depths = columns.shape[1], max_depth + 1
    # Each of these has an entry for each depth of the path that is being followed.
    products = np.ones((depths, quadratures.shape[2], rows))
    sums = np.zeros((depths, quadratures.shape[2], rows))
    passes, went_right, r = np.ones((depths, rows)), np.zeros((depths, rows)), np.ones(depths)
    path, sides_visited = np.zeros(depths, np.intp), np.zeros(depths, np.intp)
    earlier_depths = np.zeros(depths, np.intp)
    # For each feature, the greatest depth that one of its splits on the path leads to, or else 0.
    latest_depth = np.zeros(len(result), np.intp)
    for tree in range(len(roots)):
        point_count = point_counts[tree]
        quadrature = quadratures[point_count, :, :point_count].copy()
        depth, path[0], sides_visited[0] = 0, roots[tree], 0
        while depth > 0 or (path[0] >= 0 and sides_visited[0] < 2):
            node, side = path[depth], sides_visited[depth]
            if node < 0 or side == 2:
                # This is a leaf, or a split with both sides visited, so go back up.
                if node < 0:
                    for point in range(point_count):
                        for row in range(rows):
                            product = products[depth, point, row]
                            sums[depth, point, row] = leaf_values[~node] * product
                feature = feature_of[splits[path[depth - 1]].feature]
                _go_up(sums, depth, passes, earlier_depths[depth], r, quadrature, result[feature])
                latest_depth[feature] = earlier_depths[depth]
                depth -= 1
                continue
            split = splits[node]
            if side == 0:
                sums[depth, :point_count] = 0.0
                for row in range(rows):
                    went_right[depth, row] = goes_right(split, columns[split.feature, row], words)
            sides_visited[depth] += 1
            feature = feature_of[split.feature]
            depth += 1
            earlier = earlier_depths[depth] = latest_depth[feature]
            latest_depth[feature] = depth
            path[depth], sides_visited[depth] = split.children[side], 0
            r[depth] = r[earlier] * shares[node, side]
            for row in range(rows):
                passes[depth, row] = passes[earlier, row] * (went_right[depth - 1, row] == side)
            _go_down(products, depth, passes, earlier, r, quadrature[0])
