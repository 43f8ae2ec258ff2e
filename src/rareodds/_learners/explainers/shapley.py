"""Shapley values of trees, in compiled loops. Importing this module starts Numba.

The game is TreeSHAP's: a split on a column that has not joined sends a row down both sides, in the
shares that the population takes them. On the way to a leaf of value `v`, let `q` be 1 if the row
passes all of a column's splits, and `r` the product of their shares. Column `i` then gets

    v · (qᵢ - rᵢ) · ∫₀¹ ∏ⱼ fⱼ(t) / fᵢ(t) dt,   where   fⱼ(t) = rⱼ + (qⱼ - rⱼ)·t.

That is Owen's (1972) multilinear extension. The integrand is a polynomial, so Gauss-Legendre
quadrature gives it exactly. The products are passed down the tree and their sums over the leaves
back up, and each branch is credited with the change that it makes in ``(q - r) / f``.
"""

import numpy as np

from rareodds._core.types import Array, Floats, Ints
from rareodds._learners.scorer.kernels import compiled, goes_right


@compiled
def shapes(nodes: Array, roots: Ints, owner: Ints) -> tuple[int, Ints]:
    """The greatest depth of any tree, and for each the most different columns on a path."""
    depth, parent = np.zeros(len(nodes), np.intp), np.full(len(nodes), -1)
    different, tree_of = np.zeros(len(nodes), np.intp), np.zeros(len(nodes), np.intp)
    most = np.ones(len(roots), np.intp)
    for tree in range(len(roots)):
        if roots[tree] >= 0:
            tree_of[roots[tree]] = tree
    for split in range(len(nodes)):
        above = parent[split]
        while above >= 0 and owner[nodes[above].feature] != owner[nodes[split].feature]:
            above = parent[above]
        depth[split] += 1
        different[split] += above < 0
        most[tree_of[split]] = max(most[tree_of[split]], different[split])
        for child in nodes[split].children:
            if child >= 0:
                parent[child], tree_of[child] = split, tree_of[split]
                depth[child], different[child] = depth[split], different[split]
    return depth.max() if len(nodes) else 0, most


@compiled
def branch_shares(nodes: Array, leaf_weight: Floats) -> Floats:
    """For each split, the shares of its weight that go left and right."""
    sides = np.empty((len(nodes), 2))
    for split in range(len(nodes) - 1, -1, -1):
        for side in range(2):
            child = nodes[split].children[side]
            sides[split, side] = (
                leaf_weight[~child] if child < 0 else sides[child, 0] + sides[child, 1]
            )
    for split in range(len(nodes)):
        sides[split] /= sides[split, 0] + sides[split, 1]
    return sides


@compiled
def _down(
    products: Floats, level: int, passes: Floats, before: int, r: Floats, points: Floats
) -> None:
    """Replace a column's factor in the products that the level above holds."""
    q, q_before = passes[level], passes[before]
    for k in range(len(points)):
        t = points[k]
        missed = r[level] * (1 - t)
        old = r[before] * (1 - t) + t
        still, no_longer, never = (missed + t) / old, missed / old, r[level] / r[before]
        source, target = products[level - 1, k], products[level, k]
        for row in range(len(q)):
            factor = still if q[row] else no_longer if q_before[row] else never
            target[row] = source[row] * factor


@compiled
def _up(
    sums: Floats, level: int, passes: Floats, before: int, r: Floats, rule: Floats, credit: Floats
) -> None:
    """Credit a branch's column, and add the branch's sums to those of the level above."""
    q, q_before = passes[level], passes[before]
    for k in range(rule.shape[1]):
        t, weight = rule[0, k], rule[1, k]
        old = (1 - r[before]) / (r[before] * (1 - t) + t)
        still = weight * ((1 - r[level]) / (r[level] * (1 - t) + t) - old)
        no_longer = weight * (-1 / (1 - t) - old)
        own, above = sums[level, k], sums[level - 1, k]
        for row in range(len(q)):
            change = still if q[row] else no_longer if q_before[row] else 0.0
            credit[row] += change * own[row]
            above[row] += own[row]


@compiled
def shapley_values(
    x: Floats,
    nodes: Array,
    words: Array,
    value: Floats,
    roots: Ints,
    shares: Floats,
    owner: Ints,
    depth: int,
    points: Ints,
    rules: Floats,
    result: Floats,
) -> None:
    """Add to `result`, columns by rows, the values of the rows in `x`, matrix columns by rows.

    `rules[n]` holds the n points and weights of a quadrature, and `points` each tree's n.
    """
    rows, levels = x.shape[1], depth + 1
    # Each of these has an entry for each level of the path that is being followed.
    products = np.ones((levels, rules.shape[2], rows))
    sums = np.zeros((levels, rules.shape[2], rows))
    passes, right, r = np.ones((levels, rows)), np.zeros((levels, rows)), np.ones(levels)
    at, sides_done = np.zeros(levels, np.intp), np.zeros(levels, np.intp)
    before = np.zeros(levels, np.intp)
    # For each column, the deepest level that one of its splits leads to. Level 0 stands for none.
    latest = np.zeros(len(result), np.intp)
    for tree in range(len(roots)):
        count = points[tree]
        rule = rules[count, :, :count].copy()
        level, at[0], sides_done[0] = 0, roots[tree], 0
        while level > 0 or (at[0] >= 0 and sides_done[0] < 2):
            split, side = at[level], sides_done[level]
            if split < 0 or side == 2:
                if split < 0:
                    for k in range(count):
                        for row in range(rows):
                            sums[level, k, row] = value[~split] * products[level, k, row]
                column = owner[nodes[at[level - 1]].feature]
                _up(sums, level, passes, before[level], r, rule, result[column])
                latest[column] = before[level]
                level -= 1
                continue
            node = nodes[split]
            if side == 0:
                sums[level, :count] = 0.0
                for row in range(rows):
                    right[level, row] = goes_right(node, x[node.feature, row], words)
            sides_done[level] += 1
            column, level = owner[node.feature], level + 1
            earlier = before[level] = latest[column]
            latest[column], at[level], sides_done[level] = level, node.children[side], 0
            r[level] = r[earlier] * shares[split, side]
            for row in range(rows):
                passes[level, row] = passes[earlier, row] * (right[level - 1, row] == side)
            _down(products, level, passes, earlier, r, rule[0])
