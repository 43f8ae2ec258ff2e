"""Dividing trees into pieces, so that a byte can say which leaf of a piece a row is in."""

from dataclasses import dataclass

import numpy as np

from rareodds._learners.trees.plain_trees import PlainTrees
from rareodds._support.types import Bools, Ints

#: The leaf number of the rows that don't reach a piece. The piece's leaves have lower numbers.
OUTSIDE = 255


@dataclass(frozen=True, kw_only=True)
class Pieces:
    """Trees as connected pieces of fewer than `OUTSIDE` splits, each after the piece above it.

    A piece starts as a single leaf with the number 0. Each of its splits in turn divides a leaf:
    the left side keeps that leaf's number, and the right side gets the next free one.
    """

    #: For each piece, the tree that it is part of.
    tree: Ints
    #: For each piece, the piece above it. The top piece of a tree names itself.
    parent: Ints
    #: For each piece, the leaf of its parent whose rows go on into it.
    entry_leaf: Ints
    #: For each split, its piece.
    piece_of_split: Ints
    #: For each split, the number of the leaf that it divides.
    divided_leaf: Ints
    #: For each split, the number that its right side gets.
    new_leaf: Ints
    #: For each of the trees' leaves, its piece.
    piece_of_leaf: Ints
    #: For each of the trees' leaves, its number in that piece.
    leaf_number: Ints

    @classmethod
    def of(cls, trees: PlainTrees) -> "Pieces":
        """Divide these trees. Most trees are small enough to be one piece."""
        split_count = len(trees.feature)
        splits_by_depth = _splits_by_depth(trees)
        tops, tree_of_piece = _tops_in_order(trees, splits_by_depth)

        # An array by node has an entry for each split and then, counted from its end, one for
        # each leaf. A node's number, which is negative for a leaf, is thus its index.
        is_top = np.zeros(split_count + len(trees.value), bool)
        is_top[tops] = True
        piece_of_node, parent = _assign_nodes(trees, splits_by_depth, tops, is_top)
        piece_of_split = piece_of_node[:split_count]
        new_leaf = _number_within_pieces(piece_of_split)

        # The leaf number that the rows have when they arrive at each node.
        arrives_as = np.zeros(len(is_top), np.intp)
        for splits in splits_by_depth:
            arrives_as[trees.left[splits]] = np.where(is_top[splits], 0, arrives_as[splits])
            arrives_as[trees.right[splits]] = new_leaf[splits]

        leaves = ~np.arange(len(trees.value))
        return cls(
            tree=tree_of_piece,
            parent=parent,
            entry_leaf=arrives_as[tops],
            piece_of_split=piece_of_split,
            divided_leaf=np.where(is_top, 0, arrives_as)[:split_count],
            new_leaf=new_leaf,
            piece_of_leaf=piece_of_node[leaves],
            leaf_number=arrives_as[leaves],
        )


def _splits_by_depth(trees: PlainTrees) -> list[Ints]:
    """Return the splits of all trees at depth 0, then those at depth 1, and so on."""
    by_depth = []
    splits = trees.roots[trees.roots >= 0]
    while len(splits):
        by_depth.append(splits)
        children = np.r_[trees.left[splits], trees.right[splits]]
        splits = children[children >= 0]
    return by_depth


def _tops_in_order(trees: PlainTrees, splits_by_depth: list[Ints]) -> tuple[Ints, Ints]:
    """Return each piece's top node and its tree, sorted by tree and then from the root down."""
    inner_tops = _inner_tops(trees, splits_by_depth)
    tree_of_inner_top = np.searchsorted(trees.start, inner_tops, "right") - 1
    tops = np.r_[trees.roots, inner_tops]
    tree_of_top = np.r_[np.arange(len(trees)), tree_of_inner_top]
    order = np.lexsort((tops, tree_of_top))
    return tops[order], tree_of_top[order]


def _inner_tops(trees: PlainTrees, splits_by_depth: list[Ints]) -> Ints:
    """Return the splits below the roots at which new pieces start.

    From the bottom up, a split that would have too many splits below it gives up its larger side.
    """
    # By node: the splits from there down that are in the same piece.
    size = np.zeros(len(trees.feature) + len(trees.value), np.intp)
    tops = [np.empty(0, np.intp)]
    for splits in reversed(splits_by_depth):
        left, right = trees.left[splits], trees.right[splits]
        # Both sides may have to go.
        for _ in range(2):
            larger_side = np.where(size[left] > size[right], left, right)
            too_large = 1 + size[left] + size[right] >= OUTSIDE
            new_tops = larger_side[too_large]
            size[new_tops] = 0
            tops.append(new_tops)
        size[splits] = 1 + size[left] + size[right]
    return np.concatenate(tops)


def _assign_nodes(
    trees: PlainTrees, splits_by_depth: list[Ints], tops: Ints, is_top: Bools
) -> tuple[Ints, Ints]:
    """Return each node's piece, and each piece's parent."""
    piece_of_node = np.zeros(len(is_top), np.intp)
    piece_of_node[tops] = np.arange(len(tops))
    parent = np.arange(len(tops))
    for splits in splits_by_depth:
        for children in (trees.left[splits], trees.right[splits]):
            starts_piece = is_top[children]
            parent[piece_of_node[children[starts_piece]]] = piece_of_node[splits[starts_piece]]
            piece_of_node[children[~starts_piece]] = piece_of_node[splits[~starts_piece]]
    return piece_of_node, parent


def _number_within_pieces(piece_of_split: Ints) -> Ints:
    """Number each piece's splits from 1, in the order in which they were made."""
    order = np.argsort(piece_of_split, kind="stable")
    sorted_pieces = piece_of_split[order]
    first_of_piece = np.searchsorted(sorted_pieces, sorted_pieces)
    numbers = np.empty(len(order), np.intp)
    numbers[order] = 1 + np.arange(len(order)) - first_of_piece
    return numbers
